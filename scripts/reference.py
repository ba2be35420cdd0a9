"""Write docs/reference.md from the declarations of the parameters and measures. Needs ROS.

python scripts/reference.py > docs/reference.md
"""

from ped_tracker_ros.messages.settings import LiveSettings
from ped_tracker_ros.ros.publishers import OutputSettings
from ped_tracker_ros.ros.tracker_node import NodeSettings
from tracker_eval_ros.launching.arguments import LIVE_ARGUMENTS
from tracker_eval_ros.live.recording import DiskLimits
from tracker_eval_ros.live.status import Limits
from tracker_eval_ros.protocol.measures import MEASURES
from tracker_eval_ros.ros.evaluator_node import EvaluatorSettings
from tracker_eval_ros.ros.replay.recorder import Patience
from tracker_eval_ros.ros.replay.replay_node import ReplaySettings

INTRODUCTION = """# Parameters and measures

`scripts/reference.py` writes this page from the source. `pedeval trackers` lists the trackers' own
parameters."""
SECTIONS = {
    "Input": ("`tracker_node` and the monitor both take these.", [LiveSettings]),
    "tracker_node": ("It also takes its tracker's parameters.", [NodeSettings, OutputSettings]),
    "evaluator_node": (
        "With `data` it records a replay, and also takes the options of `pedeval run`.",
        [EvaluatorSettings, Patience],
    ),
    "The monitor": ("Without `data`, `evaluator_node` also takes these.", [Limits, DiskLimits]),
    "replay_node": ("It also takes the options for reading DATA.", [ReplaySettings]),
}
# `pedeval run --ros` sets these for the nodes that it starts.
INTERNAL = {"replayed", "join", "score", "as_recorded", "only", "bag_topics", "print_progress"}


def table(header, rows):
    lines = (header, ["---"] * len(header), *rows)
    return "\n".join(f"| {' | '.join(line)} |".replace("<", "&lt;") for line in lines)


def parameter_rows(kind):
    for name, each in kind.declarations().items():
        default = f"{each.default:g}" if isinstance(each.default, float) else str(each.default)
        value = f" ({default.lower()} {each.unit}".rstrip() + ")" if default else ""
        if name not in INTERNAL:
            yield f"`{name}`{value}", each.meaning


def launch_rows():
    track, monitor = LIVE_ARGUMENTS["tracker_node"], LIVE_ARGUMENTS["evaluator_node"]
    for name, each in (track | monitor).items():
        files = [file for file, own in (("track", track), ("monitor", monitor)) if name in own]
        yield f"`{name}`", ", ".join(files), each.description


def measure_rows():
    for each in MEASURES.values():
        unit = f" ({each.unit})" if each.unit else ""
        yield f"`{each.name}`{unit}", each.title, "higher" if each.higher_is_better else "lower"


def main():
    parts = [INTRODUCTION]
    for title, (sentence, kinds) in SECTIONS.items():
        rows = (row for kind in kinds for row in parameter_rows(kind))
        parts += [f"## {title}", sentence, table(("Parameter (default)", "Meaning"), rows)]
    parts += ["## Launch arguments", "These are for `track.launch.py` and `monitor.launch.py`."]
    parts += [table(("Argument", "File", "Meaning"), launch_rows())]
    parts += ["## Measures", "[Measures](measures.md) defines them."]
    parts += [table(("Name (unit)", "Title", "Better"), measure_rows())]
    print("\n\n".join(parts))


if __name__ == "__main__":
    main()
