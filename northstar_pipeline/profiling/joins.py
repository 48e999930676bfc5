"""Columns that join in the raw data, and that cleaning would give different types."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

from northstar_pipeline.model.profiles import Link
from northstar_pipeline.model.sqltext import quote_name
from northstar_pipeline.model.tables import BOOKKEEPING_PREFIX
from northstar_pipeline.model.type_names import TypeKind, kind_of
from northstar_pipeline.profiling.entities import Ownership, TableName
from northstar_pipeline.profiling.key_index import KeyIndex, ParentKey
from northstar_pipeline.profiling.name_matches import Match, MatchReason, name_matches
from northstar_pipeline.profiling.shared_connections import Connect, with_connections
from northstar_pipeline.warehouses.protocol import Connection

Types = Mapping[int, tuple[str, Mapping[str, str]]]

_NEARLY_UNIQUE = 0.8
_SURE, _PROBABLE = 0.5, 0.85


@dataclass(frozen=True)
class _Suspect:
    """A link to test. A declared link needs no share of its rows to match."""

    link: Link
    share_needed: float = 0


@dataclass(frozen=True)
class _Overlap:
    """A column's filled rows, those with a parent as they are written, and those with one as numbers."""

    filled: int
    as_text: int
    as_numbers: int
    parent_rows: int
    parent_values: int


def mismatched_joins(types: Types, new: Collection[int], declared: Sequence[Link], connect: Connect) -> list[Link]:
    """The links that touch a `new` table, really join, and would have two types.

    `types` holds each table's name and column types by id. A connection from `connect(ids)` names each `raw.<name>`.
    A link in which `7` must find `007` is left out: as text, those rows would silently stop matching.
    """
    fresh = set(new)
    suspects = [
        suspect
        for suspect in _suspects(types, declared)
        if {suspect.link.table, suspect.link.parent} & fresh and _differing(types, suspect.link)
    ]
    found: dict[tuple[int, tuple[str, ...]], Link] = {}
    for connection, suspect in with_connections(
        connect, suspects, lambda suspect: {suspect.link.table, suspect.link.parent}
    ):
        side = (suspect.link.table, suspect.link.columns)
        if side not in found and _joins(connection, types, suspect):
            found[side] = suspect.link
    return list(found.values())


def _suspects(types: Types, declared: Sequence[Link]) -> Iterator[_Suspect]:
    links = [link for link in declared if _exists(types, link)]
    yield from map(_Suspect, links)
    settled = {(link.table, column) for link in links for column in link.columns}
    tables = [
        TableName(table, name, [column for column in columns if not column.startswith(BOOKKEEPING_PREFIX)])
        for table, (name, columns) in types.items()
    ]
    index = KeyIndex(key for table in tables for key in _likely_keys(table))
    for table in tables:
        for column in table.columns:
            if (table.id, column) not in settled:
                yield from _by_name(types, table, column, name_matches(index, table, column))


def _by_name(types: Types, table: TableName, column: str, matches: Sequence[Match]) -> Iterator[_Suspect]:
    name = table.read(column)
    for match in matches:
        link = Link(table.id, (column,), match.key.table.id, (match.key.column,))
        if not _differing(types, link):
            # The better parent already has the column's type, and a lesser one must not change it.
            return
        if name.is_identifier or match.evidence in (MatchReason.NAME, MatchReason.ROLE):
            yield _Suspect(link, _SURE if match.evidence is MatchReason.NAME and name.is_identifier else _PROBABLE)


def _likely_keys(table: TableName) -> list[ParentKey]:
    """Guess a table's keys from names and position, since uniqueness is not known yet."""
    identifiers = [column for column in table.columns if table.read(column).is_identifier]
    owned = [column for column in identifiers if table.ownership(column) >= Ownership.LIKELY]
    names = owned or list(table.columns[:1])
    return [ParentKey(table, column, column == names[0]) for column in names]


def _exists(types: Types, link: Link) -> bool:
    sides = ((link.table, link.columns), (link.parent, link.parent_columns))
    return all(side in types and set(columns) <= types[side][1].keys() for side, columns in sides)


def _differing(types: Types, link: Link) -> list[tuple[str, str]]:
    own, theirs = types[link.table][1], types[link.parent][1]
    pairs = zip(link.columns, link.parent_columns, strict=True)
    return [(column, key) for column, key in pairs if own[column] != theirs[key]]


def _joins(connection: Connection, types: Types, suspect: _Suspect) -> bool:
    (table, own), (parent, theirs) = types[suspect.link.table], types[suspect.link.parent]
    for column, key in _differing(types, suspect.link):
        kinds = kind_of(own[column]), kind_of(theirs[key])
        overlap = _overlap(connection, _values(table, column, kinds[0]), _values(parent, key, kinds[1]))
        if TypeKind.TEXT in kinds and overlap.as_text < overlap.as_numbers:
            return False
        if suspect.share_needed and not (
            overlap.as_numbers >= suspect.share_needed * overlap.filled > 0
            and overlap.parent_values >= _NEARLY_UNIQUE * overlap.parent_rows
        ):
            return False
    return True


def _values(table: str, column: str, kind: TypeKind) -> str:
    """Each trimmed value with its rows, and as `plain` without the zeros that a number does not keep.

    In a column that cleaning makes numbers of, a word such as NULL is no value.
    """
    is_value = "regexp_matches(v, '[0-9]')" if kind.is_number else "v <> ''"
    text = f"regexp_replace(CAST({quote_name(column)} AS VARCHAR), '^[\\s\u00a0]+|[\\s\u00a0]+$', '', 'g')"
    plain = "CASE WHEN regexp_matches(v, '^[0-9]+([.]0*)?$') THEN ltrim(split_part(v, '.', 1), '0') ELSE v END"
    return (
        f"SELECT v, {plain} AS plain, count(*) AS n FROM (SELECT {text} AS v FROM raw.{quote_name(table)}) AS t "
        f"WHERE {is_value} GROUP BY v"
    )


def _overlap(connection: Connection, own: str, theirs: str) -> _Overlap:
    [row] = connection.fetch(
        f"WITH c AS ({own}), p AS ({theirs}) SELECT (SELECT sum(n) FROM c), "
        "(SELECT sum(n) FROM c WHERE v IN (SELECT v FROM p)), "
        "(SELECT sum(n) FROM c WHERE plain IN (SELECT plain FROM p)), (SELECT sum(n) FROM p), (SELECT count(*) FROM p)"
    ).rows
    return _Overlap(*(int(count or 0) for count in row))
