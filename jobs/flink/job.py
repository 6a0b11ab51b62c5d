"""Builds the Flink job from the steps of the topology, and submits it."""

import functools
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from pyflink.common import Configuration, Types
from pyflink.datastream import DataStream, KeyedStream, OutputTag, StreamExecutionEnvironment
from pyflink.java_gateway import get_gateway
from pyflink.table import StreamTableEnvironment
from pyflink.util.java_utils import get_j_env_configuration

from jobs import topology
from jobs.flink import connectors, loopback, shipping
from jobs.flink.inheritance import Inheritance
from jobs.flink.start import COLD, Start
from jobs.topology import Steps
from operators.regions.tree import load_tree
from operators.runtime.flink import pacing
from operators.runtime.flink.hosts import MESSAGE, RECORDS, REJECTED, TRENDS, LaneHost
from operators.runtime.flink.lane_keys import MAX_PARALLELISM
from operators.runtime.flink.order_host import OrderHost
from operators.runtime.journal import Journal
from operators.runtime.stage import Stage
from schemas.config import Config, override
from schemas.deployment import FlinkConfig

_TUNING = {
    "state.backend.type": "rocksdb",
    # Journals compress for themselves, and write each key once. Levelled compaction would rewrite
    # a whole log every few checkpoints.
    "state.backend.rocksdb.compression.per.level": "NO_COMPRESSION",
    "state.backend.rocksdb.compaction.style": "UNIVERSAL",
    "execution.checkpointing.incremental": "true",
    "execution.checkpointing.externalized-checkpoint-retention": "RETAIN_ON_CANCELLATION",
    "execution.checkpointing.tolerable-failed-checkpoints": "3",
    "restart-strategy.type": "exponential-delay",
    "restart-strategy.exponential-delay.max-backoff": "30 s",
    "execution.buffer-timeout.interval": "0",  # Flush after each record, with no thread that polls.
    "pipeline.object-reuse": "true",
    "python.map-state.read-cache-size": "0",
    "python.map-state.write-cache-size": "16",  # Writes go to the JVM as one message, this many at a time.
}
_BATCH_RECORDS = pacing.shortened(topology.TICK_EVENTS)
_INGEST_TUNING = {
    "python.fn-execution.bundle.size": str(_BATCH_RECORDS),
    "python.fn-execution.arrow.batch.size": str(_BATCH_RECORDS),
    "python.fn-execution.bundle.time": "50",  # How long records wait to fill a batch.
}
_QUERIES_TUNING = {"python.fn-execution.bundle.time": "25"}  # Its timer also runs while the job is idle.
_HOST_TUNING = {
    "python.fn-execution.bundle.size": "1",  # A record is a whole batch: send its results on at once.
    "python.fn-execution.bundle.time": "10000",  # So no bundle waits for this timer, which only costs.
}
_REQUIRED = {
    "pipeline.max-parallelism": str(MAX_PARALLELISM),
    "execution.checkpointing.mode": "EXACTLY_ONCE",
    "execution.checkpointing.unaligned.enabled": "false",  # See `exchange`.
    "table.exec.legacy-cast-behaviour": "DISABLED",  # Or a cast to VARBINARY would not cut.
    "table.local-time-zone": "UTC",
}


def submit(config: Config, steps: Steps, start: Start = COLD) -> str:
    """Send the job to the cluster that `flink run` was pointed at, and return its id."""
    env = environment(config.flink, _TUNING)
    config = override(config, flink={"parallelism": env.get_parallelism()})
    with tempfile.TemporaryDirectory() as scratch:
        loopback.bind_workers(env, Path(scratch))
        _build(env, config, shipping.ship(env, config, Path(scratch), start.folder), steps, start)
        return str(env.execute_async(config.flink.name).get_job_id())


def is_resuming(flink: FlinkConfig) -> bool:
    """Whether Flink was told of a savepoint to start from, as by `flink run -s`."""
    given = get_j_env_configuration(environment(flink, {})._j_stream_execution_environment)
    return any(map(given.containsKey, ("execution.state-recovery.path", "execution.savepoint.path")))


def environment(flink: FlinkConfig, tuning: Mapping[str, str]) -> StreamExecutionEnvironment:
    env = StreamExecutionEnvironment.get_execution_environment()
    given = get_j_env_configuration(env._j_stream_execution_environment)
    options = {
        **tuning,
        "python.executable": given.getString("python.executable", shipping.PYTHON),
        "parallelism.default": str(max(flink.parallelism, env.get_parallelism())),  # As in `flink run -p`.
        "execution.checkpointing.interval": f"{round(flink.checkpoint_seconds * 1000)} ms",
        **({"execution.checkpointing.dir": flink.checkpoints} if flink.checkpoints else {}),
        **flink.options,
        **_REQUIRED,
    }
    env.configure(_configuration(options))
    return env


def _configuration(options: Mapping[str, str]) -> Configuration:
    configuration = Configuration()
    for key, value in options.items():
        configuration.set_string(key, value)
    return configuration


def _build(
    env: StreamExecutionEnvironment, config: Config, shipped: Config, steps: Steps, start: Start
) -> None:
    tree = load_tree(config.regions)
    chain = steps(config, tree)
    identity = topology.identity(config, tree) | {f"lanes of {step.name}": str(step.lanes) for step in chain}
    sql = StreamTableEnvironment.create(env)
    sql.get_config().add_configuration(_configuration(_INGEST_TUNING))
    arrivals = connectors.arrivals(sql, config, shipped.regions)
    sql.get_config().add_configuration(_configuration(_QUERIES_TUNING))
    arrivals = arrivals.union(connectors.queries(sql, config, shipped.regions))
    # Planning copies SQL's settings into the environment, where they would hold for every operator.
    sql.get_config().add_configuration(_configuration(_HOST_TUNING))

    def inheritance(step: str) -> Inheritance | None:
        return Inheritance(shipping.STATE, start.offsets, shipped, step) if start.folder else None

    order = OrderHost(shipped, identity, topology.TICK_EVENTS, chain[0].lanes, inheritance("order"))
    stream = _keyed(arrivals).process(order, MESSAGE)
    stream.name("order").uid("order").set_parallelism(1)
    rejected = _side_output(stream, REJECTED)
    widths = [step.lanes for step in chain]
    for index, step in enumerate(chain):
        restore = functools.partial(_restore, steps, shipped, index)
        host = LaneHost(shipped, identity, restore, index, widths, inheritance(step.name))
        stream = _keyed(stream).process(host, RECORDS if step is chain[-1] else MESSAGE)
        stream.name(step.name).uid(step.name).set_parallelism(min(step.lanes, config.flink.parallelism))
    connectors.write(sql, config, stream.union(_side_output(stream, TRENDS), rejected))
    for table, transformation in _connectors(env):
        transformation.setUid(table)  # SQL has no way to give ids that outlast a change of the plan.
        if table == "events" and start.offsets:
            connectors.start_at(transformation.getSource(), start.offsets)


def _restore(steps: Steps, config: Config, index: int, lane: int, journal: Journal) -> Stage:
    """Runs in a worker, which maps the tree for itself."""
    return topology.restore(config, load_tree(config.regions), index, lane, journal, steps)


def _keyed(rows: DataStream) -> KeyedStream:
    """Key rows of (key, value) in the JVM. `key_by` would spend a Python operator on making them."""
    key_type = Types.ROW([Types.INT()]).get_java_type_info()
    keyed = rows._j_data_stream.keyBy(get_gateway().jvm.KeyByKeySelector(), key_type)
    return KeyedStream(keyed, rows.get_type(), rows)


def _side_output(stream: DataStream, tag: OutputTag) -> DataStream:
    """PyFlink's `get_side_output` would add a Python operator."""
    return DataStream(stream._j_data_stream.getSideOutput(tag.get_java_output_tag()))


def _connectors(env: StreamExecutionEnvironment) -> Iterator[tuple[str, Any]]:
    """The sources and the sink in the plan, with the names of their tables."""
    for last in env._j_stream_execution_environment.getTransformations():
        for transformation in last.getTransitivePredecessors():
            table = transformation.getName().partition("[")[0].rpartition(".")[2]
            if table in ("events", "queries", "pulses", "records"):
                yield table, transformation
