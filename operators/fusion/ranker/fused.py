"""The learned ranker: gather candidates from the sources, rank them, and learn from the outcome."""

from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np

from operators.fusion import readers
from operators.fusion.context import Context, walk
from operators.fusion.output import item_store, listing
from operators.fusion.output.item_store import NEWEST
from operators.fusion.output.listing import Ranking, Reason
from operators.fusion.ranker import accounts, blend, features, guards, network, reasons
from operators.fusion.ranker.accounts import Accounts
from operators.fusion.ranker.blend import Blend
from operators.fusion.ranker.features import Items, Shortlist
from operators.fusion.ranker.guards import Scored
from operators.fusion.ranker.inputs import MOST_SIGNALS, Layout, layout_of
from operators.fusion.ranker.network import MOST_CANDIDATES, Network, Pass
from operators.fusion.ranker.parts import Ranked
from operators.fusion.sources import languages, signals, table
from operators.fusion.sources.signals import MOST_POSITIONS, Query, Signals
from operators.fusion.sources.source import DRAFTS
from operators.messages import candidate_set, candidates
from operators.messages.candidate_set import BARRED
from operators.messages.tick import HASHTAGS, POSTS, Op, event_end, imminent, is_draft, is_use, upcoming
from operators.native.decay import log2
from operators.native.intrinsics import prefetch
from operators.native.kernel import Array, Record, f32, i64, inline, kernel, pinned, routine, u32
from operators.native.references import reference_to
from operators.native.tables.index import NONE
from operators.native.tables.records import record
from operators.users import interactions
from operators.users.moderation import visibility
from schemas.config import MAX_K, Config

_LIVE_ADOPTIONS = 2000  # The live DCG is a running mean over about this many.
_LIVE_K = 10
_LANGUAGES = table.SOURCES.index(languages.SOURCE)
_FILL_BATCH = 64
_BLEND_ONLY = f32(0.5)  # Discounts the candidates that the network has not seen.
_SPARE = 12  # Candidates beyond k, for those that must wait because their author has had enough places.
_LEAST_SHARE = f32(1e-6)  # Of its blend. Even a candidate that the network writes off is ranked.


class Model(NamedTuple):
    """What is learned for one task."""

    weights: Array
    network: Network
    live: Array


class _State(NamedTuple):
    sources: Any
    items: Items
    feed: Model
    drafts: Model  # Only that of hashtags learns.


class _Inputs(NamedTuple):
    layout: Layout
    sums: Pass


class _Task(NamedTuple):
    """The parts that the query at hand uses."""

    model: Model
    layout: Layout
    sums: Pass


class _Work(NamedTuple):
    feed: _Inputs
    drafts: _Inputs
    signals: Signals
    blend: Blend
    chosen: Array  # The candidates' positions. Those that the network ranks come first.
    spare: Array
    ranked: Ranking
    ranked_at: Array  # By position: its place in `ranked`, or NONE.
    accounts: Accounts


class Fused:
    """One list's ranker in one lane. All sources keep their state, so that one can be switched on later."""

    def __init__(self, config: Config, lists: int, sources: Collection[str]) -> None:
        items = interactions.item_capacity(config.capacity, lists)
        self.reasons = [Reason(source.reason, source.names_users) for source in table.SOURCES]
        self.lists, layouts = lists, {task: layout_of(task, sources) for task in (lists, DRAFTS)}
        live = record(adoptions=np.int64, dcg=np.float64)
        self.state = _State(
            table.make_states(config, lists),
            features.make(visibility.live_items(config, lists) + 1),
            *(
                Model(blend.make_weights(each), network.make(task), np.zeros(1, live))
                for task, each in layouts.items()
            ),
        )
        self._work = _Work(
            _Inputs(layouts[lists], network.make_pass(lists)),
            _Inputs(layouts[DRAFTS], network.make_pass(DRAFTS)),
            signals.make(items, MOST_SIGNALS, len(table.SOURCES)),
            blend.make(),
            np.zeros(MOST_POSITIONS + 1, np.int32),
            np.zeros(MOST_POSITIONS + 1, np.int32),
            listing.make_ranking(MAX_K + _SPARE + NEWEST, self.reasons),
            np.zeros(MOST_POSITIONS, np.int32),
            accounts.make(config.capacity.users),
        )
        self._run = pinned(_run)

    def run(self, context: Context) -> None:
        self._run(self.state, self._work, context)

    def metrics(self) -> dict[str, float]:
        models = {"": self.state.feed} | ({"draft_": self.state.drafts} if self.lists == HASHTAGS else {})
        return {
            prefix + name: float(value)
            for prefix, model in models.items()
            for name, value in (
                ("live_dcg", model.live[0]["dcg"]),
                ("training_examples_total", model.network.steps[0]),
            )
        }


@inline
def _look_ahead(state: _State, context: Context, at: int) -> None:
    """The item store has looked further, and fetched the rows' numbers."""
    near, due = upcoming(context.tick, at)[1], imminent(context.tick, at)
    if near.lists == context.policy.lists and is_use(near):
        row = item_store.likely_row(context.store, near.item)
        prefetch(state.items.records, row)
        table.look_ahead(state.sources, context, near, row)
    if due.lists == context.policy.lists and is_use(due):
        table.look_closer(state.sources, context, due, item_store.likely_row(context.store, due.item))


@inline
def _apply(state: _State, context: Context, change: Record, reader: int) -> None:
    table.apply(state.sources, context, change, reader)
    features.apply(state.items, context.store, change, context.tick.moments[change.moment])


@inline
def _answer(state: _State, work: _Work, context: Context, at: int) -> None:
    change = context.tick.changes[at]
    moment = context.tick.moments[change.moment]
    if context.policy.lists == HASHTAGS and is_draft(change, moment):
        task = _Task(state.drafts, work.drafts.layout, work.drafts.sums)
    else:
        task = _Task(state.feed, work.feed.layout, work.feed.sums)
    count = _prepare(state, task, work, context, at)
    if moment.users and context.policy.lists == POSTS:
        accounts.suggest(work.accounts, state.sources, work.signals, work.blend, work.ranked, context, at)
    if change.op != Op.ASK:
        _learn(task, work, context, at, count)
    elif context.policy.lists == HASHTAGS or not moment.draft:
        count = _rank(task, work, context, moment, count)
        scored = Scored(work.ranked, work.chosen[:count], work.signals, task.layout)
        guards.favour_crowds(scored, state.items, context.store, moment)
        if _favours_languages(task.layout, context, moment):
            guards.favour_languages(work.ranked, count, context.store, moment, work.signals.scores)
        _list(task.layout, work, context, at, count)
    signals.clear(work.signals, len(task.layout.signals))


@inline
def _favours_languages(layout: Layout, context: Context, moment: Record) -> bool:
    return languages.are_favoured(context, moment) and layout.first_signals[_LANGUAGES] != NONE


@inline
def _list(layout: Layout, work: _Work, context: Context, at: int, count: int) -> None:
    number = context.tick.changes[at].moment
    moment = context.tick.moments[number]
    if moment.explain:
        _index_ranked(work, count)
        ranked = Ranked(work.ranked, count, work.signals.candidate_set, work.ranked_at)
        reasons.explain(ranked, layout, work.signals, work.blend, context, at)
    listing.start_list(work.ranked, context.page, number)
    listing.extend(context.store, context.policy, work.ranked, context.page, moment, 0, count, True)
    if work.ranked.counts[0].listed < moment.k:
        _fill(work, context, moment, count)
    listing.end_list(work.ranked, context.page, number)


_walk = walk(_apply, _answer, _look_ahead)


@kernel
def _run(state: _State, work: _Work, context: Context) -> None:
    _walk(reference_to(state), reference_to(work), reference_to(context))


@inline
def _prepare(state: _State, task: _Task, work: _Work, context: Context, at: int) -> int:
    """Choose a query's candidates and compute their features. Return how many there are."""
    tick, change = context.tick, context.tick.changes[at]
    moment = tick.moments[change.moment]
    gathered, layout = work.signals.candidate_set, task.layout
    reader = readers.start_query(context.readers, gathered, tick, at, context.policy.lists)
    query = Query(work.signals, moment, reader, at, i64(NONE), i64(NONE))
    table.gather(state.sources, layout.first_signals, context, query)
    blend.score(work.blend, layout, task.model.weights, work.signals)
    if context.policy.lists == HASHTAGS and item_store.has_prefix(moment):
        for position in range(BARRED + 1, candidate_set.size(gathered)):
            if not item_store.fits(context.store, gathered.items[position], tick.text, moment):
                work.blend.scores[position] = -np.inf
    if change.op == Op.ASK and _favours_languages(layout, context, moment):
        guards.thin_foreign(work.signals, work.blend.scores, context.store, moment)
    wanted = min(MOST_CANDIDATES, network.padded(candidates.wanted(change, moment)))
    count = _choose(work, context, moment, wanted, work.chosen)
    table.describe(state.sources, layout.first_signals, context, query, work.chosen[:count])
    shortlist = Shortlist(layout, work.signals, work.blend, work.chosen[:count])
    features.fill(task.sums, shortlist, state.items, context, moment)
    return count


@inline
def _choose(work: _Work, context: Context, moment: Record, wanted: int, chosen: Array) -> int:
    """The positions with the best blend, among those that may be listed."""
    gathered, seen = work.signals.candidate_set, context.store.visibility
    reader, scores = visibility.reader_of(seen, context.policy, moment), work.blend.scores
    size = candidate_set.size(gathered)
    return visibility.choose(seen, context.policy, reader, gathered.items, scores[:size], wanted, chosen)


@inline
def _index_ranked(work: _Work, count: int) -> None:
    for position in range(candidate_set.size(work.signals.candidate_set)):
        work.ranked_at[position] = NONE
    for candidate in range(count):
        work.ranked_at[work.chosen[candidate]] = candidate


@inline
def _learn(task: _Task, work: _Work, context: Context, at: int, count: int) -> None:
    """Test, then train. An adoption that was not among the candidates gains and teaches nothing."""
    model, sums, hits = task.model, task.sums, 0
    repeats_count = context.tick.changes[at].op == Op.TRAIN_DRAFT
    _index_ranked(work, count)
    network.forward(model.network.weights, sums, count)
    for candidate in range(MOST_CANDIDATES):
        sums.adopted[candidate] = 0
    for change in context.tick.changes[at : event_end(context.tick, at)]:
        taken = change.op == Op.ADOPT or (change.op == Op.REPEAT and repeats_count)
        if taken and change.lists == context.policy.lists:
            position, gain = candidate_set.find(work.signals.candidate_set, change.item), 0.0
            if position > BARRED and work.blend.scores[position] > 0:
                blend.learn(work.blend, task.layout, model.weights, work.signals, position)
            if position > BARRED and work.ranked_at[position] != NONE:
                hits += 1
                sums.adopted[work.ranked_at[position]] = 1
                gain = _gain(sums.logits[:count], work.ranked_at[position])
            live = model.live[0]
            live.adoptions += 1
            live.dcg += (gain - live.dcg) / min(live.adoptions, _LIVE_ADOPTIONS)
    if hits:
        network.learn(model.network, sums, count)


@inline
def _gain(logits: Array, candidate: int) -> float:
    rank = 1
    for other in range(len(logits)):
        rank += logits[other] > logits[candidate]
    return 1 / log2(f32(rank + 1)) if rank <= _LIVE_K else 0.0


@inline
def _rank(task: _Task, work: _Work, context: Context, moment: Record, count: int) -> int:
    """Score the network's candidates, and as many more by the blend alone as a long list needs."""
    ranked, blended, gathered = work.ranked, work.blend.scores, work.signals.candidate_set
    network.forward(task.model.network.averaged, task.sums, count)
    network.softmax(task.sums.logits, count, ranked.scores)
    for candidate in range(count):
        least = _LEAST_SHARE * blended[work.chosen[candidate]]
        ranked.scores[candidate] = max(ranked.scores[candidate], least)
    more = min(moment.k + _SPARE, candidate_set.size(gathered) - 1) - count
    if more > 0:
        whole = f32(0)
        for position in work.chosen[:count]:
            whole += blended[position]
            blended[position] = -np.inf
        for at in range(_choose(work, context, moment, more, work.spare)):
            work.chosen[count] = work.spare[at]
            ranked.scores[count] = blended[work.spare[at]] / whole * _BLEND_ONLY
            count += 1
    for candidate in range(count):
        ranked.items[candidate] = gathered.items[u32(work.chosen[candidate])]
    return count


@routine
def _fill(work: _Work, context: Context, moment: Record, count: int) -> None:
    """Top a short list up with the newest items, at a score of 0."""
    ranked, gathered, store = work.ranked, work.signals.candidate_set, context.store
    for candidate in range(count):
        candidate_set.bar(gathered, ranked.items[candidate])
    first, added = count, store.counts[0].added
    most = 0 if item_store.has_prefix(moment) else min(added, NEWEST)
    for back in range(most):
        item = store.newest[(added - 1 - back) % NEWEST]
        if candidate_set.find(gathered, item) != BARRED:
            candidate_set.bar(gathered, item)
            ranked.items[count], ranked.scores[count] = item, 0
            count += 1
        if count - first == _FILL_BATCH or back + 1 == most:
            listing.clear_reasons(ranked, first, count if moment.explain else first)
            listing.extend(store, context.policy, ranked, context.page, moment, first, count, True)
            first = count
            if ranked.counts[0].listed == moment.k:
                return
    listing.list_the_rest(store, context.policy, ranked, context.page, moment)
