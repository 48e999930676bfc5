"""Listing, storing, replacing and removing the files of a source, and loading one source."""

import os
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from fnmatch import fnmatchcase
from pathlib import Path
from typing import BinaryIO
from uuid import uuid4

from northstar_pipeline.access.visibility import require_admin, require_editor
from northstar_pipeline.loads.confinement import UPLOADS, AllowedFolders
from northstar_pipeline.loads.files.folder import FileKey, Folder
from northstar_pipeline.loads.files.formats import format_of, stem_of
from northstar_pipeline.model.datasets import Kind
from northstar_pipeline.model.errors import NotFoundError, SourceError
from northstar_pipeline.refresh.discovery import discover
from northstar_pipeline.service.admin import sources
from northstar_pipeline.service.caller import Caller
from northstar_pipeline.service.runs import runs

MAX_BYTES = 1024**3
_CHUNK_BYTES = 1024**2
_LONGEST_NAME_BYTES = 200


@dataclass(frozen=True)
class Upload:
    name: str
    content: BinaryIO


@dataclass(frozen=True)
class SourceFile:
    """A source's file. `path` is below its folder, and `tables` are the raw tables that it is loaded into."""

    path: str
    size: int
    modified: datetime
    tables: tuple[str, ...]


def add_upload_source(caller: Caller, name: str, teams: Sequence[str] = ()) -> None:
    """A source over a new folder in the workspace."""
    require_admin(caller.user, "manage sources")
    sources.require_new_name(caller, name)
    folder = f"{UPLOADS}/{name}"
    try:
        AllowedFolders.of(caller.workspace.root, caller.workspace.settings).require(folder).mkdir(
            parents=True, exist_ok=True
        )
    except OSError as error:
        raise SourceError(f"{folder} cannot be made: {error.strerror}. Fix that and try again.") from error
    sources.store_source(caller, name, {"url": folder, "confined": True}, teams)


def list_files(caller: Caller, source: str) -> list[SourceFile]:
    """Return the files that the source can load, by path."""
    folder, tables = _folder(caller, source), defaultdict(list)
    for dataset in caller.catalog.datasets.all():
        if dataset.source == source and dataset.kind is Kind.LOAD and not dataset.refs:
            read = [mark.path for mark in dataset.load.files] if dataset.load else []
            for path in {FileKey.parse(dataset.source_key or "").path, *read}:
                tables[path].append(str(dataset.name))
    found = []
    for path in folder.files()[0]:
        # It may have been removed just now.
        with suppress(FileNotFoundError):
            status = (folder.base / path).lstat()
            modified = datetime.fromtimestamp(status.st_mtime, UTC)
            found.append(SourceFile(path, status.st_size, modified, tuple(tables[path])))
    return found


def store_files(caller: Caller, source: str, uploads: Sequence[Upload], *, overwrite: bool = False) -> list[str]:
    """Returns their names. One refused file stores none, and a load never sees half of one."""
    require_admin(caller.user, "upload files")
    folder = _folder(caller, source)
    names = [_safe_name(folder, upload.name) for upload in uploads]
    if not names or len(set(names)) < len(names):
        raise SourceError("Choose one or more files, each with a name of its own.")
    _store(caller, source, folder, names, uploads, overwrite)
    return names


def replace_file(caller: Caller, source: str, path: str, uploads: Sequence[Upload]) -> None:
    """Put an upload of the same format in a file's place, whatever its own name, so that its tables go on."""
    folder = _folder(caller, source)
    _require_own_file(folder, path)
    if len(uploads) != 1:
        raise SourceError(f"Choose one file to take the place of {path}.")
    if _ending(uploads[0].name) != _ending(path):
        raise SourceError(
            f"{path} can be replaced only by a {_ending(path)} file. Upload {uploads[0].name}, and remove the old one."
        )
    _store(caller, source, folder, [path], uploads, overwrite=True)


def remove_file(caller: Caller, source: str, path: str) -> None:
    """Delete a file. A table that was loaded from it alone keeps its data, and is outdated."""
    folder = _folder(caller, source)
    _require_own_file(folder, path)
    try:
        (folder.base / path).unlink()
    except OSError as error:
        raise SourceError(f"{path} cannot be removed: {error.strerror}. Fix that and try again.") from error
    caller.record("remove file", source, path)


def _store(
    caller: Caller, source: str, folder: Folder, names: Sequence[str], uploads: Sequence[Upload], overwrite: bool
) -> None:
    partials = [folder.base / f".upload-{uuid4().hex}" for _ in names]
    try:
        for upload, partial in zip(uploads, partials, strict=True):
            _copy(upload, partial)
        with caller.catalog.lock("uploads"):
            if not overwrite and (taken := [name for name in names if os.path.lexists(folder.base / name)]):
                raise SourceError(f"{source} has a file {taken[0]} already. Choose to replace it, or rename yours.")
            for name, partial in zip(names, partials, strict=True):
                partial.replace(folder.base / name)
                caller.record("upload", source, name)
    except OSError as error:
        raise SourceError(
            f"The folder of {source} cannot be written: {error.strerror}. Fix that and try again."
        ) from error
    finally:
        for partial in partials:
            partial.unlink(missing_ok=True)
    _undo_drops(caller, source, names)


def load_source(caller: Caller, source: str) -> runs.RunReport:
    """Finds its new tables, loads what changed, and refreshes all that depends on it."""
    require_editor(caller.user)
    sources.find_source(caller, source)
    caller.progress(f"Listing the tables of {source}", 0, 1)
    found = discover(caller.workspace, {source})
    loads = [str(d.name) for d in caller.visibility().datasets() if d.source == source and d.kind is Kind.LOAD]
    report = runs.refresh(caller, loads)
    return replace(report, problems=found.problems) if caller.user.is_admin and not loads else report


def _undo_drops(caller: Caller, source: str, names: Sequence[str]) -> None:
    """A run passes over the file of a dropped table. Whoever uploads that file again wants the table back."""
    dropped = caller.catalog.dropped_loads
    for owner, key in dropped.all():
        if owner == source and FileKey.parse(key).path in names:
            dropped.forget(source, key)


def _folder(caller: Caller, source: str) -> Folder:
    settings, workspace = sources.source_settings(caller, source), caller.workspace
    if not settings.is_files:
        raise SourceError(f"{source} is a database or an API, and takes no files. Upload to a folder source.")
    if settings.confined:
        AllowedFolders.of(workspace.root, workspace.settings).require(settings.url)
    return Folder.of(settings, workspace.root)


def _require_own_file(folder: Folder, path: str) -> None:
    """Refuse a path that the source does not list, or that a linked folder takes elsewhere."""
    if path not in folder.files()[0]:
        raise NotFoundError(f"This source has no file {path}. Reload the page.")
    if not (folder.base / path).parent.resolve().is_relative_to(folder.base.resolve()):
        raise SourceError(f"{path} lies in a linked folder outside this source. Change it on the server.")


def _ending(name: str) -> str:
    """Return what tells a file's format, such as `.csv` or `.csv.gz`."""
    return Path(name).name.removeprefix(stem_of(name)).lower()


def _safe_name(folder: Folder, given: str) -> str:
    """Some browsers send the whole path, of which only the last part counts."""
    name = unicodedata.normalize("NFC", given).replace("\\", "/").rpartition("/")[2].strip()
    odd = not name.isprintable() or any(character in name for character in '<>:"|?*')
    if odd or name.startswith((".", "~", "-", "__")) or not 0 < len(name.encode()) <= _LONGEST_NAME_BYTES:
        raise SourceError(f"{given!r} cannot be a file's name here. Rename it with letters, digits and spaces.")
    pattern = (folder.pattern or "*").removeprefix("**/")
    if not fnmatchcase(name, pattern):
        raise SourceError(f"This source reads only {folder.pattern}, so it would not load {name}. Rename the file.")
    if not format_of(name, requested=not pattern.endswith("*") or folder.source.delimiter is not None):
        raise SourceError(f"{name} is not a kind of file that loads. Upload CSV, TSV, JSON, Parquet or a workbook.")
    return name


def _copy(upload: Upload, path: Path) -> None:
    with path.open("xb") as file:
        while chunk := upload.content.read(_CHUNK_BYTES):
            if file.tell() + len(chunk) > MAX_BYTES:
                raise SourceError(
                    f"{upload.name} is larger than {MAX_BYTES // 1024**2:,} MiB. Copy it into the source's folder."
                )
            file.write(chunk)
        if not file.tell():
            raise SourceError(f"{upload.name} is empty. Check the file, and upload it again.")
        file.flush()
        os.fsync(file.fileno())
