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
    Cells are two radii wide, and a point is listed in the two by two that its disc can touch. So a
    query reads one list, which is already in order.
    """
    side = 4
    while side * side < 8 * len(b):
        side *= 2
    wrap, scale = side - 1, 0.499999 / max(radius, 1e-6)
    first_in_cell, next_in_cell = np.empty(side * side, np.int32), np.empty(4 * len(b), np.int32)
    first_in_cell[:] = -1
    for j in range(len(b) - 1, -1, -1):
        cell_x, cell_y = math.floor(b[j, 0] * scale - 0.5), math.floor(b[j, 1] * scale - 0.5)
        for corner in range(4):
            cell = ((cell_x + (corner >> 1)) & wrap) * side + ((cell_y + (corner & 1)) & wrap)
            next_in_cell[4 * j + corner], first_in_cell[cell] = first_in_cell[cell], 4 * j + corner
    count = 0
    for i in range(len(a)):
        starts[i] = count
        x, y = a[i, 0], a[i, 1]
        entry = first_in_cell[
            (math.floor(x * scale) & wrap) * side + (math.floor(y * scale) & wrap)
        ]
        while entry >= 0:
            if count == len(columns):
                return False
            j = entry >> 2
            distance = math.sqrt((b[j, 0] - x) ** 2 + (b[j, 1] - y) ** 2)
            # Written regardless and kept by counting, as a branch here is seldom predicted.
            columns[count], distances[count] = j, distance
            count += distance <= radius
            entry = next_in_cell[entry]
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
