"""What an adapter provides: one open connection to its engine, and the statements that differ between engines."""

import re
from abc import ABC, abstractmethod
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

from northstar_pipeline.model.checks import Problem
from northstar_pipeline.model.database_url import DatabaseUrl
from northstar_pipeline.model.errors import (
    NorthstarError,
    PassingError,
    PermissionDeniedError,
    PlatformError,
    SettingsError,
    TargetError,
    UpstreamChangeError,
)
from northstar_pipeline.model.names import Target
from northstar_pipeline.model.ownership import Owner
from northstar_pipeline.model.remedies import Remedy
from northstar_pipeline.model.secrets import redact
from northstar_pipeline.model.sqltext import quote_name, quote_text
from northstar_pipeline.model.tables import Column
from northstar_pipeline.model.tls import tls_advice
from northstar_pipeline.warehouses.remote.marks import OwnerMark

if TYPE_CHECKING:
    import pyarrow as pa

    from northstar_pipeline.warehouses.protocol import Staged
    from northstar_pipeline.warehouses.remote.patching import Patch

Row = tuple[Any, ...]
BATCH_ROWS = 10_000
_SYSTEM_SCHEMA = re.compile(r"information_schema|performance_schema|mysql|sys|system|pg_.*", re.IGNORECASE)
# Stands among the names of columns for a query's `*`.
STAR = "*"

_NEXT_STEPS: dict[type[NorthstarError], str] = {
    PassingError: "Check that the server is up and can be reached, then run again.",
    PermissionDeniedError: "Check the account in the warehouse's URL, or ask its administrator for the right.",
    SettingsError: "Correct " + Remedy.WAREHOUSE_URL() + ".",
    UpstreamChangeError: "Restore the table, or change the query.",
}


@dataclass(frozen=True)
class Relation:
    """A table or view that exists. It has an `id` where views follow renames."""

    is_view: bool
    comment: str | None
    id: str | None = None


@dataclass(frozen=True)
class View:
    """A view over some table. `reads` names the columns that it may use, and only Northstar's own has a `mark`."""

    target: Target
    reads: frozenset[str]
    mark: OwnerMark | None


class WarehouseSession(ABC):
    """Every method raises only `NorthstarError`s, by calling the driver inside `labelled`."""

    dialect: ClassVar[str]
    title: ClassVar[str]
    driver_errors: ClassVar[tuple[type[Exception], ...]]
    # By the name of DuckDB's type. A decimal's has `{precision}` and `{scale}`.
    replica_types: ClassVar[Mapping[str, str]]
    # Fails with an error that quotes `{message}`, on reading a row and not before. Plain SQL has no RAISE.
    failing_condition: ClassVar[str] = "CAST({message} || LEFT(CAST(RANDOM() AS VARCHAR), 0) AS BOOLEAN)"
    # Whether a view goes on reading a table that was renamed, and not the one that took its name.
    views_follow_renames: ClassVar[bool] = False
    # A join's condition in which NULL equals NULL.
    null_safe_equality: ClassVar[str] = "({} IS NOT DISTINCT FROM {})"

    def __init__(self, address: DatabaseUrl, seconds: float, writes: bool, owner: Owner) -> None:
        self.owner = owner
        self.address = address
        self.seconds = seconds
        self.writes = writes
        try:
            self.open()
        except self.driver_errors as error:
            advice = tls_advice(address.scheme, error)
            refusal = SettingsError(f"Could not connect to {address.owner}. {advice}") if advice else self.label(error)
            raise refusal from None

    @staticmethod
    def fold(name: str) -> str:
        """The name that the engine stores for one written without quotes."""
        return name

    @staticmethod
    @abstractmethod
    def name_fault(name: str, is_column: bool) -> str | None:
        """The rule that a name breaks, as the end of a sentence that starts with "names"."""

    @staticmethod
    def stored_type(described: str) -> str | None:
        """The type that a table stores a query's column as, or None when it cannot."""
        return described

    @staticmethod
    def disturbed(old: Sequence[Column], new: Sequence[Column]) -> set[str]:
        """The columns whose change would break a view that reads them, or make it answer wrongly."""
        changed = {column.name for column in old if column not in new}
        return changed | {STAR} if changed else changed

    @abstractmethod
    def open(self) -> None: ...

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def label(self, error: Exception) -> NorthstarError:
        """What one of `driver_errors` means to the user."""

    @abstractmethod
    def run(self, sql: str) -> list[Row]:
        """Run one of Northstar's own statements."""

    @abstractmethod
    def describe(self, sql: str) -> tuple[Column, ...]: ...

    @abstractmethod
    def read(self, sql: str, enough: int | None = None) -> Generator[Sequence[Row], None, None]:
        """A query's rows in batches. The caller stops once it has `enough`."""

    def schemas(self) -> list[str]:
        """The schemas that the account can see, without the engine's own."""
        found = self.run("SELECT schema_name FROM information_schema.schemata")
        return [name for (name,) in found if not _SYSTEM_SCHEMA.fullmatch(name)]

    def has_schema(self, schema: str) -> bool:
        return bool(self.run(f"SELECT 1 FROM information_schema.schemata WHERE schema_name = {self.text(schema)}"))

    def tables_in(self, schema: str) -> list[str]:
        """The names of a schema's tables and views."""
        found = self.run(f"SELECT table_name FROM information_schema.tables WHERE table_schema = {self.text(schema)}")
        return [name for (name,) in found]

    @abstractmethod
    def find(self, target: Target) -> Relation | None: ...

    @abstractmethod
    def views_over(self, target: Target) -> list[View]:
        """The views that name `target` directly, as far as the account can see them."""

    @abstractmethod
    def missing_read_rights(self, source: Target) -> list[Problem]: ...

    @abstractmethod
    def missing_write_rights(self, target: Target, view: bool) -> list[Problem]: ...

    @abstractmethod
    def load(self, table: Target, batches: Iterable["pa.RecordBatch"]) -> None: ...

    @abstractmethod
    def swap(self, staging: Target, target: Target, mark: OwnerMark, replaces: bool) -> None:
        """Give `target` the staged rows and the mark in one step. The caller drops whatever is left at `staging`."""

    @abstractmethod
    def put_view(self, target: Target, sql: str, mark: OwnerMark) -> None:
        """Create or replace a view, with its mark, in one step."""

    def unique_keys(self, table: Target) -> list[list[str]]:
        """The columns of each unique index. Some engines enforce none."""
        return []

    def missing_entry_rights(self) -> list[Problem]:
        """The rights without which no other can be looked up."""
        return []

    def create_schema(self, schema: str) -> None:
        self.run(f"CREATE SCHEMA IF NOT EXISTS {self.name(schema)}")

    def create_table(self, table: Target, columns: Sequence[Column]) -> None:
        self.run(f"CREATE TABLE {self.path(table)} ({self.definitions(columns)})")

    def create_table_as(self, table: Target, sql: str) -> None:
        self.run(f"CREATE TABLE {self.path(table)} AS {sql}")

    def insert(self, table: Target, columns: Sequence[Column], sql: str) -> None:
        self.run(f"INSERT INTO {self.path(table)} ({', '.join(self.name(column.name) for column in columns)}) {sql}")

    def patched(self, patch: "Patch") -> "Staged":
        """Stage a replica's rows with the patch. Few engines can change rows and a comment in one step."""
        return patch.with_kept_rows()

    def put_mark(self, table: Target, mark: OwnerMark) -> None:
        self.run(f"COMMENT ON TABLE {self.path(table)} IS {self.text(mark.comment())}")

    def drop(self, target: Target, view: bool = False) -> None:
        self.run(f"DROP {'VIEW' if view else 'TABLE'} IF EXISTS {self.path(target)}")

    def drop_leftover(self, table: Target) -> None:
        """Drop a table that a dead build staged."""
        self.drop(table)

    def columns_of(self, target: Target) -> tuple[Column, ...]:
        """Return a table's columns. `describe` gives each type one spelling, whether it is a table's or a query's."""
        return self.describe(f"SELECT * FROM {self.path(target)}")

    def atomically(self) -> AbstractContextManager[object]:
        """Make several statements one step, where the engine can."""
        return nullcontext()

    def detach(self, view: View, source: Target) -> None:
        """Free `source` to change under one of Northstar's views. Most engines never hold a table to its views."""
        return

    def name(self, name: str) -> str:
        return quote_name(name, self.dialect)

    def path(self, target: Target) -> str:
        return target.sql(self.dialect)

    def text(self, text: str) -> str:
        return quote_text(text, self.dialect)

    def definitions(self, columns: Sequence[Column]) -> str:
        return ", ".join(f"{self.name(column.name)} {column.type}" for column in columns)

    @contextmanager
    def labelled(self) -> Iterator[None]:
        try:
            yield
        except self.driver_errors as error:
            # A driver's error may hold the URL, so it is kept out of tracebacks too.
            raise self.label(error) from None

    def failure(self, kind: type[NorthstarError], reason: str) -> NorthstarError:
        said = redact(" ".join(reason.split())).rstrip(".")
        next_step = " " + _NEXT_STEPS[kind] if kind in _NEXT_STEPS else ""
        return kind(f"{self.address.owner.capitalize()} says: {said}." + next_step)

    def timed_out(self) -> PlatformError:
        setting = "build_seconds" if self.writes else "query_seconds"
        return PlatformError(
            f"The query passed the time limit of {self.seconds:g} seconds in {self.address.owner}. "
            "Make it cheaper, or raise " + Remedy.LIMIT(setting) + "."
        )

    def lacks(self, what: str, statement: str) -> Problem:
        return Problem("permission", f"The account of {self.address.owner} may not {what}.", statement)

    @classmethod
    def check_name(cls, name: str, is_column: bool = False) -> None:
        if fault := cls.name_fault(name, is_column):
            raise TargetError(f"{cls.title} cannot keep the name {name!r}: names {fault}. Choose another.")


def blocked_by_foreign_key(holder: str, target: Target) -> TargetError:
    return TargetError(
        f"{holder} has a foreign key to {target}, which a rebuild cannot keep safely. "
        "Ask its owner to drop the key, then run again."
    )


def cannot_keep(target: Target, addition: str, reason: str) -> TargetError:
    return TargetError(
        f"{target} keeps its last rows, since the new ones cannot have what someone added to it: {addition}. {reason} "
        "Correct the rows or the columns, or drop that from the table, then run again."
    )
