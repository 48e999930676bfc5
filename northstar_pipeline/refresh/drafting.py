"""The rules' drafts for new tables, made together so that columns that join end in one type."""

import threading
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial, reduce

from northstar_pipeline.catalog.graph import Graph
from northstar_pipeline.cleaning import rules
from northstar_pipeline.cleaning.decisions.survey import Survey
from northstar_pipeline.cleaning.types import common_type
from northstar_pipeline.model.cleaning import Cleaning
from northstar_pipeline.model.datasets import Dataset, Published
from northstar_pipeline.model.errors import NorthstarError
from northstar_pipeline.model.profiles import Link
from northstar_pipeline.model.remedies import Remedy
from northstar_pipeline.profiling.joins import mismatched_joins
from northstar_pipeline.refresh import alerts, kinds
from northstar_pipeline.refresh.failing_tables import without_failing_tables
from northstar_pipeline.refresh.kinds.cleaning import input_size
from northstar_pipeline.refresh.raw_tables import declared_links, raw_table
from northstar_pipeline.refresh.scheduler import side_threads
from northstar_pipeline.refresh.sizes import is_small
from northstar_pipeline.warehouses.protocol import Connection
from northstar_pipeline.workspace.faults import as_northstar_error
from northstar_pipeline.workspace.workspace import Workspace

Types = Mapping[str, str]
_Place = tuple[int, str]


@dataclass(frozen=True)
class RulesDraft:
    """A drafted query. `join_types` are what other tables ask of its columns, and `notes` describe each raw column."""

    cleaning: Cleaning
    join_types: Types
    notes: Mapping[str, str]
    raw: Published | None


_Drafted = tuple[dict[int, RulesDraft], dict[int, dict[str, str]]]


class Drafter:
    """Serves one run. The first new table to ask has all the new tables of its project drafted."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._drafts: dict[int, RulesDraft | NorthstarError] = {}
        self._turn = threading.Lock()
        self._written: set[str] = set()

    def take(self, dataset: Dataset, raw: Dataset) -> RulesDraft:
        with self._turn:
            if not self._has_draft(dataset, raw):
                self._draft_new_tables(dataset)
            draft = self._drafts.pop(dataset.id)
        if isinstance(draft, NorthstarError):
            raise draft
        self._written.add(draft.cleaning.sql)
        return draft

    def wrote(self, sql: str) -> bool:
        """Whether the rules wrote this very query in this run, so that it needs no confinement."""
        return sql in self._written

    def _has_draft(self, dataset: Dataset, raw: Dataset) -> bool:
        ready = self._drafts.get(dataset.id)
        return isinstance(ready, NorthstarError) or (ready is not None and ready.raw == raw.published)

    def _draft_new_tables(self, asking: Dataset) -> None:
        graph = self._workspace.catalog.graph()
        tables = cleaned_tables(graph, asking.name.project)
        new = [
            table for table in tables if table.id == asking.id or (table.head is None and table.id not in self._drafts)
        ]
        drafts, wanted = draft_together(self._workspace, graph, new)
        self._drafts.update(drafts)
        for table in tables:
            for column, type_ in wanted.get(table.id, {}).items() if table.id not in drafts else ():
                message = (
                    f"The column {column} joins a newer table, whose values need the type {type_}. "
                    "Nothing was changed. " + Remedy.REPAIR(table.name) + " shows the version that gives both one type."
                )
                alerts.warn(self._workspace, table, alerts.Topic.JOIN, column, message)


def cleaned_tables(graph: Graph, project: str) -> list[Dataset]:
    """The project's cleaning datasets whose raw table is loaded."""
    return [
        dataset
        for dataset in graph
        if kinds.of(dataset).cleans_raw
        and dataset.name.project == project
        and any(raw.published for raw in graph.inputs(dataset))
    ]


def draft_together(
    workspace: Workspace, graph: Graph, tables: Sequence[Dataset]
) -> tuple[dict[int, RulesDraft | NorthstarError], dict[int, dict[str, str]]]:
    """The draft of each table, or what stopped it; and the join types asked of every table of their project."""
    survey = partial(_survey, workspace, graph)
    small = [t for t in tables[1:] if is_small(workspace, input_size(workspace, t, graph.inputs(t)[0]))]
    with side_threads() as threads:
        started = {table.id: threads.submit(survey, table) for table in small}
        large = {table.id: survey(table) for table in tables if table.id not in started}
        found = {table.id: large.get(table.id) or started[table.id].result() for table in tables}
    surveys = {id_: outcome for id_, outcome in found.items() if isinstance(outcome, Survey)}
    drafts: dict[int, RulesDraft | NorthstarError] = {
        id_: outcome for id_, outcome in found.items() if isinstance(outcome, NorthstarError)
    }

    def draft(ids: Sequence[int]) -> _Drafted:
        wanted = join_types(workspace, graph, tables[0].name.project, {id_: surveys[id_].types for id_ in ids})
        return {id_: _draft(graph, id_, surveys[id_], wanted.get(id_, {})) for id_ in ids}, wanted

    nothing: _Drafted = ({}, {})
    (made, wanted), faults = without_failing_tables(draft, list(surveys), nothing)
    drafts |= {id_: as_northstar_error(error, workspace.home) for id_, error in faults.items()}
    return drafts | made, wanted


def _survey(workspace: Workspace, graph: Graph, table: Dataset) -> Survey | NorthstarError:
    [raw] = graph.inputs(table)
    head = workspace.catalog.versions.head(table) if table.head else None
    answers = head.cleaning.answers if head and head.cleaning else {}
    try:
        compute = workspace.compute(table)
        connect = partial(workspace.lake.connect, trusted=True) if compute is workspace.lake else compute.connect
        with connect([workspace.input(raw)], building=table) as connection:
            return rules.survey(connection, raw_table(raw), workspace.settings.cleaning, answers)
    except Exception as error:  # noqa: BLE001 - it fails this table when its turn comes, and no other
        return as_northstar_error(error, workspace.home)


def _draft(graph: Graph, table: int, survey: Survey, types: Types) -> RulesDraft:
    [raw] = graph.inputs(graph.by_id[table])
    return RulesDraft(rules.draft(survey, types), types, survey.summary, raw.published)


def join_types(
    workspace: Workspace, graph: Graph, project: str, changing: Mapping[int, Types]
) -> dict[int, dict[str, str]]:
    """The columns that need another type than they have, or than `changing` would give them, in order to join."""
    tables = [table for table in cleaned_tables(graph, project) if table.id in changing or table.published]
    types = {table.id: changing.get(table.id) or _published_types(graph, table) for table in tables}

    def connect(ids: Sequence[int]) -> AbstractContextManager[Connection]:
        return workspace.lake.connect([workspace.input(graph.inputs(graph.by_id[id_])[0]) for id_ in ids])

    declared, wanted = declared_links(graph, tables), defaultdict[int, dict[str, str]](dict)
    pairs: set[tuple[_Place, _Place]] = set()
    # Retyping a key can part it from a column that agreed with it before, so the search goes on until all agree.
    while True:
        named = {table.id: (table.name.name, {**types[table.id], **wanted[table.id]}) for table in tables}
        suspects = {*changing, *(table for table, columns in wanted.items() if columns)}
        found = {pair for link in mismatched_joins(named, suspects, declared, connect) for pair in _pairs(link)}
        if found <= pairs:
            return wanted
        pairs |= found
        for group in _connected(pairs):
            common = reduce(common_type, sorted({types[table][column] for table, column in group}))
            for table, column in sorted(group):
                if types[table][column] != common:
                    wanted[table][column] = common


def _pairs(link: Link) -> list[tuple[_Place, _Place]]:
    columns = zip(link.columns, link.parent_columns, strict=True)
    return [((link.table, column), (link.parent, parent_column)) for column, parent_column in columns]


def _published_types(graph: Graph, table: Dataset) -> Types:
    in_raw = {column.name for raw in graph.inputs(table) for column in raw.columns}
    return {column.name: column.type for column in table.columns if column.name in in_raw}


def _connected(pairs: Collection[tuple[_Place, _Place]]) -> set[frozenset[_Place]]:
    groups: dict[_Place, frozenset[_Place]] = {}
    for pair in pairs:
        merged = frozenset(pair).union(*(groups.get(place, ()) for place in pair))
        groups.update(dict.fromkeys(merged, merged))
    return set(groups.values())
