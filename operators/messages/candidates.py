"""Scored candidates, on their way from the trends lanes to a user's fusion lane."""

from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from operators.messages.tick import Op, Tick, is_early, is_query, user_lane
from operators.native.kernel import Array, Record, inline, kernel
from operators.native.tables.records import Buffer, record
from operators.regions.treefile import MAX_DEPTH
from operators.runtime.stage import Batch

SPOT_LEVEL = MAX_DEPTH
LEVELS = MAX_DEPTH + 1  # The depths of the tree, then the square kilometre below a leaf.
TRAINING_K = 32  # A training example has the candidates of a list of this length.
_SPARE = 16


WHOLE = LEVELS


class Origin(IntEnum):
    """The part of the trends stage that scored some candidates."""

    REGIONS = 0  # The default model's mixture, or the whole of a published model of the location paper.
    PROPAGATION = 1
    FACTORS = 2  # A part of the REGIONS scores, sent to explain them.
    POPULARITY = 3
    RECENCY = 4


CANDIDATE = record(
    id=np.int32,
    score=np.float32,
    spot=np.uint8,  # The share of the score, out of 255, that comes from the spot,
    local=np.uint8,  # from below the first administrative level,
    national=np.uint8,  # and from the country and below.
    marks=np.uint8,
)
CROWD = 1  # Three accounts have just taken it up here.

TREND_LENGTH = 10
TREND_LIST = record(
    time=np.int64,  # Of the region's last use, to the hour. In a record that is due, the present.
    version=np.int64,
    losses=np.int64,  # It grows whenever a hashtag may have stopped trending there.
    region=np.int32,
    source=np.int32,
    size=np.int32,
    items=(np.int32, TREND_LENGTH),
    accounts=(np.int32, TREND_LENGTH),
    scores=(np.float32, TREND_LENGTH),
)
CROSSING = record(change=np.int32, region=np.int32, item=np.int32, trends=np.bool_)
"""A change makes a hashtag start or stop trending in a region."""

HEAD = record(
    change=np.int32,  # The query.
    start=np.int32,  # Its candidates from one origin.
    size=np.int32,
    origin=np.uint8,
    level=np.uint8,  # WHOLE, or the level whose part of those scores is sent to explain them.
    lists=np.uint8,
)


class Outbox(NamedTuple):
    """One row of each array for each fusion lane, and a last one for what all of them get."""

    heads: Array
    candidates: Array
    counts: Array


class Inbox(NamedTuple):
    """All lanes' candidates, with the heads in order of their queries."""

    heads: Array
    candidates: Array
    crossings: Array  # In order of their changes.


@inline
def wanted(change: Record, moment: Record) -> int:
    """How many candidates a query needs, for fusion to have a choice."""
    k = moment.k if change.op == Op.ASK else TRAINING_K
    return (max(k, TRAINING_K) if moment.draft else k) + _SPARE


class Sender:
    """Keeps the space of an Outbox."""

    def __init__(self, lanes: int, models: int = 2) -> None:
        self._lanes, self._models = lanes, models
        self._heads, self._candidates = Buffer(HEAD), Buffer(CANDIDATE)

    def outbox(self, tick: Tick, extra: int) -> Outbox:
        """Room for what each model sends for every query, and `extra` more candidates for each."""
        rows = self._lanes + 1
        heads, candidates = _room(tick, self._lanes, self._models, extra, np.zeros((2, rows), np.int64))
        return Outbox(
            self._heads.take(rows * heads).reshape(rows, -1),
            self._candidates.take(rows * candidates).reshape(rows, -1),
            np.zeros(rows, record(heads=np.int64, candidates=np.int64)),
        )


@inline
def _row(change: Record, moment: Record, lanes: int) -> int:
    return lanes if is_early(change, moment) else user_lane(moment, lanes)


@kernel
def _room(tick: Tick, lanes: int, models: int, extra: int, needed: Array) -> tuple[int, int]:
    """The most heads and candidates that one fusion lane may get."""
    most_heads = most_candidates = 0
    for change in tick.changes:
        if is_query(change) and change.lists:
            moment = tick.moments[change.moment]
            lane, heads = _row(change, moment, lanes), 1 + models * (1 + LEVELS * moment.explain)
            needed[0, lane] += heads
            needed[1, lane] += heads * wanted(change, moment) + extra
            most_heads, most_candidates = (
                max(most_heads, needed[0, lane]),
                max(most_candidates, needed[1, lane]),
            )
    return most_heads, most_candidates


NOTHING: Batch = {
    "heads": np.zeros(0, HEAD),
    "candidates": np.zeros(0, CANDIDATE),
    "trends": np.zeros(0, TREND_LIST),
    "crossings": np.zeros(0, CROSSING),
    "present": np.zeros(1, np.int64),  # Before the tick.
}
"""The columns that a trends lane sends to each fusion lane."""


_NO_BYTES = np.zeros(0, np.uint8)


def batches(outbox: Outbox, common: Batch) -> list[Batch]:
    *own, for_all = [
        common | {"heads": heads[:head_count], "candidates": candidates[:count]}
        for heads, candidates, (head_count, count) in zip(*outbox[:2], outbox.counts.tolist(), strict=True)
    ]
    return [_with(batch, for_all) for batch in own] if len(for_all["heads"]) else own


def _with(batch: Batch, more: Batch) -> Batch:
    heads = _joined([batch, more], "heads")
    heads["start"][len(batch["heads"]) :] += len(batch["candidates"])
    return batch | {"heads": heads, "candidates": _joined([batch, more], "candidates")}


@inline
def send(outbox: Outbox, tick: Tick, at: int, lists: int, part: tuple[int, int], size: int) -> Array:
    """Return `size` candidates of an origin and a level for the query at change `at`, to be filled."""
    lane = _row(tick.changes[at], tick.moments[tick.changes[at].moment], len(outbox.counts) - 1)
    counts = outbox.counts[lane]
    head = outbox.heads[lane, counts.heads]
    head.change, head.start, head.size, head.lists = at, counts.candidates, size, lists
    head.origin, head.level = part
    counts.heads += 1
    counts.candidates += size
    return outbox.candidates[lane][head.start : head.start + size]


def _joined(inputs: Sequence[Batch], name: str, out: Array | None = None) -> Array:
    """As bytes, since NumPy copies records field by field."""
    parts = [batch[name].view(np.uint8) for batch in inputs if len(batch[name])] or [_NO_BYTES]
    return np.concatenate(parts, out=None if out is None else out.view(np.uint8)).view(NOTHING[name].dtype)


def receive(inputs: Sequence[Batch], buffer: Buffer) -> Inbox:
    sizes = [len(batch["candidates"]) for batch in inputs]
    heads, crossings = _joined(inputs, "heads"), _joined(inputs, "crossings")
    heads["start"] += np.repeat(np.cumsum(sizes) - sizes, [len(batch["heads"]) for batch in inputs])
    # Trends come first within a query, whichever lane sent them.
    order = np.argsort(2 * heads["change"] + (heads["origin"] == Origin.PROPAGATION), kind="stable")
    return Inbox(
        heads.take(order),
        _joined(inputs, "candidates", buffer.take(sum(sizes))),
        crossings.take(np.argsort(crossings["change"], kind="stable")),
    )


@inline
def heads_for(heads: Array, at: int) -> Array:
    """Those of the query at change `at`, among heads that are in order of their queries."""
    low, high = 0, len(heads)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if heads[middle].change < at else (low, middle)
    while high < len(heads) and heads[high].change == at:
        high += 1
    return heads[low:high]


@inline
def candidates_of(inbox: Inbox, head: Record) -> Array:
    return inbox.candidates[head.start : head.start + head.size]
