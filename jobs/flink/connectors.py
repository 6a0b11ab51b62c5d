"""Both ends of the job, in SQL: per-record work stays in the JVM, and Python sees only batches."""

import itertools
import time
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from py4j.java_gateway import get_java_class
from pyflink.common import Types
from pyflink.datastream import DataStream
from pyflink.java_gateway import get_gateway
from pyflink.table import DataTypes, Schema, StreamTableEnvironment, TableDescriptor
from pyflink.table.udf import udf

from jobs.flink.handover import Offset
from jobs.flink.transactions import id_prefix, timeout_seconds
from operators.runtime.flink.hosts import BYTES
from operators.runtime.flink.ingest import FILLER, PULSE, IngestFunction, QueriesFunction
from operators.runtime.flink.lane_keys import lane_keys
from operators.runtime.flink.offsets import first_partition
from operators.runtime.lane import QUIET_PULSE_SECONDS
from schemas.config import Config
from schemas.deployment import KafkaConfig
from schemas.errors import NearcastError

_SHADED = "org.apache.flink.kafka.shaded.org.apache.kafka.common"
_ROW_BYTES = 1024
_START_SECONDS = 30
_ORDER_KEY = lane_keys(1)[0]


def declare_input(tables: StreamTableEnvironment, config: Config) -> None:
    """The table `events`."""
    options = {"topic": ";".join(config.kafka.topics.input), "scan.startup.mode": "earliest-offset"}
    _declare_source(tables, config, "events", options)


def _declare_source(
    tables: StreamTableEnvironment, config: Config, name: str, own: Mapping[str, str]
) -> None:
    """Values are bytes, so that no record can fail in the JVM."""
    schema = (
        Schema.new_builder()
        .column("value", "BYTES")
        .column_by_metadata("topic", "STRING", is_virtual=True)
        .column_by_metadata("partition", "INT", is_virtual=True)
        .column_by_metadata("offset", "BIGINT", is_virtual=True)
        .column_by_metadata("timestamp", "TIMESTAMP(3)", is_virtual=True)
    )
    options = {
        **own,
        "scan.topic-partition-discovery.interval": "10 s",
        "properties.group.id": config.flink.name,
        "properties.isolation.level": "read_committed",
        "properties.fetch.max.wait.ms": "5000",  # Only on a quiet topic: a record ends the wait.
        "properties.max.poll.records": "64",  # A poll unpacks this many, and each may be a megabyte.
    }
    tables.create_temporary_table(name, _kafka_table(config.kafka, schema, options))


def start_at(source: Any, offsets: Iterable[Offset]) -> None:
    """Set where the planned KafkaSource starts in a new job. SQL can name offsets in only one topic."""
    jvm = get_gateway().jvm
    starts = jvm.org.apache.flink.python.util.HashMapWrapper(None, get_java_class(jvm.Long))
    for topic, partition, offset in offsets:
        starts.put(getattr(jvm, f"{_SHADED}.TopicPartition")(topic, partition), offset)
    field = source.getClass().getDeclaredField("startingOffsetsInitializer")
    field.setAccessible(True)
    initializers = jvm.org.apache.flink.connector.kafka.source.enumerator.initializer.OffsetsInitializer
    field.set(source, initializers.offsets(starts.asMap()))


def arrivals(tables: StreamTableEnvironment, config: Config, regions: str | None) -> DataStream:
    """Rows of the order stage's key and an `Arrival`."""
    declare_input(tables, config)
    tables.execute_sql(
        f"""CREATE TEMPORARY TABLE pulses (beat BIGINT)
        WITH ('connector' = 'datagen', 'rows-per-second' = '{config.flink.parallelism}')"""
    )
    *others, last = config.kafka.topics.input
    cases = " ".join(f"WHEN '{topic}' THEN {first_partition(topic)}" for topic in others)
    first = f"CASE topic {cases} ELSE {first_partition(last)} END" if others else first_partition(last)
    pulses = f"SELECT {_ORDER_KEY}, CAST(X'{PULSE.hex()}' AS BYTES) FROM pulses"
    # The source cannot be slower than one a second, and each pulse costs an idle job a call of Python.
    starting = f"UNIX_TIMESTAMP() < {int(time.time()) + _START_SECONDS}"
    pulses += f" WHERE {starting} OR MOD(UNIX_TIMESTAMP(), {QUIET_PULSE_SECONDS:.0f} / 2) = 0"
    batches = _in_batches(tables, "events", IngestFunction(regions), str(first))
    return _rows(tables, batches).union(_rows(tables, pulses))


def queries(tables: StreamTableEnvironment, config: Config, regions: str | None) -> DataStream:
    """As `arrivals`. They have a source of their own, so that no backlog holds them up."""
    options = {
        "topic": config.kafka.topics.queries,
        "scan.startup.mode": "group-offsets",  # A new job does not answer its predecessor's again.
        "properties.auto.offset.reset": "earliest",
    }
    _declare_source(tables, config, "queries", options)
    return _rows(tables, _in_batches(tables, "queries", QueriesFunction(regions), "0"))


def _in_batches(tables: StreamTableEnvironment, table: str, function: IngestFunction, first: str) -> str:
    """`first` is the number of a record's partition 0."""
    name = f"ingest_{table}"
    tables.create_temporary_function(name, udf(function, result_type=DataTypes.BYTES(), func_type="pandas"))
    stamp = "EXTRACT(EPOCH FROM `timestamp`) * 1000 + EXTRACT(MILLISECOND FROM `timestamp`)"
    # Flink ends a batch only by its number of rows. So a record brings an empty row along for each
    # _ROW_BYTES of its size, which bounds the bytes of a batch as well.
    size = "COALESCE(CHAR_LENGTH(DECODE(`value`, 'ISO-8859-1')), 0)"
    many = f"SPLIT(REPEAT(',', {size} / {_ROW_BYTES}) || 'record', ',')"
    is_small = f"CAST(`value` AS VARBINARY({_ROW_BYTES})) = `value`"  # Far cheaper than the size.
    marks = f"CASE WHEN {is_small} THEN ARRAY['record'] ELSE {many} END"
    padded = f"{table} CROSS JOIN UNNEST({marks}) AS marks (mark)"
    value = "CASE mark WHEN 'record' THEN `value` END"
    partition = f"CASE mark WHEN 'record' THEN CAST({first} AS BIGINT) + `partition` ELSE {FILLER} END"
    batches = f"SELECT {name}({value}, {partition}, `offset`, {stamp}) AS arrival FROM {padded}"
    return f"SELECT {_ORDER_KEY}, arrival FROM ({batches}) WHERE arrival IS NOT NULL"


def _rows(tables: StreamTableEnvironment, query: str) -> DataStream:
    return tables.to_append_stream(tables.sql_query(query), Types.ROW([Types.INT(), BYTES]))


def declare_output(tables: StreamTableEnvironment, config: Config) -> None:
    """The table `records`. One transaction a checkpoint covers all output topics."""
    schema = (
        Schema.new_builder()
        .column("key", "BYTES")
        .column("value", "BYTES")
        .column_by_metadata("topic", "STRING")
    )
    options = {
        "topic": ";".join(config.kafka.topics.outputs),
        "key.format": "raw",
        "key.fields": "key",
        "value.fields-include": "EXCEPT_KEY",
        "sink.delivery-guarantee": "exactly-once",
        "sink.transactional-id-prefix": id_prefix(config),
        "sink.transaction-naming-strategy": "POOLING",  # The default leaves the broker an id a checkpoint.
        "properties.transaction.timeout.ms": str(round(timeout_seconds(config) * 1000)),
        "properties.batch.size": str(1 << 18),
        "properties.linger.ms": "2",
    }
    tables.create_temporary_table("records", _kafka_table(config.kafka, schema, options))


def write(tables: StreamTableEnvironment, config: Config, batches: DataStream) -> None:
    """Send each record of a stream of RECORDS to its topic."""
    declare_output(tables, config)
    tables.create_temporary_view("batches", batches)
    statements = tables.create_statement_set()
    statements.add_insert_sql(
        """INSERT INTO records SELECT NULLIF(`key`, X''), `value`, topic
        FROM batches CROSS JOIN UNNEST(pairs) AS pair (`key`, `value`)"""
    )
    statements.attach_as_datastream()


def _kafka_table(kafka: KafkaConfig, schema: Schema.Builder, options: Mapping[str, str]) -> TableDescriptor:
    table = TableDescriptor.for_connector("kafka").schema(schema.build()).option("value.format", "raw")
    connection = ((f"properties.{key}", value) for key, value in _connection(kafka).items())
    for key, value in itertools.chain(connection, options.items()):
        table.option(key, value)
    return table.build()


def _connection(kafka: KafkaConfig) -> dict[str, str]:
    """No secret is in the job: each Kafka client reads password and key from files on its own machine."""
    properties = {"bootstrap.servers": kafka.servers, "security.protocol": kafka.protocol}
    if kafka.ca_file:
        certificates = Path(kafka.ca_file).read_text()
        if "PRIVATE KEY-----" in certificates:
            raise NearcastError("kafka.ca_file travels with the job, so it may not hold a private key")
        properties |= {"ssl.truststore.type": "PEM", "ssl.truststore.certificates": certificates}
    if kafka.username or kafka.key_file:
        properties |= {
            "config.providers": "files",
            "config.providers.files.class": f"{_SHADED}.config.provider.DirectoryConfigProvider",
        }
    if kafka.cert_file and kafka.key_file:
        properties |= {
            "ssl.keystore.type": "PEM",
            "ssl.keystore.certificate.chain": _content_of(kafka.cert_file),
            "ssl.keystore.key": _content_of(kafka.key_file),
        }
    if kafka.username:
        module = "plain.PlainLoginModule" if kafka.mechanism == "PLAIN" else "scram.ScramLoginModule"
        if not kafka.password_file:
            raise NearcastError(
                "the job reads its Kafka password from a file, since Flink logs its environment: "
                "set kafka.password_file to a path that the JobManager and the TaskManagers have"
            )
        # A line feed closes the string as a quote would, so the file may end with one or not.
        credentials = f'username="{kafka.username}" password="{_content_of(kafka.password_file)}\n'
        properties |= {
            "sasl.mechanism": kafka.mechanism,
            "sasl.jaas.config": f"{_SHADED}.security.{module} required {credentials};",
        }
    return properties


def _content_of(path: str) -> str:
    """A placeholder that Kafka's client fills in."""
    folder, _, name = path.rpartition("/")
    return f"${{files:{folder or '/'}:{name}}}"
