"""The fusion stage: a model ranks each list, and the lists are joined into answers."""

from typing import Any, NamedTuple, Protocol

import numpy as np

from operators.fusion import readers, trending
from operators.fusion.context import Context
from operators.fusion.output import bylines, item_store, listing, trend_records
from operators.fusion.output.borrowing import Borrowing
from operators.fusion.output.item_store import ItemStore
from operators.fusion.output.listing import NAMED_USERS, Page, Reason, text_of
from operators.fusion.output.writing import literal, put, put_byte, put_escaped, put_time, string_at
from operators.fusion.readers import Readers
from operators.fusion.text import terms
from operators.messages import candidates
from operators.messages.candidates import CANDIDATE, LEVELS
from operators.messages.tick import (
    HASHTAGS,
    LIST_NAMES,
    POSTS,
    Op,
    Tick,
    renews_trends,
    tick_of,
    user_lane,
)
from operators.native.kernel import Array, inline, kernel
from operators.native.tables.keys import NO_KEY, after
from operators.native.tables.records import Buffer
from operators.regions.tree import RegionTree
from operators.runtime.stage import Batch, Stage
from operators.users.moderation import visibility
from schemas.config import Config
from schemas.limits import MAX_ID_BYTES, MAX_LIST_BYTES, MAX_SPELLING_BYTES

_ID, _USER, _NULL = literal('\t{"id":"'), literal('","user":'), literal("null")
_TIME, _REGION = literal(',"time":"'), literal('","region":"')
_HASHTAGS, _POSTS, _END = literal('","hashtags":['), literal('],"posts":['), literal("]}\n")
_ACCOUNTS = literal('],"users":[')
_FRAME_BYTES = 128  # More than the punctuation, number and time of one answer, entry or reason.


class Ranker(Protocol):
    """One list's model in one lane."""

    state: Any
    reasons: list[Reason]

    def run(self, context: Context) -> None:
        """Walk the tick, and write a list for each of this lane's queries."""

    def metrics(self) -> dict[str, float]: ...


class _ListState(NamedTuple):
    store: ItemStore
    readers: Readers
    ranker: Any


class _State(NamedTuple):
    hashtags: _ListState | tuple[()] = ()
    posts: _ListState | tuple[()] = ()


class FusionStage(Stage):
    """Answers the users of one lane."""

    def __init__(
        self, config: Config, tree: RegionTree, lane: int, lanes: int, rankers: dict[int, Ranker]
    ) -> None:
        self.lane, self.lanes, self.rankers = lane, lanes, rankers
        self._places = listing.places_of(tree)
        self._place_bytes = 2 * sum(int(np.diff(s.ends, prepend=0).max()) for s in (tree.ids, tree.names))
        self.stores = {lists: item_store.make(config, lists) for lists in rankers}
        self.policies = {lists: visibility.make_policy(config, lists, lane, lanes) for lists in rankers}
        self.lists = {
            lists: _ListState(self.stores[lists], readers.make(config.capacity, lists), ranker.state)
            for lists, ranker in rankers.items()
        }
        self.state = _State(**{LIST_NAMES[lists]: state for lists, state in self.lists.items()})
        self._trending, self._borrowing = trending.make(config.capacity.trends), None
        if HASHTAGS in rankers:
            seen, policy = self.stores[HASHTAGS].visibility, self.policies[HASHTAGS]
            self._borrowing = Borrowing(self._places, self._trending, seen, policy)
        self._candidates, self._terms = Buffer(CANDIDATE), terms.make()
        self._pages = {lists: Buffer(np.uint8) for lists in LIST_NAMES}
        self._answers, self._trends = Buffer(np.uint8), Buffer(np.uint8)

    def process(self, inputs: list[Batch]) -> list[Batch]:
        tick, inbox = tick_of(inputs[self.lane]), candidates.receive(inputs, self._candidates)
        asks = np.empty(len(tick.moments), np.int32)
        count, longest = _find_asks(tick, self.lane, self.lanes, asks)
        asks, longest = asks[:count], 2 * min(MAX_ID_BYTES, longest)
        asked = tick.moments.take(asks)
        pages = {lists: self._page(lists, tick, asked, longest) for lists in LIST_NAMES}
        self._trending.counts[0] = 0, inputs[self.lane]["present"][0]
        for lists, ranker in self.rankers.items():
            store, own, _ = self.lists[lists]
            policy, page = self.policies[lists], pages[lists]
            ranker.run(Context(tick, inbox, store, own, self._trending, policy, page, self._terms))

        room = sum(int(page.spans.take(asks, 0).max(initial=0)) for page in pages.values())
        room += len(asks) * (_FRAME_BYTES + 3 * longest + 3 * self._place_bytes)
        text, ends = self._answers.take(room), np.empty(len(asks), np.int64)
        size = _join(tick, asks, pages[HASHTAGS], pages[POSTS], text, ends)
        answers = {"answers": text[:size], "ends": ends, "sequence": asked["event"].astype(np.int32)}
        return [answers | {"trends": self._write_trends(inputs, tick)}]

    def _write_trends(self, inputs: list[Batch], tick: Tick) -> Array:
        if not (self._borrowing and renews_trends(tick, self.gets_pulses)):
            return self._trends.take(0)
        lists = self._borrowing.due([batch["trends"] for batch in inputs], self.lane)
        names, policy = self.stores[HASHTAGS], self.policies[HASHTAGS]
        entry = _FRAME_BYTES + int(names.counts[0]["longest"])
        text = self._trends.take(
            len(lists) * (_FRAME_BYTES + 3 * self._place_bytes) + int(lists["size"].sum()) * entry
        )
        return text[: trend_records.write(names, policy, self._places, lists, text)]

    def metrics(self) -> dict[str, float]:
        refused = max(int(each.visibility.blocks.counts[0]["refused"]) for each in self.stores.values())
        evicted = {
            f"evicted_live_{LIST_NAMES[lists]}_total": float(store.visibility.cache.counts[0]["evicted"])
            for lists, store in self.stores.items()
        }
        return {"refused_blocks_total": float(refused), **evicted} | {
            f"{LIST_NAMES[lists]}_{name}": value
            for lists, ranker in self.rankers.items()
            for name, value in ranker.metrics().items()
        }

    def _page(self, lists: int, tick: Tick, asked: Array, longest: int) -> Page:
        room = 0
        if lists in self.stores:
            name = max(longest, int(self.stores[lists].counts[0]["longest"]))
            why = LEVELS * (_FRAME_BYTES + self._place_bytes)
            for source, names_users in self.rankers[lists].reasons:
                why += _FRAME_BYTES + 6 * len(source) + names_users * NAMED_USERS * name
            why += (_FRAME_BYTES + 2 * MAX_ID_BYTES + 2 * bylines.HASHTAG_BYTES) * (lists == POSTS)
            entry = _FRAME_BYTES + name + why * asked["explain"]
            entry += (name + 2 * MAX_SPELLING_BYTES) * asked["draft"]
            sizes = np.minimum(asked["k"].astype(int) * entry, MAX_LIST_BYTES + entry)
            room = int((sizes * (1 + asked["users"])).sum())
        return Page(self._pages[lists].take(room), np.zeros((len(tick.moments), 4), np.int64), self._places)


@inline
def _put_list(out: Array, at: int, page: Page, moment: int) -> int:
    return put(out, at, page.text[page.spans[moment, 0] : page.spans[moment, 1]])


@kernel
def _find_asks(tick: Tick, lane: int, lanes: int, asks: Array) -> tuple[int, int]:
    """List the moments that this lane answers. Return how many, and the most bytes of any event."""
    count = longest = 0
    for change in tick.changes:
        if change.op == Op.ASK and change.lists and user_lane(tick.moments[change.moment], lanes) == lane:
            asks[count], count = change.moment, count + 1
    for moment in tick.moments:
        longest = max(longest, moment.end - moment.start)
    return count, longest


@kernel
def _join(tick: Tick, asks: Array, hashtags: Page, posts: Page, answers: Array, ends: Array) -> int:
    at = 0
    for number, ask in enumerate(asks):
        moment = tick.moments[ask]
        user = string_at(tick.text, after(tick.text, moment.start))
        at = put(answers, put(answers, at, user), _ID)
        at = put(answers, put_escaped(answers, at, string_at(tick.text, moment.start)), _USER)
        if moment.user_key == NO_KEY:
            at = put(answers, at, _NULL)
        else:
            at = put_byte(answers, put_escaped(answers, put_byte(answers, at, ord('"')), user), ord('"'))
        at = put(answers, put_time(answers, put(answers, at, _TIME), moment.stamp), _REGION)
        at = put(answers, put_escaped(answers, at, text_of(hashtags.places.ids, moment.region)), _HASHTAGS)
        at = put(answers, _put_list(answers, at, hashtags, ask), _POSTS)
        at = _put_list(answers, at, posts, ask)
        if moment.users:
            spans = posts.spans[ask]
            at = put(answers, put(answers, at, _ACCOUNTS), posts.text[spans[2] : spans[3]])
        at = ends[number] = put(answers, at, _END)
    return at
