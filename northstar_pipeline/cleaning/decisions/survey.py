"""Decides the format of a table's columns, from all of its rows."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial

from northstar_pipeline.cleaning.decisions.columns import decide
from northstar_pipeline.cleaning.decisions.context import Context, Decision
from northstar_pipeline.cleaning.decisions.dates import date_candidates
from northstar_pipeline.cleaning.decisions.file_groups import FileGroup, file_groups
from northstar_pipeline.cleaning.decisions.locales import combine
from northstar_pipeline.cleaning.decisions.numbers import holds_quantities, proven_mark
from northstar_pipeline.cleaning.formats.cells import Cells, cell_count
from northstar_pipeline.cleaning.formats.census import take_census
from northstar_pipeline.cleaning.formats.centuries import short_years
from northstar_pipeline.cleaning.formats.dates import Trial, Trials
from northstar_pipeline.cleaning.formats.expressions import CONVERSIONS, expression, reason, result_type
from northstar_pipeline.cleaning.scans import aggregate
from northstar_pipeline.cleaning.types import TEXT, ZONED
from northstar_pipeline.cleaning.values.markers import Markers
from northstar_pipeline.model.cleaning import Cleaning, ColumnFormat, Convention, FormatKind, RawTable
from northstar_pipeline.model.cleaning_settings import CleaningSettings
from northstar_pipeline.model.tables import Column
from northstar_pipeline.warehouses.protocol import Connection


@dataclass(frozen=True)
class Survey:
    """The rules' decisions for a table. `summary` has a line about each column, without any cell's value."""

    raw: RawTable
    decisions: dict[str, Decision]
    types: dict[str, str]
    summary: dict[str, str]
    cells: dict[str, Cells]
    answers: dict[str, str]


def data_columns(raw: RawTable) -> list[Column]:
    return [column for column in raw.columns if not column.is_bookkeeping]


def survey_columns(
    connection: Connection, raw: RawTable, settings: CleaningSettings, names: Collection[str], known: Cleaning
) -> Survey:
    """Decide these columns' formats. `known` has a person's answers, and the other columns' formats as hints."""
    columns = [column for column in data_columns(raw) if column.name in names]
    others = [format_ for name, format_ in known.formats.items() if name not in names]
    cells, decisions = _decide(connection, FileGroup(raw, ""), settings, names, others, known.answers)
    formats = known.formats | {name: decision.format for name, decision in decisions.items()}
    if cells and (groups := file_groups(connection, raw, formats)):
        every = [column.name for column in data_columns(raw)]
        parts = [(group, _decide(connection, group, settings, every, [], known.answers)[1]) for group in groups]
        decisions = {
            name: combine(cells[name], decisions[name], [(group, found[name]) for group, found in parts])
            for name in cells
        }
    for column in columns:
        note = "It is a declared key." if column.name in raw.keys else "The source gave its type."
        kind = FormatKind.WALL_CLOCK if column.name in raw.wall_clocks and column.type == ZONED else FormatKind.CLEAN
        decisions.setdefault(column.name, Decision(ColumnFormat(kind), note))
    return Survey(
        raw,
        {column.name: decisions[column.name] for column in columns},
        {column.name: result_type(decisions[column.name].format, column.type) for column in columns},
        {column.name: _summary(raw, column, cells.get(column.name), decisions[column.name]) for column in columns},
        cells,
        known.answers,
    )


def _decide(
    connection: Connection,
    group: FileGroup,
    settings: CleaningSettings,
    names: Collection[str],
    others: list[ColumnFormat],
    answers: Mapping[str, str],
) -> tuple[dict[str, Cells], dict[str, Decision]]:
    raw = group.raw
    texts = [c.name for c in data_columns(raw) if c.name in names and c.type == TEXT and c.name not in raw.keys]
    markers = Markers(settings.markers)
    cells = {
        name: Cells(name, groups, markers) for name, groups in take_census(connection, raw, texts, markers).items()
    }
    context = _context(connection, group, settings, cells.values(), others, answers)
    trials = _try_dates(connection, raw, cells.values(), settings)
    return cells, {name: decide(found, context, trials.get(name, {})) for name, found in cells.items()}


def _context(
    connection: Connection,
    group: FileGroup,
    settings: CleaningSettings,
    columns: Iterable[Cells],
    others: list[ColumnFormat],
    answers: Mapping[str, str],
) -> Context:
    raw, proven = group.raw, {format_.convention for format_ in others}
    # A mark that was only assumed for 1,234 does not say what $12.990 is.
    shows_point = any(f.convention is Convention.POINT and f.number and not f.number.separators for f in others)
    markers = {marker for format_ in others if format_.kind in CONVERSIONS for marker in format_.markers}
    groups = any(f.convention is Convention.COMMA and f.number and "." in f.number.separators for f in others)
    for cells in columns:
        quantities = holds_quantities(cells, settings)
        if quantities:
            proven.add(mark := proven_mark(cells))
            shows_point |= mark is Convention.POINT
            groups |= mark is Convention.COMMA and any("." in numeral.text for numeral in cells.numerals)
        if quantities or cells.moments:
            markers.update(cells.missing)
    return Context(
        raw.ref.name,
        settings,
        answers,
        hints_decimal_comma=Convention.COMMA in proven or (raw.hints_decimal_comma and Convention.POINT not in proven),
        writes_decimal_comma=raw.hints_decimal_comma and Convention.COMMA in proven and Convention.POINT not in proven,
        writes_decimal_point=shows_point,
        groups_with_points=groups,
        number_markers=frozenset(markers),
        native_numbers=raw.native_numbers,
        group=group,
        years=partial(_years, connection, raw),
        compute=lambda figure: connection.fetch(f"SELECT {figure} AS figure FROM {raw.relation}").rows[0][0],
    )


def _years(connection: Connection, raw: RawTable, name: str, format_: ColumnFormat) -> list[int]:
    reader = expression(name, replace(format_, date=format_.date and short_years(format_.date)))
    years = f"(SELECT year({reader}) AS y FROM {raw.relation})"
    return [int(year) for (year,) in connection.fetch(f"SELECT y FROM {years} GROUP BY y").rows if year is not None]


def _try_dates(
    connection: Connection, raw: RawTable, columns: Iterable[Cells], settings: CleaningSettings
) -> dict[str, dict[str, Trials]]:
    """Reads each column that looks like dates in every order that its shapes allow."""
    readers: dict[tuple[str, str], dict[Convention, str]] = {}
    short: set[tuple[str, str]] = set()
    for cells in columns:
        dates = ColumnFormat(FormatKind.DATE, cells.padding, cells.missing, full_width=cells.full_width)
        for family, formats in date_candidates(cells, settings).items():
            if any(short_years(date).layouts for date in formats.values()):
                short.add((cells.name, family))
            readers[cells.name, family] = {
                order: expression(cells.name, replace(dates, date=date)) for order, date in formats.items()
            }
    wanted = {key: _trial_figures(by_order, short=key in short) for key, by_order in readers.items()}
    trials: dict[str, dict[str, Trials]] = {}
    for (name, family), figures in aggregate(connection, raw.relation, wanted).items():
        by_order = {
            order: Trial(figures[order], figures.get(f"{order} years", 0), figures.get(f"{order} latest") or 0)
            for order in readers[name, family]
        }
        trials.setdefault(name, {})[family] = Trials(by_order, figures.get("either", figures[Convention.DAY_FIRST]))
    return trials


def _trial_figures(readers: Mapping[Convention, str], *, short: bool) -> dict[str, str]:
    figures = {order.value: f"count({reader})" for order, reader in readers.items()}
    if Convention.MONTH_FIRST in readers:
        figures["either"] = f"count(coalesce({readers[Convention.DAY_FIRST]}, {readers[Convention.MONTH_FIRST]}))"
    if Convention.YEAR_FIRST in readers:
        figures |= {f"{order} years": f"count(DISTINCT year({reader}))" for order, reader in readers.items()}
    if short:
        figures |= {f"{order} latest": f"year(max({reader}))" for order, reader in readers.items()}
    return figures


def _summary(raw: RawTable, column: Column, cells: Cells | None, decision: Decision) -> str:
    verdict = f"The rules give {result_type(decision.format, column.type)}."
    sentences = [verdict, reason(decision.format), decision.note]
    if cells is not None:
        counts = {
            "NULL": raw.rows - cell_count(cells.groups),
            "blank or like a no-data marker": cell_count(cells.groups) - cell_count(cells.real),
            "padded": cell_count([group for group in cells.groups if group.padding]),
            "numbers" if cells.numerals else "dates" if cells.moments else "with digits": cell_count(cells.figures),
            "words": cell_count(cells.junk),
        }
        found = ", ".join(f"{count:,} {label}" for label, count in counts.items() if count)
        sentences.insert(0, f"Of {raw.rows:,} cells: {found or 'none'}.")
    if decision.format.date and decision.format.date.layouts:
        sentences.append(f"Layouts: {'; '.join(decision.format.date.layouts)}.")
    return " ".join([f"{column.type}.", *filter(None, sentences)])
