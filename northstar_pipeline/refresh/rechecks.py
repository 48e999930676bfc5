"""Checking the alert rules of a published table again, since its rules may have changed and its rows age."""

from dataclasses import replace

from northstar_pipeline.model.checks import ALERT_RULES, CheckResult
from northstar_pipeline.model.datasets import Dataset
from northstar_pipeline.model.errors import NorthstarError
from northstar_pipeline.model.secrets import redact
from northstar_pipeline.refresh import alerts
from northstar_pipeline.workspace.workspace import Workspace

_UNCHECKED = "The alert rules could not be checked."


def recheck(workspace: Workspace, dataset: Dataset) -> tuple[CheckResult, ...]:
    """No result blocks. Readers see this data already, so holding back its dependents would protect nobody."""
    if not dataset.rules:
        return ()
    from northstar_pipeline.refresh.alert_rules import check_published

    try:
        return tuple(replace(result, blocking=False) for result in check_published(workspace, dataset))
    except NorthstarError as error:
        cause = redact(str(error))
        alerts.warn(workspace, dataset, alerts.Topic.RULE, "unchecked", f"{_UNCHECKED} {cause}")
        return (CheckResult(ALERT_RULES, False, _UNCHECKED, (cause,), blocking=False),)
