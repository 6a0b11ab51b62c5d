import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from operators.regions.tree import load_tree
from operators.runtime import journal
from operators.runtime.journal import PAGE_BYTES
from schemas.errors import NearcastError
from tests.stores import Saved

SIZE = 5 * PAGE_BYTES + 17


class Counter:
    """Adds to bytes of an array, so a tick that is lost or replayed twice shows."""

    def __init__(self, saved):
        self.journal = saved.journal()
        self.cells = np.zeros(SIZE, np.uint8)
        self.cells[0] = 1  # A stage may start with values that later become zero.
        self.journal.fill(self.arrays())
        for entry in self.journal.replay():
            self.apply(entry)

    def arrays(self):
        return {"cells": self.cells, "nothing": np.zeros((0, 3))}

    def apply(self, entry):
        index, amount = struct.unpack("ii", entry)
        self.cells[index] = (int(self.cells[index]) + amount) % 256

    def add(self, index, amount, now=0):
        self.journal.append(struct.pack("ii", index, amount), now)
        self.apply(struct.pack("ii", index, amount))

    def maintain(self, now):
        return self.journal.maintain(self.arrays, now)

    def snapshot(self):
        self.journal.rewrite(self.arrays)


ticks = st.tuples(
    st.sampled_from([0, *range(1, SIZE, PAGE_BYTES), SIZE - 1]),
    st.sampled_from([1, -1]),
    st.sampled_from([0.05, 0.15, 0.3, 10]),  # A snapshot takes a second.
    st.sampled_from([False] * 7 + [True]),
)


@given(script=st.lists(ticks, min_size=20, max_size=60))
def test_a_crash_after_any_tick_loses_nothing_and_leaves_no_litter(script):
    saved, now = Saved(), 0
    counter = Counter(saved)
    for index, amount, pause, crash in script:
        counter.maintain(now := now + pause)
        counter.add(index, amount, now)
        restored = Counter(checkpoint := saved.checkpoint())
        assert np.array_equal(restored.cells, counter.cells)
        if crash:
            saved, counter = checkpoint, restored
    for later in range(1000, 1004):
        counter.maintain(later)
    assert not saved.log
    assert len(saved.pages) == 1 + len(set(np.flatnonzero(counter.cells) // PAGE_BYTES))


@given(script=st.lists(ticks, min_size=20, max_size=60))
def test_a_journal_without_a_log_is_restored_from_the_log_of_the_one_that_it_follows(script):
    def restored(leading, following):
        log, counter = leading.journal(), Counter(following)
        for entry in log.replay():
            counter.apply(entry)
        return log, counter

    saved, now = (Saved(), Saved()), 0
    log, counter = restored(*saved)
    for index, amount, pause, crash in script:
        counter.journal.advance(counter.arrays, log.maintain(dict, now := now + pause))
        log.append(entry := struct.pack("ii", index, amount), now)
        counter.apply(entry)
        checkpoint = [each.checkpoint() for each in saved]
        resumed = restored(*checkpoint)
        assert np.array_equal(resumed[1].cells, counter.cells)
        if crash:
            saved, (log, counter) = checkpoint, resumed


def test_a_snapshot_writes_only_changed_pages_and_only_a_few_at_a_time():
    saved = Saved()
    counter = Counter(saved)
    counter.cells[:] = np.random.default_rng(0).integers(0, 256, SIZE)
    counter.journal.advance(counter.arrays, 0.35)
    assert 2 * PAGE_BYTES <= saved.pages.written < 3 * PAGE_BYTES
    counter.journal.advance(counter.arrays, 1)
    before = saved.pages.written
    counter.add(PAGE_BYTES, 1)
    counter.snapshot()
    assert PAGE_BYTES <= saved.pages.written - before < 2 * PAGE_BYTES


def test_an_entry_leaves_the_log_on_time_though_nothing_follows_it():
    saved = Saved()
    counter = Counter(saved)
    counter.add(5, 1, now=100)
    assert [counter.maintain(now) for now in (109, 110, 110.5)] == [0, 0, 0.5]
    assert len(saved.log) == 1
    counter.maintain(111)
    assert not saved.log
    assert counter.maintain(1000) == counter.maintain(2000) == 0
    assert counter.journal.metrics()["snapshots_total"] == 1


def test_a_log_that_outgrows_the_snapshot_is_folded_into_it(monkeypatch):
    monkeypatch.setattr(journal, "MIN_LOG_BYTES", 1)
    saved = Saved()
    counter = Counter(saved)
    for _ in range(1000):
        counter.maintain(0)
        counter.add(5, 1)
    assert sum(map(len, saved.log.values())) <= 1.25 * sum(map(len, saved.pages.values()))


def test_the_log_stays_short_though_every_snapshot_is_cut_short_by_a_crash(monkeypatch):
    monkeypatch.setattr(journal, "MIN_LOG_BYTES", 10_000)
    saved = Saved()
    for _ in range(100):
        counter = Counter(saved)
        for _ in range(30):
            counter.maintain(0)
            counter.add(5, 1)
        assert sum(map(len, saved.log.values())) < 13_000


def test_another_identity_is_refused_with_what_changed():
    saved = Saved()
    saved.journal({"model": "fused", "lanes": "2"})
    with pytest.raises(NearcastError, match=r"cannot resume: lanes was 2 and is now 4\. "):
        saved.journal({"model": "fused", "lanes": "4"})


def test_a_job_with_the_built_in_tree_resumes_on_another_kind_of_processor():
    saved = Saved()
    saved.journal({"regions": "dd7d55e39a9a68181266ad2807fd4e03"})
    saved.journal({"regions": load_tree(None).fingerprint})
    with pytest.raises(NearcastError, match="regions was"):
        saved.journal({"regions": "another"})


def test_a_later_state_version_is_refused(monkeypatch):
    saved = Saved()
    with monkeypatch.context() as later_release:
        later_release.setattr(journal, "STATE_VERSION", 99)
        saved.journal()
    with pytest.raises(NearcastError, match=r"state format was 99 and is now \d+"):
        saved.journal()


def test_an_array_of_the_same_size_but_another_type_is_refused():
    saved = Saved()
    Counter(saved).snapshot()
    with pytest.raises(NearcastError, match="array cells was"):
        saved.journal().fill({"cells": np.zeros(SIZE, np.int8), "nothing": np.zeros((0, 3))})


def test_a_damaged_page_is_refused():
    saved = Saved()
    Counter(saved).snapshot()
    saved.pages["1/cells/0"] = journal.compress(bytes(PAGE_BYTES))
    with pytest.raises(NearcastError, match="page cells/0 of the saved state is damaged"):
        Counter(saved)
