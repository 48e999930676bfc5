"""Datasets, drafts and sources in a few words."""

from northstar_pipeline.model.cleaning import ColumnCleaning
from northstar_pipeline.model.conversations import Draft
from northstar_pipeline.model.datasets import Origin, Outcome, Schedule
from northstar_pipeline.model.plans import Step
from northstar_pipeline.model.profiles import Finding, FindingKind
from northstar_pipeline.model.remedies import offers_in
from northstar_pipeline.refresh.kinds import KINDS
from northstar_pipeline.service.admin.sources import SourceInfo
from northstar_pipeline.service.reading.datasets import Summary
from northstar_pipeline.service.reading.row_filters import Operator

_ORIGINS = {
    Origin.RULES: "Written by the rules",
    Origin.AI: "Written by AI",
    Origin.USER: "Written by hand",
    Origin.COPY: "A plain copy of raw",
}
OPERATORS = {
    Operator.EQUALS: "is",
    Operator.DIFFERS: "is not",
    Operator.CONTAINS: "contains",
    Operator.STARTS_WITH: "starts with",
    Operator.LESS: "<",
    Operator.AT_MOST: "≤",
    Operator.GREATER: ">",
    Operator.AT_LEAST: "≥",
    Operator.IS_NULL: "is NULL",
    Operator.IS_NOT_NULL: "is not NULL",
}


def kind(dataset: Summary) -> str:
    return "View" if dataset.view else KINDS[dataset.kind].caption


def origin(written: str) -> str:
    return _ORIGINS[Origin(written)]


def draft_refresh(draft: Draft) -> str:
    if draft.view:
        return "Always current"
    if draft.schedule:
        return f"On the schedule {_schedule(draft.schedule)}, and after each update of an input"
    return "After each update of an input; daily if it reads the clock or an external table"


def source_refresh(source: SourceInfo) -> str:
    return f"on the schedule {_schedule(source.schedule)}" if source.schedule else "when a file changes"


def telling_example(change: ColumnCleaning) -> list[tuple[str | None, str | None]]:
    """At most one: of the pairs that read differently, that whose length changes most."""
    differing = [(before, after) for before, after in change.examples if before != after]
    return sorted(differing, key=lambda pair: -abs(len(pair[0] or "") - len(pair[1] or "")))[:1]


def other_warnings(step: Step) -> list[str]:
    """Leave out the warnings about a dependent whose trial failed, since the failure says the same."""
    failed = {effect.name for effect in step.dependents if effect.outcome is Outcome.FAILED and step.valid}
    return [text for text in step.warnings if not any(offer.subject in failed for offer in offers_in(text))]


def finding_rows(finding: Finding) -> dict[str, object]:
    """Return the parameters of the address that shows the rows behind a finding."""
    if finding.kind is FindingKind.CANDIDATE_KEY:
        return {"sort": finding.columns[0]}
    if finding.kind is FindingKind.AMBIGUOUS_FORMAT:
        return {"column": finding.columns[0], "is": Operator.IS_NOT_NULL.value, "value": [""]}
    return {"rows": finding.kind.value, "of": list(finding.columns)}


def _schedule(schedule: Schedule) -> str:
    return f"{schedule.cron} ({schedule.timezone})"
