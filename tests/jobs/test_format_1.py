"""State that release 0.1.0 saved, with logs that were not yet folded into a snapshot."""

import json

import pytest

from operators.runtime.journal import identity_of
from tests.jobs.format_1_story import LOG, PARIS, SNAPSHOT, START
from tests.jobs.hosted import open_sample
from tests.replaying import MODEST, SMALL

HALVES = ("old", "new")


def ask(hosted, *events, **fields):
    records = [json.dumps({"time": START + 200} | event).encode() for event in events]
    request = json.dumps({"type": "request", "id": "r", "user": "reader", "k": 200} | PARIS | fields).encode()
    [answer] = [a for a in map(json.loads, hosted.feed([*records, request], now=0)) if a["id"] == "r"]
    return {entry["id"] for entry in answer["posts"]}, {entry["tag"] for entry in answer["hashtags"]}


def both(*names, joint=""):
    return {f"{half}{joint}{name}" for half in HALVES for name in names}


POSTS = both("fan0", "fan1", "fan3", "fan4", "fan5", "again", "last", joint="-")
HASHTAGS = both("rain", "once", "café", "shared", "last")


@pytest.fixture(params=["fused", "recency"])
def model(request):
    return request.param


@pytest.fixture
def hosted(model):
    return open_sample(f"v1-{model}", model=model)


def test_it_opens_with_its_snapshot_log_and_held_events():
    request = b'{"type":"request","id":"r","user":"snapshot-0"}'
    answers = {answer["id"]: answer for answer in map(json.loads, open_sample("v1").feed([request], now=0))}
    assert set(answers) == {"held-0", "held-1", "held-2", "r"}
    assert {entry["tag"] for entry in answers["r"]["hashtags"]} == {"logged", "held"}
    assert "snapshot" in {entry["tag"] for entry in answers["held-0"]["hashtags"]}
    assert answers["r"]["region"] == answers["held-0"]["region"]


def test_histories_blocks_and_deletions_hold_also_after_another_crash(hosted, model):
    shares = [
        {"type": "share", "user": "x", "post": post} for post in both("deleted", "forgotten", joint="-")
    ]
    assert ask(hosted, *shares) == (POSTS, HASHTAGS)
    hosted = hosted.crash(model=model)
    assert ask(hosted, {"user": "x", "id": "fresh", "hashtags": ["fresh"]}) == (
        POSTS | {"fresh"},
        HASHTAGS | {"fresh"},
    )
    assert ask(hosted, user="new-bob")[1] == HASHTAGS - {"newonce", "newcafé"} | {"fresh"}


def test_duplicates_are_known_and_todays_events_act_on_what_it_holds(hosted):
    hosted.feed(SNAPSHOT + LOG, now=0)
    events = [
        event
        for half in HALVES
        for event in (
            {"type": "undo", "user": f"{half}-cy", "event": f"{half}-repost"},
            {"type": "block", "hashtag": f"{half}cafe"},
            {"type": "unblock", "hashtag": f"{half}thé"},
            {"type": "unblock", "user": "reader", "target": f"{half}-fan2"},
            {"type": "account", "user": f"{half}-eve", "active": False},
        )
    ]
    posts, hashtags = ask(hosted, *events)
    assert posts == POSTS - both("again", "last", joint="-") | both("rude", "fan2", joint="-")
    assert hashtags == both("rain", "once", "thé")


def test_it_resumes_with_larger_capacities(model):
    hosted = open_sample(f"v1-{model}", model=model, capacity=MODEST)
    assert ask(hosted) == ask(hosted.crash(model=model, capacity=MODEST)) == (POSTS, HASHTAGS)


def test_its_lanes_go_on_knowing_everything_also_after_a_crash(hosted, model):
    hosted.feed(LOG, now=0)
    stores = hosted.crash(model=model).saved["fusion 0"]
    assert identity_of(stores.pages)["capacity.replica"] == "4096"


def test_it_resumes_with_a_replica_that_turns_over_and_unhides_nothing():
    hosted = open_sample("v1-fused", capacity=SMALL | {"replica": 1024})
    assert ask(hosted) == (POSTS, HASHTAGS)
    strangers = [{"user": f"s{n}", "id": f"s{n}"} for n in range(2500)]
    shares = [{"type": "share", "user": f"x{n}", "post": "old-rude"} for n in range(5)]
    ask(hosted, *strangers)
    assert "old-rude" not in ask(hosted, *shares)[0]


def test_the_old_records_of_the_trends_topic_are_replaced(hosted):
    hosted.pulse(now=0)
    assert len(hosted.trends) >= 5
    assert not any(b"oldrain" in record for record in hosted.trends)
