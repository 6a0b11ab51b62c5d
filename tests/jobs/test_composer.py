"""Hashtags for a draft."""

import json
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.jobs.hosted import Hosted
from tests.replaying import HOUSTON, OSLO, START, Job

TOPICS = {
    "Cats": "my cat sleeps on the sofa and purrs",
    "Football": "what a goal in the last minute of the match",
    "Baking": "the dough rose overnight so the bread is ready",
}


def write(job, user, text, **fields):
    return job.send("post", user=user, text=text, **fields)


def suggested(job, draft="", user=None, **fields):
    return job.hashtags(user, draft=draft, **fields)


def reasons(job, draft, tag, user=None):
    entries = job.ask(user, draft=draft, explain=True, k=50)["hashtags"]
    return {reason["source"] for entry in entries if entry["tag"] == tag for reason in entry["why"]}


@pytest.fixture
def job():
    job = Job()
    for n in range(12):
        tag = [*TOPICS][n % 3]
        write(job, f"u{n}", f"{TOPICS[tag]} #{tag}")
    return job


def test_similar_posts_choose_among_equally_popular_hashtags(job):
    assert suggested(job, "A goal at last!")[0] == "football"
    assert suggested(job, "Fresh bread")[0] == "baking"


def test_it_allows_own_hashtags_but_not_those_in_the_draft_and_lists_no_posts(job):
    write(job, "ann", "hello #MyOwn")
    answer = job.ask("ann", draft="")
    assert (answer["hashtags"][0]["tag"], answer["posts"]) == ("myown", [])
    assert "myown" not in job.hashtags("ann")
    assert {"myown", "cats"}.isdisjoint(suggested(job, "again #MYOWN #cats", "ann"))


def test_the_drafts_hashtags_lead_to_those_that_go_with_them(job):
    for n in range(3):
        write(job, f"fan{n}", "look #Astros #WorldSeries")
    assert suggested(job, "#astros")[0] == "worldseries"


def test_adjacent_words_spell_a_hashtag(job):
    write(job, "bob", "#SãoPaulo_2024")
    assert "spelled in the draft" in reasons(job, "back in Sao Paulo 2024", "sãopaulo_2024")
    assert "spelled in the draft" not in reasons(job, "Paulo in Sao 2024", "sãopaulo_2024")


def test_the_place_counts():
    job = Job()
    for n in range(8):
        job.post(f"h{n}", "harvey", **HOUSTON)
        job.post(f"o{n}", "snow", **OSLO)
    assert [suggested(job, **place)[0] for place in (HOUSTON, OSLO)] == ["harvey", "snow"]
    assert suggested(job, place="Houston, TX")[0] == "harvey"


@pytest.mark.parametrize(
    ("texts", "draft"),
    [
        (("今日は猫と一緒に昼寝をしました", "明日の試合はサッカーの決勝です"), "うちの猫が昼寝している"),
        (("我的小猫在沙发上睡觉", "昨晚的足球比赛很精彩"), "小猫又在睡觉了"),
        (("แมวของฉันนอนบนโซฟา", "เมื่อคืนฟุตบอลสนุกมาก"), "แมวนอนอีกแล้ว"),
    ],
    ids=["Japanese", "Chinese", "Thai"],
)
def test_scripts_without_spaces(texts, draft):
    job = Job()
    for n in range(8):
        write(job, f"u{n}", f"{texts[n % 2]} #{['wanted', 'other'][n % 2]}")
    assert suggested(job)[0] == "other"
    assert suggested(job, draft)[0] == "wanted"


@pytest.mark.parametrize("model", ["fused", "hybrid", "popularity"])
def test_a_prefix_holds_whatever_the_case_or_accents(model):
    job = Job(model=model)
    for n, tag in enumerate(["Éclair", "eclipse", "echo", "Straße", "東京", "other", 'q"\\x']):
        job.post(f"u{n}", tag)
    assert set(suggested(job, prefix="ECL")) == set(suggested(job, prefix="#écl")) == {"éclair", "eclipse"}
    assert [suggested(job, prefix=each) for each in ("straß", "東", 'q"\\', "z", "echos")] == [
        ["strasse"],
        ["東京"],
        ['q"\\x'],
        [],
        [],
    ]


@pytest.fixture(scope="module")
def many_hashtags():
    job, chance = Job(), random.Random(0)
    tags = sorted({"".join(chance.choices("abc", k=chance.randint(1, 9))) for _ in range(4000)})
    job.feed([job.record("post", user=f"u{n}", hashtags=[tag]) for n, tag in enumerate(tags)])
    return job, tags


@settings(max_examples=60)
@given(st.text("abc", min_size=1, max_size=8))
def test_a_prefix_finds_every_hashtag_that_has_it(many_hashtags, prefix):
    job, tags = many_hashtags
    found, wanted = suggested(job, prefix=prefix, k=200), {tag for tag in tags if tag.startswith(prefix)}
    assert set(found) <= wanted
    assert len(set(found)) == min(200, len(wanted))


def test_display_is_the_spelling_of_most_people_and_follows_deletions():
    def display():
        return job.ask(draft="")["hashtags"][0]["display"]

    job = Job()
    for _ in range(5):
        write(job, "loud", "#other #BLACKLIVESMATTER")
    job.send("block", hashtag="other")
    for n in range(3):
        write(job, f"u{n}", "#BlackLivesMatter", id=f"p{n}")
    assert display() == "BlackLivesMatter"
    assert "display" not in job.ask()["hashtags"][0]
    for n in range(3):
        job.send("delete", post=f"p{n}")
    assert display() == "BLACKLIVESMATTER"
    for n in range(3):
        job.post(f"v{n}", "blacklivesmatter")
    assert display() == "blacklivesmatter"


ERASURES = {
    "deleted": {"type": "delete", "post": "secret"},
    "made private": {"type": "edit", "post": "secret", "private": True},
    "edited": {"type": "edit", "post": "secret", "text": "nothing here"},
    "forgotten": {"type": "forget", "user": "ann"},
    "post blocked": {"type": "block", "post": "secret"},
    "author blocked": {"type": "block", "target": "ann"},
    "author muted": {"type": "mute", "user": "reader", "target": "ann"},
    "not discoverable": {"type": "account", "user": "ann", "discoverable": False},
}


@pytest.mark.parametrize("lists", ["both", "hashtags"])
@pytest.mark.parametrize("erasure", ERASURES)
def test_a_post_that_is_gone_or_hidden_ties_its_words_to_no_hashtag(erasure, lists):
    job = Job(lists=lists)
    write(job, "bob", "purring #cats")
    write(job, "ann", "zebra diagnosis #cats #OnlyHers", id="secret")
    assert "similar posts" in reasons(job, "zebra diagnosis", "cats", "reader")
    job.send(**ERASURES[erasure])
    assert "similar posts" not in reasons(job, "zebra diagnosis", "cats", "reader")
    if erasure in ("deleted", "made private", "edited", "forgotten"):
        assert "own posts" not in reasons(job, "zebra diagnosis", "cats", "ann")
        assert suggested(job, "only hers", "reader", prefix="only") == []


def test_an_edit_teaches_its_new_text(job):
    write(job, "ann", "first thoughts #draft", id="p")
    job.send("edit", post="p", text="zebra crossing #Roads")
    assert "similar posts" in reasons(job, "crossing", "roads")


def test_a_private_post_changes_no_suggestion(job):
    def answers():
        return [job.ask("reader", draft="zebra only hers", prefix=p)["hashtags"] for p in ("", "only")]

    before = answers()
    write(job, "ann", "zebra #cats #OnlyHers", private=True, time=job.clock)
    assert [[e["tag"] for e in each] for each in answers()] == [[e["tag"] for e in each] for each in before]
    assert "similar posts" not in reasons(job, "zebra", "cats")


def test_a_draft_changes_no_state(job):
    def digests():
        return [hash(array.tobytes()) for stage in job.stages() for array in stage.arrays().values()]

    before = digests()
    job.ask("u1", draft="my cat has news #Unheard", prefix="c", lang="de", users=True, **OSLO)
    assert digests() == before


def test_it_goes_on_after_a_crash_as_if_unbroken():
    chance, words = random.Random(1), " ".join(TOPICS.values()).split()

    def record(n):
        text = " ".join(chance.sample(words, 6))
        tagged = {"text": f"{text} #{text.split()[0].title()} #T{n % 7}"}
        event = {"type": "request", "draft": text, "prefix": text[: n % 2]} if n % 5 == 0 else tagged
        return json.dumps({"id": f"e{n}", "user": f"u{n % 31}", "time": START + 1000 * n} | event).encode()

    stream, unbroken, broken = [*map(record, range(900))], Hosted(), Hosted()
    for each in unbroken, broken:
        each.feed(stream[:300], now=0)
        each.pulse(now=100)
        each.feed(stream[300:600], now=101)
    assert broken.crash().feed(stream[600:], now=102) == unbroken.feed(stream[600:], now=102)


def test_long_texts_and_many_hashtags_are_answered(job):
    text = " ".join(f"w{n} #{'T' * 100}{n}" for n in range(256))
    for n in range(3):
        write(job, f"long{n}", text)
    assert len(job.ask("long0", draft="w1 " * 60_000, k=200, explain=True)["hashtags"]) == 200
