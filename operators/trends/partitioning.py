"""Which lane counts which region.

A lane owns whole subtrees from the first administrative level down, as one country can be most
of a stream. Every lane has a replica of the levels above, so it sees a query's whole path.
"""

from typing import NamedTuple

import numpy as np

from operators.messages.candidates import LEVELS, SPOT_LEVEL
from operators.messages.event_columns import NO_SPOT
from operators.native.kernel import Array, Record, inline
from operators.native.tables.index import NONE
from operators.native.tables.keys import mix
from operators.regions.tree import RegionTree

OWNED_DEPTH = 3


class Partitioning(NamedTuple):
    parent: Array
    depth: Array
    lane: int
    lanes: int


def make(tree: RegionTree, lane: int, lanes: int) -> Partitioning:
    return Partitioning(tree.parent, tree.depth, lane, lanes)


def new_path() -> Array:
    return np.zeros(LEVELS, np.int64)


@inline
def subtree(partitioning: Partitioning, node: int) -> int:
    """The top of the subtree that has the node, or the node itself if it is above them all."""
    while partitioning.depth[node] > OWNED_DEPTH:
        node = partitioning.parent[node]
    return node


@inline
def replicated(partitioning: Partitioning, node: int) -> int:
    """The last node on the way down to `node` that every lane counts."""
    top = subtree(partitioning, node)
    return top if partitioning.depth[top] < OWNED_DEPTH else partitioning.parent[top]


@inline
def owner(partitioning: Partitioning, moment: Record) -> int:
    """The lane that answers for the moment. Those above the owned levels are spread over all."""
    node = subtree(partitioning, moment.region)
    key = node if partitioning.depth[node] == OWNED_DEPTH else moment.spot or moment.user_key
    return mix(key, 0) % partitioning.lanes


@inline
def owns(partitioning: Partitioning, moment: Record) -> bool:
    return owner(partitioning, moment) == partitioning.lane


@inline
def publishes(partitioning: Partitioning, node: int) -> bool:
    return mix(subtree(partitioning, node), 0) % partitioning.lanes == partitioning.lane


@inline
def first_published(partitioning: Partitioning, node: int) -> int:
    """The first node on the way up from `node` that this lane publishes, or NONE."""
    while node != NONE and not publishes(partitioning, node):
        node = partitioning.parent[subtree(partitioning, node)]
    return node


@inline
def next_published(partitioning: Partitioning, node: int) -> int:
    above = partitioning.parent[node]
    return above if partitioning.depth[node] > OWNED_DEPTH else first_published(partitioning, above)


@inline
def deepest(partitioning: Partitioning, node: int) -> int:
    """The last node on the way down to `node` that this lane counts."""
    return node if publishes(partitioning, node) else replicated(partitioning, node)


@inline
def trace(partitioning: Partitioning, node: int, spot: int, path: Array) -> None:
    """Fill `path`, by level, with the places from the root down to these two, and NONE elsewhere.

    A place is a node of the tree, or at SPOT_LEVEL a number above all nodes.
    """
    for level in range(LEVELS):
        path[level] = NONE
    for level in range(partitioning.depth[node], -1, -1):
        path[level], node = node, partitioning.parent[node]
    if spot != NO_SPOT:
        path[SPOT_LEVEL] = len(partitioning.parent) + spot
