"""A tracker with parameters, which keeps publishing people for a while after it last saw them.

pedeval run DATA --trackers patient=examples/patient.py --set patient.hold_s=1 --out RUN
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from ped_tracker_ros import Frame, Tracker, TrackerParameters, Tracks, parameter


@dataclass(frozen=True)
class PatientParameters(TrackerParameters):
    gate_m: float = parameter(0.6, "m", "furthest match", tune=(0.2, 1.5))
    hold_s: float = parameter(0.3, "s", "a track outlives its last detection", tune=(0.0, 2.0))


class Patient(Tracker[PatientParameters]):
    parameter_type = PatientParameters
    method = "Optimal matching by distance; a missed person stays where last seen"

    def clear(self) -> None:
        self.ids, self.boxes, self.unseen_s = np.empty(0, int), np.empty((0, 8)), np.empty(0)
        self.next_id = 0

    def update(self, frame: Frame) -> Tracks:
        distances = cdist(self.boxes[:, :2], frame.detections[:, :2])
        tracks, detections = linear_sum_assignment(distances.clip(max=self.parameters.gate_m))
        close = distances[tracks, detections] < self.parameters.gate_m
        tracks, detections = tracks[close], detections[close]
        self.unseen_s += frame.dt
        self.boxes[tracks], self.unseen_s[tracks] = frame.detections[detections], 0.0

        kept = self.unseen_s <= self.parameters.hold_s
        born = np.delete(frame.detections, detections, axis=0)
        self.ids = np.append(self.ids[kept], self.next_id + np.arange(len(born)))
        self.boxes = np.vstack([self.boxes[kept], born])
        self.unseen_s = np.append(self.unseen_s[kept], np.zeros(len(born)))
        self.next_id += len(born)
        return Tracks.of(self.ids, self.boxes, coasting=self.unseen_s > 0.0)
