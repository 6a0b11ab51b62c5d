"""Finds the memory that was never touched, which is most of a stage's, without reading it.

Linux tells which pages of a process are in memory or in swap. Any other page of memory that
maps no file reads as zeros. Elsewhere all memory counts as touched.
"""

import functools
import mmap
import os

import numpy as np

from operators.native.kernel import Array

_PAGEMAP = "/proc/self/pagemap"  # Eight bytes for each page.
_PRESENT_OR_SWAPPED = 1 << 62  # The two highest bits.


def touched_blocks(memory: Array, block_bytes: int) -> Array:
    """For each block of a flat array of bytes, whether it may hold anything but zeros."""
    starts = np.arange(0, len(memory), block_bytes)
    if len(starts) < 2 or not (_is_anonymous(memory) and _is_told()):
        return np.ones(len(starts), bool)
    offset = memory.ctypes.data % mmap.PAGESIZE
    before = np.append(0, np.cumsum(_touched_pages(memory)))
    last_pages = (offset + np.minimum(starts + block_bytes, len(memory)) - 1) // mmap.PAGESIZE
    return before[last_pages + 1] > before[(offset + starts) // mmap.PAGESIZE]


def _is_anonymous(memory: Array) -> bool:
    owner = memory.base if isinstance(memory.base, np.ndarray) else memory
    mapping = getattr(owner.base, "obj", None)
    if not isinstance(mapping, mmap.mmap):
        return bool(owner.flags.owndata)
    try:
        mapping.size()  # That of its file.
    except OSError:
        return True
    return False


def _touched_pages(memory: Array) -> Array:
    first, last = (at // mmap.PAGESIZE for at in (memory.ctypes.data, memory.ctypes.data + len(memory) - 1))
    entries = np.empty(last - first + 1, np.uint64)
    with open(_PAGEMAP, "rb", buffering=0) as file:  # noqa: PTH123
        if os.preadv(file.fileno(), [entries.data], first * entries.itemsize) != entries.nbytes:
            return np.ones(len(entries), bool)
    return entries >= _PRESENT_OR_SWAPPED


@functools.cache
def _is_told() -> bool:
    """A sandbox may have no such file, or only zeros in it."""
    try:
        return bool(_touched_pages(np.ones(mmap.PAGESIZE, np.uint8)).all())
    except OSError:
        return False
