"""Reads the model server's address and key from the environment."""

import os
from dataclasses import dataclass
from urllib.parse import parse_qsl, urlsplit

from northstar_pipeline.model.errors import SettingsError

_AZURE_HOSTS = (".azure.com", ".azure.us", ".azure.cn")


@dataclass(frozen=True)
class ModelEndpoint:
    """A model server. `query` and `headers` go with every request."""

    url: str
    key: str
    query: dict[str, str]
    headers: dict[str, str]


def read_endpoint(model: str) -> ModelEndpoint:
    """Read the server's address, which may be copied from a portal with `/chat/completions` and a query."""
    key, url = os.environ.get("OPENAI_API_KEY", "").strip(), os.environ.get("OPENAI_BASE_URL", "").strip()
    if not key and not url:
        raise SettingsError(f"The model {model} needs OPENAI_API_KEY, or OPENAI_BASE_URL for a server of your own.")
    if not (key.isascii() and key.isprintable()):
        raise SettingsError("OPENAI_API_KEY holds characters that no key has. Set it again.")
    if url and not _is_address(url):
        raise SettingsError("OPENAI_BASE_URL is not an address. Write it like http://localhost:11434/v1.")
    parts = urlsplit(url or "https://api.openai.com/v1")
    query, path = dict(parse_qsl(parts.query)), parts.path.rstrip("/").removesuffix("/chat/completions")
    is_azure = "api-version" in query or (parts.hostname or "").endswith(_AZURE_HOSTS)
    base = parts._replace(path=path or ("/openai/v1" if is_azure else ""), query="", fragment="").geturl()
    # A local server needs no key, but the client insists on one.
    return ModelEndpoint(base, key or "no-key-is-set", query, {"api-key": key} if is_azure and key else {})


def _is_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0 and url.isprintable()
    except ValueError:
        return False
