"""A similarity graph that is kept in a file, and how stages take it in."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from xxhash import xxh3_128

from operators.messages.tick import BOTH, CHANGE, EDGE, MOMENT, Op, Tick
from operators.native.kernel import Array, kernel
from operators.native.tables import catalog
from operators.native.tables.catalog import Catalog
from operators.native.tables.keys import after, key_at, keys_in
from operators.runtime import arrayfile
from schemas.config import Capacity
from schemas.errors import NearcastError

FORMAT = arrayfile.Format("similarity graph", 1)
_TYPES = {"names": np.uint8, "degrees": np.int32, "neighbours": np.int32, "similarities": np.float32}


class StoredGraph(NamedTuple):
    """Users are numbered in the order of their names, and have those slots in a job."""

    names: Array  # UTF-8, each ended by a zero byte.
    degrees: Array  # By user: how many of the edges are theirs.
    neighbours: Array  # By edge. A user's most similar neighbour comes first.
    similarities: Array

    @property
    def fingerprint(self) -> str:
        digest = xxh3_128()
        for array in self:
            digest.update(array.data)
        return digest.hexdigest()

    def tick(self) -> Tick:
        """The changes that give every user their neighbours, each at a moment of that user."""
        tick, keys = as_tick(self.degrees, self.neighbours, self.similarities), keys_in(self.names)
        moments, users = np.zeros(len(tick.changes), MOMENT), tick.changes["user"]
        moments["user"], moments["user_key"], tick.changes["moment"] = (
            users,
            keys[users],
            np.arange(len(users)),
        )
        return tick._replace(moments=moments)


def save(graph: StoredGraph, path: Path) -> None:
    arrayfile.save(path, FORMAT, graph._asdict(), {"content": graph.fingerprint})


def load(path: Path) -> StoredGraph:
    """Map a built graph. Kernels check no bounds, so a damaged one must not get through."""
    arrays, metadata, _ = arrayfile.load(path, FORMAT)
    if {name: array.dtype.type for name, array in arrays.items()} == _TYPES:
        graph = StoredGraph(**arrays)
        if graph.fingerprint == metadata.get("content"):
            return graph
    raise NearcastError(f"{path} is damaged: copy or build it again")


def check_room(graph: StoredGraph, capacity: Capacity) -> None:
    """Refuse a graph of which a stage would have to drop a part."""
    busiest = max(graph.degrees.max(initial=0), np.bincount(graph.neighbours).max(initial=0))
    needed = {
        "users": len(graph.degrees) * 8 // 7 + 1,  # Its users are never evicted, and others need slots too.
        "edges": max(len(graph.neighbours), 4 * int(busiest) + 4),
    }
    for name, size in needed.items():
        if size > getattr(capacity, name):
            raise NearcastError(
                f"the graph has {len(graph.degrees):,} users and {len(graph.neighbours):,} edges: "
                f"set capacity.{name} to at least {size}"
            )


def as_tick(degrees: Array, neighbours: Array, similarities: Array) -> Tick:
    """The changes that give every user their neighbours."""
    users = np.flatnonzero(degrees)
    changes, edges = np.zeros(len(users), CHANGE), np.zeros(len(neighbours), EDGE)
    changes["op"], changes["lists"], changes["user"] = Op.NEIGHBOURS, BOTH, users
    changes["item"] = degrees[users]
    changes["text"] = np.cumsum(changes["item"]) - changes["item"]
    edges["id"], edges["similarity"] = neighbours, similarities
    return Tick(np.zeros(1, MOMENT), changes, np.zeros(0, np.uint8), edges)


@kernel
def pin_users(users: Catalog, names: Array) -> None:
    """Give the graph's users the first slots of an empty catalog, for good."""
    start = 0
    while start < len(names):
        catalog.pin(users, key_at(names, start))
        start = after(names, start)
