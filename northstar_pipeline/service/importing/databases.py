"""Finding a source's database in profiles.yml. No secret is taken from that file."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

import yaml

from northstar_pipeline.model.naming import normalize_name
from northstar_pipeline.service.importing.manifest import Manifest, Node, NotCarriedError

_VARIABLE = re.compile(r"""\{\{\s*env_var\(\s*['"](\w+)['"]\s*(?:,\s*['"]?([^'")]*)['"]?\s*)?\)[^}]*\}\}""")
_SCHEMES = {"postgres": "postgresql", "mysql": "mysql"}


@dataclass(frozen=True)
class DatabaseFile:
    scheme: str
    path: Path


@dataclass(frozen=True)
class Server:
    """A database server. `variables` are those that the URL needs from the environment."""

    url: str

    @property
    def variables(self) -> list[str]:
        return re.findall(r"\$\{(\w+)\}", self.url)


def database_of(manifest: Manifest, source: Node) -> DatabaseFile | Server:
    if manifest.adapter not in ("duckdb", *_SCHEMES):
        raise NotCarriedError(f"Northstar loads no tables from {manifest.adapter}.")
    for target in _targets(manifest):
        if manifest.adapter in _SCHEMES:
            return _server(manifest.adapter, target, source)
        for entry in (target | {"alias": target.get("database"), "type": "duckdb"}, *(target.get("attach") or ())):
            path = _filled(str(entry.get("path", "")))
            if (entry.get("alias") or Path(path).stem) == source.database:
                return _attached(manifest, source, entry.get("type"), path)
    raise NotCarriedError(f"profiles.yml does not say where its database, {source.database}, is.")


def _attached(manifest: Manifest, source: Node, kind: str | None, path: str) -> DatabaseFile | Server:
    prefix = re.match(r"(postgres|mysql|sqlite)\w*:", path)
    kind = (kind or (prefix[1] if prefix else "duckdb")).lower()
    if kind in _SCHEMES:
        # Such a path is a connection string, with the password in it.
        url = f"${{{normalize_name(source.database or '').upper()}_URL}}"
        return Server(f"{url}?schema={quote(source.schema_name or '')}" if kind == "postgres" else url)
    file = manifest.folder / Path(path.removeprefix("sqlite:")).expanduser()
    if kind not in ("duckdb", "sqlite") or not file.is_file():
        raise NotCarriedError(f"Its database, {source.database}, is not a DuckDB or SQLite file on this machine.")
    with file.open("rb") as opened:
        return DatabaseFile("sqlite" if opened.read(6) == b"SQLite" else "duckdb", file.resolve())


def _server(adapter: str, target: dict[str, Any], source: Node) -> Server:
    def part(*keys: str) -> str:
        text = str(next((target[key] for key in keys if key in target), ""))
        found = _VARIABLE.fullmatch(text)
        return f"${{{found[1]}}}" if found and found[2] is None else quote(_filled(text), safe="")

    named = _VARIABLE.fullmatch(str(target.get("password") or target.get("pass") or ""))
    has_password = target.get("password") or target.get("pass")
    password = f":${{{named[1] if named else 'DBT_PASSWORD'}}}" if has_password else ""
    address = f"{part('user', 'username')}{password}@{part('host', 'server')}{':' * ('port' in target)}{part('port')}"
    if adapter == "mysql":
        return Server(f"mysql://{address}/{quote(source.schema_name or '')}")
    tls = "".join(f"&{key}={part(key)}" for key in ("sslmode", "sslrootcert", "sslcert", "sslkey") if key in target)
    return Server(
        f"postgresql://{address}/{quote(source.database or '')}?schema={quote(source.schema_name or '')}{tls}"
    )


def _targets(manifest: Manifest) -> list[dict[str, Any]]:
    """The outputs of the project's profile that use its adapter, with the one that dbt used first."""
    folders = (os.environ.get("DBT_PROFILES_DIR"), manifest.folder, Path.home() / ".dbt")
    paths = (Path(folder, "profiles.yml") for folder in folders if folder)
    if (path := next((path for path in paths if path.is_file()), None)) is None:
        raise NotCarriedError("There is no profiles.yml to say where its database is. Set DBT_PROFILES_DIR.")
    try:
        name = yaml.safe_load((manifest.folder / "dbt_project.yml").read_bytes())["profile"]
        profile = yaml.safe_load(path.read_bytes())[_filled(name)]
        chosen = manifest.target or _filled(profile.get("target", "default"))
        outputs = sorted(profile["outputs"].items(), key=lambda output: output[0] != chosen)
        return [output for _, output in outputs if output.get("type") == manifest.adapter]
    except (yaml.YAMLError, KeyError, TypeError, AttributeError):
        # YAML's own message quotes the line, which may hold a password.
        raise NotCarriedError(f"{path} has no readable profile for this project. Check it with `dbt debug`.") from None


def _filled(text: str) -> str:
    return _VARIABLE.sub(lambda found: os.environ.get(found[1], found[2] or ""), text)
