"""Who follows whom."""

import numpy as np

from operators.messages.tick import Op, followed_of
from operators.native.kernel import Array, Record, inline
from operators.native.tables import rows
from operators.native.tables.index import NONE
from operators.native.tables.records import record
from operators.native.tables.rows import Rows
from schemas.config import Capacity

MAX_PER_USER = 10_000
_FOLLOW = record(id=np.int32, mark=np.int32)  # The mark is from the event's id, which an undo names.


def make(capacity: Capacity) -> Rows:
    return rows.make(capacity.users, capacity.follows, _FOLLOW)


@inline
def apply(follows: Rows, owner: int, change: Record, dead_users: Array) -> None:
    """`owner` has the row of the change's user, or is NONE if this table has none."""
    if change.op == Op.PURGE_USERS:
        rows.purge(follows, dead_users)
    if owner == NONE:
        return
    if change.op == Op.FOLLOW or change.op == Op.UNFOLLOW:
        rows.discard(follows, owner, followed_of(change)[0])
    if change.op == Op.FOLLOW:
        follow = rows.push(follows, owner, MAX_PER_USER)
        follow.id, follow.mark = followed_of(change)
    elif change.op == Op.DROP_USER:
        rows.clear(follows, owner)
