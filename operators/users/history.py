"""The history stage: turns ordered events into a tick."""

from typing import NamedTuple

import numpy as np

from operators.messages.event_columns import (
    NO_REGION,
    NO_SPOT,
    NO_TIME,
    Events,
    Kind,
    strings_end,
    strings_of,
)
from operators.messages.tick import (
    BOTH,
    CHANGE,
    EDGE,
    HASHTAGS,
    MOMENT,
    MOST_USED,
    RULE,
    Op,
    Tick,
    lists_of,
)
from operators.native.intrinsics import clear_record
from operators.native.kernel import Array, Record, inline, kernel, routine
from operators.native.references import reference_to
from operators.native.tables import catalog, index
from operators.native.tables.index import NONE
from operators.native.tables.keys import NO_KEY, after, key_at, keys_of, mix
from operators.native.tables.records import Buffer
from operators.runtime.stage import Batch, Stage
from operators.users import (
    adopting,
    asking,
    choosing,
    counting,
    erasing,
    evicting,
    languages,
    moderating,
    present,
    recent,
    renaming,
    rules,
    tombstones,
)
from operators.users.moderation.blocks import block_list
from operators.users.present import AHEAD, BEHIND, Move
from operators.users.state import (
    MAX_PRIVATE,
    TickBuilder,
    UserState,
    builder_counts,
    current,
    emit,
    make_state,
)
from schemas.config import Config

_AHEAD = 4
_REDATED_MS = 900_000  # Uses that were held back by less are not worth counting again.


class _Settings(NamedTuple):
    lists: int
    answer_all: bool
    k: int
    explain: bool
    spots: bool


class History(Stage):
    """Numbers users and items, and marks first adoptions, duplicates and what must be erased."""

    state: UserState

    def __init__(self, config: Config) -> None:
        self.state = make_state(config.capacity)
        self._settings = _Settings(
            sum(lists_of(config)),
            config.answer == "all",
            config.k,
            config.explain,
            "spots" not in config.without,
        )
        self._buffers = Buffer(MOMENT), Buffer(CHANGE), Buffer(RULE), Buffer(np.int32)
        self._events, self.lists = 0, self._settings.lists
        accounts = np.unique(keys_of(block_list(config.blocked)[1]))
        self._block_list = np.append(np.bitwise_xor.reduce(accounts), accounts)

    def process(self, inputs: list[Batch]) -> list[Batch]:
        return self._tick(inputs[0], self._settings)

    def relearn(self, inputs: list[Batch]) -> list[Batch]:
        return self._tick(inputs[0], self._settings._replace(answer_all=False))

    def _tick(self, batch: Batch, settings: _Settings) -> list[Batch]:
        events = Events(batch["rows"], batch["text"])
        self._events += len(events.rows)
        builder, row = TickBuilder._make([*(buffer.take(0) for buffer in self._buffers), builder_counts()]), 0
        while row < len(events.rows):
            builder, reserve = self._with_room(builder, events)
            row = _record(self.state, settings, events, self._block_list, row, reserve, builder)
        moments, changes, rules, used = (
            column[: builder.counts[0][name]]
            for name, column in zip(TickBuilder._fields[:4], builder, strict=False)
        )
        changes = changes.compress(changes["lists"] > 0)
        return [Tick(moments, changes, events.text, np.zeros(0, EDGE), rules, used=used)._asdict()]

    def _with_room(self, builder: TickBuilder, events: Events) -> tuple[TickBuilder, int]:
        """A builder with more room, and the most that one event can add: it may recount everything."""
        state, added = self.state, len(events.text)
        tables = state.people, state.hashtags, state.posts, state.rules
        entries = sum(int(table.catalog.names.counts[0]["top"]) for table in tables)
        uses = min(int(state.recent.counts[0]["serial"]), len(state.recent.uses))
        reserve = 4 * (entries + uses + 2 * added) + 2 * MAX_PRIVATE
        size = 2 * (reserve + int(builder.counts[0]["changes"]))
        sizes = size, size, size, 3 * MOST_USED * len(events.rows)
        columns = [buffer.take(each) for buffer, each in zip(self._buffers, sizes, strict=True)]
        for name, column, earlier in zip(TickBuilder._fields, columns, builder, strict=False):
            column[: builder.counts[0][name]] = earlier[: builder.counts[0][name]]
        return TickBuilder._make([*columns, builder.counts]), reserve

    def metrics(self) -> dict[str, float]:
        state = self.state
        readings = {"events_total": self._events, "present_ms": state.present.clock[0]["time"]}
        readings["refused_blocks_total"] = state.rules.counts[0]["refused"]
        for name, table in ("users", state.people), ("hashtags", state.hashtags), ("posts", state.posts):
            readings[name] = table.catalog.names.counts[0]["size"]
            readings[f"evicted_{name}_total"] = table.catalog.counts[0]["evicted"]
        histories = (items.interactions.taken.counts[0]["evicted"] for items in (state.hashtags, state.posts))
        return {name: float(value) for name, value in readings.items()} | {
            "evicted_histories_total": float(sum(histories))
        }


@kernel
def _record(
    state: UserState,
    settings: _Settings,
    events: Events,
    block_list: Array,
    first: int,
    reserve: int,
    builder: TickBuilder,
) -> int:
    """Record events from row `first` on, while the builder has `reserve` to spare. Return the next row."""
    return _record_rows(
        reference_to(state), settings, events, block_list, first, reserve, reference_to(builder)
    )


@inline
def _record_rows(
    state: UserState,
    settings: _Settings,
    events: Events,
    block_list: Array,
    first: int,
    reserve: int,
    builder: TickBuilder,
) -> int:
    counts = builder.counts[0]
    for row in range(first, len(events.rows)):
        if max(counts.moments, counts.changes) + reserve > len(builder.changes):
            return row
        event = events.rows[row]
        _prefetch_keys(state, events.rows[min(row + _AHEAD, len(events.rows) - 1)], events.text)
        moment, first_change = _open_moment(state, settings, events, row, builder), counts.changes
        if block_list[0] != state.counts[0].block_list:
            state.counts[0].block_list = block_list[0]
            moderating.set_block_list(state, builder, block_list[1:])
        identity = recent.identity(event.kind, moment.user_key, key_at(events.text, event.start))
        teaches = event.kind != Kind.REQUEST and recent.open_event(state.recent, identity)
        if teaches and _is_forgotten(state, event, moment):
            teaches = False
            if event.kind == Kind.POST:
                erasing.delete(state, builder, key_at(events.text, event.start))
        if teaches:
            counting.earn(state)
            _advance(state, event, builder)
            evicting.make_room(state, builder)
        else:
            moment.time = present.asked_time(state.present, moment.stamp)
            moment.now = max(moment.now, moment.time)
        _set_user(state, event, moment, teaches)
        if teaches:
            _learn(state, settings, event, events.text, builder)
        if event.kind == Kind.REQUEST or (settings.answer_all and event.kind <= Kind.SHARE):
            asking.ask(state, events.text, builder)
        asking.attach_used(state, builder, first_change)
    return len(events.rows)


@inline
def _prefetch_keys(state: UserState, event: Record, text: Array) -> None:
    """Hashing a coming event's ids twice costs less than waiting for each table in turn."""
    _, user, subject, _, _ = strings_of(text, event.start)
    id_key, user_key = key_at(text, event.start), key_at(text, user)
    index.prefetch_key(state.people.catalog.names, user_key)
    index.prefetch_key(state.recent.events.keys, recent.identity(event.kind, user_key, id_key))
    index.prefetch_key(state.recent.ids, mix(id_key, event.kind))
    index.prefetch_key(
        state.posts.catalog.names, id_key if event.kind == Kind.POST else key_at(text, subject)
    )


@inline
def _open_moment(
    state: UserState, settings: _Settings, events: Events, row: int, builder: TickBuilder
) -> Record:
    builder.counts[0].current = builder.counts[0].moments
    builder.counts[0].moments += 1
    event, moment = events.rows[row], current(builder)
    clear_record(moment)
    moment.event, moment.start, moment.end = row, event.start, strings_end(event)
    moment.kind, moment.lang = event.kind, event.lang
    moment.details, moment.words = event.details, event.words
    moment.max_age, moment.draft, moment.users = event.max_age, event.draft, event.users
    moment.k, moment.explain = event.k or settings.k, event.explain or settings.explain
    moment.labels, moment.named, moment.include = event.labels, event.named, event.include
    moment.user, moment.user_key = NONE, key_at(events.text, after(events.text, event.start))
    moment.region, moment.spot = max(event.region, 0), event.spot if settings.spots else NO_SPOT
    moment.time = moment.now = state.present.clock[0].time
    moment.stamp = moment.now if event.time == NO_TIME else event.time
    return moment


@inline
def _is_forgotten(state: UserState, event: Record, moment: Record) -> bool:
    """Whether the event's user has been forgotten since. What a network says of an account always holds."""
    forgotten_at = tombstones.gone_until(state.people.forgotten, mix(moment.user_key, 0))
    return moment.stamp <= forgotten_at and event.kind != Kind.FORGET and event.kind != Kind.ACCOUNT


@inline
def _advance(state: UserState, event: Record, builder: TickBuilder) -> None:
    moment, clock = current(builder), state.present.clock[0]
    before, serial = clock.time, state.recent.counts[0].serial + 1
    if not rules.bars(state.rules, moment.user_key):
        move = present.advance(state.present, event.time, moment.user_key, event.kind <= Kind.SHARE, serial)
        if move != Move.NONE:
            _follow_jump(state, builder, move, before)
            present.advance(state.present, event.time, moment.user_key, False, serial)
    moment.now, moment.time = clock.time, min(event.time, clock.time)
    if clock.time // 1000 != before // 1000:
        emit(builder, Op.CLOCK, HASHTAGS, NONE, NONE)


@routine
def _follow_jump(state: UserState, builder: TickBuilder, move: int, before: int) -> None:
    """Those who asked for the jump were counted at the wrong time."""
    now, claims = state.present.clock[0].time, state.present.claims[BEHIND if move == Move.REWIND else AHEAD]
    current(builder).now = now
    if move == Move.REWIND:
        emit(builder, Op.REWIND, BOTH, NONE, NONE)
    for at in range(claims.size if abs(now - before) > _REDATED_MS else 0):
        user = catalog.find(state.people.catalog, claims.accounts[at])
        if user != NONE and counting.may_restore(state):
            counting.redate(state, builder, user, claims.serial, now)
    present.settle(state.present)


@inline
def _set_user(state: UserState, event: Record, moment: Record, teaches: bool) -> None:
    people = state.people
    acts = event.kind <= Kind.SHARE or event.kind == Kind.FOLLOW or event.kind == Kind.SEEN
    profiled = event.kind == Kind.ACCOUNT and (event.lang > 0 or event.guessed)
    described = event.created > 0 or profiled or event.kind == Kind.UNLOCATE
    if teaches and moment.user_key != NO_KEY and (acts or described):
        moment.user = catalog.enter(people.catalog, moment.user_key)
    else:
        moment.user = catalog.find(people.catalog, moment.user_key)
    is_stated = event.kind == Kind.REQUEST and event.lang > 0
    if is_stated:
        languages.state(moment, event.lang)
    if moment.user == NONE:
        return
    profile = people.profiles[moment.user]
    if teaches and (event.kind == Kind.ACCOUNT or (event.kind == Kind.POST and not event.private)):
        languages.note(profile, event.lang, languages.STATED if event.kind == Kind.ACCOUNT else 1.0)
    if not is_stated:
        languages.describe(profile, moment)
    if teaches and acts:
        profile.latest = max(profile.latest, moment.time)
    _locate(profile, event, moment, teaches)


@inline
def _locate(profile: Record, event: Record, moment: Record, teaches: bool) -> None:
    """A region that is guessed from a `place` comes after every other, even an earlier one."""
    is_better = moment.time >= profile.located or profile.guessed > event.guessed
    if teaches and 0 < moment.stamp <= profile.unlocated:
        moment.region, moment.spot = 0, NO_SPOT
    elif event.region == NO_REGION or (event.guessed and profile.region and not profile.guessed):
        moment.region, moment.spot = profile.region, NO_SPOT
    elif teaches and not event.private and is_better:
        profile.region, profile.located = event.region, moment.time
        profile.guessed = event.guessed


@inline
def _learn(state: UserState, settings: _Settings, event: Record, text: Array, builder: TickBuilder) -> None:
    moment = current(builder)
    if event.details and state.counts[0].has_former_names:
        renaming.apply(state, builder, text)
    if event.named or event.created:
        moderating.describe_account(state, builder, event)
    if event.kind > Kind.SHARE:
        _control(state, settings, event, text, builder)
        return
    profile = state.people.profiles[moment.user]
    if profile.barred or state.rules.counts[0].in_force:
        counting.review(state, builder, moment.user)
    moment.young = counting.is_young(profile, moment.time)
    adopting.take_up(state, builder, event, text, settings.lists)


@routine
def _control(state: UserState, settings: _Settings, event: Record, text: Array, builder: TickBuilder) -> None:
    moment, kind = current(builder), event.kind
    subject = key_at(text, strings_of(text, moment.start).subject)
    if kind == Kind.SEEN:
        choosing.note_seen(state, builder, text)
    elif (kind == Kind.FOLLOW or kind == Kind.UNFOLLOW) and subject == NO_KEY:
        choosing.follow_hashtag(state, builder, text)
    elif kind == Kind.FOLLOW or kind == Kind.UNFOLLOW:
        choosing.follow(state, builder, kind == Kind.FOLLOW, subject, key_at(text, moment.start))
    elif kind == Kind.UNDO:
        if moment.user != NONE:
            erasing.undo(state, builder, moment.user, subject)
        moderating.undo(state, builder, subject)
        # An undo may overtake its event, which then passes for a duplicate.
        for undone in (Kind.SHARE.value, Kind.FOLLOW.value, Kind.BLOCK.value, Kind.MUTE.value):
            recent.open_event(state.recent, recent.identity(undone, moment.user_key, subject))
    elif kind == Kind.DELETE:
        erasing.delete(state, builder, subject)
    elif kind == Kind.FORGET:
        erasing.forget(state, builder)
    elif kind == Kind.EDIT:
        adopting.edit(state, builder, event, text, settings.lists)
    elif kind == Kind.UNLOCATE:
        user = moment.user if subject == NO_KEY else erasing.author_of(state, subject)
        if user != NONE:
            counting.unlocate(state, builder, user, moment.stamp)
    elif kind != Kind.ACCOUNT:
        moderating.apply(state, builder, event, text)
