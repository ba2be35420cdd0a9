"""Lending the launching process the libraries of the Python that built this package."""

import json
import shlex
import subprocess
import sys
from pathlib import Path


def library_paths(script: Path) -> list[str]:
    """Where the interpreter in an installed script's first line finds its modules."""
    with script.open(encoding="utf-8") as stream:
        interpreter = shlex.split(stream.readline().removeprefix("#!"))
    query = [*interpreter, "-c", "import json, sys; print(json.dumps(sys.path))"]
    return [path for path in json.loads(subprocess.check_output(query)) if path]


def borrow_libraries(script: Path) -> None:
    sys.path[:] = dict.fromkeys([*library_paths(script), *sys.path])
