"""What every request passes through: the check of its Host header, and the headers that confine a page."""

from collections.abc import Iterable
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from northstar_pipeline.model.remedies import Remedy

_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_EVERY_INTERFACE = ("0.0.0.0", "::")
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
_HEADERS = {
    "Content-Security-Policy": _POLICY,
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}
_UNKNOWN_HOST = (
    "Northstar does not answer to this host name. Start it with " + Remedy.SERVE(filler="--allow-host NAME") + ".\n"
)


def host_names(hosts: Iterable[str]) -> frozenset[str]:
    """The names that the app answers to: these, without their ports, and loopback's."""
    return frozenset({*_LOOPBACK, *map(_name_in, hosts)} - {"", *_EVERY_INTERFACE})


class SecurityHeaders:
    """Adds the headers, and refuses other host names, since another site can point its own name at this machine."""

    def __init__(self, app: ASGIApp, hosts: frozenset[str]) -> None:
        self._app = app
        self._hosts = hosts

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                if scope["path"].startswith("/static/"):
                    headers["Cache-Control"] = "no-cache"
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        if scope["type"] == "lifespan" or _name_in(Headers(scope=scope).get("host", "")) in self._hosts:
            await self._app(scope, receive, send_with_headers)
        else:
            await PlainTextResponse(_UNKNOWN_HOST, 400)(scope, receive, send_with_headers)


def _name_in(host: str) -> str:
    if host.count(":") > 1 and not host.startswith("["):
        return host.lower()
    try:
        parts = urlsplit(f"//{host}")
    except ValueError:
        return ""
    return parts.hostname or "" if parts.netloc == host and "@" not in host else ""
