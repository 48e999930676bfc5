"""Handing jobs to a driver process, within time limits."""

import atexit
import os
import pickle
import select
import shutil
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from northstar_pipeline.lake.failures import Budget
from northstar_pipeline.model.errors import MissingExtraError, PassingError, PlatformError, SettingsError, SqlError
from northstar_pipeline.model.remedies import Remedy
from northstar_pipeline.model.spark_settings import SparkSettings
from northstar_pipeline.warehouses.spark.failures import ClusterUnreachableError, job_error, start_error
from northstar_pipeline.warehouses.spark.jobs import DriverReply, JobOutcome, Launch, SparkJob
from northstar_pipeline.warehouses.spark.options import require_encryption, spark_options

_JAVA_START_SECONDS = 120
_STOP_SECONDS = 10
# A driver holds its executors, which other processes may be waiting for.
_IDLE_SECONDS = 30
# For this long after a cluster was found down, a run's other datasets fail without each waiting for it again.
_DOWN_SECONDS = 30


@dataclass(frozen=True)
class _Outage:
    launch: Launch
    message: str
    until: float


class _Driver:
    def __init__(self, launch: Launch, log: Path) -> None:
        self.launch = launch
        self.log = log
        if find_spec("pyspark") is None:
            raise MissingExtraError("Computing with Spark", "spark")
        if not (os.environ.get("JAVA_HOME") or shutil.which("java")):
            raise SettingsError("Spark needs Java 17 or later. Install it, or set JAVA_HOME, and run again.")
        command = [sys.executable, "-P", "-m", f"{__package__}.driver"]
        bound = launch.conf.get("spark.driver.bindAddress")
        with log.open("wb") as output:
            self._process = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=output,
                env={**os.environ, **({"SPARK_LOCAL_IP": bound} if bound else {})},
                start_new_session=True,
            )

    def ask(self, request: Launch | SparkJob, seconds: float) -> DriverReply | None:
        """None when the time runs out."""
        requests, replies = self._process.stdin, self._process.stdout
        assert requests is not None and replies is not None
        try:
            pickle.dump(request, requests)
            requests.flush()
            return pickle.load(replies) if select.select([replies], [], [], seconds)[0] else None
        except (BrokenPipeError, EOFError) as error:
            raise PassingError(f"Spark's driver stopped. Look in {self.log}, and run again.") from error

    def stop(self) -> None:
        with suppress(ProcessLookupError, BrokenPipeError), self._process:
            os.killpg(self._process.pid, signal.SIGTERM)
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(_STOP_SECONDS)
            self._process.kill()


class Cluster:
    """Runs one job at a time. Its driver starts with the first job, and stops when idle or after a fault."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._driver: _Driver | None = None
        self._idle: threading.Timer | None = None
        self._down: _Outage | None = None

    def run(self, job: SparkJob, settings: SparkSettings, budget: Budget, log: Path) -> None:
        launch = Launch(spark_options(settings), settings.wait_seconds)
        if job.s3 and job.s3["secret_key"]:
            require_encryption(launch.conf)
        with self._lock:
            if self._down and self._down.launch == launch and time.monotonic() < self._down.until:
                raise ClusterUnreachableError(self._down.message)
            if self._idle:
                self._idle.cancel()
            try:
                reply = self._answer(job, launch, budget, log)
                if reply.outcome is JobOutcome.FAILED:
                    raise job_error(reply.detail)
            except SqlError:
                raise
            except BaseException as error:
                # Also after an interruption, or the next job would be given this one's reply.
                self.stop()
                if isinstance(error, ClusterUnreachableError):
                    self._down = _Outage(launch, str(error), time.monotonic() + _DOWN_SECONDS)
                raise
            finally:
                self._idle = threading.Timer(_IDLE_SECONDS, self._stop_if_idle)
                self._idle.daemon = True
                self._idle.start()

    def stop(self) -> None:
        driver, self._driver = self._driver, None
        if driver:
            driver.stop()

    def _stop_if_idle(self) -> None:
        with self._lock:
            if self._idle is threading.current_thread():
                self.stop()

    def _answer(self, job: SparkJob, launch: Launch, budget: Budget, log: Path) -> DriverReply:
        reply = self._started(launch, log).ask(job, budget.seconds)
        if reply is None:
            raise PlatformError(
                f"Spark's work was stopped after {budget.seconds:g} seconds. "
                "Check the cluster, or raise " + Remedy.LIMIT(budget.setting) + "."
            )
        if reply.outcome is JobOutcome.UNREACHABLE:
            raise ClusterUnreachableError(
                f"Spark had no executor for {launch.wait_seconds:g} seconds. Check that its workers run and have "
                "free cores and memory, or raise spark.wait_seconds, and run again."
            )
        return reply

    def _started(self, launch: Launch, log: Path) -> _Driver:
        if self._driver is None or self._driver.launch != launch:
            self.stop()
            self._driver = _Driver(launch, log)
            reply = self._driver.ask(launch, _JAVA_START_SECONDS + launch.wait_seconds)
            if reply is None or reply.outcome is not JobOutcome.DONE:
                raise start_error(launch, reply.detail if reply else "")
        return self._driver


@cache
def shared_cluster() -> Cluster:
    """One for the process, since a driver takes seconds to start and a run opens its workspace more than once."""
    cluster = Cluster()
    atexit.register(cluster.stop)
    return cluster
