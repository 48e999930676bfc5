"""Fetches one reply from an API, with time-outs and retries. Credentials go to the source's own origin only."""

import logging
import time
from base64 import b64encode
from dataclasses import dataclass
from functools import partial

import httpx2 as httpx

from northstar_pipeline.loads.api.rate_limits import asked_pause
from northstar_pipeline.loads.limits import MIB
from northstar_pipeline.model.api_settings import ApiSettings
from northstar_pipeline.model.errors import SettingsError, SourceError
from northstar_pipeline.model.remedies import Remedy
from northstar_pipeline.model.retries import retrying
from northstar_pipeline.model.secrets import expand, redact

MAX_REPLY_BYTES = 256 * MIB
_MAX_REDIRECTS = 10
_SHORTEST_TOKEN = 8
_LONGEST_WAIT = 300
# `timeout` limits each silence. This many of them limit a reply that trickles in.
_TIMEOUTS_PER_REPLY = 20
_PASSING_STATUSES = (408, 425, 429, 500, 502, 503, 504)
_PASSING_FAULTS = (httpx.TimeoutException, httpx.NetworkError, httpx.RemoteProtocolError, httpx.ProxyError)

# The library logs each URL, with any key in its query.
logging.getLogger(httpx.__name__).setLevel(logging.WARNING)


class ApiUnreachableError(SourceError):
    """The request may have been right, but the network or a rate limit kept the answer away."""


class StatusError(SourceError):
    def __init__(self, message: str, status: int, pause: float | None) -> None:
        super().__init__(message)
        self.status = status
        # The seconds that the server asks to be left alone.
        self.pause = pause


@dataclass(frozen=True)
class ApiResponse:
    url: httpx.URL
    response: httpx.Response
    body: bytes


def shown(url: httpx.URL) -> str:
    """Return a URL for messages. Its query is left out, since a key may be there under any name."""
    return redact(f"{url.scheme}://{url.netloc.decode()}{url.path}")


def excerpt(text: str) -> str:
    return " ".join(redact(text).split())[:200]


def resolved(base: httpx.URL, link: str) -> httpx.URL:
    try:
        url = base.join(link)
    except (httpx.InvalidURL, ValueError):
        url = httpx.URL()
    if url.scheme not in ("http", "https") or not url.host:
        raise SourceError(f"{shown(base)} points on to something that is no HTTP address. Tell the API's owner.")
    return url


class ApiClient:
    def __init__(self, url: str, settings: ApiSettings) -> None:
        try:
            written = httpx.URL(expand(url))
        except httpx.InvalidURL:
            raise SourceError("The API's URL is malformed. Write it as https://host/path.") from None
        self.url = written.copy_with(username="", password="")
        self._settings = settings
        self._credentials = _credentials(written, settings)
        self._http = httpx.Client(
            timeout=settings.timeout, headers={"Accept": "application/json", "User-Agent": "northstar"}
        )

    def close(self) -> None:
        self._http.close()

    def get(self, url: httpx.URL) -> ApiResponse:
        for _ in range(_MAX_REDIRECTS + 1):
            try:
                reply = retrying(
                    partial(self._accepted, url),
                    retries=self._settings.retries,
                    is_passing=_is_passing,
                    asked_pause=lambda error: error.pause if isinstance(error, StatusError) else None,
                )
            except httpx.HTTPError as error:
                raise self._unreachable(url, error) from None
            except StatusError as error:
                raise (ApiUnreachableError(str(error)) if error.pause is not None else error) from None
            if reply.response.is_success:
                return reply
            url = resolved(url, reply.response.headers["Location"])
        raise SourceError(f"{shown(url)} redirects more than {_MAX_REDIRECTS} times. Check the source's URL.")

    def _accepted(self, url: httpx.URL) -> ApiResponse:
        """Return a success or a redirect, and raise any other reply."""
        reply = self._once(url)
        if reply.response.is_success or reply.response.has_redirect_location:
            return reply
        refusal = self._refusal(reply)
        if _is_passing(refusal) and (refusal.pause or 0) > _LONGEST_WAIT:
            raise ApiUnreachableError(
                f"{shown(url)} asks for a pause of {refusal.pause:.0f} seconds. Run again after that."
            )
        raise refusal

    def _once(self, url: httpx.URL) -> ApiResponse:
        deadline = time.monotonic() + self._settings.timeout * _TIMEOUTS_PER_REPLY
        body = bytearray()
        with self._http.stream("GET", url, headers=self._credentials if self._is_home(url) else None) as response:
            for chunk in response.iter_bytes():
                body += chunk
                if len(body) > MAX_REPLY_BYTES:
                    raise SourceError(
                        f"A reply from {shown(url)} is over the limit of {MAX_REPLY_BYTES // MIB} MiB. "
                        "Ask for smaller pages in the source's URL."
                    )
                if time.monotonic() > deadline:
                    raise httpx.ReadTimeout("The reply trickles in")
        return ApiResponse(url, response, bytes(body))

    def _is_home(self, url: httpx.URL) -> bool:
        return (url.scheme, url.host, url.port) == (self.url.scheme, self.url.host, self.url.port)

    def _unreachable(self, url: httpx.URL, error: httpx.HTTPError) -> SourceError:
        if isinstance(error, httpx.TimeoutException):
            return ApiUnreachableError(
                f"{shown(url)} timed out. Run again, or raise `timeout` in " + Remedy.API_SETTINGS() + "."
            )
        return ApiUnreachableError(
            f"{shown(url)} could not be read: {excerpt(str(error)).rstrip('.')}. "
            "Check the URL and the network, and run again."
        )

    def _refusal(self, reply: ApiResponse) -> StatusError:
        status = reply.response.status_code
        next_step = (
            "Run again later." if status in _PASSING_STATUSES else "Check the URL, and " + Remedy.API_SETTINGS() + "."
        )
        if status in (401, 403):
            withheld = "The token is sent only to the scheme, host and port of the source's URL."
            next_step = "Check `token` in " + Remedy.API_SETTINGS() + "." if self._is_home(reply.url) else withheld
        detail = reply.body[:MIB].decode(errors="replace") or reply.response.reason_phrase
        # A server may echo a header as it was sent: trimmed or encoded, and so unknown to `redact`.
        for secret in self._credentials.values():
            if len(word := secret.rpartition(" ")[2]) >= _SHORTEST_TOKEN:
                detail = detail.replace(word, "***")
        message = f"{shown(reply.url)} answered {status} ({excerpt(detail)}). " + next_step
        return StatusError(message, status, asked_pause(reply.response))


def _is_passing(error: BaseException) -> bool:
    if not isinstance(error, StatusError):
        return isinstance(error, _PASSING_FAULTS)
    # Some APIs report their rate limit as 403.
    return error.status in _PASSING_STATUSES or (error.status == 403 and error.pause is not None)


def _credentials(url: httpx.URL, settings: ApiSettings) -> dict[str, str]:
    headers = {name: expand(value).strip() for name, value in settings.headers.items()}
    if url.userinfo:
        headers["Authorization"] = "Basic " + b64encode(f"{url.username}:{url.password}".encode()).decode()
    if settings.token is not None:
        token = expand(settings.token).strip()
        if not token:
            raise SettingsError(f"The API's token, {settings.token}, is empty. Set it and run again.")
        needs_scheme = settings.token_header.lower() == "authorization" and " " not in token
        headers[settings.token_header] = f"Bearer {token}" if needs_scheme else token
    for name, value in headers.items():
        # Checked here because the library's own error would quote the value.
        if not (name + value).isascii() or not (name + value).isprintable():
            raise SettingsError(f"The header {name!r} holds a line break or a character outside ASCII. Correct it.")
    return headers
