"""A raw table: a file, a database table or an API, loaded as it is."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from northstar_pipeline.loads.confinement import AllowedFolders
from northstar_pipeline.loads.databases.snapshots import Snapshots
from northstar_pipeline.loads.discovery import probe
from northstar_pipeline.model.datasets import Dataset, Status
from northstar_pipeline.model.errors import NorthstarError, SourceError
from northstar_pipeline.model.loads import LoadState
from northstar_pipeline.model.names import Layer
from northstar_pipeline.model.publications import Publication
from northstar_pipeline.model.remedies import Remedy
from northstar_pipeline.refresh.alerts import Topic
from northstar_pipeline.refresh.job import Candidate, Job, Run
from northstar_pipeline.refresh.kinds.base import DatasetKind
from northstar_pipeline.workspace.workspace import Workspace

# The other formats are compressed, or become Python's objects, and so take about this many times their size.
_UNPACKED = 16


class LoadKind(DatasetKind):
    caption = "Loaded table"
    reads_source = True
    brings_change = True
    # The cleaning rules survey it.
    is_profiled = False

    def description(self, dataset: Dataset) -> str:
        return f"Loaded as it is from the source {dataset.source}."

    def source_changed(self, workspace: Workspace, dataset: Dataset, *, due: bool) -> bool:
        source = workspace.settings.sources.get(dataset.source or "")
        published = dataset.published
        if source is None or published is None or published.stamp.load is None:
            return True
        if not (source.is_files or due):
            return False
        try:
            state = probe(source, workspace.root, dataset.source_key or "", published.stamp.load)
        except (NorthstarError, OSError):
            # The load meets the same fault, and records it.
            return True
        if state is not None:
            _store_state(workspace, dataset, state)
        return state is None

    def size(self, workspace: Workspace, dataset: Dataset, inputs: Sequence[Dataset]) -> int | None:
        from northstar_pipeline.loads.files.folder import FileKey, Folder

        source, path = (
            workspace.settings.sources.get(dataset.source or ""),
            FileKey.parse(dataset.source_key or "").path,
        )
        if inputs or source is None or not source.is_files or not path:
            return None
        try:
            size = (Folder.of(source, workspace.root).base / path).stat().st_size
        except (NorthstarError, OSError):
            # The load meets the same fault in its turn, and records it.
            return None
        return size if path.lower().endswith((".csv", ".tsv")) else size * _UNPACKED

    def reads_files(self, dataset: Dataset) -> bool:
        return True

    @contextmanager
    def stage(self, job: Job) -> Iterator[Candidate | None]:
        from northstar_pipeline.loads.stage import stage_load

        workspace, dataset = job.workspace, job.dataset
        source = workspace.settings.sources.get(dataset.source or "")
        if source is None:
            raise SourceError(
                f"Its source {dataset.source} is no longer in northstar.toml. Add it again, or drop the table."
            )
        AllowedFolders.of(workspace.root, workspace.settings).require_source(source, dataset.source_key)
        with workspace.lake.connect([], building=dataset, trusted=True) as connection:
            loaded = stage_load(
                connection,
                source,
                workspace.root,
                dataset,
                accept=job.is_accepted,
                force=job.is_forced,
                snapshots=_snapshots(job.run),
                rejected=_rejected_files(workspace, dataset),
            )
            if isinstance(loaded, LoadState):
                _store_state(workspace, dataset, loaded)
                yield None
            else:
                warnings = {Topic.LOAD: {warning: warning for warning in loaded.state.warnings}}
                yield Candidate.of(connection, loaded.staged, load=loaded.state, warnings=warnings)

    def restored_load(self, dataset: Dataset, publication: Publication) -> LoadState | None:
        """It describes the old rows and today's source, so that nothing is loaded until the source changes."""
        then, today = publication.published.stamp.load, dataset.load
        if then is None or today is None:
            return today
        return replace(then, digest=today.digest, files=today.files, replaces_rows=today.cursor is not None)

    def drop_warning(self, dataset: Dataset) -> str | None:
        if dataset.published is None:
            return None
        return "It is not loaded again until its source is added again, as by " + Remedy.ADD_FILES(filler="PATH") + "."

    def forget(self, workspace: Workspace, dataset: Dataset) -> None:
        workspace.catalog.dropped_loads.add(dataset.source or "", dataset.source_key or "")
        super().forget(workspace, dataset)


def _snapshots(run: Run) -> Snapshots:
    snapshots: Snapshots = run.shared.setdefault(Snapshots, new := Snapshots())
    if snapshots is new:
        run.resources.callback(new.close)
    return snapshots


def _rejected_files(workspace: Workspace, raw: Dataset) -> frozenset[str]:
    """The files whose arrival made the cleaned table fail or be held. Taking one away must be enough to recover."""
    catalog = workspace.catalog
    cleaned = catalog.datasets.find(replace(raw.name, layer=Layer.PROCESSED)) if raw.load and raw.load.parts else None
    if cleaned is None or cleaned.status is not Status.ERROR:
        return frozenset()
    built = catalog.publications.head(cleaned)
    last_good = built.inputs.get(raw.id, 0) if built else 0
    around = catalog.publications.between(raw, last_good - 1, last_good + 1)
    states = {publication.number: publication.published.stamp.load for publication in around}
    before, after = states.get(last_good), states.get(last_good + 1)
    if after is None or (built and before is None):
        return frozenset()
    known = {part.path for part in before.parts or before.files} if before else set()
    return frozenset(part.path for part in after.parts if part.path not in known)


def _store_state(workspace: Workspace, dataset: Dataset, state: LoadState) -> None:
    """Records newer facts about the source of the published rows, such as a file's times, without a publication."""
    published = dataset.published
    if published is None or published.stamp.load == state:
        return
    with workspace.catalog.transaction():
        if workspace.catalog.datasets.get(dataset.id).published == published:
            touched = replace(published, stamp=replace(published.stamp, load=state))
            workspace.catalog.datasets.update(dataset, published=touched)
