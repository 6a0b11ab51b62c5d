"""The table of sources. Their features, weights, reasons and `without` names all follow from it."""

import collections
import importlib
from collections.abc import Callable
from typing import Any

from operators.fusion.context import Context
from operators.fusion.sources.signals import Query
from operators.fusion.sources.source import Signal, Source
from operators.native.kernel import Array, Record, i64, inline
from operators.native.tables.index import NONE
from schemas.config import Config

_FILES = (
    "regions",
    "similar",
    "languages",
    "followed",
    "related",
    "authors",
    "topics",
    "followed_hashtags",
    "place_names",
    "drafts.own_hashtags",
    "drafts.similar_posts",
    "drafts.own_posts",
    "drafts.spelled",
    "drafts.usage",
    "popularity",
    "recency",
)

IMPORTED = [f"{__package__}.{file}" for file in _FILES]  # The kernel cache reads this.
SOURCES: list[Source] = [importlib.import_module(module).SOURCE for module in IMPORTED]

States = collections.namedtuple("States", [source.name for source in SOURCES])  # type: ignore[misc]


def signals_of(task: int) -> list[Signal]:
    return [signal for source in SOURCES if source.tasks & task for signal in source.signals]


def make_states(config: Config, lists: int) -> Any:
    return States._make(source.make(config, lists) for source in SOURCES)


def _state_of(number: int) -> Callable[[Any], Any]:
    reads = SOURCES[number].reads
    other = States._fields.index(reads) if reads else NONE

    @inline
    def own(states: Any) -> Any:
        return states[number]

    @inline
    def both(states: Any) -> Any:
        return states[number], states[other]

    return both if reads else own


# A kernel cannot loop over functions, so each of these wraps the calls of the sources before it.


def _following(hook: str, number: int) -> Callable[..., None]:
    """For `apply`, `look_ahead` and `look_closer`, which take the same kinds of arguments."""
    before, own = (
        _following(hook, number - 1) if number else _nothing_followed,
        getattr(SOURCES[number], hook),
    )
    if own is Source._field_defaults[hook]:
        return before
    state_of, lists = _STATES_OF[number], SOURCES[number].lists

    @inline
    def follow_up_to(states: Any, context: Context, change: Record, number: int) -> None:
        before(states, context, change, number)
        if context.policy.lists & lists:
            own(state_of(states), context, change, number)

    return follow_up_to


def _gathering(number: int) -> Callable[..., None]:
    before, own = _gathering(number - 1) if number else _nothing_gathered, SOURCES[number].gather
    state_of = _STATES_OF[number]

    @inline
    def gather_up_to(states: Any, first_signals: Array, context: Context, query: Query) -> None:
        before(states, first_signals, context, query)
        if first_signals[number] != NONE:
            seen = Query(
                query.signals, query.moment, query.reader, query.at, i64(number), first_signals[number]
            )
            own(state_of(states), context, seen)

    return gather_up_to


def _describing(number: int) -> Callable[..., None]:
    before, own = _describing(number - 1) if number else _nothing_described, SOURCES[number].describe
    if own is Source._field_defaults["describe"]:
        return before
    state_of = _STATES_OF[number]

    @inline
    def describe_up_to(states: Any, first_signals: Array, context: Context, query: Query, at: Array) -> None:
        before(states, first_signals, context, query, at)
        if first_signals[number] != NONE:
            seen = Query(
                query.signals, query.moment, query.reader, query.at, i64(number), first_signals[number]
            )
            own(state_of(states), context, seen, at)

    return describe_up_to


@inline
def _nothing_followed(states: Any, context: Context, change: Record, number: int) -> None:
    pass


@inline
def _nothing_gathered(states: Any, first_signals: Array, context: Context, query: Query) -> None:
    pass


@inline
def _nothing_described(states: Any, first_signals: Array, context: Context, query: Query, at: Array) -> None:
    pass


_STATES_OF = [*map(_state_of, range(len(SOURCES)))]
apply = _following("apply", len(SOURCES) - 1)
look_ahead = _following("look_ahead", len(SOURCES) - 1)
look_closer = _following("look_closer", len(SOURCES) - 1)
gather = _gathering(len(SOURCES) - 1)
describe = _describing(len(SOURCES) - 1)
