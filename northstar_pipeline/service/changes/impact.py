"""What a change would do to the datasets downstream, and to who sees them."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace

from northstar_pipeline.access.teams import Teams
from northstar_pipeline.access.visibility import Visibility
from northstar_pipeline.catalog.graph import Graph
from northstar_pipeline.model.datasets import Dataset, Kind
from northstar_pipeline.model.hashing import hash_of
from northstar_pipeline.model.names import Ref
from northstar_pipeline.model.people import Grant
from northstar_pipeline.model.plans import AccessLoss, Action, Step
from northstar_pipeline.model.remedies import Remedy
from northstar_pipeline.queries.definition import accepted_inputs, upstream_changes
from northstar_pipeline.refresh import kinds
from northstar_pipeline.workspace.workspace import Workspace


def basis(graph: Graph, planned: Dataset, action: Action = Action.EDIT) -> str:
    """Identifies what a step was planned against: the dataset's version and settings, and its inputs' columns."""
    current = graph.by_name.get(planned.name)
    own = current and (current.id, current.head, current.schedule, current.rules, current.declared)
    inputs = [(source.id, source.head, source.columns) for source in graph.inputs(planned)]
    readers = sorted(reader.id for reader in graph.dependents(planned)) if action is Action.DROP else []
    head = current and action is Action.ROLLBACK and current.stamp_id
    return hash_of((own, inputs, readers, *([head] if head else [])))


def of_change(workspace: Workspace, view: Visibility, graph: Graph, step: Step) -> Step:
    dataset = step.dataset
    old, new = ({column.name: column.type for column in columns} for columns in (dataset.columns, step.columns))
    removed = tuple(name for name in old if name not in new)
    retyped = tuple(name for name in new if old.get(name, new[name]) != new[name])
    broken = _readers(workspace, graph, dataset, removed)
    warnings = [
        f"{view.name(reader)} stops with an upstream change until " + Remedy.REPAIR(view.name(reader)) + " accepts "
        f"this: {changes[0]}."
        for reader in (graph.dependents(dataset) if step.columns != dataset.columns else ())
        if view.sees(reader) and reader not in broken and (changes := _upstream_changes(workspace, graph, reader, step))
    ]
    return replace(
        step,
        added=tuple(name for name in new if name not in old),
        removed=removed,
        retyped=retyped,
        rebuilds=view.names(graph.descendants([dataset])),
        breaks=view.names(broken),
        warnings=(*step.warnings, *warnings),
    )


def lost_settings(before: Dataset, after: Dataset) -> list[str]:
    """Tell which settings an edit removes, as pasting a query over a file in sql/ does."""
    lost = [f"The alert rule “{rule.label}” is removed." for rule in before.rules if rule not in after.rules]
    lost += ["The contract is removed."] if before.declared.contract and not after.declared.contract else []
    return lost + (
        [f"The schedule {before.schedule.cron} is removed."] if before.schedule and not after.schedule else []
    )


def of_drop(view: Visibility, graph: Graph, dataset: Dataset) -> Step:
    downstream = view.names(graph.descendants([dataset]))
    warnings = [f"{', '.join(downstream)} will be outdated. Tables keep their last data."] if downstream else []
    if dataset.version:
        warnings.append(f"Its {'' if dataset.view else 'data and its '}versions are deleted.")
    if dataset.published and dataset.published.snapshot_id:
        warnings.append("Its history is deleted, also where a tag names it.")
    if warning := kinds.of(dataset).drop_warning(dataset):
        warnings.append(warning)
    removed = tuple(column.name for column in dataset.columns)
    breaks = view.names(graph.dependents(dataset))
    return Step(Action.DROP, dataset, removed=removed, rebuilds=downstream, breaks=breaks, warnings=tuple(warnings))


def without_mended_breaks(view: Visibility, steps: Sequence[Step]) -> list[Step]:
    """A dependent that gets a new version in the same plan was validated on the new columns, or it is dropped too."""
    mended = {view.name(s.dataset) for s in steps if s.valid and (s.definition or s.action is Action.DROP)}
    return [replace(step, breaks=tuple(name for name in step.breaks if name not in mended)) for step in steps]


class TeamForecast:
    """Follows the teams through the steps of one plan."""

    def __init__(self, view: Visibility) -> None:
        self._view = view
        self._grants = list(view.grants)

    def add(self, graph: Graph, step: Step) -> Step:
        if not (self._grants or self._view.user.teams):
            return step
        dataset, teams, warnings = step.dataset, Teams(graph, self._grants), step.warnings
        if step.action is Action.CREATE:
            for team in teams.inherited(dataset, self._view.user.teams):
                teams.give(Grant(dataset.id, team))
            if not teams.of(dataset):
                warnings += (
                    "No team sees all of its inputs, so only admins will see it, until one gives it to a team.",
                )
        lost = defaultdict(list)
        for grant in teams.narrow():
            lost[grant.dataset_id].append(grant.team)
        if step.action is Action.EDIT and dataset.kind is Kind.QUERY:
            warnings += tuple(
                f"The team {grant.team} will see the new data, though it cannot see all of the inputs: "
                f"{grant.granted_by} gave it this dataset."
                for grant in teams.grants(dataset)
                if grant.past
            )
        self._grants = [grant for found in graph for grant in teams.grants(found)]
        losses = [
            AccessLoss(self._view.name(graph.by_id[id_]), tuple(sorted(names)))
            for id_, names in lost.items()
            if self._view.sees(graph.by_id[id_])
        ]
        return replace(step, loses_access=tuple(losses), warnings=warnings)


def _upstream_changes(workspace: Workspace, graph: Graph, reader: Dataset, step: Step) -> list[str]:
    """What the step's columns would change for the reader, whose other inputs are taken as it accepted them."""
    definition = workspace.catalog.versions.head(reader) if reader.id > 0 and reader.kind is Kind.QUERY else None
    if definition is None:
        return []
    inputs = accepted_inputs(definition) | dict.fromkeys(_refs_to(graph, reader, step.dataset), step.columns)
    return upstream_changes(definition, workspace.warehouse(reader.name.warehouse).dialect, inputs)


def _refs_to(graph: Graph, reader: Dataset, dataset: Dataset) -> list[Ref]:
    return [ref for ref in reader.refs if (found := graph.resolve(reader, ref)) and found.id == dataset.id]


def _readers(workspace: Workspace, graph: Graph, dataset: Dataset, columns: Collection[str]) -> list[Dataset]:
    """The dependents whose own query reads one of the columns, in any clause."""

    def reads_one(reader: Dataset) -> bool:
        definition = workspace.catalog.versions.head(reader) if reader.id > 0 else None
        refs = map(str, _refs_to(graph, reader, dataset))
        return definition is not None and any(name in definition.reads.get(ref, {}) for ref in refs for name in columns)

    return [reader for reader in graph.dependents(dataset) if reads_one(reader)] if columns else []
