"""Spark's errors as Northstar's own."""

import re

from northstar_pipeline.model.errors import NorthstarError, PassingError, PlatformError, SqlError
from northstar_pipeline.model.secrets import redact
from northstar_pipeline.warehouses.spark.jobs import Launch
from northstar_pipeline.warehouses.spark.refusals import UntranslatableError
from northstar_pipeline.warehouses.spark.translation.terms import REFUSAL

SHARED_FOLDER = "Every worker must be able to read and write the workspace's .northstar folder at the same path."

_RAISED = re.compile(r"\[USER_RAISED_EXCEPTION\] (?P<message>.*?) SQLSTATE", re.DOTALL)
# SQL's class 22 is for faults in the data, such as an overflow.
_DATA_FAULT = re.compile(r"\[[A-Z_.]+\] (?P<message>[^\n]*?\.) [^\n]*SQLSTATE: 22")
_OVERFLOW = re.compile(r"ArithmeticException: (?P<message>[^\n]*)")
_NO_FILE = ("FileNotFoundException", "PATH_NOT_FOUND", "FILE_NOT_EXIST", "Mkdirs failed", "Permission denied")
_S3_FAULT = re.compile(r"[^\n]*AWS Error[^\n]*")
_NO_PYTHON = ("Cannot run program", "PYTHON_VERSION_MISMATCH", "No module named")
_NO_MEMORY = ("OutOfMemoryError", "UNABLE_TO_ACQUIRE_MEMORY", "exited with code 52")
_LOST = (
    *("ExecutorLostFailure", "FetchFailed", "SparkContext was shut down", "stopped SparkContext", "Master removed"),
    *("masters are unresponsive", "Py4JNetworkError", "Py4JError", "ConnectionRefusedError", "Failed to connect"),
)
_LONGEST_CAUSE = 400


class ClusterUnreachableError(PlatformError):
    """Not a passing fault, since it has been waited out already."""


def job_error(detail: str) -> NorthstarError:
    if raised := _RAISED.search(detail):
        message = redact(raised["message"])
        return UntranslatableError(message.removeprefix(REFUSAL)) if message.startswith(REFUSAL) else SqlError(message)
    if fault := _DATA_FAULT.search(detail) or _OVERFLOW.search(detail):
        return SqlError(redact(f"The query fails on Spark: {fault['message']}"))
    if any(sign in detail for sign in _NO_MEMORY):
        return PlatformError("Spark ran out of memory. Raise spark.executor.memory under [spark.conf], and run again.")
    if any(sign in detail for sign in _LOST):
        return PassingError(f"Spark lost its executors or master. Check the cluster, and run again. {_cause(detail)}")
    if refusal := _S3_FAULT.search(detail):
        advice = "Check that every worker can reach the bucket with [lake.s3], or with its own AWS credentials."
        return PlatformError(f"Spark cannot reach the lake on S3. {advice} {_cause(refusal[0])}")
    if any(sign in detail for sign in _NO_PYTHON):
        return PlatformError(
            "For a lake on S3, every Spark worker needs this version of Python, with pyarrow. Install it at the same "
            f"path as here, or name it as spark.pyspark.python under [spark.conf]. {_cause(detail)}"
        )
    if any(sign in detail for sign in _NO_FILE):
        return PlatformError(f"Spark cannot reach a file of the lake. {SHARED_FOLDER} {_cause(detail)}")
    return PlatformError(f"Spark failed on this query. Check the cluster's logs, and run again. {_cause(detail)}")


def start_error(launch: Launch, detail: str) -> NorthstarError:
    master = redact(launch.conf["spark.master"])
    # Spark stops its context when it gives up on the master.
    cause = _cause(detail) if detail and "stopped SparkContext" not in detail else "It did not answer in time."
    advice = "Check the master and [spark], or raise spark.wait_seconds, and run again."
    return ClusterUnreachableError(f"Spark did not start on {master}. {advice} {cause}")


def _cause(detail: str) -> str:
    lines = (line.strip(": ") for line in detail.splitlines() if not line.startswith(("\t", "Py4JJavaError")))
    return f"The cause: {redact(next(filter(None, lines), 'unknown'))[:_LONGEST_CAUSE]}"
