"""Users, teams, tokens, shares, settings and the audit log."""

from typing import Annotated

from fastapi import APIRouter, Query
from starlette.responses import Response

from northstar_pipeline.model.people import Role, User
from northstar_pipeline.service.admin import people, settings, sharing, sign_in, team_rights
from northstar_pipeline.web.request import Visiting

router = APIRouter(prefix="/admin")

_AUDIT_PAGE = 100


@router.get("/users")
def users(visit: Visiting) -> Response:
    found, warnings = people.list_users(visit.caller), people.name_warnings(visit.caller)
    return visit.page("admin/users.html", users=found, roles=list(Role), warnings=warnings)


@router.post("/users")
def add_user(visit: Visiting) -> Response:
    form = visit.form
    user = User(form.text("name"), form.one_of("role", list(Role)), frozenset(form.listed("teams")))
    sign_in.add_user_with_password(visit.caller, user, form.exact("password"))
    return visit.done(f"{user.name} is added.")


@router.post("/users/{name}")
def change_user(visit: Visiting, name: str) -> Response:
    form, caller = visit.form, visit.caller
    user, role = people.find_user_to_manage(caller, name), form.one_of("role", list(Role))
    form.require_unchanged((user.role, sorted(user.teams)), f"The role or the teams of {name}")
    steps_down = user == caller.user and role is not Role.ADMIN
    if steps_down and not form.flag("confirmed"):
        people.require_another_admin(caller, user)
        consequence = f"Your role becomes {role} at once, and only another admin can give it back."
        return visit.confirm("Give up your admin role?", consequence, "Give it up")
    people.change_user(caller, name, role, form.listed("teams"))
    return visit.go(visit.links.to(), f"Your role is now {role}.") if steps_down else visit.done(f"{name} is changed.")


@router.post("/users/{name}/password")
def set_password(visit: Visiting, name: str) -> Response:
    sign_in.reset_password(visit.caller, name, visit.form.exact("password"))
    return visit.done(f"{name} has a new password, and is signed out everywhere.")


@router.post("/users/{name}/remove")
def remove_user(visit: Visiting, name: str) -> Response:
    people.remove_user(visit.caller, name)
    return visit.done(f"{name} is removed.")


@router.get("/teams")
def teams(visit: Visiting) -> Response:
    return visit.page("admin/teams.html", teams=team_rights.describe_teams(visit.caller))


@router.get("/tokens")
def tokens(visit: Visiting) -> Response:
    holders = [user.name for user in people.list_users(visit.caller)]
    return visit.page("admin/tokens.html", holders=holders, tokens=people.list_tokens(visit.caller))


@router.get("/shares")
def shares(visit: Visiting) -> Response:
    return visit.page("admin/shares.html", shares=sharing.shares_to_manage(visit.caller))


@router.post("/shares")
def share(visit: Visiting) -> Response:
    form = visit.form
    made = sharing.share(visit.caller, form.text("dataset"), form.text("with"), form.text("read_as") or None)
    return visit.done(f"{made.with_project} reads {made.dataset} as {made.read_as}.")


@router.post("/shares/remove")
def unshare(visit: Visiting) -> Response:
    dataset, project = visit.form.text("dataset"), visit.form.text("with")
    sharing.unshare(visit.caller, dataset, project)
    return visit.done(f"{dataset} is no longer shared with {project}.")


@router.post("/projects")
def add_project(visit: Visiting) -> Response:
    sharing.add_project(visit.caller, visit.form.text("name"))
    return visit.done(f"The project {visit.form.text('name')} is added.")


@router.get("/settings")
def workspace_settings(visit: Visiting) -> Response:
    listed, has_webhook = settings.list_settings(visit.caller), settings.has_webhook(visit.caller)
    return visit.page("admin/settings.html", settings=listed, has_webhook=has_webhook)


@router.post("/settings")
def change_settings(visit: Visiting) -> Response:
    current = settings.list_settings(visit.caller)
    visit.form.require_unchanged(current, "A setting")
    changed = settings.change_settings(visit.caller, {found.key: visit.form.text(found.key) for found in current})
    return visit.done(f"Saved {', '.join(changed)}." if changed else "Nothing was changed.")


@router.post("/webhook")
def set_webhook(visit: Visiting) -> Response:
    settings.set_webhook(visit.caller, visit.form.text("secret"))
    return visit.done("Alerts now go to that webhook.")


@router.post("/webhook/remove")
def remove_webhook(visit: Visiting) -> Response:
    settings.set_webhook(visit.caller, None)
    return visit.done("Alerts no longer go to a webhook.")


@router.get("/audit")
def audit(visit: Visiting, page: Annotated[int, Query(ge=1, le=10**9)] = 1) -> Response:
    found = people.audit_log(visit.caller, _AUDIT_PAGE + 1, (page - 1) * _AUDIT_PAGE)
    return visit.page("admin/audit.html", entries=found[:_AUDIT_PAGE], number=page, has_more=len(found) > _AUDIT_PAGE)
