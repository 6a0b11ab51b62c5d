import json

import pytest

from jobs.synthetic.stream import Scenario, generate
from operators.ingest.decoding import Ingest
from operators.messages.event_columns import WORD_BYTES
from operators.regions.tree import load_tree
from tests.jobs.hosted import Hosted, posts


@pytest.mark.parametrize("share_done", [0.1, 0.5, 0.95, 1])
def test_lanes_that_crash_at_any_point_of_a_snapshot_answer_as_lanes_that_do_not(share_done):
    records = b"".join(generate(Scenario(events=3000, users=200))).splitlines()
    expected, hosted = Hosted().feed(records, now=0), Hosted()
    answers = hosted.feed(records[:800], now=0)
    hosted.snapshot(now=0)
    answers += hosted.feed(records[800:1200], now=100)
    hosted.pulse(now=110)  # A snapshot begins, which is to take a second.
    answers += hosted.feed(records[1200:1600], now=110 + share_done / 2)
    answers += hosted.feed(records[1600:2000], now=110 + share_done)
    hosted = hosted.crash()
    assert len(hosted.saved["ticks"].log) == (2 if share_done > 0.9 else 3)
    answers += hosted.feed(records[2000:2400], now=200)
    answers += hosted.crash().feed(records[2400:], now=300)
    assert len(expected) > 2500
    assert sorted(answers) == expected


def test_only_events_are_logged_and_only_once():
    hosted = Hosted()
    hosted.feed(posts("rain", 0), now=0)
    assert [name for name, saved in hosted.saved.items() if saved.log] == ["order", "ticks"]


def test_the_lanes_log_keeps_no_draft():
    hosted = Hosted()
    request = b'{"type":"request","id":"r","draft":"confession #SecretTag","prefix":"secretpre"}'
    text = Ingest(load_tree(None)).decode([request]).events.text.tobytes()
    secrets = text[-WORD_BYTES:], b"secrettag", b"secretpre"
    assert all(secret in text for secret in secrets)

    def holders():
        return {name for name, saved in hosted.saved.items() for each in secrets if each in saved.content()}

    assert len(hosted.feed([*posts("rain", 0), request], now=0)) == 4
    assert holders() == {"order"}
    hosted.snapshot(now=0)
    assert not holders()


@pytest.mark.parametrize("model", ["fused", "hybrid"])
def test_queries_change_no_answer_or_trend_and_are_in_no_log(model):
    records = b"".join(generate(Scenario(events=3000, users=100))).splitlines()
    plain, asked = Hosted(model=model), Hosted(model=model)
    for step, start in enumerate(range(0, len(records), 500)):
        chunk = records[start : start + 500]
        assert asked.feed(chunk, now=step) == plain.feed(chunk, now=step)
        assert not asked.trends  # They wait for a pulse.
        last = json.loads(chunk[-1])
        extras = {"exclude": [last["id"]], "explain": True}, {"draft": "a storm"}, {"time": 1_700_000_000}
        queries = [
            json.dumps({"type": "request", "id": "unlogged", "user": last["user"]} | extra).encode()
            for extra in extras
        ]
        answers = asked.ask(queries)
        assert len(answers) == len(queries)
        if step % 2:
            asked, plain = asked.crash(model=model), plain.crash(model=model)
            assert asked.ask(queries) == answers
        asked.pulse(now=step), plain.pulse(now=step)
        assert asked.trends == plain.trends != []
        plain.trends.clear(), asked.trends.clear()
    assert not [name for name, saved in asked.saved.items() if b"unlogged" in saved.content()]


def test_a_forgotten_user_is_in_no_store_after_the_next_snapshot():
    hosted = Hosted()
    post = {"id": "1", "user": "erase-me", "time": 1_600_000_005, "hashtags": ["rain"]}
    hosted.feed([*posts("rain", 0), json.dumps(post).encode()], now=0)
    hosted.feed([b'{"type":"forget","user":"erase-me","time":1600000006}'], now=1)

    def holders():
        return [name for name, saved in hosted.saved.items() if b"erase-me" in saved.content()]

    assert holders()
    hosted.snapshot(now=1)
    assert not holders()
