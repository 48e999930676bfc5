"""Sending alerts to the webhook, in a body that its service takes, until it has taken them."""

import json
import logging
import re
from datetime import timedelta
from typing import Any
from urllib.parse import urlsplit

from northstar_pipeline.model.clock import now
from northstar_pipeline.model.conversations import Alert
from northstar_pipeline.model.errors import Label, SettingsError
from northstar_pipeline.model.remedies import Remedy
from northstar_pipeline.model.secrets import expand, redact
from northstar_pipeline.workspace.workspace import Workspace

POSTED, RESOLVED = "posted", "resolved"

_QUOTED = re.compile(r"(?<!\w)(['\"]).*\1", re.DOTALL)
_SECONDS = 10
_GIVE_UP_AFTER = timedelta(days=7)
# With these, a service refuses one body and may well take the next.
_BAD_BODY = (400, 413, 422)
_DISCORD_PATH = re.compile(r"/api(/v\d+)?/webhooks/\d+/[\w-]+/?")
_TEAMS_PATH = re.compile(r"/webhookb2/.*|.*/workflows/[^/]+/triggers/.*")
_DISCORD_CHARACTERS = 2_000
_DISCORD_NO_PREVIEWS = 4

_log = logging.getLogger(__name__)


def send_due(workspace: Workspace) -> str | None:
    """Send what the webhook has yet to hear, oldest first. Return what went wrong, if anything did.

    A webhook that is down must not fail a build, so what it did not take stays due for the next call.
    """
    catalog, url = workspace.catalog, workspace.settings.alerts.webhook
    if not url or not catalog.alerts.webhook_due():
        return None
    from http.client import HTTPException

    problem = None
    with catalog.lock("webhook"):
        for alert in catalog.alerts.webhook_due():
            try:
                _send(workspace, expand(url), alert)
            except (OSError, ValueError, HTTPException, SettingsError) as error:
                problem = redact(
                    "The webhook did not take an alert: " + str(error) + ". It is sent again with the next run. "
                    "Check " + Remedy.WEBHOOK() + "."
                )
                _log.warning(problem)
                if getattr(error, "code", None) not in _BAD_BODY:
                    break
    return problem


def _send(workspace: Workspace, url: str, alert: Alert) -> None:
    alerts = workspace.catalog.alerts
    if now() - (alert.resolved_at or alert.posted_at) < _GIVE_UP_AFTER:
        if alert.webhook_due == POSTED:
            _post(url, body_for(url, alert, resolved=False))
        if alert.resolved_at:
            alerts.set_webhook_due(alert, RESOLVED)
            _post(url, body_for(url, alert, resolved=True))
    alerts.set_webhook_due(alert, None)


def _post(url: str, body: dict[str, Any]) -> None:
    from urllib.request import Request, urlopen

    # Discord refuses Python's own user agent.
    headers = {"Content-Type": "application/json", "User-Agent": "Northstar"}
    urlopen(Request(url, json.dumps(body).encode(), headers), timeout=_SECONDS).close()


def _without_cells(alert: Alert) -> str:
    """A load's warning and an engine's error quote cells, and a channel's readers may have no right to the table."""
    if alert.topic.startswith("load:"):
        return "The load has a warning about its source. " + Remedy.SHOW(alert.dataset) + " has it."
    return _QUOTED.sub("…", alert.message) if alert.label is Label.SQL_ERROR else alert.message


def body_for(url: str, alert: Alert, *, resolved: bool) -> dict[str, Any]:
    """Make the body. Every service gets the same keys, and Discord and Teams also their own. Text stays text."""
    message = _without_cells(alert)
    text = f"{'Resolved' if resolved else alert.label.caption}: {alert.dataset}. {message}"
    body: dict[str, Any] = {
        "id": alert.id,
        "dataset": alert.dataset,
        "label": alert.label,
        "message": message,
        "resolved": resolved,
        # Chat tools read angle brackets as links and mentions.
        "text": text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;"),
    }
    path = urlsplit(url).path
    if _DISCORD_PATH.fullmatch(path):
        content = re.sub(r"[\\*_~`|\[\]<>#]", r"\\\g<0>", text)[:_DISCORD_CHARACTERS]
        return body | {"content": content, "allowed_mentions": {"parse": []}, "flags": _DISCORD_NO_PREVIEWS}
    if _TEAMS_PATH.fullmatch(path):
        # Unlike a TextBlock, a TextRun is not read as Markdown.
        block = {"type": "RichTextBlock", "inlines": [{"type": "TextRun", "text": text}]}
        card = {"type": "AdaptiveCard", "version": "1.2", "body": [block]}
        attachment = {"contentType": "application/vnd.microsoft.card.adaptive", "contentUrl": None, "content": card}
        return body | {"type": "message", "attachments": [attachment]}
    return body
