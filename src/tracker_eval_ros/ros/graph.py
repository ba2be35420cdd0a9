"""What the ROS graph tells of a topic: why a node does not hear it."""

from itertools import product
from typing import Any

from rclpy.qos import QoSCompatibility, qos_check_compatible

# The owner of an endpoint that no node lists. One that was destroyed can stay in the graph so.
_UNCLAIMED = "_NODE_NAME_UNKNOWN_"


def why_unheard(node: Any, publisher: Any) -> str:
    """The likely cause if `publisher`, which is of `node`, lacks a subscriber."""
    topic = publisher.topic_name
    (writer, *_) = node.get_publishers_info_by_topic(topic)
    for reader in node.get_subscriptions_info_by_topic(topic):
        if reader.topic_type != writer.topic_type:
            return (
                f"{topic} is {writer.topic_type}, but {reader.node_name} reads {reader.topic_type}"
            )
    others = [
        name
        for name, kinds in node.get_topic_names_and_types()
        if writer.topic_type in kinds and node.count_subscribers(name) > node.count_publishers(name)
    ]
    hint = f"; a node waits for such messages on {', '.join(sorted(others)[:3])}" if others else ""
    return qos_mismatch(node, topic) or f"no tracker subscribes to {topic}{hint}"


def _is_of(node: Any, endpoint: Any) -> bool:
    return (endpoint.node_name, endpoint.node_namespace) == (node.get_name(), node.get_namespace())


def qos_mismatch(node: Any, topic: str) -> str:
    """The first other node that cannot hear a publisher of `topic`, and why; else empty."""
    readers = [
        each
        for each in node.get_subscriptions_info_by_topic(topic)
        if each.node_name != _UNCLAIMED and not _is_of(node, each)
    ]
    writers = node.get_publishers_info_by_topic(topic) if readers else []
    for writer, reader in product(writers, readers):
        verdict, reason = qos_check_compatible(writer.qos_profile, reader.qos_profile)
        if verdict == QoSCompatibility.ERROR:
            cause = reason.removeprefix("ERROR: ").partition(";")[0]
            return f"{reader.node_name} cannot hear {topic}, as QoS does not match: {cause}"
    return ""
