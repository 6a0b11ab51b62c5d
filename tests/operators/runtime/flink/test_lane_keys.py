from collections import Counter

from operators.runtime.flink.lane_keys import MAX_PARALLELISM, key_group, lane_keys, lanes_of


def test_lanes_spread_evenly_over_subtasks():
    for lanes in 1, 2, 3, 8, 16:
        for parallelism in range(1, lanes + 1):
            load = Counter(key_group(key) * parallelism // MAX_PARALLELISM for key in lane_keys(lanes))
            assert len(load) == parallelism
            assert max(load.values()) - min(load.values()) <= 1


def test_each_lane_belongs_to_one_subtask():
    assert [list(lanes_of(subtask, 3, 8)) for subtask in range(3)] == [[0, 1, 2], [3, 4], [5, 6, 7]]
