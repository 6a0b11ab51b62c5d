"""The trends of languages, against plain counts of accounts."""

import json
import random
from collections import defaultdict

import pytest

from tests.jobs.hosted import Hosted
from tests.jobs.test_portable import TREE
from tests.operators.trends.test_trend_lists import ERASURES, HOUSTON_ID, crowd, let_pass
from tests.replaying import DAY, HOUR, HOUSTON, MINUTE, MODEST, SMALL, START, Job

GERMAN = HOUSTON | {"lang": "de"}
LANGUAGES = ("de", "en", "fil", "zzz")


def by_language(records, field="accounts"):
    found = {key: record for key, record in records.items() if key.startswith("lang:")}
    assert all(record["source"] == key for key, record in found.items())
    return {
        key.removeprefix("lang:"): {entry["tag"]: entry[field] for entry in record["hashtags"]}
        for key, record in found.items()
    }


def plain_counts(uses, now):
    accounts = defaultdict(lambda: defaultdict(set))
    for user, tag, lang, time in uses:
        if lang and (time + DAY) // 1000 > now // 1000:
            accounts[lang][tag].add(user)
    return {
        lang: trending
        for lang, tags in accounts.items()
        if (trending := {tag: len(users) for tag, users in tags.items() if len(users) >= 5})
    }


def test_a_language_counts_accounts_from_anywhere_and_borrows_from_nobody():
    job = Job()
    for user, region in zip("aabcde", ("DE", "DE", "AT", "CH", "US/texas", "world"), strict=True):
        job.post(user, "tatort", lang="de-CH", region=region)
    job.post("f", "tatort", lang="fr")
    job.post("g", "tatort", lang="und")
    assert by_language(job.trends) == {"de": {"tatort": 5}, "fr": {}}
    assert job.trends["world"]["hashtags"][0]["accounts"] == 7
    let_pass(job, DAY)
    assert by_language(job.trends) == {"de": {}, "fr": {}}


def test_languages_change_no_record_of_a_region_and_score_as_one():
    plain, spoken = Job(), Job()
    for job, place in (plain, HOUSTON), (spoken, GERMAN):
        for accounts in 9, 7, 6:
            let_pass(job, 14 * HOUR)
            crowd(job, "tatort", accounts, place)
    assert spoken.trends.pop("lang:de")["hashtags"] == plain.trends[HOUSTON_ID]["hashtags"] != []
    assert spoken.trends == plain.trends


def test_a_share_counts_in_the_language_of_its_post_until_it_is_undone():
    job = Job()
    crowd(job, "tatort", 4, GERMAN)
    job.share("fan", "e0", id="share", hashtags=["tatort"], lang="en")
    assert by_language(job.trends) == {"de": {"tatort": 5}}
    job.send("undo", user="fan", event="share")
    assert by_language(job.trends) == {"de": {}}


def test_of_two_uses_that_differ_only_in_language_the_right_one_is_taken_back():
    job = Job(trends={"accounts": 2})
    for user in "ab":
        for lang in "de", "en":
            job.post(user, "both", id=f"{user}-{lang}", lang=lang, time=START)
    job.send("delete", post="a-de")
    assert by_language(job.trends) == {"de": {}, "en": {"both": 2}}


@pytest.mark.parametrize("erasure", ERASURES)
def test_an_erased_trend_leaves_its_language_at_once(erasure):
    job = Job()
    crowd(job, "harvey", 5, GERMAN)
    assert by_language(job.trends) == {"de": {"harvey": 5}}
    job.send(**ERASURES[erasure])
    assert by_language(job.trends) == {"de": {}}


def test_young_accounts_do_not_count_and_review_holds():
    job = Job(trends={"review": True, "accounts": 2})
    crowd(job, "good", 2, GERMAN)
    crowd(job, "unseen", 9, GERMAN)
    crowd(job, "campaign", 9, GERMAN | {"created": START - DAY})
    assert by_language(job.trends) == {"de": {}}
    for tag in "good", "campaign":
        job.send("approve", hashtag=tag)
    assert by_language(job.trends) == {"de": {"good": 2}}


@pytest.mark.parametrize(
    ("lanes", "after"),
    [(1, {"lanes": 3}), (2, {"capacity": MODEST}), (3, {"lanes": 2, "regions": TREE})],
    ids=["more lanes", "more room", "another tree"],
)
def test_every_record_is_that_of_plain_counts_also_after_a_load(lanes, after, tmp_path):
    draw, job, uses, blocked, seen = random.Random(lanes), Job(lanes=lanes, capacity=SMALL), {}, set(), set()
    for step in range(700):
        if step == 350:
            job = reloaded(job, tmp_path, **after)
        let_pass(job, draw.choice([0, MINUTE, 15 * MINUTE]))
        now, user, kind = job.clock, f"u{draw.randrange(14)}", draw.random()
        if kind < 0.85 or not uses:
            tags, lang = draw.sample("abcd", 2), draw.choice([*LANGUAGES, None])
            time = now - draw.choice([0, 0, 20 * HOUR])
            job.post(user, *tags, id=f"p{step}", lang=lang, time=time, **draw.choice([HOUSTON, {}]))
            uses[f"p{step}"] = [(user, tag, lang, time) for tag in tags]
        elif kind < 0.95:
            post = draw.choice(list(uses)[-30:])
            job.send("delete", post=post, time=now)
            del uses[post]
        else:
            job.send("unblock" if user in blocked else "block", target=user, time=now)
            blocked ^= {user}
        counts = plain_counts([u for each in uses.values() for u in each if u[0] not in blocked], now)
        assert {lang: tags for lang, tags in by_language(job.trends).items() if tags} == counts
        seen |= {(lang, step >= 350) for lang in counts}
    assert len(seen) == 2 * len(LANGUAGES)


def reloaded(job, folder, **options):
    job.pipeline.save(folder)
    twin = Job(**options)
    twin.pipeline.load(folder)
    twin.clock, twin.ids = job.clock, job.ids
    return twin


@pytest.mark.parametrize("after", [{}, {"lanes": 5, "capacity": SMALL}, {"lanes": 1, "regions": TREE}])
def test_a_load_keeps_the_usual_levels_and_writes_every_language_again(after, tmp_path):
    job = Job()
    job.post("lone", "mine", lang="fr")
    for _ in range(4):
        let_pass(job, 23 * HOUR)
        for lang in LANGUAGES:
            crowd(job, f"daily{lang}", 8, {"lang": lang})
    twin = reloaded(job, tmp_path, **after)
    for each in job, twin:
        each.feed([each.record("post", user="new", hashtags=[f"daily{n}"], lang=n) for n in LANGUAGES])
    scores = by_language(job.trends, "score")
    assert scores["fr"] == {}
    assert 0 < scores["de"]["dailyde"] < 9 / 2
    assert by_language(twin.trends, "score") == {
        lang: pytest.approx(tags, rel=1e-4) for lang, tags in scores.items()
    }


@pytest.mark.parametrize("capacity", [SMALL, MODEST], ids=["same", "larger"])
def test_after_a_crash_each_language_is_written_once_under_its_key(capacity):
    def posts(users):
        post = {"time": START, "hashtags": ["news"]}
        return [
            json.dumps(post | {"id": f"{user}{lang}", "user": user, "lang": lang}).encode()
            for user in users
            for lang in LANGUAGES
        ]

    hosted = Hosted()
    hosted.feed(posts("abc"), now=0)
    hosted.snapshot(now=0)
    hosted.feed(posts("de"), now=101)
    hosted = hosted.crash(capacity=capacity)
    hosted.pulse(now=102)
    lines = [line.decode().split("\t") for line in hosted.trends if line.startswith(b"lang:")]
    assert len(lines) == len(LANGUAGES)
    assert by_language({key: json.loads(value) for key, value in lines}) == {
        lang: {"news": 5} for lang in LANGUAGES
    }


def test_a_flood_of_languages_stays_within_the_capacities():
    job, letters = Job(capacity=SMALL), "abcdefghijklmnop"
    names = [f"{a}{b}{c}" for a in "bcdefg" for b in letters for c in letters]
    job.feed(
        [job.record("post", user=f"u{n}", hashtags=list("vwxyz"), lang=name) for n, name in enumerate(names)]
    )
    crowd(job, "tatort", 5, GERMAN)
    assert any(lane.metrics()["evicted_trend_uses_total"] for lane in job.pipeline.stages["trends"])
    assert by_language(job.trends) == {name: {} for name in names} | {"de": {"tatort": 5}}
