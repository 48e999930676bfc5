"""Telling a file that is complete from one that is still being written."""

import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from northstar_pipeline.loads.discovery import signature, size_and_time
from northstar_pipeline.loads.files.folder import FileKey, Folder
from northstar_pipeline.model.datasets import Dataset
from northstar_pipeline.model.errors import SourceError
from northstar_pipeline.model.source_settings import SourceSettings
from northstar_pipeline.refresh import kinds
from northstar_pipeline.workspace.workspace import Workspace

# A file counts as complete once it has stood still for this long.
QUIET_SECONDS = 10
# Its run is requested at the first tick after this, so that the run has started when the wait is over.
REQUEST_SECONDS = 1
# The wait for a file that a program still has open for writing. It ends, since some programs never close theirs.
OPEN_SECONDS = 60


@dataclass(frozen=True)
class WatchedFile:
    """A file's size and time, and since when it has had them. A file that has just gone has no `status`.

    A file `is_growing` if it had not stood still for `QUIET_SECONDS` when it last changed.
    """

    status: tuple[int, int] | None
    since: float
    is_growing: bool = False


def scan(source: SourceSettings, root: Path, before: dict[str, WatchedFile], now: float) -> dict[str, WatchedFile]:
    """The state of each of the source's files. `since` is by this machine's clock, as a file server's may differ."""
    try:
        found = signature(source, root)
    except SourceError:
        # Its files are as good as gone. Discovery meets the same fault, and records it.
        found = {}
    seen = {}
    for path in sorted(found.keys() | before.keys()):
        last, status = before.get(path), found.get(path)
        file = last if last and last.status == status else WatchedFile(status, now, _is_growing(last, status))
        if status or not is_settled(file, now):
            seen[path] = file
    return seen


def _is_growing(last: WatchedFile | None, status: tuple[int, int] | None) -> bool:
    return bool(last and last.status and status and abs(status[1] - last.status[1]) < QUIET_SECONDS * 1e9)


def is_settled(file: WatchedFile, now: float) -> bool:
    return abs(now - file.since) >= QUIET_SECONDS


def unready_files(source: SourceSettings, root: Path, files: dict[str, WatchedFile], now: float) -> set[str]:
    """The files for which no run should be requested yet."""
    recent = {path for path, file in files.items() if abs(now - file.since) < OPEN_SECONDS}
    still = {path for path in recent if is_settled(files[path], now) or _is_nearly_settled(files[path], now)}
    try:
        folder = Folder.of(source, root).base
    except SourceError:
        return recent - still
    writing = _open_for_writing([folder / path for path in still])
    return (recent - still) | {path for path in still if folder / path in writing}


def _is_nearly_settled(file: WatchedFile, now: float) -> bool:
    """Whether the run can do the rest of the waiting. It goes by the file's time, which must agree with our clock."""
    # A file that is written every few seconds would start one useless run after another.
    if file.status is None or file.is_growing:
        return False
    modified = file.status[1] / 1e9
    return 0 <= file.since - modified < QUIET_SECONDS and now - modified >= REQUEST_SECONDS


def is_among(paths: Iterable[str], source: SourceSettings, load: Dataset) -> bool:
    """Whether one of these files belongs to the table."""
    key = FileKey.parse(load.source_key or "")
    if key.path:
        return key.path in paths
    return bool(Folder(source, Path(), None).combined(list(paths)).get(key.part or ""))


def files_of(workspace: Workspace, dataset: Dataset) -> list[Path]:
    """The files that a load would read now. Other datasets have none, nor has a load whose folder is unreadable."""
    source = workspace.settings.sources.get(dataset.source or "")
    if kinds.of(dataset).reads_source and source and source.is_files:
        with suppress(SourceError):
            folder = Folder.of(source, workspace.root)
            return [folder.base / path for path in folder.paths_of(FileKey.parse(dataset.source_key or ""))]
    return []


def wait_until_complete(workspace: Workspace, dataset: Dataset) -> bool:
    """Waits until its files have stood still for `QUIET_SECONDS`. False if one changes meanwhile, or is still open."""
    before = _sizes_and_times(files_of(workspace, dataset))
    ages = {path: abs(time.time() - changed / 1e9) for path, (_, changed) in before.items()}
    if (youngest := min(ages.values(), default=QUIET_SECONDS)) < QUIET_SECONDS:
        time.sleep(QUIET_SECONDS - youngest)
    writing = _open_for_writing([path for path, age in ages.items() if age < OPEN_SECONDS])
    return not writing and _sizes_and_times(files_of(workspace, dataset)) == before


def _sizes_and_times(paths: Iterable[Path]) -> dict[Path, tuple[int, int]]:
    found = {}
    for path in paths:
        # The load itself reports a file that it cannot reach.
        with suppress(OSError):
            found[path] = size_and_time(path)
    return found


def _open_for_writing(paths: Sequence[Path]) -> set[Path]:
    """The paths that a process has open for writing, as far as this account may see."""
    if not paths:
        return set()
    written: set[str] = set()
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            # Only Linux tells the mode.
            written.update(file.path for file in process.open_files() if getattr(file, "mode", "r") != "r")
    return {path for path in paths if str(path.resolve()) in written}
