"""The model's side of a preparation session: one reply, with the drafts that it adds or changes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from northstar_pipeline.agent import instructions
from northstar_pipeline.agent.attempts import ATTEMPTS, attempt, reply_problem
from northstar_pipeline.agent.briefs import TableBrief, describe_all
from northstar_pipeline.agent.client import Message
from northstar_pipeline.agent.replies import SessionReply
from northstar_pipeline.model.ai_settings import AiSettings
from northstar_pipeline.model.checks import CheckResult
from northstar_pipeline.model.datasets import ModelUsage
from northstar_pipeline.model.names import LAYERS_BY_WORD, Layer
from northstar_pipeline.model.wording import shortened

MOST_DRAFTS = 8
_GAVE_UP = f"I found no answer that passes the checks in {ATTEMPTS} attempts, so the drafts are as they were."


@dataclass(frozen=True)
class DraftSuggestion:
    """A draft that the model proposes. `name` is written as in a query: `results.revenue`."""

    name: str
    sql: str
    view: bool = False
    reason: str = ""


@dataclass(frozen=True)
class Turn:
    """The model's reply, with its new and changed `drafts`. With `problems` there are none."""

    reply: str
    drafts: tuple[DraftSuggestion, ...]
    usage: ModelUsage
    problems: tuple[CheckResult, ...] = ()


def converse(
    settings: AiSettings,
    history: Sequence[tuple[str, str]],
    drafts: Sequence[DraftSuggestion],
    dialect: str,
    tables: Sequence[TableBrief],
    joins: Sequence[str],
    validate: Callable[[Sequence[DraftSuggestion]], Sequence[CheckResult]],
) -> Turn:
    """Get the model's next reply. `validate` gets all the drafts, since a change to one can break another."""
    topic = " ".join([*(text for _, text in history[-3:]), *(draft.sql for draft in drafts)])
    context = f"{describe_all(settings, tables, joins, topic)}\n\n{_listed(drafts)}"
    system = {"role": "system", "content": instructions.for_session(dialect, MOST_DRAFTS)}
    messages = [system, *_alternating([("user", context), *_recent(history, settings.prompt_characters // 2)])]

    def check(reply: SessionReply) -> Sequence[CheckResult]:
        changed = _changed(reply, drafts)
        after = list({draft.name: draft for draft in (*drafts, *changed)}.values())
        return _form_problems(reply, changed, after) or (validate(after) if changed else ())

    outcome = attempt(settings, SessionReply, messages, check)
    if outcome.reply is None or outcome.problems:
        return Turn(_GAVE_UP, (), outcome.usage, outcome.problems)
    return Turn(outcome.reply.reply.strip(), _changed(outcome.reply, drafts), outcome.usage)


def _listed(drafts: Sequence[DraftSuggestion]) -> str:
    listed = (f"Draft {draft.name}, a {'view' if draft.view else 'table'}:\n{draft.sql}" for draft in drafts)
    return "\n\n".join(listed) or "The session has no drafts yet."


def _recent(history: Sequence[tuple[str, str]], room: int) -> list[tuple[str, str]]:
    """The latest messages that fit, and always the last one whole. They end with the user's turn."""
    kept = list(history[-1:])
    for role, text in reversed(history[:-1]):
        if room <= 0:
            break
        kept.insert(0, (role, shortened(text, room)))
        room -= len(text)
    if not kept or kept[-1][0] == "assistant":
        kept.append(("user", "Review the drafts and improve them, or propose useful ones."))
    return kept


def _alternating(turns: Sequence[tuple[str, str]]) -> list[Message]:
    """Many local models refuse two messages in a row from one side."""
    messages: list[dict[str, str]] = []
    for speaker, text in turns:
        role = "assistant" if speaker == "assistant" else "user"
        if messages and messages[-1]["role"] == role:
            messages[-1]["content"] += f"\n\n{text}"
        else:
            messages.append({"role": role, "content": text})
    return list(messages)


def _changed(reply: SessionReply, drafts: Sequence[DraftSuggestion]) -> tuple[DraftSuggestion, ...]:
    current = {(draft.name, draft.sql.strip(), draft.view) for draft in drafts}
    given = (DraftSuggestion(_usual(d.name), d.sql.strip(), d.view, d.reason.strip()) for d in reply.drafts)
    return tuple(draft for draft in given if (draft.name, draft.sql, draft.view) not in current)


def _usual(name: str) -> str:
    layer, dot, rest = name.strip().lower().partition(".")
    return f"{LAYERS_BY_WORD.get(layer, layer)}{dot}{rest}"


def _form_problems(
    reply: SessionReply, changed: Sequence[DraftSuggestion], after: Sequence[DraftSuggestion]
) -> list[CheckResult]:
    names = [draft.name for draft in changed]
    messages = [f"{name} is not named processed.NAME or results.NAME." for name in names if not _is_draft_name(name)]
    messages += [f"{name} is listed twice." for name in sorted(set(names)) if names.count(name) > 1]
    if len(after) > MOST_DRAFTS:
        messages.append(f"That makes {len(after)} drafts, and a session holds at most {MOST_DRAFTS}.")
    if not reply.reply.strip() and not changed:
        messages.append("The reply says nothing and changes nothing.")
    return [reply_problem(message) for message in messages]


def _is_draft_name(name: str) -> bool:
    layer, _, rest = name.partition(".")
    return layer in (Layer.PROCESSED, Layer.RESULTS) and rest.isidentifier()
