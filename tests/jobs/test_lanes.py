"""What a lane keeps: its own share, and a replica of bounded size."""

import gc
import json
from collections import Counter

import numpy as np
import psutil
import pytest

from operators.runtime.portable.stages import bindings_of
from operators.trends import routing
from tests.replaying import HOUSTON, MODEST, Job, synthetic

TINY_REPLICA = MODEST | {"replica": 1024}


def tables(job, step, name):
    return [dict(bindings_of(lane))[name].dump() for lane in job.pipeline.stages[step]]


def pairs(table, first, second):
    return list(zip(table[first].tolist(), table[second].tolist(), strict=True))


@pytest.fixture(scope="module")
def job():
    job = Job(lanes=5, capacity=TINY_REPLICA)
    job.pipeline.stages["history"][0].router.state.early["examples"] = routing.EARLY_EXAMPLES
    job.feed(synthetic(12_000, users=3000))
    return job


@pytest.mark.parametrize(("name", "other"), [("posts.histories", "item"), ("follows", "other_user")])
def test_the_fusion_lanes_have_each_history_and_follow_once(job, name, other):
    [whole] = tables(job, "history", name)
    shares = [pairs(table, "user", other) for table in tables(job, "fusion", name)]
    assert sorted(pair for share in shares for pair in share) == sorted(pairs(whole, "user", other))
    assert max(map(len, shares)) < 0.3 * len(whole["user"])


def test_each_edge_is_in_one_lane_of_either_step(job):
    neighbours = [
        pair
        for table in tables(job, "fusion", "posts.neighbours")
        for pair in pairs(table, "user", "other_user")
    ]
    listeners = []
    for table, lane in zip(
        tables(job, "trends", "posts.propagation.listeners"), job.pipeline.stages["trends"], strict=True
    ):
        is_current = table["version"] == lane.propagation.state.users["version"][table["other_user"]]
        listeners += [
            pair for pair, kept in zip(pairs(table, "other_user", "user"), is_current, strict=True) if kept
        ]
    assert len(set(neighbours)) == len(neighbours) > 1000
    assert sorted(listeners) == sorted(neighbours)


def test_each_region_is_counted_for_the_trends_in_one_lane(job):
    counted = [
        set(lane.trend_lists.state.windows.tallies["node"].tolist()) - {0}
        for lane in job.pipeline.stages["trends"]
    ]
    assert len(set.union(*counted)) == sum(map(len, counted)) > 100


@pytest.mark.parametrize("name", ["posts.live_items", "posts.active_users"])
def test_a_replica_stays_at_its_size(job, name):
    assert [len(next(iter(table.values()))) for table in tables(job, "fusion", name)] == [1024] * 5


def test_all_of_many_lanes_learn_from_the_early_examples_and_then_each_from_its_own():
    job, stream = Job(lanes=4, answer="requests", lists="hashtags"), synthetic(40_000, users=3000)

    def steps():
        return np.array(
            [lane.metrics()["hashtags_training_examples_total"] for lane in job.pipeline.stages["fusion"]]
        )

    job.feed(stream[:5000])
    assert len(set(steps())) == 1 and steps()[0] > 1000
    job.feed(stream[5000:30_000])
    before = steps()
    job.feed(stream[30_000:])
    assert 1000 < (steps() - before).sum() < 10_000 and len(set(steps())) > 1


def flood(job):
    job.feed([job.record("post", user=f"stranger{n}") for n in range(3000)])


def test_a_post_that_left_the_replica_comes_back_with_a_share_and_with_all_that_hid_it():
    job = Job(capacity=TINY_REPLICA)
    job.post("ann", id="plain")
    job.post("ann", "spoiler", id="tagged")
    job.post("bob", id="muted")
    job.post("cy", id="reply", reply="plain")
    job.post("di", id="edited")
    job.share("reader", "shared")
    job.send("block", user="reader", hashtag="spoiler")
    job.send("mute", user="reader", target="bob")
    posts = {"plain", "tagged", "muted", "reply", "edited", "shared"}
    flood(job)
    job.send("edit", post="edited", sensitive=True)
    assert posts.isdisjoint(job.posts("other", k=200, include=["replies", "sensitive"]))
    for post in sorted(posts):
        for fan in "xyz":
            job.share(fan, post)
    assert posts <= set(job.posts("other", k=200, include=["replies", "sensitive"]))
    assert posts & set(job.posts("reader", k=200)) == {"plain"}


def test_shares_of_a_post_with_many_hashtags_make_a_small_tick_and_unhide_nothing():
    job = Job(capacity=TINY_REPLICA)
    job.post("ann", *(f"tag{n}" for n in range(200)), id="many")
    job.send("block", user="reader", hashtag="tag199")
    flood(job)
    job.feed([job.record("share", user=f"fan{n}", post="many") for n in range(5)])
    assert "many" in job.posts("other") and "many" not in job.posts("reader", k=200)
    shares = job.ingest.decode([job.record("share", user=f"more{n}", post="many") for n in range(100)])
    [tick, _] = job.pipeline.stages["history"][0].process([shares.events._asdict()])
    assert len(tick["hashtag_keys"]) == 100 * 64


def test_pipelines_that_are_dropped_give_their_memory_back():
    stream, sizes = synthetic(500), []
    for _ in range(8):
        Job(capacity={}).feed(stream)
        gc.collect()
        sizes.append(psutil.Process().memory_info().rss)
    assert sizes[-1] - sizes[0] < 150 << 20


def test_a_post_that_is_shared_again_and_again_outlasts_newer_ones():
    job = Job(capacity=TINY_REPLICA)
    job.post("ann", id="lasting", **HOUSTON)
    for turn in range(6):
        job.share(f"fan{turn}", "lasting", **HOUSTON)
        job.feed([job.record("post", user=f"stranger{turn}-{n}") for n in range(600)])
    [counts, _] = tables(job, "fusion", "posts.item_counts")
    assert counts["adopters"].max() == 7


def test_the_queries_of_a_hot_city_are_spread_whatever_the_ticks_and_the_requests():
    stream = synthetic(routing.WARM_UP + 4000, users=2000, hotspot=0.9)
    job, twin = Job(lanes=4, k=1), Job(lanes=4, k=1, answer="requests")
    history, lanes = job.pipeline.stages["history"][0], []

    def process(inputs, original=history.process):
        ticks = original(inputs)
        lanes.append(Counter(ticks[0]["moments"]["lane"][ticks[0]["moments"]["spot"] != 0].tolist()))
        return ticks

    history.process = process
    job.feed(stream)
    twin.feed(stream, 999)
    assert max(lanes[0].values()) > 0.85 * lanes[0].total()
    assert max(lanes[-1].values()) < 0.4 * lanes[-1].total()
    last = json.loads(stream[-1])
    place = {"lat": last.get("lat", 0), "lon": last.get("lon", 0), "k": 20}
    assert [job.ask(f"syn-u{n}", **place) for n in range(8)] == [
        twin.ask(f"syn-u{n}", **place) for n in range(8)
    ]
    assert np.count_nonzero(history.router.state.subtrees["copied"]) == 1
