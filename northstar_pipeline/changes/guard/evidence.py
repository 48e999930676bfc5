"""What the rules look at. Samples only raise a suspicion: a rule counts in all rows before it holds a change."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from northstar_pipeline.changes.compare import Change
from northstar_pipeline.changes.differences import tally
from northstar_pipeline.changes.guard.history import History
from northstar_pipeline.changes.keys import can_identify, is_identifier
from northstar_pipeline.changes.sides import SharedColumn, hash_after, hash_before, listed, named, qualified
from northstar_pipeline.model.type_names import TypeKind
from northstar_pipeline.profiling import vocabulary
from northstar_pipeline.profiling.scans import Scan, aliased, count_if
from northstar_pipeline.profiling.words import read_name

# A table with fewer rows is edited by hand, and anything may happen to it.
SMALL_TABLE = 20
# Fewer values than this agree by chance.
FEW_ROWS = 5

_SAMPLE_CELLS = 20_000
_SAMPLE_ROWS = range(40, 301)
_COLUMNS_PER_QUERY = 700
_SAMPLED_TEXT = 200

Sample = dict[SharedColumn, Sequence[Any]]


@dataclass(frozen=True)
class Pairs:
    """Rows before, as `b`, with their later forms, as `a`. `rows` also counts the ones that did not change.

    Without `same_rows`, the later form is another row about the same thing, such as the next day's.
    """

    relation: str
    rows: int
    differing: int
    old: Sample
    new: Sample
    same_rows: bool = True

    def changes(self, column: SharedColumn) -> list[tuple[Any, Any]]:
        """The sampled values that changed, and are not NULL before or after."""
        both = zip(self.old[column], self.new[column], strict=True)
        return [(old, new) for old, new in both if old != new and old is not None and new is not None]

    def changed_share(self, column: SharedColumn) -> float:
        """About what share of the column's values changed."""
        filled = sum(value is not None for value in self.old[column])
        return len(self.changes(column)) / max(1, filled) * self.differing / self.rows


class Evidence:
    def __init__(self, change: Change, history: History) -> None:
        self.change = change
        self.summary = change.summary
        self.history = history

    def count(self, relation: str, *conditions: str) -> list[int]:
        """How many rows meet each condition."""
        [row] = self.fetch(f"SELECT {aliased(map(count_if, conditions))} FROM {relation}")
        return list(map(int, row))

    def count_common(self, old_value: str, old_rows: str, new_value: str, new_rows: str) -> int:
        """How many of the old rows can each be matched with a new row of the same value."""
        fewer = "CASE WHEN _ns_had < _ns_has THEN _ns_had ELSE _ns_has END"
        [(rows,)] = self.fetch(f"SELECT sum({fewer}) AS _ns_0 FROM {tally(old_value, old_rows, new_value, new_rows)}")
        return int(rows or 0)

    def count_returned(self, columns: Sequence[SharedColumn]) -> int:
        """How many of the removed rows have an added row with the same values in these columns."""
        return self.count_common(hash_before(columns), self.change.gone_rows, hash_after(columns), self.change.new_rows)

    @property
    def row_tally(self) -> str:
        """The `tally` of whole rows, before and after."""
        change = self.change
        return tally(
            hash_before(change.shared), change.before.relation, hash_after(change.shared), change.after.relation
        )

    def fetch(self, sql: str) -> list[tuple[Any, ...]]:
        return self.change.connection.fetch(sql).rows

    @property
    def is_replaced(self) -> bool:
        """Whether nearly all rows gave way to others, as when a file holds one month."""
        return self.summary.removed >= 0.9 * self.summary.rows_before and self.summary.added > 0

    @cached_property
    def measures(self) -> list[SharedColumn]:
        """The numbers that count or measure something."""
        return [column for column in self.change.shared if column.kind.is_number and not _is_label(column)]

    @cached_property
    def labels(self) -> list[SharedColumn]:
        """The columns that say what a row is about."""
        return [c for c in self.change.shared if can_identify(c) and (not c.kind.is_number or _is_label(c))]

    @cached_property
    def arrived(self) -> Sample:
        """A sample of the rows that were added or changed. It is empty when they are too few to tell anything."""
        if self.change.differences.added.rows < FEW_ROWS:
            return {}
        order = hash_after(self.change.key or self.change.shared, "a")
        return self.sample(named(self.change.added_rows, "a"), self.change.shared, "a", order)[0]

    @cached_property
    def earlier(self) -> Sample:
        """A sample to set beside `arrived`: of the rows that those replace, or else the table's first rows."""
        differences, shared = self.change.differences, self.change.shared
        if 2 * differences.removed.rows < differences.added.rows:
            return self.sample(named(self.change.before.relation, "b"), shared, "b")[0]
        order = hash_before(self.change.key or shared, "b")
        return self.sample(named(self.change.removed_rows, "b"), shared, "b", order)[0]

    @cached_property
    def pairs(self) -> Pairs | None:
        """The rows that changed. Where the key pairs too few, they are paired by the columns that describe them."""
        summary, change = self.summary, self.change
        if change.key and 2 * summary.removed < summary.rows_before:
            names = {column.column for column in summary.columns if column.changed >= FEW_ROWS}
            if not names:
                return None
            columns = [column for column in change.shared if column.name in names]
            old, new = self.sample(change.pairs, columns, "ba", hash_after(change.key, "a"))
            return Pairs(change.pairs, summary.rows_before - summary.removed, summary.changed, old, new)
        if min(summary.removed, summary.added) < max(FEW_ROWS, summary.rows_before / 5):
            return None
        labels = self.labels
        # A number that was taken for a label may be the very column that changed.
        worded = [column for column in labels if not column.kind.is_number or is_identifier(column)]
        undated = [column for column in labels if not column.kind.is_moment]
        dates = {column for column in labels if column.kind.is_moment}
        ways = dict.fromkeys(map(tuple, [labels, worded if dates else labels, undated]))
        found = (self._pair_by(way, same_rows=dates <= set(way)) for way in ways)
        return next(filter(None, found), None)

    def sample(
        self, relation: str, columns: Sequence[SharedColumn], tables: str, order: str = "", most: int | None = None
    ) -> list[Sample]:
        """The first rows by `order`, for each alias in `tables`. Numbers are floats, and the rest is text."""
        size = max(_SAMPLE_ROWS[0], min(_SAMPLE_ROWS[-1], _SAMPLE_CELLS // len(columns)))
        ending = f"{f'ORDER BY {order} ' if order else ''}LIMIT {min(size, most or size)}"
        samples: dict[str, Sample] = {table: {} for table in tables}
        for start in range(0, len(columns), _COLUMNS_PER_QUERY):
            asked = [(table, column) for column in columns[start : start + _COLUMNS_PER_QUERY] for table in tables]
            rows = self.fetch(f"SELECT {aliased(_sampled(c, table) for table, c in asked)} FROM {relation} {ending}")
            for place, (table, column) in enumerate(asked):
                values = [row[place] for row in rows]
                samples[table][column] = list(map(_finite, values)) if column.kind.is_number else values
        return list(samples.values())

    def _pair_by(self, labels: Sequence[SharedColumn], *, same_rows: bool) -> Pairs | None:
        change, columns = self.change, [column for column in self.change.shared if column not in labels]
        if not (labels and columns):
            return None
        old = self._told_apart(change.removed_rows, hash_before(labels, "r"), columns)
        new = self._told_apart(change.added_rows, hash_after(labels, "r"), columns)
        relation = f"({old}) AS b JOIN ({new}) AS a ON b._ns_labels = a._ns_labels"
        paired = int(Scan(change.connection, relation, change.before.rows).aggregate(["count(*)"])["count(*)"])
        removed = change.differences.removed.rows
        if paired < max(FEW_ROWS, removed / 4):
            return None
        rows = round(paired * change.before.rows / removed)
        old_values, new_values = self.sample(relation, columns, "ba", "a._ns_labels")
        return Pairs(relation, rows, paired, old_values, new_values, same_rows)

    def _told_apart(self, relation: str, labels: str, columns: Sequence[SharedColumn]) -> str:
        """The rows that share their labels with no other."""
        names = {column.name for column in columns}
        values = listed([c for c in self.change.after.columns if c.name in names], columns[0].new.dialect, "r")
        counted = f"{labels} AS _ns_labels, count(*) OVER (PARTITION BY {labels}) AS _ns_alike"
        return f"SELECT * FROM (SELECT {values}, {counted} FROM {named(relation, 'r')}) AS c WHERE _ns_alike = 1"


def _is_label(column: SharedColumn) -> bool:
    name = read_name(column.name)
    is_period = column.kind is TypeKind.INTEGER and bool(name.words) and name.words[-1] in vocabulary.PERIODS
    return is_identifier(column) or name.mentions(vocabulary.LABELS) or (is_period and not name.is_measure)


def _sampled(column: SharedColumn, table: str) -> str:
    value = qualified(column.new, table)
    if column.kind.is_number:
        return column.engine.double.format(value)
    if column.kind is TypeKind.OTHER:
        return f"CASE WHEN {value} IS NOT NULL THEN 'filled' END"
    return f"substr({column.new.spelling.as_text.format(value)}, 1, {_SAMPLED_TEXT})"


def _finite(value: float | None) -> float | None:
    return value if value is not None and abs(value) < 1e150 else None
