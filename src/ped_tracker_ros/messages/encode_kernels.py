"""Writes a serialised Detection3DArray from arrays, with no object for each box."""

import math

import numpy as np

from ped_tracker_ros.core.arrays import Bytes, Floats, Ints
from ped_tracker_ros.core.boxes import YAW
from ped_tracker_ros.core.jit import kernel, subkernel
from ped_tracker_ros.core.poses import multiply, rotate

_COVARIANCE_BYTES = 36 * 8
ROW_BYTES_BESIDES_TEXT = 512


@subkernel
def _put(data: Bytes, position: int, bits: np.uint64, size: int) -> int:
    position += (4 - position) & (size - 1)
    for byte in range(size):
        data[np.uint64(position + byte)] = (bits >> np.uint64(8 * byte)) & np.uint64(255)
    return position + size


@subkernel
def _put_double(data: Bytes, position: int, value: float) -> int:
    return _put(data, position, np.float64(value).view(np.uint64), 8)


@subkernel
def _put_bytes(data: Bytes, position: int, field: bytes) -> int:
    position += (4 - position) & 3
    for byte in range(len(field)):
        data[position + byte] = field[byte]
    return position + len(field)


@subkernel
def _put_id(data: Bytes, position: int, number: int) -> int:
    length = 1 + (number < 0)
    rest = abs(number)
    while rest >= 10:
        length += 1
        rest //= 10
    position = _put(data, position, np.uint64(length + 1), 4)
    rest = abs(number)
    for digit in range(length - 1, -1, -1):
        data[position + digit] = 48 + rest % 10
        rest //= 10
    if number < 0:
        data[position] = 45
    return position + length + 1


@kernel
def write_message(
    header: bytes,
    class_field: bytes,
    boxes: Floats,
    scores: Floats,
    ids: Ints,
    covariances: Floats,
    pose: Floats,
) -> Bytes:
    """A whole message, of world `boxes` as seen from `pose`. `ids` and `covariances` may be empty.

    `header` and `class_field` are those fields, serialised.
    """
    row_bytes = ROW_BYTES_BESIDES_TEXT + len(header) + len(class_field)
    data = np.zeros(16 + len(header) + len(boxes) * row_bytes, np.uint8)
    data[1] = 1
    position = _put(data, _put_bytes(data, 4, header), np.uint64(len(boxes)), 4)
    for row in range(len(boxes)):
        box = boxes[row]
        x, y, z = rotate(pose, box[0] - pose[0], box[1] - pose[1], box[2] - pose[2], -1.0)
        turn = (0.0, 0.0, math.sin(box[YAW] / 2.0), math.cos(box[YAW] / 2.0))
        qx, qy, qz, qw = multiply((-pose[3], -pose[4], -pose[5], pose[6]), turn)
        position = _put(data, _put_bytes(data, position, header), np.uint64(1), 4)
        position = _put_bytes(data, position, class_field)
        for value in (scores[row], x, y, z, qx, qy, qz, qw):
            position = _put_double(data, position, value)
        if len(covariances):
            for i, j in ((0, 0), (0, 1), (1, 0), (1, 1)):
                _put_double(data, position + 8 * (6 * i + j), covariances[row, i, j])
        position += _COVARIANCE_BYTES
        for value in (x, y, z, qx, qy, qz, qw, box[3], box[4], box[5]):
            position = _put_double(data, position, value)
        if len(ids):
            position = _put_id(data, position, ids[row])
        else:
            position = _put(data, position, np.uint64(1), 4) + 1
    return data[:position]
