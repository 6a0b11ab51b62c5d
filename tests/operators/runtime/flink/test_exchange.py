import contextlib
import threading
import time

import numpy as np
import pytest

from operators.runtime.flink import exchange
from operators.runtime.flink.exchange import Inbox, send
from operators.runtime.lane import Header, Purpose

HEADER = Header(Purpose.ANSWER)


@pytest.fixture
def inbox():
    """Lanes 0 and 1 of three, which hear from three."""
    with contextlib.closing(Inbox("here", [0, 1], 3)) as made:
        yield made


def outputs(tick, *senders):
    return {sender: [{"mark": np.array([tick, sender, lane])} for lane in range(3)] for sender in senders}


def deliver(inbox, messages):
    """The marks that each lane gets, for each tick that becomes whole."""
    ticks = (inbox.receive(message) for lane, message in messages if lane in inbox.lanes)
    return [{n: [each["mark"].tolist() for each in tick[n]] for n in tick} for tick in ticks if tick]


def whole(tick):
    return {lane: [[tick, sender, lane] for sender in range(3)] for lane in (0, 1)}


def test_a_tick_waits_for_senders_near_and_far_and_keeps_their_order(inbox):
    ahead = [
        *send(outputs(7, 2), HEADER, "elsewhere"),
        *send(outputs(8, 2), HEADER, "elsewhere"),
    ]
    assert deliver(inbox, ahead) == []
    for tick in 7, 8:
        assert deliver(inbox, send(outputs(tick, 0, 1), HEADER, "here")) == [whole(tick)]


def test_flink_carries_one_notice_for_this_process_and_batches_only_for_other_lanes(inbox):
    messages = send(outputs(7, 0, 1), HEADER, "here")
    assert [(lane, bool(message.content)) for lane, message in messages] == [(0, False), (2, True)]


def test_a_sender_may_overwrite_what_it_has_sent(inbox):
    given = outputs(7, 0, 1, 2)
    messages = list(send(given, HEADER, "here"))
    given[0][0]["mark"][:] = 0
    assert deliver(inbox, messages) == [whole(7)]


def test_a_sender_waits_until_the_receiver_has_taken_the_tick_before(inbox, monkeypatch):
    monkeypatch.setattr(exchange, "PATIENCE_SECONDS", 600)
    first, second = list(send(outputs(7, 0, 1, 2), HEADER, "here")), []
    sender = threading.Thread(target=second.extend, args=[send(outputs(8, 0, 1, 2), HEADER, "here")])
    sender.start()
    sender.join(0.05)
    early = second[:]
    assert deliver(inbox, first) == [whole(7)]
    sender.join()
    assert (early, second[0][1].content, deliver(inbox, second)) == ([], b"", [whole(8)])


def test_what_finds_no_room_goes_through_flink_in_its_turn(inbox, monkeypatch):
    monkeypatch.setattr(exchange, "PATIENCE_SECONDS", 0)
    messages = [each for tick in (7, 8) for each in send(outputs(tick, 0, 1, 2), HEADER, "here")]
    assert all(message.content for _, message in messages[1:])
    assert deliver(inbox, messages) == [whole(7), whole(8)]


def test_a_closed_inbox_gets_no_notices(inbox):
    inbox.close()
    assert all(message.content for _, message in send(outputs(7, 0), HEADER, "here"))


def test_the_process_is_congested_only_while_a_tick_has_waited_for_some_time(inbox):
    before = time.monotonic()
    messages = list(send(outputs(7, 0, 1, 2), HEADER, "here"))
    later = time.monotonic() + 1
    assert (exchange.is_congested(before), exchange.is_congested(later)) == (False, True)
    deliver(inbox, messages)
    assert not exchange.is_congested(later)
