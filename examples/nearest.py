"""A whole tracker: each detection takes the id of the nearest one in the frame before.

pedeval run DATA --trackers pedreftrack,examples/nearest.py --out RUN
"""

import itertools
import math

from ped_tracker_ros import Frame, Tracker, TrackerParameters, Tracks


class Nearest(Tracker[TrackerParameters]):
    def clear(self) -> None:
        self.places: dict[int, list[float]] = {}
        self.new_ids = itertools.count()

    def update(self, frame: Frame) -> Tracks:
        before, self.places = self.places, {}
        for place in frame.detections[:, :2].tolist():
            gaps = {id_: math.dist(place, old) for id_, old in before.items()}
            near = [id_ for id_ in gaps if gaps[id_] < 0.5 and id_ not in self.places]
            self.places[min(near, key=gaps.__getitem__) if near else next(self.new_ids)] = place
        return Tracks.of(list(self.places), frame.detections)
