"""Every benchmark that needs no outside data, one after another: `make benchmark`."""

import subprocess
import sys
from pathlib import Path

SCRIPTS = (
    *("versus", "floor", "matrix", "inputs", "jrdb_size"),
    *("bags", "report", "monitor", "worst_frame", "decoding"),
)

if __name__ == "__main__":
    missed = []
    for name in sys.argv[1:] or SCRIPTS:
        print(f"## {name}\n", flush=True)
        if subprocess.run([sys.executable, Path(__file__).with_name(f"{name}.py")]).returncode:
            missed.append(name)
    sys.exit(f"Targets missed in: {', '.join(missed)}" if missed else 0)
