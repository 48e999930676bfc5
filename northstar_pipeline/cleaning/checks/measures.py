"""Measures what a query did to each column, on all rows."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Protocol, runtime_checkable

from northstar_pipeline.cleaning.checks.probes import Probe
from northstar_pipeline.cleaning.checks.verdicts import CellVerdict, Judge
from northstar_pipeline.cleaning.scans import aggregate, batches, shares_scans, stacked
from northstar_pipeline.cleaning.types import TEXT
from northstar_pipeline.cleaning.values.markers import Markers
from northstar_pipeline.model.cleaning import RawTable
from northstar_pipeline.warehouses.protocol import Connection, Staged

EXAMPLES = 3
_EXAMPLE_ROWS = 100
# A column that is refused anyway is not judged to its last value.
_MOST_FAULTS = 20_000
_HARMS = (CellVerdict.ALTERED, CellVerdict.DROPPED, CellVerdict.REPLACED)
_COUNTS = ("filled", "kept", "changed", "lost", "nulls_filled", "nonzero")

Pair = tuple[str | None, str | None]


@dataclass
class Measure:
    """What a query did to one column. `filled` counts the raw cells that are not NULL, and `kept` the result's.

    `nulls_filled` counts the NULLs that became values, and `nonzero` the percentages whose scale shows in the result.
    """

    probe: Probe
    judge: Judge
    filled: int = 0
    kept: int = 0
    changed: int = 0
    examples: tuple[Pair, ...] = ()
    lost: int = 0
    nulls_filled: int = 0
    nonzero: int = 0
    counts: Counter[CellVerdict] = field(default_factory=Counter)
    samples: dict[CellVerdict, list[Pair]] = field(default_factory=dict)
    complete: bool = True

    @classmethod
    def of(cls, probe: Probe, markers: Markers) -> "Measure":
        """The measure of no rows."""
        return cls(probe, Judge(probe.format, probe.raw_type, probe.type, markers, probe.literals))

    @property
    def figures(self) -> dict[str, int]:
        """Its counts, which add up over rows. Cells that were kept are left out, since most are never judged."""
        verdicts = {verdict.name: count for verdict, count in self.counts.items() if verdict is not CellVerdict.KEPT}
        return {name: count for name, count in ({n: getattr(self, n) for n in _COUNTS} | verdicts).items() if count}

    def plus(self, figures: Mapping[str, int], less: "Measure") -> "Measure":
        """The measure of these rows and of those that `figures` count, less some of the latter."""
        total = Counter(self.figures)
        total.update(figures)
        total.subtract(less.figures)
        counts = Counter({verdict: total[verdict.name] for verdict in CellVerdict})
        # Only the cells of a fault are shown, and a fault sends the audit to all rows.
        samples = {verdict: self.samples.get(verdict, []) for verdict in CellVerdict}
        numbers: dict[str, Any] = {name: total[name] for name in _COUNTS}
        return replace(self, counts=counts, samples=samples, **numbers)

    @property
    def real(self) -> int:
        return self.filled - self.counts[CellVerdict.MISSING] - self.counts[CellVerdict.FILLED]

    def add(self, cell: str, result: str | None, count: int) -> CellVerdict:
        verdict = self.judge(cell, result)
        self.counts[verdict] += count
        if verdict is CellVerdict.JUNK or (result is None and verdict is not CellVerdict.MISSING):
            self.lost += count
        found = self.samples.setdefault(verdict, [])
        found.append((cell, result))
        self.samples[verdict] = sorted(found, key=str)[:EXAMPLES]
        return verdict


@runtime_checkable
class _CountsNulls(Protocol):
    """Staged data whose files already say how many NULLs each column has."""

    @property
    def nulls(self) -> Mapping[str, int]: ...


def measure(
    connection: Connection, probes: Sequence[Probe], raw: RawTable, markers: Markers, staged: Staged | None
) -> list[Measure]:
    nulls: Mapping[str, int] = staged.nulls if isinstance(staged, _CountsNulls) else {}
    kept = {p.name: staged.rows - nulls[p.output] for p in probes if p.output in nulls} if staged else {}
    measures: dict[str, Measure] = {}
    for source in dict.fromkeys(probe.source for probe in probes):
        sharing = [probe for probe in probes if probe.source == source]
        counted, suspects = _count_cells(connection, sharing, raw.rows, kept, markers)
        for batch in batches(suspects) if shares_scans(raw) else ([suspect] for suspect in suspects):
            _judge(connection, batch)
        find_examples(connection, [found for found in counted if found.changed])
        measures |= {found.probe.name: found for found in counted}
    return [measures[probe.name] for probe in probes]


def _count_cells(
    connection: Connection, probes: Sequence[Probe], rows: int, kept: Mapping[str, int], markers: Markers
) -> tuple[list[Measure], list[Measure]]:
    """Every column's measure, and those among them with cells that counting does not prove right."""
    # A gated column without a NULL had a right value in every row.
    proven = {probe.name for probe in probes if probe.gated and kept.get(probe.name) == rows and not probe.unproven}
    wanted = {probe.name: _figures(probe, probe.name in kept) for probe in probes if probe.name not in proven}
    figures = aggregate(connection, probes[0].source, wanted)
    measures, suspects = [], []
    for probe in probes:
        found = {"filled": rows, "kept": kept.get(probe.name, 0)} | figures.get(probe.name, {})
        counts: dict[str, Any] = {"changed": found["filled"]} | {name: found[name] for name in _COUNTS if name in found}
        measures.append(replace(Measure.of(probe, markers), **counts))
        nulled = found["filled"] - found["kept"]
        if found.get("suspects") or (probe.gated and nulled != found.get("markers", 0)):
            suspects.append(measures[-1])
        elif probe.by_rules:
            measures[-1].counts[CellVerdict.MISSING] = nulled
    return measures, suspects


def _count(test: str) -> str:
    return f"count(CASE WHEN {test} THEN 1 END)"


def _text(value: str) -> str:
    return f"CAST({value} AS {TEXT})"


def _figures(probe: Probe, kept_is_known: bool) -> dict[str, str]:
    figures = {"filled": f"count({probe.before})"}
    if not kept_is_known:
        figures["kept"] = f"count({probe.after})"
    if not probe.gated:
        figures["changed"] = _count(probe.changed)
    if not probe.by_rules:
        figures["nulls_filled"] = _count(f"{probe.before} IS NULL AND {probe.after} IS NOT NULL")
    if probe.may_be_scaled:
        figures["nonzero"] = _count(f"{probe.after} <> 0 AND regexp_matches({probe.before}, '[1-9]')")
    if probe.gated and probe.format.markers:
        figures["markers"] = _count(probe.known_marker)
    if doubt := probe.unproven if probe.by_rules else probe.suspect:
        figures["suspects"] = _count(doubt)
    return figures


def find_examples(connection: Connection, measures: Sequence[Measure]) -> None:
    """The first rows nearly always hold some. Only the columns that they do not are searched further."""
    for batch in batches(measures):
        source = batch[0].probe.source
        columns = ", ".join(_text(side) for found in batch for side in (found.probe.before, found.probe.after))
        rows = connection.fetch(f"SELECT {columns} FROM {source} LIMIT {_EXAMPLE_ROWS}").rows
        for place, found in enumerate(batch):
            converted = found.probe.raw_type != found.probe.type
            pairs = (row[2 * place : 2 * place + 2] for row in rows)
            changed = (pair for pair in pairs if pair[0] != pair[1] or (converted and pair[0] is not None))
            found.examples = tuple(dict.fromkeys(changed))[:EXAMPLES]
    if late := [found for found in measures if not found.examples]:
        wanted = {place: _least_change(found.probe) for place, found in enumerate(late)}
        for place, pair in aggregate(connection, late[0].probe.source, wanted).items():
            late[place].examples = ((pair["cell"], pair["made"]),)


def _least_change(probe: Probe) -> dict[str, str]:
    before, after = _text(probe.before), _text(probe.after)
    order = f"CASE WHEN {probe.changed} THEN coalesce({before}, '') END"
    # min_by skips a NULL result, and would then pair the cell with another's.
    made = f"min_by(coalesce('=' || {after}, ''), {order})"
    cell = f"min_by(coalesce('=' || {before}, ''), {order})"
    return {name: f"substr(nullif({marked}, ''), 2)" for name, marked in (("cell", cell), ("made", made))}


def _judge(connection: Connection, measures: Sequence[Measure]) -> None:
    faults = 0
    for place, cell, result, count in _suspect_cells(connection, [found.probe for found in measures]):
        found = measures[int(place)]
        verdict = found.add(cell, result, count)
        faults += verdict is CellVerdict.FOREIGN or (verdict in _HARMS and not found.probe.waived)
        if faults > _MOST_FAULTS and len(measures) == 1:
            found.complete = False
            return


def _suspect_cells(connection: Connection, probes: Sequence[Probe]) -> Iterator[tuple[Any, ...]]:
    columns = [[f"CASE WHEN {probe.suspect} THEN {_text(probe.before)} END", _text(probe.after)] for probe in probes]
    cells = stacked(probes[0].source, ["cell", "made"], columns)
    for batch in connection.stream(f"SELECT place, cell, made, count(*) AS n FROM {cells} GROUP BY place, cell, made"):
        yield from batch.rows
