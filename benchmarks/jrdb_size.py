"""A simulated set the size of JRDB's test split, from JSON files to the report.

python benchmarks/jrdb_size.py [--earlier CHECKOUT]

All nine trackers, `--jobs 2`, with kernels compiled. `--earlier` takes turns with another release,
from a checkout in which `make demo` has run. The exit status is 1 if a target is missed.
"""

import argparse
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np

from harness import (
    Targets,
    command_seconds_and_bytes,
    fresh_seed,
    jrdb_sized,
    print_table,
    steady_crowd,
)
from ped_tracker_ros.core.kernel_cache import cache_root
from tracker_eval_ros.recordings.jrdb_writer import write_jrdb_folder

ROUNDS = 3


def study(python, data):
    shutil.rmtree(cache_root() / "jobs", ignore_errors=True)  # results that 0.2.0 would reuse
    with tempfile.TemporaryDirectory() as out:
        return command_seconds_and_bytes("run", data, "--jobs", 2, "--out", out, python=python)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--earlier", type=Path)
    pythons = {"this": sys.executable}
    if earlier := parser.parse_args().earlier:
        pythons["earlier"] = earlier / ".venv/bin/python"
    seed, targets = fresh_seed(), Targets()
    with tempfile.TemporaryDirectory() as scratch:
        small, large = Path(scratch, "small"), Path(scratch, "large")
        write_jrdb_folder(steady_crowd(5, 100, seed), small)
        write_jrdb_folder(jrdb_sized(seed), large)
        for python in pythons.values():
            study(python, small)  # compiles
        rounds = [[study(each, large) for each in pythons.values()] for _ in range(ROUNDS)]
    seconds, gigabytes = (np.median(rounds, axis=0) / [1, 1e9]).T
    rows = zip(pythons, seconds, gigabytes, strict=True)
    print_table(("release", "seconds", "GB, all processes together"), rows)
    targets.at_most("GB", gigabytes[0], 1.5)
    if earlier:
        targets.at_most("seconds, over those of the earlier release", seconds[0] / seconds[1], 1)
    return targets.conclude()


if __name__ == "__main__":
    sys.exit(main())
