"""The summary of a change between two states of a table, and the guard's verdicts on it."""

from dataclasses import dataclass
from decimal import MAX_PREC, Decimal, localcontext

GUARD_CHECK = "guard"


@dataclass(frozen=True)
class ColumnChange:
    """`changed` counts the rows that kept their key and got another value. Sums are exact decimals, as text.

    A sum leaves out NaN and infinities, and has 15 digits where the column holds floating-point numbers.
    `emptied` counts the changed rows that became NULL. `drift` adds up (new - old) / (|new| + |old|) over the changed
    rows, and `distance` adds up the same without its sign.
    """

    column: str
    changed: int = 0
    sum_before: str | None = None
    sum_after: str | None = None
    emptied: int = 0
    drift: float = 0.0
    distance: float = 0.0


@dataclass(frozen=True)
class JoinCount:
    """Of the `rows` rows of `table`, how many match several rows of `other`, and how many match none.

    `drops` says that the join leaves the unmatched ones out. `other_repeated` counts the rows of `other` that match
    several of `table`.
    """

    table: str
    other: str
    on: str
    rows: int
    repeated: int
    unmatched: int
    drops: bool = True
    other_repeated: int = 0


@dataclass(frozen=True)
class ChangeSummary:
    """Stored with each publication. Without a `key`, rows are compared as multisets, and none counts as changed.

    Rows are compared on the columns that both states have. `columns` lists those that changed or have a sum.
    `fingerprint` is the same for two states with the same columns and rows, in any order. `expired` counts the
    removed rows whose date is before that of every row now. `joins` are those of the query that gave the rows.
    `is_edit` says that a person made the change, here or upstream, so that it tells nothing about the source.
    """

    rows_before: int
    rows_after: int
    added: int
    removed: int
    changed: int = 0
    key: tuple[str, ...] | None = None
    columns: tuple[ColumnChange, ...] = ()
    columns_added: tuple[str, ...] = ()
    columns_removed: tuple[str, ...] = ()
    columns_retyped: tuple[str, ...] = ()
    fingerprint: str | None = None
    expired: int = 0
    joins: tuple[JoinCount, ...] = ()
    is_edit: bool = False

    @property
    def same_rows(self) -> bool:
        return not (self.added or self.removed or self.changed)

    @property
    def same_columns(self) -> bool:
        return not (self.columns_added or self.columns_removed or self.columns_retyped)

    def sum_difference(self, column: ColumnChange) -> Decimal | None:
        """Return how much a column's sum moved, or None if a state that has the column has no sum for it."""
        before = 0 if column.column in self.columns_added or not self.rows_before else column.sum_before
        after = 0 if column.column in self.columns_removed or not self.rows_after else column.sum_after
        if before is None or after is None:
            return None
        with localcontext(prec=MAX_PREC):
            return Decimal(after) - Decimal(before)


@dataclass(frozen=True)
class Verdict:
    """What one of the guard's rules found, in a sentence with its numbers. It holds the change, or only warns.

    As in a check's result, `sentence` never holds a cell's value, so anyone may read it. Values are in `examples`.
    Once a person has accepted a verdict with a `size`, the same rule lets changes of about that size through.
    """

    rule: str
    sentence: str
    holds: bool
    column: str | None = None
    examples: tuple[str, ...] = ()
    size: float | None = None
