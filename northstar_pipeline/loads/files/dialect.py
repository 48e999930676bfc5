"""Finding the delimiter of a text file from its first lines."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice, takewhile

from northstar_pipeline.loads.files.cells import VALUES, CellKind, column_kinds, kind_of
from northstar_pipeline.loads.files.fields import Dialect, Row, Splitter
from northstar_pipeline.loads.files.header import SAMPLE_ROWS, find_start
from northstar_pipeline.loads.files.layout import MOST_COMMENTS
from northstar_pipeline.loads.limits import MAX_COLUMNS
from northstar_pipeline.model.errors import SourceError
from northstar_pipeline.model.source_settings import ReadSettings

# On a tie the earlier wins: commas turn up inside values far more often than tabs or semicolons.
DELIMITERS = ("\t", ";", ",", "|")
# These stand in values so often that they count only where they split every line alike.
_RARE_DELIMITERS = ("\x01", "\x1f", "§", "¦", "^", "~", "*", ":", " ")
_COMMENT = re.compile(r"#(?:[#\s]|$)|\s*$")
SAMPLE_LINES = 400
_DECIMAL_COMMA = re.compile(r"[;\t|][^,]*\d,\d")
_SEP_LINE = re.compile(r'"?sep=(.)"?[,;\t]*[\r\n]*', re.IGNORECASE)


def read_head(lines: Iterator[str], settings: ReadSettings) -> list[str]:
    """The lines that the dialect and the header are found from, with any comments above them."""
    head: list[str] = []
    for line in islice(lines, MOST_COMMENTS):
        head.append(line)
        if not _COMMENT.match(line):
            break
    return [*head, *islice(lines, SAMPLE_LINES - 1 + (settings.header_row or 0))]


def announced_delimiter(first_line: str) -> str | None:
    """The delimiter in Excel's `sep=` line."""
    announcement = _SEP_LINE.fullmatch(first_line)
    return announcement[1] if announcement else None


def split_rows(lines: Iterable[str], dialect: Dialect) -> Iterator[Row]:
    """A file's rows, without the line that names its delimiter."""
    lines = iter(lines)
    first = list(islice(lines, 1))
    if first and announced_delimiter(first[0]):
        return Splitter(dialect).rows(lines, first=2)
    return Splitter(dialect).rows(chain(first, lines))


def find_dialect(lines: Sequence[str], settings: ReadSettings) -> Dialect:
    announced = announced_delimiter(lines[0]) if lines else None
    comments = sum(1 for _ in takewhile(_COMMENT.match, lines))
    # The header may be written as a comment itself, so the last few are weighed like any other line.
    skipped = comments - 5 if 20 < comments < len(lines) else 0
    lines = lines[settings.header_row - 1 if settings.header_row else skipped :]
    quote = _find_quote(lines) if settings.quote is None else settings.quote
    delimiter = announced if settings.delimiter is None else settings.delimiter
    if delimiter is None:
        delimiter = _find_delimiter(lines, quote, settings)
    return Dialect(delimiter, quote, is_spaced=delimiter in (",", ";") and _is_spaced(lines, Dialect(delimiter, quote)))


def _find_quote(lines: Sequence[str]) -> str:
    """Single quotes count where they enclose a field on most lines, and double quotes enclose next to none."""
    sample = [line[:2000] for line in lines[:50]]
    fields = (re.compile(rf"(?:^|[,;|\t] ?){quote}[^{quote}]*{quote}(?:[,;|\t]|\s*$)") for quote in "'\"")
    single, double = (sum(bool(field.search(line)) for line in sample) for field in fields)
    has_lists = any("['" in line or "{'" in line for line in sample)
    return "'" if single * 2 >= len(sample) and single > 4 * double and not has_lists else '"'


def _is_spaced(lines: Sequence[str], dialect: Dialect) -> bool:
    """Whether exactly one space follows every delimiter outside quotes."""
    text = "".join(lines[:SAMPLE_ROWS])
    if dialect.quote:
        text = "x".join(text.split(dialect.quote)[::2])
    return dialect.delimiter in text and not re.search(f"{dialect.delimiter}(?! (?! ))", text)


def _splits_evenly(lines: Sequence[str], dialect: Dialect) -> bool:
    rows = _sample(lines, dialect)
    if len(rows) < 2 or len({len(row.cells) for row in rows}) > 1 or len(rows[0].cells) < 2:
        return False
    if any(kind_of(line) in VALUES or re.match(r"\w+://", line) for line in lines[:SAMPLE_ROWS]):
        return False
    # "Full name" over "Ann Lee" is one column, and so is "Home street address" over "12 High Street".
    values = [column for column, kind in enumerate(column_kinds(rows[1:])) if kind in VALUES]
    has_values = len(values) > 1 or (values > [0] and len(rows[0].cells) > 2)
    has_quotes = sum('" ' in line or ' "' in line for line in lines) * 2 > len(lines)
    return dialect.delimiter != " " or has_values or has_quotes


def _find_delimiter(lines: Sequence[str], quote: str, settings: ReadSettings) -> str:
    samples = {d: _sample(lines, Dialect(d, quote)) for d in DELIMITERS if any(d in line for line in lines)}
    most_rows = max(map(len, samples.values()), default=0)
    scores = {d: _score(rows, d, most_rows, settings.header_row is None) for d, rows in samples.items() if rows}
    best = max(scores, key=scores.__getitem__, default="")
    if best and scores[best][0] > 0.5:
        return best
    for delimiter in _RARE_DELIMITERS:
        if lines and delimiter in lines[0] and _splits_evenly(lines, Dialect(delimiter, quote)):
            return delimiter
    if best and scores[best][0] > 0:
        return best
    # The header is one field. Lines that split all the same mean a broken table, unless they are numbers like 1,5.
    for delimiter, rows in samples.items():
        split = [
            row for row in rows if len(row.cells) > 1 and kind_of(delimiter.join(row.cells)) is not CellKind.NUMBER
        ]
        if len(split) * 2 >= len(rows) > 0 and not all(row.cells[1].startswith(" ") for row in split):
            return delimiter
    return "" if most_rows or not samples else next(iter(samples))


def _sample(lines: Sequence[str], dialect: Dialect) -> list[Row]:
    rows: list[Row] = []
    # Under a wrong delimiter, or where the sample ends, quotes do not pair. Real faults are raised by the full read.
    with suppress(SourceError):
        for row in Splitter(dialect).rows(lines):
            if not row.is_blank:
                rows.append(Row(row.line, row.cells[: MAX_COLUMNS + 1]))
            if len(rows) == SAMPLE_ROWS:
                break
    return rows


def _score(rows: Sequence[Row], delimiter: str, most_rows: int, may_have_titles: bool) -> tuple[float, float, int]:
    """How much of the sample this delimiter explains, how evenly, and with how many columns."""
    table = rows[find_start(rows) if may_have_titles else 0 :]
    width = len(table[0].cells)
    if width == 1:
        return 0, 0, 0
    fit = sum(_fit(row, width) for row in table)
    if delimiter == "," and _DECIMAL_COMMA.search(",".join(table[0].cells)):
        # "Balance;900,00" is no header that ends in the column "00".
        fit /= 4
    # "a;b, c" splits evenly at either, but a space follows punctuation, not a delimiter.
    tight = sum(not cell.startswith(" ") for cell in table[0].cells)
    return round(fit / most_rows, 3), round(fit / len(table), 3), tight


def _fit(row: Row, width: int) -> float:
    if any(row.cells[width:]) or len(row.cells) == 1:
        return 0
    # A quote left in a cell suggests that a quoted field was cut in two.
    return (1 if len(row.cells) >= width else 0.9) - (0.05 if any('"' in cell for cell in row.cells) else 0)
