import mmap
import sys

import numpy as np
import pytest

from operators.native.tables.records import zeros
from operators.runtime.untouched import touched_blocks

BLOCK = 1 << 18


@pytest.mark.parametrize("make", [np.zeros, zeros])
@pytest.mark.parametrize("start", [0, 1, 4095])
def test_every_block_that_was_written_counts_and_most_others_do_not(start, make):
    memory = make(4096 * BLOCK + 5000, np.uint8)[start:]
    places = np.array([0, 100 * BLOCK - 1, 200 * BLOCK, len(memory) - 1])
    memory[places] = 1
    touched = touched_blocks(memory, BLOCK)
    assert touched[places // BLOCK].all()
    assert touched.mean() < 0.1 or sys.platform != "linux"


def test_all_of_a_mapped_file_counts_though_none_of_it_was_read(tmp_path):
    (tmp_path / "file").write_bytes(b"\1" * 4 * BLOCK)
    assert touched_blocks(np.asarray(np.memmap(tmp_path / "file", mode="r")), BLOCK).tolist() == [True] * 4
    with (tmp_path / "file").open("rb") as file:
        mapped = np.frombuffer(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY), np.uint8)
    assert touched_blocks(mapped, BLOCK).all()
