"""Preparation sessions: up to eight drafts and a conversation, previewed together and built only when applied."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from northstar_pipeline.access.visibility import Visibility, require_editor
from northstar_pipeline.agent.client import require_model
from northstar_pipeline.agent.session import DraftSuggestion, converse
from northstar_pipeline.model.checks import CheckResult, Problem
from northstar_pipeline.model.clock import now
from northstar_pipeline.model.conversations import MAX_DRAFTS, Draft, Message, Session, Speaker
from northstar_pipeline.model.datasets import Origin
from northstar_pipeline.model.errors import DependencyError, NotFoundError, PlatformError, SqlError
from northstar_pipeline.model.names import LAKE, DatasetName
from northstar_pipeline.model.plans import Plan
from northstar_pipeline.model.remedies import Remedy, joined
from northstar_pipeline.service.caller import Caller
from northstar_pipeline.service.changes import asking
from northstar_pipeline.service.changes.planner import Planner
from northstar_pipeline.service.changes.requests import Request
from northstar_pipeline.service.reading.conversations import ConversationEntry, entries, latest_proposals
from northstar_pipeline.workspace import sql_files

_REFINE = "Review these drafts. Correct them, and make them as useful as the tables allow."


@dataclass(frozen=True)
class Answered:
    """A session after a message. With `problems`, the model found no valid drafts, and the session's are unchanged."""

    session: Session
    problems: tuple[Problem, ...]


def open_blank(caller: Caller, *, title: str = "", warehouse: str = LAKE, reuse: bool = False) -> Session:
    caller.workspace.warehouse(warehouse)
    return _open(caller, title or "New datasets", warehouse, reuse=reuse)


def open_on_dataset(caller: Caller, name: str, *, title: str = "", reuse: bool = False) -> Session:
    dataset = caller.visibility().find(name)
    if not dataset.active:
        raise DependencyError(
            f"{dataset.name} is not active, so nothing can be built on it. See " + Remedy.SHOW(dataset.name) + "."
        )
    title = title or f"Building on {dataset.name}"
    return _open(caller, title, dataset.name.warehouse, focus=dataset.id, seen=[dataset.id], reuse=reuse)


def open_proposals(caller: Caller, source: str, *, title: str = "", reuse: bool = False) -> Session:
    """The rules' proposals become drafts, which the agent refines where a model is set."""
    proposals = latest_proposals(caller, source)[:MAX_DRAFTS]
    if not proposals:
        raise NotFoundError(
            f"There are no proposals for a source {source}. They follow a successful " + Remedy.RUN() + "."
        )
    seen = [id_ for proposal in proposals for id_ in proposal.inputs]
    drafts = [proposal.draft for proposal in proposals]
    session = _open(caller, title or f"Proposals for {source}", LAKE, drafts, seen=seen, reuse=reuse)
    if not caller.workspace.settings.ai.model_name:
        return session
    try:
        return say(caller, session.id, _REFINE).session
    except PlatformError as error:
        _post(
            caller,
            session,
            Speaker.NORTHSTAR,
            "These are the rules' drafts, since the model did not answer. " + str(error),
        )
        return session


def list_open(caller: Caller) -> list[Session]:
    view = caller.visibility()
    return [s for s in caller.catalog.sessions.open() if s.project == caller.project and _may_see(view, s)]


def find(caller: Caller, session_id: int) -> Session:
    session = caller.catalog.sessions.find(session_id)
    if session is None or session.project != caller.project or not _may_see(caller.visibility(), session):
        raise NotFoundError(f"There is no session {session_id}. See " + Remedy.SESSIONS() + ".")
    return session


def conversation(caller: Caller, session_id: int) -> list[ConversationEntry]:
    return entries(caller, find(caller, session_id).conversation)


def say(caller: Caller, session_id: int, text: str) -> Answered:
    """Send a message to the model. It is kept even when the model cannot be reached."""
    session, settings = _find_to_change(caller, session_id), caller.workspace.settings.ai
    require_model(settings)
    _post(caller, session, Speaker.USER, text)
    history = [
        (m.speaker.value, m.text)
        for m in caller.catalog.messages.of(session.conversation)
        if m.speaker is not Speaker.NORTHSTAR
    ]
    tables = asking.readable(caller.visibility(), session.warehouse)
    needed = [ref for ref, dataset in tables.items() if dataset.id == session.focus]
    topic = " ".join([*(said for _, said in history[-3:]), *(draft.sql for draft in session.drafts)])
    context = asking.gather(caller, session.warehouse, topic, tables, needed)
    session = caller.catalog.sessions.update(session, seen=session.seen | context.dataset_ids)
    drafts = [DraftSuggestion(str(_name(session, d.name).ref), d.sql, d.view, d.reason) for d in session.drafts]

    def validate(suggested: Sequence[DraftSuggestion]) -> Sequence[CheckResult]:
        steps = _plan(caller, session, _merged(session, suggested)).steps
        taken = [CheckResult("name", False, p.message) for step in steps for p in step.problems if p.check == "name"]
        return [*asking.query_faults(steps), *taken]

    caller.progress("Asking the model", 0, 1)
    dialect = caller.workspace.warehouse(session.warehouse).dialect
    turn = converse(settings, history, drafts, dialect, context.tables, context.joins, validate)
    _post(caller, session, Speaker.ASSISTANT, joined([turn.reply, *(problem.message for problem in turn.problems)]))
    with caller.catalog.transaction():
        session = find(caller, session_id)
        saved = _save(caller, session, _merged(session, turn.drafts))
    return Answered(saved, tuple(map(Problem.of, turn.problems)))


def find_draft(caller: Caller, session_id: int, name: str) -> Draft | None:
    session = find(caller, session_id)
    return next((draft for draft in session.drafts if draft.name == str(_name(session, name))), None)


def put_draft(caller: Caller, session_id: int, draft: Draft, *, replacing: str | None = None) -> Session:
    """Adds a draft, or changes the one of that name (or the one named `replacing`). An invalid one is kept too."""
    with caller.catalog.transaction():
        session = _find_to_change(caller, session_id)
        draft = replace(_with_its_settings(draft), name=str(_name(session, draft.name)))
        old = str(_name(session, replacing)) if replacing else draft.name
        if old != draft.name and any(other.name == draft.name for other in session.drafts):
            raise DependencyError(f"The session already has a draft {draft.name}. Choose another name.")
        drafts = {other.name: other for other in session.drafts} | {old: draft}
        return _save(caller, session, list(drafts.values()))


def remove_draft(caller: Caller, session_id: int, name: str) -> Session:
    with caller.catalog.transaction():
        session = _find_to_change(caller, session_id)
        [gone] = _selected(session, [name])
        return _save(caller, session, [draft for draft in session.drafts if draft != gone])


def review(caller: Caller, session_id: int, names: Collection[str] = ()) -> Plan:
    """The plan for the named drafts, by default all. Applying it builds them and takes them off the session."""
    session = _find_to_change(caller, session_id)
    if session.closed and session.drafts:
        raise DependencyError(f"Session {session_id} is closed. Changing a draft, or asking in it, opens it again.")
    return _plan(caller, session, _selected(session, names) if names else session.drafts)


def close(caller: Caller, session_id: int) -> None:
    caller.catalog.sessions.update(_find_to_change(caller, session_id), closed=True)


def _open(
    caller: Caller,
    title: str,
    warehouse: str,
    drafts: Sequence[Draft] = (),
    focus: int | None = None,
    seen: Collection[int] = (),
    *,
    reuse: bool,
) -> Session:
    """Open a session. With `reuse`, an open one that is just the same, and in which nothing was said, serves again."""
    require_editor(caller.user)
    session = Session(
        0, caller.project, warehouse, title, caller.user.name, now(), tuple(drafts), focus, frozenset(seen)
    )
    with caller.catalog.transaction():
        for earlier in caller.catalog.sessions.open() if reuse else ():
            is_same = replace(earlier, id=0, created_at=session.created_at) == session
            if is_same and not caller.catalog.messages.of(earlier.conversation):
                return earlier
        return caller.catalog.sessions.add(session)


def _may_see(view: Visibility, session: Session) -> bool:
    """Whether the user is an admin, or the session's owner who still sees all that it may tell of."""
    told_of = (view.graph.by_id[id_] for id_ in session.seen if id_ in view.graph.by_id)
    return view.user.is_admin or (session.owner == view.user.name and all(map(view.sees, told_of)))


def _find_to_change(caller: Caller, session_id: int) -> Session:
    require_editor(caller.user)
    return find(caller, session_id)


def _name(session: Session, text: str) -> DatasetName:
    name = DatasetName.parse(text, session.project)
    if name.warehouse not in (LAKE, session.warehouse):
        raise DependencyError(
            f"This session prepares datasets in {session.warehouse}. Open another for {name.warehouse}."
        )
    return replace(name, warehouse=session.warehouse)


def _with_its_settings(draft: Draft) -> Draft:
    """A query that comes from a file in sql/ may open with settings."""
    file = sql_files.parse(draft.sql)
    if file.rules or file.waivers:
        raise SqlError(
            "A draft holds no `rule` or `allow_loss` setting. Take it out, and set it once the draft is applied."
        )
    return replace(
        draft,
        sql=file.sql,
        view=draft.view or file.view,
        target=draft.target or file.target,
        schedule=draft.schedule or file.schedule,
    )


def _selected(session: Session, names: Collection[str]) -> list[Draft]:
    drafts = {draft.name: draft for draft in session.drafts}
    wanted = [str(_name(session, name)) for name in names]
    if unknown := [name for name in wanted if name not in drafts]:
        raise NotFoundError(f"The session has no draft {unknown[0]}. See " + Remedy.SESSION(session.id) + ".")
    return [drafts[name] for name in wanted]


def _merged(session: Session, suggestions: Sequence[DraftSuggestion]) -> list[Draft]:
    """Put the agent's queries into the drafts. The target and the schedule that the user chose stay."""
    drafts = {draft.name: draft for draft in session.drafts}
    for suggestion in suggestions:
        name = str(_name(session, suggestion.name))
        old = drafts.get(name, Draft(name, ""))
        if (old.sql, old.view) != (suggestion.sql, suggestion.view):
            view = suggestion.view and not old.schedule
            drafts[name] = replace(old, sql=suggestion.sql, view=view, origin=Origin.AI, reason=suggestion.reason)
    return list(drafts.values())


def _plan(caller: Caller, session: Session, drafts: Sequence[Draft]) -> Plan:
    requests = [
        Request(
            _name(session, draft.name),
            draft.sql,
            draft.view,
            draft.target,
            draft.schedule,
            origin=draft.origin,
            note=draft.reason or None,
            session_id=session.id,
            must_be_new=True,
        )
        for draft in drafts
    ]
    left_out = {_name(session, draft.name) for draft in session.drafts} - {request.name for request in requests}
    return Plan(tuple(Planner(caller, left_out=left_out).plan_all(requests)))


def _save(caller: Caller, session: Session, drafts: Sequence[Draft]) -> Session:
    if len(drafts) > MAX_DRAFTS:
        raise DependencyError(
            f"A session holds at most {MAX_DRAFTS} drafts. Apply or remove one, or open another session."
        )
    return caller.catalog.sessions.update(session, drafts=tuple(drafts), closed=False)


def _post(caller: Caller, session: Session, speaker: Speaker, text: str) -> None:
    author = caller.user.name if speaker is Speaker.USER else None
    caller.catalog.messages.post(session.conversation, Message(speaker, text, now(), author))
