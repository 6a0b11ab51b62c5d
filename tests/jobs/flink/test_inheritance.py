"""From the hosts' keyed state through an export into new hosts. Dicts stand in for Flink."""

import collections
import contextlib
import functools
from unittest.mock import Mock

import msgspec
import pytest

from jobs import topology
from jobs.flink.inheritance import Inheritance
from jobs.state.portable import Saved
from nearcast.export import checkpoint
from nearcast.export.exporting import export
from operators.ingest.decoding import Ingest
from operators.regions.tree import load_tree
from operators.runtime.flink.hosts import TRENDS, LaneHost
from operators.runtime.flink.ingest import Arrival
from operators.runtime.flink.order_host import OrderHost
from operators.runtime.flink.outlet import Outlet
from operators.runtime.stage import pack
from schemas.config import Config
from tests.jobs.hosted import CONFIG, posts
from tests.stores import MemoryStore

pytestmark = pytest.mark.stack

TREE = load_tree(None)
STEPS = ("history", "trends", "fusion")


class Job:
    """One lane of each step."""

    def __init__(self, config, folder=None, stores=None):
        self.stores = stores or {name: collections.defaultdict(MemoryStore) for name in ("order", *STEPS)}
        identity = topology.identity(config, TREE)

        def inheritance(step):
            return folder and Inheritance(str(folder), (), config, step)

        self._hosts = {"order": OrderHost(config, identity, 100, 1, inheritance("order"))}
        for index, step in enumerate(STEPS):
            restore = functools.partial(topology.restore, config, TREE, index)
            self._hosts[step] = LaneHost(
                config, identity, restore, index, [1] * len(STEPS), inheritance(step)
            )
        for name, host in self._hosts.items():
            context = Mock(get_index_of_this_subtask=lambda: 0, get_number_of_parallel_subtasks=lambda: 1)
            context._keyed_state_backend.get_map_state = lambda state, *_, own=self.stores[name]: own[state]
            host.open(context)

    def pulse(self, queries=b""):
        """Return the ids that are answered, and the keys that are sent to `trends`."""
        context = Mock(timer_service=lambda: Mock(current_processing_time=lambda: 0))
        values, rows = [msgspec.msgpack.encode(Arrival([], [], [], queries))], []
        for host in self._hosts.values():
            rows = [row for value in values for row in host.process_element(value, context)]
            values = [row[1] for row in rows]
        self.answers = [
            msgspec.json.decode(value) for row in rows if row[0] is not TRENDS for _, value in row[1]
        ]
        trends = [key for row in rows if row[0] is TRENDS for key, _ in row[1][1]]
        return [answer["id"] for answer in self.answers], trends

    def queue(self, records):
        self._hosts["order"]._ticks.keep([packed(records)])

    def __del__(self):
        self._hosts["order"].close()


def packed(records):
    return pack(Ingest(TREE).decode(records).events._asdict())


def test_after_a_restart_a_query_waits_until_the_lanes_have_the_whole_log(kafka):
    config = msgspec.structs.replace(CONFIG, lanes=1, kafka=kafka)
    old, filler = Job(config), [b'{"id":"f%d","user":"f","time":1600000002}' % n for n in range(99)]
    for records in (
        posts("gone", 0) + posts("rain", 1),
        filler,
        [b'{"type":"block","hashtag":"gone","time":1600000003}'] * 2,
    ):
        old.queue(records)
        old.pulse()
    new = Job(config, stores=old.stores)
    assert new.pulse() == new.pulse(packed([b'{"type":"request","id":"r"}'])) == ([], [])
    assert [new.pulse()[0] for _ in range(3)] == [[], [], ["r"]]
    assert [entry["tag"] for entry in new.answers[0]["hashtags"]] == ["rain"]


def test_queued_ticks_and_unsent_trends_go_out_once_from_the_loaded_job(kafka, tmp_path, monkeypatch):
    config = msgspec.structs.replace(CONFIG, lanes=1, window="3h", kafka=kafka)
    old = Job(config)
    old.queue(posts("logged", 0))
    old.pulse()
    ticks = (Ingest(TREE).decode(posts(tag, second)).events for tag, second in [("b", 9), ("a", 1)])
    Outlet(old.stores["order"]["unsent"]).keep(pack(tick._asdict()) for tick in ticks)
    Outlet(old.stores["fusion"]["unsent"]).keep([b"unsent\t{}\n"])
    saved = Mock(lanes=lambda name: [old.stores[name]], offsets=dict, transactions=list)
    monkeypatch.setattr(checkpoint, "opened", lambda _: contextlib.nullcontext(saved))
    (tmp_path / "savepoint").mkdir()
    (tmp_path / "savepoint" / "_metadata").touch()
    assert export(str(tmp_path / "savepoint"), tmp_path / "state", Config()) == 6
    assert Saved(tmp_path / "state").settings["window"] == "3h"

    new = Job(config, tmp_path / "state")
    answered, trends = new.pulse()
    assert answered == ["b-0", "b-1", "b-2", "a-0", "a-1", "a-2"]
    assert "logged" in [entry["tag"] for entry in new.answers[0]["hashtags"]]
    assert trends.count(b"unsent") == 1
    answered, trends = Job(config, tmp_path / "gone", new.stores).pulse()
    assert (answered, trends.count(b"unsent")) == ([], 0)
