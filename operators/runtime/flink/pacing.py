"""Keeps the way clear for queries while the job works through a backlog.

A query waits for the ticks that have left before it, for order while that is blocked, and for a
checkpoint that is queued behind input. So for a while after a query, ticks are shorter, and order
queues them while the steps are busy. It lets in one batch of input for each that it sends.
That reaches only an ingest in the same process. Others fill the queue, and then order blocks again.
"""

import math
import threading

POLL_MS = 40  # How often order looks whether a queued tick can leave.
MOST_QUEUED_TICKS = 32
_ASKED_SECONDS = 3600
_PATIENCE_SECONDS = 1.0


class Gate:
    """Between ingest and order."""

    def __init__(self) -> None:
        self._is_held, self._turn = False, threading.Event()

    def hold(self, is_held: bool, lets_one_pass: bool) -> None:
        self._is_held = is_held
        if lets_one_pass or not is_held:
            self._turn.set()

    def wait(self, seconds: float = _PATIENCE_SECONDS) -> bool:
        """Whether its turn came. It goes on either way, since order may have died."""
        has_turn = not self._is_held or self._turn.wait(seconds)
        self._turn.clear()
        return has_turn


GATE = Gate()


class Pace:
    def __init__(self, tick_events: int) -> None:
        self._tick_events, self._asked = tick_events, -math.inf

    def hear_query(self, now: float) -> None:
        self._asked = now

    def is_on(self, now: float) -> bool:
        return now < self._asked + _ASKED_SECONDS

    def tick_events(self, now: float) -> int:
        return shortened(self._tick_events) if self.is_on(now) else self._tick_events


def shortened(tick_events: int) -> int:
    """The events of a paced tick, and so the records of a batch of input."""
    return tick_events // 2
