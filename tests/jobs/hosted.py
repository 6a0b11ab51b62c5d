"""The job's lanes and journals without Flink."""

import gzip
import math
from pathlib import Path

import msgspec
import numpy as np

from jobs import topology
from operators.ingest.decoding import Ingest
from operators.ingest.merger import Merger, Piece
from operators.ingest.order import Order
from operators.ingest.sorting import no_events
from operators.regions.tree import load_tree
from operators.runtime.lane import Header, Lane, Purpose
from operators.runtime.stage import pack, unpack
from operators.runtime.tick_log import TickLog
from schemas.config import Capacity, load_config, override
from tests.stores import Saved

CONFIG = load_config(capacity=dict.fromkeys(Capacity.__struct_fields__, 4096))


class Hosted:
    def __init__(self, saved=None, **options):
        tree, config = load_tree(None), override(CONFIG, flink={"snapshot_seconds": 10}, **options)
        self.saved = saved or {}
        self._ingest, self.trends = Ingest(tree), []
        identity = topology.identity(config, tree)

        def journal(name):
            return self.saved.setdefault(name, Saved()).journal(identity)

        self._merger = Merger(Order(500), journal("order"), self.saved["order"].spool, 1000)
        self._steps, self.stages = [], {}
        for index, step in enumerate(topology.steps(config, tree)):
            journals = [journal(f"{step.name} {n}") for n in range(step.lanes)]
            self.stages[step.name] = [
                topology.restore(config, tree, index, *each) for each in enumerate(journals)
            ]
            self._steps.append([*map(Lane, self.stages[step.name], journals)])
        ticks = self.saved.setdefault("ticks", Saved())
        self._log = TickLog(ticks.pages, ticks.log, identity, config, 500)
        for tick in self._log.replay(math.inf):
            assert not self._process(tick, Header(Purpose.RELEARN))

    def feed(self, records, now, behind=()):
        """Return the answers, sorted."""
        position = self._merger.positions().get(0, 0) + len(records)
        piece = Piece(0, position, pack(self._ingest.decode(records).events._asdict()))
        ticks = self._merger.add(piece, behind, now)
        return sorted(answer for tick in ticks for answer in self._send(tick, Purpose.ANSWER, now))

    def pulse(self, now):
        self._merger.maintain(now)
        assert not self._send(no_events(), Purpose.PULSE, now)

    def snapshot(self, now):
        """Wait until all that was fed by `now` has left the logs."""
        for later in 10, 11:
            self.pulse(now + later)

    def ask(self, records):
        """As from the `queries` topic."""
        return sorted(self._process(self._ingest.decode(records).events, Header(Purpose.ANSWER)))

    def crash(self, **options):
        return Hosted({name: saved.checkpoint() for name, saved in self.saved.items()}, **options)

    def _send(self, tick, purpose, now):
        return self._process(tick, Header(purpose, self._log.record(tick, now)))

    def _process(self, tick, header):
        sent = [[tick._asdict()]]
        for lanes in self._steps:
            inputs = [[unpack(pack(batches[n])) for batches in sent] for n in range(len(lanes))]
            sent = [lane.process(each, header) for lane, each in zip(lanes, inputs, strict=True)]
        self.trends += b"".join(batches[0]["trends"].tobytes() for batches in sent).splitlines()
        lines = np.concatenate([batches[0]["answers"] for batches in sent]).tobytes().splitlines()
        return [line.partition(b"\t")[2] for line in lines]


def open_sample(name, **options):
    """Each sample was written by the release that had its format."""
    stores = msgspec.msgpack.decode(gzip.decompress(_sample_path(name).read_bytes()))
    return Hosted({name: Saved(*parts) for name, parts in stores.items()}, **options)


def posts(tag, second):
    post = {"time": 1_600_000_000 + second, "lat": 48.85, "lon": 2.35, "hashtags": [tag]}
    return [msgspec.json.encode(post | {"id": f"{tag}-{n}", "user": f"{tag}-{n}"}) for n in range(3)]


def _sample_path(name):
    return Path(__file__).parents[1] / "formats" / f"state-{name}.msgpack.gz"
