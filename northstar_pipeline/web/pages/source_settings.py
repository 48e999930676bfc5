"""What an admin changes about a source: its teams and schedule, its tables, its files, and how they are read."""

from fastapi import APIRouter
from starlette.responses import Response

from northstar_pipeline.model.secrets import redact
from northstar_pipeline.service.admin import connections, source_options, source_tables, sources
from northstar_pipeline.service.admin.addresses import Use
from northstar_pipeline.service.runs import uploads
from northstar_pipeline.web.forms import Form
from northstar_pipeline.web.pages.sources import UNREADABLE, start_load
from northstar_pipeline.web.request import Visit, Visiting

router = APIRouter(prefix="/sources/{name}")

_MOST_FILES = 200


@router.get("/settings")
def settings(visit: Visiting, name: str) -> Response:
    connection = connections.find_connection(visit.caller, Use.SOURCE, name)
    return _tab(visit, name, "settings", connection=connection, current=_teams_and_schedule(visit, name))


@router.post("/settings")
def configure(visit: Visiting, name: str) -> Response:
    visit.form.require_unchanged(_teams_and_schedule(visit, name), "The source")
    sources.configure_source(visit.caller, name, visit.form.listed("teams"), visit.form.schedule())
    return visit.done("Saved the teams and the schedule.")


@router.get("/options")
def options(visit: Visiting, name: str, key: str = "") -> Response:
    return _tab(
        visit,
        name,
        "options",
        key=key,
        options=source_options.list_options(visit.caller, name, key),
        tables=source_options.loaded_tables(visit.caller, name),
        excludes_columns=source_options.excludes_columns(visit.caller, name),
    )


@router.post("/options")
def change_options(visit: Visiting, name: str) -> Response:
    form, key = visit.form, visit.form.exact("key")
    current = source_options.list_options(visit.caller, name, key)
    form.require_unchanged(current, "An option")
    typed = {option.name: form.text(option.name) for option in current}
    changed = source_options.change_options(visit.caller, name, key, typed)
    return start_load(visit, name, f"Saved {', '.join(changed)}." if changed else "No option was changed.")


@router.post("/remove")
def remove(visit: Visiting, name: str) -> Response:
    sources.source_settings(visit.caller, name)
    if not visit.form.flag("confirmed"):
        consequence = (
            "Its stored secret is deleted. Its files stay, and its tables keep their data until you drop them."
        )
        return visit.confirm(f"Remove the source {name}?", consequence, "Remove the source")
    sources.remove_source(visit.caller, name)
    return visit.go(visit.links.to("sources"), f"Removed the source {name}.")


@router.get("/tables")
def tables(visit: Visiting, name: str) -> Response:
    current = sources.source_settings(visit.caller, name).tables
    if not sources.find_source(visit.caller, name).is_database:
        return visit.go(visit.links.to("sources", name))
    try:
        choices, clashes = (
            source_tables.table_choices(visit.caller, name),
            source_tables.name_clashes(visit.caller, name),
        )
    except UNREADABLE as error:
        return _tab(visit, name, "tables", refusal=redact(str(error)))
    return _tab(visit, name, "tables", refusal="", choices=choices, clashes=clashes, current=current)


@router.post("/tables")
def pick(visit: Visiting, name: str) -> Response:
    visit.form.require_unchanged(sources.source_settings(visit.caller, name).tables, "The choice of tables")
    source_tables.pick_tables(visit.caller, name, picked_tables(visit.form))
    return start_load(visit, name, "Saved the choice of tables.")


@router.post("/clash")
def settle(visit: Visiting, name: str) -> Response:
    key, table = visit.form.exact("key"), visit.form.text("name")
    source_tables.settle_clash(visit.caller, name, key, table)
    return start_load(visit, name, f"{key} now loads as {table}.")


@router.get("/files")
def files(visit: Visiting, name: str, q: str = "") -> Response:
    try:
        listed, clashes = uploads.list_files(visit.caller, name), source_tables.name_clashes(visit.caller, name)
    except UNREADABLE as error:
        return _tab(visit, name, "files", refusal=redact(str(error)))
    shown = [file for file in listed if q.lower() in file.path.lower()][:_MOST_FILES]
    return _tab(visit, name, "files", refusal="", files=shown, count=len(listed), q=q, clashes=clashes)


@router.post("/files/replace")
def replace_file(visit: Visiting, name: str) -> Response:
    path = visit.form.exact("path")
    uploads.replace_file(visit.caller, name, path, visit.form.uploads("files"))
    return start_load(visit, name, f"Replaced {path}.")


@router.post("/files/remove")
def remove_file(visit: Visiting, name: str) -> Response:
    sources.source_settings(visit.caller, name)
    path = visit.form.exact("path")
    if not visit.form.flag("confirmed"):
        consequence = "The file is deleted from the server. A table that is loaded from it alone keeps its last data."
        return visit.confirm(f"Remove {path}?", consequence, "Remove the file")
    uploads.remove_file(visit.caller, name, path)
    return start_load(visit, name, f"Removed {path}.")


def picked_tables(form: Form) -> list[str] | None:
    """Return the ticked tables, or None for all that there are and will be. `offered` counts the boxes."""
    ticked, offered = form.chosen("table"), form.number("offered")
    return None if offered is None or (form.flag("later") and len(ticked) == offered) else ticked


def _teams_and_schedule(visit: Visit, name: str) -> dict[str, str]:
    source = sources.source_settings(visit.caller, name)
    timezone = source.timezone if source.schedule else ""
    return {"teams": ", ".join(source.teams), "cron": source.schedule or "", "timezone": timezone}


def _tab(visit: Visit, name: str, tab: str, **values: object) -> Response:
    return visit.page(f"source/{tab}.html", source=sources.find_source(visit.caller, name), **values)
