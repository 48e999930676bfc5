"""What the rules know when they decide a column, and what they give back."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any

from northstar_pipeline.cleaning.decisions.file_groups import FileGroup
from northstar_pipeline.cleaning.formats import identifiers
from northstar_pipeline.cleaning.formats.cells import Cells, cell_count
from northstar_pipeline.cleaning.values.moments import (
    read_moment,
)
from northstar_pipeline.cleaning.values.numerals import read_numeral
from northstar_pipeline.model.cleaning import ColumnFormat, FormatKind
from northstar_pipeline.model.cleaning_settings import CleaningSettings
from northstar_pipeline.model.profiles import Finding
from northstar_pipeline.model.questions import Question


@dataclass(frozen=True)
class Context:
    """What the rest of the table, the settings and a person's answers say about a column.

    `writes_decimal_comma` needs both the file's form and another column's proof. `number_markers` are the spellings of
    "no data" in the table's converted columns. `group` has the files of a set that are judged by themselves.
    `years` lists a column's two-digit years under a format, and `compute` gives an aggregate. Each costs a scan.
    """

    table: str
    settings: CleaningSettings
    answers: Mapping[str, str]
    hints_decimal_comma: bool
    writes_decimal_comma: bool
    writes_decimal_point: bool
    # Another column has numbers such as 1.881.762.
    groups_with_points: bool
    number_markers: frozenset[str]
    native_numbers: frozenset[str]
    group: FileGroup
    years: Callable[[str, ColumnFormat], Collection[int]]
    compute: Callable[[str], Any]

    @property
    def uses_na(self) -> bool:
        return "NA" in self.number_markers

    def question_id(self, topic: str) -> str:
        return f"{topic}_{self.group.name}" if self.group.name else topic

    def answer(self, topic: str) -> str | None:
        """Return a person's answer. One for the whole table also holds for doubtful files without semicolons."""
        general = None if self.group.raw.hints_decimal_comma else self.answers.get(topic)
        return self.answers.get(self.question_id(topic), general)


@dataclass(frozen=True)
class Decision:
    """A column's format, with its doubts. `note` says why a column stays text, without any cell's value."""

    format: ColumnFormat
    note: str = ""
    finding: Finding | None = None
    questions: tuple[Question, ...] = ()


def may_lose(cells: Cells, lost: int, settings: CleaningSettings) -> bool:
    if identifiers.names_identifier(cells.name):
        return lost == 0
    return lost <= settings.max_lost * cell_count(cells.real) and lost < cell_count(cells.real)


def converted(cells: Cells, kind: FormatKind) -> ColumnFormat:
    """A user's marker such as -999 is named before the column holds it, or a refresh would read it as a value."""
    reader = {FormatKind.NUMBER: read_numeral, FormatKind.DATE: read_moment}.get(kind)
    readable = [marker for marker in cells.markers.own if reader and reader(marker)]
    return ColumnFormat(kind, cells.padding, tuple(sorted({*cells.missing, *readable})), full_width=cells.full_width)
