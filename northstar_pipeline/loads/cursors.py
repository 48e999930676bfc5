"""The order of a cursor column, and the value from which an API is asked again."""

from collections.abc import Sequence
from dataclasses import dataclass

from northstar_pipeline.lake.connection import LakeConnection
from northstar_pipeline.lake.layout import LOAD_DATE
from northstar_pipeline.loads.keys import is_unique
from northstar_pipeline.loads.merge import listed, stored
from northstar_pipeline.model.errors import SourceError
from northstar_pipeline.model.sqltext import quote_name, quote_text
from northstar_pipeline.model.tables import Column
from northstar_pipeline.model.type_names import kind_of

LOADED_TODAY = f"current_date AS {LOAD_DATE}"

_NUMBER = r"-?\d{1,26}(\.\d{1,12})?"
_MOMENT = r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d.*)?"
_LOCAL_DATE = r"^\d\d?[-/. ]|^[A-Za-z]{3,9},? \d"
_DOUBLE_DIGITS = 15
# Among this many of the highest values, one that lies this many usual steps above the next is taken for a mistake.
_HIGHEST_VALUES = 1000
_OUTLYING_STEPS = 100


@dataclass(frozen=True)
class CursorOrder:
    """How a cursor column sorts. `sql` is an expression over `column` that sorts it as its values mean."""

    column: Column
    sql: str

    def of(self, value: str | None) -> str:
        """SQL for the place of a value, given as text."""
        return f"(SELECT {self.sql} FROM ({_one_value(self.column, value)}))"

    @property
    def highest_sql(self) -> str:
        return f"arg_max(CAST({quote_name(self.column.name)} AS VARCHAR), {self.sql})"

    def highest(self, rows: str, connection: LakeConnection, at_least: str | None = None) -> str | None:
        values = f"SELECT {quote_name(self.column.name)} FROM ({rows}) UNION ALL {_one_value(self.column, at_least)}"
        [(value,)] = connection.fetch(f"SELECT {self.highest_sql} FROM ({values})").rows
        return None if value is None else str(value)

    def latest(self, rows: str, key: Sequence[str], connection: LakeConnection) -> str:
        """Of several versions of a row, only the one with the highest value."""
        if is_unique(rows, key, connection):
            return rows
        rank = f"row_number() OVER (PARTITION BY {listed(key)} ORDER BY {self.sql} DESC)"
        return stored(f"SELECT * FROM ({rows}) QUALIFY {rank} = 1", connection)

    def resume_value(self, rows: str, connection: LakeConnection) -> str | None:
        """The highest value that lies neither in the future nor far above the rest. Too low a one only reads more."""
        [kind] = connection.describe(f"SELECT {self.sql} FROM ({rows})")
        is_time = kind_of(kind.type).is_moment
        if kind.type == "VARCHAR":
            return self.highest(rows, connection)
        place = f"epoch({self.sql})" if is_time else f"CAST({self.sql} AS DOUBLE)"
        found = connection.fetch(f"""
            WITH top AS (
                SELECT {place} AS place, min(CAST({quote_name(self.column.name)} AS VARCHAR)) AS value FROM ({rows})
                WHERE {f"{place} <= epoch(now())" if is_time else "true"}
                GROUP BY {self.sql} ORDER BY 1 DESC LIMIT {_HIGHEST_VALUES}
            ),
            steps AS (SELECT *, lead(place) OVER (ORDER BY place) - place AS step FROM top)
            SELECT value FROM steps, (SELECT quantile_disc(step, 0.5) AS usual FROM steps)
            WHERE step IS NULL OR {not is_time} AND step > {_OUTLYING_STEPS} * usual
            ORDER BY place LIMIT 1""").rows
        return str(found[0][0]) if found else None


def cursor_order(title: str, column: Column, rows: str, last: str | None, connection: LakeConnection) -> CursorOrder:
    """The one order that fits the values in `rows`, and `last`, the highest that the table has."""
    name = quote_name(column.name)
    values = f"SELECT {name} FROM ({rows})" + ("" if last is None else f" UNION ALL {_one_value(column, last)}")
    text = f"trim(CAST({name} AS VARCHAR))"
    [(missing,)] = connection.fetch(f"SELECT count(*) - count(nullif({text}, '')) FROM ({values})").rows
    if missing:
        raise SourceError(
            f"{title} has no value in the cursor column {column.name} in {missing:,} of its rows, so their age is not "
            "known. Fill them in, choose another cursor, or remove `cursor` to load in full."
        )
    if column.type != "VARCHAR":
        return CursorOrder(column, name)
    moment = f"TRY_CAST({text} AS TIMESTAMPTZ)"
    [(numbers, moments, codes, example, longest)] = connection.fetch(
        f"SELECT bool_and(regexp_full_match({text}, '{_NUMBER}')), "
        f"bool_and(regexp_full_match({text}, '{_MOMENT}') AND {moment} IS NOT NULL), "
        f"min(length({text})) = max(length({text})) AND NOT bool_or(regexp_matches({text}, '{_LOCAL_DATE}')), "
        f"max({text}), max(length({text})) FROM ({values})"
    ).rows
    if numbers or example is None:
        # A double is much faster to parse, and orders short numbers exactly.
        kind = "DOUBLE" if (longest or 0) <= _DOUBLE_DIGITS else "DECIMAL(38, 12)"
        return CursorOrder(column, f"TRY_CAST({text} AS {kind})")
    if moments or codes:
        return CursorOrder(column, moment if moments else text)
    raise SourceError(
        f"The cursor column {column.name} of {title} holds text such as {example[:40]!r}, whose order is not certain. "
        "Choose a column of numbers, ISO dates or codes of one length, or remove `cursor` to load in full."
    )


def row_digest(columns: Sequence[str]) -> str:
    return f"md5(to_json(row({listed(columns)})))"


def _one_value(column: Column, value: str | None) -> str:
    return (
        f"SELECT CAST({'NULL' if value is None else quote_text(value)} AS {column.type}) AS {quote_name(column.name)}"
    )
