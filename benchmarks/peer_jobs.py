"""The job that Nearcast's is measured beside: `flink run -py peer_jobs.py --config FILE`."""

import json
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pyflink.common import Configuration, SimpleStringSchema, Types, WatermarkStrategy
from pyflink.datastream import KeyedProcessFunction, RuntimeContext, StreamExecutionEnvironment
from pyflink.datastream.connectors import DeliveryGuarantee, kafka
from pyflink.datastream.state import ValueStateDescriptor

from jobs.flink import loopback
from jobs.jars import job_jars
from schemas.config import Config, load_config


class Count(KeyedProcessFunction):
    def open(self, runtime_context: RuntimeContext) -> None:
        self._count = runtime_context.get_state(ValueStateDescriptor("count", Types.LONG()))

    def process_element(self, value: str, ctx: Any) -> Iterator[str]:
        count = (self._count.value() or 0) + 1
        self._count.update(count)
        yield f"{value} {count}"


def counter(config: Config) -> None:
    """Count hashtags record by record, as PyFlink's documentation would. `flink.options` tune it."""
    settings = Configuration().set_string("execution.checkpointing.dir", config.flink.checkpoints)
    env = StreamExecutionEnvironment.get_execution_environment(settings)
    env.set_parallelism(config.flink.parallelism).enable_checkpointing(
        round(config.flink.checkpoint_seconds * 1000)
    )
    env.set_python_executable(sys.executable)
    env.add_jars(*(jar.as_uri() for jar in job_jars()))
    source = (
        kafka.KafkaSource.builder()
        .set_bootstrap_servers(config.kafka.servers)
        .set_topics(*config.kafka.topics.input)
        .set_property("isolation.level", "read_committed")
        .set_value_only_deserializer(SimpleStringSchema())
    )
    records = (
        kafka.KafkaRecordSerializationSchema.builder()
        .set_topic(config.kafka.topics.recommendations)
        .set_value_serialization_schema(SimpleStringSchema())
    )
    sink = (
        kafka.KafkaSink.builder()
        .set_bootstrap_servers(config.kafka.servers)
        .set_record_serializer(records.build())
        .set_delivery_guarantee(DeliveryGuarantee.EXACTLY_ONCE)
        .set_transactional_id_prefix("counter")
        .set_property("batch.size", str(1 << 18))
        .set_property("linger.ms", "50")
    )
    (
        env.from_source(source.build(), WatermarkStrategy.no_watermarks(), "events")
        .flat_map(lambda record: json.loads(record).get("hashtags", ()), Types.STRING())
        .key_by(lambda hashtag: hashtag, Types.STRING())
        .process(Count(), Types.STRING())
        .sink_to(sink.build())
    )
    with tempfile.TemporaryDirectory() as scratch:
        loopback.bind_workers(env, Path(scratch))  # The local stack refuses a job without it.
        env.execute_async(config.flink.name)


if __name__ == "__main__":
    counter(load_config(Path(sys.argv[-1])))
