import json

import pytest

from jobs.synthetic.stream import Scenario, generate
from tests.jobs.hosted import Hosted, posts


def test_lanes_that_crash_and_idle_answer_as_lanes_that_do_not():
    records = b"".join(generate(Scenario(events=6000, users=200))).splitlines()
    expected, hosted, answers = Hosted().feed(records, now=0), Hosted(), []
    for step, start in enumerate(range(0, len(records), 400)):
        answers += hosted.feed(records[start : start + 400], now=4 * step)
        hosted.pulse(now=4 * step)
        if step % 4 == 1:
            hosted = hosted.crash()
    assert len(expected) > 5000
    assert sorted(answers) == expected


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
        answers = asked.ask(queries, now=step)
        assert len(answers) == len(queries)
        if step % 2:
            asked, plain = asked.crash(model=model), plain.crash(model=model)
            assert asked.ask(queries, now=step) == answers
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
    for _ in range(20):
        hosted.pulse(now=11)
    assert not holders()
