"""Rows were sent twice, or a key that was unique repeats."""

from collections.abc import Iterator

from northstar_pipeline.changes.guard.evidence import FEW_ROWS, SMALL_TABLE, Evidence
from northstar_pipeline.changes.keys import RepeatedKey, is_identifier
from northstar_pipeline.changes.sides import hash_after
from northstar_pipeline.model.changes import Verdict
from northstar_pipeline.model.wording import counted

_RULE = "repeated_rows"
_MANY = 10


def repeated_rows(evidence: Evidence) -> Iterator[Verdict]:
    summary, repeated = evidence.summary, evidence.change.repeated_key
    if summary.key or summary.rows_before < FEW_ROWS:
        return
    if repeated:
        yield from _repeated_key(evidence, repeated)
    elif summary.rows_before >= SMALL_TABLE and summary.added >= FEW_ROWS:
        yield from _copies_without_key(evidence)


def _repeated_key(evidence: Evidence, key: RepeatedKey) -> Iterator[Verdict]:
    """Judge a key that now repeats. It may have been unique by chance, so its name, age and whole rows decide."""
    change, rows = evidence.change, evidence.summary.rows_before
    [(distinct,)] = evidence.fetch(
        f"SELECT count(DISTINCT {hash_after(change.shared)}) AS n FROM {change.after.relation}"
    )
    copies = change.after.rows - int(distinct)
    is_named = any(is_identifier(column) for column in change.shared[:1] if (column.name,) == key.columns)
    is_old = evidence.history.is_known and all(past.key == key.columns for past in evidence.history.changes)
    is_whole_row = len(key.columns) == len(change.shared)
    if rows < SMALL_TABLE:
        holds = copies >= rows or (copies > 1 and (is_named or is_old) and not is_whole_row)
        warns = copies > 1 and is_old
    else:
        sent_twice = copies >= min(_MANY, max(2, rows / 50)) and (not is_whole_row or is_old or copies >= rows / 12)
        holds = sent_twice or (is_named and key.values >= FEW_ROWS) or (is_old and key.values >= max(_MANY, rows / 20))
        warns = is_named or (is_old and key.values > 1)
    if holds or warns:
        verb = "appears" if key.values == 1 else "appear"
        often = "twice" if key.rows == 2 * key.values else f"more than once, in {key.rows:,} rows"
        sentence = f"{counted(key.values, 'value')} of {' and '.join(key.columns)} {verb} {often}; none did before."
        yield Verdict(_RULE, sentence, holds)


def _copies_without_key(evidence: Evidence) -> Iterator[Verdict]:
    """Judge copied rows in a table with no key. They count only far beyond its usual share of equal rows."""
    summary, rows = evidence.summary, evidence.row_tally
    old, new, doubled = evidence.count(rows, "_ns_had > 0", "_ns_has > 0", "_ns_has = 2 * _ns_had")
    usual = 1 - old / summary.rows_before
    copies = (summary.rows_after - new) - (summary.rows_before - old)
    if old >= SMALL_TABLE and doubled >= 0.8 * old:
        sentence = f"{doubled:,} of the {old:,} different rows appear twice as often as before."
        yield Verdict(_RULE, sentence, holds=True, size=1.0)
    elif copies >= max(FEW_ROWS, min(summary.rows_before / 50, 100), (0.05 + 5 * usual) * summary.added):
        had = summary.rows_before - old
        sentence = (
            f"{copies:,} of the {summary.added:,} new rows are copies of other rows; {had:,} of the earlier ones were."
        )
        yield Verdict(_RULE, sentence, holds=copies >= _MANY or usual < 0.02, size=copies / summary.added)
