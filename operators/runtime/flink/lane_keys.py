"""Keys that spread lanes evenly. Left to Flink's hash, keys 0 to 7 fall 5:3 on two subtasks."""

import itertools

MAX_PARALLELISM = 128


def lane_keys(lanes: int) -> list[int]:
    """A key for each lane, in key groups at equal distances. Subtasks own ranges of key groups.

    Saved state is filed under these keys, so they must never change.
    """
    groups = [(2 * lane + 1) * MAX_PARALLELISM // (2 * lanes) for lane in range(lanes)]
    return [next(key for key in itertools.count() if key_group(key) == group) for group in groups]


def lanes_of(subtask: int, parallelism: int, lanes: int) -> dict[int, int]:
    """The lanes that Flink gives to a subtask, with their keys."""
    keys = enumerate(lane_keys(lanes))
    return {lane: key for lane, key in keys if key_group(key) * parallelism // MAX_PARALLELISM == subtask}


def key_group(key: int) -> int:
    """Flink's choice for a row of one INT: MurmurHash3 of the row's hash code."""
    code = _rotate((62 + key) * 0xCC9E2D51, 15) * 0x1B873593
    code = (_rotate(code, 13) * 5 + 0xE6546B64) & 0xFFFFFFFF ^ 4
    for shift, factor in (16, 0x85EBCA6B), (13, 0xC2B2AE35), (16, 1):
        code = (code ^ code >> shift) * factor & 0xFFFFFFFF
    return min(code, (1 << 32) - code) % MAX_PARALLELISM


def _rotate(code: int, bits: int) -> int:
    code &= 0xFFFFFFFF
    return code << bits | code >> 32 - bits
