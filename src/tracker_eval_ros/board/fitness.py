"""Whether this machine is fit to measure on, and how to mend what is not."""

import json
import os
import platform
import re
import shlex
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path
from typing import Literal, NamedTuple

import psutil

from tracker_eval_ros.board.identity import clocks_are_fixed, describe_board, power_modes
from tracker_eval_ros.board.samples import Sample
from tracker_eval_ros.board.sysfs import Sensors, board_root, read_value

MESSAGES = {
    "vision_msgs": "Detection3DArray",
    "tf2_msgs": "TFMessage",
    "nav_msgs": "Odometry",
    "diagnostic_msgs": "DiagnosticArray",
    "visualization_msgs": "MarkerArray",
}
PACKAGE = "tracker_eval_ros"
POWER_MONITORS = "sys/bus/i2c/drivers/ina*/*/hwmon/hwmon*"
LIBRARIES = "numba, pyarrow, scipy.spatial, shapely, matplotlib, rosbags.rosbag2"
BUSY_PERCENT = 25.0
HOT_C = 85.0
PROBE_TIMEOUT_S = 120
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
    """One line of the doctor's report."""

    subject: str
    verdict: Literal["ok", "warn", "fail"]
    fact: str
    remedy: str = ""


def _python(*words: str) -> tuple[list[str], str]:
    """The words that the code printed, and the last line of its error if it failed."""
    command = [sys.executable, "-c", *words]
    try:
        done = subprocess.run(command, capture_output=True, text=True, timeout=PROBE_TIMEOUT_S)
    except subprocess.TimeoutExpired:
        return [], f"importing took more than {PROBE_TIMEOUT_S} s"
    errors = done.stderr.strip().splitlines() or [f"exit status {done.returncode}"]
    return done.stdout.split(), errors[-1] if done.returncode else ""


def _library_remedy(error: str) -> str:
    pip = shlex.join([sys.executable, "-m", "pip", "install"])
    # A venv that sees the system's ROS also sees the system's old libraries. NumPy must stay.
    module = re.search(r"(?:module|from) '(?!numpy)(\w+)", error)
    for name in metadata.packages_distributions().get(module[1], []) if module else []:
        library = metadata.distribution(name)
        if not Path(str(library.locate_file(""))).is_relative_to(sys.prefix):
            return f"{pip} --upgrade {name}  # to hide the system's {library.version}"
    pins = "humble" if sys.version_info < (3, 11) else "jazzy"
    return f"{pip} -r requirements/{pins}.txt"


def check_libraries() -> Finding:
    """Whether the libraries can be imported, which the other checks and every command need."""
    _, error = _python(f"import {LIBRARIES}")
    if error:
        return Finding("libraries", "fail", error, _library_remedy(error))
    llvmlite = tuple(int(part) for part in metadata.version("llvmlite").split(".")[:2])
    if platform.machine() == "aarch64" and llvmlite < (0, 42):
        fact = "llvmlite before 0.42 can abort a node on aarch64"
        return Finding("libraries", "fail", fact, _library_remedy(fact))
    versions = (f"{name} {metadata.version(name)}" for name in ("numpy", "numba"))
    return Finding("libraries", "ok", ", ".join([f"Python {platform.python_version()}", *versions]))


def ros_install_step() -> str:
    """The pip command that adds ROS 2, from where this package was installed."""
    records = (each.read_text("direct_url.json") for each in metadata.distributions(name=PACKAGE))
    origin = json.loads(next(filter(None, records), "{}"))
    command = ["pip", "install", f"{PACKAGE}[ros]"]
    if vcs := origin.get("vcs_info"):
        source = f"{vcs['vcs']}+{origin['url']}@{vcs['commit_id']}"
    elif "dir_info" in origin:
        source = origin["url"]
    else:  # a wheel does not say where its source is
        return f"{shlex.join([*command, './interfaces'])}  # in a checkout of this project"
    return shlex.join([*command, f"{source}#subdirectory=interfaces"])


def check_ros() -> Iterator[Finding]:
    """Whether rclpy and the message types can be loaded."""
    distro = os.environ.get("ROS_DISTRO", "")
    if distro and "AMENT_PREFIX_PATH" in os.environ and find_spec("ros_wheels_bootstrapper"):
        fact = f"{distro} is sourced, but this Python has a ROS of its own, from wheels"
        remedy = "use a shell without ROS; or `make demo`, which makes a .venv for the sourced one"
        yield Finding("ROS 2", "fail", fact, remedy)
        return
    words, error = _python(_ROS_PROBE, *(word for pair in MESSAGES.items() for word in pair))
    if error:
        remedy = (
            "source /opt/ros/DISTRO/setup.bash, in a venv made with --system-site-packages; "
            f"or, on x86_64 without ROS:\n  {ros_install_step()}"
        )
        yield Finding("ROS 2", "fail", error, remedy)
        return
    middleware, *missing = words
    yield Finding("ROS 2", "ok", f"{distro or 'from Python wheels'}, {middleware}")
    if not missing:
        yield Finding("messages", "ok", ", ".join(MESSAGES))
        return
    packages = " ".join(f"ros-{distro}-{name.replace('_', '-')}" for name in missing)
    remedy = f"sudo apt install {packages}" if distro else ros_install_step()
    yield Finding("messages", "fail", f"cannot load {', '.join(missing)}", remedy)


def check_kernel_cache() -> Finding:
    """Whether each built-in tracker can start without compiling."""
    from ped_tracker_ros.core.jit import is_compiled
    from ped_tracker_ros.core.kernel_cache import cache_root
    from ped_tracker_ros.trackers.registry import BUILT_IN, tracker_type

    root = cache_root()
    with suppress(OSError):
        root.mkdir(parents=True, exist_ok=True)
    cold = [
        name for name in BUILT_IN if not is_compiled(sys.modules[tracker_type(name).__module__])
    ]
    if not cold:
        return Finding("kernels", "ok", f"compiled, in {root}")
    if not os.access(root, os.W_OK):
        fact = f"{root} cannot be written, so every start compiles"
        return Finding("kernels", "fail", fact, "set PEDEVAL_CACHE_DIR to a folder of yours")
    fact = f"not compiled yet, or damaged: {', '.join(cold)}"
    return Finding("kernels", "warn", fact, "pedeval doctor --compile")


def _check_power_mode(root: Path, mode: str | None) -> Finding:
    if mode is None:
        return Finding("power mode", "warn", "unknown", "check that `nvpmodel -q` runs")
    if mode.startswith("MAXN"):
        return Finding("power mode", "ok", mode)
    modes = ", ".join(f"{number} is {name}" for number, name in power_modes(root).items())
    remedy = "if the robot will use another: sudo nvpmodel -m ID" + f" ({modes})" * bool(modes)
    return Finding("power mode", "warn", f"{mode}, which limits cores and clocks", remedy)


def _check_power(root: Path, sample: Sample) -> Finding:
    if sample.total_w is not None:
        return Finding("power", "ok", f"{sample.total_w:.1f} W")
    if any(not read_value(path) for path in root.glob(f"{POWER_MONITORS}/curr1_input")):
        remedy = f"sudo chmod a+r /{POWER_MONITORS}/{{in,curr}}*"
        return Finding("power", "warn", "the rails cannot be read, so no energy per frame", remedy)
    rails = ", ".join(sample.power_w) or "none found"
    return Finding("power", "warn", f"the rails ({rails}) give no total, so no energy per frame")


def check_board() -> Iterator[Finding]:
    """The power, clocks and heat, as far as this machine shows them."""
    root = board_root()
    board = describe_board(root)
    sample = Sensors(root).read()
    if is_jetson := "l4t" in board:
        yield Finding("board", "ok", f"{board.get('board', 'Jetson')}, L4T {board['l4t']}")
        yield _check_power_mode(root, board.get("power_mode"))
        yield _check_power(root, sample)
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
    """Whether other programs are using the cores."""
    percent = psutil.cpu_percent(0.3)
    fact = f"{percent:.0f}% of {os.cpu_count()} cores in use"
    if percent > BUSY_PERCENT:
        return Finding("load", "warn", fact, "stop what the robot would not run")
    return Finding("load", "ok", fact)


def examine(compile_kernels: Callable[[], None] | None = None) -> Iterator[Finding]:
    """Every check. `compile_kernels` is called only once the libraries are known to work."""
    yield (libraries := check_libraries())
    yield from check_ros()
    if libraries.verdict == "ok":
        if compile_kernels:
            compile_kernels()
        yield check_kernel_cache()
    yield from check_board()
    yield check_load()
