"""Choosing the key by which rows are paired. A row with a NULL in its key is paired with none."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, islice

from northstar_pipeline.changes.differences import Differences
from northstar_pipeline.changes.sides import SharedColumn, Side, hash_after, hash_before, named
from northstar_pipeline.model.type_names import TypeKind
from northstar_pipeline.profiling import vocabulary
from northstar_pipeline.profiling.scans import Scan
from northstar_pipeline.profiling.words import read_name
from northstar_pipeline.warehouses.protocol import Connection

Key = tuple[SharedColumn, ...]

_MOST_MEMBERS = 5
_LEADING_COLUMNS = 4
_MOST_PROOFS = 3


@dataclass(frozen=True)
class RepeatedKey:
    """A key that was unique. Now `values` of its values repeat, in `rows` rows."""

    columns: tuple[str, ...]
    values: int
    rows: int


def choose_key(
    connection: Connection,
    before: Side,
    shared: Sequence[SharedColumn],
    given: Sequence[Sequence[str]],
    proven: Sequence[str] | None,
    unique: Collection[Sequence[str]] = (),
) -> Key | None:
    """The first key that is unique on `before`: a given one, the one that is `proven` to be, or an obvious one."""
    by_name = {column.name: column for column in shared}
    scan = Scan(connection, before.relation, before.rows)
    for names in dict.fromkeys(map(tuple, [*given, proven or ()])):
        if names and all(name in by_name for name in names):
            key = tuple(by_name[name] for name in names)
            kept_types = all(column.old.type == column.new.type for column in key)
            if (names in map(tuple, [proven or (), *unique]) and kept_types) or _is_unique(scan, key):
                return key
    # In one row every column is unique, and a number there is a total, whose change a key would hide.
    return _obvious_key(scan, [c for c in shared if before.rows > 1 or not c.kind.is_number or is_identifier(c)])


def find_repeats(connection: Connection, after: Side, differences: Differences, key: Key) -> RepeatedKey | None:
    """Only a row that was added can make a unique key repeat."""
    if not differences.added.rows:
        return None
    rows = named(after.relation, "a")
    if differences.stored and differences.added.rows < after.rows // 2:
        values = ", ".join(f"{column.after()} AS _ns_{place}" for place, column in enumerate(key))
        same = " AND ".join(f"{column.after('a')} = n._ns_{place}" for place, column in enumerate(key))
        rows += f" JOIN (SELECT DISTINCT {values} FROM {differences.added.relation}) AS n ON {same}"
    scan = Scan(connection, rows, after.rows)
    repeats = scan.repeats([column.after("a") for column in key], _filled(key, "a."))
    [(count, total)] = scan.fetch(f"SELECT count(*) AS _ns_values, sum(_ns_rows) AS _ns_total FROM {repeats}")
    return RepeatedKey(tuple(column.name for column in key), int(count), int(total)) if count else None


def _filled(key: Key, prefix: str = "") -> str:
    return " AND ".join(f"{prefix}{column.new.sql} IS NOT NULL" for column in key)


def _is_unique(scan: Scan, key: Key) -> bool:
    return not scan.fetch(f"SELECT 1 AS _ns_found FROM {scan.repeats([hash_before(key)], _filled(key))} LIMIT 1")


def _obvious_key(scan: Scan, shared: Sequence[SharedColumn]) -> Key | None:
    tried = {
        f"count(DISTINCT CASE WHEN {_filled(key)} THEN {hash_before(key)} END)": key for key in _likely_keys(shared)
    }
    if not tried:
        return None
    sample = scan.sample() if scan.rows > scan.sample().rows else scan
    counts = sample.aggregate(tried)
    standing = (key for count, key in tried.items() if counts[count] == sample.rows)
    return next((key for key in islice(standing, _MOST_PROOFS) if sample is scan or _is_unique(scan, key)), None)


def _likely_keys(shared: Sequence[SharedColumn]) -> Iterator[Key]:
    """Best first. Files put their key first, or name it as an identifier, or have a date in it."""
    members = [
        column
        for place, column in enumerate(shared)
        if (can_identify(column) and (place < _LEADING_COLUMNS or is_identifier(column) or column.kind.is_moment))
        or (place == 0 and column.kind is TypeKind.TEXT)
    ][:_MOST_MEMBERS]
    yield from ((column,) for column in members if is_identifier(column))
    yield from ((column,) for column in members[:1])
    yield from (tuple(members[:2]),) * (len(members) > 1)
    yield from ((column,) for column in members[1:] if column.kind.is_moment)
    yield from (pair for pair in combinations(members[:3], 2))
    yield from (tuple(members[:size]) for size in range(3, len(members) + 1))


def is_identifier(column: SharedColumn) -> bool:
    return column.kind is TypeKind.UUID or read_name(column.name).is_identifier


def can_identify(column: SharedColumn) -> bool:
    name = read_name(column.name)
    if column.kind is TypeKind.BOOLEAN or column.new.kind is TypeKind.OTHER:
        return False
    if is_identifier(column) or column.kind.is_moment:
        return True
    return not (column.kind.is_fraction or name.is_measure or name.mentions(vocabulary.PROSE))


def same_key(key: Key) -> str:
    """The condition that joins the earlier rows, as `b`, to the later ones, as `a`."""
    return " AND ".join(f"{column.before('b')} = {column.after('a')}" for column in key)


def differs(columns: Sequence[SharedColumn]) -> str:
    """The condition that a pair of rows differs in one of the columns."""
    return f"{hash_before(columns, 'b')} <> {hash_after(columns, 'a')}"
