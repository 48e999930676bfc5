"""A workspace's tables from Python, as Polars frames."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date, datetime
from pathlib import Path
from warnings import warn

import polars as pl
from polars.io.plugins import register_io_source

from northstar_pipeline.catalog.settings_file import FILE_NAME, find_root
from northstar_pipeline.model.errors import SettingsError
from northstar_pipeline.model.names import DEFAULT_PROJECT
from northstar_pipeline.service.caller import Caller, require_project, user_named
from northstar_pipeline.service.reading import frames
from northstar_pipeline.workspace.workspace import Workspace

Moment = str | date | datetime | None


class BehindWarning(UserWarning):
    """A table that was read is not current, so its rows are the last good ones."""


@dataclass(frozen=True)
class Client:
    """Reads a workspace's tables as they are at each call, or `as_of` a time, a date or a tag."""

    root: Path
    project: str = DEFAULT_PROJECT
    user: str | None = None

    def scan(self, name: str, as_of: Moment = None) -> pl.LazyFrame:
        """A lake table or view, pinned as it is now. Only the columns that are used are read, when it is collected."""
        with self._caller() as caller:
            table = frames.pin(caller, name, _text(as_of))
            schema = pl.DataFrame(table.empty()).schema
        _warn_if(table.behind)

        def read(
            columns: list[str] | None, predicate: pl.Expr | None, rows: int | None, _batch_size: int | None
        ) -> Iterator[pl.DataFrame]:
            for batch in table.batches(columns, rows):
                frame = pl.DataFrame(batch)
                yield frame if predicate is None else frame.filter(predicate)

        return register_io_source(read, schema=schema)

    def query(self, sql: str, as_of: Moment = None) -> pl.DataFrame:
        """The rows of one SELECT over the lake's datasets."""
        with self._caller() as caller:
            rows, behind = frames.query(caller, sql, _text(as_of))
        _warn_if(behind)
        return pl.DataFrame(rows)

    def datasets(self) -> list[str]:
        with self._caller() as caller:
            return sorted(str(dataset.name) for dataset in caller.visibility().datasets())

    @contextmanager
    def _caller(self) -> Iterator[Caller]:
        with Workspace(self.root) as workspace:
            yield Caller(
                workspace, user_named(workspace, self.user), require_project(workspace, self.project), "python"
            )


def connect(directory: str | os.PathLike[str] | None, project: str, user: str | None) -> Client:
    root = find_root(None if directory is None else Path(directory).expanduser())
    if root is None or not (root / FILE_NAME).is_file():
        raise SettingsError("There is no workspace there. Give connect() the folder that holds northstar.toml.")
    return Client(root, project, user)


def _text(moment: Moment) -> str | None:
    return moment.isoformat() if isinstance(moment, date) else moment


def _warn_if(behind: tuple[str, ...]) -> None:
    if behind:
        warn(f"Behind, so this is the last good data: {', '.join(behind)}.", BehindWarning, stacklevel=3)
