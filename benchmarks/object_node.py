"""The peer of tracker_node: the same tracker behind ordinary rclpy message objects.

It does less than tracker_node: it takes the latest odometry, and publishes nothing but tracks.
"""

import math

import numpy as np
import rclpy
from nav_msgs.msg import Odometry
from vision_msgs.msg import Detection3D, Detection3DArray, ObjectHypothesisWithPose

from ped_tracker_ros import create
from ped_tracker_ros.core.poses import IDENTITY, transform_boxes


def to_row(detection):
    centre, size = detection.bbox.center, detection.bbox.size
    place, yaw = centre.position, 2 * math.atan2(centre.orientation.z, centre.orientation.w)
    score = detection.results[0].hypothesis.score
    return place.x, place.y, place.z, size.x, size.y, size.z, yaw, score


def to_detection(header, number, box, score):
    result = ObjectHypothesisWithPose()
    result.hypothesis.class_id, result.hypothesis.score = "pedestrian", score
    detection = Detection3D(header=header, id=str(number), results=[result])
    centre, size = detection.bbox.center, detection.bbox.size
    centre.position.x, centre.position.y, centre.position.z, size.x, size.y, size.z, yaw = box
    centre.orientation.z, centre.orientation.w = math.sin(yaw / 2), math.cos(yaw / 2)
    return detection


def main():
    tracker, pose = create("pedreftrack"), IDENTITY.copy()
    tracker.warm_up()
    transform_boxes(np.empty((0, 8)), pose, False)
    rclpy.init()
    node = rclpy.create_node("object_node")
    output = node.create_publisher(Detection3DArray, "tracker/tracks", 10)

    def on_odometry(message):
        p, q = message.pose.pose.position, message.pose.pose.orientation
        pose[:] = p.x, p.y, p.z, q.x, q.y, q.z, q.w

    def on_detections(message):
        boxes, header = (
            np.array(list(map(to_row, message.detections))).reshape(-1, 8),
            message.header,
        )
        t = header.stamp.sec + header.stamp.nanosec / 1e9
        tracks, header.frame_id = tracker.step(t, transform_boxes(boxes, pose, False)), "odom"
        rows = zip(tracks.ids.tolist(), tracks.boxes.tolist(), tracks.scores.tolist(), strict=True)
        detections = [to_detection(header, *row) for row in rows]
        output.publish(Detection3DArray(header=header, detections=detections))

    node.create_subscription(Odometry, "odom", on_odometry, 10)
    node.create_subscription(Detection3DArray, "detections", on_detections, 10)
    print("ready", flush=True)
    rclpy.spin(node)


if __name__ == "__main__":
    main()
