"""A Flink cluster through its REST API."""

import contextlib
import re
import time
from collections.abc import Callable
from typing import Any
from urllib.parse import urlsplit

import requests

from schemas.errors import NearcastError

ENDED = ("FINISHED", "CANCELED", "FAILED")
_SINK = "records["  # Part of the name that Flink gives it.
_POLL_SECONDS = 0.1
_FETCH_SECONDS = 0.5  # Flink answers with the metrics that it has, and only then fetches new ones.


class Flink:
    def __init__(self, url: str) -> None:
        self.url = (url if "://" in url else f"http://{url}").rstrip("/")
        try:
            parts = urlsplit(self.url)
            self.tls, self.host = parts.scheme == "https", parts.hostname or ""
            self.port = parts.port or (443 if self.tls else 80)
        except ValueError as error:
            raise NearcastError(f"{url} is not a URL: {error}") from None
        self._session = requests.Session()
        self._session.trust_env = False  # Flink's own client knows no proxy either.

    def call(self, path: str, method: str = "GET", body: dict[str, Any] | None = None) -> Any:
        try:
            response = self._session.request(method, self.url + path, json=body, timeout=5)
            content = response.json()
        except requests.RequestException:
            raise NearcastError(
                f"no Flink cluster answers at {self.url}: start one, or check --flink"
            ) from None
        if not response.ok:
            raise NearcastError(f"Flink at {self.url} refused {path}: {reason(' '.join(content['errors']))}")
        return content

    def answers(self) -> bool:
        try:
            return "slots-total" in self.call("/overview")
        except NearcastError:
            return False

    def find(self, name: str) -> "Job | None":
        """The job of this name that has not ended."""
        jobs = self.call("/jobs/overview")["jobs"]
        return next(
            (Job(self, j["jid"]) for j in jobs if j["name"] == name and j["state"] not in ENDED), None
        )


class Job:
    def __init__(self, cluster: Flink, job_id: str) -> None:
        self.id = job_id
        self._cluster = cluster
        self._failed_ms = 0

    def call(self, path: str = "", method: str = "GET", body: dict[str, Any] | None = None) -> Any:
        return self._cluster.call(f"/jobs/{self.id}{path}", method, body)

    def state(self) -> str:
        return str(self.call("/status")["status"])

    def new_failures(self) -> list[str]:
        """Why the job has restarted since this was last asked, oldest first."""
        entries = self.call("/exceptions")["exceptionHistory"]["entries"]
        fresh = sorted((e["timestamp"], e["stacktrace"]) for e in entries if e["timestamp"] > self._failed_ms)
        self._failed_ms = fresh[-1][0] if fresh else self._failed_ms
        return [reason(trace) for _, trace in fresh]

    def last_checkpoint(self) -> int:
        """The number of the last that completed, or 0."""
        return int((self.call("/checkpoints")["latest"]["completed"] or {"id": 0})["id"])

    def ask_for_checkpoint(self) -> None:
        """Start one, unless one is under way."""
        if not self.call("/checkpoints")["counts"]["in_progress"]:
            self.call("/checkpoints", "POST", {})

    def progress(self) -> tuple[int, int]:
        """Grows with each checkpoint, and with output while a checkpoint waits behind long answers."""
        sinks = (vertex for vertex in self.call()["vertices"] if _SINK in vertex["name"])
        return self.last_checkpoint(), sum(vertex["metrics"]["read-records"] for vertex in sinks)

    def gauges(self, operator: str, *names: str, seconds: float = 5) -> list[int] | None:
        """Nearcast's gauges of an operator with one subtask, or None if it does not report them."""
        vertex = next((each["id"] for each in self.call()["vertices"] if each["name"] == operator), None)
        ids = [f"0.{operator}.nearcast.{name}" for name in names]
        deadline = time.monotonic() + seconds
        while vertex and time.monotonic() < deadline:
            time.sleep(_FETCH_SECONDS)
            found = {
                m["id"]: m["value"] for m in self.call(f"/vertices/{vertex}/metrics?get={','.join(ids)}")
            }
            if len(found) == len(ids):
                return [int(found[each]) for each in ids]
        return None

    def wait_until_ready(self, seconds: float = 900) -> None:
        """Wait until every stage has restored its state and learned the log, or raise why it cannot.

        A checkpoint passes an operator only after all that was sent to it before.
        """

        def reached() -> bool:
            stages = [vertex for vertex in self.call()["vertices"] if not vertex["name"].startswith("Source")]
            return bool(stages) and all(
                vertex["metrics"]["read-records"] for vertex in stages if _SINK not in vertex["name"]
            )

        self._wait(reached, seconds)
        self._wait(lambda: self.gauges("order", "replaying") != [1], seconds)
        self.wait_for_checkpoint(seconds)

    def wait_for_checkpoint(self, seconds: float) -> None:
        """Wait until a checkpoint that starts after this call is complete."""
        started = max((entry["id"] for entry in self.call("/checkpoints")["history"]), default=0)

        def is_complete() -> bool:
            if self.last_checkpoint() > started:
                return True
            with contextlib.suppress(NearcastError):  # If the job has failed, `_wait` says why.
                self.ask_for_checkpoint()
            return False

        self._wait(is_complete, seconds)

    def stop(self, directory: str | None, seconds: float = 900) -> str:
        """Commit all answers so far, save the state and end. Return the savepoint's URI."""
        body = {"drain": False, "formatType": "CANONICAL", "targetDirectory": directory}
        path = f"/savepoints/{self.call('/stop', 'POST', body)['request-id']}"
        deadline = time.monotonic() + seconds
        while not (result := self.call(path).get("operation")):
            if time.monotonic() > deadline:
                raise NearcastError(f"the savepoint is still being written: see {self._cluster.url}")
            time.sleep(_POLL_SECONDS)
        if "location" not in result:
            raise NearcastError(f"no savepoint was taken: {reason(result['failure-cause']['stack-trace'])}")
        return str(result["location"])

    def cancel(self) -> None:
        self.call("?mode=cancel", "PATCH")

    def _wait(self, done: Callable[[], bool], seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while not done():
            if failures := self.new_failures():
                raise NearcastError(failures[0])
            if self.state() in ENDED or time.monotonic() > deadline:
                raise NearcastError(f"the job did not start: see {self._cluster.url}")
            time.sleep(_POLL_SECONDS)


def reason(trace: str) -> str:
    """The line of a stack trace that says most: our own message, else Python's, else Java's root cause."""
    for pattern in r"(?:NearcastError|^nearcast): (.*)", r"^(\w+Error: .*)", r"Caused by: (.*)":
        if lines := re.findall(pattern, trace, re.MULTILINE):
            return str(lines[-1])[:600]
    return trace.strip().partition("\n")[0][:600]
