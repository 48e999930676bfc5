"""The JSON that the command and MCP give. Its keys are public: add to them, and never rename or remove one."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from northstar_pipeline.model.candidates import Examples
from northstar_pipeline.model.changes import ChangeSummary
from northstar_pipeline.model.checks import Problem
from northstar_pipeline.model.conversations import Alert, Session
from northstar_pipeline.model.datasets import Failure
from northstar_pipeline.model.errors import NorthstarError
from northstar_pipeline.model.loads import LoadState
from northstar_pipeline.model.plans import Effect, Plan, Step
from northstar_pipeline.model.publications import Tag
from northstar_pipeline.model.rules import AlertRule
from northstar_pipeline.model.secrets import redact
from northstar_pipeline.model.values import json_value
from northstar_pipeline.service.reading.conversations import ConversationEntry
from northstar_pipeline.service.reading.datasets import Details, Summary
from northstar_pipeline.service.runs.building import Result
from northstar_pipeline.service.runs.runs import RunReport

if TYPE_CHECKING:
    from northstar_pipeline.service.changes.applying import Applied
    from northstar_pipeline.service.reading.history import Difference

Document = dict[str, Any]

_PLAN_LISTS = (
    "problems",
    "added",
    "removed",
    "retyped",
    "rebuilds",
    "breaks",
    "loses_access",
    "warnings",
    "dependents",
    "joins",
)


def plain(record: Any) -> Any:
    """A dataclass, or None, as JSON values."""
    return record and json_value(asdict(record))


def error(failure: NorthstarError) -> Document:
    return {"error": {"label": failure.label, "message": redact(str(failure))}}


def run(report: RunReport) -> Document:
    return {
        "datasets": [_result(result) for result in report.results],
        "problems": [{"source": source, **_failure(failure)} for source, failure in report.problems],
        "passed_over": report.passed_over,
        "pending_files": report.pending_files,
    }


def summary(dataset: Summary) -> Document:
    return {**plain(dataset), "error": dataset.error and _failure(dataset.error)}


def details(dataset: Details) -> Document:
    lists = ("changes", "checks", "findings", "schema_changes", "builds")
    query = dataset.query
    return {
        **summary(dataset.summary),
        **{key: [plain(item) for item in getattr(dataset, key)] for key in lists},
        **{key: getattr(dataset, key) for key in ("inputs", "dependents", "metadata_location", "target", "refresh")},
        "columns": [plain(c) | {"description": dataset.column_descriptions.get(c.name, "")} for c in dataset.columns],
        "questions": [plain(question) for question in dataset.questions],
        "built": dataset.method and {"method": dataset.method, "reason": dataset.method_reason},
        "contract": dataset.contract,
        "macros": query.macros if query else (),
        "sql": query and query.sql,
        "origin": query and query.origin,
        "note": query and query.note,
        "pending": plain(dataset.pending),
        "profile": [plain(column) for column in dataset.profile.columns] if dataset.profile else None,
        "load": dataset.load and _load(dataset.load),
        "schedule": plain(dataset.schedule),
        "rules": rules(dataset.rules),
        "alerts": [alert(found) for found in dataset.alerts],
        "teams": sorted(dataset.teams),
    }


def rules(found: tuple[AlertRule, ...]) -> list[Document]:
    return [{"number": number, "label": rule.label, **plain(rule)} for number, rule in enumerate(found, 1)]


def alert(found: Alert) -> Document:
    keys = ("id", "dataset", "label", "message", "posted_at", "resolved_at")
    return {key: json_value(getattr(found, key)) for key in keys} | {"resolved": found.resolved_at is not None}


def plan(found: Plan, project: str, applied: "Applied | None" = None) -> Document:
    """The keys of a plan with one step are that step's. With several, the lists are joined, and `steps` has each."""
    steps = [_step(step, project, applied is not None) for step in found.steps]
    joined = {key: [item for step in steps for item in step[key]] for key in _PLAN_LISTS}
    joined["dependents"] = list({effect["name"]: effect for effect in joined["dependents"]}.values())
    joined |= {key: list(dict.fromkeys(joined[key])) for key in ("rebuilds", "breaks")}
    whole = steps[0] if len(steps) == 1 else {"sql": None, **joined}
    return whole | {
        "valid": found.valid,
        "applied": any(step["applied"] for step in steps),
        "steps": steps,
        "datasets": [_result(result) for result in applied.results] if applied else [],
    }


def difference(found: "Difference") -> Document:
    return {
        "name": found.name,
        "before": found.before,
        "after": found.after,
        **change(found.change, found.examples),
        **{key: [plain(item) for item in getattr(found, key)] for key in ("causes", "verdicts")},
    }


def change(summary: ChangeSummary, examples: Examples) -> Document:
    """`examples` lists rows with what happened to each. An added row has no `before`, and a removed one no `after`."""
    keys = ("key", "rows_before", "rows_after", "added", "removed", "changed")
    shapes = ("columns_added", "columns_removed", "columns_retyped")
    figures = ("column", "changed", "sum_before", "sum_after")
    return {
        **{key: json_value(getattr(summary, key)) for key in (*keys, *shapes)},
        "columns": [{key: getattr(column, key) for key in figures} for column in summary.columns],
        "examples": [
            *({"change": "changed", **pair} for pair in examples.get("changed", ())),
            *({"change": "added", "before": None, "after": row} for row in examples.get("added", ())),
            *({"change": "removed", "before": row, "after": None} for row in examples.get("removed", ())),
        ],
    }


def tag(found: Tag) -> Document:
    return {key: json_value(getattr(found, key)) for key in ("label", "at", "author")}


def problem(found: Problem) -> Document:
    statement = {"statement": found.statement} if found.statement else {}
    return {"check": found.check, "message": found.detail, **statement}


def session(found: Session, conversation: list[ConversationEntry] | None = None) -> Document:
    keys = ("id", "title", "warehouse", "owner", "created_at", "closed")
    document = {key: json_value(getattr(found, key)) for key in keys} | {"drafts": [plain(d) for d in found.drafts]}
    if conversation is not None:
        document["conversation"] = [plain(e) | {"alert": e.alert and alert(e.alert)} for e in conversation]
    return document


def _step(step: Step, project: str, applied: bool) -> Document:
    dataset, definition = step.dataset, step.definition
    return {
        "name": dataset.name.seen_from(project),
        "action": step.action,
        "valid": step.valid,
        "applied": applied and step.valid,
        "problems": [problem(found) for found in step.problems],
        "sql": definition and definition.written,
        "previous_sql": step.previous_sql,
        "origin": definition and definition.origin,
        "note": definition and definition.note,
        "usage": plain(definition and definition.usage),
        "view": dataset.view,
        "target": dataset.target and dataset.target.written(),
        "schedule": plain(dataset.schedule),
        "rules": rules(dataset.rules),
        **{
            key: getattr(step, key)
            for key in ("added", "removed", "retyped", "rebuilds", "breaks", "warnings", "preview")
        },
        **{
            key: [plain(item) for item in getattr(step, key)] for key in ("columns", "changes", "loses_access", "joins")
        },
        "row_changes": plain(step.row_changes),
        "diff": step.change and change(step.change, step.examples),
        "dependents": [_effect(effect) for effect in step.dependents],
        "restores": step.restores,
        "recommendation": plain(step.recommendation),
    }


def _effect(effect: Effect) -> Document:
    facts = {key: getattr(effect, key) for key in ("name", "outcome", "message")}
    return facts | {"diff": effect.change and change(effect.change, effect.examples)}


def _result(result: Result) -> Document:
    return {key: getattr(result, key) for key in ("name", "outcome", "rows", "message", "label")}


def _failure(failure: Failure) -> Document:
    return {"label": failure.label, "message": failure.detail, "held": failure.held}


def _load(state: LoadState) -> Document:
    keys = ("columns", "primary_key", "foreign_keys", "set_aside", "aside_rows", "notes", "partition_column", "cursor")
    whole = plain(state)
    return {key: whole[key] for key in keys}
