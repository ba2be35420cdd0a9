"""Step times, pooled and by load."""

from typing import Any

import numpy as np

from ped_tracker_ros.core.arrays import Bools, Floats, Ints, Records

LOAD_BIN = 5
LATE_SHARE = 0.01  # of frames that may miss the budget, which makes it a limit on p99
DEFAULT_BUDGET_MS = 100.0  # the paper's 10 Hz


def _percentiles_ms(nanoseconds: Ints) -> dict[str, float] | None:
    known = nanoseconds[nanoseconds >= 0]
    if not len(known):
        return None
    values = np.percentile(known / 1e6, [50, 95, 99, 100]).tolist()
    return dict(zip(("p50", "p95", "p99", "max"), values, strict=True))


def _summarise(steps: Records) -> dict[str, Any]:
    wall, fps = steps["wall_ns"], None
    # An outside node reports no step time, so its rate comes from the end-to-end latency.
    timed = wall if (wall >= 0).any() else steps["latency_ns"]
    if (timed >= 0).any():
        rates = np.percentile(1e9 / np.maximum(timed[timed >= 0], 1), [10, 50, 90]).tolist()
        fps = dict(zip(("p10", "median", "p90"), rates, strict=True))
    return {
        "frames": len(steps),
        "dropped_frames": int(steps["dropped"].sum()),
        "fps": fps,
        "step_ms": _percentiles_ms(wall),
        "cpu_ms": _percentiles_ms(steps["cpu_ns"]),
        "latency_ms": _percentiles_ms(steps["latency_ns"]),
    }


def answer_times(steps: Records) -> Ints:
    """How long the robot waited for each frame: end to end where known, else the step alone."""
    times: Ints = steps["latency_ns" if (steps["latency_ns"] >= 0).any() else "wall_ns"]
    return times


def missed_budget(steps: Records, budget_ms: float) -> Bools:
    """Which frames were late or dropped."""
    missed: Bools = (answer_times(steps) > budget_ms * 1e6) | steps["dropped"]
    return missed


def load_bins(loads: Ints) -> Ints:
    """Bins are 0, 1–5, 6–10 and so on."""
    return -(-np.maximum(loads, 0) // LOAD_BIN)


def budget_tallies(steps: Records, budget_ms: float, top_load: int) -> Floats:
    """2×bins: the frames in each load bin, and those of them that were late or dropped."""
    bins, size = load_bins(steps["load"]), -(-top_load // LOAD_BIN) + 1
    late = missed_budget(steps, budget_ms)
    return np.array([np.bincount(bins, None, size), np.bincount(bins, late, size)], np.float64)


def highest_load(tallies: Floats, top_load: int) -> Floats:
    """The top of the highest bin that meets the budget, both alone and with all bins below it.

    So neither one hiccup in a nearly empty low bin nor luck in a nearly empty high one decides.
    """
    frames, late = tallies[..., 0, :], tallies[..., 1, :]
    meets = (frames > 0) & (late <= LATE_SHARE * frames)
    meets &= late.cumsum(axis=-1) <= LATE_SHARE * frames.cumsum(axis=-1)
    tops = np.minimum(np.arange(frames.shape[-1]) * LOAD_BIN, top_load)
    highest: Floats = (meets * tops).max(axis=-1).astype(np.float64)
    return highest


def summarise_runtime(steps: Records, budget_ms: float = DEFAULT_BUDGET_MS) -> dict[str, Any]:
    """The `runtime` entry of a metrics file."""
    bins, top_load = load_bins(steps["load"]), int(steps["load"].max(initial=0))
    by_load = [
        {
            "load": [max(0, (index - 1) * LOAD_BIN + 1), index * LOAD_BIN],
            **_summarise(steps[bins == index]),
        }
        for index in np.unique(bins).tolist()
    ]
    tallies = budget_tallies(steps, budget_ms, top_load)
    known = (answer_times(steps) >= 0).any() or steps["dropped"].any()
    budget = {
        "ms": budget_ms,
        "missed_frames": int(tallies[1].sum()),
        "max_load": int(highest_load(tallies, top_load)),
        "top_load": top_load,
    }
    return {**_summarise(steps), "budget": budget if known else None, "by_load": by_load}
