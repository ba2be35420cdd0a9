"""One pass over a bag, which reads the topics of boxes that are asked for, and the poses."""

import struct
from collections.abc import Sequence

import numpy as np

from ped_tracker_ros.errors import InputError
from ped_tracker_ros.messages.pose_tree import PoseTree
from ped_tracker_ros.messages.settings import InputSettings
from ped_tracker_ros.messages.topic_choice import pose_topics
from ped_tracker_ros.messages.transforms import Source, Transform, decode_transforms
from ped_tracker_ros.messages.wire import MalformedMessageError
from tracker_eval_ros.data.blocks import row_blocks
from tracker_eval_ros.recordings.bags.container import OpenBag
from tracker_eval_ros.recordings.bags.stamps import choose_pass, passes
from tracker_eval_ros.recordings.bags.storage import Span
from tracker_eval_ros.recordings.bags.streams import Stream

_LINK, _STAMP, _TIME, _CLOCK = range(4)
_SAMPLE = struct.Struct("4q7d")  # those four, and the pose


class PoseLog:
    """A bag's poses, kept compactly until it is known which pass of a looped bag is read."""

    def __init__(self) -> None:
        self._links: dict[tuple[Source, str, str], int] = {}
        self._samples = bytearray()

    def add(self, source: Source, transform: Transform, time: int, clock: int) -> None:
        """`clock` is the stamp of the detections that were recorded last."""
        stamp, parent, child, pose = transform
        link = self._links.setdefault((source, parent, child), len(self._links))
        self._samples += _SAMPLE.pack(link, stamp, min(time, 2**62), clock, *pose)

    def tree(self, settings: InputSettings, span: Span | None = None) -> PoseTree:
        """As a listener would have built it during the pass that was recorded within `span`."""
        samples = np.frombuffer(self._samples, np.int64).reshape(-1, 11)[:, :4]
        poses = np.frombuffer(self._samples).reshape(-1, 11)[:, 4:]
        links = list(self._links)
        by_link = np.lexsort((samples[:, _TIME], samples[:, _LINK]))
        kept = np.zeros(len(samples), np.bool_)
        starts = np.searchsorted(samples[by_link, _LINK], np.arange(1, len(links)))
        for (source, _, _), rows in zip(links, np.split(by_link, starts), strict=False):
            if source is not Source.STATIC:
                rows = rows[choose_pass(passes(samples[rows, _STAMP]), samples[rows, _TIME], span)]
            kept[rows] = True
        order = np.argsort(samples[:, _TIME], kind="stable")
        order = order[kept[order]]
        tree = PoseTree(settings, live=False)
        for block in row_blocks(len(order)):
            rows = order[block]
            for sample, pose in zip(samples[rows].tolist(), poses[rows].tolist(), strict=True):
                source, parent, child = links[sample[_LINK]]
                if sample[_CLOCK] and source is Source.STATIC:
                    tree.tell_time(sample[_CLOCK])
                tree.add(source, Transform(sample[_STAMP], parent, child, pose))
        return tree


def read_contents(bag: OpenBag, streams: Sequence[Stream], settings: InputSettings) -> PoseLog:
    """Fill the streams. The poses are those that suit the first of them. Raises InputError."""
    with bag.named_in_errors():
        sources = pose_topics(bag.topics, streams[0].topic if streams else "", settings)
    log = PoseLog()
    boxes = streams[0].messages if streams else []
    for topic, time, data in bag.messages({*sources, *(each.topic for each in streams)}):
        try:
            if source := sources.get(topic):
                for transform in decode_transforms(source, data, bag.channels[topic].ros1):
                    log.add(source, transform, time, boxes[-1].stamp_ns if boxes else 0)
            for stream in streams:
                if stream.topic == topic:
                    stream.add(time, data)
        except MalformedMessageError as error:
            place = f"{bag.path}: {topic}: recorded at {time / 1e9:.3f} s"
            raise InputError(f"{place}: {error}") from None
    return log
