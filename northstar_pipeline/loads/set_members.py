"""Which files of a set count, which are copies, which have left, and what is to be said of them."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

from northstar_pipeline.loads.files.table import FileTable
from northstar_pipeline.loads.named_table import unit_signs
from northstar_pipeline.loads.reading import Reading
from northstar_pipeline.loads.series import LEAST_FILES, is_named_as_copy, series_question
from northstar_pipeline.model.loads import FilePart, LoadState
from northstar_pipeline.model.questions import Choice, Question
from northstar_pipeline.model.remedies import Remedy
from northstar_pipeline.model.wording import first_few

LEFT_QUESTION = "left_files"
COPIES_QUESTION = "copies"

_LEFT_CHOICES = (
    Choice("keep", "Keep the rows of files that leave, now and later."),
    Choice("drop", "Drop the rows of files that leave, now and later."),
)
_COPIES_CHOICES = (
    Choice("once", "Count files with the same content once."),
    Choice("each", "Count each of them: they are different records that happen to be alike."),
)
_SHOWN_FILES = 5
_MOST_REMARKS = 20
_ASIDE_ROWS_OF_A_FILE = 10
_MOST_ASIDE_ROWS = 1000


@dataclass(frozen=True)
class Members:
    # The files that count, with their digests.
    present: dict[str, str]
    # The original of each file that has the same content as another.
    copies: dict[str, str]
    # Files that the table has rows of and the set no longer has: those whose rows stay, and those whose rows go.
    left: dict[str, FilePart]
    dropped: tuple[str, ...]
    # Those of the dropped files that were taken away after the cleaned table refused their rows.
    withdrawn: tuple[str, ...] = ()

    @classmethod
    def of(cls, files: FileTable, rejected: Collection[str], *, starts_over: bool) -> Self:
        """A file whose content is still there under another name has not left."""
        answers = files.settings.answers
        originals: dict[str, str] = {}
        copies = {}
        for mark in sorted(files.marks, key=lambda mark: (is_named_as_copy(mark.path), mark.path)):
            original = originals.setdefault(mark.digest, mark.path)
            if original != mark.path and (answers.get(COPIES_QUESTION) != "each" or is_named_as_copy(mark.path)):
                copies[mark.path] = original
        paths = {mark.path for mark in files.marks}
        present = {mark.path: mark.digest for mark in files.marks if mark.path not in copies}
        gone = {path: part for path, part in files.held.items() if path not in paths and part.digest not in originals}
        if starts_over or answers.get(LEFT_QUESTION) == "drop":
            return cls(present, copies, {}, tuple(gone))
        withdrawn = tuple(path for path in gone if path in rejected)
        left = {path: part for path, part in gone.items() if path not in withdrawn}
        return cls(present, copies, left, withdrawn, withdrawn)


def with_findings(part: FilePart, reading: Reading) -> FilePart:
    """The part with what reading its file found, kept so that the file need not be read again."""
    stacked = ("It holds further tables, which are not in this set.",) if reading.stacked else ()
    return replace(
        part,
        has_rows=bool(reading.rows),
        hints_decimal_comma=reading.hints_decimal_comma,
        set_aside=reading.set_aside,
        aside_rows=reading.aside_rows[:_ASIDE_ROWS_OF_A_FILE],
        notes=reading.notes,
        warnings=reading.warnings + stacked,
        questions=reading.questions,
    )


def with_header_remarks(part: FilePart, reading: Reading, names: Sequence[str], headers: Mapping[str, str]) -> FilePart:
    """The part with remarks on how its columns, `names`, differ from those of the set, whose `headers` are by name."""
    lacking = [] if reading.sparse else [name for name in headers if name not in names]
    notes = (f"It lacks {first_few(lacking, _SHOWN_FILES)}, which its rows have as NULL.",) if lacking else ()
    units = tuple(
        f"Its column {name} is headed {header!r}, and {headers[name]!r} in other files. Check its unit."
        for name, header in zip(names, reading.headers, strict=True)
        if unit_signs(header) != unit_signs(headers[name])
    )
    return replace(part, notes=part.notes + notes, warnings=part.warnings + units)


def with_remarks(state: LoadState, files: FileTable, members: Members) -> LoadState:
    """The state with the remarks of each of its parts, and those about the set."""
    parts = [part for part in state.parts if part.path in members.present]
    answers = files.settings.answers
    notes = [f"{part.path}: " + note for part in parts for note in part.notes]
    notes += [f"{part.path} is empty." for part in parts if not part.has_rows]
    warnings = [f"{part.path}: " + warning for part in parts for warning in part.warnings]
    questions = {question.id: question for part in parts for question in part.questions}
    filled = {part.path for part in parts if part.has_rows}
    if copies := {copy: original for copy, original in members.copies.items() if original in filled}:
        pairs = [f"{copy} and {original}" for copy, original in copies.items()]
        fact = f"Files with the same content count once: {first_few(pairs, _SHOWN_FILES, '; ')}."
        if COPIES_QUESTION in answers or all(map(is_named_as_copy, copies)):
            notes.insert(0, fact)
        else:
            warnings.insert(0, f"{fact} To settle it, see " + Remedy.QUESTIONS() + ".")
            questions[COPIES_QUESTION] = Question(COPIES_QUESTION, f"{fact} Is that right?", _COPIES_CHOICES)
    # Under a cursor, such rows are among those that the source purged.
    if not files.settings.cursor and (left := [path for path, part in members.left.items() if part.has_rows]):
        fact = f"{len(left):,} of its files left the set ({first_few(left, _SHOWN_FILES)}). Their rows stay."
        if LEFT_QUESTION in answers:
            notes.insert(0, fact)
        else:
            warnings.insert(0, f"{fact} To settle it, see " + Remedy.QUESTIONS() + ".")
            questions[LEFT_QUESTION] = Question(LEFT_QUESTION, f"{fact} Should they?", _LEFT_CHOICES)
    if members.withdrawn:
        taken = first_few(members.withdrawn, _SHOWN_FILES)
        notes.insert(0, f"The rows of {taken} never reached the cleaned table, so they left with the file.")
    name = files.key.part or ""
    if files.folder.is_series(name) and not files.folder.series_answer(name) and len(files.marks) >= LEAST_FILES:
        offer = series_question(name, [mark.path for mark in files.marks])
        notes.insert(0, f"{len(files.marks):,} files whose names differ only in a date are loaded as one table.")
        questions[offer.id] = offer
    return replace(
        state,
        set_aside=_first([f"{part.path}: {line}" for part in parts for line in part.set_aside]),
        aside_rows=tuple(row for part in parts for row in part.aside_rows)[:_MOST_ASIDE_ROWS],
        notes=state.notes + _first(notes),
        warnings=state.warnings + _first(warnings),
        questions=(*state.questions, *questions.values()),
    )


def _first(remarks: list[str]) -> tuple[str, ...]:
    more = [f"And {len(remarks) - _MOST_REMARKS} more like these."] if len(remarks) > _MOST_REMARKS else []
    return (*remarks[:_MOST_REMARKS], *more)
