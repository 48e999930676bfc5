"""What a reader says about the lines of a file."""

import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from northstar_pipeline.loads.files.cells import excerpt
from northstar_pipeline.loads.files.fields import Row
from northstar_pipeline.loads.files.layout import SetAsideRow
from northstar_pipeline.model.errors import QuestionError
from northstar_pipeline.model.loads import AsideRow
from northstar_pipeline.model.questions import Question
from northstar_pipeline.model.remedies import Remedy

_SHOWN = 5
# They are stored with the table's state, which has to stay small.
_MOST_KEPT_CHARACTERS = 100_000


@dataclass
class Tally:
    """Counts lines of one kind, and keeps the first few numbers."""

    count: int = 0
    first: list[int] = field(default_factory=list)

    def add(self, line: int) -> None:
        self.count += 1
        if len(self.first) < _SHOWN:
            self.first.append(line)

    def report(self, what: str) -> tuple[str, ...]:
        more = f" and {self.count - len(self.first):,} more" if self.count > len(self.first) else ""
        lines = f"{'line' if self.count == 1 else 'lines'} {', '.join(map(str, self.first))}{more}"
        return (f"{what}: {lines}.",) if self.count else ()


def without_blanks(rows: Iterable[Row], blanks: Tally) -> Iterator[Row]:
    for row in rows:
        if row.cells[0][:1].isalnum() or not row.is_blank:
            yield row
        else:
            blanks.add(row.line)


def examples(rows: Sequence[Row]) -> tuple[str, ...]:
    return tuple(f"line {row.line} ({excerpt(row)})" for row in rows[:_SHOWN])


def listed(rows: Sequence[Row]) -> str:
    more = f" and {len(rows) - _SHOWN:,} more, up to line {rows[-1].line}" if len(rows) > _SHOWN else ""
    return ", ".join(examples(rows)) + more


def question_id(topic: str, subject: object) -> str:
    """An id under which an answer holds for one subject, so that another subject raises a new question."""
    return f"{topic}_{zlib.crc32(repr(subject).encode()):08x}"


def stop_for(advice: str, *questions: Question) -> QuestionError:
    """Make the error that stops a load. `advice` names the cause, and ends with another way to settle it."""
    return QuestionError(f"{advice}, or answer the question (see " + Remedy.QUESTIONS() + ").", *questions)


def report(aside: Iterable[SetAsideRow]) -> tuple[str, ...]:
    """One sentence for each kind of evidence."""
    groups: dict[str, list[Row]] = defaultdict(list)
    for row, _, evidence in sorted(aside):
        groups[evidence].append(row)
    return tuple(f"{evidence}: {listed(rows)}." for evidence, rows in groups.items())


def kept(aside: Iterable[SetAsideRow]) -> tuple[AsideRow, ...]:
    rows, size = [], 0
    for row, role, evidence in sorted(aside):
        cells = list(row.cells)
        while not cells[-1]:
            cells.pop()
        if (size := size + len(evidence) + len(cells) + sum(map(len, cells))) > _MOST_KEPT_CHARACTERS:
            break
        rows.append(AsideRow(row.line, role.value, evidence, tuple(cells)))
    return tuple(rows)
