"""Keeping sql/ in step with the catalog, without ever overwriting a user's change."""

from enum import Enum, auto
from pathlib import Path

from northstar_pipeline.catalog.mirrors import Mirror
from northstar_pipeline.catalog.settings_file import replace_file
from northstar_pipeline.model.datasets import Dataset, Definition
from northstar_pipeline.model.errors import PlatformError, SqlError
from northstar_pipeline.model.hashing import hash_text
from northstar_pipeline.workspace import sql_files
from northstar_pipeline.workspace.sql_files import SqlFile
from northstar_pipeline.workspace.workspace import Workspace


class FileState(Enum):
    IN_STEP = auto()
    EDITED = auto()
    DELETED = auto()
    CONFLICT = auto()


def file_of(dataset: Dataset, definition: Definition) -> SqlFile:
    target = dataset.target.written() if dataset.target else None
    settings = (dataset.view, target, dataset.schedule, definition.waivers, dataset.rules, dataset.declared)
    return SqlFile(definition.written, *settings)


def digest(file: SqlFile) -> str:
    """Line ends, outer blanks and the order of settings make no difference."""
    return hash_text(sql_files.render(sql_files.parse(sql_files.render(file))))


def on_disk(workspace: Workspace, dataset: Dataset) -> str | None:
    """The digest of the dataset's file, or None when there is none."""
    return digest_at(workspace.root, workspace.sql_path(dataset))


def digest_at(root: Path, path: Path) -> str | None:
    if not (root / path).is_file():
        return None
    try:
        return digest(sql_files.read(root, path))
    except SqlError:
        # Only a user's edit makes a file unreadable. `plan` reads it again, and reports why.
        return "unreadable"


def file_state(workspace: Workspace, dataset: Dataset, mirrored: str | None) -> FileState:
    found = on_disk(workspace, dataset)
    if found == mirrored:
        return FileState.IN_STEP
    if found is None:
        return FileState.DELETED
    definition = workspace.catalog.versions.head(dataset)
    applied = digest(file_of(dataset, definition)) if definition else None
    if found == applied:
        # It came by other means, such as a pull from another host. An edit from now on is an edit of this version.
        adopt(workspace, dataset, found)
        return FileState.IN_STEP
    return FileState.EDITED if applied == mirrored else FileState.CONFLICT


def holds_an_edit(workspace: Workspace, dataset: Dataset) -> bool:
    state = file_state(workspace, dataset, workspace.catalog.mirrors.of(dataset).digest)
    return state in (FileState.EDITED, FileState.CONFLICT)


def write(workspace: Workspace, dataset: Dataset) -> None:
    """Mirrors the newest version. A change in the file is left as it is."""
    definition = workspace.catalog.versions.head(dataset)
    if definition is None:
        return
    file = file_of(dataset, definition)
    found, wanted = on_disk(workspace, dataset), digest(file)
    if found != wanted:
        last = workspace.catalog.mirrors.of(dataset)
        if found not in (None, last.digest, last.held and digest(file_of(dataset, last.held))):
            return
        _save(workspace, dataset, file)
    workspace.catalog.mirrors.save(Mirror(dataset.id, wanted))


def adopt(workspace: Workspace, dataset: Dataset, file_digest: str) -> None:
    """Notes that the file, as it was when it was planned, has been applied."""
    workspace.catalog.mirrors.save(Mirror(dataset.id, file_digest))


def hold_for_review(workspace: Workspace, dataset: Dataset, definition: Definition) -> None:
    """Write a draft to its file alone, where it is a pending change like any other."""
    workspace.catalog.mirrors.save(Mirror(dataset.id, held=definition))
    _save(workspace, dataset, file_of(dataset, definition))


def remove(workspace: Workspace, dataset: Dataset) -> None:
    if on_disk(workspace, dataset) == workspace.catalog.mirrors.of(dataset).digest:
        (workspace.root / workspace.sql_path(dataset)).unlink(missing_ok=True)


def _save(workspace: Workspace, dataset: Dataset, file: SqlFile) -> None:
    path = workspace.root / workspace.sql_path(dataset)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        replace_file(path, sql_files.render(file))
    except OSError as error:
        where = workspace.sql_path(dataset)
        raise PlatformError(f"{where} cannot be written: {error.strerror}. Fix that and try again.") from error
