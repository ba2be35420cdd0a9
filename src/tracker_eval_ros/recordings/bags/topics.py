"""Which topic holds what: by its type, and among box topics by the last part of its name."""

import re

from ped_tracker_ros.errors import InputError, unknown
from tracker_eval_ros.recordings.bags.container import OpenBag, absolute

BOXES = "vision_msgs/msg/Detection3DArray"
POSES = "geometry_msgs/msg/PoseArray"
ODOMETRY = "nav_msgs/msg/Odometry"
TF = "tf2_msgs/msg/TFMessage"
OLD_TF = "tf/msg/tfMessage"

_LABELS = re.compile(r"ground_?truth|(^|[/_])(gt|labels|annotations)(_[^/]*)?$", re.I)
_TRACKS = re.compile(r"track(s|ed|lets|ing)?(_[^/]*)?$", re.I)


def named_topic(bag: OpenBag, name: str, *kinds: str) -> str:
    if (topic := absolute(name)) in bag.of_type(*kinds):
        return topic
    if topic in bag.topics:
        raise InputError(f"{bag.path}: {topic} is {bag.topics[topic]}, not {' or '.join(kinds)}")
    raise InputError(f"{bag.path}: {unknown('topic', topic, bag.of_type(*kinds))}")


def ambiguous(bag: OpenBag, candidates: list[str], what: str, option: str) -> InputError:
    return InputError(
        f"{bag.path}: several topics could be the {what}: {', '.join(candidates)}; "
        f"choose one with {option}"
    )


def _only(bag: OpenBag, candidates: list[str], what: str, option: str) -> str | None:
    if len(candidates) > 1:
        raise ambiguous(bag, candidates, what, option)
    return candidates[0] if candidates else None


def describe_topics(bag: OpenBag) -> str:
    topics = bag.of_type(BOXES, POSES) or sorted(bag.topics)
    listed = [f"{topic} ({bag.topics[topic].rpartition('/')[2]})" for topic in topics[:12]]
    return "it has " + ", ".join(listed) + ", …" * (len(topics) > 12)


def label_topic(bag: OpenBag, name: str) -> str | None:
    if name:
        return None if name == "none" else named_topic(bag, name, BOXES)
    candidates = [topic for topic in bag.of_type(BOXES) if _LABELS.search(topic)]
    return _only(bag, candidates, "labels", "--label-topic")


def detection_topic(bag: OpenBag, name: str, labels: str | None) -> str | None:
    if name:
        return named_topic(bag, name, BOXES, POSES)
    for kind in (BOXES, POSES):
        candidates = [
            topic
            for topic in bag.of_type(kind)
            if topic != labels and not _LABELS.search(topic) and not _TRACKS.search(topic)
        ]
        if candidates:
            return _only(bag, candidates, "detections", "--detection-topic")
    return None


def track_topic(bag: OpenBag, name: str) -> str:
    if name:
        return named_topic(bag, name, BOXES)
    boxes = [topic for topic in bag.of_type(BOXES) if not _LABELS.search(topic)]
    candidates = [topic for topic in boxes if _TRACKS.search(topic)] or boxes
    if topic := _only(bag, candidates, "tracks", "NAME=BAG:/topic"):
        return topic
    raise InputError(f"{bag.path}: no Detection3DArray topic of tracks; {describe_topics(bag)}")
