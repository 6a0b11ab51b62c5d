"""What `nearcast up` costs while its topic is quiet, and how soon it then answers a lone event."""

import contextlib
import subprocess
import tempfile
import time
from typing import Any

import psutil

from benchmarks import stack
from benchmarks.measure import NEARCAST
from jobs.synthetic.stream import Scenario, generate
from nearcast.stack.java import LOOPBACK, claim_port
from schemas.deployment import KafkaConfig

EVENTS = 20_000
LONE_EVENTS = 3


def run(settle_seconds: float = 40, seconds: float = 60) -> dict[str, Any]:
    """The stack answers some events and is left alone for `settle_seconds`. Then the clock runs."""
    port = claim_port()
    kafka, records = (
        KafkaConfig(f"{LOOPBACK}:{port}"),
        b"".join(generate(Scenario(events=EVENTS))).splitlines(),
    )
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen([NEARCAST, "up", "--port", str(port)], cwd=folder, stdout=subprocess.PIPE) as up,
        contextlib.ExitStack() as cleanup,
    ):
        cleanup.callback(up.terminate)
        if not up.stdout.readline().startswith(b"ready"):
            raise RuntimeError("the stack did not start")
        stack.publish(kafka, records)
        stack.wait_for_output(kafka, stack.answers(records))
        time.sleep(settle_seconds)
        parts = stack.parts(psutil.Process(up.pid)) | {"up": [psutil.Process(up.pid)]}
        before = stack.cpu_seconds(parts)
        time.sleep(seconds)
        shares = {
            name: (now - before[name]) / seconds * 100 for name, now in stack.cpu_seconds(parts).items()
        }
        return {
            "percent_of_a_core": round(sum(shares.values()), 1),
            "by_process": {name: round(share, 1) for name, share in shares.items()},
            "slowest_lone_event_seconds": {
                isolation: round(
                    max(stack.lone_event_seconds(kafka, isolation) for _ in range(LONE_EVENTS)), 2
                )
                for isolation in ("read_uncommitted", "read_committed")
            },
        }
