"""Signing in and out."""

from collections.abc import AsyncIterator
from typing import Annotated

from fastapi import APIRouter, Depends, Query
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from northstar_pipeline.access.names import folded
from northstar_pipeline.model.browsers import Identity
from northstar_pipeline.model.remedies import Remedy
from northstar_pipeline.service.admin.sign_in import with_password
from northstar_pipeline.web.attempts import WINDOW_SECONDS
from northstar_pipeline.web.forms import Form, local_address
from northstar_pipeline.web.request import Visiting
from northstar_pipeline.web.sign_ins import new_key
from northstar_pipeline.web.site import Site, address_of

router = APIRouter()

TOO_MANY_ATTEMPTS = f"Too many wrong passwords. Try again in {WINDOW_SECONDS // 60} minutes."
_LONGEST_NAME = 200


async def _form(request: Request) -> AsyncIterator[Form]:
    async with Form.read(request) as form:
        yield form


@router.get("/sign-in")
def sign_in_page(request: Request, wanted: Annotated[str, Query(alias="next")] = "/") -> Response:
    return _page(request, wanted=wanted)


@router.post("/sign-in")
def sign_in(request: Request, form: Annotated[Form, Depends(_form)]) -> Response:
    site, name, wanted = Site.of(request), form.text("name")[:_LONGEST_NAME], form.text("next")
    if not site.sign_ins.is_own_form(request, form.exact("form_token")):
        return _page(request, 403, "The form was out of date. Sign in again.", name, wanted)
    if not site.attempts.admit(folded(name), address_of(request)):
        return _page(request, 429, TOO_MANY_ATTEMPTS, name, wanted)
    if (identity := with_password(site.workspace, name, form.exact("password"))) is None:
        return _page(request, 401, "The name or the password is wrong.", name, wanted)
    site.attempts.succeeded(folded(name), address_of(request))
    return _welcome(request, identity, wanted)


@router.get("/sign-in/{code}")
def sign_in_by_link(request: Request, code: str) -> Response:
    sign_ins = Site.of(request).sign_ins
    if sign_ins.spend_code(code):
        return _welcome(request, Identity(), "/")
    if sign_ins.find(request):
        return RedirectResponse("/", 303)
    return _page(
        request, 403, "This link has been used, or is not valid. Restart " + Remedy.SERVE() + " for a new one."
    )


@router.post("/sign-out")
def sign_out(visit: Visiting) -> Response:
    visit.site.sign_ins.end(visit.request)
    return visit.go("/sign-in")


def _welcome(request: Request, identity: Identity, wanted: str) -> Response:
    response = RedirectResponse(local_address(wanted, "/"), 303)
    Site.of(request).sign_ins.begin(request, response, identity)
    return response


def _page(request: Request, status: int = 200, problem: str = "", name: str = "", wanted: str = "/") -> Response:
    site = Site.of(request)
    key = site.sign_ins.key_of(request) or new_key()
    token = site.sign_ins.form_token(key)
    response = site.render("sign_in.html", status, problem=problem, name=name, wanted=wanted, form_token=token)
    # A post from another site comes without the cookie, and a new key would sign the browser out.
    if not site.sign_ins.key_of(request) and request.method == "GET":
        site.sign_ins.give_key(request, response, key)
    return response
