"""The files of a source, and the keys by which its tables find them again."""

import glob
import os
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath

from northstar_pipeline.catalog import settings_file
from northstar_pipeline.loads.files.formats import Format, format_of, stem_of
from northstar_pipeline.loads.series import LEAST_FILES, ONE_TABLE, find_series, series_question_id
from northstar_pipeline.model.errors import SourceError
from northstar_pipeline.model.naming import normalize_name
from northstar_pipeline.model.remedies import Remedy
from northstar_pipeline.model.source_settings import SourceSettings

_SEPARATOR = "::"
_HIDDEN = (".", "~$", "__MACOSX")


@dataclass(frozen=True)
class FileKey:
    """A file, one sheet of a workbook, or (with no path) the files that the `table` entry `part` combines."""

    path: str
    part: str | None = None
    # Set for a further table in the same file or sheet.
    position: int | None = None

    def __str__(self) -> str:
        whole = self.path if self.part is None else f"{self.path}{_SEPARATOR}{self.part}"
        return whole if self.position is None else f"{whole}{_SEPARATOR}#{self.position}"

    @classmethod
    def parse(cls, key: str) -> "FileKey":
        if key.startswith(_SEPARATOR):
            return cls("", key.removeprefix(_SEPARATOR))
        if further := re.fullmatch(rf"(.+){_SEPARATOR}#(\d+)", key, re.DOTALL):
            return replace(cls.parse(further[1]), position=int(further[2]))
        path, separator, part = key.rpartition(_SEPARATOR)
        return cls(path, part) if separator and format_of(path) is Format.WORKBOOK else cls(key)

    @property
    def aliases(self) -> tuple[str, ...]:
        """What settings may call this table, from the loosest to the most exact."""
        if not self.path:
            return (self.part or "",)
        stem = stem_of(self.path)
        name = stem if self.part is None else f"{stem}_{self.part}"
        if self.position is not None:
            return (*replace(self, position=None).aliases, f"{name}_table_{self.position}", str(self))
        return (stem, self.path) if self.part is None else (stem, self.path, name, str(self))


@dataclass(frozen=True)
class Folder:
    """A source's files. `pattern` is the rest of its URL below `base`: a glob, a file's name, or None for all."""

    source: SourceSettings
    base: Path
    pattern: str | None
    # The keys of the tables that were loaded so far.
    known: Collection[str] = ()

    @classmethod
    def of(cls, source: SourceSettings, root: Path) -> "Folder":
        path = root / Path(source.url).expanduser()
        if path.is_dir():
            return cls(source, path, None)
        if path.exists():
            return cls(source, path.parent, glob.escape(path.name))
        parts = Path(source.url).expanduser().parts
        fixed = next((index for index, part in enumerate(parts) if glob.escape(part) != part), len(parts) - 1)
        base = root.joinpath(*parts[:fixed])
        # A single file that is gone is a table that vanished, not a source that is missing.
        if base.is_dir() and (glob.escape(source.url) != source.url or format_of(source.url)):
            return cls(source, base, "/".join(parts[fixed:]))
        raise missing(source)

    @property
    def is_missing_file(self) -> bool:
        name = self.pattern
        return name is not None and glob.escape(name) == name and not (self.base / name).exists()

    def files(self) -> tuple[list[str], list[str]]:
        """The paths below `base` that can be loaded, and those that are passed over."""
        loadable: list[str] = []
        passed_over: list[str] = []
        for path in self._candidates():
            wanted = not _is_hidden(path) and format_of(path, requested=self._is_requested(path))
            is_special = (self.base / path).exists() and not (self.base / path).is_file()
            (loadable if wanted and not is_special and _is_text(path) else passed_over).append(path)
        return sorted(loadable), sorted(os.fsencode(path).decode(errors="replace") for path in passed_over)

    def combined(self, paths: list[str]) -> dict[str, list[str]]:
        """The files of each table that is made of several."""
        series = {name: files for name, files in self.series(paths).items() if self._is_one_table(name, files, paths)}
        return series | self._declared(paths)

    def series(self, paths: list[str] | None = None) -> dict[str, list[str]]:
        """The files outside any declared set whose names differ only in a date, by the name that they share."""
        paths = self.files()[0] if paths is None else paths
        taken = {path for files in self._declared(paths).values() for path in files}
        found = find_series(path for path in paths if path not in taken)
        return {name: files for name, files in found.items() if self.is_series(name)}

    def is_series(self, name: str) -> bool:
        """Whether a set of this name would be made by its files' names, and not by a `files` setting."""
        return not any(entry.files for entry in self.source.entries(name))

    def series_answer(self, name: str) -> str | None:
        """Return the answer on a series, which may have been given for any of the source's tables."""
        answers = (layer.answers.get(series_question_id(name)) for layer in (self.source, *self.source.table.values()))
        return next(filter(None, answers), None)

    def paths_of(self, key: FileKey) -> list[str]:
        if key.path:
            return [key.path]
        paths = self.files()[0]
        return (self.series(paths) | self._declared(paths)).get(key.part or "", [])

    def _declared(self, paths: list[str]) -> dict[str, list[str]]:
        return {
            title: [path for path in paths if _matches(path, entry.files)]
            for title, entry in self.source.table.items()
            if entry.files
        }

    def _is_one_table(self, name: str, files: list[str], paths: list[str]) -> bool:
        """Unasked, only files that are not tables yet, and that no setting speaks of, become one."""
        if answer := self.series_answer(name):
            return answer == ONE_TABLE
        if str(FileKey("", name)) in self.known:
            return True
        loaded = {FileKey.parse(key).path for key in self.known}
        return (
            len(files) >= LEAST_FILES
            and not self.source.tables
            and not any(normalize_name(stem_of(path)) == name for path in paths)
            and not any(
                path in loaded or format_of(path) is Format.WORKBOOK or self.source.entries(*FileKey(path).aliases)
                for path in files
            )
        )

    def _is_requested(self, path: str) -> bool:
        named = self.pattern is not None and not self.pattern.endswith("*")
        combined = any(entry.files and _matches(path, entry.files) for entry in self.source.table.values())
        return named or combined or path in self.source.table or self.source.delimiter is not None

    def _candidates(self) -> Iterator[str]:
        if self.pattern is None:
            yield from self._walk(self.base, ())
            return
        found: set[str] = set()
        for match in glob.iglob(self.pattern, root_dir=self.base, recursive=True):  # noqa: PTH207
            path = self.base / match
            found.update(self._walk(path, ()) if path.is_dir() else [Path(match).as_posix()])
        yield from found

    def _walk(self, folder: Path, above: tuple[Path, ...]) -> Iterator[str]:
        if (real := folder.resolve()) in above:
            return
        try:
            entries = list(folder.iterdir())
        except OSError as error:
            raise SourceError(f"The folder {folder} cannot be read: {error.strerror}. Check its rights.") from None
        own = (settings_file.FILE_NAME, "sql", ".northstar") if folder / settings_file.FILE_NAME in entries else ()
        for entry in entries:
            if entry.name in own:
                continue
            if entry.is_dir() and not entry.name.startswith(_HIDDEN) and not (entry / "pyvenv.cfg").exists():
                yield from self._walk(entry, (*above, real))
            else:
                yield entry.relative_to(self.base).as_posix()


def missing(source: SourceSettings) -> SourceError:
    return SourceError(f"{source.url} does not exist. Put it back, or correct " + Remedy.SOURCE_URL() + ".")


def _is_hidden(path: str) -> bool:
    return PurePosixPath(path).name.startswith(_HIDDEN)


def _is_text(path: str) -> bool:
    """A name that is not valid in the file system's encoding can be neither stored nor shown."""
    return not any("\ud800" <= character <= "\udfff" for character in path)


def _matches(path: str, pattern: str) -> bool:
    name = path if "/" in pattern else PurePosixPath(path).name
    return any(fnmatchcase(name.lower(), form.lower()) for form in (pattern, pattern.replace("**/", "")))
