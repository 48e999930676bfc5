"""The lake tables that a build reads: as they are now, and as they were for the rows that are published."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache

import duckdb
from sqlglot import exp

from northstar_pipeline.catalog.catalog import Catalog
from northstar_pipeline.lake.snapshots import Contents
from northstar_pipeline.model.datasets import Dataset
from northstar_pipeline.model.errors import SqlError
from northstar_pipeline.model.hashing import hash_of
from northstar_pipeline.model.incremental import Basis
from northstar_pipeline.model.inputs import Input
from northstar_pipeline.model.names import LAKE
from northstar_pipeline.queries.guard import analyse
from northstar_pipeline.queries.lineage import trace
from northstar_pipeline.refresh.incremental.expansion import CannotFollowError, expand, placeholder
from northstar_pipeline.refresh.job import Job, Recipe


@dataclass(frozen=True)
class Source:
    """One table in its two states. `reads` gives the columns that the query reads of each table, by its name."""

    name: str
    now: Dataset
    then: Dataset
    now_files: Contents
    then_files: Contents
    reads: Callable[[], dict[str, frozenset[str]]]

    @property
    def read(self) -> frozenset[str]:
        return self.reads()[self.name]

    @property
    def has_moved(self) -> bool:
        return self.now.stamp_id != self.then.stamp_id


def tables_of(inputs: Sequence[Input]) -> dict[str, Dataset]:
    """The tables that the inputs are, or that they read as views, by the name of each one's placeholder."""
    tables = {source.dataset.stamp_id: source.dataset for source in all_inputs(inputs) if source.sql is None}
    return {f"_ns_table_{number}": table for number, table in enumerate(tables.values())}


def all_inputs(inputs: Sequence[Input]) -> Iterator[Input]:
    for source in inputs:
        yield source
        yield from all_inputs(source.inputs)


def expanded(job: Job, sql: str) -> exp.Expr:
    return expand(sql, job.inputs, {table.stamp_id: name for name, table in tables_of(job.inputs).items()})


def basis_of(job: Job, recipe: Recipe) -> Basis:
    """Raises CannotFollowError unless the same inputs always give the same rows."""
    inputs = list(all_inputs(job.inputs))
    if not inputs or any(source.dataset.name.warehouse != LAKE for source in inputs):
        raise CannotFollowError("it reads no table of the lake")
    try:
        queries = [analyse(sql) for sql in (recipe.sql, *(source.sql for source in inputs if source.sql))]
    except SqlError as error:
        raise CannotFollowError("its query is not valid") from error
    if any(query.reads_clock or query.volatile for query in queries):
        raise CannotFollowError("its query reads the clock, or gives other values on each run")
    shape = [(str(source.ref), source.dataset.name, bool(source.sql)) for source in inputs]
    texts = [query.text.strip() for query in queries]
    digest = hash_of((texts, recipe.facts, shape, duckdb.__version__))
    return Basis(digest[:32], tuple(table.stamp_id for table in tables_of(job.inputs).values()))


def find_sources(job: Job, recipe: Recipe) -> list[Source]:
    """Raises CannotFollowError unless the published rows follow from the same recipe, and from states that are kept."""
    published, basis = job.dataset.published, basis_of(job, recipe)
    if published is None:
        raise CannotFollowError("this is its first build")
    if job.is_forced:
        raise CannotFollowError("the run was forced")
    if job.is_edit or published.stamp.version != job.dataset.head:
        raise CannotFollowError("its query changed")
    last = published.stamp.basis
    if last is None:
        raise CannotFollowError("its last build kept nothing to go on")
    if (last.recipe, len(last.tables)) != (basis.recipe, len(basis.tables)):
        raise CannotFollowError("its query, a view that it reads, a setting or the form of an input changed")
    now = tables_of(job.inputs)
    then = {
        name: earlier_state(job.workspace.catalog, now[name], stamp_id)
        for name, stamp_id in zip(now, last.tables, strict=True)
    }

    @cache
    def reads() -> dict[str, frozenset[str]]:
        found = _reads(job, recipe, now)
        if all(table.columns == then[name].columns for name, table in now.items()):
            return found
        return {name: read | found[name] for name, read in _reads(job, recipe, then).items()}

    contents = job.workspace.lake.contents
    return [
        Source(name, table, then[name], contents(table), contents(then[name]), reads) for name, table in now.items()
    ]


def earlier_state(catalog: Catalog, table: Dataset, stamp_id: str) -> Dataset:
    """The table as it was published with this stamp. Raises CannotFollowError if that is no longer kept."""
    if table.stamp_id == stamp_id:
        return table
    number = catalog.publications.numbers([stamp_id]).get(table.id)
    publication = catalog.publications.find(table, number) if number else None
    # In a plan, `table` may be a candidate, and only the head's metadata file lists the snapshots.
    head = catalog.datasets.get(table.id).published if publication else None
    if not (publication and publication.kept and head):
        raise CannotFollowError("the earlier state of an input is no longer kept")
    return replace(table, published=replace(publication.published, metadata_location=head.metadata_location))


def _reads(job: Job, recipe: Recipe, tables: dict[str, Dataset]) -> dict[str, frozenset[str]]:
    tree = expanded(job, recipe.sql)
    # A column that is named with its layer cannot be traced to a placeholder.
    if any(column.db for column in tree.find_all(exp.Column)):
        return {name: frozenset(column.name for column in table.columns) for name, table in tables.items()}
    schemas = {placeholder(name): table.columns for name, table in tables.items()}
    reads = trace(replace(analyse(recipe.sql), syntax=tree), "duckdb", schemas, []).reads
    return {name: frozenset(reads[str(placeholder(name))]) | recipe.also_reads for name in tables}
