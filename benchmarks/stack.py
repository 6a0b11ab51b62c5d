"""A local stack to measure: what goes in, what has come out, and what its processes have spent.

The clients are librdkafka's, which leave nearly all of the machine to the job.
"""

import contextlib
import tempfile
import time
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import msgspec
import psutil
from confluent_kafka import Consumer, Producer, TopicPartition

from nearcast.stack.running import Stack
from nearcast.stack.submission import PROGRAM
from schemas.config import Config
from schemas.deployment import KafkaConfig

PATIENCE_SECONDS = 900
_MARKS = {  # How a word of each part's command line ends.
    "broker": "kafka.Kafka",
    "jobmanager": "ClusterEntrypoint",
    "taskmanager": "TaskManagerRunner",
    "python": "beam_boot",
}


class Event(msgspec.Struct, gc=False):
    id: str = ""
    user: str = ""
    type: str = "post"
    hashtags: list[str] = []


decode = msgspec.json.Decoder(Event).decode


def answers(records: Iterable[bytes]) -> int:
    return sum(decode(record).type in ("post", "share", "request") for record in records)


class Publisher:
    """Spreads events over the partitions by user."""

    def __init__(self, kafka: KafkaConfig, **settings: Any) -> None:
        self._kafka = kafka
        self.producer = Producer(
            {"bootstrap.servers": kafka.servers, "enable.idempotence": True, "log_level": 3, **settings}
        )

    def connect(self) -> None:
        """So that the first record does not wait. An idempotent producer takes its time to ask for an id."""
        self.producer.list_topics(self._kafka.topics.input[0], PATIENCE_SECONDS)
        time.sleep(1)

    def send(self, records: Iterable[bytes]) -> None:
        topic, partitions = self._kafka.topics.input[0], self._kafka.partitions
        for count, record in enumerate(records, 1):
            user = decode(record).user.encode()
            self.producer.produce(topic, record, user, zlib.crc32(user) % partitions)
            if count % 50_000 == 0:  # Half of what its queue holds.
                self.flush()
        self.producer.poll(0)

    def flush(self) -> None:
        if self.producer.flush(PATIENCE_SECONDS):
            raise TimeoutError("the broker did not take all events")


def publish(kafka: KafkaConfig, records: Iterable[bytes]) -> None:
    publisher = Publisher(kafka)
    publisher.send(records)
    publisher.flush()


def consumer(kafka: KafkaConfig, isolation: str = "read_committed") -> Consumer:
    settings = {"group.id": "benchmark", "enable.auto.commit": False, "isolation.level": isolation}
    return Consumer({"bootstrap.servers": kafka.servers, **settings})


def skip_to_end(reader: Consumer, partitions: list[TopicPartition]) -> None:
    for partition in partitions:
        partition.offset = reader.get_watermark_offsets(partition, PATIENCE_SECONDS)[1]
    reader.assign(partitions)


@contextlib.contextmanager
def committed(kafka: KafkaConfig) -> Iterator[Callable[[], int]]:
    """Gives a count of the committed answers, which includes a few transaction markers a second."""
    partitions = [TopicPartition(kafka.topics.recommendations, n) for n in range(kafka.partitions)]
    with contextlib.closing(consumer(kafka)) as reader:
        yield lambda: sum(reader.get_watermark_offsets(each, PATIENCE_SECONDS)[1] for each in partitions)


def wait_for_output(kafka: KafkaConfig, count: int) -> None:
    with committed(kafka) as written:
        list(until(lambda: written() >= count))


@contextlib.contextmanager
def started(
    config: Config, backlog: Sequence[bytes], program: Sequence[str] = PROGRAM, task_managers: int = 1
) -> Iterator[Stack]:
    """A new stack that finds `backlog` in its topic. A peer's job shows that it is ready only by reading."""
    with tempfile.TemporaryDirectory() as folder:
        if program != PROGRAM:
            with Stack(config, Path(folder), broker_only=True, report=lambda _: None) as stack:
                publish(stack.config.kafka, backlog)
        with Stack(config, Path(folder), program=program, task_managers=task_managers) as stack:
            if program == PROGRAM:
                publish(stack.config.kafka, backlog)
            yield stack


def lone_event_seconds(kafka: KafkaConfig, isolation: str = "read_committed") -> float:
    """From this call's publishing of a request until it has the answer."""
    publisher, name = Publisher(kafka), b'"lone-%d"' % time.time_ns()
    with contextlib.closing(consumer(kafka, isolation)) as reader:
        partitions = [TopicPartition(kafka.topics.recommendations, n) for n in range(kafka.partitions)]
        skip_to_end(reader, partitions)
        publisher.connect()
        start = time.monotonic()
        publisher.send([b'{"type":"request","id":%b}' % name])
        list(until(lambda: (answer := reader.poll(0.1)) is not None and name in answer.value(), 0))
        return time.monotonic() - start


def parts(root: psutil.Process) -> dict[str, list[psutil.Process]]:
    """The processes that a stack has started, by what they are."""
    lines = {}
    for child in root.children(recursive=True):
        with contextlib.suppress(psutil.NoSuchProcess):
            if child.name() != "sh":  # The shell that ends a JVM has the same words.
                lines[child] = child.cmdline()
    return {
        name: [child for child, line in lines.items() if any(word.endswith(mark) for word in line)]
        for name, mark in _MARKS.items()
    }


def cpu_seconds(processes: dict[str, list[psutil.Process]]) -> dict[str, float]:
    return {name: sum(sum(each.cpu_times()[:2]) for each in group) for name, group in processes.items()}


def memory_mib(processes: dict[str, list[psutil.Process]]) -> dict[str, int]:
    return {name: sum(each.memory_info().rss for each in group) >> 20 for name, group in processes.items()}


def until(done: Callable[[], object], pause_seconds: float = 0.1) -> Iterator[None]:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not done():
        if time.monotonic() > deadline:
            raise TimeoutError("the job did not write all its output")
        yield time.sleep(pause_seconds)
