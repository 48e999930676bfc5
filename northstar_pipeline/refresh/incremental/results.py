"""Staging a query's rows from the changes to its inputs, as far as its form allows."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from sqlglot import exp

from northstar_pipeline.lake.connection import LakeConnection
from northstar_pipeline.lake.scans import scan_sql
from northstar_pipeline.model.errors import NorthstarError, PassingError, SqlError
from northstar_pipeline.model.incremental import Method
from northstar_pipeline.model.names import Ref
from northstar_pipeline.model.sqltext import quote_name
from northstar_pipeline.model.tables import Column
from northstar_pipeline.refresh.incremental.deltas import LARGE_SHARE, TableStates, net, stored
from northstar_pipeline.refresh.incremental.expansion import (
    CannotFollowError,
    placeholders,
    require_faithful,
    standalone,
)
from northstar_pipeline.refresh.incremental.following import Following, merged
from northstar_pipeline.refresh.incremental.grouping import is_grouped, split
from northstar_pipeline.refresh.incremental.parts import Groups
from northstar_pipeline.refresh.incremental.sources import all_inputs, expanded, tables_of
from northstar_pipeline.refresh.incremental.terms import changed_rows, current_sql, require_row_wise
from northstar_pipeline.refresh.job import Candidate, Delta

_log = logging.getLogger(__name__)


def stage_result(following: Following, connection: LakeConnection, sql: str) -> Candidate:
    """Stage from the change, or else whole, so that only the query as it was written can fail a build."""
    reason = following.why_whole
    try:
        if following.pays:
            return _Build(following, connection, sql).stage()
    except CannotFollowError as error:
        reason = reason or str(error)
    except PassingError:
        raise
    except NorthstarError as error:
        _log.debug("%s is built whole: %s", following.job.dataset.name, error)
        reason = reason or "its query could not be computed in parts"
    return Candidate.of(connection, connection.stage(sql)).built_whole(reason or "")


class _Build:
    """Replaces each SELECT that groups rows by one that reads its kept groups, from the inside out."""

    def __init__(self, following: Following, connection: LakeConnection, sql: str) -> None:
        self._job = job = following.job
        self._connection = connection
        self._sql = sql
        # A holder, so that the outermost SELECT can be replaced like any other.
        self._root = exp.Subquery(this=expanded(job, sql))
        self._files: dict[str, Path] = {}
        self._followed = 0
        # The placeholders whose change is not known.
        self._unknown: set[str] = set()
        self._reason: str | None = None
        try:
            self._tables = following.changes(connection)
        except CannotFollowError as error:
            contents = job.workspace.lake.contents
            views = {name: connection.view(scan_sql(contents(table))) for name, table in tables_of(job.inputs).items()}
            self._tables = {name: TableStates(view, view) for name, view in views.items()}
            self._unknown, self._reason = set(views), str(error)

    def stage(self) -> Candidate:
        connection, selects = self._connection, list(_inside_out(self._root.this))
        if self._reason and not any(map(is_grouped, selects)):
            raise CannotFollowError(self._reason)
        if self._root.find(exp.Collate):
            raise CannotFollowError(self._reason or "its query has a collation")
        for sql in (self._sql, *(source.sql for source in all_inputs(self._job.inputs) if source.sql)):
            require_faithful(connection, sql)
        inputs = dict(self._tables)
        for select in filter(is_grouped, selects):
            self._keep_groups(select)
        candidate = self._from_changes() or self._from_groups()
        return replace(candidate, derived=self._files, input_changes=self._direct_changes(inputs))

    def _keep_groups(self, select: exp.Select) -> None:
        name = f"_ns_groups_{len(self._tables)}"
        try:
            grouping = split(select, name, self._describe)
            groups = Groups(self._connection, grouping, self._tables)
        except (CannotFollowError, SqlError) as error:
            unclear = "its query groups rows in a way that cannot follow a change"
            self._reason = self._reason or (unclear if isinstance(error, SqlError) else str(error))
            return
        try:
            parts = groups.updated(self._earlier_file(groups, grouping.rows))
            self._followed += 1
        except CannotFollowError as error:
            parts, self._reason = groups.whole(), self._reason or str(error)
            self._unknown.add(name)
        self._tables[name], self._files[groups.role] = parts.table, parts.file
        select.replace(grouping.finish)

    def _earlier_file(self, groups: Groups, rows: exp.Expr) -> Path:
        dataset = self._job.dataset
        path = self._job.workspace.lake.derived.path(dataset.name, dataset.stamp_id, groups.role)
        if placeholders(rows) & self._unknown or (file := self._connection.borrow_file(path)) is None:
            raise CannotFollowError("the groups of its last build are not at hand")
        return file

    def _from_changes(self) -> Candidate | None:
        """Merges the changed rows into the published ones. None where all rows have to be written again."""
        connection, rows = self._connection, self._job.dataset.rows or 0
        try:
            query = standalone(self._root.this)
            if placeholders(query) & self._unknown:
                return None
            require_row_wise(query)
            sides = list(map(self._named, changed_rows(query, self._tables)))
        except CannotFollowError as error:
            self._reason = self._reason or str(error)
            return None
        # Few groups are written again at less cost.
        if self._files and rows < self._job.workspace.settings.lake.incremental_rows:
            return None
        delta = net(connection, *(stored(connection, sql) for sql in sides))
        if delta.removed.rows > 2 * LARGE_SHARE * rows and not self._files:
            raise CannotFollowError("a large share of its rows changed")
        reason = "It was built from changes: only the rows that they touch were computed."
        return merged(self._job, connection, delta).built(Method.CHANGES, reason)

    def _from_groups(self) -> Candidate:
        if not self._files:
            raise CannotFollowError(self._reason)
        sql = self._named(current_sql(self._root.this, self._tables))
        candidate = Candidate.of(self._connection, self._connection.stage(sql))
        if not self._followed:
            return candidate.built_whole(self._reason or "")
        reason = "It was built from changes: the groups that they touch were brought up to date."
        return candidate.built(Method.CHANGES, reason)

    def _named(self, sql: str) -> str:
        """A rewritten query under the original's column names, which DuckDB may take from an expression's text."""
        columns = self._connection.describe(self._sql)
        named = f"SELECT * FROM ({sql}) AS result({', '.join(quote_name(column.name) for column in columns)})"
        if self._connection.describe(named) != columns:
            raise CannotFollowError("its query has syntax that cannot safely be taken apart")
        return named

    def _describe(self, query: exp.Expr) -> Sequence[Column]:
        return self._connection.describe(current_sql(query, self._tables))

    def _direct_changes(self, tables: dict[str, TableStates]) -> dict[Ref, Delta] | None:
        """The change to each input that has one. None if any is not known, as a view's is not."""
        if self._unknown & tables.keys():
            return None
        deltas = {table.stamp_id: tables[name].delta for name, table in tables_of(self._job.inputs).items()}
        views = [source for source in self._job.inputs if source.sql]
        if any(deltas[table.stamp_id] for table in tables_of(views).values()):
            return None
        return {source.ref: delta for source in self._job.inputs if (delta := deltas.get(source.dataset.stamp_id))}


def _inside_out(node: exp.Expr) -> Iterator[exp.Select]:
    """Each SELECT after those that it reads."""
    clause = node.args.get("with_")
    for child in sorted(node.iter_expressions(), key=lambda child: child is not clause):
        yield from _inside_out(child)
    if isinstance(node, exp.Select):
        yield node
