"""The table of sources. Their features, weights, reasons and `without` names all follow from it."""

import collections
import importlib
from collections.abc import Callable
from itertools import accumulate
from typing import Any

from operators.fusion import readers
from operators.fusion.context import Context
from operators.fusion.sources.signals import Query, Signals
from operators.fusion.sources.source import Source
from operators.native.kernel import Array, Record, inline
from schemas.config import Config

_FILES = (
    "regions",
    "similar",
    "followed",
    "related",
    "place_names",
    "popularity",
    "recency",
)

IMPORTED = [f"{__package__}.{file}" for file in _FILES]  # The kernel cache reads this.
SOURCES: list[Source] = [importlib.import_module(module).SOURCE for module in IMPORTED]
SIGNALS = [signal for source in SOURCES for signal in source.signals]
FIRST_SIGNALS = [0, *accumulate(len(source.signals) for source in SOURCES)]  # By source, and then the end.

States = collections.namedtuple("States", [source.name for source in SOURCES])  # type: ignore[misc]


def make_states(config: Config, lists: int) -> Any:
    return States._make(source.make(config, lists) for source in SOURCES)


# A kernel cannot loop over functions, so each of these wraps the calls of the sources before it.


def _applying(number: int) -> Callable[..., None]:
    before, own = _applying(number - 1) if number else _nothing_applied, SOURCES[number].apply

    @inline
    def apply_up_to(states: Any, context: Context, change: Record, reader: int) -> None:
        before(states, context, change, reader)
        own(states[number], context, change, reader)

    return apply_up_to


def _gathering(number: int) -> Callable[..., None]:
    before, own = _gathering(number - 1) if number else _nothing_gathered, SOURCES[number].gather
    first_signal = FIRST_SIGNALS[number]

    @inline
    def gather_up_to(states: Any, enabled: Array, context: Context, signals: Signals, at: int) -> None:
        before(states, enabled, context, signals, at)
        if enabled[number]:
            moment = context.tick.moments[context.tick.changes[at].moment]
            reader = readers.find(context.readers, moment.user)
            own(states[number], context, Query(signals, moment, reader, at, number, first_signal))

    return gather_up_to


@inline
def _nothing_applied(states: Any, context: Context, change: Record, reader: int) -> None:
    pass


@inline
def _nothing_gathered(states: Any, enabled: Array, context: Context, signals: Signals, at: int) -> None:
    pass


apply = _applying(len(SOURCES) - 1)
gather = _gathering(len(SOURCES) - 1)
