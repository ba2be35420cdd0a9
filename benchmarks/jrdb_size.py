"""A simulated set the size of JRDB's test split, from JSON files to the report.

python benchmarks/jrdb_size.py

All nine trackers, `--jobs 2`, kernels compiled, no finished job to reuse.
"""

import sys
import tempfile
from pathlib import Path

from harness import (
    Targets,
    command_seconds,
    command_seconds_and_bytes,
    fresh_seed,
    jrdb_sized,
    steady_crowd,
)
from tracker_eval_ros.recordings.jrdb_writer import write_jrdb_folder


def main():
    seed, targets = fresh_seed(), Targets()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_jrdb_folder(steady_crowd(5, 100, seed), folder / "small")
        command_seconds("run", folder / "small", "--out", folder / "compiled")
        write_jrdb_folder(jrdb_sized(seed), folder / "data")
        took, peak = command_seconds_and_bytes(
            "run", folder / "data", "--jobs", 2, "--out", folder / "run"
        )
    targets.at_most("seconds", took, 60)
    targets.at_most("GB, all processes together", peak / 1e9, 2)
    return targets.conclude()


if __name__ == "__main__":
    sys.exit(main())
