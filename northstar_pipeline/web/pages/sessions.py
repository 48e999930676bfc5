"""Preparation sessions: the conversation, and the drafts with their previews."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from fastapi import APIRouter
from starlette.responses import Response

from northstar_pipeline.access.visibility import require_editor
from northstar_pipeline.model.conversations import MAX_DRAFTS, Draft, Session
from northstar_pipeline.model.names import LAKE
from northstar_pipeline.model.wording import shortened
from northstar_pipeline.service.admin import warehouses
from northstar_pipeline.service.caller import Caller
from northstar_pipeline.service.changes import sessions
from northstar_pipeline.service.reading import browsing
from northstar_pipeline.web.forms import Form
from northstar_pipeline.web.job_results import JobResult
from northstar_pipeline.web.pages import refreshes
from northstar_pipeline.web.pages.changes import dataset_name
from northstar_pipeline.web.previews import Preview, preview_of
from northstar_pipeline.web.request import Serial, Visit, Visiting

router = APIRouter()

_LONGEST_TITLE = 70
_NO_WORDS = "Describe what you need first."


@dataclass(frozen=True)
class SessionPreview(JobResult):
    session: Session
    preview: Preview | None

    def show(self, visit: Visit) -> Response:
        """A preview is shown only beside the very drafts that it was made from."""
        current = sessions.find(visit.caller, self.session.id)
        return _page(visit, current, self.preview if current.drafts == self.session.drafts else None)


@router.get("/new/ai")
def new_session(visit: Visiting) -> Response:
    require_editor(visit.caller.user)
    return visit.page("new_ai.html", warehouses=list(warehouses.list_warehouses(visit.caller)))


@router.post("/new/ai")
def open_from_words(visit: Visiting) -> Response:
    text = visit.form.required("text", _NO_WORDS)
    title = " ".join(text.split())
    title = shortened(title, _LONGEST_TITLE)
    session = sessions.open_blank(visit.caller, title=title, warehouse=visit.form.text("warehouse") or LAKE, reuse=True)
    return _say(visit, session.id, text)


@router.post("/datasets/{name}/build-on")
def open_on_dataset(visit: Visiting, name: str) -> Response:
    return visit.go(visit.links.to("sessions", sessions.open_on_dataset(visit.caller, name, reuse=True).id))


@router.post("/sources/{source}/proposals")
def open_proposals(visit: Visiting, source: str) -> Response:
    return _then_preview(visit, "Preparing the proposals", partial(sessions.open_proposals, source=source, reuse=True))


@router.get("/sessions/{session_id}")
def session(visit: Visiting, session_id: Serial) -> Response:
    return _page(visit, sessions.find(visit.caller, session_id), None)


@router.post("/sessions/{session_id}/say")
def say(visit: Visiting, session_id: Serial) -> Response:
    return _say(visit, session_id, visit.form.required("text", _NO_WORDS))


@router.post("/sessions/{session_id}/drafts")
@router.post("/sessions/{session_id}/drafts/{old:path}")
def save_draft(visit: Visiting, session_id: Serial, old: str | None = None) -> Response:
    earlier = sessions.find_draft(visit.caller, session_id, old) if old else None
    if old:
        visit.form.require_unchanged(earlier, f"The draft {old}")
    draft = _draft(visit.form, earlier)
    if not old and sessions.find_draft(visit.caller, session_id, draft.name):
        return visit.done(visit.form.refusal(f"The session already has a draft {draft.name}. Choose another name."))
    saved = sessions.put_draft(visit.caller, session_id, draft, replacing=old)
    return _then_preview(visit, "Trying the drafts", lambda _: saved)


@router.post("/sessions/{session_id}/remove")
def remove_draft(visit: Visiting, session_id: Serial) -> Response:
    name = visit.form.text("name")
    sessions.remove_draft(visit.caller, session_id, name)
    return visit.go(visit.links.to("sessions", session_id), f"The draft {name} is removed.")


@router.post("/sessions/{session_id}/preview")
def preview(visit: Visiting, session_id: Serial) -> Response:
    if not (names := visit.form.chosen("draft")):
        return visit.done(visit.form.refusal("Select at least one draft."))
    return _then_preview(visit, "Trying the drafts", partial(sessions.find, session_id=session_id), names)


@router.post("/sessions/{session_id}/apply")
def apply(visit: Visiting, session_id: Serial) -> Response:
    """Another selection is another plan, which is shown before it can be applied."""
    if set(visit.form.chosen("draft")) == set(visit.form.chosen("previewed")):
        return refreshes.apply(visit, visit.form.text("plan"))
    visit.notify("The selection changed, so nothing was applied yet. Check its preview, and apply.")
    return preview(visit, session_id)


@router.post("/sessions/{session_id}/close")
def close(visit: Visiting, session_id: Serial) -> Response:
    sessions.close(visit.caller, session_id)
    return visit.go(visit.links.to(), "The session is closed.")


def _say(visit: Visit, session_id: int, text: str) -> Response:
    def work(caller: Caller) -> Session:
        return sessions.say(caller, session_id, text).session

    return _then_preview(visit, "Asking the model", work, back=visit.links.to("sessions", session_id))


def _then_preview(
    visit: Visit, title: str, change: Callable[[Caller], Session], names: Sequence[str] = (), back: str | None = None
) -> Response:
    def work(caller: Caller) -> SessionPreview:
        changed = change(caller)
        caller.progress("Trying the drafts", 0, 1)
        plan = sessions.review(caller, changed.id, names) if changed.drafts else None
        return SessionPreview(changed, preview_of(caller, plan) if plan else None)

    return visit.start(title, work, back)


def _page(visit: Visit, current: Session, found: Preview | None) -> Response:
    return visit.page(
        "session.html",
        session=current,
        entries=sessions.conversation(visit.caller, current.id),
        preview=found,
        steps={str(step.dataset.name): step for step in found.plan.steps} if found else {},
        start=vars(browsing.starting_draft(visit.caller, current)),
        applied=browsing.applied_from(visit.caller, current),
        has_room=len(current.drafts) < MAX_DRAFTS,
    )


def _draft(form: Form, earlier: Draft | None) -> Draft:
    """A query that the user left alone keeps its origin and its reason."""
    sql = form.required("sql", "Write a query first.")
    same = earlier if earlier and earlier.sql.strip() == sql else Draft("", sql)
    view, target = form.text("form") == "view", form.text("target") or None
    return Draft(dataset_name(form), sql, view, target, form.schedule(), same.origin, same.reason)
