"""Planning and applying a rollback, which publishes an earlier publication's rows again."""

from dataclasses import replace

from northstar_pipeline.access.visibility import Visibility, require_admin
from northstar_pipeline.model.checks import Problem
from northstar_pipeline.model.datasets import Dataset
from northstar_pipeline.model.plans import Action, Plan, Step
from northstar_pipeline.model.publications import Publication
from northstar_pipeline.model.remedies import Remedy
from northstar_pipeline.refresh import kinds
from northstar_pipeline.refresh.job import Goal, Job, Run
from northstar_pipeline.refresh.pipeline import roll_back
from northstar_pipeline.service.caller import Caller
from northstar_pipeline.service.changes import impact
from northstar_pipeline.service.changes.configuring import hidden_rule
from northstar_pipeline.service.changes.forecast import Forecast
from northstar_pipeline.service.changes.planned_rules import PlannedRules
from northstar_pipeline.service.changes.steps import planned
from northstar_pipeline.service.reading.past import past_rights, why_unreadable


def plan_rollback(caller: Caller, name: str, number: int) -> Plan:
    view, workspace = caller.visibility(), caller.workspace
    dataset = view.find_to_change(name)
    if not kinds.of(dataset).has_query:
        require_admin(caller.user, "roll back loads")
    publication = caller.catalog.publications.get(dataset, number)
    seen = view.with_rules_as_seen(dataset)
    step = Step(Action.ROLLBACK, seen, impact.basis(view.graph, dataset, Action.ROLLBACK), restores=number)
    if refusal := _why_not(caller, view, dataset, publication) or (seen != dataset and hidden_rule(dataset)):
        return Plan((replace(step, problems=(Problem("rollback", refusal),)),))
    job = Job(Run(workspace), dataset, workspace.inputs(dataset, dataset.refs), goal=Goal.PLAN, restores=publication)
    step, candidate = planned(job, step)
    forecast = Forecast(workspace, view)
    if candidate:
        forecast.add(candidate)
    lasts = "its source changes" if kinds.of(dataset).reads_source else "an input or its query changes"
    note = f"It lasts until {lasts}, or until " + Remedy.REBUILD(dataset.name) + "."
    step = impact.of_change(workspace, view, view.graph, replace(step, warnings=(*step.warnings, note)))
    return Plan(tuple(PlannedRules(workspace, view, forecast, trial=True).judge([forecast.with_dependents(step)])))


def apply_rollback(caller: Caller, step: Step, run_id: str) -> Dataset | None:
    """None if it is no longer allowed. `run_id` is that of the run which will build the dependents."""
    from northstar_pipeline.orchestration.rollbacks import report_rollback

    catalog, view = caller.catalog, caller.visibility()
    dataset = catalog.datasets.get(step.dataset.id)
    publication = catalog.publications.get(dataset, step.restores or 0)
    if _why_not(caller, view, dataset, publication):
        return None
    dataset = roll_back(Run(caller.workspace, run_id if view.graph.dependents(dataset) else None), dataset, publication)
    assert dataset.published is not None
    # The rows may come from tables that today's queries no longer read. Revoking one of those must still find them.
    origins = past_rights(caller, view).origins(dataset, publication)
    if cut_off := origins - {source.id for source in view.graph.ancestors(dataset)}:
        dataset = catalog.datasets.update(dataset, published=replace(dataset.published, cut_off=cut_off))
    caller.record("rollback", dataset.name.in_full(), f"to publication {publication.number}")
    report_rollback(caller.workspace, dataset)
    return dataset


def _why_not(caller: Caller, view: Visibility, dataset: Dataset, publication: Publication) -> str | None:
    """Asked again when the plan is applied, since rights and history may have changed in between."""
    number, rights = publication.number, past_rights(caller, view)
    if dataset.view:
        return (
            f"{dataset.name} is a view, and holds no rows. Roll back its input, or use "
            + Remedy.RESTORE(dataset.name)
            + "."
        )
    if reason := why_unreadable(rights, dataset, publication):
        return reason
    if publication.until is None:
        return f"Publication {number} is what {dataset.name} holds now. See " + Remedy.HISTORY(dataset.name) + "."
    if dataset.pending:
        return f"Version {dataset.pending} of {dataset.name} is not built yet. Correct it, or restore the one before."
    if not rights.may_republish(dataset, publication):
        return (
            f"Publication {number} shows what has since been masked or left out, and a rollback would show it to all "
            f"who see {dataset.name}. Roll back its raw table instead, or use "
            + Remedy.RESTORE(dataset.name)
            + " on the query."
        )
    return None
