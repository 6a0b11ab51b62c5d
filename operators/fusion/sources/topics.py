"""New posts with the words and hashtags that this reader's posts and shares have more often than others'.

interest(term) = (r − p) · (1 − p)² · log2(1 / p)
where the term is in a share r of the reader's posts and p of all posts
"""

from typing import NamedTuple

import numpy as np

from operators.fusion.context import Context
from operators.fusion.output import item_store
from operators.fusion.sources import signals
from operators.fusion.sources.signals import Query
from operators.fusion.sources.source import Signal, Source, Squash
from operators.fusion.text import lexicon, terms
from operators.fusion.text.lexicon import Lexicon
from operators.messages import words
from operators.messages.event_columns import Kind
from operators.messages.tick import POSTS, Op
from operators.native.decay import log2
from operators.native.intrinsics import prefetch
from operators.native.kernel import Array, Record, f32, inline, routine
from operators.native.tables import rows, tops
from operators.native.tables.cache import ABSENT
from operators.native.tables.index import NONE
from operators.native.tables.records import record
from operators.native.tables.rows import Rows
from operators.users.interactions import second_of
from operators.users.moderation import visibility
from schemas.config import Config
from schemas.limits import MAX_HASHTAGS

_WORDS = 16  # Of a post: the rarest.
_TAUGHT = 24  # Of its terms, to a reader.
_POSTINGS = 16
_INTERESTS, _FADING = 64, f32(0.998)
_READ_INTERESTS = 8
_LEAST_INTEREST = f32(0.15)
_IMAGINED_POSTS = f32(20)  # Without the term, so that a young stream's only topic is still one.
_EVERY_POST = 0  # As a term, it counts the reader's posts, and fades with the others.
_CELL = record(id=np.int32)
_POSTING = record(id=np.int32, second=np.uint32)
_FRESH_S = f32(12 * 3600)  # A post of this age counts half.


class Topics(NamedTuple):
    lexicon: Lexicon
    terms: Rows  # By a post's row.
    interests: Rows  # By reader.


def _make(config: Config, lists: int) -> Topics:
    posts = (visibility.live_items(config, lists) + 1) * (lists == POSTS)
    interests = tops.make(
        config.capacity.users * (lists == POSTS), config.capacity.history * (lists == POSTS)
    )
    return Topics(lexicon.make(posts, _POSTING), rows.make(posts, _WORDS * posts, _CELL), interests)


@inline
def _new_hashtags(context: Context, use: Record) -> Array:
    label = context.tick.labels[use.label]
    return context.tick.hashtag_keys[label.start : label.start + label.size * label.retagged]


@inline
def _look_ahead(known: Topics, context: Context, use: Record, row: int) -> None:
    prefetch(known.terms.spans, row)
    for key in _new_hashtags(context, use):
        lexicon.prefetch_key(known.lexicon, words.term_of(key))


@inline
def _look_closer(known: Topics, context: Context, use: Record, row: int) -> None:
    rows.prefetch_cells(known.terms, row)
    for key in _new_hashtags(context, use):
        lexicon.prefetch_term(known.lexicon, words.term_of(key))


@inline
def _apply(known: Topics, context: Context, change: Record, reader: int) -> None:
    store, op, moment = context.store, change.op, context.tick.moments[change.moment]
    if item_store.vacated(store) != ABSENT:
        rows.clear(known.terms, item_store.vacated(store))
    if op == Op.ADOPT or op == Op.UNDO or op == Op.NOTE or op == Op.EDIT:
        row = item_store.row_of(store, change.item)
        if row != ABSENT and op != Op.UNDO and not change.recount and _has_the_say(context, change, moment):
            if rows.size(known.terms, row):
                _unindex(known, row, change.item)
            _index(known, context, change, row)
        if op != Op.EDIT and reader != NONE and rows.size(known.terms, row):
            _teach(known, reader, row, op != Op.UNDO)
    elif op == Op.PURGE_ITEMS:
        rows.purge(known.lexicon.postings, context.readers.interactions.dead_items)
    elif (op == Op.DROP_USER or op == Op.FORGET_UNTIL) and reader != NONE:
        rows.clear(known.interests, reader)


@inline
def _has_the_say(context: Context, change: Record, moment: Record) -> bool:
    """A post or its edit says what it is about. Until the post comes, its first share does."""
    label = context.tick.labels[change.label]
    return label.retagged and (moment.kind != Kind.SHARE or label.written == second_of(moment.stamp))


@inline
def _index(known: Topics, context: Context, change: Record, row: int) -> None:
    moment, read = context.tick.moments[change.moment], context.terms
    terms.read_words(read, context.tick.text, moment, False)  # Dates and prices are no topics.
    first_hashtag = terms.size(read)
    for key in rows.of(context.store.visibility.hashtags, row)[:MAX_HASHTAGS]:
        terms.add(read, words.term_of(key))
    if not terms.size(read):
        return
    lexicon.count(known.lexicon, read)
    rarest = lexicon.rarest(read, first_hashtag, _WORDS)
    kept = rows.resize(known.terms, row, len(rarest) + terms.size(read) - first_hashtag)
    for number in range(len(kept)):
        at = rarest[number] if number < len(rarest) else first_hashtag + number - len(rarest)
        kept[number].id = read.ids[at]
        # An account that is new or barred, or that floods, must not push others out of the postings.
        if not moment.young and change.weight == 0 and change.op != Op.NOTE:
            posting = rows.push(known.lexicon.postings, read.slots[at], _POSTINGS)
            posting.id, posting.second = change.item, context.store.visibility.items[row].written


@routine
def _unindex(known: Topics, row: int, post: int) -> None:
    for term in rows.of(known.terms, row):
        slot = lexicon.find(known.lexicon, term.id)
        if slot != NONE:
            rows.discard(known.lexicon.postings, slot, post)
    rows.clear(known.terms, row)


@routine
def _teach(known: Topics, reader: int, row: int, taken: bool) -> None:
    taught = rows.of(known.terms, row)[:_TAUGHT]
    for at in range(len(taught) + 1):
        term = taught[at].id if at < len(taught) else _EVERY_POST
        if taken:
            tops.count(known.interests, reader, term, f32(1), _INTERESTS, _FADING)
        else:
            tops.take_back(known.interests, reader, term, f32(1))


@inline
def add_newest(query: Query, signal: int, postings: Array, value: float) -> None:
    """A post gets less of the value for its age, and half of it behind four newer ones."""
    positions = signals.place(query, postings)
    for at in range(len(positions)):
        fresh = _FRESH_S / (_FRESH_S + signals.age_s(postings[at].second, query.moment))
        signals.own(query, signal)[positions[at]] += value * fresh * f32(4) / f32(3 + len(postings) - at)


@inline
def _gather(known: Topics, context: Context, query: Query) -> None:
    if query.reader == NONE:
        return
    interests, scores, known_terms = (
        rows.of(known.interests, query.reader),
        query.signals.scores,
        known.lexicon,
    )
    posts, slots, count = tops.weight_of(known.interests, query.reader, _EVERY_POST), context.terms.slots, 0
    for interest in interests:
        slot = lexicon.find(known_terms, interest.id) if interest.weight > 1.5 and interest.id else NONE
        if slot != NONE:
            own = min(f32(1), (interest.weight - f32(1)) / (posts + f32(2)))
            usual = (known_terms.posts[slot] + f32(1)) / (known_terms.whole[0].posts + _IMAGINED_POSTS)
            scores[count], slots[count] = (own - usual) * (f32(1) - usual) ** 2 * -log2(usual), slot
            count += scores[count] >= _LEAST_INTEREST
    for at in signals.best(query, count, _READ_INTERESTS):
        add_newest(query, 0, rows.of(known_terms.postings, slots[at]), scores[at])


SOURCE = Source(
    "topics",
    "topic",
    (Signal("topic", Squash(1 / 8, 0.4), weight=0.5, prior=4, context=0.25, lift=2, vouched=True),),
    _gather,
    _make,
    _apply,
    look_ahead=_look_ahead,
    look_closer=_look_closer,
    tasks=POSTS,
)
