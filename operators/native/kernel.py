"""How Numba kernels are compiled and cached.

Kernels run without reference counting, which would cost more than their work when they pass
named tuples of arrays around. So they cannot allocate: callers hand them their scratch space.
"""

import functools
import hashlib
import inspect
import logging
import os
import re
import sys
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
import numpy.typing as npt
import platformdirs
from numba.core import caching, compiler, config
from numba.extending import register_jitable

from operators.native.linking import HelperCompiler, KernelCompiler

Array = npt.NDArray[Any]
Record = Any  # One row of a structured array.
Function = TypeVar("Function", bound=Callable[..., Any])

# Casts. Numba widens mixed arithmetic to 64 bits and checks a signed index for being negative,
# so kernels say what they mean. The results stand in for Python's numbers.
f32: Any = np.float32
i32: Any = np.int32
i64: Any = np.int64
u32: Any = np.uint32
u64: Any = np.uint64

# Without `linking`, compiling takes several times longer.
_LINKED = not os.environ.get("NEARCAST_PLAIN_NUMBA")
_OPTIONS: dict[str, Any] = {
    "_nrt": False,
    "no_cfunc_wrapper": True,
    "error_model": "numpy",
    "fastmath": False,
}
_HELPER = _OPTIONS | {"pipeline_class": HelperCompiler if _LINKED else compiler.Compiler}
_KERNEL: dict[str, Any] = _OPTIONS | {"pipeline_class": KernelCompiler if _LINKED else compiler.Compiler}
_OWN_IMPORT = re.compile(r"^from ((?:operators|jobs|schemas)[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL and is cached on disk."""
    dispatcher: Any = numba.njit(nogil=True, **_KERNEL)(function)
    dispatcher._cache = _Cache(function)
    return cast(Function, dispatcher)


def pinned(compiled: Function) -> Function:
    """A kernel for a caller that always passes the same types. They are looked at only in the first call.

    Numba takes up to half a millisecond to work out the type of a stage's state.
    """
    dispatcher, entries = cast(Any, compiled), list[Callable[..., Any]]()

    def call(*arguments: Any) -> Any:
        if not entries:
            entries.append(dispatcher.compile(tuple(map(numba.typeof, arguments))))
        return entries[0](*arguments)

    return cast(Function, call)


def inline(function: Function) -> Function:
    """Mark a small function that is inlined into kernels."""
    if function.__annotations__.get("return") is Array:
        # Without reference counts Numba lets no call return a view, so this one must not be a call.
        return cast(Function, numba.njit(inline="always", **_OPTIONS)(function))
    return cast(Function, register_jitable(forceinline=True, **_HELPER)(function))


def routine(function: Function) -> Function:
    """Like `inline`, for a function that is large or seldom runs, and is better called."""
    return cast(Function, register_jitable(forceinline=False, **_HELPER)(function))


def reordered(function: Function) -> Function:
    """Like `inline`, for a sum whose terms may be added in any order. See `sums`."""
    options = _HELPER | {"fastmath": {"reassoc", "nsz"}}
    return cast(Function, register_jitable(forceinline=True, **options)(function))


@functools.cache
def _announce() -> None:
    logging.getLogger("nearcast").warning("Compiling kernels for this machine. It takes a few minutes.")


@functools.cache
def _fingerprint(module: str) -> str:
    source = inspect.getsource(sys.modules[module])
    digest = hashlib.blake2b(source.encode(), digest_size=8)
    for imported in getattr(sys.modules[module], "IMPORTED", ()):  # By name, as the table of sources does.
        digest.update(_fingerprint(imported).encode())
    for package, names in _OWN_IMPORT.findall(source):
        for imported in (package, *(f"{package}.{name}" for name in re.findall(r"\w+", names))):
            if imported in sys.modules and not hasattr(sys.modules[imported], "__path__"):
                digest.update(_fingerprint(imported).encode())
    return digest.hexdigest()


class _ContentLocator(caching.InTreeCacheLocator):
    """Finds compiled code by the source of its module and of all that the module imports.

    Numba's own key is the path and date of one file. That serves stale code when an inlined
    function changes, and misses on every start of a Flink worker, which unpacks to a new path.
    """

    def __init__(self, function: Callable[..., Any], file: str) -> None:
        super().__init__(function, file)
        self._stamp = _fingerprint(function.__module__)
        variant = "-checked" * bool(vars(config)["BOUNDSCHECK"]) + "-plain" * (not _LINKED)
        folder = f"{function.__module__}-{self._stamp}{variant}"
        self._cache_path = str(platformdirs.user_cache_path("nearcast") / "kernels" / folder)

    def get_source_stamp(self) -> str:
        return self._stamp


class _CacheImpl(caching.CompileResultCacheImpl):
    _locator_classes: Any = (_ContentLocator,)


class _Cache(caching.FunctionCache):
    _impl_class = _CacheImpl

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        compiled = super().load_overload(sig, target_context)
        if compiled is None:
            _announce()
        return compiled
