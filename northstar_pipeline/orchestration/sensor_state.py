"""What the sensor remembers between ticks, and how one tick decides what to build."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import cached_property

from pydantic import TypeAdapter

from northstar_pipeline.catalog.graph import Graph
from northstar_pipeline.model.datasets import Dataset, Failure, Status
from northstar_pipeline.model.errors import Label
from northstar_pipeline.model.hashing import hash_of
from northstar_pipeline.model.remedies import Remedy
from northstar_pipeline.orchestration.file_settling import WatchedFile, is_among, is_settled, scan, unready_files
from northstar_pipeline.orchestration.retries import RetryState, failed_and_unchanged, retry_key, waits_for_review
from northstar_pipeline.refresh import kinds
from northstar_pipeline.refresh.discovery import discover
from northstar_pipeline.refresh.job import RunOptions
from northstar_pipeline.refresh.staleness import select, source_schedule
from northstar_pipeline.refresh.status import mark_behind
from northstar_pipeline.workspace.workspace import Workspace

OPTIONS = RunOptions(due=False)

_FACT = "watch"


@dataclass(frozen=True)
class SensorState:
    """What the sensor remembers. It is kept in the catalog, since Dagster would store a cursor again with each tick.

    `discovered` sums up what the last discovery saw, and `refused` and `problems` are what it found.
    """

    files: dict[str, dict[str, WatchedFile]] = field(default_factory=dict)
    discovered: str = ""
    refused: frozenset[int] = frozenset()
    problems: tuple[str, ...] = ()
    tries: dict[int, RetryState] = field(default_factory=dict)


_STATE = TypeAdapter(SensorState)


class SensorTick:
    """One evaluation of the sensor."""

    def __init__(self, workspace: Workspace, now: float) -> None:
        self._workspace = workspace
        self._now = now
        self._stored = self.state = _STATE.validate_json(workspace.catalog.facts.get(_FACT) or "{}")
        self._watched = {name: s for name, s in workspace.settings.sources.items() if source_schedule(s) is None}
        self._is_postponed = False

    @cached_property
    def unsettled(self) -> dict[str, set[str]]:
        """The files of each source that are new, growing or gone too lately to be trusted. Follow the files first."""
        return {
            name: unready_files(self._watched[name], self._workspace.root, files, self._now)
            for name, files in self.state.files.items()
        }

    def follow_files(self) -> None:
        """Registers the tables of new files and notes those that are gone, once something has settled."""
        root, before = self._workspace.root, self.state.files
        files = {name: scan(source, root, before.get(name, {}), self._now) for name, source in self._watched.items()}
        self.state = replace(self.state, files=files)
        datasets = self._workspace.catalog.datasets.all()
        # A file that is replaced by deleting it first must not be reported as gone.
        self._is_postponed = self._is_any_file_missing(datasets)
        if not self._is_postponed and self._discovery_key(datasets) != self.state.discovered:
            found = discover(self._workspace, self._watched.keys())
            problems = tuple(f"The source {source}: " + failure.message for source, failure in found.problems)
            seen = self._discovery_key([*datasets, *found.added])
            self.state = replace(self.state, discovered=seen, refused=frozenset(found.refused), problems=problems)

    def choose(self, graph: Graph, unavailable: Collection[int]) -> list[Dataset]:
        """What to request, inputs first. It counts as a try for each dataset that is not there for an input's sake."""
        skip = {*unavailable, *self.state.refused, *self._loads_to_skip(graph)}
        tries = {id_: self.state.tries[id_] for id_ in unavailable if id_ in self.state.tries}
        while True:
            chosen = select(self._workspace, graph, OPTIONS, skip=skip)
            roots = _roots(graph, chosen)
            paused = {dataset.id for dataset in roots if not self._is_worth_trying(graph, dataset, tries)}
            if not paused:
                break
            skip |= paused
        tries |= {d.id: replace(tries[d.id], count=tries[d.id].count + 1, at=self._now) for d in roots}
        self.state = replace(self.state, tries=tries)
        if others := self._read_with(graph, chosen) - {*unavailable, *self.state.refused}:
            return select(self._workspace, graph, OPTIONS, skip=skip - others, also=others)
        return chosen

    def save(self) -> None:
        if self.state != self._stored:
            self._workspace.catalog.facts.set(_FACT, _STATE.dump_json(self.state).decode())

    def _read_with(self, graph: Graph, chosen: list[Dataset]) -> set[int]:
        """The other tables of each database that is to be read. A table that is read alone could disagree with them."""
        names = {dataset.source for dataset in chosen if kinds.of(dataset).reads_source}
        sources = self._workspace.settings.sources
        databases = {name for name in names & sources.keys() if name and not sources[name].is_files}
        return {d.id for d in graph if kinds.of(d).reads_source and d.source in databases and d.failure is None}

    def _is_any_file_missing(self, datasets: list[Dataset]) -> bool:
        for name, files in self.state.files.items():
            gone = {path for path, file in files.items() if file.status is None}
            loads = (dataset for dataset in datasets if kinds.of(dataset).reads_source and dataset.source == name)
            if gone and any(is_among(gone, self._watched[name], load) for load in loads):
                return True
        return False

    def _discovery_key(self, datasets: list[Dataset]) -> str:
        """A digest of all that discovery depends on. Dropping a dataset may free a name, so the datasets count too."""
        settled = {
            source: [(path, seen.status) for path, seen in files.items() if is_settled(seen, self._now)]
            for source, files in self.state.files.items()
        }
        ids = [dataset.id for dataset in datasets]
        return hash_of((settled, self._workspace.settings.sources, ids))

    def _loads_to_skip(self, graph: Graph) -> set[int]:
        unsettled = self.unsettled

        def must_wait(load: Dataset, name: str) -> bool:
            if name in self._watched:
                return self._is_postponed or is_among(unsettled[name], self._watched[name], load)
            # A source with a schedule is read here only for a new table, or after a load of it failed.
            if load.failure is None:
                return load.published is not None
            was_refused_by_discovery = load.failure.attempt is None
            return was_refused_by_discovery and load.failure.label is not Label.PLATFORM_ERROR

        return {d.id for d in graph if kinds.of(d).reads_source and must_wait(d, d.source or "")}

    def _is_worth_trying(self, graph: Graph, dataset: Dataset, tries: dict[int, RetryState]) -> bool:
        present, known = retry_key(self._workspace, graph, dataset), self.state.tries.get(dataset.id)
        has_changed = known is not None and known.circumstances != present
        so_far = tries[dataset.id] = known if known and not has_changed else RetryState(present)
        if waits_for_review(self._workspace, dataset):
            return False
        if not has_changed and failed_and_unchanged(self._workspace, graph, dataset):
            return False
        if so_far.is_exhausted and dataset.failure is None:
            self._give_up(dataset, so_far)
        return so_far.allows_another(self._now)

    def _give_up(self, dataset: Dataset, tries: RetryState) -> None:
        """Marks the dataset as failed. A run that is killed records nothing, so it would pass for current."""
        message = (
            f"{tries.count} runs in a row ended before it was built, as when memory runs out. The last data is kept. "
            "Dagster's UI shows those runs. Fix the cause, then run " + Remedy.RUN() + "."
        )
        mark_behind(self._workspace, dataset, Status.ERROR, Failure(Label.PLATFORM_ERROR, message))


def _roots(graph: Graph, chosen: list[Dataset]) -> list[Dataset]:
    ids = {dataset.id for dataset in chosen}
    return [dataset for dataset in chosen if ids.isdisjoint(source.id for source in graph.inputs(dataset))]
