"""New posts by their authors: those whom the reader follows or shares, and those whom anybody shares.

appeal(author) = (shares of their posts + 2 · the usual shares of a post) / (their posts + 2)
"""

from typing import NamedTuple

import numpy as np

from operators.fusion import readers
from operators.fusion.context import Context
from operators.fusion.output import item_store
from operators.fusion.sources import signals
from operators.fusion.sources.signals import Query
from operators.fusion.sources.source import Signal, Source, Squash
from operators.messages.event_columns import Kind
from operators.messages.tick import NEVER_TRUSTED, POSTS, Op, user_key_of, weight_of
from operators.native.intrinsics import clear_record, prefetch
from operators.native.kernel import Array, Record, f32, i64, inline, routine
from operators.native.tables import cache, rows, tops
from operators.native.tables.cache import ABSENT, Cache
from operators.native.tables.index import NONE
from operators.native.tables.records import record, zeros
from operators.native.tables.rows import Rows
from operators.users.interactions import second_of
from operators.users.moderation import visibility
from schemas.config import Config

_LATEST_POSTS = 4
_FRIENDS = 48  # Of those followed, the ones who wrote last.
_FAVOURITES, _FAVOURITES_FADING = 24, f32(0.97)
_PROMISING = 32
_IMAGINED_POSTS = f32(2)
_REMEMBERED_POSTS, _ALL_REMEMBERED_POSTS = f32(64), f32(65_536)  # Counts are halved at these.
_WRITTEN_FRESH_S, _PROMISING_FRESH_S = f32(1800), f32(300)  # A post of this age counts half.
_FRIEND, _FAVOURITE, _NEW, _APPEAL, _AFFINITY = range(5)

_AUTHOR = record(key=np.int64, second=np.uint32, posts=f32, shares=f32)
_POST = record(id=np.int32, second=np.uint32)


class Authors(NamedTuple):
    cache: Cache  # Those who wrote or were shared lately.
    records: Array  # By their rows,
    posts: Rows  # and their latest posts.
    writers: Array  # By a post's row: its author. The slot may since be another's.
    favourites: Rows  # By reader: the authors whose posts they share.
    promising: Array  # The posts with the most appeal for their age. An empty place has a weight of 0.
    whole: Array


def _make(config: Config, lists: int) -> Authors:
    users = config.capacity.users * (lists == POSTS)
    held = cache.make(users, config.replica_of(users))
    return Authors(
        held,
        zeros(len(held.entries), _AUTHOR),
        rows.make(len(held.entries), _LATEST_POSTS * len(held.entries) + 64, _POST),
        zeros((visibility.live_items(config, lists) + 1) * (lists == POSTS), np.int32),
        tops.make(users, config.capacity.history * (lists == POSTS)),
        np.zeros(_PROMISING, record(id=np.int32, second=np.uint32, weight=f32)),
        np.zeros(1, _AUTHOR),
    )


@inline
def author_of(known: Authors, context: Context, post: int) -> int:
    """A user who has a row here, or NONE."""
    row = item_store.row_of(context.store, post)
    label, user = context.store.visibility.items[row], i64(known.writers[row])
    holds = label.authored and known.records[cache.find(known.cache, user)].key == label.owner
    return user if holds else NONE


@inline
def _usual(known: Authors) -> float:
    return (known.whole[0].shares + f32(1)) / (known.whole[0].posts + f32(1))


@inline
def _appeal(known: Authors, author: Record) -> float:
    """In units of the usual."""
    return (author.shares / _usual(known) + _IMAGINED_POSTS) / (author.posts + _IMAGINED_POSTS)


@inline
def _look_ahead(states: tuple[Authors, Rows], context: Context, use: Record, row: int) -> None:
    prefetch(states[0].writers, row)
    cache.prefetch_slot(states[0].cache, use.user)


@inline
def _look_closer(states: tuple[Authors, Rows], context: Context, use: Record, row: int) -> None:
    known = states[0]
    is_post = context.tick.moments[use.moment].kind == Kind.POST
    author = cache.prefetch_row(known.cache, use.user if is_post else known.writers[row])
    prefetch(known.records, author)
    prefetch(known.posts.spans, author)


@inline
def _apply(states: tuple[Authors, Rows], context: Context, change: Record, reader: int) -> None:
    known, op, moment = states[0], change.op, context.tick.moments[change.moment]
    if op == Op.CREDIT or (op == Op.ADOPT and moment.kind == Kind.POST and not change.recount):
        _note_post(known, context, change, moment)
    elif op == Op.ADOPT or op == Op.UNDO:
        _note_share(known, context, change, reader, weight_of(change))
    elif Op.DROP_USER <= op <= Op.PURGE_USERS or op == Op.FORGET_UNTIL:
        _apply_rare(known, context, change, reader)


@inline
def _count_post(author: Record, most: float) -> None:
    author.posts += 1
    if author.posts >= most:
        author.posts, author.shares = author.posts / 2, author.shares / 2


@inline
def _clear(known: Authors, row: int) -> None:
    clear_record(known.records[row])
    rows.clear(known.posts, row)


@inline
def _note_post(known: Authors, context: Context, change: Record, moment: Record) -> None:
    row, is_new = cache.enter(known.cache, change.user)
    author, post_row = known.records[row], item_store.row_of(context.store, change.item)
    if is_new:
        _clear(known, row)
        author.key = user_key_of(context.tick, change)
    if post_row != ABSENT:
        known.writers[post_row] = change.user
    _count_post(author, _REMEMBERED_POSTS)
    _count_post(known.whole[0], _ALL_REMEMBERED_POSTS)
    post = rows.push(known.posts, row, _LATEST_POSTS)
    post.id, post.second = change.item, second_of(moment.time)
    author.second = max(author.second, post.second)
    if change.op == Op.CREDIT:  # The share that names the author has just gone by.
        if context.store.activity.trusted[moment.user] != NEVER_TRUSTED:
            _count_share(known, change.user, moment, readers.find(context.readers, moment.user), f32(1))
    elif author.shares > 0 and not moment.young:
        _offer(known, post, _appeal(known, author) * weight_of(change), moment)


@inline
def _promise(post: Record, moment: Record) -> float:
    return post.weight * _PROMISING_FRESH_S / (_PROMISING_FRESH_S + signals.age_s(post.second, moment))


@inline
def _offer(known: Authors, post: Record, appeal: float, moment: Record) -> None:
    lowest = i64(2**62)
    for at in range(_PROMISING):  # Without branches: a promise's bits sort as it does.
        lowest = min(lowest, i64(f32(_promise(known.promising[at], moment)).view(np.int32)) << 8 | at)
    least = lowest & 0xFF
    if appeal > _promise(known.promising[least], moment):
        place = known.promising[least]
        place.id, place.second, place.weight = post.id, post.second, appeal


@inline
def _note_share(known: Authors, context: Context, change: Record, reader: int, weight: float) -> None:
    user = author_of(known, context, change.item)
    if user != NONE and user != change.user:
        _count_share(known, user, context.tick.moments[change.moment], reader, weight)


@inline
def _count_share(known: Authors, user: int, moment: Record, reader: int, weight: float) -> None:
    author, whole = known.records[cache.enter(known.cache, user)[0]], known.whole[0]
    if not moment.young:  # New accounts must not vouch for an author.
        author.shares, whole.shares = max(f32(0), author.shares + weight), max(f32(0), whole.shares + weight)
    if reader != NONE and weight > 0:
        tops.count(known.favourites, reader, user, weight, _FAVOURITES, _FAVOURITES_FADING)
    elif reader != NONE:
        tops.take_back(known.favourites, reader, user, -weight)


@routine
def _apply_rare(known: Authors, context: Context, change: Record, reader: int) -> None:
    dropped = context.readers.interactions
    if change.op == Op.PURGE_USERS:
        rows.purge(known.favourites, dropped.dead_users)
    elif change.op == Op.PURGE_ITEMS:
        rows.purge(known.posts, dropped.dead_items)
        for post in known.promising:
            if dropped.dead_items[post.id]:
                clear_record(post)
    elif change.user != NONE:
        if cache.find(known.cache, change.user) != ABSENT and change.op == Op.DROP_USER:
            _clear(known, cache.find(known.cache, change.user))
            cache.release(known.cache, change.user)
        if reader != NONE:
            rows.clear(known.favourites, reader)


@inline
def _add_posts(known: Authors, query: Query, signal: int, user: int, weight: float) -> None:
    posts = rows.of(known.posts, cache.find(known.cache, user))
    positions = signals.place(query, posts)
    for at in range(len(positions)):
        age = signals.age_s(posts[at].second, query.moment)
        signals.own(query, signal)[positions[at]] += weight * _WRITTEN_FRESH_S / (_WRITTEN_FRESH_S + age)


@inline
def _gather(states: tuple[Authors, Rows], context: Context, query: Query) -> None:
    known, follows = states
    count = 0
    for post in known.promising:
        query.signals.entries[count].id, query.signals.weights[count] = post.id, _promise(post, query.moment)
        count += post.weight > 0
    positions = signals.place(query, query.signals.entries[:count])
    for at in range(len(positions)):
        signals.own(query, _NEW)[positions[at]] += query.signals.weights[at]
    if query.reader == NONE:
        return
    followed = rows.of(follows, query.reader)
    for at in range(len(followed) if len(followed) > _FRIENDS else 0):
        second = known.records[cache.find(known.cache, followed[at].id)].second
        query.signals.scores[at] = signals.recency(second, query.moment)
    for at in signals.best(query, len(followed), _FRIENDS):
        _add_posts(known, query, _FRIEND, followed[at].id, f32(1))
    favourites = rows.of(known.favourites, query.reader)
    for favourite in favourites:
        prefetch(known.posts.spans, cache.find(known.cache, favourite.id))
    for favourite in favourites:
        prefetch(known.posts.cells, known.posts.spans[cache.find(known.cache, favourite.id)].start)
    for favourite in favourites:
        _add_posts(known, query, _FAVOURITE, favourite.id, favourite.weight)


@inline
def _describe(states: tuple[Authors, Rows], context: Context, query: Query, positions: Array) -> None:
    known = states[0]
    for position in positions:
        prefetch(known.writers, item_store.row_of(context.store, signals.item_at(query, position)))
    for position in positions:
        user = known.writers[item_store.row_of(context.store, signals.item_at(query, position))]
        prefetch(known.records, cache.find(known.cache, user))
    for position in positions:
        user = author_of(known, context, signals.item_at(query, position))
        appeal = f32(1) if user == NONE else _appeal(known, known.records[cache.find(known.cache, user)])
        signals.own(query, _APPEAL)[position] = appeal
        if user != NONE and query.reader != NONE:
            signals.own(query, _AFFINITY)[position] = tops.weight_of(known.favourites, query.reader, user)


SOURCE = Source(
    "authors",
    "author",
    (
        Signal("friend wrote", Squash(1 / 20, 0.4), weight=1, prior=0.5, lift=2, vouched=True),
        Signal("favourite wrote", Squash(1 / 20, 0.3), weight=1.5, prior=0.5, context=0.5, vouched=True),
        Signal("promising", Squash(1 / 20, 0.25), weight=1, prior=3, context=0.3, vouched=True),
        Signal("appeal", Squash(1 / 8, 0.4, 1.27), weight=0, lift=0.9),
        Signal("affinity", Squash(1, 0.7), weight=0, lift=1),
    ),
    _gather,
    _make,
    _apply,
    _describe,
    look_ahead=_look_ahead,
    look_closer=_look_closer,
    tasks=POSTS,
    reads="followed",
)
