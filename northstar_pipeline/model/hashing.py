"""SHA-256 digests, in hexadecimal. Many are stored, so these functions must go on giving the same ones."""

import hashlib


def hash_text(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def hash_of(value: object) -> str:
    """Hash a value's `repr`. That of a set differs between processes, so sort one first."""
    return hash_text(repr(value))
