"""Keeping compiled kernels on disk, so that what is read back is neither stale nor damaged.

numba's own cache looks only at a function's own file, and trusts what it reads. Here a file's name
holds the kernel's fingerprint, and its first bytes are a checksum of that name and of the rest.
A file that fails the check, as after a power cut, counts as missing and is written again.
"""

import hashlib
import os
import pickle
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite.binding  # type: ignore[import-untyped]
import numba
import numpy as np
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.runtime import _nrt_python
from numba.core.serialize import dumps
from numba.core.sigutils import normalize_signature

from ped_tracker_ros.core.fingerprint import UnknownDependency, describe_type, digest, fingerprint

_VERSIONS = (sys.version, np.__version__, numba.__version__, llvmlite.__version__)
_CHECKSUM_BYTES = 32


def cache_root() -> Path:
    """Where compiled kernels are kept: outside the install, which may be read-only."""
    user_cache = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))
    return Path(os.environ.get("PEDEVAL_CACHE_DIR") or user_cache / "pedeval")


def _checksum(path: Path, payload: bytes) -> bytes:
    return hashlib.sha256(path.name.encode() + payload).digest()


def _read(path: Path) -> bytes | None:
    """None if the file is missing or damaged."""
    with suppress(OSError):
        content = path.read_bytes()
        payload = content[_CHECKSUM_BYTES:]
        if content[:_CHECKSUM_BYTES] == _checksum(path, payload):
            return payload
    return None


@cache
def _link_runtime() -> None:
    """Name the C functions of numba's runtime, as `rtsys.initialize` does before it compiles."""
    for name, address in _nrt_python.c_helpers.items():
        llvmlite.binding.add_symbol(name if name.startswith("_") else f"NRT_{name}", address)


class KernelCache(NullCache):  # type: ignore[misc]
    """The cache of one kernel, with a file for each set of argument types."""

    def __init__(self, kernel: Any) -> None:
        self._kernel = kernel

    def _folder(self) -> Path:
        kernel = self._kernel
        processor = kernel.targetctx.codegen().magic_tuple()
        options = (numba.config.BOUNDSCHECK, numba.config.OPT, numba.config.DEBUGINFO_DEFAULT)
        key = digest((fingerprint(kernel), _VERSIONS, processor, options))
        return cache_root() / "kernels" / f"{kernel.__name__}_{key}"

    def _path(self, signature: Any) -> Path:
        arguments = [describe_type(each) for each in normalize_signature(signature)[0]]
        folder = self._folder()
        return folder / digest((folder.name, arguments))

    def has_code(self) -> bool:
        """Whether an intact file holds the kernel as it is now, for any argument types."""
        with suppress(UnknownDependency, OSError):
            return any(map(_read, self._folder().iterdir()))
        return False

    def load_overload(self, signature: Any, context: Any) -> Any:
        """numba calls this first, and compiles if the result is None."""
        try:
            path = self._path(signature)
        except UnknownDependency:
            return None
        # This names the machine code's symbol. Two versions of a kernel in one process, as in a
        # notebook, would otherwise share a symbol if they were compiled by different processes.
        self._kernel.py_func.__qualname__ = path.parent.name
        if (payload := _read(path)) is None:
            return None
        # `refresh` loads numba's compiler and SciPy, which are 50 MB and a third of a second. Only
        # code that hashes text needs that, for a symbol that one of the compiler's modules defines.
        _link_runtime()
        if b"_numba_hashsecret" in payload:
            context.refresh()
        return CompileResult._rebuild(context, *pickle.loads(payload))

    def save_overload(self, signature: Any, compiled: Any) -> None:
        """A cache that cannot be written costs only time."""
        if compiled.library.has_dynamic_globals or compiled.lifted:
            return  # the code holds addresses of this process
        with suppress(UnknownDependency, OSError):
            path = self._path(signature)
            payload = dumps(compiled._reduce())
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(_checksum(path, payload) + payload)
