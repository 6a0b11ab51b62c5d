from typing import NamedTuple

import numpy as np

from operators.native.kernel import inline, kernel, routine
from operators.native.references import reference_to


class Pair(NamedTuple):
    left: np.ndarray
    right: np.ndarray


class Swapped(NamedTuple):
    right: np.ndarray
    left: np.ndarray


class Whole(NamedTuple):
    pair: Pair
    other: Pair
    swapped: Swapped
    grid: np.ndarray
    scale: float
    is_first: bool
    nothing: tuple


@routine
def add_to_right(pair, scale):
    for at in range(len(pair.left)):
        pair.right[at] += scale * pair.left[at]


@inline
def work(whole):
    add_to_right(whole.pair if whole.is_first else whole[1], whole.scale)
    add_to_right(whole.swapped, whole.grid[1, 2])
    return whole.pair.right[0] + whole.grid.shape[1]


@kernel
def by_reference(whole):
    return work(reference_to(whole))


def test_a_reference_reads_and_writes_what_its_tuple_does():
    def make(is_first):
        arrays = np.random.default_rng(0).random((6, 40))
        pairs = Pair(*arrays[:2]), Pair(*arrays[2:4]), Swapped(*arrays[4:])
        return arrays, Whole(*pairs, np.arange(12.0).reshape(3, 4), 0.5, is_first, ())

    for is_first in True, False:
        (expected, plain), (found, compiled) = make(is_first), make(is_first)
        assert by_reference(compiled) == work(plain)
        assert (found == expected).all()
