"""A dataset's schedule, alert rules and teams."""

from dataclasses import replace

from fastapi import APIRouter
from starlette.responses import Response

from northstar_pipeline.model.checks import CheckResult
from northstar_pipeline.model.errors import NotFoundError
from northstar_pipeline.model.rules import AlertRule, RuleKind
from northstar_pipeline.service.admin import sharing, warehouses
from northstar_pipeline.service.changes import configuring
from northstar_pipeline.service.reading import datasets
from northstar_pipeline.web.forms import Form, Notice
from northstar_pipeline.web.job_results import Redirect
from northstar_pipeline.web.pages.dataset import tab
from northstar_pipeline.web.request import Visit, Visiting

router = APIRouter(prefix="/datasets/{name}")


@router.get("/settings")
def settings(visit: Visiting, name: str) -> Response:
    shares, places = sharing.list_shares(visit.caller), list(warehouses.list_warehouses(visit.caller))
    return tab(visit, name, "settings", shares=shares, warehouses=places)


@router.post("/schedule")
def set_schedule(visit: Visiting, name: str) -> Response:
    schedule = visit.form.schedule()
    if (details := datasets.describe(visit.caller, name)).may_change:
        visit.form.require_unchanged(details.schedule, "The schedule")
    configuring.set_schedule(visit.caller, name, schedule)
    return visit.done("The schedule is saved." if schedule else "The schedule is back to the default.")


@router.post("/rules")
def add_rule(visit: Visiting, name: str) -> Response:
    rule, back = _rule(visit.form), visit.back
    return visit.start(
        "Checking the rule on the published data",
        lambda caller: Redirect(back, _verdict(configuring.add_rule(caller, name, rule))),
    )


@router.post("/rules/remove")
def remove_rule(visit: Visiting, name: str) -> Response:
    configuring.remove_rule(visit.caller, name, _rule_number(visit, name))
    return visit.done("The rule is removed.")


@router.post("/grant")
def grant(visit: Visiting, name: str) -> Response:
    team = visit.form.required("team", "Name the team that should see this dataset.")
    past = sharing.grant(visit.caller, name, team)
    caution = f" It holds data from {', '.join(past)}, which the team cannot otherwise see." if past else ""
    return visit.done(f"The team {team} can see {name}.{caution}")


@router.post("/revoke")
def revoke(visit: Visiting, name: str) -> Response:
    team = visit.form.text("team")
    return visit.done(f"The team {team} no longer sees {', '.join(sharing.revoke(visit.caller, name, team))}.")


def _rule(form: Form) -> AlertRule:
    kind, blocking = form.one_of("kind", list(RuleKind)), form.flag("blocking")
    columns = tuple(form.chosen("columns"))
    compared = AlertRule(
        kind, columns, other=form.text("other"), other_columns=tuple(form.listed("other_columns")), blocking=blocking
    )
    match kind:
        case RuleKind.ROW_COUNT:
            return AlertRule(kind, at_least=form.number("at_least"), at_most=form.number("at_most"), blocking=blocking)
        case RuleKind.CONDITION:
            return AlertRule(kind, condition=form.text("condition"), blocking=blocking)
        case RuleKind.ACCEPTED_VALUES:
            values = tuple(filter(None, map(str.strip, form.text("values").split("\n"))))
            return AlertRule(kind, columns, values=values, blocking=blocking)
        case RuleKind.FOREIGN_KEY:
            return compared
        case RuleKind.RECONCILE:
            return replace(compared, tolerance=form.decimal("tolerance"))
        case RuleKind.QUERY:
            return AlertRule(kind, query=form.required("query", "Write the rule's query first."), blocking=blocking)
    hours = form.number("hours") if kind is RuleKind.FRESHNESS else None
    return AlertRule(kind, columns, max_age_hours=hours, blocking=blocking)


def _verdict(result: CheckResult) -> Notice:
    outcome = "the published data meets it." if result.passed else "the published data breaks it. " + result.detail
    return Notice("The rule is added, and " + outcome, failed=not result.passed)


def _rule_number(visit: Visit, name: str) -> int:
    """The form names the rule by its label, since its number may have moved while the page was open."""
    labels = [rule.label for rule in datasets.describe(visit.caller, name).rules]
    if visit.form.exact("rule") not in labels:
        raise NotFoundError("That rule has been removed already.")
    return labels.index(visit.form.exact("rule")) + 1
