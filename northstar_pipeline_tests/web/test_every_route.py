"""Each route that the app has is tried, so a new one must be refused here, or be listed as open on purpose."""

import re
import sqlite3
from contextlib import closing

import pytest
from starlette.routing import Mount, Route

from northstar_pipeline.model.conversations import Draft
from northstar_pipeline.service.admin import people
from northstar_pipeline.service.changes import applying, plans, sessions
from northstar_pipeline_tests.support.company import leaked
from northstar_pipeline_tests.support.web import PASSWORD, Visitor, give_password, web_app

pytestmark = pytest.mark.slow

IN_A_PROJECT = "/projects/{project}"
WAY_IN = {"GET /health", "GET /sign-in", "POST /sign-in", "GET /sign-in/{code}"}
FOR_EVERY_USER = {
    *("GET /", "GET /alerts", "GET /sources", "GET /tags", "GET /account", "POST /account/password", "POST /sign-out"),
    *("GET /query", "GET /query/names", "GET /query/rows.{extension}"),
}
TABS = ("", "/columns", "/charts", "/cleaning", "/sql", "/lineage", "/versions", "/activity", "/settings")
TABS += ("/history", "/changes", "/held", "/rows.{extension}")
FOR_ITS_TEAMS = {"GET /sources/{name}", *(f"GET /datasets/{{name}}{tab}" for tab in TABS)}
FOR_EDITORS = {"GET /new/sql", "POST /new/sql", "GET /new/ai", "POST /new/ai", "POST /pending", "POST /run"}
FOR_EDITORS |= {"POST /tags", "POST /tags/remove"}
EDITS = ("sql", "ask", "repair", "clean", "versions/{number}/restore", "drop", "refresh", "build-on", "schedule")
FOR_ITS_EDITORS = {
    *(f"POST /datasets/{{name}}/{action}" for action in (*EDITS, "rules", "rules/remove", "accept", "answer")),
    "POST /datasets/{name}/history/{number}/rollback",
    *("POST /sources/{name}/load", "POST /sources/{source}/proposals"),
}
LACKS_THE_RIGHT = re.compile(
    r"viewers only read|Only admins|There (is|are) no (dataset|source|proposals|session|token|such plan)|someone else's"
)
RULE = "row count is at least 1"
# Enough for any form to be valid, so that only the lack of a right can refuse it.
FIELDS = {
    **{"name": "fresh", "layer": "results", "sql": "SELECT salary FROM processed.employees", "text": "Anything"},
    **{"role": "admin", "teams": "staff", "team": "other", "password": PASSWORD, "holder": "hr"},
    **{"dataset": "results.revenue", "with": "default", "draft": "results.d", "cron": "0 6 * * *"},
    **{"kind": "row_count", "at_least": "2", "rule": RULE},
}


@pytest.fixture
def app(company):
    company("user", "add", "out", "--role", "editor", "--team", "other")
    for name in ("vi", "ed", "out"):
        give_password(company, name)
    with web_app(company) as made:
        yield made


@pytest.fixture
def belongings(company, app):
    """Path parameters: what is sales' to see, and a session, a plan, a token and a job of the user hr."""
    company("rule", "add", "results.revenue", "--min-rows", "1")
    give_password(company, "hr")
    with company.caller("hr") as hr:
        session = sessions.put_draft(hr, sessions.open_blank(hr).id, Draft("results.d", FIELDS["sql"]))
        plan = applying.save_plan(hr, plans.plan_drop(hr, "results.wages"))
        token = people.add_token(hr, "hr")
    visitor = Visitor(app)
    job = visitor.sign_in("hr").press("Review edits in sql/").path.rpartition("/")[2]
    own = {"session_id": session.id, "old": "results.d", "plan_id": plan, "token_id": token.id, "job_id": job}
    return own | {"datasets": "results.revenue", "sources": "data", "admin": "hr", "number": 1, "extension": "csv"}


def routes(app):
    return {f"{method.upper()} {path}" for path, methods in app.openapi()["paths"].items() for method in methods}


def pages(app):
    return {route for route in routes(app) if IN_A_PROJECT not in route} - WAY_IN


def bare(route):
    return route.replace("{", "").replace("}", "").split()


def try_route(visitor, route, parameters):
    method, path = route.split()
    name = parameters.get(path.split("/")[1])
    address = path.format(**parameters, name=name, source=name)
    return visitor.open(address) if method == "GET" else visitor.send(address, FIELDS | visitor.token)


def signed_in(app, name):
    visitor = Visitor(app)
    visitor.token = {"form_token": visitor.sign_in(name).form("Sign out").fields["form_token"]}
    return visitor


def everything(ws):
    with closing(sqlite3.connect(ws.root / ".northstar" / "catalog.db")) as catalog:
        files = [path for path in ws.root.rglob("*") if path.is_file() and ".northstar" not in path.parts]
        # Work that is refused is recorded too.
        rows = [line for line in catalog.iterdump() if not line.startswith('INSERT INTO "web_jobs"')]
        return rows, {path: path.read_bytes() for path in files}


def test_a_project_has_the_same_routes_and_none_is_unlisted(app):
    in_a_project = {route.replace(IN_A_PROJECT, "") for route in routes(app) if IN_A_PROJECT in route}
    assert in_a_project == pages(app) - {"POST /sign-out"}
    mounted = [route.path for route in app.routes if type(route) in (Route, Mount)]
    assert mounted == ["/mcp", "/static/ace", "/static/datatables", "/static/plotly", "/static"]


def test_a_stranger_reaches_only_the_way_in_and_another_host_name_nothing(app):
    stranger, reached = Visitor(app), set()
    for route in routes(app) | {"POST /mcp", "GET /static/app.js"}:
        assert stranger.http.request(*bare(route), headers={"Host": "other.test"}).status_code == 400, route
        response = stranger.http.request(*bare(route), headers={"Accept": "text/html"}, follow_redirects=False)
        if not response.headers.get("location", "").startswith("/sign-in") and route != "POST /mcp":
            reached.add(route)
    assert reached == WAY_IN | {"GET /static/app.js"}
    assert stranger.http.post("/mcp").status_code == 401


def test_no_form_is_taken_without_its_token(company, app):
    admin, before = Visitor(app).as_operator(), everything(company)
    for route in routes(app):
        method, address = bare(route.replace("{project}", "default"))
        if method == "POST":
            page = admin.send(address, FIELDS)
            assert (page.status, "out of date" in page.text) == (403, True), route
    assert everything(company) == before


@pytest.mark.parametrize(
    ("user", "allowed"),
    [
        ("vi", FOR_EVERY_USER | FOR_ITS_TEAMS),
        ("out", FOR_EVERY_USER | FOR_EDITORS),
        ("ed", FOR_EVERY_USER | FOR_EDITORS | FOR_ITS_TEAMS | FOR_ITS_EDITORS),
    ],
)
def test_all_else_is_refused_for_want_of_a_right_and_changes_nothing(company, app, belongings, user, allowed):
    visitor, before = signed_in(app, user), everything(company)
    assert allowed < pages(app)
    answers = {route: try_route(visitor, route, belongings) for route in pages(app) - allowed}
    assert {route: page.text for route, page in answers.items() if not LACKS_THE_RIGHT.search(page.text)} == {}
    assert {route for route, page in answers.items() if leaked(page.html)} == set()
    assert everything(company) == before


def test_to_an_editor_of_another_team_what_is_hidden_does_not_exist(app, belongings):
    visitor = signed_in(app, "out")
    for route in FOR_ITS_TEAMS | FOR_ITS_EDITORS:
        hidden = try_route(visitor, route, belongings)
        absent = try_route(visitor, route, belongings | {"datasets": "results.none", "sources": "none"})
        said = re.sub(r"\b(revenue|data)\b", "none", hidden.text)
        assert (hidden.status, said) == (absent.status, re.sub(r"\bdata\b", "none", absent.text)), route
    for route in FOR_EDITORS:
        said = try_route(visitor, route, belongings).text.replace(FIELDS["sql"], "").replace("processed.employees", "")
        assert (leaked(said), "revenue" in said) == ([], False), route
