"""What all keyed operators share, and the one for the lanes of any `Stage`."""

import io
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from typing import Any, Protocol

from pyflink.common import Row, Types
from pyflink.datastream import KeyedProcessFunction, OutputTag, RuntimeContext

from operators.messages.event_columns import Events
from operators.runtime.flink import exchange, keyed_state, worker
from operators.runtime.flink.exchange import Inbox, Message
from operators.runtime.flink.lane_keys import lane_keys, lanes_of
from operators.runtime.flink.outlet import Outlet
from operators.runtime.journal import Journal, Store
from operators.runtime.lane import Header, Lane, Purpose
from operators.runtime.stage import Batch, Stage
from schemas.config import Config

BYTES = Types.PRIMITIVE_ARRAY(Types.BYTE())
MESSAGE = Types.ROW([Types.INT(), Types.TUPLE([Types.INT(), BYTES, Types.INT(), Types.DOUBLE()])])
"""The key of a lane, and a `Message` for it, with the fields of its header last."""

RECORDS = Types.ROW_NAMED(
    ["topic", "pairs"], [Types.STRING(), Types.OBJECT_ARRAY(Types.TUPLE([BYTES, BYTES]))]
)
"""Keys and values for a topic. An empty key is none. The JVM is slow to split one long string."""

REJECTED = OutputTag("rejected", RECORDS)
TRENDS = OutputTag("trends", RECORDS)
"""PyFlink sends a call's rows to the JVM as one message, unless the operator has a side output."""

_CHUNK_BYTES = 1 << 20  # A row of RECORDS ends with the record that takes it past this.
_TRENDS_BYTES = 16 << 20  # Sent by a subtask at each tick or pulse. The rest waits.


class Inheritance(Protocol):
    """What a job with `--load` starts from. A host takes its part only if its own state is empty."""

    def positions(self) -> dict[int, int]: ...
    def queues(self) -> list[Events]: ...
    def trends(self) -> list[bytes]: ...
    def fill(self, lane: int, stage: Stage) -> None: ...


class Host(KeyedProcessFunction):
    def __init__(
        self, config: Config, identity: Mapping[str, str], receivers: int, inheritance: Inheritance | None
    ) -> None:
        self._config, self._identity, self._inheritance = config, identity, inheritance
        self._receivers = lane_keys(receivers)

    def open(self, runtime_context: RuntimeContext) -> None:
        worker.tune()
        self._context = runtime_context
        self._readings: dict[tuple[str, ...], int] = {}

    def _store(self, name: str) -> Store:
        return keyed_state.store(self._context, name)

    def _journal(self) -> Journal:
        max_age = self._config.flink.snapshot_seconds
        return Journal(self._store("pages"), self._store("log"), self._identity, max_age)

    def _address(self, step: int) -> Hashable:
        """A worker serves one slot of one job, but may outlast an attempt."""
        return self._context.get_attempt_number(), step

    def _rows(self, messages: Iterable[tuple[int, Message]]) -> Iterator[Row]:
        return (
            Row(self._receivers[lane], (sender, content, *header))
            for lane, (sender, content, header) in messages
        )

    def _report(self, readings: Mapping[str, float], *label: str) -> None:
        """Python's gauges are integers, so DCG is reported in millionths."""
        for name, value in readings.items():
            if name.endswith("_dcg"):
                name, value = f"{name}_millionths", value * 1e6
            key = name, *label
            if key not in self._readings:
                group = self._context.get_metrics_group().add_group("nearcast")
                group = group.add_group(*label) if label else group
                group.gauge(name, lambda key=key: self._readings[key])
            self._readings[key] = round(value)


class LaneHost(Host):
    """Runs one subtask's lanes of a step. The last step has no receivers, and emits RECORDS."""

    def __init__(
        self,
        config: Config,
        identity: Mapping[str, str],
        restore: Callable[[int, Journal], Stage],
        step: int,
        widths: Sequence[int],
        inheritance: Inheritance | None = None,
    ) -> None:
        """`widths` has the number of lanes of each step."""
        self._senders, self._width, receivers = [1, *widths, 0][step : step + 3]
        super().__init__(config, identity, receivers, inheritance)
        self._restore, self._step = restore, step
        self._lanes: dict[int, Lane] = {}
        self._trends: dict[int, Outlet] = {}

    def open(self, runtime_context: RuntimeContext) -> None:
        super().open(runtime_context)
        subtask = runtime_context.get_index_of_this_subtask()
        self._keys = lanes_of(subtask, runtime_context.get_number_of_parallel_subtasks(), self._width)
        self._inbox = Inbox(self._address(self._step), list(self._keys), self._senders)

    def process_element(self, value: Any, ctx: KeyedProcessFunction.Context) -> Iterator[Any]:
        header, outputs = Header(*value[2:]), {}
        for number, inputs in self._inbox.receive(Message(value[0], value[1], header)).items():
            keyed_state.turn_to(self._context, self._keys[number])
            if number not in self._lanes:
                self._lanes[number] = self._lane(number)
            batches = self._lanes[number].process(inputs, header)
            if header.purpose == Purpose.PULSE:
                self._report(self._lanes[number].metrics(), "lane", str(number))
            if self._receivers:
                outputs[number] = batches
            elif header.purpose != Purpose.RELEARN:
                yield from self._records(number, batches[0])
        if outputs:
            yield from self._rows(exchange.send(outputs, header, self._address(self._step + 1)))

    def close(self) -> None:
        self._inbox.close()
        self._lanes.clear()

    def _lane(self, number: int) -> Lane:
        journal = self._journal()
        stage = self._restore(number, journal)
        if self._inheritance and not journal.sizes:
            self._inheritance.fill(number, stage)
            journal.rewrite(stage.arrays)  # All in this call, so that no checkpoint has only a part.
            if not self._receivers and number == 0:
                Outlet(self._store("unsent")).keep(self._inheritance.trends())
        return Lane(stage, journal)

    def _records(self, lane: int, batch: Batch) -> Iterator[Any]:
        """A tick's answers are bounded by how it was cut. Its trends are not: it may renew every region."""
        if lane not in self._trends:
            self._trends[lane] = Outlet(self._store("unsent"))
        topics = self._config.kafka.topics
        for lines in in_chunks(io.BytesIO(batch["answers"].data)):
            yield Row(topics.recommendations, pairs(lines))
        chunks = map(b"".join, in_chunks(io.BytesIO(batch["trends"].data)))
        for chunk in self._trends[lane].pass_on(chunks, _TRENDS_BYTES // len(self._keys)):
            yield TRENDS, Row(topics.trends, pairs(io.BytesIO(chunk)))


def in_chunks(text: io.BytesIO) -> Iterator[list[bytes]]:
    while lines := text.readlines(_CHUNK_BYTES):
        yield lines


def pairs(lines: Iterable[bytes]) -> list[tuple[bytes, ...]]:
    """Each line is a key, a tab and a value."""
    return [line[:-1].partition(b"\t")[::2] for line in lines]
