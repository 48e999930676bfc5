"""Auditing a cleaning query on the raw rows that changed, with the counts of the others carried over."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from northstar_pipeline.cleaning.audit import DIRTY, Audit, as_shown, cell_counts, reported_changes
from northstar_pipeline.cleaning.checks.measures import EXAMPLES, Measure, find_examples, measure
from northstar_pipeline.cleaning.checks.probes import Probe
from northstar_pipeline.cleaning.checks.structure import RefusedError, Structure, read_structure
from northstar_pipeline.cleaning.checks.values import VALUE_CHECKS
from northstar_pipeline.cleaning.decisions.file_counts import count_by_file
from northstar_pipeline.cleaning.drafting import input_types
from northstar_pipeline.cleaning.evolution import misread_columns
from northstar_pipeline.cleaning.examination import probes
from northstar_pipeline.cleaning.learning import Learned, learn
from northstar_pipeline.cleaning.values.markers import Markers
from northstar_pipeline.lake.connection import LakeConnection
from northstar_pipeline.model.checks import CLEANING_CHECKS, CheckResult
from northstar_pipeline.model.cleaning import Cleaning, ColumnCleaning, FileCounts, RawTable
from northstar_pipeline.model.cleaning_settings import CleaningSettings
from northstar_pipeline.model.datasets import Report

# A few new rows would not show what kind of values a column holds, so these earlier ones are surveyed with them.
_CONTEXT_ROWS = 1_000


@dataclass(frozen=True)
class RawRows:
    """Some of the raw table's rows, as a relation."""

    relation: str
    rows: int


@dataclass(frozen=True)
class ChangeAuditor:
    """Audits a change. `earlier` is the report on the rows before it, from the same query and settings.

    `file_counts` are what was counted in each of their files.
    """

    connection: LakeConnection
    raw: RawTable
    cleaning: Cleaning
    settings: CleaningSettings
    earlier: Report
    file_counts: FileCounts

    def audit(self, removed: RawRows, added: RawRows) -> Audit | None:
        """An audit that passed, with nothing staged. None if anything calls for a look at all rows."""
        connection, raw, cleaning = self.connection, self.raw, self.cleaning
        self._carry_file_counts(removed, added)
        if input_types(raw) != cleaning.input_types or misread_columns(connection, raw, cleaning, self.settings):
            return None
        try:
            structure = read_structure(connection, raw, cleaning.sql)
        except RefusedError:
            return None
        learned = self._learn(structure, added)
        if learned.open_centuries or learned.formats != cleaning.formats or not learned.dirtied.keys() <= self._dirty:
            return None
        columns = probes(raw, structure, learned.formats, cleaning.waivers)
        if any(probe.name not in self.earlier.cell_counts for probe in columns):
            return None
        lost, gained = (self._measure(columns, rows) for rows in (removed, added))
        # The report's examples of lost values may be among the rows that left.
        if any(found.lost or not found.complete for found in lost) or not all(found.complete for found in gained):
            return None
        totals = [
            new.plus(self.earlier.cell_counts[new.probe.name], old) for old, new in zip(lost, gained, strict=True)
        ]
        if any(any(check(found, raw, self.settings)) for found in totals for check in VALUE_CHECKS):
            return None
        if any(as_shown(found) != cleaning.formats[found.probe.name] for found in totals):
            return None
        return Audit(
            cleaning,
            tuple(CheckResult(check, passed=True) for check in CLEANING_CHECKS),
            changes=self._changes(structure, totals, lost),
            findings=learned.findings,
            dirtied=tuple(learned.dirtied),
            questions=learned.questions,
            cell_counts=cell_counts(totals, learned.dirtied),
        )

    @property
    def _dirty(self) -> set[str]:
        return {name for name, counts in self.earlier.cell_counts.items() if DIRTY in counts}

    def _carry_file_counts(self, removed: RawRows, added: RawRows) -> None:
        totals = {count: Counter(by_file) for count, by_file in self.file_counts.items()}
        for rows, apply in ((added, Counter.update), (removed, Counter.subtract)):
            if rows.rows and totals:
                with self.connection.rebound(self.raw.ref, rows.relation):
                    counts = count_by_file(self.connection, replace(self.raw, file_counts={}), totals)
                for count, total in totals.items():
                    apply(total, counts[count])
        self.raw.file_counts.update({count: dict(+total) for count, total in totals.items()})

    def _learn(self, structure: Structure, added: RawRows) -> Learned:
        """What the rules say of the columns that the query leaves. Only news, or an open doubt, takes all rows."""
        connection, cleaning, earlier = self.connection, self.cleaning, self.earlier
        if not (earlier.findings or self._dirty or any(format_.ambiguous for format_ in cleaning.formats.values())):
            first = connection.temporary_table(f"SELECT * FROM {self.raw.relation} LIMIT {_CONTEXT_ROWS}")
            some = replace(self.raw, rows=added.rows + min(self.raw.rows, _CONTEXT_ROWS))
            # What is counted in these rows alone must not pass for the table's.
            some = replace(some, file_counts=dict(some.file_counts))
            with connection.rebound(some.ref, f"(FROM {added.relation} UNION ALL FROM {first})"):
                learned = learn(connection, some, cleaning, self.settings, structure, refresh=True)
            if learned == Learned(cleaning.formats, (), (), {}):
                return learned
        return learn(connection, self.raw, cleaning, self.settings, structure, refresh=True)

    def _measure(self, columns: Sequence[Probe], rows: RawRows) -> list[Measure]:
        markers = Markers(self.settings.markers)
        if not rows.rows:
            return [Measure.of(probe, markers) for probe in columns]
        with self.connection.rebound(self.raw.ref, rows.relation):
            return measure(self.connection, columns, replace(self.raw, rows=rows.rows), markers, None)

    def _changes(self, structure: Structure, totals: list[Measure], lost: list[Measure]) -> tuple[ColumnCleaning, ...]:
        """Make the change report. Its examples stay, unless they may have come from rows that left."""
        outdated = [total for total, old in zip(totals, lost, strict=True) if old.changed and total.changed]
        for source in dict.fromkeys(found.probe.source for found in outdated):
            find_examples(self.connection, [found for found in outdated if found.probe.source == source])
        before = {change.column: change for change in self.earlier.changes}
        fresh = {found.probe.output for found in outdated}
        changes = reported_changes(totals, self.cleaning, structure)
        return tuple(_with_examples(change, before, is_fresh=change.column in fresh) for change in changes)


def _with_examples(change: ColumnCleaning, before: Mapping[str, ColumnCleaning], *, is_fresh: bool) -> ColumnCleaning:
    if (old := before.get(change.column)) is None:
        return change
    examples = change.examples if is_fresh else tuple(dict.fromkeys(old.examples + change.examples))[:EXAMPLES]
    lost = tuple(dict.fromkeys(old.lost_examples + change.lost_examples))[:EXAMPLES]
    return replace(change, examples=examples, lost_examples=lost)
