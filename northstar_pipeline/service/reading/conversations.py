"""Alerts and conversations, as far as the caller may see them."""

from dataclasses import dataclass, replace
from datetime import datetime

from northstar_pipeline.access.visibility import HIDDEN_CAUSE, Visibility
from northstar_pipeline.model.conversations import Alert, Draft, Proposal, Speaker, source_conversation
from northstar_pipeline.model.errors import Label
from northstar_pipeline.model.names import DEFAULT_PROJECT, DatasetName
from northstar_pipeline.service.caller import Caller


@dataclass(frozen=True)
class ConversationEntry:
    """One item of a conversation: words, an alert, or proposals."""

    speaker: Speaker
    text: str
    at: datetime
    author: str | None = None
    alert: Alert | None = None
    proposals: tuple[Draft, ...] = ()


def list_alerts(caller: Caller) -> list[Alert]:
    """Every alert posted in the project, oldest first."""
    view = caller.visibility()
    return [shown for alert in caller.catalog.alerts.all() if (shown := _as_seen(view, alert))]


def entries(caller: Caller, conversation: str) -> list[ConversationEntry]:
    """For callers that have checked the right to the conversation itself."""
    view, alerts = caller.visibility(), {alert.id: alert for alert in list_alerts(caller)}
    found = []
    for message in caller.catalog.messages.of(conversation):
        alert = alerts.get(message.alert_id or 0)
        drafts = tuple(proposal.draft for proposal in message.proposals if _may_see(view, proposal))
        if (alert or not message.alert_id) and (drafts or not message.proposals):
            found.append(ConversationEntry(message.speaker, message.text, message.at, message.author, alert, drafts))
    return found


def dataset_conversation(caller: Caller, name: str) -> list[ConversationEntry]:
    """What was said in a session stays with the session; its datasets show their own alerts."""
    dataset = caller.visibility().find(name)
    found = entries(caller, dataset.conversation)
    return [e for e in found if e.alert and e.alert.dataset_id == dataset.id] if dataset.session_id else found


def latest_proposals(caller: Caller, source: str) -> list[Proposal]:
    """Those that have not become datasets yet."""
    view = caller.visibility()
    posted = [message for message in caller.catalog.messages.of(source_conversation(source)) if message.proposals]
    return [
        proposal
        for proposal in (posted[-1].proposals if posted else ())
        if _may_see(view, proposal) and not view.lookup(DatasetName.parse(proposal.draft.name, caller.project))
    ]


def _may_see(view: Visibility, proposal: Proposal) -> bool:
    inputs = [view.graph.by_id.get(id_) for id_ in proposal.inputs]
    return all(source and source.name.project == view.project and view.sees(source) for source in inputs)


def _as_seen(view: Visibility, alert: Alert) -> Alert | None:
    dataset = view.graph.by_id.get(alert.dataset_id)
    if dataset is None:
        project, _, name = alert.dataset.rpartition(":")
        is_ours = (project or DEFAULT_PROJECT) == view.project
        return replace(alert, dataset=name) if is_ours and view.user.is_admin else None
    if dataset.name.project != view.project or not view.sees(dataset):
        return None
    # The rule may be gone by now, and its alert still names the tables that it read.
    names_hidden = alert.label is Label.ALERT_RULE and not view.sees_check(dataset, alert.message.replace("'", " "))
    message = alert.message if view.sees_event(dataset, alert.posted_at) and not names_hidden else HIDDEN_CAUSE
    return replace(alert, dataset=str(dataset.name), message=message)
