"""Each connection's private folder, for spills and staged files. A lock beside it dies with the process."""

import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout


@contextmanager
def scratch_folder(root: Path) -> Iterator[Path]:
    folder = root / secrets.token_hex(8)
    with _owned(folder, blocking=True):
        folder.mkdir()
        yield folder


def sweep(root: Path) -> None:
    """Remove the folders of processes that died."""
    for name in {path.stem for path in root.glob("*")}:
        with suppress(Timeout), _owned(root / name, blocking=False):
            pass


@contextmanager
def _owned(folder: Path, *, blocking: bool) -> Iterator[None]:
    """Hold the folder's lock from before it is made until it has been removed."""
    lock = folder.with_suffix(".lock")
    with FileLock(lock, blocking=blocking, thread_local=False):
        try:
            yield
        finally:
            # Whatever cannot be removed now is left to the next sweep, and must not hide the outcome of the work.
            shutil.rmtree(folder, ignore_errors=True)
            lock.unlink(missing_ok=True)
