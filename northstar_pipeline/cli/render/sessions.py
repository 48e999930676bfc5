"""A session: its conversation and its drafts."""

from northstar_pipeline.cli.render import text
from northstar_pipeline.model.conversations import Session
from northstar_pipeline.service.reading.conversations import ConversationEntry


def show(session: Session, conversation: list[ConversationEntry]) -> None:
    text.say(f"Session {session.id}: {session.title}" + (" (closed)" if session.closed else ""), "bold")
    text.section("Conversation", map(_line, conversation))
    for draft in session.drafts:
        schedule = f"{draft.schedule.cron} {draft.schedule.timezone}" if draft.schedule else None
        facts = filter(None, ("view" if draft.view else "table", draft.target, schedule, f"by {draft.origin}"))
        text.heading(f"Draft {draft.name} ({', '.join(facts)})")
        if draft.reason:
            text.say(f"  {draft.reason}", "dim")
        text.sql(draft.sql)
    if session.drafts:
        text.say(f"\nNothing is built yet. Preview and build with: northstar session apply {session.id} [NAME...]")
    else:
        text.say(
            f"\nAdd drafts with `northstar session ask {session.id} TEXT`, "
            f"or `northstar session draft {session.id} NAME --sql TEXT`."
        )


def _line(entry: ConversationEntry) -> str:
    if alert := entry.alert:
        return (
            f"{'resolved' if alert.resolved_at else 'alert'}: {alert.dataset}: {alert.label.caption}. {alert.message}"
        )
    return f"{entry.author or entry.speaker}: {entry.text}"
