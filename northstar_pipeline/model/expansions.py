"""A query is stored with its macros and variables expanded. A comment in each expansion keeps what was written."""

import json
import re
from collections.abc import Mapping

_EXPANSION = re.compile(r"\(/\*ns:((?:[0-9a-f]{2})+)\*/ .*? /\*ns\*/\)", re.DOTALL)


def marked(written: str, expanded: str, used: Mapping[str, str]) -> str:
    """Wrap an expansion in its comments. `used` has the digest of each macro and `$variable` that went into it."""
    return f"(/*ns:{json.dumps([written, used]).encode().hex()}*/ {expanded} /*ns*/)"


def has_marks(sql: str) -> bool:
    return "/*ns:" in sql or "/*ns*/" in sql


def as_written(sql: str) -> str:
    return _EXPANSION.sub(lambda found: _contents(found)[0], sql)


def used_in(sql: str) -> dict[str, str]:
    return {name: digest for found in _EXPANSION.finditer(sql) for name, digest in _contents(found)[1].items()}


def _contents(found: re.Match[str]) -> tuple[str, dict[str, str]]:
    match json.loads(bytes.fromhex(found[1])):
        case [str(written), dict(used)]:
            return written, used
    raise ValueError("This is no expansion of a macro.")
