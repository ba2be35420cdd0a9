"""tracker_node beside the floor: a raw rclpy node that only echoes the same message.

python benchmarks/floor.py [--earlier CHECKOUT]

`--earlier` adds the node of another release, from a checkout in which `make demo` has run. The
exit status is 1 if a target is missed.
"""

import argparse
import sys
from pathlib import Path

import numpy as np

from detector_messages import ZED, restart_with_built_types
from harness import Targets, fresh_seed, print_table, steady_crowd
from ped_tracker_ros.messages.message_types import DETECTION_3D
from round_trip import echo_node, round_trips, tracker_node

LOAD, FRAMES = 80, 450
MOST_TIMES_THE_FLOOR = 1.6


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--earlier", type=Path)
    earlier = parser.parse_args().earlier
    restart_with_built_types()
    sequence = steady_crowd(LOAD, FRAMES, fresh_seed()).sequences[0]
    targets, rows = Targets(), []
    for kind in (DETECTION_3D, ZED):
        nodes = {"echo": echo_node(kind), "tracker_node": tracker_node(kind)}
        nodes["echo without an executor"] = echo_node(kind, "wait")
        if earlier and kind == DETECTION_3D:
            nodes["earlier"] = tracker_node(python=earlier / ".venv/bin/python")
        timings = round_trips(nodes.values(), sequence, LOAD)
        medians = [1e3 * float(np.median(each.seconds)) for each in timings]
        for name, median, timing in zip(nodes, medians, timings, strict=True):
            rows.append((kind, name, median, median / medians[0], timing.resident_bytes / 1e6))
        ratio = medians[1] / medians[0]
        targets.at_most(f"{kind}: times the floor", ratio, MOST_TIMES_THE_FLOOR)
    print_table(("message", "node", "median, ms", "times the floor", "resident MB"), rows)
    return targets.conclude()


if __name__ == "__main__":
    sys.exit(main())
