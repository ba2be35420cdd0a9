"""Where each frame is at any time, with the meaning that tf2 gives to the same messages."""

import math
from bisect import bisect_left
from collections.abc import Iterable

import numpy as np

from ped_tracker_ros.core.arrays import Floats
from ped_tracker_ros.core.poses import IDENTITY, compose, invert
from ped_tracker_ros.limits import MAX_COORDINATE_M
from ped_tracker_ros.messages.links import Link, NoPoseError
from ped_tracker_ros.messages.settings import InputSettings
from ped_tracker_ros.messages.topics import SENSOR_FRAME, WORLD_FRAME
from ped_tracker_ros.messages.transforms import Source, Transform, decode_transforms

__all__ = [
    "BASE_NAMES",
    "JUMP_BACK_NS",
    "WORLD_NAMES",
    "NoPoseError",
    "PoseTree",
    "chain",
    "is_named",
    "stack_poses",
]

WORLD_NAMES = ("odom", "odom_combined", "world", "map")
BASE_NAMES = ("base_link", "base_footprint")
JUMP_BACK_NS = 10**9
LIVE_HISTORY_NS = 15 * 10**9
MAX_LIVE_SAMPLES = 20_000
MAX_LIVE_LINKS = 2_000
MAX_DEPTH = 100


def is_named(frame: str, names: Iterable[str]) -> bool:
    """A frame may have a robot's name before it, as in `rover/odom`."""
    return frame.rpartition("/")[2] in names


def chain(outer: Floats, inner: Floats) -> Floats:
    """`compose`, which keeps either pose exact if the other is IDENTITY."""
    if outer is IDENTITY or inner is IDENTITY:
        return inner if outer is IDENTITY else outer
    return compose(outer, inner)


def stack_poses(poses: list[Floats]) -> Floats:
    """As one array. There is nearly always just one, which needs no copy."""
    return poses[0][None] if len(poses) == 1 else np.array(poses).reshape(-1, 7)


class PoseTree:
    """TF, and beside it one odometry, which joins the robot to the world where TF does not.

    A live tree keeps recent samples and follows a clock that starts over; any other keeps all.
    """

    def __init__(self, settings: InputSettings, live: bool = True) -> None:
        self.settings = settings
        self._live = live
        self._links: dict[str, Link] = {}
        self._odometry: Link | None = None
        self._odometry_source = Source.ODOMETRY
        self._used: set[Link] = set()
        self._bridged: dict[tuple[str, str], bool] = {}
        self._now: int | None = None  # in the clock of the stamps
        self._has_moved = False
        self.version = 0  # rises when the tree changes its shape
        self._given: set[str] = set()
        for mount in settings.mounts:
            self.add(Source.STATIC, mount)
            self._given.add(mount.child)

    def add_message(self, source: Source, data: bytes) -> None:
        """Take a serialised message. Raises MalformedMessageError."""
        for transform in decode_transforms(source, data):
            self.add(source, transform)

    def tell_time(self, stamp_ns: int) -> None:
        """A detection's stamp, which says when static links arrive if nothing else does."""
        if not self._has_moved:
            self._now = stamp_ns

    def add(self, source: Source, transform: Transform) -> None:
        """A pose that is not finite, or has a zero quaternion, is ignored, as in tf2."""
        stamp, parent, child, (x, y, z, qx, qy, qz, qw) = transform
        length = math.hypot(qx, qy, qz, qw)
        if not (1e-6 < length < 1e6 and math.hypot(x, y, z) <= MAX_COORDINATE_M):
            return
        pose = (x, y, z, qx / length, qy / length, qz / length, qw / length)
        is_static = source is Source.STATIC
        if is_static or source is Source.TF:
            if not parent or not child or parent == child or child in self._given:
                return
            link = self._links.get(child) or self._new_link(child)
        else:
            parent = parent or self.settings.world_frame.lstrip("/") or WORLD_FRAME
            child = child or self.settings.base_frame.lstrip("/") or SENSOR_FRAME
            link = self._odometry = self._odometry or Link(child)
            if child != link.child:
                return
            self._odometry_source = source
        if not link.parents or parent != link.parents[-1]:
            self.version += 1
            self._bridged.clear()
        else:
            parent = link.parents[-1]  # one string for all of them
        if is_static:
            self._add_static(link, stamp, parent, pose)
        else:
            self._add_moving(link, stamp, parent, pose)
        if self._live and len(link.stamps) % 64 == 0:
            old = bisect_left(link.stamps, link.stamps[-1] - LIVE_HISTORY_NS) - 1
            link.forget(0, max(0, old, len(link.stamps) - MAX_LIVE_SAMPLES))

    def _add_static(self, link: Link, stamp: int, parent: str, pose: tuple[float, ...]) -> None:
        """It holds from when it is sent. Its stamp is often 0, or that of the launch."""
        if not link.stamps or self._now is None:
            link.forget(0, len(link.stamps))
            stamp = 0
        elif link.static[-1] and link.ends_with(parent, pose):
            return
        elif stamp <= link.stamps[-1] or abs(stamp - self._now) > JUMP_BACK_NS:
            stamp = max(self._now + 1, link.stamps[-1])
        link.add(stamp, parent, pose, True)

    def _add_moving(self, link: Link, stamp: int, parent: str, pose: tuple[float, ...]) -> None:
        if self._live and link.stamps and stamp < link.stamps[-1] - JUMP_BACK_NS:
            link.forget(0, len(link.stamps))
            for each in self._links.values():
                if each.static and each.static[-1]:
                    each.forget(0, len(each.stamps) - 1)
                    each.stamps[0] = 0
        link.add(stamp, parent, pose, False)
        self._now = stamp
        self._has_moved = True

    def _new_link(self, child: str) -> Link:
        if self._live and len(self._links) >= MAX_LIVE_LINKS:
            # Some nodes publish a new frame for every object that they ever see.
            now = self._now or 0
            moving = [each for each in self._links.values() if not each.static[-1]]
            moving.sort(key=lambda each: abs(now - each.stamps[-1]))
            for each in moving[len(moving) // 2 :]:
                del self._links[each.child]
        self._links[child] = Link(child)
        return self._links[child]

    @property
    def newest_stamp_ns(self) -> int:
        """The stamp of the last moving link that was added; 0 before the first."""
        return (self._now or 0) if self._has_moved else 0

    @property
    def odometry(self) -> tuple[str, str] | None:
        """The parent and the child of the odometry, if there is any."""
        return (
            None if self._odometry is None else (self._odometry.parents[-1], self._odometry.child)
        )

    @property
    def frames(self) -> list[str]:
        """Every frame that was named."""
        parents = {parent for link in self._links.values() for parent in set(link.parents)}
        return sorted({*self._links, *parents, *(self.odometry or ())})

    def lineage(self, frame: str, stamp_ns: int | None = None) -> list[str]:
        """The frame, its parent and so on up to the root of TF; the newest unless at a time."""
        frames = [frame]
        while (link := self._links.get(frames[-1])) and len(frames) < MAX_DEPTH:
            frames.append(link.parents[-1] if stamp_ns is None else link.parent_at(stamp_ns))
        return frames

    def _in_one_tree(self, a: str, b: str) -> bool:
        return self.lineage(a)[-1] in self.lineage(b)

    def _is_on_robot(self, frame: str, parent: str, child: str) -> bool:
        fixed = frame in self.lineage(parent) or is_named(frame, WORLD_NAMES)
        return frame == child or (not fixed and self._in_one_tree(frame, child))

    def _needs_odometry(self, fixed: str, frame: str) -> bool:
        if (fixed, frame) not in self._bridged:
            if len(self._bridged) > MAX_LIVE_LINKS:
                self._bridged.clear()
            ends = self.odometry
            self._bridged[fixed, frame] = (
                ends is not None
                and (self.settings.prefers_odometry or not self._in_one_tree(fixed, frame))
                and self._in_one_tree(fixed, ends[0])
                and self._is_on_robot(frame, *ends)
                and not self._is_on_robot(fixed, *ends)
            )
        return self._bridged[fixed, frame]

    def are_linked(self, a: str, b: str) -> bool:
        """Whether `lookup` has a way between the two."""
        return self._in_one_tree(a, b) or self._needs_odometry(a, b) or self._needs_odometry(b, a)

    def nearest_named(self, frame: str, names: Iterable[str]) -> str | None:
        """A linked frame with the first of the names that has one; an ancestor before any other."""
        frames = [*self.lineage(frame), *self.frames]
        named = (each for name in names for each in frames if is_named(each, [name]))
        return next((each for each in named if self.are_linked(each, frame)), None)

    def world_of(self, frame: str) -> str | None:
        """Never just the root of the tree, which is the robot itself if odometry is missing."""
        if self.settings.world_frame:
            return self.settings.world_frame.lstrip("/")
        own = self.odometry[0] if self.odometry else None
        if own and self.settings.prefers_odometry:
            return own
        is_bare_pose = self._odometry_source is Source.POSE  # such as AMCL's, which is in map
        if own and not is_bare_pose and self._in_one_tree(own, frame):
            return own
        in_tf = [each for each in self.lineage(frame)[1:] if is_named(each, WORLD_NAMES)]
        if own and not in_tf and (own == frame or self._needs_odometry(own, frame)):
            return own
        return self.nearest_named(frame, WORLD_NAMES)

    def base_of(self, frame: str) -> str | None:
        """The frame of the robot that `frame` is linked to."""
        if self.settings.base_frame:
            return self.settings.base_frame.lstrip("/")
        if self.odometry and self.are_linked(self.odometry[1], frame):
            return self.odometry[1]
        return self.nearest_named(frame, BASE_NAMES)

    def is_by_bare_pose(self, world: str, frame: str) -> bool:
        """Whether only a PoseStamped links the two."""
        return self._odometry_source is Source.POSE and self._needs_odometry(world, frame)

    def carrier_of(self, frame: str) -> str:
        """The frame that odometry moves, and that `frame` is fixed to."""
        for each in self.lineage(frame):
            if each in self._links and not self._links[each].static[-1]:
                return each
        return self.odometry[1] if self.odometry else frame

    def _climb(self, frames: list[str], stamp_ns: int) -> Floats:
        pose = IDENTITY
        for frame in reversed(frames):
            link = self._links[frame]
            self._used.add(link)
            pose = chain(pose, link.at(stamp_ns))
        return pose

    def _in_tf(self, parent: str, child: str, stamp_ns: int) -> Floats:
        if parent == child:
            return IDENTITY
        if (link := self._links.get(child)) and link.parent_at(stamp_ns) == parent:
            self._used.add(link)
            return link.at(stamp_ns)
        below = self.lineage(child, stamp_ns)
        if parent in below:
            return self._climb(below[: below.index(parent)], stamp_ns)
        above = self.lineage(parent, stamp_ns)
        if (common := next((frame for frame in below if frame in above), None)) is None:
            raise NoPoseError(f"no odometry or TF links {child!r} to {parent!r}")
        back = invert(self._climb(above[: above.index(common)], stamp_ns))
        return chain(back, self._climb(below[: below.index(common)], stamp_ns))

    def lookup(self, parent: str, child: str, stamp_ns: int) -> Floats:
        """Where `child` is in `parent` at that time. Raises NoPoseError."""
        if (link := self._odometry) is not None:
            if self._needs_odometry(parent, child):
                self._used.add(link)
                outer = self._in_tf(parent, link.parent_at(stamp_ns), stamp_ns)
                inner = self._in_tf(link.child, child, stamp_ns)
                return chain(chain(outer, link.at(stamp_ns)), inner)
            if self._needs_odometry(child, parent):
                return invert(self.lookup(child, parent, stamp_ns))
        return self._in_tf(parent, child, stamp_ns)

    def conflict(self) -> str:
        """A sentence if two sources disagree about a link that was looked up; else nothing."""
        links = sorted(self._used, key=lambda link: link.child)
        return next(filter(None, (link.conflict() for link in links)), "")
