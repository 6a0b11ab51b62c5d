"""Sixteen lanes against one: `replay` as a whole process, and each lane's own time and state."""

import multiprocessing
import time
from pathlib import Path
from typing import Any

from benchmarks.measure import nearcast, stored_mib, synthetic
from jobs.files.merge_sort import ordered_events
from jobs.files.reading import read_records
from jobs.replay import Pipeline
from operators.regions.tree import load_tree
from operators.runtime.stage import Batch, Stage
from schemas.config import load_config

LANES = 16
SKEWS: dict[str, dict[str, Any]] = {
    "90% in one city": {"hotspot": 0.9},
    "no locations": {"located": 0.0},
    "one viral post": {"viral": 0.5},
}


class _Timed(Stage):
    def __init__(self, stage: Stage) -> None:
        self.stage, self.seconds = stage, 0.0

    def process(self, inputs: list[Batch]) -> list[Batch]:
        started = time.thread_time()
        outputs = self.stage.process(inputs)
        self.seconds += time.thread_time() - started
        return outputs


def run(folder: Path, events: int, **skew: Any) -> dict[str, Any]:
    stream = synthetic(folder, events, users=events // 5, **skew)
    one, many = (_measure(stream, events, lanes) for lanes in (1, LANES))
    steps = many["steps"].values()
    return {
        "1 lane": one,
        f"{LANES} lanes": many,
        "cpu_ratio": round(many["cpu_seconds"] / one["cpu_seconds"], 2),
        "memory_ratio": round(many["peak_mib"] / one["peak_mib"], 2),
        "largest_state_ratio": round(_most(many, "largest_mib") / _most(one, "largest_mib"), 2),
        "busiest_microseconds": _most(many, "busiest_microseconds"),
        "times_a_fair_share": max(step["times_a_fair_share"] for step in steps),
    }


def _most(run: dict[str, Any], figure: str) -> Any:
    return max(step[figure] for step in run["steps"].values())


def _measure(stream: Path, events: int, lanes: int) -> dict[str, Any]:
    """One child runs the command. A second times every lane, for which it has to reach inside."""
    settings = stream.with_name("lanes.toml")
    settings.write_text(f"lanes = {lanes}")
    whole = nearcast("replay", stream, "--config", settings, "--output", "/dev/null")
    with multiprocessing.get_context("fork").Pool(1) as pool:
        return whole | {"steps": pool.apply(_steps, (stream, events, lanes))}


def _steps(stream: Path, events: int, lanes: int) -> dict[str, Any]:
    tree = load_tree(None)
    batches = list(ordered_events(read_records([stream], {}, lambda _: None), tree, lambda *_: None))
    next(Pipeline(load_config(), tree).run(batches[0], 10))  # Loads the kernels.
    pipeline = Pipeline(load_config(lanes=lanes), tree)
    timed = {name: [*map(_Timed, stages)] for name, stages in pipeline.stages.items()}
    pipeline.stages.update(timed)
    for batch in batches:
        for _ in pipeline.run(batch):
            pass
    results = {}
    for name, each in timed.items():
        costs = [lane.seconds / events * 1e6 for lane in each]
        results[name] = {
            "microseconds": round(sum(costs), 2),
            "busiest_microseconds": round(max(costs), 2),
            "times_a_fair_share": round(max(costs) * len(costs) / sum(costs), 2),
            "largest_mib": max(stored_mib(lane.stage) for lane in each),
        }
    return results
