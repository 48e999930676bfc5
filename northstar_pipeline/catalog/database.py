"""The connection to the catalog's database: SQLite in the workspace, or PostgreSQL by URL."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path
from typing import Any, TypeVar

from sqlalchemy import URL, Connection, Engine, Executable, RowMapping, create_engine, event, text
from sqlalchemy.exc import DatabaseError, IntegrityError

from northstar_pipeline.model.database_url import DatabaseUrl, postgres_options
from northstar_pipeline.model.errors import MissingExtraError, PlatformError, SettingsError
from northstar_pipeline.model.secrets import redact
from northstar_pipeline.model.tls import tls_advice

T = TypeVar("T")

_SQLITE_WAIT_SECONDS = 120
# Any fixed number: it names the PostgreSQL lock that makes writers take turns, as they do in SQLite.
_WRITERS_LOCK = 0x6E6F727468


class Database:
    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self._local = threading.local()

    @classmethod
    def in_file(cls, path: Path) -> "Database":
        url = URL.create("sqlite", database=str(path))
        engine = create_engine(url, connect_args={"timeout": _SQLITE_WAIT_SECONDS, "isolation_level": None})
        event.listen(engine, "connect", _prepare_sqlite)
        return cls(engine)

    @classmethod
    def at(cls, url: str) -> "Database":
        try:
            return cls(create_engine(postgres_url(url), pool_pre_ping=True, max_overflow=-1))
        except ImportError as error:
            raise MissingExtraError("A catalog in PostgreSQL", "postgres") from error

    @property
    def is_sqlite(self) -> bool:
        return self.engine.dialect.name == "sqlite"

    @contextmanager
    def transaction(self) -> Iterator[Connection]:
        """One writer at a time, so that what is read inside stays true. Nested calls join the outer one."""
        if (joined := getattr(self._local, "connection", None)) is not None:
            yield joined
            return
        with self.connect() as connection:
            begin = "BEGIN IMMEDIATE" if self.is_sqlite else f"SELECT pg_advisory_xact_lock({_WRITERS_LOCK})"
            connection.execute(text(begin))
            self._local.connection = connection
            try:
                yield connection
                connection.commit()
            finally:
                self._local.connection = None

    @contextmanager
    def connect(self) -> Iterator[Connection]:
        try:
            with self.engine.connect() as connection:
                yield connection
        except IntegrityError:
            raise
        except DatabaseError as error:
            where = self.engine.url.render_as_string(hide_password=True)
            cause = tls_advice("postgresql", error) or f"{error.orig}. Fix that and run again."
            raise PlatformError(redact(f"The catalog at {where} cannot be used: {cause}")) from error

    def read(self, statement: Executable) -> Sequence[RowMapping]:
        if (joined := getattr(self._local, "connection", None)) is not None:
            rows: Sequence[RowMapping] = joined.execute(statement).mappings().all()
            return rows
        with self.connect() as connection:
            return connection.execute(statement).mappings().all()

    def read_as(self, shape: type[T], statement: Executable) -> list[T]:
        """Each row as the dataclass whose fields are named like its columns."""
        names = [field.name for field in fields(shape)]  # type: ignore[arg-type]
        return [shape(**{name: row[name] for name in names}) for row in self.read(statement)]

    def write(self, statement: Executable) -> None:
        with self.transaction() as connection:
            connection.execute(statement)

    def insert(self, statement: Executable) -> int:
        """Returns the new row's id."""
        with self.transaction() as connection:
            key = connection.execute(statement).inserted_primary_key
            assert key is not None
            return int(key[0])


class Store:
    """One subject's reads and writes."""

    def __init__(self, database: Database) -> None:
        self._db = database


def columns_of(record: Any) -> dict[str, Any]:
    """A dataclass's fields as column values, without its id."""
    return {name: value for name, value in vars(record).items() if name != "id"}


def postgres_url(url: str) -> URL:
    parts = DatabaseUrl.parse(url, "the catalog")
    if parts.scheme not in ("postgresql", "postgres"):
        raise SettingsError("[catalog] url must start with postgresql://. Remove it to keep the catalog in SQLite.")
    login = (parts.user, parts.password, parts.host, parts.port, parts.database)
    return URL.create("postgresql+psycopg", *login, postgres_options(parts))


def _prepare_sqlite(connection: Any, _record: object) -> None:
    connection.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON")
