"""The tables that a file or a sheet holds besides its main one, found without loading any."""

import re
from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path

from northstar_pipeline.loads.files.dialect import find_dialect, read_head, split_rows
from northstar_pipeline.loads.files.edges import last_lines, read_regular_head, read_tail
from northstar_pipeline.loads.files.fields import Row
from northstar_pipeline.loads.files.formats import Format, format_of
from northstar_pipeline.loads.files.layout import find_tables, main_position
from northstar_pipeline.loads.files.text import (
    UTF8,
    detect_encoding,
    is_delimited_text,
    is_packed,
    open_text,
    read_lines,
)
from northstar_pipeline.loads.files.workbook import LONG_SHEET_ROWS, choose_sheet, open_workbook, sheet_heights
from northstar_pipeline.loads.limits import MIB
from northstar_pipeline.model.loads import LoadState
from northstar_pipeline.model.source_settings import ReadSettings

# A larger file or sheet is searched only on a sign of further tables. Its load finds any others, for the next run.
_MOST_BYTES = 2 * MIB
_BLANK_LINE = re.compile(rb"\n[,;|\t ]*\r?\n\s*\S")


def further_tables(path: Path, sheet: str | None, settings: ReadSettings, last: LoadState | None) -> tuple[int, ...]:
    """Their positions, from 1. `last` is the state of the main table."""
    headers = [column.source_name for column in last.columns] if last else []
    had_some, kind = bool(last and last.stacked), format_of(path.name)
    if kind is Format.WORKBOOK and not is_delimited_text(path):
        heights = sheet_heights(path)
        if min(heights.values(), default=0) > LONG_SHEET_ROWS and not had_some:
            return ()
        with open_workbook(path) as book:
            name = choose_sheet(sheet or settings.sheet, last.sheet if last else None, book.names, list(heights))
            is_searched = name is not None and (had_some or heights.get(name, 0) <= LONG_SHEET_ROWS)
            return _positions(book.rows(name), settings, headers) if name and is_searched else ()
    if kind not in (Format.DELIMITED, Format.WORKBOOK) or not (had_some or _may_hold_several(path, settings)):
        return ()
    with open_text(path, detect_encoding(path, settings.encoding)) as text:
        lines = read_lines(text)
        head = read_head(lines, settings)
        return _positions(split_rows(chain(head, lines), find_dialect(head, settings)), settings, headers)


def _may_hold_several(path: Path, settings: ReadSettings) -> bool:
    is_small = path.stat().st_size <= _MOST_BYTES / (10 if is_packed(path) else 1)
    if is_packed(path) or (head := read_regular_head(path, UTF8, settings)) is None:
        return is_small
    if is_small and _BLANK_LINE.search(path.read_bytes()):
        return True
    lines = last_lines(path)
    return read_tail(head, lines, head.rows[-1].line + len(lines), settings) is None


def _positions(rows: Iterable[Row], settings: ReadSettings, headers: Sequence[str]) -> tuple[int, ...]:
    tables = list(find_tables((row for row in rows if not row.is_blank), settings, headers))
    main = main_position(tables, headers) if tables else 0
    return tuple(position for position in range(1, len(tables) + 1) if position != main)
