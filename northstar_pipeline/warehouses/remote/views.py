"""Changing a table, or a view, without harm to the views that read it."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from northstar_pipeline.model.errors import SqlError, TargetError, UpstreamChangeError
from northstar_pipeline.model.names import Target
from northstar_pipeline.model.sqltext import quote_text
from northstar_pipeline.model.tables import Column
from northstar_pipeline.model.traversal import reachable
from northstar_pipeline.queries.parsing import parse
from northstar_pipeline.warehouses.remote.marks import OwnerMark
from northstar_pipeline.warehouses.remote.session import STAR, View, WarehouseSession

_log = logging.getLogger(__name__)
# MySQL quotes at most 128 characters.
_HELD = "This view is held, because a join has begun to repeat rows. Settle it in Northstar."
_REPEATS = "A join in this view has begun to repeat rows. Correct its tables, or run Northstar to see more."


@contextmanager
def changing(session: WarehouseSession, target: Target, old: Sequence[Column], new: Sequence[Column]) -> Iterator[None]:
    """Refuses a change that would break other people's views, and makes Northstar's own again after it."""
    disturbed = session.disturbed(old, new)
    views = [view for view in session.views_over(target) if _uses(view, disturbed)] if disturbed else []
    removed = {column.name for column in old} - {column.name for column in new}
    what = ", ".join(sorted(disturbed - {STAR}))
    change = f"changing its columns ({what})" if what else "changing its columns"
    _refuse(target, change, [view for view in views if view.mark is None])
    _refuse(target, change, _foreign_among(session, [view for view in views if _uses(view, removed)]))
    for view in views:
        session.detach(view, target)
    yield
    for view in views:
        _make_again(session, view)


def put_view(session: WarehouseSession, target: Target, sql: str, mark: OwnerMark) -> None:
    with session.atomically():
        new = session.describe(sql)
        with changing(session, target, _view_columns(session, target), new):
            session.put_view(target, sql, mark)


def failing_when(engine: type[WarehouseSession], sql: str, repeats: str) -> str:
    failure = engine.failing_condition.format(message=quote_text(_REPEATS, engine.dialect))
    _, query = parse(sql, engine.dialect)
    return f"SELECT * FROM ({query}\n) AS checked WHERE CASE WHEN {repeats} THEN {failure} ELSE true END"


def hold(session: WarehouseSession, target: Target, mark: OwnerMark) -> None:
    """Make a view fail when it is read. It keeps its columns, its grants and the views on top of it."""
    if mark.sql and _HELD not in mark.sql:
        failure = session.failing_condition.format(message=session.text(_HELD))
        sql = f"SELECT * FROM ({mark.sql}\n) AS held WHERE {failure}"
        put_view(session, target, sql, replace(mark, sql=sql))


def drop(session: WarehouseSession, target: Target, is_view: bool) -> None:
    with session.atomically():
        views = session.views_over(target)
        _refuse(target, "dropping it", _foreign_among(session, views))
        for view in views:
            session.detach(view, target)
        session.drop(target, is_view)


def _uses(view: View, columns: set[str]) -> bool:
    return not {name.lower() for name in view.reads}.isdisjoint(name.lower() for name in columns)


def _view_columns(session: WarehouseSession, target: Target) -> tuple[Column, ...]:
    """None for a view that is new, or already broken: replacing it can then harm nobody."""
    if session.find(target) is None:
        return ()
    try:
        return session.columns_of(target)
    except (SqlError, UpstreamChangeError):
        return ()


def _make_again(session: WarehouseSession, view: View) -> None:
    assert view.mark and view.mark.sql
    try:
        put_view(session, view.target, view.mark.sql, view.mark)
    except (SqlError, UpstreamChangeError) as error:
        # As in the lake, the table is built and the view's own refresh reports it, unless others depend on the view.
        _refuse(view.target, "a change to its input", _foreign_among(session, [view]))
        _log.info("%s no longer runs: %s", view.mark.dataset, error)


def _foreign_among(session: WarehouseSession, views: Iterable[View]) -> list[View]:
    """Other people's views, whether they are among `views` or built on them."""
    found = reachable(
        views, lambda view: session.views_over(view.target) if view.mark else [], lambda view: view.target
    )
    return [view for view in found if view.mark is None]


def _refuse(target: Target, change: str, views: Sequence[View]) -> None:
    if views:
        names = ", ".join(sorted(str(view.target) for view in views))
        raise TargetError(
            f"{target} is read by a view that Northstar did not make, and {change} would break it: {names}. "
            "Ask the view's owner to change or drop it, then run again."
        )
