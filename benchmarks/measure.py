"""Runs a command as a whole process, and makes the streams to run it on."""

import gzip
import json
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np

from jobs.synthetic.stream import Scenario, generate
from operators.runtime.stage import Stage

NEARCAST = Path(sys.executable).with_name("nearcast")
_PAGE = 1 << 12


def process(*command: Any, one_core: bool = True) -> dict[str, Any]:
    """Wall time, CPU time, peak memory and the standard output of a command."""
    cores = sorted(os.sched_getaffinity(0))[: 1 if one_core else None]
    started = time.perf_counter()
    with subprocess.Popen(
        list(map(str, command)), stdout=subprocess.PIPE, preexec_fn=lambda: os.sched_setaffinity(0, cores)
    ) as child:
        output = child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise RuntimeError(f"{command} failed")
    return {
        "seconds": round(time.perf_counter() - started, 2),
        "cpu_seconds": round(usage.ru_utime + usage.ru_stime, 2),
        "peak_mib": usage.ru_maxrss >> 10,
        "output": output,
    }


def nearcast(*arguments: Any, one_core: bool = True) -> dict[str, Any]:
    result = process(NEARCAST, *arguments, one_core=one_core)
    del result["output"]
    return result


def stored_mib(stage: Stage) -> int:
    """The pages of a lane's state that are not all zero."""
    pages = 0
    for array in stage.arrays().values():
        content = array.reshape(-1).view(np.uint8)
        whole = content[: len(content) // _PAGE * _PAGE].view(np.uint64).reshape(-1, _PAGE // 8)
        pages += np.count_nonzero(whole.max(axis=1))
    return int(pages) * _PAGE >> 20


def synthetic(folder: Path, events: int, **options: Any) -> Path:
    path = folder / "-".join(["synthetic", str(events), *(f"{k}={v}" for k, v in options.items())])
    path = path.with_name(path.name + ".jsonl")
    if not path.exists():
        with path.open("wb") as file:
            file.writelines(generate(Scenario(events=events, **options)))
    return path


def repeated(folder: Path, source: Path, events: int) -> Path:
    """A real stream of native events, played again and again with fresh users and posts."""
    with gzip.open(source) as lines:
        original = [json.loads(line) for line in lines]
    span, path = original[-1]["time"] - original[0]["time"] + 1, folder / "repeated.jsonl"
    with path.open("w") as file:
        for number in range(events):
            turn, at = divmod(number, len(original))
            event = original[at]
            fresh = {
                field: f"{event[field]}.{turn}"
                for field in ("id", "user", "post", "target")
                if field in event
            }
            print(json.dumps(event | fresh | {"time": event["time"] + turn * span}), file=file)
    return path
