"""The users whom a fusion lane answers. Only that lane has their histories, follows and neighbours.

Only until the early examples are over does every lane follow every user, to learn from them.
"""

from typing import NamedTuple

import numpy as np

from operators.messages.tick import Op, Tick, is_use, upcoming
from operators.native.kernel import Array, Record, i64, inline
from operators.native.tables import cache
from operators.native.tables.cache import Cache
from operators.native.tables.index import NONE
from operators.native.tables.keys import key_at
from operators.native.tables.records import tally, zeros
from operators.users import interactions
from operators.users.interactions import Interactions
from operators.users.moderation.visibility import Policy
from schemas.config import Capacity

_FIRSTS = (Op.FOLLOW.value, Op.NEIGHBOURS.value)  # Besides a use, these may be a user's first change.


class Readers(NamedTuple):
    """A reader is a user's number in this lane, by which tables of the lane's own users are indexed."""

    cache: Cache  # It has room for all, so it never evicts.
    keys: Array
    interactions: Interactions
    counts: Array


def make(capacity: Capacity, lists: int) -> Readers:
    users = capacity.users
    return Readers(
        cache.make(users, users), zeros(users, np.int64), interactions.make(capacity, lists), tally("closed")
    )


@inline
def find(readers: Readers, user: int) -> int:
    """The reader, or NONE if the user is another lane's or has done nothing."""
    return NONE if user == NONE else i64(cache.find(readers.cache, user)) - 1


@inline
def look_ahead(readers: Readers, tick: Tick, at: int) -> None:
    coming = upcoming(tick, at)[1]
    if coming.op == Op.NEIGHBOURS or coming.op == Op.FOLLOW:
        cache.prefetch_slot(readers.cache, coming.user)


@inline
def is_early(readers: Readers, change: Record, moment: Record) -> bool:
    """Whether a query is a training example for every lane."""
    return moment.early and change.op == Op.TRAIN and not readers.counts[0].closed


@inline
def enter(readers: Readers, policy: Policy, tick: Tick, change: Record) -> int:
    """As `find`, for the user of a change that may be their first."""
    moment = tick.moments[change.moment]
    readers.counts[0].closed |= not moment.early and change.op != Op.EXCLUDE
    if change.op == Op.CREDIT:
        key = key_at(tick.text, change.text)
    elif change.user == moment.user and (is_use(change) or change.op in _FIRSTS):
        key = moment.user_key
    else:
        return find(readers, change.user)
    if key % policy.lanes != policy.lane and readers.counts[0].closed:
        return NONE
    reader = i64(cache.enter(readers.cache, change.user)[0]) - 1
    readers.keys[reader] = key
    return reader


@inline
def apply(readers: Readers, reader: int, change: Record, time: int) -> None:
    """Follow a change. Call it last: see `interactions.apply`."""
    if reader != NONE or Op.DROP_ITEM <= change.op <= Op.PURGE_USERS:
        interactions.apply_to(readers.interactions, reader, change, time)
    if reader != NONE and change.op == Op.DROP_USER:
        readers.keys[reader] = 0
        cache.release(readers.cache, change.user)
