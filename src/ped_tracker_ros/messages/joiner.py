"""From the messages of any detectors to frames of people in the world, for bags and nodes alike."""

import math
from collections import deque
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ped_tracker_ros.core.arrays import Floats
from ped_tracker_ros.core.poses import (
    IDENTITY,
    distance_and_angle,
    heading,
    interpolate,
    invert,
    quaternion_yaw,
)
from ped_tracker_ros.interface.tracker import Tracks
from ped_tracker_ros.messages.box_kernels import KEPT, merge_boxes
from ped_tracker_ros.messages.decoder import Decoder, Objects
from ped_tracker_ros.messages.definitions import parse_definition
from ped_tracker_ros.messages.detections import encode_detections
from ped_tracker_ros.messages.frames import GivenUp, JoinedFrame, Judged
from ped_tracker_ros.messages.grouping import Grouping, Member
from ped_tracker_ros.messages.jumps import find_spikes, is_leap
from ped_tracker_ros.messages.message_types import MessageType
from ped_tracker_ros.messages.pose_tree import NoPoseError, PoseTree, chain, stack_poses
from ped_tracker_ros.messages.sensors import Sensor
from ped_tracker_ros.messages.settings import LiveSettings
from ped_tracker_ros.messages.tracks import TrackReader, tracks_seen_from
from ped_tracker_ros.messages.transforms import Source, Transform
from ped_tracker_ros.messages.wire import Writer
from ped_tracker_ros.messages.world import Place, World

__all__ = ["FrameJoiner", "GivenUp", "JoinedFrame", "Problem", "warm_up"]

REMEMBERED_PLACES = 512
MIN_JUDGED_BOXES = 10  # so that one ghost in an empty room is no error
_NO_BOXES = np.empty((0, 8))


class Problem(NamedTuple):
    """Something that the user should know about the input."""

    is_error: bool  # offline, the same stops the run
    name: str
    text: str


class _Located(NamedTuple):
    """A message with the poses, as the tree has them, of its sensor and of its boxes' frames."""

    member: Member
    sensor_pose: Floats | None
    poses: list[Floats]


class FrameJoiner:
    """Takes messages one by one, and gives frames. Times are nanoseconds of any steady clock."""

    def __init__(self, settings: LiveSettings, poses: PoseTree, topics: list[str]) -> None:
        """Raises InputError if the settings' YAML file is unfit."""
        _ = settings.config
        self._poses = poses
        self._pose_wait_ns = settings.pose_wait_s * 1e9
        self.notes: list[str] = []  # what was mended
        self.world = World(settings, poses, self.notes)
        self._grouping = Grouping(settings, topics)
        self.sensors: list[Sensor] = self._grouping.sensors
        self._group: list[Member] | None = None
        self._places: deque[tuple[int, Place]] = deque(maxlen=REMEMBERED_PLACES)

    def __len__(self) -> int:
        """The number of messages that wait."""
        return len(self._group or ()) + sum([len(each.waiting) for each in self.sensors])

    @property
    def jumps(self) -> int:
        """How many jumps of the pose were mended."""
        return self.world.jumps

    @property
    def waiting_since_ns(self) -> int | None:
        """When the oldest message that still waits arrived."""
        times = [each.waiting[0].at_ns for each in self.sensors if each.waiting]
        if self._group:
            times += [each.at_ns for each in self._group]
        return min(times) if times else None

    def clear(self) -> None:
        """Drop what waits and what was mended, as the tracker starts anew."""
        self._grouping.clear()
        self._group = None
        self._places.clear()
        self.world.clear()

    def observe(self, topic: str, objects: Objects) -> Sensor:
        """Show the rules a message ahead of its time, as a bag can. Returns its sensor."""
        sensor = self._grouping.sensor_of(topic, objects)
        assert sensor.rules is not None
        sensor.rules.observe(objects)
        sensor.rules.classes.observe(objects)
        return sensor

    def add(self, topic: str, objects: Objects, now_ns: int) -> None:
        """Take a message that has just arrived."""
        self._grouping.add(topic, objects, now_ns)
        self._poses.tell_time(objects.stamp_ns)

    def pop(self, now_ns: int) -> JoinedFrame | GivenUp | None:
        """The next frame. None if there is none, or if it waits for a pose or for a sensor."""
        group = self._group = self._group or self._grouping.next_group(now_ns)
        if group is None:
            return None
        stamps = []
        arrival_ns = group[0].at_ns
        for _, objects, at_ns in group:
            stamps.append(objects.stamp_ns)
            arrival_ns = max(arrival_ns, at_ns)
        may_wait = now_ns - arrival_ns <= self._pose_wait_ns
        result: JoinedFrame | GivenUp
        try:
            place, located = self._locate(group, may_wait)
        except NoPoseError as error:
            if may_wait:
                return None
            for each in group:
                each.sensor.pose_problem = str(error)
                each.sensor.events["no_pose"] += 1
            result = GivenUp(stamps[0], str(error), arrival_ns, stamps)
        else:
            self._places.append((stamps[0], place))
            result = self._join(place, located, stamps, arrival_ns)
        self._group = None
        return result

    def _locate_member(self, member: Member, stamp_ns: int, known: dict[str, Floats]) -> _Located:
        """`known` has the lookups at the frame's stamp, which is `stamp_ns`."""
        objects = member.objects
        roles = self.world.roles(member.sensor.frame)
        frames = [*objects.frames, roles.sensor] if roles.sensor else objects.frames
        for frame in frames:
            if frame not in known:
                known[frame] = self.world.lookup(roles.world, frame, stamp_ns)
        if objects.stamp_ns != stamp_ns:
            own = {each: self.world.lookup(roles.world, each, objects.stamp_ns) for each in frames}
            apart_s = abs(objects.stamp_ns - stamp_ns) / 1e9
            # A jump of the odometry between the two stamps would tear the frame apart.
            if not any(is_leap(own[each], known[each], apart_s) for each in objects.frames):
                known = own
        sensor_pose = known[roles.sensor] if roles.sensor else None
        return _Located(member, sensor_pose, [known[each] for each in objects.frames])

    def _locate(self, group: list[Member], may_wait: bool) -> tuple[Place, list[_Located]]:
        """A sensor without a pose is left out, so that it does not blind the others."""
        stamp_ns = group[0].objects.stamp_ns
        known: dict[str, Floats] = {}
        located = []
        problems = {}
        for member in group:
            try:
                located.append(self._locate_member(member, stamp_ns, known))
            except NoPoseError as error:
                if may_wait and not member.sensor.pose_problem:
                    raise
                problems[member.sensor] = str(error)
        if not located:
            raise NoPoseError(problems[group[0].sensor])
        roles = self.world.roles(located[0].member.sensor.frame)
        if len(self.sensors) > 1 and roles.base:
            roles = roles._replace(sensor=roles.base)
        place = self.world.enter(roles, stamp_ns, known)
        for sensor, _, _ in group:
            sensor.pose_problem = problems.get(sensor, "")
            if sensor.pose_problem:
                sensor.events["no_pose"] += 1
        return place, located

    def _join(
        self, place: Place, located: list[_Located], stamps: list[int], arrival_ns: int
    ) -> JoinedFrame:
        has_views = len(self.sensors) > 1 or self.sensors[0].has_view
        if len(located) > 1:  # of a person who is seen twice, the box with a true size is kept
            located.sort(key=lambda each: each.member.sensor.rank)
        people = _NO_BOXES
        judged = []
        views = []
        looked = []
        for (sensor, objects, _), sensor_pose, poses in located:
            looked.append(sensor.index)
            x = y = z = math.nan
            if sensor_pose is not None:
                sensor_pose = chain(place.origin, sensor_pose)
                x, y, z = sensor_pose[:3].tolist()
                if has_views:
                    views.append([x, y, z, heading(sensor_pose), *sensor.view])
            if objects.unread:
                sensor.events["kind"] += objects.unread
            if not poses:
                continue
            assert sensor.rules is not None
            if place.origin is not IDENTITY:
                poses = [chain(place.origin, pose) for pose in poses]
            boxes, fates, all_kept = sensor.rules.apply(
                objects, stack_poses(poses), place.ground_z, x, y
            )
            judged.append(Judged(objects, boxes, fates))
            kept = boxes if all_kept else boxes[fates == KEPT]
            people = merge_boxes(people, kept, x, y) if len(people) else kept
        stacked = np.array(views) if len(views) == len(located) else None
        return JoinedFrame(stamps[0], arrival_ns, stamps, people, place, stacked, looked, judged)

    def read_tracks(self, reader: TrackReader, objects: Objects) -> Tracks:
        """A tracker's message in the frame of `JoinedFrame.boxes`, by the nearest recent frame.

        Raises NoPoseError, or TrackerError if a track has no id.
        """
        stamp_ns = objects.stamp_ns
        place = None
        for at_ns, earlier in reversed(self._places):
            if place is not None and abs(at_ns - stamp_ns) > abs(place[0] - stamp_ns):
                break
            place = (at_ns, earlier)
        if place is None:
            raise NoPoseError("no frame of detections has had a pose yet")
        world, origin, *_ = place[1]

        def pose_of(frame: str) -> Floats:
            return chain(origin, self.world.lookup(world, frame, stamp_ns))

        return reader.read(objects, pose_of, place[1].ground_z)

    def problems(self, counts: Sequence[Mapping[str, int]], now_ns: int) -> list[Problem]:
        """What is wrong, given each sensor's counts over some time."""
        found = []
        for sensor, own in zip(self.sensors, counts, strict=False):
            if text := sensor.blindness(own, MIN_JUDGED_BOXES):
                found.append(Problem(True, "detections", f"{sensor.name}: {text}"))
            elif text := sensor.dropping(own):
                found.append(Problem(False, "dropped", f"{sensor.name}: {text}"))
            if len(self.sensors) > 1 and sensor.silent(now_ns):
                found.append(Problem(False, "silent", f"{sensor.name} is silent"))
        if text := self._poses.conflict():
            found.append(Problem(True, "poses", text))
        return found


def warm_up() -> None:
    """Compile, or load, every kernel of this layer, by a short recording of two sensors."""
    fields = "string[] id\nfloat64[3] at"
    text = f"Point[] points\nstring frame\ntime stamp\n===\nMSG: a/Point\n{fields}"
    row = MessageType("points", "at", stamp="stamp", frame_id="frame")
    decoder = Decoder(parse_definition("a/Points", text), row)
    settings = LiveSettings(mount="base_link:sensor:0,0,1")
    poses = PoseTree(settings)
    joiner = FrameJoiner(settings, poses, ["a", "b"])
    for stamp in (0, 4):
        poses.add(Source.TF, Transform(stamp, "odom", "base_link", IDENTITY.tolist()))
    for stamp, topic in enumerate("abab"):
        point = Writer().count(1).count(0).put(np.ones(3).tobytes(), 8)
        objects = decoder.decode(point.string("sensor").stamp(stamp).finish())
        joiner.add(topic, objects, stamp)
    while isinstance(frame := joiner.pop(10**10), JoinedFrame):
        merge_boxes(frame.boxes, frame.boxes, 0.0, 0.0)
    objects.ids()
    tracks = Tracks.of([1], np.ones((1, 7)))
    tracks_seen_from(interpolate(IDENTITY, invert(IDENTITY), 0.5), tracks)
    distance_and_angle(IDENTITY, IDENTITY)
    quaternion_yaw(*IDENTITY[3:])
    find_spikes(np.zeros(1, np.int64), IDENTITY[None])
    encode_detections(0, "frame", tracks.boxes, tracks.scores)
