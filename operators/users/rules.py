"""Blocks, mutes, approvals and the flags of accounts, each with the time when it was last made or lifted.

The later time wins, whatever the order of arrival. A rule in force is never evicted. A lifted one
stays until its room is needed, so an eviction can only let a late rule hide too much.
"""

from typing import NamedTuple

import numpy as np

from operators.messages.tick import EVERYBODY, Rule
from operators.native.intrinsics import clear_record
from operators.native.kernel import Array, inline, routine
from operators.native.tables import catalog, index
from operators.native.tables.catalog import Catalog
from operators.native.tables.index import NONE, Index
from operators.native.tables.keys import NO_KEY, mix
from operators.native.tables.records import record, tally, zeros
from operators.users.moderation.blocks import key_of

_ENTRY = record(holder=np.int64, target=np.int64, time=np.int64, kind=np.uint8, in_force=np.bool_)
_ANY = 0  # The kind of an entry that only says that its holder has others.


class Rules(NamedTuple):
    catalog: Catalog
    entries: Array
    events: Index  # The same slots by holder and event id, which an undo names.
    counts: Array


def make(capacity: int) -> Rules:
    return Rules(
        catalog.make(capacity), zeros(capacity, _ENTRY), index.make(capacity), tally("in_force", "refused")
    )


@inline
def find(rules: Rules, holder: int, kind: int, target: int) -> int:
    return catalog.find(rules.catalog, key_of(holder, kind, target))


@inline
def has_any(rules: Rules, holder: int) -> bool:
    return find(rules, holder, _ANY, NO_KEY) != NONE


@inline
def _says(rules: Rules, kind: Rule, account: int) -> bool:
    slot = find(rules, EVERYBODY, kind.value, account)
    return slot != NONE and rules.entries[slot].in_force


@inline
def bars(rules: Rules, account: int) -> bool:
    """Whether an account counts for nothing."""
    return rules.counts[0].in_force > 0 and (
        _says(rules, Rule.ACCOUNT, account)
        or _says(rules, Rule.INACTIVE, account)
        or _says(rules, Rule.CONFIGURED, account)
    )


@routine
def declare(rules: Rules, holder: int, kind: int, target: int, in_force: bool, time: int) -> bool:
    """Make or lift a rule, and return whether that may be news to the later stages."""
    slot = find(rules, holder, kind, target)
    was = slot != NONE and rules.entries[slot].in_force
    if slot != NONE and time < rules.entries[slot].time:
        return False
    if not was and not _has_room(rules, holder):
        rules.counts[0].refused += in_force
        return not in_force
    if catalog.room(rules.catalog) < 2:
        _sweep(rules)
    if holder != EVERYBODY:
        _enter(rules, holder, _ANY, NO_KEY, True, time)
    _enter(rules, holder, kind, target, in_force, time)
    return slot == NONE or was != in_force


@inline
def _has_room(rules: Rules, holder: int) -> bool:
    """The last sixteenth is for everybody's rules, so that users cannot crowd out moderation."""
    capacity = len(rules.entries)
    return rules.counts[0].in_force + 2 <= capacity - capacity // (64 if holder == EVERYBODY else 16)


@routine
def _enter(rules: Rules, holder: int, kind: int, target: int, in_force: bool, time: int) -> None:
    slot = catalog.pin(rules.catalog, key_of(holder, kind, target))
    entry = rules.entries[slot]
    rules.counts[0].in_force += in_force - entry.in_force
    entry.holder, entry.target, entry.kind, entry.in_force = holder, target, kind, in_force
    entry.time = max(entry.time, time)
    if not in_force:
        catalog.unpin(rules.catalog, slot)


@routine
def name(rules: Rules, slot: int, id_key: int) -> None:
    """Note which event made a rule."""
    key = mix(rules.entries[slot].holder, id_key)
    if index.find(rules.events, key) == NONE:
        index.remove(rules.events, slot)
        index.put(rules.events, slot, key)


@inline
def made_by(rules: Rules, holder: int, id_key: int) -> int:
    return index.find(rules.events, mix(holder, id_key))


@routine
def erase(rules: Rules, slot: int) -> None:
    entry = rules.entries[slot]
    rules.counts[0].in_force -= entry.in_force
    clear_record(entry)
    index.remove(rules.events, slot)
    catalog.release(rules.catalog, slot)


@routine
def _sweep(rules: Rules) -> None:
    idle = catalog.idle_until(rules.catalog, 2)
    for slot in range(catalog.top(rules.catalog)):
        if catalog.evict(rules.catalog, slot, idle):
            erase(rules, slot)
