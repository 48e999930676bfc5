"""A table inside a database's snapshot: its columns and keys, its checksums, and its rows."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar, Self

import pyarrow as pa

from northstar_pipeline.loads.databases.selection import SelectedColumn
from northstar_pipeline.loads.extract import Extract
from northstar_pipeline.model.loads import Checksums, ForeignKey
from northstar_pipeline.model.sqltext import quote_name

# Every publication stores its ranges, so there are few. A table may grow fourfold before they are drawn anew.
_FIRST_RANGES = 128
_MOST_RANGES = 512
_LEAST_WIDTH = 64
# SQLite has no types for times.
_SECONDS = {
    "postgres": "(CASE WHEN isfinite({0}) THEN floor(extract(epoch FROM {0}))::bigint END)",
    "mysql": "TIMESTAMPDIFF(SECOND, '1970-01-01', {0})",
}


@dataclass(frozen=True)
class ReadRequest:
    scratch: Path
    has_cursor: bool = False
    # Columns that raw already holds as text. New rows must be spelled as the old ones were.
    text_columns: Collection[str] = ()


@dataclass(frozen=True)
class DatabaseTable(ABC):
    """A table to read. `name` is quoted for the database. Keys use the source's column names."""

    name: str
    columns: tuple[SelectedColumn, ...]
    primary_key: tuple[str, ...]
    foreign_keys: tuple[ForeignKey, ...]
    dialect: ClassVar[str]

    @property
    @abstractmethod
    def checksum(self) -> str:
        """An aggregate over all of `columns` that does not depend on the order of the rows."""

    @abstractmethod
    def fetch(self, query: str) -> list[tuple[Any, ...]]: ...

    @abstractmethod
    def batches(self, condition: str, request: ReadRequest) -> AbstractContextManager[pa.RecordBatchReader]: ...

    @property
    def is_stored(self) -> bool:
        """Whether its rows can change only when the database's file does."""
        return False

    def without(self, excluded: Collection[str]) -> Self:
        return replace(
            self,
            columns=tuple(column for column in self.columns if column.name not in excluded),
            primary_key=() if set(self.primary_key) & set(excluded) else self.primary_key,
            foreign_keys=tuple(key for key in self.foreign_keys if not set(key.columns) & set(excluded)),
        )

    def position(self, name: str) -> str:
        """SQL for a column as a whole number: itself, or its seconds since 1970. Empty if it has no such form."""
        column, quoted = next(column for column in self.columns if column.name == name), quote_name(name, self.dialect)
        if pa.types.is_temporal(column.type):
            return _SECONDS[self.dialect].format(quoted)
        return quoted if _is_integer(column) else ""

    def checksums(self, candidates: Collection[str], earlier: Checksums | None) -> Checksums:
        """Counts and checksums by range of the first of `candidates` that has a position, or of the whole table."""
        column = next((name for name in candidates if self.position(name)), None)
        if column is None:
            width, query = 0, f"SELECT NULL, count(*), {self.checksum} FROM {self.name}"
        else:
            position = self.position(column)
            width = self._width(position, earlier.width if earlier and earlier.column == column else 0)
            query = f"SELECT {range_start(position, width)}, count(*), {self.checksum} FROM {self.name} GROUP BY 1"
        ranges = {
            range_name(start): (rows, f"{int(total) % (1 << 64):x}")
            for start, rows, total in _totals(self.fetch(query))
        }
        return Checksums(column, width, dict(sorted(ranges.items())))

    @contextmanager
    def extract(self, request: ReadRequest, condition: str = "1 = 1") -> Iterator[Extract]:
        with self.batches(condition, request) as batches:
            declared = tuple(column.declared_type for column in self.columns)
            yield Extract(batches, declared, self.primary_key, self.foreign_keys)

    def _width(self, position: str, earlier: int) -> int:
        [(low, high)] = self.fetch(f"SELECT min({position}), max({position}) FROM {self.name}")
        span = int(high or 0) - int(low or 0)
        if span < earlier * _MOST_RANGES:
            return earlier
        return max(_LEAST_WIDTH, 1 << (span // _FIRST_RANGES).bit_length())


OpenTable = Callable[[str], AbstractContextManager[DatabaseTable]]


def range_start(column: str, width: int) -> str:
    """SQL for the first value of a row's range, which all three databases and DuckDB compute alike."""
    return f"{column} - ({column} % {width} + {width}) % {width}"


def range_name(start: Any) -> str:
    return "" if start is None else str(int(start))


def in_ranges(column: str, width: int, names: Collection[str]) -> str:
    """SQL for the rows in these ranges, in a form that an index can serve."""
    runs: list[list[int]] = []
    for start in sorted(int(name) for name in names if name):
        if runs and runs[-1][1] + 1 == start:
            runs[-1][1] += width
        else:
            runs.append([start, start + width - 1])
    conditions = [f"{column} BETWEEN {low} AND {high}" for low, high in runs]
    return " OR ".join([*conditions, f"{column} IS NULL" if "" in names else "1 = 0"])


def _totals(rows: list[tuple[Any, ...]]) -> list[tuple[Any, int, Any]]:
    return [(start, count, total or 0) for start, count, total in rows if count]


def _is_integer(column: SelectedColumn) -> bool:
    """PostgreSQL's object ids and MySQL's years and bits load as integers, but do not compute as such."""
    declared = column.declared_type.lower()
    is_whole = pa.types.is_integer(column.type) or column.type == pa.decimal128(20, 0)
    return is_whole and "int" in declared
