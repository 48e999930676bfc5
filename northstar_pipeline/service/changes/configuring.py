"""A dataset's schedule and alert rules, which change without a new version."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from typing import Any

from northstar_pipeline.access.visibility import Visibility
from northstar_pipeline.catalog.graph import input_name
from northstar_pipeline.model.checks import CheckResult
from northstar_pipeline.model.datasets import Dataset, Schedule
from northstar_pipeline.model.errors import DependencyError, NotFoundError, PermissionDeniedError, SqlError
from northstar_pipeline.model.names import SHARED, DatasetName
from northstar_pipeline.model.remedies import Remedy, joined
from northstar_pipeline.model.rules import VIEWS_CANNOT_BLOCK, AlertRule, row_rules
from northstar_pipeline.orchestration.cron import validate_schedule
from northstar_pipeline.profiling.alert_rules import check_rules, validate_rule
from northstar_pipeline.profiling.rule_queries import require_complete
from northstar_pipeline.refresh import alert_rules, kinds, query_rules
from northstar_pipeline.service.caller import Caller
from northstar_pipeline.workspace import mirror
from northstar_pipeline.workspace.workspace import Workspace


def set_schedule(caller: Caller, name: str, schedule: Schedule | None) -> None:
    """Set a schedule. None goes back to the default: daily for a table that needs one, and otherwise none."""
    dataset = caller.visibility().find_to_change(name)
    if kinds.of(dataset).reads_source:
        raise DependencyError(
            f"{dataset.name} loads with its source. Set `schedule` under "
            + Remedy.SOURCE_SETTINGS(dataset.source)
            + "."
        )
    if dataset.view or not kinds.of(dataset).is_built:
        raise DependencyError(
            f"Northstar does not rebuild {dataset.name}, so it has no schedule. Schedule a table that reads it."
        )
    if schedule:
        validate_schedule(schedule)
    _change(caller, dataset, lambda _: {"schedule": schedule})
    caller.record("schedule", dataset.name.in_full(), f"{schedule.cron} {schedule.timezone}" if schedule else "default")


def add_rule(caller: Caller, name: str, rule: AlertRule) -> CheckResult:
    """Returns how the published data stands up to it."""
    dataset = caller.visibility().find_to_change(name)
    if not kinds.of(dataset).is_built:
        raise DependencyError(f"Northstar does not build {dataset.name}. Put the rule on a table that reads it.")
    if dataset.published is None:
        raise DependencyError(f"{dataset.name} has no data yet. Build it first, with " + Remedy.RUN() + ".")
    if dataset.view and rule.blocking:
        raise DependencyError(VIEWS_CANNOT_BLOCK)
    require_valid_queries(caller.workspace, caller.visibility(), dataset, [rule])
    require_runnable(caller.workspace, dataset, [rule])
    if rule.kind.is_query:
        _require_query_runs(caller, dataset, rule)
    dataset = _change(caller, dataset, lambda now: {"rules": (*(r for r in now.rules if r.label != rule.label), rule)})
    caller.record("add rule", dataset.name.in_full(), rule.label)
    return next(result for result in _check_published(caller, dataset) if result.check == rule.label)


def require_valid_queries(
    workspace: Workspace,
    view: Visibility,
    dataset: Dataset,
    rules: Sequence[AlertRule],
    coming: Collection[DatasetName] = (),
) -> None:
    """Refuse a query rule that is incomplete, or names a table that the user does not see and that is not `coming`."""
    stored = view.graph.by_id.get(dataset.id)
    for rule in filter(lambda rule: rule.kind.is_query, rules):
        if stored and rule in stored.rules and not view.sees_rule(dataset, rule):
            raise PermissionDeniedError(hidden_rule(dataset))
        if not kinds.of(dataset).takes_query_rules:
            raise DependencyError(f"{dataset.name} is a copy. Put this rule on the table in the lake.")
        require_complete(rule, workspace.warehouse(dataset.name.warehouse).dialect)
        for ref in rule.tables:
            table = view.graph.resolve(dataset, ref)
            is_coming = ref.schema != SHARED and input_name(dataset, ref) in (dataset.name, *coming)
            if not (view.sees(table) and view.sees_rule(dataset, rule) if table else is_coming):
                raise SqlError(f"The rule “{rule.label}” reads a table that is not there. " + view.missing(str(ref)))


def hidden_rule(dataset: Dataset) -> str:
    """Why the user may not edit the dataset: whether an edit breaks the rule would tell of the other table."""
    return f"A rule of {dataset.name} reads data that you cannot see. Ask an admin to make this change."


def _require_query_runs(caller: Caller, dataset: Dataset, rule: AlertRule) -> None:
    workspace, view = caller.workspace, caller.visibility()
    result = query_rules.check(workspace, view.graph, dataset, rule, query_rules.published(workspace))
    with view.guarding([dataset]):
        if result.is_unrunnable:
            raise SqlError(joined([result.message, *result.examples]))


def require_runnable(workspace: Workspace, dataset: Dataset, rules: Sequence[AlertRule]) -> None:
    """Refuse a rule that is incomplete, or a blocking one that fails to run on the published rows.

    A blocking rule that the rows merely break is accepted.
    """
    if dataset.published is None:
        return
    warehouse, rules = workspace.warehouse(dataset.name.warehouse), row_rules(rules)
    for rule in rules:
        validate_rule(rule, dataset.columns, warehouse.dialect)
    if blocking := [rule for rule in rules if rule.blocking and rule.condition]:
        with warehouse.connect([workspace.input(dataset)]) as connection:
            results = check_rules(connection, dataset.name.ref.sql(connection.dialect), dataset.columns, blocking)
        for result in (result for result in results if result.is_unrunnable):
            cause = joined(result.examples) or result.message
            raise SqlError(
                f"The rule “{result.check}” cannot run, and would stop every build of {dataset.name}. "
                "Correct its condition. " + cause
            )


def remove_rule(caller: Caller, name: str, number: int) -> None:
    """Remove a rule. Rules are numbered from 1, in the order that they are listed."""
    dataset = caller.visibility().find_to_change(name)
    if not 1 <= number <= len(dataset.rules):
        raise NotFoundError(f"{dataset.name} has no rule {number}. See " + Remedy.RULES(dataset.name) + ".")
    gone = dataset.rules[number - 1]
    dataset = _change(caller, dataset, lambda now: {"rules": tuple(rule for rule in now.rules if rule != gone)})
    caller.record("remove rule", dataset.name.in_full(), gone.label)
    _check_published(caller, dataset)


def _check_published(caller: Caller, dataset: Dataset) -> list[CheckResult]:
    """A rule that fails to run has the engine's words for examples, and in a view those may quote its inputs."""
    view = caller.visibility()
    with view.guarding([dataset]):
        results = alert_rules.check_published(caller.workspace, dataset)
    return [replace(r, examples=()) for r in results] if dataset.view and not view.sees_through(dataset) else results


def _change(caller: Caller, dataset: Dataset, changes: Callable[[Dataset], dict[str, Any]]) -> Dataset:
    with caller.catalog.lock_dataset(dataset.id):
        current = caller.catalog.datasets.get(dataset.id)
        if mirror.holds_an_edit(caller.workspace, current):
            raise DependencyError(
                f"{caller.workspace.sql_path(current)} holds a change that is not applied, and these settings go in "
                "the same file. Run " + Remedy.APPLY() + " first, or undo that change."
            )
        with caller.catalog.transaction():
            changed = caller.catalog.datasets.update(current, **changes(current))
            mirror.write(caller.workspace, changed)
    return changed
