"""Applying plans, refreshing datasets and settling what holds them, and telling how that came out."""

from collections import Counter
from dataclasses import dataclass

from fastapi import APIRouter
from starlette.responses import Response

from northstar_pipeline.model.datasets import Outcome
from northstar_pipeline.model.plans import Action, Plan
from northstar_pipeline.model.wording import counted
from northstar_pipeline.service.caller import Caller
from northstar_pipeline.service.changes import applying, settling
from northstar_pipeline.service.changes.applying import Applied
from northstar_pipeline.service.runs import runs
from northstar_pipeline.service.runs.runs import RunReport
from northstar_pipeline.web.job_results import JobResult
from northstar_pipeline.web.pages.changes import PlanReview
from northstar_pipeline.web.previews import preview_of
from northstar_pipeline.web.request import Visit, Visiting
from northstar_pipeline.web.views.links import Links

router = APIRouter()


@dataclass(frozen=True)
class Built(JobResult):
    """Success needs one line on the page that the user wants next, which is `onward`. Trouble gets its own page."""

    report: RunReport
    onward: str
    lead: str = ""

    def show(self, visit: Visit) -> Response:
        if not self.report.ok:
            return visit.page("outcome.html", report=self.report, onward=self.onward, lead=self.lead)
        built = Counter(result.outcome for result in self.report.results)[Outcome.BUILT]
        outcome = f"Built {counted(built, 'dataset')}." if built else "Nothing needed building."
        return visit.go(self.onward, f"{self.lead} {outcome}")


@router.post("/plans/{plan_id}/apply")
def apply(visit: Visiting, plan_id: str) -> Response:
    return visit.start("Applying", lambda caller: _applied(applying.apply_saved(caller, plan_id), visit.links))


@router.post("/datasets/{name}/refresh")
def refresh(visit: Visiting, name: str) -> Response:
    force, onward = visit.form.flag("force"), visit.links.dataset(name)
    return visit.start(f"Refreshing {name}", lambda caller: Built(runs.refresh(caller, [name], force=force), onward))


@router.post("/datasets/{name}/accept")
def accept(visit: Visiting, name: str) -> Response:
    seen, reload, onward = visit.form.text("seen"), visit.form.flag("reload"), visit.links.dataset(name)
    return visit.start(
        f"Accepting the change to {name}",
        lambda caller: Built(settling.accept(caller, name, seen, reload=reload), onward, "Accepted."),
        back=onward,
    )


@router.post("/datasets/{name}/answer")
def answer(visit: Visiting, name: str) -> Response:
    question, choice, onward = visit.form.text("question"), visit.form.text("choice"), visit.back

    def work(caller: Caller) -> JobResult:
        outcome = settling.answer(caller, name, question, choice)
        if isinstance(outcome, Plan):
            return PlanReview(f"What your answer would do to {name}", onward, preview_of(caller, outcome))
        return Built(outcome, onward, "The answer is remembered.")

    return visit.start(f"Refreshing {name} by your answer", work)


@router.post("/run")
def run(visit: Visiting) -> Response:
    return visit.start("Refreshing everything", lambda caller: Built(runs.run(caller), visit.links.to()))


def _applied(applied: Applied, links: Links) -> Built:
    steps = applied.plan.steps
    verbs = {Action.DROP: "Dropped", Action.ROLLBACK: "Rolled back"}
    names: dict[str, list[str]] = {}
    for step in steps:
        names.setdefault(verbs.get(step.action, "Applied"), []).append(step.dataset.name.seen_from(links.project))
    kept = [*names.get("Applied", ()), *names.get("Rolled back", ())]
    sessions = {step.dataset.session_id for step in steps if step.action is Action.CREATE} - {None}
    if len(kept) == 1:
        onward = links.dataset(kept[0])
    else:
        onward = links.to("sessions", *sessions) if len(sessions) == 1 else links.to()
    lead = " ".join(f"{verb} {', '.join(done)}." for verb, done in names.items())
    return Built(RunReport(applied.results), onward, lead)
