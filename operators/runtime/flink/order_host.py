"""The keyed operator for the order stage."""

import collections
import io
import math
import time
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

import msgspec
from pyflink.common import Row
from pyflink.datastream import KeyedProcessFunction

from operators.ingest.cutting import cut
from operators.ingest.merger import UNHEARD, Merger
from operators.ingest.order import Order
from operators.ingest.sorting import no_events
from operators.messages.event_columns import Events
from operators.runtime.flink import exchange, pacing, provenance
from operators.runtime.flink.hosts import REJECTED, Host, Inheritance, in_chunks, pairs
from operators.runtime.flink.ingest import Arrival
from operators.runtime.flink.offsets import STALL_SECONDS, Backlog
from operators.runtime.flink.outlet import Outlet
from operators.runtime.lane import QUIET_PULSE_SECONDS, Header, Purpose
from operators.runtime.stage import pack, unpack
from operators.runtime.tick_log import TickLog
from schemas.config import Config

_PULSE_MS = 1000  # From a timer, while order is awake.
_AWAKE_SECONDS = 20  # After so long without a record, only a few of the source's pulses are sent on.
_TICK_SECONDS = 0.07  # Every tick costs each lane a call, so a steady trickle is gathered for this long.
_REPLAY_PACE = 4  # Bytes of the log that are sent for each that arrives, and so must wait.


class OrderHost(Host):
    """Turns arrivals into ticks for the first step, and passes rejections to a side output."""

    def __init__(
        self,
        config: Config,
        identity: Mapping[str, str],
        tick_events: int,
        receivers: int,
        inheritance: Inheritance | None = None,
    ) -> None:
        super().__init__(config, identity, receivers, inheritance)
        self._tick_events, self._pace = tick_events, pacing.Pace(tick_events)
        self._rejected: collections.Counter[str] = collections.Counter()
        self._pulsed, self._next_tick = -math.inf, 0.0
        self._heard = math.inf
        self._timer_ms = self._pulse_ms = 0

    def process_element(self, value: bytes, ctx: KeyedProcessFunction.Context) -> Iterator[Any]:
        if self._inheritance:
            yield from self._inherit(self._inheritance)
            self._inheritance = None
        merger, backlog = self._merger, self._backlog
        arrival, now = msgspec.msgpack.decode(value, type=Arrival), time.monotonic()
        if arrival.pieces or merger.waiting or self._has_ticks or self._heard > now:
            self._heard = now
        self._rejected.update(rejection.cause for rejection in arrival.rejected)
        for lines in in_chunks(io.BytesIO(b"".join(b"\t%b\n" % each.json() for each in arrival.rejected))):
            yield REJECTED, Row(self._config.kafka.topics.rejected, pairs(lines))
        if arrival.queries:
            self._pace.hear_query(now)
            yield from self._ask(Events(**unpack(arrival.queries)), ctx)
            return
        backlog.note(arrival.runs, merger.positions())
        arrived = merger.positions() | {piece.partition: piece.position for piece in arrival.pieces}
        behind = backlog.behind(arrived, now) if arrival.pieces else []
        released = []
        for index, piece in enumerate(arrival.pieces, 1):
            coming = [later.partition for later in arrival.pieces[index:]]
            if merger.held < self._pace.tick_events(now) and (coming or self._is_gathering(now)):
                coming.append(UNHEARD)
            released += merger.add(piece, behind + coming, now)
        # As much may leave as has come, so that a slow stage still holds the source back.
        yield from self._release(released, sum(len(piece.events) for piece in arrival.pieces))
        merger.maintain(now)
        self._set_timers(behind, ctx)
        if not arrival.pieces and now >= self._pulsed + QUIET_PULSE_SECONDS * 3 / 4:
            yield from self._pulse(now)

    def on_timer(self, timestamp: int, ctx: KeyedProcessFunction.OnTimerContext) -> Iterator[Row]:
        now = time.monotonic()
        if timestamp >= self._timer_ms:
            self._timer_ms = 0
        if self._merger.waiting or self._has_ticks:
            self._heard = now
        behind = self._backlog.behind(self._merger.positions(), now)
        is_small = self._merger.held < self._pace.tick_events(now) and not self._merger.can_resume(behind)
        waits = self._has_ticks or (is_small and self._is_gathering(now))
        yield from self._release([] if waits else self._merger.resume(behind, now))
        self._merger.maintain(now)
        if timestamp >= self._pulse_ms:
            self._pulse_ms = 0
            yield from self._pulse(now)
        self._set_timers(behind, ctx)

    def close(self) -> None:
        if "_backlog" in vars(self):
            self._backlog.close()

    # Keyed state can be read only while a record or a timer is processed, so these are made on first use.

    @cached_property
    def _merger(self) -> Merger:
        held_events = self._config.flink.held_events
        return Merger(Order(self._tick_events), self._journal(), self._store("spool"), held_events)

    @cached_property
    def _backlog(self) -> Backlog:
        backlog = Backlog(self._config.kafka, self._store("offsets"), self._merger.positions())
        provenance.write(self._store("provenance"), self._config, backlog.cluster_id)
        return backlog

    @cached_property
    def _ticks(self) -> Outlet:
        return Outlet(self._store("unsent"))

    @cached_property
    def _log(self) -> TickLog:
        stores = self._store("tick manifest"), self._store("ticks")
        return TickLog(*stores, self._identity, self._config, self._tick_events)

    @property
    def _has_ticks(self) -> bool:
        return bool(self._ticks) or self._log.is_replaying

    def _ask(self, requests: Events, ctx: KeyedProcessFunction.Context) -> Iterator[Row]:
        """Until the lanes have the whole log again, they would show what has since been deleted."""
        ticks = cut(requests, self._config, self._tick_events)
        if self._log.is_replaying:
            self._ticks.keep(pack(tick._asdict()) for tick in ticks)
            self._set_timers([], ctx)
        else:
            for tick in ticks:
                yield from self._send(tick, Header(Purpose.ANSWER))

    def _inherit(self, inheritance: Inheritance) -> Iterator[Row]:
        """The pulse makes every lane load as well, so a checkpoint has all that was loaded or none of it."""
        if provenance.read(self._store("provenance")):
            return
        yield from self._send(no_events(), Header(Purpose.PULSE))
        queues = inheritance.queues()
        early = self._merger.adopt(inheritance.positions(), queues[1:], time.monotonic())
        yield from self._release(queues[:1] + early)

    def _pulse(self, now: float) -> Iterator[Row]:
        self._pulsed = now
        self._backlog.behind(self._merger.positions(), now)
        readings = {**self._merger.metrics(), **self._backlog.metrics(), "queued_ticks": len(self._ticks)}
        readings["state_bytes"] += self._log.stored_bytes
        self._report(readings | {"rejected_total": self._rejected.total()})
        for cause, count in self._rejected.items():
            self._report({"rejected_total": count}, "cause", cause)
        if not self._log.is_replaying:
            yield from self._send(no_events(), Header(Purpose.PULSE, self._log.record(no_events(), now)))

    def _is_gathering(self, now: float) -> bool:
        """Ticks grow while the lanes are busy, which makes each event cheaper just when that is needed."""
        return now < self._next_tick or exchange.is_congested(now)

    def _set_timers(self, behind: list[int], ctx: KeyedProcessFunction.Context) -> None:
        """One is for pulses. The other is for what waits, which must not depend on more records arriving."""
        timers, now = ctx.timer_service(), time.monotonic()
        if not self._pulse_ms and now < self._heard + _AWAKE_SECONDS:
            self._pulse_ms = timers.current_processing_time() + _PULSE_MS
            timers.register_processing_time_timer(self._pulse_ms)
        if (self._has_ticks or self._merger.waiting) and not self._timer_ms:
            delay_ms = 1 if self._has_ticks or self._merger.can_resume(behind) else int(STALL_SECONDS * 1000)
            if self._ticks and self._pace.is_on(now) and not self._log.is_replaying:
                delay_ms = pacing.POLL_MS
            self._timer_ms = timers.current_processing_time() + delay_ms
            timers.register_processing_time_timer(self._timer_ms)

    def _release(self, released: list[Events], arrived_bytes: int = 0) -> Iterator[Row]:
        now = time.monotonic()
        if released:
            self._next_tick = now + _TICK_SECONDS
        size = self._pace.tick_events(now)
        ticks = (pack(tick._asdict()) for events in released for tick in cut(events, self._config, size))
        is_paced, sent = self._pace.is_on(now) and len(self._ticks) < pacing.MOST_QUEUED_TICKS, 0
        if self._log.is_replaying:
            self._ticks.keep(ticks)
            for sent, tick in enumerate(self._log.replay(_REPLAY_PACE * arrived_bytes), 1):
                yield from self._send(tick, Header(Purpose.RELEARN), waits=sent == 1)
        elif is_paced and exchange.is_congested(now):
            self._ticks.keep(ticks)
        else:
            for sent, batch in enumerate(self._ticks.pass_on(ticks, 0 if is_paced else arrived_bytes), 1):
                tick = Events(**unpack(batch))
                yield from self._send(
                    tick, Header(Purpose.ANSWER, self._log.record(tick, now)), waits=sent == 1
                )
        self._report({"replaying": self._log.is_replaying})
        pacing.GATE.hold(is_paced and bool(self._ticks), lets_one_pass=sent > 0)

    def _send(self, tick: Events, header: Header, waits: bool = False) -> Iterator[Row]:
        """A call's first tick `waits` until history has room, or Flink's buffers would fill with ticks.

        No other can wait, since history learns of the first only when the call ends.
        """
        batches = [tick._asdict()] * len(self._receivers)
        return self._rows(exchange.send({0: batches}, header, self._address(0) if waits else None))
