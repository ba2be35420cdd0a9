"""The named measures that tables show, limits test and tuning optimises."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ped_tracker_ros.core.arrays import Floats
from ped_tracker_ros.errors import InputError, unknown
from tracker_eval_ros.protocol.headlines import HEADLINES, count_at
from tracker_eval_ros.protocol.hota import hota_of, tallies_of
from tracker_eval_ros.protocol.scoring import Summary
from tracker_eval_ros.protocol.statistics import ratio

SHARE = "%"  # a value from 0 to 1, shown as a percentage
ABSENT = "–"


def _quotient(tallies: Floats) -> Floats:
    return ratio(tallies[..., 0], tallies[..., 1])


@dataclass(frozen=True)
class Measure:
    """One number of a metrics file: from `runtime`, or from a tally that adds up over sequences."""

    name: str
    title: str
    unit: str = SHARE
    higher_is_better: bool = True
    # From one sequence's summary, or the combined one, and the file's `settings`.
    tally: Callable[[Summary, Summary], object] | None = None
    from_tally: Callable[[Floats], Floats] = _quotient
    from_runtime: Callable[[Summary], float | None] | None = None
    part: tuple[str, ...] = ()  # where in the file `sequences` and `combined` are
    counts_events: bool = False  # the tally is (successes, events)

    def scores(self, metrics: Summary) -> Summary | None:
        """The part of a metrics file that has this measure's `sequences` and `combined`."""
        for key in self.part:
            metrics = metrics.get(key) or {}
        return metrics if self.tally and "combined" in metrics else None

    def tally_of(self, summary: Summary, settings: Summary) -> Floats:
        assert self.tally is not None
        return np.asarray(self.tally(summary, settings), np.float64)

    def sequence_tallies(self, metrics: Summary) -> Floats:
        """One tally for each sequence, in the order of their names."""
        parts = (self.scores(metrics) or {})["sequences"]
        return np.array([self.tally_of(parts[name], metrics["settings"]) for name in sorted(parts)])

    def value(self, metrics: Summary) -> float | None:
        """None where it was not measured, or had no events."""
        if self.from_runtime:
            return self.from_runtime(metrics["runtime"]) if metrics.get("runtime") else None
        if (scores := self.scores(metrics)) is None:
            return None
        value = float(self.from_tally(self.tally_of(scores["combined"], metrics["settings"])))
        return None if math.isnan(value) else value

    def events(self, metrics: Summary) -> int | None:
        if not self.counts_events or (scores := self.scores(metrics)) is None:
            return None
        return int(self.tally_of(scores["combined"], metrics["settings"])[1])

    def number(self, value: float | None, signed: bool = False) -> str:
        """As tables show it, without its unit."""
        if value is None:
            return ABSENT
        sign = "+" if signed and value else ""
        if self.unit == SHARE:
            return f"{round(100 * value, 1) + 0.0:{sign}.1f}"
        if self.unit in ("detections", "frames") or abs(value) >= 99.95 or value == 0:
            return f"{value:{sign},.0f}"
        return f"{value:{sign}.{min(3, 2 - math.floor(math.log10(abs(value))))}f}"

    def text(self, value: float | None) -> str:
        gap = "" if self.unit == SHARE or self.unit.startswith("/") else " "
        return ABSENT if value is None else f"{self.number(value)}{gap}{self.unit}".strip()


_TEST_TITLES = {
    "continuation": "continuation at {} s",
    "recovery": "recovery after gaps over {} s",
    "continuity": "continuity below {} m",
    "initialisation": "initialised by {} s",
}


def _test(name: str, point: float | None = None) -> Measure:
    test, title, headline_point = HEADLINES[name]
    at = headline_point if point is None else point
    return Measure(
        name if point is None else f"{name}@{point:g}",
        title if point is None else _TEST_TITLES[name].format(f"{point:g}"),
        tally=lambda summary, settings: count_at(summary, settings, test, at),
        counts_events=True,
    )


def _hota_part(name: str, formula: Callable[[Floats], Floats]) -> Measure:
    return Measure(
        name.lower(), name, tally=lambda each, _: tallies_of(each["hota"]), from_tally=formula
    )


def _over(row: int, *below: int) -> Callable[[Floats], Floats]:
    """The mean over alphas of one row of HOTA's tallies over the sum of others."""

    def formula(tallies: Floats) -> Floats:
        totals = np.maximum(tallies[..., below, :].sum(axis=-2), 1.0)
        mean: Floats = (tallies[..., row, :] / totals).mean(axis=-1)
        return mean

    return formula


def _identity(summary: Summary, _: Summary) -> tuple[int, int]:
    counts = summary["counts"]
    return 2 * summary["identity"]["IDTP"], counts["gt_boxes"] + counts["track_boxes"]


def _mota(summary: Summary, _: Summary) -> tuple[int, int]:
    clear = summary["clear"]
    return clear["TP"] - clear["FP"] - clear["IDSW"], summary["counts"]["gt_boxes"]


def _profile(
    name: str, title: str, unit: str, group: str, top: str, bottom: str, scale: float = 1.0
) -> Measure:
    def tally(summary: Summary, _: Summary) -> tuple[float, float]:
        counts = summary["profiles"][group]
        return scale * np.sum(counts[top]), np.sum(counts[bottom])

    return Measure(name, title, unit, unit == SHARE, tally)


def _time(name: str, title: str, statistic: str, *kinds: str) -> Measure:
    def read(runtime: Summary) -> float | None:
        return next((runtime[kind][statistic] for kind in kinds if runtime[kind]), None)

    return Measure(name, title, "ms", False, from_runtime=read)


def _runtime(group: str, name: str) -> Callable[[Summary], float | None]:
    return lambda runtime: (runtime[group] or {}).get(name)


def _dropped(runtime: Summary) -> float:
    return float(runtime["dropped_frames"] / max(runtime["frames"], 1))


_ACCURACY = [
    _hota_part("HOTA", hota_of),
    *map(_test, HEADLINES),
    _hota_part("DetA", _over(0, 0, 1, 2)),
    _hota_part("AssA", _over(3, 0)),
    _hota_part("DetRe", _over(0, 0, 1)),
    _hota_part("DetPr", _over(0, 0, 2)),
    Measure("idf1", "IDF1", tally=_identity),
    Measure("mota", "MOTA", tally=_mota),
    _profile("success", "overall success", SHARE, "overall", "success", "eligible"),
    _profile("drift", "average drift", "m", "overall", "error_sum_m", "success"),
    _profile("robustness", "failures", "/min", "robustness", "failures", "tracked_seconds", 60),
    _profile("region_success", "success in the region", SHARE, "by_range", "success", "eligible"),
    _profile(
        "velocity_error",
        "velocity error",
        "m/s",
        "by_range",
        "velocity_error_sum_m_s",
        "velocities",
    ),
    _profile("ghosts", "ghosts", "/min", "ghosts", "count", "recording_seconds", 60),
    _profile("ghost_duration", "ghost duration", "s", "ghosts", "seconds", "count"),
    _profile("ghost_load", "ghosts at a time", "", "ghosts", "seconds", "recording_seconds"),
]
_RUNTIME = [
    _time("p50", "median latency", "p50", "latency_ms", "step_ms"),
    _time("p99", "p99 latency", "p99", "latency_ms", "step_ms"),
    _time("step_p99", "p99 step time", "p99", "step_ms"),
    Measure("fps", "median rate", "Hz", from_runtime=_runtime("fps", "median")),
    Measure(
        "max_load", "load within budget", "detections", from_runtime=_runtime("budget", "max_load")
    ),
    Measure("dropped", "dropped frames", SHARE, False, from_runtime=_dropped),
]
MEASURES = {measure.name: measure for measure in _ACCURACY + _RUNTIME}
DELIVERED = "delivered_"
IDEAL_HOTA = replace(
    MEASURES["hota"], name="ideal_hota", title="ideal HOTA", part=("as_delivered", "ideal")
)


def find_measure(name: str) -> Measure:
    """By name. A test takes another point as `continuation@0.5`.

    `delivered_` before an accuracy measure's name gives its as-delivered value in a paced run.
    """
    whole = name.strip().lower().replace("-", "_").replace("initialization", "initialisation")
    base, at, point = whole.removeprefix(DELIVERED).partition("@")
    if base not in MEASURES:
        raise unknown("measure", base, MEASURES)
    measure = MEASURES[base]
    if at:
        if base not in HEADLINES:
            raise InputError(f"{name}: only {', '.join(HEADLINES)} take a point after @")
        if not point.replace(".", "", 1).isdecimal() or float(point) > 1e6:
            raise InputError(f"{name}: the point after @ must be a plain number, as in {base}@0.5")
        measure = _test(base, float(point))
    if not whole.startswith(DELIVERED):
        return measure
    if measure.tally is None:
        raise InputError(f"{name}: only measures of accuracy have an as-delivered value")
    title = f"{measure.title} as delivered"
    return replace(measure, name=DELIVERED + measure.name, title=title, part=("as_delivered",))


DELIVERED_HOTA = find_measure("delivered_hota")
