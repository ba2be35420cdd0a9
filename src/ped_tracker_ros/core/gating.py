"""Finding the pairs of points that are near each other, in time linear in points and pairs."""

import math

import numpy as np

from ped_tracker_ros.core.arrays import Floats, Ints
from ped_tracker_ros.core.jit import kernel, subkernel


@subkernel
def _scan(
    a: Floats, b: Floats, radius: float, starts: Ints, columns: Ints, distances: Floats
) -> bool:
    """Fill in the pairs; False if `columns` is too short for them.

    `b` goes into a grid that wraps around, so its memory does not depend on how far points spread.
    Cells are two radii wide, so a disc touches at most two by two of them.
    """
    side = 4
    while side * side < 4 * len(b):
        side *= 2
    wrap, scale = side - 1, 0.499999 / max(radius, 1e-6)
    first_in_cell, next_in_cell = np.empty(side * side, np.int32), np.empty(len(b), np.int32)
    first_in_cell[:] = -1
    for j in range(len(b) - 1, -1, -1):
        cell = (math.floor(b[j, 0] * scale) & wrap) * side + (math.floor(b[j, 1] * scale) & wrap)
        next_in_cell[j], first_in_cell[cell] = first_in_cell[cell], j
    count, reach = 0, radius * radius * 1.000001
    for i in range(len(a)):
        starts[i] = first = count
        x, y = a[i, 0], a[i, 1]
        cell_x, cell_y = math.floor(x * scale - 0.5), math.floor(y * scale - 0.5)
        for corner in range(4):
            cell = ((cell_x + (corner >> 1)) & wrap) * side + ((cell_y + (corner & 1)) & wrap)
            j = first_in_cell[cell]
            while j >= 0:
                squared = (b[j, 0] - x) ** 2 + (b[j, 1] - y) ** 2
                if squared <= reach and math.sqrt(squared) <= radius:
                    if count == len(columns):
                        return False
                    slot = count
                    while slot > first and columns[slot - 1] > j:
                        columns[slot], distances[slot] = columns[slot - 1], distances[slot - 1]
                        slot -= 1
                    columns[slot], distances[slot] = j, math.sqrt(squared)
                    count += 1
                j = next_in_cell[j]
    starts[len(a)] = count
    return True


@kernel
def near_pairs(a: Floats, b: Floats, radius: float) -> tuple[Ints, Ints, Floats]:
    """All pairs at most `radius` apart in the first two columns of `a` and `b`.

    Returns (starts, columns, distances): row i of `a` pairs with `columns[starts[i]:starts[i+1]]`
    of `b`, in ascending order. This is the sparse form that `assign` takes.
    """
    starts = np.empty(len(a) + 1, np.int64)
    capacity = 4 * len(a) + 16
    while True:
        columns, distances = np.empty(capacity, np.int64), np.empty(capacity)
        if _scan(a, b, radius, starts, columns, distances):
            return starts, columns[: starts[-1]], distances[: starts[-1]]
        capacity *= 4
