"""What a source is: a way to find candidates for a query, and one or more numbers about each."""

from collections.abc import Callable
from typing import Any, NamedTuple

from operators.fusion.context import Context
from operators.messages.candidates import Origin
from operators.messages.tick import HASHTAGS, POSTS
from operators.native.kernel import Record, inline
from schemas.config import Config

DRAFTS = 4
TASKS = (HASHTAGS, POSTS, DRAFTS)
"""What is ranked: either list of a feed, or hashtags for a draft. Each has its own sources and weights."""
FEEDS = HASHTAGS | POSTS


class Squash(NamedTuple):
    """Turns a value into a feature of the order of 1: spread · log2(1 + value / unit) − centre.

    Values well below `unit` all look alike, and each doubling above it adds `spread`.
    """

    unit: float
    spread: float
    centre: float = 0.0


class Signal(NamedTuple):
    """A number that a source gives each of its candidates. It is 0 for all others, and never negative."""

    name: str
    feature: Squash
    weight: float = 0.15  # In the blend, until one is learned. With 0, only the network sees it.
    # The blend divides by the query's total plus this, so that a source with little to say gets less
    # than its weight. None is for values that are shares already.
    prior: float | None = 1.0
    relative: bool = False  # The feature is of the value's share of the query's total.
    context: float = 0.0  # If it is not 0, the network also sees context · log2(1 + the query's total).
    lift: float = 0.0  # The bits that a unit of the feature adds to a score, until the network has learned.
    vouched: bool = False  # The reader or other accounts vouch for it, so it may rank above a crowd.


def _no_state(config: Config, lists: int) -> tuple[()]:
    return ()


@inline
def _ignore(state: Any, context: Context, change: Record, reader: int) -> None:
    pass


@inline
def _describe_nothing(state: Any, context: Context, query: Any, positions: Any) -> None:
    pass


class Source(NamedTuple):
    """`gather(state, context, query)` adds to the query's signals, and must not change the state.

    `make(config, lists)` gives the state of one list in one lane, as arrays or named tuples of them.
    A table of users is by reader, and one of items by `item_store.row_of`, so that it stays a lane's size.
    `apply(state, context, change, reader)` sees every change, before the reader's history does.
    `describe(state, context, query, positions)` sets signals of weight 0, for the candidates that the
    network is to see. `look_ahead(state, context, use, row)` may prefetch what `apply` will need for a
    coming use of the item in that row. `look_closer` is called likewise a little later, and may read what
    that has fetched.
    """

    name: str  # For `without`.
    reason: str  # For `explain`.
    signals: tuple[Signal, ...]
    gather: Callable[..., None]
    make: Callable[[Config, int], Any] = _no_state
    apply: Callable[..., None] = _ignore
    describe: Callable[..., None] = _describe_nothing
    look_ahead: Callable[..., None] = _ignore
    look_closer: Callable[..., None] = _ignore
    tasks: int = FEEDS
    reads: str | None = None  # An earlier source. Its functions then get both states, its own first.
    by_region: Origin | None = None  # It is explained by the regions' parts of these candidates.
    names_users: bool = False  # It is explained with the users that it passed to `add_people`.
    default: bool = True  # The default model has it.

    @property
    def lists(self) -> int:
        """Those whose changes it follows."""
        return self.tasks & FEEDS | HASHTAGS * bool(self.tasks & DRAFTS)
