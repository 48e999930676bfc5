"""The century of two-digit years: they run from 1969, or from 1930."""

from collections.abc import Collection
from dataclasses import replace
from itertools import pairwise

from northstar_pipeline.cleaning.values.moments import EARLY_YEAR, FIRST_DOUBTFUL_YEAR
from northstar_pipeline.model.cleaning import DateFormat

_CLEAR_MARGIN = 20
# A loan or a lease may end this many years after the other dates.
_LONGEST_TERM = 30


def century_question_id(column: str) -> str:
    return f"century_of_{column}"


def short_years(date: DateFormat) -> DateFormat:
    """Its layouts that have two-digit years."""
    return replace(date, layouts=tuple(layout for layout in date.layouts if "%y" in layout), serials=False)


def from_1930(date: DateFormat) -> DateFormat:
    return replace(date, layouts=tuple(sorted({layout.replace("%y", EARLY_YEAR) for layout in date.layouts})))


def is_from_1930(date: DateFormat) -> bool:
    return any(EARLY_YEAR in layout for layout in date.layouts)


def usual_layouts(date: DateFormat) -> set[str]:
    """As a single text shows them, which says nothing of its century."""
    return {layout.replace(EARLY_YEAR, "%y") for layout in date.layouts}


def may_be_earlier(years: Collection[int]) -> bool:
    """Whether `years`, as read from 1969, leap far ahead, or would lie about as close together if read from 1930."""
    earlier = [year - 100 * (year >= FIRST_DOUBTFUL_YEAR) for year in years]
    leaps = any(b - a > _LONGEST_TERM and b >= FIRST_DOUBTFUL_YEAR for a, b in pairwise(sorted(years)))
    return leaps or max(earlier) - min(earlier) < max(years) - min(years) + _CLEAR_MARGIN
