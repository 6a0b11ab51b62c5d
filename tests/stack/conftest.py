import contextlib
import threading

import pytest

from jobs.warmup import compile_kernels
from nearcast.stack.cluster import Cluster
from nearcast.stack.metrics import MetricsRelay
from schemas.config import Config


@pytest.fixture(scope="session")
def metrics():
    with MetricsRelay() as relay:
        yield relay


@pytest.fixture(scope="session")
def cluster(tmp_path_factory, metrics):
    """A standalone cluster of two slots, whose processes do not run in the checkout."""
    folder = tmp_path_factory.mktemp("cluster")
    cluster = Cluster(
        folder, 2, {**metrics.flink_options(), "execution.checkpointing.dir": f"file:{folder}/state"}
    )
    with contextlib.chdir(folder):
        cluster.start()
    compile_kernels(Config())
    cluster.wait()
    with supervised(cluster.task_managers[0]):
        yield cluster
    cluster.stop()


@contextlib.contextmanager
def supervised(task_manager):
    """As docs/operations.md asks, since Flink may end a TaskManager when a job is cancelled."""
    done = threading.Event()

    def keep_running():
        while not done.wait(0.5):
            if not task_manager.running:
                task_manager.start()

    supervisor = threading.Thread(target=keep_running, daemon=True)
    supervisor.start()
    yield
    done.set()
    supervisor.join()
