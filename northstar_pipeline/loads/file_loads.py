"""Loading a table from one file."""

from dataclasses import replace

from northstar_pipeline.loads.cursors import LOADED_TODAY, cursor_order, row_digest
from northstar_pipeline.loads.files.regular import accounts_for
from northstar_pipeline.loads.files.table import FileTable, is_plain
from northstar_pipeline.loads.keys import is_key
from northstar_pipeline.loads.merge import count, matching
from northstar_pipeline.loads.missing_rows import Coverage
from northstar_pipeline.loads.named_table import NamedTable
from northstar_pipeline.loads.series import LEAST_FILES, series_name, series_question
from northstar_pipeline.loads.target import Loaded, LoadTarget, StagedReplacement
from northstar_pipeline.loads.writing import stage_rows
from northstar_pipeline.model.errors import QuestionError, SqlError
from northstar_pipeline.model.loads import LoadState
from northstar_pipeline.model.questions import Choice, Question

LAST_LINE_QUESTION = "last_line"


def load_file(target: LoadTarget, files: FileTable) -> Loaded:
    path = files.key.path
    check_last_lines(target, files)
    if loaded := _added_lines(target, files):
        return loaded
    table, whole = _in_place(target, files) or (target.named(files.title, files.read(path, target.connection)), None)
    part = files.part(path, is_regular=whole is not None and is_plain(table.reading))
    state = LoadState(files.digest, files=files.marks, parts=(part,))
    last = target.cursor
    is_finished = last and last.open_row and files.has_grown(path) and target.base
    coverage = Coverage(cut_row=last.open_row if last and is_finished else None)
    loaded = stage_rows(target, table, state, coverage, whole)
    state = replace(loaded.state, questions=loaded.state.questions + _series_offer(files))
    if state.cursor and table.reading.rows and files.ends_line(path) is False:
        names = tuple(column.name for column in table.columns)
        digest = row_digest(names)
        rows = whole.rows if whole else table.sql
        found = target.connection.fetch(
            f"SELECT {digest} FROM (FROM ({rows}) OFFSET (SELECT count(*) - 1 FROM ({rows})))"
        )
        state = replace(state, cursor=replace(state.cursor, open_row=found.rows[0][0], identity=names))
    return replace(loaded, state=state)


def check_last_lines(target: LoadTarget, files: FileTable) -> None:
    """Under a cursor, stops at a file that used to end with a line end and now does not."""
    if not target.cursor or target.accept or LAST_LINE_QUESTION in target.settings.answers:
        return
    for path in (mark.path for mark in files.marks):
        if path in files.held and files.held[path].ends_line and files.ends_line(path) is False:
            text = f"The last line of {path} has no line end, as it had before, so it may have been cut off."
            choice = Choice("load", "Load such a line. If it turns out to be cut off, the next load corrects it.")
            raise QuestionError(
                f"{text} Nothing was loaded. Run again when the file is complete.",
                Question(LAST_LINE_QUESTION, f"{text} Should it be loaded?", (choice,)),
            )


def _in_place(target: LoadTarget, files: FileTable) -> tuple[NamedTable, StagedReplacement] | None:
    """Stages a regular CSV file in one pass. On any doubt the careful reader takes over, and names the fault."""
    path, connection = files.key.path, target.connection
    if not target.reads_in_place:
        return None
    if (reading := files.read_in_place(path) or files.read_copy_in_place(path, connection.scratch)) is None:
        return None
    table = target.named(files.title, reading)
    try:
        whole = target.stage_whole(table)
    except SqlError:
        return None
    is_whole = accounts_for(reading.rows, whole.staged, connection, is_report=bool(reading.aside_rows))
    return (table, whole) if is_whole else None


def _added_lines(target: LoadTarget, files: FileTable) -> Loaded | None:
    """Appends the lines that were added to a regular CSV file. None if they call for a look at the whole file."""
    base, path, connection = target.base, files.key.path, target.connection
    if not base or (base.cursor and not files.ends_line(path)) or not (reading := files.read_added(path, connection)):
        return None
    table = target.named(files.title, reading)
    try:
        staged = connection.stage(table.sql)
    except SqlError:
        return None
    if table.columns != base.columns or not accounts_for(reading.rows, staged, connection):
        return None
    rows, key = f"SELECT * FROM {staged.relation}", base.primary_key
    if key and (not is_key(rows, key, connection) or count(matching(target.head, rows, key), connection)):
        return None
    part = files.part(path, is_regular=True)
    state = replace(base, digest=files.digest, files=files.marks, parts=(part,), replaces_rows=False)
    if last := base.cursor:
        name = table.column("cursor", last.column).name
        column = next(column for column in staged.columns if column.name == name)
        order = cursor_order(table.title, column, rows, last.value, connection)
        state = replace(state, cursor=replace(last, value=order.highest(rows, connection, last.value)))
        rows = f"SELECT *, {LOADED_TODAY} FROM ({rows})"
    return Loaded(connection.merge(rows, None, None, target.partition_by), state)


def _series_offer(files: FileTable) -> tuple[Question, ...]:
    """The last of several files whose names differ only in a date offers them as one table."""
    name = series_name(files.key.path)
    if name is None or files.folder.series_answer(name):
        return ()
    paths = files.folder.series().get(name, [])
    return (series_question(name, paths),) if len(paths) >= LEAST_FILES and paths[-1] == files.key.path else ()
