"""A dataset's publications, any two of them compared, a held change, and the tags."""

from fastapi import APIRouter
from starlette.responses import Response

from northstar_pipeline.service.admin import tags
from northstar_pipeline.service.reading import history
from northstar_pipeline.web.pages.dataset import tab
from northstar_pipeline.web.request import Visiting
from northstar_pipeline.web.table_address import HELD
from northstar_pipeline.web.views.charts import chart_history

router = APIRouter()

_PUBLICATIONS_PER_PAGE = 100


@router.get("/datasets/{name}/history")
def publications(visit: Visiting, name: str, total: str = "", page: int = 1) -> Response:
    found = history.history(visit.caller, name)
    start = (max(page, 1) - 1) * _PUBLICATIONS_PER_PAGE
    shown = found.publications[::-1][start : start + _PUBLICATIONS_PER_PAGE]
    has_older = start + len(shown) < len(found.publications)
    charts = chart_history(shown[::-1], total)
    return tab(
        visit, name, "history", history=found, shown=shown, charts=charts, page=max(page, 1), has_older=has_older
    )


@router.get("/datasets/{name}/changes")
def changes(visit: Visiting, name: str, before: str = "", after: str = "") -> Response:
    found = history.diff(visit.caller, name, before.strip() or None, after.strip() or None)
    return tab(visit, name, "changes", difference=found, ends={"before": found.before, "after": found.after})


@router.get("/datasets/{name}/held")
def held(visit: Visiting, name: str) -> Response:
    found = history.diff_held(visit.caller, name)
    return tab(visit, found.name, "changes", difference=found, ends={"after": HELD})


@router.get("/tags")
def all_tags(visit: Visiting) -> Response:
    return visit.page("tags.html", tags=tags.list_tags(visit.caller))


@router.post("/tags")
def add_tag(visit: Visiting) -> Response:
    tag = tags.add_tag(visit.caller, visit.form.text("label"))
    return visit.done(f"Every table is kept as it is now, under the tag {tag.label}.")


@router.post("/tags/remove")
def remove_tag(visit: Visiting) -> Response:
    tags.remove_tag(visit.caller, visit.form.text("label"))
    return visit.done(f"The tag {visit.form.text('label')} is removed.")
