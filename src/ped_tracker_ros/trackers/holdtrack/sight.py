"""What the sensor can see: the shadows that people cast, and the detector's field of view."""

import math

import numpy as np

from ped_tracker_ros.core.arrays import Bools, Floats, Record, Records
from ped_tracker_ros.core.boxes import X, Y
from ped_tracker_ros.core.jit import leaf, subkernel
from ped_tracker_ros.trackers.holdtrack.existence import existence
from ped_tracker_ros.trackers.holdtrack.state import IN_VIEW, NO_SENSOR, SECTORS

BEARINGS = 1024  # a power of two
BEARINGS_PER_RADIAN = BEARINGS / (2.0 * math.pi)
RAYS = 9
MIN_RANGE_M = 0.3
OCCLUDER_EXISTENCE, OCCLUDER_VARIANCE = 0.5, 0.1
PARTLY_HIDDEN_FROM, HIDDEN_FROM = 0.25, 0.75
WAYPOINT_SPACING_M = 0.2
MAX_SENSOR_SPEED_M_S = 30.0
# A few people leave wide sectors empty by chance, so the field of view is measured in births.
BIRTHS_TO_JUDGE_VIEW, BIRTHS_TO_FORGET_VIEW = 15, 200


@leaf
def odometry_variance(scene: Record, x: float, y: float, dt: float, settings: Record) -> float:
    """How far the whole world may seem to shift while the sensor moves to (x, y)."""
    moved = math.hypot(x - scene.x, y - scene.y)
    if not (dt > 0.0 and moved > 0.0):
        return 0.0
    return float((settings.odometry_noise * min(moved / dt, MAX_SENSOR_SPEED_M_S)) ** 2 * dt)


@leaf
def move_sensor(scene: Record, x: float, y: float) -> None:
    """Trackers are not told where the sensor points, so the direction of travel stands in."""
    if math.isnan(x - scene.x):
        scene.way_x, scene.way_y = x, y
    scene.x, scene.y = x, y
    if math.hypot(x - scene.way_x, y - scene.way_y) > WAYPOINT_SPACING_M:
        scene.heading = math.atan2(y - scene.way_y, x - scene.way_x)
        scene.way_x, scene.way_y = x, y


@leaf
def _polar(scene: Record, x: float, y: float) -> tuple[float, float]:
    """Range, and a positive bearing from the sensor's heading, in bins."""
    x, y = x - scene.x, y - scene.y
    bearing = (math.atan2(y, x) - scene.heading) * BEARINGS_PER_RADIAN + 2 * BEARINGS
    return max(math.sqrt(x * x + y * y), MIN_RANGE_M), bearing


@leaf
def _sector(bearing: float) -> int:
    return (int(bearing) & (BEARINGS - 1)) * SECTORS // BEARINGS


@leaf
def _half_width(radius: float, distance: float) -> float:
    return BEARINGS_PER_RADIAN * min(radius / distance, 1.0)


@leaf
def _shade(depths: Floats, distance: float, bearing: float, radius: float) -> tuple[float, float]:
    """The hidden share of a disc, and its slope per metre to the left, by least squares."""
    spacing, blocked, moment = 2.0 * _half_width(radius, distance) / RAYS, 0, 0
    for ray in range(-(RAYS // 2), RAYS // 2 + 1):
        hidden = depths[int(bearing + ray * spacing) & (BEARINGS - 1)] < distance
        blocked, moment = blocked + hidden, moment + ray * hidden
    return blocked / RAYS, 6.0 * moment / ((RAYS * RAYS - 1) * radius)


@subkernel
def _blind_sectors(scene: Record, detections: Floats, settings: Record) -> Bools:
    """Those that are part of a wide arc in which nothing has been detected for long."""
    for row in range(len(detections)):
        _, bearing = _polar(scene, detections[row, X], detections[row, Y])
        scene.in_view_until[_sector(bearing)] = scene.born + BIRTHS_TO_FORGET_VIEW
    blind = np.zeros(SECTORS, np.bool_)
    if scene.born >= BIRTHS_TO_JUDGE_VIEW:
        least, run = math.ceil(settings.blind_sector_deg * SECTORS / 360.0), 0
        for sector in range(2 * SECTORS):
            run = run + 1 if scene.in_view_until[sector % SECTORS] < scene.born else 0
            if run >= least:
                for back in range(least if run == least else 1):
                    blind[(sector - back) % SECTORS] = True
    return blind


@subkernel
def look(tracks: Records, detections: Floats, scene: Record, settings: Record) -> None:
    """Set each track's sight and shade.

    Everyone is drawn into a buffer of the nearest range along each bearing. That takes linear
    time, where testing pairs would not.
    """
    if math.isnan(scene.x):
        for row in range(len(tracks)):
            tracks[row].sight, tracks[row].out_of_view = NO_SENSOR, False
            tracks[row].shade_x = tracks[row].shade_y = 0.0
        return
    depths = np.empty(BEARINGS)
    depths[:] = np.inf
    polar = np.empty((len(tracks), 2))
    for row in range(len(tracks)):
        track = tracks[row]
        polar[row, 0], polar[row, 1] = distance, bearing = _polar(scene, track.x, track.y)
        if track.variance < OCCLUDER_VARIANCE and existence(track) > OCCLUDER_EXISTENCE:
            half = _half_width(settings.body_radius_m, distance)
            for ray in range(int(bearing - half), int(bearing + half) + 1):
                depths[ray & (BEARINGS - 1)] = min(depths[ray & (BEARINGS - 1)], distance)
    blind = _blind_sectors(scene, detections, settings)
    for row in range(len(tracks)):
        track, distance, bearing = tracks[row], polar[row, 0], polar[row, 1]
        radius = math.sqrt(settings.body_radius_m**2 + track.variance)
        hidden, slope = _shade(depths, distance, bearing, radius)
        track.sight = IN_VIEW + (hidden > PARTLY_HIDDEN_FROM) + (hidden > HIDDEN_FROM)
        track.shade_x = slope * (scene.y - track.y) / distance
        track.shade_y = slope * (track.x - scene.x) / distance
        track.out_of_view = blind[_sector(bearing)]
