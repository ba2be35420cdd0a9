"""Overlap of upright, oriented boxes.

All work is relative to one box's centre, so UTM coordinates lose no precision.
"""

import math
from typing import TypeAlias

import numpy as np

from ped_tracker_ros.core.arrays import Floats, Ints
from ped_tracker_ros.core.boxes import YAW, H, L, W, X, Y, Z
from ped_tracker_ros.core.jit import inlined, kernel, subkernel

# x, y, half length, half width, cos yaw, sin yaw. A tuple stays in registers.
Footprint: TypeAlias = tuple[float, float, float, float, float, float]


@subkernel
def footprint(x: float, y: float, l: float, w: float, yaw: float) -> Footprint:
    """The rectangle under a box."""
    return x, y, 0.5 * l, 0.5 * w, math.cos(yaw), math.sin(yaw)


@subkernel
def footprint_of(boxes: Floats, row: int) -> Footprint:
    """The rectangle under one of `boxes`."""
    return footprint(boxes[row, X], boxes[row, Y], boxes[row, L], boxes[row, W], boxes[row, YAW])


@kernel
def footprints(boxes: Floats) -> Floats:
    """N×6 footprints, so that a box in many pairs pays for its sine once. See `footprint_at`."""
    table = np.empty((len(boxes), 6))
    for row in range(len(boxes)):
        for column, value in enumerate(footprint_of(boxes, row)):
            table[row, column] = value
    return table


@subkernel
def footprint_at(table: Floats, row: int) -> Footprint:
    """A row of the table that `footprints` makes."""
    return table[row, 0], table[row, 1], table[row, 2], table[row, 3], table[row, 4], table[row, 5]


@inlined
def _clamp(value: float, limit: float) -> float:
    return min(max(value, -limit), limit)


@inlined
def _swept_area(x: float, y: float, dx: float, dy: float, half_l: float, half_w: float) -> float:
    """∫ clamp(x) d clamp(y) along an edge, clamped to the rectangle ±half_l × ±half_w."""
    y_start = _clamp(y, half_w)
    y_end = _clamp(y + dy, half_w)
    if y_start == y_end:
        return 0.0
    slope = dx / dy
    x_start = x + (y_start - y) * slope
    x_end = x + (y_end - y) * slope
    low = min(x_start, x_end)
    high = max(x_start, x_end)
    inner_low = _clamp(low, half_l)
    inner_high = _clamp(high, half_l)
    if inner_low == inner_high:
        return inner_low * (y_end - y_start)
    outside = half_l * ((high - inner_high) - (inner_low - low))
    inside = 0.5 * (inner_high + inner_low) * (inner_high - inner_low)
    return (outside + inside) / (high - low) * (y_end - y_start)


@inlined
def overlap_area(a: Footprint, b: Footprint) -> float:
    """Area shared by two footprints.

    Clamping b's outline into a leaves a closed curve around just the shared part, and Green's
    theorem gives its area edge by edge. Unlike polygon clipping this is continuous in its inputs,
    so identical and edge-sharing boxes need no special case.
    """
    ax, ay, a_l, a_w, a_cos, a_sin = a
    bx, by, b_l, b_w, b_cos, b_sin = b
    x = (bx - ax) * a_cos + (by - ay) * a_sin
    y = (by - ay) * a_cos - (bx - ax) * a_sin
    cos = b_cos * a_cos + b_sin * a_sin
    sin = b_sin * a_cos - b_cos * a_sin
    ux = b_l * cos
    uy = b_l * sin
    vx = -b_w * sin
    vy = b_w * cos
    separated = (
        (abs(x) >= a_l + abs(ux) + abs(vx))
        | (abs(y) >= a_w + abs(uy) + abs(vy))
        | (abs(x * cos + y * sin) >= b_l + a_l * abs(cos) + a_w * abs(sin))
        | (abs(y * cos - x * sin) >= b_w + a_l * abs(sin) + a_w * abs(cos))
    )
    if separated:
        return 0.0
    area = (
        _swept_area(x - ux - vx, y - uy - vy, 2.0 * ux, 2.0 * uy, a_l, a_w)
        + _swept_area(x + ux - vx, y + uy - vy, 2.0 * vx, 2.0 * vy, a_l, a_w)
        + _swept_area(x + ux + vx, y + uy + vy, -2.0 * ux, -2.0 * uy, a_l, a_w)
        + _swept_area(x - ux + vx, y - uy + vy, -2.0 * vx, -2.0 * vy, a_l, a_w)
    )
    return max(area, 0.0)


@inlined
def footprint_area(a: Footprint) -> float:
    """In m²."""
    return 4.0 * a[2] * a[3]


@subkernel
def footprint_iou(a: Footprint, b: Footprint) -> float:
    """Intersection over union in the ground plane."""
    shared = overlap_area(a, b)
    return shared / (footprint_area(a) + footprint_area(b) - shared)


@inlined
def shared_height(a_z: float, a_h: float, b_z: float, b_h: float) -> float:
    """Overlap of two vertical intervals given by centre and height."""
    return max(0.0, min(a_h, b_h, 0.5 * (a_h + b_h) - abs(a_z - b_z)))


@inlined
def volume_iou(a: Footprint, a_z: float, a_h: float, b: Footprint, b_z: float, b_h: float) -> float:
    """Intersection over union in 3D, of boxes given by footprint, centre z and height."""
    shared = overlap_area(a, b) * shared_height(a_z, a_h, b_z, b_h)
    return shared / (footprint_area(a) * a_h + footprint_area(b) * b_h - shared)


@inlined
def _footprint_in(sides: Floats, first: int, pair: int) -> Footprint:
    x, y, half_l = sides[first, pair], sides[first + 1, pair], sides[first + 2, pair]
    return x, y, half_l, sides[first + 3, pair], sides[first + 4, pair], sides[first + 5, pair]


@subkernel
def pair_ious(a: Floats, b: Floats, starts: Ints, columns: Ints) -> Floats:
    """True 3D IoU of the pairs of boxes that `near_pairs` lists.

    Each pair's numbers are first copied into a column, so that SIMD can take several pairs at once.
    """
    a_prints = footprints(a)
    b_prints = footprints(b)
    sides = np.empty((16, len(columns)))
    for i in range(len(a)):
        for pair in range(starts[i], starts[i + 1]):
            j = columns[pair]
            for field in range(6):
                sides[field, pair] = a_prints[i, field]
                sides[8 + field, pair] = b_prints[j, field]
            sides[6, pair] = a[i, Z]
            sides[7, pair] = a[i, H]
            sides[14, pair] = b[j, Z]
            sides[15, pair] = b[j, H]
    ious = np.empty(len(columns))
    for pair in range(len(ious)):
        a_print = _footprint_in(sides, 0, pair)
        b_print = _footprint_in(sides, 8, pair)
        ious[pair] = volume_iou(
            a_print, sides[6, pair], sides[7, pair], b_print, sides[14, pair], sides[15, pair]
        )
    return ious


@kernel
def iou_matrix(a: Floats, b: Floats) -> Floats:
    """True 3D IoU of every box of `a` with every box of `b`."""
    ious = np.empty((len(a), len(b)))
    for i in range(len(a)):
        for j in range(len(b)):
            ious[i, j] = volume_iou(
                footprint_of(a, i), a[i, Z], a[i, H], footprint_of(b, j), b[j, Z], b[j, H]
            )
    return ious
