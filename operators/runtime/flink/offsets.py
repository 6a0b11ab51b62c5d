"""Which partitions have records that have not reached the order stage. Only the broker knows."""

import logging
import math
import zlib
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from kafka import KafkaConsumer, TopicPartition
from kafka.errors import KafkaError

from operators.runtime.flink.losses import Losses
from operators.runtime.journal import Store
from schemas.deployment import KafkaConfig

REFRESH_SECONDS = 1.0
STALL_SECONDS = 0.1
_MOST_STALL_SECONDS = 1.6
DELETED_SECONDS = 5.0  # Records that the source read before they were deleted get this long to arrive.
_TIMEOUT_MS = 2000
_POLL_MS = 20  # A reply that takes longer is picked up by a later call.
_INDEX_BITS = 20


def first_partition(topic: str) -> int:
    """A topic's partitions are numbered from here, whatever other topics the job reads."""
    return zlib.crc32(topic.encode()) << _INDEX_BITS


def index_in(topic: str, number: int) -> int | None:
    """The reverse: which partition of the topic has this number, if any."""
    index = number - first_partition(topic)
    return index if 0 <= index < 1 << _INDEX_BITS else None


class Run(NamedTuple):
    """Records of one partition that arrived with consecutive offsets, from `first` to before `end`."""

    partition: int
    first: int
    end: int


class Backlog:
    """`positions`, here and below, has the offset after the last record that arrived from each partition."""

    def __init__(self, kafka: KafkaConfig, store: Store, positions: Mapping[int, int]) -> None:
        self._topics = kafka.topics.input
        self._consumer = KafkaConsumer(
            **kafka.client_settings(),
            isolation_level="read_committed",
            auto_offset_reset="none",  # A reset would take deleted records for markers.
            metadata_max_age_ms=10_000,
            check_crcs=False,  # No record is used.
            fetch_max_wait_ms=10,
            max_partition_fetch_bytes=1 << 16,
        )
        self._losses = Losses(store)
        self._partitions: dict[int, TopicPartition] = {}
        self._ends = self._ask_ends()
        self._starts = self._ask_starts()
        # kafka-python keeps metadata for the topics of the widest assignment that it has had.
        self._consumer.assign(list(self._partitions.values()))
        self._consumer.unsubscribe()
        self._refreshed = -math.inf
        self._stalled: dict[int, tuple[int, float]] = {}  # A position, and since when it has not moved.
        self._coming: dict[int, int] = {}  # A record is known to follow this position.
        self._probed: dict[int, int] = {}  # The consumer is reading on from this position.
        self._patience = STALL_SECONDS  # It grows while stalls turn out to be mere delays of a busy job.
        self._lag = 0
        # What a topic had lost before the job first saw it was never the job's to read.
        known = {number >> _INDEX_BITS for number in self._losses.settled}
        new = (number for number in self._starts if number >> _INDEX_BITS not in known)
        self._losses.settle({number: positions.get(number, self._starts[number]) for number in new})

    @property
    def cluster_id(self) -> str | None:
        """Of the Kafka cluster. A consumer knows it, but has no public way to tell."""
        return self._consumer._cluster.cluster_id

    def note(self, runs: Iterable[Run], positions: Mapping[int, int]) -> None:
        """Count what the source had to pass over to get from `positions` to these records."""
        reached, gaps = dict(positions), []
        for number, first, end in runs:
            if (position := self._position(number, reached)) < first:
                gaps.append((number, position, first))
            reached[number] = end
        # A gap of one follows every transaction, and is not worth a call to the broker.
        if any(first > max(position + 1, self._starts.get(number, 0)) for number, position, first in gaps):
            self._refresh(starts=True)
        for number, position, first in gaps:
            self._losses.count(number, position, min(first, self._starts.get(number, 0)))

    def behind(self, positions: Mapping[int, int], now: float) -> list[int]:
        """The partitions that have more records on their way."""
        if now > self._refreshed + REFRESH_SECONDS:
            self._refreshed = now
            self._refresh(ends=True, starts=True)
        elif any(position > self._ends.get(n, position) for n, position in positions.items()):
            self._refresh(ends=True)
        self._step_over(self._unfinished(positions), now)
        unfinished = self._unfinished(positions)
        self._lag = sum(self._ends[number] - position for number, position in unfinished.items())
        return list(unfinished)

    def metrics(self) -> dict[str, float]:
        return self._losses.metrics() | {"lag_records": self._lag}

    def close(self) -> None:
        self._consumer.close()

    def _refresh(self, ends: bool = False, starts: bool = False) -> None:
        try:
            self._ends = self._ask_ends() if ends else self._ends
            self._starts = self._ask_starts() if starts else self._starts
        except (KafkaError, KeyError) as error:  # The latter is for a partition without a leader.
            logging.warning("keeping the last known offsets: %s", error)

    def _ask_ends(self) -> dict[int, int]:
        for topic in self._topics:
            for index in self._consumer.partitions_for_topic(topic):
                self._partitions[first_partition(topic) + index] = TopicPartition(topic, index)
        return self._numbered(self._consumer.end_offsets(list(self._partitions.values()), _TIMEOUT_MS))

    def _ask_starts(self) -> dict[int, int]:
        return self._numbered(self._consumer.beginning_offsets(list(self._partitions.values()), _TIMEOUT_MS))

    def _numbered(self, offsets: Mapping[TopicPartition, int]) -> dict[int, int]:
        return {number: offsets[partition] for number, partition in self._partitions.items()}

    def _position(self, number: int, positions: Mapping[int, int]) -> int:
        return max(positions.get(number, 0), self._losses.settled.get(number, 0))

    def _unfinished(self, positions: Mapping[int, int]) -> dict[int, int]:
        reached = {number: self._position(number, positions) for number in self._ends}
        return {number: position for number, position in reached.items() if position < self._ends[number]}

    def _step_over(self, unfinished: Mapping[int, int], now: float) -> None:
        """Settle offsets that will never arrive: transaction markers, aborted or deleted records."""
        doubtful = {}
        for number, position in unfinished.items():
            stalled_at, since = self._stalled.get(number, (-1, math.inf))
            if stalled_at != position:
                self._stalled[number] = position, now
            elif position < self._starts.get(number, 0):
                if now >= since + DELETED_SECONDS:
                    self._losses.count(number, position, self._starts[number])
            elif now >= since + self._patience and self._coming.get(number) != position:
                doubtful[number] = position
        try:
            self._look_ahead(doubtful)
        except KafkaError as error:
            logging.warning("cannot look ahead in the input: %s", error)

    def _look_ahead(self, doubtful: dict[int, int]) -> None:
        """A partition stays assigned from call to call, as a reply for one that is not is thrown away."""
        if doubtful.keys() != self._probed.keys():
            self._consumer.assign([self._partitions[number] for number in doubtful])
        for number, position in doubtful.items() - self._probed.items():
            self._consumer.seek(self._partitions[number], position)
        self._probed = doubtful
        if not doubtful:
            return
        found = self._consumer.poll(_POLL_MS, max_records=1)
        for number, position in doubtful.items():
            if self._partitions[number] in found:
                self._coming[number] = position
                self._patience = min(2 * self._patience, _MOST_STALL_SECONDS)
            elif (reached := self._consumer.position(self._partitions[number], _POLL_MS) or 0) > position:
                self._losses.settle({number: reached})
                self._patience = STALL_SECONDS
                # An aborted transaction may take many fetches, so the next call reads straight on.
                self._probed[number], self._stalled[number] = reached, (reached, self._stalled[number][1])
