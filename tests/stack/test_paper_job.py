"""The hybrid model on two lanes, and the combined one in one lane of a wider cluster."""

import pytest

from tests.stack.support import (
    Reader,
    assert_same,
    eventually,
    nearcast,
    replayed,
    send,
    stream,
    write_config,
)

pytestmark = pytest.mark.stack


@pytest.mark.parametrize("model", ["hybrid", pytest.param("combined", marks=pytest.mark.drill)])
def test_a_model_of_the_papers_gives_the_answers_of_replay(model, kafka, cluster, tmp_path):
    config = write_config(tmp_path / "job.toml", model=model, kafka=kafka, flink={"parallelism": 2})
    expected = replayed(stream(3000), "--config", config)
    send(kafka, stream(3000))
    nearcast("submit", "--config", config, "--flink", cluster.flink.url, cwd=tmp_path)
    try:
        with Reader(kafka) as reader:
            assert_same(reader.read(len(expected)), expected)
    finally:
        cluster.flink.find("nearcast").cancel()
        eventually(lambda: not cluster.flink.find("nearcast"))
    assert sum(b'"hashtags":[{' in answer for answer in expected) > 2000
