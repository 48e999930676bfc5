"""Whether the sensor asks for a stale dataset once more. Only a change, or a fault that may pass, is a reason to."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from northstar_pipeline.catalog.graph import Graph
from northstar_pipeline.catalog.settings_file import FILE_NAME
from northstar_pipeline.loads.files.fingerprints import status_of
from northstar_pipeline.model.datasets import Dataset, Outcome
from northstar_pipeline.model.errors import Label
from northstar_pipeline.model.hashing import hash_of
from northstar_pipeline.orchestration.file_settling import files_of
from northstar_pipeline.refresh import kinds
from northstar_pipeline.refresh.staleness import attempt_key, input_stamps
from northstar_pipeline.workspace import mirror, sql_files
from northstar_pipeline.workspace.workspace import Workspace

# The pause before each further request, after a platform error or a killed run.
PAUSE_SECONDS = (15, 120, 900)


@dataclass(frozen=True)
class RetryState:
    """How often a dataset was requested, and when last, while its `retry_key`, the `circumstances`, stayed the same."""

    circumstances: str
    count: int = 0
    at: float = 0.0

    @property
    def is_exhausted(self) -> bool:
        return self.count > len(PAUSE_SECONDS)

    def allows_another(self, now: float) -> bool:
        return not self.count or (not self.is_exhausted and now - self.at >= PAUSE_SECONDS[self.count - 1])


def retry_key(workspace: Workspace, graph: Graph, dataset: Dataset) -> str:
    """A digest of all that could make another try end differently."""
    facts = (
        _attempt(workspace, graph, dataset),
        dataset.published and dataset.published.stamp.id,
        workspace.settings.sources.get(dataset.source or ""),
        _statuses(_input_files(workspace, dataset)),
    )
    return hash_of(facts)


def failed_and_unchanged(workspace: Workspace, graph: Graph, dataset: Dataset) -> bool:
    """Whether its last build failed for a lasting cause, in whichever run, and nothing was touched since."""
    failure = dataset.failure
    if failure is None or failure.label is Label.PLATFORM_ERROR:
        return False
    builds = [build for _, build in workspace.catalog.builds.latest([dataset.id], limit=1)]
    if not builds or builds[0].outcome is not Outcome.FAILED or failure.attempt != _attempt(workspace, graph, dataset):
        return False
    began_ns = (builds[0].at.timestamp() - builds[0].seconds) * 1e9
    files = _statuses([workspace.root / FILE_NAME, *_input_files(workspace, dataset)])
    return all(changed_ns < began_ns for _, _, changed_ns in files.values())


def waits_for_review(workspace: Workspace, dataset: Dataset) -> bool:
    is_held = kinds.of(dataset).has_query and not dataset.pending and workspace.catalog.mirrors.of(dataset).held
    return bool(is_held and dataset.failure and mirror.on_disk(workspace, dataset))


def _attempt(workspace: Workspace, graph: Graph, dataset: Dataset) -> str:
    return attempt_key(workspace, dataset, input_stamps(dataset, graph.inputs(dataset)))


def _input_files(workspace: Workspace, dataset: Dataset) -> list[Path]:
    """The files that its build reads. Until a table has a first cleaning query, its file in sql/ needs no `apply`."""
    kind = kinds.of(dataset)
    if kind.has_query and kind.reads_files(dataset):
        return [workspace.root / sql_files.path_of(dataset.name)]
    return files_of(workspace, dataset)


def _statuses(paths: list[Path]) -> dict[Path, tuple[int, int, int]]:
    found = {}
    for path in paths:
        with suppress(OSError):
            found[path] = status_of(path)
    return found
