"""One snapshot for all the tables that a run reads from a database."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from northstar_pipeline.loads.databases.source import database_file, snapshot
from northstar_pipeline.loads.files.fingerprints import database_marks
from northstar_pipeline.model.errors import PassingError
from northstar_pipeline.model.loads import FileMark
from northstar_pipeline.model.source_settings import SourceSettings

if TYPE_CHECKING:
    from northstar_pipeline.loads.databases.table import DatabaseTable, OpenTable


@dataclass
class Snapshot:
    """A database as it was when the first of its tables was asked for."""

    # A database file's marks as they were just before that.
    marks: tuple[FileMark, ...] = ()
    # The connection was lost after a table had been read, so later tables are from a later moment.
    is_second: bool = False
    _open: "OpenTable | None" = None
    _tables_read: int = 0
    _connection: ExitStack = field(default_factory=ExitStack)
    _lock: threading.Lock = field(default_factory=threading.Lock)

    @contextmanager
    def table(self, source: SourceSettings, key: str) -> Iterator["DatabaseTable"]:
        with self._lock:
            if self._open is None:
                self.marks = database_marks(database_file(source))
                self._open = self._connection.enter_context(snapshot(source))
            try:
                with self._open(key) as table:
                    yield table
            except PassingError:
                self.close()
                self.is_second = self._tables_read > 0
                raise
            self._tables_read += 1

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
