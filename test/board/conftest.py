from board.jetson import jetson  # noqa: F401
