"""The floor for any Python node: it publishes the bytes that it receives, and reads none of them.

python benchmarks/echo_node.py PACKAGE NAME spin|wait

`spin` is an ordinary raw subscription. `wait` does without rclpy's executor, as tracker_node does.
"""

import sys
from importlib import import_module

import rclpy
from rclpy.impl.implementation_singleton import rclpy_implementation


def main(package, name, manner):
    kind = getattr(import_module(f"{package}.msg"), name)
    rclpy.init()
    node = rclpy.create_node("echo_node")
    output = node.create_publisher(kind, "tracker/tracks", 10)
    source = node.create_subscription(kind, "detections", output.publish, 10, raw=True)
    print("ready", flush=True)
    if manner == "spin":
        rclpy.spin(node)
    wait_set = rclpy_implementation.WaitSet(1, 0, 0, 0, 0, 0, node.context.handle)
    while rclpy.ok():
        wait_set.clear_entities()
        wait_set.add_subscription(source.handle)
        wait_set.wait(10**8)
        if taken := source.handle.take_message(kind, True):
            output.publish(taken[0])


if __name__ == "__main__":
    main(*sys.argv[1:4])
