"""Tracks and labels, from any type of the table into the world, and tracks back out of it."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ped_tracker_ros.core.arrays import Floats, Ints
from ped_tracker_ros.core.boxes import SCORE, YAW
from ped_tracker_ros.core.poses import IDENTITY, invert, rotation_matrix, transform_boxes
from ped_tracker_ros.errors import TrackerError
from ped_tracker_ros.interface.tracker import Tracks
from ped_tracker_ros.messages.box_kernels import KEPT, place_boxes
from ped_tracker_ros.messages.classes import PeopleClasses
from ped_tracker_ros.messages.decode_kernels import (
    COV_XX,
    COV_XY,
    COV_YY,
    FRAME_INDEX,
    VX,
    VY,
)
from ped_tracker_ros.messages.decoder import NO_ID, Objects
from ped_tracker_ros.messages.message_types import DETECTION_3D
from ped_tracker_ros.messages.pose_tree import WORLD_NAMES, is_named, stack_poses
from ped_tracker_ros.messages.rules import detector_numbers
from ped_tracker_ros.messages.settings import InputSettings

UNSET_VARIANCE = 9999.0  # SPENCER's
MIN_UPNESS = 0.98
_VELOCITY = np.array([VX, VY])
_COVARIANCE = np.array([COV_XX, COV_XY, COV_XY, COV_YY])


def _ground_rotation(pose: Floats) -> Floats:
    """What the pose does to x and y of a vector. NaN if that plane is not near the ground's."""
    axes = rotation_matrix(pose)
    return axes[:2, :2] if abs(axes[2, 2]) >= MIN_UPNESS else np.full((2, 2), np.nan)


def _turned(tracks: Tracks, rotations: Floats) -> Tracks:
    """With the velocities and covariances turned by one 2×2 rotation, or by one for each."""
    velocities = (rotations @ tracks.velocities[:, :, None])[:, :, 0]
    covariances = tracks.covariances
    if covariances is not None:
        covariances = rotations @ covariances @ rotations.swapaxes(-1, -2)
    return replace(tracks, velocities=velocities, covariances=covariances)


def tracks_seen_from(pose: Floats, tracks: Tracks) -> Tracks:
    """The tracks in a frame that has that pose in theirs."""
    if pose is IDENTITY:
        return tracks
    boxes = transform_boxes(np.ascontiguousarray(tracks.boxes), pose, True)
    return _turned(replace(tracks, boxes=boxes), _ground_rotation(invert(pose)))


class TrackReader:
    """Reads one topic of tracks or labels. No score is filtered."""

    def __init__(self, settings: InputSettings, classes: str = "") -> None:
        self._settings = settings
        self.classes = PeopleClasses(classes, also_usual=True)
        self._numbers: Floats | None = None

    def boxes(
        self, objects: Objects, poses: list[Floats], ground_z: float
    ) -> tuple[Ints, Floats, Ints | slice]:
        """The people's ids, N×8 boxes and rows, given the pose of each of the message's frames.

        Raises TrackerError if one has no id.
        """
        row = objects.decoder.row
        if self._numbers is None:
            self._numbers = detector_numbers(row, self._settings, 0.0)
        wanted = self.classes.mask(objects)
        stacked = stack_poses(poses)
        boxes = np.empty((len(objects.rows), 8))
        fates = np.empty(len(boxes), np.int64)
        all_kept = place_boxes(objects.rows, stacked, wanted, self._numbers, ground_z, boxes, fates)
        kept = slice(None) if all_kept else np.flatnonzero(fates == KEPT)
        ids = objects.ids()[kept]
        if NO_ID in ids.tolist():
            raise TrackerError("a track has no id")
        if row.score_scale == "percent":
            boxes[:, SCORE] /= 100.0
        return ids, boxes[kept], kept

    def read(
        self, objects: Objects, pose_of: Callable[[str], Floats], ground_z: float = math.nan
    ) -> Tracks:
        """The people of a message, in the frame that `pose_of` leads to.

        Raises TrackerError if one has no id, and whatever `pose_of` raises.
        """
        frames = objects.frames
        if objects.decoder.name == DETECTION_3D and is_named(objects.frame_id, WORLD_NAMES):
            # Many trackers move their input's boxes to the world, and set only the outer header.
            frames = [objects.frame_id] * len(frames)
        poses = [pose_of(frame) for frame in frames]
        ids, boxes, kept = self.boxes(objects, poses, ground_z)
        rows = objects.rows[kept]
        row = objects.decoder.row
        velocities = rows.take(_VELOCITY, 1) if row.velocity else np.full((len(rows), 2), np.nan)
        covariances = rows.take(_COVARIANCE, 1).reshape(-1, 2, 2)
        covariances[(rows[:, COV_XX] <= 0.0) | (rows[:, COV_XX] > UNSET_VARIANCE)] = np.nan
        scores = np.where(np.isfinite(boxes[:, SCORE]), boxes[:, SCORE], 1.0)
        coasting = np.zeros(len(rows), np.bool_)
        tracks = Tracks(ids, boxes[:, :SCORE], scores, velocities, coasting, covariances)
        if any(pose is not IDENTITY for pose in poses):
            rotations = np.array([_ground_rotation(pose) for pose in poses])
            tracks = _turned(tracks, rotations[rows[:, FRAME_INDEX].astype(np.int64)])
        if row.velocity_turns:
            turned = (velocities[:, 0] + 1j * velocities[:, 1]) * np.exp(1j * boxes[:, YAW])
            tracks.velocities = np.column_stack([turned.real, turned.imag])
        return tracks
