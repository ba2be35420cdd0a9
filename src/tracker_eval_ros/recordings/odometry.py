"""Per-frame poses and times in the JRDB layout."""

import re
from pathlib import Path

import msgspec
import numpy as np

from ped_tracker_ros.core.arrays import Floats, Ints
from ped_tracker_ros.errors import InputError
from ped_tracker_ros.limits import MAX_COORDINATE_M, MAX_FRAMES
from tracker_eval_ros.recordings.files import read_json, read_table

POSE_COLUMNS = ("x", "y", "z", "qx", "qy", "qz", "qw")


class _Vector(msgspec.Struct):
    x: float
    y: float
    z: float


class _Quaternion(_Vector):
    w: float


class _Pose(msgspec.Struct):
    position: _Vector
    orientation: _Quaternion


class _OdometryFile(msgspec.Struct):
    odometry: dict[str, _Pose]


class _Cloud(msgspec.Struct):
    url: str


class _FrameTime(msgspec.Struct):
    timestamp: float
    pointclouds: list[_Cloud] = []


class _TimesFile(msgspec.Struct):
    data: list[_FrameTime]


def frame_number(key: str, path: Path) -> int:
    """123 for "000123.pcd"."""
    found = re.search(r"(?:^|/)(\d{1,18})(?:\.\w+)?$", key)
    if not found:
        raise InputError(f"{path}: {key[:40]!r} is not a frame name such as '000123.pcd'")
    if int(found[1]) >= MAX_FRAMES:
        raise InputError(f"{path}: frame {key} is past the limit of {MAX_FRAMES} frames")
    return int(found[1])


def first_bad_pose(poses: Floats) -> int | None:
    lengths = np.linalg.norm(poses[:, 3:], axis=1)
    good = (
        (np.abs(poses[:, :3]) <= MAX_COORDINATE_M).all(axis=1) & (lengths > 1e-6) & (lengths < 1e6)
    )
    return None if good.all() else int(good.argmin())


def normalised(poses: Floats) -> Floats:
    lengths = np.linalg.norm(poses[:, 3:], axis=1, keepdims=True)
    return np.hstack([poses[:, :3], poses[:, 3:] / lengths])


def _in_frame_order(frames: list[int], path: Path) -> Ints:
    order = np.argsort(frames, kind="stable")
    wrong = np.flatnonzero(np.array(frames, np.int64)[order] != np.arange(len(frames)))
    if len(wrong):
        raise InputError(f"{path}: frames must count from 0, each once; see frame {wrong[0]}")
    return order


def read_odometry(path: Path) -> tuple[Ints | None, Floats]:
    """Stamps (CSV only) and poses, from frame 0 on."""
    if path.suffix.lower() == ".json":
        entries = read_json(path, _OdometryFile).odometry
        rows = [
            (*msgspec.structs.astuple(pose.position), *msgspec.structs.astuple(pose.orientation))
            for pose in entries.values()
        ]
        order = _in_frame_order([frame_number(key, path) for key in entries], path)
        poses = np.array(rows).reshape(-1, 7)[order]
        if (bad := first_bad_pose(poses)) is not None:
            raise InputError(
                f"{path}: frame {bad}: the pose is not finite or has a zero quaternion"
            )
        return None, normalised(poses)
    table = read_table(path, ("timestamp_ns", *POSE_COLUMNS))
    stamps = table.integers("timestamp_ns")
    poses = np.column_stack([table.floats(name) for name in POSE_COLUMNS])
    if (bad := first_bad_pose(poses)) is not None:
        raise table.error(bad, "the pose is not finite or has a zero quaternion")
    if len(late := np.flatnonzero(np.diff(stamps) <= 0)):
        raise table.error(late[0] + 1, "timestamp_ns must rise from row to row")
    return stamps, normalised(poses)


def read_frame_times(path: Path) -> Ints:
    """The stamp of each frame, from `frames_pc.json`, to the microsecond."""
    rows = read_json(path, _TimesFile).data
    frames = [
        frame_number(row.pointclouds[0].url, path) if row.pointclouds else index
        for index, row in enumerate(rows)
    ]
    seconds = np.array([row.timestamp for row in rows])[_in_frame_order(frames, path)]
    if not (np.abs(seconds) < 2**32).all():
        raise InputError(f"{path}: timestamps must be in seconds")
    stamps: Ints = np.round(seconds * 1e6).astype(np.int64) * 1000
    if len(late := np.flatnonzero(np.diff(stamps) <= 0)):
        raise InputError(f"{path}: frame {late[0] + 1}: timestamps must rise from frame to frame")
    return stamps
