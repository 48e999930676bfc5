"""The form that tests, adds or changes a connection, and the replacing of its secret.

A form with a secret is answered at once, and not as a job, so that nothing of it is stored. It is handed back
without the secret.
"""

from collections.abc import Callable
from dataclasses import fields

from fastapi import APIRouter
from starlette.responses import Response

from northstar_pipeline.model.errors import NorthstarError, NotFoundError
from northstar_pipeline.model.secrets import redact
from northstar_pipeline.model.wording import counted
from northstar_pipeline.service.admin import connections
from northstar_pipeline.service.admin.addresses import Address, Use, kinds_for
from northstar_pipeline.service.admin.connections import ConnectionContents, NewSource
from northstar_pipeline.web.pages.source_settings import picked_tables
from northstar_pipeline.web.pages.sources import start_load
from northstar_pipeline.web.request import Visit, Visiting

router = APIRouter(prefix="/connect")

_OTHER_FIELDS = ("name", "prefix", "record_path", "teams", "cron", "timezone")


@router.get("")
def form(visit: Visiting, use: Use = Use.SOURCE, kind: str = "postgresql", saved: str = "") -> Response:
    """`saved` names the connection whose address is to change."""
    address = connections.find_connection(visit.caller, use, saved).address if saved else Address(kind)
    return _page(visit, use, saved, address)


@router.post("/test")
def test(visit: Visiting) -> Response:
    def attempt(use: Use, saved: str, address: Address, secret: str) -> Response:
        if saved:
            contents = connections.try_address(visit.caller, use, saved, address, secret)
        elif use is Use.SOURCE:
            contents = connections.try_source(visit.caller, address, secret, _new_source(visit))
        else:
            contents = connections.try_warehouse(visit.caller, visit.form.text("name"), address, secret)
        return _page(visit, use, saved, address, contents)

    return _answer(visit, attempt)


@router.post("")
def save(visit: Visiting) -> Response:
    def attempt(use: Use, saved: str, address: Address, secret: str) -> Response:
        if saved:
            connections.change_address(visit.caller, use, saved, address, secret)
            return visit.go(_settings_page(visit, use, saved), f"{saved} has its new address.")
        name = visit.form.text("name")
        if use is Use.WAREHOUSE:
            connections.add_warehouse(visit.caller, name, address, secret)
            return visit.go(_settings_page(visit, use, name), f"Added the warehouse {name}.")
        connections.add_source(visit.caller, address, secret, _new_source(visit))
        return start_load(visit, name, f"Added the source {name}.")

    return _answer(visit, attempt)


@router.post("/check")
def check(visit: Visiting) -> Response:
    contents = connections.try_saved(visit.caller, _use(visit), visit.form.text("saved"))
    return visit.done(f"The connection works. {_summary(contents)}")


@router.post("/secret")
def replace_secret(visit: Visiting) -> Response:
    connections.replace_secret(visit.caller, _use(visit), visit.form.text("saved"), visit.form.exact("password"))
    return visit.done("The new secret works, and is stored.")


def _use(visit: Visit) -> Use:
    return Use.WAREHOUSE if visit.form.text("use") == Use.WAREHOUSE else Use.SOURCE


def _new_source(visit: Visit) -> NewSource:
    form = visit.form
    return NewSource(
        form.text("name"),
        form.text("prefix"),
        form.text("record_path"),
        picked_tables(form),
        form.listed("teams"),
        form.schedule(),
    )


def _answer(visit: Visit, attempt: Callable[[Use, str, Address, str], Response]) -> Response:
    form = visit.form
    use, saved = _use(visit), form.text("saved")
    address = Address(**{part.name: form.text(part.name) for part in fields(Address)})
    try:
        response = attempt(use, saved, address, form.exact("password"))
    except NorthstarError as error:
        return _page(visit, use, saved, address, refusal=redact(str(error)))
    # The page's script would follow a redirect itself, and so use up the notice that is meant for the next page.
    if "x-in-place" in visit.request.headers and "location" in response.headers:
        return Response(status_code=204, headers={"X-Onward": response.headers["location"]})
    return response


def _page(
    visit: Visit,
    use: Use,
    saved: str,
    address: Address | None,
    contents: ConnectionContents | None = None,
    refusal: str = "",
) -> Response:
    folders, kinds = connections.allowed_folders(visit.caller).names, kinds_for(use)
    if address is None or address.kind not in kinds:
        raise NotFoundError(f"The web app has no form for that {use}. The operator sets it up in northstar.toml.")
    return visit.page(
        "connections/form.html",
        400 if refusal else 200,
        use=use,
        saved=saved,
        kinds=kinds,
        folders=folders,
        address=address.without_secrets(),
        typed={name: visit.form.text(name) for name in _OTHER_FIELDS},
        contents=contents,
        summary=contents and _summary(contents),
        refusal=refusal,
    )


def _settings_page(visit: Visit, use: Use, name: str) -> str:
    return visit.links.to("sources", name, "settings") if use is Use.SOURCE else visit.links.to("warehouses", name)


def _summary(contents: ConnectionContents) -> str:
    if contents.records is not None:
        return f"Its first page has {counted(contents.records, 'record')}."
    if contents.schemas is not None:
        return f"The account sees {counted(len(contents.schemas), 'schema')}."
    return f"It has {counted(len(contents.tables), 'table')} to load."
