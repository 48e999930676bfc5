"""Plans that create, edit, restore, replicate and drop one dataset."""

from collections.abc import Sequence
from dataclasses import replace

from northstar_pipeline.access.visibility import require_admin, require_editor
from northstar_pipeline.model.checks import Problem
from northstar_pipeline.model.datasets import Dataset, Kind, Schedule
from northstar_pipeline.model.errors import DependencyError
from northstar_pipeline.model.names import LAKE, DatasetName
from northstar_pipeline.model.plans import Action, Plan, Step
from northstar_pipeline.model.remedies import Remedy
from northstar_pipeline.service.caller import Caller
from northstar_pipeline.service.changes import asking, impact
from northstar_pipeline.service.changes.planner import Planner
from northstar_pipeline.service.changes.requests import Request
from northstar_pipeline.service.changes.targets import parse_target
from northstar_pipeline.workspace import mirror, sql_files


def plan_create(
    caller: Caller,
    name: str,
    *,
    sql: str | None = None,
    ask: str | None = None,
    view: bool = False,
    schedule: Schedule | None = None,
    target: str | None = None,
) -> Plan:
    """From `sql`, which may open with the settings of a file in sql/, or from the words in `ask`."""
    require_editor(caller.user)
    file = sql_files.parse(sql or "")
    file = replace(file, view=view or file.view, schedule=schedule or file.schedule, target=target or file.target)
    request = replace(Request.of_file(DatasetName.parse(name, caller.project), file), must_be_new=True)
    return single(caller, asking.ask_for_query(caller, request, ask) if ask else Planner(caller).plan(request))


def plan_edit(
    caller: Caller,
    name: str,
    *,
    sql: str | None = None,
    ask: str | None = None,
    allow_loss: Sequence[str] = (),
    view: bool | None = None,
    schedule: Schedule | None = None,
    target: str | None = None,
) -> Plan:
    """Settings that are not given stay as they are. A waiver lasts until it is taken out of the file in sql/."""
    planner = Planner(caller)
    dataset = planner.view.find_to_change(name)
    file, head = sql_files.parse(sql or ""), caller.catalog.versions.head(dataset)
    request = Request.to_edit(
        dataset, file.sql, tuple(sorted({*allow_loss, *file.waivers, *(head.waivers if head else ())}))
    )
    request = replace(
        request,
        view=(file.view or request.view) if view is None else view,
        schedule=schedule or file.schedule or request.schedule,
        target=target or file.target or request.target,
        rules=file.rules or request.rules,
        declared=request.declared | file.declared,
    )
    if not ask:
        return single(caller, planner.plan(request))
    return single(caller, asking.ask_for_query(caller, request, ask, current_sql=asking.readable_sql(caller, dataset)))


def plan_restore(caller: Caller, name: str, number: int) -> Plan:
    planner = Planner(caller)
    dataset = planner.view.find_to_change(name)
    version = caller.catalog.versions.get(dataset, number)
    definition = version.definition
    if not planner.view.sees_version(dataset, version):
        raise DependencyError(f"Version {number} reads data that you cannot see. Ask an admin to restore it.")
    request = Request.to_edit(dataset, definition.sql, definition.waivers).written_as(definition)
    return single(caller, planner.plan(replace(request, usage=None, note=f"Restored from version {number}.")))


def plan_drop(caller: Caller, name: str) -> Plan:
    planner = Planner(caller)
    return Plan((planner.drop(planner.view.find(name)),))


def plan_replicate(caller: Caller, name: str, warehouse: str, target: str | None = None) -> Plan:
    require_admin(caller.user, "deliver tables to a warehouse")
    view = caller.visibility()
    original, remote = view.find(name), caller.workspace.remote(warehouse)
    copy_name = replace(original.name, warehouse=warehouse)
    replica = Dataset(
        -1, copy_name, Kind.REPLICA, target=parse_target(remote, copy_name, target), refs=(original.name.ref,)
    )
    columns = tuple(column for column in original.columns if not column.is_bookkeeping)
    if original.name.warehouse != LAKE or original.view:
        problems = [Problem("inputs", f"{original.name} is not a table in the lake. Replicate one that is.")]
    elif not original.active:
        problems = [Problem("active", f"{original.name} is not active. See " + Remedy.SHOW(original.name) + ".")]
    elif copy_name in view.graph.by_name:
        problems = [Problem("name", f"{copy_name} exists. Drop it first to deliver the table somewhere else.")]
    else:
        problems = remote.check_delivery(columns) + remote.check_rights(replica, [])
    step = Step(
        Action.CREATE,
        replica,
        impact.basis(view.graph, replica),
        problems=tuple(problems),
        columns=columns,
        added=tuple(column.name for column in columns),
        rebuilds=view.names(view.graph.with_datasets([replica]).descendants([replica])),
    )
    return Plan((step,))


def single(caller: Caller, step: Step) -> Plan:
    """The plan of one change, with a warning where the dataset's file holds another that is not applied."""
    dataset = step.dataset
    if step.valid and step.definition:
        current = caller.catalog.datasets.get(dataset.id) if dataset.id > 0 else dataset
        same = mirror.on_disk(caller.workspace, current) == mirror.digest(mirror.file_of(dataset, step.definition))
        if mirror.holds_an_edit(caller.workspace, current) and not same:
            path = caller.workspace.sql_path(dataset)
            warning = f"{path} holds another change. It is kept, and `plan` will show a conflict."
            step = replace(step, warnings=(*step.warnings, warning))
    return Plan((step,))
