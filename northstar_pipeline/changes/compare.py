"""Computing a change. A refresh, a plan and `diff` all use this, and the engine that holds the rows does the work."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

from northstar_pipeline.changes.differences import LARGE_ROWS, Differences, find_differences
from northstar_pipeline.changes.keys import Key, RepeatedKey, choose_key, differs, find_repeats, same_key
from northstar_pipeline.changes.movement import count_expired, measure_pairs
from northstar_pipeline.changes.sides import SharedColumn, Side, listed, named, shared_columns
from northstar_pipeline.changes.totals import find_totals
from northstar_pipeline.model.changes import ChangeSummary, ColumnChange
from northstar_pipeline.model.values import json_value
from northstar_pipeline.profiling.scans import Scan
from northstar_pipeline.warehouses import reading
from northstar_pipeline.warehouses.protocol import Connection

__all__ = ["Change", "Side", "compare"]


@dataclass(frozen=True)
class Change:
    """How two states differ, readable while the connection is open. `key` is None when `repeated_key` is not."""

    connection: Connection
    before: Side
    after: Side
    summary: ChangeSummary
    shared: Sequence[SharedColumn]
    differences: Differences
    key: Key | None = None
    repeated_key: RepeatedKey | None = None

    @property
    def removed_rows(self) -> str:
        """A relation of the rows that left, and of the earlier form of each row that changed."""
        return self.differences.removed.relation

    @property
    def added_rows(self) -> str:
        """A relation of the rows that arrived, and of the new form of each row that changed."""
        return self.differences.added.relation

    @property
    def date_column(self) -> SharedColumn | None:
        """The column that says how old a row is: a date in the key, or else the first date."""
        return next((column for column in [*(self.key or ()), *self.shared] if column.kind.is_moment), None)

    @property
    def pairs(self) -> str:
        """A relation of the rows that changed, as `b` before and as `a` after. There must be a key."""
        assert self.key is not None
        return _pairs(self.before, self.after, self.differences, self.key, self.shared)

    @property
    def gone_rows(self) -> str:
        """A relation of the rows that the summary counts as removed."""
        if self.key is None or not self.summary.changed:
            return self.removed_rows
        rest = self.added_rows if self.differences.stored else self.after.relation
        return self._unpaired(self.before, f"{named(self.removed_rows, 'b')} LEFT JOIN {named(rest, 'a')}", "b", "a")

    @property
    def new_rows(self) -> str:
        """A relation of the rows that the summary counts as added."""
        if self.key is None or not self.summary.changed:
            return self.added_rows
        rest = self.removed_rows if self.differences.stored else self.before.relation
        return self._unpaired(self.after, f"{named(self.added_rows, 'a')} LEFT JOIN {named(rest, 'b')}", "a", "b")

    def examples(self, limit: int) -> dict[str, list[dict[str, Any]]]:
        """Up to `limit` rows under each of `added`, `removed` and `changed`. A changed one has `before` and `after`."""
        summary = self.summary
        added = self._rows(self.after, named(self.new_rows, "a"), "a", limit) if summary.added else []
        removed = self._rows(self.before, named(self.gone_rows, "b"), "b", limit) if summary.removed else []
        # Two queries, since both forms of a wide row are more columns than PostgreSQL returns.
        old = self._rows(self.before, self.pairs, "b", limit) if summary.changed else []
        new = self._rows(self.after, self.pairs, "a", limit) if summary.changed else []
        changed = [{"before": was, "after": now} for was, now in zip(old, new, strict=True)]
        return {"added": added, "removed": removed, "changed": changed}

    def _unpaired(self, side: Side, joined: str, own: str, other: str) -> str:
        assert self.key is not None
        columns = listed(side.columns, self.connection.dialect, own)
        unmatched = f"{other}.{self.key[0].new.sql} IS NULL"
        return f"(SELECT {columns} FROM {joined} ON {same_key(self.key)} WHERE {unmatched}) AS unpaired"

    def _rows(self, side: Side, source: str, table: str, limit: int) -> list[dict[str, Any]]:
        columns = [column for column in side.columns if not column.is_bookkeeping]
        keys = [column.before(table) if table == "b" else column.after(table) for column in self.key or ()]
        order = f" ORDER BY {', '.join(keys)}" if keys else ""
        sql = f"SELECT {listed(columns, self.connection.dialect, table)} FROM {source}{order} LIMIT {limit:d}"
        rows = reading.fetch(self.connection, sql).rows
        return [{column.name: json_value(value) for column, value in zip(columns, row, strict=True)} for row in rows]


def compare(
    connection: Connection,
    before: Side,
    after: Side,
    keys: Sequence[Sequence[str]],
    earlier: ChangeSummary | None = None,
    *,
    unique: Collection[Sequence[str]] = (),
    is_judged: bool = True,
) -> Change:
    """Compare two states. Rows are paired by the first of `keys` that is unique on `before`, or an obvious key.

    `earlier` is the summary of the publication that `before` is, and saves reading it for its key and its totals.
    So do the keys that are known to be `unique` on it. Unless the change `is_judged`, no key of a large table is
    looked for while rows only arrive. For a table's first rows, `before` has no columns and no rows, and its
    relation is never read.
    """
    shared = shared_columns(connection, before.columns, after.columns)
    differences = find_differences(connection, before, after, shared)
    last = earlier.key if earlier else None
    needs_key = is_judged or differences.removed.rows or before.rows <= LARGE_ROWS or last
    key = choose_key(connection, before, shared, keys, last, unique) if before.rows and needs_key else None
    repeated = find_repeats(connection, after, differences, key) if key else None
    key = None if repeated else key
    changed, by_column = 0, dict[str, ColumnChange]()
    if key and differences.removed.rows and differences.added.rows:
        pairs = Scan(connection, _pairs(before, after, differences, key, shared), differences.added.rows)
        changed, by_column = measure_pairs(pairs, [column for column in shared if column not in key])
    key_names = tuple(column.name for column in key or ())
    old, new = find_totals(connection, before, after, differences, key_names, earlier, fingerprint=is_judged)
    old_names, new_names = ([c.name for c in side.columns if not c.is_bookkeeping] for side in (before, after))
    common = {column.name for column in shared}
    summary = ChangeSummary(
        before.rows,
        after.rows,
        added=differences.added.rows - changed,
        removed=differences.removed.rows - changed,
        changed=changed,
        key=key_names or None,
        columns=tuple(
            replace(by_column.get(name, ColumnChange(name)), sum_before=old.text(name), sum_after=new.text(name))
            for name in dict.fromkeys([*new_names, *old_names])
            if name in by_column or name in old.sums or name in new.sums
        ),
        columns_added=tuple(name for name in new_names if name not in common and old_names),
        columns_removed=tuple(name for name in old_names if name not in common),
        columns_retyped=tuple(column.name for column in shared if column.old.type != column.new.type),
        fingerprint=None if new.fingerprint is None else f"{new.fingerprint:016x}",
    )
    change = Change(connection, before, after, summary, shared, differences, key, repeated)
    if not (summary.removed and change.date_column):
        return change
    expired = count_expired(connection, change.gone_rows, after.relation, change.date_column)
    return replace(change, summary=replace(summary, expired=expired))


def _pairs(before: Side, after: Side, differences: Differences, key: Key, shared: Sequence[SharedColumn]) -> str:
    old, new = (differences.removed, differences.added) if differences.stored else (before, after)
    joined = f"{named(old.relation, 'b')} JOIN {named(new.relation, 'a')} ON {same_key(key)}"
    # Joining the whole tables costs less than finding their differences again.
    return joined if differences.stored else f"{joined} AND {differs(shared)}"
