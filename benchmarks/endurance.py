"""Ever new users and hashtags, through Flink: do memory and disk level off, and how long is a recovery?"""

import contextlib
import itertools
import time
from pathlib import Path
from typing import Any

import psutil
from confluent_kafka.admin import AdminClient, AlterConfigOpType, ConfigEntry, ConfigResource

from benchmarks import stack
from benchmarks.soak import churning, reduced_capacity
from nearcast.stack.directory import CHECKPOINTS
from schemas.config import load_config
from schemas.deployment import KafkaConfig

_RETENTION = {"segment.bytes": 64 << 20, "retention.bytes": 128 << 20}  # Ten million answers are 9 GB.


def run(events: int, share_of_default: int = 20) -> dict[str, Any]:
    capacity = reduced_capacity(share_of_default)
    records = itertools.chain.from_iterable(map(bytes.splitlines, churning(events)))
    with stack.started(load_config(capacity=capacity), []) as running:
        kafka, parts, readings = running.config.kafka, stack.parts(psutil.Process()), {}
        _keep_few_answers(kafka)
        for tenth in range(1, 11):
            part = list(itertools.islice(records, events // 10))
            with stack.committed(kafka) as written:
                wanted = written() + stack.answers(part)
            start = time.monotonic()
            stack.publish(kafka, part)
            stack.wait_for_output(kafka, wanted)
            readings[tenth * (events // 10)] = {
                "events_per_second": round(len(part) / (time.monotonic() - start)),
                "memory_mib": stack.memory_mib(parts),
                "checkpoints_mib": _disk_mib(running.directory / CHECKPOINTS, "*"),
                "rocksdb_mib": _disk_mib(running.directory / "flink", "*.sst"),
            }
        restarts = running.job.call("/checkpoints")["counts"]["restored"]
        start = time.monotonic()
        parts["taskmanager"][0].kill()
        stack.lone_event_seconds(kafka)
        recovery = time.monotonic() - start
    return {
        "capacity": capacity,
        "after_events": readings,
        "restarts_before_the_kill": restarts,
        "kill_to_committed_answer_seconds": round(recovery, 1),
    }


def _keep_few_answers(kafka: KafkaConfig) -> None:
    entries = [
        ConfigEntry(name, str(value), incremental_operation=AlterConfigOpType.SET)
        for name, value in _RETENTION.items()
    ]
    topic = ConfigResource("topic", kafka.topics.recommendations, incremental_configs=entries)
    admin = AdminClient({"bootstrap.servers": kafka.servers})
    admin.incremental_alter_configs([topic])[topic].result()


def _disk_mib(folder: Path, pattern: str) -> int:
    """Files come and go meanwhile. Those with several links count once."""
    while True:
        with contextlib.suppress(FileNotFoundError):
            return sum({s.st_ino: s.st_size for s in map(Path.stat, folder.rglob(pattern))}.values()) >> 20
