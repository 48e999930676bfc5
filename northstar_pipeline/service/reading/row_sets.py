"""A table's rows, and the rows behind each of its findings and each figure of its change report."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import partial

from northstar_pipeline.access.visibility import Visibility
from northstar_pipeline.cleaning.checks.form import with_inputs
from northstar_pipeline.cleaning.checks.probes import Probe
from northstar_pipeline.cleaning.checks.structure import RefusedError, read_structure
from northstar_pipeline.cleaning.checks.verdicts import CellVerdict, Judge
from northstar_pipeline.cleaning.examination import probes
from northstar_pipeline.cleaning.values.markers import Markers
from northstar_pipeline.model.datasets import Dataset
from northstar_pipeline.model.errors import DependencyError, NotFoundError, PermissionDeniedError
from northstar_pipeline.model.hashing import hash_of
from northstar_pipeline.model.inputs import Input
from northstar_pipeline.model.names import LAKE
from northstar_pipeline.model.profiles import Profile
from northstar_pipeline.model.sqltext import quote_name, quote_text
from northstar_pipeline.profiling.column_stats import measure_columns
from northstar_pipeline.profiling.containment import join_condition
from northstar_pipeline.profiling.facts import TableFacts
from northstar_pipeline.profiling.fields import fields_of
from northstar_pipeline.profiling.outliers import outlier_condition
from northstar_pipeline.profiling.scans import Scan
from northstar_pipeline.refresh import kinds
from northstar_pipeline.refresh.raw_tables import raw_table
from northstar_pipeline.service.caller import Caller
from northstar_pipeline.service.reading.lineage import visible_relationships
from northstar_pipeline.service.reading.past import as_published
from northstar_pipeline.service.reading.querying import open_query
from northstar_pipeline.service.reading.rows import OpenRows, RowSet, fields_by_name, find_field
from northstar_pipeline.warehouses.protocol import Connection


class Subset(StrEnum):
    """A set of a table's rows. The first four are named like the findings that they are the rows of."""

    OUTLIERS = "outliers"
    CASE_VARIANTS = "case_variants"
    DUPLICATES = "duplicates"
    ORPHANS = "relationship"
    CLEANED = "cleaned"
    LOST = "lost"
    NO_DATA = "no_data"


@dataclass(frozen=True)
class _Table:
    caller: Caller
    view: Visibility
    dataset: Dataset

    @property
    def dialect(self) -> str:
        return self.caller.workspace.warehouse(self.dataset.name.warehouse).dialect

    @property
    def relation(self) -> str:
        return self.dataset.name.ref.sql(self.dialect)

    @contextmanager
    def open(self, as_of: str | None = None, *others: Dataset) -> Iterator[RowSet]:
        """Open all of its rows, on a connection that also reads `others`."""
        dataset, dialect = self.dataset, self.dialect
        tables = ", ".join(f"{d.name.ref.sql(dialect)} AS t{n}" for n, d in enumerate((dataset, *others)))
        with open_query(self.caller, f"SELECT 1 FROM {tables}", dataset.name.warehouse, as_of) as opened:
            is_stored = dataset.name.warehouse == LAKE and not dataset.view
            # Only the lake reads the very snapshot that the count and the key were found in.
            is_pinned = is_stored and as_of is None
            profile = self.caller.catalog.reports.profile(dataset) if is_pinned else None
            yield RowSet(
                opened[0],
                f"SELECT * FROM {self.relation}",
                opened[2],
                count=dataset.rows if is_pinned else None,
                is_stable=is_stored,
                key=profile.keys[0] if profile and profile.keys else (),
            )


def open_rows(
    caller: Caller, name: str, subset: Subset | None = None, columns: tuple[str, ...] = (), as_of: str | None = None
) -> OpenRows:
    """Open a table's rows, or a subset. `columns` are those that the finding or the figure is about."""
    view = caller.visibility()
    table = _Table(caller, view, view.find(name))
    if subset is None:
        return table.open(as_of)
    if as_of:
        raise DependencyError("Findings and change reports are of the present rows. Leave the earlier moment out.")
    if subset is not Subset.DUPLICATES and not columns:
        raise NotFoundError("The address does not say which column is meant. Follow the link on the dataset's page.")
    return _SUBSETS[subset](table, columns)


def state_mark(caller: Caller, name: str) -> str:
    """Return a short text that changes whenever the dataset's rows may have. A view's change with its inputs."""
    view = caller.visibility()
    dataset = view.find(name)
    tables = (dataset, *(view.graph.ancestors(dataset) if dataset.view else ()))
    return hash_of(sorted((t.id, t.published_at) for t in tables))[:8]


@contextmanager
def _outliers(table: _Table, columns: tuple[str, ...]) -> Iterator[RowSet]:
    with table.open() as whole:
        scan = Scan(whole.connection, table.relation, table.dataset.rows or 0)
        [stats] = measure_columns(scan, [find_field(fields_by_name(whole), columns[0])])
        title = f"Rows whose {columns[0]} is far outside the range of the rest"
        yield _where(whole, outlier_condition(scan, stats) or "1 = 0", title, columns)


@contextmanager
def _case_variants(table: _Table, columns: tuple[str, ...]) -> Iterator[RowSet]:
    with table.open() as whole:
        field = find_field(fields_by_name(whole), columns[0])
        mixed = (
            f"SELECT {field.lowered} FROM {table.relation} GROUP BY 1 HAVING min({field.exact}) <> max({field.exact})"
        )
        title = f"Rows whose {field.name} is written in more than one letter case"
        yield _where(whole, f"{field.lowered} IN ({mixed})", title, columns)


@contextmanager
def _duplicates(table: _Table, _columns: tuple[str, ...]) -> Iterator[RowSet]:
    with table.open() as whole:
        fields, suspects = fields_of(table.dataset.columns, table.dialect), ""
        values = ", ".join(field.exact for field in fields)
        if table.dialect == "duckdb":
            # Only rows whose hash repeats are compared in full, so that a large table is never held in memory.
            repeated = f"SELECT hash({values}) FROM {table.relation} GROUP BY 1 HAVING count(*) > 1"
            suspects = f" WHERE hash({values}) IN ({repeated})"
        counted = f"SELECT t.*, count(*) OVER (PARTITION BY {values}) AS _ns_copies FROM {table.relation} t{suspects}"
        shown = ", ".join(field.sql for field in fields_by_name(whole).values())
        sql = f"SELECT {shown} FROM ({counted}) AS counted WHERE _ns_copies > 1"
        title = "Rows that occur more than once, with all their copies"
        yield RowSet(whole.connection, sql, whole.behind, title, order=(fields[0].name,))


@contextmanager
def _orphans(table: _Table, columns: tuple[str, ...]) -> Iterator[RowSet]:
    links = (found.link for found in visible_relationships(table.caller, table.view))
    link = next((link for link in links if (link.table, link.columns) == (table.dataset.id, columns)), None)
    if link is None:
        raise NotFoundError(f"{table.dataset.name} has no relationship on {', '.join(columns)}.")
    parent = table.view.graph.by_id[link.parent]
    own, theirs = (_facts(table.caller, dataset) for dataset in (table.dataset, parent))
    with table.open(None, parent) as whole:
        is_filled = " AND ".join(f"c.{quote_name(name)} IS NOT NULL" for name in columns)
        match = f"SELECT 1 FROM {theirs.sql} AS p WHERE {join_condition(link, own, theirs, 'c', 'p')}"
        title = f"Rows whose {', '.join(columns)} has no match in {parent.name}"
        yield _where(replace(whole, sql=f"{whole.sql} AS c"), f"{is_filled} AND NOT EXISTS ({match})", title, columns)


def _facts(caller: Caller, dataset: Dataset) -> TableFacts:
    return TableFacts(dataset.id, dataset.name.name, caller.catalog.reports.profile(dataset) or Profile(0, ()))


def _where(whole: RowSet, condition: str, title: str, order: tuple[str, ...]) -> RowSet:
    return replace(whole, sql=f"{whole.sql} WHERE {condition}", title=title, count=None, order=order)


@contextmanager
def _cleaned(table: _Table, columns: tuple[str, ...]) -> Iterator[RowSet]:
    with _beside_raw(table, columns[0]) as (connection, probe, rows):
        title = f"Rows whose {probe.output} was changed by cleaning"
        yield RowSet(connection, f"{rows} WHERE {probe.changed}", title=title, is_stable=True)


@contextmanager
def _nulled(table: _Table, columns: tuple[str, ...], *, lost: bool) -> Iterator[RowSet]:
    """A cell that became NULL was lost, unless the check's own judge takes it for a way to write "no data"."""
    with _beside_raw(table, columns[0]) as (connection, probe, rows):
        markers = Markers(table.caller.workspace.settings.cleaning.markers)
        judge = Judge(probe.format, probe.raw_type, probe.type, markers, probe.literals)
        cell = f"CAST({probe.before} AS VARCHAR)"
        nulled = f"{probe.before} IS NOT NULL AND {probe.after} IS NULL"
        batches = connection.stream(f"SELECT DISTINCT {cell} FROM {probe.source} WHERE {nulled}")
        missing = [quote_text(text) for b in batches for (text,) in b.rows if judge(text, None) is CellVerdict.MISSING]
        is_missing = f"{cell} IN ({', '.join(missing)})" if missing else "false"
        title = f"Rows whose {probe.output} held {'a value' if lost else 'a blank or a no-data mark'} that became NULL"
        yield RowSet(connection, f"{rows} WHERE {nulled} AND {'NOT ' * lost}{is_missing}", title=title, is_stable=True)


@contextmanager
def _beside_raw(table: _Table, column: str) -> Iterator[tuple[Connection, Probe, str]]:
    """Give a query of the cleaned rows that starts with the column's raw and cleaned values, and the column's probe."""
    dataset, raw = table.dataset, _raw_as_cleaned(table)
    cleaning = table.caller.catalog.versions.get(dataset, dataset.version or 0).definition.cleaning
    assert cleaning is not None
    with table.caller.workspace.lake.connect([Input(raw.name.ref, raw)]) as connection:
        try:
            structure = read_structure(connection, raw_table(raw), cleaning.sql)
        except RefusedError as refusal:
            raise DependencyError(
                f"The query of {dataset.name} no longer runs. " + refusal.checks[-1].message
            ) from None
        changed = probes(raw_table(raw), structure, cleaning.formats, cleaning.waivers)
        if (probe := next((probe for probe in changed if probe.output == column), None)) is None:
            raise NotFoundError(f"Cleaning does not change a column {column} of {dataset.name}.")
        paired, [before] = with_inputs(structure.query.syntax, [probe.name])
        probe = replace(probe, source=f"({paired})", before=before, after=quote_name(column))
        others = [quote_name(other.name) for other in dataset.columns if other.name != column]
        shown = ", ".join([f"{before} AS {quote_name(f'{column} (raw)')}", probe.after, *others])
        yield connection, probe, f"SELECT {shown} FROM {probe.source}"


def _raw_as_cleaned(table: _Table) -> Dataset:
    """Return the raw table as it was when the published rows were made from it."""
    dataset, publications = table.dataset, table.caller.catalog.publications
    head, inputs = publications.head(dataset), table.view.graph.inputs(dataset)
    if not kinds.of(dataset).cleans_raw or head is None or not inputs:
        raise NotFoundError(f"{dataset.name} has no change report. Only a cleaned table that is built has one.")
    if not table.view.sees_through(dataset):
        raise PermissionDeniedError("Values before cleaning are shown only to those who can see the raw table.")
    used = publications.find(inputs[0], head.inputs.get(inputs[0].id, 0))
    if used is None or not used.kept:
        raise DependencyError(f"The raw rows that {dataset.name} was made from are no longer kept. Refresh it first.")
    return as_published(inputs[0], used)


_SUBSETS: dict[Subset, Callable[[_Table, tuple[str, ...]], OpenRows]] = {
    Subset.OUTLIERS: _outliers,
    Subset.CASE_VARIANTS: _case_variants,
    Subset.DUPLICATES: _duplicates,
    Subset.ORPHANS: _orphans,
    Subset.CLEANED: _cleaned,
    Subset.LOST: partial(_nulled, lost=True),
    Subset.NO_DATA: partial(_nulled, lost=False),
}
