"""Each test's curve in seconds or metres, and the one point of it that tables show."""

from typing import NamedTuple

import numpy as np

from ped_tracker_ros.core.arrays import Floats
from tracker_eval_ros.protocol.scoring import Summary


class Headline(NamedTuple):
    test: str
    title: str
    point: float  # seconds or metres


HEADLINES = {
    "continuation": Headline("gap_continuation", "continuation at 1.0 s", 1.0),
    "recovery": Headline("post_gap_recovery", "recovery after gaps over 1 s", 1.0),
    "continuity": Headline("close_neighbour", "continuity below 0.5 m", 0.5),
    "initialisation": Headline("initialisation", "initialised by 0.4 s", 0.4),
}


def curve_positions(test: str, settings: Summary) -> Floats:
    """The x of each point of a test's curve, from a metrics file's `settings`."""
    if test == "close_neighbour":
        edges = np.array(settings["neighbour_edges_m"])
        centres: Floats = (edges[:-1] + edges[1:]) / 2
        return centres
    if test == "post_gap_recovery":
        edges = np.array(settings["recovery_edges_frames"])
        frames = (edges[:-1] + edges[1:] - 1) / 2
    else:
        longest = "max_gap_age_frames" if test == "gap_continuation" else "max_delay_frames"
        frames = np.arange(1, settings[longest] + 1)
    seconds: Floats = frames / settings["fps"]
    return seconds


def count_at(summary: Summary, settings: Summary, test: str, point: float) -> tuple[int, int]:
    """Successful and eligible events at an age or delay, over a gap length, or below a distance."""
    frames = point * settings["fps"]
    if test == "close_neighbour":
        chosen = np.array(settings["neighbour_edges_m"][1:]) <= point + 1e-9
    elif test == "post_gap_recovery":
        chosen = np.array(settings["recovery_edges_frames"][:-1]) > frames + 1e-9
    else:
        frame = round(frames) if test == "gap_continuation" else int(frames + 1e-9)
        chosen = np.arange(1, len(summary[test]["eligible"]) + 1) == frame
    success, eligible = (np.array(summary[test][name])[chosen] for name in ("success", "eligible"))
    return int(success.sum()), int(eligible.sum())


def headline_counts(summary: Summary, settings: Summary) -> dict[str, tuple[int, int]]:
    return {
        name: count_at(summary, settings, headline.test, headline.point)
        for name, headline in HEADLINES.items()
    }
