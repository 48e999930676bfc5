"""Which datasets a run has to build."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path

from northstar_pipeline.catalog.graph import Graph
from northstar_pipeline.model.datasets import Dataset, Schedule, Status
from northstar_pipeline.model.errors import Label
from northstar_pipeline.model.hashing import hash_of
from northstar_pipeline.model.names import Ref
from northstar_pipeline.model.rules import RuleKind
from northstar_pipeline.model.source_settings import SourceSettings
from northstar_pipeline.refresh import kinds
from northstar_pipeline.refresh.job import RunOptions
from northstar_pipeline.refresh.status import blocking_input
from northstar_pipeline.workspace.workspace import Workspace

# These come back for as long as the query and its inputs stay the same.
_LASTING = (Label.SQL_ERROR, Label.UPSTREAM_CHANGE, Label.ALERT_RULE)


def select(
    workspace: Workspace,
    graph: Graph,
    options: RunOptions,
    roots: Collection[int] | None = None,
    skip: Collection[int] = (),
    also: Collection[int] = (),
) -> list[Dataset]:
    """What is stale among `roots` (by default, everything) and their descendants, `also`, and all that depends on that.

    A dataset that a rule blocks is tried again when a table that the rule reads is about to change.
    """
    chosen = _select(workspace, graph, options, roots, skip, also)
    ids = {dataset.id for dataset in chosen}
    retried = {d.id for d in graph if d.id not in ids and is_blocked_by_rule(d) and graph.watched(d) & ids}
    if not retried:
        return chosen
    return _select(workspace, graph, options, None if roots is None else {*roots, *retried}, skip, {*also, *retried})


def is_blocked_by_rule(dataset: Dataset) -> bool:
    return dataset.failure is not None and dataset.failure.label is Label.ALERT_RULE


def _select(
    workspace: Workspace,
    graph: Graph,
    options: RunOptions,
    roots: Collection[int] | None,
    skip: Collection[int],
    retried: Collection[int],
) -> list[Dataset]:
    within = (
        graph.by_id.keys()
        if roots is None
        else {*roots, *(d.id for d in graph.descendants(map(graph.by_id.__getitem__, roots)))}
    )
    chosen: dict[int, Dataset] = {}
    interrupted = workspace.catalog.reports.being_published()

    def as_if_refreshed(reader: Dataset, ref: Ref) -> Dataset | None:
        source = graph.resolve(reader, ref)
        return replace(source, status=Status.OK) if source and source.id in chosen else source

    for dataset in graph.ordered:
        if dataset.id not in within or dataset.id in skip or not kinds.of(dataset).is_built:
            continue
        inputs = graph.inputs(dataset)
        if blocking_input(dataset, as_if_refreshed) and not builds_on_last_good_data(dataset, inputs):
            continue
        follows = dataset.id in retried or any(source.id in chosen for source in inputs)
        if follows or dataset.id in interrupted or _needs_work(workspace, graph, dataset, options):
            chosen[dataset.id] = dataset
    return list(chosen.values())


def builds_on_last_good_data(dataset: Dataset, inputs: Collection[Dataset]) -> bool:
    """A version that a user just applied is built even while an input is failing."""
    return bool(dataset.pending) and len(inputs) == len(dataset.refs) and all(source.active for source in inputs)


def is_stale(dataset: Dataset, inputs: Mapping[str, str]) -> bool:
    stamp = dataset.published.stamp if dataset.published else None
    return stamp is None or (stamp.version, stamp.inputs) != (dataset.head, inputs)


def input_stamps(dataset: Dataset, inputs: Collection[Dataset]) -> dict[str, str]:
    """Return each input's stamp id. `inputs` are in the order of the dataset's refs."""
    return {str(ref): source.stamp_id for ref, source in zip(dataset.refs, inputs, strict=True)}


def lagging(graph: Graph) -> set[int]:
    """What no failure marks and yet is not current, because a run was stopped or has not reached it."""
    found: set[int] = set()
    for dataset in graph.ordered:
        inputs = graph.inputs(dataset)
        if dataset.status is not Status.OK or not dataset.published or len(inputs) != len(dataset.refs):
            continue
        if is_stale(dataset, input_stamps(dataset, inputs)) or any(source.id in found for source in inputs):
            found.add(dataset.id)
    return found


def attempt_key(workspace: Workspace, dataset: Dataset, inputs: Mapping[str, str]) -> str:
    """All that decides whether a query fails."""
    settings = workspace.settings
    source = settings.sources.get(dataset.source or "")
    engines = (settings.limits, settings.lake, settings.spark)
    facts = (dataset.head, sorted(inputs.items()), dataset.rules, dataset.declared, settings.cleaning, engines, source)
    return hash_of((facts, _watched_state(workspace, dataset)))


def _watched_state(workspace: Workspace, dataset: Dataset) -> list[tuple[int, str, int | None]]:
    if not any(rule.tables for rule in dataset.rules):
        return []
    graph = workspace.catalog.graph()
    return [(id_, graph.by_id[id_].stamp_id, graph.by_id[id_].head) for id_ in sorted(graph.watched(dataset))]


def would_fail_again(workspace: Workspace, dataset: Dataset, inputs: Mapping[str, str]) -> bool:
    """Whether it failed for a lasting cause, and nothing that decides it has changed since."""
    failure = dataset.failure
    if failure is None or failure.label not in _LASTING or kinds.of(dataset).reads_files(dataset):
        return False
    return failure.attempt == attempt_key(workspace, dataset, inputs)


def source_schedule(source: SourceSettings) -> Schedule | None:
    """Return a source's schedule. By default, files have none, since they are watched, and the rest are read daily."""
    if source.schedule is None and source.is_files:
        return None
    return Schedule(source.schedule or Schedule().cron, source.timezone)


def schedule_of(graph: Graph, dataset: Dataset) -> Schedule | None:
    """The user's schedule, or a daily one where nothing else would keep the table current or watch its age."""
    needs_one = goes_by_time(graph, dataset) or watches_age(dataset)
    return dataset.schedule or (Schedule() if needs_one else None)


def goes_by_time(graph: Graph, dataset: Dataset) -> bool:
    """Whether time alone calls for a build. A view stays current by itself, but its rules and joins need checking."""
    has_joins = dataset.published is not None and dataset.published.joins != ()
    return (not dataset.view or bool(dataset.rules) or has_joins) and graph.changes_by_itself(dataset)


def watches_age(dataset: Dataset) -> bool:
    return any(rule.kind is RuleKind.FRESHNESS for rule in dataset.rules)


def is_sourceless(dataset: Dataset) -> bool:
    """Whether the table that it is loaded from has left its source."""
    return kinds.of(dataset).reads_source and dataset.status is Status.OUTDATED


def _needs_work(workspace: Workspace, graph: Graph, dataset: Dataset, options: RunOptions) -> bool:
    if is_sourceless(dataset):
        return False
    if _lost_its_files(dataset):
        return True
    if dataset.id in options.force or (dataset.id in options.accept and dataset.failure):
        return True
    if options.due and (goes_by_time(graph, dataset) or watches_age(dataset)):
        return True
    inputs = input_stamps(dataset, graph.inputs(dataset))
    if dataset.status is Status.OK:
        return is_stale(dataset, inputs) or kinds.of(dataset).source_changed(workspace, dataset, due=options.due)
    return not would_fail_again(workspace, dataset, inputs)


def _lost_its_files(dataset: Dataset) -> bool:
    """Whether its metadata file is gone. Only a local disk is looked at, where it costs next to nothing."""
    location = (dataset.published and dataset.published.metadata_location) or ""
    path = Path(location.removeprefix("file://"))
    return path.is_absolute() and not path.exists()
