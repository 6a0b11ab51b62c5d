"""The users most similar to one user.

    sim(u, v) = Σ over i in L[u] ∩ L[v] of 1 / ln(1 + pop(i)), divided by |L[u] ∪ L[v]|

A search reads a user's latest items and each item's latest adopters, up to set limits, so that
neither a heavy user nor a viral post makes it slow. Within those limits it is exact.
"""

from typing import NamedTuple

import numpy as np

from operators.messages.tick import Op
from operators.native.kernel import Array, Record, f32, inline, routine, u32, u64
from operators.native.tables import ranking, rows
from operators.native.tables.records import record, zeros
from operators.native.tables.rows import Rows
from operators.users import interactions
from operators.users.interactions import Interactions
from schemas.config import Capacity, GraphConfig


class Limits(NamedTuple):
    items: int
    adopters: int
    neighbours: int
    threshold: float


class Adoptions(NamedTuple):
    """Users and items, both ways round."""

    interactions: Interactions
    adopters: Rows  # By item, the latest last.
    popularity: Array


class Search(NamedTuple):
    """Scratch space for one search at a time."""

    overlap: Array  # By user. All zero between searches.
    users: Array
    similarity: Array
    chosen: Array
    best: Array
    keys: Array
    order: Array


def configured(graph: GraphConfig) -> Limits:
    return Limits(graph.search, graph.search, graph.neighbours, graph.threshold)


def make(capacity: Capacity, lists: int) -> Adoptions:
    items = interactions.item_capacity(capacity, lists)
    adopters = rows.make(items, capacity.history, record(id=np.int32))
    return Adoptions(interactions.make(capacity, lists), adopters, zeros(items, np.int32))


def make_search(users: int, limits: Limits) -> Search:
    most, kept = min(users, limits.items * limits.adopters) + 1, limits.neighbours + ranking.PADDING
    return Search(
        zeros(users, record(weight=f32, items=np.int32)),
        np.zeros(most, np.uint32),
        np.zeros(most, f32),
        np.zeros(most + 1, np.int32),
        np.zeros(kept, f32),
        np.zeros(kept, np.int64),
        np.zeros(kept, np.int32),
    )


@routine
def apply(adoptions: Adoptions, limits: Limits, change: Record, time: int) -> None:
    op, adopters = change.op, adoptions.adopters
    if op == Op.ADOPT or op == Op.CREDIT:
        rows.push(adopters, change.item, 2 * limits.adopters).id = change.user
        adoptions.popularity[change.item] += 1
    elif op == Op.UNDO:
        rows.discard(adopters, change.item, change.user)
        adoptions.popularity[change.item] -= 1
    elif op == Op.DROP_ITEM:
        rows.clear(adopters, change.item)
        adoptions.popularity[change.item] = 0
    elif op == Op.DROP_USER:
        for entry in rows.of(adoptions.interactions.taken, change.user):
            rows.discard(adopters, entry.id, change.user)
    elif op == Op.PURGE_USERS:
        rows.purge(adopters, adoptions.interactions.dead_users)
    interactions.apply(adoptions.interactions, change, time)


@inline
def gather(
    adoptions: Adoptions, limits: Limits, search: Search, user: int, allowed: Array | None
) -> tuple[int, int]:
    """List in `search` who shares an item with `user`. Return how many, and the pairs that were read."""
    found = pairs = 0
    for entry in rows.last(adoptions.interactions.taken, user, limits.items):
        if adoptions.popularity[entry.id] < 2:
            continue
        weight = f32(1 / np.log1p(adoptions.popularity[entry.id]))
        adopters = rows.last(adoptions.adopters, entry.id, limits.adopters)
        pairs += len(adopters)
        for at in range(len(adopters)):
            other = u32(adopters[at].id)
            if allowed is not None and not allowed[other]:
                continue
            overlap = search.overlap[other]
            search.users[u64(found)] = other
            found += overlap.items == 0
            overlap.weight += weight
            overlap.items += 1
    taken, own = adoptions.interactions.taken, rows.size(adoptions.interactions.taken, user)
    for at in range(found):
        other = search.users[at]
        overlap = search.overlap[other]
        union = own + max(0, rows.size(taken, other) - overlap.items)
        search.similarity[at] = overlap.weight / f32(union) * f32(other != user)
        overlap.weight = overlap.items = 0
    return found, pairs


@inline
def nearest(limits: Limits, search: Search, found: int, edges: Array) -> int:
    """Write the most similar of the gathered users to `edges`, best first, and return how many."""
    size = ranking.choose(search.similarity[:found], limits.neighbours, search.chosen)
    for at in range(size):
        search.best[at] = search.similarity[search.chosen[at]]
    ranking.sort(search.best[:size], search.order, search.keys)
    for rank in range(size):
        at = search.order[rank]
        if search.best[at] <= limits.threshold:
            return rank
        edges[rank].id, edges[rank].similarity = search.users[search.chosen[at]], search.best[at]
    return size
