"""Runs the job's stages in one process, with no JVM."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from jobs import topology
from operators.ingest.cutting import cut
from operators.messages.event_columns import Events
from operators.native.kernel import Array, kernel
from operators.regions.tree import RegionTree
from operators.runtime.stage import Batch, Stage
from operators.trends.stage import TrendsStage
from schemas.config import Config

TAB = ord("\t")


class Output(NamedTuple):
    """What one tick gave. Use or copy it before the next tick, which overwrites `answers`."""

    answers: memoryview  # JSON lines, in the order of the events.
    trends: bytes  # JSON lines.


def pass_through(steps: Mapping[str, Sequence[Stage]], tick: Events, relearns: bool = False) -> list[Batch]:
    sent: list[list[Batch]] = [[tick._asdict()]]
    for stages in steps.values():
        calls = [stage.relearn if relearns else stage.process for stage in stages]
        sent = [call([batches[lane] for batches in sent]) for lane, call in enumerate(calls)]
    return [batches[0] for batches in sent]


class Pipeline:
    """Every lane of every step, run in a loop. `stages[name][lane]` is one of them."""

    def __init__(
        self, config: Config, tree: RegionTree, steps: Sequence[topology.Step] | None = None
    ) -> None:
        self.stages: dict[str, list[Stage]] = {
            step.name: [step.make(lane) for lane in range(step.lanes)]
            for step in steps or topology.steps(config, tree)
        }
        self._config, self._tree = config, tree
        self._buffer = np.empty(0, np.uint8)

    def run(self, events: Events, tick_events: int = topology.TICK_EVENTS) -> Iterator[Output]:
        """Process any number of ordered events, a tick at a time."""
        for tick in cut(events, self._config, min(tick_events, topology.TICK_EVENTS)):
            lanes = self.process(tick)
            trends = (line for lane in lanes for line in lane["trends"].tobytes().splitlines(keepends=True))
            yield Output(self._merge(lanes), b"".join(line.partition(b"\t")[2] for line in trends))

    def skip_trends(self) -> None:
        """Stop counting trends, which only their topic, `explain` and a saved state need."""
        for stage in self.stages["trends"]:
            assert isinstance(stage, TrendsStage)
            stage.trend_lists = None

    def save(self, folder: Path) -> None:
        from jobs.state import portable  # Arrow is slow to import.

        portable.save(folder, self.stages, self._config, self._tree)

    def load(self, folder: Path) -> None:
        """Start from a saved state, before any event."""
        from jobs.state import portable

        portable.Saved(folder).fill_all(self.stages, self._config, self._tree)

    def process(self, tick: Events) -> list[Batch]:
        """Process one tick, and return the batch of each lane of the last step as it is."""
        return pass_through(self.stages, tick)

    def _merge(self, lanes: list[Batch]) -> memoryview:
        """Copy each answer once, without its key, straight to its place among all lanes' answers."""
        starts = [np.empty(len(lane["ends"]), np.int64) for lane in lanes]
        for lane, found in zip(lanes, starts, strict=True):
            _skip_keys(lane["answers"], lane["ends"], found)
        sizes = np.concatenate([lane["ends"] for lane in lanes]) - np.concatenate(starts)
        order = np.argsort(np.concatenate([lane["sequence"] for lane in lanes]), kind="stable")
        places = np.empty_like(sizes)
        places[order] = np.cumsum(sizes[order]) - sizes[order]
        total = int(sizes.sum())
        if total > len(self._buffer):
            self._buffer = np.empty(2 * total, np.uint8)
        for lane, found in zip(lanes, starts, strict=True):
            _copy_lines(lane["answers"], found, lane["ends"], self._buffer, places)
            places = places[len(found) :]
        return self._buffer[:total].data


@kernel
def _skip_keys(text: Array, ends: Array, starts: Array) -> None:
    for line in range(len(ends)):
        at = ends[line - 1] if line else 0
        while text[at] != TAB:
            at += 1
        starts[line] = at + 1


@kernel
def _copy_lines(text: Array, starts: Array, ends: Array, target: Array, places: Array) -> None:
    for line in range(len(ends)):
        source, copy = text[starts[line] : ends[line]], target[places[line] :]
        for byte in range(len(source)):
            copy[byte] = source[byte]
