"""Planning a change in the background, and showing its plan."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from fastapi import APIRouter
from starlette.responses import Response

from northstar_pipeline.access.visibility import require_editor
from northstar_pipeline.model.errors import SettingsError
from northstar_pipeline.model.names import LAKE
from northstar_pipeline.model.plans import Plan, PreferredSide
from northstar_pipeline.service.admin import warehouses
from northstar_pipeline.service.caller import Caller
from northstar_pipeline.service.changes import pending, plans, repairs, rollbacks
from northstar_pipeline.service.reading import browsing, sql_diffs
from northstar_pipeline.web.forms import Form
from northstar_pipeline.web.job_results import JobResult
from northstar_pipeline.web.pages.dataset import tab
from northstar_pipeline.web.previews import Preview, preview_of
from northstar_pipeline.web.request import Serial, Visit, Visiting

router = APIRouter()

_NO_QUERY = "Write a query first."


@dataclass(frozen=True)
class NewQuery(JobResult):
    warehouse: str
    typed: dict[str, str]
    preview: Preview | None = None

    def show(self, visit: Visit) -> Response:
        return visit.page(
            "new_sql.html",
            preview=self.preview,
            earlier=self.typed,
            warehouse=self.warehouse,
            warehouses=list(warehouses.list_warehouses(visit.caller)),
            tables=browsing.readable_tables(visit.caller, self.warehouse),
        )


@dataclass(frozen=True)
class EditedQuery(JobResult):
    """The SQL tab. It holds the user's text, or else the proposal, or else the newest version.

    `opened` is the version that the text was begun from. Nothing can be applied while there is a newer one.
    """

    name: str
    preview: Preview | None = None
    sql: str | None = None
    waived: tuple[str, ...] = ()
    opened: int | None = None

    def show(self, visit: Visit) -> Response:
        proposal = self.preview.plan.steps[0].definition if self.preview else None
        compared = sql_diffs.compare_versions(visit.caller, self.name, old=self.opened)
        newest = compared.new
        overtaken = compared if self.opened and newest != compared.old else None
        return tab(
            visit,
            self.name,
            "sql",
            preview=None if overtaken else self.preview,
            proposal=proposal,
            text=self.sql or (proposal and proposal.written) or (newest and newest.sql),
            newest=newest,
            waived=self.waived,
            overtaken=overtaken,
        )


@dataclass(frozen=True)
class PlanReview(JobResult):
    title: str
    back: str
    preview: Preview

    def show(self, visit: Visit) -> Response:
        return visit.page("plan.html", title=self.title, preview=self.preview, back=self.back)


@router.get("/new/sql")
def new_query(visit: Visiting, warehouse: str = LAKE) -> Response:
    require_editor(visit.caller.user)
    return NewQuery(warehouse, {}).show(visit)


@router.post("/new/sql")
def preview_new(visit: Visiting) -> Response:
    form = visit.form
    warehouse = form.text("warehouse") or LAKE
    plan = partial(
        plans.plan_create,
        name=f"{warehouse}.{dataset_name(form)}",
        sql=form.required("sql", _NO_QUERY),
        view=form.text("form") == "view",
        schedule=form.schedule(),
        target=form.text("target") or None,
    )
    typed = form.typed
    return visit.start("Trying the query", lambda caller: NewQuery(warehouse, typed, preview_of(caller, plan(caller))))


@router.get("/datasets/{name}/sql")
def editor(visit: Visiting, name: str) -> Response:
    return EditedQuery(name).show(visit)


@router.post("/datasets/{name}/sql")
def preview_edit(visit: Visiting, name: str) -> Response:
    sql, waived = visit.form.required("sql", _NO_QUERY), visit.form.chosen("allow_loss")
    plan = partial(plans.plan_edit, name=name, sql=sql, allow_loss=waived)
    edit = EditedQuery(name, sql=sql, waived=tuple(waived), opened=visit.form.number("opened"))
    return _propose(visit, "Trying the query", plan, edit)


@router.post("/datasets/{name}/ask")
def ask_for_edit(visit: Visiting, name: str) -> Response:
    plan = partial(plans.plan_edit, name=name, ask=visit.form.required("text", "Say what should change."))
    return _propose(visit, "Asking the model", plan, EditedQuery(name))


@router.post("/datasets/{name}/repair")
def repair(visit: Visiting, name: str) -> Response:
    return _propose(visit, f"Repairing {name}", partial(repairs.plan_repair, name=name), EditedQuery(name))


@router.post("/datasets/{name}/clean")
def clean(visit: Visiting, name: str) -> Response:
    plan = partial(repairs.plan_clean, name=name, rules_only=visit.form.flag("rules"))
    return _propose(visit, f"Cleaning {name} afresh", plan, EditedQuery(name))


@router.post("/datasets/{name}/versions/{number}/restore")
def restore(visit: Visiting, name: str, number: Serial) -> Response:
    return _review(visit, f"Restore version {number} of {name}", partial(plans.plan_restore, name=name, number=number))


@router.post("/datasets/{name}/history/{number}/rollback")
def roll_back(visit: Visiting, name: str, number: Serial) -> Response:
    plan = partial(rollbacks.plan_rollback, name=name, number=number)
    return _review(visit, f"Roll {name} back to publication {number}", plan)


@router.post("/datasets/{name}/drop")
def drop(visit: Visiting, name: str) -> Response:
    return _review(visit, f"Drop {name}", partial(plans.plan_drop, name=name))


@router.post("/datasets/{name}/replicate")
def replicate(visit: Visiting, name: str) -> Response:
    warehouse, target = visit.form.text("warehouse"), visit.form.text("target") or None
    plan = partial(plans.plan_replicate, name=name, warehouse=warehouse, target=target)
    return _review(visit, f"Deliver {name} to {warehouse}", plan)


@router.post("/pending")
def pending_files(visit: Visiting) -> Response:
    keep = visit.form.one_of("keep", list(PreferredSide)) if visit.form.flag("keep") else None
    return _review(visit, "Pending changes in sql/", partial(pending.plan_files, keep=keep))


def dataset_name(form: Form) -> str:
    layer = form.text("layer")
    name = form.required("name", "Give the dataset a name.").removeprefix(f"{layer}.")
    if "." in name:
        raise SettingsError(f"A name has no dot. Choose the layer beside it, and write {name.rpartition('.')[2]}.")
    return f"{layer}.{name}"


def _propose(visit: Visit, title: str, plan: Callable[[Caller], Plan], edit: EditedQuery) -> Response:
    def work(caller: Caller) -> EditedQuery:
        preview = preview_of(caller, plan(caller))
        return replace(edit, preview=preview, opened=edit.opened or preview.plan.steps[0].dataset.head)

    return visit.start(title, work)


def _review(visit: Visit, title: str, plan: Callable[[Caller], Plan]) -> Response:
    back = visit.back
    return visit.start(title, lambda caller: PlanReview(title, back, preview_of(caller, plan(caller))))
