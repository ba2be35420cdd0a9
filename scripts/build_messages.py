"""Build further message packages, for tests and benchmarks, in the way that `interfaces/` is built.

python scripts/build_messages.py TARGET < messages.json

The input maps names such as "acme_msgs/msg/Thing" to their .msg text. To use the packages, put
TARGET on PYTHONPATH, and TARGET/ros_pedeval_interfaces.libs on LD_LIBRARY_PATH.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

INTERFACES = Path(__file__).parents[1] / "interfaces"


def write_sources(messages, source):
    for name in ("setup.py", "pyproject.toml", "generate.cmake"):
        shutil.copy(INTERFACES / name, source)
    for kind, fields in messages.items():
        path = source / f"{kind}.msg"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(fields + "\n")
        package = path.parents[1]
        for name in ("CMakeLists.txt", "package.xml"):
            text = (INTERFACES / "tf2_msgs" / name).read_text()
            (package / name).write_text(text.replace("tf2_msgs", package.name))


def main():
    target = Path(sys.argv[1])
    uv = shutil.which("uv", path=f"{INTERFACES.parent / '.venv/bin'}:{os.environ['PATH']}")
    pip = [sys.executable, "-m", "pip", "install"]
    if uv:
        pip = [uv, "--quiet", "pip", "install", "--python", sys.executable]
    with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
        source = Path(scratch)
        write_sources(json.load(sys.stdin), source)
        subprocess.run([*pip, "--target", source / "built", source], check=True)
        (source / "built").rename(target)


if __name__ == "__main__":
    main()
