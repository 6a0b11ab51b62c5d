"""Ingest as a pandas UDF, which is the only way for Python to get Kafka's records in batches."""

import gc
import time
from typing import Any

import msgspec
import numpy as np
import pandas as pd
from pyflink.table import ScalarFunction

from operators.ingest.decoding import Ingest, Rejection
from operators.ingest.merger import Piece
from operators.ingest.sorting import take
from operators.native.kernel import Array
from operators.regions.tree import load_tree
from operators.runtime.flink import pacing
from operators.runtime.flink.offsets import Run
from operators.runtime.stage import pack

_QUERY_TICK_SECONDS = 0.05

FILLER = -2
"""The partition of rows that only take up room in a batch, on behalf of a large record."""


class Arrival(msgspec.Struct, array_like=True):
    """What ingest sends to order. With neither pieces nor queries it is a pulse."""

    pieces: list[Piece]
    rejected: list[Rejection]
    runs: list[Run]
    queries: bytes = b""  # Requests that wait for nothing.


PULSE = msgspec.msgpack.encode(Arrival([], [], []))
"""The job makes one up every few seconds, so that it starts and keeps house without input."""


class IngestFunction(ScalarFunction):
    """Returns the whole batch as an `Arrival` in its first row, and NULL in the others."""

    _only_requests = False

    def __init__(self, regions: str | None) -> None:
        self._regions = regions

    def is_deterministic(self) -> bool:
        return False  # Or the planner may call it twice: for the filter and for the value.

    def open(self, function_context: Any) -> None:
        self._ingest = Ingest(load_tree(self._regions), self._only_requests)
        self._ingest.decode([b'{"type":"request","id":"load the kernels","lat":1,"lon":1}'])
        gc.freeze()

    def eval(
        self, values: pd.Series, partitions: pd.Series, offsets: pd.Series, stamps: pd.Series
    ) -> pd.Series:
        numbers = partitions.to_numpy()
        column, real = np.full(len(numbers), None), numbers != FILLER
        if real.any():
            records = (each.to_numpy()[real] for each in (values, partitions, offsets, stamps))
            column[0] = msgspec.msgpack.encode(self._arrival(*records))
        return pd.Series(column, copy=False)

    def _arrival(self, values: Array, numbers: Array, offsets: Array, stamps: Array) -> Arrival:
        events, origins, rejected = self._ingest.decode(values.tolist(), stamps)
        pacing.GATE.wait()
        arrival = Arrival([], rejected, [])
        for number in np.unique(numbers).tolist():
            own = numbers == number
            arrival.runs += _runs(number, offsets[own])
            batch = pack(take(events, np.flatnonzero(own[origins]))._asdict())
            arrival.pieces.append(Piece(number, arrival.runs[-1].end, batch))
        return arrival


class QueriesFunction(IngestFunction):
    """For the `queries` topic, whose records have no order to keep."""

    _only_requests = True
    _next = 0.0

    def _arrival(self, values: Array, numbers: Array, offsets: Array, stamps: Array) -> Arrival:
        # Every tick costs each lane a call. While this one waits, the next batch grows.
        time.sleep(max(0.0, self._next - time.monotonic()))
        self._next = time.monotonic() + _QUERY_TICK_SECONDS
        events, _, rejected = self._ingest.decode(values.tolist(), stamps)
        return Arrival([], rejected, [], pack(events._asdict()))


def _runs(partition: int, offsets: Array) -> list[Run]:
    breaks = np.flatnonzero(np.diff(offsets) != 1)
    firsts, lasts = offsets[np.append(0, breaks + 1)].tolist(), offsets[np.append(breaks, -1)].tolist()
    return [Run(partition, first, last + 1) for first, last in zip(firsts, lasts, strict=True)]
