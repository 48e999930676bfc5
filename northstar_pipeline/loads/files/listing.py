"""The tables among a folder's files."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from northstar_pipeline.loads.files.fingerprints import current_mark, digest_of_files
from northstar_pipeline.loads.files.folder import FileKey, Folder, missing
from northstar_pipeline.loads.files.formats import Format, format_of, stem_of
from northstar_pipeline.model.errors import SourceError
from northstar_pipeline.model.loads import Listing, LoadState, SourceTable


def list_files(folder: Folder, known: Mapping[str, LoadState]) -> Listing:
    """Names are as the files spell them."""
    paths, passed_over = folder.files()
    if folder.is_missing_file and not known:
        raise missing(folder.source)
    combined = folder.combined(paths)
    tables = [SourceTable(str(FileKey("", title)), title) for title, members in combined.items() if members]
    by_path: dict[str, dict[str | None, LoadState]] = defaultdict(dict)
    for text, state in known.items():
        key = FileKey.parse(text)
        if key.position is None:
            by_path[key.path][key.part] = state
    # A file that was a table before its series became one stays a table too, since queries may read it.
    sets = (set(files) - by_path.keys() if folder.is_series(title) else files for title, files in combined.items())
    for path in sorted(set(paths).difference(*sets)):
        if format_of(path) is Format.WORKBOOK and folder.source.for_table(*FileKey(path).aliases).sheet is None:
            mains = list(_sheet_tables(folder, path, by_path[path]))
        else:
            mains = [SourceTable(path, stem_of(path))]
        for main in mains:
            tables += [main, *_further_tables(folder, main, known.get(main.key))]
    return Listing(tuple(tables), tuple(passed_over))


def _further_tables(folder: Folder, main: SourceTable, state: LoadState | None) -> list[SourceTable]:
    """The tables that are stacked with `main` in its file or sheet."""
    key = FileKey.parse(main.key)
    settings, positions = folder.source.for_table(*key.aliases), state.stacked if state else ()
    mark = current_mark(folder.base, state.files[0]) if state and state.files else None
    if not (state and mark and digest_of_files([mark], settings) == state.digest):
        from northstar_pipeline.loads.files.stacked import further_tables

        # On a fault the tables stay listed, so that their loads fail with the cause.
        with suppress(SourceError, OSError):
            positions = further_tables(folder.base / key.path, key.part, settings, state)
    return [SourceTable(str(replace(key, position=n)), f"{main.name}_table_{n}") for n in positions]


def _sheet_tables(folder: Folder, path: str, known: Mapping[str | None, LoadState]) -> Iterator[SourceTable]:
    """Yield a table for each sheet. A lone sheet has the file's own key, and keeps it when renamed or joined."""
    try:
        sheets = list(_filled(folder, path, list(known.values())))
    except (SourceError, OSError):
        # The tables stay listed, so that their loads fail with the cause.
        sheets = [part for part in known if part is not None]
        lone = None in known or not sheets
    else:
        unclaimed = [sheet for sheet in sheets if sheet not in known]
        first = known[None].sheet if None in known else None
        lone = first in unclaimed or (len(sheets) <= 1 and not known.keys() - {None})
        if lone:
            sheets = [sheet for sheet in sheets if sheet != first and len(sheets) > 1]
    if lone:
        yield SourceTable(path, stem_of(path))
    for sheet in sheets:
        yield SourceTable(str(FileKey(path, sheet)), f"{stem_of(path)}_{sheet}")


def _filled(folder: Folder, path: str, states: Sequence[LoadState]) -> Sequence[str]:
    for state in states:
        if state.sheets and current_mark(folder.base, state.files[0]):
            return state.sheets
    from northstar_pipeline.loads.files.workbook import filled_sheets

    return filled_sheets(folder.base / path)
