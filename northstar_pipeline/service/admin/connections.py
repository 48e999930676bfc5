"""Testing, adding and changing the connections that an admin types in. A test saves nothing, and a save tests first."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from northstar_pipeline.access.visibility import require_admin
from northstar_pipeline.catalog import settings_file
from northstar_pipeline.loads.confinement import AllowedFolders
from northstar_pipeline.model.database_url import CONNECT_SECONDS, DatabaseUrl
from northstar_pipeline.model.datasets import Schedule
from northstar_pipeline.model.errors import NorthstarError, SettingsError, SourceError
from northstar_pipeline.model.loads import SourceTable
from northstar_pipeline.model.secrets import new_secret_name, redact, redact_url, remember
from northstar_pipeline.model.source_settings import SourceSettings
from northstar_pipeline.service.admin import source_tables, sources, warehouses
from northstar_pipeline.service.admin.addresses import Address, Endpoint, Use, address_of, endpoint_of, kinds_for
from northstar_pipeline.service.caller import Caller
from northstar_pipeline.warehouses.registry import open_warehouse

_LONGEST_SECRET = 10_000
_SAMPLED_RECORDS = 100


@dataclass(frozen=True)
class ConnectionContents:
    """What a test found: a source's `tables`, a warehouse's `schemas`, or the first `records` of an API."""

    tables: tuple[SourceTable, ...] = ()
    schemas: tuple[str, ...] | None = None
    records: int | None = None
    fields: tuple[str, ...] = ()


@dataclass(frozen=True)
class SavedConnection:
    """A source or a warehouse. `address` is None where northstar.toml holds more than a form can express."""

    use: Use
    name: str
    url: str
    address: Address | None
    has_secret: bool


@dataclass(frozen=True)
class NewSource:
    """A source to add. `tables` are keys. With None, all tables load, and so do those that appear later."""

    name: str
    prefix: str = ""
    record_path: str = ""
    tables: Collection[str] | None = None
    teams: Sequence[str] = ()
    schedule: Schedule | None = None


def allowed_folders(caller: Caller) -> AllowedFolders:
    require_admin(caller.user, "manage connections")
    return AllowedFolders.of(caller.workspace.root, caller.workspace.settings)


def find_connection(caller: Caller, use: Use, name: str) -> SavedConnection:
    endpoint = _saved(caller, use, name)
    # Headers may hold secrets, which must not follow the source to another host.
    has_headers = use is Use.SOURCE and sources.source_settings(caller, name).api.headers
    address = None if has_headers else address_of(endpoint)
    return SavedConnection(use, name, redact_url(endpoint.url), address, endpoint.with_reference("") is not None)


def try_source(caller: Caller, address: Address, secret: str, new: NewSource) -> ConnectionContents:
    endpoint = _typed(caller, Use.SOURCE, address, secret)
    return _source_contents(caller, SourceSettings(**_new_entry(endpoint, new)))


def add_source(caller: Caller, address: Address, secret: str, new: NewSource) -> None:
    endpoint = _typed(caller, Use.SOURCE, address, secret)
    sources.require_new_name(caller, new.name)
    entry = _new_entry(endpoint, new)
    source = SourceSettings(**entry)
    _source_contents(caller, source)
    if new.tables is not None:
        entry["tables"] = source_tables.patterns_for(caller, source, new.tables)
    sources.store_source(caller, new.name, entry, new.teams, new.schedule, endpoint.secrets)


def try_warehouse(caller: Caller, name: str, address: Address, secret: str) -> ConnectionContents:
    return _warehouse_contents(caller, name, _typed(caller, Use.WAREHOUSE, address, secret))


def add_warehouse(caller: Caller, name: str, address: Address, secret: str) -> None:
    endpoint = _typed(caller, Use.WAREHOUSE, address, secret)
    _warehouse_contents(caller, name, endpoint)
    warehouses.add_warehouse(caller, name, endpoint.url, endpoint.secrets)


def try_saved(caller: Caller, use: Use, name: str) -> ConnectionContents:
    return _contents(caller, use, name, _saved(caller, use, name))


def try_address(caller: Caller, use: Use, name: str, address: Address, secret: str) -> ConnectionContents:
    return _contents(caller, use, name, _moved(caller, use, name, address, secret), confine=True)


def change_address(caller: Caller, use: Use, name: str, address: Address, secret: str) -> None:
    """Point a connection elsewhere. Its old secret is deleted, and is never sent to the new address."""
    endpoint = _moved(caller, use, name, address, secret)
    _contents(caller, use, name, endpoint, confine=True)
    _save(caller, use, name, endpoint, confine=use is Use.SOURCE)
    caller.record(f"change {use}", name, redact_url(endpoint.url))


def replace_secret(caller: Caller, use: Use, name: str, secret: str) -> None:
    """Store another secret for the same address, if it works there."""
    saved = _saved(caller, use, name)
    reference, secrets = _held(secret)
    if reference is None:
        raise SettingsError("Type the new password or token.")
    if (endpoint := saved.with_reference(reference)) is None:
        raise SettingsError(f"{name} has no password or token of its own to replace. Change its address instead.")
    _contents(caller, use, name, endpoint)
    _save(caller, use, name, replace(endpoint, secrets=secrets))
    caller.record("replace secret", name, use)


def _saved(caller: Caller, use: Use, name: str) -> Endpoint:
    if use is Use.WAREHOUSE:
        return Endpoint(warehouses.warehouse_url(caller, name))
    source = sources.source_settings(caller, name)
    return Endpoint(source.url, source.api.token, source.api.token_header)


def _typed(caller: Caller, use: Use, address: Address, secret: str) -> Endpoint:
    allowed = allowed_folders(caller)
    if address.kind not in kinds_for(use):
        raise SettingsError(f"Choose the kind of {use}: {', '.join(kinds_for(use))}.")
    if use is Use.SOURCE and address.kind == "mysql" and not address.database:
        raise SettingsError("Give the database whose tables are to be loaded.")
    reference, secrets = _held(secret)
    endpoint = endpoint_of(address, reference, allowed)
    return replace(endpoint, secrets=secrets if endpoint.with_reference("") else {})


def _moved(caller: Caller, use: Use, name: str, address: Address, secret: str) -> Endpoint:
    saved = find_connection(caller, use, name)
    if saved.address is None or saved.address.kind != address.kind:
        raise SettingsError(f"The web app cannot make this change to {name}. The operator makes it in northstar.toml.")
    if saved.has_secret and not secret and address.kind != "api":
        raise SettingsError("Type the password again. A stored secret is never sent to an address that was edited.")
    return _typed(caller, use, address, secret)


def _held(secret: str) -> tuple[str | None, dict[str, str]]:
    """Name a typed secret, which this process then knows. Return its reference, and what to store if it is saved."""
    if not secret:
        return None, {}
    if len(secret) > _LONGEST_SECRET or "\0" in secret:
        raise SettingsError(f"A secret has at most {_LONGEST_SECRET:,} characters, and no NUL. Check what you pasted.")
    name = new_secret_name()
    remember({name: secret})
    return f"${{{name}}}", {name: secret}


def _api_values(endpoint: Endpoint) -> dict[str, str | None]:
    is_usual = endpoint.token_header == Endpoint.token_header
    return {"token": endpoint.token, "token_header": None if is_usual else endpoint.token_header}


def _new_entry(endpoint: Endpoint, new: NewSource) -> dict[str, Any]:
    return {
        "url": endpoint.url,
        "confined": True,
        "prefix": new.prefix,
        "record_path": new.record_path or None,
        "api": {key: value for key, value in _api_values(endpoint).items() if value},
    }


def _save(caller: Caller, use: Use, name: str, endpoint: Endpoint, *, confine: bool = False) -> None:
    with caller.catalog.lock("settings"), settings_file.editing(caller.workspace.root, endpoint.secrets) as document:
        entry = document[f"{use}s"][name]
        entry["url"] = endpoint.url
        if confine:
            entry["confined"] = True
        if endpoint.token and "api" not in entry:
            entry["api"] = {}
        if "api" in entry:
            settings_file.set_values(entry["api"], _api_values(endpoint))
    caller.workspace.reload_settings()


def _contents(caller: Caller, use: Use, name: str, endpoint: Endpoint, *, confine: bool = False) -> ConnectionContents:
    """Test a saved connection's other settings with this endpoint."""
    if use is Use.WAREHOUSE:
        return _warehouse_contents(caller, name, endpoint)
    source = sources.source_settings(caller, name)
    api = source.api.model_copy(update={"token": endpoint.token, "token_header": endpoint.token_header})
    changes = {"url": endpoint.url, "api": api, "confined": confine or source.confined}
    return _source_contents(caller, source.model_copy(update=changes))


def _source_contents(caller: Caller, source: SourceSettings) -> ConnectionContents:
    with _redacted():
        if source.is_api:
            return _first_page(source)
        return ConnectionContents(source_tables.offered_tables(caller, source))


def _first_page(source: SourceSettings) -> ConnectionContents:
    from northstar_pipeline.loads.api.client import ApiClient
    from northstar_pipeline.loads.api.pagination import all_pages

    api = source.api.model_copy(update={"retries": 0, "timeout": min(source.api.timeout, CONNECT_SECONDS)})
    with closing(ApiClient(source.url, api)) as client:
        records = next(all_pages(client, client.url, api, source.record_path))
    names = (redact(key) for record in records[:_SAMPLED_RECORDS] if isinstance(record, dict) for key in record)
    return ConnectionContents(records=len(records), fields=tuple(dict.fromkeys(names)))


def _warehouse_contents(caller: Caller, name: str, endpoint: Endpoint) -> ConnectionContents:
    with _redacted():
        if endpoint.kind == "chdb" and _is_empty_folder(
            Path("/", DatabaseUrl.parse(endpoint.url, name).database or "")
        ):
            # Opening it would write a database there.
            return ConnectionContents(schemas=())
        return ConnectionContents(
            schemas=tuple(open_warehouse(name, endpoint.url, caller.workspace.settings.limits).list_schemas())
        )


def _is_empty_folder(path: Path) -> bool:
    """Refuse a folder that holds anything but an embedded ClickHouse. One with no database has only its `status`."""
    if (path / "metadata").is_dir():
        return False
    if path.is_file() or any(found.is_file() and found != path / "status" for found in path.rglob("*")):
        raise SourceError(f"{path} holds other files than a ClickHouse database. Name a new or an empty folder.")
    return True


@contextmanager
def _redacted() -> Iterator[None]:
    """Make every failure to connect a `SourceError`. A refusal by the other side is not one of the admin's rights."""
    try:
        yield
    except (NorthstarError, OSError) as error:
        raise SourceError(redact(str(error))) from None
