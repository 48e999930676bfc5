"""Splitting delimited text into rows, as forgivingly as is safe."""

import csv
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from northstar_pipeline.loads import limits
from northstar_pipeline.model.errors import SourceError

# Old programs end a file with Ctrl-Z.
BLANKS = " \t\x1a"
_LOOSE_QUOTES = (re.compile(rb'" (?<=[^",;|\t\n]" ) *"'), re.compile(rb'  (?<=[,;|\t\n]  ) *"'))


class Row(NamedTuple):
    """A row's cells. `line` is where it starts, from 1."""

    line: int
    cells: list[str]

    @property
    def is_blank(self) -> bool:
        return not "".join(self.cells).replace("\x1a", "").strip()

    def follows_blank(self, previous: "Row") -> bool:
        return self.line > previous.line + 1 + sum(cell.count("\n") for cell in previous.cells)


@dataclass(frozen=True)
class Dialect:
    """How a file is split. With no delimiter each line is one field, and with no quote no character is special."""

    delimiter: str
    quote: str = '"'
    # Inside quotes, a backslash escapes a quote or itself.
    backslashes: bool = False
    # A space follows each delimiter, and belongs to it.
    is_spaced: bool = False


class Splitter:
    """Follows RFC 4180. A quote that neither opens nor closes a field is an ordinary character."""

    def __init__(self, dialect: Dialect) -> None:
        self._delimiter, self._quote = dialect.delimiter or "\n", dialect.quote
        self._space = " " if dialect.is_spaced else ""
        delimiter, quote = re.escape(self._delimiter), re.escape(dialect.quote or '"')
        padding = "" if dialect.delimiter == " " else " *"
        end = rf"{padding}(?={delimiter}|[\r\n]*\Z)"
        self._opening = re.compile(f"{padding}{quote}")
        plain = rf"[^{quote}\\]++|\\." if dialect.backslashes else f"[^{quote}]++"
        self._inside = re.compile(f"(?:{plain}|{quote}{quote})*+", re.DOTALL)
        self._escaped = re.compile(rf"\\([\\{quote}])|{quote}({quote})") if dialect.backslashes else None
        self._closing = re.compile(f"{quote}{end}")
        self._late_closing = re.compile(rf"(?<!\\){quote}{end}")
        self._bare = re.compile(rf"[^{delimiter}\r\n]*")
        usual = dialect.delimiter and dialect.quote and not dialect.backslashes
        self._strict = (
            csv.reader((), delimiter=dialect.delimiter, quotechar=dialect.quote, strict=True) if usual else None
        )

    def rows(self, lines: Iterable[str], first: int = 1) -> Iterator[Row]:
        numbered = enumerate(lines, first)
        delimiter, quote = self._delimiter, self._quote
        for number, line in numbered:
            if not quote or quote not in line:
                tight = line.replace(f"{delimiter} ", delimiter) if self._space else line
                yield Row(number, tight.rstrip("\r\n").split(delimiter))
            else:
                yield Row(number, self._well_formed(line) or self._split(number, line, numbered))

    def _well_formed(self, line: str) -> list[str] | None:
        """Split a line with the standard library, which is faster, if it would read the line the same way."""
        if self._strict is None or f"{self._delimiter} " in line or line[0] == " ":
            return None
        try:
            return next(csv.reader((line,), self._strict.dialect))
        except csv.Error:
            return None

    def _split(self, number: int, line: str, more: Iterator[tuple[int, str]]) -> list[str]:
        cells: list[str] = []
        position = 0
        while True:
            if opening := self._opening.match(line, position):
                cell, line, position = self._quoted(number, line, opening, more)
            else:
                cell = _matched(self._bare, line, position)
                position += len(cell)
                cell = cell.removeprefix(self._space) if cells else cell
            cells.append(cell)
            if position == len(line) or line[position] in "\r\n":
                return cells
            position += 1

    def _quoted(
        self, number: int, line: str, opening: re.Match[str], more: Iterator[tuple[int, str]]
    ) -> tuple[str, str, int]:
        """The field, the line that it ends on, and its end there."""
        pieces = [_matched(self._inside, line, opening.end())]
        position = opening.end() + len(pieces[0])
        size = 0
        while position == len(line):
            line = next(more, (0, ""))[1]
            if not line:
                raise _open_quote(number)
            if (size := size + len(line)) > limits.MAX_RECORD_SIZE:
                raise limits.record_too_long(number)
            pieces.append(_matched(self._inside, line, 0))
            position = len(pieces[-1])
        if closing := self._closing.match(line, position):
            return self._unescaped("".join(pieces)), line, closing.end()
        if len(pieces) > 1:
            raise _open_quote(number)
        return self._with_stray_quotes(number, line, opening)

    def _unescaped(self, text: str) -> str:
        return self._escaped.sub(r"\1\2", text) if self._escaped else text.replace(self._quote * 2, self._quote)

    def _with_stray_quotes(self, number: int, line: str, opening: re.Match[str]) -> tuple[str, str, int]:
        bare = _matched(self._bare, line, opening.start())
        if bare.count(self._quote) % 2 == 0 and not bare.rstrip().endswith(self._quote) and "\\" not in bare:
            return bare, line, opening.start() + len(bare)
        inside = _matched(self._inside, line, opening.end())
        if bare.count(self._quote) == 1 and inside.endswith(self._delimiter):
            # The next quote opens a field of its own.
            return bare, line, opening.start() + len(bare)
        if closing := self._late_closing.search(line, opening.end()):
            return line[opening.end() : closing.start()], line, closing.end()
        raise _open_quote(number)


def has_loose_quotes(text: bytes) -> bool:
    """Spaces between two quoted parts of a field, or several before one. DuckDB reads these in its own way."""
    # Cheapest first: one byte is found many times faster than two, and Python finds two faster from the end.
    is_possible = b'"' in text and b" " in text and text.rfind(b' "') >= 0
    return is_possible and any(pattern.search(text) for pattern in _LOOSE_QUOTES)


def _matched(pattern: re.Pattern[str], line: str, position: int) -> str:
    match = pattern.match(line, position)
    return match[0] if match else ""


class OpenQuoteError(SourceError):
    """A field's opening quote has no closing one."""


def _open_quote(line: int) -> OpenQuoteError:
    return OpenQuoteError(
        f"a quote that opens a field on line {line} is never closed. Close it, or if quotes are ordinary "
        'characters in this file, set quote = "" for the source.'
    )
