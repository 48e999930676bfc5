"""The plan for the pending changes in sql/."""

from dataclasses import replace
from pathlib import Path

from northstar_pipeline.access.visibility import require_editor
from northstar_pipeline.model.checks import Problem
from northstar_pipeline.model.datasets import Dataset, Kind
from northstar_pipeline.model.errors import SqlError
from northstar_pipeline.model.names import LAKE, DatasetName, Layer
from northstar_pipeline.model.plans import Action, Plan, PreferredSide, Step
from northstar_pipeline.model.remedies import Remedy
from northstar_pipeline.service.caller import Caller
from northstar_pipeline.service.changes import impact
from northstar_pipeline.service.changes.checkouts import files_of_checkout
from northstar_pipeline.service.changes.edited_files import EditedFile, edited_files
from northstar_pipeline.service.changes.planner import Planner
from northstar_pipeline.service.changes.requests import Request
from northstar_pipeline.workspace import mirror, sql_files
from northstar_pipeline.workspace.mirror import FileState

_DROP_WAITS = Problem("drop", "Nothing is dropped while another file is refused. Correct that one first.")
_QUOTING_NO_QUERY = ("active", "fixed", "kind", "layer", "name", "permission", "schedule", "target", "view", "waiver")


def plan_files(caller: Caller, *, keep: PreferredSide | None = None, checkout: Path | None = None) -> Plan:
    """Plan the pending changes. With `checkout`, they are those in that folder's sql/, and cannot be applied."""
    return plan_with(Planner(caller, checkout=checkout), keep=keep, checkout=checkout)


def plan_for_run(caller: Caller) -> Plan:
    """Plan what `run --apply` applies. New datasets alone are not tried, since their build does that and harms none."""
    edits = any(f.dataset and f.state is not FileState.DELETED for f in edited_files(caller, caller.visibility()))
    return plan_with(Planner(caller, trial=edits), drops=False)


def plan_with(
    planner: Planner, *, drops: bool = True, keep: PreferredSide | None = None, checkout: Path | None = None
) -> Plan:
    caller, view = planner.caller, planner.view
    require_editor(caller.user)
    steps, requests, deleted = [], {}, []
    for file in files_of_checkout(caller, view, checkout, planner.macros) if checkout else edited_files(caller, view):
        if file.state is FileState.DELETED and file.dataset:
            deleted.append(file.dataset)
        elif file.state is FileState.CONFLICT and file.dataset and keep is not PreferredSide.FILE:
            steps.append(_conflict(planner, file.dataset, file.path, keep))
        else:
            try:
                requests[file.path] = _request(caller, file, checkout or caller.workspace.root)
            except SqlError as error:
                steps.append(_unreadable(caller, file, error))
    paths = {request.name: path for path, request in requests.items()}
    planned = [_as_seen(caller, step) for step in planner.plan_all(list(requests.values()))]
    steps += [_naming_its_file(step, paths[step.dataset.name]) for step in planned]
    if drops:
        downstream_first = [dataset for dataset in reversed(planner.view.graph.ordered) if dataset in deleted]
        # A renamed file is a new one and a deleted one, and the old table must outlive a mistake in the new.
        waiting = () if all(step.valid for step in steps) else (_DROP_WAITS,)
        steps += [
            replace(planner.drop(dataset), problems=waiting, file_digest=caller.catalog.mirrors.of(dataset).digest)
            for dataset in downstream_first
        ]
    return Plan(tuple(impact.without_mended_breaks(view, steps)))


def _request(caller: Caller, file: EditedFile, root: Path) -> Request:
    name = sql_files.name_at(file.path)
    if (first := sql_files.locate(root, name)) != file.path:
        raise SqlError(f"{file.path} and {first} would both be {name}. Rename or remove one.")
    content = sql_files.read(root, file.path)
    request = replace(Request.of_file(name, content), file_digest=mirror.digest(content))
    held = file.dataset and caller.catalog.mirrors.of(file.dataset).held
    return request.written_as(held) if held and held.sql.strip() == content.sql else request


def _conflict(planner: Planner, dataset: Dataset, path: Path, keep: PreferredSide | None) -> Step:
    step = planner.configure(dataset)
    if keep is PreferredSide.CATALOG:
        found = mirror.on_disk(planner.caller.workspace, dataset)
        return replace(step, file_digest=found, warnings=(f"{path} is overwritten with version {dataset.head}.",))
    message = (
        f"{path} was edited, and {dataset.name} also changed since the file was written. Compare the file with "
        + Remedy.SHOW(dataset.name)
        + ", then run "
        + Remedy.KEEP("file")
        + " or "
        + Remedy.KEEP("catalog")
        + "."
    )
    return replace(step, action=Action.EDIT, problems=(Problem("conflict", message),))


def _unreadable(caller: Caller, file: EditedFile, error: SqlError) -> Step:
    problems = (Problem("file", str(error)),)
    if file.dataset:
        return Step(Action.EDIT, caller.visibility().with_rules_as_seen(file.dataset), problems=problems)
    name = DatasetName(caller.project, LAKE, Layer.RESULTS, file.path.stem)
    return Step(Action.CREATE, Dataset(0, name, Kind.QUERY), problems=problems)


def _as_seen(caller: Caller, step: Step) -> Step:
    """Withhold a query that did not get as far as running. Someone else may have written it, on hidden tables."""
    if step.valid or step.columns or caller.user.is_admin:
        return step
    withheld = (
        "It is not a query that runs on the datasets that you can see. An admin's " + Remedy.PLAN() + " says why, "
        "and so does a preview of the query with " + Remedy.CREATE() + " or " + Remedy.EDIT() + "."
    )
    problems = [p if p.check in _QUOTING_NO_QUERY else Problem(p.check, withheld) for p in step.problems]
    return replace(step, definition=None, problems=tuple(dict.fromkeys(problems)))


def _naming_its_file(step: Step, path: Path) -> Step:
    return replace(step, problems=tuple(replace(p, message=f"{path}: " + p.message) for p in step.problems))
