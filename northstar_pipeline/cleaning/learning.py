"""The formats that a query is accepted on, and what the rules would say today about the columns that it leaves."""

from dataclasses import dataclass, replace

from northstar_pipeline.cleaning.checks.structure import Structure
from northstar_pipeline.cleaning.decisions.doubts import STAYS_TEXT, open_questions
from northstar_pipeline.cleaning.decisions.survey import survey_columns
from northstar_pipeline.cleaning.formats.centuries import century_question_id, short_years
from northstar_pipeline.cleaning.formats.expressions import CONVERSIONS
from northstar_pipeline.cleaning.formats.forcing import forced
from northstar_pipeline.cleaning.text.authorship import Authorship
from northstar_pipeline.cleaning.types import TEXT
from northstar_pipeline.model.cleaning import Cleaning, ColumnFormat, FormatKind, RawTable
from northstar_pipeline.model.cleaning_settings import CleaningSettings
from northstar_pipeline.model.profiles import Finding
from northstar_pipeline.model.questions import Question
from northstar_pipeline.warehouses.protocol import Connection

_UNTOUCHED = (FormatKind.EMPTY, FormatKind.CLEAN)


@dataclass(frozen=True)
class Learned:
    formats: dict[str, ColumnFormat]
    findings: tuple[Finding, ...]
    questions: tuple[Question, ...]
    dirtied: dict[str, ColumnFormat]
    # Columns of dates that have gained a two-digit year whose century is in doubt.
    open_centuries: tuple[str, ...] = ()


def learn(
    connection: Connection,
    raw: RawTable,
    cleaning: Cleaning,
    settings: CleaningSettings,
    structure: Structure,
    *,
    refresh: bool,
) -> Learned:
    """Learn the formats. A refresh keeps the stored ones, and a proposal only those that its SQL follows from."""
    authorship = structure.authorship
    known = {
        name: format_
        for name, format_ in cleaning.formats.items()
        if name in structure.types and _holds(name, format_, authorship, refresh=refresh)
    }
    watched = {
        name
        for name, f in known.items()
        if refresh and (f.kind is FormatKind.EMPTY or (f.kind is FormatKind.CLEAN and authorship.is_bare(name)))
    }
    doubtful = {name for name, format_ in known.items() if format_.ambiguous and structure.types[name] == TEXT}
    guessed = {
        name
        for name, f in known.items()
        if f.ambiguous and f.kind is FormatKind.DATE and authorship.by_rules(name, [f])
    }
    short = {
        name
        for name, f in known.items()
        if refresh and f.date and not f.ambiguous and short_years(f.date).layouts and authorship.by_rules(name, [f])
    }
    names = (structure.types.keys() - known.keys()) | watched | doubtful | guessed | short
    decisions = survey_columns(connection, raw, settings, names, replace(cleaning, formats=known)).decisions
    dirty = {name for name in watched if decisions[name].format.kind not in _UNTOUCHED}
    for name in watched - dirty:
        if known[name].kind is FormatKind.EMPTY and decisions[name].format.kind is FormatKind.CLEAN:
            known[name] = replace(known[name], kind=FormatKind.TEXT if known[name].markers else FormatKind.CLEAN)
    settled = {
        name
        for name in doubtful
        if refresh and decisions[name].format.kind in CONVERSIONS and authorship.by_rules(name, [known[name]])
    }
    late = [n for n in sorted(short) if any(q.id.startswith(century_question_id(n)) for q in decisions[n].questions)]
    unsettled = {name: d for name, d in decisions.items() if structure.types[name] == TEXT or name in (*guessed, *late)}
    return Learned(
        {name: known.get(name) or _as_written(name, decisions[name].format, structure) for name in structure.types},
        tuple(_as_typed(d.finding) if name in guessed else d.finding for name, d in unsettled.items() if d.finding),
        open_questions(unsettled),
        {name: d.format for name, d in decisions.items() if name in dirty or name in settled},
        tuple(late),
    )


def _as_typed(finding: Finding) -> Finding:
    """Reword a doubt for a column that its query already converts."""
    return replace(finding, message=finding.message.replace(STAYS_TEXT, ". For now, two-digit years run from 1969."))


def _holds(name: str, format_: ColumnFormat, authorship: Authorship, *, refresh: bool) -> bool:
    if authorship.is_bare(name):
        return True
    return (refresh and format_.kind is not FormatKind.EMPTY) or authorship.by_rules(name, [format_]) is not None


def _as_written(name: str, format_: ColumnFormat, structure: Structure) -> ColumnFormat:
    """Return the format with the wider type that the rules may have written, for a join or for values now gone."""
    fitted = forced(format_, structure.types[name])
    return (fitted and structure.authorship.by_rules(name, [fitted])) or format_
