"""A lane's stage from its journal, whatever the format and the capacities that it was saved with."""

import logging
from collections.abc import Callable

import msgspec
from msgspec.structs import asdict, replace

from operators.runtime.journal import CAPACITY, Journal
from operators.runtime.stage import STATE_VERSION, Stage, unpack
from schemas.config import Capacity

_NUMBERED = ("users", "hashtags", "posts")


def restore(make: Callable[[Capacity], Stage], capacity: Capacity, journal: Journal) -> Stage:
    """A lane of format 1 has a log of its own, which is read under the capacities that it had."""
    sizes = {
        name: int(journal.identity.get(CAPACITY + name, size)) for name, size in asdict(capacity).items()
    }
    saved, version = Capacity(**sizes), journal.version
    if version < STATE_VERSION and not saved.replica:  # Its lanes knew every user and item, and go on so.
        saved = replace(saved, replica=max(sizes[name] for name in _NUMBERED))
    stage = make(saved)
    if version < STATE_VERSION:
        from operators.runtime.format_1 import migration  # These two have kernels of their own.

        log = ([*map(unpack, msgspec.msgpack.decode(entry))] for entry in journal.replay())
        migration.restore(stage, saved, journal, log)
    else:
        journal.fill(stage.arrays())

    capacity = _with_numbers_kept(replace(capacity, replica=capacity.replica or saved.replica), saved)
    if capacity != saved:
        from operators.runtime.portable.stages import transfer

        transfer(stage, stage := make(capacity))
    journal.note({CAPACITY + name: str(size) for name, size in asdict(capacity).items()})
    if capacity != saved or version < STATE_VERSION:
        journal.rewrite(stage.arrays)
    return stage


def _with_numbers_kept(wanted: Capacity, saved: Capacity) -> Capacity:
    """All lanes must agree on the numbers of users and items, so no lane can give some up by itself."""
    kept = {name: getattr(saved, name) for name in _NUMBERED if getattr(saved, name) > getattr(wanted, name)}
    for name, size in kept.items():
        logging.warning("capacity.%s stays %d: to lower it, export the state and use --load", name, size)
    return replace(wanted, **kept)
