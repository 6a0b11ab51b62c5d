"""The one log of all lanes: the events that they were sent since their last snapshot.

What passes between steps is some thirty times as large as the events, so no lane logs its input.
After a restart every lane has its snapshot, all from the same tick, and the events pass through the
whole chain again. For that, each tick carries the progress of the snapshot: see `journal`.
"""

from collections.abc import Iterable, Iterator, Mapping

import numpy as np

from operators.ingest.cutting import TEXT_BYTES
from operators.ingest.sorting import concatenate, take
from operators.messages.event_columns import Events, Kind
from operators.runtime.journal import Journal, Store
from operators.runtime.stage import pack, unpack
from schemas.config import Config

_BYTES_PER_PAIR = 8  # Of `capacity.history`. A larger state is worth a longer log.


class TickLog:
    """Nothing may be recorded while it `is_replaying`."""

    def __init__(
        self, manifest: Store, entries: Store, identity: Mapping[str, str], config: Config, tick_events: int
    ) -> None:
        room = _BYTES_PER_PAIR * config.capacity.history
        self._journal = Journal(manifest, entries, identity, config.flink.snapshot_seconds, room)
        self._ticks = _joined((Events(**unpack(entry)) for entry in self._journal.replay()), tick_events)
        self._next = next(self._ticks, None)

    @property
    def is_replaying(self) -> bool:
        return self._next is not None

    @property
    def stored_bytes(self) -> float:
        return self._journal.metrics()["state_bytes"]

    def replay(self, budget_bytes: float) -> Iterator[Events]:
        """The next ticks that the lanes must learn again: one, and more until the budget is spent."""
        while (tick := self._next) is not None:
            self._next = next(self._ticks, None)
            yield tick
            if (budget_bytes := budget_bytes - tick.rows.nbytes - len(tick.text)) <= 0:
                return

    def record(self, tick: Events, now: float) -> float:
        """Return the progress that the tick is to carry. A request teaches nothing, and may hold a draft."""
        progress, teaches = self._journal.maintain(dict, now), tick.rows["kind"] != Kind.REQUEST
        if teaches.any():
            self._journal.append(pack(take(tick, np.flatnonzero(teaches))._asdict()), now)
        return progress


def _joined(ticks: Iterable[Events], most_events: int) -> Iterator[Events]:
    """A trickle was sent in many small ticks."""
    waiting: list[Events] = []
    count = size = 0
    for tick in ticks:
        if waiting and (count + len(tick.rows) > most_events or size + len(tick.text) > TEXT_BYTES):
            yield concatenate(waiting)
            waiting, count, size = [], 0, 0
        waiting.append(tick)
        count, size = count + len(tick.rows), size + len(tick.text)
    if waiting:
        yield concatenate(waiting)
