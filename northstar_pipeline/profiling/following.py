"""Bringing a profile up to date from the rows that changed."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from decimal import Decimal
from typing import Any

from northstar_pipeline.model.profiles import ColumnProfile, FindingKind, Profile
from northstar_pipeline.model.tables import Column
from northstar_pipeline.profiling.column_stats import LOWEST_UNIQUE_ESTIMATE, measure_ranges
from northstar_pipeline.profiling.fields import Field, fields_of
from northstar_pipeline.profiling.scans import Scan

# Distinct counts and findings are worked out again once this share of the rows has changed.
_STALE_SHARE = 0.05
_NEARLY_UNIQUE = 0.8


def follow_profile(
    earlier: Profile, columns: Sequence[Column], table: Scan, removed: Scan, added: Scan
) -> Profile | None:
    """NULLs, ranges, uniqueness and keys stay exact. None if the whole table has to be profiled."""
    fields, changed = fields_of(columns, table.connection.dialect), earlier.changed_since + removed.rows + added.rows
    if changed > _STALE_SHARE * table.rows or earlier.rows != table.rows + removed.rows - added.rows:
        return None
    if [(c.name, c.type) for c in earlier.columns] != [(field.name, field.type) for field in fields]:
        return None
    if removed.rows and _may_be_mended(earlier):
        return None
    lost, gained = (_ranges(scan, fields) for scan in (removed, added))
    sides = list(zip(fields, earlier.columns, lost, gained, strict=True))
    if any(_needs_new_profile(field, old, new, added.rows) for field, old, _, new in sides):
        return None
    # Where a least or a greatest value left, only the other rows can tell the next.
    shrunk = [
        field for field, old, gone, _ in sides if {gone.minimum, gone.maximum} & {old.minimum, old.maximum} - {None}
    ]
    measured = {found.name: found for found in _ranges(table, shrunk)}
    profiles = {
        field.name: _counted(old, measured.get(field.name) or _joined(field, old, gone, new), table.rows)
        for field, old, gone, new in sides
    }
    by_name = {field.name: field for field in fields}
    unique = dict.fromkeys([*earlier.keys, *((column.name,) for column in earlier.columns if column.unique)])
    if any(profiles[name].nulls for key in earlier.keys for name in key):
        return None
    if added.rows and any(_repeats(table, added, [by_name[name] for name in key]) for key in unique):
        return None
    if removed.rows and any(_has_lost_its_repeats(table, field, profiles[field.name]) for field in fields):
        return None
    return replace(earlier, rows=table.rows, columns=tuple(profiles.values()), changed_since=changed)


def sharing_values(table: Scan, added: Scan, fields: Sequence[Field]) -> Scan:
    """The rows that have an added row's values in these columns. Only they can repeat what was unique."""
    names = ", ".join(field.sql for field in fields)
    keys = f"(SELECT {names} FROM {added.relation}) AS arrived"
    return replace(table, relation=f"(SELECT * FROM {table.relation} SEMI JOIN {keys} USING ({names})) AS alike")


def _repeats(table: Scan, added: Scan, key: Sequence[Field]) -> bool:
    repeats = sharing_values(table, added, key).repeats([field.exact for field in key])
    return bool(table.fetch(f"SELECT 1 FROM {repeats} LIMIT 1"))


def _has_lost_its_repeats(table: Scan, field: Field, column: ColumnProfile) -> bool:
    """A column that still repeats usually does so in its first rows, which spares reading them all."""
    if column.unique or not column.distinct >= LOWEST_UNIQUE_ESTIMATE * (table.rows - column.nulls) > 0:
        return False
    repeats = (scan.repeats([field.exact], f"{field.sql} IS NOT NULL") for scan in (table.sample(), table))
    return not any(table.fetch(f"SELECT 1 FROM {relation} LIMIT 1") for relation in repeats)


def _may_be_mended(profile: Profile) -> bool:
    """Whether rows that left may have been the cause of a finding, or of the lack of a key."""
    if any(finding.kind is not FindingKind.CANDIDATE_KEY for finding in profile.findings):
        return True
    return not profile.keys and any(c.distinct >= _NEARLY_UNIQUE * profile.rows for c in profile.columns)


def _needs_new_profile(field: Field, old: ColumnProfile, new: ColumnProfile, added: int) -> bool:
    """Whether an empty column got values, or a number lies far outside the range so far."""
    if not old.distinct:
        return new.nulls < added
    if not field.kind.is_number or None in (old.minimum, old.maximum, new.minimum, new.maximum):
        return False
    low, high, least, greatest = (Decimal(str(end)) for end in (old.minimum, old.maximum, new.minimum, new.maximum))
    return max(low - least, greatest - high) > high - low


def _ranges(scan: Scan, fields: Sequence[Field]) -> list[ColumnProfile]:
    if not (scan.rows and fields):
        return [ColumnProfile(field.name, field.type, 0, 0) for field in fields]
    return [found.profile(scan.rows) for found in measure_ranges(scan, fields)]


def _joined(field: Field, old: ColumnProfile, gone: ColumnProfile, new: ColumnProfile) -> ColumnProfile:
    order: Callable[[str], Any] = Decimal if field.kind.is_number else str
    ends = [end for end in (old.minimum, old.maximum, new.minimum, new.maximum) if end is not None]
    low, high = (min(ends, key=order), max(ends, key=order)) if ends else (None, None)
    return replace(old, nulls=old.nulls - gone.nulls + new.nulls, minimum=low, maximum=high)


def _counted(old: ColumnProfile, found: ColumnProfile, rows: int) -> ColumnProfile:
    filled = rows - found.nulls
    return replace(
        found, distinct=filled if old.unique else min(old.distinct, filled), unique=old.unique and filled > 0
    )
