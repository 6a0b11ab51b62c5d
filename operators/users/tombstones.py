"""What is gone, and since when. The latest keys are kept exactly, and older ones in a Bloom filter.

The filter never misses a key. As it fills, it takes more and more others for gone too, so a full
table errs toward hiding.
"""

from typing import NamedTuple

import numpy as np

from operators.native.kernel import Array, inline, routine
from operators.native.tables import index
from operators.native.tables.index import NONE
from operators.native.tables.keys import NO_KEY, mix
from operators.native.tables.records import tally, zeros
from operators.users import recent
from operators.users.recent import Window

NEVER = -1
_HASHES = 5


class Tombstones(NamedTuple):
    window: Window
    times: Array  # By slot of the window.
    words: Array  # The filter: a key sets a few bits of one word.
    counts: Array


def make(capacity: int, lasting: bool = True) -> Tombstones:
    """Without `lasting`, a key that leaves the window leaves no trace."""
    size = 1 << capacity.bit_length()  # A power of two, so that the filter can be resized.
    words = zeros(size * lasting, np.int64)
    return Tombstones(
        recent.make_window(capacity), zeros(capacity, np.int64), words, tally("blurred", "latest")
    )


@inline
def _bits(key: int) -> int:
    bits, choices = 0, mix(key, 1)
    for hashed in range(_HASHES):
        bits |= 1 << (choices >> 6 * hashed & 63)
    return bits


@routine
def blur(tombstones: Tombstones, key: int, time: int) -> None:
    """Put a key in the filter alone."""
    if len(tombstones.words):
        tombstones.words[key % len(tombstones.words)] |= _bits(key)
        tombstones.counts[0].blurred += 1
        tombstones.counts[0].latest = max(tombstones.counts[0].latest, time)


@routine
def add(tombstones: Tombstones, key: int, time: int) -> None:
    window = tombstones.window
    slot = index.find(window.keys, key)
    if slot == NONE:
        slot = window.counts[0].next
        if window.keys.keys[slot] != NO_KEY:
            blur(tombstones, window.keys.keys[slot], tombstones.times[slot])
        tombstones.times[recent.admit(window, key)] = time
    tombstones.times[slot] = max(tombstones.times[slot], time)


@inline
def holds(tombstones: Tombstones, key: int) -> bool:
    return recent.holds(tombstones.window, key)


@inline
def gone_until(tombstones: Tombstones, key: int) -> int:
    """The key's time, or the latest in the filter if it may be there, or NEVER."""
    slot, counts = index.find(tombstones.window.keys, key), tombstones.counts[0]
    if slot != NONE:
        return tombstones.times[slot]
    if counts.blurred and tombstones.words[key % len(tombstones.words)] & _bits(key) == _bits(key):
        return counts.latest
    return NEVER
