"""The values of a column were all multiplied by about one factor: another unit, another sign, or a tax."""

from collections.abc import Iterator, Sequence
from math import log10
from statistics import median

from northstar_pipeline.changes.guard.evidence import FEW_ROWS, SMALL_TABLE, Evidence, Pairs
from northstar_pipeline.changes.guard.history import relative_move
from northstar_pipeline.changes.guard.wording import times
from northstar_pipeline.changes.sides import SharedColumn
from northstar_pipeline.model.changes import Verdict

_RULE = "scaled_values"
# A rise by 14%. Prices are put up by less than this.
_LEAST_MOVE = 0.065
_EXACTLY = 1.0001
_ANY_SIZE = 1e6


def scaled_values(evidence: Evidence) -> Iterator[Verdict]:
    if (pairs := evidence.pairs) is None:
        return
    measures = set(evidence.measures)
    for column in (column for column in pairs.old if column.kind.is_number):
        ratios = [new / old for old, new in pairs.changes(column) if old and new]
        if len(ratios) >= FEW_ROWS and (factor := median(ratios)):
            found = _other_unit(evidence, pairs, column, ratios, factor)
            if found is None and column in measures and factor > 0:
                found = _moved_together(evidence, pairs, column, ratios, factor)
            yield from filter(None, [found])


def _other_unit(
    evidence: Evidence, pairs: Pairs, column: SharedColumn, ratios: Sequence[float], factor: float
) -> Verdict | None:
    """Judge a factor that is a power of ten or the opposite sign, which needs no history."""
    unit = -1.0 if factor < 0 else 10.0 ** round(log10(factor))
    margin = _margin(evidence, column, ratios, unit) if unit != 1 and 0.5 < factor / unit < 2 else None
    if margin is None:
        return None
    is_exact, rows = margin == _EXACTLY, _count_near(evidence, pairs, column, unit, margin)
    # NULL and 0 are the same in any unit.
    [scalable] = evidence.count(evidence.change.before.relation, f"{column.number()} <> 0")
    share = rows / max(1, scalable * pairs.rows / evidence.change.before.rows)
    if rows < (FEW_ROWS if is_exact or rows == pairs.rows else 2 * FEW_ROWS) or share < (0.05 if is_exact else 0.2):
        return None
    about = "" if is_exact else "about "
    what = "has the opposite sign" if unit < 0 else f"is {about}{times(unit)} its earlier value"
    holds = share >= 0.2 and (rows >= 2 * FEW_ROWS or rows == pairs.rows)
    # A round that goes from 10 back to 1 is one value that changed, however many rows repeat it.
    holds = holds and (abs(log10(abs(unit))) != 1 or _is_varied(pairs, column))
    return Verdict(_RULE, f"{column.name} {what} in {rows:,} of {pairs.rows:,} rows.", holds, column.name)


def _margin(evidence: Evidence, column: SharedColumn, ratios: Sequence[float], unit: float) -> float | None:
    """How near to the unit the ratios lie, if they do. Values that move between refreshes are not exactly on it."""
    margins = {_EXACTLY: 0.8, 1.25: 0.8}
    # Ten times may be growth, and a day's change turns its sign by itself.
    if abs(log10(abs(unit))) >= 2:
        margins |= {3: 0.8, 10: 0.9}
    elif len(ratios) >= SMALL_TABLE and max(ratios) < 0 and evidence.history.kept_its_sign(column.name):
        margins[_ANY_SIZE] = 0.9
    found = next((margin for margin, share in margins.items() if _share_near(ratios, unit, margin) >= share), None)
    # Where some rows were also revised, the others still show the factor.
    return found or (_EXACTLY if _share_near(ratios, unit, _EXACTLY) >= 0.4 else None)


def _is_varied(pairs: Pairs, column: SharedColumn) -> bool:
    return len({old for old, _ in pairs.changes(column)}) > 1


def _moved_together(
    evidence: Evidence, pairs: Pairs, column: SharedColumn, ratios: Sequence[float], factor: float
) -> Verdict | None:
    """Judge any other factor. It holds only where the table's history shows that its values do not move so."""
    history, move, share = evidence.history, relative_move(1, factor), pairs.changed_share(column)
    one_way = sum((ratio > 1) == (factor > 1) for ratio in ratios) / len(ratios)
    is_uniform = _share_near(ratios, factor, 1.02) >= (0.5 if history.is_long else 0.8)
    if abs(move) < _LEAST_MOVE or not (one_way >= 0.9 or is_uniform) or not _is_varied(pairs, column):
        return None
    if len(ratios) < SMALL_TABLE / 2 and not (history.is_long and len(ratios) == pairs.rows):
        return None
    # Rounding leaves small whole numbers as they were.
    least = 0.25 if column.kind.is_fraction else 0.1
    is_settled = history.is_known and share >= max(least, 4 * history.most_in_column(column.name, lambda c: c.changed))
    is_unusual = share >= 0.7 and abs(move) > 2.5 * history.most_drift(column.name)
    is_small = pairs.rows < SMALL_TABLE
    if not (is_settled or (is_unusual and (history.is_known or is_uniform))) or (is_small and not history.is_long):
        return None
    is_close = is_uniform or (_share_near(ratios, factor, 1.15) >= 0.8 and not is_small)
    holds = pairs.same_rows and is_close and (is_settled or history.is_long or (history.is_known and is_uniform))
    rows = _count_near(evidence, pairs, column, factor, 1.15 if is_close else 2)
    sentence = f"{column.name} is about {times(factor)} its earlier value in {rows:,} of {pairs.rows:,} rows."
    return Verdict(_RULE, sentence, holds, column.name, size=move)


def _share_near(ratios: Sequence[float], factor: float, margin: float) -> float:
    return sum(1 / margin <= ratio / factor <= margin for ratio in ratios) / len(ratios)


def _count_near(evidence: Evidence, pairs: Pairs, column: SharedColumn, factor: float, margin: float) -> int:
    low, high = sorted((factor / margin, factor * margin))
    old, new = column.number("b"), column.number("a")
    return evidence.count(pairs.relation, f"{new} <> {old} AND {new} / nullif({old}, 0) BETWEEN {low:e} AND {high:e}")[
        0
    ]
