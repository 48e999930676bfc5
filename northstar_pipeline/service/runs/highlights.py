"""What a person should hear after a run: what was cleaned, and what needs attention."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from northstar_pipeline.access.visibility import Visibility
from northstar_pipeline.model.checks import with_examples
from northstar_pipeline.model.cleaning import ColumnCleaning
from northstar_pipeline.model.datasets import Dataset, Outcome
from northstar_pipeline.model.profiles import FindingKind
from northstar_pipeline.model.wording import first_few
from northstar_pipeline.refresh.alerts import Topic
from northstar_pipeline.refresh.findings import own_findings, relationship_findings
from northstar_pipeline.service.caller import Caller
from northstar_pipeline.service.changes.questions import open_questions
from northstar_pipeline.service.reading.lineage import visible_relationships
from northstar_pipeline.service.runs.building import Result

_WORTH_A_LOOK = (FindingKind.AMBIGUOUS_FORMAT, FindingKind.DUPLICATES, FindingKind.CASE_VARIANTS, FindingKind.OUTLIERS)


@dataclass(frozen=True)
class Highlights:
    """Sentences by dataset name, for those that the run built. `standing` names the others that have open warnings."""

    cleaned: dict[str, list[str]] = field(default_factory=dict)
    attention: dict[str, list[str]] = field(default_factory=dict)
    standing: list[str] = field(default_factory=list)
    questions: int = 0


def highlights(caller: Caller, results: Sequence[Result]) -> Highlights:
    warned = caller.catalog.alerts.datasets_with_open()
    unchanged = [result for result in results if result.outcome is Outcome.UNCHANGED]
    found = Highlights(standing=[r.name for r in unchanged if r.dataset and r.dataset.id in warned])
    built = [(result.name, result.dataset) for result in results if result.outcome is Outcome.BUILT and result.dataset]
    stopped = [r.dataset for r in results if r.dataset and r.dataset.failure and r.dataset.failure.questions]
    if not (built or stopped):
        return found
    view = caller.visibility()
    orphaned = [link for link in visible_relationships(caller, view) if link.orphans]
    for name, dataset in built:
        if cleaned := _cleaned(view.graph.inputs(dataset), dataset, caller.catalog.reports.report(dataset).changes):
            found.cleaned[name] = cleaned
        links = [finding.message for finding in relationship_findings(view.graph, dataset, orphaned)]
        if notes := [*_notes(caller, view, dataset), *links]:
            found.attention[name] = notes
    asking = [*(dataset for _, dataset in built), *stopped]
    return replace(found, questions=sum(len(open_questions(caller.catalog, view, dataset)) for dataset in asking))


def _cleaned(inputs: Sequence[Dataset], dataset: Dataset, changes: Sequence[ColumnCleaning]) -> list[str]:
    """Columns grouped by the type that they got. Those that keep their type were tidied."""
    before = {column for raw in inputs for column in raw.columns}
    types = {column.name: column.type for column in dataset.columns if column not in before}
    groups: dict[str, list[str]] = {}
    for change in changes:
        groups.setdefault(f"→ {types[change.column]}" if change.column in types else "tidied", []).append(change.column)
    return [f"{first_few(columns, 4)} {what}" for what, columns in groups.items()]


def _notes(caller: Caller, view: Visibility, dataset: Dataset) -> list[str]:
    catalog = caller.catalog
    findings = [f.message for f in own_findings(catalog, dataset) if f.kind in _WORTH_A_LOOK and dataset.source]
    if not view.sees_through(dataset):
        return findings
    state = dataset.load
    lost = [
        with_examples(
            f"{change.lost:,} of the values of {change.column} could not be read and became NULL.",
            change.lost_examples[:3],
        )
        for change in catalog.reports.report(dataset).changes
        if change.lost
    ]
    warnings = [alert.message for alert in catalog.alerts.open(dataset.id) if not alert.topic.startswith(Topic.JUNK)]
    loading = [*(f"Set aside. {lines}" for lines in state.set_aside), *state.notes] if state else []
    return [*loading, *lost, *warnings, *findings]
