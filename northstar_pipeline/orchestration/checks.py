"""A dataset's own audit, the guard and its alert rules, as asset checks."""

from collections.abc import Iterator, Sequence

import dagster as dg

from northstar_pipeline.model.changes import GUARD_CHECK
from northstar_pipeline.model.checks import ALERT_RULES, CheckResult
from northstar_pipeline.model.datasets import Dataset, Report
from northstar_pipeline.model.rules import AlertRule, RuleKind
from northstar_pipeline.orchestration.keys import asset_key
from northstar_pipeline.orchestration.metadata import as_plain_text
from northstar_pipeline.refresh import kinds

_ABOUT_GUARD = "The change does not look like an accident. One that does is held until a person accepts it."


def check_specs(dataset: Dataset) -> dict[str, dg.AssetCheckSpec]:
    """The dataset's asset checks by name, in the order in which they run."""
    checks = _built_in_checks(dataset)
    if dataset.rules:
        checks[ALERT_RULES] = f"The data meets its alert rules: {'; '.join(map(_title, dataset.rules))}."
    return {
        name: dg.AssetCheckSpec(name, asset=asset_key(dataset), description=about, blocking=True)
        for name, about in checks.items()
    }


def _built_in_checks(dataset: Dataset) -> dict[str, str]:
    return {**kinds.of(dataset).checks, **({GUARD_CHECK: _ABOUT_GUARD} if kinds.is_guarded(dataset) else {})}


def published_checks(dataset: Dataset, report: Report, rechecked: Sequence[CheckResult]) -> list[CheckResult]:
    """The verdicts on the published data: its audit's, and its rules' as `rechecked` or else as they were built."""
    built_in, labels = _built_in_checks(dataset), {rule.label for rule in dataset.rules}
    rules = rechecked or [check for check in report.checks if check.check in labels]
    return [*(check for check in report.checks if check.check in built_in), *rules]


def check_results(
    context: dg.AssetExecutionContext,
    dataset: Dataset,
    checks: Sequence[CheckResult],
    redacted: bool,
    *,
    held: bool = False,
) -> Iterator[dg.AssetCheckResult]:
    """The result of each selected check that ran. The guard's is an error where it `held` the change."""
    built_in, selected = _built_in_checks(dataset), {key.name for key in context.selected_asset_check_keys}
    labels = {ALERT_RULES, *(rule.label for rule in dataset.rules)}
    for name in (*built_in, ALERT_RULES):
        results = [check for check in checks if check.check in (labels if name == ALERT_RULES else {name})]
        failed = [result for result in results if not result.passed]
        if results and name in selected:
            blocks = held if name == GUARD_CHECK else name in built_in or any(result.blocking for result in failed)
            yield dg.AssetCheckResult(
                asset_key=asset_key(dataset),
                check_name=name,
                passed=not failed,
                severity=dg.AssetCheckSeverity.ERROR if blocks else dg.AssetCheckSeverity.WARN,
                description=as_plain_text(_describe(name, failed or results, redacted)) or None,
            )


def _describe(name: str, results: Sequence[CheckResult], redacted: bool) -> str:
    if name != ALERT_RULES:
        return " ".join(result.message if redacted else result.detail for result in results).strip()
    if all(result.passed for result in results):
        return "Every rule holds."
    if redacted:
        # A rule's own text, or the engine's error about it, may quote a cell.
        return "A rule does not hold. `northstar alerts` says which."
    return " ".join(f"“{result.check}”: {result.detail}" for result in results)


def _title(rule: AlertRule) -> str:
    """Name a rule without its text, which may quote a cell, or name a table that the reader does not see."""
    if rule.kind.is_query:
        return f"a rule of the kind {rule.kind}"
    return "every row meets a condition" if rule.kind is RuleKind.CONDITION else rule.label
