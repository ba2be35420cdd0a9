"""Arrays as compact text for the page. `unpack` in explorer.js is the inverse."""

import base64
import zlib
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray


def pack(columns: Mapping[str, NDArray[Any]]) -> dict[str, Any]:
    """Integer arrays are stored as differences, which may wrap around, and so deflate better."""
    layout, parts = [], []
    for name, values in columns.items():
        stored = values.astype(values.dtype.newbyteorder("<")).ravel()
        if stored.dtype.kind in "iu":
            stored[1:] = np.diff(stored)
        layout.append((name, stored.dtype.name, len(stored)))
        parts.append(stored.tobytes())
    return {"layout": layout, "data": base64.b64encode(zlib.compress(b"".join(parts), 4)).decode()}


def stamp_columns(stamps: NDArray[np.int64]) -> dict[str, NDArray[Any]]:
    """As a ROS header has them; JavaScript's numbers cannot hold nanoseconds since 1970."""
    return {"sec": stamps // 10**9, "nanosec": (stamps % 10**9).astype(np.int32)}
