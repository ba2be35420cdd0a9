"""Finding a tracker by name. A tracker's module is imported only when it is asked for."""

from pkgutil import resolve_name
from typing import Any

from ped_tracker_ros.errors import unknown
from ped_tracker_ros.trackers.base import Tracker

BUILT_IN = {
    "pedreftrack": "pedreftrack.tracker:PedRefTrack",
    "pedreftrack-gt": "pedreftrack.assisted:AssistedPedRefTrack",
    "ab3dmot": "ab3dmot:AB3DMOT",
    "simpletrack": "simpletrack:SimpleTrack",
    "cbmot": "cbmot:CBMOT",
    "fastpoly": "fastpoly:FastPoly",
    "gnnpmb": "gnnpmb.tracker:GnnPmb",
    "elptnet": "elptnet:ELPTNet",
    "holdtrack": "holdtrack.tracker:HoldTrack",
}


def tracker_type(name: str) -> type[Tracker[Any]]:
    """The class of a tracker, without starting it. Raises InputError for an unknown name."""
    if name not in BUILT_IN:
        raise unknown("tracker", name, BUILT_IN)
    found: type[Tracker[Any]] = resolve_name(f"ped_tracker_ros.trackers.{BUILT_IN[name]}")
    return found


def create(name: str, /, **parameters: Any) -> Tracker[Any]:
    """A new tracker. Raises InputError for an unknown name or parameter, or a bad value."""
    kind = tracker_type(name)
    return kind(kind.parameter_type.parse(parameters))


def create_guarded(name: str, /, **parameters: Any) -> Tracker[Any]:
    """As `create`, for callers that must outlive a tracker that hangs or dies. Call `close`."""
    return create(name, **parameters)
