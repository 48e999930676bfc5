"""Running a query on a unit test's given rows, and comparing its rows with the expected ones."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal, InvalidOperation
from pathlib import Path
from typing import Any

from sqlglot import exp

from northstar_pipeline.model.checks import Problem
from northstar_pipeline.model.datasets import Dataset
from northstar_pipeline.model.errors import SqlError
from northstar_pipeline.model.inputs import Input
from northstar_pipeline.model.rules import tables_named
from northstar_pipeline.model.sqltext import quote_name, quote_text
from northstar_pipeline.model.tables import Column
from northstar_pipeline.model.type_names import TypeKind, kind_of
from northstar_pipeline.model.values import json_value
from northstar_pipeline.queries.guard import analyse
from northstar_pipeline.warehouses import reading
from northstar_pipeline.warehouses.protocol import Connection, Warehouse
from northstar_pipeline.workspace import unit_test_files
from northstar_pipeline.workspace.unit_test_files import TestRows, UnitTest

_MOST_ROWS = 500
_SHOWN_ROWS = 10


@dataclass(frozen=True)
class UnitTestResult:
    """A test's outcome. `missing` rows were expected and not returned, `unexpected` the reverse. `error` stopped it."""

    dataset: str
    name: str
    missing: tuple[str, ...] = ()
    unexpected: tuple[str, ...] = ()
    error: str = ""

    @property
    def passed(self) -> bool:
        return not (self.missing or self.unexpected or self.error)

    @property
    def faults(self) -> list[str]:
        rows = [f"Expected, and not returned: {row}" for row in self.missing[:_SHOWN_ROWS]]
        rows += [f"Returned, and not expected: {row}" for row in self.unexpected[:_SHOWN_ROWS]]
        more = len(self.missing) + len(self.unexpected) - len(rows)
        return [self.error] if self.error else [*rows, *([f"{more:,} more rows differ"] if more else [])]


def run_tests(
    root: Path, warehouse: Warehouse, dataset: Dataset, sql: str, inputs: Sequence[Input]
) -> list[UnitTestResult]:
    """Run the dataset's tests under `root` on `sql`. Only the columns of `inputs` are used, and none of their rows."""
    results, name = [], str(dataset.name)
    for path in unit_test_files.paths_of(root, dataset.name):
        try:
            tests = unit_test_files.read(root, path)
        except SqlError as error:
            results.append(UnitTestResult(name, path.name, error=str(error)))
            continue
        for test in tests:
            try:
                results.append(UnitTestResult(name, test.name, *_differences(warehouse, test, sql, inputs)))
            except SqlError as error:
                results.append(UnitTestResult(name, test.name, error=f"{path}: " + str(error)))
    return results


def as_problems(results: Sequence[UnitTestResult]) -> tuple[Problem, ...]:
    return tuple(
        Problem("unit_test", f"The test {result.name} fails. {'. '.join(result.faults).rstrip('.')}.")
        for result in results
        if not result.passed
    )


def without_rows(source: Input, dialect: str) -> Input:
    return replace(source, sql=_select([], source.dataset.columns, dialect), inputs=())


def _differences(
    warehouse: Warehouse, test: UnitTest, sql: str, inputs: Sequence[Input]
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    given = {next(map(str, tables_named(table)), table): rows for table, rows in test.given.items()}
    if unread := sorted(given.keys() - {str(source.ref) for source in inputs}):
        read = ", ".join(str(source.ref) for source in inputs)
        raise SqlError(f"The query does not read {unread[0]}. Give rows only for what it reads: {read}.")
    with warehouse.connect([]) as connection:
        tables = [_given(connection, source, given.get(str(source.ref), [])) for source in inputs]
        wanted = _rows(connection, test.expect)
    with warehouse.connect(tables) as connection:
        query = analyse(sql, connection.dialect).text
        returned = connection.describe(query)
        columns = _named(wanted, returned, "The query") or list(returned)
        listed = ", ".join(quote_name(column.name, connection.dialect) for column in columns)
        actual = _counted(connection, f"SELECT {listed} FROM {reading.as_relation(query)}", columns)
        # A cast to the column's own type would round 1.5 to the 2 that the query returns.
        loose = [replace(c, type="VARCHAR") if kind_of(c.type).is_number else c for c in columns]
        expected = _counted(connection, _select(wanted, loose, connection.dialect), columns)
    return tuple((expected - actual).elements()), tuple((actual - expected).elements())


def _given(connection: Connection, source: Input, given: TestRows) -> Input:
    rows, columns = _rows(connection, given), source.dataset.columns
    _named(rows, columns, str(source.ref))
    return replace(source, sql=_select(rows, columns, connection.dialect), inputs=())


def _rows(connection: Connection, rows: TestRows) -> list[dict[str, Any]]:
    if isinstance(rows, str):
        query = analyse(rows, connection.dialect)
        if query.refs:
            raise SqlError(f"A test's rows cannot come from {query.refs[0]}. Write them out.")
        found = reading.fetch(connection, query.text, _MOST_ROWS + 1)
        rows = [{c.name: json_value(value) for c, value in zip(found.columns, row, strict=True)} for row in found.rows]
    if len(rows) > _MOST_ROWS:
        raise SqlError(f"A test has at most {_MOST_ROWS} rows for each table. Keep those that matter.")
    return [{name.lower(): value for name, value in row.items()} for row in rows]


def _named(rows: Sequence[Mapping[str, Any]], columns: Sequence[Column], owner: str) -> list[Column]:
    """The columns that any of the rows names."""
    names = {name for row in rows for name in row}
    if unknown := sorted(names - {column.name.lower() for column in columns}):
        raise SqlError(f"{owner} has no column {unknown[0]}. It has {', '.join(column.name for column in columns)}.")
    return [column for column in columns if column.name.lower() in names]


def _select(rows: Sequence[Mapping[str, Any]], columns: Sequence[Column], dialect: str) -> str:
    def select(row: Mapping[str, Any]) -> str:
        cells = (f"{_cell(row.get(c.name.lower()), c.type, dialect)} AS {quote_name(c.name, dialect)}" for c in columns)
        return f"SELECT {', '.join(cells)}"

    return " UNION ALL ".join(map(select, rows)) if rows else f"{select({})} LIMIT 0"


def _cell(value: Any, type_name: str, dialect: str) -> str:
    if value is None or value == {}:
        literal = "NULL"
    elif isinstance(value, bool):
        literal = str(value).upper()
    else:
        literal = quote_text(json.dumps(value, default=str) if isinstance(value, list | dict) else str(value), dialect)
    if dialect == "mysql":
        # MySQL casts to few of its types, and sqlglot knows the nearest.
        return exp.cast(literal, type_name, dialect=dialect).sql(dialect)
    is_never_null = dialect == "clickhouse" and not type_name.startswith(("Nullable", "LowCardinality", "Array"))
    return f"CAST({literal} AS {f'Nullable({type_name})' if is_never_null else type_name})"


def _counted(connection: Connection, sql: str, columns: Sequence[Column]) -> Counter[str]:
    rows = reading.fetch(connection, sql, _MOST_ROWS + 1).rows
    return Counter(", ".join(f"{c.name} = {_shown(v, c)}" for c, v in zip(columns, row, strict=True)) for row in rows)


def _shown(value: Any, column: Column) -> str:
    """The value in a form that equal values share. Floats are equal when their first 12 digits are."""
    kind = kind_of(column.type)
    if value is None:
        return "NULL"
    if not kind.is_number:
        return json.dumps(json_value(value), ensure_ascii=False)
    try:
        number = Decimal(str(value))
    except InvalidOperation:
        raise SqlError(f"{column.name} holds numbers, and {value!r} is none. Correct the test.") from None
    text = f"{Decimal(f'{number:.12g}') if kind is TypeKind.FLOAT else number:f}" if number else "0"
    return text.rstrip("0").rstrip(".") if "." in text else text
