"""More rows left than do in this table, and none took their place."""

from collections.abc import Iterator

from northstar_pipeline.changes.guard.evidence import FEW_ROWS, SMALL_TABLE, Evidence
from northstar_pipeline.changes.guard.history import History, beyond
from northstar_pipeline.changes.guard.wording import at_most, percent
from northstar_pipeline.model.changes import Verdict

_RULE = "missing_rows"
# So many rows are worth a warning in a table that never lost any, however large it is.
_MANY_ROWS = 1_000
_STEADY = 0.015


def missing_rows(evidence: Evidence) -> Iterator[Verdict]:
    if evidence.summary.rows_before < FEW_ROWS or not evidence.summary.removed:
        return
    if evidence.summary.rows_before < SMALL_TABLE:
        yield from _loss_in_small_table(evidence)
        return
    if evidence.is_replaced:
        yield from _smaller_replacement(evidence)
        return
    # A window may lose more of its oldest rows than usual, or rows that are not its oldest.
    for with_oldest in (False, True):
        yield from _unusual_loss(evidence, with_oldest=with_oldest)


def _limits(history: History) -> tuple[float, float, int]:
    """The shares of lost rows that warn and that hold, and the fewest rows that count."""
    if history.is_long:
        return 0.025, 0.035, 4
    return (0.04, 0.1, 5) if history.is_known else (0.2, 0.4, 10)


def _unusual_loss(evidence: Evidence, *, with_oldest: bool) -> Iterator[Verdict]:
    summary, history = evidence.summary, evidence.history
    warning, holding, least = _limits(history)
    lost, usual = history.lost_rows(summary, with_oldest=with_oldest), history.most_lost(with_oldest=with_oldest)
    if history.is_known and not history.most(lambda past: past.removed):
        warning = min(warning, _MANY_ROWS / summary.rows_before)
    if summary.added and summary.removed == summary.expired:
        # A table that has just filled its window starts to lose its oldest rows.
        lost = min(lost, summary.removed - summary.added)
    least_lost = max(least, max(warning, beyond(usual)) * summary.rows_before)
    if lost >= least_lost and summary.added:
        lost = min(lost, summary.removed - _came_back(evidence))
    if lost >= least_lost and not summary.key:
        lost -= _removed_copies(evidence)
    if lost < least_lost:
        return
    gone = summary.removed if with_oldest else summary.removed - summary.expired
    but = " besides the oldest" if gone < summary.removed else ""
    sentence = f"{gone:,} of {summary.rows_before:,} rows ({percent(gone / summary.rows_before)}) are gone{but}"
    sentence += at_most(history, usual, "left without being replaced")
    yield Verdict(_RULE, sentence, lost >= holding * summary.rows_before, size=lost / summary.rows_before)


def _loss_in_small_table(evidence: Evidence) -> Iterator[Verdict]:
    """Judge a small table's loss. One row may go by hand; several are worth a warning where it never shrank."""
    summary, history = evidence.summary, evidence.history
    lost = history.lost_rows(summary, with_oldest=True)
    usual = history.most(lambda past: past.rows_before - past.rows_after)
    if not summary.rows_after or (history.is_long and summary.rows_after < summary.rows_before and lost > 1 >= usual):
        sentence = f"{summary.removed:,} of {summary.rows_before:,} rows are gone."
        holds = 2 * summary.rows_after < summary.rows_before
        yield Verdict(_RULE, sentence, holds, size=lost / summary.rows_before)


def _removed_copies(evidence: Evidence) -> int:
    """How many of the removed rows were second copies of rows that are still there, once each."""
    copies = "sum(CASE WHEN _ns_has = 1 AND _ns_had > 1 THEN _ns_had - 1 END) AS _ns_0, max(_ns_has) AS _ns_1"
    [(removed, most_alike)] = evidence.fetch(f"SELECT {copies} FROM {evidence.row_tally}")
    return int(removed or 0) if most_alike == 1 else 0


def _came_back(evidence: Evidence) -> int:
    """How many of the removed rows came back under another key or, where there is no key, with other figures."""
    change = evidence.change
    others = [column for column in change.shared if column not in change.key] if change.key else evidence.labels
    if not others:
        return 0 if change.key else change.summary.added
    return evidence.count_returned(others)


def _smaller_replacement(evidence: Evidence) -> Iterator[Verdict]:
    """Judge a table that was replaced by fewer rows. This holds only where its size hardly varied before."""
    summary, history = evidence.summary, evidence.history
    if not history.is_known or history.most(lambda past: past.removed / past.rows_before) < 0.5:
        return
    usual = history.most(lambda past: abs(past.rows_after - past.rows_before) / past.rows_before)
    lost = 1 - summary.rows_after / summary.rows_before
    # A month of 28 days follows one of 31.
    if lost >= max(0.035 if usual < _STEADY else 0.12, beyond(usual)):
        moved = f"never moved by more than {percent(usual)}" if usual else "never varied"
        sentence = f"{summary.rows_before:,} rows were replaced by {summary.rows_after:,}; their number {moved}."
        yield Verdict(_RULE, sentence, history.is_long and usual < _STEADY, size=lost)
