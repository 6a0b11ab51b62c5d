"""`replay` as a whole process on one core: beside Alpenglow, as the stream grows, and at start-up."""

import json
from pathlib import Path
from typing import Any

from benchmarks.measure import nearcast, process, synthetic

_PEER = Path(__file__).with_name("alpenglow_peer.py")


def beside_alpenglow(stream: Path, model: str, python: Path | None) -> dict[str, Any]:
    """Compares top-100 lists a second. Alpenglow makes one for each hashtag use, and is timed without I/O."""
    output = stream.with_name("answers.jsonl")
    command = "replay", stream, "--model", model, "--lists", "hashtags", "--k", 100, "--output"
    ours, unwritten = nearcast(*command, output), nearcast(*command, "/dev/null")
    with output.open("rb") as answers:
        ours["lists_per_second"] = round(sum(1 for _ in answers) / ours["seconds"])
    output.unlink()
    ours["seconds_without_a_file"] = unwritten["seconds"]
    if python is None:
        return {"nearcast": ours}
    peer = process(python, _PEER, "factor" if model == "factor" else "popularity", stream)
    peer |= json.loads(peer.pop("output"))
    peer["lists_per_second"] = round(peer["lists"] / peer["experiment_seconds"])
    ratio = ours["lists_per_second"] / peer["lists_per_second"]
    return {
        "nearcast": ours,
        "alpenglow": peer,
        "ratio": round(ratio, 2),
        "ratio_without_a_file": round(ratio * ours["seconds"] / unwritten["seconds"], 2),
    }


def start_up(folder: Path) -> dict[str, Any]:
    ten = synthetic(folder, 10)
    runs = {"help": ["--help"], "ten_events": ["replay", ten]}
    return {
        name: min((nearcast(*run) for _ in range(3)), key=lambda r: r["seconds"])
        for name, run in runs.items()
    }


def scaling(folder: Path, events: int) -> dict[str, Any]:
    """The default configuration's cost an event, without start-up, against a base of `events` events."""
    cases: dict[str, dict[str, Any]] = {
        "base": {},
        "10x events": {"events": 10 * events},
        "10x users": {"users": 100_000, "rate": 1.16},  # The same rate as the base.
        "10x hashtags": {"hashtags": 50_000},
        "10x regions": {"places": 2000},
        "90% in one city": {"hotspot": 0.9},
        "no locations": {"located": 0.0},
        "one viral post": {"viral": 0.5},
    }
    idle, results = start_up(folder)["ten_events"]["cpu_seconds"], {}
    for name, options in cases.items():
        options = {"events": events} | options
        run = nearcast("replay", synthetic(folder, **options), "--output", "/dev/null")
        cost = (run["cpu_seconds"] - idle) / options["events"] * 1e6
        results[name] = {"cpu_microseconds": round(cost, 1), "peak_mib": run["peak_mib"]}
        results[name]["of_base"] = round(cost / results["base"]["cpu_microseconds"], 2)
    return results
