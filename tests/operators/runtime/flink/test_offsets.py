"""`Backlog` against a real broker. The tests stand in for Flink's source, and for the clock."""

import contextlib
import itertools

import pytest
from kafka import KafkaAdminClient, KafkaProducer
from msgspec.structs import replace

from nearcast.client.kafka import connect, create_topics
from operators.runtime.flink.offsets import DELETED_SECONDS, Backlog, Run, first_partition
from tests.stack.support import Reader, delete_records, eventually, send
from tests.stores import MemoryStore

pytestmark = pytest.mark.stack


class Job:
    """It reads partition 0 of the first topic, unless told otherwise."""

    def __init__(self, kafka):
        self.kafka, self.store, self.positions, self.backlog = kafka, MemoryStore(), {}, None
        self._clock = itertools.count(step=DELETED_SECONDS)

    def start(self):
        self.stop()
        self.backlog = Backlog(self.kafka, self.store, self.positions)

    def stop(self):
        if self.backlog:
            self.backlog.close()

    def write(self, count, partition=0, **settings):
        send(self.kafka, [b"{}"] * count, lambda _: partition, **settings)

    def read(self, *spans):
        number = first_partition(self.kafka.topics.input[0])
        self.backlog.note([Run(number, *span) for span in spans], self.positions)
        self.positions[number] = spans[-1][1]

    def behind(self):
        return self.backlog.behind(self.positions, next(self._clock))

    def lost(self):
        """Once it has caught up."""
        eventually(lambda: not self.behind(), pause=0.01)
        return self.backlog.metrics()["lost_records_total"]


@pytest.fixture
def job(kafka):
    job = Job(kafka)
    yield job
    job.stop()


def test_a_partition_with_an_unread_record_stays_behind(job):
    job.write(3)
    job.start()
    job.read((0, 2))
    assert all(job.behind() for _ in range(10))
    assert job.backlog.metrics()["lag_records"] == 1


def test_a_slow_source_is_seldom_taken_for_a_stall(job, monkeypatch):
    job.write(40)
    job.start()
    consumer, looks = job.backlog._consumer, []
    monkeypatch.setattr(
        consumer, "poll", lambda *_, poll=consumer.poll, **o: looks.append(1) or poll(5000, **o)
    )
    for offset in range(20):
        job.read((offset, offset + 1))
        assert job.backlog.behind(job.positions, offset) and job.backlog.behind(job.positions, offset + 0.5)
    assert len(looks) == 3


@pytest.mark.parametrize("while_down", [False, True])
def test_deleted_records_that_the_source_jumps_over_are_counted_once(job, while_down):
    job.start()
    job.write(10)
    job.read((0, 2))
    delete_records(job.kafka, 0, 7)
    if while_down:
        job.start()
    job.read((2, 3), (7, 10))  # The source had one more in hand.
    assert job.lost() == 4
    job.start()
    assert job.lost() == 4
    assert job.backlog.metrics()["last_loss_time_seconds"] > 0


def test_deleted_records_that_nothing_follows_are_counted_once(job):
    job.start()
    job.write(5)
    delete_records(job.kafka, 0, 5)
    job.start()
    assert job.lost() == 5
    job.write(1)
    job.read((5, 6))
    assert job.lost() == 5


def test_records_that_were_read_just_before_they_were_deleted_are_no_loss(job):
    job.start()
    job.write(5)
    delete_records(job.kafka, 0, 5)
    assert job.behind()
    job.read((0, 5))
    assert job.lost() == 0


def test_what_a_topic_lost_before_the_job_first_saw_it_is_no_loss(job):
    job.write(5)
    delete_records(job.kafka, 0, 3)
    job.start()
    job.read((3, 5))
    assert job.lost() == 0

    added = f"{job.kafka.topics.input[0]}-added"
    job.kafka = replace(job.kafka, topics=replace(job.kafka.topics, input=(added, *job.kafka.topics.input)))
    create_topics(job.kafka)
    job.write(5)
    delete_records(job.kafka, 0, 5)
    job.start()
    assert job.lost() == 0


def test_a_partition_that_was_added_and_emptied_while_the_job_was_down_is_a_loss(job):
    job.start()
    with connect(KafkaAdminClient, job.kafka) as admin:
        admin.create_partitions({job.kafka.topics.input[0]: 5})

    def partitions():
        with Reader(job.kafka, job.kafka.topics.input[0]) as reader:
            return len(reader.partitions)

    eventually(lambda: partitions() == 5)  # The broker hears of it after the controller.
    job.write(3, partition=4)
    delete_records(job.kafka, 4, 3)
    job.start()
    assert job.lost() == 3


def test_markers_and_aborted_records_are_no_loss_even_once_they_are_deleted(job):
    job.start()
    with contextlib.closing(connect(KafkaProducer, job.kafka, transactional_id="offsets")) as producer:
        producer.init_transactions()
        for end in (producer.commit_transaction, producer.abort_transaction) * 2:
            producer.begin_transaction()
            producer.send(job.kafka.topics.input[0], b"{}", partition=0).get(30)
            end()
    job.read((0, 1), (4, 5))
    with Reader(job.kafka, job.kafka.topics.input[0]) as reader:
        eventually(lambda: reader.written() == 8)  # A marker is written after its transaction has ended.
    assert job.lost() == 0
    delete_records(job.kafka, 0, 8)
    job.start()
    job.write(1)
    job.read((8, 9))
    assert job.lost() == 0


def test_a_loss_is_counted_in_state_that_has_only_positions(job):
    job.write(10)
    delete_records(job.kafka, 0, 7)
    job.positions[first_partition(job.kafka.topics.input[0])] = 2
    job.start()
    job.read((7, 10))
    assert job.lost() == 5
