"""One lane of a step as a cluster runs it, so that it survives a crash."""

from enum import IntEnum
from typing import NamedTuple

from operators.runtime.journal import Journal
from operators.runtime.stage import Batch, Stage

QUIET_PULSE_SECONDS = 10.0
"""The longest time between two pulses."""


class Purpose(IntEnum):
    ANSWER = 0
    PULSE = 1  # No events. It wakes a lane after a start, and lets it finish snapshots on a quiet topic.
    RELEARN = 2  # The events come from the log, and have had their answers.


class Header(NamedTuple):
    """What every lane is told of a tick."""

    purpose: Purpose
    progress: float = 0.0  # Of the snapshot under way.


class Lane:
    """A stage that has been restored from its journal, and writes its snapshots there."""

    def __init__(self, stage: Stage, journal: Journal) -> None:
        self._stage, self._journal = stage, journal
        stage.gets_pulses = True

    def process(self, inputs: list[Batch], header: Header) -> list[Batch]:
        """As `Stage.process`."""
        self._journal.advance(self._stage.arrays, header.progress)
        return (self._stage.relearn if header.purpose == Purpose.RELEARN else self._stage.process)(inputs)

    def metrics(self) -> dict[str, float]:
        return self._stage.metrics() | self._journal.metrics()
