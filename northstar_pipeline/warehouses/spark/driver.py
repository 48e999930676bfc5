"""Spark's driver, in a process of its own, so that it can always be stopped and never writes to the user's terminal.

It reads a `Launch` and then `Job`s from its input, and answers each with a `Reply`. It ends when its input closes.
"""

import os
import pickle
import signal
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from queue import SimpleQueue
from typing import IO, Any

from pyspark import SparkConf, SparkContext, cloudpickle
from pyspark.java_gateway import launch_gateway
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.functions import col
from pyspark.sql.pandas.types import to_arrow_schema
from pyspark.sql.types import StructField, StructType

from northstar_pipeline.warehouses.spark import arrow_files
from northstar_pipeline.warehouses.spark.jobs import INDEX, DriverReply, JobOutcome, Launch, ParquetScan, SparkJob

_FIELD_ID = "parquet.field.id"
_POLL_SECONDS = 0.5
# These take effect only when Java starts. Other options stay off its command line, since they may hold secrets.
_JAVA_OPTIONS = ("spark.driver.", "spark.jars", "spark.master")


def main() -> None:
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    requests: SimpleQueue[Any] = SimpleQueue()
    threading.Thread(target=_listen, args=(requests,), daemon=True).start()
    launch: Launch = requests.get()
    # Only a lake on S3 has executors run Python.
    os.environ.setdefault("PYSPARK_PYTHON", launch.conf.get("spark.pyspark.python", sys.executable))
    cloudpickle.register_pickle_by_value(arrow_files)  # type: ignore[no-untyped-call]
    early = [(option, value) for option, value in launch.conf.items() if option.startswith(_JAVA_OPTIONS)]
    gateway = launch_gateway(SparkConf(loadDefaults=False).setAll(early))  # type: ignore[no-untyped-call]
    worker = ThreadPoolExecutor(1)
    starting = worker.submit(_start, gateway, launch)
    _send(replies, _await(starting, lambda: False, launch.wait_seconds))
    session = starting.result()
    while True:
        running = worker.submit(_write, session, requests.get())
        _send(replies, _await(running, lambda: _has_executors(session), launch.wait_seconds))


def _listen(requests: SimpleQueue[Any]) -> None:
    try:
        while True:
            requests.put(pickle.load(sys.stdin.buffer))
    finally:
        # Northstar is gone, and its work must not keep the cluster busy. This process leads the group that Java is in.
        os.killpg(os.getpid(), signal.SIGTERM)


def _send(replies: IO[bytes], reply: DriverReply) -> None:
    pickle.dump(reply, replies)
    replies.flush()


def _await(work: Future[Any], is_served: Callable[[], bool], wait_seconds: float) -> DriverReply:
    """Wait for a job, but not for ever for executors, as Spark itself would."""
    served = time.monotonic()
    while not wait([work], _POLL_SECONDS).done:
        if is_served():
            served = time.monotonic()
        elif time.monotonic() - served > wait_seconds:
            return DriverReply(JobOutcome.UNREACHABLE)
    error = work.exception()
    return (
        DriverReply(JobOutcome.DONE)
        if error is None
        else DriverReply(JobOutcome.FAILED, f"{type(error).__name__}: {str(error).strip()}")
    )


def _start(gateway: Any, launch: Launch) -> SparkSession:
    SparkContext._ensure_initialized(gateway=gateway)
    return SparkSession(SparkContext(conf=SparkConf().setAll(list(launch.conf.items()))))


def _has_executors(session: SparkSession) -> bool:
    context: Any = session.sparkContext
    # The driver is listed among the executors, and is the only one under a local master.
    return bool(context._jsc.sc().isLocal() or len(context._jsc.statusTracker().getExecutorInfos()) > 1)


def _write(session: SparkSession, job: SparkJob) -> None:
    for scan in job.scans:
        _read(session, scan, job.s3).createOrReplaceTempView(scan.view)
    rows = session.sql(job.sql)
    partitions = [job.partition] if job.partition else []
    numbered = rows.toDF(*(f"o{n}" for n in range(len(job.fields))), *partitions)
    if job.s3 is not None:
        fields = [(field.name, field.id) for field in job.fields]
        writer = arrow_files.ParquetWriter(job.s3, job.folder, f"{job.folder}/{INDEX}", fields)
        session.dataSource.register(arrow_files.data_source("_ns_written", writer))
        ordered = numbered.sortWithinPartitions(*partitions) if partitions else numbered
        ordered.write.format("_ns_written").mode("append").save()
        return
    # Without metadata of its own, a column would keep the id that it was read with.
    columns = [col(f"o{n}").alias(field.name, metadata={_FIELD_ID: field.id}) for n, field in enumerate(job.fields)]
    numbered.select(*columns, *partitions).write.partitionBy(*partitions).parquet(f"file://{job.folder}")


def _read(session: SparkSession, scan: ParquetScan, s3: dict[str, str | None] | None) -> DataFrame:
    types = StructType.fromDDL(", ".join(f"f{field.id} {field.type}" for field in scan.fields))
    assert isinstance(types, StructType)
    if s3 is not None:
        ids = [field.id for field in scan.fields]
        reader = arrow_files.ParquetReader(s3, scan.paths, to_arrow_schema(types, timezone="UTC"), ids)
        session.dataSource.register(arrow_files.data_source(scan.view, reader))
        return session.read.format(scan.view).schema(types).load()
    schema = StructType(
        [
            StructField(field.name, parsed.dataType, metadata={_FIELD_ID: field.id})
            for field, parsed in zip(scan.fields, types, strict=True)
        ]
    )
    # Spark reads paths as patterns, and without this option would take a folder named a=b for a column.
    paths = ["file://" + "".join(f"\\{c}" if c in "\\*?[]{}" else c for c in path) for path in scan.paths]
    return session.read.schema(schema).option("recursiveFileLookup", "true").parquet(*paths).toDF(*types.names)


if __name__ == "__main__":
    main()
