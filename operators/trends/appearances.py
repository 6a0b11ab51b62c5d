"""How often and how lately each item was used in each region: exact, as far back as a log of uses goes."""

from typing import NamedTuple

import numpy as np

from operators.messages import candidate_set
from operators.messages.candidate_set import CandidateSet
from operators.native.kernel import Array, Record, f32, inline, routine
from operators.native.tables import index
from operators.native.tables.index import NONE, Index
from operators.native.tables.keys import mix
from operators.native.tables.records import record, tally, zeros
from operators.regions.treefile import MAX_DEPTH

FOREVER = 2**62
_NO_PAIR = 0
_BANDS = 32
_PAIR = record(
    id=np.int32,
    node=np.int32,
    count=np.int32,
    newer=np.int32,  # Its neighbours in its band.
    older=np.int32,
    latest=np.int64,  # The serial number of its last use,
    time=np.int64,  # and when that counted.
)
_USE = record(
    now=np.int64,  # When it counted. Unlike the events' own times, these never fall.
    time=np.int64,
    by_user=np.int64,  # The serial number of the user's use before.
    region=np.int32,
    item=np.int32,  # NONE once it counts no more.
    pairs=(np.int32, MAX_DEPTH),
    back=(np.int32, MAX_DEPTH),  # By level: how many serial numbers back the pair's use before is.
)


class Appearances(NamedTuple):
    """A region's pairs are linked in bands of about equal count, the latest used first.

    So its leaders are found without sorting. With a single band, they are the latest used.
    """

    uses: Array  # A ring, by serial number. Those after `gone`, up to `added`, are held.
    pairs: Array
    slots: Index  # Of pairs.
    bands: Array  # By node and band: the first pair.
    last_use: Array  # By user.
    counts: Array


class Outlook(NamedTuple):
    """Scratch space: the uses that have left the window by the time of a query, which changes no state."""

    expired: Array  # By pair.
    counts: Array


def make(uses: int, pairs: int, nodes: int, users: int, by_count: bool) -> Appearances:
    return Appearances(
        zeros(uses, _USE),
        zeros(pairs + 1, _PAIR),
        index.make(pairs + 1),
        np.zeros((nodes, _BANDS if by_count else 1), np.int32),
        zeros(users, np.int64),
        tally("gone", "added", "free"),
    )


def make_outlook(table: Appearances) -> Outlook:
    return Outlook(zeros(len(table.pairs), np.int32), tally("uses"))


@inline
def find(table: Appearances, node: int, item: int) -> int:
    return index.find(table.slots, mix(node, item))


@inline
def count(table: Appearances, outlook: Outlook, slot: int) -> int:
    return table.pairs[slot].count - outlook.expired[slot]


@inline
def _use(table: Appearances, serial: int) -> Record:
    return table.uses[serial % len(table.uses)]


@inline
def _band(table: Appearances, uses: int) -> int:
    """Two bands for each doubling: the exponent of a float, and its first binary digit."""
    return min((f32(uses).view(np.int32) >> 22) - 254, table.bands.shape[1] - 1)


@routine
def _recount(table: Appearances, slot: int, step: int) -> None:
    pair = table.pairs[slot]
    old, new = _band(table, pair.count), _band(table, pair.count + step)
    if pair.count and (step > 0 or old != new):
        table.pairs[pair.older].newer = pair.newer if pair.older else _NO_PAIR
        if pair.newer:
            table.pairs[pair.newer].older = pair.older
        else:
            table.bands[pair.node, old] = pair.older
    pair.count += step
    if pair.count == 0:
        index.remove(table.slots, slot)
        pair.id = pair.node = pair.newer = pair.latest = pair.time = 0
        pair.older, table.counts[0].free = table.counts[0].free, slot
    elif step > 0 or old != new:
        pair.newer, pair.older = _NO_PAIR, table.bands[pair.node, new]
        table.pairs[pair.older].newer = slot if pair.older else _NO_PAIR
        table.bands[pair.node, new] = slot


@inline
def put_first(table: Appearances, slot: int) -> None:
    """Move a pair to the front of its band."""
    _recount(table, slot, 1)
    _recount(table, slot, -1)


@routine
def _remove(table: Appearances, serial: int) -> None:
    use = _use(table, serial)
    use.item, use.time, use.region = NONE, 0, 0
    for level in range(MAX_DEPTH):
        slot, use.pairs[level] = use.pairs[level], _NO_PAIR
        if slot:
            _recount(table, slot, -1)
            pair = table.pairs[slot]
            while pair.count and _use(table, pair.latest).item == NONE:
                pair.latest -= _use(table, pair.latest).back[level]
                pair.time = _use(table, pair.latest).now


@routine
def expire(table: Appearances, until: int) -> None:
    """Drop the uses that counted at `until` or before, and the oldest ones until another has room."""
    counts = table.counts[0]
    while counts.gone < counts.added and (
        _use(table, counts.gone + 1).now <= until
        or counts.added - counts.gone == len(table.uses)
        or table.slots.counts[0].size + MAX_DEPTH >= len(table.pairs)
    ):
        counts.gone += 1
        _remove(table, counts.gone)


@routine
def add(table: Appearances, path: Array, change: Record, moment: Record) -> None:
    """Count a use in each node of `path`. Call `expire` first."""
    counts = table.counts[0]
    counts.added += 1
    use = _use(table, counts.added)
    use.now, use.time, use.region, use.item = moment.now, moment.time, moment.region, change.item
    use.by_user = 0
    if change.user != NONE:
        use.by_user, table.last_use[change.user] = table.last_use[change.user], counts.added
    for level in range(MAX_DEPTH):
        if path[level] == NONE:
            continue
        slot = find(table, path[level], change.item)
        if slot == NONE:
            slot = counts.free or max(1, table.slots.counts[0].top)
            counts.free = table.pairs[slot].older
            index.put(table.slots, slot, mix(path[level], change.item))
        pair = table.pairs[slot]
        use.pairs[level], use.back[level] = slot, counts.added - pair.latest if pair.count else 0
        pair.id, pair.node, pair.latest, pair.time = change.item, path[level], counts.added, moment.now
        _recount(table, slot, 1)


@routine
def take_back(table: Appearances, user: int, item: int, moment: Record) -> None:
    serial, later = table.last_use[user], 0
    while serial > table.counts[0].gone:
        use = _use(table, serial)
        if use.item == item and use.time == moment.time and use.region == moment.region:
            if later:
                _use(table, later).by_user = use.by_user
            else:
                table.last_use[user] = use.by_user
            use.by_user = 0
            _remove(table, serial)
            return
        serial, later = use.by_user, serial


@routine
def drop_user(table: Appearances, user: int, dead: Array) -> None:
    """Unlink what is left of a user's uses. Those of their deleted posts were not taken back, and go now."""
    serial, table.last_use[user] = table.last_use[user], 0
    while serial > table.counts[0].gone:
        use = _use(table, serial)
        if use.item != NONE and dead[use.item]:
            _remove(table, serial)
        serial, use.by_user = use.by_user, 0


@routine
def purge(table: Appearances, dead: Array) -> None:
    for serial in range(table.counts[0].gone + 1, table.counts[0].added + 1):
        item = _use(table, serial).item
        if item != NONE and dead[item]:
            _remove(table, serial)


@routine
def look(table: Appearances, outlook: Outlook, until: int) -> None:
    """Leave out the uses up to `until`. Before the table changes, look back to -FOREVER."""
    gone, ahead = table.counts[0].gone, outlook.counts[0]
    while ahead.uses and _use(table, gone + ahead.uses).now > until:
        _leave_out(outlook, _use(table, gone + ahead.uses), -1)
        ahead.uses -= 1
    while gone + ahead.uses < table.counts[0].added and _use(table, gone + ahead.uses + 1).now <= until:
        ahead.uses += 1
        _leave_out(outlook, _use(table, gone + ahead.uses), 1)


@inline
def _leave_out(outlook: Outlook, use: Record, step: int) -> None:
    for level in range(MAX_DEPTH):
        outlook.expired[use.pairs[level]] += step


@routine
def add_leaders(
    table: Appearances,
    outlook: Outlook,
    node: int,
    wanted: int,
    live: Array,
    gathered: CandidateSet,
    places: Array,
) -> None:
    """Add a region's `wanted` leading items. Barred ones do not count, so a heavy user gets as many."""
    for band in range(table.bands.shape[1] - 1, -1, -1):
        slot = table.bands[node, band]
        while slot and wanted:
            if live[table.pairs[slot].id] and count(table, outlook, slot):
                candidate_set.place(gathered, table.pairs[slot : slot + 1], places)
                wanted -= places[0] != candidate_set.BARRED
            slot = table.pairs[slot].older
