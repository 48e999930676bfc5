"""Taking over the warehouse tables and the remote lake of the workspace that this one was copied from."""

from fastapi import APIRouter
from starlette.responses import Response

from northstar_pipeline.access.visibility import require_admin
from northstar_pipeline.model.errors import SettingsError
from northstar_pipeline.service.admin.take_over import take_over
from northstar_pipeline.service.caller import Caller
from northstar_pipeline.web.forms import Notice
from northstar_pipeline.web.job_results import Redirect
from northstar_pipeline.web.request import Visiting

router = APIRouter(prefix="/admin/take-over")

_JOB = "take over another workspace's tables"


@router.get("")
def form(visit: Visiting, name: str = "") -> Response:
    require_admin(visit.caller.user, _JOB)
    return visit.page("admin/take_over.html", given={"name": name})


@router.post("")
def take(visit: Visiting) -> Response:
    require_admin(visit.caller.user, _JOB)
    name, target, back = visit.form.text("name"), visit.form.text("target"), visit.back
    if target and not name:
        raise SettingsError("Name the dataset that this target is for.")
    if not visit.form.flag("confirmed"):
        what = f"the table of {name}" if name else "every warehouse table, and a remote lake"
        consequence = "No row changes now. The other workspace is refused from then on, so its refreshes fail."
        return visit.confirm(f"Take over {what}?", consequence, "Take over")

    def work(caller: Caller) -> Redirect:
        done = take_over(caller, name or None, target or None)
        taken = ", ".join([*(["the lake"] if done.lake else []), *done.tables])
        said = f"Took over {taken}. The next refresh writes there." if taken else "Nothing is another workspace's."
        passed_over = (f"Passed over {why}" for why in done.passed_over)
        return Redirect(back, Notice(" ".join([said, *passed_over]), failed=bool(done.passed_over)))

    return visit.start("Taking over", work)
