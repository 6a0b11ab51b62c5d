"""Takes checkpoints only while answers wait for one. On a quiet topic they would be most of all work."""

import contextlib
import threading
from collections.abc import Callable, Iterator

from kafka import KafkaAdminClient
from kafka.admin import TransactionState
from kafka.errors import KafkaError

from jobs.flink.transactions import id_prefix
from nearcast.client.kafka import connect
from nearcast.stack.rest import Job
from schemas.config import Config
from schemas.errors import NearcastError

QUIET_SECONDS = 60.0
"""Between the checkpoints that Flink takes by itself. They save what has given no output."""


def flink_options(config: Config) -> dict[str, str]:
    seconds = max(QUIET_SECONDS, config.flink.checkpoint_seconds)
    return {"execution.checkpointing.interval": f"{round(seconds * 1000)} ms"}


@contextlib.contextmanager
def committing(config: Config, job: Callable[[], Job]) -> Iterator[None]:
    """Within the block, answers are committed every `flink.checkpoint_seconds`."""
    closing = threading.Event()
    threading.Thread(target=_commit, args=(config, job, closing), daemon=True).start()
    try:
        yield
    finally:
        closing.set()


def _commit(config: Config, job: Callable[[], Job], closing: threading.Event) -> None:
    """The broker or the cluster may be down at any time. Others start them again."""
    while not closing.wait(config.flink.checkpoint_seconds / 2):
        with (
            contextlib.suppress(NearcastError, KafkaError, OSError),
            connect(KafkaAdminClient, config.kafka, request_timeout_ms=5000) as admin,
        ):
            while not closing.wait(config.flink.checkpoint_seconds):
                if _has_uncommitted(admin, id_prefix(config)):
                    job().ask_for_checkpoint()


def _has_uncommitted(admin: KafkaAdminClient, prefix: str) -> bool:
    """Kafka learns of a transaction with its first record."""
    return any(
        each.state == TransactionState.ONGOING and each.transactional_id.startswith(prefix)
        for listed in admin.list_transactions().values()
        for each in listed
    )
