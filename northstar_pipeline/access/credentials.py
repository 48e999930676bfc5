"""Passwords and tokens. Only their hashes are stored."""

import secrets
from functools import cache

from argon2 import PasswordHasher
from argon2.exceptions import VerifyMismatchError

from northstar_pipeline.model.errors import SettingsError
from northstar_pipeline.model.hashing import hash_text

SHORTEST_PASSWORD = 10

_hasher = PasswordHasher()


def hash_password(password: str) -> str:
    if len(password) < SHORTEST_PASSWORD:
        raise SettingsError(f"A password needs at least {SHORTEST_PASSWORD} characters. Choose a longer one.")
    return _hasher.hash(password)


def password_matches(stored: str | None, password: str) -> bool:
    """Takes as long when there is no such user, so that timing does not tell who exists."""
    try:
        return _hasher.verify(stored or _nobodys_hash(), password)
    except VerifyMismatchError:
        return False


def new_token() -> str:
    return "ns_" + secrets.token_urlsafe(32)


def token_digest(token: str) -> str:
    # A token is 256 random bits, so a fast hash is enough.
    return hash_text(token)


@cache
def _nobodys_hash() -> str:
    return _hasher.hash(secrets.token_urlsafe())
