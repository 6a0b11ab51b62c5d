"""Keeps arrays safe in a key-value store that may be checkpointed between any two ticks.

The store holds a snapshot in pages and a log of the entries since. A new snapshot copies the changed
pages at once, and writes them beside the old ones, a few at a time:

    log        1  2  3  4 | 5  6  7 | 8  9
    snapshot         copy ^ write   ^ switch the manifest, then drop old pages and entries 1 to 4

So at any moment the manifest names a whole snapshot, and the log has all that came after it.

A snapshot's progress goes from 0 to 1. The copy and the switch fall at fixed points of it, so journals
that are given the same progress copy and switch together, and one log can serve them all.
"""

import ast
import collections
import itertools
import math
import mmap
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from typing import NamedTuple, Protocol, TypeVar

import msgspec
import numpy as np
import pyarrow as pa
from xxhash import xxh3_64_intdigest

from operators.native.kernel import Array
from operators.runtime.stage import RELEASED_STATE_VERSIONS, STATE_VERSION, Batch, dtype_of
from operators.runtime.untouched import touched_blocks
from schemas.errors import NearcastError

PAGE_BYTES = 1 << 18
MIN_LOG_BYTES = 32 << 20  # A shorter log replays in seconds, and is not worth a snapshot.

CAPACITY = "capacity."  # How the parts of an identity begin that may change.
_MANIFEST = "manifest"
_FORMAT = "state format"
_COPY, _SWITCH = 0.2, 0.9  # Points of progress.
_SHARE_OF_AGE, _SHARE_OF_LOG = 1 / 10, 1 / 4  # A snapshot is done when either has passed.
_LZ4 = pa.Codec("lz4_raw")

# The built-in tree, and the digests by which format 1 knew it on three kinds of x86 processor.
_BUILT_IN_TREES = {
    "world-1-1-3458676",
    "cb3c30011625d2adc4dd8ca30bad9bef",
    "4e3e5d9c238cec9bc04671df7cbd4aa9",
    "dd7d55e39a9a68181266ad2807fd4e03",
}

_Chore = TypeVar("_Chore")


class Store(Protocol):
    """The part of Flink's MapState that a journal needs."""

    def get(self, key: str) -> bytes | None: ...
    def put(self, key: str, value: bytes) -> None: ...
    def remove(self, key: str) -> None: ...
    def keys(self) -> Iterable[str]: ...


class _Page(NamedTuple):
    digest: int
    generation: int
    stored_bytes: int


class _Header(msgspec.Struct):
    """What every version of the manifest starts with."""

    identity: dict[str, str]


class _Manifest(_Header):
    generation: int = 0
    log_start: int = 0
    layout: dict[str, str] = {}
    sizes: dict[str, int] = {}
    pages: dict[str, _Page] = {}  # By "array/index". A page of zeros is left out.

    def key(self, page: str) -> str:
        return f"{self.pages[page].generation}/{page}"


class Journal:
    """Call `fill`, then `replay`; from then on `append` and `maintain`. One that relies on the log of
    another journal calls `advance` instead.

    `identity` names all that gives the arrays their meaning. A store that was written under
    another identity is refused, unless only its capacities or its format differ.
    """

    def __init__(
        self,
        pages: Store,
        log: Store,
        identity: Mapping[str, str],
        max_age_seconds: float,
        log_bytes: int = 0,
    ) -> None:
        """The log may grow to `log_bytes`, or to the size of the snapshot, before a new snapshot begins."""
        self._pages, self._log = pages, log
        self._max_age_seconds, self._room_bytes = max_age_seconds, max(log_bytes, MIN_LOG_BYTES)
        self._identity = {_FORMAT: str(STATE_VERSION), **identity}
        self._manifest = _Manifest(self._identity)
        if stored := pages.get(_MANIFEST):
            saved = msgspec.msgpack.decode(stored, type=_Header).identity
            is_known = int(saved[_FORMAT]) in RELEASED_STATE_VERSIONS
            free = (CAPACITY, _FORMAT) if is_known else (CAPACITY,)
            _refuse_changes(
                saved | {n: v for n, v in self._identity.items() if n.startswith(free)}, self._identity
            )
            self._manifest = msgspec.msgpack.decode(stored, type=_Manifest)
        else:
            pages.put(_MANIFEST, msgspec.msgpack.encode(self._manifest))
        self._log_end = self._manifest.log_start
        self._log_bytes = 0
        self._snapshot_bytes = sum(page.stored_bytes for page in self._manifest.pages.values())
        self._deadline = math.inf
        self._began: float | None = None  # The snapshot under way,
        self._appended_bytes = 0  # and what has been logged since.
        self._chores: Iterator[float] | None = None
        self._due = 0.0
        self._sweep()

    @property
    def identity(self) -> Mapping[str, str]:
        """That of the snapshot and the log."""
        return self._manifest.identity

    def note(self, identity: Mapping[str, str]) -> None:
        """Change parts of the identity of later snapshots."""
        self._identity |= identity

    @property
    def version(self) -> int:
        """The format of the snapshot and the log. A new snapshot has the current one."""
        return int(self._manifest.identity[_FORMAT])

    @property
    def sizes(self) -> Mapping[str, int]:
        """The bytes in each array of the snapshot."""
        return self._manifest.sizes

    def metrics(self) -> dict[str, float]:
        return {
            "state_bytes": self._snapshot_bytes + self._log_bytes,
            "snapshots_total": self._manifest.generation,
        }

    def fill(self, arrays: Batch) -> None:
        """Overwrite the arrays with the snapshot, if there is one. Untouched memory stays untouched."""
        if not self._manifest.generation:
            return
        _refuse_changes(self._manifest.layout, _layout(arrays))
        self._fill(arrays)

    def read(self, name: str) -> Array:
        """One array of the snapshot, in the shape and type that it was saved with."""
        shape, fields = map(ast.literal_eval, self._manifest.layout[f"array {name}"].split(" of "))
        array = np.zeros(shape, dtype_of(fields if fields[0][0] else fields[0][1]))
        self._fill({name: array})
        return array

    def _fill(self, arrays: Batch) -> None:
        for page, memory in _pages(arrays, self._manifest.pages):
            if page in self._manifest.pages:
                stored = self._pages.get(self._manifest.key(page))
                if stored:
                    memory[:] = np.frombuffer(decompress(stored), np.uint8)
                if not stored or xxh3_64_intdigest(memory.data) != self._manifest.pages[page].digest:
                    raise NearcastError(f"cannot resume: page {page} of the saved state is damaged")
            elif memory.max():
                memory[:] = 0

    def replay(self) -> Iterator[bytes]:
        """The entries that were appended after the snapshot."""
        while stored := self._log.get(_entry(self._log_end)):
            self._log_end += 1
            self._log_bytes += len(stored)
            self._deadline = -math.inf  # Nobody knows how old it is.
            yield decompress(stored)

    def append(self, entry: bytes, now: float) -> None:
        stored = compress(entry)
        self._log.put(_entry(self._log_end), stored)
        self._log_end += 1
        self._log_bytes += len(stored)
        self._appended_bytes += len(stored)
        self._deadline = min(self._deadline, now + self._max_age_seconds)

    def maintain(self, arrays: Callable[[], Batch], now: float) -> float:
        """Go on with the snapshot under way, or begin one if it is due. Return its progress, or 0."""
        room_bytes = max(self._snapshot_bytes, self._room_bytes)
        if self._began is None:
            if now >= self._deadline or self._log_bytes > room_bytes:
                # Or a job that keeps failing would begin anew each time, while its log grows.
                self._began, self._appended_bytes = now, max(0, self._log_bytes - room_bytes)
            return 0.0
        by_time = (now - self._began) / (self._max_age_seconds * _SHARE_OF_AGE)
        progress = min(1.0, max(by_time, self._appended_bytes / (room_bytes * _SHARE_OF_LOG)))
        self.advance(arrays, progress)
        if progress == 1:
            self._began = None
        return progress

    def advance(self, arrays: Callable[[], Batch], progress: float) -> None:
        """Do what falls due up to this point of a snapshot."""
        if progress and self._chores is None:
            self._chores, self._due = self._snapshot(arrays), 0.0
        while self._chores and self._due <= progress:
            self._due = next(self._chores, math.inf)
        if progress == 1:
            self._chores = None

    def rewrite(self, arrays: Callable[[], Batch]) -> None:
        """Write a whole snapshot now."""
        if self._chores:
            self.advance(arrays, 1)
        self.advance(arrays, 1)

    def _snapshot(self, read: Callable[[], Batch]) -> Iterator[float]:
        """Yields the progress at which to go on."""
        old = self._manifest
        # Fresh memory is many times slower to write than used memory, so touch it beforehand.
        room = np.empty(len(old.pages) * PAGE_BYTES * 3 // 2, np.uint8)
        for due, start in _spread(range(0, len(room), PAGE_BYTES), 0, _COPY):
            yield due
            room[start : start + PAGE_BYTES : mmap.PAGESIZE] = 0
        yield _COPY
        arrays, covered_bytes = read(), self._log_bytes
        sizes = {name: array.nbytes for name, array in arrays.items()}
        new = _Manifest(self._identity, old.generation + 1, self._log_end, _layout(arrays), sizes)
        self._deadline = math.inf
        changed = []
        for page, memory in _pages(arrays, old.pages):
            known = old.pages.get(page)
            if not known and not memory.max():
                continue
            digest = xxh3_64_intdigest(memory.data)
            if known and known.digest == digest:
                new.pages[page] = known
            else:
                changed.append((page, digest, memory))
        for index, (page, digest, memory) in enumerate(changed):
            if len(room) < len(memory):
                room = np.empty((len(changed) - index) * PAGE_BYTES, np.uint8)
            copy, room = room[: len(memory)], room[len(memory) :]
            copy[:] = memory
            changed[index] = page, digest, copy
        for due, (page, digest, copy) in _spread(changed, _COPY, _SWITCH):
            yield due
            if copy.max():
                stored = compress(copy.data)
                new.pages[page] = _Page(digest, new.generation, len(stored))
                self._pages.put(new.key(page), stored)
        yield _SWITCH
        self._pages.put(_MANIFEST, msgspec.msgpack.encode(new))
        self._manifest = new
        self._log_bytes -= covered_bytes
        self._snapshot_bytes = sum(page.stored_bytes for page in new.pages.values())
        stale = [(self._pages, old.key(page)) for page in old.pages if old.pages[page] != new.pages.get(page)]
        stale += [(self._log, _entry(number)) for number in range(old.log_start, new.log_start)]
        for due, (store, key) in _spread(stale, _SWITCH, 1):
            yield due
            store.remove(key)

    def _sweep(self) -> None:
        """Drop what an interrupted snapshot left behind."""
        for key in set(self._pages.keys()) - {_MANIFEST, *map(self._manifest.key, self._manifest.pages)}:
            self._pages.remove(key)
        for key in list(filter(_entry(self._manifest.log_start).__gt__, self._log.keys())):
            self._log.remove(key)


def identity_of(pages: Store) -> dict[str, str]:
    """What a journal was last saved under, for a reader that has no configuration of its own."""
    identity = msgspec.msgpack.decode(pages.get(_MANIFEST) or b"", type=_Header).identity
    return {name: value for name, value in identity.items() if name != _FORMAT}


def compress(data: bytes | memoryview) -> bytes:
    return len(data).to_bytes(4, "little") + bytes(_LZ4.compress(data, asbytes=True))


def decompress(stored: bytes) -> bytes:
    size = int.from_bytes(stored[:4], "little")
    return bytes(_LZ4.decompress(memoryview(stored)[4:], size, asbytes=True))


def _entry(number: int) -> str:
    return f"{number:016x}"


def _layout(arrays: Batch) -> dict[str, str]:
    return {f"array {name}": f"{array.shape} of {array.dtype.descr}" for name, array in arrays.items()}


def _pages(arrays: Batch, stored: Iterable[str]) -> Iterator[tuple[str, Array]]:
    """Those that are stored, and those that may hold anything."""
    known = collections.defaultdict(list)
    for name, _, number in (page.rpartition("/") for page in stored):
        known[name].append(int(number))
    for name, array in arrays.items():
        if not array.flags.c_contiguous:
            raise ValueError(f"the state array {name} is not contiguous")
        memory = array.reshape(-1).view(np.uint8)
        wanted = touched_blocks(memory, PAGE_BYTES)
        wanted[[index for index in known[name] if index < len(wanted)]] = True
        for index in np.flatnonzero(wanted).tolist():
            yield f"{name}/{index}", memory[index * PAGE_BYTES : (index + 1) * PAGE_BYTES]


def _spread(chores: Collection[_Chore], start: float, end: float) -> Iterator[tuple[float, _Chore]]:
    return ((start + (end - start) * at / len(chores), chore) for at, chore in enumerate(chores))


def is_same(saved: str | None, current: str | None) -> bool:
    """Whether two values of an identity mean the same."""
    return saved == current or {saved, current} <= _BUILT_IN_TREES


def _refuse_changes(saved: Mapping[str, str], current: Mapping[str, str]) -> None:
    changes = (
        f"{name} was {saved.get(name, 'absent')} and is now {current.get(name, 'absent')}"
        for name in {**saved, **current}
        if not is_same(saved.get(name), current.get(name))
    )
    if reasons := "; ".join(itertools.islice(changes, 3)):
        raise NearcastError(f"cannot resume: {reasons}. Change it back, or start a new job")
