"""The order stage as a cluster runs it: it survives a crash, and keeps a long backlog on disk.

Flink reads all partitions at about the same number of bytes a second, so a thin one runs far ahead
in time. Once `Order` holds enough, what arrives waits in a spool until its partition is the one
that holds the others back.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence

import msgspec
import numpy as np

from operators.ingest.order import Order
from operators.ingest.sorting import concatenate, no_events, split
from operators.messages.event_columns import NO_TIME, Events
from operators.runtime.format_1.batches import events_of
from operators.runtime.journal import Journal, Store, compress, decompress
from operators.runtime.stage import Batch, pack, unpack

HELD_BYTES = 64 << 20  # Beside the number of events, for when they are large.
MOST_BYTES = 256 << 20  # The last resort against events that wait in the partition that lags.
UNHEARD = -1  # While a partition that has shown nothing is behind, nothing is released.
_FIRST_ADOPTED = -2  # Kafka's partitions count up from zero, and queues from another job down from here.


class Piece(msgspec.Struct, array_like=True):
    """Consecutive records of one partition."""

    partition: int
    position: int  # The offset after the last of them.
    events: bytes


_Call = tuple[Piece | None, list[int]]  # What was added, and then who was behind.


class Merger:
    def __init__(self, order: Order, journal: Journal, spool: Store, held_events: int) -> None:
        self._order, self._journal, self._spool = order, journal, spool
        self._held_events = held_events
        if journal.sizes:
            saved = np.zeros(journal.sizes["order"], np.uint8)
            journal.fill({"order": saved})
            order.restore(unpack(saved.tobytes()))
        for entry in journal.replay():
            self._apply(*msgspec.msgpack.decode(entry, type=_Call))
        self._spooled: dict[int, list[int]] = {}  # The positions of each partition's pieces, in order.
        for partition, position in sorted(tuple(map(int, key.split("/"))) for key in spool.keys()):  # noqa: SIM118
            self._spooled.setdefault(partition, []).append(position)

    @property
    def held(self) -> int:
        return self._order.held

    @property
    def waiting(self) -> bool:
        return bool(self._order.held or self._spooled)

    def positions(self) -> dict[int, int]:
        """The offset after the last record that has arrived from each partition."""
        return self._order.positions() | {number: queue[-1] for number, queue in self._spooled.items()}

    def add(self, piece: Piece, behind: Collection[int], now: float) -> list[Events]:
        """Take a piece, and return the ticks that are due. `behind` have more records on their way."""
        full = self._order.held >= self._held_events or self._order.held_bytes >= HELD_BYTES
        if piece.partition in self._spooled or (
            full and piece.partition != self._laggard([*behind, piece.partition])
        ):
            self._spool.put(f"{piece.partition}/{piece.position}", compress(piece.events))
            self._spooled.setdefault(piece.partition, []).append(piece.position)
            return self.resume(behind, now)
        return self._step(piece, behind, now)

    def can_resume(self, behind: Collection[int]) -> bool:
        """Whether the spool has the piece that the others wait for."""
        return self._laggard(behind) in self._spooled

    def resume(self, behind: Collection[int], now: float) -> list[Events]:
        """Go on without a new piece. It takes at most one from the spool, so that checkpoints pass."""
        laggard = self._laggard(behind)
        if laggard not in self._spooled:
            return self._step(None, behind, now) if self._order.held else []
        position = self._spooled[laggard].pop(0)
        if not self._spooled[laggard]:
            del self._spooled[laggard]
        piece = self._spooled_piece(laggard, position)
        self._spool.remove(f"{laggard}/{position}")
        return self._step(piece, behind, now)

    def drain(self) -> list[Events]:
        """For another job to adopt: the events that are held, then the spool of each partition."""
        spools = (
            [events_of(unpack(self._spooled_piece(partition, position).events)) for position in positions]
            for partition, positions in self._spooled.items()
        )
        return [*map(concatenate, (self._order.release(behind=[]), *spools))]

    def adopt(self, positions: Mapping[int, int], queues: Sequence[Events], now: float) -> list[Events]:
        """Begin where another job ended. Each of its queues waits as a partition of its own would."""
        pieces: list[Iterable[Piece]] = [
            [Piece(number, position, pack(no_events()._asdict())) for number, position in positions.items()]
        ]
        pieces += (self._pieces(_FIRST_ADOPTED - index, queue) for index, queue in enumerate(queues))
        early = [tick for each in pieces for piece in each for tick in self.add(piece, [UNHEARD], now)]
        self._order.anchor(positions, concatenate(queues))
        self._journal.rewrite(self._save)  # The log has no entry for the anchors.
        return early

    def maintain(self, now: float) -> None:
        self._journal.maintain(self._save, now)

    def metrics(self) -> Mapping[str, float]:
        spooled = {"spooled_batches": sum(map(len, self._spooled.values()))}
        return self._order.metrics() | self._journal.metrics() | spooled

    def _spooled_piece(self, partition: int, position: int) -> Piece:
        stored = self._spool.get(f"{partition}/{position}")
        assert stored is not None
        return Piece(partition, position, decompress(stored))

    def _pieces(self, partition: int, events: Events) -> Iterable[Piece]:
        parts = enumerate(split(events, self._order.tick_events), 1)
        return (Piece(partition, position, pack(part._asdict())) for position, part in parts)

    def _laggard(self, behind: Collection[int]) -> int:
        frontiers = self._order.frontiers()
        return min({*behind, *self._spooled}, key=lambda n: (frontiers.get(n, NO_TIME), n), default=-1)

    def _step(self, piece: Piece | None, behind: Collection[int], now: float) -> list[Events]:
        call = piece, [*{*behind, *self._spooled}] if self._order.held_bytes < MOST_BYTES else []
        self._journal.append(msgspec.msgpack.encode(call), now)
        return self._apply(*call)

    def _apply(self, piece: Piece | None, behind: list[int]) -> list[Events]:
        if piece:
            events = events_of(unpack(piece.events))
            partitions = np.full(len(events.rows), piece.partition)
            self._order.add(events, partitions, {piece.partition: piece.position})
        return self._order.release(behind)

    def _save(self) -> Batch:
        return {"order": np.frombuffer(pack(self._order.save()), np.uint8)}
