"""What the workbook reader does not tell about an .xlsx sheet, taken from the sheet's own XML."""

import posixpath
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta
from xml.etree import ElementTree
from zipfile import ZipFile

from northstar_pipeline.loads import limits
from northstar_pipeline.loads.files.superscripts import rich_text
from northstar_pipeline.model.errors import SourceError

_BOOK = "xl/workbook.xml"
_STYLES = "xl/styles.xml"
_CELL = rb'<(?:\w+:)?c\s(?=[^>]*?\br="([A-Z]{1,3})(\d+)")'
_FORMULA = rb"<(?:\w+:)?f\b(?:[^>]*/>|[^>]*>[^<]*</(?:\w+:)?f>)\s*"
_FILLED = re.compile(_CELL + rb"[^>]*(?<!/)>(?!</)")
_COLUMN = re.compile(rb'r="([A-Z]{1,3})\d')
_ROW_OF_CELL = re.compile(rb'r="[A-Z]{1,3}(\d+)"')
_CONTENT = re.compile(rb"<(?:\w+:)?[vt]>([^<]+)<")
# A shared string is only a number here, and a few of them may all be blank.
_FEW_VALUES = 20
_ERROR = re.compile(_CELL + rb'[^>]*\bt="e"[^>]*>\s*(?:' + _FORMULA + rb")?<(?:\w+:)?v>([^<]*)<")
_STYLED_INTEGER = re.compile(
    _CELL + rb'(?![^>]*\bt="[^n])[^>]*\bs="(\d+)"[^>]*(?<!/)>\s*(?:' + _FORMULA + rb")?<(?:\w+:)?v>(\d+)(?:\.0)?<"
)
_STYLED_NEGATIVE = re.compile(
    _CELL + rb'(?![^>]*\bt="[^n])[^>]*\bs="(\d+)"[^>]*(?<!/)>\s*(?:' + _FORMULA + rb")?<(?:\w+:)?v>(-\d+(?:\.\d+)?)<"
)
_SHARED_TEXT = re.compile(_CELL + rb'[^>]*\bt="s"[^>]*>\s*<(?:\w+:)?v>(\d+)<')
_INLINE_TEXT = re.compile(_CELL + rb"[^>]*>\s*(<(?:\w+:)?is>.*?</(?:\w+:)?is>)", re.DOTALL)
_PREFIX = re.compile(rb"(</?)\w+:")
_OPEN_DOCUMENT_TAG = re.compile(rb"<table:(?:covered-)?table(-row|-cell|)((?:\s[^>]*)?)/?>")
_REPEATS = re.compile(rb'-repeated="(\d+)"')
_BINARY_SHEET = re.compile(r"xl/worksheets/[^/]+\.bin")
_BINARY_HEAD = re.compile(rb"([\x80-\xff]?[\x00-\x7f])([\x80-\xff]{0,3}[\x00-\x7f])")
_BINARY_ROW, _BINARY_FILLED, _BINARY_SPAN = 0, range(2, 12), 148
_ALWAYS_OPENED = 5_000_000
_MOST_SPARSE = 50
_HIDDEN_ROW = re.compile(rb'<(?:\w+:)?row\s(?=[^>]*\bhidden="(?:1|true)")[^>]*?\br="(\d+)"[^>]*(?<!/)>(?!</)')
# Such as 00000, 00000-0000 and 000\.000\.000\-00.
_CODE_FORMAT = re.compile(r'00(?:0|-|\\[-./ ]|"[-./ ]")*')
_LITERAL = re.compile(r'"[^"]*"|\[[^\]]*\]|[\\_*].')
_BUILT_IN_DATES = dict.fromkeys(("14", "15", "16", "17", "22"), "yyyy-mm-dd")
_UNCALCULATED = re.compile(
    _CELL + rb'(?![^>]*\bt="str")[^>]*(?<!/)>\s*' + _FORMULA + rb"(?:<(?:\w+:)?v(?:\s*/>|></)|</(?:\w+:)?c>)"
)


@dataclass
class SheetFacts:
    """`values` stand in for what the reader gives, by row and then column, both from 1.

    It gives errors and `uncalculated` formulas as empty, codes such as 02134 without the zeros of their format,
    and dates before 1900 as times of day.
    """

    values: dict[int, dict[int, str | date]] = field(default_factory=dict)
    # The name of each such cell, by row and column.
    uncalculated: dict[tuple[int, int], str] = field(default_factory=dict)
    hidden_rows: list[int] = field(default_factory=list)
    # Text with its superscripts shown, by row and column.
    superscripts: dict[tuple[int, int], str] = field(default_factory=dict)

    def put(self, letters: bytes, row: bytes, value: str | date) -> None:
        self.values.setdefault(int(row), {})[_column_number(letters)] = value


def inspect_sheet(archive: ZipFile, name: str, raised: Mapping[int, str]) -> SheetFacts:
    """Refuses a sheet whose filled cells lie so far apart that the reader would run out of memory.

    `raised` has the shared strings with superscripts.
    """
    facts = SheetFacts()
    columns: set[bytes] = set()
    height = count = 0
    formats = _number_formats(archive)
    digits = {style: code_digits(code) for style, code in enumerate(formats) if code_digits(code)}
    dated = {style for style, code in enumerate(formats) if re.search("yy", _LITERAL.sub("", code), re.IGNORECASE)}
    day_zero = _day_zero(archive) if dated else None
    for chunk in _whole_rows(archive, name):
        columns.update(_COLUMN.findall(chunk))
        height, count = max(height, _last_row(chunk)), count + chunk.count(b"</v>") + chunk.count(b"</is>")
        for letters, row, index in _SHARED_TEXT.findall(chunk) if raised else ():
            if int(index) in raised:
                facts.superscripts[int(row), _column_number(letters)] = raised[int(index)]
        for letters, row, inline in _INLINE_TEXT.findall(chunk) if b"superscript" in chunk else ():
            if b"superscript" in inline and (text := rich_text(ElementTree.fromstring(_PREFIX.sub(rb"\1", inline)))):
                facts.superscripts[int(row), _column_number(letters)] = text
        if b't="e"' in chunk:
            for letters, row, error in _ERROR.findall(chunk):
                facts.put(letters, row, error.decode(errors="replace"))
        for letters, row, style, number in _STYLED_INTEGER.findall(chunk) if digits else ():
            if len(number) < digits.get(int(style), 0):
                facts.put(letters, row, number.decode().zfill(digits[int(style)]))
        if day_zero and b"v>-" in chunk:
            for letters, row, style, days in _STYLED_NEGATIVE.findall(chunk):
                if int(style) in dated:
                    facts.put(letters, row, early_date(days.decode(), day_zero))
        if b"hidden=" in chunk:
            facts.hidden_rows += map(int, _HIDDEN_ROW.findall(chunk))
        if b"f>" in chunk or b"f " in chunk:
            for letters, row in _UNCALCULATED.findall(chunk):
                facts.uncalculated[int(row), _column_number(letters)] = (letters + row).decode()
    # This span is quick to find, and too large if anything: it takes in cells that only have a format.
    if height * max(map(_column_number, columns), default=0) > _largest_span(count):
        _check_filled_span(archive, name)
    return facts


def is_long(archive: ZipFile, name: str, rows: int) -> bool:
    """Whether the start of the sheet's XML shows that it has varied values past this row."""
    for chunk in _whole_rows(archive, name):
        if (first := _ROW_OF_CELL.search(chunk)) and int(first[1]) > rows:
            return len(set(_CONTENT.findall(chunk))) > _FEW_VALUES
    return False


def _last_row(chunk: bytes) -> int:
    for size in (4096, len(chunk)):
        if rows := _ROW_OF_CELL.findall(chunk[-size:]):
            return max(map(int, rows))
    return 0


def _check_filled_span(archive: ZipFile, name: str) -> None:
    width = height = count = 0
    last_cell = b""
    for chunk in _whole_rows(archive, name):
        if cells := _FILLED.findall(chunk):
            width = max(width, *map(_column_number, {letters for letters, _ in cells}))
            height, count, last_cell = max(height, int(cells[-1][1])), count + len(cells), b"".join(cells[-1])
    _check_span(f"the sheet {name!r}, whose last cell is {last_cell.decode()},", height, width, count)


def check_open_document(archive: ZipFile) -> None:
    """The reader opens all sheets of an .ods file at once, so one stray cell refuses the whole file."""
    if "content.xml" not in archive.namelist():
        return
    line = column = height = width = count = 0
    with archive.open("content.xml") as content:
        for chunk in iter(lambda: content.read(limits.MIB) + content.readline(4096), b""):
            for kind, attributes in _OPEN_DOCUMENT_TAG.findall(chunk):
                repeats = int(found[1]) if (found := _REPEATS.search(attributes)) else 1
                if not kind:
                    line = height = width = count = 0
                elif kind == b"-row":
                    line, column = line + repeats, 0
                else:
                    column += repeats
                    if b"value-type" in attributes:
                        height, width, count = line, max(width, column), count + repeats
                        _check_span("one of its sheets", height, width, count)


def check_binary_sheets(archive: ZipFile) -> None:
    """The same for an .xlsb file. Only a sheet that declares a large span has its cells counted."""
    for member in filter(_BINARY_SHEET.fullmatch, archive.namelist()):
        line = height = width = count = 0
        for kind, data in binary_records(archive.read(member)):
            first, last_row, _, last_column = (int.from_bytes(data[at : at + 4], "little") for at in (0, 4, 8, 12))
            if kind == _BINARY_SPAN and (last_row + 1) * (last_column + 1) <= _ALWAYS_OPENED:
                break
            if kind == _BINARY_ROW:
                line = first + 1
            elif kind in _BINARY_FILLED:
                height, width, count = line, max(width, first + 1), count + 1
        _check_span("one of its sheets", height, width, count)


def binary_records(content: bytes) -> Iterator[tuple[int, bytes]]:
    """Each record starts with its kind and its size, in seven bits for each byte."""
    position = 0
    while head := _BINARY_HEAD.match(content, position):
        kind, size = (sum((byte & 127) << 7 * index for index, byte in enumerate(part)) for part in head.groups())
        position = head.end() + size
        yield kind, content[head.end() : position]


def _check_span(sheet: str, height: int, width: int, filled: int) -> None:
    """The reader takes memory for every cell between a sheet's corners, filled or not."""
    if height * width > (limit := _largest_span(filled)):
        raise SourceError(
            f"{sheet} spans {height:,} rows and {width:,} columns with {filled:,} filled cells, and the limit for so "
            f"many is {limit:,} cells. Clear any stray cell far from the table, or save the sheet as CSV."
        )


def _largest_span(filled: int) -> int:
    return min(max(_ALWAYS_OPENED, _MOST_SPARSE * filled), limits.MAX_SHEET_CELLS)


def code_digits(number_format: str) -> int:
    """Return the digits that a format pads a code to with zeros, or 0 for any other format."""
    return number_format.count("0") if _CODE_FORMAT.fullmatch(number_format) else 0


def _number_formats(archive: ZipFile) -> list[str]:
    """The format of each cell style, if it is the workbook's own or a date's."""
    if _STYLES not in archive.namelist():
        return []
    styles = ElementTree.fromstring(archive.read(_STYLES))
    codes = {form.get("numFmtId"): form.get("formatCode", "") for form in styles.iterfind("{*}numFmts/{*}numFmt")}
    used = (style.get("numFmtId", "") for style in styles.iterfind("{*}cellXfs/{*}xf"))
    return [codes.get(number) or _BUILT_IN_DATES.get(number, "") for number in used]


def _day_zero(archive: ZipFile) -> datetime:
    is_mac = re.search(rb'\bdate1904="(?:1|true)"', archive.read(_BOOK))
    return datetime.combine(date(1904, 1, 1) if is_mac else date(1899, 12, 30), time())


def early_date(days: str, day_zero: datetime) -> str | date:
    if -float(days) >= (day_zero - datetime.combine(date.min, time())).days:
        return days
    moment = day_zero + timedelta(milliseconds=round(float(days) * 86_400_000))
    return moment if moment.time() != time() else moment.date()


def _whole_rows(archive: ZipFile, name: str) -> Iterator[bytes]:
    if (member := _member(archive, name)) is None:
        return
    rest = b""
    with archive.open(member) as sheet:
        while chunk := sheet.read(limits.MIB):
            rows, _, rest = (rest + chunk).rpartition(b"row>")
            if len(rest) > limits.MAX_RECORD_SIZE:
                rows, rest = rows + rest, b""
            yield rows
    yield rest


def _member(archive: ZipFile, name: str) -> str | None:
    """None for the other zipped formats, such as .ods."""
    members = set(archive.namelist())
    if _BOOK not in members:
        return None
    sheets = ElementTree.fromstring(archive.read(_BOOK)).iterfind(".//{*}sheet")
    ids = [
        value for sheet in sheets if sheet.get("name") == name for key, value in sheet.items() if key.endswith("}id")
    ]
    for relation in ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels")):
        member = posixpath.normpath(posixpath.join("xl", relation.get("Target", ""))).lstrip("/")
        if relation.get("Id") in ids and member in members:
            return member
    return None


def _column_number(letters: bytes) -> int:
    number = 0
    for letter in letters:
        number = number * 26 + letter - ord("A") + 1
    return number
