"""Wiring the web app."""

from collections.abc import Sequence

from fastapi import FastAPI
from starlette.routing import Route

from northstar_pipeline.mcp.http import mcp_http
from northstar_pipeline.web import failures
from northstar_pipeline.web.jobs import Jobs
from northstar_pipeline.web.pages import (
    account,
    admin,
    changes,
    connections,
    dataset,
    dataset_settings,
    downloads,
    history,
    jobs,
    overview,
    query,
    refreshes,
    sessions,
    sign_in,
    source_settings,
    sources,
    take_over,
    warehouses,
)
from northstar_pipeline.web.security_headers import SecurityHeaders, host_names
from northstar_pipeline.web.sign_ins import SignIns
from northstar_pipeline.web.site import Site
from northstar_pipeline.web.static_files import mount_static_files
from northstar_pipeline.workspace.workspace import Workspace

_PAGES = (
    *(overview, dataset, dataset_settings, history, query, downloads),
    *(changes, refreshes, sessions, jobs, admin, take_over, account),
    *(sources, source_settings, connections, warehouses),
)


def create_app(
    workspace: Workspace,
    *,
    host: str,
    port: int,
    allowed_hosts: Sequence[str],
    dagster_url: str,
    sign_in_code: str | None,
) -> FastAPI:
    """It answers to loopback's names, `host` and `allowed_hosts`. /sign-in/CODE signs in the operator, once."""
    hosts = host_names([host, *allowed_hosts])
    mcp = mcp_http(workspace, sorted(hosts))
    app = FastAPI(openapi_url=None, lifespan=lambda _: mcp.lifespan())
    sign_ins = SignIns(workspace.catalog, port, sign_in_code)
    app.state.site = Site(workspace, dagster_url.rstrip("/"), sign_ins, Jobs(workspace.catalog))
    app.router.routes.append(Route("/mcp", mcp.app))
    mount_static_files(app)
    app.add_api_route("/health", lambda: {"status": "ok"})
    app.include_router(sign_in.router)
    for pages in _PAGES:
        app.include_router(pages.router)
        app.include_router(pages.router, prefix="/projects/{project}")
    failures.install(app)
    app.add_middleware(SecurityHeaders, hosts=hosts)
    return app
