"""Every row of one region, shop or other group is gone, and no new group took its place."""

from collections.abc import Iterator

from northstar_pipeline.changes.differences import tally
from northstar_pipeline.changes.guard.evidence import SMALL_TABLE, Evidence
from northstar_pipeline.changes.guard.history import beyond
from northstar_pipeline.changes.keys import is_identifier
from northstar_pipeline.changes.sides import SharedColumn
from northstar_pipeline.model.changes import Verdict
from northstar_pipeline.model.type_names import TypeKind
from northstar_pipeline.profiling.fields import shown

_LEAST_ROWS = 8
_MOST_COLUMNS = 8


def missing_group(evidence: Evidence) -> Iterator[Verdict]:
    change, summary, history = evidence.change, evidence.summary, evidence.history
    # Where rows come and go in any case, a small group may be absent by chance.
    turns_over = evidence.is_replaced or history.most_removed() > 0.5
    share = 0.035 if history.is_known and not turns_over else 0.1
    least = max(SMALL_TABLE if turns_over else _LEAST_ROWS, share * summary.rows_before)
    gone = summary.removed if turns_over else summary.removed - summary.expired
    if summary.rows_before < SMALL_TABLE or gone < least or summary.rows_after < SMALL_TABLE / 2:
        return
    groups = [c for c in change.shared if (c.kind is TypeKind.TEXT or is_identifier(c)) and (c,) != change.key]
    for column in groups[:_MOST_COLUMNS]:
        if found := _largest_missing(evidence, column, least):
            value, rows = found
            size = rows / summary.rows_before
            is_unusual = 2 * rows > gone and size > beyond(history.most_lost(with_oldest=False)) / 2
            if turns_over or (is_unusual and 2 * _regrouped(evidence, column) < rows):
                sentence = f"All {rows:,} rows with one value of {column.name} are gone, of {summary.rows_before:,}."
                yield Verdict("missing_group", sentence, not turns_over, examples=(shown(value),), size=size)
                return


def _regrouped(evidence: Evidence, column: SharedColumn) -> int:
    """How many of the removed rows came back with another value in the column."""
    change, others = evidence.change, [other for other in evidence.change.shared if other != column]
    if not (others and change.summary.added):
        return change.summary.added
    return evidence.count_returned(others)


def _largest_missing(evidence: Evidence, column: SharedColumn, least: float) -> tuple[object, int] | None:
    change = evidence.change
    gone = tally(column.before(), change.gone_rows, column.after(), change.after.relation)
    missing = evidence.fetch(
        f"SELECT _ns_value, _ns_had FROM {gone} WHERE _ns_value IS NOT NULL AND _ns_has = 0 "
        f"AND _ns_had >= {int(least)} ORDER BY _ns_had DESC, _ns_value LIMIT 1"
    )
    if not missing:
        return None
    [(value, rows)] = missing
    groups = tally(column.before(), change.before.relation, column.after(), change.after.relation)
    [(successors,)] = evidence.fetch(f"SELECT sum(_ns_has) AS _ns_0 FROM {groups} WHERE _ns_had = 0")
    return (value, int(rows)) if 2 * (successors or 0) < min(rows, change.after.rows) else None
