"""How many people took up each item in each place, at every half-life.

A place scans a shortlist of its strongest items. The counts of the others wait in a cache,
so a newcomer can build up strength even where the shortlist turns over within seconds.

Counts are stored as of the place's landmark time: a later adoption adds more than 1, and nothing
has to be faded until the landmark moves.
"""

from typing import Any, NamedTuple

import numpy as np
from numba.np.unsafe import ndarray

from operators.native.decay import HALF_LIVES_S, SCALES, fade
from operators.native.intrinsics import clear_record, prefetch
from operators.native.kernel import Array, Record, f32, inline, routine
from operators.native.tables import catalog, ranking, rows
from operators.native.tables.catalog import Catalog
from operators.native.tables.index import NONE
from operators.native.tables.keys import mix
from operators.native.tables.records import record, zeros
from operators.native.tables.rows import Rows
from operators.trends import quorum

_as_tuple: Any = ndarray.to_fixed_tuple
_LANDMARK_MS = int(30_000 * HALF_LIVES_S[0])  # 30 halvings, far inside the range of float32.
_BY_SCALE = (np.float32, SCALES)
_COUNT = record(id=np.int32, people=_BY_SCALE)
_SPARE = record(key=np.int64, landmark=np.int64, people=_BY_SCALE)
_PLACE = record(
    landmark=np.int64,
    people=_BY_SCALE,
    credit=_BY_SCALE,
    exposure=_BY_SCALE,
    **quorum.FIELDS,
)
_ITEM = record(generation=np.uint16, counted=np.bool_, spilled=np.uint8)
_SPILLED, _NOT_AT_ROOT = 1, 2  # Bits of `spilled`. The second saves a search of the longest shortlist.
_ROOT_KEY = int(mix(np.zeros(1, np.int64), 0)[0])  # type: ignore[arg-type, index]


class Counts(NamedTuple):
    catalog: Catalog  # Of places.
    places: Array
    shortlists: Rows
    spares: Array
    items: Array


def make(capacity: int, items: int, lanes: int) -> Counts:
    """The cache is used all over from the start, so more lanes each get less of it."""
    places = capacity // 4
    return Counts(
        catalog.make(places),
        zeros(places, _PLACE),
        rows.make(places, capacity, _COUNT),
        zeros(capacity // (2 * max(2, lanes)), _SPARE),
        zeros(items, _ITEM),
    )


@inline
def find(counts: Counts, place: int) -> int:
    return NONE if place == NONE else catalog.find(counts.catalog, mix(place, 0))


@inline
def prefetch_place(counts: Counts, slot: int) -> None:
    if slot != NONE:
        prefetch(counts.places, slot)
        shortlist = rows.of(counts.shortlists, slot)
        for at in range(0, min(len(shortlist), 16), 2):
            prefetch(shortlist, at)


@inline
def make_room(counts: Counts, places: int) -> None:
    if catalog.room(counts.catalog) < places:
        _sweep(counts, places)


@inline
def enter(counts: Counts, place: int, now: int) -> int:
    """The slot of a place that is about to be added to."""
    slot = catalog.enter(counts.catalog, mix(place, 0))
    if not 0 <= now - counts.places[slot].landmark <= _LANDMARK_MS:
        _move_landmark(counts, slot, now)
    return slot


@inline
def age(landmark: int, now: int) -> int:
    """How far counts must be faded. If the present has gone back, they are taken for recent ones."""
    return now - landmark if now >= landmark else _LANDMARK_MS


@inline
def add(counts: Counts, slot: int, item: int, time: int, weight: float) -> None:
    """Count an adoption, or with a negative weight take one back."""
    place = counts.places[slot]
    known, absence = counts.items[item], _absence(counts, slot)
    at = _position(counts, slot, item) if known.counted and not known.spilled & absence else NONE
    known.spilled &= ~absence
    rows.touch(counts.shortlists, slot)
    if at == NONE:
        at = rows.size(counts.shortlists, slot)
        count = rows.resize(counts.shortlists, slot, at + 1)[at]
        count.id = item
        if counts.items[item].spilled:
            _recover(counts, slot, count)
    count = rows.of(counts.shortlists, slot)[at]
    for scale in range(SCALES):
        amount = weight * fade(place.landmark - time, scale)
        count.people[scale] = max(f32(0), count.people[scale] + amount)
        place.people[scale] = max(f32(0), place.people[scale] + amount)


@inline
def _position(counts: Counts, slot: int, item: int) -> int:
    """Pruning keeps the order, so the items that are taken up most are near the front."""
    shortlist = rows.of(counts.shortlists, slot)
    for at in range(len(shortlist)):
        if shortlist[at].id == item:
            return at
    return NONE


@inline
def _absence(counts: Counts, slot: int) -> int:
    return _NOT_AT_ROOT * (counts.catalog.names.keys[slot] == _ROOT_KEY)


@inline
def weigh(shortlist: Array, factors: Array, scores: Array) -> None:
    """Score each entry as the sum of its counts times `factors`."""
    by_scale = _as_tuple(factors, SCALES)  # Or a store might change them, and nothing is vectorised.
    for at in range(len(shortlist)):
        score = f32(0)
        for scale in range(SCALES):
            score += shortlist[at].people[scale] * by_scale[scale]
        scores[at] = score


@routine
def prune(counts: Counts, slot: int, scores: Array, keep: int, chosen: Array) -> None:
    """Keep the entries with the best `scores`, and move the others to the cache."""
    shortlist, kept = rows.of(counts.shortlists, slot), 0
    for count in shortlist:
        prefetch(counts.items, count.id)
    keep = ranking.choose(scores, keep, chosen)
    for at in range(len(shortlist)):
        if kept < keep and chosen[kept] == at:
            shortlist[kept] = shortlist[at]
            kept += 1
            continue
        key = _spare_key(counts, counts.catalog.names.keys[slot], shortlist[at].id)
        spare = counts.spares[spare_at(counts, key)]
        spare.key, spare.landmark = key, counts.places[slot].landmark
        for scale in range(SCALES):
            spare.people[scale] = shortlist[at].people[scale]
        counts.items[shortlist[at].id].spilled |= _SPILLED | _absence(counts, slot)
    rows.resize(counts.shortlists, slot, kept)


@inline
def drop_item(counts: Counts, item: int) -> None:
    """Cut off what the cache holds of an item, so that the next one in its slot starts afresh."""
    counts.items[item].generation += 1
    counts.items[item].counted = counts.items[item].spilled = False


@inline
def _spare_key(counts: Counts, place_key: int, item: int) -> int:
    return mix(place_key, item << 16 | counts.items[item].generation)


@inline
def spare_at(counts: Counts, key: int) -> int:
    return (key - 1 >> 30) * len(counts.spares) >> 32


@inline
def prefetch_spare(counts: Counts, place: int, item: int) -> None:
    prefetch(counts.spares, spare_at(counts, _spare_key(counts, mix(place, 0), item)))


@routine
def _recover(counts: Counts, slot: int, count: Record) -> None:
    key = _spare_key(counts, counts.catalog.names.keys[slot], count.id)
    spare = counts.spares[spare_at(counts, key)]
    if spare.key == key:
        for scale in range(SCALES):
            count.people[scale] = spare.people[scale] * fade(
                age(spare.landmark, counts.places[slot].landmark), scale
            )
        spare.key = 0


@routine
def _move_landmark(counts: Counts, slot: int, now: int) -> None:
    place, shortlist = counts.places[slot], rows.of(counts.shortlists, slot)
    passed = age(place.landmark, now)
    for scale in range(SCALES):
        place.people[scale] = _flushed(place.people[scale] * fade(passed, scale))
    for at in range(len(shortlist)):
        for scale in range(SCALES):
            shortlist[at].people[scale] = _flushed(shortlist[at].people[scale] * fade(passed, scale))
    place.landmark = now


@inline
def _flushed(count: float) -> float:
    """Zero for what is next to nothing, since arithmetic on subnormal numbers is slow."""
    return count if count > f32(1e-12) else f32(0)


@routine
def _sweep(counts: Counts, needed: int) -> None:
    idle = catalog.idle_until(counts.catalog, needed)
    for slot in range(len(counts.places)):
        if catalog.evict(counts.catalog, slot, idle):
            rows.clear(counts.shortlists, slot)
            clear_record(counts.places[slot])
    catalog.recycle(counts.catalog)
