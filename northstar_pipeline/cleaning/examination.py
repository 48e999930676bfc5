"""Sets every changed column of a query beside its raw column, and finds its faults."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from northstar_pipeline.cleaning.checks.form import literals, reads, with_inputs
from northstar_pipeline.cleaning.checks.measures import Measure, measure
from northstar_pipeline.cleaning.checks.probes import Probe
from northstar_pipeline.cleaning.checks.structure import RefusedError, Structure, read_structure
from northstar_pipeline.cleaning.checks.values import VALUE_CHECKS, Fault
from northstar_pipeline.cleaning.drafting import input_types
from northstar_pipeline.cleaning.formats.expressions import expression
from northstar_pipeline.cleaning.learning import learn
from northstar_pipeline.cleaning.types import TEXT
from northstar_pipeline.cleaning.values.markers import Markers
from northstar_pipeline.model.cleaning import Cleaning, ColumnFormat, FormatKind, RawTable
from northstar_pipeline.model.cleaning_settings import CleaningSettings
from northstar_pipeline.model.errors import SqlError
from northstar_pipeline.model.sqltext import quote_name
from northstar_pipeline.warehouses.protocol import Connection, Staged

# A person's expression over files that are written in several ways may follow any of them.
_EITHER_FORM = ColumnFormat(FormatKind.CLEAN, ambiguous=True)


@dataclass(frozen=True)
class Examination:
    """Each column's measures, and the faults found. `faults` is keyed by check."""

    measures: list[Measure]
    faults: dict[str, list[Fault]]

    @property
    def faulty(self) -> list[Probe]:
        names = {fault.column for faults in self.faults.values() for fault in faults}
        return [found.probe for found in self.measures if found.probe.name in names]


@dataclass(frozen=True)
class Diagnosis:
    """`unreadable` are the columns whose expressions raise an error on today's values, or fail a check."""

    unreadable: tuple[str, ...] = ()
    dirtied: tuple[str, ...] = ()


def probes(
    raw: RawTable, structure: Structure, formats: Mapping[str, ColumnFormat], waivers: Sequence[str]
) -> list[Probe]:
    authorship, raw_types = structure.authorship, input_types(raw)
    names = [name for name in raw_types if not authorship.is_bare(name)]
    outputs = {name: structure.renames.get(name, name) for name in names}
    by_rules = {name for name in names if raw_types[name] == TEXT and authorship.by_rules(name, [formats[name]])}
    sides = {name: (raw.ref.sql(), quote_name(name), expression(name, formats[name])) for name in by_rules}
    texts, read = {}, None
    if others := [name for name in names if name not in by_rules]:
        texts, read = literals(structure.query.syntax), reads(structure.query.syntax)
        paired, inputs = with_inputs(structure.query.syntax, others)
        sides |= {
            name: (f"({paired})", before, quote_name(outputs[name]))
            for name, before in zip(others, inputs, strict=True)
        }
    return [
        Probe(
            name,
            outputs[name],
            *sides[name],
            raw_types[name],
            structure.types[name],
            formats[name] if name in by_rules or not formats[name].by_files else _EITHER_FORM,
            by_rules=name in by_rules,
            waived=name in waivers or outputs[name] in waivers,
            literals=texts.get(name.lower(), frozenset()),
            read=read is None or name.lower() in read,
        )
        for name in names
    ]


def examine(
    connection: Connection, raw: RawTable, settings: CleaningSettings, columns: Sequence[Probe], staged: Staged | None
) -> Examination:
    measures = measure(connection, columns, raw, Markers(settings.markers), staged)
    faults = {
        check.__name__: [fault for found in measures for fault in check(found, raw, settings)] for check in VALUE_CHECKS
    }
    return Examination(measures, faults)


def diagnose(connection: Connection, raw: RawTable, cleaning: Cleaning, settings: CleaningSettings) -> Diagnosis:
    """Stages nothing. A query that does not bind has no column to blame."""
    try:
        structure = read_structure(connection, raw, cleaning.sql)
    except RefusedError:
        return Diagnosis()
    learned = learn(connection, raw, cleaning, settings, structure, refresh=True)
    columns = probes(raw, structure, learned.formats, cleaning.waivers)
    return Diagnosis(tuple(_faulty(connection, raw, settings, columns)), tuple(learned.dirtied))


def _faulty(connection: Connection, raw: RawTable, settings: CleaningSettings, columns: Sequence[Probe]) -> list[str]:
    """Return the columns that fail. An error does not say which expression raised it, so they are halved."""
    try:
        return [probe.name for probe in examine(connection, raw, settings, columns, None).faulty]
    except SqlError:
        if len(columns) == 1:
            return [columns[0].name]
        half = len(columns) // 2
        return _faulty(connection, raw, settings, columns[:half]) + _faulty(connection, raw, settings, columns[half:])
