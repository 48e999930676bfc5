"""The rows behind the figures of a comparison: those that were added, removed or changed."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from enum import StrEnum

from northstar_pipeline.changes.compare import Change
from northstar_pipeline.changes.keys import differs
from northstar_pipeline.changes.sides import named
from northstar_pipeline.model.errors import NotFoundError
from northstar_pipeline.model.sqltext import quote_name
from northstar_pipeline.service.reading.rows import RowSet


class Movement(StrEnum):
    ADDED = "added"
    REMOVED = "removed"
    CHANGED = "changed"


@contextmanager
def open_changed_rows(
    comparison: AbstractContextManager[Change], movement: Movement, columns: tuple[str, ...] = ()
) -> Iterator[RowSet]:
    """Open the rows that moved. With `columns`, the changed rows are only those in which one of these changed."""
    with comparison as change:
        key = change.summary.key or ()
        if movement is Movement.CHANGED:
            title = f"Rows whose {', '.join(columns)} changed" if columns else "Rows that changed"
            yield RowSet(change.connection, _side_by_side(change, columns), title=title, order=key, key=key)
            return
        is_added = movement is Movement.ADDED
        side, relation = (change.after, change.new_rows) if is_added else (change.before, change.gone_rows)
        names = tuple(column.name for column in side.columns if not column.is_bookkeeping)
        if not names:
            raise NotFoundError("A first publication has no earlier rows, so it removed none.")
        sql = f"SELECT {', '.join(map(quote_name, names))} FROM {named(relation, 'moved')}"
        yield RowSet(change.connection, sql, title=f"Rows that were {movement}", order=key or names, key=key)


def _side_by_side(change: Change, columns: tuple[str, ...]) -> str:
    """Return the changed rows, with both values of each column that changed in any of them."""
    if change.key is None:
        raise NotFoundError("These rows have no key, so one that changed counts as removed and added.")
    moved = {column.column for column in change.summary.columns if column.changed}
    shown = []
    for column in change.shared:
        sides = {"b": " (before)", "a": " (after)"} if column.name in moved else {"a": ""}
        shown += [f"{side}.{column.new.sql} AS {quote_name(column.name + end)}" for side, end in sides.items()]
    wanted = [column for column in change.shared if column.name in columns]
    if len(wanted) < len(set(columns)):
        raise NotFoundError(f"The two states do not both have {', '.join(columns)}.")
    return f"SELECT {', '.join(shown)} FROM {change.pairs}" + (f" WHERE {differs(wanted)}" if wanted else "")
