"""Database URLs and their TLS options, read the same way for sources, warehouses and the catalog."""

import os
import re
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, quote, unquote, urlsplit

from northstar_pipeline.model.errors import NorthstarError, SettingsError
from northstar_pipeline.model.tls import is_local

CONNECT_SECONDS = 15

_PASSWORD = re.compile(r"^([\w+]+://[^/:@]*:)(?!\d+[/?])([^@]*)(?=@)")
_MYSQL_MODES = ("preferred", "disabled", "required", "verify_ca", "verify_identity")
_MYSQL_OPTIONS = (
    *("unix_socket", "charset", "ssl_mode", "ssl_ca", "ssl_cert", "ssl_key"),
    *("ssl_disabled", "ssl_verify_cert", "ssl_verify_identity"),
)


def scheme_of(url: str) -> str:
    """Return a URL's scheme, without the driver that SQLAlchemy's URLs name after a plus sign."""
    scheme, separator, _ = url.partition("://")
    return scheme.partition("+")[0].lower() if separator else ""


@dataclass(frozen=True)
class DatabaseUrl:
    """The parts of a URL. One that is left out is None. No error quotes the URL, since it may hold a password.

    `owner` says in messages whose URL it is, as in `warehouse pg`, and `error` is the kind that they are raised as.
    """

    owner: str
    error: type[NorthstarError]
    scheme: str
    host: str | None
    port: int | None
    user: str | None
    password: str | None = field(repr=False)
    database: str | None
    options: dict[str, str] = field(repr=False)

    @classmethod
    def parse(cls, url: str, owner: str, error: type[NorthstarError] = SettingsError) -> "DatabaseUrl":
        """Parse a URL whose variables are filled in. A `+` is a plus sign in every part, as it is for libpq."""
        unreadable = error(
            f"The URL of {owner} cannot be read. Write it as scheme://user:${{PASSWORD}}@host:port/database, "
            "with the password in an environment variable, and percent-encode any @, : or / inside a part."
        )
        escaped = _PASSWORD.sub(lambda found: found[1] + quote(found[2], safe="%"), url)
        try:
            parts = urlsplit("//" + escaped.partition("://")[2], allow_fragments=False)
            port = parts.port
        except ValueError:
            raise unreadable from None
        # The rest of such a password would be shown in messages, as a host or a database.
        misplaced = "@" in parts.path + parts.query.partition("=")[0]
        if not scheme_of(url) or (parts.hostname and misplaced):
            raise unreadable
        host, user, password, database = (
            unquote(part) if part else None
            for part in (parts.hostname, parts.username, parts.password, parts.path.strip("/"))
        )
        options = dict(parse_qsl(parts.query.replace("+", "%2B")))
        return cls(owner, error, scheme_of(url), host, port, user, password, database, options)

    def allow_options(self, known: Collection[str]) -> None:
        """Refuse any other option. An ignored one, such as a misspelled wish for TLS, would mislead the user."""
        if unknown := sorted(self.options.keys() - set(known)):
            raise self.error(
                f"The URL of {self.owner} has the unknown option {unknown[0]}. The options are: {', '.join(known)}."
            )

    def flag(self, option: str, default: bool) -> bool:
        word = self.options.get(option, str(default)).lower()
        if word not in ("true", "false", "1", "0"):
            raise self.error(f"In the URL of {self.owner}, set {option} to true or false.")
        return word in ("true", "1")

    def number(self, option: str) -> int:
        if not self.options[option].isdecimal():
            raise self.error(f"In the URL of {self.owner}, set {option} to a whole number.")
        return int(self.options[option])


def postgres_options(url: DatabaseUrl) -> dict[str, str]:
    """Return libpq's options. A server on another machine is verified, where libpq alone would trust any."""
    options = {"connect_timeout": str(CONNECT_SECONDS), "keepalives_idle": "30", "application_name": "northstar"}
    return options | url.options | _postgres_tls(url)


def _postgres_tls(url: DatabaseUrl) -> dict[str, str]:
    def given(option: str, default: str | None = None) -> str:
        return url.options.get(option) or default or os.environ.get(f"PG{option.upper()}", "")

    hosts = f"{given('host', url.host)},{given('hostaddr')}".split(",")
    # A service file may name any host.
    is_here = all(map(is_local, hosts)) and (any(hosts) or not given("service"))
    mode = given("sslmode", "verify-full" if "sslrootcert" in url.options else None)
    if not mode and is_here:
        return {"sslmode": "require"} if "sslcert" in url.options else {}
    tls = {"sslmode": mode or "verify-full"}
    own = given("sslrootcert") or Path("~/.postgresql/root.crt").expanduser().exists()
    if tls["sslmode"] == "verify-full" and own in (False, "system"):
        import ssl

        # The libpq that comes with psycopg looks for the system's authorities where its builder kept them.
        tls["sslrootcert"] = ssl.get_default_verify_paths().cafile or "system"
    return tls


def postgres_arguments(url: DatabaseUrl) -> dict[str, Any]:
    """Return the arguments of psycopg's `make_conninfo`."""
    parts = {"host": url.host, "port": url.port, "user": url.user, "password": url.password, "dbname": url.database}
    return {**parts, **postgres_options(url), "client_encoding": "UTF8"}


def mysql_arguments(url: DatabaseUrl) -> dict[str, Any]:
    """Return the arguments of `pymysql.connect`."""
    url = replace(url, options={name.replace("-", "_"): value for name, value in url.options.items()})
    url.allow_options(_MYSQL_OPTIONS)
    return {
        "host": url.host,
        "port": url.port or 3306,
        "user": url.user,
        # PyMySQL would encode text as Latin-1.
        "password": (url.password or "").encode(),
        "database": url.database,
        "unix_socket": url.options.get("unix_socket"),
        "charset": "utf8mb4",
        "connect_timeout": CONNECT_SECONDS,
        **_mysql_tls(url),
    }


def _mysql_tls(url: DatabaseUrl) -> dict[str, Any]:
    import ssl

    mode = _mysql_mode(url)
    if mode in ("preferred", "disabled"):
        return {"ssl_disabled": mode == "disabled"}
    try:
        context = ssl.create_default_context(cafile=url.options.get("ssl_ca"))
        if "ssl_cert" in url.options:
            context.load_cert_chain(url.options["ssl_cert"], url.options.get("ssl_key"))
    except OSError as error:
        raise url.error(
            f"A certificate or key in the URL of {url.owner} cannot be read: {error.strerror}. "
            "Give ssl_ca, ssl_cert and ssl_key the whole paths of PEM files."
        ) from None
    context.check_hostname = mode == "verify_identity"
    context.verify_mode = ssl.CERT_NONE if mode == "required" else ssl.CERT_REQUIRED
    # Python 3.13's strict checks refuse the certificates that MySQL makes for itself.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    return {"ssl": context}


def _mysql_mode(url: DatabaseUrl) -> str:
    """Return `ssl_mode`, or else the mode that the other options imply.

    With `ssl_ca`, or on another machine, the server is verified in full.
    """
    is_here = "unix_socket" in url.options or is_local(url.host)
    chosen = url.options.get("ssl_mode", "").lower()
    must_encrypt = not (is_here or chosen)
    verifies = url.flag("ssl_verify_cert", must_encrypt or "ssl_ca" in url.options)
    if url.flag("ssl_disabled", False):
        implied = "disabled"
    elif url.flag("ssl_verify_identity", verifies):
        implied = "verify_identity"
    elif verifies:
        implied = "verify_ca"
    else:
        implied = "required" if must_encrypt or url.options.keys() & {"ssl_ca", "ssl_cert"} else "preferred"
    mode = chosen or implied
    if mode not in _MYSQL_MODES:
        raise url.error(f"MySQL has no ssl_mode {mode}. Choose from {', '.join(_MYSQL_MODES)}.")
    if mode == "preferred" and implied not in ("preferred", "disabled"):
        raise url.error(
            f"In the URL of {url.owner}, ssl_mode=preferred would ignore the other TLS options. Remove it, or them."
        )
    return mode
