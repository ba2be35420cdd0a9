"""Replay a recording to each tracker in turn, in a private ROS domain; then score and report.

ros2 launch tracker_eval_ros replay_eval.launch.py data:=DATA out:=RUN trackers:=pedreftrack,cbmot
"""

from tracker_eval_ros.launching.actions import replay_description


def generate_launch_description():
    return replay_description()
