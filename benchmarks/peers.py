"""The fastest public peers, timed in their own Python (norfair-rs needs 3.12).

`make benchmark` makes that environment. PEDEVAL_PEERS_PYTHON names another.
"""

import os
import pickle
import subprocess
import sys
from pathlib import Path
from time import perf_counter

import numpy as np

DEFAULT_PYTHON = Path(__file__).parents[1] / ".venv-peers/bin/python"


def _in_peer_python(function, *arguments):
    python = os.environ.get("PEDEVAL_PEERS_PYTHON", DEFAULT_PYTHON)
    request = pickle.dumps((function.__name__, arguments))
    done = subprocess.run([python, __file__], input=request, stdout=subprocess.PIPE, check=True)
    return pickle.loads(done.stdout)


def _norfair(frames):
    from norfair_rs import Detection, Tracker

    frames = [np.array(frame).reshape(-1, 8) for frame in frames]
    tracker, seconds = Tracker("euclidean", 0.7, hit_counter_max=15, initialization_delay=2), []
    for boxes in frames:
        start = perf_counter()
        people = tracker.update([Detection(point) for point in boxes[:, None, :2]])
        np.array([person.id for person in people])
        np.array([person.estimate for person in people])
        seconds.append(perf_counter() - start)
    return seconds


def norfair_step_seconds(frames):
    """Each step's time, from an N×8 array to arrays of ids and positions."""
    return np.array(_in_peer_python(_norfair, [frame.tolist() for frame in frames]))


def _motrics(label_ids, labels, track_ids, tracks):
    import motrics

    def arrays(frames):
        return [np.array(frame).reshape(-1, 7) for frame in frames]

    def y_up(boxes):
        return np.ascontiguousarray(boxes[:, [0, 2, 1, 3, 4, 5, 6]] * [1, 1, -1, 1, 1, 1, 1])

    def rectangles(boxes):
        return np.hstack([boxes[:, :2] - boxes[:, 3:5] / 2, boxes[:, :2] + boxes[:, 3:5] / 2])

    a, b = ([y_up(boxes) for boxes in arrays(each)] for each in (labels, tracks))
    start = perf_counter()
    similarity = list(map(motrics.iou_3d_matrix, a, b))
    hota = motrics.compute_hota_from_similarity(label_ids, track_ids, similarity).hota
    oriented = perf_counter() - start
    a, b = ([rectangles(boxes) for boxes in arrays(each)] for each in (labels, tracks))
    start = perf_counter()
    motrics.compute_hota(label_ids, a, track_ids, b)
    return {"hota": hota, "seconds": oriented, "seconds_2d": perf_counter() - start}


def motrics_hota(labels, tracks):
    """HOTA on the same 3D boxes and its time, and the time on plain 2D rectangles."""
    arguments = []
    for table in (labels, tracks):
        rows = [table.rows(frame) for frame in range(table.frame_count)]
        arguments.append([table.ids[each].tolist() for each in rows])
        arguments.append([table.boxes[each, :7].tolist() for each in rows])
    return _in_peer_python(_motrics, *arguments)


if __name__ == "__main__":
    name, arguments = pickle.load(sys.stdin.buffer)
    pickle.dump(globals()[name](*arguments), sys.stdout.buffer)
