"""Leaving out the columns that `exclude_columns` names."""

import re
from collections.abc import Sequence
from dataclasses import replace
from fnmatch import fnmatchcase

from northstar_pipeline.loads.reading import Reading, slot
from northstar_pipeline.model.errors import SourceError
from northstar_pipeline.model.loads import SourceColumn
from northstar_pipeline.model.naming import column_names, normalize_name
from northstar_pipeline.model.remedies import edited
from northstar_pipeline.model.source_settings import ReadSettings

# Remarks quote what they cite, which may hold quotes itself. A quote mark inside a word is an apostrophe.
_CITED = re.compile(r"""(?<!\w)["'].*["']""", re.DOTALL)


def is_excluded(settings: ReadSettings, *names: str) -> bool:
    spellings = {spelling.strip().casefold() for name in names for spelling in (name, normalize_name(name))}
    return any(
        spelling == pattern or fnmatchcase(spelling, pattern)
        for pattern in (glob.casefold() for glob in settings.exclude_columns or ())
        for spelling in spellings
    )


def excluded_positions(headers: Sequence[str], settings: ReadSettings) -> set[int]:
    if not settings.exclude_columns:
        return set()
    names = zip(headers, column_names(headers), strict=True)
    positions = {index for index, (header, name) in enumerate(names) if is_excluded(settings, header, name)}
    # The JSON text of an object holds the values of its keys too.
    inner = [headers[index] for index in positions]
    positions |= {index for index, header in enumerate(headers) if any(i.startswith(f"{header}.") for i in inner)}
    if headers and len(positions) == len(headers):
        raise SourceError("`exclude_columns` names all of its columns. Narrow the setting, or leave the table out.")
    return positions


def excluded_columns(columns: Sequence[SourceColumn], settings: ReadSettings) -> set[str]:
    """The names of the stored columns that the settings now exclude."""
    return {columns[index].name for index in excluded_positions([column.source_name for column in columns], settings)}


def without_excluded(reading: Reading, settings: ReadSettings) -> Reading:
    """The reading without those columns, and without the cells that its remarks cite, since any could be theirs."""
    excluded = excluded_positions(reading.headers, settings)
    if not excluded:
        return reading
    kept = [index for index in range(len(reading.headers)) if index not in excluded]
    values = [f"whole.{slot(old)} AS {slot(new)}" for new, old in enumerate(kept)]
    # A blank header is named by its position, which must not shift.
    headers = [header if normalize_name(header) else f"column_{n}" for n, header in enumerate(reading.headers, 1)]
    return replace(
        reading,
        sql=f"SELECT {', '.join([*values, *reading.bookkeeping])} FROM ({reading.sql}) AS whole",
        headers=tuple(headers[index] for index in kept),
        declared_types=tuple(reading.declared_types[index] for index in kept) if reading.declared_types else (),
        set_aside=tuple(map(without_cells, reading.set_aside)),
        aside_rows=tuple(replace(row, evidence=without_cells(row.evidence), cells=()) for row in reading.aside_rows),
        notes=tuple(map(without_cells, reading.notes)),
        warnings=tuple(map(without_cells, reading.warnings)),
        questions=tuple(
            replace(q, text=without_cells(q.text), choices=tuple(replace(c, examples=()) for c in q.choices))
            for q in reading.questions
        ),
    )


def without_cells(remark: str) -> str:
    return edited(remark, lambda text: _CITED.sub("…", text))
