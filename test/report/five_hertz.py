"""PedRefTrack on a board that needs 0.2 s for each step."""

import time

from ped_tracker_ros import Tracker, create


class FiveHertz(Tracker):
    def clear(self):
        self.inner = create("pedreftrack", fps=self.parameters.fps)

    def update(self, frame):
        time.sleep(0.2 * (frame.sensor != (0.0, 0.0, 0.0)))  # quick while warming up
        return self.inner.step(frame.t, frame.detections, frame.sensor)
