import gc
import os
import uuid
from pathlib import Path

import docker
import pytest
from hypothesis import settings
from testcontainers.community.kafka import KafkaContainer

from nearcast.client.kafka import create_topics
from nearcast.stack.broker import Broker
from schemas.deployment import KafkaConfig, Topics

pytest.register_assert_rewrite("tests.stack.support", "tests.replaying")
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")
gc.set_threshold(100_000)  # As the command does. Collecting would take a fifth of the time to compile.


FIRST = (
    "tests/stack/test_job.py",  # One process compiles the models' kernels for this,
    "tests/schemas/",  # while the other takes files that do without them.
    "tests/nearcast/bluesky/test_app.py",
    "tests/nearcast/connect/test_command.py",
    "tests/nearcast/connect/test_mastodon.py",
    "tests/nearcast/server/",
    "tests/operators/native/",
    "tests/operators/regions/",
    "tests/operators/runtime/",
    "tests/operators/ingest/",
    "tests/jobs/test_exports.py",
    "tests/jobs/test_files.py",
    "tests/stack/",  # These are long, so none should be left for the end.
)


def pytest_collection_modifyitems(items):
    def place(item):
        return next((at for at, start in enumerate(FIRST) if item.nodeid.startswith(start)), len(FIRST))

    items.sort(key=place)


@pytest.fixture(scope="session")
def shared():
    """Real streams and samples, which may not be redistributed and so live beside the checkout."""
    folder = Path(__file__).parents[2] / "shared"
    if not folder.is_dir():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{folder} is missing")
    return folder


@pytest.fixture(scope="session")
def broker(tmp_path_factory):
    """HOST:PORT of a real broker: in a container where a Docker engine answers, else a local one."""
    try:
        docker.from_env(timeout=5).ping()
    except (docker.errors.DockerException, OSError):
        with Broker(tmp_path_factory.mktemp("broker")) as local:
            yield local.servers
    else:
        with KafkaContainer().with_kraft() as container:
            yield container.get_bootstrap_server()


@pytest.fixture
def kafka(broker):
    """A KafkaConfig with new, empty topics of four partitions."""
    tweets, *outputs = (f"{name}-{uuid.uuid4().hex[:8]}" for name in Topics().names)
    config = KafkaConfig(servers=broker, topics=Topics((tweets,), *outputs))
    create_topics(config)
    return config
