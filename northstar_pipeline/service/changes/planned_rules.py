"""Running the rules that are queries on a plan's candidates. They come last, since any step may change their tables."""

from collections.abc import Sequence
from dataclasses import replace

from northstar_pipeline.access.visibility import Visibility
from northstar_pipeline.model.checks import CheckResult, Problem
from northstar_pipeline.model.datasets import Dataset, Outcome, Status
from northstar_pipeline.model.inputs import Input
from northstar_pipeline.model.names import Ref
from northstar_pipeline.model.plans import Action, Step
from northstar_pipeline.model.rules import AlertRule
from northstar_pipeline.refresh import query_rules
from northstar_pipeline.service.changes.forecast import Forecast
from northstar_pipeline.workspace.workspace import Workspace


class PlannedRules:
    """Runs a plan's rules. Without `trial`, a new dataset's rules are only checked for whether they can run."""

    def __init__(self, workspace: Workspace, view: Visibility, forecast: Forecast, *, trial: bool) -> None:
        self._workspace = workspace
        self._view = view
        self._forecast = forecast
        self._trial = trial
        self._results: dict[tuple[int, str], CheckResult] = {}

    def judge(self, steps: Sequence[Step]) -> list[Step]:
        """The steps, each with a problem or a warning for every rule that it would break."""
        graph = self._forecast.graph
        edited = {step.dataset.id for step in steps if step.valid and (step.definition or step.restores)}
        ruled = [(d, rule) for d in graph for rule in d.rules if rule.kind.is_query and self._view.sees_rule(d, rule)]
        judged = []
        for step in steps:
            own = step.dataset.id
            changed = {own, *(d.id for d in graph.descendants([step.dataset]))} if own in edited else set()
            for dataset, rule in ruled if step.valid else ():
                tables = {dataset.id, *(table.id for table in graph.rule_tables(dataset, [rule]))}
                if dataset.id == own:
                    step = self._with_own_rule(step, rule)
                elif tables & changed and dataset.id not in edited and self._is_tried(dataset):
                    step = self._with_rule_of_other(step, dataset, rule)
            judged.append(step)
        return judged

    def _with_own_rule(self, step: Step, rule: AlertRule) -> Step:
        """As with `rule add`, a new rule that the published rows merely break is accepted."""
        if (result := self._result(step.dataset, rule)).passed:
            return step
        problem = Problem("alert_rule", f"Alert rule “{rule.label}”: " + result.message, examples=result.examples)
        tables = self._forecast.graph.rule_tables(step.dataset, [rule])
        has_its_tables = len(tables) == len(rule.tables) and all(map(self._is_tried, [step.dataset, *tables]))
        is_mistaken = result.is_unrunnable and has_its_tables
        if is_mistaken or (rule.blocking and step.action is not Action.CONFIGURE):
            return replace(step, problems=(*step.problems, problem))
        return replace(step, warnings=(*step.warnings, problem.detail))

    def _with_rule_of_other(self, step: Step, dataset: Dataset, rule: AlertRule) -> Step:
        """A rule that is broken already does not refuse the step, which may be a part of the cure."""
        if (result := self._result(dataset, rule)).passed:
            return step
        name, message = self._view.name(dataset), f"Alert rule “{rule.label}”: " + result.detail
        if not (rule.blocking and self._holds_now(dataset, rule)):
            return replace(step, warnings=(*step.warnings, f"{name}: " + message))
        return replace(
            step,
            problems=(*step.problems, Problem("dependent", f"{name} would fail, so nothing is published. " + message)),
            breaks=tuple(dict.fromkeys((*step.breaks, name))),
            dependents=tuple(
                replace(e, outcome=Outcome.FAILED, message=message, blocks=True) if e.name == name else e
                for e in step.dependents
            ),
        )

    def _result(self, dataset: Dataset, rule: AlertRule) -> CheckResult:
        if (key := (dataset.id, rule.label)) not in self._results:
            rows = self._trial or dataset.published is not None
            self._results[key] = query_rules.check(
                self._workspace, self._forecast.graph, dataset, rule, self._read, rows=rows
            )
        return self._results[key]

    def _holds_now(self, dataset: Dataset, rule: AlertRule) -> bool:
        read = query_rules.published(self._workspace)
        now = self._view.graph
        return dataset.status is Status.OK and query_rules.check(self._workspace, now, dataset, rule, read).passed

    def _is_tried(self, dataset: Dataset) -> bool:
        """Whether the plan knows the rows that the dataset would have."""
        if self._forecast.candidate(dataset, dataset.name.ref):
            return True
        return self._view.sees(dataset) and dataset.published is not None

    def _read(self, dataset: Dataset, ref: Ref) -> Input:
        return self._forecast.candidate(dataset, ref) or query_rules.published(self._workspace)(dataset, ref)


def with_rules_left_behind(view: Visibility, step: Step) -> Step:
    """The drop, with a warning for each rule of another dataset that reads it. A blocking rule is a break."""
    left = [
        (view.name(dataset), rule)
        for dataset in view.graph
        for rule in dataset.rules
        if dataset.id != step.dataset.id
        and any(table.id == step.dataset.id for table in view.graph.rule_tables(dataset, [rule]))
        and view.sees(dataset)
        and view.sees_rule(dataset, rule)
    ]
    warnings = [f"{name} has the rule “{rule.label}”, which will fail until it is removed." for name, rule in left]
    breaks = dict.fromkeys((*step.breaks, *(name for name, rule in left if rule.blocking)))
    return replace(step, warnings=(*step.warnings, *warnings), breaks=tuple(breaks))
