"""The files behind one table: their marks, their rows, and the proof that they did not change meanwhile."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from uuid import uuid4

from northstar_pipeline.lake.connection import LakeConnection
from northstar_pipeline.loads.exclusions import without_cells, without_excluded
from northstar_pipeline.loads.files.delimited import read_delimited
from northstar_pipeline.loads.files.fingerprints import FileScan, count_lines, digest_of_files, scan, status_of
from northstar_pipeline.loads.files.folder import FileKey, Folder
from northstar_pipeline.loads.files.formats import Format, format_of
from northstar_pipeline.loads.files.json_files import read_json
from northstar_pipeline.loads.files.layout import WantedTable
from northstar_pipeline.loads.files.parquet import read_parquet
from northstar_pipeline.loads.files.regular import continues_plainly, read_copy_in_place, read_in_place
from northstar_pipeline.loads.files.sheets import read_sheet
from northstar_pipeline.loads.files.text import is_delimited_text, is_packed
from northstar_pipeline.loads.reading import NOTHING, Reading, path_literal
from northstar_pipeline.model.datasets import Dataset
from northstar_pipeline.model.errors import NorthstarError, QuestionError, SourceError
from northstar_pipeline.model.loads import FILE_COLUMN, FileMark, FilePart, LoadState
from northstar_pipeline.model.questions import Question


class FileTable:
    """A table's files. `held` has those that its rows came from. With `rescan`, unchanged ones are hashed too."""

    def __init__(self, folder: Folder, dataset: Dataset, *, rescan: bool = False) -> None:
        key, earlier = FileKey.parse(dataset.source_key or ""), dataset.load
        self.folder, self.key, self._earlier = folder, key, earlier
        self.settings = folder.source.for_table(*key.aliases)
        self._wanted = WantedTable(
            key.position, tuple(column.source_name for column in earlier.columns) if earlier else ()
        )
        # A state of format 1 has no parts.
        parts = earlier.parts or _as_parts(earlier) if earlier else ()
        # A table may pass from one file to a set, or back. What it holds is then of no use to the next load.
        was_set = any(column.name == FILE_COLUMN for column in dataset.columns)
        self.held = {part.path: part for part in parts} if was_set == (not key.path) else {}
        known = {mark.path: mark for mark in earlier.files} if earlier and not rescan else {}
        self._scans = {path: self._scan(path, known.get(path)) for path in folder.paths_of(key)}
        self.marks = tuple(found.mark for found in self._scans.values())
        self.digest = digest_of_files(self.marks, self.settings)

    @property
    def title(self) -> str:
        if not self.key.path:
            return f"The set of files {self.key.part!r}"
        path, sheet, position = self.key.path, self.key.part, self.key.position
        if position is not None:
            return f"Table {position} of {path if sheet is None else f'the sheet {sheet!r} of {path}'}"
        return path if sheet is None else f"The sheet {sheet!r} of {path}"

    def part(self, path: str, *, is_regular: bool = False) -> FilePart:
        mark, ends_line = self._scans[path].mark, self.ends_line(path)
        return FilePart(path, mark.size, mark.digest, mark.modified_ns, bool(ends_line), is_regular and bool(ends_line))

    def has_grown(self, path: str) -> bool:
        """Whether the file starts with the very bytes that the table was loaded from, and has more."""
        return self._scans[path].has_grown

    def ends_line(self, path: str) -> bool | None:
        """None for a file that is not plain delimited text, or is empty."""
        size, file = self._scans[path].mark.size, self.folder.base / path
        if not size or format_of(path) is not Format.DELIMITED or is_packed(file):
            return None
        with file.open("rb") as content:
            content.seek(max(size - 4, 0))
            # UTF-16 and UTF-32 pad a line end with zeros.
            return content.read(4).rstrip(b"\0\x1a").endswith((b"\n", b"\r"))

    def read_in_place(self, path: str) -> Reading | None:
        """A query straight over a regular CSV file, whose result has yet to account for its lines."""
        if format_of(path) is not Format.DELIMITED or self.key.position is not None:
            return None
        with self._blamed(path):
            file = self.folder.base / path
            line_feeds = count_lines(file)
            reading = None if line_feeds is None else read_in_place(file, line_feeds, self.settings, self._wanted)
            return reading and without_excluded(reading, self.settings)

    def read_copy_in_place(self, path: str, scratch: Path) -> Reading | None:
        """The same, over a copy of the records of a file that cannot be read as it is."""
        if format_of(path) is not Format.DELIMITED or not self._scans[path].mark.size:
            return None
        with self._blamed(path):
            return read_copy_in_place(self.folder.base / path, self.settings, scratch, self._wanted)

    def read_added(self, path: str, connection: LakeConnection) -> Reading | None:
        """The same, over only the lines that were added to a file that was regular."""
        if not (self.has_grown(path) and self.held[path].is_regular):
            return None
        file, records = self.folder.base / path, connection.scratch / f"{uuid4().hex}.csv"
        with file.open("rb") as whole, records.open("wb") as added:
            added.write(whole.readline())
            whole.seek(self.held[path].size)
            shutil.copyfileobj(whole, added)
        with self._blamed(path):
            line_feeds = count_lines(records)
            reading = None if line_feeds is None else read_in_place(file, line_feeds, self.settings, self._wanted)
            if reading is None or not is_plain(reading):
                return None
            # The layout is judged on the file itself, as when all of it is read.
            new = replace(reading, sql=reading.sql.replace(path_literal(file), path_literal(records)))
            return without_excluded(new, self.settings) if continues_plainly(reading, new, connection) else None

    def read(self, path: str, connection: LakeConnection) -> Reading:
        with self._blamed(path):
            return without_excluded(self._read(path, connection), self.settings)

    @contextmanager
    def held_still(self) -> Iterator[None]:
        """Refuses what the block read, or explains why it failed, if a file was written to meanwhile."""
        try:
            yield
        except (NorthstarError, OSError):
            self._check_still()
            raise
        self._check_still()

    @contextmanager
    def _blamed(self, path: str) -> Iterator[None]:
        try:
            yield
        except SourceError as error:
            hide = without_cells if self.settings.exclude_columns else str
            message = f"{self.title if self.key.path else path} cannot be loaded: " + hide(str(error))
            if not isinstance(error, QuestionError):
                raise SourceError(message) from None
            questions = map(_without_examples, error.questions) if self.settings.exclude_columns else error.questions
            raise QuestionError(message, *questions) from None

    def _check_still(self) -> None:
        for path, found in self._scans.items():
            file = self.folder.base / path
            if not file.exists() or status_of(file) != found.status:
                raise SourceError(
                    f"{path} changed while it was being read, so nothing was loaded. Run again when it is complete."
                )

    def _scan(self, path: str, known: FileMark | None) -> FileScan:
        try:
            return scan(self.folder.base, path, known, self.held.get(path))
        except OSError as error:
            raise SourceError(f"{path} cannot be read: {error.strerror}. Check the file and its rights.") from None

    def _read(self, name: str, connection: LakeConnection) -> Reading:
        path = self.folder.base / name
        sheet = (self.key.path and self.key.part) or self.settings.sheet
        last_sheet = self._earlier.sheet if self._earlier and self.key.path else None
        if not path.stat().st_size:
            return replace(NOTHING, sheet=last_sheet)
        match kind := format_of(name):
            case Format.WORKBOOK if not is_delimited_text(path):
                return read_sheet(path, sheet, last_sheet, self.settings, connection, self._wanted)
            case Format.JSON | Format.JSON_LINES:
                return read_json(path, self.settings, connection.scratch, lines=kind is Format.JSON_LINES)
            case Format.PARQUET:
                return read_parquet(path, connection.scratch)
            case _:
                return read_delimited(path, self.settings, connection, self._wanted)


def is_plain(reading: Reading) -> bool:
    """Whether every line but the header is a record."""
    return not (reading.set_aside or reading.aside_rows or reading.stacked)


def _without_examples(question: Question) -> Question:
    choices = tuple(replace(choice, examples=()) for choice in question.choices)
    return replace(question, text=without_cells(question.text), choices=choices)


def _as_parts(state: LoadState) -> tuple[FilePart, ...]:
    return tuple(
        FilePart(mark.path, mark.size, mark.digest, mark.modified_ns, hints_decimal_comma=state.hints_decimal_comma)
        for mark in state.files
    )
