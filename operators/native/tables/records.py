"""Structured arrays, and buffers that are kept from tick to tick."""

import contextlib
import mmap
from typing import Any

import numpy as np

from operators.native.kernel import Array

_SMALL_BYTES = 128 << 10
_HUGE_FROM_BYTES = 4 << 20  # Huge pages are faster, but wasted on a table that stays small.


def zeros(size: int, dtype: Any, dense: bool = True) -> Array:
    """An array whose memory is taken only as it is used, and given back with it.

    NumPy's own may get memory that the process has used before, and then writes all of it.
    A `dense` one is expected to be used without large gaps.
    """
    length = size * np.dtype(dtype).itemsize
    if length < _SMALL_BYTES:
        return np.zeros(size, dtype)
    memory = mmap.mmap(-1, length, mmap.MAP_PRIVATE)
    if dense and length > _HUGE_FROM_BYTES and hasattr(mmap, "MADV_HUGEPAGE"):
        with contextlib.suppress(OSError):  # The system may have none.
            memory.madvise(mmap.MADV_HUGEPAGE, _HUGE_FROM_BYTES)
    return np.frombuffer(memory, dtype)


def record(**fields: Any) -> np.dtype[Any]:
    """A structured type from field names and types. `(type, n)` is an array field."""
    return np.dtype(list(fields.items()), align=True)


def tally(*names: str) -> Array:
    """A few named counters, as `counters[0].name`: kernels cannot change a tuple's own fields."""
    return np.zeros(1, record(**dict.fromkeys(names, np.int64)))


class Buffer:
    """Output space that is reused, since fresh pages cost more than the work that fills them."""

    def __init__(self, dtype: Any) -> None:
        self._array = np.zeros(0, dtype)

    def take(self, size: int) -> Array:
        if size > len(self._array):
            self._array = zeros(size + size // 2, self._array.dtype, dense=False)
        return self._array[:size]

    def extend(self, array: Array, extra: int) -> Array:
        """A copy of `array` with `extra` blank rows after it."""
        longer = self.take(len(array) + extra)
        raw = longer.view(np.uint8)  # NumPy copies records field by field, which is many times slower.
        raw[: array.nbytes], raw[array.nbytes :] = array.view(np.uint8), 0
        return longer
