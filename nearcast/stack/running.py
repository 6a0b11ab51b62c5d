"""The broker, the cluster and the job together, kept running."""

import contextlib
import fcntl
import math
import sys
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Self

import msgspec
from msgspec.structs import replace

from nearcast.client.kafka import create_topics
from nearcast.stack import committing
from nearcast.stack.broker import TRANSACTION_SECONDS, Broker
from nearcast.stack.cluster import JAVA_OPTIONS, Cluster
from nearcast.stack.directory import CHECKPOINTS, LOCK, LOGS
from nearcast.stack.endpoints import ENDPOINTS_FILE, Endpoints
from nearcast.stack.metrics import MetricsRelay
from nearcast.stack.rest import ENDED, Job
from nearcast.stack.submission import PROGRAM, submit
from nearcast.stack.succession import Succession
from schemas.config import Config
from schemas.deployment import KafkaConfig
from schemas.errors import NearcastError

STALLED_SECONDS = 120  # Beyond the interval, without progress. Then the cluster is started afresh.
_LOOK_SECONDS = 10  # Between two looks at the job.


def say(message: str) -> None:
    print(message, file=sys.stderr)


class Stack:
    """As a context manager it answers events, and restarts whatever part of it dies.

    Inside, `config.kafka` points at its broker, and `endpoints` (also in `directory/endpoints.json`)
    has all addresses. A port of 0 is any free one. The same directory resumes where it stopped.
    With `load`, a new job takes over from that folder of portable state, unless one already has.
    """

    def __init__(
        self,
        config: Config,
        directory: Path,
        port: int = 0,
        metrics_port: int = 0,
        broker_only: bool = False,
        report: Callable[[str], None] = say,
        program: Sequence[str] = PROGRAM,
        load: Path | None = None,
        task_managers: int = 1,
    ) -> None:
        self.config, self.directory = config, directory.resolve()
        self._port, self._metrics_port, self._broker_only = port, metrics_port, broker_only
        self._report, self._program, self._load = report, program, load
        self._task_managers = task_managers
        self._closing = threading.Event()
        self._next_look = 0.0
        self._failure: BaseException | None = None

    def __enter__(self) -> Self:
        with contextlib.ExitStack() as cleanup:
            self._lock(cleanup)
            (self.directory / ENDPOINTS_FILE).unlink(missing_ok=True)  # Of a stack that was killed.
            self._report("Starting Kafka" + ("" if self._broker_only else " and Flink") + " ...")
            self.broker = Broker(self.directory, self._port)
            cleanup.callback(self.broker.stop)
            self.config = self._localised()
            self.endpoints = Endpoints(self.broker.servers)
            self.broker.start()
            if not self._broker_only:
                self._start_cluster(cleanup)
            self.broker.wait()
            create_topics(self.config.kafka)
            if not self._broker_only:
                self._submit()
                cleanup.enter_context(committing.committing(self.config, lambda: self.job))
                cleanup.callback(self._commit_answers)
            (self.directory / ENDPOINTS_FILE).write_bytes(msgspec.json.encode(self.endpoints))
            cleanup.callback((self.directory / ENDPOINTS_FILE).unlink, missing_ok=True)
            self._keeper = threading.Thread(target=self._keep_running, daemon=True)
            self._keeper.start()
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        with self._cleanup:
            self._closing.set()
            self._keeper.join(5)

    def wait(self) -> None:
        """Block until the stack cannot go on, and raise why."""
        while not self._closing.wait(0.5):
            pass  # A signal that lands on another thread is handled only when this one wakes.
        if self._failure:
            raise self._failure

    def _lock(self, cleanup: contextlib.ExitStack) -> None:
        self.directory.mkdir(parents=True, exist_ok=True)
        try:
            fcntl.flock(
                cleanup.enter_context((self.directory / LOCK).open("w")), fcntl.LOCK_EX | fcntl.LOCK_NB
            )
        except BlockingIOError:
            raise NearcastError(
                f"another `nearcast up` uses {self.directory}: stop it, or give --dir"
            ) from None

    def _localised(self) -> Config:
        kafka, flink = self.config.kafka, self.config.flink
        # The job takes over the checkpoint that it resumes from, and deletes it once it has a newer one.
        options = {**flink.options, "execution.state-recovery.claim-mode": "CLAIM"}
        options = committing.flink_options(self.config) | options
        checkpoints = f"file:{self.directory / CHECKPOINTS}"  # Flink reads no percent escapes.
        return replace(
            self.config,
            kafka=KafkaConfig(self.broker.servers, kafka.topics, kafka.partitions),
            flink=replace(
                flink, checkpoints=checkpoints, transaction_seconds=TRANSACTION_SECONDS, options=options
            ),
        )

    def _start_cluster(self, cleanup: contextlib.ExitStack) -> None:
        from jobs.warmup import compile_kernels

        metrics = cleanup.enter_context(MetricsRelay(self._metrics_port))
        options = metrics.flink_options() | {JAVA_OPTIONS: self.config.flink.options.get(JAVA_OPTIONS, "")}
        slots = math.ceil(self.config.flink.parallelism / self._task_managers)
        self.cluster = Cluster(self.directory, slots, options, self._task_managers)
        cleanup.callback(self.cluster.stop)
        self.cluster.start()
        self.endpoints.flink, self.endpoints.metrics = self.cluster.flink.url, metrics.url
        self._report("Preparing the models (the first time, this takes a few minutes) ...")
        compile_kernels(self.config)

    def _submit(self) -> None:
        succession = Succession(self.directory, self.config, self._report)
        latest, start = succession.choose(self._load)
        self._report("Resuming the job ..." if latest else "Starting the job ...")
        self.cluster.wait()
        self.job: Job = submit(self.config, self.cluster.flink, latest, self._program, start)
        succession.complete()
        self._load = None
        if exposed := [address for each in self.cluster.task_managers for address in each.exposed()]:
            raise NearcastError(
                f"the TaskManager listens beyond loopback, at {', '.join(exposed)}: "
                "remove any setting under [flink.options] that changes how classes are loaded"
            )
        self._progress = self.job.progress(), time.monotonic()

    def _keep_running(self) -> None:
        try:
            while not self._closing.wait(2):
                if not self.broker.process.running:
                    self._report(f"The broker died; starting it again. See {self.broker.process.log}")
                    self.broker.start()
                    self.broker.wait()
                if not self._broker_only:
                    self._tend_cluster()
        except Exception as error:
            self._failure = error
            self._closing.set()

    def _tend_cluster(self) -> None:
        if trouble := self._trouble():
            self._report(f"{trouble}; starting Flink again. See {self.directory / LOGS}")
            self.cluster.start()
            self._submit()
        for task_manager in self.cluster.task_managers:
            if not task_manager.running:
                self._report(f"The TaskManager died; starting it again. See {task_manager.log}")
                task_manager.start()

    def _trouble(self) -> str | None:
        """What the cluster cannot recover from by itself. Restarts of the job are only reported."""
        if not self.cluster.job_manager.running:
            return "The JobManager died"
        if time.monotonic() < self._next_look:
            return None
        state, self._next_look = None, time.monotonic() + _LOOK_SECONDS
        with contextlib.suppress(NearcastError):
            for cause in self.job.new_failures():
                self._report(f"The job is restarting from its last checkpoint: {cause}")
            # Asking for the progress has the JobManager fetch all metrics.
            is_due = time.monotonic() > self._progress[1] + STALLED_SECONDS / 2
            if is_due and (progress := self.job.progress()) > self._progress[0]:
                self._progress = progress, time.monotonic()
            state = self.job.state()
        if state in ENDED:
            raise NearcastError(f"the job is {state.lower()}: see {self.cluster.job_manager.log}")
        if time.monotonic() - self._progress[1] > STALLED_SECONDS + self.config.flink.checkpoint_seconds:
            return "The job has stalled"
        return None

    def _commit_answers(self) -> None:
        """Give answers that were sent a moment to be committed, so that a resumed job repeats none."""
        with contextlib.suppress(NearcastError):
            self.job.wait_for_checkpoint(seconds=5)
