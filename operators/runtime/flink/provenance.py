"""What a job notes of itself in its state, so that an export needs no one to repeat it."""

from typing import Any

import msgspec

from operators.runtime.journal import Store
from schemas.config import Config

_KEY = "provenance"
_LOCAL = ("kafka", "flink", "regions", "graph")  # Addresses and paths mean nothing elsewhere.


class Provenance(msgspec.Struct):
    settings: dict[str, Any]  # An export replays the log under these.
    topics: tuple[str, ...]
    cluster: str | None  # The id of the Kafka cluster.


def write(store: Store, config: Config, cluster: str | None) -> None:
    settings = {name: value for name, value in msgspec.to_builtins(config).items() if name not in _LOCAL}
    store.put(_KEY, msgspec.msgpack.encode(Provenance(settings, config.kafka.topics.input, cluster)))


def read(store: Store) -> Provenance | None:
    """None if the job has not processed anything yet, or if its state has format 1."""
    stored = store.get(_KEY)
    return msgspec.msgpack.decode(stored, type=Provenance) if stored else None
