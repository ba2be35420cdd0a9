"""Each detector's type, and two sensors, through the library, the command and tracker_node.

python benchmarks/inputs.py

The people are simulated, at 5 and at 800 detections a frame. The library reads a bag into a checked
recording, beside rosbags building message objects. The command is `pedeval run` with one tracker
and no labels, so it also infers labels. The exit status is 1 if a target is missed.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from rosbags.highlevel import AnyReader

import tracker_eval_ros as pedeval
from detector_messages import IN_BAGS, LIVE, ZED, restart_with_built_types, write_bag
from harness import Targets, command_seconds, fresh_seed, print_table, seconds, steady_crowd
from ped_tracker_ros.messages.message_types import DETECTION_3D
from round_trip import round_trips, tracker_node

# Detections a frame, and the frames of a bag.
SIZES = {5: 4500, 800: 150}
NODE_FRAMES = 90
PEER_MESSAGES = 2000  # of one detection each; rosbags is timed on no more
CASES = {name.partition("/")[0]: (name,) for name in IN_BAGS} | {"two sensors": (DETECTION_3D, ZED)}


def rosbags_seconds(bag, frames):
    """For each frame, over the first so many."""
    with AnyReader([bag]) as reader:
        messages = zip(range(frames * len(reader.connections)), reader.messages(), strict=False)
        took = seconds(lambda: [reader.deserialize(m[2], m[0].msgtype) and 0 for _, m in messages])
    return took / frames


def offline(kinds, sequence, load):
    """Microseconds a frame in the library and in rosbags, and the command's seconds."""
    topics = {f"/people_{index}": kind for index, kind in enumerate(kinds)}
    named = ",".join(topics)
    with tempfile.TemporaryDirectory() as scratch:
        bag = Path(scratch, "bag")
        write_bag(bag, sequence, topics, load)
        ours = seconds(lambda: pedeval.load(bag, detection_topic=named), 3) / len(sequence)
        peer = rosbags_seconds(bag, max(10, PEER_MESSAGES // load))
        options = ("--detection-topic", named, "--trackers", "pedreftrack")
        command = command_seconds("run", bag, *options, "--out", Path(scratch, "run"))
    return 1e6 * ours, 1e6 * peer, command


def main():
    restart_with_built_types()
    seed, targets = fresh_seed(), Targets()
    live = {name: kinds for name, kinds in CASES.items() if set(kinds) <= set(LIVE)}
    for load, frames in SIZES.items():
        sequence = steady_crowd(load, frames, seed).sequences[0]
        nodes = [tracker_node(*kinds) for kinds in live.values()]
        timings = round_trips(nodes, sequence.at_frames(np.arange(NODE_FRAMES)), load)
        node_ms = {n: 1e3 * np.median(each.seconds) for n, each in zip(live, timings, strict=True)}
        rows = []
        for name, kinds in CASES.items():
            ours, peer, command = offline(kinds, sequence, load)
            rows.append((name, ours, peer / ours, command, node_ms.get(name, "–")))
        header = ("library, µs a frame", "times faster than rosbags", "command, s", "node, ms")
        print_table((f"{load} detections, {frames} frames", *header), rows)
        name, _, ratio, *_ = min(rows, key=lambda row: row[2])
        targets.at_least(f"reading at {load}: times faster than rosbags ({name})", ratio, 2)
    return targets.conclude()


if __name__ == "__main__":
    sys.exit(main())
