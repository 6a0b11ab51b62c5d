"""Restores a stopped job's stages in this process, and saves them with all that was on its way."""

import contextlib
import math
from collections.abc import Iterator, Mapping
from pathlib import Path

from jobs import topology
from jobs.flink import handover
from jobs.flink.handover import Offset, Origin, Trends
from jobs.replay import pass_through
from jobs.state import portable
from nearcast.export import checkpoint, settings
from nearcast.export.checkpoint import METADATA, Checkpoint, Stores
from nearcast.stack import directory
from nearcast.stack.submission import newest_checkpoint
from operators.ingest.merger import Merger
from operators.ingest.order import Order
from operators.ingest.sorting import concatenate
from operators.messages.event_columns import Events
from operators.regions.tree import RegionTree, load_tree
from operators.runtime.flink import provenance
from operators.runtime.flink.losses import Losses
from operators.runtime.flink.offsets import index_in
from operators.runtime.flink.outlet import Outlet
from operators.runtime.format_1.batches import events_of
from operators.runtime.format_1.hashtag_names import tell_history
from operators.runtime.journal import Journal, identity_of
from operators.runtime.stage import Stage, unpack
from operators.runtime.tick_log import TickLog
from schemas.config import Config
from schemas.errors import NearcastError


def export(source: str, output: Path, given: Config) -> int:
    """Return the number of events that the job had read and not yet answered."""
    with _located(source, output) as (folder, cluster), checkpoint.opened(folder) as saved:
        [order] = _lanes(saved, "order", 1)
        identity, noted = identity_of(order["pages"]), provenance.read(order["provenance"])
        config = settings.of_job(given, identity, noted.settings if noted else {})
        tree = load_tree(config.regions)
        settings.check_files(config, tree, identity)
        merger = Merger(
            Order(topology.TICK_EVENTS), _journal(order), order["spool"], config.flink.held_events
        )
        ticks = [events_of(unpack(tick)) for tick in Outlet(order["unsent"]).drain()]
        rows: list[handover.Row] = [
            Origin(checkpoint.digest(folder), noted.cluster if noted else cluster),
            *_offsets(
                saved, noted.topics if noted else (), merger.positions(), Losses(order["offsets"]).settled
            ),
            *saved.transactions(),
        ]
        try:
            stages, trends = _restore(saved, config, tree)
        except NearcastError as error:
            if noted:
                raise
            raise NearcastError(f"{error}. To export it, give the job's own --config") from None
    log = TickLog(order["tick manifest"], order["ticks"], identity, config, topology.TICK_EVENTS)
    for tick in log.replay(math.inf):
        pass_through(stages, tick, relearns=True)
    tell_history(stages)
    queues: list[Events] = [concatenate(ticks), *merger.drain()]
    portable.save(output, stages, config, tree, handover.tables([*rows, *trends], queues, tree))
    return sum(len(queue.rows) for queue in queues)


@contextlib.contextmanager
def _located(source: str, output: Path) -> Iterator[tuple[Path, str | None]]:
    """The checkpoint's folder, and the id of its Kafka cluster if that lies beside it."""
    path = Path(source.removeprefix("file:")).resolve()
    if "://" in source and not source.startswith("file:"):
        raise NearcastError(f"cannot read {source}: copy the savepoint's folder to this machine")
    path = path.parent if path.name == METADATA else path
    if output.resolve().is_relative_to(path) or path.is_relative_to(output.resolve()):
        raise NearcastError(f"--output must lie outside {path}, and must not hold it")
    if (path / METADATA).is_file():
        yield path, None
        return
    with directory.stopped(path):
        if not (newest := newest_checkpoint(path / directory.CHECKPOINTS)):
            raise NearcastError(f"{path} is not a savepoint, a checkpoint, or a directory of `up` with a job")
        yield newest, directory.cluster_id(path)


def _restore(
    saved: Checkpoint, config: Config, tree: RegionTree
) -> tuple[dict[str, list[Stage]], list[Trends]]:
    """A step at a time, so that only one step's stored bytes are in memory."""
    stages = {}
    for index, step in enumerate(topology.steps(config, tree)):
        lanes = _lanes(saved, step.name, step.lanes)
        stages[step.name] = [
            topology.restore(config, tree, index, lane, _journal(stores)) for lane, stores in enumerate(lanes)
        ]
    return stages, [Trends(lines) for stores in lanes for lines in Outlet(stores["unsent"]).drain()]


def _lanes(saved: Checkpoint, name: str, count: int) -> list[Stores]:
    lanes = saved.lanes(name)
    if len(lanes) != count:
        raise NearcastError(f"it has no state of {name}: it is not of a Nearcast job that had become ready")
    return lanes


def _journal(stores: Stores) -> Journal:
    return Journal(stores["pages"], stores["log"], identity_of(stores["pages"]), math.inf)


def _offsets(saved: Checkpoint, topics: tuple[str, ...], *reached: Mapping[int, int]) -> list[Offset]:
    """Order may be ahead of the source: it passes over markers, and knows where a loaded job starts."""
    offsets = {key: max(offset, 0) for key, offset in saved.offsets().items()}
    for topic in {*topics, *(topic for topic, _ in offsets)}:
        for number, position in (item for each in reached for item in each.items()):
            if (index := index_in(topic, number)) is not None:
                offsets[topic, index] = max(position, offsets.get((topic, index), 0))
    return [Offset(*key, offset) for key, offset in sorted(offsets.items())]
