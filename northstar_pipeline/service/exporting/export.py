"""Exporting a query to a file or a stream, in bounded memory."""

import os
from contextlib import AbstractContextManager
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import BinaryIO

from northstar_pipeline.model.errors import TargetError
from northstar_pipeline.model.tables import Column
from northstar_pipeline.service.caller import Caller
from northstar_pipeline.service.exporting.destinations import require_free_path
from northstar_pipeline.service.exporting.lines import write_csv, write_json_lines
from northstar_pipeline.service.exporting.parquet import write_parquet
from northstar_pipeline.service.exporting.selection import Selection
from northstar_pipeline.service.exporting.workbook import write_workbook
from northstar_pipeline.warehouses.protocol import Connection

# What `querying.open_query` returns: a connection, the query's text, and the datasets read that are behind.
OpenQuery = AbstractContextManager[tuple[Connection, str, tuple[str, ...]]]


class FileFormat(StrEnum):
    """A format to export. Each value is its extension."""

    CSV = "csv"
    JSON_LINES = "jsonl"
    PARQUET = "parquet"
    WORKBOOK = "xlsx"

    @classmethod
    def of(cls, path: Path) -> "FileFormat":
        """Return the format that a file's extension names. Any other file is CSV."""
        return next((format_ for format_ in cls if path.suffix.lower() == f".{format_}"), cls.CSV)


_WRITERS = {
    FileFormat.CSV: write_csv,
    FileFormat.JSON_LINES: write_json_lines,
    FileFormat.PARQUET: write_parquet,
    FileFormat.WORKBOOK: write_workbook,
}


@dataclass(frozen=True)
class Export:
    columns: tuple[Column, ...]
    rows: int
    behind: tuple[str, ...]
    format: FileFormat


def write_stream(query: OpenQuery, stream: BinaryIO, format_: FileFormat, limit: int | None = None) -> Export:
    """Write the rows to a stream, which need not be seekable and is left open."""
    with query as (connection, sql, behind):
        selection = Selection(connection, sql, connection.describe(sql), limit)
        return Export(selection.columns, _WRITERS[format_](selection, stream), behind, format_)


def write_file(caller: Caller, query: OpenQuery, path: Path, limit: int | None = None) -> Export:
    """Write the rows in the format that the extension names. A query that fails leaves the file as it was."""
    partial = path.parent / f".{path.name[:100]}.{os.urandom(4).hex()}.partial"
    try:
        require_free_path(caller.workspace, path)
        with partial.open("xb") as file:
            try:
                if path.exists():
                    partial.chmod(path.stat().st_mode & 0o777)
                export = write_stream(query, file, FileFormat.of(path), limit)
                file.flush()
                partial.replace(path)
            finally:
                partial.unlink(missing_ok=True)
    except OSError as error:
        raise TargetError(f"{path} cannot be written: {error.strerror}. Choose another file.") from error
    return export
