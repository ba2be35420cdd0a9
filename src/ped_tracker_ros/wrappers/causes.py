"""Why someone else's code failed, in one line."""

from __future__ import annotations

import signal
import sysconfig
import traceback
from pathlib import Path

MAX_MESSAGE_LENGTH = 300
_LIBRARIES = (
    "<",  # frozen modules
    str(Path(__file__).parents[1]),
    *(sysconfig.get_path(name) for name in ("stdlib", "purelib")),
)


def describe(error: BaseException) -> str:
    """The exception, and the innermost line that is neither ours nor a library's."""
    message = " ".join(str(error).split())[:MAX_MESSAGE_LENGTH]
    text = f"{type(error).__name__}: {message}" if message else type(error).__name__
    calls = traceback.extract_tb(error.__traceback__)
    if not calls or isinstance(error, SyntaxError):  # whose message names its place
        return text
    place = [calls[-1], *(call for call in calls if not call.filename.startswith(_LIBRARIES))][-1]
    return f"{text} ({Path(place.filename).name}, line {place.lineno})"


def describe_exit(status: int) -> str:
    if status >= 0:
        return f"its process exited with status {status}"
    return f"its process died of signal {-status} ({signal.strsignal(-status)})"
