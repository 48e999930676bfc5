"""A database as a source: finds the reader that its URL asks for."""

from contextlib import AbstractContextManager
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Protocol, cast
from urllib.parse import quote

from northstar_pipeline.loads.databases.address import sqlite_path
from northstar_pipeline.model.database_url import scheme_of
from northstar_pipeline.model.errors import MissingExtraError, SourceError
from northstar_pipeline.model.loads import SourceTable
from northstar_pipeline.model.secrets import expand
from northstar_pipeline.model.source_settings import SourceSettings

if TYPE_CHECKING:
    from northstar_pipeline.loads.databases.table import OpenTable

_FILE_READERS = {"sqlite": "sqlite", "duckdb": "duckdb_file"}
_READERS = {**_FILE_READERS, "postgresql": "postgres", "postgres": "postgres", "mysql": "mysql"}
_DRIVERS = {"postgres": "psycopg", "mysql": "pymysql"}


class _Reader(Protocol):
    def table_keys(self, url: str) -> list[SourceTable]: ...

    def snapshot(self, url: str) -> AbstractContextManager["OpenTable"]: ...


def table_keys(source: SourceSettings) -> list[SourceTable]:
    url = expand(source.url)
    return _reader(url).table_keys(url)


def snapshot(source: SourceSettings) -> AbstractContextManager["OpenTable"]:
    """Connects, and gives a function that opens any table as it was at this moment."""
    url = expand(source.url)
    return _reader(url).snapshot(url)


def database_file(source: SourceSettings) -> Path | None:
    """The file of a SQLite or DuckDB source."""
    url = expand(source.url)
    return sqlite_path(url) if scheme_of(url) in _FILE_READERS else None


def anchored(source: SourceSettings, workspace: Path) -> SourceSettings:
    """`source` with a relative path to a database file read from the workspace, wherever the command was started."""
    url = expand(source.url)
    if scheme_of(url) not in _FILE_READERS:
        return source
    return source.model_copy(update={"url": f"{scheme_of(url)}:///{quote(str(workspace / sqlite_path(url)))}"})


def _reader(url: str) -> _Reader:
    name = _READERS.get(scheme_of(url))
    if name is None:
        raise SourceError(
            "This source's URL is of no kind that Northstar reads. "
            "Start it with sqlite:///, duckdb:///, postgresql://, mysql://, http:// or https://."
        )
    if name in _DRIVERS and find_spec(_DRIVERS[name]) is None:
        raise MissingExtraError("Loading from this database", name)
    return cast(_Reader, import_module(f"{__package__}.{name}"))
