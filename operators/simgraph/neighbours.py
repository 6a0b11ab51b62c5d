"""Each user's most similar users, the nearest first."""

from operators.messages.tick import EDGE, Op, Tick, edges_of
from operators.native.kernel import Array, Record, inline
from operators.native.tables import rows
from operators.native.tables.index import NONE
from operators.native.tables.rows import Rows
from schemas.config import Capacity


def make(capacity: Capacity) -> Rows:
    return rows.make(capacity.users, capacity.edges, EDGE)


@inline
def link(graph: Rows, user: int, edges: Array) -> None:
    neighbours = rows.resize(graph, user, len(edges))
    for at in range(len(edges)):
        neighbours[at] = edges[at]


@inline
def apply(graph: Rows, owner: int, tick: Tick, change: Record, dead_users: Array) -> None:
    """As `follows.apply`. Call it before the interactions, whose purge clears `dead_users`."""
    if change.op == Op.PURGE_USERS:
        rows.purge(graph, dead_users)
    elif change.op == Op.NEIGHBOURS and owner != NONE:
        link(graph, owner, edges_of(tick, change))
    elif change.op == Op.DROP_USER and owner != NONE:
        rows.clear(graph, owner)
