"""What Northstar and its driver process say to each other."""

from dataclasses import dataclass, field
from enum import Enum, auto

# On S3, the file in a job's folder that lists what the job wrote.
INDEX = "written.json"


@dataclass(frozen=True)
class ParquetField:
    """A column to write. `type` is Spark's. `id` is the Parquet field id."""

    name: str
    type: str
    id: int


@dataclass(frozen=True)
class ParquetScan:
    """Parquet files that a job's SQL names as `view`."""

    view: str
    fields: tuple[ParquetField, ...]
    paths: tuple[str, ...]


@dataclass(frozen=True)
class SparkJob:
    """Executors write the query's rows into `folder` as `fields`. A further column names each row's `partition`.

    With `s3`, the arguments of pyarrow's file system, all files are on S3.
    """

    sql: str
    scans: tuple[ParquetScan, ...]
    fields: tuple[ParquetField, ...]
    folder: str
    partition: str | None = None
    s3: dict[str, str | None] | None = field(default=None, repr=False)


@dataclass(frozen=True)
class Launch:
    conf: dict[str, str]
    wait_seconds: float


class JobOutcome(Enum):
    DONE = auto()
    FAILED = auto()
    UNREACHABLE = auto()


@dataclass(frozen=True)
class DriverReply:
    outcome: JobOutcome
    detail: str = ""
