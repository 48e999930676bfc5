"""The cells of .ods, .xlsb and .xls sheets that show more than the reader gives: a raised digit, zeros or a date.

Each function returns the text of such cells, by row and column from 1.
"""

import io
import posixpath
import re
import struct
from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import pairwise, product
from typing import Any
from xml.etree import ElementTree
from zipfile import ZipFile

from northstar_pipeline.loads.files.sheet_xml import binary_records, code_digits, early_date
from northstar_pipeline.loads.files.superscripts import Run, with_superscripts

Cells = dict[tuple[int, int], str]

_OFFICE, _STYLE, _TABLE, _TEXT = (
    f"{{urn:oasis:names:tc:opendocument:xmlns:{part}:1.0}}" for part in ("office", "style", "table", "text")
)
_RAISED_POSITION = r"super|\+?[1-9]"
_WORTH_PARSING = re.compile(rf"text-position=[\"'](?:{_RAISED_POSITION})|p>0\d+<".encode())
_XLS_DATE = 3
# The kinds of records in an .xlsb file.
_ROW, _SHORT_NUMBER, _NUMBER, _SHARED_TEXT, _FORMULA, _STRING = 0, 2, 5, 7, 9, 19
_FONT, _FORMAT, _CELL_STYLE, _SHEET, _BEGIN_CELL_STYLES = 43, 44, 47, 156, 617


def ods_cells(archive: ZipFile) -> dict[str, Cells]:
    """Return the cells of every sheet, by its name, since they all lie in one member."""
    members = [archive.read(name) for name in ("styles.xml", "content.xml") if name in archive.namelist()]
    sheets: dict[str, Cells] = {}
    raised: set[str | None] = set()
    cells: Cells = {}
    line = 1
    for member in members if any(map(_WORTH_PARSING.search, members)) else ():
        for _, element in ElementTree.iterparse(io.BytesIO(member)):
            if element.tag == f"{_STYLE}style":
                positions = (part.get(f"{_STYLE}text-position", "") for part in element)
                if any(re.match(_RAISED_POSITION, position) for position in positions):
                    raised.add(element.get(f"{_STYLE}name"))
            elif element.tag == f"{_TABLE}table-row":
                lines = range(line, line := line + int(element.get(f"{_TABLE}number-rows-repeated", 1)))
                for columns, text in _ods_row(element, raised):
                    cells |= dict.fromkeys(product(lines, columns), text)
                element.clear()
            elif element.tag == f"{_TABLE}table":
                sheets[element.get(f"{_TABLE}name", "")], cells, line = cells, {}, 1
    return sheets


def _ods_row(row: ElementTree.Element, raised: set[str | None]) -> Iterator[tuple[range, str]]:
    column = 1
    for cell in row:
        columns = range(column, column := column + int(cell.get(f"{_TABLE}number-columns-repeated", 1)))
        paragraphs = [list(_ods_runs(paragraph, raised, is_raised=False)) for paragraph in cell.iterfind(f"{_TEXT}p")]
        text, kind = "\n".join(map(with_superscripts, paragraphs)), cell.get(f"{_OFFICE}value-type")
        is_code = (
            kind == "float" and re.fullmatch(r"0\d+", text) and float(text) == float(cell.get(f"{_OFFICE}value", 0))
        )
        if is_code or (kind == "string" and any(is_raised for runs in paragraphs for _, is_raised in runs)):
            yield columns, text


def _ods_runs(element: ElementTree.Element, raised: set[str | None], *, is_raised: bool) -> Iterator[Run]:
    is_raised = is_raised or element.get(f"{_TEXT}style-name") in raised
    yield " " if element.tag in (f"{_TEXT}s", f"{_TEXT}tab", f"{_TEXT}line-break") else element.text or "", is_raised
    for child in element:
        yield from _ods_runs(child, raised, is_raised=is_raised)
        yield child.tail or "", is_raised


def xlsb_cells(archive: ZipFile, name: str) -> Cells:
    raised_fonts, digits = _xlsb_styles(archive)
    items = (data for kind, data in _records(archive, "xl/sharedStrings.bin") if kind == _STRING)
    runs = {index: _xlsb_runs(data, raised_fonts) for index, data in enumerate(items if any(raised_fonts) else ())}
    strings = {index: with_superscripts(own) for index, own in runs.items() if any(up for _, up in own)}
    cells, line = Cells(), 0
    for kind, data in _records(archive, _xlsb_member(archive, name)) if strings or any(digits) else ():
        if kind == _ROW:
            line = _integer(data) + 1
        elif kind == _SHARED_TEXT and _integer(data[8:]) in strings:
            cells[line, _integer(data) + 1] = strings[_integer(data[8:])]
        elif kind in (_SHORT_NUMBER, _NUMBER, _FORMULA):
            style = _integer(data[4:7])
            if code := style < len(digits) and _code(_xlsb_number(kind, data[8:]), digits[style]):
                cells[line, _integer(data) + 1] = code
    return cells


def _xlsb_styles(archive: ZipFile) -> tuple[list[bool], list[int]]:
    """Return whether each font is raised, and the digits that each cell style pads a code to."""
    fonts, formats, digits = list[bool](), dict[bytes, int](), list[int]()
    for kind, data in _records(archive, "xl/styles.bin"):
        if kind == _FONT:
            fonts.append(_integer(data[6:8]) == 1)
        elif kind == _FORMAT:
            formats[data[:2]] = code_digits(_xlsb_text(data[2:])[0])
        elif kind == _BEGIN_CELL_STYLES:
            # The named styles come before, in records of the same kind.
            digits.clear()
        elif kind == _CELL_STYLE:
            digits.append(formats.get(data[2:4], 0))
    return fonts, digits


def _xlsb_member(archive: ZipFile, name: str) -> str:
    relations = ElementTree.fromstring(archive.read("xl/_rels/workbook.bin.rels"))
    targets = {relation.get("Id"): relation.get("Target", "") for relation in relations}
    sheets = (_xlsb_text(data[8:]) for kind, data in _records(archive, "xl/workbook.bin") if kind == _SHEET)
    return posixpath.join("xl", targets[{_xlsb_text(rest)[0]: key for key, rest in sheets}[name]]).lstrip("/")


def _xlsb_runs(item: bytes, raised_fonts: Sequence[bool]) -> list[Run]:
    text, rest = _xlsb_text(item[1:])
    changes = struct.iter_unpack("<HH", rest[4 : 4 + 4 * _integer(rest)] if item[0] & 1 else b"")
    return _runs(text, [(start, any(raised_fonts[font : font + 1])) for start, font in changes])


def _xlsb_number(kind: int, data: bytes) -> float:
    """Decode a double, or the short form: an integer or a double's upper 30 bits, either perhaps in hundredths."""
    if kind != _SHORT_NUMBER:
        return float(struct.unpack_from("<d", data)[0])
    [bits] = struct.unpack_from("<i", data)
    number = bits >> 2 if bits & 2 else struct.unpack("<d", struct.pack("<ii", 0, bits & ~3))[0]
    return float(number / 100 if bits & 1 else number)


def _xlsb_text(data: bytes) -> tuple[str, bytes]:
    """Return the text that `data` starts with, and what follows it."""
    end = 4 + 2 * _integer(data)
    return data[4:end].decode("utf-16-le", "replace"), data[end:]


def _records(archive: ZipFile, member: str) -> Iterator[tuple[int, bytes]]:
    return binary_records(archive.read(member) if member in archive.namelist() else b"")


def _integer(data: bytes) -> int:
    return int.from_bytes(data[:4], "little")


def xls_cells(content: bytes, name: str) -> Cells | None:
    """Return None if the file's fonts and formats cannot be read."""
    import xlrd

    damaged = (xlrd.XLRDError, xlrd.compdoc.CompDocError, struct.error, AssertionError, LookupError, ValueError)
    try:
        with xlrd.open_workbook(
            file_contents=content, logfile=io.StringIO(), formatting_info=True, on_demand=True
        ) as book:
            return dict(_xls_cells(book, book.sheet_by_name(name)))
    except (*damaged, TypeError):
        return None


def _xls_cells(book: Any, sheet: Any) -> Iterator[tuple[tuple[int, int], str]]:
    for (row, column), changes in sheet.rich_text_runlist_map.items():
        fonts = [(0, book.xf_list[sheet.cell_xf_index(row, column)].font_index), *changes]
        raised = [(start, book.font_list[font].escapement == 1) for start, font in fonts]
        if any(is_raised for _, is_raised in raised):
            yield (row + 1, column + 1), with_superscripts(_runs(str(sheet.cell_value(row, column)), raised))
    formats = {key: code_digits(found.format_str or "") for key, found in book.format_map.items()}
    digits = [formats.get(style.format_key, 0) for style in book.xf_list]
    for row in range(sheet.nrows) if any(digits) else ():
        for column, value in enumerate(sheet.row_values(row)):
            if type(value) is float and (code := _code(value, digits[sheet.cell_xf_index(row, column)])):
                yield (row + 1, column + 1), code
    day_zero = datetime(1904, 1, 1) if book.datemode else datetime(1899, 12, 30)
    for row in range(sheet.nrows):
        for column, kind in enumerate(sheet.row_types(row)):
            if kind == _XLS_DATE and (days := sheet.cell_value(row, column)) < 0:
                shape = book.format_map[book.xf_list[sheet.cell_xf_index(row, column)].format_key].format_str
                if "y" in (shape or "y").lower():
                    yield (row + 1, column + 1), str(early_date(str(days), day_zero))


def _runs(text: str, changes: Sequence[tuple[int, bool]]) -> list[Run]:
    """Split text where its font changes. `changes` say from which character on it is raised, or is not."""
    return [(text[start:end], up) for (start, up), (end, _) in pairwise([(0, False), *changes, (len(text), False)])]


def _code(number: float, digits: int) -> str | None:
    """Return a whole number with the zeros that its format puts before it, if any."""
    return f"{int(number):0{digits}}" if digits and number.is_integer() and 0 <= number < 10 ** (digits - 1) else None
