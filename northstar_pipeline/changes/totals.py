"""The sum of each numeric column and the fingerprint of all rows, carried forward from the last change if possible."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from decimal import Context, Decimal

from northstar_pipeline.changes.differences import Differences
from northstar_pipeline.changes.engines import ENGINES, Engine
from northstar_pipeline.changes.sides import Side, digits, hash_after, shared_columns
from northstar_pipeline.model.changes import ChangeSummary
from northstar_pipeline.model.type_names import TypeKind
from northstar_pipeline.profiling.fields import Field, fields_of
from northstar_pipeline.profiling.scans import Scan, count_if
from northstar_pipeline.warehouses.protocol import Connection

_EXACT = Context(prec=2_000)
_FLOAT = Context(prec=15)
_HASHES = 2**64
_LARGEST_FLOAT_DIGITS = 290
_ROW_DIGITS = 10


@dataclass(frozen=True)
class Totals:
    """One state's sums and fingerprint. A sum is None when it has more digits than the engine can add up."""

    sums: dict[str, Decimal | None]
    fingerprint: int | None = None

    def text(self, column: str) -> str | None:
        total = self.sums.get(column)
        return None if total is None else f"{total:f}"


def find_totals(
    connection: Connection,
    before: Side,
    after: Side,
    differences: Differences,
    key: Collection[str],
    earlier: ChangeSummary | None,
    *,
    fingerprint: bool,
) -> tuple[Totals, Totals]:
    """The totals before and after. A `fingerprint` takes reading every column, and only the guard needs one."""
    old_fields, new_fields = (
        [
            field
            for field in fields_of(side.columns, connection.dialect)
            if field.kind.is_number and field.name not in key
        ]
        for side in (before, after)
    )
    known = {column.column: column.sum_after for column in earlier.columns} if earlier else {}
    measured = _measure(connection, before, [field for field in old_fields if not known.get(field.name)]).sums
    old = Totals({f.name: Decimal(total) if (total := known.get(f.name)) else measured[f.name] for f in old_fields})
    same_columns = fields_of(before.columns, connection.dialect) == fields_of(after.columns, connection.dialect)
    is_small = differences.removed.rows + differences.added.rows < after.rows
    start = earlier.fingerprint if earlier else None
    if not (earlier and (start or not fingerprint) and same_columns and differences.stored and is_small):
        return old, _measure(connection, after, new_fields, fingerprint=fingerprint)
    # Taking a large float out of a sum would leave its rounding behind.
    carried = [
        field
        for field in new_fields
        if old.sums[field.name] is not None and not (field.kind is TypeKind.FLOAT and differences.removed.rows)
    ]
    lost = _measure(connection, differences.removed, carried, fingerprint=fingerprint)
    gained = _measure(connection, differences.added, carried, fingerprint=fingerprint)
    sums = {field.name: _carry(field, old, lost, gained) for field in carried}
    sums |= _measure(connection, after, [field for field in new_fields if field.name not in sums]).sums
    if start is None or lost.fingerprint is None or gained.fingerprint is None:
        return old, Totals(sums)
    return old, Totals(sums, (int(start, 16) - lost.fingerprint + gained.fingerprint) % _HASHES)


def _carry(field: Field, old: Totals, lost: Totals, gained: Totals) -> Decimal | None:
    start, less, more = (totals.sums[field.name] for totals in (old, lost, gained))
    if start is None or less is None or more is None:
        return None
    return _rounded(field, _EXACT.add(_EXACT.subtract(start, less), more))


def _measure(connection: Connection, side: Side, fields: Sequence[Field], *, fingerprint: bool = False) -> Totals:
    engine = ENGINES[connection.dialect]
    columns = shared_columns(connection, side.columns, side.columns) if fingerprint else []
    if not side.rows:
        return Totals({field.name: Decimal(0) for field in fields}, 0 if columns else None)
    hashes = [f"sum({hash_after(columns)})"] if columns else []
    sums = {field: _sum(field, engine) for field in fields}
    asked = [*hashes, *(sql for pair in sums.values() for sql in pair if sql)]
    found = Scan(connection, side.relation, side.rows).aggregate(asked)
    return Totals(
        {
            field.name: None if too_large and found[too_large] else _rounded(field, Decimal(str(found[total] or 0)))
            for field, (total, too_large) in sums.items()
        },
        int(found[hashes[0]]) % _HASHES if hashes else None,
    )


def _sum(field: Field, engine: Engine) -> tuple[str, str | None]:
    """The sum, and the count of the values that it leaves out because they could make it overflow."""
    value, (whole, scale) = field.ordered or field.sql, digits(field)
    double = engine.double.format(value)
    room = _LARGEST_FLOAT_DIGITS if field.kind is TypeKind.FLOAT else engine.most_digits - scale - _ROW_DIGITS
    summed = double if field.kind is TypeKind.FLOAT else engine.summed.format(value, scale)
    if field.kind is not TypeKind.FLOAT and whole <= room:
        return f"sum({summed})", None
    return f"sum(CASE WHEN abs({double}) < 1e{room} THEN {summed} END)", count_if(f"abs({double}) >= 1e{room}")


def _rounded(field: Field, total: Decimal) -> Decimal:
    return _FLOAT.normalize(total) if field.kind is TypeKind.FLOAT else total
