"""Running the workspace, and refreshing chosen datasets."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

from northstar_pipeline.access.visibility import Visibility, require_editor
from northstar_pipeline.catalog.graph import Graph
from northstar_pipeline.model.datasets import Dataset, Failure, Outcome
from northstar_pipeline.model.errors import Label, NorthstarError
from northstar_pipeline.model.names import LAKE
from northstar_pipeline.model.plans import Step
from northstar_pipeline.model.remedies import joined
from northstar_pipeline.model.secrets import redact
from northstar_pipeline.refresh import kinds
from northstar_pipeline.refresh.discovery import Discovery, discover
from northstar_pipeline.refresh.job import RunOptions
from northstar_pipeline.refresh.record import catch_up
from northstar_pipeline.service.caller import Caller
from northstar_pipeline.service.changes.edited_files import edited_files
from northstar_pipeline.service.runs.building import Result, build, results


@dataclass(frozen=True)
class RunReport:
    """How a run came out. `problems` belong to a source or a warehouse, by its name, and not to one dataset."""

    results: list[Result]
    problems: list[tuple[str, Failure]] = field(default_factory=list)
    passed_over: dict[str, tuple[str, ...]] = field(default_factory=dict)
    pending_files: int = 0

    @property
    def ok(self) -> bool:
        return not self.problems and all(result.ok for result in self.results)


def run(caller: Caller, *, apply: bool = False, accept: Sequence[str] = ()) -> RunReport:
    """Loads what changed in every source, and refreshes all that depends on it."""
    require_editor(caller.user)
    found = discover(caller.workspace)
    view = caller.visibility()
    _look_at_warehouses(caller, list(view.graph), found)
    build(caller, RunOptions(accept=_accepted(caller, view, accept)), skip=found.refused)
    refused = _apply_files(caller) if apply else []
    after = caller.visibility()
    return _report(caller, _merged(results(after, view.graph), refused), found, len(edited_files(caller, after)))


def refresh(caller: Caller, names: Sequence[str], *, force: bool = False, accept: Sequence[str] = ()) -> RunReport:
    """Only these, and their dependents."""
    require_editor(caller.user)
    view = caller.visibility()
    chosen = [view.find(name) for name in names]
    sources = {dataset.source or "" for dataset in chosen if kinds.of(dataset).reads_source}
    found = discover(caller.workspace, sources) if sources else Discovery()
    externals = [source for d in chosen for source in view.graph.ancestors(d) if not kinds.of(source).is_built]
    _look_at_warehouses(caller, [*externals, *chosen, *view.graph.descendants(chosen)], found)
    ids = frozenset(dataset.id for dataset in chosen) & caller.catalog.graph().by_id.keys()
    build(
        caller,
        RunOptions(ids if force else frozenset(), _accepted(caller, view, accept, force=force)),
        ids,
        found.refused,
    )
    after = caller.visibility()
    return _report(caller, results(after, view.graph, _with_descendants(after.graph, chosen)), found)


def _with_descendants(graph: Graph, datasets: Collection[Dataset]) -> set[int]:
    return {dataset.id for dataset in (*datasets, *graph.descendants(datasets))}


def _accepted(caller: Caller, view: Visibility, names: Sequence[str], *, force: bool = False) -> frozenset[int]:
    """Return the ids of the accepted datasets. A raw table's name also stands for its cleaned one."""
    accepted = []
    for name in names:
        dataset = view.find_to_change(name if "." in name else f"raw.{name}")
        cleaned = [reader for reader in view.graph.descendants([dataset]) if reader.source and dataset.source]
        held = [reader for reader in cleaned if reader.failure and reader.failure.held]
        accepted += held if held and not (dataset.failure or force) else [dataset, *cleaned]
    for dataset in accepted:
        caller.record("accept", dataset.name.in_full())
    return frozenset(dataset.id for dataset in accepted)


def _look_at_warehouses(caller: Caller, datasets: Collection[Dataset], found: Discovery) -> None:
    """Notice an external table that changed, a built one that was dropped, and one that a killed build left."""
    unreachable: set[str] = set()
    for dataset in datasets:
        warehouse = dataset.name.warehouse
        if warehouse == LAKE or warehouse in unreachable or dataset.published is None:
            continue
        try:
            if not kinds.of(dataset).is_built:
                kinds.of(dataset).observe(caller.workspace, dataset)
            else:
                with caller.catalog.lock_dataset(dataset.id):
                    catch_up(caller.workspace, caller.catalog.datasets.get(dataset.id))
        except NorthstarError as error:
            problem = (warehouse, Failure(error.label, redact(str(error))))
            # The same fault twice is the account's, and more refused logins could lock it.
            if error.label is Label.PLATFORM_ERROR or problem in found.problems:
                unreachable.add(warehouse)
            if problem not in found.problems:
                found.problems.append(problem)


def _apply_files(caller: Caller) -> list[Result]:
    """Returns the files that were refused."""
    if not edited_files(caller, caller.visibility()):
        return []
    from northstar_pipeline.service.changes.applying import apply_valid_steps
    from northstar_pipeline.service.changes.pending import plan_for_run

    pending = plan_for_run(caller)
    apply_valid_steps(caller, pending)
    return [_refusal(step, caller.project) for step in pending.steps if not step.valid]


def _refusal(step: Step, project: str) -> Result:
    waits = all(problem.check == "active" for problem in step.problems)
    cause = next((label for label in Label if label == step.problems[0].check), Label.SQL_ERROR)
    outcome, label = (Outcome.SKIPPED, Label.DEPENDENCY) if waits else (Outcome.FAILED, cause)
    message = joined(problem.detail for problem in step.problems)
    if statements := [problem.statement for problem in step.problems if problem.statement]:
        message += f" An administrator can run: {' '.join(statements)}"
    return Result(step.dataset.name.seen_from(project), outcome, message, label)


def _merged(built: list[Result], refused: list[Result]) -> list[Result]:
    """A refused file stands in for its dataset, unless that has a failure of its own to tell."""
    by_name = {result.name: result for result in built}
    for result in refused:
        known = by_name.get(result.name)
        if known is None or known.ok:
            by_name[result.name] = replace(result, dataset=known.dataset if known else None)
    return list(by_name.values())


def _report(caller: Caller, found: list[Result], discovery: Discovery, pending_files: int = 0) -> RunReport:
    """Make the report. Only admins hear of sources, whose files' names may tell of tables that others cannot see."""
    if not caller.user.is_admin:
        return RunReport(found, pending_files=pending_files)
    return RunReport(found, discovery.problems, discovery.passed_over, pending_files)
