"""The `@kernel` decorator: numba compilation with a cache that cannot go stale.

numba checks only a function's own file, so it misses an edit to a callee or a constant in another.
Each module here caches under a hash of its source and of all the project's modules it imports.
"""

import hashlib
import os
import re
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

_SOURCE_ROOT = Path(__file__).parents[2]
_PROJECT_IMPORT = re.compile(rb"^from ((?:ped_tracker|tracker_eval)_ros[\w.]*) import", re.M)


def cache_root() -> Path:
    """Where compiled kernels are kept: outside the install, which may be read-only."""
    user_cache = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))
    return Path(os.environ.get("PEDEVAL_CACHE_DIR") or user_cache / "pedeval")


@cache
def source_digest(path: Path) -> str:
    """A hash of a module and of every project module that it imports at its top level."""
    source = path.read_bytes()
    digest = hashlib.sha256(source)
    for name in _PROJECT_IMPORT.findall(source):
        imported = _SOURCE_ROOT.joinpath(*name.decode().split(".")).with_suffix(".py")
        if imported.is_file():
            digest.update(source_digest(imported).encode())
    return digest.hexdigest()[:16]


@cache
def _cache_folder(path: Path) -> Path | None:
    folder = cache_root() / f"numba-{numba.__version__}" / f"{path.stem}-{source_digest(path)}"
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError:
        return None
    return folder if os.access(folder, os.W_OK) else None


def _compile(function: Function, **options: Any) -> Function:
    folder = _cache_folder(Path(str(sys.modules[function.__module__].__file__)))
    previous, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
    try:
        jit = numba.njit(
            cache=folder is not None, error_model="numpy", no_cfunc_wrapper=True, **options
        )
        return cast(Function, jit(function))
    finally:
        numba.config.CACHE_DIR = previous


def kernel(function: Function) -> Function:
    """Compile `function` on first use. Callable from Python and from other kernels."""
    return _compile(function)


def subkernel(function: Function) -> Function:
    """A kernel that only other kernels call. Quicker to compile; never call it from Python."""
    return _compile(function, no_cpython_wrapper=True)


def leaf(function: Function) -> Function:
    """A subkernel that neither makes nor returns an array, and so counts no references to any.

    That counting is atomic, which makes it dear in a small function that runs for every track.
    """
    return _compile(function, no_cpython_wrapper=True, _nrt=False)
