"""Posting each alert once, to the dataset's conversation and to the webhook, and resolving it."""

import re
from collections.abc import Mapping
from enum import StrEnum

from northstar_pipeline.model.clock import now
from northstar_pipeline.model.conversations import Alert, Message, Speaker
from northstar_pipeline.model.datasets import Dataset
from northstar_pipeline.model.errors import Label
from northstar_pipeline.refresh import webhook
from northstar_pipeline.workspace.workspace import Workspace

_PARTICULARS = re.compile(r"Failed: [\w, ]+\.|(?<!\w)'[^']*'|\b\d[\d,.]*|s\b")


class Topic(StrEnum):
    FAILURE = "failure"
    RULE = "rule"
    # More values were turned to NULL than in the build before.
    JUNK = "junk"
    # A column that needed no cleaning now does.
    DIRT = "dirt"
    # A newer table needs another type in a column that joins it.
    JOIN = "join"
    # The agent failed, so the table is a copy of raw.
    COPY = "copy"
    # A load's own doubts, such as rows that miss the file's total.
    LOAD = "load"
    # A change that was published is unusual for its table.
    GUARD = "guard"
    # Many more rows find no match in a join.
    UNMATCHED = "unmatched"
    # A join in a view has started to repeat rows.
    REPEATING = "repeating"
    # A change was published that could not be computed or judged.
    UNJUDGED = "unjudged"
    # Excluded columns could not be erased from earlier publications.
    UNERASED = "unerased"


_WARNING_LABELS = {
    Topic.RULE: Label.ALERT_RULE,
    Topic.JUNK: Label.UPSTREAM_CHANGE,
    Topic.DIRT: Label.UPSTREAM_CHANGE,
    Topic.JOIN: Label.DEPENDENCY,
    Topic.COPY: Label.PLATFORM_ERROR,
    Topic.LOAD: Label.SOURCE,
    Topic.GUARD: Label.UNUSUAL_CHANGE,
    Topic.UNMATCHED: Label.UNUSUAL_CHANGE,
    Topic.REPEATING: Label.UPSTREAM_CHANGE,
    Topic.UNJUDGED: Label.PLATFORM_ERROR,
    Topic.UNERASED: Label.PLATFORM_ERROR,
}


def post_failure(workspace: Workspace, dataset: Dataset, label: Label, message: str) -> None:
    """Post a failure, unless it is the open one: only counts and quoted values differ, or a platform's wording."""
    standing = _open(workspace, dataset, Topic.FAILURE)
    alike = (
        a
        for a in standing
        if label is Label.PLATFORM_ERROR or _without_particulars(a.message) == _without_particulars(message)
    )
    if not any(alert.label is label for alert in alike):
        _resolve(workspace, dataset, standing)
        _post(workspace, dataset, Topic.FAILURE, label, message)


def set_warnings(workspace: Workspace, dataset: Dataset, topic: Topic, warnings: Mapping[str, str]) -> None:
    """Post the new `warnings` on a topic, which are given by subject, and resolve those that are not among them."""
    wanted = {f"{topic}:{subject}" for subject in warnings}
    _resolve(workspace, dataset, [alert for alert in _open(workspace, dataset, topic) if alert.topic not in wanted])
    for subject, message in warnings.items():
        warn(workspace, dataset, topic, subject, message)


def warn(workspace: Workspace, dataset: Dataset, topic: Topic, subject: str, message: str) -> None:
    """A warning that is already open is not posted again, but it gets the latest figures."""
    standing = next((a for a in _open(workspace, dataset, topic) if a.topic == f"{topic}:{subject}"), None)
    if standing is None:
        _post(workspace, dataset, f"{topic}:{subject}", _WARNING_LABELS[topic], message)
    elif standing.message != message:
        workspace.catalog.alerts.reword(standing, message)


def resolve(workspace: Workspace, dataset: Dataset, *topics: Topic) -> None:
    _resolve(workspace, dataset, _open(workspace, dataset, *topics))


def open_subjects(workspace: Workspace, dataset: Dataset, topic: Topic) -> set[str]:
    return {alert.topic.partition(":")[2] for alert in _open(workspace, dataset, topic)}


def _without_particulars(message: str) -> str:
    return _PARTICULARS.sub("", message)


def _open(workspace: Workspace, dataset: Dataset, *topics: Topic) -> list[Alert]:
    return [alert for alert in workspace.catalog.alerts.open(dataset.id) if alert.topic.partition(":")[0] in topics]


def _post(workspace: Workspace, dataset: Dataset, topic: str, label: Label, message: str) -> None:
    catalog, due = workspace.catalog, webhook.POSTED if workspace.settings.alerts.webhook else None
    with catalog.transaction():
        alert = catalog.alerts.add(
            Alert(0, dataset.id, dataset.name.in_full(), topic, label, message, now(), None, due)
        )
        catalog.messages.post(dataset.conversation, Message(Speaker.NORTHSTAR, "", now(), alert_id=alert.id))
    _call_webhook(workspace, dataset)


def _resolve(workspace: Workspace, dataset: Dataset, alerts: list[Alert]) -> None:
    if not alerts:
        return
    catalog = workspace.catalog
    with catalog.transaction():
        catalog.alerts.resolve(alerts)
        for alert in alerts:
            if workspace.settings.alerts.webhook and not alert.webhook_due:
                catalog.alerts.set_webhook_due(alert, webhook.RESOLVED)
    _call_webhook(workspace, dataset)


def _call_webhook(workspace: Workspace, dataset: Dataset) -> None:
    if problem := webhook.send_due(workspace):
        workspace.catalog.messages.post(dataset.conversation, Message(Speaker.NORTHSTAR, problem, now()))
