"""The top hashtags of each region and language, for the `trends` topic. Fusion is told of changes."""

from typing import NamedTuple

import numpy as np

from operators.messages.candidates import CROSSING, TREND_LENGTH, TREND_LIST
from operators.messages.tick import EVERYBODY, HASHTAGS, PROMOTED, Op, Rule, Tick, rule_of
from operators.native.kernel import Array, Record, inline, kernel, routine
from operators.native.tables import catalog
from operators.native.tables.index import NONE
from operators.native.tables.records import Buffer, record, tally, zeros
from operators.runtime.stage import Batch
from operators.trends import partitioning, scopes, windows
from operators.trends.eligibility import is_eligible
from operators.trends.partitioning import OWNED_DEPTH, Partitioning
from operators.trends.windows import Windows
from operators.users import interactions
from operators.users.moderation.visibility import Policy, Visibility
from schemas.config import UNIT_MS, Config

_HOUR_MS = UNIT_MS["h"]


class State(NamedTuple):
    windows: Windows
    dead_items: Array
    active: Array  # By node that this lane publishes: when a hashtag was last used there, plus one.
    regions: Array  # Those nodes.
    counts: Array


class _Work(NamedTuple):
    """What fusion has been told. It is not state, so a lane that starts tells everything."""

    told: Array  # By place in `regions`.
    counts: Array


class TrendLists:
    """One lane's share of the regions and languages. Its model of hashtags keeps `seen` current."""

    def __init__(self, config: Config, regions: Partitioning, seen: Visibility, policy: Policy) -> None:
        nodes = scopes.count(regions.parent)
        self.state = State(
            windows.make(config.capacity, nodes),
            zeros(config.capacity.hashtags, np.bool_),
            zeros(nodes, np.int64),
            zeros(nodes, np.int32),
            tally("regions"),
        )
        self._work = _Work(zeros(nodes, record(version=np.int64, hour=np.int64)), tally("bans"))
        self.partitioning, self._seen, self._policy = regions, seen, policy
        self._lends = np.zeros(nodes, np.bool_)
        self._lends[: len(regions.depth)] = regions.depth < OWNED_DEPTH
        self.minimum, self._has_told, self._is_stale = config.trends.accounts, False, False
        self._lists, self._crossings = Buffer(TREND_LIST), Buffer(CROSSING)

    def count(self, tick: Tick) -> None:
        """Count the tick's uses, when nobody is to be told."""
        _run(self.state, self._work, self.partitioning, self.minimum, tick)

    def tell(self, tick: Tick, renews: bool) -> Batch:
        """Count the tick's uses, and return what fusion needs to hear. Only with `renews` are there lists."""
        table, size = self.state.windows, 0
        present, tallies = table.counts["now"].copy(), int(table.tally_slots.names.counts[0]["top"])
        room = 4 * tallies + 2 * scopes.MOST_PER_USE * len(tick.changes)
        crossings = windows.make_crossings(self._crossings.take(room))
        lists, state = self._lists.take(0), self.state._replace(windows=table._replace(crossings=crossings))
        if not self._has_told:
            _tell_leaders(state.windows)
        if len(tick.changes) or not self._has_told:
            _run(state, self._work, self.partitioning, self.minimum, tick)
            self._is_stale = True
        if renews and self._is_stale:
            self._is_stale = False
            lists = self._lists.take(int(state.counts[0]["regions"]))
            size = _rank_changed(self.state, self._work, self._seen, self._policy, lists)
        self._has_told = True
        noted = crossings.entries[: crossings.counts[0]["size"]]
        return {"trends": lists[:size], "crossings": noted, "present": present}

    def above_subtrees(self, lists: Array) -> Array:
        """The lists that regions of other lanes may borrow."""
        return lists.compress(self._lends[lists["region"]])

    def metrics(self) -> dict[str, float]:
        return {"evicted_trend_uses_total": float(self.state.windows.counts[0]["early"])}


@kernel
def _tell_leaders(table: Windows) -> None:
    table.crossings.counts[0].change = NONE
    for entry in table.tallies[: catalog.top(table.tally_slots)]:
        if entry.accounts >= max(1, table.counts[0].minimum):
            windows.note_crossing(table.crossings, entry, True)


@kernel
def _run(state: State, work: _Work, regions: Partitioning, minimum: int, tick: Tick) -> None:
    table, noting = state.windows, len(state.windows.crossings.entries) > 0
    table.crossings.counts[0].change = NONE * noting
    windows.set_minimum(table, minimum)
    for at in range(len(tick.changes)):
        change = tick.changes[at]
        if not change.lists & HASHTAGS or change.recount == PROMOTED:
            continue
        op, moment = change.op, tick.moments[change.moment]
        table.crossings.counts[0].change = at * noting
        if op == Op.CLOCK:
            windows.advance(table, regions, moment.now)
        elif op == Op.ADOPT or op == Op.REPEAT:
            note_activity(state, regions, moment.region, moment.now)
            note_language(state, regions, moment.lang, moment.now)
            if not moment.young:
                windows.add(table, regions, change, moment)
        elif (op == Op.UNDO or op == Op.UNREPEAT) and not moment.young:
            windows.take_back(table, regions, change, moment)
        elif op == Op.DROP_USER:
            windows.drop_user(table, regions, change.user)
        elif op == Op.REWIND:
            windows.clear(table, regions)
        elif op == Op.DROP_ITEM or op == Op.UNLIST or op == Op.RELIST:
            if op == Op.DROP_ITEM:
                state.dead_items[change.item] = True
            work.counts[0].bans += table.leading[change.item] > 0
        elif op == Op.PURGE_ITEMS:
            windows.purge(table, regions, state.dead_items)
            interactions.revive(state.dead_items)
        elif op == Op.BLOCK or op == Op.UNBLOCK:
            rule = rule_of(tick, change)
            work.counts[0].bans += rule.holder == EVERYBODY and rule.kind in (
                Rule.HASHTAG.value,
                Rule.APPROVED.value,
            )


@inline
def note_activity(state: State, regions: Partitioning, node: int, now: int) -> None:
    node = partitioning.first_published(regions, node)
    while node != NONE:
        _mark_active(state, node, now)
        node = partitioning.next_published(regions, node)


@inline
def note_language(state: State, regions: Partitioning, lang: int, now: int) -> None:
    node = scopes.published_language(regions, lang)
    if node != NONE:
        _mark_active(state, node, now)


@inline
def _mark_active(state: State, node: int, now: int) -> None:
    if not state.active[node]:
        state.regions[state.counts[0].regions] = node
        state.counts[0].regions += 1
    state.active[node] = now + 1


@inline
def _may_trend(state: State, seen: Visibility, policy: Policy, item: int) -> bool:
    return not state.dead_items[item] and is_eligible(seen, policy, item)


@routine
def _rank(state: State, seen: Visibility, policy: Policy, best: Record) -> None:
    """Sort a node's best tallies into its list."""
    link, best.size = state.windows.leaders[best.region], 0
    while link:
        entry = state.windows.tallies[link - 1]
        score, link, at = np.float32(windows.score(state.windows, entry)), entry.next, best.size
        if (at == TREND_LENGTH and score <= best.scores[at - 1]) or not _may_trend(
            state, seen, policy, entry.item
        ):
            continue
        best.size = min(at + 1, TREND_LENGTH)
        at = best.size - 1
        while at and best.scores[at - 1] < score:
            best.items[at], best.scores[at] = best.items[at - 1], best.scores[at - 1]
            best.accounts[at] = best.accounts[at - 1]
            at -= 1
        best.items[at], best.scores[at], best.accounts[at] = entry.item, score, entry.accounts


@kernel
def _rank_changed(state: State, work: _Work, seen: Visibility, policy: Policy, lists: Array) -> int:
    size, bans = 0, work.counts[0].bans
    for at in range(len(lists)):
        node, told = state.regions[at], work.told[at]
        versions, hour = state.windows.versions[node], state.active[node] // _HOUR_MS
        version = 1 + versions.changes + bans
        if (told.version, told.hour) != (version, hour):
            told.version, told.hour, best = version, hour, lists[size]
            best.region, best.time = node, state.active[node] - 1
            best.version, best.losses = version, versions.losses + bans
            _rank(state, seen, policy, best)
            size += 1
    return size
