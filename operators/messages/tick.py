"""A tick: what the history stage makes of a batch of events, and all later stages read.

Each event becomes a moment (who, when, where) and a run of changes. A kernel walks the changes
in order, so every answer sees exactly the events before it, however they were batched.
"""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from operators.native.kernel import Array, Record, f32, i64, inline
from operators.native.tables.keys import NO_KEY, key_at
from operators.native.tables.records import record
from operators.runtime.stage import Batch
from schemas.config import Config
from schemas.limits import MAX_AHEAD_MS

HASHTAGS, POSTS, BOTH = 1, 2, 3
LIST_NAMES = {HASHTAGS: "hashtags", POSTS: "posts"}
"""Hashtags and posts are both items. Each list has its own slots, and its own copy of every model."""


class Op(IntEnum):
    TRAIN = 0  # Test and train on the ADOPT changes that follow in this event.
    ADOPT = 1  # `user` takes up `item` for the first time. Its name is at `text`.
    REPEAT = 2  # `user` uses `item` again.
    CREDIT = 3  # `user` wrote the post `item`, says a share. It counts in no trend.
    UNDO = 4  # An ADOPT is taken back, at a moment that has its time and place.
    EXCLUDE = 5  # The ASK that follows must not list `item`.
    ASK = 6  # The moment wants an answer.
    FOLLOW = 7  # `user` follows another: see `followed_of`.
    UNFOLLOW = 8
    BLOCK = 9  # The rule that `rule_of` gives comes into force.
    UNBLOCK = 10
    DROP_ITEM = 11  # `item` is gone. Its slot is not reused before PURGE_ITEMS.
    DROP_USER = 12
    PURGE_ITEMS = 13  # Remove all references to dropped items.
    PURGE_USERS = 14
    FORGET = 15  # Erase what is kept under the moment's `user_key`.
    CLOCK = 16  # The present has reached another second.
    NEIGHBOURS = 17  # The users most similar to `user` are now those that `edges_of` gives.
    UNREPEAT = 18  # As UNDO, for a REPEAT.
    NOTE = 19  # As ADOPT, REPEAT and UNDO, for a use that is in its user's history but counts for nothing.
    RENOTE = 20
    UNNOTE = 21
    UNLIST = 22  # No account that counts has `item` in its history.
    RELIST = 23
    EDIT = 24  # The post `item`, whose id is at `text`, changes as the moment says.
    TRUST = 25  # Others may be shown what `user` takes up from a time on: see `trusted_from`.
    REWIND = 26  # The present has gone back, because an archive is being read.
    TRAIN_DRAFT = 27  # Train on the hashtags that follow in this event, with its words as a draft.
    SEEN = 28  # `user` has seen the post `item`.
    FOLLOW_HASHTAG = 29  # As FOLLOW, with the hashtag's term in place of a user.
    UNFOLLOW_HASHTAG = 30  # The term is 0 where an undo names the follow.
    ERASE_TEXT = 31  # What the post whose key is `erased_by` said is gone. `user` wrote it, or is NONE.
    FORGET_UNTIL = 32  # The moment's user is forgotten, but for what is clearly later: see `forgotten_until`.
    UNUSE = 33  # `user` has one use of `item` fewer, which stays in their history.


class Rule(IntEnum):
    """What a rule says of its target. State holds these numbers, and the 3, 4 and 14 of `blocks`."""

    HASHTAG = 1  # Blocked.
    ACCOUNT = 2
    POST = 5
    MUTED = 6
    BLOCKED_BY = 7
    INACTIVE = 8
    UNDISCOVERABLE = 9
    APPROVED = 10
    CONFIGURED = 11  # An account on the configuration's block list.
    RESTRICTED = 12
    RENAMED = 13  # No rule: the target was format 1's key of the hashtag whose folded key is the holder.


RECOUNTED = 1  # A use starts or stops counting.
PROMOTED = 2  # A REPEAT that counts already becomes the ADOPT, since that was undone.

EVERYBODY = NO_KEY
NEVER_TRUSTED = 2**31 - 1
CONTEXT = 3  # A user's latest items that lead to the next.
_AHEAD = 12
READ_LANGUAGES = 3
MOST_USED = 512  # Of a user's items, the latest that travel with a query. Fusion knows them all.

MOMENT = record(
    time=np.int64,  # When the event counts: its own time, unless that is too far ahead.
    now=np.int64,  # The stream's present, or the later time of a request.
    stamp=np.int64,  # The time that the answer shows.
    user_key=np.int64,
    user=np.int32,  # A slot, or NONE.
    region=np.int32,
    spot=np.int32,
    country=np.int32,  # The deepest region on its path that every trends lane counts.
    start=np.int32,  # The event's strings are text[start:end], as in `Events`.
    end=np.int32,
    details=np.int32,  # They follow the strings, and the words follow them.
    max_age=np.uint32,  # Seconds, or 0.
    lang=np.uint16,  # Of the post or the draft.
    reads=(np.uint16, READ_LANGUAGES),  # The user's languages,
    fluency=(np.uint8, READ_LANGUAGES),  # and the share of each, out of 255.
    words=np.uint8,
    kind=np.uint8,
    draft=np.bool_,  # A request wants hashtags for a draft,
    users=np.bool_,  # or accounts to follow.
    hinted=np.bool_,  # As a draft to train on, the post has its first hashtag.
    event=np.int16,  # The row in the batch of events.
    k=np.uint8,
    explain=np.bool_,
    labels=np.uint8,  # These three are as in EVENT.
    named=np.uint8,
    include=np.uint8,
    young=np.bool_,  # The user's account is known to be under a week old.
    lane=np.uint8,  # The trends lane that scores its queries.
    copied=np.bool_,  # Every trends lane counts its subtree.
    early=np.bool_,  # Every fusion lane learns from it,
    early_draft=np.bool_,  # also as a draft.
    used=np.int32,  # See `used_by`.
    used_hashtags=np.int16,
    used_posts=np.int16,
)

CHANGE = record(
    op=np.uint8,
    lists=np.uint8,
    weight=np.uint8,  # Of an ADOPT or UNDO, in halvings: see `weight_of`.
    recount=np.uint8,  # If it is not 0, the user's history stays as it is.
    moment=np.int32,
    user=np.int32,
    item=np.int32,  # A slot,
    text=np.int32,  # and where its name is. An op that is about no item has a function that reads these.
    label=np.int32,  # Where `is_labelled`: the item's, after the change.
    spelling=np.uint16,  # Of a hashtag: see `words.spelling_mark`.
    earlier=np.uint16,  # Of an ADOPT or UNDO: how many other items the user has,
    before=(np.int32, CONTEXT),  # and those that came just before this one, the nearest first, or NONE.
)

LABEL_FIELDS = {
    "key": np.int64,
    "folded": np.int64,  # For a hashtag.
    "owner": np.int64,  # The key of the author, or else of the only account to take the item up.
    "active": np.int64,  # When it was last written or taken up.
    "written": np.uint32,  # In seconds. Until the post itself comes, when it was first shared.
    "lang": np.uint16,
    "hashtags": np.int16,  # How many keys of hashtags a post has. Where fewer are kept, it is hidden.
    "labels": np.uint8,
    "authored": np.bool_,  # The owner is known to be the author.
    "unlisted": np.bool_,
}
LABEL = record(
    **LABEL_FIELDS,
    retagged=np.bool_,  # The change has set the post's hashtags.
    size=np.uint16,  # Their keys are in `hashtag_keys`.
    start=np.int32,
)

EDGE = record(id=np.int32, similarity=np.float32)
RULE = record(holder=np.int64, target=np.int64, kind=np.uint8)  # The holder is a user's key, or EVERYBODY.


class Tick(NamedTuple):
    moments: Array
    changes: Array
    text: Array
    edges: Array
    rules: Array = np.zeros(0, RULE)
    labels: Array = np.zeros(0, LABEL)
    hashtag_keys: Array = np.zeros(0, np.int64)
    used: Array = np.zeros(0, np.int32)


def lists_of(config: Config) -> list[int]:
    """The lists that the configuration fills."""
    return [lists for lists, name in LIST_NAMES.items() if config.lists in (name, "both")]


def tick_of(batch: Batch) -> Tick:
    return Tick(*(batch[name] for name in Tick._fields))


def renews_trends(tick: Tick, gets_pulses: bool) -> bool:
    """Renewed at every short tick, the trends would take more records than the answers do."""
    return not (gets_pulses and len(tick.moments))


@inline
def is_use(change: Record) -> bool:
    op = change.op
    return (op == Op.ADOPT) | (op == Op.REPEAT) | (op == Op.NOTE) | (op == Op.RENOTE)


@inline
def is_query(change: Record) -> bool:
    return (change.op == Op.ASK) | (change.op == Op.TRAIN) | (change.op == Op.TRAIN_DRAFT)


@inline
def is_early(query: Record, moment: Record) -> bool:
    """Whether a query is a training example for every lane."""
    return moment.early and (query.op == Op.TRAIN or (query.op == Op.TRAIN_DRAFT and moment.early_draft))


@inline
def is_draft(query: Record, moment: Record) -> bool:
    return (query.op == Op.TRAIN_DRAFT) | moment.draft


@inline
def is_labelled(change: Record) -> bool:
    return is_use(change) | (change.op == Op.EDIT) | (change.op == Op.UNLIST) | (change.op == Op.RELIST)


@inline
def used_by(tick: Tick, moment: Record, lists: int) -> Array:
    """The latest items of a query's user, as of the end of its event. Only the moment's lane has them."""
    start = moment.used + moment.used_hashtags * (lists == POSTS)
    return tick.used[start : start + (moment.used_posts if lists == POSTS else moment.used_hashtags)]


@inline
def weight_of(change: Record) -> float:
    """What a change adds to a count: less than 1 for an item that a flooding account made up."""
    weight = f32(1.0 / (1 << i64(change.weight)))
    return -weight if change.op == Op.UNDO else weight


@inline
def counted_at(moment: Record) -> int:
    """A use's time for a decayed count. After a REWIND, one that is taken back may lie in the future."""
    return min(moment.time, moment.now)


@inline
def user_lane(moment: Record, lanes: int) -> int:
    """The fusion lane of a moment. Those without a user are spread by region."""
    return (moment.user_key if moment.user_key else moment.region) % lanes


@inline
def user_key_of(tick: Tick, change: Record) -> int:
    """Of a use or a CREDIT."""
    return key_at(tick.text, change.text) if change.op == Op.CREDIT else tick.moments[change.moment].user_key


@inline
def edges_of(tick: Tick, neighbours: Record) -> Array:
    return tick.edges[neighbours.text : neighbours.text + neighbours.item]


@inline
def rule_of(tick: Tick, block: Record) -> Record:
    return tick.rules[block.item]


@inline
def followed_of(follow: Record) -> tuple[int, int]:
    """The user who is followed, and some bits of the event's id, by which an undo finds it."""
    return follow.item, follow.text


@inline
def trusted_from(trust: Record) -> int:
    """An epoch minute, or NEVER_TRUSTED."""
    return trust.item


@inline
def erased_by(erasure: Record) -> int:
    return (i64(erasure.text) << 31 | erasure.item) + 1


@inline
def forgotten_until(moment: Record) -> int:
    return moment.stamp + MAX_AHEAD_MS


@inline
def upcoming(tick: Tick, at: int) -> tuple[Record, Record]:
    """A change far ahead and one that is nearer, for a walk to prefetch in two steps."""
    last = len(tick.changes) - 1
    return tick.changes[min(at + 2 * _AHEAD, last)], tick.changes[min(at + _AHEAD, last)]


@inline
def imminent(tick: Tick, at: int) -> Record:
    """A third step after those of `upcoming`."""
    return tick.changes[min(at + _AHEAD // 2, len(tick.changes) - 1)]


@inline
def event_end(tick: Tick, at: int) -> int:
    """One past the last change of the moment that has the change `at`."""
    end = at + 1
    while end < len(tick.changes) and tick.changes[end].moment == tick.changes[at].moment:
        end += 1
    return end
