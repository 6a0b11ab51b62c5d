"""Keeps the similarity graph fresh, a few users at a time.

An adoption makes its user stale, and a little the users who took the item up just before.
Stale users queue for a new search. Each adoption earns a fixed amount of work to spend on the
queue, so the cost of an event is bounded, and refreshes fall at points set by the events alone.

Follows and the update strategies need a `Scope`, which the default model does without. With one,
work that is left over goes round all users, so changes two hops away reach everybody in time.
"""

from typing import NamedTuple

import numpy as np

from operators.messages.tick import CHANGE, EDGE, Op, Tick, is_use, upcoming
from operators.native.intrinsics import prefetch
from operators.native.kernel import Array, Record, inline, kernel, routine
from operators.native.tables import rows
from operators.native.tables.records import Buffer, record, tally, zeros
from operators.simgraph import neighbours, similarity
from operators.simgraph import scope as scopes
from operators.simgraph.scope import Scope, Update, Walk
from operators.simgraph.similarity import Adoptions, Limits, Search
from operators.users.effort import effort
from operators.users.interactions import Interactions
from schemas.config import Config

ITEMS_SEARCHED = 64
ADOPTERS_SEARCHED = 256
_WORK_PER_ADOPTION = 4000.0  # In pairs read, at full effort.
_WORK_PER_REFRESH = 1000  # Sending and storing a user's edges costs about this many pairs.
_SAVED_WORK = 100_000
_EARLIER_ADOPTERS = 4
_STALE_SHARE = 1 / 16  # Of a user's history.
_MOST_REFRESHES = 1 + _EARLIER_ADOPTERS  # For one adoption.
_OCCASIONS = (Op.ADOPT, Op.UNDO, Op.NOTE, Op.FOLLOW, Op.UNFOLLOW)  # For a refresh, under a strategy.


class _State(NamedTuple):
    adoptions: Adoptions
    users: Array
    queue: Array  # A ring. A user is in it at most once.
    counts: Array
    scope: Scope | tuple[()]
    rota: Array | tuple[()]


class _Strategy(NamedTuple):
    scope: Scope
    rota: Array
    walk: Walk
    update: int
    by_follows: bool


class Graph:
    """One list's graph. It adds NEIGHBOURS changes to a tick."""

    def __init__(self, config: Config, lists: int, as_published: bool) -> None:
        users, graph = config.capacity.users, config.simgraph
        self._lists = lists
        self._limits = Limits(ITEMS_SEARCHED, ADOPTERS_SEARCHED, graph.neighbours, graph.threshold)
        if as_published:
            self._limits = similarity.configured(graph)
        update = Update[(graph.update or "recompute").upper()]
        by_follows = graph.candidates == "follows" if graph.candidates else as_published
        scoped = by_follows or update != Update.RECOMPUTE or as_published
        self.state = _State(
            similarity.make(config.capacity, lists),
            zeros(users, record(staleness=np.float32, queued=np.bool_)),
            zeros(users, record(user=np.int32, since=np.uint32)),
            tally("head", "tail", "adoptions", "debt", "age_s"),
            scopes.make(config.capacity) if scoped else (),
            tally("next", "end") if scoped else (),
        )
        self._strategy = None
        if isinstance(self.state.scope, Scope) and isinstance(self.state.rota, np.ndarray):
            walk = scopes.make_walk(self.state.adoptions)
            self._strategy = _Strategy(self.state.scope, self.state.rota, walk, update.value, by_follows)
        self._search = similarity.make_search(users, self._limits)
        self._changes, self._edges = Buffer(CHANGE), Buffer(EDGE)

    def run(self, tick: Tick) -> Tick:
        occasions = _OCCASIONS if self._strategy else (Op.ADOPT, Op.UNDO, Op.NOTE)
        most = _MOST_REFRESHES * int(np.count_nonzero(np.isin(tick.changes["op"], occasions)))
        changes = self._changes.take(len(tick.changes) + most)
        edges = self._edges.take(len(tick.edges) + most * self._limits.neighbours)
        edges[: len(tick.edges)] = tick.edges
        sizes = _run(
            self.state, self._strategy, self._limits, self._search, self._lists, tick, changes, edges
        )
        return tick._replace(changes=changes[: sizes[0]], edges=edges[: sizes[1]])

    @property
    def age_s(self) -> float:
        """How long, in stream time, the user refreshed last had waited."""
        return float(self.state.counts[0]["age_s"])


@kernel
def _run(
    state: _State,
    strategy: _Strategy | None,
    limits: Limits,
    search: Search,
    lists: int,
    tick: Tick,
    changes: Array,
    edges: Array,
) -> tuple[int, int]:
    counts, written, edge = state.counts[0], 0, len(tick.edges)
    for at in range(len(tick.changes)):
        _look_ahead(state, tick, at, lists)
        change = changes[written] = tick.changes[at]
        written += 1
        if not change.lists & lists or change.op == Op.ASK:
            continue
        moment = tick.moments[change.moment]
        second, refreshes = max(0, moment.now // 1000), change.op == Op.ADOPT or change.op == Op.UNDO
        if strategy is not None:
            refreshes = _follow(state, strategy, tick, change, second)
        refreshes |= change.op == Op.NOTE and moment.young  # A newcomer needs neighbours too.
        similarity.apply(state.adoptions, limits, change, moment.time)
        if not refreshes:
            continue
        relinked = change.op == Op.FOLLOW or change.op == Op.UNFOLLOW
        if relinked or change.op == Op.UNDO or state.adoptions.popularity[change.item] > 1:
            if not relinked:
                _mark_stale(state, change, second)
            counts.adoptions += 1
            counts.debt = max(-_SAVED_WORK, counts.debt - _WORK_PER_ADOPTION * effort(counts.adoptions))
        for _ in range(_MOST_REFRESHES):
            if counts.head == counts.tail or counts.debt > 0:
                break
            user = _next_stale(state, second)
            if strategy is None:
                found, pairs = similarity.gather(state.adoptions, limits, search, user, None)
                size = similarity.nearest(limits, search, found, edges[edge:])
            else:
                scope, walk, by_follows = strategy.scope, strategy.walk, strategy.by_follows
                update = strategy.update if rows.size(scope.neighbours, user) else Update.RECOMPUTE.value
                if update == Update.NOTHING:
                    continue
                size, pairs = scopes.find(
                    state.adoptions, scope, limits, search, walk, update, by_follows, user, edges[edge:]
                )
                if size == 0 and update != Update.RECOMPUTE:  # The old edges are all there is to go on.
                    counts.debt += pairs
                    continue
                neighbours.link(scope.neighbours, user, edges[edge : edge + size])
            counts.debt += pairs + _WORK_PER_REFRESH
            changes[written] = change
            refresh = changes[written]
            refresh.op, refresh.user, refresh.text, refresh.item = Op.NEIGHBOURS, user, edge, size
            refresh.lists, refresh.recount = lists, 0
            written, edge = written + 1, edge + size
    return written, edge


@inline
def _look_ahead(state: _State, tick: Tick, at: int, lists: int) -> None:
    taken, adopters = state.adoptions.interactions.taken, state.adoptions.adopters
    far, near = upcoming(tick, at)
    if far.lists == lists and is_use(far):
        prefetch(taken.spans, far.user)
        prefetch(adopters.spans, far.item)
        prefetch(state.users, far.user)
    if near.lists == lists and is_use(near):
        prefetch(taken.cells, taken.spans[near.user].start + taken.spans[near.user].size)
        prefetch(adopters.cells, adopters.spans[near.item].start + adopters.spans[near.item].size)


@routine
def _follow(state: _State, strategy: _Strategy, tick: Tick, change: Record, second: int) -> bool:
    """Keep the scope current, and say whether the change is an occasion to refresh users."""
    interactions, rota, counts = state.adoptions.interactions, strategy.rota[0], state.counts[0]
    relinked = change.op == Op.FOLLOW or change.op == Op.UNFOLLOW
    if relinked and not strategy.by_follows:
        return False
    scopes.apply(strategy.scope, tick, change, interactions.dead_users)
    if relinked and rows.size(interactions.taken, change.user):
        _age(state, interactions, change.user, np.inf, second)
    rota.end = max(rota.end, change.user + 1)
    if change.op == Op.ADOPT and counts.head == counts.tail:
        rota.next = (rota.next + 1) % rota.end
        if rows.size(interactions.taken, rota.next):
            _age(state, interactions, rota.next, np.inf, second)
    return relinked or change.op == Op.ADOPT or change.op == Op.UNDO


@inline
def _mark_stale(state: _State, change: Record, second: int) -> None:
    _age(state, state.adoptions.interactions, change.user, 1.0, second)
    for adopter in rows.last(state.adoptions.adopters, change.item, 1 + _EARLIER_ADOPTERS):
        if adopter.id != change.user:
            _age(state, state.adoptions.interactions, adopter.id, 1 / _EARLIER_ADOPTERS, second)


@inline
def _age(state: _State, interactions: Interactions, user: int, amount: float, second: int) -> None:
    standing, counts = state.users[user], state.counts[0]
    standing.staleness += amount
    if not standing.queued and standing.staleness >= _STALE_SHARE * min(
        rows.size(interactions.taken, user), ITEMS_SEARCHED
    ):
        standing.queued = True
        waiting = state.queue[counts.tail % len(state.queue)]
        waiting.user, waiting.since = user, second
        counts.tail += 1


@inline
def _next_stale(state: _State, second: int) -> int:
    counts = state.counts[0]
    waiting = state.queue[counts.head % len(state.queue)]
    counts.head, counts.age_s = counts.head + 1, second - waiting.since
    state.users[waiting.user].staleness, state.users[waiting.user].queued = 0, False
    return waiting.user
