"""One growable list for each owner, all in one pool of cells."""

from typing import Any, NamedTuple

import numpy as np

from operators.native.intrinsics import LINE_BYTES, clear_range, prefetch, slide
from operators.native.kernel import Array, Record, inline, routine, u32, u64
from operators.native.tables.index import NONE
from operators.native.tables.records import record, tally, zeros

_SPAN = record(start=np.int32, size=np.int32, room=np.int32, touched=np.float32)
_BLOCK = record(owner=np.int32, start=np.int32)
_FIRST_LIMIT = 2**15
_SLACK = 32  # Readers may run this far past a row.


class Rows(NamedTuple):
    """A row that outgrows its room moves to the end of the pool. A used-up pool is compacted.

    If it then holds more than its capacity, the rows that were written longest ago are emptied.
    A row may hold a quarter of the capacity at most. A view is valid until any row next grows.
    """

    spans: Array  # By owner.
    cells: Array
    blocks: Array  # Every allocation since the last compaction, in pool order.
    counts: Array


def make(owners: int, capacity: int, cell: Any) -> Rows:
    capacity = min(capacity, 2**29)  # Positions are 32 bits.
    counts = tally("end", "packed", "blocks", "clock", "evicted")
    blocks = zeros(min(8 * owners, 2 * capacity), _BLOCK)
    return Rows(zeros(owners, _SPAN), zeros(2 * capacity + _SLACK, cell), blocks, counts)


@inline
def size(rows: Rows, owner: int) -> int:
    return rows.spans[owner].size


@inline
def longest(rows: Rows, limit: int) -> int:
    """`limit`, or the most that a row may hold if that is less."""
    return min(limit, len(rows.cells) // 8)


@inline
def of(rows: Rows, owner: int) -> Array:
    span = rows.spans[owner]
    return rows.cells[span.start : span.start + span.size]


@inline
def last(rows: Rows, owner: int, count: int) -> Array:
    span = rows.spans[owner]
    return rows.cells[span.start + max(0, span.size - count) : span.start + span.size]


@inline
def prefetch_last(rows: Rows, owners: Array, count: int) -> None:
    """Start loading the last `count` cells of the row of each `id` in `owners`."""
    for at in range(len(owners)):
        prefetch(rows.spans, owners[at].id)
    for at in range(len(owners)):
        span = rows.spans[u32(owners[at].id)]
        prefetch(rows.cells, span.start + span.size - 1)
        prefetch(rows.cells, span.start + max(0, span.size - count))


@inline
def prefetch_cells(rows: Rows, owner: int) -> None:
    """Start loading a short row."""
    span = rows.spans[owner]
    for at in range(span.start, span.start + span.size, LINE_BYTES // rows.cells.itemsize):
        prefetch(rows.cells, at)


@inline
def find(rows: Rows, owner: int, id: int) -> int:
    """The position in the row of the last cell with this `id`, or NONE."""
    cells = of(rows, owner)
    for at in range(len(cells) - 1, -1, -1):
        if cells[u64(at)].id == id:
            return at
    return NONE


@inline
def touch(rows: Rows, owner: int) -> None:
    rows.counts[0].clock += 1
    rows.spans[owner].touched = rows.counts[0].clock


@inline
def resize(rows: Rows, owner: int, new_size: int) -> Array:
    """Lengthen a row with blank cells, or cut it, and return it."""
    span = rows.spans[owner]
    touch(rows, owner)
    if new_size > span.room:
        _move_to_end(rows, owner, max(new_size, 2 * span.size))
    _blank(rows.cells, span.start + new_size, span.start + span.size)
    span.size = new_size
    return of(rows, owner)


@inline
def push(rows: Rows, owner: int, limit: int) -> Record:
    """Append a blank cell. A row at its limit first loses its oldest eighth."""
    if size(rows, owner) >= longest(rows, limit):
        remove(rows, owner, 0, 1 + size(rows, owner) // 8)
    return resize(rows, owner, size(rows, owner) + 1)[-1]


@routine
def remove(rows: Rows, owner: int, at: int, count: int) -> None:
    """Take cells out, keeping the order of the others."""
    span = rows.spans[owner]
    _slide(rows.cells, span.start + at + count, span.start + at, span.size - at - count)
    _blank(rows.cells, span.start + span.size - count, span.start + span.size)
    span.size -= count


@inline
def discard(rows: Rows, owner: int, id: int) -> None:
    at = find(rows, owner, id)
    if at != NONE:
        remove(rows, owner, at, 1)


@inline
def clear(rows: Rows, owner: int) -> None:
    if size(rows, owner):
        remove(rows, owner, 0, size(rows, owner))


@routine
def drop_until(rows: Rows, owner: int, second: int) -> None:
    """Take out the cells whose `second` is no later than this."""
    cells, kept = of(rows, owner), 0
    for at in range(len(cells)):
        cells[kept] = cells[at]
        kept += cells[kept].second > second
    remove(rows, owner, kept, len(cells) - kept)


@routine
def purge(rows: Rows, dead: Array) -> None:
    """Take every cell whose `id` is dead out of every row."""
    for owner in range(len(rows.spans)):
        cells, kept = of(rows, owner), 0
        for at in range(len(cells)):
            if not dead[cells[at].id]:
                cells[kept] = cells[at]
                kept += 1
        if kept < len(cells):
            remove(rows, owner, kept, len(cells) - kept)


@inline
def _slide(cells: Array, source: int, target: int, count: int) -> None:
    if count > 0:
        slide(cells, source, target, count)


@inline
def _blank(cells: Array, start: int, end: int) -> None:
    """So that nothing lingers in a freed cell."""
    if end > start:
        clear_range(cells, start, end - start)


@routine
def _move_to_end(rows: Rows, owner: int, room: int) -> None:
    counts, span = rows.counts[0], rows.spans[owner]
    # Compacting early keeps the touched memory in proportion to what is held.
    limit = min(len(rows.cells) - _SLACK, 3 * counts.packed + room + _FIRST_LIMIT)
    if 1 + counts.end + room > limit or counts.blocks == len(rows.blocks):
        _compact(rows, owner)
    _slide(rows.cells, span.start, 1 + counts.end, span.size)
    _blank(rows.cells, span.start, span.start + span.size)
    span.start, span.room = 1 + counts.end, room
    rows.blocks[counts.blocks].owner, rows.blocks[counts.blocks].start = owner, span.start
    counts.blocks += 1
    counts.end += room


@routine
def _compact(rows: Rows, growing: int) -> None:
    counts, capacity = rows.counts[0], len(rows.cells) // 2
    idle = _idle_until(rows.spans, capacity, counts.clock) if counts.end > capacity else 0
    end = kept = 0
    for at in range(counts.blocks):
        owner = rows.blocks[at].owner
        span = rows.spans[owner]
        if span.start != rows.blocks[at].start:
            continue
        if span.size and span.touched <= idle and owner != growing:
            span.size = 0
            counts.evicted += 1
        _slide(rows.cells, span.start, 1 + end, span.size)
        span.start, span.room = (1 + end if span.size else 0), span.size
        if span.size:
            rows.blocks[kept].owner, rows.blocks[kept].start = owner, span.start
            kept += 1
            end += span.size
    _blank(rows.cells, 1 + end, 1 + counts.end)
    counts.end, counts.packed, counts.blocks = end, end, kept


@routine
def _idle_until(spans: Array, capacity: int, clock: int) -> int:
    """The time of last writing up to which rows must go, for the others to fit the capacity."""
    low, high, middle = 0, 2 * clock, 0
    while low < high:
        held = 0
        for owner in range(len(spans)):
            held += spans[owner].size if spans[owner].touched > middle else 0
        low, high = (low, middle) if held <= capacity else (middle + 1, high)
        middle = (low + high) // 2
    return low
