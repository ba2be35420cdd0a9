"""What the launch files do. Only `actions` imports ROS 2's launch packages.

`ros2 launch` runs on the system's Python, which lacks the dependencies that are in a venv. So all
but `replay` use the standard library alone, and `interpreter` makes that one importable.
"""
