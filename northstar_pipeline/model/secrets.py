"""Secrets are written as `${NAME}`, read at the last moment, and kept out of every message.

A name is an environment variable's, or that of a secret in a workspace's store.
"""

import os
import re
from collections.abc import Mapping
from urllib.parse import quote, unquote

from northstar_pipeline.model.errors import SettingsError
from northstar_pipeline.model.remedies import edited

_REFERENCE = re.compile(r"\$\{([A-Za-z_][A-Za-z0-9_]*)\}")
_URL_PASSWORD = re.compile(r"(?P<start>\w://[^/:@\s]*:)(?!\d+[/?#])(?P<secret>[^\s]*)(?=@)")
_SECRET_OPTION = r"[\w-]*(?:password|passwd|pwd|passphrase|passcode|secret|token|(?:api|private)[_-]?key|signature)|key"
_URL_TOKEN = re.compile(rf"(?P<start>[?&](?:{_SECRET_OPTION})=)(?P<secret>[^&\s]+)", re.I)
# The text before a variable that is a URL's password, or the value of one of its options.
_BEFORE_URL_VALUE = re.compile(r"://[^/:@]*:$|(?:://|^\$\{)[^?]*\?(?:.*&)?[^&=]+=[^&]*$")
# Masking anything shorter would garble messages, and show where the secret's letters are.
_SHORTEST_MASKED = 4
_STORED_PREFIX = "NORTHSTAR_SECRET_"

_seen: set[str] = set()
_stored: dict[str, str] = {}


def new_secret_name() -> str:
    """Return a name for a stored secret. It is random, so it has one value for ever, in any process or workspace."""
    return _STORED_PREFIX + os.urandom(8).hex().upper()


def remember(secrets: Mapping[str, str]) -> None:
    """Let `expand` fill in these secrets in this process, and have `redact` mask them."""
    _stored.update(secrets)
    _seen.update(form for value in secrets.values() for form in (value, value.strip(), quote(value, safe="")))


def references(text: str) -> set[str]:
    return set(_REFERENCE.findall(text))


def expand(text: str) -> str:
    """Fill in the variables, percent-encoded in a URL's password and options. `redact` masks them from then on."""

    def value(reference: re.Match[str]) -> str:
        if (found := _stored.get(reference[1], os.environ.get(reference[1]))) is None:
            raise _unset(reference[1])
        _seen.update((found, found.strip()))
        if not _BEFORE_URL_VALUE.search(text[: reference.start()]):
            return found
        _seen.add(escaped := quote(found, safe=""))
        return escaped

    expanded = _REFERENCE.sub(value, text)
    for secret in _secrets_in(expanded):
        _seen.update((secret, unquote(secret)))
    return expanded


def redact(text: str) -> str:
    return edited(text, _masked)


def _masked(text: str) -> str:
    for secret in sorted(_seen, key=len, reverse=True):
        if len(secret) >= _SHORTEST_MASKED:
            text = text.replace(secret, "***")
    return redact_url(text)


def redact_url(text: str) -> str:
    """Mask a URL as it is written in the settings. Masking by value would give away a password that is also a word."""
    for pattern in (_URL_PASSWORD, _URL_TOKEN):
        text = pattern.sub(lambda m: m[0] if _REFERENCE.fullmatch(m["secret"]) else f"{m['start']}***", text)
    # A stored secret's name says nothing to a reader.
    return _REFERENCE.sub(lambda found: "***" if found[1].startswith(_STORED_PREFIX) else found[0], text)


def holds_plain_secret(url: str) -> bool:
    return any(not _REFERENCE.fullmatch(secret) for secret in _secrets_in(url))


def _unset(name: str) -> SettingsError:
    if name.startswith(_STORED_PREFIX):
        return SettingsError(
            f"The secret {name} is not stored in this copy of the workspace. "
            "Enter it again in the web app, or set an environment variable of that name."
        )
    return SettingsError(f"The environment variable {name} is not set. Set it and run again.")


def _secrets_in(url: str) -> list[str]:
    return [m["secret"] for pattern in (_URL_PASSWORD, _URL_TOKEN) for m in pattern.finditer(url) if m["secret"]]
