"""Carries a tick's batches from the lanes of one step to those of the next.

A subtask sends all that its lanes have for a receiver in one message. The operators of a slot
share a Python process, so what is for a subtask in the same slot stays in memory, and Flink
carries only a notice. Nothing on its way is saved: one key feeds the whole chain and checkpoints
are aligned, so at a checkpoint every receiver has taken all that was sent to it.
"""

import threading
import time
from collections import deque
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import NamedTuple

import msgspec
import numpy as np

from operators.native.kernel import Array
from operators.runtime.lane import Header
from operators.runtime.stage import Batch, pack, unpack

PATIENCE_SECONDS = 5.0  # Then the batches go through Flink, so that no sender waits for a dead receiver.
_NOTICE_SECONDS = 0.02  # A receiver that is free takes a parcel sooner.

_Parcel = dict[tuple[int, int], Batch]  # By the sending and the receiving lane.
_inboxes: dict[Hashable, "Inbox"] = {}  # Those of this process.


class Message(NamedTuple):
    sender: int  # The first lane of the sending subtask.
    content: bytes  # Empty in a notice.
    header: Header


class Inbox:
    """Gathers what one subtask's `lanes` are sent. Senders in this process find it by its address."""

    def __init__(self, address: Hashable, lanes: Sequence[int], senders: int) -> None:
        self.lanes, self._address, self._senders = lanes, address, range(senders)
        self._parts = {(sender, lane): deque[Batch]() for sender in self._senders for lane in lanes}
        self._left: dict[int, tuple[float, _Parcel]] = {}  # By sender: since when, and what.
        self._taken = threading.Condition()
        _inboxes[address] = self

    def receive(self, message: Message) -> dict[int, list[Batch]]:
        """The inputs of each lane once a tick is whole, and until then nothing."""
        for pair, batch in (
            _opened(message.content) if message.content else self._take(message.sender)
        ).items():
            self._parts[pair].append(batch)
        if not all(self._parts.values()):
            return {}
        return {
            lane: [self._parts[sender, lane].popleft() for sender in self._senders] for lane in self.lanes
        }

    def leave(self, sender: int, parcel: _Parcel) -> bool:
        """Wait until the sender's last parcel is taken, and say whether it was.

        Notices are too small for Flink to hold a sender back.
        """
        with self._taken:
            if has_room := self._taken.wait_for(lambda: sender not in self._left, PATIENCE_SECONDS):
                self._left[sender] = time.monotonic(), parcel
            return has_room

    def is_behind(self, now: float) -> bool:
        with self._taken:
            return any(now > since + _NOTICE_SECONDS for since, _ in self._left.values())

    def close(self) -> None:
        if _inboxes.get(self._address) is self:
            del _inboxes[self._address]

    def _take(self, sender: int) -> _Parcel:
        with self._taken:
            self._taken.notify_all()
            return self._left.pop(sender)[1]


def send(
    outputs: Mapping[int, list[Batch]], header: Header, address: Hashable = None
) -> Iterator[tuple[int, Message]]:
    """`outputs` has what each lane of a subtask gave. Yields messages, each with the lane to key it by."""
    first = min(outputs)
    remote = set(range(len(outputs[first])))
    if inbox := _inboxes.get(address):
        copies: dict[int, Array] = {}  # Many receivers may get the same column.
        parcel = {
            (sender, lane): {name: _copy(column, copies) for name, column in batches[lane].items()}
            for sender, batches in outputs.items()
            for lane in inbox.lanes
        }
        if inbox.leave(first, parcel):
            remote -= set(inbox.lanes)
            yield inbox.lanes[0], Message(first, b"", header)
    distinct = {id(batches[lane]): batches[lane] for batches in outputs.values() for lane in remote}
    packed = {key: pack(batch) for key, batch in distinct.items()}
    for lane in sorted(remote):
        parts = [(sender, lane, packed[id(batches[lane])]) for sender, batches in outputs.items()]
        yield lane, Message(first, msgspec.msgpack.encode(parts), header)


def is_congested(now: float) -> bool:
    """Whether a tick waits for a step in this process, so that one more would only wait as well."""
    return any(inbox.is_behind(now) for inbox in list(_inboxes.values()))


def _opened(content: bytes) -> _Parcel:
    parts = msgspec.msgpack.decode(content, type=list[tuple[int, int, bytes]])
    return {(sender, lane): unpack(batch) for sender, lane, batch in parts}


def _copy(column: Array, copies: dict[int, Array]) -> Array:
    """A stage overwrites its output at the next tick. NumPy copies bytes far faster than fields."""
    if id(column) not in copies:
        copies[id(column)] = column.ravel().view(np.uint8).copy().view(column.dtype).reshape(column.shape)
    return copies[id(column)]
