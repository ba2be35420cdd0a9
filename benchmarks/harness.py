"""Timing and tables for the benchmarks."""

import secrets
import subprocess
import sys
import time
from contextlib import suppress

import numpy as np
import psutil

from tracker_eval_ros.recordings.simulator import Crowd, simulate

PEDEVAL = [sys.executable, "-m", "tracker_eval_ros"]
# Frames and people per frame of each sequence of JRDB's test split, from its toolkit's report.
JRDB_TEST_SHAPE = (
    *((1079, 12), (715, 19), (789, 19), (1604, 40), (1222, 21), (638, 19), (1663, 6), (425, 6)),
    *((791, 21), (787, 7), (569, 12), (1659, 28), (1668, 42), (1177, 17), (1006, 23), (1227, 28)),
    *((503, 16), (498, 21), (1651, 33), (434, 15), (1399, 32), (498, 13), (475, 8), (642, 41)),
    *((1222, 106), (1661, 122), (1659, 78)),
)


def fresh_seed():
    seed = secrets.randbelow(10**6)
    print(f"Seed {seed}.\n")
    return seed


def jrdb_sized(seed):
    """27 simulated sequences with 27,661 frames and a million labels."""
    names = (f"simulated-{index:02d}" for index in range(len(JRDB_TEST_SHAPE)))
    crowds = (Crowd(frames=frames, people=people) for frames, people in JRDB_TEST_SHAPE)
    return simulate(dict(zip(names, crowds, strict=True)), seed)


def steady_crowd(detections, frames, seed, sequences=1):
    """A crowd of the same density at any size, with about this many detections a frame."""
    crowd = Crowd(people=round(detections * 1.03), frames=frames, occlusion=0.0, miss_rate=0.04)
    return simulate({f"crowd-{index}": crowd for index in range(sequences)}, seed)


def seconds(function, repeats=1):
    """The median time of a call."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return float(np.median(times))


def command_seconds(*words, repeats=1):
    command = [*PEDEVAL, *map(str, words)]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    return seconds(lambda: subprocess.run(command, check=True, timeout=1800, **quiet), repeats)


def command_seconds_and_bytes(*words, python=sys.executable):
    """The second is the peak of the summed resident memory of all its processes."""
    start, peak = time.perf_counter(), 0
    command = [python, *PEDEVAL[1:], *map(str, words)]
    with psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(each.memory_info().rss for each in family))
            time.sleep(0.1)
        if process.returncode:
            raise SystemExit(f"pedeval {words[0]} failed")
    return time.perf_counter() - start, peak


def _cell(value):
    if not isinstance(value, float):
        return str(value)
    return f"{value:.3g}" if value < 100 else f"{value:,.0f}"


def print_table(header, rows):
    for row in (header, ["---"] * len(header), *rows):
        print(f"| {' | '.join(map(_cell, row))} |")
    print(flush=True)


class Targets:
    """Collects measured figures beside their targets."""

    def __init__(self):
        self.rows = []

    def at_least(self, what, figure, least):
        self.rows.append(
            (what, float(figure), f"≥ {least}", "met" if figure >= least else "MISSED")
        )

    def at_most(self, what, figure, most):
        self.rows.append((what, float(figure), f"≤ {most}", "met" if figure <= most else "MISSED"))

    def conclude(self):
        """Print them, and give the exit status."""
        print_table(("figure", "measured", "target", ""), self.rows)
        return int(any(row[-1] != "met" for row in self.rows))
