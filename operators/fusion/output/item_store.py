"""What fusion needs to write a list, whatever the model: names, and what may be listed."""

from typing import NamedTuple

import numpy as np

from operators.fusion import activity
from operators.fusion.activity import NAME_BYTES, Activity
from operators.fusion.output import bylines, displays
from operators.fusion.output.bylines import Bylines
from operators.fusion.output.displays import Displays
from operators.fusion.output.writing import escaped_size, put_escaped, string_at
from operators.messages.tick import CONTEXT, HASHTAGS, Op, Tick, is_use, upcoming
from operators.native.intrinsics import prefetch
from operators.native.kernel import Array, Record, inline, routine
from operators.native.tables import cache, index, rows
from operators.native.tables.cache import ABSENT
from operators.native.tables.index import Index
from operators.native.tables.keys import SEPARATOR, after
from operators.native.tables.records import tally
from operators.native.tables.rows import Rows
from operators.users.moderation import visibility
from operators.users.moderation.folding import letter_at
from operators.users.moderation.visibility import Policy, Reader, Visibility
from schemas.config import Config

NEWEST = 4096


class ItemStore(NamedTuple):
    visibility: Visibility
    names: Rows  # By an item's row, escaped for JSON. An item without a name is not listed.
    renamed: Index  # See `twins`.
    displays: Displays
    bylines: Bylines
    activity: Activity
    newest: Array  # A ring of items.
    counts: Array


def make(config: Config, lists: int) -> ItemStore:
    seen, users = visibility.make(config, lists, config.capacity.blocks), config.capacity.users
    return ItemStore(
        seen,
        rows.make(len(seen.items), NAME_BYTES * len(seen.items), np.uint8),
        index.make(len(seen.items) * (lists == HASHTAGS)),
        displays.make(len(seen.items) * (lists == HASHTAGS)),
        bylines.make(len(seen.items) * (lists != HASHTAGS)),
        activity.make(users, config.replica_of(users)),
        np.zeros(NEWEST, np.int32),
        tally("added", "longest"),
    )


@inline
def row_of(store: ItemStore, item: int) -> int:
    """By which a lane's tables of items are indexed."""
    return cache.find(store.visibility.cache, item)


@inline
def likely_row(store: ItemStore, item: int) -> int:
    return cache.likely_row(store.visibility.cache, item)


@inline
def item_in(store: ItemStore, row: int) -> int:
    return store.visibility.cache.entries[row].slot


@inline
def vacated(store: ItemStore) -> int:
    """The row that the current change has taken from its item, or ABSENT."""
    return cache.vacated(store.visibility.cache)


@inline
def look_ahead(store: ItemStore, tick: Tick, at: int, lists: int) -> None:
    """Every lane follows every use, and would spend most of that time waiting for memory."""
    items, users = store.visibility.cache, store.activity.cache
    far, near = upcoming(tick, at)
    prefetch(tick.moments, far.moment)
    if far.lists == lists and is_use(far):
        prefetch(tick.labels, far.label)
        cache.prefetch_slot(users, far.user)
        cache.prefetch_slot(items, far.item)
        for back in range(CONTEXT):
            cache.prefetch_slot(items, far.before[back])
    if near.lists == lists and is_use(near):
        row = visibility.prefetch_label(store.visibility, near.item)
        prefetch(tick.text, tick.moments[near.moment].start)
        prefetch(tick.text, near.text)
        prefetch(store.names.spans, row)
        if lists == HASHTAGS:
            prefetch(store.displays.votes, row)
        else:
            prefetch(store.bylines.authors.spans, row)
            prefetch(store.bylines.hashtags.spans, row)
            prefetch(store.visibility.hashtags.spans, row)
        user = cache.prefetch_row(users, near.user)
        prefetch(store.activity.latest, user)
        prefetch(store.activity.names.spans, user)


@inline
def apply(store: ItemStore, policy: Policy, tick: Tick, change: Record, dead_items: Array) -> None:
    is_new, text = visibility.apply(store.visibility, policy, tick, change), tick.text
    if vacated(store) != ABSENT:
        rows.clear(store.names, vacated(store))
    if policy.lists == HASHTAGS:
        displays.apply(store.displays, store.visibility.cache, tick, change)
    else:
        bylines.apply(store.bylines, store.visibility.cache, tick, change)
    if change.op == Op.RELIST or (change.op == Op.ADOPT and is_new):
        store.newest[store.counts[0].added % NEWEST] = change.item
        store.counts[0].added += 1
    if change.op == Op.CREDIT:
        _name(store, store.activity.names, activity.take_up(store.activity, tick, change), text, change.text)
    elif is_use(change) and not change.recount:
        _name(store, store.names, row_of(store, change.item), text, change.text)
        user = activity.take_up(store.activity, tick, change)
        if not rows.size(store.activity.names, user):
            _name(store, store.activity.names, user, text, after(text, tick.moments[change.moment].start))
    elif change.op != Op.NEIGHBOURS and change.op != Op.CLOCK:
        activity.apply(store.activity, change, dead_items)


@inline
def _name(store: ItemStore, names: Rows, row: int, text: Array, start: int) -> None:
    if rows.size(names, row):
        rows.touch(names, row)
    else:
        name = string_at(text, start)
        size = escaped_size(name)
        put_escaped(rows.resize(names, row, size), 0, name)
        store.counts[0].longest = max(store.counts[0].longest, size)


@inline
def name_of(store: ItemStore, item: int) -> Array:
    return rows.of(store.names, row_of(store, item))


@inline
def display_of(store: ItemStore, item: int) -> Array:
    spelled = displays.commonest(store.displays, row_of(store, item))
    return spelled if len(spelled) else name_of(store, item)


@inline
def has_prefix(moment: Record) -> bool:
    return moment.draft and moment.details > 0


@routine
def begins_with(store: ItemStore, item: int, text: Array, prefix: int) -> bool:
    """Whether a name begins as the string at `prefix` does, whatever the accents."""
    name, at = name_of(store, item), 0
    while text[prefix] != SEPARATOR:
        wanted, prefix = letter_at(text, prefix)
        found = 0
        while wanted and not found and at < len(name):
            found, at = letter_at(name, at + (name[at] == ord("\\")))
        if found != wanted:
            return False
    return True


@inline
def fits(store: ItemStore, item: int, text: Array, moment: Record) -> bool:
    return not has_prefix(moment) or begins_with(store, item, text, moment.end)


@inline
def may_list(store: ItemStore, policy: Policy, reader: Reader, item: int) -> bool:
    return len(name_of(store, item)) > 0 and visibility.may_list(store.visibility, policy, reader, item)
