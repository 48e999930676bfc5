"""A column's groups of cells, sorted by what they hold."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from northstar_pipeline.cleaning.formats.census import REMARK, Group
from northstar_pipeline.cleaning.formats.identifiers import names_identifier
from northstar_pipeline.cleaning.values.markers import SUPPRESSION_LETTERS, Markers
from northstar_pipeline.cleaning.values.moments import SERIAL, Moment, read_moment
from northstar_pipeline.cleaning.values.numerals import DASHED_ZERO, DIGIT, TO_HALF_WIDTH, Numeral, read_numeral
from northstar_pipeline.model.cleaning import Padding


def cell_count(groups: Sequence[Group]) -> int:
    return sum(group.count for group in groups)


@dataclass(frozen=True)
class Cells:
    name: str
    groups: Sequence[Group]
    markers: Markers

    @cached_property
    def padding(self) -> Padding:
        return max((group.padding for group in self.groups), default=Padding.NONE)

    @cached_property
    def missing(self) -> tuple[str, ...]:
        """The spellings of what would be "no data" among numbers or dates."""
        marked = {group.least for group in self.groups if group.least in self.markers}
        return tuple(sorted(marked | self._suppression_letters(marked)))

    def _suppression_letters(self, marked: set[str]) -> set[str]:
        """Return the letters that stand for suppressed figures, as beside 1,250. X beside 1 to 22 is a chromosome."""
        texts = {group.least for group in self.groups} - marked
        letters = texts & SUPPRESSION_LETTERS
        if not letters or names_identifier(self.name) or not all(map(read_numeral, texts - letters)):
            return set()
        figure = r"\d[.,]\d|\d{3}" if letters <= {"x", "X"} else r"\d[.,]\d"
        return letters if any(re.search(figure, text) for text in texts) else set()

    @cached_property
    def real(self) -> list[Group]:
        return [group for group in self.groups if group.least not in self.missing]

    @cached_property
    def full_width(self) -> bool:
        return any(group.least != group.least.translate(TO_HALF_WIDTH) for group in self.figures)

    @cached_property
    def serials(self) -> list[Group]:
        """The figures that a spreadsheet may have written for dates."""
        return [group for group in self.figures if all(re.fullmatch(SERIAL, text, re.ASCII) for text in group.texts)]

    @cached_property
    def junk(self) -> list[Group]:
        """Words and remarks, which a number or a date column may lose."""
        return [group for group in self.real if is_junk(group.least)]

    @cached_property
    def figures(self) -> list[Group]:
        """The rest, all of which must be read for the column to be converted."""
        return [group for group in self.real if not is_junk(group.least)]

    @cached_property
    def numerals(self) -> list[Numeral]:
        """Empty unless every figure is a number."""
        found = []
        for text in (text for group in self.figures for text in group.texts):
            if (numeral := read_numeral(text)) is None:
                return []
            found.append(numeral)
        return found

    @cached_property
    def moments(self) -> list[Moment]:
        """Empty unless every figure has the shape of a date, or is a serial."""
        found = []
        for text in (text for group in self.figures if group not in self.serials for text in group.texts):
            if (moment := read_moment(text)) is None:
                return []
            found.append(moment)
        return found


def is_junk(text: str) -> bool:
    if not re.search(DIGIT, text):
        return re.fullmatch(DASHED_ZERO, text) is None
    return bool(re.match(REMARK, text)) and read_moment(text) is None
