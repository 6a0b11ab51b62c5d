"""The promises that every answer keeps, under the default model."""

import json
import math
import random
from collections import defaultdict

import msgspec
import numpy as np
import pytest

from jobs.files.merge_sort import in_order
from jobs.replay import pass_through
from operators.ingest.sorting import split
from operators.runtime.tick_log import TickLog
from schemas.answers import Answer
from schemas.config import load_config
from schemas.errors import NearcastError
from tests.replaying import DALLAS, HOUSTON, OSLO, SMALL, Job, synthetic
from tests.stores import MemoryStore


def eventful(count, seed=0, **options):
    """A synthetic stream with every other type of event mixed in."""
    draw, events = random.Random(seed), []
    for event in map(json.loads, synthetic(count, seed=seed, **options)):
        events.append(event)
        past = draw.choice(events[-300:])
        user, post = past.get("user") or event["user"], past.get("post", past["id"])
        others = [
            {"type": "request", "user": user, "k": draw.randint(1, 200), "explain": True, "exclude": [post]},
            {"type": "undo", "user": user, "event": past["id"]},
            {"type": "delete", "post": post},
            {"type": draw.choice(["block", "unblock"]), "user": event["user"], "target": user},
            {"type": "unfollow", "user": user, "target": past.get("target", "nobody")},
            {"type": "forget", "user": user} if draw.random() < 0.1 else past | {"private": True},
        ]
        if draw.random() < 0.15:
            events.append(draw.choice(others) | {"id": event["id"] + "+", "time": event["time"]})
    return [json.dumps(event).encode() for event in sorted(events, key=lambda e: (e["time"], e["id"]))]


@pytest.fixture(scope="module")
def stream():
    return eventful(4000, users=150)


@pytest.fixture(scope="module")
def answers(stream):
    return Job().feed(stream)


@pytest.mark.parametrize("tick_events", [1, 7, 500])
def test_batch_size_changes_no_answer(stream, answers, tick_events):
    assert Job().feed(stream, tick_events) == answers


def test_cutting_the_stream_short_changes_no_earlier_answer(stream, answers):
    early = Job().feed(stream[:2500])
    assert len(early) > 1500
    assert early == answers[: len(early)]


def test_requests_teach_nothing_and_answering_teaches_nothing(stream, answers):
    asked = {event["id"] for event in map(json.loads, stream) if event["type"] == "request"}
    requested = [line for line in answers if json.loads(line)["id"] in asked]
    assert Job(answer="requests").feed(stream) == requested
    without = Job().feed([line for line in stream if json.loads(line)["id"] not in asked])
    assert without == [line for line in answers if line not in requested]


def test_a_duplicate_is_answered_again_and_teaches_nothing(stream, answers):
    job = Job()
    early = job.feed(stream[:2000])
    assert len(job.feed(stream[:2000])) == len(early)
    assert early + job.feed(stream[2000:]) == answers


@pytest.mark.parametrize(("lists", "other"), [("hashtags", "posts"), ("posts", "hashtags")])
def test_one_list_alone_is_the_same_list(lists, other):
    stream = synthetic(1500, users=60)
    both, alone = (map(json.loads, Job(lists=each).feed(stream)) for each in ("both", lists))
    assert list(alone) == [answer | {other: []} for answer in both]


def test_relearning_the_log_restores_the_same_state(stream):
    job, twin = Job(capacity=SMALL), Job(capacity=SMALL)
    log = MemoryStore(), MemoryStore(), {}, load_config(), 700
    written = TickLog(*log)
    for events in in_order([job.ingest.decode(stream).events]):
        for tick in split(events, 300):
            written.record(tick, now=0)
            job.pipeline.process(tick)
    for tick in TickLog(*log).replay(math.inf):
        pass_through(twin.pipeline.stages, tick, relearns=True)
    for stage, copy in zip(job.stages(), twin.stages(), strict=True):
        assert [
            name for name, array in stage.arrays().items() if not np.array_equal(array, copy.arrays()[name])
        ] == []


def test_reasons_add_up_and_change_no_score(stream, answers):
    sources = set()
    for line, plain in zip(Job(explain=True).feed(stream), map(json.loads, answers), strict=True):
        answer = msgspec.json.decode(line, type=Answer)
        entries = answer.hashtags + answer.posts
        assert [entry.score for entry in entries] == [e["score"] for e in plain["hashtags"] + plain["posts"]]
        for entry in entries:
            assert abs(sum(reason.score for reason in entry.why) - entry.score) < 1e-12
            sources |= {reason.source for reason in entry.why}
    assert sources == {"region", "similar users", "followed users", "related", "author", "topic"}


def test_users_who_become_similar_reach_each_other_and_are_named():
    job = Job()
    for n in range(3):
        job.post(f"author{n}", id=f"common{n}", **DALLAS)
        job.share("ann", f"common{n}", **OSLO)
        job.share("bob", f"common{n}", **HOUSTON)
    job.share("bob", "news", **HOUSTON)
    job.share("stranger", "noise", **HOUSTON)
    assert job.posts("nobody", **OSLO).index("noise") < job.posts("nobody", **OSLO).index("news")
    first = job.ask("ann", explain=True)["posts"][0]
    assert first["id"] == "news"
    assert [reason["users"] for reason in first["why"] if reason["source"] == "similar users"] == [["bob"]]


def test_an_event_without_a_location_takes_the_last_known_region():
    job = Job()
    home = job.post("ann", **OSLO)["region"]
    job.ask("ann", **HOUSTON)
    assert job.post("ann")["region"] == home != "world"
    assert job.post("bob")["region"] == "world"


def test_a_heavy_users_list_still_fills():
    job = Job(lists="hashtags")
    job.feed([job.record("post", user=f"u{n}", hashtags=[f"rare{n}"]) for n in range(50)])
    for user in ("heavy", "a", "b", "c"):
        job.feed([job.record("post", user=user, hashtags=[f"top{n}"]) for n in range(1000)])
    assert sorted(job.hashtags("heavy", k=50)) == sorted(f"rare{n}" for n in range(50))


def test_names_that_need_escaping_come_back_whole():
    job, name = Job(), '"\\<b>é😀' * 80
    job.post(name, name, id=name)
    job.send("follow", user="ann", target=name)
    answer = job.ask("ann", explain=True, id=name)
    assert answer["id"] == answer["hashtags"][0]["tag"] == answer["posts"][0]["id"] == name
    assert [name] in [reason.get("users") for reason in answer["posts"][0]["why"]]


def test_with_every_table_overflowing_no_slot_is_mistaken_for_another():
    """Small tables recycle their slots many times over. An item must still have its own name and history."""
    stream, job = eventful(40_000, seed=1, users=20_000, churn=True), Job(capacity=SMALL)
    events = {event["id"]: event for event in map(json.loads, stream)}
    seen, deleted, answered = defaultdict(set), set(), map(json.loads, job.feed(stream))
    for event in events.values():
        tags = {tag.casefold() for tag in event.get("hashtags", [])}
        post = {event.get("post", event["id"])}
        deleted |= post if event["type"] == "delete" else set()
        if event["type"] in ("post", "share", "request"):
            answer = next(answered)
            seen["hashtags"] |= tags
            seen["posts"] |= post
            listed_tags, listed = [e["tag"] for e in answer["hashtags"]], [e["id"] for e in answer["posts"]]
            assert len(set(listed)) == len(listed)
            assert set(listed_tags) <= seen["hashtags"] and not tags & set(listed_tags)
            assert set(listed) <= seen["posts"] and not (post | deleted) & set(listed)
    assert min(job.metrics()[f"evicted_{name}_total"] for name in ("users", "posts")) > 4096


def test_a_source_that_is_left_out_brings_no_candidates_and_a_wrong_name_is_refused():
    for without, scored in ([], ["p0"]), (["followed", "authors"], []):
        job = Job(without=["regions", *without])
        job.send("follow", user="ann", target="u0")
        for n in range(3):
            job.post(f"u{n}", id=f"p{n}")
        assert [entry["id"] for entry in job.ask("ann")["posts"] if entry["score"] > 0] == scored
    with pytest.raises(NearcastError, match="'region' is not a source\\. The sources: regions, similar"):
        Job(without=["region"])


def test_the_hybrid_model_fuses_both_papers_and_keeps_the_promises_of_the_default(stream):
    answers = Job(model="hybrid", explain=True).feed(stream[:2000])
    assert Job(model="hybrid", explain=True).feed(stream[:2000], 7) == answers
    entries = [entry for line in map(json.loads, answers) for entry in line["posts"] + line["hashtags"]]
    assert {part["source"] for entry in entries for part in entry["why"]} == {"region", "similar users"}
    for entry in entries:
        assert sum(part["score"] for part in entry["why"]) == pytest.approx(entry["score"], abs=1e-9)
    for without in "popularity", "recency":
        assert Job(model="hybrid", explain=True, without=[without]).feed(stream[:2000]) != answers
