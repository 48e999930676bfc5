"""MCP over streamable HTTP, for users with a token."""

from collections.abc import Collection, Mapping
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from functools import partial

from anyio import to_thread
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.server.transport_security import TransportSecuritySettings
from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from northstar_pipeline.mcp.calls import Host
from northstar_pipeline.mcp.server import make_server
from northstar_pipeline.model.errors import PermissionDeniedError
from northstar_pipeline.model.names import DEFAULT_PROJECT
from northstar_pipeline.model.people import User
from northstar_pipeline.service import documents
from northstar_pipeline.service.admin.people import user_with_token
from northstar_pipeline.workspace.workspace import Workspace


@dataclass(frozen=True)
class McpHttp:
    """Route `/mcp` to `app`, and keep `lifespan()` open while it serves."""

    app: ASGIApp
    _sessions: StreamableHTTPSessionManager

    def lifespan(self) -> AbstractAsyncContextManager[None]:
        return self._sessions.run()


def mcp_http(workspace: Workspace, allowed_hosts: Collection[str]) -> McpHttp:
    """Make the HTTP server. `allowed_hosts` are the names that the server goes by, such as `localhost`."""
    server = make_server(Host(workspace, DEFAULT_PROJECT, partial(_token_holder, workspace)))
    # Without sessions, each request stands on its own token, and a restart of the server ends no conversation.
    server.streamable_http_app(stateless_http=True, transport_security=_only(allowed_hosts))
    return McpHttp(_TokenGate(workspace, server.session_manager.handle_request), server.session_manager)


@dataclass(frozen=True)
class _TokenGate:
    workspace: Workspace
    inner: ASGIApp

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self.inner
        try:
            await to_thread.run_sync(_token_holder, self.workspace, Headers(scope=scope))
        except PermissionDeniedError as refusal:
            app = JSONResponse(documents.error(refusal), 401, {"WWW-Authenticate": 'Bearer realm="northstar"'})
        else:
            if scope["method"] != "POST":
                # The server has nothing to send unasked, and an idle stream would hold up its shutdown.
                app = JSONResponse({"error": {"message": "Send MCP requests with POST."}}, 405, {"Allow": "POST"})
        await app(scope, receive, send)


def _token_holder(workspace: Workspace, headers: Mapping[str, str]) -> User:
    scheme, _, secret = headers.get("authorization", "").partition(" ")
    if scheme.lower() == "bearer" and (user := user_with_token(workspace, secret.strip())):
        return user
    raise PermissionDeniedError(
        "The token is missing, wrong or revoked. Make one with `northstar token add USER`, "
        "and send it in the header `Authorization: Bearer TOKEN`."
    )


def _only(names: Collection[str]) -> TransportSecuritySettings:
    bracketed = [f"[{name}]" if name.count(":") > 1 and not name.startswith("[") else name for name in names]
    hosts = [host for name in bracketed for host in (name, f"{name}:*")]
    return TransportSecuritySettings(
        enable_dns_rebinding_protection=True,
        allowed_hosts=hosts,
        allowed_origins=[f"{scheme}://{host}" for host in hosts for scheme in ("http", "https")],
    )
