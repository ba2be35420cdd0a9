"""Making sure that a child process does not outlive its parent."""

import ctypes
import os
import signal

_PR_SET_PDEATHSIG = 1
_prctl = ctypes.CDLL(None).prctl


def end_with_parent(parent: int, with_signal: int = signal.SIGTERM) -> None:
    """In a child: have Linux send `with_signal` when the parent ends, even by kill -9."""
    _prctl(_PR_SET_PDEATHSIG, int(with_signal))
    if os.getppid() != parent:
        os._exit(1)
