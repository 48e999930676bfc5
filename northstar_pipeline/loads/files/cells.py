"""What a cell looks like. This only tells headers, totals and notes from records; no value is changed by it."""

import re
import unicodedata
from collections.abc import Sequence
from enum import IntEnum, auto
from functools import lru_cache
from itertools import zip_longest

from northstar_pipeline.loads.files.fields import Row
from northstar_pipeline.model.wording import shortened

_FOOTNOTE = (
    r"(?:\s?(?:[*†‡⁰¹²³⁴-⁹⁽⁾]+(?:, ?[⁰¹²³⁴-⁹]+)*|\[[\w ,]{1,12}\]|\(\w{1,2}\)|[eprE])|\s(?:[a-fnpr-uz]{1,2}|\d\)))"
)
_CURRENCY = r"(?:[A-Z]{0,2}[$€£¥₹₩₽₺₪]|[A-Z]{3}\s)"
_NUMBER = re.compile(
    rf"(?:(?:[*†‡]+|[pr]) )?(?P<sign>[(+\-−–△▲<>]?{_CURRENCY}?\s?-?)"
    r"(?P<digits>[.,]?\d(?:[\d.,'’\s]*\d)?\.?)(?P<power>[eE][+-]?\d+)?"
    rf"(?P<end>\s?(?:[%$€£₹₽円元]|zł|kr|Kč|(?<=\s)[A-Z]{{3}}|CR|DR)?[)-]?){_FOOTNOTE}?"
)
_MONTH = (
    r"(?:jan|feb|f[eé]v|m[aä]r|apr|a[bv]r|ma[iy]|ju[nil]|aug|ago|ao[uû]|sep|o[ck]t|nov|d[eéi][cz]|ene)"
    r"(?:uary?|ruary?|ch|z|il|e|y|i|ust|t|tember|ober|ember|v?ier|rier|s|n|llet|t?embre|obre)?\.?"
)
_YEAR = r"(?:1[89]|20)\d\d"
_PART = rf"(?:[QTHSKW]\s?\d\d?|M\d\d|{_MONTH}(?:(?:-| to ){_MONTH})?)"
_DATE = re.compile(
    r"(?:\d{1,4}([-/.])\d{1,2}\1\d{1,4}(?:[T\s]+\d[\d:.+\-]*\s?(?:Z|[AP]M|UTC)?)?|\d{1,2}:\d\d(?::\d\d)?"
    rf"|(?:\d\d?\.?[- ]{_MONTH}[- ](?:\d\d){{1,2}}|{_MONTH} \d\d?,? \d{{4}})"
    r"(?:,? \d\d?:[\d:.]+(?: ?[a-z]{2,4}){0,2})?"
    rf"|{_YEAR}(?:[-/–](?:{_YEAR}|\d\d)|[- ]?{_PART}|\s?[年년]度?(?:\s?\d\d?[月월](?:\s?\d\d?[日일])?)?)"
    rf"|(?:{_PART}|FY|\d\d?/)[- ]?{_YEAR}|{_MONTH}-\d\d){_FOOTNOTE}?",
    re.IGNORECASE,
)
YEAR = re.compile(rf"{_YEAR}(?:0[1-9]|1[0-2]|\.(?:0?\d|1[0-2]))?{_FOOTNOTE}?")
# What stands for a figure that is missing or withheld.
_MARKER = re.compile(
    r"[-–—−.…:?*/·]*|#?n[./]?[adp]\.?|nan|null|none|nil|\\n|x|: \w{1,2}|\[(?:[a-z]|low)\]|\((?:[dxsz]|na)\)",
    re.IGNORECASE,
)
_LONGEST_VALUE = 64


class CellKind(IntEnum):
    EMPTY = auto()
    NUMBER = auto()
    DATE = auto()
    TEXT = auto()


VALUES = (CellKind.NUMBER, CellKind.DATE)


def kind_of(cell: str) -> CellKind:
    cell = cell.strip()
    return CellKind.TEXT if len(cell) > _LONGEST_VALUE else _kind_of(cell)


@lru_cache(maxsize=8192)
def _kind_of(cell: str) -> CellKind:
    if _MARKER.fullmatch(cell):
        return CellKind.EMPTY
    if _DATE.fullmatch(cell):
        return CellKind.DATE
    return CellKind.NUMBER if _NUMBER.fullmatch(cell) else CellKind.TEXT


def number_of(cell: str, decimal_mark: str) -> tuple[float, int] | None:
    """The number in a cell, and its count of decimal places."""
    if len(cell) > _LONGEST_VALUE or not (found := _NUMBER.fullmatch(cell.strip())):
        return None
    whole, _, fraction = re.sub(rf"[^\d{decimal_mark}]", "", found["digits"]).partition(decimal_mark)
    if decimal_mark in fraction or len(found["power"] or "") > 4:
        return None
    is_negative = re.search("[-(−–△▲]", found["sign"]) or found["end"].endswith(("-", "DR"))
    return float(f"{'-' if is_negative else ''}{whole or 0}.{fraction}{found['power'] or ''}"), len(fraction)


def cell_at(row: Row, index: int) -> str:
    return row.cells[index].strip() if index < len(row.cells) else ""


def column_of(rows: Sequence[Row], index: int) -> list[str]:
    return [cell_at(row, index) for row in rows]


def column_kinds(rows: Sequence[Row]) -> list[CellKind]:
    """The kind of most of each column's filled cells."""
    return list(map(_usual_kind, zip_longest(*(row.cells for row in rows), fillvalue="")))


def _usual_kind(cells: Sequence[str]) -> CellKind:
    """Of two that are equally frequent, the one that comes first."""
    kinds = list(map(kind_of, filter(None, cells)))
    found = [kind for kind in (CellKind.TEXT, *VALUES) if kind in kinds]
    return max(found, key=lambda kind: (kinds.count(kind), -kinds.index(kind)), default=CellKind.EMPTY)


def filled(row: Row) -> list[str]:
    return [text for cell in row.cells if (text := cell.strip())]


def has_values(row: Row) -> bool:
    return any(kind_of(cell) in VALUES for cell in row.cells if cell)


def is_prose(cell: str) -> bool:
    """Several words, or as much in a script that puts no spaces between them."""
    is_long = len(cell.split()) > 1 or sum(unicodedata.east_asian_width(letter) in "WF" for letter in cell[:20]) > 7
    return is_long and kind_of(cell) is CellKind.TEXT


def is_sentence(row: Row, record: Row) -> bool:
    """Such as "Sales, first quarter", which was split at its comma. `record` shows whether all rows have spaces."""
    is_padded = any(cell.startswith(" ") for cell in record.cells[1:] if cell.strip())
    return not is_padded and all(cell.startswith(" ") for cell in row.cells[1:] if cell)


def excerpt(row: Row) -> str:
    text = " ".join(", ".join(filled(row)).split())
    return repr(shortened(text, 60))
