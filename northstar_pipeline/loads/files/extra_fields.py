"""Rows with more or fewer fields than their header. No field is dropped, and none is guessed into a column."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence

from northstar_pipeline.loads.files.cells import VALUES, CellKind, column_kinds, column_of, excerpt, kind_of
from northstar_pipeline.loads.files.fields import Row
from northstar_pipeline.loads.files.layout import FoundTable
from northstar_pipeline.loads.files.remarks import examples, listed, question_id, stop_for
from northstar_pipeline.model.questions import Choice, Question

QUESTION = "extra_fields"
MEND = "mend"
MOST_SHIFTED = 10_000
_MEANINGS = {
    "columns": "Each extra field gets a column of its own, after the others.",
    "join": "The extra fields are part of the last column, with the delimiters between them.",
    "first": "The header lacks the name of the first column, as when R writes row names.",
}
_ADVICE = "Put quotes around a field that holds the delimiter, set `delimiter` or `header_row` for the source"
# How likely pieces are to be one field that was cut at its commas: prose, thousands, and a decimal comma.
_CUTS = ((2, r"[^\0]+(?:\0 [^\0]+)+"), (2, r"\D{0,4}\d{1,3}(?:\0\d{3})+(?:\.\d+)?\)?"), (1, r"-?[\d.]+\0\d\d?"))


class RowShape:
    """What a table's regular rows hold in each column, which shows whether an irregular row's cells have moved."""

    def __init__(self, table: FoundTable, delimiter: str) -> None:
        self._delimiter, self._width = delimiter, len(table.names)
        lengths = Counter(len(row.cells) for row in table.sample if len(row.cells) >= self._width)
        # As where every record ends with a delimiter, and the header does not.
        self._length = max(lengths, key=lambda length: (lengths[length], -length), default=self._width)
        regular = [row for row in table.sample if len(row.cells) == self._length]
        if any("".join(row.cells[self._width :]).strip() for row in regular):
            self._length, regular = self._width, [row for row in table.sample if len(row.cells) == self._width]
        self._kinds = [set(map(kind_of, column_of(regular, c))) - {CellKind.EMPTY} for c in range(self._width)]
        self._is_padded = any(cell[:1] == " " for row in regular for cell in row.cells[1:])

    def is_shifted(self, row: Row) -> bool:
        """Whether a cell is foreign to its column, and would fit one that it may have been moved from."""
        surplus = len(row.cells) - self._length
        if not surplus or len(row.cells) == self._width or not any(self._kinds):
            return False
        if surplus > 0 and not self._is_padded and any(re.match(r" \S", c) for c in row.cells[1 : self._width]):
            return True
        for column in self._misfits(row.cells):
            cell = row.cells[column]
            origins = self._kinds[max(column - surplus, 0) : column] + self._kinds[column + 1 :][: max(-surplus, 0)]
            is_run_together = surplus < 0 and kind_of(cell) is CellKind.TEXT and cell[0].isdigit()
            if is_run_together or any(kind_of(cell) in kinds for kinds in origins):
                return True
        return False

    def is_cut(self, row: Row) -> bool:
        return bool("".join(row.cells[self._width :]).strip()) or self.is_shifted(row)

    def mended(self, row: Row) -> Row | None:
        """Join the pieces of the field that was cut at its delimiters, if just one place is the likeliest for that."""
        cells, count = row.cells, len(row.cells) - self._width + 1
        found = []
        for start in range(self._width if count > 1 else 0):
            pieces = cells[start : start + count]
            joined = [*cells[:start], self._delimiter.join(pieces), *cells[start + count :]]
            if all(pieces) and not self._misfits(joined):
                likelihood = max((n for n, cut in _CUTS if re.fullmatch(cut, "\0".join(pieces))), default=0)
                found.append((likelihood, joined))
        best = [joined for likelihood, joined in found if likelihood == max(found)[0]]
        return Row(row.line, best[0]) if len(best) == 1 else None

    def mend_choices(self, rows: Sequence[Row]) -> tuple[Choice, ...]:
        mended = [own for row in rows[:100] if (own := self.mended(row))]
        shown = tuple(f"line {row.line} → {' | '.join(row.cells)[:100]}" for row in mended[:5])
        choice = Choice(MEND, "A field was cut at its delimiter. Join it again, now and later.", shown)
        return (choice,) if len(mended) == len(rows[:100]) else ()

    def _misfits(self, cells: Sequence[str]) -> list[int]:
        """The columns in which no regular row has a cell of this kind. An empty one counts only in a long row."""
        return [
            column
            for column, (cell, kinds) in enumerate(zip(cells, self._kinds, strict=False))
            if kind_of(cell) not in (CellKind.EMPTY, *kinds) and (kinds or len(cells) > self._length)
        ]


def are_set_aside(shifted: Sequence[Row], shape: RowShape, answers: Mapping[str, str]) -> bool:
    """Return the answer on rows whose cells have moved, or stop to ask for it. It holds for just these rows."""
    key = question_id("shifted", [row.cells for row in shifted])
    if answers.get(key) not in ("aside", "keep"):
        aside = Choice("aside", "Set these rows aside, and load the others. A sum leaves them out.", examples(shifted))
        choices = (
            *shape.mend_choices(shifted),
            *([aside] if len(shifted) <= MOST_SHIFTED else []),
            Choice("keep", "Their cells are in the right columns. Load them as they stand.", examples(shifted)),
        )
        problem = f"a delimiter too many or too few seems to have moved cells into other columns: {listed(shifted)}"
        raise stop_for(f"{problem}. {_ADVICE}", Question(key, f"How should it load? In this file, {problem}.", choices))
    return answers[key] == "aside"


def without_stray_names(names: list[str], records: Sequence[Row], answers: Mapping[str, str]) -> list[str]:
    """Ask about a header that is longer than every record by just its empty names."""
    named = [name for name in names if name.strip()]
    if {len(row.cells) for row in records} != {len(named)} or named == names[: len(named)]:
        return names
    if (answer := answers.get("empty_name")) is None:
        choices = tuple(
            Choice(key, meaning, (", ".join(map("{}: {}".format, own, records[0].cells))[:200],))
            for key, meaning, own in (
                ("drop", "The header has a delimiter too many.", named),
                ("keep", "It stands for a column, and the records lack their last fields.", names),
            )
        )
        problem = "the header has an empty name, and more fields than any record"
        question = Question("empty_name", f"Which names stand over which cells? In this file, {problem}.", choices)
        raise stop_for(f"{problem}. Correct it", question)
    return named if answer == "drop" else names


def place_extra_fields(table: FoundTable, shape: RowShape, long: Sequence[Row], share: float) -> str:
    """Columns of their own if it is the header that is short. `share` of the records are like those in `long`."""
    width, first = len(table.names), long[0]
    is_numbered = share == 1 and all(row.cells[0] == str(number) for number, row in enumerate(long, 1))
    name = table.names[0].strip().lower()
    may_lack_first = is_numbered and not (name.endswith("id") or name in ("n", "no", "nr", "#", "index"))
    usual = column_kinds([row for row in table.sample if len(row.cells) == width])
    is_plain = share >= 0.5 and len(long) > 1 and not any(_seems_split(row, width, usual) for row in long[:100])
    if not table.top.header or (is_plain and not may_lack_first):
        return "columns"
    problem = f"line {first.line} has {len(first.cells)} fields where the header has {width} ({excerpt(first)})"
    choices = [
        Choice(key, meaning, examples(long)) for key, meaning in _MEANINGS.items() if key != "first" or share == 1
    ]
    text = f"Where do the extra fields belong? In this file, {problem}."
    raise stop_for(f"{problem}. {_ADVICE}", Question(QUESTION, text, (*shape.mend_choices(long), *choices)))


def _seems_split(row: Row, width: int, usual: Sequence[CellKind]) -> bool:
    """Whether a number or a text seems cut at its comma, so that the cells after it stand in the wrong columns."""
    last, extra = row.cells[width - 1 : width + 1]
    spaces = [cell.startswith(" ") for cell in row.cells[1:]]
    is_number = last[-1:].isdecimal() and kind_of(extra) is CellKind.NUMBER and len(extra.partition(".")[0]) <= 3
    has_moved = any(kind in VALUES and kind_of(c) is CellKind.TEXT for kind, c in zip(usual, row.cells, strict=False))
    return is_number or any(spaces) != all(spaces) or has_moved
