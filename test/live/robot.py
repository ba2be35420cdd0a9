"""A detector and odometry on plain rclpy messages, with none of the product's code.

80 people walk along x at 15 Hz, seen by a tilted sensor on a robot that drives and turns.
"""

import math
import time

import rclpy
from geometry_msgs.msg import TransformStamped
from nav_msgs.msg import Odometry
from rclpy.qos import DurabilityPolicy, QoSProfile, qos_profile_sensor_data
from rclpy.signals import SignalHandlerOptions
from tf2_msgs.msg import TFMessage
from vision_msgs.msg import Detection3D, Detection3DArray, ObjectHypothesisWithPose

PEOPLE, FPS, TILT, MOUNT_HEIGHT = 80, 15, 0.3, 1.2


def person_at(index, seconds):
    return index % 10 * 2.0 + 3.0 * math.sin(seconds / 4), index // 10 * 2.0, 0.85


def robot_at(seconds):
    return 2.0 * math.sin(seconds / 5), 0.5 * math.sin(seconds / 3)  # x, heading


def seen(point, seconds):
    x, heading = robot_at(seconds)
    dx, dy, up = point[0] - x, point[1], point[2] - MOUNT_HEIGHT
    ahead = math.cos(heading) * dx + math.sin(heading) * dy
    left = math.cos(heading) * dy - math.sin(heading) * dx
    cos, sin = math.cos(TILT), math.sin(TILT)
    return cos * ahead - sin * up, left, sin * ahead + cos * up


def detection():
    result, box = ObjectHypothesisWithPose(), Detection3D()
    result.hypothesis.class_id, result.hypothesis.score = "pedestrian", 0.9
    box.results = [result]
    box.bbox.size.x, box.bbox.size.y, box.bbox.size.z = 0.6, 0.5, 1.7
    return box


def main():
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    node = rclpy.create_node("robot")
    boxes = node.create_publisher(Detection3DArray, "detections", qos_profile_sensor_data)
    odom = node.create_publisher(Odometry, "odom", 10)
    latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    mount = TransformStamped(child_frame_id="lidar")
    mount.header.frame_id, mount.transform.translation.z = "base_link", MOUNT_HEIGHT
    mount.transform.rotation.y, mount.transform.rotation.w = math.sin(TILT / 2), math.cos(TILT / 2)
    node.create_publisher(TFMessage, "/tf_static", latched).publish(TFMessage(transforms=[mount]))
    message = Detection3DArray(detections=[detection() for _ in range(PEOPLE)])
    pose = Odometry(child_frame_id="base_link")
    message.header.frame_id, pose.header.frame_id = "lidar", "odom"
    while True:
        time.sleep(-time.time() % (1 / FPS))
        now = node.get_clock().now()
        message.header.stamp = pose.header.stamp = now.to_msg()
        seconds = now.nanoseconds / 1e9
        pose.pose.pose.position.x, heading = robot_at(seconds)
        turn = pose.pose.pose.orientation
        turn.z, turn.w = math.sin(heading / 2), math.cos(heading / 2)
        for index, box in enumerate(message.detections):
            centre = box.bbox.center.position
            centre.x, centre.y, centre.z = seen(person_at(index, seconds), seconds)
        odom.publish(pose)
        boxes.publish(message)


if __name__ == "__main__":
    main()
