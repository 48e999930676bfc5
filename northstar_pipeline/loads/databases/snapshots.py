"""One snapshot for all the tables that a run reads from a database."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from northstar_pipeline.loads.databases.source import database_file, snapshot
from northstar_pipeline.loads.files.fingerprints import database_marks
from northstar_pipeline.model.errors import PassingError, PlatformError
from northstar_pipeline.model.loads import Checksums, FileMark
from northstar_pipeline.model.remedies import Remedy
from northstar_pipeline.model.source_settings import SourceSettings

if TYPE_CHECKING:
    from northstar_pipeline.loads.databases.table import DatabaseTable, OpenTable


@dataclass
class Snapshot:
    """A database as it was when the first of its tables was asked for.

    After a lost connection it goes on at a later moment, but only if the tables that were read are the same there.
    """

    # A database file's marks as they were just before that.
    marks: tuple[FileMark, ...] = ()
    _open: "OpenTable | None" = None
    # The names of the columns that were read, and their checksums, by the table's key.
    _read: dict[str, tuple[set[str], Checksums]] = field(default_factory=dict)
    _changed_table: str | None = None
    _connection: ExitStack = field(default_factory=ExitStack)
    _lock: threading.Lock = field(default_factory=threading.Lock)

    @contextmanager
    def table(self, source: SourceSettings, key: str) -> Iterator["DatabaseTable"]:
        with self._lock:
            try:
                with (self._open or self._connect(source))(key) as table:
                    yield table
            except PassingError:
                self._read.pop(key, None)
                self.close()
                raise

    def remember(self, key: str, table: "DatabaseTable", checksums: Checksums) -> None:
        """Note what the open table holds, to compare it after a lost connection."""
        self._read[key] = {column.name for column in table.columns}, checksums

    def _connect(self, source: SourceSettings) -> "OpenTable":
        if self._changed_table is None:
            self.marks = database_marks(database_file(source))
            with ExitStack() as connection:
                opened = connection.enter_context(snapshot(source))
                self._changed_table = next((key for key in self._read if self._has_changed(opened, key)), None)
                if self._changed_table is None:
                    self._open, self._connection = opened, connection.pop_all()
                    return opened
        raise PlatformError(
            f"The database broke off the read, and {self._changed_table} has changed since it was loaded. This table "
            "could disagree with it, so it keeps its last rows. Read them all at one moment with " + Remedy.RUN() + "."
        )

    def _has_changed(self, opened: "OpenTable", key: str) -> bool:
        names, then = self._read[key]
        with opened(key) as table:
            same = table.without({column.name for column in table.columns} - names)
            return len(same.columns) < len(names) or same.checksums([then.column] if then.column else [], then) != then

    def close(self) -> None:
        self._open = None
        self._connection.close()


class Snapshots:
    """The snapshots of one run. Sources with the same URL share one."""

    def __init__(self) -> None:
        self._by_url: dict[str, Snapshot] = {}

    def of(self, source: SourceSettings) -> Snapshot:
        return self._by_url.setdefault(source.url, Snapshot())

    def close(self) -> None:
        for opened in self._by_url.values():
            opened.close()
