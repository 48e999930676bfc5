"""Telling whether files changed: by content, with size and times as a shortcut."""

import hashlib
import time
from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from threading import Thread

from northstar_pipeline.loads.files.fields import has_loose_quotes
from northstar_pipeline.model.hashing import hash_of
from northstar_pipeline.model.loads import FileMark, FilePart
from northstar_pipeline.model.source_settings import ReadSettings, SourceSettings

_CHUNK = 1 << 18
# A thread waits for the interpreter after each chunk, so it takes few.
_THREAD_CHUNK = 1 << 24
_LARGE_BYTES = 1 << 26
_EDGE = 256
# File systems keep coarse times, so a file this fresh could be written again without its times moving.
_SETTLED_NS = 2_000_000_000
# One that keeps fractions of a second moves them at least this often.
_FINELY_SETTLED_NS = 200_000_000


@dataclass(frozen=True)
class FileScan:
    """What one pass over a file's bytes tells. `status` is from before the pass."""

    mark: FileMark
    status: tuple[int, int, int]
    # It starts with the bytes that were loaded, and has more.
    has_grown: bool = False


@dataclass(frozen=True)
class _Prefetch:
    status: tuple[int, int, int]
    start: int
    digests: Future[tuple[str, str]]


_ahead: dict[Path, _Prefetch] = {}


def status_of(path: Path) -> tuple[int, int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def current_mark(base: Path, known: FileMark) -> FileMark | None:
    """The file's mark, if it still has the content of `known`. A file that cannot be read counts as changed."""
    try:
        status = status_of(base / known.path)
        if status == (known.size, known.modified_ns, known.changed_ns):
            return known
        if status[0] > known.size:
            _hash_ahead(base / known.path, status, known.size)
        mark = scan(base, known.path).mark if status[0] == known.size else None
    except OSError:
        return None
    return mark if mark and mark.digest == known.digest else None


def scan(base: Path, path: str, known: FileMark | None = None, loaded: FilePart | None = None) -> FileScan:
    """Hashes the file, unless its size and times are those of `known`."""
    size, modified, changed = status = status_of(base / path)
    if known and status == (known.size, known.modified_ns, known.changed_ns):
        return FileScan(known, status)
    trusted_change = _if_settled(changed)
    start = loaded.size if loaded and loaded.size < size else 0
    ahead = _ahead.pop(base / path, None)
    is_ahead = known and ahead and (ahead.status, ahead.start) == (status, start)
    first, whole = ahead.digests.result() if ahead and is_ahead else _digests(base / path, start, _CHUNK)
    has_grown = bool(start and loaded and first == loaded.digest)
    return FileScan(FileMark(path, size, modified, trusted_change, whole), status, has_grown)


def _digests(path: Path, start: int, chunk_size: int) -> tuple[str, str]:
    """The digest of the file's first `start` bytes, and of all."""
    digest, buffer = hashlib.sha256(), memoryview(bytearray(chunk_size))
    with path.open("rb", buffering=0) as file:
        while size := file.readinto(buffer[: start - file.tell()]):
            digest.update(buffer[:size])
        first = digest.hexdigest()
        while size := file.readinto(buffer):
            digest.update(buffer[:size])
    return first, digest.hexdigest()


def _hash_ahead(path: Path, status: tuple[int, int, int], start: int) -> None:
    """Starts hashing a large file that has grown, so that this is done by the time that its load has started up."""
    if status[0] < _LARGE_BYTES or not _if_settled(status[2]) or (path in _ahead and _ahead[path].status == status):
        return
    ahead = _ahead[path] = _Prefetch(status, start, Future())

    def work() -> None:
        try:
            ahead.digests.set_result(_digests(path, start, _THREAD_CHUNK))
        except Exception as error:  # noqa: BLE001 - `scan` raises it
            ahead.digests.set_exception(error)

    Thread(target=work, name="hashing", daemon=True).start()


def count_lines(path: Path) -> int | None:
    """The number of line feeds in delimited text. None if it has quotes that a strict reader would misread."""
    line_feeds, edge = 0, b""
    with path.open("rb", buffering=0) as file:
        while chunk := file.read(_CHUNK):
            if has_loose_quotes(chunk) or has_loose_quotes(edge + chunk[:_EDGE]):
                return None
            # Twice as fast as `count`, which looks at one byte at a time.
            line_feeds += len(chunk) - len(chunk.replace(b"\n", b""))
            edge = chunk[-_EDGE:]
    return line_feeds


def database_marks(path: Path | None) -> tuple[FileMark, ...]:
    """The sizes and times of a database file and its write-ahead log. Empty while too fresh to trust."""
    if path is None:
        return ()
    marks = []
    for file in (real := path.resolve(), Path(f"{real}-wal"), Path(f"{real}.wal")):
        # Readers leave an empty log behind.
        with suppress(FileNotFoundError):
            size, modified, changed = status_of(file)
            marks += [FileMark(str(file), size, modified, _if_settled(changed), "")] if size else []
    return tuple(marks) if all(mark.changed_ns for mark in marks) else ()


def _if_settled(changed_ns: int) -> int:
    wait = min(_SETTLED_NS, _FINELY_SETTLED_NS) if changed_ns % 10**9 else _SETTLED_NS
    return changed_ns if time.time_ns() - changed_ns > wait else 0


def digest_of(contents: Sequence[str], settings: SourceSettings) -> str:
    """Changes with the content, and with any setting that bears on how it is read."""
    read_with = {field: getattr(settings, field) for field in ReadSettings.model_fields.keys() - {"max_drop", "guard"}}
    chosen = sorted((field, value) for field, value in read_with.items() if value not in (None, {}))
    return hash_of((list(contents), chosen))


def digest_of_files(marks: Sequence[FileMark], settings: SourceSettings) -> str:
    return digest_of([f"{mark.path}:{mark.digest}" for mark in marks], settings)
