"""The default model's trends: a learned mixture of every place on the path at every half-life.

score(item) = Σ weight[place, half-life] · people(item, place, half-life) / (people(place, half-life) + 3)
"""

from typing import NamedTuple

import numpy as np

from operators.messages import candidate_set, candidates
from operators.messages.candidate_set import BARRED, CandidateSet
from operators.messages.candidates import CROWD, LEVELS, SPOT_LEVEL, WHOLE, Origin, Outbox
from operators.messages.event_columns import NO_SPOT
from operators.messages.tick import (
    EVERYBODY,
    Op,
    Tick,
    counted_at,
    event_end,
    is_query,
    is_use,
    upcoming,
    weight_of,
)
from operators.native import sums
from operators.native.decay import HOURS_SCALE, SCALES, fade
from operators.native.intrinsics import prefetch
from operators.native.kernel import Array, Record, f32, i64, inline, kernel, pinned, routine, u32, u64
from operators.native.tables import cache, rows
from operators.native.tables.index import NONE
from operators.native.tables.records import zeros
from operators.regions.treefile import COUNTRY_DEPTH
from operators.trends import counts, partitioning, quorum, weights
from operators.trends.counts import Counts
from operators.trends.partitioning import OWNED_DEPTH, Partitioning
from operators.users import interactions
from operators.users.moderation import visibility
from operators.users.moderation.visibility import Policy, Visibility
from schemas.config import Config

_PRIOR_PEOPLE = f32(3)  # A place with a few adoptions says little.
_ROOT_FACTOR = 4  # The root alone must fill a long list where there are no locations.
_LOCAL_DEPTH = OWNED_DEPTH + 1
_SEVERAL = f32(1.5)  # More than one adoption, at the longest half-life.
_HIDDEN_WORTH = f32(0.1)  # On a shortlist, of an item that most readers will not be shown.
_CROWD = f32(2.2)  # Three people within the hour reach this at a half-life of 2.5 hours. Two cannot.


class _State(NamedTuple):
    dead_items: Array
    counts: Counts
    levels: Array
    visibility: Visibility


class _Work(NamedTuple):
    """Scratch space for one query."""

    candidate_set: CandidateSet
    path: Array  # By level: a place, and then its slot.
    factors: Array  # By level and scale: what a stored count adds to the score.
    sums: Array  # By level and position: the score from that level and those below.
    gathered: Array  # By level: the positions that `sums` covers.
    mass: Array  # By level and scale: a training example's exposure,
    hit: Array  # and its credit.
    crowd: Array  # By position.
    scores: Array  # By entry of a shortlist.
    places: Array
    totals: Array  # By position.
    chosen: Array
    spot: Array  # What may be shown of the query's spot: its shortlist,
    spot_size: Array
    spot_place: Array  # and its sums.


class Mixture:
    """One list's trends in one lane."""

    def __init__(self, config: Config, lists: int, regions: Partitioning) -> None:
        items = interactions.item_capacity(config.capacity, lists)
        self.state = _State(
            zeros(items, np.bool_),
            counts.make(config.capacity.trends, items, regions.lanes),
            weights.make_levels(),
            visibility.make_replica(config, lists),
        )
        self.policy = visibility.make_policy(config, lists)
        self.regions = regions
        self._shortlist = min(config.trends.shortlist, config.capacity.trends // 32)
        most = (LEVELS + _ROOT_FACTOR) * 2 * self._shortlist
        by_scale = [np.zeros((LEVELS, SCALES), f32) for _ in range(3)]
        self._work = _Work(
            candidate_set=candidate_set.make(items, most),
            path=partitioning.new_path(),
            factors=by_scale[0],
            sums=np.zeros((LEVELS, most), f32),
            gathered=np.zeros(LEVELS, np.int64),
            mass=by_scale[1],
            hit=by_scale[2],
            crowd=np.zeros(most, np.bool_),
            scores=np.zeros(most, f32),
            places=np.zeros(most, np.uint32),
            totals=np.zeros(most, f32),
            chosen=np.zeros(most + 1, np.int32),
            spot=np.zeros(most, self.state.counts.shortlists.cells.dtype),
            spot_size=np.zeros(1, np.int64),
            spot_place=np.zeros(1, self.state.counts.places.dtype),
        )
        self._run = pinned(_run)

    def run(self, tick: Tick, outbox: Outbox) -> None:
        self._run(self.state, self._work, self.regions, self.policy, self._shortlist, tick, outbox)


@kernel
def _run(
    state: _State, work: _Work, regions: Partitioning, policy: Policy, keep: int, tick: Tick, outbox: Outbox
) -> None:
    lists = policy.lists
    for at in range(len(tick.changes)):
        _look_ahead(state, regions, tick, at, lists)
        change = tick.changes[at]
        if not change.lists & lists:
            continue
        moment = tick.moments[change.moment]
        if change.op == Op.ADOPT or change.op == Op.UNDO:
            _count(state, work, regions, policy, keep, change, moment)
        elif is_query(change) and moment.lane == regions.lane:
            candidate_set.start_from_tick(work.candidate_set, tick, at, lists)
            visibility.open_query(policy, tick.text, moment)
            _score(state, work, regions, moment)
            _send(state, work, policy, tick, at, outbox)
            if change.op == Op.TRAIN:
                _learn(state, work, tick, at, lists)
        elif change.op == Op.DROP_ITEM:
            counts.drop_item(state.counts, change.item)
            state.dead_items[change.item] = True
        elif change.op == Op.PURGE_ITEMS:
            rows.purge(state.counts.shortlists, state.dead_items)
            interactions.revive(state.dead_items)
        visibility.apply(state.visibility, policy, tick, change)


@inline
def _look_ahead(state: _State, regions: Partitioning, tick: Tick, at: int, lists: int) -> None:
    far, near = upcoming(tick, at)
    prefetch(tick.moments, far.moment)
    if far.lists == lists and is_use(far):
        prefetch(tick.labels, far.label)
        cache.prefetch_slot(state.visibility.cache, far.item)
        prefetch(state.counts.items, far.item)
    if near.lists == lists and is_use(near):
        row = visibility.prefetch_label(state.visibility, near.item)
        prefetch(state.visibility.hashtags.spans, row)
        node = tick.moments[near.moment].country
        while near.op == Op.ADOPT and node != NONE and state.counts.items[near.item].spilled:
            counts.prefetch_spare(state.counts, node, near.item)
            node = regions.parent[node]


@inline
def _set_factors(state: _State, work: _Work, level: int, place: Record, now: int, floor: float) -> None:
    for scale in range(SCALES):
        left = fade(counts.age(place.landmark, now), scale)
        weight = weights.weight(state.levels[level], place, scale) + floor
        work.factors[level, scale] = weight * left / (place.people[scale] * left + _PRIOR_PEOPLE)


@inline
def _count(
    state: _State,
    work: _Work,
    regions: Partitioning,
    policy: Policy,
    keep: int,
    change: Record,
    moment: Record,
) -> None:
    if moment.copied or moment.lane == regions.lane:
        partitioning.trace(regions, moment.region, moment.spot, work.path)
    else:
        partitioning.trace(regions, moment.country, NO_SPOT, work.path)
    counts.make_room(state.counts, LEVELS)
    for level in range(LEVELS):
        if work.path[level] != NONE:
            if level >= OWNED_DEPTH and state.counts.items[change.item].spilled:
                counts.prefetch_spare(state.counts, work.path[level], change.item)
            work.path[level] = counts.enter(state.counts, work.path[level], moment.now)
    for level in range(LEVELS):
        slot = work.path[level]
        if slot == NONE:
            continue
        size = rows.size(state.counts.shortlists, slot)
        kept = keep if level else _ROOT_FACTOR * keep
        if size > kept + kept // 4:
            # The floor keeps items that only a half-life of no weight favours, so that it can recover.
            _set_factors(state, work, level, state.counts.places[slot], moment.now, f32(0.002))
            counts.weigh(rows.of(state.counts.shortlists, slot), work.factors[level], work.scores)
            _discount_hidden(state, policy, rows.of(state.counts.shortlists, slot), moment.now, work.scores)
            counts.prune(state.counts, slot, work.scores[:size], kept, work.chosen)
        counts.add(state.counts, slot, change.item, counted_at(moment), weight_of(change))
        if not moment.young:
            quorum.enrol(state.counts.places[slot], moment.user_key, change.op == Op.ADOPT)
    state.counts.items[change.item].counted = True


@routine
def _discount_hidden(state: _State, policy: Policy, shortlist: Array, now: int, scores: Array) -> None:
    everybody = visibility.reader(state.visibility, policy, EVERYBODY, now, 0)
    for entry in range(len(shortlist)):
        prefetch(state.visibility.items, cache.find(state.visibility.cache, shortlist[entry].id))
    for entry in range(len(shortlist)):
        if not visibility.may_list(state.visibility, policy, everybody, shortlist[entry].id):
            scores[entry] *= _HIDDEN_WORTH


@inline
def _open_places(state: _State, work: _Work, regions: Partitioning, moment: Record) -> int:
    """Fill the path with the slots of places that have enough accounts. Return its deepest region's level."""
    partitioning.trace(regions, moment.region, moment.spot, work.path)
    deepest, private = 0, False
    for level in range(LEVELS):
        if work.path[level] != NONE:
            slot = NONE if private else counts.find(state.counts, work.path[level])
            private = level > 0 and (slot == NONE or not quorum.is_met(state.counts.places[slot]))
            work.path[level] = NONE if private else slot
            deepest = deepest if private or level == SPOT_LEVEL else level
            counts.prefetch_place(state.counts, work.path[level])
    return deepest


@inline
def _copy_spot(state: _State, work: _Work, now: int) -> None:
    """A spot is finer than any region, so it must not show what one account alone did there."""
    slot, whole, size = work.path[SPOT_LEVEL], work.spot_place[0], 0
    place = state.counts.places[slot]
    left = fade(counts.age(place.landmark, now), SCALES - 1)
    work.spot_place[0] = place
    for scale in range(SCALES):
        whole.people[scale] = 0
    for count in rows.of(state.counts.shortlists, slot):
        if count.people[SCALES - 1] * left > _SEVERAL:
            work.spot[size], size = count, size + 1
            for scale in range(SCALES):
                whole.people[scale] += count.people[scale]
    work.spot_size[0] = size


@inline
def _shortlist(state: _State, work: _Work, level: int) -> Array:
    span = state.counts.shortlists.spans[work.path[level]]
    cells = work.spot if level == SPOT_LEVEL else state.counts.shortlists.cells[span.start :]
    return cells[: work.spot_size[0] if level == SPOT_LEVEL else span.size]


@inline
def _score(state: _State, work: _Work, regions: Partitioning, moment: Record) -> None:
    """Add up the shortlists from the spot to the root."""
    deepest = _open_places(state, work, regions, moment)
    totals, gathered = work.totals, 0
    for level in range(LEVELS - 1, -1, -1):
        slot = work.path[level]
        if slot != NONE:
            if level == SPOT_LEVEL:
                _copy_spot(state, work, moment.now)
            place = work.spot_place[0] if level == SPOT_LEVEL else state.counts.places[slot]
            shortlist = _shortlist(state, work, level)
            _set_factors(state, work, level, place, moment.now, f32(0))
            counts.weigh(shortlist, work.factors[level], work.scores)
            candidate_set.place(work.candidate_set, shortlist, work.places)
            new_totals, new_crowd = (
                totals[gathered : candidate_set.size(work.candidate_set)],
                work.crowd[gathered:],
            )
            for position in range(len(new_totals)):
                new_totals[position], new_crowd[position] = 0, False
            gathered = candidate_set.size(work.candidate_set)
            for entry in range(len(shortlist)):
                totals[work.places[entry]] += work.scores[entry]
            if level == deepest:
                _mark_crowds(work, shortlist, fade(counts.age(place.landmark, moment.now), HOURS_SCALE))
        work.gathered[level] = gathered
        if level in (SPOT_LEVEL, _LOCAL_DEPTH, COUNTRY_DEPTH) or moment.explain:
            so_far = work.sums[level]
            for position in range(gathered):
                so_far[position] = totals[position]


@inline
def _mark_crowds(work: _Work, shortlist: Array, left: float) -> None:
    for entry in range(len(shortlist)):
        if shortlist[entry].people[HOURS_SCALE] * left >= _CROWD:
            work.crowd[work.places[entry]] = True


@inline
def _sum_from(work: _Work, level: int, position: int) -> float:
    return work.sums[level, u64(position)] * f32(i64(position) < work.gathered[level])


@inline
def _send(state: _State, work: _Work, policy: Policy, tick: Tick, at: int, outbox: Outbox) -> None:
    moment, lists = tick.moments[tick.changes[at].moment], policy.lists
    totals, items = work.totals[1 : work.gathered[0]], work.candidate_set.items[1:]
    for position in range(len(totals)):
        totals[position] *= f32(not state.dead_items[u32(items[position])])
    reader, wanted = (
        visibility.reader_of(state.visibility, policy, moment),
        candidates.wanted(tick.changes[at], moment),
    )
    size = visibility.choose(state.visibility, policy, reader, items, totals, wanted, work.chosen)
    for position in range(len(totals)):
        totals[position] = max(f32(0), totals[position])
    share = f32(1) / (sums.total(totals, len(totals)) + f32(1e-30))
    sent = candidates.send(outbox, tick, at, lists, (Origin.REGIONS.value, WHOLE), size)
    for rank in range(size):
        candidate, position = sent[rank], u64(work.chosen[rank] + 1)
        candidate.id, candidate.marks = work.candidate_set.items[position], CROWD * work.crowd[position]
        candidate.score = work.totals[position] * share
        scale = f32(255) / (work.totals[position] + f32(1e-30))
        candidate.spot = min(f32(255), _sum_from(work, SPOT_LEVEL, position) * scale)
        candidate.local = min(f32(255), _sum_from(work, _LOCAL_DEPTH, position) * scale)
        candidate.national = min(f32(255), _sum_from(work, COUNTRY_DEPTH, position) * scale)
    if moment.explain and tick.changes[at].op == Op.ASK:
        _send_parts(work, tick, at, lists, size, share, outbox)


@routine
def _send_parts(
    work: _Work, tick: Tick, at: int, lists: int, size: int, share: float, outbox: Outbox
) -> None:
    for level in range(LEVELS):
        if work.path[level] != NONE:
            sent = candidates.send(outbox, tick, at, lists, (Origin.REGIONS.value, level), size)
            for rank in range(size):
                position = work.chosen[rank] + 1
                upto = _sum_from(work, level, position)
                below = _sum_from(work, level + 1, position) if level < SPOT_LEVEL else 0
                sent[rank].id, sent[rank].score = (
                    work.candidate_set.items[position],
                    max(0, upto - below) * share,
                )
                sent[rank].marks = 0


@routine
def _learn(state: _State, work: _Work, tick: Tick, at: int, lists: int) -> None:
    """Credit the components that predicted this event's adoptions."""
    whole, taught = f32(0), 0
    for level in range(LEVELS):
        for scale in range(SCALES):
            work.mass[level, scale] = work.hit[level, scale] = 0
    for change in tick.changes[at : event_end(tick, at)]:
        position = (
            candidate_set.find(work.candidate_set, change.item)
            if change.op == Op.ADOPT and change.lists == lists
            else NONE
        )
        if position > BARRED and work.totals[position] > f32(1e-20):
            taught += 1
            _add_credit(state, work, change.item, f32(1) / work.totals[position])
    if not taught:
        return
    for level in range(LEVELS):
        if work.path[level] != NONE:
            _add_mass(work, _shortlist(state, work, level), level)
            for scale in range(SCALES):
                whole += work.mass[level, scale]
    for level in range(LEVELS):
        if work.path[level] != NONE:
            place = state.counts.places[work.path[level]]
            for scale in range(SCALES):
                work.hit[level, scale] /= taught
                work.mass[level, scale] /= whole * weights.weight(state.levels[level], place, scale)
            weights.learn(state.levels[level], place, work.hit[level], work.mass[level])


@inline
def _add_credit(state: _State, work: _Work, item: int, share: float) -> None:
    for level in range(LEVELS):
        if work.path[level] == NONE:
            continue
        for count in _shortlist(state, work, level):
            if count.id == item:
                for scale in range(SCALES):
                    work.hit[level, scale] += count.people[scale] * work.factors[level, scale] * share


@inline
def _add_mass(work: _Work, shortlist: Array, level: int) -> None:
    """Sum each component over the items that the user could have taken up. This spends `totals`."""
    for entry in range(len(shortlist)):
        work.scores[entry] = candidate_set.find(work.candidate_set, shortlist[entry].id) > BARRED
    for scale in range(SCALES):
        for entry in range(len(shortlist)):
            work.totals[entry] = shortlist[entry].people[scale]
        mass = sums.dot(work.totals, work.scores, len(shortlist))
        work.mass[level, scale] = mass * work.factors[level, scale]
