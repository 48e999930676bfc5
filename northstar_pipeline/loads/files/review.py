"""A second look at a table's records, once it is whole: which are headings, notes or totals, and do they add up?"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import pairwise

from northstar_pipeline.loads.files.aggregates import find_covering_places, find_mixed_periods
from northstar_pipeline.loads.files.cells import CellKind, cell_at, filled, kind_of
from northstar_pipeline.loads.files.columns import Columns, RecordRun
from northstar_pipeline.loads.files.fields import Row
from northstar_pipeline.loads.files.groups import filled_down, find_group_columns, find_headings, find_named_groups
from northstar_pipeline.loads.files.labels import NOTE
from northstar_pipeline.loads.files.layout import RowRole, SetAsideRow
from northstar_pipeline.loads.files.notes import is_note
from northstar_pipeline.loads.files.remarks import examples, listed, question_id, stop_for
from northstar_pipeline.loads.files.stored import SAMPLE_SIZE, Stored
from northstar_pipeline.loads.files.totals import FoundTotals, find_totals
from northstar_pipeline.model.naming import normalize_name
from northstar_pipeline.model.questions import Choice, Question

# Up to the first size Python looks at every row. Up to the second it does if DuckDB finds a reason, and up to the
# third if the first rows show groups that only it can follow. Otherwise it sees only the rows that could be totals.
_ALWAYS_WHOLE, _WHOLE_ON_DOUBT, _MOST_WHOLE = 1_000, 20_000, 500_000
_LONG_GROUPS = "long_groups"


@dataclass
class Review:
    aside: list[SetAsideRow] = field(default_factory=list)
    headings: list[Row] = field(default_factory=list)
    # Columns whose labels are to be filled down.
    group_columns: list[int] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    questions: list[Question] = field(default_factory=list)
    # Questions whose answers change a plain sum, so that nothing loads while they are open.
    blocking: list[Question] = field(default_factory=list)
    # It found groups that an outline of a long table would not show.
    needs_all_rows: bool = False

    def __bool__(self) -> bool:
        return bool(self.aside or self.group_columns or self.questions or self.blocking or self.warnings)

    @property
    def lines(self) -> set[int]:
        return {aside.row.line for aside in self.aside}


def needs_review(stored: Stored, *, is_report: bool) -> bool:
    """Whether the rows may be more than plain records. They need have no `line`, and are read in full only on doubt."""
    numbered = replace(stored, relation=f"(SELECT *, row_number() OVER () AS {stored.line} FROM {stored.relation})")
    sample, columns = _sample(numbered)
    reviewer = partial(_Reviewer, [], {}, is_report=is_report)
    if (found := bool(reviewer().review(sample, columns))) or len(sample) == stored.count or not columns.amounts:
        return found
    looks_odd, is_uneven = stored.signs_of_totals(columns, sample)
    return looks_odd or (is_uneven and bool(reviewer().review_outline(numbered, columns, sample)))


def may_hold_total(added: Stored, first: Stored) -> bool:
    """Whether an added row looks like a total beside the file's first rows. The added ones alone could not prove it."""
    sample = first.rows(limit=SAMPLE_SIZE)
    columns = Columns.of(sample)
    return bool(columns.amounts) and added.signs_of_totals(columns, sample)[0]


def review(stored: Stored, names: Sequence[str], answers: Mapping[str, str], *, is_report: bool) -> Review:
    sample, columns = _sample(stored)
    reviewer = partial(_Reviewer, names, answers, is_report=is_report)
    found = reviewer().review(sample, columns)
    if len(sample) < stored.count:
        first = found
        if columns.amounts and not first.needs_all_rows and (first or any(stored.signs_of_totals(columns, sample))):
            found = reviewer().review_outline(stored, columns, sample)
        has_groups = first.needs_all_rows or found.needs_all_rows
        if stored.count <= (_MOST_WHOLE if has_groups else _WHOLE_ON_DOUBT if first or found else 0):
            found = reviewer().review(stored.rows(), columns)
        elif has_groups:
            found = _unfollowed(answers)
    if found.blocking:
        doubts = " ".join(question.text for question in found.blocking)
        raise stop_for(f"a sum over its rows may count some twice. {doubts} Correct the file", *found.blocking)
    if found.aside:
        whole = stored.whole_rows(aside.row.line for aside in found.aside)
        found.aside = list(
            {aside.row.line: aside._replace(row=whole[aside.row.line]) for aside in found.aside}.values()
        )
    return found


def _unfollowed(answers: Mapping[str, str]) -> Review:
    """Stop at groups in more rows than can be followed, unless every row is to be loaded."""
    if _LONG_GROUPS not in answers:
        fact = f"rows stand in groups or include totals, which are followed only up to {_MOST_WHOLE:,} rows"
        choice = Choice("records", "Load every row as it stands. A sum counts the totals too, and no label is filled.")
        question = Question(_LONG_GROUPS, f"Its {fact}. Should it load all the same?", (choice,))
        raise stop_for(f"its {fact}. Split the file, export it as a plain list", question)
    return Review()


def _sample(stored: Stored) -> tuple[list[Row], Columns]:
    sample = stored.rows(limit=_ALWAYS_WHOLE if stored.count <= _ALWAYS_WHOLE else SAMPLE_SIZE)
    return sample, Columns.of(sample[:SAMPLE_SIZE])


class _Reviewer:
    def __init__(self, names: Sequence[str], answers: Mapping[str, str], *, is_report: bool) -> None:
        self._names, self._answers, self._is_report = names, answers, is_report
        self._found = Review()

    def review_outline(self, stored: Stored, columns: Columns, sample: Sequence[Row]) -> Review:
        rows, runs = stored.outline(columns, sample)
        return self.review(rows, columns, runs)

    def review(self, rows: list[Row], columns: Columns, runs: Sequence[RecordRun] = ()) -> Review:
        found, breaks = self._found, set[int]()
        if len(columns.kinds) < 2:
            return found
        body = [row for row in rows[:SAMPLE_SIZE] if len(filled(row)) > 1][:30]
        notes = [
            row for row in rows if NOTE.match(row.cells[0]) and len(filled(row)) == 1 and body and is_note(row, body)
        ]
        rows = self._without(rows, notes if columns.amounts else [], RowRole.NOTE, "A note between the records")
        if not runs:
            headings, is_doubtful = find_headings(rows, columns, is_report=self._is_report)
            if is_doubtful and self._ask(headings, "headings", is_blocking=False) == "records":
                headings = []
            lines = {row.line for row in headings}
            breaks = {below.line for above, below in pairwise(rows) if above.line in lines}
            # One heading above all the records tells none of them apart.
            found.headings = [] if headings == rows[:1] else headings
            evidence = "A heading, kept in the column section" if found.headings else "Under the header"
            rows = self._without(rows, headings, RowRole.TITLE, evidence)
            self._find_groups(rows, columns)
        is_report = self._is_report or bool(found.aside)
        if found.group_columns:
            own = {row.line: row for row in rows}
            # A last row with no key at all belongs to no group.
            rows = [
                row if any(cell_at(own[row.line], key) for key in columns.keys) else own[row.line]
                for row in filled_down(rows, found.group_columns)
            ]
        totals = find_totals(rows, columns, runs, is_report=is_report, breaks=breaks)
        unlabelled = sum(not proof.total.look for proof in totals.sums)
        has_groups = unlabelled > 1 or totals.is_scattered or found.headings or found.group_columns
        proven = {row.line for row in (*(proof.total.row for proof in totals.sums), *totals.stated, *totals.repeats)}
        records = [row for row in rows if row.line not in proven] if columns.amounts else []
        places, (periods, adds_up) = find_covering_places(records, columns), find_mixed_periods(records, columns)
        found.needs_all_rows = bool(places or periods or (has_groups and not runs))
        totals.possible += places
        self._settle(totals)
        if adds_up and "periods" not in self._answers:
            self._set_aside(periods["years"], RowRole.TOTAL, "The sum of other rows")
        else:
            self._keep_one("periods", f"It has the same time in {' and in '.join(periods)}.", periods)
        breakdowns = {str(number): run for number, run in enumerate(totals.breakdowns, 1)}
        self._keep_one("breakdown", "Its rows break down one total in several ways.", breakdowns)
        if not (runs or found.headings or found.group_columns):
            found.headings = find_named_groups(totals.sums)
        return found

    def _keep_one(self, topic: str, fact: str, sets: Mapping[str, Sequence[Row]]) -> None:
        """Of sets of rows that each count the same thing, load the one that a person chose."""
        answer = self._answers.get(topic)
        if answer in sets:
            others = [row for name, rows in sets.items() if name != answer for row in rows]
            self._set_aside(others, RowRole.TOTAL, "Counted in other rows too")
        elif sets and answer != "all":
            choices = [Choice(name, "Load these, and set the others aside.", examples(sets[name])) for name in sets]
            every = Choice("all", "Load them all. A sum must then filter on one kind.")
            self._found.blocking.append(Question(topic, f"{fact} Which rows should load?", (*choices, every)))

    def _without(self, rows: list[Row], others: Sequence[Row], role: RowRole, evidence: str) -> list[Row]:
        self._set_aside(others, role, evidence)
        lines = {row.line for row in others}
        return [row for row in rows if row.line not in lines]

    def _set_aside(self, rows: Sequence[Row], role: RowRole, evidence: str) -> None:
        self._found.aside += [SetAsideRow(row, role, evidence) for row in rows]

    def _name(self, column: int) -> str:
        return normalize_name(self._names[column] if column < len(self._names) else "") or f"column_{column + 1}"

    def _find_groups(self, rows: Sequence[Row], columns: Columns) -> None:
        certain, doubtful = find_group_columns(rows, columns, is_report=self._is_report)
        for column in (*certain, *doubtful):
            name = self._name(column)
            answer = self._answers.get(key := f"labels_{name}")
            if answer == "fill" or (column in certain and answer is None):
                self._found.group_columns.append(column)
                self._found.notes.append(f"{name} has a label only on each group's first row, so it was filled down.")
            elif answer is None:
                blanks = examples([row for row in rows if not cell_at(row, column)])
                choices = (
                    Choice("fill", "Each label also holds for the empty cells under it.", blanks),
                    Choice("empty", "Those rows have no label, as they were loaded.", blanks),
                )
                self._found.questions.append(
                    Question(key, f"Do the labels in {name} stand for groups of rows?", choices)
                )

    def _settle(self, totals: FoundTotals) -> None:
        found = self._found
        found.aside += [SetAsideRow(proof.total.row, RowRole.TOTAL, "The sum of other rows") for proof in totals.sums]
        found.aside += [
            SetAsideRow(row, RowRole.TOTAL, "A total or a balance, by its label and place") for row in totals.stated
        ]
        settled = found.lines
        # The file's own total shows that a sum is right without the repeats, so they need not stop the load.
        for doubtful, is_blocking in ((totals.repeats, False), (totals.possible + totals.included, True)):
            rows = sorted({row.line: row for row in doubtful if row.line not in settled}.values())
            settled.update(row.line for row in rows)
            if rows and self._ask(rows, "totals", is_blocking=is_blocking) == "totals":
                self._set_aside(rows, RowRole.TOTAL, "Counted in other rows too")
        lines = found.lines
        mismatches = [mismatch for mismatch in totals.mismatches if mismatch.row.line in lines]
        if mismatches:
            row, column, added = mismatches[0].row, mismatches[0].column, mismatches[0].added
            more = f" {len(mismatches) - 1:,} more of its totals do not add up either." if mismatches[1:] else ""
            found.warnings.append(
                f"The rows do not add up to the file's own total. Line {row.line} gives {cell_at(row, column)!r} for "
                f"{self._name(column)}, and the rows give {f'{added:,.6f}'.rstrip('0').rstrip('.')!r}.{more} "
                "Check whether rows are missing or were changed."
            )
        elif totals.sums:
            found.notes.append(_checksum(totals))

    def _ask(self, rows: Sequence[Row], kind: str, *, is_blocking: bool) -> str:
        """The answer holds for rows with these labels, digits aside. Rows with other labels raise a new question."""
        labels = (next((cell for cell in filled(row) if kind_of(cell) is CellKind.TEXT), "") for row in rows)
        key = question_id(kind, sorted({re.sub(r"\d", "", label) for label in labels}))
        if key not in self._answers:
            choices = (
                Choice(kind, "Set them aside, so that a sum does not count them.", examples(rows)),
                Choice("records", "Load them, so that a sum counts them like any other row.", examples(rows)),
            )
            asked = "counted in other rows too, or records of their own" if kind == "totals" else f"{kind} or records"
            text = f"Are these rows {asked}: {listed(rows)}?{'' if is_blocking else ' For now they are set aside.'}"
            (self._found.blocking if is_blocking else self._found.questions).append(Question(key, text, choices))
        return self._answers.get(key, kind)


def _checksum(totals: FoundTotals) -> str:
    sums = totals.sums
    proven = {proof.total for proof in sums}
    count = sum(part.count for part in {part for proof in sums for part in proof.parts} - proven)
    which = f"total on line {sums[0].total.row.line}" if len(sums) == 1 else f"{len(sums):,} totals"
    rounded = ", within rounding" if any(proof.is_rounded for proof in sums) else ""
    return f"{count:,} {'row adds' if count == 1 else 'rows add'} up to the file's own {which}{rounded}."
