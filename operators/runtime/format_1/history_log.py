"""What the history stage of format 1 made of its events.

The later stages have logged the slots that it gave to users and items, so its own log must give
the same ones again. Today's rules would not: they erase more, and sooner.
"""

import numpy as np

from operators.messages.event_columns import NO_REGION, Events, Kind, strings_of
from operators.messages.tick import BOTH, CHANGE, EDGE, HASHTAGS, MOMENT, POSTS, RULE, Op, Tick
from operators.native.kernel import Array, Record, inline, kernel, routine
from operators.native.tables import catalog, index, rows
from operators.native.tables.index import NONE
from operators.native.tables.keys import NO_KEY, after, key_at
from operators.users import evicting, follows, interactions, recent, tombstones
from operators.users.erasing import follow_mark
from operators.users.present import DAY_MS
from operators.users.state import Items, TickBuilder, UserState, builder_counts, current, emit, hide

_JUMP_QUORUM = 3


def replay(state: UserState, lists: int, events: Events) -> Tick:
    tables = state.people, state.hashtags, state.posts
    most = 3 * len(events.text) + sum(len(table.catalog.active) for table in tables) + len(state.recent.uses)
    moments = np.zeros(len(events.rows), MOMENT)
    builder = TickBuilder(
        moments, np.zeros(most, CHANGE), np.zeros(0, RULE), np.zeros(0, np.int32), builder_counts()
    )
    _replay(state, lists, events, builder)
    return Tick(moments, builder.changes[: builder.counts[0]["changes"]], events.text, np.zeros(0, EDGE))


@kernel
def _replay(state: UserState, lists: int, events: Events, builder: TickBuilder) -> None:
    text, users = events.text, state.people.catalog
    for row in range(len(events.rows)):
        event, moment, builder.counts[0].current = events.rows[row], builder.moments[row], row
        moment.start, moment.end = event.start, event.start + event.size
        moment.user_key = key_at(text, after(text, event.start))
        identity = recent.identity(event.kind, moment.user_key, key_at(text, event.start))
        if event.kind == Kind.REQUEST or not recent.open_event(state.recent, identity):
            continue
        _set_times(state, event.time, moment)
        evicting.make_room(state, builder)
        acts = event.kind <= Kind.SHARE or event.kind == Kind.FOLLOW
        moment.user = catalog.enter(users, moment.user_key) if acts else catalog.find(users, moment.user_key)
        if moment.user != NONE:
            profile = state.people.profiles[moment.user]
            if event.region != NO_REGION and not event.private:
                profile.region = event.region
            moment.region, moment.spot = profile.region, event.spot
        if event.kind <= Kind.SHARE:
            _take_up(state, lists, event, text, builder)
        else:
            _control(state, event.kind, text, builder)


@inline
def _set_times(state: UserState, time: int, moment: Record) -> None:
    clock, claims = state.present.clock[0], state.present.claims[0]
    claims.size = claims.size + 1 if clock.started and time > clock.time + DAY_MS else 0
    if claims.size in (0, _JUMP_QUORUM):
        clock.time, clock.started, claims.size = max(clock.time, time), True, 0
    moment.now, moment.time = clock.time, min(time, clock.time)


@routine
def _take_up(state: UserState, lists: int, event: Record, text: Array, builder: TickBuilder) -> None:
    moment, posts, is_share = current(builder), state.posts, event.kind == Kind.SHARE
    _, _, subject, author, entry = strings_of(text, moment.start)
    key, author_key = key_at(text, subject if is_share else moment.start), key_at(text, author)
    if event.private and is_share:
        hide(posts, moment.user, key)
    elif event.private:
        _delete(state, builder, key)
    elif lists & POSTS and not tombstones.holds(state.deleted, key):
        post = _use(state, posts, POSTS, builder, key)
        if not is_share:
            posts.authors[post] = moment.user_key
        elif author_key != NO_KEY and posts.authors[post] == NO_KEY:
            posts.authors[post], user = author_key, catalog.enter(state.people.catalog, author_key)
            if rows.find(posts.interactions.taken, user, post) == NONE:
                posts.adopters[post] += 1
                interactions.apply(
                    posts.interactions, emit(builder, Op.CREDIT, POSTS, user, post), moment.time
                )
    while entry < moment.end:
        if event.private:
            hide(state.hashtags, moment.user, key_at(text, entry))
        elif lists & HASHTAGS:
            _use(state, state.hashtags, HASHTAGS, builder, key_at(text, entry))
        entry = after(text, entry)


@routine
def _use(state: UserState, items: Items, lists: int, builder: TickBuilder, key: int) -> int:
    moment, item = current(builder), catalog.enter(items.catalog, key)
    first = items.adopters[item] == 0 or rows.find(items.interactions.taken, moment.user, item) == NONE
    items.adopters[item] += first
    change = emit(builder, Op.ADOPT if first else Op.REPEAT, lists, moment.user, item)
    interactions.apply(items.interactions, change, moment.time)
    serial, profile = recent.add_use(state.recent), state.people.profiles[moment.user]
    use = recent.use(state.recent, serial)
    use.item_key, use.lists, use.weight = key, lists, 0
    use.time, use.region, use.spot = moment.time, moment.region, moment.spot
    use.previous, profile.last_use = profile.last_use, serial
    return item


@routine
def _control(state: UserState, kind: int, text: Array, builder: TickBuilder) -> None:
    moment, people = current(builder), state.people
    user, subject = moment.user, key_at(text, strings_of(text, moment.start).subject)
    if (kind == Kind.FOLLOW or kind == Kind.UNFOLLOW) and subject != moment.user_key:
        following = kind == Kind.FOLLOW
        target = (
            catalog.enter(people.catalog, subject) if following else catalog.find(people.catalog, subject)
        )
        if user != NONE and target != NONE:
            change = emit(builder, Op.FOLLOW if following else Op.UNFOLLOW, BOTH, user, target)
            change.text = follow_mark(key_at(text, moment.start))
            follows.apply(people.follows, user, change, state.posts.interactions.dead_users)
    elif kind == Kind.UNDO:
        share = recent.identity(Kind.SHARE.value, moment.user_key, subject)
        if user != NONE:
            first, end = recent.uses_of(state.recent, index.find(state.recent.events.keys, share))
            for serial in range(first, end):
                _take_back(state, builder, recent.use(state.recent, serial))
            for follow in rows.of(people.follows, user):
                if follow.mark == follow_mark(subject):
                    evicting.announce(state, emit(builder, Op.UNFOLLOW, BOTH, user, follow.id))
                    break
        recent.open_event(state.recent, share)
        recent.open_event(state.recent, recent.identity(Kind.FOLLOW.value, moment.user_key, subject))
    elif kind == Kind.DELETE:
        _delete(state, builder, subject)
    elif kind == Kind.FORGET:
        _forget(state, builder, user, moment.user_key)


@routine
def _delete(state: UserState, builder: TickBuilder, key: int) -> None:
    recent.admit(state.deleted.window, key)
    post = catalog.find(state.posts.catalog, key)
    if post != NONE:
        evicting.drop_item(state.posts, POSTS, builder, post)


@routine
def _take_back(state: UserState, builder: TickBuilder, use: Record) -> None:
    moment, items = current(builder), state.posts if use.lists == POSTS else state.hashtags
    item = catalog.find(items.catalog, use.item_key)
    at = rows.find(items.interactions.taken, moment.user, item)
    if at != NONE:
        entry = rows.of(items.interactions.taken, moment.user)[at]
        entry.uses -= 1
        if entry.uses <= 0 and not (use.lists == POSTS and items.authors[item] == moment.user_key):
            interactions.apply(items.interactions, emit(builder, Op.UNDO, use.lists, moment.user, item), 0)
            _lose_adopter(items, use.lists, builder, item)
    use.item_key = use.time = use.region = use.spot = use.lists = use.weight = 0


@inline
def _lose_adopter(items: Items, lists: int, builder: TickBuilder, item: int) -> None:
    items.adopters[item] -= 1
    if items.adopters[item] == 0:
        evicting.drop_item(items, lists, builder, item)


@routine
def _forget(state: UserState, builder: TickBuilder, user: int, user_key: int) -> None:
    for post in range(catalog.top(state.posts.catalog)):
        if state.posts.authors[post] == user_key:
            _delete(state, builder, state.posts.catalog.names.keys[post])
    if user == NONE:
        return
    serial = state.people.profiles[user].last_use
    while serial >= recent.oldest(state.recent):
        _take_back(state, builder, recent.use(state.recent, serial))
        serial = recent.use(state.recent, serial).previous
    for items, lists in ((state.hashtags, HASHTAGS), (state.posts, POSTS)):
        for entry in rows.of(items.interactions.taken, user):
            if not items.interactions.dead_items[entry.id]:
                _lose_adopter(items, lists, builder, entry.id)
    evicting.drop_user(state, builder, user)
