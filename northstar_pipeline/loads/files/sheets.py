"""One sheet of a workbook as a table."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from northstar_pipeline.lake.connection import LakeConnection
from northstar_pipeline.loads.files.grid import Grid, read_grid
from northstar_pipeline.loads.files.layout import WantedTable
from northstar_pipeline.loads.files.workbook import Sheet, choose_sheet, filled_sheets, open_workbook
from northstar_pipeline.loads.reading import NOTHING, Reading
from northstar_pipeline.model.errors import QuestionError
from northstar_pipeline.model.questions import Choice, Question
from northstar_pipeline.model.source_settings import ReadSettings

_FORMULAS = "formulas"


def read_sheet(
    path: Path,
    chosen: str | None,
    last: str | None,
    settings: ReadSettings,
    connection: LakeConnection,
    wanted: WantedTable,
) -> Reading:
    """Read the `chosen` sheet, or else the one that was loaded `last` time, or else the only filled one."""
    filled = filled_sheets(path)
    with open_workbook(path) as book:
        name = choose_sheet(chosen, last, book.names, filled)
        if name is None:
            return replace(NOTHING, sheet=last)
        sheet = book.read(name)
        grid = Grid(sheet.rows, corrections=sheet.corrections)
        reading, (lines, first) = read_grid(grid, settings, connection, wanted)
        types = sheet.column_types(lines)[first : first + len(reading.headers)]
    if _FORMULAS not in settings.answers:
        _require_results(sheet, reading, lines, types, first)
    notes = sheet.notes + _merge_notes([span for span in sheet.merges if span[0] in lines])
    return replace(reading, declared_types=types, notes=notes + reading.notes, sheet=name, sheets=filled)


def _require_results(sheet: Sheet, reading: Reading, lines: range, types: Sequence[str], first: int) -> None:
    """Stop at formulas that have no saved result among a column's numbers, since a sum would leave them out."""
    aside = {row.line for row in reading.aside_rows}
    numbers = {column for column, kind in enumerate(types, first) if kind.startswith("number")}
    cells = [
        cell
        for (at, column), cell in sheet.uncalculated.items()
        if at in lines and at not in aside and column in numbers
    ]
    if cells:
        fact = f"formulas among its numbers have no saved result ({', '.join(cells[:5])})"
        choice = Choice("empty", "Load such cells as NULL, now and later. A sum leaves them out.")
        raise QuestionError(
            f"{fact}, so a sum would be short. Open the workbook in a spreadsheet program, and save it again.",
            Question(_FORMULAS, f"Some {fact}. Should it load without them?", (choice,)),
        )


def _merge_notes(spans: Sequence[tuple[int, int]]) -> tuple[str, ...]:
    note = (
        f"{len(spans):,} of its numbers are merged across rows ({', '.join(f'{a} to {b}' for a, b in spans[:5])}). "
        "Only the first of those rows has the value, and the others are NULL."
    )
    return (note,) if spans else ()
