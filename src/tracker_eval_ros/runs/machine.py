"""The machine that a run's step times were taken on."""

import os
import platform
import re
from pathlib import Path
from typing import Any


def describe_machine() -> dict[str, Any]:
    machine = {
        "architecture": platform.machine(),
        "system": platform.system(),
        "cores": os.cpu_count(),
    }
    info = Path("/proc/cpuinfo")
    if info.exists() and (model := re.search(r"^model name\s*: (.+)$", info.read_text(), re.M)):
        machine["cpu"] = model[1]
    return machine
