"""What a stage is: a plain class that turns batches of columns into batches of columns."""

import functools
from collections.abc import Iterator
from typing import Any

import msgspec
import numpy as np

from operators.native.kernel import Array

Batch = dict[str, Array]

STATE_VERSION = 3
"""Raise it, and add a migration, when a released state array or batch column changes its meaning."""
RELEASED_STATE_VERSIONS = (1,)


class Stage:
    """One lane of one step of the job. It knows nothing of Flink or Kafka, and reads no clock."""

    state: tuple[Any, ...] = ()
    """All that the stage remembers: named tuples or dicts of arrays, nested at will.

    The arrays are made once, at full capacity, and changed in place. They start as zeros and fill
    from the front where they can, so memory that is not used yet is not touched.
    """

    gets_pulses = False
    """Set by a host that sends ticks without events often. Trends then wait for those."""

    def process(self, inputs: list[Batch]) -> list[Batch]:
        """Take one tick's batch from each lane of the step before; return one for each of the next."""
        raise NotImplementedError

    def relearn(self, inputs: list[Batch]) -> list[Batch]:
        """As `process`, when nobody will get answers or trends. It must leave the same state."""
        return self.process(inputs)

    def metrics(self) -> dict[str, float]:
        """Current readings. Names that end in `_total` only grow."""
        return {}

    def arrays(self) -> Batch:
        """The state by name, not copied: read them to save the stage, and fill them to restore it."""
        return dict(_flatten("", self.state))


def _flatten(prefix: str, group: Any) -> Iterator[tuple[str, Array]]:
    members = (
        group.items() if isinstance(group, dict) else zip(getattr(group, "_fields", ()), group, strict=True)
    )
    for name, member in members:
        if isinstance(member, np.ndarray):
            yield prefix + name, member
        else:
            yield from _flatten(f"{prefix}{name}.", member)


_descr_of = functools.cache(np.lib.format.dtype_to_descr)


def pack(batch: Batch) -> bytes:
    """Serialise a batch, with the type and shape of each column."""
    return msgspec.msgpack.encode(
        {
            name: (
                _descr_of(column.dtype),
                column.shape,
                column.ravel().view(np.uint8).data,
            )
            for name, column in batch.items()
        }
    )


def unpack(data: bytes) -> Batch:
    """The reverse of `pack`. The columns are writable and aligned, as kernels need them."""
    columns = msgspec.msgpack.decode(data, type=dict[str, tuple[Any, tuple[int, ...], bytearray]])
    return {
        name: np.frombuffer(content, dtype_of(descr)).reshape(shape)
        for name, (descr, shape, content) in columns.items()
    }


def dtype_of(descr: Any) -> np.dtype[Any]:
    if isinstance(descr, str):
        return np.dtype(descr)
    return np.dtype([(name, kind, *map(tuple, shape)) for name, kind, *shape in descr if name], align=True)
