"""A hash index from keys to slots that the caller chooses."""

from typing import NamedTuple

import numpy as np

from operators.native.intrinsics import prefetch
from operators.native.kernel import Array, inline, routine
from operators.native.tables.keys import NO_KEY
from operators.native.tables.records import record, tally, zeros

NONE = -1
_BUCKET = record(check=np.int32, entry=np.int32)  # Low bits of the key, and the slot plus one.
_FIRST_MASK = 1023


class Index(NamedTuple):
    """Linear probing. Only the front of `buckets` is in use, and doubles as the index fills."""

    keys: Array  # By slot.
    buckets: Array
    counts: Array


def make(capacity: int) -> Index:
    buckets = max(_FIRST_MASK + 1, 2 << (capacity - 1).bit_length())
    return Index(zeros(capacity, np.int64), zeros(buckets, _BUCKET), tally("size", "mask", "top"))


@inline
def _mask(index: Index) -> int:
    return index.counts[0].mask | _FIRST_MASK


@inline
def _probe(index: Index, key: int) -> int:
    """The bucket that holds `key`, or the empty one where it would go."""
    mask, check = _mask(index), key & 0x7FFFFFFF
    at = key & mask
    while index.buckets[at].entry:
        if index.buckets[at].check == check and index.keys[index.buckets[at].entry - 1] == key:
            break
        at = (at + 1) & mask
    return at


@inline
def _link(index: Index, slot: int) -> None:
    bucket = index.buckets[_probe(index, index.keys[slot])]
    bucket.check, bucket.entry = index.keys[slot] & 0x7FFFFFFF, slot + 1


@inline
def prefetch_key(index: Index, key: int) -> None:
    prefetch(index.buckets, key & _mask(index))


@inline
def likely_slot(index: Index, key: int) -> int:
    """For prefetching, once `prefetch_key` has arrived. It reads nothing else, and may be wrong."""
    return max(0, index.buckets[key & _mask(index)].entry - 1)


@inline
def find(index: Index, key: int) -> int:
    """The slot of `key`, or NONE."""
    return index.buckets[_probe(index, key)].entry - 1


@routine
def put(index: Index, slot: int, key: int) -> None:
    """Give an empty slot a key that is not in the index."""
    counts = index.counts[0]
    if 2 * counts.size > _mask(index):
        _double(index)
    index.keys[slot] = key
    counts.size += 1
    counts.top = max(counts.top, slot + 1)
    _link(index, slot)


@routine
def _double(index: Index) -> None:
    for at in range(_mask(index) + 1):
        index.buckets[at].check = index.buckets[at].entry = 0
    index.counts[0].mask = 2 * _mask(index) + 1
    for slot in range(index.counts[0].top):
        if index.keys[slot] != NO_KEY:
            _link(index, slot)


@routine
def remove(index: Index, slot: int) -> None:
    """Empty a slot. Later buckets shift back into the gap, so no marker is left."""
    if index.keys[slot] == NO_KEY:
        return
    mask, gap = _mask(index), _probe(index, index.keys[slot])
    at = (gap + 1) & mask
    while index.buckets[at].entry:
        if (at - index.buckets[at].check) & mask >= (at - gap) & mask:
            index.buckets[gap] = index.buckets[at]
            gap = at
        at = (at + 1) & mask
    index.buckets[gap].check = index.buckets[gap].entry = 0
    index.keys[slot] = NO_KEY
    index.counts[0].size -= 1
