"""One lane of a step as a cluster runs it, so that it survives a crash."""

import math
from enum import IntEnum

import msgspec

from operators.runtime.journal import BUSY_BYTES, IDLE_BYTES, Journal
from operators.runtime.stage import Batch, Stage, pack

QUIET_PULSE_SECONDS = 10.0
"""The longest time between two pulses."""


class Purpose(IntEnum):
    """Of a tick. Only the first kind changes state, and so is logged."""

    LEARN = 0
    PULSE = 1  # No events. It wakes a lane after a start, and lets it finish snapshots on a quiet topic.
    ASK = 2  # It has only requests.


class Lane:
    """A stage that has been restored from its journal, and is logged to it."""

    def __init__(self, stage: Stage, journal: Journal) -> None:
        self._stage, self._journal = stage, journal
        self._called, stage.gets_pulses = -math.inf, True

    def process(self, inputs: list[Batch], purpose: Purpose, now: float) -> list[Batch]:
        """As `Stage.process`."""
        self._journal.maintain(self._stage.arrays, now, self._budget_bytes(purpose == Purpose.PULSE, now))
        if purpose == Purpose.LEARN:
            self._journal.append(msgspec.msgpack.encode([*map(pack, self._stage.teaching(inputs))]), now)
        return self._stage.process(inputs)

    def metrics(self) -> dict[str, float]:
        return self._stage.metrics() | self._journal.metrics()

    def _budget_bytes(self, pulse: bool, now: float) -> int:
        """A snapshot is written at an even pace, so that it delays no tick by much."""
        seconds, self._called = now - self._called, now
        most = IDLE_BYTES * QUIET_PULSE_SECONDS if pulse else BUSY_BYTES
        return int(min(max(IDLE_BYTES * seconds, BUSY_BYTES / 4), most))
