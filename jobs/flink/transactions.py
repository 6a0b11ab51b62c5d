"""The sink's transactions: how long they may stay open, and ending those that a stopped job left."""

import sys
from collections.abc import Callable

from kafka import KafkaAdminClient
from kafka.admin import ConfigResource, TransactionState
from kafka.errors import KafkaError, TransactionalIdNotFoundError, for_code
from kafka.protocol.producer import EndTxnRequest

from jobs.flink.handover import Transaction
from schemas.config import Config
from schemas.deployment import KafkaConfig
from schemas.errors import NearcastError

USUAL_SECONDS = 900.0  # Kafka's default maximum.
_MAXIMUM = "transaction.max.timeout.ms"


def id_prefix(config: Config) -> str:
    return f"{config.flink.name}-{config.kafka.topics.recommendations}"


def timeout_seconds(config: Config) -> float:
    """`flink.transaction_seconds` if it is set, else the longest that the brokers allow."""
    if seconds := config.flink.transaction_seconds or _longest_seconds(config.kafka):
        return seconds
    print(
        f"Kafka at {config.kafka.servers} did not tell its {_MAXIMUM}, so transactions get "
        f"{USUAL_SECONDS:.0f} seconds. Set flink.transaction_seconds to change that.",
        file=sys.stderr,
    )
    return USUAL_SECONDS


def commit(admin: KafkaAdminClient, transaction: Transaction, report: Callable[[str], None]) -> None:
    """Do what resuming its job would have done. A new job would abort it, and its answers with it."""
    try:
        [found] = admin.describe_transactions([transaction.id]).values()
    except TransactionalIdNotFoundError:
        return
    if found.producer_id != transaction.producer:
        return
    # Ids are used again, each time with a higher epoch. An abort by the broker raises the epoch too.
    if (found.state, found.producer_epoch) == (TransactionState.COMPLETE_ABORT, transaction.epoch + 1):
        report("Kafka has aborted the last transaction of the exported job, so its last answers are lost.")
    elif (found.state, found.producer_epoch) == (TransactionState.ONGOING, transaction.epoch):
        request = EndTxnRequest(
            transactional_id=transaction.id,
            producer_id=transaction.producer,
            producer_epoch=transaction.epoch,
            committed=True,
            max_version=3,
        )

        async def send() -> int:  # kafka-python's producer can end only a transaction that it began.
            return int((await admin._manager.send(request, node_id=found.coordinator_id)).error_code)

        if code := admin._manager.run(send):
            raise for_code(code)(f"cannot commit {transaction.id}")


def _longest_seconds(kafka: KafkaConfig) -> float | None:
    """Any broker may come to coordinate a transaction, so the lowest maximum counts."""
    try:
        with KafkaAdminClient(**kafka.client_settings(), request_timeout_ms=10_000) as admin:
            brokers = [str(broker["broker_id"]) for broker in admin.describe_cluster()["brokers"]]
            resources = [ConfigResource("BROKER", broker, [_MAXIMUM]) for broker in brokers]
            described = admin.describe_configs(resources, config_filter="all")["broker"]
    except (KafkaError, NearcastError, OSError):  # Under `flink run`, only the cluster needs to reach Kafka.
        return None
    # A broker that refuses to be asked answers with no settings.
    limits = [settings.get(_MAXIMUM, {}).get("value") for settings in described.values()]
    return min(map(int, limits)) / 1000 if all(limits) else None
