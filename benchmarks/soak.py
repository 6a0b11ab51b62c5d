"""Ever new users and hashtags, in process: do memory, stored state and speed level off?"""

import time
from collections.abc import Iterator
from typing import Any

import psutil

from benchmarks.measure import stored_mib
from jobs.files.merge_sort import in_order
from jobs.replay import Pipeline
from jobs.synthetic.stream import Scenario, generate
from operators.ingest.decoding import Ingest
from operators.regions.tree import load_tree
from schemas.config import Capacity, load_config


def churning(events: int) -> Iterator[bytes]:
    return generate(Scenario(events=events, users=30_000, churn=True, rate=100))


def reduced_capacity(share_of_default: int) -> dict[str, int]:
    """Capacities are a share of the defaults, so that every table fills early in the run."""
    return {name: getattr(Capacity(), name) // share_of_default for name in Capacity.__struct_fields__}


def run(events: int, share_of_default: int = 20) -> dict[str, Any]:
    capacity = reduced_capacity(share_of_default)
    tree = load_tree(None)
    pipeline, ingest = Pipeline(load_config(capacity=capacity), tree), Ingest(tree)
    readings, done, since, spent = {}, 0, 0, 0.0
    for chunk in churning(events):
        started = time.process_time()
        for batch in in_order([ingest.decode(chunk.splitlines()).events]):
            done += len(batch.rows)
            for _ in pipeline.run(batch):
                pass
        spent += time.process_time() - started
        if done >= (len(readings) + 1) * events // 10:
            metrics = pipeline.stages["history"][0].metrics()
            readings[done] = {
                "events_per_cpu_second": round((done - since) / spent),
                "memory_mib": psutil.Process().memory_info().rss >> 20,
                "stored_mib": sum(stored_mib(lane) for lanes in pipeline.stages.values() for lane in lanes),
                "evicted": [int(metrics[f"evicted_{name}_total"]) for name in ("users", "hashtags", "posts")],
            }
            since, spent = done, 0.0
    return {"capacity": capacity, "after_events": readings}
