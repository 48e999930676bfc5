"""What a source offers and whether it changed, found without reading rows. Its imports stay light."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from difflib import get_close_matches
from fnmatch import fnmatchcase
from pathlib import Path

from northstar_pipeline.loads.databases.source import anchored, database_file, table_keys
from northstar_pipeline.loads.files.fingerprints import (
    current_mark,
    database_marks,
    digest_of,
    digest_of_files,
    status_of,
)
from northstar_pipeline.loads.files.folder import FileKey, Folder
from northstar_pipeline.loads.files.listing import list_files
from northstar_pipeline.model.loads import Listing, LoadState, SourceTable
from northstar_pipeline.model.naming import normalize_name
from northstar_pipeline.model.source_settings import SourceSettings


def list_tables(source: SourceSettings, root: Path, known: Mapping[str, LoadState]) -> Listing:
    """List a source's tables, of which two may have one name. `known` holds the last state of each, by key."""
    if source.is_files:
        listing = list_files(replace(Folder.of(source, root), known=known), known)
    elif source.is_api:
        # Its one table has no name of its own, and takes the source's.
        listing = Listing((SourceTable(key="records", name=""),))
    else:
        listing = Listing(tuple(table_keys(anchored(source, root))))
    found = [(table, table_aliases(source, table.key)) for table in listing.tables]
    named = [(table, SourceTable(table.key, _name(source, table, aliases))) for table, aliases in found]
    picked = [table for own, table in named if _is_picked(source, own, table.name)]
    return Listing(tuple(picked), _idle_settings(source, [aliases for _, aliases in found]) + listing.passed_over)


def table_aliases(source: SourceSettings, key: str) -> tuple[str, ...]:
    """Return what settings may call a table, the most exact last. A database's may go without its schema."""
    return FileKey.parse(key).aliases if source.is_files else (key.rpartition(".")[2], key)


def entry_title(source: SourceSettings, key: str) -> str:
    """Return the table's most exact name in the settings, so that what is set there reaches no other table."""
    exact = table_aliases(source, key)[-1]
    titles = (title for title in (exact, source.prefixed(exact), normalize_name(exact)) if title in source.table)
    return next(titles, exact)


def table_settings(source: SourceSettings, key: str) -> SourceSettings:
    """Return the source's settings with those of one table laid over them."""
    return source.for_table(*table_aliases(source, key))


def probe(source: SourceSettings, root: Path, key: str, state: LoadState) -> LoadState | None:
    """None when the table must be read again. Otherwise its state, with the files' present sizes and times."""
    if not source.is_files:
        return state if _is_same_database(table_settings(source, key), root, state) else None
    folder, file_key = Folder.of(source, root), FileKey.parse(key)
    if folder.paths_of(file_key) != [mark.path for mark in state.files]:
        return None
    marks = []
    for known in state.files:
        if (mark := current_mark(folder.base, known)) is None:
            return None
        marks.append(mark)
    unchanged = digest_of_files(marks, source.for_table(*file_key.aliases)) == state.digest
    return replace(state, files=tuple(marks)) if unchanged else None


def signature(source: SourceSettings, root: Path) -> dict[str, tuple[int, int]]:
    """The `size_and_time` of each file that the source would load."""
    folder = Folder.of(source, root)
    found = {}
    for path in folder.files()[0]:
        # A file that was just removed, or a broken link, has no size to wait for.
        with suppress(OSError):
            found[path] = size_and_time(folder.base / path)
    return found


def size_and_time(path: Path) -> tuple[int, int]:
    """Return a file's size, and when it last changed or arrived, in nanoseconds. A copy may keep an old mtime."""
    size, *times = status_of(path)
    return size, max(times)


def _is_same_database(settings: SourceSettings, root: Path, state: LoadState) -> bool:
    """Whether a SQLite or DuckDB file is unchanged. No other database can tell without being read."""
    if not state.files or state.settings_digest != digest_of([], settings):
        return False
    return state.files == database_marks(database_file(anchored(settings, root)))


def _idle_settings(source: SourceSettings, tables: Sequence[tuple[str, ...]]) -> tuple[str, ...]:
    """The `table` entries that apply to nothing. They are no error, since their files may be yet to come."""
    used = {id(entry) for aliases in tables for entry in source.entries(*aliases)}
    names = [normalize_name(alias) for aliases in tables for alias in aliases]
    return tuple(
        f"the settings for {title!r} (no table has that name"
        + "".join(f"; did you mean {name!r}?" for name in get_close_matches(normalize_name(title), names, n=1))
        + ")"
        for title, entry in source.table.items()
        if id(entry) not in used and entry.model_fields_set != {"answers"}
    )


def _name(source: SourceSettings, table: SourceTable, aliases: tuple[str, ...]) -> str:
    if chosen := [name for entry in source.entries(*aliases) if (name := normalize_name(entry.name or ""))]:
        return chosen[-1]
    return source.prefixed(normalize_name(table.name) or "table") if table.name else ""


def _is_picked(source: SourceSettings, table: SourceTable, name: str) -> bool:
    spellings = {table.key.lower(), table.name.lower(), normalize_name(table.name), name}
    return (
        not source.tables
        or not table.name
        or any(
            pattern.lower() in spellings or any(fnmatchcase(spelling, pattern.lower()) for spelling in spellings)
            for pattern in source.tables
        )
    )
