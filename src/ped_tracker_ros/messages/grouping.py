"""Which messages of several sensors make one frame. It goes by stamps; arrival only ends a wait.

One sensor leads, and each of its messages makes a frame. Every other sensor adds the message that
is near that stamp. While the leader is silent, another takes its place.
"""

from typing import NamedTuple

from ped_tracker_ros.messages.decoder import Objects
from ped_tracker_ros.messages.pose_tree import BASE_NAMES, JUMP_BACK_NS, WORLD_NAMES, is_named
from ped_tracker_ros.messages.sensors import Arrived, Sensor
from ped_tracker_ros.messages.settings import LiveSettings

MAX_SENSORS = 16
MAX_WAITING = 256
USUAL_PERIOD_NS = 10**8
# The slowest sensor leads, so that each frame has them all, unless it is too slow to track by.
MAX_LEAD_PERIOD_NS = 210 * 10**6
OTHER_RATE = 1.3
# In periods. It is over a half, so that a sensor half a period off does not flip between frames.
NEAR = 0.6


class Member(NamedTuple):
    """A message in a frame."""

    sensor: Sensor
    objects: Objects
    at_ns: int


def _stamp(sensor: Sensor) -> int:
    return sensor.waiting[0].objects.stamp_ns


def _leads_better(period: int, lead_period: int) -> bool:
    if lead_period > MAX_LEAD_PERIOD_NS:
        return OTHER_RATE * period < lead_period
    return OTHER_RATE * lead_period < period <= MAX_LEAD_PERIOD_NS


class Grouping:
    """Sorts messages by sensor, and hands them out frame by frame."""

    def __init__(self, settings: LiveSettings, topics: list[str]) -> None:
        self._settings = settings
        self._wait_ns = round(settings.sensor_wait_s * 1e9)
        self.sensors = [Sensor(topic, index) for index, topic in enumerate(topics)]
        self._known: dict[tuple[str, str], Sensor] = {}
        self._lead: Sensor | None = None
        self._period_ns = USUAL_PERIOD_NS
        self._last_stamp: int | None = None

    def clear(self) -> None:
        """Drop what waits, as time starts over."""
        for sensor in self.sensors:
            sensor.clear()
        self._last_stamp = None

    def sensor_of(self, topic: str, objects: Objects) -> Sensor:
        """The sensor that a message is from, which may be a new one."""
        frame = objects.frame_id
        if sensor := self._known.get((topic, frame)):
            return sensor
        own = [each for each in self.sensors if each.topic == topic]
        if own and own[0].rules and (not frame or len(self.sensors) >= MAX_SENSORS):
            return min(own, key=lambda each: each.last.objects.stamp_ns if each.last else 0)
        if not own or own[0].frame:
            own.append(Sensor(topic, len(self.sensors)))
            self.sensors.append(own[-1])
        own[-1].configure(self._settings, objects)
        if frame:
            self._known[topic, frame] = own[-1]
        for each in own if len(own) > 1 else ():
            each.name = f"{topic} ({each.frame})"
        return own[-1]

    def add(self, topic: str, objects: Objects, now_ns: int) -> None:
        """Queue a message, or count why not."""
        sensor = self.sensor_of(topic, objects)
        sensor.events["messages"] += 1
        last = sensor.last
        if not objects.stamp_ns and (not len(objects) or self._settings.without_pose):
            if last is not None:
                objects.stamp_ns = last.objects.stamp_ns + now_ns - last.at_ns
            elif not len(objects) and not objects.frame_id:
                return
        if last is not None and objects.stamp_ns <= last.objects.stamp_ns:
            if objects.stamp_ns >= last.objects.stamp_ns - JUMP_BACK_NS:
                sensor.events["repeated"] += 1
                sensor.last = Arrived(last.objects, now_ns)
                return
            self.clear()
        sensor.last = Arrived(objects, now_ns)
        sensor.waiting.append(sensor.last)
        if self._last_stamp is None or objects.stamp_ns > self._last_stamp - self._wait_ns:
            sensor.is_awaited = True
        if len(sensor.waiting) > MAX_WAITING:
            sensor.take()
            sensor.events["late"] += 1

    def _start(self, waiting: list[Sensor], now_ns: int) -> Sensor | None:
        """The first frame waits for one period, to learn the rate and which sensors there are."""
        first = min(waiting, key=_stamp)
        twice = [each for each in waiting if len(each.waiting) > 1]
        if twice:
            self._period_ns = min(e.waiting[1].objects.stamp_ns - _stamp(e) for e in twice)
        # A frame that is no sensor's cannot tell several sensors apart.
        alone = len(self.sensors) == 1 and is_named(first.frame, BASE_NAMES + WORLD_NAMES)
        waited = now_ns - first.waiting[0].at_ns > self._wait_ns
        return first if twice or alone or waited or self._settings.pose_source == "none" else None

    def _elect(self, lead: Sensor) -> Sensor:
        for other in self.sensors:
            known = min(len(other.intervals), len(lead.intervals)) >= 2
            if known and other.is_awaited and _leads_better(other.period_ns, lead.period_ns):
                lead = other
        self._period_ns = lead.period_ns or self._period_ns
        return lead

    def _anchor(self, lead: Sensor, now_ns: int) -> tuple[Sensor, int] | None:
        """The sensor and the stamp of the message that makes the next frame."""
        if self._last_stamp is None:
            first = min((each for each in self.sensors if each.waiting), key=_stamp)
            return first, _stamp(first)
        while lead.waiting and _stamp(lead) <= self._last_stamp:
            lead.take()
            lead.events["late"] += 1
        due = self._last_stamp + 3 * self._period_ns // 4
        stand_ins = [
            (message.objects.stamp_ns, message.at_ns, sensor.index)
            for sensor in self.sensors
            for message in sensor.waiting
            if sensor is not lead and message.objects.stamp_ns >= due
        ]
        stamp, at_ns, index = min(stand_ins, default=(0, 0, -1))
        if lead.waiting and (index < 0 or _stamp(lead) - stamp <= NEAR * self._period_ns):
            return lead, _stamp(lead)
        if not lead.waiting:
            if index < 0 or now_ns - at_ns <= self._period_ns + self._wait_ns:
                return None
            lead.is_awaited = False
            self._lead = self.sensors[index]
        return self.sensors[index], stamp

    def _window(self, sensor: Sensor) -> int:
        return round(NEAR * min(self._period_ns, sensor.period_ns or self._period_ns))

    def _is_due(self, sensor: Sensor, stamp: int) -> bool:
        """Whether a message for this frame is still to come."""
        if not sensor.is_awaited or sensor.last is None:
            return sensor.is_awaited
        window = self._window(sensor)
        last = sensor.last.objects.stamp_ns
        is_here = bool(sensor.waiting) and last >= stamp - window
        return not is_here and last + sensor.period_ns <= stamp + 2 * window

    def _take_near(self, sensor: Sensor, stamp: int, window: int) -> Member | None:
        passed = 0
        while sensor.waiting and _stamp(sensor) < stamp - window:
            sensor.take()
            passed += 1
        is_near = bool(sensor.waiting) and _stamp(sensor) <= stamp + window
        sensor.events["surplus" if is_near else "late"] += passed
        return Member(sensor, *sensor.take()) if is_near else None

    def next_group(self, now_ns: int) -> list[Member] | None:
        """The messages of the next frame, the one with its stamp first; None if it is not whole."""
        if len(self.sensors) == 1 and (lead := self._lead) is not None:
            if not lead.waiting:
                return None
            self._last_stamp = _stamp(lead)
            return [Member(lead, *lead.take())]
        if not (waiting := [each for each in self.sensors if each.waiting]):
            return None
        if self._lead is None:
            self._lead = self._start(waiting, now_ns)
            return None if self._lead is None else self.next_group(now_ns)
        self._lead = self._elect(self._lead)
        if (anchor := self._anchor(self._lead, now_ns)) is None:
            return None
        first, stamp = anchor
        others = [each for each in self.sensors if each is not first]
        if due := [each for each in others if self._is_due(each, stamp)]:
            at_ns = next(m.at_ns for m in first.waiting if m.objects.stamp_ns == stamp)
            if now_ns - at_ns <= NEAR * self._period_ns + self._wait_ns:
                return None
            for sensor in due:
                sensor.is_awaited = False
        self._last_stamp = stamp
        members = [self._take_near(first, stamp, 0)]
        members += [self._take_near(each, stamp, self._window(each)) for each in others]
        return [each for each in members if each is not None]
