"""Refusing a frame whose boxes are piled on one spot, before any tracker pays for their pairs."""

import math

import numpy as np

from ped_tracker_ros.core.arrays import Floats
from ped_tracker_ros.core.boxes import X, Y
from ped_tracker_ros.core.gating import END, first_entry, follow, grid_of
from ped_tracker_ros.core.jit import kernel, subkernel
from ped_tracker_ros.errors import InputError
from ped_tracker_ros.limits import MAX_PILED_BOXES, PILE_RADIUS_M

_NONE = -1
_SIDE = 32  # cells, of a grid that wraps around


class PileError(InputError):
    """Too many boxes on one spot. The frame is refused, and the next one may be fine."""


@subkernel
def _fullest_cell(boxes: Floats) -> int:
    """The most boxes in a cell as wide as a pile. A pile touches four at most."""
    counts, fullest = np.zeros((_SIDE, _SIDE), np.int64), 0
    for row in range(len(boxes)):
        i = math.floor(boxes[row, X] / (2.0 * PILE_RADIUS_M)) & (_SIDE - 1)
        j = math.floor(boxes[row, Y] / (2.0 * PILE_RADIUS_M)) & (_SIDE - 1)
        counts[i, j] += 1
        fullest = max(fullest, counts[i, j])
    return fullest


@kernel
def _find_pile(boxes: Floats) -> int:
    """The first box with too many around it."""
    if 4 * _fullest_cell(boxes) <= MAX_PILED_BOXES:
        return _NONE
    grid = grid_of(boxes, PILE_RADIUS_M)
    for row in range(len(boxes)):
        x, y = boxes[row, X], boxes[row, Y]
        entry, near = first_entry(grid, x, y), 0
        while entry != END:
            other, entry = follow(grid, entry)
            near += (boxes[other, X] - x) ** 2 + (boxes[other, Y] - y) ** 2 <= PILE_RADIUS_M**2
        if near > MAX_PILED_BOXES:
            return row
    return _NONE


def refuse_piles(boxes: Floats) -> None:
    """Raises PileError if one frame's usable `boxes` are over the limit."""
    if (row := _find_pile(boxes)) != _NONE:
        raise PileError(
            f"more than the limit of {MAX_PILED_BOXES} boxes lie within {PILE_RADIUS_M:g} m of "
            f"x={boxes[row, X]:.1f}, y={boxes[row, Y]:.1f}; filter them by score or with NMS"
        )


def warm_up_piles() -> None:
    _find_pile(np.empty((0, 8)))
