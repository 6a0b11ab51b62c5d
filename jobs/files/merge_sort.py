"""Events from files in order of (time, id), whatever the order of the files, in bounded memory."""

import tempfile
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import IO

from operators.ingest.cutting import cut_by_text
from operators.ingest.decoding import Ingest
from operators.ingest.sorting import concatenate, count_through, no_events, pin_and_sort, section, sort, unpin
from operators.messages.event_columns import Events
from operators.regions.tree import RegionTree
from operators.runtime.stage import pack, unpack
from schemas.rejections import Rejection

RUN_BYTES = 32 << 20
BLOCK_EVENTS = 4_096
FAN_IN = 64

Run = deque[tuple[int, int]]  # The offset and size of each block of a sorted run in the spill file.


def ordered_events(
    chunks: Iterable[list[bytes]], tree: RegionTree, tally: Callable[[Events, list[Rejection]], None]
) -> Iterator[Events]:
    """Decode the chunks of `reading.read_records`, and yield their events in ordered batches.

    `tally` is told each chunk's events and rejections. The last record may be the
    earliest, so all are read before the first batch comes.
    """
    ingest = Ingest(tree)

    def decoded() -> Iterator[Events]:
        for records in chunks:
            events, _, rejected = ingest.decode(records)
            tally(events, rejected)
            yield events

    return in_order(decoded())


def in_order(batches: Iterable[Events], run_bytes: int = RUN_BYTES) -> Iterator[Events]:
    """An external merge sort. Input beyond `run_bytes` goes through a file in the temporary folder."""
    with tempfile.SpooledTemporaryFile(run_bytes) as spill:
        runs = deque(_write(spill, [run]) for run in _sorted_runs(batches, run_bytes))
        while len(runs) > FAN_IN:
            merged = [runs.popleft() for _ in range(min(FAN_IN, len(runs) - FAN_IN + 1))]
            runs.append(_write(spill, _merge(spill, merged)))
        yield from map(unpin, _merge(spill, runs))


def _sorted_runs(batches: Iterable[Events], run_bytes: int) -> Iterator[Events]:
    anchor, read = no_events(), 0
    for events in _gathered(batches, run_bytes):
        run, anchor = pin_and_sort(events, anchor, read)
        read += len(run.rows)
        yield run


def _gathered(batches: Iterable[Events], run_bytes: int) -> Iterator[Events]:
    pending, size = [], 0
    for events in batches:
        pending.append(events)
        size += events.rows.nbytes + events.text.nbytes
        if size >= run_bytes:
            joined, pending, size = concatenate(pending), [], 0
            yield joined
    yield concatenate(pending)


def _write(spill: IO[bytes], batches: Iterable[Events]) -> Run:
    run = Run()
    for events in batches:
        for block in cut_by_text(events, BLOCK_EVENTS):
            run.append((spill.seek(0, 2), spill.write(pack(block._asdict()))))
    return run


def _read(spill: IO[bytes], run: Run) -> Events:
    offset, size = run.popleft()
    spill.seek(offset)
    return Events(**unpack(spill.read(size)))


def _merge(spill: IO[bytes], runs: Iterable[Run]) -> Iterator[Events]:
    """Hold a block of each run. All up to the least of the blocks' last events is safe to give."""
    heads = [(_read(spill, run), run) for run in runs if run]
    while heads:
        limit = section(sort(concatenate([section(block, -1) for block, _ in heads])), 0, 1)
        due, remaining = [], []
        for block, run in heads:
            count = count_through(block, limit)
            if count:
                due.append(section(block, 0, count))
            if count < len(block.rows):
                remaining.append((section(block, count), run))
            elif run:
                remaining.append((_read(spill, run), run))
        heads = remaining
        yield sort(concatenate(due)) if len(due) > 1 else concatenate(due)
