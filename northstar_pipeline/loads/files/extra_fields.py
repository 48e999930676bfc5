"""Rows with more fields than their header. No field is dropped, and none is guessed into a column."""

from collections.abc import Sequence

from northstar_pipeline.loads.files.cells import VALUES, CellKind, column_kinds, excerpt, kind_of
from northstar_pipeline.loads.files.fields import Row
from northstar_pipeline.loads.files.layout import FoundTable
from northstar_pipeline.loads.files.remarks import examples
from northstar_pipeline.model.errors import QuestionError
from northstar_pipeline.model.questions import Choice, Question
from northstar_pipeline.model.remedies import Remedy

QUESTION = "extra_fields"
_MEANINGS = {
    "columns": "Each extra field gets a column of its own, after the others.",
    "join": "The extra fields are part of the last column, with the delimiters between them.",
    "first": "The header lacks the name of the first column, as when R writes row names.",
}


def place_extra_fields(table: FoundTable, long: Sequence[Row], share: float) -> str:
    """Columns of their own if it is the header that is short. `share` of the records are like those in `long`."""
    width, first = len(table.names), long[0]
    usual = usual_kinds(table)
    is_numbered = share == 1 and all(row.cells[0] == str(number) for number, row in enumerate(long, 1))
    name = table.names[0].strip().lower()
    may_lack_first = is_numbered and not (name.endswith("id") or name in ("n", "no", "nr", "#", "index"))
    is_plain = share >= 0.5 and len(long) > 1 and not any(_seems_split(row, width, usual) for row in long[:100])
    if not table.top.header or (is_plain and not may_lack_first):
        return "columns"
    problem = f"line {first.line} has {len(first.cells)} fields where the header has {width} ({excerpt(first)})"
    choices = (
        Choice(key, meaning, examples(long)) for key, meaning in _MEANINGS.items() if key != "first" or share == 1
    )
    raise QuestionError(
        f"{problem}. Put quotes around the field that holds the delimiter, set `delimiter` or `header_row` for the "
        "source, or say where the extra fields belong (see " + Remedy.QUESTIONS() + ").",
        Question(QUESTION, f"Where do the extra fields belong? In this file, {problem}.", tuple(choices)),
    )


def seems_shifted(row: Row, usual: Sequence[CellKind]) -> bool:
    """Whether it has text where the other rows have values, as when a delimiter is missing or one too many."""
    return any(kind in VALUES and kind_of(cell) is CellKind.TEXT for kind, cell in zip(usual, row.cells, strict=False))


def usual_kinds(table: FoundTable) -> list[CellKind]:
    return column_kinds([row for row in table.sample if len(row.cells) == len(table.names)])


def _seems_split(row: Row, width: int, usual: Sequence[CellKind]) -> bool:
    """Whether a number or a text seems cut at its comma, so that the cells after it stand in the wrong columns."""
    last, extra = row.cells[width - 1 : width + 1]
    spaces = [cell.startswith(" ") for cell in row.cells[1:]]
    is_number = last[-1:].isdecimal() and kind_of(extra) is CellKind.NUMBER and len(extra.partition(".")[0]) <= 3
    return is_number or any(spaces) != all(spaces) or seems_shifted(row, usual)
