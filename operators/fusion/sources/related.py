"""Items that go together: what people took up next, after each item.

related(i) = Σ over the user's latest items j of  weight(j → i) / (Σ weight(j → ·) + 3) / (1, 2 or 3)
"""

import numpy as np

from operators.fusion.context import Context
from operators.fusion.output import item_store
from operators.fusion.output.item_store import ItemStore
from operators.fusion.sources import signals
from operators.fusion.sources.signals import Query
from operators.fusion.sources.source import Signal, Source, Squash
from operators.messages.tick import CONTEXT, Op
from operators.native.intrinsics import prefetch
from operators.native.kernel import Record, f32, i32, i64, inline, routine
from operators.native.tables import rows
from operators.native.tables.cache import ABSENT
from operators.native.tables.index import NONE
from operators.native.tables.records import record
from operators.native.tables.rows import Rows
from operators.users.moderation import visibility
from schemas.config import Config

_KEPT = 32
_PRIOR_WEIGHT = f32(3)  # An item with few successors says little.
_ROUNDING = 0.01  # What is left of a weight that was taken back.
_SUCCESSOR = record(id=np.int32, weight=np.float32)
_FADING = f32(0.995)  # For each newcomer to a full row, so that old successors can be displaced.


def _make(config: Config, lists: int) -> Rows:
    return rows.make(visibility.live_items(config, lists) + 1, config.capacity.history, _SUCCESSOR)


@inline
def _gather(successors: Rows, context: Context, query: Query) -> None:
    if query.reader == NONE:
        return
    latest = rows.last(context.readers.interactions.taken, query.reader, CONTEXT)
    values = signals.column(query.signals, query.first_signal)
    for entry in latest:
        _prefetch(successors, item_store.row_of(context.store, entry.id))
    for back in range(len(latest)):
        before = item_store.row_of(context.store, latest[len(latest) - 1 - back].id)
        row, whole = rows.of(successors, before), _PRIOR_WEIGHT
        for at in range(len(row)):
            whole += row[at].weight
        positions, scale = signals.place(query, row), f32(1) / (whole * f32(1 + back))
        for at in range(len(positions)):
            values[positions[at]] += row[at].weight * scale


@inline
def _apply(successors: Rows, context: Context, change: Record, reader: int) -> None:
    store = context.store
    if item_store.vacated(store) != ABSENT:
        rows.clear(successors, item_store.vacated(store))
    if (change.op == Op.ADOPT or change.op == Op.UNDO) and change.weight == 0:
        for back in range(CONTEXT):
            _prefetch(successors, _row_before(store, change, back))
        for back in range(CONTEXT - 1, -1, -1):
            before = _row_before(store, change, back)
            if before != ABSENT and change.op == Op.UNDO:
                _take_back(successors, before, change.item, f32(1) / f32(1 + back))
            elif before != ABSENT:
                _count(successors, before, change.item, f32(1) / f32(1 + back))
    elif change.op == Op.PURGE_ITEMS:
        rows.purge(successors, context.readers.interactions.dead_items)


@inline
def _row_before(store: ItemStore, change: Record, back: int) -> int:
    return item_store.row_of(store, max(0, change.before[back])) * (change.before[back] != NONE)


@inline
def _prefetch(successors: Rows, row: int) -> None:
    span = successors.spans[row]
    for at in range(span.start, span.start + span.size, 8):
        prefetch(successors.cells, at)


@routine
def _take_back(successors: Rows, before: int, item: int, weight: float) -> None:
    at = rows.find(successors, before, item)
    if at != NONE:
        successor = rows.of(successors, before)[at]
        successor.weight -= weight
        if successor.weight < _ROUNDING:
            rows.remove(successors, before, at, 1)


@inline
def _count(successors: Rows, before: int, item: int, weight: float) -> None:
    row, found, weakest = rows.of(successors, before), i32(0), i64(2**62)
    for at in range(len(row)):  # Without branches: a weight's bits sort as the weight does.
        found = i32(found + (at + 1) * (row[at].id == item))
        weakest = min(weakest, i64(f32(row[at].weight).view(np.int32)) << 8 | at)
    if found:
        row[found - 1].weight += weight
        return
    if len(row) < _KEPT:
        successor = rows.push(successors, before, _KEPT)
    else:
        for at in range(len(row)):
            row[at].weight *= _FADING
        successor = row[weakest & 0xFF]
        rows.touch(successors, before)
    successor.id, successor.weight = item, weight


SOURCE = Source(
    "related",
    "related",
    (Signal("related", Squash(1 / 200, 0.3), prior=0.1, context=1),),
    _gather,
    _make,
    _apply,
)
