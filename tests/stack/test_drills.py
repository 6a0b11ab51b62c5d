"""`kill -9` in mid-stream. Each drill gives one `nearcast up` the next part of one stream."""

import contextlib
import json
import signal

import psutil
import pytest

from jobs.synthetic.stream import Scenario, generate
from nearcast.stack.java import LOOPBACK
from nearcast.stack.rest import Flink
from nearcast.stack.running import Stack
from schemas.config import load_config
from schemas.errors import NearcastError
from tests.quoted import quoted_posts
from tests.stack.support import (
    Reader,
    Up,
    alive,
    assert_same,
    eventually,
    nearcast,
    replayed,
    requests_for,
    send,
    stream,
)

pytestmark = pytest.mark.stack

PART = 24_000
PARTS = 7


class Drilled(Up):
    sent = 0

    def kill(self, argument):
        children = psutil.Process(self.process.pid).children(recursive=True)
        lines = {child: child.cmdline() for child in children if alive(child) and child.name() != "sh"}
        next(child for child, line in lines.items() if any(word.endswith(argument) for word in line)).kill()

    def drill(self, fault):
        self.sent += PART
        records = stream(PARTS * PART)[: self.sent]
        expected = replayed(records)
        with Reader(self.kafka, committed=False) as watcher:
            watcher.skip_to_end()
            send(self.kafka, records[-PART:], atomically=True)
            watcher.read(PART // 4)
            fault()
        assert len(watcher.records) < 0.8 * PART, "the fault came too late"
        eventually(lambda: nearcast("doctor", "--kafka", self.kafka.servers, check=False).returncode == 0)
        with Reader(self.kafka) as reader:
            reader.read(len(expected))
            last = f"last-{self.sent}"  # Whatever is repeated would come before its answer.
            send(self.kafka, [json.dumps({"type": "request", "id": last}).encode()])
            reader.answer(last)
            assert_same(
                [value for value in reader.read(0) if not value.startswith(b'{"id":"last-')], expected
            )


@pytest.fixture(scope="module")
def up(tmp_path_factory):
    # So that kills also fall among snapshots, and soon after checkpoints.
    with Drilled(
        tmp_path_factory.mktemp("up"), flink={"checkpoint_seconds": 0.5, "snapshot_seconds": 5}
    ) as up:
        up.start()
        yield up
        up.end(signal.SIGINT)
        assert up.process.returncode == 0


@pytest.mark.parametrize(
    "victim",
    [
        pytest.param("TaskManagerRunner", id="TaskManager"),
        pytest.param("beam_boot", id="Python worker", marks=pytest.mark.drill),
        pytest.param("kafka.Kafka", id="broker", marks=pytest.mark.drill),
        pytest.param("SessionClusterEntrypoint", id="JobManager", marks=pytest.mark.drill),
    ],
)
def test_every_answer_comes_exactly_once_when_a_process_is_killed(up, victim):
    up.drill(lambda: up.kill(victim))


@pytest.mark.parametrize("number", [signal.SIGKILL, pytest.param(signal.SIGINT, marks=pytest.mark.drill)])
def test_every_answer_comes_exactly_once_when_up_ends_and_starts_again(up, number):
    up.drill(lambda: (up.end(number), up.start(parallelism=1 if number == signal.SIGINT else 2)))


@pytest.mark.drill
def test_a_refused_resume_leaves_the_state_as_it_was(up):
    def fault():
        up.end(signal.SIGKILL)
        refusal = nearcast("up", "--port", up.port, "--model", "popularity", cwd=up.folder, check=False)
        assert "cannot resume: model was fused and is now popularity" in refusal.stderr.splitlines()[-1]
        up.start()

    up.drill(fault)


def test_a_second_up_on_the_same_directory_or_port_is_refused_in_one_line(up, tmp_path):
    same_directory = nearcast("up", "--port", 0, cwd=up.folder, check=False)
    same_port = nearcast("up", "--port", up.port, cwd=tmp_path, check=False)
    assert "another `nearcast up` uses" in same_directory.stderr.splitlines()[-1]
    assert f"cannot listen on port {up.port}" in same_port.stderr.splitlines()[-1]


def test_every_port_of_up_and_of_all_that_it_started_is_on_loopback(up):
    root = psutil.Process(up.process.pid)
    processes = filter(alive, [root, *root.children(recursive=True)])
    sockets = [each for process in processes for each in process.net_connections() if not each.raddr]
    assert {each.laddr.ip for each in sockets} == {LOOPBACK}


def test_the_endpoints_file_names_the_running_cluster(up):
    endpoints = json.loads((up.folder / ".nearcast" / "endpoints.json").read_text())
    assert endpoints["kafka"] == up.kafka.servers
    assert Flink(endpoints["flink"]).find("nearcast").state() == "RUNNING"


@pytest.mark.drill
def test_up_ends_with_an_error_rather_than_listen_beyond_loopback(tmp_path, monkeypatch):
    """The TaskManager only seems to listen there."""
    monkeypatch.setattr("nearcast.stack.java.Java.exposed", lambda _: ["0.0.0.0:1234"])
    with pytest.raises(NearcastError, match="listens beyond loopback"), Stack(load_config(), tmp_path):
        pass


@contextlib.contextmanager
def answering(folder, **options):
    """Gives a function that sends a backlog and returns the bytes of its answers. Nothing may restart."""
    reports = []
    with (
        Stack(load_config(**options), folder, report=reports.append) as stack,
        Reader(stack.config.kafka) as reader,
    ):
        reports.clear()

        def answer(records, count, **settings):
            send(stack.config.kafka, records, atomically=True, **settings)
            sizes = [size for _, size in reader.sizes(count)]
            assert (len(sizes), reports, stack.job.new_failures()) == (count, [], [])
            return sum(sizes)

        yield answer


def answerable(events):
    return sum(event.get("type", "post") in ("post", "share", "request") for event in events)


@pytest.mark.drill
def test_thousands_of_the_longest_answers_come_with_no_restart(tmp_path):
    records = b"".join(generate(Scenario(events=300_000, users=100_000))).splitlines()
    events = [json.loads(record) for record in records]
    query = {"type": "request", "k": 200, "explain": True}
    users = [event["user"] for event in events if "user" in event][-5000:]
    requests = [json.dumps(query | {"id": f"r{n}", "user": user}).encode() for n, user in enumerate(users)]
    with answering(tmp_path) as answer:
        answer(records, answerable(events))
        assert answer(requests, 5000) > 250e6

        # Whole ticks of default answers, with every id as long as it can be.
        posts = [json.dumps(event).encode() for event in quoted_posts(1_600_000_000)]
        answer(posts, len(posts))
        assert answer(requests_for(10_000), 10_000) > 200e6


@pytest.mark.drill
def test_every_post_may_get_the_longest_answer(tmp_path):
    records = stream(20_000)
    with answering(tmp_path, k=200, explain=True) as answer:
        assert answer(records, answerable(map(json.loads, records))) > 500e6


@pytest.mark.drill
def test_a_backlog_of_large_records_may_be_larger_than_the_heap(tmp_path):
    """Compressed, all of them come in the first few fetches."""
    settings = {"partition": lambda _: 0, "compression_type": "zstd"}
    with answering(tmp_path) as answer:
        answer(requests_for(2000, padding="x" * 990_000), 2000, **settings)
        answer(requests_for(600, exclude=[f"{n:x>1000}" for n in range(900)]), 600, **settings)
