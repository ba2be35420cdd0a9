"""The decorators that compile a function with numba, and keep its code in our own cache.

With NUMBA_DISABLE_JIT=1 they do nothing, and every kernel runs as plain Python.
"""

from collections.abc import Callable
from types import ModuleType
from typing import Any, TypeVar, cast

import numba
from numba.core.registry import CPUDispatcher

from ped_tracker_ros.core.kernel_cache import KernelCache

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"nopython": True, "error_model": "numpy", "no_cfunc_wrapper": True}


class _Kernel(CPUDispatcher):  # type: ignore[misc]
    is_kernel = True


class _Subkernel(_Kernel):
    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        # Its machine code has no entry for Python, and numba would jump to it regardless.
        return self.py_func(*arguments, **keywords)


def _compile(kind: type[_Kernel], function: Function, **options: Any) -> Function:
    if numba.config.DISABLE_JIT:
        return function
    compiled = kind(function, locals={}, targetoptions=_OPTIONS | options)
    compiled._cache = KernelCache(compiled)
    return cast(Function, compiled)


def kernel(function: Function) -> Function:
    """Compile `function` on first use, for calls from Python and from other kernels."""
    return _compile(_Kernel, function)


def long_kernel(function: Function) -> Function:
    """A kernel for a whole sequence. Other threads can run meanwhile."""
    return _compile(_Kernel, function, nogil=True)


def subkernel(function: Function) -> Function:
    """A stage that kernels call; quicker to compile. Called from Python, it runs uncompiled."""
    return _compile(_Subkernel, function, no_cpython_wrapper=True)


def leaf(function: Function) -> Function:
    """A subkernel that neither makes nor returns an array, and so counts no references to any.

    That counting is atomic, which makes it slow in a small function that runs for every track.
    """
    return _compile(_Subkernel, function, no_cpython_wrapper=True, _nrt=False)


def inlined(function: Function) -> Function:
    """A subkernel on plain numbers. It is copied into its callers, so their loops can use SIMD."""
    return _compile(_Subkernel, function, no_cpython_wrapper=True, forceinline=True)


def is_compiled(module: ModuleType) -> bool:
    """Whether the cache holds intact, current code for each `@kernel` that `module` defines."""
    kernels = [each for each in vars(module).values() if type(each) is _Kernel]
    return all(each._cache.has_code() for each in kernels if each.__module__ == module.__name__)
