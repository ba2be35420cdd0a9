"""Decoding a message of 80 detections of each type, beside rosbags building its objects.

  python benchmarks/decoding.py [--bags FOLDER] [--earlier CHECKOUT] [--repeats N]

The built-in definitions have plain arrays in place of the parts that are never read, which spares
rosbags many objects. `--bags` adds the types of those bags, in the definitions that they carry.
`--earlier` also times the Detection3DArray decoder of a checkout of release 0.2.0.
"""

import argparse
import os
import subprocess
import sys
import timeit
from pathlib import Path

import numpy as np
from rosbags.highlevel import AnyReader
from rosbags.interfaces import Nodetype

from detector_messages import filled, known_store
from ped_tracker_ros.messages.decoder import Decoder
from ped_tracker_ros.messages.definitions import parse_definition
from ped_tracker_ros.messages.detections import encode_detections
from ped_tracker_ros.messages.message_types import DETECTION_3D, TYPES
from tracker_eval_ros.recordings.bags.known_definitions import (
    known_definitions,
)

DETECTIONS = 80
TARGET = 10.0
EARLIER = """
import sys, timeit
from ped_tracker_ros.{module} import decode_detections
data = sys.stdin.buffer.read()
decode_detections(data)
print(min(timeit.repeat(lambda: decode_detections(data), number=20, repeat={repeats})) / 20)
"""


def best_seconds(function, number, repeats):
    function()
    return min(timeit.repeat(function, number=number, repeat=repeats)) / number


def built_in():
    """The name, rosbags' types and our definition of each type of the table that is known."""
    return [(name, known_store(), each) for name in TYPES for each in known_definitions(name)[:1]]


def from_bags(folder):
    found = {}
    for path in sorted(folder.glob("*.mcap")):
        with AnyReader([path]) as reader:
            for each in reader.connections:
                if each.msgtype in TYPES:
                    definition = parse_definition(each.msgtype, each.msgdef.data)
                    found[each.msgtype] = (each.msgtype, reader.typestore, definition)
    return list(found.values())


def compare(name, store, definition, repeats):
    """Seconds for one message: ours, then rosbags'."""
    row = TYPES[name]
    message = filled(store, (Nodetype.NAME, name))
    setattr(message, row.objects, getattr(message, row.objects) * DETECTIONS)
    data = bytes(store.serialize_cdr(message, name))
    decoder = Decoder(definition, row)
    assert len(decoder.decode(data)) == DETECTIONS
    ours = best_seconds(lambda: decoder.decode(data), 20, repeats)
    return ours, best_seconds(lambda: store.deserialize_cdr(data, name), 1, repeats)


def against_earlier(checkout, repeats):
    data = encode_detections(1, "base_link", np.ones((DETECTIONS, 7)), np.ones(DETECTIONS))
    decoder = Decoder(known_definitions(DETECTION_3D)[0], TYPES[DETECTION_3D])
    (path,) = [
        p for p in checkout.glob("src/ped_*/*/*.py") if "def decode_detections" in p.read_text()
    ]
    script = EARLIER.format(module=f"{path.parent.name}.{path.stem}", repeats=repeats)
    environment = {**os.environ, "PYTHONPATH": str(checkout / "src")}
    earlier = float(
        subprocess.check_output([sys.executable, "-c", script], input=data, env=environment)
    )
    ours = best_seconds(lambda: decoder.decode(data), 20, repeats)
    print(f"\nDetection3DArray: {ours * 1e6:.1f} µs; release 0.2.0: {earlier * 1e6:.1f} µs")
    return ours <= earlier


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--bags", type=Path)
    parser.add_argument("--earlier", type=Path)
    parser.add_argument("--repeats", type=int, default=200)
    arguments = parser.parse_args()
    print("| type | definition | ours, µs | rosbags, µs | times faster |")
    print("| --- | --- | ---: | ---: | ---: |")
    met = True
    sources = {
        "built in": built_in(),
        "its own": from_bags(arguments.bags) if arguments.bags else [],
    }
    for source, types in sources.items():
        for name, store, definition in types:
            ours, peer = compare(name, store, definition, arguments.repeats)
            print(
                f"| {name} | {source} | {ours * 1e6:.1f} | {peer * 1e6:.0f} | {peer / ours:.0f} |"
            )
            met = met and peer >= TARGET * ours
    if arguments.earlier:
        met = against_earlier(arguments.earlier, arguments.repeats) and met
    sys.exit(not met)


if __name__ == "__main__":
    main()
