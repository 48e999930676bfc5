"""The one format that reads all of a column's dates. The order of day and month is proved on every row."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from northstar_pipeline.cleaning.formats.centuries import from_1930, is_from_1930, usual_layouts
from northstar_pipeline.cleaning.formats.date_sql import date_type, is_zoned
from northstar_pipeline.cleaning.types import widens
from northstar_pipeline.cleaning.values.calendar import month_stems
from northstar_pipeline.cleaning.values.moments import ORDERS, Moment
from northstar_pipeline.model.cleaning import ColumnFormat, Convention, DateFormat

_MOST_LAYOUTS = 16
# Below this share, the dates that only year-first reads are too many to be typing errors.
_FEW_IMPOSSIBLE = 0.5


@dataclass(frozen=True)
class Trial:
    """How a family of dates fared when it was read in one order. `latest` is its last year, if any has two digits."""

    read: int
    years: int
    latest: int


@dataclass(frozen=True)
class Trials:
    """How the dates read in each order. `either` counts the dates that are real when read day first or month first."""

    by_order: Mapping[Convention, Trial]
    either: int


def candidates(moments: Sequence[Moment]) -> dict[str, dict[Convention, DateFormat]] | None:
    """For each family of dates, a format for each order that could read it. One separator proves nothing of another."""
    months = month_stems({moment.month_name for moment in moments if moment.month_name})
    if months is None or len({moment.layouts[Convention.DAY_FIRST] for moment in moments}) > _MOST_LAYOUTS:
        return None
    found = {}
    for family in sorted({moment.family for moment in moments}):
        members = [moment for moment in moments if moment.family == family]
        found[family] = {
            order: DateFormat(tuple(sorted({moment.layouts[order] for moment in members})), months)
            for order in (ORDERS if family else ORDERS[:1])
            if all(order in moment.layouts for moment in members)
        }
    return found


def joined(parts: Sequence[DateFormat]) -> DateFormat:
    return DateFormat(
        tuple(sorted({layout for part in parts for layout in part.layouts})),
        next((part.months for part in parts if part.months), ()),
        any(part.serials for part in parts),
        any(part.buddhist for part in parts),
    )


def possible_orders(trials: Trials, preferred: Convention | None) -> list[Convention]:
    """The orders that read every real date of a family."""
    usual = [order for order in ORDERS[:2] if order in trials.by_order and trials.by_order[order].read == trials.either]
    year_first = trials.by_order.get(Convention.YEAR_FIRST)
    if year_first is None or year_first.read < trials.either:
        return usual
    if trials.either < _FEW_IMPOSSIBLE * year_first.read:
        return [Convention.YEAR_FIRST]
    # Nearly any 15/03/21 can be read year first. That is a rival only where it gives fewer different years.
    closer = all(year_first.years < trials.by_order[order].years for order in usual)
    if preferred is Convention.YEAR_FIRST or (usual and closer):
        return [*usual, Convention.YEAR_FIRST]
    return usual


def widen_dates(old: ColumnFormat, moments: Sequence[Moment]) -> ColumnFormat | None:
    """`old` with these moments' times of day and month names, unless their days are written in another way."""
    order = old.convention or Convention.DAY_FIRST
    if old.date is None or any(order not in moment.layouts for moment in moments):
        return None
    layouts = {moment.layouts[order] for moment in moments}
    if not set(map(_day_part, layouts)) <= set(map(_day_part, usual_layouts(old.date))):
        return None
    months = month_stems({moment.month_name for moment in moments if moment.month_name})
    if months is None:
        return None
    date = replace(old.date, layouts=tuple(sorted({*old.date.layouts, *layouts})), months=months or old.date.months)
    date = from_1930(date) if is_from_1930(old.date) else date
    return replace(old, date=date) if widens(date_type(old.date), date_type(date)) else None


def merge_dates(old: ColumnFormat, new: ColumnFormat) -> ColumnFormat | None:
    """A format that reads both, where `new` is what the rules find today and follows the order of `old`."""
    if old.date is None or new.date is None or new.ambiguous or is_from_1930(old.date) != is_from_1930(new.date):
        return None
    has_order = any(re.search("%[dm].+%[dm].+%[yYE]|%[yE].%m", layout) for layout in old.date.layouts)
    if new.convention not in (None, old.convention) and (old.convention or has_order):
        return None
    date = joined([new.date, old.date])
    if len(date.layouts) > _MOST_LAYOUTS or not widens(date_type(old.date), date_type(date)):
        return None
    # One text must not fit two layouts that read it differently.
    orders = {(re.sub("%[dmyE]", "%", day), day) for day in map(_day_part, date.layouts)}
    if len(orders) > len(dict(orders)):
        return None
    return replace(old, date=date, convention=old.convention or new.convention)


def says_less(moment: Moment, date: DateFormat) -> bool:
    """Whether it lacks the offset, or the AM or PM, that the column's times always had, so its hour is in doubt."""
    layout = next(iter(moment.layouts.values()))
    if date.layouts and all(map(is_zoned, date.layouts)) and not is_zoned(layout):
        return True
    clocks = {clock for clock in ("%H", "%I") if any(clock in known for known in date.layouts)}
    return clocks == {"%I"} and "%H" in layout


def _day_part(layout: str) -> str:
    fields = [layout.index(directive) for directive in ("%d", "%m", "%b", "%y", "%Y", "%E") if directive in layout]
    return layout[min(fields) : max(fields) + 2]
