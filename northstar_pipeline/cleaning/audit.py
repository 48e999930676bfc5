"""Stages a cleaning query and runs the seven checks on it, whoever wrote it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace

from northstar_pipeline.cleaning.checks.measures import Measure
from northstar_pipeline.cleaning.checks.structure import RefusedError, Structure, read_structure
from northstar_pipeline.cleaning.checks.values import change, outcome
from northstar_pipeline.cleaning.drafting import input_types
from northstar_pipeline.cleaning.evolution import (
    clean_late,
    drop_excluded,
    extend,
    gone_columns,
    misread_columns,
    retyped_columns,
    widen,
)
from northstar_pipeline.cleaning.examination import diagnose, examine, probes
from northstar_pipeline.cleaning.formats.expressions import reason
from northstar_pipeline.cleaning.learning import learn
from northstar_pipeline.cleaning.masks import copies, masks, output_types, unreviewed_columns
from northstar_pipeline.model.checks import CLEANING_CHECKS, CheckResult
from northstar_pipeline.model.cleaning import Cleaning, ColumnCleaning, ColumnFormat, RawTable
from northstar_pipeline.model.cleaning_settings import CleaningSettings
from northstar_pipeline.model.errors import Label, SqlError
from northstar_pipeline.model.profiles import Finding
from northstar_pipeline.model.questions import Question
from northstar_pipeline.model.remedies import Remedy
from northstar_pipeline.warehouses.protocol import Connection, Staged

DIRTY = "dirty"
_NO_REASON = "The query's author gave no reason."


@dataclass(frozen=True)
class Audit:
    """An audit's outcome. `note` says why `cleaning` has other SQL than was given, after a refresh that passed.

    `dirtied` are the columns that were clean and left bare, and that the rules would now clean.
    """

    cleaning: Cleaning
    checks: tuple[CheckResult, ...]
    staged: Staged | None = None
    changes: tuple[ColumnCleaning, ...] = ()
    findings: tuple[Finding, ...] = ()
    dirtied: tuple[str, ...] = ()
    failure_label: Label | None = None
    note: str | None = None
    questions: tuple[Question, ...] = ()
    cell_counts: dict[str, dict[str, int]] = field(default_factory=dict)

    @property
    def passed(self) -> bool:
        return self.failure_label is None


def audit(
    connection: Connection,
    raw: RawTable,
    cleaning: Cleaning,
    settings: CleaningSettings,
    *,
    stage: Callable[[str], Staged],
    refresh: bool,
    may_retype: Callable[[str], bool] = lambda _: False,
) -> Audit:
    """Stage and check a query. A refresh holds it to the formats that it was accepted on; otherwise they are learned.

    `may_retype` says whether a column that was empty can take a type without stopping a query that reads it.
    """
    auditor = _Auditor(connection, raw, settings, stage, refresh and bool(cleaning.input_types))
    return auditor.follow(cleaning, may_retype) if auditor.refresh else auditor.attempt(cleaning)[0]


@dataclass(frozen=True)
class _OutdatedFormats:
    """The rules-written columns that an audit refuses, and the formats of those that have become dirty."""

    too_narrow: list[str] = field(default_factory=list)
    dirtied: dict[str, ColumnFormat] = field(default_factory=dict)


@dataclass(frozen=True)
class _Auditor:
    connection: Connection
    raw: RawTable
    settings: CleaningSettings
    stage: Callable[[str], Staged]
    refresh: bool

    def follow(self, cleaning: Cleaning, may_retype: Callable[[str], bool]) -> Audit:
        kept, dropped = drop_excluded(self.raw, cleaning)
        if moved := self._moved_inputs(kept):
            return Audit(cleaning, (moved,), failure_label=Label.UPSTREAM_CHANGE)
        extended, added = extend(self.connection, self.raw, kept, self.settings)
        result, lacking = self.attempt(extended)
        widened, room = widen(self.connection, self.raw, extended, self.settings, lacking.too_narrow)
        cleaned, late = clean_late(self.raw, widened, lacking.dirtied, may_retype)
        if room or late:
            result, _ = self.attempt(cleaned)
        if not result.passed:
            return replace(result, cleaning=cleaning)
        changed = result.cleaning.sql != cleaning.sql
        return replace(result, note=" ".join(filter(None, (dropped, added, room, late))) if changed else None)

    def attempt(self, cleaning: Cleaning) -> tuple[Audit, _OutdatedFormats]:
        try:
            return self._run(cleaning, read_structure(self.connection, self.raw, cleaning.sql))
        except RefusedError as refusal:
            return Audit(cleaning, _in_order(refusal.checks), failure_label=Label.SQL_ERROR), _OutdatedFormats()
        except SqlError as error:
            # The engine's words may quote a cell.
            moved = diagnose(self.connection, self.raw, cleaning, self.settings).unreadable
            where = f", in {', '.join(moved)}" if moved else ""
            step = "" if self.refresh else " Use TRY_CAST and try_strptime."
            failed = CheckResult("runs", False, f"The query fails on the data{where}.{step}", (str(error),))
            label = Label.UPSTREAM_CHANGE if self.refresh and moved else Label.SQL_ERROR
            return Audit(cleaning, (failed,), failure_label=label), _OutdatedFormats()

    def _run(self, cleaning: Cleaning, structure: Structure) -> tuple[Audit, _OutdatedFormats]:
        staged, storable = self._staged(structure.query.text)
        learned = learn(self.connection, self.raw, cleaning, self.settings, structure, refresh=self.refresh)
        columns = probes(self.raw, structure, learned.formats, cleaning.waivers)
        found = examine(self.connection, self.raw, self.settings, columns, staged)
        checks = [CheckResult("runs", True), self._row_count(staged), CheckResult("no_column_loss", True), storable]
        checks += [outcome(check, faults, refresh=self.refresh) for check, faults in found.faults.items()]
        if late := ", ".join(learned.open_centuries):
            doubt = f"{late} now has two-digit years that may be of either century. See " + Remedy.QUESTIONS() + "."
            checks = [c for c in checks if c.check != "stable_formats"] + [CheckResult("stable_formats", False, doubt)]
        label = None
        if not all(check.passed for check in checks):
            label = Label.UPSTREAM_CHANGE if self.refresh and (found.faulty or late) else Label.SQL_ERROR
        formats = learned.formats | {m.probe.name: as_shown(m) for m in found.measures}
        result = Audit(
            replace(cleaning, input_types=input_types(self.raw), formats=formats, renames=structure.renames),
            _in_order(checks),
            staged if label is None else None,
            reported_changes(found.measures, cleaning, structure),
            learned.findings,
            tuple(learned.dirtied),
            label,
            questions=learned.questions,
            cell_counts=cell_counts(found.measures, learned.dirtied),
        )
        dirtied = {name: format_ for name, format_ in learned.dirtied.items() if name in cleaning.formats}
        return result, _OutdatedFormats([probe.name for probe in found.faulty if probe.gated], dirtied)

    def _staged(self, sql: str) -> tuple[Staged | None, CheckResult]:
        try:
            return self.stage(sql), CheckResult("storable_types", passed=True)
        except SqlError:
            # What fails without any row is a type.
            try:
                self.stage(f"SELECT * FROM (\n{sql}\n) LIMIT 0")
            except SqlError as error:
                return None, CheckResult("storable_types", False, str(error))
            raise

    def _row_count(self, staged: Staged | None) -> CheckResult:
        if staged is None or staged.rows == self.raw.rows:
            return CheckResult("no_row_loss", passed=True)
        message = f"The query gives {staged.rows:,} rows for {self.raw.rows:,} raw rows. Give one for each."
        return CheckResult("no_row_loss", False, message)

    def _moved_inputs(self, cleaning: Cleaning) -> CheckResult | None:
        types, table = input_types(self.raw), self.raw.ref
        moves = [f"{table} no longer has the column {name}." for name in gone_columns(self.raw, cleaning)]
        if moves and (new := [name for name in types if name not in cleaning.input_types]):
            moves.append(f"It has gained {', '.join(new)}, so this may be a rename.")
        moves += [
            f"In {table}, {name} was {cleaning.input_types[name]} and is now {types[name]}."
            for name in retyped_columns(self.raw, cleaning)
        ]
        if moves:
            return CheckResult("runs", False, " ".join(moves))
        if misread := misread_columns(self.connection, self.raw, cleaning, self.settings):
            message = f"The files of {table} differ in form from before, so {', '.join(misread)} may be misread."
            return CheckResult("stable_formats", False, message)
        shown = [
            f"The new column {name} of {table} may show the values of {source}, which the query masks."
            for name, source in self._unmasked(cleaning).items()
        ]
        return CheckResult("runs", False, " ".join(shown)) if shown else None

    def _unmasked(self, cleaning: Cleaning) -> dict[str, str]:
        unreviewed = unreviewed_columns(self.raw, cleaning)
        if not unreviewed or not masks(cleaning, {}):
            return {}
        return copies(self.connection, self.raw, unreviewed, masks(cleaning, output_types(self.connection, cleaning)))


def reported_changes(
    measures: Iterable[Measure], cleaning: Cleaning, structure: Structure
) -> tuple[ColumnCleaning, ...]:
    reasons = structure.authorship.comments | cleaning.reasons
    return tuple(change(found, _why(found, reasons.get(found.probe.name))) for found in measures if found.changed)


def cell_counts(measures: Iterable[Measure], dirtied: Iterable[str]) -> dict[str, dict[str, int]]:
    """What the audit of the next change starts from."""
    counts = {found.probe.name: found.figures for found in measures}
    return counts | {name: counts.get(name, {}) | {DIRTY: 1} for name in dirtied}


def _in_order(checks: Iterable[CheckResult]) -> tuple[CheckResult, ...]:
    return tuple(sorted(checks, key=lambda result: list(CLEANING_CHECKS).index(result.check)))


def as_shown(found: Measure) -> ColumnFormat:
    """Return the format that later values must keep: today's units, and the query's choice of order or mark."""
    format_, shown = found.probe.format, found.judge.shown
    if found.probe.by_rules:
        return format_
    return replace(
        format_,
        convention=format_.convention or (next(iter(shown)) if len(shown) == 1 else None),
        units=tuple(sorted(found.judge.units)) if format_.units is None else format_.units,
    )


def _why(found: Measure, given: str | None) -> str:
    return given or (reason(found.probe.format) if found.probe.by_rules else _NO_REASON)
