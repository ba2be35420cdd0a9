"""Reading a bag into a checked recording, beside rosbags' deserialisation of the same messages.

The peer only builds message objects: it looks up no pose and fills no array.

  python benchmarks/bags.py [--frames N] [--seed N]
"""

import argparse
import secrets
from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time

from rosbags.rosbag2 import Reader

from tracker_eval_ros.recordings.bags.writer import STORAGES, message_types, write_bags
from tracker_eval_ros.recordings.load import load_recording
from tracker_eval_ros.recordings.simulator import Crowd, simulate

PEOPLE = (5, 80, 800)


def deserialise(path):
    types = message_types()
    with Reader(path) as reader:
        for connection, _, data in reader.messages():
            types.deserialize_cdr(data, connection.msgtype)


def seconds(function, *arguments):
    start = process_time()
    function(*arguments)
    return process_time() - start


def measure(people, frames, storage, seed):
    """CPU seconds a frame: ours, then the peer's; each the best of three, taken in turn."""
    recording = simulate({"crowd": Crowd(people=people, frames=frames)}, seed)
    with TemporaryDirectory() as folder:
        write_bags(recording, Path(folder), storage)
        bag = Path(folder, "crowd")
        rounds = [(seconds(load_recording, bag), seconds(deserialise, bag)) for _ in range(3)]
    return [min(each) / frames for each in zip(*rounds, strict=True)]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--frames", type=int, default=1000, help="at 80 people; scaled for others")
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6))
    arguments = parser.parse_args()
    print(f"Simulated detections and labels, odometry and TF; seed {arguments.seed}\n")
    print("| storage | people | ours, µs a frame | rosbags, µs a frame | times faster |")
    print("| --- | ---: | ---: | ---: | ---: |")
    for storage in STORAGES:
        for people in PEOPLE:
            frames = max(20, arguments.frames * 80 // max(people, 20))
            ours, peer = measure(people, frames, storage, arguments.seed)
            times = f"{ours * 1e6:.0f} | {peer * 1e6:.0f}"
            print(f"| {storage} | {people} | {times} | {peer / ours:.1f} |")


if __name__ == "__main__":
    main()
