"""Boxes as a serialised vision_msgs/Detection3DArray."""

import struct
from functools import lru_cache
from typing import Any

import numpy as np

from ped_tracker_ros.core.arrays import Floats, Ints
from ped_tracker_ros.core.poses import IDENTITY
from ped_tracker_ros.messages.encode_kernels import write_message
from ped_tracker_ros.messages.wire import CDR_HEADER, Writer

_STAMP = struct.Struct("<iI")
_NO_IDS = np.empty(0, np.int64)
_NO_COVARIANCES = np.empty((0, 2, 2))


@lru_cache(maxsize=64)
def _string_field(text: str) -> bytes:
    return Writer().string(text).finish()[len(CDR_HEADER) :]


_PEDESTRIAN = _string_field("pedestrian")


def encode_detections(
    stamp_ns: int,
    frame_id: str,
    boxes: Floats,
    scores: Floats,
    ids: Ints | None = None,
    covariances: Floats | None = None,
    pose: Floats = IDENTITY,
) -> bytes:
    """Pedestrians from upright world `boxes`, written in the frame whose world pose is `pose`.

    Raises ValueError if the arrays differ in length.
    """
    ids = _NO_IDS if ids is None else ids
    covariances = _NO_COVARIANCES if covariances is None else covariances
    count = len(boxes)
    if len(scores) != count or len(ids) not in (0, count) or len(covariances) not in (0, count):
        raise ValueError("boxes, scores, ids and covariances differ in length")
    header = _STAMP.pack(*divmod(stamp_ns, 10**9)) + _string_field(frame_id)
    arrays: Any = map(np.ascontiguousarray, (boxes, scores, ids, covariances, pose))
    return write_message(header, _PEDESTRIAN, *arrays).tobytes()
