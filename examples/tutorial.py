# %% [markdown]
# # A new tracker against the baselines
# Run this file, or open it as a notebook in VS Code or with Jupytext. `DATA` may be any bag or
# folder. To have one at hand, first run `pedeval demo --out results/demo`.
# The tables below need pandas: `pip install pandas`.

# %%
import numpy as np

import tracker_eval_ros as pedeval
from ped_tracker_ros import Tracker, Tracks

DATA = "results/demo"

# %% The score of a built-in tracker
run = pedeval.evaluate(DATA, ["holdtrack"])
print(run.measure("holdtrack", "hota"))


# %% A tracker of your own
class Closest(Tracker):
    """Each detection takes the id of the closest one in the last frame."""

    def clear(self):
        self.last = {}  # position by id
        self.next_id = 0

    def update(self, frame):
        now = {}
        for position in frame.detections[:, :2].copy():
            distances = {key: np.hypot(*(position - old)) for key, old in self.last.items()}
            track_id = min(distances, key=distances.get, default=None)
            if track_id is None or distances[track_id] > 0.5:
                track_id = self.next_id
                self.next_id += 1
            self.last.pop(track_id, None)
            now[track_id] = position
        self.last = now
        return Tracks.of(list(now), frame.detections)


# %% Beside the baselines
recording = pedeval.load(DATA, min_score=0.6)
run = pedeval.evaluate(recording, ["holdtrack", "pedreftrack", Closest])
print(run)

# %% Tables
measures = run.measures("hota", "idf1", "continuation").to_pandas()
print(measures.pivot(index="tracker", columns="measure", values="value"))
events = run.events().to_pandas()
print(events[~events.success].groupby(["tracker", "cause"]).size())

# %% Tracks that were made elsewhere
tracks = run.tracks("holdtrack").to_pandas()
seen = pedeval.score(recording, {"no coasting": tracks[~tracks.coasting]})
print(seen.measure("no coasting", "hota"))

# %% Figures and the report
figures = run.figures()
figures["fig5a_gap_continuation"].savefig("continuation.pdf", bbox_inches="tight")
run.write_report("closest.html")
