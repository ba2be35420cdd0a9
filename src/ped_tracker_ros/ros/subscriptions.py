"""Raw subscriptions that are read on demand, and waiting for several of them.

An rclpy executor rebuilds its wait set and starts a coroutine for every message, which takes longer
than a tracker's step. These use the two calls beneath it, as rclpy's `wait_for_message` does.
"""

import time
from collections.abc import Iterator
from typing import Any, NamedTuple

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from ped_tracker_ros.ros.middleware import SenderClock, gives_arrival_times

DEPTH = 256


def qos(depth: int = DEPTH, reliable: bool = True, latched: bool = False) -> Any:
    """A QoS profile that keeps the last `depth` messages."""
    return QoSProfile(
        depth=depth,
        reliability=ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT,
        durability=DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE,
    )


class _NotForTheExecutor(ReentrantCallbackGroup):  # type: ignore[misc]
    def can_execute(self, entity: Any) -> bool:
        return False


class Arrival(NamedTuple):
    """A serialised message, and when it came."""

    data: bytes
    at_ns: int  # on the monotonic clock, however late it was read


class Subscription:
    """Reliable, unless a publisher is best effort: a reliable reader would not hear that one.

    With `from_sending`, or if the middleware does not say when a message arrived, a message counts
    as come when it was sent. If `kind` is None, nothing comes until `subscribe_as` is called.
    """

    def __init__(
        self,
        node: Any,
        kind: Any,
        topic: str,
        depth: int = DEPTH,
        latched: bool = False,
        from_sending: bool = False,
    ) -> None:
        self._node = node
        self._kind: Any = None
        self._name = topic
        self._depth = depth
        self._latched = latched
        self._group = _NotForTheExecutor()  # the executor would take the messages
        self._has_arrival_times = gives_arrival_times()
        self._sender_clock = SenderClock(time.time_ns())
        self.reliable = True
        self.from_sending = from_sending
        self.topic: str = node.resolve_topic_name(topic)
        self.subscription: Any = None
        if kind is not None:
            self.subscribe_as(kind)

    def subscribe_as(self, kind: Any) -> None:
        """Listen for messages of this type, in place of any other."""
        self.close()
        self._kind = kind
        profile = qos(self._depth, self.reliable, self._latched)
        self.subscription = self._node.create_subscription(
            kind, self._name, lambda _: None, profile, callback_group=self._group, raw=True
        )

    def close(self) -> None:
        """Stop listening."""
        if self.subscription is not None:
            self._node.destroy_subscription(self.subscription)
            self.subscription = None

    def publishers(self) -> list[Any]:
        """What the ROS graph knows of each publisher of the topic."""
        return list(self._node.get_publishers_info_by_topic(self.topic))

    def match_publishers(self) -> int:
        """Call now and then. Returns how many publishers there are."""
        offers = [each.qos_profile.reliability for each in self.publishers()]
        if self.reliable and ReliabilityPolicy.BEST_EFFORT in offers:
            self._node.get_logger().info(f"{self.topic} is best effort, and is read that way")
            self.reliable = False
            if self.subscription is not None:
                self.subscribe_as(self._kind)
        return len(offers)

    def __iter__(self) -> Iterator[Arrival]:
        """Take all that has arrived, oldest first, without waiting."""
        if self.subscription is None:
            return
        take_message = self.subscription.handle.take_message
        taken: list[Any] = []
        while len(taken) < self._depth and (message := take_message(self._kind, True)):
            taken.append(message)
        now_ns = time.time_ns()
        to_monotonic = time.monotonic_ns() - now_ns
        if self._has_arrival_times:
            times = [info["received_timestamp"] or now_ns for _, info in taken]
        else:
            times = [now_ns] * len(taken)
        if self.from_sending or not self._has_arrival_times:
            sent = [info["source_timestamp"] for _, info in taken]
            times = self._sender_clock.local_times(sent, times, now_ns)
        for (data, _), at_ns in zip(taken, times, strict=True):
            yield Arrival(data, min(at_ns, now_ns) + to_monotonic)


class Waiter:
    """Sleeps until a subscription holds a message. The list may change between waits."""

    def __init__(self, node: Any, subscriptions: list[Subscription]) -> None:
        self._context = node.context.handle
        self._subscriptions = subscriptions
        self._room = 0
        self._wait_set: Any = None

    def wait(self, seconds: float) -> None:
        """Return as soon as there is a message, or after `seconds`."""
        handles = [each.subscription.handle for each in self._subscriptions if each.subscription]
        if not handles:
            time.sleep(max(0.0, seconds))
            return
        if len(handles) > self._room:
            self._room = len(handles)
            self._wait_set = rclpy_implementation.WaitSet(self._room, 0, 0, 0, 0, 0, self._context)
        self._wait_set.clear_entities()
        for handle in handles:
            self._wait_set.add_subscription(handle)
        self._wait_set.wait(max(0, round(seconds * 1e9)))
