"""A workbook's sheets as rows of text. Cells give their stored values with every digit, not what a format shows."""

import struct
import zipfile
import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import lru_cache, partial
from io import BytesIO
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING
from xml.etree.ElementTree import ParseError

from northstar_pipeline.loads import limits
from northstar_pipeline.loads.clock import clock_text
from northstar_pipeline.loads.files.cells import VALUES, YEAR, CellKind, kind_of
from northstar_pipeline.loads.files.fields import Row
from northstar_pipeline.loads.files.fingerprints import status_of
from northstar_pipeline.loads.files.sheet_xml import (
    SheetFacts,
    check_binary_sheets,
    check_open_document,
    inspect_sheet,
    is_long,
)
from northstar_pipeline.loads.files.shown_cells import Cells, ods_cells, xls_cells, xlsb_cells
from northstar_pipeline.loads.files.superscripts import xlsx_superscripts
from northstar_pipeline.loads.files.text import open_bytes
from northstar_pipeline.model.errors import SourceError

if TYPE_CHECKING:
    from python_calamine import CalamineSheet, CalamineWorkbook

LONG_SHEET_ROWS = 10_000
_BATCH_CELLS = 20_000
# Up to here a whole number's shortest form has all of its digits.
_EXACT_BELOW = 1e15
_DAMAGED = (
    zipfile.BadZipFile,
    zlib.error,
    struct.error,
    ParseError,
    EOFError,
    KeyError,
    ValueError,
    NotImplementedError,
    OverflowError,
)
_CELL_TYPES = {
    str: "text",
    int: "number",
    float: "number",
    bool: "boolean",
    date: "date",
    datetime: "date",
    time: "time",
    timedelta: "duration",
}


@dataclass(frozen=True)
class Sheet:
    rows: Iterator[Row]
    notes: tuple[str, ...]
    # The labels of merged cells, text with its superscripts and codes with their zeros, by line and then column.
    corrections: Mapping[int, Mapping[int, str]]
    # The first and last row of each number that is merged across rows.
    merges: list[tuple[int, int]]
    # The type of each column's cells within some lines.
    column_types: Callable[[range], tuple[str, ...]]
    # The name of each formula that has no saved result, by line and column.
    uncalculated: Mapping[tuple[int, int], str]


class Workbook:
    def __init__(self, book: "CalamineWorkbook", archive: zipfile.ZipFile | None, content: bytes) -> None:
        from python_calamine import SheetTypeEnum

        self._book, self._archive, self._content = book, archive, content
        self.names = [sheet.name for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]

    def height(self, name: str) -> int:
        """The number of its rows, or any number past `LONG_SHEET_ROWS` if it has more. 0 if no cell is filled."""
        if self._archive and is_long(self._archive, name, LONG_SHEET_ROWS):
            return LONG_SHEET_ROWS + 1
        try:
            sheet, _ = self._open(name)
        except SourceError:
            # Too large to open. Its own load says so, and the other sheets still load.
            return limits.MAX_SHEET_CELLS
        rows = sheet.iter_rows() if sheet.start is not None else ()
        return sheet.height if any(str(value).strip() for row in rows for value in row) else 0

    def rows(self, name: str) -> Iterator[Row]:
        return _rows(*self._open(name))

    def read(self, name: str) -> Sheet:
        sheet, facts = self._open(name, xlsx_superscripts(self._archive) if self._archive else None)
        notes = _uncalculated_notes(list(facts.uncalculated.values())) + _hidden_notes(facts.hidden_rows)
        shown = self._shown_cells(name, facts)
        if shown is None:
            notes += ("Its fonts could not be read, so a footnote's raised digit may have joined a number.",)
        corrections: dict[int, dict[int, str]] = defaultdict(dict)
        first = 1 + (sheet.start[1] if sheet.start else 0)
        for (line, column), text in (shown or {}).items():
            corrections[line][column - first] = text
        merges = _spread_labels(sheet, corrections)
        formulas = {(line, column - first): cell for (line, column), cell in facts.uncalculated.items()}
        return Sheet(_rows(sheet, facts), notes, dict(corrections), merges, partial(_column_types, sheet), formulas)

    def _shown_cells(self, name: str, facts: SheetFacts) -> Cells | None:
        if self._archive is None:
            return xls_cells(self._content, name)
        if "content.xml" in self._archive.namelist():
            return ods_cells(self._archive).get(name, {})
        return xlsb_cells(self._archive, name) if "xl/workbook.bin" in self._archive.namelist() else facts.superscripts

    def _open(self, name: str, raised: Mapping[int, str] | None = None) -> tuple["CalamineSheet", SheetFacts]:
        facts = inspect_sheet(self._archive, name, raised or {}) if self._archive else SheetFacts()
        return self._book.get_sheet_by_name(name), facts


@contextmanager
def open_workbook(path: Path, *, is_first: bool = False) -> Iterator[Workbook]:
    """Call `sheet_heights` before, which opens it first and refuses what would not fit in memory."""
    from python_calamine import CalamineError, CalamineWorkbook, PasswordError

    with open_bytes(path) as file:
        content = file.read()
    try:
        archive = _archive(content)
        if archive and is_first:
            check_open_document(archive)
            check_binary_sheets(archive)
        with CalamineWorkbook.from_filelike(BytesIO(content)) as book:
            yield Workbook(book, archive, content)
    except PasswordError:
        raise SourceError("the workbook is protected by a password. Save a copy without one.") from None
    except BaseException as error:
        # The reader is written in Rust, and its panics are no Exceptions and cannot be imported.
        if not isinstance(error, (CalamineError, *_DAMAGED)) and type(error).__name__ != "PanicException":
            raise
        raise SourceError(
            f"it is not a readable workbook ({error}). Open it in a spreadsheet program, and save it as .xlsx or .csv."
        ) from error


def choose_sheet(chosen: str | None, last: str | None, names: Sequence[str], filled: Sequence[str]) -> str | None:
    if chosen is not None:
        for name in sorted(names, key=lambda name: name != chosen):
            if name.strip().casefold() == chosen.strip().casefold():
                return name
        raise SourceError(
            f"it has no sheet {chosen!r}, only {', '.join(map(repr, names))}. Correct the `sheet` setting."
        )
    if last in filled:
        return last
    if len(filled) > 1:
        raise SourceError(f"it has several filled sheets ({', '.join(map(repr, filled))}). Choose one with `sheet`.")
    return filled[0] if filled else None


def filled_sheets(path: Path) -> tuple[str, ...]:
    return tuple(sheet_heights(path))


def sheet_heights(path: Path) -> Mapping[str, int]:
    """The `Workbook.height` of each filled sheet."""
    return _sheet_heights(path, status_of(path))


@lru_cache(maxsize=256)
def _sheet_heights(path: Path, _status: tuple[int, int, int]) -> Mapping[str, int]:
    """Remembered, since it opens every sheet and the load of each sheet asks again."""
    with open_workbook(path, is_first=True) as book:
        return {name: height for name in book.names if (height := book.height(name))}


def _spread_labels(sheet: "CalamineSheet", corrections: dict[int, dict[int, str]]) -> list[tuple[int, int]]:
    """Gives a label that is merged across rows to each of them. Returns the merged numbers, which count only once."""
    spans: dict[int, list[tuple[int, int]]] = defaultdict(list)
    for (top, column), (bottom, _) in sheet.merged_cell_ranges or ():
        if bottom > top and sheet.start and 0 <= column - sheet.start[1] < sheet.width:
            spans[top + 1].append((column - sheet.start[1], min(bottom + 1, sheet.start[0] + sheet.height)))
    numbers = []
    for top, values in enumerate(sheet.iter_rows() if spans else (), 1):
        for column, bottom in spans.get(top, ()):
            text = _text(values[column])
            if kind_of(text) is CellKind.NUMBER and column and not YEAR.fullmatch(text):
                numbers.append((top, bottom))
            else:
                for line in range(top + 1, bottom + 1):
                    corrections[line][column] = corrections.get(top, {}).get(column, text)
    return numbers


def _archive(content: bytes) -> zipfile.ZipFile | None:
    archive = zipfile.ZipFile(BytesIO(content)) if content.startswith(b"PK") else None
    if (sum(member.file_size for member in archive.infolist()) if archive else len(content)) > limits.MAX_WORKBOOK_SIZE:
        raise SourceError(
            f"it unpacks to more than {limits.MAX_WORKBOOK_SIZE // limits.MIB:,} MiB, which is the limit for a "
            "workbook. Save its sheets as CSV."
        )
    return archive


def _uncalculated_notes(cells: list[str]) -> tuple[str, ...]:
    note = (
        f"{len(cells):,} of its formulas ({', '.join(cells[:5])}) have no saved result, and were read as empty. "
        "Open the workbook in a spreadsheet program, and save it again."
    )
    return (note,) if cells else ()


def _hidden_notes(rows: list[int]) -> tuple[str, ...]:
    note = f"{len(rows):,} of its rows ({', '.join(map(str, rows[:5]))}) are hidden or filtered out, and were read too."
    return (note,) if rows else ()


def _column_types(sheet: "CalamineSheet", lines: range) -> tuple[str, ...]:
    """The type of most of each column's cells. Labels do not count against it, but a number typed as text does."""
    counts: list[Counter[str]] = [Counter() for _ in range(sheet.width)]
    for columns in _batches(sheet, lines):
        for count, values in zip(counts, columns, strict=True):
            types = list(map(type, values))
            for kind in set(types):
                count[_CELL_TYPES[kind]] += types.count(kind) - (values.count("") if kind is str else 0)
    usual = [max(+count, key=lambda name: (count[name], name != "text"), default="text") for count in counts]
    doubtful = {index for index, name in enumerate(usual) if name != "text" and counts[index]["text"]}
    mixed: set[int] = set()
    for columns in _batches(sheet, lines) if doubtful else ():
        mixed |= {index for index in doubtful - mixed if _has_typed_value(columns[index])}
    return tuple(f"{name} or text" if index in mixed else name for index, name in enumerate(usual))


def _batches(sheet: "CalamineSheet", lines: range) -> Iterator[list[tuple[object, ...]]]:
    """Yield the columns of a few of the lines at a time."""
    rows = islice(sheet.iter_rows(), lines.start - 1, lines.stop - 1) if lines else iter(())
    while batch := list(islice(rows, _BATCH_CELLS // max(sheet.width, 1) + 100)):
        yield list(zip(*batch, strict=True))


def _has_typed_value(values: Iterable[object]) -> bool:
    return any(kind_of(value) in VALUES for value in set(values) if type(value) is str)


def _rows(sheet: "CalamineSheet", facts: SheetFacts) -> Iterator[Row]:
    """They start at the sheet's first row, and at its first filled column."""
    if sheet.start is None:
        return
    # A moment at midnight comes as a date. Its column should have one form all the same.
    timed = {index for row in sheet.iter_rows() for index, value in enumerate(row) if type(value) is datetime}
    for row in facts.values.values():
        timed.update(column - 1 - sheet.start[1] for column, value in row.items() if type(value) is datetime)
    for number, values in enumerate(sheet.iter_rows(), 1):
        for column, value in facts.values[number].items() if number in facts.values else ():
            values[column - 1 - sheet.start[1]] = value
        cells = [value if type(value) is str else _text(value) for value in values]
        for index in timed:
            if type(values[index]) is date:
                cells[index] += " 00:00:00"
        yield Row(number, cells)


def _text(value: object) -> str:
    if type(value) is float:
        if value.is_integer() and 0 < value < _EXACT_BELOW:
            return str(int(value))
        shortest = repr(value)
        is_astronomical = not 1e-30 < abs(value) < 1e30
        return (shortest if "e" not in shortest or is_astronomical else f"{Decimal(shortest):f}").removesuffix(".0")
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, timedelta):
        return clock_text(value // timedelta(microseconds=1), 6)
    return str(value)
