"""A source table that was read, before its columns have their raw names."""

import glob
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from uuid import uuid4

import pyarrow as pa
import pyarrow.parquet as pq

from northstar_pipeline.loads.limits import check_width
from northstar_pipeline.model.errors import SourceError
from northstar_pipeline.model.loads import AsideRow, ForeignKey
from northstar_pipeline.model.nesting import Nesting
from northstar_pipeline.model.questions import Question
from northstar_pipeline.model.sqltext import quote_text


@dataclass(frozen=True)
class Reading:
    """A table as it was read. `sql` selects one column for each header, named by position as `slot` names them."""

    sql: str
    headers: tuple[str, ...]
    rows: int
    declared_types: tuple[str, ...] = ()
    primary_key: tuple[str, ...] = ()
    foreign_keys: tuple[ForeignKey, ...] = ()
    set_aside: tuple[str, ...] = ()
    aside_rows: tuple[AsideRow, ...] = ()
    stacked: tuple[int, ...] = ()
    nesting: Nesting | None = None
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    questions: tuple[Question, ...] = ()
    hints_decimal_comma: bool = False
    # Records name their own keys, so a column that is absent is only empty, not removed.
    sparse: bool = False
    # Columns that `sql` selects after the slots, by their raw names.
    bookkeeping: tuple[str, ...] = ()
    sheet: str | None = None
    sheets: tuple[str, ...] = ()


NOTHING = Reading("SELECT NULL WHERE false", (), 0)


def slot(index: int) -> str:
    return f"c{index}"


def path_literal(path: Path) -> str:
    """Quote a path for DuckDB, which would take it as a glob."""
    return quote_text(glob.escape(str(path)))


def spool(
    headers: Sequence[str], types: Sequence[pa.DataType], batches: Iterable[list[pa.Array]], scratch: Path
) -> Reading:
    """Write batches of columns to a scratch file, which DuckDB can then read many times and in parallel."""
    check_width(len(headers))
    if not headers:
        return NOTHING
    schema = pa.schema([(slot(index), kind) for index, kind in enumerate(types)])
    path = scratch / f"{uuid4().hex}.parquet"
    rows = 0
    with pq.ParquetWriter(path, schema, compression="lz4", use_dictionary=False, write_statistics=False) as writer:
        for columns in batches:
            writer.write_batch(pa.record_batch(columns, schema=schema))
            rows += len(columns[0])
    return Reading(f"SELECT * FROM read_parquet({path_literal(path)}, hive_partitioning = false)", tuple(headers), rows)


@contextmanager
def blamed_on(subject: str) -> Iterator[None]:
    """Readers raise a cause, such as "line 4 has 3 fields". This says whose it is."""
    try:
        yield
    except SourceError as error:
        raise SourceError(f"{subject} cannot be loaded: " + str(error)) from error
