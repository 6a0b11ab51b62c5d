"""The location paper's models as trends: they follow the stream, and send the best candidates."""

from collections.abc import Collection

import numpy as np
from msgspec.structs import replace

from operators.messages import candidate_set, candidates
from operators.messages.candidate_set import BARRED
from operators.messages.candidates import LEVELS, WHOLE, Origin, Outbox
from operators.messages.event_columns import NO_SPOT
from operators.messages.tick import HASHTAGS, PROMOTED, Op, Tick
from operators.native.kernel import Array, Record, inline, kernel, routine
from operators.native.tables import rows
from operators.native.tables.index import NONE
from operators.native.tables.keys import mix
from operators.native.tables.records import record, tally, zeros
from operators.regions.treefile import COUNTRY_DEPTH, MAX_DEPTH
from operators.trends import appearances, factors, paper_scores, partitioning, quorum
from operators.trends.appearances import FOREVER
from operators.trends.paper_scores import FACTOR, POPULARITY, RECENCY, Settings, State, Work
from operators.trends.partitioning import Partitioning
from operators.users import interactions
from operators.users.moderation import visibility
from operators.users.moderation.visibility import Policy
from schemas.config import MAX_K, Config, duration_ms

SHAPING = ("levels", "timeless", "dimensions", "combine")  # The settings that give stored state its meaning.
MOST_CANDIDATES = 2 * MAX_K
_DEEPEST = {"world": 0, "countries": COUNTRY_DEPTH, "leaves": MAX_DEPTH, "tree": MAX_DEPTH}
_DRAWS = 4  # For each negative. A user may have used nearly everything.


class Paper:
    """One list's model in one lane."""

    def __init__(self, config: Config, regions: Partitioning, settings: Settings) -> None:
        self.settings, lists = settings, settings.lists
        self.regions = regions
        capacity, nodes = config.capacity, len(regions.parent)
        items = interactions.item_capacity(capacity, lists)
        popularity, recency, factor = settings.parts  # A part that is not in the model gets no space.
        sizes, unused = (capacity.events, capacity.trends, nodes, capacity.users), (0, 0, 0, 0)
        self.state = State(
            interactions=interactions.make(capacity, lists),
            popularity=appearances.make(*(sizes if popularity else unused), by_count=True),
            recency=appearances.make(*(sizes if recency else unused), by_count=settings.timeless),
            factors=factors.make(capacity.users * factor, items * factor, config.paper.dimensions),
            live=zeros(items, np.bool_),
            weights=np.zeros((2, nodes)),
            blend=np.zeros(3),
            counts=tally("top", "draws"),
            visibility=visibility.make_replica(config, lists),
            quorums=zeros(nodes * settings.is_source, record(**quorum.FIELDS)),
        )
        self.policy = visibility.make_policy(config, lists)
        shortlist = max(settings.shortlist, MOST_CANDIDATES)
        most = (2 * MAX_DEPTH + 1) * shortlist + 2
        self._work = Work(
            candidate_set=candidate_set.make(items, most),
            path=partitioning.new_path(),
            window=appearances.make_outlook(self.state.popularity),
            always=appearances.make_outlook(self.state.recency),
            search=factors.make_search(shortlist),
            signals=np.zeros((2, MAX_DEPTH)),
            sums=np.zeros(3),
            negatives=np.zeros(max(settings.negatives, settings.factor_negatives), np.int32),
            scores=np.zeros(most, np.float32),
            chosen=np.zeros(most, np.int32),
        )

    def run(self, tick: Tick, outbox: Outbox) -> None:
        _run(self.state, self.settings, self._work, self.regions, self.policy, tick, outbox)


def as_source(config: Config, lists: int, part: str, origin: Origin) -> Settings:
    """Popularity or recency on the whole tree, under learned node weights."""
    paper = replace(
        config.paper, levels="tree", timeless=False, popularity_weights="learned", recency_weights="learned"
    )
    settings = as_published(replace(config, paper=paper), lists, (part,), combined=False)
    return settings._replace(origin=origin.value, is_source=True)


def as_published(config: Config, lists: int, parts: Collection[str], combined: bool) -> Settings:
    paper = config.paper
    return Settings(
        lists=lists,
        parts=("popularity" in parts, "recency" in parts, "factor" in parts),
        learned=(
            "popularity" in parts and paper.popularity_weights == "learned",
            "recency" in parts and paper.recency_weights == "learned",
        ),
        combined=combined,
        deepest=_DEEPEST[paper.levels],
        whole_path=paper.levels == "tree",
        timeless=paper.timeless,
        window_ms=FOREVER // 2 if paper.timeless else min(duration_ms(config.window), FOREVER // 2),
        horizon_ms=max(1, min(duration_ms(paper.horizon), FOREVER // 2)),
        alpha=float(paper.alpha),
        rate=float(paper.rate),
        negatives=paper.negatives,
        factor_rate=float(paper.factor_rate),
        factor_negatives=paper.factor_negatives,
        regularisation=float(paper.regularisation),
        seed=paper.seed,
        shortlist=config.trends.shortlist,
        origin=Origin.REGIONS.value,
        is_source=False,
    )


@kernel
def _run(
    state: State,
    settings: Settings,
    work: Work,
    regions: Partitioning,
    policy: Policy,
    tick: Tick,
    outbox: Outbox,
) -> None:
    for at in range(len(tick.changes)):
        change = tick.changes[at]
        op, moment = change.op, tick.moments[change.moment]
        if not change.lists & settings.lists or op == Op.EXCLUDE:
            continue
        if settings.is_source and (op == Op.ADOPT or op == Op.UNDO) and not moment.young:
            _enrol(state.quorums, regions, moment, op == Op.ADOPT)
        if op == Op.ASK or op == Op.TRAIN or change.recount == PROMOTED:
            if (op == Op.ASK or (op == Op.TRAIN and settings.is_source)) and partitioning.owns(
                regions, moment
            ):
                trace(settings, regions, moment, work.path)
                for level in range(1, MAX_DEPTH if settings.is_source else 0):
                    if work.path[level] != NONE and not quorum.is_met(state.quorums[work.path[level]]):
                        work.path[level] = NONE
                _send(state, settings, work, policy, tick, at, outbox)
            continue
        appearances.look(state.popularity, work.window, -FOREVER)
        if op == Op.ADOPT or op == Op.REPEAT:
            trace(settings, regions, moment, work.path)
            _use(state, settings, work, tick, at, partitioning.owns(regions, moment))
        else:
            _erase(state, settings, change, moment)
        visibility.apply(state.visibility, policy, tick, change)
        interactions.apply(state.interactions, change, moment.time)
    appearances.look(state.popularity, work.window, -FOREVER)


@inline
def _enrol(quorums: Array, regions: Partitioning, moment: Record, joins: bool) -> None:
    node = partitioning.deepest(regions, moment.region)
    while node != NONE:
        quorum.enrol(quorums[node], moment.user_key, joins)
        node = regions.parent[node]


@routine
def trace(settings: Settings, regions: Partitioning, moment: Record, path: Array) -> None:
    if partitioning.owns(regions, moment):
        partitioning.trace(regions, moment.region, moment.spot, path)
    else:
        partitioning.trace(regions, partitioning.replicated(regions, moment.region), NO_SPOT, path)
    last = min(regions.depth[moment.region], settings.deepest)
    for level in range(LEVELS):
        if level > last or (level < last and not settings.whole_path):
            path[level] = NONE


@routine
def _use(state: State, settings: Settings, work: Work, tick: Tick, at: int, owned: bool) -> None:
    """Train on a use, then count it: the weights must learn from what was known before."""
    change = tick.changes[at]
    moment, item = tick.moments[change.moment], change.item
    appearances.expire(state.popularity, moment.now - settings.window_ms)
    appearances.expire(state.recency, -FOREVER)
    _introduce(state, settings, change)
    first = change.op == Op.ADOPT
    if owned and (settings.combined or settings.learned[POPULARITY] or settings.learned[RECENCY]):
        for drawn in range(_draw(state, settings, work, tick, at, settings.negatives) if first else 0):
            paper_scores.learn(state, settings, work, moment, work.negatives[drawn], 0.0)
        paper_scores.learn(state, settings, work, moment, item, 1.0)
    if settings.parts[FACTOR]:
        rate, regularisation = settings.factor_rate, settings.regularisation
        for drawn in range(_draw(state, settings, work, tick, at, settings.factor_negatives) if first else 0):
            factors.learn(state.factors, change.user, work.negatives[drawn], 0.0, rate, regularisation)
        factors.learn(state.factors, change.user, item, 1.0, rate, regularisation)
    if settings.parts[POPULARITY] and moment.now - moment.time < settings.window_ms:
        appearances.add(state.popularity, work.path, change, moment)
    if settings.parts[RECENCY]:
        appearances.add(state.recency, work.path, change, moment)


@inline
def _introduce(state: State, settings: Settings, change: Record) -> None:
    if settings.parts[FACTOR]:
        if not state.live[change.item]:
            factors.start(factors.of_item(state.factors, change.item), mix(settings.seed, 2 * change.item))
        if factors.is_blank(state.factors.users[change.user]):
            factors.start(state.factors.users[change.user], mix(settings.seed, 2 * change.user + 1))
    state.live[change.item] = True
    state.counts[0].top = max(state.counts[0].top, change.item + 1)


@inline
def _start(state: State, work: Work, tick: Tick, at: int, lists: int) -> None:
    change = tick.changes[at]
    if change.op == Op.ASK:  # It brings the posts that its user has seen.
        candidate_set.start_from_tick(work.candidate_set, tick, at, lists)
    else:
        candidate_set.start(work.candidate_set, tick, at, lists)
    if change.user != NONE and not (lists == HASHTAGS and tick.moments[change.moment].draft):
        candidate_set.bar_all(work.candidate_set, rows.of(state.interactions.taken, change.user))


@routine
def _draw(state: State, settings: Settings, work: Work, tick: Tick, at: int, wanted: int) -> int:
    """Fill `work.negatives` uniformly with items that the user has not used. Return how many."""
    counts, drawn = state.counts[0], 0
    _start(state, work, tick, at, settings.lists)
    candidate_set.bar(work.candidate_set, tick.changes[at].item)
    for _ in range(_DRAWS * wanted):
        counts.draws += 1
        item = (mix(counts.draws, settings.seed) & 0x7FFFFFFF) * counts.top >> 31
        work.negatives[drawn] = item
        drawn += state.live[item] and candidate_set.find(work.candidate_set, item) != BARRED
        if drawn == wanted:
            break
    return drawn


@routine
def _erase(state: State, settings: Settings, change: Record, moment: Record) -> None:
    for part, table in ((POPULARITY, state.popularity), (RECENCY, state.recency)):
        if not settings.parts[part]:
            continue
        if change.op == Op.UNDO or change.op == Op.UNREPEAT:
            appearances.take_back(table, change.user, change.item, moment)
        elif change.op == Op.DROP_USER:
            appearances.drop_user(table, change.user, state.interactions.dead_items)
        elif change.op == Op.PURGE_ITEMS:
            appearances.purge(table, state.interactions.dead_items)
        elif change.op == Op.REWIND:
            appearances.expire(table, FOREVER)
    if change.op == Op.DROP_ITEM:
        state.live[change.item] = False
        if settings.parts[FACTOR]:
            factors.erase(factors.of_item(state.factors, change.item))
    elif change.op == Op.DROP_USER and settings.parts[FACTOR]:
        factors.erase(state.factors.users[change.user])


@routine
def _add_candidates(state: State, settings: Settings, work: Work, user: int, wanted: int) -> None:
    """The leaders of each region on the path, from the leaf up, and the best by factors."""
    most, live = max(wanted, settings.shortlist), state.live[: state.counts[0].top]
    for level in range(MAX_DEPTH - 1, -1, -1):
        node = work.path[level]
        if node != NONE and settings.parts[POPULARITY]:
            appearances.add_leaders(
                state.popularity, work.window, node, most, live, work.candidate_set, work.chosen
            )
        if node != NONE and settings.parts[RECENCY]:
            appearances.add_leaders(
                state.recency, work.always, node, most, live, work.candidate_set, work.chosen
            )
    if settings.parts[FACTOR] and user != NONE and not factors.is_blank(state.factors.users[user]):
        factors.add_best(state.factors, work.search, user, wanted, live, work.candidate_set)


@routine
def _send(
    state: State, settings: Settings, work: Work, policy: Policy, tick: Tick, at: int, outbox: Outbox
) -> None:
    change = tick.changes[at]
    moment = tick.moments[change.moment]
    wanted = candidates.wanted(change, moment)
    visibility.open_query(policy, tick.text, moment)
    _start(state, work, tick, at, settings.lists)
    appearances.look(state.popularity, work.window, moment.now - settings.window_ms)
    _add_candidates(state, settings, work, change.user, wanted)
    items = work.candidate_set.items[BARRED + 1 : candidate_set.size(work.candidate_set)]
    for candidate in range(len(items)):
        work.scores[candidate] = paper_scores.score(
            state, settings, work, moment, change.user, items[candidate]
        )
    reader, scores = visibility.reader_of(state.visibility, policy, moment), work.scores[: len(items)]
    size = visibility.choose(state.visibility, policy, reader, items, scores, wanted, work.chosen)
    sent = candidates.send(outbox, tick, at, settings.lists, (settings.origin, WHOLE), size)
    for rank in range(size):
        sent[rank].id, sent[rank].score = items[work.chosen[rank]], work.scores[work.chosen[rank]]
    for level in range(MAX_DEPTH + 1 if moment.explain and change.op == Op.ASK else 0):
        if settings.parts[FACTOR] if level == MAX_DEPTH else work.path[level] != NONE:
            part = (Origin.FACTORS.value, WHOLE) if level == MAX_DEPTH else (settings.origin, level)
            parts = candidates.send(outbox, tick, at, settings.lists, part, size)
            for rank in range(size):
                paper_scores.score(state, settings, work, moment, change.user, sent[rank].id)
                parts[rank].id, parts[rank].score = sent[rank].id, _part(state, settings, work, level)
                parts[rank].marks = 0
                if settings.is_source and sent[rank].score <= 0:  # The ranker counts it as nothing.
                    parts[rank].score = 0


@inline
def _part(state: State, settings: Settings, work: Work, level: int) -> float:
    """What a level, or at MAX_DEPTH the factors, gave the item that was scored last."""
    if level == MAX_DEPTH:
        return paper_scores.share(state, settings, FACTOR) * work.sums[FACTOR]
    total = 0.0
    for part in (POPULARITY, RECENCY):
        weight = paper_scores.weight(state, part, work.path[level])
        total += paper_scores.share(state, settings, part) * weight * work.signals[part, level]
    return total
