"""The checks that judge values, and the change report. All follow from the same measures."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from northstar_pipeline.cleaning.checks.measures import EXAMPLES, Measure, Pair
from northstar_pipeline.cleaning.checks.verdicts import CellVerdict
from northstar_pipeline.cleaning.formats.identifiers import names_identifier
from northstar_pipeline.model.checks import CheckResult
from northstar_pipeline.model.cleaning import ColumnCleaning, RawTable
from northstar_pipeline.model.cleaning_settings import CleaningSettings
from northstar_pipeline.model.remedies import Remedy, joined
from northstar_pipeline.model.wording import counted, shortened

_MOST_COLUMNS_NAMED = 8
_LONGEST_EXAMPLE = 80


@dataclass(frozen=True)
class Fault:
    column: str
    message: str
    pairs: Sequence[Pair]


Check = Callable[[Measure, RawTable, CleaningSettings], Iterator[Fault]]


def no_emptied_column(found: Measure, _raw: RawTable, _settings: CleaningSettings) -> Iterator[Fault]:
    if found.real and not found.kept:
        yield Fault(found.probe.name, f"all {counted(found.real, 'real value')} would be NULL", _lost(found))


def no_value_loss(found: Measure, raw: RawTable, settings: CleaningSettings) -> Iterator[Fault]:
    name = found.probe.name
    if found.probe.waived:
        return
    if found.lost > settings.max_lost * found.real:
        share = f"{found.lost / found.real:.1%}, and cleaning.max_lost is {settings.max_lost * 100:g}%"
        yield Fault(name, f"{_at_least(found, found.lost, 'real ')} would become NULL ({share})", _lost(found))
    elif found.lost and (name in raw.keys or names_identifier(name)):
        yield Fault(
            name, f"{counted(found.lost, 'value')} would become NULL, and an identifier may lose none", _lost(found)
        )
    elif dropped := found.counts[CellVerdict.DROPPED]:
        message = f"{_at_least(found, dropped, 'well-formed ')} would become NULL"
        yield Fault(name, message, found.samples[CellVerdict.DROPPED])
    if altered := found.counts[CellVerdict.ALTERED]:
        message = f"{_at_least(found, altered)} would be misread, or lose a leading zero, a digit or an offset"
        yield Fault(name, message, found.samples[CellVerdict.ALTERED])
    yield from _lost_meanings(found)


def _lost_meanings(found: Measure) -> Iterator[Fault]:
    """What a query loses without making any NULL or changing any digit."""
    name, units = found.probe.name, found.judge.units
    if replaced := found.counts[CellVerdict.REPLACED]:
        message = f"{_at_least(found, replaced, 'real ')} that the query does not name would be replaced by a default"
        yield Fault(name, message, found.samples[CellVerdict.REPLACED])
    elif not found.probe.read and found.changed and found.real and found.kept:
        yield Fault(name, "every value would be replaced, since the query never reads the raw column", found.examples)
    if 0 < (scaled := found.counts[CellVerdict.SCALED]) < found.nonzero and found.complete:
        message = f"only {scaled:,} of {found.nonzero:,} percentages would be divided by 100"
        yield Fault(name, message, found.samples[CellVerdict.SCALED])
    if len(units) > 1 and found.probe.format.units is None:
        message = f"amounts in {len(units)} different units or currencies would become plain numbers"
        yield Fault(name, message, sorted(units.values())[:EXAMPLES])


def stable_formats(found: Measure, _raw: RawTable, _settings: CleaningSettings) -> Iterator[Fault]:
    if foreign := found.counts[CellVerdict.FOREIGN]:
        message = f"{_at_least(found, foreign, 'well-formed ')} in another format would be misread or lost"
        yield Fault(found.probe.name, message, found.samples[CellVerdict.FOREIGN])


VALUE_CHECKS: tuple[Check, ...] = (no_emptied_column, no_value_loss, stable_formats)


def outcome(check: str, faults: Sequence[Fault], *, refresh: bool) -> CheckResult:
    """Turn a check's faults into its result. On a refresh the data changed, so only a proposal is told to change."""
    if not faults:
        return CheckResult(check, passed=True)
    named = faults[:_MOST_COLUMNS_NAMED]
    sentences = [f"In {fault.column}, " + fault.message + "." for fault in named]
    if others := len({fault.column for fault in faults} - {fault.column for fault in named}):
        sentences.append(f"Other columns with such faults: {others:,}.")
    if not refresh:
        sentences.append("Convert every value, or keep the column as text.")
        sentences += ["A user may allow a loss with " + Remedy.ALLOW_LOSS() + "."] * (check == no_value_loss.__name__)
    several = len({fault.column for fault in named}) > 1
    examples = [
        f"{f'{fault.column}: ' * several}{_shown(cell)} → {'NULL' if result is None else _cut(result)}"
        for fault in named
        for cell, result in fault.pairs
    ]
    return CheckResult(check, False, joined(sentences), tuple(dict.fromkeys(examples)))


def change(found: Measure, why: str) -> ColumnCleaning:
    probe = found.probe
    missing = found.counts[CellVerdict.MISSING]
    done = []
    if probe.raw_type != probe.type:
        done.append(f"converted from {probe.raw_type} to {probe.type}")
    elif rewritten := found.changed - missing - found.lost - found.nulls_filled:
        done.append(
            f"{'trimmed' if probe.by_rules and not probe.format.footnotes else 'rewrote'} {counted(rewritten, 'value')}"
        )
    if missing:
        done.append(f"set {counted(missing, 'blank or no-data cell')} to NULL")
    if filled := found.nulls_filled + found.counts[CellVerdict.FILLED]:
        done.append(f"gave {counted(filled, 'empty or no-data cell')} a value")
    if found.lost:
        done.append(f"set {counted(found.lost, 'real value')} to NULL")
    said = ", ".join(done)
    what = f"{said[0].upper()}{said[1:]}."
    examples = tuple((cell and _cut(cell), result and _cut(result)) for cell, result in found.examples)
    lost = tuple(_cut(cell) for cell, _ in _lost(found) if cell)
    return ColumnCleaning(probe.output, what, why, found.changed, found.lost, examples, lost, no_data=missing)


def _lost(found: Measure) -> list[Pair]:
    verdicts = (CellVerdict.JUNK, CellVerdict.DROPPED, CellVerdict.FOREIGN)
    return [pair for verdict in verdicts for pair in found.samples.get(verdict, ()) if not pair[1]][:EXAMPLES]


def _at_least(found: Measure, count: int, kind: str = "") -> str:
    return "at least " * (not found.complete) + counted(count, f"{kind}value")


def _cut(text: str) -> str:
    return shortened(text, _LONGEST_EXAMPLE)


def _shown(cell: str | None) -> str:
    return "NULL" if cell is None else repr(_cut(cell))
