"""SimGraph's propagation, in one lane.

    p(u, t) = Σ over v in F[u] of p(v, t) · sim(u, v) / |F[u]|,  and 1 for those who shared t

The system is linear, so a share only pushes its own change of p along the edges, until what is
left is below β. Posts propagate independently, which is why lanes can split them.

That needs every edge in every lane. With `one_hop`, a share reaches only the sharer's own listeners,
so lanes split the listeners instead, and each edge is kept once.
"""

from typing import NamedTuple

import numpy as np

from operators.messages import candidates
from operators.messages.candidates import WHOLE, Origin, Outbox
from operators.messages.tick import POSTS, Op, Tick, edges_of, upcoming
from operators.native.intrinsics import prefetch
from operators.native.kernel import Array, Record, inline, kernel, pinned, routine
from operators.native.tables import rows
from operators.native.tables.index import NONE
from operators.native.tables.records import record, zeros
from operators.native.tables.rows import Rows
from operators.users import interactions
from schemas.config import Config

_NEGLIGIBLE = 1e-12  # Ends a walk round a cycle when β is 0.
_LISTENER = record(id=np.int32, weight=np.float32, version=np.int32)
_ARRIVAL = record(id=np.int32, received=np.float32, shared=np.bool_)


class _State(NamedTuple):
    listeners: Rows  # By user v: each u with v in F[u]. Stale if its version is not u's.
    users: Array
    inboxes: Rows  # By user: the latest posts to reach them.
    posts: Array


class _Settings(NamedTuple):
    lane: int
    lanes: int
    beta: float
    popular_k: float
    popular_q: float
    reach: int
    inbox: int
    most_sent: int
    catches_up: bool
    one_hop: bool


class _Work(NamedTuple):
    pending: Array  # By user: a change that waits in the queue.
    queue: Array
    sums: Array  # By post. All zero between uses.
    summed: Array


class Propagation:
    """The edges, reversed, and each user's probabilities for this lane's posts."""

    def __init__(
        self,
        config: Config,
        lane: int,
        lanes: int,
        most_sent: int,
        catches_up: bool = True,
        one_hop: bool = False,
    ) -> None:
        capacity, graph = config.capacity, config.simgraph
        self.state = _State(
            rows.make(capacity.users, capacity.edges, _LISTENER),
            zeros(capacity.users, record(version=np.int32, strongest=np.float32, tidy_at=np.int32)),
            rows.make(capacity.users, capacity.history, _ARRIVAL),
            zeros(capacity.posts, record(shares=np.int32, dead=np.bool_)),
        )
        self.most_sent, self.one_hop, inbox = most_sent, one_hop, max(graph.inbox, most_sent)
        self._settings = _Settings(
            lane,
            lanes,
            graph.beta,
            graph.popular_k,
            graph.popular_q,
            -(-graph.reach // lanes) if one_hop else graph.reach,
            inbox,
            most_sent,
            catches_up,
            one_hop,
        )
        self._work = _Work(
            zeros(capacity.users, np.float64),
            zeros(capacity.users + 1, np.int32),
            zeros(capacity.posts, np.float32),
            zeros(capacity.posts + 1, np.int32),
        )
        self._run = pinned(_run)

    def run(self, tick: Tick, outbox: Outbox) -> None:
        self._run(self.state, self._settings, self._work, self.state.posts["dead"], tick, outbox)


@kernel
def _run(state: _State, settings: _Settings, work: _Work, dead: Array, tick: Tick, outbox: Outbox) -> None:
    for at in range(len(tick.changes)):
        change = tick.changes[at]
        op, (far, near) = change.op, upcoming(tick, at)
        if far.op == Op.ADOPT and far.lists == POSTS:
            prefetch(state.listeners.spans, far.user)
        if near.op == Op.ADOPT and near.lists == POSTS:
            prefetch(state.listeners.cells, state.listeners.spans[near.user].start)
        if not change.lists & POSTS:
            continue
        if op == Op.ADOPT or op == Op.CREDIT or op == Op.UNDO:
            if settings.one_hop:
                _share_one_hop(state, settings, change.user, change.item, op != Op.UNDO)
            elif change.item % settings.lanes == settings.lane:
                _share(state, settings, work, change.user, change.item, op != Op.UNDO)
        elif (op == Op.ASK or op == Op.TRAIN) and change.user != NONE and _has(settings, change.user):
            _send(state, settings, tick, at, outbox)
        elif op == Op.NEIGHBOURS and _has(settings, change.user):
            edges = edges_of(tick, change)
            link(state, change.user, edges)
            if settings.catches_up:
                _catch_up(state, settings, work, change.user, edges)
        elif op == Op.DROP_USER:
            state.users[change.user].version += _has(settings, change.user)
            rows.clear(state.listeners, change.user)
            rows.clear(state.inboxes, change.user)
        elif op == Op.DROP_ITEM:
            state.posts[change.item].shares, dead[change.item] = 0, True
        elif op == Op.PURGE_ITEMS:
            rows.purge(state.inboxes, dead)
            interactions.revive(dead)


@inline
def _has(settings: _Settings, listener: int) -> bool:
    return not settings.one_hop or listener % settings.lanes == settings.lane


@routine
def link(state: _State, user: int, edges: Array) -> None:
    """Replace a user's neighbours. The old edges go stale, and are dropped when next met."""
    state.users[user].version += 1
    for edge in edges:
        if rows.size(state.listeners, edge.id) >= state.users[edge.id].tidy_at:
            _drop_stale(state, edge.id)
        listener = rows.push(state.listeners, edge.id, len(state.users))
        listener.id, listener.version = user, state.users[user].version
        listener.weight = edge.similarity / len(edges)
        state.users[edge.id].strongest = max(state.users[edge.id].strongest, listener.weight)


@routine
def _catch_up(state: _State, settings: _Settings, work: _Work, user: int, edges: Array) -> None:
    """Work a user's probabilities out again from those of new neighbours, for posts already under way."""
    count = 0
    for edge in edges:
        weight, theirs = np.float32(edge.similarity / len(edges)), rows.of(state.inboxes, edge.id)
        for at in range(len(theirs) - 1, -1, -1):
            post = np.uint32(theirs[at].id)
            passed = weight if theirs[at].shared else weight * theirs[at].received
            if passed > 0:
                work.summed[count] = post
                count += work.sums[post] == 0
                work.sums[post] += passed
    arrivals, kept = rows.of(state.inboxes, user), 0
    for arrival in arrivals:
        arrival.received, work.sums[arrival.id] = work.sums[arrival.id], 0
        if arrival.shared or arrival.received > 0:
            arrivals[kept] = arrival
            kept += 1
    rows.remove(state.inboxes, user, kept, len(arrivals) - kept)
    for post in work.summed[:count]:
        if work.sums[post] > settings.beta and rows.size(state.inboxes, user) < settings.inbox * 7 // 8:
            arrival = rows.push(state.inboxes, user, settings.inbox)
            arrival.id, arrival.received = post, work.sums[post]
        work.sums[post] = 0


@routine
def _drop_stale(state: _State, user: int) -> None:
    listeners, kept, strongest = rows.of(state.listeners, user), 0, np.float32(0)
    for listener in listeners:
        if listener.version == state.users[listener.id].version:
            strongest = max(strongest, listener.weight)
            listeners[kept] = listener
            kept += 1
    state.users[user].strongest = strongest
    state.users[user].tidy_at = kept * 3 // 2 + 2  # Or every further edge would scan the row again.
    rows.resize(state.listeners, user, kept)


@inline
def _arrival(state: _State, settings: _Settings, user: int, post: int) -> Record:
    at = rows.find(state.inboxes, user, post)
    if at != NONE:
        return rows.of(state.inboxes, user)[at]
    arrival = rows.push(state.inboxes, user, settings.inbox)
    arrival.id = post
    return arrival


@routine
def _share(state: _State, settings: _Settings, work: _Work, sharer: int, post: int, shared: bool) -> None:
    """Fix a user's probability at 1, or free it again, and spread the difference."""
    state.posts[post].shares += 1 if shared else -1
    arrival = _arrival(state, settings, sharer, post)
    if shared and arrival.shared:
        return
    arrival.shared = shared
    work.pending[sharer] = (1 - arrival.received) * (1 if shared else -1)
    needed = _popular_threshold(settings, state.posts[post].shares)
    work.queue[0] = sharer
    head, tail, reach = 0, 1, settings.reach
    while head < tail:
        user = work.queue[head % len(work.queue)]
        least = max(settings.beta, _NEGLIGIBLE) if head else 0.0
        change, work.pending[user] = work.pending[user], 0
        head += 1
        if abs(change) * state.users[user].strongest < least:
            continue
        listeners = rows.last(state.listeners, user, max(0, reach))
        reach -= len(listeners)
        rows.prefetch_last(state.inboxes, listeners, settings.inbox)
        for listener in listeners:
            passed = change * listener.weight
            if abs(passed) < least or listener.version != state.users[listener.id].version:
                continue
            arrival = _arrival(state, settings, listener.id, post)
            arrival.received += passed
            if not arrival.shared and arrival.received + max(0, -passed) >= needed:
                if work.pending[listener.id] == 0:
                    work.queue[tail % len(work.queue)] = listener.id
                    tail += 1
                work.pending[listener.id] += passed


@inline
def _share_one_hop(state: _State, settings: _Settings, sharer: int, post: int, shared: bool) -> None:
    """Tell the latest of the sharer's listeners."""
    listeners, reach = rows.of(state.listeners, sharer), settings.reach
    rows.prefetch_last(state.inboxes, listeners[max(0, len(listeners) - reach) :], settings.inbox)
    for at in range(len(listeners) - 1, -1, -1):
        listener = listeners[at]
        if listener.version == state.users[listener.id].version:
            if listener.weight >= settings.beta:
                _arrival(state, settings, listener.id, post).received += listener.weight * (2 * shared - 1)
            reach -= 1
            if reach == 0:
                return


@inline
def _popular_threshold(settings: _Settings, shares: int) -> float:
    """pop^q / (k^q + pop^q): the more popular a post, the surer a user must be to pass it on."""
    if settings.popular_k == 0 or shares < 1:
        return 0.0
    return 1 / (1 + (settings.popular_k / shares) ** settings.popular_q)


@inline
def _send(state: _State, settings: _Settings, tick: Tick, at: int, outbox: Outbox) -> None:
    arrivals, size = rows.last(state.inboxes, tick.changes[at].user, settings.most_sent), 0
    for arrival in arrivals:
        size += _is_news(arrival)
    if size:
        sent = candidates.send(outbox, tick, at, POSTS, (Origin.PROPAGATION.value, WHOLE), size)
        for arrival in arrivals:
            if _is_news(arrival):
                size -= 1
                sent[size].id, sent[size].score = arrival.id, arrival.received


@inline
def _is_news(arrival: Record) -> bool:
    return not arrival.shared and arrival.received > 1e-9  # An undo leaves rounding errors.
