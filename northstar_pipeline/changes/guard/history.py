"""What is usual for a table, learned from the summaries of its publications."""

from collections.abc import Callable, Sequence
from decimal import Decimal
from statistics import median

from northstar_pipeline.model.changes import ChangeSummary, ColumnChange, Verdict
from northstar_pipeline.model.publications import Publication

# With fewer changes than this, nothing is known to be usual.
SOME_CHANGES = 3
MANY_CHANGES = 5
_ACCEPTED_MARGIN = 1.5


class History:
    """A table's earlier `changes`, as far as its source made them. Rollbacks and edits say nothing about it."""

    def __init__(self, publications: Sequence[Publication]) -> None:
        self.publications = publications
        self.changes = [
            publication.change
            for publication in publications
            if publication.change and publication.change.rows_before and not publication.change.same_rows
            if not publication.change.is_edit
        ]
        self._growth = {with_oldest: self._usual_growth(with_oldest=with_oldest) for with_oldest in (True, False)}
        self._columns = [{column.column: column for column in change.columns} for change in self.changes]

    def _usual_growth(self, *, with_oldest: bool) -> float:
        """Where rows only ever arrive, any number of them that has arrived before is no sign of a replacement."""
        only_arrive = self.is_long and self.most(lambda past: _gone(past, with_oldest) / past.rows_before) < 0.01
        return (max if only_arrive else median)([past.added - _gone(past, with_oldest) for past in self.changes] or [0])

    @property
    def is_known(self) -> bool:
        return len(self.changes) >= SOME_CHANGES

    @property
    def is_long(self) -> bool:
        return len(self.changes) >= MANY_CHANGES

    def has_accepted(self, verdict: Verdict) -> bool:
        return verdict.size is not None and any(
            (accepted.rule, accepted.column) == (verdict.rule, verdict.column)
            and 0 < verdict.size / accepted.size <= _ACCEPTED_MARGIN
            for publication in self.publications
            for accepted in publication.accepted
            if accepted.size
        )

    def most(self, figure: Callable[[ChangeSummary], float]) -> float:
        return max(map(figure, self.changes), default=0.0)

    def most_removed(self) -> float:
        """The largest share of the rows that left at once, other than as the oldest."""
        return self.most(lambda change: (change.removed - change.expired) / change.rows_before)

    def lost_rows(self, change: ChangeSummary, *, with_oldest: bool) -> int:
        """The rows that left and were not replaced. Those that arrive in any case replace none."""
        growth = self._growth[with_oldest]
        return max(0, round(_gone(change, with_oldest) - max(0, change.added - max(0, growth))))

    def most_lost(self, *, with_oldest: bool) -> float:
        """The largest share of the rows that was lost. Without a key, a corrected row looks like one that left."""

        def lost(change: ChangeSummary) -> int:
            rows = self.lost_rows(change, with_oldest=with_oldest)
            return rows if change.key else min(rows, max(0, change.removed - change.added))

        return self.most(lambda change: lost(change) / change.rows_before)

    def most_in_column(self, name: str, figure: Callable[[ColumnChange], float]) -> float:
        """The largest figure per row. Where rows could not be paired, each one that left may have changed wholly."""
        shares = [0.0]
        for change, columns in zip(self.changes, self._columns, strict=True):
            is_paired = change.key and 2 * change.removed < change.rows_before
            unknown = 0 if is_paired else min(change.removed, change.added)
            shares.append((abs(figure(columns.get(name, ColumnChange(name)))) + unknown) / change.rows_before)
        return max(shares)

    def most_drift(self, name: str) -> float:
        """The farthest that the column's values moved in one direction at once, on the scale of `relative_move`."""
        drifts = [0.0]
        for change, columns in zip(self.changes, self._columns, strict=True):
            column = columns.get(name, ColumnChange(name))
            if change.key and 2 * change.removed < change.rows_before:
                drifts.append(abs(column.drift) / (change.rows_before - change.removed))
            elif change.removed and change.rows_after and column.sum_before and column.sum_after:
                old, new = (
                    Decimal(column.sum_before) / change.rows_before,
                    Decimal(column.sum_after) / change.rows_after,
                )
                drifts.append(abs(relative_move(float(old), float(new))))
        return max(drifts)

    def kept_its_sign(self, name: str) -> bool:
        """Whether the column's total is known to stay on one side of 0."""
        totals = [Decimal(total) for columns in self._columns if name in columns and (total := columns[name].sum_after)]
        return self.is_known and len({total > 0 for total in totals}) == 1


def _gone(change: ChangeSummary, with_oldest: bool) -> int:
    return change.removed if with_oldest else change.removed - change.expired


def relative_move(old: float, new: float) -> float:
    """From -1 to 1. A rise by a fifth is 0.09."""
    return (new - old) / (abs(new) + abs(old)) if old != new else 0.0


def beyond(usual: float) -> float:
    """The share of the rows from which a change is clearly larger than one of the `usual` share."""
    return min(2.5 * usual, usual + 0.15)
