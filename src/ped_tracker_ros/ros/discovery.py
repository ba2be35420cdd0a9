"""Subscribing to detections or tracks of whatever type the ROS graph says they have."""

from typing import Any

from ped_tracker_ros.errors import InputError
from ped_tracker_ros.messages.decoder import Decoder, Objects, decoder_for_class
from ped_tracker_ros.messages.definitions import class_name, installed_class
from ped_tracker_ros.messages.message_types import MARKERS
from ped_tracker_ros.messages.settings import InputSettings
from ped_tracker_ros.ros.subscriptions import Subscription


def topic_types(node: Any) -> dict[str, str]:
    """The name of each topic's type, for all topics that a node publishes or reads."""
    return {name: kinds[0] for name, kinds in node.get_topic_names_and_types()}


class ObjectSubscription(Subscription):
    """Hears nothing until `match_publishers` has found a publisher of a type that can be read.

    It does not guess the type beforehand, as tools refuse a topic that has two.
    """

    def __init__(
        self, node: Any, topic: str, settings: InputSettings, of_tracks: bool = False
    ) -> None:
        super().__init__(node, None, topic)
        self._of_tracks = of_tracks
        self._settings = settings
        self._type_name = ""
        self._decoder: Decoder | None = None
        self.refusal = ""  # why the type that is published cannot be read

    def expect(self, kind: Any) -> None:
        """Subscribe with this message class now. Raises InputError if it cannot be read."""
        self._decoder = decoder_for_class(kind, self._settings)
        self._type_name = class_name(kind)
        self.refusal = ""
        self.subscribe_as(kind)

    def match_publishers(self) -> int:
        """Call now and then. Returns how many publishers there are."""
        published = [each.topic_type for each in self.publishers()]
        if published and self._type_name not in published:
            self._type_name = published[0]
            try:
                self.expect(installed_class(self._type_name))
            except InputError as error:
                self.refusal = f"{self.topic}: {error}"
        return super().match_publishers()

    def decode(self, data: bytes) -> Objects:
        """One of this subscription's messages. Raises MalformedMessageError."""
        assert self._decoder is not None
        return self._decoder.decode(data)

    def why_silent(self) -> str:
        """The likely cause if no message comes."""
        if len(kinds := sorted({each.topic_type for each in self.publishers()})) > 1:
            return f"{self.topic} has publishers of several types: {', '.join(kinds)}; keep one"
        if kinds:
            return self.refusal or f"{self.topic} has a publisher, but is silent"
        readable = self._settings.config.types.keys() - {MARKERS}
        types = topic_types(self._node)
        others = [
            name
            for name, kind in sorted(types.items())
            if kind in readable and self._node.count_publishers(name)
        ]
        if not self._of_tracks:  # a tracker_node's own output is no detector
            others = [name for name in others if f"{name.rpartition('/')[0]}/step" not in types]
        if others:
            return f"nothing publishes {self.topic}; there are boxes on {', '.join(others[:3])}"
        return f"nothing publishes {self.topic}; check its name, ROS_DOMAIN_ID and the middleware"
