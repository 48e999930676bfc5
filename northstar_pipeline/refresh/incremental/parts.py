"""The table of a grouping's groups, which is kept from one build to the next and brought up to date by a change."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from northstar_pipeline.changes.sides import Side
from northstar_pipeline.lake.connection import LakeConnection
from northstar_pipeline.lake.scans import plain_file_sql
from northstar_pipeline.model.tables import Column
from northstar_pipeline.refresh.incremental.deltas import TableStates, cast_list, net, stored
from northstar_pipeline.refresh.incremental.expansion import CannotFollowError, text
from northstar_pipeline.refresh.incremental.functions import SUMMING
from northstar_pipeline.refresh.incremental.grouping import Aggregate, Grouping
from northstar_pipeline.refresh.incremental.terms import changed_rows, current_sql, has_changed

_FLOATS = ("FLOAT", "DOUBLE")
# The types that come back from a Parquet file as they went in.
_STORABLE = re.compile(
    r"BOOLEAN|U?(TINYINT|SMALLINT|INTEGER|BIGINT)|HUGEINT|FLOAT|DOUBLE|DECIMAL\(\d+,\d+\)|VARCHAR|BLOB|UUID"
    r"|DATE|TIME|TIMESTAMP( WITH TIME ZONE)?"
)
# These take in new rows, but cannot give one back.
_GROWING = ("min", "max", "bool_and", "bool_or", "bit_and", "bit_or")


@dataclass(frozen=True)
class Parts:
    table: TableStates
    file: Path


class Groups:
    """Writes the groups' table: keys, `_ns_rows`, each aggregate's `_ns_part_N`, and a sum's count `_ns_filled_N`."""

    def __init__(self, connection: LakeConnection, grouping: Grouping, tables: Mapping[str, TableStates]) -> None:
        self._connection = connection
        self._grouping = grouping
        self._tables = tables
        self._keys = [f"_ns_key_{number}" for number in range(grouping.keys)]
        self._aggregates = dict(enumerate(grouping.aggregates))
        self._rows = f"({current_sql(grouping.rows, tables)})"
        values = connection.describe(self._rows)[grouping.keys :]
        for aggregate, value in zip(grouping.aggregates, values, strict=True):
            if aggregate.function in SUMMING and value.type in _FLOATS:
                raise CannotFollowError("a sum of floating-point numbers depends on the order of the rows")
        self._columns = connection.describe(self._grouped(self._rows))
        if odd := [c.type for c in (*self._columns, *values) if not _STORABLE.fullmatch(c.type)]:
            raise CannotFollowError(f"its groups hold values of the type {odd[0]}")

    @property
    def role(self) -> str:
        """The name that its file is kept under. It says all that the file holds."""
        return f"groups of {self._grouped(text(self._grouping.rows))} as {self._columns}"

    def whole(self) -> Parts:
        file = self._write(self._grouped(self._rows))
        relation = self._read(file)
        return Parts(TableStates(relation, relation), file)

    def updated(self, file: Path) -> Parts:
        """The groups that `file` has for the tables' earlier state, after the tables' changes."""
        connection, then = self._connection, self._read(file)
        if not has_changed(self._grouping.rows, self._tables):
            return Parts(TableStates(then, then), file)
        lost, gained = (
            stored(connection, f"SELECT * FROM ({self._grouped(f'({sql})')}) WHERE _ns_rows > 0")
            for sql in changed_rows(self._grouping.rows, self._tables)
        )
        if not (lost.rows or gained.rows):
            return Parts(TableStates(then, then), file)
        keys = ", ".join(self._keys) or "1 AS _ns_all"
        changed = connection.temporary_table(
            f"SELECT {keys} FROM {lost.relation} UNION SELECT {keys} FROM {gained.relation}"
        )
        old = stored(connection, self._joined(then, "SEMI", changed))
        if all(_adds_up(aggregate, loses=bool(lost.rows)) for aggregate in self._aggregates.values()):
            sql = self._added_up(old, lost, gained)
        else:
            sql = self._grouped(f"({self._joined(self._rows, 'SEMI', changed)})")
        new = stored(connection, f"SELECT {cast_list(self._columns)} FROM ({sql})")
        file = self._write(f"{self._joined(then, 'ANTI', changed)} UNION ALL SELECT * FROM {new.relation}")
        delta = net(connection, old, new)
        return Parts(TableStates(self._read(file), then, delta if delta.rows else None), file)

    def _grouped(self, rows: str) -> str:
        figures = ["count(*) AS _ns_rows"]
        for number, found in self._aggregates.items():
            arguments = ", ".join([f"{'DISTINCT ' * found.distinct}_ns_value_{number}", *found.rest])
            figures.append(f"{found.function}({arguments}) AS _ns_part_{number}")
            if found.function == "sum":
                figures.append(f"count(_ns_value_{number}) AS _ns_filled_{number}")
        return self._by_keys(figures, rows)

    def _added_up(self, old: Side, lost: Side, gained: Side) -> str:
        def total(name: str) -> str:
            return f"sum(CASE WHEN _ns_lost THEN -{name} ELSE {name} END)"

        rows = total("_ns_rows")
        figures = [f"CASE WHEN {rows} < 0 THEN error('The kept groups do not fit.') ELSE {rows} END AS _ns_rows"]
        for number, found in self._aggregates.items():
            part, filled = f"_ns_part_{number}", f"_ns_filled_{number}"
            if found.function == "sum":
                figures += [
                    f"CASE WHEN {total(filled)} > 0 THEN {total(part)} END AS {part}",
                    f"{total(filled)} AS {filled}",
                ]
            else:
                figures.append(f"{total(part) if found.function == 'count' else f'{found.function}({part})'} AS {part}")
        sides = " UNION ALL ".join(
            f"SELECT *, {side is lost} AS _ns_lost FROM {side.relation}" for side in (old, lost, gained)
        )
        sums = self._by_keys(figures, f"({sides})")
        # Without keys there is one group, even of no rows.
        return f"SELECT * FROM ({sums}) WHERE _ns_rows > 0" if self._keys else sums

    def _by_keys(self, figures: Sequence[str], rows: str) -> str:
        group = f" GROUP BY {', '.join(self._keys)}" if self._keys else ""
        return f"SELECT {', '.join([*self._keys, *figures])} FROM {rows}{group}"

    def _joined(self, rows: str, kind: str, changed: str) -> str:
        same = " AND ".join(f"own.{key} IS NOT DISTINCT FROM changed.{key}" for key in self._keys)
        if not same:
            return f"SELECT * FROM {rows} WHERE {kind == 'SEMI'}"
        return f"SELECT own.* FROM {rows} AS own {kind} JOIN {changed} AS changed ON {same}"

    def _write(self, sql: str) -> Path:
        # Parquet would hold a HUGEINT as a DOUBLE.
        columns = [Column(c.name, "DECIMAL(38,0)") if c.type == "HUGEINT" else c for c in self._columns]
        return self._connection.write_file(f"SELECT {cast_list(columns)} FROM ({sql})")

    def _read(self, file: Path) -> str:
        return self._connection.view(f"SELECT {cast_list(self._columns)} FROM {plain_file_sql(file)}")


def _adds_up(aggregate: Aggregate, *, loses: bool) -> bool:
    if aggregate.distinct or aggregate.rest:
        return False
    return aggregate.function in ("count", "sum") or (aggregate.function in _GROWING and not loses)
