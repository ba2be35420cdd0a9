"""A polygon around the robot, to which the planner's measures can be confined."""

import re
from typing import Any

import numpy as np

from ped_tracker_ros.core.arrays import Bools, Floats
from ped_tracker_ros.errors import InputError


def parse_region(text: str) -> Any:
    """A Shapely polygon from 'x,y x,y x,y', or from a Nav2 footprint's '[[x, y], …]'."""
    import shapely  # slow to import, and most runs have no region

    try:
        words = re.findall(r"[^\s,;\[\]()]+", text)
        corners = np.array([float(word) for word in words]).reshape(-1, 2)
    except ValueError:
        corners = np.empty((0, 2))
    if len(corners) < 3 or not np.isfinite(corners).all():
        raise InputError(f"region must be three or more corners, as in '0,-2 6,-2 6,2': {text!r}")
    polygon = shapely.Polygon(corners)
    if not polygon.is_valid:
        raise InputError(f"region's edges cross, or it has no area: {text!r}")
    return polygon


def within(region: str, points: Floats) -> Bools:
    """Which points lie in the region or on its edge, by their first two columns."""
    import shapely

    inside: Bools = shapely.intersects_xy(parse_region(region), points[:, 0], points[:, 1])
    return inside
