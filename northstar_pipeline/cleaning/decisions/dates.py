"""The rules for a column of dates: the order of day and month, the calendar and the century."""

import re
from collections.abc import Mapping
from dataclasses import replace

from northstar_pipeline.cleaning.decisions.context import Context, Decision, converted, may_lose
from northstar_pipeline.cleaning.decisions.doubts import EXAMPLES, ask, mixed
from northstar_pipeline.cleaning.formats import identifiers
from northstar_pipeline.cleaning.formats.cells import Cells, cell_count
from northstar_pipeline.cleaning.formats.centuries import century_question_id, from_1930, may_be_earlier
from northstar_pipeline.cleaning.formats.date_sql import is_iso
from northstar_pipeline.cleaning.formats.dates import Trials, candidates, joined, possible_orders
from northstar_pipeline.cleaning.formats.expressions import expression
from northstar_pipeline.cleaning.values.moments import (
    BUDDHIST_YEAR,
    COMPACT,
    FIRST_DOUBTFUL_YEAR,
    gregorian,
    read_moment,
)
from northstar_pipeline.model.cleaning import ColumnFormat, Convention, DateFormat, FormatKind
from northstar_pipeline.model.cleaning_settings import CleaningSettings
from northstar_pipeline.model.questions import Choice

_ORDER = "date_order"
_MEANINGS = {
    Convention.DAY_FIRST: "The day comes first.",
    Convention.MONTH_FIRST: "The month comes first.",
    Convention.YEAR_FIRST: "The year comes first.",
}
_SERIALS = DateFormat((), serials=True)
# From 1982 on. Smaller numbers are as often days since 1960 or 1970.
_LEAST_LONE_SERIAL = "30000"
_TELLING_SERIALS = 5
_MONTHS = 12


def date_candidates(cells: Cells, settings: CleaningSettings) -> dict[str, dict[Convention, DateFormat]]:
    """For each family of dates in the column, a format for each order that could read it."""
    if not (cells.moments or cells.serials) or not may_lose(cells, cell_count(cells.junk), settings):
        return {}
    if cells.serials and not _are_serials(cells):
        return {}
    compact = all(COMPACT in moment.layouts.values() for moment in cells.moments)
    if compact and not identifiers.names_date(cells.name):
        return {}
    three_pairs = any(moment.family and Convention.YEAR_FIRST in moment.layouts for moment in cells.moments)
    if three_pairs and identifiers.names_identifier(cells.name):
        return {}
    families = candidates(cells.moments)
    if families is None:
        return {}
    if cells.serials:
        families[""] = {Convention.DAY_FIRST: joined([*families.get("", {}).values(), _SERIALS])}
    buddhist = _is_buddhist(cells)
    return {
        family: {order: replace(date, buddhist=buddhist) for order, date in by_order.items()}
        for family, by_order in families.items()
    }


def _are_serials(cells: Cells) -> bool:
    named = identifiers.names_only_dates(cells.name)
    if cells.moments:
        return named or 2 * cell_count(cells.serials) <= cell_count(cells.figures)
    return named and cells.serials == cells.figures and min(g.least for g in cells.serials) >= _LEAST_LONE_SERIAL


def _is_buddhist(cells: Cells) -> bool:
    """One far date, such as 2499-12-31, stands for "never"."""
    dates = [group for group in cells.figures if group not in cells.serials]
    far = [group for group in dates if all(re.search(rf"(?<![0-9.]){BUDDHIST_YEAR}", text) for text in group.texts)]
    in_thai = re.search("[\u0e01-\u0e5b]", cells.name) is not None
    return bool(far) and (in_thai or (far == dates and len({text for group in far for text in group.texts}) > 1))


def as_dates(cells: Cells, context: Context, trials: Mapping[str, Trials]) -> Decision | None:
    families = date_candidates(cells, context.settings)
    if not families:
        return None
    setting = context.settings.conventions(context.table, cells.name).date_order
    preferred = next(
        (order for said in (context.answer(_ORDER), setting) for order in _MEANINGS if order == said), None
    )
    real = cell_count(cells.real)
    readable = sum(max(t.either, *(trial.read for trial in t.by_order.values())) for t in trials.values())
    if not may_lose(cells, real - readable, context.settings):
        return None
    chosen = {}
    for family in families:
        orders = possible_orders(trials[family], preferred)
        if not orders:
            return mixed(cells, context, "day-first and month-first dates")
        if len(orders) > 1 and preferred not in orders:
            choices = [_reading(cells, order, families[family][order]) for order in orders]
            return ask(cells, context, _ORDER, "dates in more than one order", choices)
        chosen[family] = preferred if preferred in orders else orders[0]
    unread = cell_count(cells.figures) - sum(trials[family].by_order[order].read for family, order in chosen.items())
    parts = [families[family][order] for family, order in chosen.items()]
    date = joined(parts)
    lost = unread + cell_count(cells.junk)
    if not may_lose(cells, lost, context.settings) or (unread and _may_be_real(cells, date)):
        return None
    if any(chosen) and _may_be_swapped(cells, context):
        return mixed(cells, context, "dates with serial numbers whose day and month a spreadsheet may have swapped")
    conventions = {order for family, order in chosen.items() if family}
    convention = conventions.pop() if len(conventions) == 1 else None
    format_ = replace(converted(cells, FormatKind.DATE), date=date, convention=convention)
    return _in_its_century(cells, context, format_, max(trials[f].by_order[o].latest for f, o in chosen.items()))


def _reading(cells: Cells, order: Convention, date: DateFormat) -> Choice:
    texts = (text for group in cells.figures for text in group.texts)
    moments = {text: read_moment(gregorian(text) if date.buddhist else text) for text in texts}
    readings = {text: moment.readings for text, moment in moments.items() if moment and order in moment.readings}
    telling = sorted(readings, key=lambda text: len(set(readings[text].values())) == 1)[:EXAMPLES]
    days = {text: readings[text][order] for text in telling}
    return Choice(order.value, _MEANINGS[order], tuple(f"{text} → {day.day} {day:%B %Y}" for text, day in days.items()))


def _may_be_swapped(cells: Cells, context: Context) -> bool:
    """A spreadsheet of another locale turns just the dates up to the 12th into serials, and reads them wrongly."""
    if cell_count(cells.serials) < _TELLING_SERIALS:
        return False
    serials = expression(cells.name, ColumnFormat(FormatKind.DATE, cells.padding, date=_SERIALS))
    return bool(context.compute(f"max(day({serials}))") <= _MONTHS)


def _in_its_century(cells: Cells, context: Context, format_: ColumnFormat, latest: int) -> Decision:
    """Decide the century, or ask for it. `latest` is the last two-digit year, as read from 1969."""
    assert format_.date is not None
    topic = century_question_id(cells.name)
    setting = context.settings.conventions(context.table, cells.name).first_year
    first_year = {"earlier": 1930, "later": 1969}.get(context.answer(topic) or "", setting)
    is_late = latest >= FIRST_DOUBTFUL_YEAR
    if first_year == 1930 or (first_year is None and identifiers.names_birth(cells.name)):
        return Decision(replace(format_, date=from_1930(format_.date)))
    if first_year or not is_late or identifiers.names_future(cells.name):
        return Decision(format_)
    years = context.years(cells.name, format_)
    if not (years and may_be_earlier(years)):
        return Decision(format_)
    choices = (
        Choice("earlier", "The years run from 1930 to 2029.", (f"{latest % 100} → {latest - 100}",)),
        Choice("later", "The years run from 1969 to 2068.", (f"{latest % 100} → {latest}",)),
    )
    return ask(cells, context, topic, "dates of either century", choices)


def _may_be_real(cells: Cells, date: DateFormat) -> bool:
    """Whether the cells that were not read may be more than impossible dates: numbers, 24:00, or nanoseconds."""
    if any(layout == COMPACT or ("%M" in layout and not is_iso(layout)) for layout in date.layouts):
        return True
    return any(re.search(r":[0-9]{2}[.,][0-9]{7}", group.least) for group in cells.figures)
