"""Decoded events as columns: what ingest makes, order sorts and history reads."""

from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from operators.native.kernel import Array, Record, inline
from operators.native.tables.keys import after


class Kind(IntEnum):
    POST = 0
    SHARE = 1
    REQUEST = 2
    FOLLOW = 3
    UNFOLLOW = 4
    UNDO = 5
    DELETE = 6
    FORGET = 7
    BLOCK = 8
    UNBLOCK = 9
    MUTE = 10
    UNMUTE = 11
    EDIT = 12
    ACCOUNT = 13
    APPROVE = 14
    UNLOCATE = 15
    SEEN = 16


# Bits. The first five are labels: of a post, or of the event's user.
REPLY, SENSITIVE, INACTIVE, UNDISCOVERABLE, RESTRICTED, NAMES_HASHTAGS, NAMES_POST = (
    1 << bit for bit in range(7)
)

OF_FORMAT_1 = 1 << 7  # In `named`: the event waited in state of that format, and has its hashtags' old names.

FORMER = 0x1F  # In a hashtag's detail, it comes before each name that format 1 had for it.
WORD_BYTES = 8
NO_TIME = np.iinfo(np.int64).min
NO_REGION = -1
NO_SPOT = 0
_SPOTS_ACROSS = 36_001

EVENT = np.dtype(
    [
        ("time", np.int64),  # Epoch milliseconds; NO_TIME only for a request.
        ("start", np.int64),  # The event's bytes are text[start : start + size]: see `Events`.
        ("size", np.int32),
        ("region", np.int32),  # A node of the region tree, or NO_REGION.
        ("spot", np.int32),  # See `spots`.
        ("created", np.uint32),  # The epoch second when the user's account was made, or 0.
        ("details", np.int32),  # Their size in bytes.
        ("max_age", np.uint32),  # Seconds, or 0.
        ("lang", np.uint16),
        ("words", np.uint8),  # How many.
        ("k", np.uint8),  # 0 for the default.
        ("kind", np.uint8),
        ("explain", np.bool_),
        ("private", np.bool_),  # Not for the public: answered, but never listed or learned from.
        ("labels", np.uint8),  # Those that the event sets.
        ("named", np.uint8),  # The labels that it sets or clears, and the NAMES bits.
        ("include", np.uint8),  # The labels of posts that a request allows.
        ("draft", np.bool_),
        ("users", np.bool_),
        ("guessed", np.bool_),  # The region comes from a `place` alone.
    ],
    align=True,
)
_BOUNDS = np.cumsum([EVENT[name].itemsize for name in EVENT.names or ()]).tolist()
CONTENT_BYTES = range(_BOUNDS[1], _BOUNDS[-1])
"""Where a row has the fields that order events of the same time and strings. There is no padding in it."""


class Strings(NamedTuple):
    """An event's strings, in their order. All but the entries are always there, empty if absent."""

    id: Any
    user: Any
    subject: Any
    author: Any
    entries: Any


STRING_FIELDS = {
    Kind.POST: Strings("id", "user", None, None, "hashtags"),
    Kind.SHARE: Strings("id", "user", "post", "author", "hashtags"),
    Kind.REQUEST: Strings("id", "user", None, None, "unwanted"),
    **dict.fromkeys((Kind.FOLLOW, Kind.UNFOLLOW), Strings("id", "user", "target", None, "named_hashtags")),
    **dict.fromkeys((Kind.MUTE, Kind.UNMUTE), Strings("id", "user", "target", None, None)),
    **dict.fromkeys(
        (Kind.BLOCK, Kind.UNBLOCK), Strings("id", "user", "target_or_post", None, "named_hashtags")
    ),
    **dict.fromkeys((Kind.FORGET, Kind.ACCOUNT), Strings("id", "user", None, None, None)),
    Kind.UNDO: Strings("id", "user", "event", None, None),
    Kind.DELETE: Strings("id", None, "post", None, None),
    Kind.EDIT: Strings("id", None, "post", None, "hashtags"),
    Kind.APPROVE: Strings("id", None, None, None, "named_hashtags"),
    Kind.UNLOCATE: Strings("id", "user", "post", None, None),
    Kind.SEEN: Strings("id", "user", None, None, "posts"),
}
"""The attribute of `schemas.events.Event` that each string comes from."""


class Events(NamedTuple):
    """A batch of events. The bytes of each are its `Strings`, its details and its words.

    Strings are UTF-8 without control characters, each ended by SEPARATOR. So are details, but for FORMER.
    They are the spelling and the former names of each hashtag if any differs from its name, or a request's
    prefix and then its languages.
    Words are hashes, of WORD_BYTES each.
    """

    rows: Array
    text: Array


@inline
def strings_of(text: Array, start: int) -> Strings:
    """Where each of an event's strings begins."""
    user = after(text, start)
    subject = after(text, user)
    author = after(text, subject)
    return Strings(start, user, subject, author, after(text, author))


@inline
def strings_end(event: Record) -> int:
    return event.start + event.size - event.details - WORD_BYTES * event.words


def spots(lat: Array, lon: Array) -> Array:
    """Number the squares of 0.01° (about 1 km) that hold the points. NaN gives NO_SPOT."""
    square = np.round((lat + 90) * 100) * _SPOTS_ACROSS + np.round((lon + 180) * 100) + 1
    return np.nan_to_num(square, nan=NO_SPOT).astype(np.int32)


def spot_centres(numbers: Array) -> tuple[Array, Array]:
    north, east = np.divmod(numbers - 1, _SPOTS_ACROSS)
    return north / 100 - 90, east / 100 - 180
