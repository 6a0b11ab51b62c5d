"""Rows for some of the job's slots, so that a lane's tables are as large as what it holds."""

from typing import NamedTuple

import numpy as np

from operators.native.intrinsics import prefetch
from operators.native.kernel import Array, inline, routine, u32
from operators.native.tables.records import record, tally, zeros

ABSENT = 0
"""The row of every slot that is not held. Nobody writes to it, so it reads as blank."""


class Cache(NamedTuple):
    """A full cache evicts by the CLOCK rule: a slot that was entered again gets a second round."""

    rows: Array  # By slot.
    entries: Array  # By row.
    free: Array
    counts: Array


def make(slots: int, size: int) -> Cache:
    size = min(slots, size)
    return Cache(
        zeros(slots, np.int32),
        zeros(size + 1, record(slot=np.int32, again=np.bool_)),
        zeros(size, np.int32),
        tally("top", "free", "hand", "vacated", "evicted"),
    )


@inline
def find(cache: Cache, slot: int) -> int:
    return u32(cache.rows[u32(slot)])


@inline
def likely_row(cache: Cache, slot: int) -> int:
    """For prefetching: the slot's row, or else one that is about to be given out."""
    row = find(cache, slot)
    return row if row != ABSENT else u32(_coming_victim(cache))


@inline
def _coming_victim(cache: Cache) -> int:
    return min(cache.counts[0].hand + 2, cache.counts[0].top)


@inline
def prefetch_slot(cache: Cache, slot: int) -> None:
    prefetch(cache.rows, slot)


@inline
def prefetch_row(cache: Cache, slot: int) -> int:
    """The second half of `prefetch_slot`, for when that has arrived. Return the likely row."""
    row = likely_row(cache, slot)
    prefetch(cache.entries, row)
    return row


@inline
def vacated(cache: Cache) -> int:
    """The row that has lost its slot since `settle`, or ABSENT. Every table by row must clear it."""
    return cache.counts[0].vacated


@inline
def settle(cache: Cache) -> None:
    cache.counts[0].vacated = ABSENT


@inline
def enter(cache: Cache, slot: int) -> tuple[int, bool]:
    """The slot's row, and whether it is new."""
    row = find(cache, slot)
    if row == ABSENT:
        return u32(_admit(cache, slot)), True
    cache.entries[row].again = True
    return row, False


@routine
def _admit(cache: Cache, slot: int) -> int:
    counts = cache.counts[0]
    if counts.free:
        counts.free -= 1
        row = cache.free[counts.free]
    elif counts.top < len(cache.free):
        row = counts.top = counts.top + 1
    else:
        row = counts.vacated = _next_victim(cache)
        cache.rows[cache.entries[row].slot] = ABSENT
        counts.evicted += 1
        prefetch_slot(cache, cache.entries[_coming_victim(cache)].slot)
    cache.rows[slot], cache.entries[row].slot = row, slot
    return row


@inline
def _next_victim(cache: Cache) -> int:
    counts = cache.counts[0]
    while True:
        counts.hand = counts.hand + 1 if counts.hand < counts.top else 1
        if not cache.entries[counts.hand].again:
            return counts.hand
        cache.entries[counts.hand].again = False


@routine
def release(cache: Cache, slot: int) -> None:
    row, counts = find(cache, slot), cache.counts[0]
    if row != ABSENT:
        cache.rows[slot], cache.entries[row].slot, cache.entries[row].again = ABSENT, 0, False
        cache.free[counts.free] = counts.vacated = row
        counts.free += 1
