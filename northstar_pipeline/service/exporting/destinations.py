"""The paths that an export may not write: the workspace's own files, and whatever a source reads or would read."""

from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path

from northstar_pipeline.catalog.settings_file import FILE_NAME
from northstar_pipeline.loads.databases.source import database_file
from northstar_pipeline.loads.files.folder import Folder
from northstar_pipeline.loads.files.formats import format_of
from northstar_pipeline.model.errors import SettingsError, SourceError, TargetError
from northstar_pipeline.model.source_settings import SourceSettings
from northstar_pipeline.workspace import sql_files
from northstar_pipeline.workspace.workspace import Workspace


def require_free_path(workspace: Workspace, path: Path) -> None:
    """Refuse such a path, however it is spelled or linked."""
    root = workspace.root
    for place in {path.resolve(), path.parent.resolve() / path.name}:
        if any(_below(own, place) is not None for own in (root / FILE_NAME, root / sql_files.FOLDER, workspace.home)):
            raise TargetError(f"{path} is among the workspace's own files, so nothing was written. Choose another.")
        for name, source in workspace.settings.sources.items():
            if _is_among_files(source, root, place) if source.is_files else _is_database(source, root, place):
                harm = "replace its data" if place.exists() else "be loaded as its data"
                raise TargetError(
                    f"{path} is among the files of the source {name}, where the export would {harm}. "
                    "Nothing was written. Choose a place outside the source."
                )


def _is_database(source: SourceSettings, root: Path, path: Path) -> bool:
    # A source whose URL cannot be read here names no file.
    with suppress(SettingsError, SourceError):
        if file := database_file(source):
            return any(_below(Path(f"{root / file}{end}"), path) == () for end in ("", "-wal", "-journal", ".wal"))
    return False


def _is_among_files(source: SourceSettings, root: Path, path: Path) -> bool:
    try:
        folder = Folder.of(source, root)
        files = [folder.base / name for name in folder.files()[0]]
    except SourceError:
        # The source is missing for now, and would find the file when it is back.
        return _below(root / Path(source.url).expanduser(), path) is not None
    if any(file.resolve() == path or (path.exists() and file.exists() and file.samefile(path)) for file in files):
        return True
    if format_of(path.name) is None:
        return False
    # A folder inside the source may be a link to anywhere.
    for base in {folder.base, *(file.parent for file in files)}:
        if (parts := _below(base, path)) is not None and not any(part.startswith(".") for part in parts):
            pattern = folder.pattern.split("/") if folder.pattern else []
            if _matches((*base.relative_to(folder.base).parts, *parts), pattern):
                return True
    return False


def _below(folder: Path, path: Path) -> tuple[str, ...] | None:
    """Return the names that lead from `folder` down to a resolved path, or None if it lies elsewhere."""
    real = folder.resolve()
    for above in (path, *path.parents):
        # Some file systems ignore letter case.
        if above == real or (above.exists() and real.exists() and above.samefile(real)):
            return path.relative_to(above).parts
    return None


def _matches(parts: tuple[str, ...], pattern: list[str]) -> bool:
    """Return whether a glob matches the path, or a folder that holds it."""
    if not pattern:
        return True
    if pattern[0] == "**":
        return any(_matches(parts[skipped:], pattern[1:]) for skipped in range(len(parts)))
    return bool(parts) and fnmatchcase(parts[0], pattern[0]) and _matches(parts[1:], pattern[1:])
