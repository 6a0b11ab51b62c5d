import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from operators.native.kernel import kernel
from operators.native.tables import cache
from operators.runtime.portable.bindings import held


@kernel
def step(table, slot, enters):
    cache.settle(table)
    if enters:
        return cache.enter(table, slot)[1]
    cache.release(table, slot)
    return False


@given(st.lists(st.tuples(st.integers(0, 11), st.booleans() | st.just(True)), max_size=120))
def test_it_evicts_as_a_plain_clock_does(steps):
    table, ring, again, free, hand = cache.make(12, 4), [], set(), [], -1
    for slot, enters in steps:
        is_new, vacated = enters and slot not in ring, -1
        if not enters and slot in ring:
            free.append(vacated := ring.index(slot))
            ring[vacated] = None
            again.discard(slot)
        elif enters and not is_new:
            again.add(slot)
        elif is_new and free:
            ring[free.pop()] = slot
        elif is_new and len(ring) < 4:
            ring.append(slot)
        elif is_new:
            while ring[hand := (hand + 1) % 4] in again:
                again.remove(ring[hand])
            ring[vacated := hand] = slot
        assert (step(table, slot, enters), table.counts[0]["vacated"]) == (is_new, vacated + 1)
        assert {each: table.rows[each] - 1 for each in np.flatnonzero(table.rows)} == {
            each: row for row, each in enumerate(ring) if each is not None
        }
    assert set(held(table, "item").dump()["item"].tolist()) == set(ring) - {None}
