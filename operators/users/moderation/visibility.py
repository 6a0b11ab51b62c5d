"""Whether an item may be listed for a reader, whatever the model.

Fusion has the last word. The trends stage asks too, so that hidden items take no candidate's place.
"""

from typing import NamedTuple

import numpy as np

from operators.messages.event_columns import Kind
from operators.messages.tick import (
    EVERYBODY,
    LABEL_FIELDS,
    POSTS,
    Op,
    Rule,
    Tick,
    is_labelled,
    is_use,
    rule_of,
)
from operators.native.intrinsics import clear_record, prefetch
from operators.native.kernel import Array, Record, inline, routine, u32
from operators.native.tables import cache, index, ranking, rows
from operators.native.tables.cache import ABSENT, Cache
from operators.native.tables.index import NONE, Index
from operators.native.tables.keys import NO_KEY, SEPARATOR, after
from operators.native.tables.records import record, tally, zeros
from operators.native.tables.rows import Rows
from operators.users import interactions
from operators.users.moderation import blocks, labels
from operators.users.moderation.blocks import Blocks
from schemas import languages
from schemas.config import Config, duration_ms


class Visibility(NamedTuple):
    """The labels of the items that were used lately. An item that is not among them is not listed."""

    cache: Cache
    items: Array  # By row.
    hashtags: Rows  # By a post's row: their keys, and their folded keys where those differ.
    blocks: Blocks


class Policy(NamedTuple):
    """Settings, and a cache of the verdicts that hold for everybody."""

    lists: int
    lane: int  # It keeps the rules of the users who fall to this lane,
    lanes: int  # out of this many.
    max_age_ms: int
    review: bool
    blocked: Index
    verdicts: Array  # By row: twice the version of the rules, plus 1 if they ban it.
    languages: Array  # By code: the number of the last query that allowed it.
    counts: Array


def make(config: Config, lists: int, rules: int) -> Visibility:
    held = cache.make(interactions.item_capacity(config.capacity, lists), live_items(config, lists))
    items = zeros(len(held.entries), record(**LABEL_FIELDS))
    posts = len(items) if lists == POSTS else 0
    return Visibility(held, items, rows.make(posts, 8 * posts, np.int64), blocks.make(rules))


def live_items(config: Config, lists: int) -> int:
    return config.replica_of(interactions.item_capacity(config.capacity, lists))


def make_replica(config: Config, lists: int) -> Visibility:
    """For a trends lane, which has all users' rules. One that finds no room here still holds in fusion."""
    return make(config, lists, config.capacity.blocks // 8)


def make_policy(config: Config, lists: int, lane: int = 0, lanes: int = 1) -> Policy:
    return Policy(
        lists,
        lane,
        lanes,
        min(duration_ms(config.post_age), 2**62) if lists == POSTS else 2**62,
        config.trends.review,
        blocks.from_config(config.blocked),
        zeros(live_items(config, lists) + 1, np.int64),
        zeros(languages.CODES * (lists == POSTS), np.int32),
        tally("version", "query"),
    )


@inline
def apply(seen: Visibility, policy: Policy, tick: Tick, change: Record) -> bool:
    """Follow a change, and return whether its item has just been given a row."""
    cache.settle(seen.cache)
    if not is_labelled(change):
        if Op.BLOCK <= change.op <= Op.FORGET:
            _apply_rare(seen, policy, tick, change)
        return False
    row, is_new = cache.find(seen.cache, change.item), False
    if is_use(change) and not change.recount:  # No other change has the item's name.
        row, is_new = cache.enter(seen.cache, change.item)
    if row == ABSENT:
        return False
    item, label = seen.items[row], tick.labels[change.label]
    if label.retagged or label.authored != item.authored or label.owner != item.owner:
        policy.verdicts[row] = 0
    labels.refresh(label, item)
    if is_new or item.key == NO_KEY:
        item.key, item.folded, policy.verdicts[row] = label.key, label.folded, 0
    if policy.lists == POSTS and (is_new or label.retagged):
        item.hashtags, keys = label.hashtags, rows.resize(seen.hashtags, row, label.size)
        for at in range(label.size):
            keys[at] = tick.hashtag_keys[label.start + at]
    return is_new


@inline
def prefetch_label(seen: Visibility, item: int) -> int:
    """Return the item's likely row."""
    row = cache.prefetch_row(seen.cache, item)
    prefetch(seen.items, row)
    return row


@routine
def _apply_rare(seen: Visibility, policy: Policy, tick: Tick, change: Record) -> None:
    if change.op == Op.DROP_ITEM and cache.find(seen.cache, change.item) != ABSENT:
        cache.release(seen.cache, change.item)
        clear_record(seen.items[cache.vacated(seen.cache)])
        if policy.lists == POSTS:
            rows.clear(seen.hashtags, cache.vacated(seen.cache))
    elif change.op == Op.BLOCK and rule_of(tick, change).kind == Rule.RENAMED:
        rename(seen, policy, rule_of(tick, change).target, rule_of(tick, change).holder)
    elif change.op == Op.BLOCK or change.op == Op.UNBLOCK:
        rule = rule_of(tick, change)
        policy.counts[0].version += rule.holder == EVERYBODY
        if change.op == Op.UNBLOCK:
            blocks.lift(seen.blocks, rule)
        elif rule.holder == EVERYBODY or rule.holder % policy.lanes == policy.lane:
            blocks.add(seen.blocks, rule)
    elif change.op == Op.FORGET:
        blocks.forget(seen.blocks, tick.moments[change.moment].user_key)


@routine
def rename(seen: Visibility, policy: Policy, former: int, folded: int) -> None:
    """Let the blocks that format 1 kept under a hashtag's former key hold for its folded key."""
    if former != folded and blocks.retarget(seen.blocks, former, folded):
        policy.counts[0].version += 1
        for post in range(len(seen.hashtags.spans)):
            keys = rows.of(seen.hashtags, post)
            for at in range(len(keys)):
                keys[at] = folded if keys[at] == former else keys[at]


@inline
def label_of(seen: Visibility, item: int) -> Record:
    return seen.items[cache.find(seen.cache, item)]


@inline
def _is_configured(policy: Policy, kind: Rule, target: int) -> bool:
    return index.find(policy.blocked, blocks.key_of(EVERYBODY, kind.value, target)) != NONE


@routine
def hides_account(seen: Visibility, policy: Policy, holder: int, account: int) -> bool:
    """Whether the rules of a user, or those of EVERYBODY, hide an account."""
    if blocks.holds(seen.blocks, holder, Rule.ACCOUNT, account):
        return True
    if holder != EVERYBODY:
        muted = blocks.holds(seen.blocks, holder, Rule.MUTED, account)
        return muted or blocks.holds(seen.blocks, holder, Rule.BLOCKED_BY, account)
    return (
        blocks.holds(seen.blocks, holder, Rule.INACTIVE, account)
        or blocks.holds(seen.blocks, holder, Rule.UNDISCOVERABLE, account)
        or blocks.holds(seen.blocks, holder, Rule.RESTRICTED, account)
        or _is_configured(policy, Rule.ACCOUNT, account)
    )


@inline
def _hides_hashtag(seen: Visibility, policy: Policy, holder: int, key: int) -> bool:
    """A block is kept under the folded key, or in state of format 1 under the hashtag's own."""
    configured = holder == EVERYBODY and _is_configured(policy, Rule.HASHTAG, key)
    return configured or blocks.holds(seen.blocks, holder, Rule.HASHTAG, key)


@routine
def _hides(seen: Visibility, policy: Policy, holder: int, row: int) -> bool:
    item = seen.items[row]
    if policy.lists != POSTS:
        return _hides_hashtag(seen, policy, holder, item.folded) or _hides_hashtag(
            seen, policy, holder, item.key
        )
    if rows.size(seen.hashtags, row) < item.hashtags:  # Any of them may be blocked.
        return True
    for hashtag in rows.of(seen.hashtags, row):
        if _hides_hashtag(seen, policy, holder, hashtag):
            return True
    if item.authored and hides_account(seen, policy, holder, item.owner):
        return True
    return blocks.holds(seen.blocks, holder, Rule.POST, item.key)


class Reader(NamedTuple):
    """Who a list is for. Mostly no rule applies, and a list needs no look-ups."""

    key: int
    now: int
    excluded: int  # Labels.
    moderated: bool  # There are rules for everybody,
    has_rules: bool  # and for this reader.
    since: int  # The second from which posts are young enough, or 0.
    by_language: bool  # Only some are allowed: see `open_query`.


@inline
def reader(seen: Visibility, policy: Policy, key: int, now: int, include: int) -> Reader:
    moderated = policy.blocked.counts[0].size > 0 or blocks.has_any(seen.blocks, EVERYBODY)
    has_rules = key != EVERYBODY and blocks.has_any(seen.blocks, key)
    return Reader(key, now, ~include & 0xFF, moderated, has_rules, 0, False)


@inline
def names_languages(policy: Policy, moment: Record) -> bool:
    return policy.lists == POSTS and moment.kind == Kind.REQUEST and moment.details > 0 and not moment.draft


@inline
def open_query(policy: Policy, text: Array, moment: Record) -> None:
    """Note which languages a request allows. Call it before `reader_of`."""
    if names_languages(policy, moment):
        query = policy.counts[0].query = policy.counts[0].query % (2**31 - 1) + 1
        policy.languages[languages.UNKNOWN], at = query, after(text, moment.end)
        while at < moment.end + moment.details:
            policy.languages[language_at(text, at)], at = query, after(text, at)


@inline
def language_at(text: Array, start: int) -> int:
    """As `languages.code_of`."""
    code = 0
    while text[start] != SEPARATOR:
        code, start = code << 5 | text[start] & 31, start + 1
    return code


@inline
def reader_of(seen: Visibility, policy: Policy, moment: Record) -> Reader:
    key, now, excluded, moderated, has_rules, _, _ = reader(
        seen, policy, moment.user_key, moment.now, moment.include
    )
    since = max(0, now // 1000 - moment.max_age) if moment.max_age and policy.lists == POSTS else 0
    return Reader(key, now, excluded, moderated, has_rules, since, names_languages(policy, moment))


@inline
def _is_banned(seen: Visibility, policy: Policy, row: int) -> bool:
    version = 1 + policy.counts[0].version + seen.hashtags.counts[0].evicted
    if policy.verdicts[row] >> 1 != version:
        policy.verdicts[row] = version << 1 | _hides(seen, policy, EVERYBODY, row)
    return policy.verdicts[row] & 1 == 1


@inline
def may_list(seen: Visibility, policy: Policy, reader: Reader, slot: int) -> bool:
    row = cache.find(seen.cache, slot)
    item = seen.items[row]
    expired = (item.active > 0) & (reader.now - item.active > policy.max_age_ms)
    own = item.authored & (item.owner == reader.key)
    if (row == ABSENT) | expired | own | item.unlisted | (item.labels & reader.excluded != 0):
        return False
    if reader.since and (item.written or item.active // 1000) < reader.since:  # Format 1 had no `written`.
        return False
    if reader.by_language and policy.languages[item.lang] != policy.counts[0].query:
        return False
    if reader.moderated and _is_banned(seen, policy, row):
        return False
    return not (reader.has_rules and _hides(seen, policy, reader.key, row))


@inline
def may_name(seen: Visibility, policy: Policy, reader: Reader, account: int) -> bool:
    return not (
        hides_account(seen, policy, EVERYBODY, account) or hides_account(seen, policy, reader.key, account)
    )


@inline
def may_trend(seen: Visibility, policy: Policy, hashtag: int) -> bool:
    return not policy.review or blocks.holds(
        seen.blocks, EVERYBODY, Rule.APPROVED, label_of(seen, hashtag).key
    )


@routine
def choose(
    seen: Visibility, policy: Policy, reader: Reader, items: Array, scores: Array, wanted: int, chosen: Array
) -> int:
    """As `ranking.choose`, among the items that may be listed. Those found hidden get a score of -∞."""
    looked_at, lowest = wanted, np.float32(-np.inf)
    while True:
        count, kept = ranking.choose(scores, looked_at, chosen), 0
        for at in range(count):
            prefetch(seen.items, cache.find(seen.cache, items[u32(chosen[at])]))
        for at in range(count):
            place = u32(chosen[at])
            if scores[place] == lowest or not may_list(seen, policy, reader, items[place]):
                scores[place] = lowest
            else:
                chosen[kept] = place
                kept += 1
        if kept > wanted:
            return ranking.choose(scores, wanted, chosen)
        if kept == wanted or count == len(scores):
            return kept
        looked_at = 3 * looked_at // 2 + 2 * (count - kept)
