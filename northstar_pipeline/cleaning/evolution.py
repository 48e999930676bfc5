"""How a query follows its raw table on a refresh: by itself where that is safe, and otherwise not at all."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from northstar_pipeline.cleaning.decisions.file_groups import file_groups
from northstar_pipeline.cleaning.decisions.locales import is_misread
from northstar_pipeline.cleaning.decisions.survey import survey_columns
from northstar_pipeline.cleaning.drafting import draft_columns, drafted, input_types, rewritten
from northstar_pipeline.cleaning.formats.cells import Cells
from northstar_pipeline.cleaning.formats.dates import merge_dates, says_less, widen_dates
from northstar_pipeline.cleaning.formats.expressions import CONVERSIONS, result_type
from northstar_pipeline.cleaning.formats.numbers import widen_numbers
from northstar_pipeline.cleaning.text.lists import mentions, select_lists
from northstar_pipeline.cleaning.types import TEXT, widens
from northstar_pipeline.cleaning.values.markers import CERTAIN
from northstar_pipeline.cleaning.values.moments import read_moment
from northstar_pipeline.cleaning.values.numerals import read_numeral
from northstar_pipeline.model.cleaning import Cleaning, ColumnFormat, Convention, FormatKind, RawTable
from northstar_pipeline.model.cleaning_settings import CleaningSettings
from northstar_pipeline.model.loads import DECIMAL_COMMA_COLUMN
from northstar_pipeline.warehouses.protocol import Connection


def gone_columns(raw: RawTable, cleaning: Cleaning) -> list[str]:
    types = input_types(raw)
    return [name for name in cleaning.input_types if name not in types]


def retyped_columns(raw: RawTable, cleaning: Cleaning) -> list[str]:
    """Return the raw columns whose type changed. A lossless widening does not count, nor a column that was empty."""
    empty = {name for name, format_ in cleaning.formats.items() if format_.kind is FormatKind.EMPTY}
    return [
        name
        for name, type_ in input_types(raw).items()
        if not widens(cleaning.input_types.get(name, type_), type_) and name not in empty
    ]


def misread_columns(connection: Connection, raw: RawTable, cleaning: Cleaning, settings: CleaningSettings) -> list[str]:
    """In a set of files, the converted columns whose reading does not fit each file that the set has now."""
    formats = {name: f for name, f in cleaning.formats.items() if f.kind in CONVERSIONS and not f.ambiguous}
    if all(column.name != DECIMAL_COMMA_COLUMN for column in raw.columns):
        marked = (name for name, f in formats.items() if any(DECIMAL_COMMA_COLUMN in when for when, _ in f.by_files))
        if names := list(marked):
            return names
    if not (any(f.by_files for f in formats.values()) or file_groups(connection, raw, cleaning.formats)):
        return []
    today = survey_columns(connection, raw, settings, formats, cleaning).decisions
    return [name for name, found in today.items() if is_misread(connection, raw, formats[name], found.format)]


def assumed_inputs(raw: RawTable, sql: str) -> dict[str, str]:
    """For a query that never ran, the raw columns that it seems to have been written for."""
    types = input_types(raw)
    first = next((found for found in select_lists(sql) if found.reads_table), None)
    if first is None:
        return types
    listed = [name for name, item in first.named.items() if mentions(item.expression, name)]
    listed += [name for name in types if name in first.named or any(mentions(i.expression, name) for i in first.items)]
    starred = types if any(item.star for item in first.items) else {}
    return starred | {name: types.get(name, TEXT) for name in listed}


def drop_excluded(raw: RawTable, cleaning: Cleaning) -> tuple[Cleaning, str | None]:
    """Takes out the columns that the settings now exclude, so that the table does not go on showing them."""
    names = [name for name in gone_columns(raw, cleaning) if name in raw.excluded]
    if not names:
        return cleaning, None
    return rewritten(raw, cleaning, {}, names), f"Took out {', '.join(names)}, which the settings exclude."


def extend(
    connection: Connection, raw: RawTable, cleaning: Cleaning, settings: CleaningSettings
) -> tuple[Cleaning, str | None]:
    """Has the rules clean the new raw columns. A name that the query already gives to a column stays its own."""
    new = [name for name in input_types(raw) if name not in cleaning.input_types]
    if not new:
        return cleaning, None
    taken = {name for found in select_lists(cleaning.sql) for name in found.named}
    names = [name for name in new if name not in taken]
    survey = survey_columns(connection, raw, settings, names, cleaning)
    note = f"Added the new raw {'column' if len(new) == 1 else 'columns'} {', '.join(new)}."
    return rewritten(raw, cleaning, draft_columns(survey, {})), note


def widen(
    connection: Connection, raw: RawTable, cleaning: Cleaning, settings: CleaningSettings, names: Sequence[str]
) -> tuple[Cleaning, str | None]:
    """Lets these rules-written columns read today's values too, where that changes no earlier value."""
    survey = survey_columns(connection, raw, settings, names, cleaning)
    hints_comma = raw.hints_decimal_comma or any(f.convention is Convention.COMMA for f in cleaning.formats.values())
    columns, notes = {}, []
    for name, cells in survey.cells.items():
        old = cleaning.formats[name]
        new = _wider(old, survey.decisions[name].format, cells, hints_comma=hints_comma)
        if new and new != old:
            columns[name] = drafted(name, new)
            before, after = result_type(old), result_type(new)
            room = f"from {before} to {after}" if before != after else "to read more ways of writing its values"
            notes.append(f"Widened {name} {room}.")
    return (rewritten(raw, cleaning, columns), " ".join(notes)) if columns else (cleaning, None)


def _wider(old: ColumnFormat, today: ColumnFormat, cells: Cells, *, hints_comma: bool) -> ColumnFormat | None:
    """Widen a format to read new cells, or return None. `today` is what the rules would write for a new table."""
    texts = [text for group in cells.figures for text in group.texts]
    if old.by_files:
        return today if today.kind is old.kind and widens(result_type(old), result_type(today)) else None
    padded = replace(
        old,
        padding=max(old.padding, cells.padding),
        markers=tuple(sorted({*old.markers, *cells.missing})),
        full_width=old.full_width or cells.full_width,
    )
    if old.number:
        numerals = [numeral for text in texts if (numeral := read_numeral(text))]
        return widen_numbers(padded, numerals, hints_comma=hints_comma)
    if old.date:
        moments = [moment for text in texts if (moment := read_moment(text))]
        if any(says_less(moment, old.date) for moment in moments):
            return None
        return merge_dates(padded, today) or widen_dates(padded, moments)
    return replace(padded, words=tuple(dict.fromkeys((*old.words, *today.words))))


def clean_late(
    raw: RawTable, cleaning: Cleaning, found: Mapping[str, ColumnFormat], may_retype: Callable[[str], bool]
) -> tuple[Cleaning, str | None]:
    """Has the rules clean the columns that needed no cleaning until now, where that changes no earlier value."""
    names = [name for name, new in found.items() if _keeps_values(cleaning.formats[name], new)]
    names = [name for name in names if result_type(found[name]) == TEXT or may_retype(name)]
    if not names:
        return cleaning, None
    note = f"Cleaned {', '.join(names)}, which needed no cleaning before."
    return rewritten(raw, cleaning, {name: drafted(name, found[name]) for name in names}), note


def _keeps_values(old: ColumnFormat, new: ColumnFormat) -> bool:
    """An empty column had none. A clean one had no padding or certain marker, but its NA may have been a code."""
    is_text = old.kind is FormatKind.CLEAN and new.kind is FormatKind.TEXT and not new.footnotes
    if new.kind is FormatKind.WALL_CLOCK:
        return True
    return old.kind is FormatKind.EMPTY or (is_text and all(marker.lower() in CERTAIN for marker in new.markers))
