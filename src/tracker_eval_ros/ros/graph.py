"""Why a topic is silent, as far as the ROS graph tells."""

from itertools import product
from typing import Any

from rclpy.qos import QoSCompatibility, qos_check_compatible

BOXES = "vision_msgs/msg/Detection3DArray"


def why_silent(node: Any, topic: str) -> str:
    publishers = node.get_publishers_info_by_topic(topic)
    if not publishers:
        others = [
            name
            for name, kinds in node.get_topic_names_and_types()
            if BOXES in kinds and node.count_publishers(name)
        ]
        hint = f"; there are boxes on {', '.join(sorted(others)[:3])}" if others else ""
        return f"nothing publishes {topic}{hint}"
    if all(each.topic_type != BOXES for each in publishers):
        return f"{topic} is {publishers[0].topic_type}, not {BOXES}"
    return f"{topic} has a publisher, but is silent"


def qos_mismatch(node: Any, topic: str) -> str:
    """The first other node that cannot hear a publisher of `topic`, and why; else empty."""
    own = (node.get_name(), node.get_namespace())
    readers = [
        each
        for each in node.get_subscriptions_info_by_topic(topic)
        if (each.node_name, each.node_namespace) != own
    ]
    writers = node.get_publishers_info_by_topic(topic) if readers else []
    for writer, reader in product(writers, readers):
        verdict, reason = qos_check_compatible(writer.qos_profile, reader.qos_profile)
        if verdict == QoSCompatibility.ERROR:
            cause = reason.removeprefix("ERROR: ").partition(";")[0]
            return f"{reader.node_name} cannot hear {topic}, as QoS does not match: {cause}"
    return ""
