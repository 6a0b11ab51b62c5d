"""The terms that were used lately: in how many posts, and in which of them last."""

from typing import Any, NamedTuple

import numpy as np

from operators.fusion.text import terms
from operators.fusion.text.terms import MOST_TERMS, Terms
from operators.native.decay import log2
from operators.native.intrinsics import prefetch
from operators.native.kernel import Array, f32, i64, inline, routine
from operators.native.tables import catalog, index, ranking, rows
from operators.native.tables.catalog import Catalog
from operators.native.tables.index import NONE
from operators.native.tables.records import record, zeros
from operators.native.tables.rows import Rows

_MOST_TERMS, _FEWEST_TERMS = 1 << 18, 4096
_POSTINGS_PER_TERM = 8  # On average. Most terms are in one post.
_HALVED_AT = f32(1 << 18)  # Posts. The counts follow a vocabulary that drifts.


class Lexicon(NamedTuple):
    catalog: Catalog
    posts: Array  # By slot: how many had the term.
    postings: Rows  # By slot, the newest last.
    whole: Array


def make(posts: int, posting: Any) -> Lexicon:
    """For about so many posts, which may be 0."""
    size = min(max(_FEWEST_TERMS, 2 * posts), _MOST_TERMS) * (posts > 0)
    postings = rows.make(size, _POSTINGS_PER_TERM * size, posting)
    return Lexicon(catalog.make(size), zeros(size, f32), postings, np.zeros(1, record(posts=f32)))


@routine
def count(lexicon: Lexicon, read: Terms) -> None:
    """Count a post's terms, and weigh them."""
    if catalog.room(lexicon.catalog) < MOST_TERMS:
        _sweep(lexicon)
    lexicon.whole[0].posts += 1
    if lexicon.whole[0].posts >= _HALVED_AT:
        lexicon.whole[0].posts /= 2
        for slot in range(catalog.top(lexicon.catalog)):
            lexicon.posts[slot] /= 2
    for at in range(terms.size(read)):
        prefetch_key(lexicon, read.ids[at])
    for at in range(terms.size(read)):
        slot = read.slots[at] = catalog.enter(lexicon.catalog, i64(read.ids[at]))
        lexicon.posts[slot] += 1
        read.weights[at] = _rarity(lexicon, slot)


@routine
def weigh(lexicon: Lexicon, read: Terms) -> None:
    for at in range(terms.size(read)):
        prefetch_key(lexicon, read.ids[at])
    for at in range(terms.size(read)):
        slot = read.slots[at] = find(lexicon, read.ids[at])
        read.weights[at] = _rarity(lexicon, slot)


@inline
def find(lexicon: Lexicon, term: int) -> int:
    return catalog.find(lexicon.catalog, i64(term))


@inline
def prefetch_key(lexicon: Lexicon, term: int) -> None:
    index.prefetch_key(lexicon.catalog.names, term)


@inline
def prefetch_term(lexicon: Lexicon, term: int) -> None:
    """The second half of `prefetch_key`."""
    slot = index.likely_slot(lexicon.catalog.names, term)
    prefetch(lexicon.catalog.names.keys, slot)
    prefetch(lexicon.catalog.active, slot)
    prefetch(lexicon.posts, slot)
    prefetch(lexicon.postings.spans, slot)


@inline
def _rarity(lexicon: Lexicon, slot: int) -> float:
    """The inverse document frequency, which is what a shared term adds to a dot product."""
    return log2((lexicon.whole[0].posts + f32(3)) / (f32(1) + (lexicon.posts[slot] if slot != NONE else 0)))


@inline
def norm(read: Terms, size: int) -> float:
    """Of the first terms, once they are weighed. It is never 0."""
    whole = f32(1)
    for at in range(size):
        whole += read.weights[at]
    return np.sqrt(whole)


@inline
def cosine(read: Terms, own_norm: float, others: Array, other_norm: float) -> float:
    """With a post that has the terms `others`."""
    dot = f32(0)
    for at in range(len(others)):
        position = terms.find(read, i64(others[at]))
        dot += read.weights[position] if position != NONE else f32(0)
    return min(f32(1), dot / (own_norm * other_norm)) if dot else f32(0)


@inline
def rarest(read: Terms, size: int, wanted: int) -> Array:
    """The positions of the rarest among the first terms."""
    return read.chosen[: ranking.choose(read.weights[:size], wanted, read.chosen)]


@routine
def _sweep(lexicon: Lexicon) -> None:
    idle = catalog.idle_until(lexicon.catalog, MOST_TERMS)
    for slot in range(catalog.top(lexicon.catalog)):
        if catalog.evict(lexicon.catalog, slot, idle):
            lexicon.posts[slot] = 0
            rows.clear(lexicon.postings, slot)
    catalog.recycle(lexicon.catalog)
