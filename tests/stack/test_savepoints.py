from pathlib import Path

import pytest

from jobs.flink.transactions import timeout_seconds
from nearcast.client.kafka import create_topics
from schemas.config import Config
from schemas.deployment import KafkaConfig, Topics
from tests.stack.support import (
    Reader,
    assert_same,
    delete_records,
    eventually,
    flink_run,
    nearcast,
    replayed,
    send,
    stream,
    transaction_timeouts,
    write_config,
)

pytestmark = pytest.mark.stack

EVENTS = 30_000


def test_an_uneven_backlog_survives_a_savepoint_and_a_change_of_parallelism(broker, cluster, tmp_path):
    """Of eight partitions, 6 has only the stream's end, and 7 only what is deleted. `flink run` starts it."""
    kafka = KafkaConfig(broker, Topics(("uneven",), "uneven-answers", "uneven-rejected", "uneven-trends"), 8)
    create_topics(kafka)
    records = stream(EVENTS)
    places = {record: n % 6 if n < 0.8 * EVENTS else 6 for n, record in enumerate(records)}
    backlog = EVENTS * 9 // 10  # The rest comes later, so that even a fast job is stopped midway.
    send(kafka, records[:backlog], places.get)
    flink = {"held_events": 5000, "checkpoints": f"file:{tmp_path}/state"}
    config = write_config(tmp_path / "job.toml", kafka=kafka, flink=flink)
    options = ("--config", config, "--flink", cluster.flink.url)
    expected = replayed(records)

    job = flink_run(cluster, config)
    with Reader(kafka, committed=False) as early:
        early.read(1)
    assert transaction_timeouts(kafka) == {timeout_seconds(Config(kafka=kafka))}
    savepoint = job.stop(f"file:{tmp_path}/saved")
    with Reader(kafka) as reader:
        assert 0 < sum(map(len, reader.values(idle_seconds=2))) < len(expected), (
            "the job was not stopped midway"
        )

    refusal = nearcast("submit", *options, "--resume", savepoint, "--lists", "hashtags", check=False)
    assert refusal.returncode == 1
    assert refusal.stderr.splitlines()[-1].startswith(
        "nearcast: cannot resume: lists was both and is now hashtags"
    )
    eventually(lambda: not cluster.flink.find("nearcast"))

    send(kafka, records[backlog:], places.get)
    send(kafka, [b'{"type":"delete","post":"1"}'] * 5, lambda _: 7)
    delete_records(kafka, 7, 5)
    nearcast("submit", *options, "--resume", savepoint, "--parallelism", 2)
    with Reader(kafka) as reader:
        reader.read(len(expected))
        eventually(lambda: cluster.flink.find("nearcast").gauges("order", "lost_records_total") == [5])
        last = nearcast("stop", *options, "--savepoints", f"file:{tmp_path}/saved").stdout.strip()
        reader.records += reader.poll(1000)
        assert_same(reader.read(0), expected)
    assert Path(last.removeprefix("file:"), "_metadata").is_file()
