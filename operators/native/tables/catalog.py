"""Dense numbers for keys, so that everything about a user or an item is an array look-up."""

from typing import NamedTuple

import numpy as np

from operators.native.kernel import Array, inline, routine
from operators.native.tables import index
from operators.native.tables.index import NONE, Index
from operators.native.tables.keys import NO_KEY
from operators.native.tables.records import tally, zeros

PINNED = 2**62  # The activity of a slot that is never evicted.
_SWEEP_SHARE = 16


class Catalog(NamedTuple):
    """Other tables refer to slots, so a removed slot is reused only after `recycle`.

    A full catalog is swept: its least active keys are removed, the owner purges all references
    to empty slots in one pass, and recycles them. No hot path then checks for a stale slot.
    """

    names: Index
    active: Array  # The value of `clock` when each slot was last entered.
    free: Array
    counts: Array


def make(capacity: int) -> Catalog:
    counts = tally("clock", "free", "evicted")
    return Catalog(index.make(capacity), zeros(capacity, np.int64), zeros(capacity, np.int32), counts)


@inline
def find(catalog: Catalog, key: int) -> int:
    return index.find(catalog.names, key)


@inline
def top(catalog: Catalog) -> int:
    """One past the highest slot ever used."""
    return catalog.names.counts[0].top


@inline
def room(catalog: Catalog) -> int:
    return len(catalog.active) - top(catalog) + catalog.counts[0].free


@routine
def enter(catalog: Catalog, key: int) -> int:
    """The slot of `key`, new if need be, and now the most recently active. There must be room."""
    counts, slot = catalog.counts[0], find(catalog, key)
    if slot == NONE:
        slot = top(catalog)
        if counts.free:
            counts.free -= 1
            slot = catalog.free[counts.free]
        index.put(catalog.names, slot, key)
    counts.clock += 1
    catalog.active[slot] = max(catalog.active[slot], counts.clock)
    return slot


@inline
def pin(catalog: Catalog, key: int) -> int:
    """Enter a key that is never evicted. It can still be removed."""
    slot = enter(catalog, key)
    catalog.active[slot] = PINNED
    return slot


@inline
def unpin(catalog: Catalog, slot: int) -> None:
    catalog.active[slot] = catalog.counts[0].clock


@inline
def release(catalog: Catalog, slot: int) -> None:
    """Remove a slot that nothing refers to, and reuse it at once."""
    remove(catalog, slot)
    catalog.free[catalog.counts[0].free] = slot
    catalog.counts[0].free += 1


@inline
def remove(catalog: Catalog, slot: int) -> None:
    index.remove(catalog.names, slot)
    catalog.active[slot] = 0


@routine
def idle_until(catalog: Catalog, needed: int) -> int:
    """The activity up to which slots must go, to free a share of the catalog and at least `needed`."""
    wanted = max(needed, len(catalog.active) // _SWEEP_SHARE)
    low, high = 0, catalog.counts[0].clock
    while low < high:
        middle, freed = (low + high) // 2, 0
        for slot in range(len(catalog.active)):
            freed += catalog.active[slot] <= middle
        low, high = (low, middle) if freed >= wanted else (middle + 1, high)
    return low


@inline
def evict(catalog: Catalog, slot: int, idle: int) -> bool:
    """Remove `slot` if it has been idle since `idle`, and say whether it was."""
    if not 0 < catalog.active[slot] <= idle:
        return False
    remove(catalog, slot)
    catalog.counts[0].evicted += 1
    return True


@routine
def recycle(catalog: Catalog) -> None:
    counts = catalog.counts[0]
    counts.free = 0
    for slot in range(top(catalog) - 1, -1, -1):
        if catalog.names.keys[slot] == NO_KEY:
            catalog.free[counts.free] = slot
            counts.free += 1
