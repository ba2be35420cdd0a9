"""The (person, track) couples that ever overlap. HOTA and Identity keep their sums per couple.

Only these are stored, so an hour of people times an hour of tracks is never a dense matrix.
"""

from typing import NamedTuple

import numpy as np

from ped_tracker_ros.core.arrays import Ints
from ped_tracker_ros.core.jit import kernel
from tracker_eval_ros.protocol.matching import Overlaps


class Links(NamedTuple):
    of_pair: Ints  # each overlapping pair's link
    starts: Ints  # person p has the links starts[p]:starts[p + 1]
    tracks: Ints  # each link's track number


@kernel
def find_links(
    overlaps: Overlaps, order: Ints, person_starts: Ints, track_numbers: Ints, track_count: int
) -> Links:
    pair_starts, track_rows = overlaps.starts, overlaps.track_rows
    of_pair, tracks = np.empty(len(track_rows), np.int64), np.empty(len(track_rows), np.int64)
    starts, latest_link = np.empty(len(person_starts), np.int64), np.empty(track_count, np.int64)
    latest_link[:] = -1
    count = 0
    for person in range(len(person_starts) - 1):
        starts[person] = count
        for place in range(person_starts[person], person_starts[person + 1]):
            for pair in range(pair_starts[order[place]], pair_starts[order[place] + 1]):
                track = track_numbers[track_rows[pair]]
                if latest_link[track] < starts[person]:
                    latest_link[track], tracks[count] = count, track
                    count += 1
                of_pair[pair] = latest_link[track]
    starts[-1] = count
    return Links(of_pair, starts, tracks[:count])
