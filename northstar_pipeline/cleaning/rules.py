"""Cleaning queries written without a model."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from types import MappingProxyType

from northstar_pipeline.cleaning.checks.structure import read_structure
from northstar_pipeline.cleaning.decisions.survey import Survey, survey_columns
from northstar_pipeline.cleaning.drafting import Drafted, draft_columns, drafted, input_types, rewritten
from northstar_pipeline.cleaning.evolution import assumed_inputs, gone_columns, misread_columns, retyped_columns
from northstar_pipeline.cleaning.examination import diagnose
from northstar_pipeline.cleaning.formats.forcing import forced
from northstar_pipeline.cleaning.formats.numbers import wider_type
from northstar_pipeline.cleaning.masks import copies, masks, output_types, unreviewed_columns
from northstar_pipeline.cleaning.renames import PublishedTable, find_renames, renamed
from northstar_pipeline.cleaning.text.edits import Written, write_query
from northstar_pipeline.cleaning.text.lists import with_name
from northstar_pipeline.model.cleaning import Cleaning, ColumnFormat, FormatKind, RawTable
from northstar_pipeline.model.cleaning_settings import CleaningSettings
from northstar_pipeline.model.errors import DependencyError
from northstar_pipeline.model.remedies import Remedy
from northstar_pipeline.model.sqltext import quote_name
from northstar_pipeline.queries.guard import analyse
from northstar_pipeline.warehouses.protocol import Connection


def survey(
    connection: Connection, raw: RawTable, settings: CleaningSettings, answers: Mapping[str, str] = MappingProxyType({})
) -> Survey:
    """Decides every column's format from all rows."""
    return survey_columns(connection, raw, settings, input_types(raw), Cleaning("", answers=dict(answers)))


def draft(survey: Survey, as_type: Mapping[str, str] = MappingProxyType({})) -> Cleaning:
    """The rules' query. `as_type` gives columns that join the type in which both sides lose nothing."""
    columns = draft_columns(survey, as_type)
    return Cleaning(
        write_query(survey.raw.ref, {name: column.written for name, column in columns.items()}),
        reasons={name: column.written.reason for name, column in columns.items() if column.written.reason},
        input_types=input_types(survey.raw),
        formats={name: column.format for name, column in columns.items()},
        answers=survey.answers,
    )


def unchanged_copy(raw: RawTable) -> Cleaning:
    types = input_types(raw)
    return Cleaning(write_query(raw.ref, {name: Written(quote_name(name)) for name in types}), input_types=types)


def retype(
    connection: Connection, raw: RawTable, cleaning: Cleaning, as_type: Mapping[str, str], settings: CleaningSettings
) -> Cleaning:
    """Rewrites only the columns in `as_type`."""
    return rewritten(
        raw, cleaning, draft_columns(survey_columns(connection, raw, settings, as_type, cleaning), as_type)
    )


def repair(
    connection: Connection,
    raw: RawTable,
    cleaning: Cleaning,
    settings: CleaningSettings,
    before: PublishedTable | None = None,
) -> tuple[Cleaning, str | None]:
    """The query for the raw table as it is now, with a note on renames and masks.

    It follows renamed columns, drops those that are gone, and has the rules write those that are new, unreadable or
    newly dirty. An expression that may be a mask is never rewritten, and a copy of its column gets it too.
    """
    text = analyse(cleaning.sql).text
    cleaning = replace(cleaning, input_types=cleaning.input_types or assumed_inputs(raw, text))
    notes = []
    for old, new in (find_renames(connection, raw, cleaning, before) if before else {}).items():
        notes.append(f"The raw column {new} has the values of {old}, so it is given as {cleaning.output_name(old)}.")
        cleaning = renamed(cleaning, old, new)
    masked = masks(cleaning, before.types if before else output_types(connection, cleaning))
    gone, unreviewed = gone_columns(raw, cleaning), unreviewed_columns(raw, cleaning)
    added = [name for name in unreviewed if name not in cleaning.input_types]
    if added and (hidden := [name for name in gone if name in masked]):
        raise DependencyError(
            f"The query masks {', '.join(hidden)}, which {raw.ref} no longer has, and {', '.join(added)} may hold such "
            "values now. Say how to give them, with " + Remedy.EDIT(f"processed.{raw.ref.name}") + "."
        )
    for name, source in copies(connection, raw, unreviewed, masked).items():
        notes.append(f"The new column {name} may show the values of {source}, so it is masked in the same way.")
        masked[name] = with_name(masked[source], source, name)
        mask = Drafted(ColumnFormat(FormatKind.CLEAN), Written(masked[name], f"Masked like {source}."))
        cleaning = rewritten(raw, cleaning, {name: mask})
        cleaning = replace(cleaning, waivers=cleaning.waivers + (name,) * cleaning.waives(source))
    moved = {*added, *retyped_columns(raw, cleaning), *misread_columns(connection, raw, cleaning, settings)}
    fitted = _redrafted(connection, raw, cleaning, settings, moved - masked.keys(), gone)
    found = diagnose(connection, raw, fitted, settings)
    # Only now is it known which columns kept their formats, and so may hint at how the others are written.
    names = {*moved, *found.unreadable, *found.dirtied} - masked.keys()
    return _redrafted(connection, raw, fitted, settings, names), " ".join(notes) or None


def _redrafted(
    connection: Connection,
    raw: RawTable,
    cleaning: Cleaning,
    settings: CleaningSettings,
    names: Collection[str],
    dropped: Collection[str] = (),
) -> Cleaning:
    """Draft these columns again. Numbers get a type that holds their earlier one, so that their readers go on."""
    columns = {}
    for name, decision in survey_columns(connection, raw, settings, names, cleaning).decisions.items():
        new, old = decision.format, cleaning.formats.get(name)
        wider = old and old.number and new.number and forced(new, wider_type(old.number.type, new.number.type))
        columns[name] = drafted(name, wider or new)
    return rewritten(raw, cleaning, columns, dropped)


def answer(
    connection: Connection, raw: RawTable, cleaning: Cleaning, settings: CleaningSettings, question: str, choice: str
) -> Cleaning:
    """Remembers the choice, and rewrites the columns that were asked about. A person's own expressions stay."""
    structure = read_structure(connection, raw, cleaning.sql)
    authorship = structure.authorship
    names = [name for name, f in cleaning.formats.items() if authorship.is_bare(name) or authorship.by_rules(name, [f])]
    unanswered = replace(cleaning, answers={id_: said for id_, said in cleaning.answers.items() if id_ != question})
    decisions = survey_columns(connection, raw, settings, names, unanswered).decisions
    asked = [name for name, decision in decisions.items() if any(q.id == question for q in decision.questions)]
    answered = replace(cleaning, answers=cleaning.answers | {question: choice})
    columns = draft_columns(survey_columns(connection, raw, settings, names, answered), {})
    return rewritten(raw, answered, {name: columns[name] for name in asked})
