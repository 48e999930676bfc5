"""What every kind of table does to follow a change: find out whether it can, connect, and merge the changed rows."""

from contextlib import AbstractContextManager
from dataclasses import dataclass, replace

from northstar_pipeline.lake.connection import LakeConnection
from northstar_pipeline.model.errors import NorthstarError, PassingError
from northstar_pipeline.refresh.incremental.deltas import TableStates, cast_list, find_changes
from northstar_pipeline.refresh.incremental.expansion import CannotFollowError
from northstar_pipeline.refresh.incremental.sources import Source, basis_of, find_sources, tables_of
from northstar_pipeline.refresh.job import Candidate, Delta, Job, Recipe


@dataclass(frozen=True)
class Following:
    """Whether a build can follow a change. `why_whole` says why not. `pays` says that this or a later one may."""

    job: Job
    sources: tuple[Source, ...] = ()
    why_whole: str | None = None
    pays: bool = True

    @classmethod
    def of(cls, job: Job, recipe: Recipe) -> "Following":
        rows = sum(table.rows or 0 for table in tables_of(job.inputs).values())
        try:
            basis_of(job, recipe)
            if rows < job.workspace.settings.lake.incremental_rows:
                raise CannotFollowError("its inputs are small, so that costs less")
        except CannotFollowError as error:
            return cls(job, why_whole=str(error), pays=False)
        try:
            return cls(job, tuple(find_sources(job, recipe)))
        except CannotFollowError as error:
            return cls(job, why_whole=str(error))
        except PassingError:
            raise
        except NorthstarError:
            return cls(job, why_whole="the earlier state of an input cannot be read")

    def connect(self, *, trusted: bool = False) -> AbstractContextManager[LakeConnection]:
        job, earlier = self.job, [source.then_files for source in self.sources]
        return job.workspace.lake.connect(job.inputs, building=job.dataset, trusted=trusted, earlier=earlier)

    def changes(self, connection: LakeConnection) -> dict[str, TableStates]:
        if self.why_whole:
            raise CannotFollowError(self.why_whole)
        return find_changes(self.job, connection, self.sources)


def merged(job: Job, connection: LakeConnection, delta: Delta, partition_by: str | None = None) -> Candidate:
    """The published rows with this change. Raises CannotFollowError unless each removed row was among them."""
    published = job.dataset.published
    added, removed = (f"SELECT * FROM {side.relation}" if side.rows else None for side in (delta.added, delta.removed))
    staged = connection.merge(added, removed, None, partition_by)
    assert published is not None
    expected = (published.snapshot_id, published.columns, (published.rows or 0) + delta.added.rows - delta.removed.rows)
    if (staged.change.head_id, staged.columns, staged.rows) != expected:
        raise CannotFollowError("its published rows are not those that its last build gave")
    return with_delta(Candidate.of(connection, staged), connection, delta)


def with_delta(candidate: Candidate, connection: LakeConnection, delta: Delta) -> Candidate:
    """The candidate with its change, in the types that it is stored with, so that nothing compares its other rows."""
    sides = (
        replace(
            side,
            relation=connection.view(f"SELECT {cast_list(candidate.columns)} FROM {side.relation}"),
            columns=candidate.columns,
        )
        for side in (delta.removed, delta.added)
    )
    return replace(candidate, delta=Delta(*sides))
