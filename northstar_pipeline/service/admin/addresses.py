"""An address as a form gives it, in parts, and the URL that it becomes.

Nothing that is typed can name a variable, a socket or a file outside the allowed folders. So all that a host is sent
was typed together with its name.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from enum import StrEnum
from typing import Self
from urllib.parse import parse_qsl, quote, unquote, urlencode, urlsplit

from northstar_pipeline.loads.confinement import AllowedFolders
from northstar_pipeline.loads.databases.address import sqlite_path
from northstar_pipeline.model.api_settings import ApiSettings
from northstar_pipeline.model.database_url import DatabaseUrl, scheme_of
from northstar_pipeline.model.errors import NorthstarError, SettingsError
from northstar_pipeline.model.secrets import holds_plain_secret
from northstar_pipeline.model.source_settings import SourceSettings


class Use(StrEnum):
    SOURCE = "source"
    WAREHOUSE = "warehouse"


class Authentication(StrEnum):
    """How an API is given its secret."""

    BEARER = "bearer"
    HEADER = "header"
    PARAMETER = "parameter"
    BASIC = "basic"
    NONE = "none"


@dataclass(frozen=True)
class ConnectionKind:
    """A kind of address. `shape` says which parts it has. `files` are those of its `options` that name a file."""

    title: str
    shape: str
    uses: tuple[Use, ...]
    port: int | None = None
    options: tuple[str, ...] = ()
    files: tuple[str, ...] = ()


_BOTH = (Use.SOURCE, Use.WAREHOUSE)
KINDS = {
    "postgresql": ConnectionKind(
        "PostgreSQL", "server", _BOTH, 5432, ("sslmode", "channel_binding"), ("sslrootcert", "sslcert", "sslkey")
    ),
    "mysql": ConnectionKind("MySQL", "server", _BOTH, 3306, ("ssl_mode",), ("ssl_ca", "ssl_cert", "ssl_key")),
    "sqlite": ConnectionKind("SQLite", "path", (Use.SOURCE,)),
    "api": ConnectionKind("JSON API", "api", (Use.SOURCE,)),
    "folder": ConnectionKind("Folder on the server", "path", (Use.SOURCE,)),
    "clickhouse": ConnectionKind("ClickHouse", "server", (Use.WAREHOUSE,), 8123, ("secure", "verify"), ("ca_cert",)),
    "snowflake": ConnectionKind(
        "Snowflake", "server", (Use.WAREHOUSE,), None, ("warehouse", "role"), ("private_key_file",)
    ),
    "chdb": ConnectionKind("Embedded ClickHouse", "path", (Use.WAREHOUSE,)),
}

_LONGEST_PART = 2000
_HOST = re.compile(r"[A-Za-z0-9][\w.-]*|\[[0-9A-Fa-f:.]+\]", re.ASCII)
_KEY_NAME = re.compile(r"[\w.-]+", re.ASCII)
_CREDENTIALS = re.compile(r"^[^/?:]*:[^/?]*@|://[^/?]*@")
_REFERENCE = r"(\$\{\w+\})"
# Where a variable is a secret. Anywhere else it may be a host or a path.
_SECRET_PLACES = (
    re.compile(rf"^[\w+]+://[^/:@]*:{_REFERENCE}@"),
    re.compile(rf"[?&](?:password|private_key_file_pwd)={_REFERENCE}(?=&|$)"),
    re.compile(rf"^https?://[^?]*\?(?:.*&)?[\w.-]+={_REFERENCE}$"),
)


@dataclass(frozen=True)
class Address:
    """A part that its kind lacks is empty. `location` is a path, or an API's URL. The secret is never part of it."""

    kind: str
    location: str = ""
    host: str = ""
    port: str = ""
    database: str = ""
    user: str = ""
    options: str = ""
    authentication: str = ""
    key_name: str = ""

    def parts(self) -> dict[str, str]:
        return {part.name: getattr(self, part.name) for part in fields(self)}

    def without_secrets(self) -> Self:
        """Empty each part that a password or a token was pasted into, so that it can be shown."""
        return replace(self, **{name: "" for name, text in self.parts().items() if _is_unfit_to_show(text)})


@dataclass(frozen=True)
class Endpoint:
    """What the settings hold of a connection. `url` and `token` refer to secrets by name."""

    url: str
    token: str | None = None
    token_header: str = ApiSettings().token_header
    secrets: Mapping[str, str] = field(default_factory=dict, repr=False)

    @property
    def kind(self) -> str | None:
        if SourceSettings(url=self.url).is_files:
            return "folder"
        scheme = scheme_of(self.url)
        return {"http": "api", "https": "api", "postgres": "postgresql"}.get(
            scheme, scheme if scheme in KINDS else None
        )

    def with_reference(self, reference: str) -> Self | None:
        """Put another reference in the place of its secret. Return None if it has no such place."""
        if self.token:
            return replace(self, token=re.sub(_REFERENCE, lambda _: reference, self.token, count=1))
        for place in _SECRET_PLACES:
            if found := place.search(self.url):
                return replace(self, url=self.url[: found.start(1)] + reference + self.url[found.end(1) :])
        return None


def kinds_for(use: Use) -> dict[str, ConnectionKind]:
    return {name: kind for name, kind in KINDS.items() if use in kind.uses}


def endpoint_of(address: Address, reference: str | None, allowed: AllowedFolders) -> Endpoint:
    """Check an address, and write it as a URL. `reference` stands for the secret, if one was typed."""
    for name, text in address.parts().items():
        if len(text) > _LONGEST_PART or not text.isprintable():
            raise SettingsError(f"The {name} is too long, or holds a character that cannot be printed. Correct it.")
        if "${" in text:
            raise SettingsError("The web app does not fill in variables. Type the value itself.")
        if _is_unfit_to_show(text):
            raise SettingsError("The address holds a password or a token. Put that in its own field, which is private.")
    match KINDS[address.kind].shape:
        case "server":
            return Endpoint(_server_url(address, reference, allowed))
        case "api":
            return _api_endpoint(address, reference)
        case _:
            return Endpoint(_path_url(address, allowed))


def address_of(endpoint: Endpoint) -> Address | None:
    """Take a stored URL apart, without its secret. Return None for one that a form cannot express."""
    bare, kind = endpoint.with_reference("") or endpoint, endpoint.kind
    if kind is None or "${" in bare.url or holds_plain_secret(bare.url):
        return None
    try:
        match kind:
            case "folder":
                return Address(kind, bare.url)
            case "sqlite":
                return Address(kind, str(sqlite_path(bare.url)))
            case "api":
                return _api_address(endpoint, bare.url)
        url = DatabaseUrl.parse(bare.url, "the connection")
    except (NorthstarError, ValueError):
        return None
    if kind == "chdb":
        return Address(kind, f"/{url.database}")
    options = urlencode(url.options, safe="/,", quote_via=quote)
    return Address(kind, "", url.host or "", str(url.port or ""), url.database or "", url.user or "", options)


def _is_unfit_to_show(text: str) -> bool:
    return len(text) > _LONGEST_PART or holds_plain_secret(f"?{text}") or bool(_CREDENTIALS.search(text))


def _path_url(address: Address, allowed: AllowedFolders) -> str:
    if not address.location or "://" in address.location:
        raise SettingsError(f"Give a path on the server, such as {allowed.names[-1]}/sales.")
    real = allowed.require(address.location)
    if address.kind == "chdb":
        return f"chdb://{quote(str(real))}"
    return f"sqlite:///{quote(address.location)}" if address.kind == "sqlite" else address.location


def _server_url(address: Address, reference: str | None, allowed: AllowedFolders) -> str:
    kind = KINDS[address.kind]
    host = f"[{address.host}]" if address.host.count(":") > 1 and "[" not in address.host else address.host
    if not _HOST.fullmatch(host):
        raise SettingsError("Give the host as a name or an IP address alone, such as db.example.com.")
    if address.port and not (address.port.isascii() and address.port.isdecimal() and 0 < int(address.port) < 2**16):
        raise SettingsError("The port is a number from 1 to 65535. Leave it empty for the usual one.")
    # A driver fills in what is left out from the server's own account and environment.
    if not address.user:
        raise SettingsError("Give the user to connect as.")
    if address.kind == "postgresql" and not (address.database and reference):
        raise SettingsError("Give the database and the password. If the server asks for no password, type any text.")
    options = _options(address, allowed)
    query = [f"{name}={quote(value, safe='/,')}" for name, value in options.items()]
    if reference and "private_key_file" in options:
        query.append(f"private_key_file_pwd={reference}")
        reference = None
    account = quote(address.user, safe="") + (f":{reference}" if reference else "")
    place = f"{host}:{address.port}" if address.port and kind.port else host
    url = f"{address.kind}://{account}@{place}/{quote(address.database, safe='')}"
    return f"{url}?{'&'.join(query)}" if query else url


def _options(address: Address, allowed: AllowedFolders) -> dict[str, str]:
    kind = KINDS[address.kind]
    options = dict(parse_qsl(address.options.removeprefix("?").replace("+", "%2B"), keep_blank_values=True))
    known = (*kind.options, *kind.files)
    if not options.keys() <= set(known) or not all(value and value.isprintable() for value in options.values()):
        raise SettingsError(f"Write the options as name=value, joined by &. The web app takes {', '.join(known)}.")
    return {
        name: str(allowed.require(value))
        if name in kind.files and (name, value) != ("sslrootcert", "system")
        else value
        for name, value in options.items()
    }


def _api_endpoint(address: Address, reference: str | None) -> Endpoint:
    found = re.fullmatch(r"(https?://)([^/?#\s]+[^#\s]*)", address.location)
    if not found:
        raise SettingsError("Give the API's whole URL, such as https://api.example.com/v1/orders.")
    url, how = found[0], address.authentication
    if how not in tuple(Authentication):
        raise SettingsError("Choose how the API takes its secret.")
    if how == Authentication.NONE:
        return Endpoint(url)
    if not reference:
        raise SettingsError("Type the token or the password, or choose “No secret”.")
    if how == Authentication.BEARER:
        return Endpoint(url, reference)
    if how == Authentication.BASIC:
        return Endpoint(f"{found[1]}{quote(address.user, safe='')}:{reference}@{found[2]}")
    if not _KEY_NAME.fullmatch(address.key_name):
        raise SettingsError(f"Give the name of the {how} that carries the key, in letters, digits, `-` and `_`.")
    if how == Authentication.HEADER:
        return Endpoint(url, reference, address.key_name)
    return Endpoint(f"{url}{'&' if '?' in url else '?'}{address.key_name}={reference}")


def _api_address(endpoint: Endpoint, bare_url: str) -> Address:
    if endpoint.token:
        is_bearer = endpoint.token_header == Endpoint.token_header
        how = Authentication.BEARER if is_bearer else Authentication.HEADER
        return Address("api", bare_url, authentication=how, key_name="" if is_bearer else endpoint.token_header)
    if bare_url == endpoint.url:
        return Address("api", bare_url, authentication=Authentication.NONE)
    parts = urlsplit(bare_url)
    if "@" in parts.netloc:
        location = parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()
        return Address("api", location, user=unquote(parts.username or ""), authentication=Authentication.BASIC)
    rest, _, last = parts.query.rpartition("&")
    location = parts._replace(query=rest).geturl()
    return Address("api", location, authentication=Authentication.PARAMETER, key_name=last.removesuffix("="))
