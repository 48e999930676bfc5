"""What Northstar asks of a warehouse. Every method raises only `NorthstarError`s."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Protocol

from northstar_pipeline.model.checks import Problem
from northstar_pipeline.model.datasets import Dataset, Published, Stamp
from northstar_pipeline.model.inputs import Input
from northstar_pipeline.model.names import Target
from northstar_pipeline.model.tables import Column, Rows

if TYPE_CHECKING:
    import pyarrow as pa


class Staged(Protocol):
    """New data that no reader sees. It is discarded when its connection closes, unless it was published."""

    @property
    def relation(self) -> str:
        """How SQL on the same connection names the table as it would be published."""

    @property
    def columns(self) -> tuple[Column, ...]: ...

    @property
    def rows(self) -> int: ...

    def publish(self, stamp: Stamp, keep: Collection[int] = ()) -> Published:
        """Swap it in atomically, together with its stamp. Of a lake table's snapshots, those in `keep` stay."""


class Connection(Protocol):
    """Runs SELECTs in the warehouse's dialect, under the time and memory limits. Users' SQL passes the guard first."""

    @property
    def dialect(self) -> str: ...

    def describe(self, sql: str) -> tuple[Column, ...]:
        """The columns of a query, without running it."""

    def fetch(self, sql: str, limit: int | None = None) -> Rows: ...

    def stream(self, sql: str) -> Iterator[Rows]:
        """All rows, in at least one batch, and in bounded memory."""

    def stage(self, sql: str) -> Staged:
        """Write the query's rows as the next data of the dataset that the connection is `building`."""


class PartitioningConnection(Connection, Protocol):
    """A connection to the lake, whichever engine computes it."""

    def stage(self, sql: str, *, partition_by: str | None = None) -> Staged:
        """Stage a query's rows. `partition_by` names a date column, whose months get files of their own."""


class Warehouse(Protocol):
    @property
    def dialect(self) -> str: ...

    def connect(self, inputs: Sequence[Input], building: Dataset | None = None) -> AbstractContextManager[Connection]:
        """A connection that reads only `inputs`. Without `building` it is read-only."""

    def stored_columns(self, columns: Sequence[Column]) -> tuple[Column, ...]:
        """The columns that a table made from a query with these would have. Refuses what it cannot hold exactly."""

    def check_rights(self, dataset: Dataset, inputs: Sequence[Input]) -> list[Problem]:
        """What would stop the dataset from being built. Creates nothing."""

    def publish_view(self, dataset: Dataset, sql: str, inputs: Sequence[Input], stamp: Stamp) -> Published: ...

    def recover(self, dataset: Dataset) -> Published | None:
        """Clear what dead builds left, and say what is really published. Called under the dataset's lock."""

    def drop(self, dataset: Dataset) -> None: ...


class RemoteWarehouse(Warehouse, Protocol):
    """A user's own warehouse, which also holds tables that Northstar did not make."""

    def default_target(self, schema: str, table: str) -> Target:
        """The target for names that a user wrote without quotes."""

    def list_schemas(self) -> list[str]: ...

    def list_tables(self, schema: str) -> list[Target]: ...

    def inspect(self, target: Target) -> tuple[Column, ...] | None:
        """The columns of a table or view, or None when it does not exist."""

    def stamp_at(self, dataset: Dataset) -> str | None:
        """The id of the build that is at its target: empty when that is not the dataset's, None when nothing is."""

    def failing_when(self, sql: str, repeats: str) -> str:
        """Return a view's query that fails, with the reason, while the condition `repeats` is true."""

    def unique_keys(self, table: Target) -> list[list[str]]:
        """The sets of columns that the engine itself keeps unique in the table."""

    def hold_view(self, dataset: Dataset) -> None:
        """Make every read of a published view fail with the reason, until it is published again."""

    def take_over(self, dataset: Dataset) -> bool:
        """Make what another workspace built for the dataset this workspace's. Return whether there was any."""

    def identity(self, target: Target) -> str | None:
        """Changes when another table takes the name, in a warehouse whose views would stay on the old one."""

    def check_delivery(self, columns: Sequence[Column]) -> list[Problem]:
        """Why a lake table with these columns could not be delivered."""

    def deliver(
        self, dataset: Dataset, columns: Sequence[Column], batches: "pa.RecordBatchReader"
    ) -> AbstractContextManager[tuple[Connection, Staged]]:
        """Stage a lake table's rows in bulk, with exact types. `columns` have DuckDB's types."""
