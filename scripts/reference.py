"""Write docs/reference.md from the declarations of the parameters and measures. Needs ROS.

python scripts/reference.py > docs/reference.md
"""

from ped_tracker_ros.messages.settings import LiveSettings
from ped_tracker_ros.ros.publishers import OutputSettings
from ped_tracker_ros.ros.tracker_node import NodeSettings
from tracker_eval_ros.live.recording import DiskLimits
from tracker_eval_ros.live.status import Limits
from tracker_eval_ros.protocol.measures import MEASURES

INTRODUCTION = """# Parameters and measures

`scripts/reference.py` writes this page from the source. `pedeval trackers` lists the trackers' own
parameters, and `ros2 param describe` those of a replay's nodes."""
SECTIONS = {
    "Input": ("`tracker_node` and the monitor both take these.", [LiveSettings]),
    "tracker_node": ("It also takes its tracker's parameters.", [NodeSettings, OutputSettings]),
    "The monitor": ("It also takes `trackers` and `out`.", [Limits, DiskLimits]),
}
SET_BY_A_REPLAY = {"replayed"}


def table(header, rows):
    lines = (header, ["---"] * len(header), *rows)
    return "\n".join(f"| {' | '.join(line)} |".replace("<", "&lt;") for line in lines)


def parameter_rows(kind):
    for name, each in kind.declarations().items():
        default = f"{each.default:g}" if isinstance(each.default, float) else str(each.default)
        value = f" ({default.lower()} {each.unit}".rstrip() + ")" if default else ""
        if name not in SET_BY_A_REPLAY:
            yield f"`{name}`{value}", each.meaning


def measure_list(higher_is_better):
    chosen = (each for each in MEASURES.values() if each.higher_is_better == higher_is_better)
    return ", ".join(f"`{each.name}`" + f" ({each.unit})" * bool(each.unit) for each in chosen)


def main():
    parts = [INTRODUCTION]
    for title, (sentence, kinds) in SECTIONS.items():
        rows = (row for kind in kinds for row in parameter_rows(kind))
        parts += [f"## {title}", sentence, table(("Parameter (default)", "Meaning"), rows)]
    parts += ["## Measures", "[Measures](measures.md) defines them."]
    parts += [f"Higher is better: {measure_list(True)}.", f"Lower is better: {measure_list(False)}."]
    print("\n\n".join(parts))


if __name__ == "__main__":
    main()
