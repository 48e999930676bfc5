"""Checking a dataset's alert rules."""

from collections.abc import Sequence

from northstar_pipeline.model.checks import CheckResult
from northstar_pipeline.model.datasets import Dataset
from northstar_pipeline.model.rules import row_rules
from northstar_pipeline.profiling.alert_rules import check_rules
from northstar_pipeline.refresh import alerts, query_rules
from northstar_pipeline.workspace.workspace import Workspace


def check_published(workspace: Workspace, dataset: Dataset) -> list[CheckResult]:
    """Rules on data that readers already see can only warn, blocking ones too."""
    results: list[CheckResult] = []
    if dataset.rules and dataset.published:
        with workspace.warehouse(dataset.name.warehouse).connect([workspace.input(dataset)]) as connection:
            relation = dataset.name.ref.sql(connection.dialect)
            results = check_rules(connection, relation, dataset.columns, row_rules(dataset.rules))
        results += query_rules.check_published(workspace, dataset)
    post_warnings(workspace, dataset, results)
    return results


def post_warnings(workspace: Workspace, dataset: Dataset, results: Sequence[CheckResult]) -> None:
    broken = {
        result.check: f"Alert rule “{result.check}”: " + result.message for result in results if not result.passed
    }
    alerts.set_warnings(workspace, dataset, alerts.Topic.RULE, broken)
