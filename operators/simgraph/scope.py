"""Who may become a user's neighbour, and the search among them.

A user's first neighbours come from within two follow hops, or from all co-sharers if the user
follows nobody. Later searches depend on the update strategy.
"""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from operators.messages.tick import Tick
from operators.native.kernel import Array, Record, f32, inline, routine, u32, u64
from operators.native.tables import rows
from operators.native.tables.records import zeros
from operators.native.tables.rows import Rows
from operators.simgraph import neighbours, similarity
from operators.simgraph.similarity import Adoptions, Limits, Search
from operators.users import follows
from schemas.config import Capacity

SECOND_HOPS = 1 << 16  # Edges read beyond the first hop. Past it, each first hop gives its latest.
_CELLS_PER_JUMP = 32  # Reading this many in a row costs about as much as going to another row.


class Update(IntEnum):
    RECOMPUTE = 0  # Search as for the first neighbours.
    WEIGHTS = 1  # Search among the present neighbours.
    CROSSFOLD = 2  # Search within two hops on the similarity graph.
    NOTHING = 3


class Scope(NamedTuple):
    follows: Rows
    neighbours: Rows  # The graph so far.


class Walk(NamedTuple):
    """Scratch space. The first two arrays are all zero between searches."""

    reached: Array  # By user.
    weights: Array  # By item: what sharing it with the user adds to a similarity.
    users: Array


def make(capacity: Capacity) -> Scope:
    return Scope(follows.make(capacity), neighbours.make(capacity))


def make_walk(adoptions: Adoptions) -> Walk:
    users, items = len(adoptions.interactions.dead_users), len(adoptions.popularity)
    return Walk(zeros(users, np.bool_), zeros(items, f32), zeros(users + 1, np.int32))


@routine
def apply(scope: Scope, tick: Tick, change: Record, dead_users: Array) -> None:
    """Follow a change. Call it before the interactions, whose purge clears `dead_users`."""
    neighbours.apply(scope.neighbours, change.user, tick, change, dead_users)
    follows.apply(scope.follows, change.user, change, dead_users)


@routine
def find(
    adoptions: Adoptions,
    scope: Scope,
    limits: Limits,
    search: Search,
    walk: Walk,
    update: int,
    by_follows: bool,
    user: int,
    edges: Array,
) -> tuple[int, int]:
    """Write a user's neighbours to `edges`. Return how many, and the cells that were read."""
    own = rows.size(adoptions.interactions.taken, user)
    if own == 0:
        return 0, 0
    dead = adoptions.interactions.dead_users
    count = hops = 0
    if update != Update.RECOMPUTE:
        count, hops = _reach(scope.neighbours, dead, walk, user, update == Update.CROSSFOLD)
        if count == 0:
            return 0, hops
    elif by_follows:
        count, hops = _reach(scope.follows, dead, walk, user, True)
    read = _cost_by_candidate(adoptions, limits, walk, user, count) if count else 0
    if read:
        found = _compare(adoptions, search, walk, user, count)
    elif count:
        found, read = similarity.gather(adoptions, limits, search, user, walk.reached)
    else:
        found, read = similarity.gather(adoptions, limits, search, user, None)
    for other in walk.users[:count]:
        walk.reached[other] = False
    return similarity.nearest(limits, search, found, edges), hops + read + own


@routine
def _reach(links: Rows, dead: Array, walk: Walk, user: int, two_hops: bool) -> tuple[int, int]:
    """List and mark who is within one or two hops. Return how many, and the links that were read."""
    walk.reached[user] = True
    count = beyond = 0
    for near in rows.of(links, user):
        if not dead[near.id]:
            count = _add(walk, near.id, count)
    first = count
    if two_hops and first:
        for at in range(first):
            beyond += rows.size(links, walk.users[at])
        each = SECOND_HOPS if beyond <= SECOND_HOPS else SECOND_HOPS // first
        for at in range(first):
            further = rows.last(links, walk.users[at], each)
            for step in range(len(further)):
                count = _add(walk, further[step].id, count)
    walk.reached[user] = False
    return count, first + min(beyond, SECOND_HOPS)


@inline
def _add(walk: Walk, other: int, count: int) -> int:
    walk.users[u64(count)] = other
    count += not walk.reached[u32(other)]
    walk.reached[u32(other)] = True
    return count


@inline
def _cost_by_candidate(adoptions: Adoptions, limits: Limits, walk: Walk, user: int, count: int) -> int:
    """The cells that the candidates' own items take to read, or 0 if it is better to read co-sharers.

    The candidates' items give an exact result however viral a post is, but they lie scattered in memory.
    """
    own, pairs, cells = rows.of(adoptions.interactions.taken, user), 0, 0
    exact = len(own) <= limits.items
    for entry in own:
        pairs += adoptions.popularity[entry.id]
        exact &= adoptions.popularity[entry.id] <= limits.adopters
    if exact and pairs <= _CELLS_PER_JUMP * count:
        return 0
    for other in walk.users[:count]:
        cells += rows.size(adoptions.interactions.taken, other)
    return cells if cells <= min(pairs if exact else cells, limits.items * limits.adopters) else 0


@inline
def _compare(adoptions: Adoptions, search: Search, walk: Walk, user: int, count: int) -> int:
    """As `similarity.gather`, for the users that `walk` lists."""
    taken, found = adoptions.interactions.taken, 0
    own = rows.of(taken, user)
    for entry in own:
        if adoptions.popularity[entry.id] > 1:
            walk.weights[entry.id] = 1 / np.log1p(adoptions.popularity[entry.id])
    for other in walk.users[:count]:
        theirs, weight, common = rows.of(taken, other), f32(0), 0
        for at in range(len(theirs)):
            gain = walk.weights[u32(theirs[at].id)]
            weight += gain
            common += gain > 0
        if common:
            search.users[found], search.similarity[found] = other, weight / (len(own) + len(theirs) - common)
            found += 1
    for entry in own:
        walk.weights[entry.id] = 0
    return found
