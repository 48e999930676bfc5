"""From a warehouse's URL to its adapter. A driver is imported only when its warehouse is opened."""

import os
from dataclasses import dataclass
from importlib import import_module
from string import Template

from northstar_pipeline.model.database_url import DatabaseUrl, scheme_of
from northstar_pipeline.model.errors import MissingExtraError, SettingsError
from northstar_pipeline.model.lake_settings import Limits
from northstar_pipeline.model.ownership import Owner
from northstar_pipeline.model.secrets import expand
from northstar_pipeline.warehouses.protocol import RemoteWarehouse


@dataclass(frozen=True)
class _Adapter:
    """A kind of warehouse. `dialect` also names the adapter's package, and the extra that installs its driver."""

    dialect: str
    title: str
    driver: str


_POSTGRES = _Adapter("postgres", "PostgreSQL", "psycopg")
_CLICKHOUSE = _Adapter("clickhouse", "ClickHouse", "clickhouse_connect")
_ADAPTERS = {
    "postgresql": _POSTGRES,
    "postgres": _POSTGRES,
    "mysql": _Adapter("mysql", "MySQL", "pymysql"),
    "clickhouse": _CLICKHOUSE,
    "chdb": _CLICKHOUSE,
    "snowflake": _Adapter("snowflake", "Snowflake", "snowflake.connector"),
}


def dialect_of(url: str) -> str:
    return _adapter_for(url).dialect


def check_url(name: str, url: str) -> None:
    """Refuses a URL that cannot be read. One whose variables are not set here is read when it is first used."""
    _adapter_for(url)
    if os.environ.keys() >= set(Template(url).get_identifiers()):
        DatabaseUrl.parse(expand(url), f"warehouse {name}")


def open_warehouse(name: str, url: str, limits: Limits, owner: Owner | None = None) -> RemoteWarehouse:
    """Connects to nothing yet, and reads the URL's secrets only when it does."""
    from northstar_pipeline.warehouses.remote.warehouse import SqlWarehouse

    adapter = _adapter_for(url)
    try:
        import_module(adapter.driver)
    except ImportError as error:
        raise MissingExtraError(f"A {adapter.title} warehouse", adapter.dialect) from error
    module = import_module(f"{__package__}.{adapter.dialect}.session")
    return SqlWarehouse(name, url, limits, module.SESSION, owner or Owner())


def _adapter_for(url: str) -> _Adapter:
    adapter = _ADAPTERS.get(scheme_of(expand(url) if url.startswith("${") else url))
    if adapter is None:
        schemes = ", ".join(f"{known}://" for known in _ADAPTERS)
        raise SettingsError(f"A warehouse's URL starts with one of {schemes}. Correct the URL and try again.")
    return adapter
