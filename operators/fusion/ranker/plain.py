"""The ranker of the published models that score elsewhere: it lists candidates by the sum of their scores."""

from typing import NamedTuple

import numpy as np

from operators.fusion import readers
from operators.fusion.context import Context, walk
from operators.fusion.output import item_store, listing
from operators.fusion.output.listing import Ranking, Reason
from operators.fusion.ranker import parts
from operators.fusion.ranker.parts import Ranked
from operators.messages import candidate_set, candidates
from operators.messages.candidate_set import BARRED, CandidateSet
from operators.messages.candidates import LEVELS, WHOLE, Origin
from operators.messages.tick import POSTS, Op
from operators.native.kernel import Array, Record, inline, kernel, routine
from operators.native.references import reference_to
from operators.native.tables import ranking, rows
from operators.native.tables.index import NONE
from operators.native.tables.rows import Rows
from operators.simgraph import neighbours
from operators.users import interactions
from operators.users.interactions import Interactions
from operators.users.moderation import visibility
from schemas.config import MAX_K, Capacity

_SIMILAR, _FACTORS = 0, 1
_SEARCHED_ITEMS = 64  # The latest of each neighbour, for who took a candidate up.


class _State(NamedTuple):
    """Only to name users in reasons."""

    neighbours: Rows  # By reader.
    interactions: Interactions  # Of all users.


class _Work(NamedTuple):
    candidate_set: CandidateSet
    positions: Array  # By candidate received.
    totals: Array  # By position.
    ranked_at: Array  # By position: its place in `ranked`, or NONE.
    allowed: Array  # The positions that may be listed,
    scores: Array  # and their totals.
    chosen: Array
    ranked: Ranking


class Plain:
    """One list's ranker in one lane. All lanes together send it `most_sent` candidates a query at most."""

    def __init__(self, capacity: Capacity, lists: int, most_sent: int) -> None:
        self.reasons = [Reason("similar users", names_users=True), Reason("factors", names_users=False)]
        self.state = _State(neighbours.make(capacity), interactions.make(capacity, lists))
        most = most_sent + 2
        self._work = _Work(
            candidate_set=candidate_set.make(interactions.item_capacity(capacity, lists), most),
            positions=np.zeros(most, np.uint32),
            totals=np.zeros(most, np.float32),
            ranked_at=np.zeros(most, np.int32),
            allowed=np.zeros(most, np.int32),
            scores=np.zeros(most, np.float32),
            chosen=np.zeros(most, np.int32),
            ranked=listing.make_ranking(MAX_K, self.reasons),
        )

    def run(self, context: Context) -> None:
        _run(self.state, self._work, context)

    def metrics(self) -> dict[str, float]:
        return {}


@inline
def _apply(state: _State, context: Context, change: Record, reader: int) -> None:
    neighbours.apply(state.neighbours, reader, context.tick, change, state.interactions.dead_users)
    interactions.apply(state.interactions, change, context.tick.moments[change.moment].time)


@inline
def _answer(state: _State, work: _Work, context: Context, at: int) -> None:
    tick, change = context.tick, context.tick.changes[at]
    moment = tick.moments[change.moment]
    if change.op != Op.ASK or (moment.draft and context.policy.lists == POSTS):
        return
    readers.start_query(context.readers, work.candidate_set, tick, at, context.policy.lists)
    _add_up(work, context, at)
    count = _choose(work, context, moment)
    if moment.explain:
        _explain(state, Ranked(work.ranked, count, work.candidate_set, work.ranked_at), context, at)
    listing.start_list(work.ranked, context.page, change.moment)
    listing.extend(context.store, context.policy, work.ranked, context.page, moment, 0, count, False)
    listing.end_list(work.ranked, context.page, change.moment)


_walk = walk(_apply, _answer)


@kernel
def _run(state: _State, work: _Work, context: Context) -> None:
    _walk(reference_to(state), reference_to(work), reference_to(context))


@inline
def _add_up(work: _Work, context: Context, at: int) -> None:
    for head in candidates.heads_for(context.inbox.heads, at):
        if head.lists == context.policy.lists and head.level == WHOLE and head.origin != Origin.FACTORS:
            sent, known = (
                candidates.candidates_of(context.inbox, head),
                candidate_set.size(work.candidate_set),
            )
            candidate_set.place(work.candidate_set, sent, work.positions)
            for position in range(known, candidate_set.size(work.candidate_set)):
                work.totals[position] = 0
            for candidate in range(len(sent)):
                work.totals[work.positions[candidate]] += sent[candidate].score


@inline
def _choose(work: _Work, context: Context, moment: Record) -> int:
    """Filter before choosing, so that what is hidden takes no place."""
    store, items = context.store, work.candidate_set.items
    reader, size = visibility.reader_of(store.visibility, context.policy, moment), 0
    for position in range(BARRED + 1, candidate_set.size(work.candidate_set)):
        work.ranked_at[position] = NONE
        fits = item_store.fits(store, items[position], context.tick.text, moment)
        if fits and item_store.may_list(store, context.policy, reader, items[position]):
            work.allowed[size], work.scores[size] = position, work.totals[position]
            size += 1
    count = ranking.choose(work.scores[:size], moment.k, work.chosen)
    for candidate in range(count):
        position = work.allowed[work.chosen[candidate]]
        work.ranked.items[candidate], work.ranked.scores[candidate] = items[position], work.totals[position]
        work.ranked_at[position] = candidate
    return count


@routine
def _explain(state: _State, ranked: Ranked, context: Context, at: int) -> None:
    listing.clear_reasons(ranked.ranking, 0, ranked.size)
    for head in candidates.heads_for(context.inbox.heads, at):
        if head.lists == context.policy.lists and (head.level != WHOLE or head.origin != Origin.REGIONS):
            reason = _FACTORS if head.origin == Origin.FACTORS else _SIMILAR
            parts.add(ranked, context, head, LEVELS + reason if head.level == WHOLE else head.level, 1.0)
    reader = readers.find(context.readers, context.tick.changes[at].user)
    if reader != NONE:
        for person in rows.of(state.neighbours, reader):
            for entry in rows.last(state.interactions.taken, person.id, _SEARCHED_ITEMS):
                parts.name_user(ranked, entry.id, person.id, _SIMILAR)
