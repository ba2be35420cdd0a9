"""One step of HoldTrack over all its tracks."""

import math

import numpy as np

from ped_tracker_ros.core.arrays import Floats, Record, Records
from ped_tracker_ros.core.assignment import UNMATCHED
from ped_tracker_ros.core.boxes import SCORE, X, Y
from ped_tracker_ros.core.jit import kernel, subkernel
from ped_tracker_ros.limits import MAX_COORDINATE_M
from ped_tracker_ros.trackers.base import Frame, Tracker, Tracks
from ped_tracker_ros.trackers.holdtrack.association import associate, follow_companions
from ped_tracker_ros.trackers.holdtrack.detector import (
    detection_chances,
    learn_mean,
    learn_misses,
    learn_noise,
    learn_score,
    new_detector,
    position_drift,
    position_noise,
    rate_scores,
    remember,
)
from ped_tracker_ros.trackers.holdtrack.existence import (
    count_hit,
    count_miss,
    detector_credit,
    existence,
    predict_existence,
    start_existence,
    walking,
)
from ped_tracker_ros.trackers.holdtrack.motion import (
    chance_within,
    correct,
    position_covariance,
    predict,
    start_motion,
    transition,
)
from ped_tracker_ros.trackers.holdtrack.shape import (
    correct_shape,
    forget_shape,
    predict_shape,
    steer_along_box,
    write_box,
)
from ped_tracker_ros.trackers.holdtrack.sight import look, move_sensor, shade_at
from ped_tracker_ros.trackers.holdtrack.state import (
    MODE_SIZE,
    MODES,
    SCENE,
    TRACK,
    HoldTrackParameters,
)
from ped_tracker_ros.trackers.storage import OutputWithCovariances, new_output, with_room

# Tracks age by at least this share of a frame in a step, so they end even if stamps stand still.
MIN_AGEING = 0.1
WEAK_STRENGTH = math.log(2.0 * 0.15)


@subkernel
def _learn(
    detector: Record, track: Record, box: Floats, strength: float, dt: float, settings: Record
) -> None:
    """From a match. Ghosts flicker and stand still, so long streaks and walkers count most."""
    steady = min(1.0, track.streak * dt / settings.streak_s) ** 2
    learn_score(detector, box[SCORE], steady * (settings.stander_weight + walking(track)))
    if settings.learn_detector and track.evidence > settings.trusted:
        learn_misses(detector, track)
        learn_noise(detector, track, box, strength, settings)


@subkernel
def _learn_clutter(detector: Record, born: float, proven: float, strength: float) -> None:
    learn_mean(detector.birth_share, born)
    if strength < WEAK_STRENGTH:
        learn_mean(detector.weak_share, proven)


@subkernel
def _is_published(track: Record, settings: Record) -> bool:
    if track.streak >= max(2.0, settings.always_publish_after_s * settings.fps):
        return True
    if existence(track) < settings.min_existence:
        return False
    if track.streak > 0:
        return True
    on_target = track.present * chance_within(track, settings.target_radius_m)
    return bool(on_target >= settings.min_on_target and not track.out_of_view)


@subkernel
def _publish(tracks: Records, detector: Record, settings: Record) -> OutputWithCovariances:
    rows, count = np.empty(len(tracks), np.int64), 0
    for row in range(len(tracks)):
        rows[count] = row
        count += _is_published(tracks[row], settings)
    ids, boxes, scores, velocities, coasting = new_output(count)
    covariances = np.empty((count, 2, 2))
    for slot in range(count):
        track = tracks[rows[slot]]
        write_box(track, boxes[slot], detector, settings)
        ids[slot], scores[slot], coasting[slot] = track.id, existence(track), track.streak == 0
        velocities[slot, X], velocities[slot, Y] = track.vx, track.vy
        xx, xy, yy = position_covariance(track)
        covariances[slot, X, X], covariances[slot, Y, Y] = xx, yy
        covariances[slot, X, Y] = covariances[slot, Y, X] = xy
    return ids, boxes, scores, velocities, coasting, covariances


@subkernel
def _forget_the_lost(tracks: Records, settings: Record) -> int:
    """Move the tracks that live on to the front, and count them."""
    count = 0
    for row in range(len(tracks)):
        if tracks[row].gap_s <= settings.memory_s and tracks[row].present >= settings.forget_below:
            if count != row:
                tracks[count] = tracks[row]
            count += 1
    return count


@kernel
def _step(
    tracks: Records,
    scene_row: Records,
    detector_row: Records,
    settings_row: Records,
    detections: Floats,
    dt: float,
    sensor_x: float,
    sensor_y: float,
) -> OutputWithCovariances:
    scene, detector, settings = scene_row[0], detector_row[0], settings_row[0]
    alive, ageing = tracks[: scene.tracks], max(dt, MIN_AGEING / settings.fps)
    strengths, noises = rate_scores(detector, detections, settings), np.empty(len(detections))
    for column, strength in enumerate(strengths):
        noises[column] = position_noise(detector, strength, settings)
    drift, chances = position_drift(detector, settings), detection_chances(detector, settings)
    birth_credit, hit_credit = detector_credit(detector, settings)

    move_sensor(scene, sensor_x, sensor_y, dt)
    step, scratch = transition(dt, drift, scene.speed, settings), np.empty((MODES, MODE_SIZE))
    for row in range(len(alive)):
        predict(alive[row], step, scratch, settings)
        predict_shape(alive[row], dt, step.odometry_variance, settings)
    depths = look(alive, detections, scene, settings)
    for row in range(len(alive)):
        predict_existence(alive[row], ageing, chances, settings)

    taken = np.zeros(len(detections), np.bool_)
    for row, column in enumerate(associate(alive, detections, noises, dt, detector, settings)):
        track = alive[row]
        if column == UNMATCHED:
            if track.streak > 0:
                steer_along_box(track, detector, settings)
            count_miss(track, ageing, settings)
            continue
        box, taken[column] = detections[column], True
        if dt == ageing:
            _learn(detector, track, box, strengths[column], dt, settings)
        remember(track, box)
        correct(track, box[X], box[Y], noises[column])
        correct_shape(track, box, detector)
        count_hit(track, strengths[column], ageing, hit_credit, settings)
        if settings.learn_detector:
            _learn_clutter(detector, 0.0, 1.0 * track.proven, strengths[column])
    follow_companions(alive, dt, settings)
    scene.tracks = _forget_the_lost(alive, settings)

    for column in range(len(detections)):
        if not taken[column]:
            track, box = tracks[scene.tracks], detections[column]
            scene.tracks += 1
            track.id = scene.born = scene.born + 1
            start_motion(track, box[X], box[Y], noises[column], drift, settings)
            forget_shape(track)
            correct_shape(track, box, detector)
            shade = shade_at(depths, scene, box[X], box[Y], settings)
            start_existence(track, strengths[column], shade, birth_credit, settings)
            remember(track, box)
            if settings.learn_detector and len(alive):
                _learn_clutter(detector, 1.0, 0.0, strengths[column])
    return _publish(tracks[: scene.tracks], detector, settings)


class HoldTrack(Tracker[HoldTrackParameters]):
    parameter_type = HoldTrackParameters
    method = "three motion models; existence from occlusion and a detector model learnt online"
    citation = "this project, docs/holdtrack.md"

    def clear(self) -> None:
        self._settings = self.parameters.as_record()
        self._tracks = np.zeros(256, TRACK)
        self._detector = new_detector()
        self._scene = np.zeros(1, SCENE)
        self._scene["x"] = math.nan

    def update(self, frame: Frame) -> Tracks:
        self._tracks = with_room(self._tracks, self._scene["tracks"].item() + len(frame.detections))
        x, y = map(float, frame.sensor[:2]) if frame.sensor is not None else (math.nan, math.nan)
        if not (abs(x) <= MAX_COORDINATE_M and abs(y) <= MAX_COORDINATE_M):
            x = y = math.nan
        state = (self._tracks, self._scene, self._detector, self._settings)
        return Tracks(*_step(*state, frame.detections, frame.dt, x, y))
