"""Counting a link's orphans exactly."""

from dataclasses import dataclass

from northstar_pipeline.model.profiles import Link
from northstar_pipeline.model.sqltext import quote_name
from northstar_pipeline.model.type_names import TypeKind
from northstar_pipeline.profiling.facts import TableFacts
from northstar_pipeline.profiling.scans import count_if
from northstar_pipeline.warehouses.protocol import Connection


@dataclass(frozen=True)
class Containment:
    """Of the rows whose key is filled. `one_stray_value` says that all orphans hold the same value, such as 0."""

    filled: int
    orphans: int
    one_stray_value: bool = False

    @property
    def orphan_percent(self) -> float:
        return 100 * self.orphans / self.filled if self.filled else 0.0


def known_containment(link: Link, table: TableFacts, parent: TableFacts) -> Containment | None:
    """What the profiles prove with no query: a key without gaps holds every integer in its range."""
    if len(link.columns) > 1:
        return None
    filled, own, theirs = table.filled(link.columns[0]), table.bounds(link.columns[0]), _gapless_range(link, parent)
    if not filled or (own and theirs and theirs[0] <= own[0] and own[1] <= theirs[1]):
        return Containment(filled, 0)
    return None


def count_containment(
    connection: Connection, link: Link, table: TableFacts, parent: TableFacts, among: str | None = None
) -> Containment:
    """With `among`, a relation of rows like the table's, the orphans are counted in those alone."""
    own = [f"c.{quote_name(name)}" for name in link.columns]
    is_filled = " AND ".join(f"{name} IS NOT NULL" for name in own)
    gapless = _gapless_range(link, parent) if table.kind(link.columns[0]) is TypeKind.INTEGER else None
    if gapless:
        is_orphan = f"{own[0]} NOT BETWEEN {gapless[0]} AND {gapless[1]}"
    else:
        equal = join_condition(link, table, parent, "c", "p")
        is_orphan = f"NOT EXISTS (SELECT 1 FROM {parent.sql} AS p WHERE {equal})"
    filled = (
        f"(SELECT {count_if(is_filled)} FROM {table.sql} AS c)" if len(own) > 1 else str(table.filled(link.columns[0]))
    )
    [(rows, orphans, alike)] = connection.fetch(
        f"SELECT {filled}, count(*), min({own[0]}) = max({own[0]}) FROM {among or table.sql} AS c "
        f"WHERE {is_filled} AND {is_orphan}"
    ).rows
    return Containment(int(rows), int(orphans), bool(alike) and len(own) == 1 and not among)


def join_condition(link: Link, table: TableFacts, parent: TableFacts, alias: str, parent_alias: str) -> str:
    pairs = zip(link.columns, link.parent_columns, strict=True)
    return " AND ".join(
        f"{_operand(table, own, alias, parent, theirs)} = {_operand(parent, theirs, parent_alias, table, own)}"
        for own, theirs in pairs
    )


def _operand(table: TableFacts, column: str, alias: str, other: TableFacts, other_column: str) -> str:
    """The column in a form that can be compared with the other side's, and that no value makes fail."""
    sql, kind, theirs = f"{alias}.{quote_name(column)}", table.kind(column), other.kind(other_column)
    if kind is theirs or (kind.is_number and theirs.is_number) or (kind.is_moment and theirs.is_moment):
        return sql
    if kind.is_number and theirs.is_textual:
        return sql
    if kind.is_textual and theirs.is_number:
        text = f"CAST({sql} AS VARCHAR)"
        return f"CASE WHEN regexp_matches({text}, '^-?[0-9]{{1,18}}$') THEN TRY_CAST({text} AS BIGINT) END"
    return f"CAST({sql} AS VARCHAR)"


def _gapless_range(link: Link, parent: TableFacts) -> tuple[int, int] | None:
    key = link.parent_columns[0]
    bounds = parent.bounds(key)
    gapless = bounds and parent.columns[key].unique and bounds[1] - bounds[0] + 1 == parent.filled(key)
    return bounds if gapless and len(link.columns) == 1 else None
