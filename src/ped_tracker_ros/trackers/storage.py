"""Track state as one structured array whose first rows are alive, and the arrays of a result."""

from typing import TypeAlias

import numpy as np

from ped_tracker_ros.core.arrays import Bools, Floats, Ints, Records
from ped_tracker_ros.core.jit import subkernel

# The fields of `Tracks`, in order, as a kernel returns them.
Output: TypeAlias = tuple[Ints, Floats, Floats, Floats, Bools]
OutputWithCovariances: TypeAlias = tuple[Ints, Floats, Floats, Floats, Bools, Floats]


def with_room(rows: Records, needed: int) -> Records:
    """`rows`, or a longer copy padded with zeros if it holds fewer than `needed`."""
    if needed <= len(rows):
        return rows
    grown = np.zeros((2 * needed, *rows.shape[1:]), rows.dtype)
    grown[: len(rows)] = rows
    return grown


@subkernel
def new_output(count: int) -> Output:
    """Unfilled ids, boxes, scores, velocities and coasting flags for `count` tracks."""
    return (
        np.empty(count, np.int64),
        np.empty((count, 7)),
        np.empty(count),
        np.empty((count, 2)),
        np.empty(count, np.bool_),
    )
