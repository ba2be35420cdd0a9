"""Whether this machine is fit to measure on, and how to mend what is not."""

import json
import os
import platform
import shlex
import subprocess
import sys
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path
from typing import Literal, NamedTuple

import psutil

from tracker_eval_ros.board.identity import clocks_are_fixed, describe_board, power_modes
from tracker_eval_ros.board.sysfs import Sensors, board_root

MESSAGES = {
    "vision_msgs": "Detection3DArray",
    "tf2_msgs": "TFMessage",
    "nav_msgs": "Odometry",
    "diagnostic_msgs": "DiagnosticArray",
    "visualization_msgs": "MarkerArray",
}
PACKAGE = "tracker_eval_ros"
BUSY_PERCENT, HOT_C = 25.0, 85.0
# In a process of its own, as a broken ROS may end the one that loads it. It starts no node.
_ROS_PROBE = """
import importlib, sys
from rclpy.type_support import check_for_type_support
from rclpy.utilities import get_rmw_implementation_identifier
print(get_rmw_implementation_identifier())
for package, name in zip(sys.argv[1::2], sys.argv[2::2]):
    try:
        check_for_type_support(getattr(importlib.import_module(package + ".msg"), name))
    except Exception:
        print(package)
"""


class Finding(NamedTuple):
    subject: str
    verdict: Literal["ok", "warn", "fail"]
    fact: str
    remedy: str = ""


def _python(*words: str) -> tuple[list[str], str]:
    """What it printed, and its last words if it failed."""
    done = subprocess.run([sys.executable, "-c", *words], capture_output=True, text=True)
    errors = done.stderr.strip().splitlines() or [f"exit status {done.returncode}"]
    return done.stdout.split(), errors[-1] if done.returncode else ""


def check_libraries() -> Finding:
    _, error = _python("import numba, pyarrow, scipy.spatial, shapely")
    if error:
        remedy = "pip install -r requirements/humble.txt, or jazzy.txt, to suit the system's NumPy"
        return Finding("libraries", "fail", error, remedy)
    versions = (f"{name} {metadata.version(name)}" for name in ("numpy", "numba"))
    return Finding("libraries", "ok", ", ".join([f"Python {platform.python_version()}", *versions]))


def ros_install_step() -> str:
    """The pip command that adds ROS 2, from where this package was installed."""
    records = (each.read_text("direct_url.json") for each in metadata.distributions(name=PACKAGE))
    origin = json.loads(next(filter(None, records), "{}"))
    if vcs := origin.get("vcs_info"):
        source = f"{vcs['vcs']}+{origin['url']}@{vcs['commit_id']}"
    elif "dir_info" in origin:
        source = origin["url"]
    else:  # a wheel does not say where its source is
        source = "git+REPOSITORY_URL"
    return shlex.join(["pip", "install", f"{PACKAGE}[ros]", f"{source}#subdirectory=interfaces"])


def check_ros() -> Iterator[Finding]:
    distro = os.environ.get("ROS_DISTRO", "")
    words, error = _python(_ROS_PROBE, *(word for pair in MESSAGES.items() for word in pair))
    if error:
        remedy = (
            "source /opt/ros/DISTRO/setup.bash, in a venv made with --system-site-packages; "
            f"or, on x86_64 without ROS:\n  {ros_install_step()}"
        )
        yield Finding("ROS 2", "fail", error, remedy)
        return
    (middleware, *missing) = words
    yield Finding("ROS 2", "ok", f"{distro or 'from Python wheels'}, {middleware}")
    if not missing:
        yield Finding("messages", "ok", ", ".join(MESSAGES))
        return
    packages = " ".join(f"ros-{distro}-{name.replace('_', '-')}" for name in missing)
    remedy = f"sudo apt install {packages}" if distro else ros_install_step()
    yield Finding("messages", "fail", f"cannot load {', '.join(missing)}", remedy)


def check_kernel_cache() -> Finding:
    from numba.extending import is_jitted

    from ped_tracker_ros.core.jit import cache_root
    from ped_tracker_ros.trackers.registry import BUILT_IN, tracker_type

    def is_compiled(name: str) -> bool:
        module = sys.modules[tracker_type(name).__module__]
        folders = [each.stats.cache_path for each in vars(module).values() if is_jitted(each)]
        return not folders or any(folder and any(Path(folder).glob("*.nbi")) for folder in folders)

    cold, root = [name for name in BUILT_IN if not is_compiled(name)], cache_root()
    if not os.access(root, os.W_OK):
        fact = f"{root} cannot be written, so every start compiles"
        return Finding("kernels", "fail", fact, "set PEDEVAL_CACHE_DIR to a folder of yours")
    if cold:
        fact = f"not compiled yet: {', '.join(cold)}"
        return Finding("kernels", "warn", fact, "pedeval doctor --compile")
    return Finding("kernels", "ok", f"compiled, in {root}")


def _check_jetson(root: Path, mode: str | None, has_power: bool) -> Iterator[Finding]:
    if mode is None:
        yield Finding("power mode", "warn", "unknown", "check that `nvpmodel -q` runs")
    elif mode.startswith("MAXN"):
        yield Finding("power mode", "ok", mode)
    else:
        modes = ", ".join(f"{number} is {name}" for number, name in power_modes(root).items())
        remedy = "if the robot will use another: sudo nvpmodel -m ID" + f" ({modes})" * bool(modes)
        yield Finding("power mode", "warn", f"{mode}, which limits cores and clocks", remedy)
    if not has_power:
        remedy = "sudo chmod a+r /sys/bus/i2c/drivers/ina3221/*/hwmon/hwmon*/{in,curr}*"
        yield Finding("power", "warn", "the rails cannot be read, so no energy per frame", remedy)


def check_board() -> Iterator[Finding]:
    root = board_root()
    board, sample = describe_board(root), Sensors(root).read()
    if is_jetson := "l4t" in board:
        yield Finding("board", "ok", f"{board.get('board', 'Jetson')}, L4T {board['l4t']}")
        yield from _check_jetson(root, board.get("power_mode"), sample.total_w is not None)
    if clocks_are_fixed(board):
        yield Finding("clocks", "ok", f"held at up to {board.get('cpu_max_mhz', 0):g} MHz")
    elif "governor" in board:
        remedy = "sudo jetson_clocks" if is_jetson else "sudo cpupower frequency-set -g performance"
        fact = f"{board['governor']} moves them with the load, and step times with them"
        yield Finding("clocks", "warn", fact, remedy)
    remedy = "let it cool, and check the fan"
    if sample.throttling:
        yield Finding("heat", "fail", f"throttled by {', '.join(sample.throttling)}", remedy)
    elif (hottest := sample.hottest_c) is not None:
        hot = hottest >= HOT_C
        yield Finding("heat", "warn" if hot else "ok", f"{hottest:.0f} °C", remedy * hot)


def check_load() -> Finding:
    percent = psutil.cpu_percent(0.3)
    fact = f"{percent:.0f}% of {os.cpu_count()} cores in use"
    if percent > BUSY_PERCENT:
        return Finding("load", "warn", fact, "stop what the robot would not run")
    return Finding("load", "ok", fact)


def examine() -> Iterator[Finding]:
    yield (libraries := check_libraries())
    yield from check_ros()
    if libraries.verdict == "ok":
        yield check_kernel_cache()
    yield from check_board()
    yield check_load()
