"""Step times, pooled and by load."""

from typing import Any

import numpy as np

from ped_tracker_ros.core.arrays import Ints, Records

LOAD_BIN = 5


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


def summarise_runtime(steps: Records) -> dict[str, Any]:
    """The `runtime` entry of a metrics file. Load bins are 0, 1–5, 6–10 and so on."""
    bins = -(-steps["load"] // LOAD_BIN)
    by_load = [
        {
            "load": [max(0, (index - 1) * LOAD_BIN + 1), index * LOAD_BIN],
            **_summarise(steps[bins == index]),
        }
        for index in np.unique(bins).tolist()
    ]
    return {**_summarise(steps), "by_load": by_load}
