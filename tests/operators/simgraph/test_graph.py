import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jobs.replay import Pipeline
from operators.messages.tick import Op
from operators.regions.tree import load_tree
from operators.runtime.portable.stages import bindings_of
from tests.social import (
    batches,
    follow,
    pairs,
    published_graph,
    random_stream,
    share,
    small_config,
    timed,
    write_table,
)


def replay(events, tick_events=4096, **options):
    """The answers, and the graph as the last stage knows it."""
    pipeline = Pipeline(small_config(**{"model": "simgraph"} | options), load_tree(None))
    answers = b"".join(
        bytes(t.answers) for batch in batches(events) for t in pipeline.run(batch, tick_events)
    )
    lanes, graph = [dict(bindings_of(lane)) for lane in pipeline.stages["fusion"]], {}
    names = lanes[0]["posts.user_names"].dump()
    names = dict(zip(names["user"], names["name"], strict=True))
    for edges in (lane["posts.neighbours"].dump() for lane in lanes):
        for user, other, value in zip(edges["user"], edges["other_user"], edges["similarity"], strict=True):
            graph.setdefault(names[user], {})[names.get(other, "")] = float(value)
    return answers, graph


def passing_time(events, rounds=60):
    """Add shares that concern nobody else, since only events earn the graph its work."""
    others = [share(user, f"other{n}") for n in range(rounds) for user in ("idle1", "idle2")]
    return events + timed(others, len(events))


def settled(events, **options):
    graph = replay(passing_time(events), **options)[1]
    return {user: neighbours for user, neighbours in graph.items() if not user.startswith("idle")}


@settings(max_examples=15)
@given(st.integers(0, 10**6), st.sampled_from([0.0, 0.051]))
def test_the_graph_settles_on_the_brute_force_one(seed, threshold):
    events = random_stream(seed, erasing=False)
    graph = settled(events, simgraph={"threshold": threshold})
    assert pairs(graph) == pytest.approx(pairs(published_graph(events, threshold)), rel=1e-5)


@pytest.mark.parametrize("update", ["recompute", "weights", "crossfold", "nothing"])
def test_no_answer_depends_on_ticks(update):
    events, options = random_stream(1), {"simgraph": {"update": update}, "explain": True}
    answers = replay(events, **options)[0]
    assert b"similar users" in answers
    assert answers == replay(events, 7, **options)[0]


def test_follows_count_at_once():
    events = [share(user, "t") for user in "abcd"] + [follow("b", "c"), follow("a", "b", id="f")]
    assert set(replay(timed(events))[1]["a"]) == {"b", "c"}
    for ending in follow("a", "b", type="unfollow"), {"type": "undo", "user": "a", "event": "f"}:
        assert set(replay(timed([*events, follow("a", "d"), ending]))[1]["a"]) == {"d"}
    assert set(replay(timed(events), simgraph={"candidates": "sharers"})[1]["a"]) == {"b", "c", "d"}


@pytest.mark.parametrize(
    ("update", "neighbours"), [("weights", "b"), ("crossfold", "bc"), ("recompute", "bcd"), ("nothing", "b")]
)
def test_updates_of_a_graph_from_a_file(tmp_path, update, neighbours):
    table = write_table(
        tmp_path / "graph.csv", {user: {other: 0.125} for user, other in ("ab", "bc", "cb", "da")}
    )
    events = timed([share(user, "t") for user in "dcba"])
    graph = settled(events, graph=str(table), simgraph={"update": update})
    weight = 0.125 if update == "nothing" else 1 / np.log(5)
    assert graph["a"] == pytest.approx(dict.fromkeys(neighbours, weight))


def test_without_updates_a_user_keeps_their_first_neighbours():
    events = timed([share("a", "t"), share("b", "t"), share("c", "t")])
    assert settled(events, simgraph={"update": "nothing"})["b"] == pytest.approx({"a": 1 / np.log(3)})


def test_a_celebrity_and_a_viral_post_cause_few_refreshes():
    fans = [f"fan{n}" for n in range(1500)]
    events = [follow(fan, "star") for fan in fans] + [share(user, "viral") for user in ("star", *fans)]
    history = Pipeline(small_config(model="simgraph"), load_tree(None)).stages["history"][0]
    [tick, _] = history.process([batches(timed(events))[0]._asdict()])
    # The star shared too long ago to be among the post's latest sharers, and is still found.
    assert len(tick["edges"][tick["edges"]["id"] == 1]) >= len(fans)
    assert (tick["changes"]["op"] != Op.CLOCK).sum() < 5 * len(events)
