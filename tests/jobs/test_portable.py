"""Saved state: it goes on as if unbroken, and holds under other lanes, capacities and trees."""

import json
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from typer.testing import CliRunner

import nearcast
from jobs.state import folder as folders
from nearcast.cli import app
from schemas.errors import NearcastError
from tests.jobs.hosted import Hosted
from tests.jobs.test_oracle import FORGETFUL, check_against_oracle, random_events
from tests.replaying import HOUSTON, MODEST, SMALL, Job, synthetic

TREE = str(Path(__file__).parents[1] / "formats" / "regions-v1.tree")


def run(job, events):
    decoded = job.ingest.decode([json.dumps(event).encode() for event in events])
    return [line for tick in job.pipeline.run(decoded.events) for line in bytes(tick.answers).splitlines()]


def loaded(folder, **options):
    job = Job(**options)
    job.pipeline.load(folder)
    return job


@pytest.mark.parametrize(
    ("model", "lanes"), [("fused", 2), ("fused", 4), ("hybrid", 2), ("combined", 2), ("simgraph", 2)]
)
def test_a_run_that_is_saved_and_loaded_gives_the_answers_of_an_unbroken_one(model, lanes, tmp_path):
    events, job = random_events(5, 6000 if model == "fused" else 2000), Job(model=model, lanes=lanes)
    middle = len(events) * 2 // 3
    run(job, events[:middle])
    job.pipeline.save(tmp_path)
    twin = loaded(tmp_path, model=model, lanes=lanes)
    for stage, copy in zip(job.stages(), twin.stages(), strict=True):
        arrays = copy.arrays()
        left_out = [
            name
            for name, array in stage.arrays().items()
            if any(array.tobytes()) > any(arrays[name].tobytes())
        ]
        assert [
            name
            for name in left_out
            if not name.endswith(
                (".free", ".queue", ".versions", "counts", ".spans", ".blocks", "propagation.users")
            )
        ] == []
    answers = run(twin, events[middle:])
    assert len(answers) > 400
    assert answers == run(job, events[middle:])


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({}, {"lanes": 3}),
        ({"lanes": 4}, {"lanes": 1, "capacity": SMALL}),
        ({"capacity": SMALL}, {}),
        ({}, {"capacity": FORGETFUL}),
    ],
    ids=["more lanes", "less of everything", "more room", "smaller replica"],
)
def test_nothing_is_unhidden_under_other_lanes_and_capacities(before, after, tmp_path):
    events, job = random_events(6, 16_000), Job(**before)
    answers = run(job, events[:14_000])
    job.pipeline.save(tmp_path)
    job = loaded(tmp_path, **after)
    assert job.metrics()["users"] > 3000
    check_against_oracle(events, answers + run(job, events[14_000:]), remembers=not before)


def test_histories_follows_and_trends_hold_under_other_lanes_and_another_tree(tmp_path):
    job = Job()
    for n in range(6):
        job.post(f"u{n}", "harvey", id=f'p"\\{n}', **HOUSTON)
    job.send("follow", user="reader", target="u0")
    job.pipeline.save(tmp_path)
    for options in {"lanes": 5}, {"lanes": 1, "regions": TREE}:
        recommender = nearcast.Recommender.load(tmp_path, **options)
        assert recommender.ask("u1").hashtags == []
        first = recommender.ask("reader", explain=True).posts[0]
        assert (first.id, max(reason.users for reason in first.why)) == ('p"\\0', ["u0"])
        assert any(reason.trending for reason in recommender.ask(explain=True).hashtags[0].why)


def test_replay_saves_and_loads_and_the_tables_are_plain_parquet(tmp_path):
    def replay(records, *options):
        result = CliRunner().invoke(app, ["replay", "-", *map(str, options)], input=b"\n".join(records))
        return result.stdout or result.exception

    stream, state = synthetic(3000, users=100), tmp_path / "state"
    parts = [
        replay(stream[:1000], "--save", state),
        replay(stream[1000:2000], "--load", state, "--save", state),
    ]
    assert "".join([*parts, replay(stream[2000:], "--load", state)]) == replay(stream)
    [names] = state.glob("*/posts.user_names.parquet")
    assert json.loads(stream[1999])["user"] in pq.read_table(names)["name"].to_pylist()
    assert "model was fused and is now recency" in str(replay(stream, "--load", state, "--model", "recency"))
    names.write_bytes(names.read_bytes()[:-1])
    assert "missing or damaged" in str(replay(stream, "--load", state))
    assert "not a saved state" in str(replay(stream, "--load", tmp_path))


def test_an_interrupted_save_leaves_the_earlier_one_whole(tmp_path, monkeypatch):
    recommender = nearcast.Recommender(capacity=SMALL)
    recommender.publish({"user": "ann", "time": 1_600_000_000, "hashtags": ["early"]})
    recommender.save(tmp_path)
    recommender.publish({"user": "ann", "time": 1_600_000_001, "hashtags": ["late"]})
    write, left = folders._write_file, iter(range(30))
    with monkeypatch.context() as full_disk, pytest.raises(StopIteration):
        full_disk.setattr(folders, "_write_file", lambda *arguments: (next(left), write(*arguments))[1])
        recommender.save(tmp_path)
    assert [entry.tag for entry in nearcast.Recommender.load(tmp_path).ask().hashtags] == ["early"]
    recommender.save(tmp_path)
    assert len(nearcast.Recommender.load(tmp_path).ask().hashtags) == 2
    assert len(list(tmp_path.iterdir())) == 2


def test_a_save_replaces_no_other_programs_manifest(tmp_path):
    (tmp_path / "manifest.json").write_text('{"name": "an app"}')
    with pytest.raises(NearcastError, match="not a saved state"):
        nearcast.Recommender(capacity=SMALL).save(tmp_path)


@pytest.mark.parametrize(
    "capacity", [MODEST, MODEST | {"users": 4096, "events": 8192}], ids=["larger", "mixed"]
)
def test_lanes_with_a_log_resume_under_other_capacities(capacity):
    capacity = capacity | {"trends": 20_000}  # A larger cache of counts would change the answers.
    stream, start = synthetic(2400, users=100), dict.fromkeys(SMALL, 20_000)
    unbroken, hosted = Hosted(capacity=start), Hosted(capacity=start)
    for each in unbroken, hosted:
        each.feed(stream[:800], now=0)
        each.snapshot(now=0)
        each.feed(stream[800:1600], now=101)
    hosted = hosted.crash(capacity=capacity)
    answers = hosted.feed(stream[1600:2000], now=102) + hosted.crash(capacity=capacity).feed(
        stream[2000:], now=103
    )
    assert answers == unbroken.feed(stream[1600:], now=102)
