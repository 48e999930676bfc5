"""Who writes a cleaning query: a file that is already there, the agent, or the rules."""

from collections.abc import Sequence
from dataclasses import replace

from northstar_pipeline.cleaning import rules
from northstar_pipeline.cleaning.audit import audit
from northstar_pipeline.model.checks import CheckResult
from northstar_pipeline.model.cleaning import Cleaning
from northstar_pipeline.model.datasets import Dataset, Definition, Origin
from northstar_pipeline.model.errors import PlatformError, SettingsError
from northstar_pipeline.model.remedies import Remedy
from northstar_pipeline.queries.macros import expand
from northstar_pipeline.refresh.drafting import RulesDraft
from northstar_pipeline.refresh.raw_tables import cleaning_definition, raw_table
from northstar_pipeline.workspace import mirror, sql_files
from northstar_pipeline.workspace.workspace import Workspace

DRAFTED_ON_NO_ROWS = "The table had no rows yet, so it is drafted again when it gets some."
MODEL_WAS_DOWN = "The rules wrote this query, since the model could not be asked."


def users_file(workspace: Workspace, dataset: Dataset) -> sql_files.SqlFile | None:
    """The table's file in sql/, unless Northstar wrote what it holds."""
    found = mirror.on_disk(workspace, dataset)
    last = workspace.catalog.versions.head(dataset)
    ours = found == workspace.catalog.mirrors.of(dataset).digest and last and last.origin is not Origin.USER
    if found is None or ours:
        return None
    file = sql_files.read(workspace.root, workspace.sql_path(dataset))
    return replace(file, sql=expand(file.sql, "duckdb", workspace.macros()))


def from_file(file: sql_files.SqlFile, raw: Dataset, draft: RulesDraft) -> Definition:
    if file.sql == draft.cleaning.sql.strip() and not file.waivers:
        return cleaning_definition(draft.cleaning, Origin.RULES, raw)
    return cleaning_definition(Cleaning(file.sql, waivers=file.waivers), Origin.USER, raw)


def write_afresh(workspace: Workspace, dataset: Dataset, raw: Dataset, draft: RulesDraft) -> Definition:
    """The agent's query where a model is set, and otherwise the rules'."""
    if not raw.rows:
        return replace(cleaning_definition(draft.cleaning, Origin.RULES, raw), note=DRAFTED_ON_NO_ROWS)
    if not workspace.settings.ai.model_name:
        return cleaning_definition(draft.cleaning, Origin.RULES, raw)
    return ask_agent_if_up(workspace, dataset, raw, draft)


def ask_agent_if_up(
    workspace: Workspace, dataset: Dataset, raw: Dataset, draft: RulesDraft, problem: str | None = None
) -> Definition:
    """The agent's query. Where the model cannot be asked, the rules' draft with a note that says why."""
    try:
        return ask_agent(workspace, dataset, raw, draft, problem)
    except (PlatformError, SettingsError) as error:
        note = f"{MODEL_WAS_DOWN} " + str(error) + " " + Remedy.CLEAN(dataset.name) + " asks it again."
        return replace(cleaning_definition(draft.cleaning, Origin.RULES, raw), note=note)


def ask_agent(
    workspace: Workspace, dataset: Dataset, raw: Dataset, draft: RulesDraft, problem: str | None = None
) -> Definition:
    """After three failed attempts, the answer is an unchanged copy of raw."""
    from northstar_pipeline.agent.cleaning import write_cleaning
    from northstar_pipeline.agent.suggestions import Suggestion
    from northstar_pipeline.refresh.briefs import brief

    table, source, settings = raw_table(raw), workspace.input(raw), workspace.settings
    with workspace.compute(dataset).connect([source], building=dataset) as connection:

        def as_cleaning(suggestion: Suggestion) -> Cleaning:
            # The agent cannot waive; it only keeps what a user has waived.
            return Cleaning(suggestion.sql, suggestion.reasons, draft.cleaning.waivers, answers=draft.cleaning.answers)

        def validate(suggestion: Suggestion) -> Sequence[CheckResult]:
            done = audit(
                connection, table, as_cleaning(suggestion), settings.cleaning, stage=connection.stage, refresh=False
            )
            if done.passed and (moved := done.cleaning.renames.items() - draft.cleaning.renames.items()):
                message = f"The query renames {', '.join(sorted(dict(moved)))}. Keep each raw column's own name."
                return [CheckResult("no_column_loss", False, message)]
            return [check for check in done.checks if not check.passed] or [
                CheckResult("join_types", False, f"{column.name} joins another table, so its type must be {wanted}.")
                for column in (done.staged.columns if done.staged else ())
                if (wanted := draft.join_types.get(column.name, column.type)) != column.type
            ]

        described = brief(workspace, connection, source, draft.notes)
        answer = write_cleaning(settings.ai, described, draft.cleaning.sql, validate, problem)
    if answer.suggestion:
        return replace(cleaning_definition(as_cleaning(answer.suggestion), Origin.AI, raw), usage=answer.usage)
    failed = ", ".join(sorted({check.check for check in answer.problems}))
    note = (
        f"The model wrote no query that passes the checks in {answer.usage.attempts} attempts (last: {failed}), "
        "so this is an unchanged copy of raw. " + Remedy.CLEAN_BY_RULES(dataset.name) + " cleans it by the rules."
    )
    return replace(cleaning_definition(rules.unchanged_copy(table), Origin.COPY, raw), usage=answer.usage, note=note)
