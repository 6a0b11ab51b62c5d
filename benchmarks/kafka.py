"""Kafka to Kafka, and publish to answer, on the local stack.

Run it with `python -m benchmarks.kafka`. Each job gets a new stack and a fifth of the events to warm up on.
The rest is published in one transaction, and the clock runs from its commit until all output is
committed. So the job finds a filled topic, and neither its start nor the producer is timed.
"""

import contextlib
import json
import multiprocessing
import os
import site
import time
from collections.abc import Callable, Sequence
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import psutil
from confluent_kafka import TopicPartition

from benchmarks import stack
from benchmarks.stack import PATIENCE_SECONDS, Publisher, decode
from jobs.synthetic.stream import Scenario, generate
from nearcast.stack.cluster import JAVA_OPTIONS
from schemas.config import load_config
from schemas.deployment import KafkaConfig

Outputs = Callable[[Sequence[bytes]], int]

_COUNTER = ("--python", str(Path(__file__).with_name("peer_jobs.py")))
_COUNTER_OPTIONS = {
    "python.execution-mode": "thread",
    "pipeline.object-reuse": "true",
    JAVA_OPTIONS: "-XX:TieredStopAtLevel=4",
}
COUNTER_LAYOUTS = ((1, 1), (2, 1), (2, 2))
"""Parallelism and TaskManagers, each of which has one interpreter lock. The fastest is the peer."""


def run(
    records: Sequence[bytes] | None = None,
    events: int = 1_000_000,
    parallelisms: Sequence[int] = (1, 2),
    latency_seconds: float = 20,
) -> dict[str, Any]:
    """`records` are native events in order of time. Without them, `events` are generated."""
    records = records or b"".join(generate(Scenario(events=events, users=100_000))).splitlines()
    peers = [counter(records, *layout) for layout in COUNTER_LAYOUTS]
    ours = [job(records, parallelism) for parallelism in parallelisms]
    peer, nearcast = (max(runs, key=lambda each: each["events_per_second"]) for runs in (peers, ours))
    rate = nearcast["events_per_second"]
    return {
        "nearcast": nearcast,
        "nearcast_by_parallelism": [each["events_per_second"] for each in ours],
        "thread_counter": peer,
        "thread_counter_by_layout": [each["events_per_second"] for each in peers],
        "times_the_thread_counter": round(rate / peer["events_per_second"], 2),
        "latency_by_parallelism": [_at_half_rate(records, each, latency_seconds) for each in ours],
    }


def _at_half_rate(records: Sequence[bytes], top: dict[str, Any], seconds: float) -> dict[str, Any]:
    config, warm_up = load_config(flink={"parallelism": top["parallelism"]}), _warm_up(records)
    rate = top["events_per_second"] / 2
    with stack.started(config, records[:warm_up]) as running:
        return latency(running.config.kafka, records[: warm_up + int(rate * seconds)], warm_up, rate)


def job(records: Sequence[bytes], parallelism: int) -> dict[str, Any]:
    layout, warm_up = {"parallelism": parallelism}, _warm_up(records)
    with stack.started(load_config(flink=layout), records[:warm_up]) as running:
        return layout | throughput(running.config.kafka, records, warm_up, stack.answers)


def counter(records: Sequence[bytes], parallelism: int, task_managers: int) -> dict[str, Any]:
    """In thread mode Python runs inside the TaskManager, and does not find its environment by itself."""
    warm_up, path = _warm_up(records), [*site.getsitepackages(), os.environ.get("PYTHONPATH")]
    config = load_config(flink={"parallelism": parallelism, "options": _COUNTER_OPTIONS})
    with (
        mock.patch.dict(os.environ, PYTHONPATH=os.pathsep.join(filter(None, path))),
        stack.started(config, records[:warm_up], _COUNTER, task_managers) as running,
    ):
        layout = {"parallelism": parallelism, "task_managers": task_managers}
        return layout | throughput(running.config.kafka, records, warm_up, _uses)


def throughput(
    kafka: KafkaConfig, records: Sequence[bytes], warm_up: int, outputs: Outputs
) -> dict[str, Any]:
    """The topic already has the first `warm_up` records."""
    settings = {"transactional.id": "benchmark", "transaction.timeout.ms": PATIENCE_SECONDS * 1000}
    publisher, timed = Publisher(kafka, **settings), records[warm_up:]
    stack.wait_for_output(kafka, outputs(records[:warm_up]))
    with stack.committed(kafka) as written:
        publisher.producer.init_transactions()
        publisher.producer.begin_transaction()
        publisher.send(timed)
        publisher.flush()
        wanted, parts = outputs(timed) + written(), stack.parts(psutil.Process())
        before, peak = stack.cpu_seconds(parts), 0
        publisher.producer.commit_transaction()
        start = time.monotonic()
        for _ in stack.until(lambda: written() >= wanted):
            peak = max(peak, sum(stack.memory_mib(parts).values()))
        seconds, after = time.monotonic() - start, stack.cpu_seconds(parts)
    return {
        "events": len(timed),
        "events_per_second": round(len(timed) / seconds),
        "cpu_microseconds_per_event": {n: round((after[n] - before[n]) / len(timed) * 1e6, 1) for n in parts},
        "peak_memory_mib": peak,
    }


def latency(kafka: KafkaConfig, records: Sequence[bytes], warm_up: int, rate: float) -> dict[str, Any]:
    """From when an event was due to be sent until its answer is read, for one partition of the answers."""
    stack.wait_for_output(kafka, stack.answers(records[:warm_up]))
    context, timed, pipes = multiprocessing.get_context("spawn"), records[warm_up:], {}
    for isolation in "read_uncommitted", "read_committed":
        pipes[isolation], theirs = context.Pipe()
        context.Process(target=_listen, args=(kafka, isolation, theirs), daemon=True).start()
        pipes[isolation].recv()
    publisher, chunk = Publisher(kafka), max(1, int(rate / 50))
    publisher.connect()
    start = time.time()
    for first in range(0, len(timed), chunk):
        time.sleep(max(0, start + (first + chunk) / rate - time.time()))
        publisher.send(timed[first : first + chunk])
    publisher.flush()
    arrivals = {isolation: pipe.recv() for isolation, pipe in pipes.items()}
    due = {decode(record).id: start + index / rate for index, record in enumerate(timed)}
    result: dict[str, Any] = {"events_per_second": round(rate)}
    for isolation, times in arrivals.items():
        delays = [arrived - due[event] for event, arrived in times.items() if event in due]
        p50, p99, most = np.percentile(delays, [50, 99, 100]).round(3).tolist()
        result[isolation] = {
            "answers": len(delays),
            "p50_seconds": p50,
            "p99_seconds": p99,
            "max_seconds": most,
        }
    return result


def _listen(kafka: KafkaConfig, isolation: str, pipe: Connection) -> None:
    with contextlib.closing(stack.consumer(kafka, isolation)) as consumer:
        stack.skip_to_end(consumer, [TopicPartition(kafka.topics.recommendations, 0)])
        pipe.send("listening")
        times: dict[str, float] = {}
        heard = time.time() + 10
        while time.time() < heard + 10:
            if answers := consumer.consume(10_000, 0.01):
                heard = time.time()
                times |= dict.fromkeys((each.value().split(b'"', 4)[3].decode() for each in answers), heard)
    pipe.send(times)


def _warm_up(records: Sequence[bytes]) -> int:
    return len(records) // 5


def _uses(records: Sequence[bytes]) -> int:
    return sum(len(decode(record).hashtags) for record in records)


if __name__ == "__main__":
    print(json.dumps(run(), indent=2))
