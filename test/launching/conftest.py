from board.jetson import jetson  # noqa: F401
from nodes.conftest import bench  # noqa: F401
