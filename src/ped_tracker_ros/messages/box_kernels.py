"""From decoded rows to upright boxes in the world, and the merging of two sensors' boxes."""

import math

import numpy as np

from ped_tracker_ros.core.arrays import Bools, Floats, Ints
from ped_tracker_ros.core.boxes import SCORE, YAW, H, L, W, X, Y, Z, usable, wrap_angle
from ped_tracker_ros.core.gating import END, first_entry, follow, grid_of
from ped_tracker_ros.core.jit import kernel, leaf
from ped_tracker_ros.core.poses import multiply, quaternion_yaw, rotate
from ped_tracker_ros.messages.decode_kernels import (
    CLASS_INDEX,
    FRAME_INDEX,
    NO_HEIGHT,
    QX,
    ROW_SCORE,
)

# What becomes of a box. The counts have two more entries, for boxes that are kept.
KEPT, OTHER_CLASS, LOW_SCORE, NO_POSITION, UNUSABLE, ODD_SCORE, NOT_METRES, COUNTS = range(8)
# The numbers that describe a detector: the default l, w and h, and then these.
MIN_HEIGHT, HAS_HEIGHTS, Z_OFFSET = range(3, 6)
# How a score becomes a probability.
AS_IT_IS, PERCENT, LOGIT, ALWAYS_ONE = range(4)

MIN_PERSON_M = 0.3
MAX_PERSON_M = 3.5
MAX_RANGE_M = 200.0
SAME_PERSON_M = 0.5
DEPTH_ERROR = 0.1  # of the range: how far a camera may be off along its line of sight


@leaf
def _set_upright(box: Floats, row: Floats, pose: Floats) -> None:
    """The height is the side nearest to upright: y, for an unturned box in an optical frame.

    A zero quaternion means no rotation.
    """
    for axis, value in enumerate(rotate(pose, row[X], row[Y], row[Z], 1.0)):
        box[X + axis] = value + pose[axis]
        box[L + axis] = row[L + axis]
    x, y, z, w = (row[QX], row[QX + 1], row[QX + 2], row[QX + 3])
    if x == 0.0 and y == 0.0 and z == 0.0 and w == 0.0:
        w = 1.0
    x, y, z, w = multiply((pose[3], pose[4], pose[5], pose[6]), (x, y, z, w))
    x_up = 2.0 * abs(x * z - w * y)
    y_up = 2.0 * abs(y * z + w * x)
    if max(x_up, y_up) > abs(w * w - x * x - y * y + z * z):
        box[W] = row[H]
        box[H] = row[W]
        if x_up > y_up:
            box[L] = row[W]
            box[H] = row[L]
            x, y, z, w = multiply((x, y, z, w), (0.0, 0.0, 1.0, 1.0))  # heads along its y
    box[YAW] = wrap_angle(quaternion_yaw(x, y, z, w))
    box[SCORE] = row[ROW_SCORE]


@kernel
def place_boxes(
    rows: Floats,
    poses: Floats,
    wanted: Bools,
    detector: Floats,
    ground_z: float,
    boxes: Floats,
    fates: Ints,
) -> bool:
    """Fill in the boxes, each by the pose of its frame, and KEPT, OTHER_CLASS or NO_POSITION.

    Returns whether all are KEPT. The caller makes the arrays, as returning one costs more.
    """
    all_kept = True
    for index in range(len(rows)):
        fates[index] = KEPT
        row = rows[index]
        box = boxes[index]
        _set_upright(box, row, poses[int(row[FRAME_INDEX])])
        is_flat = 0.0 <= box[H] <= detector[MIN_HEIGHT]
        if is_flat or box[L] == 0.0 or box[W] == 0.0:
            if row[X] == 0.0 and row[Y] == 0.0 and row[Z] == 0.0:
                fates[index] = NO_POSITION
            # A footprint, or a point in the plane of a laser. A given offset raises those instead.
            in_plane = is_flat and (box[L] > 0.0 or row[Z] == 0.0) and detector[Z_OFFSET] == 0.0
            for axis in range(3):
                box[L + axis] = detector[axis]
            if not math.isnan(ground_z) and (in_plane or row[NO_HEIGHT]):
                box[Z] = ground_z + box[H] / 2.0
            box[YAW] = 0.0 if math.isnan(box[YAW]) else box[YAW]
        if not detector[HAS_HEIGHTS] and not math.isnan(ground_z):
            box[Z] = ground_z + box[H] / 2.0
        box[Z] += detector[Z_OFFSET]
        if not wanted[int(row[CLASS_INDEX])] and fates[index] == KEPT:
            fates[index] = OTHER_CLASS
        all_kept &= fates[index] == KEPT
    return all_kept


@kernel
def judge_boxes(
    boxes: Floats, fates: Ints, scale: int, min_score: float, x: float, y: float, counts: Ints
) -> bool:
    """Turn the scores into probabilities, and give the boxes that are still KEPT their fate.

    The sensor is at x, y. Adds to `counts`, and returns whether all are KEPT.
    """
    for box in boxes:
        if scale == ALWAYS_ONE:
            box[SCORE] = 1.0
        elif scale == PERCENT:
            box[SCORE] /= 100.0
        elif scale == LOGIT:
            box[SCORE] = 0.5 + 0.5 * math.tanh(box[SCORE] / 2.0)
    kept_before = counts[KEPT]
    is_usable = usable(boxes)
    for index in range(len(boxes)):
        box = boxes[index]
        if fates[index] != NO_POSITION and not is_usable[index]:
            fates[index] = UNUSABLE
        elif fates[index] == KEPT:
            counts[ODD_SCORE] += not 0.0 <= box[SCORE] <= 1.0 + 1e-6
            lying = box[H] < 0.8 and max(box[L], box[W]) > 1.3
            far = (box[X] - x) ** 2 + (box[Y] - y) ** 2 > MAX_RANGE_M**2
            counts[NOT_METRES] += lying or far or not MIN_PERSON_M <= box[H] <= MAX_PERSON_M
            fates[index] = KEPT if box[SCORE] >= min_score else LOW_SCORE
        counts[fates[index]] += 1
    return bool(counts[KEPT] - kept_before == len(boxes))


@leaf
def _line_of_sight(box: Floats, x: float, y: float) -> tuple[float, float, float]:
    """Its direction from a sensor at x, y, and how far the box may be off along it."""
    distance = math.hypot(box[X] - x, box[Y] - y)
    if not distance > 1e-9:  # also if the sensor's place is not known
        return 1.0, 0.0, SAME_PERSON_M
    depth = max(SAME_PERSON_M, DEPTH_ERROR * distance)
    return (box[X] - x) / distance, (box[Y] - y) / distance, depth


@kernel
def merge_boxes(boxes: Floats, others: Floats, x: float, y: float) -> Floats:
    """`boxes`, and those of another sensor at x, y that are not the same person as one of them.

    The nearest pairs are made first. A pair keeps the first box, with the higher score.
    """
    reach = SAME_PERSON_M
    for box in others:
        reach = max(reach, _line_of_sight(box, x, y)[2])
    grid = grid_of(boxes, reach)
    pairs = [(0.0, 0, 0)][:0]  # empty, with a type that numba can see
    for other in range(len(others)):
        ahead_x, ahead_y, depth = _line_of_sight(others[other], x, y)
        entry = first_entry(grid, others[other, X], others[other, Y])
        while entry != END:
            own, entry = follow(grid, entry)
            dx = boxes[own, X] - others[other, X]
            dy = boxes[own, Y] - others[other, Y]
            along = dx * ahead_x + dy * ahead_y
            across = dy * ahead_x - dx * ahead_y
            cost = (along / depth) ** 2 + (across / SAME_PERSON_M) ** 2
            if cost <= 1.0 and len(pairs) < 16 * (len(boxes) + len(others)):
                pairs.append((cost, own, other))
    merged = np.concatenate((boxes, others))
    paired = np.zeros(len(merged), np.bool_)
    for _, own, other in sorted(pairs):
        if not paired[own] and not paired[len(boxes) + other]:
            paired[own] = True
            paired[len(boxes) + other] = True
            merged[own, SCORE] = max(boxes[own, SCORE], others[other, SCORE])
    paired[: len(boxes)] = False
    return merged[~paired]
