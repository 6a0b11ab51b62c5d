"""Eight lanes on TaskManagers that share nothing but the network."""

import contextlib

import pytest

from nearcast.client.kafka import create_topics
from nearcast.stack.cluster import Cluster
from schemas.deployment import KafkaConfig, Topics
from tests.stack.support import (
    Reader,
    assert_same,
    eventually,
    nearcast,
    replayed,
    send,
    stream,
    write_config,
)

pytestmark = [pytest.mark.stack, pytest.mark.drill]

EVENTS = 60_000


@pytest.fixture
def three(tmp_path):
    cluster = Cluster(tmp_path, 1, {"execution.checkpointing.dir": f"file:{tmp_path}/state"}, task_managers=3)
    with contextlib.chdir(tmp_path):
        cluster.start()
    try:
        cluster.wait()
        yield cluster
    finally:
        cluster.stop()


def test_one_of_three_task_managers_is_killed_and_two_go_on_with_the_answers_of_replay(
    broker, three, tmp_path
):
    kafka = KafkaConfig(broker, Topics(("spread",), "spread-answers", "spread-rejected", "spread-trends"))
    create_topics(kafka)
    config = write_config(tmp_path / "job.toml", lanes=8, kafka=kafka, flink={"snapshot_seconds": 5})
    options, records = ("--config", config, "--flink", three.flink.url), stream(EVENTS)
    expected = replayed(records, "--config", config)

    nearcast("submit", *options, "--parallelism", 3)
    job = three.flink.find("nearcast")
    [fusion] = (vertex["id"] for vertex in job.call()["vertices"] if vertex["name"] == "fusion")
    assert len({each["taskmanager-id"] for each in job.call(f"/vertices/{fusion}")["subtasks"]}) == 3
    with Reader(kafka) as reader:
        send(kafka, records, atomically=True)
        reader.read(EVENTS // 10)
        three.task_managers[1].stop()
        eventually(lambda: three.flink.call("/overview")["taskmanagers"] == 2)
        job.cancel()
        eventually(lambda: three.flink.call("/overview")["slots-available"] == 2)
        eventually(lambda: not three.flink.find("nearcast"))
        with Reader(kafka, committed=False) as watcher:
            assert sum(map(len, watcher.values(idle_seconds=2))) < len(expected), "the kill came too late"

        nearcast("submit", *options, "--resume", "latest", "--parallelism", 2)
        send(kafka, [b'{"type":"request","id":"last"}'])  # Whatever is repeated would come before its answer.
        reader.answer("last")
        three.flink.find("nearcast").stop(f"file:{tmp_path}/saved")
    with Reader(kafka) as reader:
        answers = [value for values in reader.values(idle_seconds=2) for value in values]
    assert_same([answer for answer in answers if not answer.startswith(b'{"id":"last"')], expected)
