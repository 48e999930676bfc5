"""A raw dataset as the cleaning rules, the checks and the search for keys need it."""

from collections.abc import Iterable
from functools import lru_cache

from northstar_pipeline.catalog.graph import Graph
from northstar_pipeline.model.cleaning import Cleaning, FileCounts, RawTable
from northstar_pipeline.model.datasets import Dataset, Definition, Kind, Origin
from northstar_pipeline.model.loads import LoadState
from northstar_pipeline.model.profiles import Link


def load_state(raw: Dataset) -> LoadState:
    return raw.load or LoadState(digest="")


def raw_table(raw: Dataset) -> RawTable:
    state = load_state(raw)
    keys = frozenset(state.primary_key).union(*(key.columns for key in state.foreign_keys))
    # A nested list's keys were not declared by anyone: they are typed by their values, as in its parent.
    keys = frozenset() if raw.refs else keys
    numbers = frozenset(column.name for column in state.columns if column.declared_type == "number")
    clocks = frozenset(column.name for column in state.columns if column.is_wall_clock)
    names = {column.source_name: column.name for column in state.columns}
    holders = {".".join(path): path[0] for path in state.nesting.columns} if state.nesting else {}
    unpacked = {names[added]: names[holder] for added, holder in holders.items() if {added, holder} <= names.keys()}
    return RawTable(
        raw.name.ref,
        raw.columns,
        raw.rows or 0,
        keys,
        state.hints_decimal_comma,
        numbers,
        clocks,
        frozenset(state.excluded),
        unpacked,
        file_counts=_file_counts(raw.stamp_id),
    )


@lru_cache(maxsize=64)
def _file_counts(_stamp_id: str) -> FileCounts:
    """One for each state of a table, so that drafting a query and auditing it count its cells once."""
    return {}


def cleaning_definition(cleaning: Cleaning, origin: Origin, raw: Dataset) -> Definition:
    reads = {str(raw.name.ref): {column.name: column.type for column in raw.columns if not column.is_bookkeeping}}
    return Definition(cleaning.sql, origin, reads, cleaning=cleaning)


def declared_links(graph: Graph, tables: Iterable[Dataset]) -> list[Link]:
    """The foreign keys that the sources declare, between the cleaned tables among `tables`."""
    pairs = [(table, raw) for table in tables if table.kind is Kind.CLEANING for raw in graph.inputs(table)]
    cleaned = {(raw.source, raw.source_key): table.id for table, raw in pairs}
    return [
        Link(table.id, key.columns, cleaned[raw.source, key.parent], key.parent_columns)
        for table, raw in pairs
        for key in load_state(raw).foreign_keys
        if (raw.source, key.parent) in cleaned
        and _has(table, key.columns)
        and _has(graph.by_id[cleaned[raw.source, key.parent]], key.parent_columns)
    ]


def _has(table: Dataset, columns: Iterable[str]) -> bool:
    """Whether a table has these columns, or is not built yet. A cleaning query may have renamed one."""
    return not table.published or {column.name for column in table.columns}.issuperset(columns)
