"""Items that go together: what people took up next, after each item.

related(i) = Σ over the user's latest items j of  weight(j → i) / (Σ weight(j → ·) + 3) / (1, 2 or 3)
"""

from operators.fusion.context import Context
from operators.fusion.output import item_store
from operators.fusion.output.item_store import ItemStore
from operators.fusion.sources import signals
from operators.fusion.sources.signals import Query
from operators.fusion.sources.source import DRAFTS, FEEDS, Signal, Source, Squash
from operators.messages.tick import CONTEXT, Op
from operators.native.intrinsics import prefetch
from operators.native.kernel import Record, f32, inline
from operators.native.tables import rows, tops
from operators.native.tables.cache import ABSENT
from operators.native.tables.index import NONE
from operators.native.tables.rows import Rows
from operators.users.moderation import visibility
from schemas.config import Config

_KEPT = 32
_PRIOR_WEIGHT = f32(3)  # An item with few successors says little.
_FADING = f32(0.995)  # For each newcomer to a full row, so that old successors can be displaced.


def _make(config: Config, lists: int) -> Rows:
    return tops.make(visibility.live_items(config, lists) + 1, config.capacity.history)


@inline
def _gather(successors: Rows, context: Context, query: Query) -> None:
    if query.reader == NONE:
        return
    latest = rows.last(context.readers.interactions.taken, query.reader, CONTEXT)
    for entry in latest:
        rows.prefetch_cells(successors, item_store.row_of(context.store, entry.id))
    for back in range(len(latest)):
        before = item_store.row_of(context.store, latest[len(latest) - 1 - back].id)
        whole = _PRIOR_WEIGHT + tops.total(successors, before)
        signals.add_weighted(query, 0, rows.of(successors, before), f32(1) / (whole * f32(1 + back)))


@inline
def _look_ahead(successors: Rows, context: Context, use: Record, row: int) -> None:
    prefetch(successors.spans, row)
    for back in range(CONTEXT if use.op == Op.ADOPT else 0):
        prefetch(successors.spans, _row_before(context.store, use, back))


@inline
def _look_closer(successors: Rows, context: Context, use: Record, row: int) -> None:
    for back in range(CONTEXT if use.op == Op.ADOPT else 0):
        rows.prefetch_cells(successors, _row_before(context.store, use, back))


@inline
def _apply(successors: Rows, context: Context, change: Record, reader: int) -> None:
    store = context.store
    if item_store.vacated(store) != ABSENT:
        rows.clear(successors, item_store.vacated(store))
    if (change.op == Op.ADOPT or change.op == Op.UNDO) and change.weight == 0:
        for back in range(CONTEXT - 1, -1, -1):
            before = _row_before(store, change, back)
            if before != ABSENT and change.op == Op.UNDO:
                tops.take_back(successors, before, change.item, f32(1) / f32(1 + back))
            elif before != ABSENT:
                tops.count(successors, before, change.item, f32(1) / f32(1 + back), _KEPT, _FADING)
    elif change.op == Op.PURGE_ITEMS:
        rows.purge(successors, context.readers.interactions.dead_items)


@inline
def _row_before(store: ItemStore, change: Record, back: int) -> int:
    return item_store.row_of(store, max(0, change.before[back])) * (change.before[back] != NONE)


SOURCE = Source(
    "related",
    "related",
    (Signal("related", Squash(1 / 200, 0.3), prior=0.1, context=1, lift=0.7),),
    _gather,
    _make,
    _apply,
    look_ahead=_look_ahead,
    look_closer=_look_closer,
    tasks=FEEDS | DRAFTS,
)
