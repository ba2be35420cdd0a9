"""The parent's side: a child process that answers in time or is ended, and never outlives us."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import weakref
from contextlib import suppress
from pathlib import Path
from typing import Any

from ped_tracker_ros.errors import InputError, TrackerError
from ped_tracker_ros.wrappers.causes import describe_exit
from ped_tracker_ros.wrappers.channel import DONE, REFUSED, Channel

STANDARD_ERROR = 2
NO_NUMPY, TOO_OLD = 86, 87  # exit statuses of the bootstrap
EXIT_WAIT_S = 2.0

# Loads this package by its path. Its parent folder cannot go on sys.path: that may be our
# site-packages, which would hide the other Python's own NumPy.
_BOOTSTRAP = f"""
import sys
if sys.version_info < (3, 8): sys.exit({TOO_OLD})
sys.path[:] = [entry for entry in sys.path if entry]
from importlib import util
if not util.find_spec("numpy"): sys.exit({NO_NUMPY})
spec = util.spec_from_file_location("ped_tracker_ros", sys.argv.pop())
sys.modules[spec.name] = package = util.module_from_spec(spec)
spec.loader.exec_module(package)
from ped_tracker_ros.wrappers.worker import main
main()
"""
# Our end of its input closes however we die. Being a process apart, it also ends a child that
# is stuck in compiled code, and whatever that child has started.
_WATCHDOG = 'read _; kill -s KILL -- "-$0"'


def find_python(python: str) -> str:
    """The interpreter that a `python` parameter names; ours if it is empty."""
    found = shutil.which(os.path.expanduser(python)) if python else sys.executable
    if found is None:
        raise InputError(f"python must be an interpreter, such as VENV/bin/python, not {python!r}")
    return os.path.abspath(found)  # not resolved: a virtual environment's Python is a link


def _environment(python: str) -> dict[str, str]:
    variables = dict(os.environ, PYTHONDONTWRITEBYTECODE="1", PYTHONUNBUFFERED="1")
    if python != sys.executable:
        for name in ("PYTHONPATH", "PYTHONHOME"):
            variables.pop(name, None)
        # ROS from PyPI restarts Python with its libraries on the path, and marks that it has.
        if variables.pop("_ROS_WHEELS_BOOTSTRAP_COMPLETE", None):
            folders = variables.get("LD_LIBRARY_PATH", "").split(os.pathsep)
            kept = [folder for folder in folders if not Path(folder).is_relative_to(sys.prefix)]
            variables["LD_LIBRARY_PATH"] = os.pathsep.join(kept)
    return variables


def _end(
    process: subprocess.Popen[bytes], watchdog: subprocess.Popen[bytes], channel: Channel
) -> None:
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    watchdog.kill()
    watchdog.communicate()
    process.wait()
    channel.close()


class Child:
    """A running `worker`. Its prints go to our standard error, or nowhere if `quiet`."""

    def __init__(self, python: str = "", *, quiet: bool = False) -> None:
        self.python = find_python(python)
        package = str(Path(__file__).parents[1] / "__init__.py")
        ours, theirs = socket.socketpair()
        with theirs:
            try:
                self._process = subprocess.Popen(
                    [self.python, "-c", _BOOTSTRAP, str(theirs.fileno()), package],
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.DEVNULL if quiet else STANDARD_ERROR,
                    pass_fds=[theirs.fileno()],
                    env=_environment(self.python),
                    start_new_session=True,
                )
            except OSError as error:
                ours.close()
                raise InputError(f"cannot start {self.python}: {error.strerror}") from None
        self._channel = Channel(ours)
        watchdog = subprocess.Popen(
            ["/bin/sh", "-c", _WATCHDOG, str(self._process.pid)],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        self.end = weakref.finalize(self, _end, self._process, watchdog, self._channel)

    @property
    def alive(self) -> bool:
        return self.end.alive

    def ask(self, request: str, *arguments: Any, timeout_s: float, limit: str) -> Any:
        """The result of a `Worker` method. Any failure ends the child and raises TrackerError.

        `limit` is the parameter that set `timeout_s`. Only "start" can raise InputError.
        """
        if not self.alive:
            raise TrackerError("its process has ended; reset() starts another")
        status = None
        try:
            self._channel.socket.settimeout(timeout_s)
            self._channel.send((request, arguments))
            status, result = self._channel.receive()
        except TimeoutError:
            raise TrackerError(f"hung: no answer within {timeout_s:g} s ({limit})") from None
        except (EOFError, OSError):
            raise self._cause_of_death(request) from None
        finally:
            if status != DONE:
                self.end()
        if status != DONE:
            raise (InputError if status == REFUSED else TrackerError)(result)
        return result

    def _cause_of_death(self, request: str) -> Exception:
        try:
            status = self._process.wait(EXIT_WAIT_S)
        except subprocess.TimeoutExpired:
            return TrackerError("its process closed the channel to ours")
        if request == "start" and status == NO_NUMPY:
            return InputError(f"{self.python} has no NumPy: run {self.python} -m pip install numpy")
        if request == "start" and status == TOO_OLD:
            return InputError(f"{self.python} is too old: a wrapped tracker needs Python 3.8")
        return TrackerError(describe_exit(status))
