"""Gives each query to the lanes that will work on it.

Its trends lane is the owner of its subtree. But a subtree with over twice a lane's share of the stream is
hot: from then on every lane counts it, and once those copies have warmed up, its queries are spread by user.

Its fusion lane is its user's. With several lanes, each would then get too few training examples in a young
stream. So all of them learn from the first examples, which are called early.

Routing depends on the events alone, so it is the same in every run.
"""

from typing import NamedTuple

import numpy as np

from operators.messages.tick import Op, Tick, is_query
from operators.native.kernel import Array, Record, inline, kernel
from operators.native.tables.keys import mix
from operators.native.tables.records import Buffer, record, tally, zeros
from operators.trends import partitioning
from operators.trends.partitioning import OWNED_DEPTH, Partitioning

ERA = 16_384  # Shares of the stream are measured over this many adoptions,
WARM_UP = 32_768  # and a copy has counted this many before it answers.
_MOST_HOT = 32
EARLY_EXAMPLES = 8192
_EARLY_DRAFTS = 4096  # With words. The rest is soon learned.
_EARLY_CHANGES = 1 << 18  # Every lane keeps these, so they are bounded too.


class State(NamedTuple):
    subtrees: Array  # By node.
    counts: Array
    early: Array


class Router:
    def __init__(self, regions: Partitioning, copies_hot: bool) -> None:
        subtree = record(era=np.int64, adoptions=np.int32, copied=np.int32)
        self.state = State(
            zeros(len(regions.parent), subtree),
            tally("adoptions", "hot"),
            tally("examples", "drafts", "changes"),
        )
        self._regions, self._used = regions, Buffer(np.int32)
        self._copies_hot = copies_hot and regions.lanes > 2

    def run(self, tick: Tick) -> list[Tick]:
        """A tick for each lane. They differ in `used`, which only a query's own lane needs."""
        used, ends = self._used.take(len(tick.used)), np.zeros(self._regions.lanes, np.int64)
        _route(self.state, self._regions, self._copies_hot, tick)
        _mark_early(self.state.early, self._regions.lanes, tick)
        _sort_used(tick, used, ends, np.zeros_like(ends))
        return [tick._replace(used=own) for own in np.split(used, ends[:-1])]


@kernel
def _route(state: State, regions: Partitioning, copies_hot: bool, tick: Tick) -> None:
    routed = -1
    for change in tick.changes:
        adopts = change.op == Op.ADOPT
        if not (adopts or change.op == Op.UNDO or is_query(change)):
            continue
        moment = tick.moments[change.moment]
        top = partitioning.subtree(regions, moment.region)
        subtree = state.subtrees[top]
        if change.moment != routed:
            routed, moment.copied = change.moment, subtree.copied > 0
            moment.lane = partitioning.owner(regions, moment)
            moment.country = partitioning.replicated(regions, top)
            if subtree.copied > WARM_UP:
                moment.lane = mix(moment.user_key, 0) % regions.lanes
        if adopts and copies_hot:
            state.counts[0].adoptions += 1
            if regions.depth[top] == OWNED_DEPTH:
                _note_adoption(state.counts[0], subtree, regions.lanes)


@inline
def _note_adoption(counts: Record, subtree: Record, lanes: int) -> None:
    if subtree.copied:
        subtree.copied = min(subtree.copied + 1, WARM_UP + 1)
        return
    era = counts.adoptions // ERA
    subtree.era, subtree.adoptions = era, 1 + subtree.adoptions * (era == subtree.era)
    if subtree.adoptions * lanes > 2 * ERA and counts.hot < _MOST_HOT:
        subtree.copied, counts.hot = 1, counts.hot + 1


@kernel
def _mark_early(early: Array, lanes: int, tick: Tick) -> None:
    counts, marked = early[0], -1
    for change in tick.changes:
        moment = tick.moments[change.moment]
        if change.op == Op.ASK or change.op == Op.EXCLUDE:
            continue
        if lanes == 1:
            counts.examples = EARLY_EXAMPLES
        if moment.event != marked and (counts.examples >= EARLY_EXAMPLES or counts.changes >= _EARLY_CHANGES):
            return
        moment.early, marked = True, moment.event
        counts.examples += change.op == Op.TRAIN
        counts.changes += 1
        if change.op == Op.TRAIN_DRAFT and moment.words and counts.drafts < _EARLY_DRAFTS:
            moment.early_draft, counts.drafts = True, counts.drafts + 1


@kernel
def _sort_used(tick: Tick, used: Array, ends: Array, sizes: Array) -> None:
    for moment in tick.moments:
        sizes[moment.lane] += moment.used_hashtags + moment.used_posts
    for lane in range(1, len(ends)):
        ends[lane] = ends[lane - 1] + sizes[lane - 1]
    for lane in range(len(ends)):
        sizes[lane] = 0
    for moment in tick.moments:
        source, target = tick.used[moment.used :], used[ends[moment.lane] :]
        size = moment.used_hashtags + moment.used_posts
        for at in range(size):
            target[at] = source[at]
        moment.used = sizes[moment.lane]
        sizes[moment.lane] += size
        ends[moment.lane] += size
