"""The one path of every refresh and plan: decide, stage, audit, compare, publish."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from northstar_pipeline.lake.failures import storage_errors
from northstar_pipeline.model.candidates import SavedCandidate
from northstar_pipeline.model.checks import CheckResult
from northstar_pipeline.model.clock import now
from northstar_pipeline.model.datasets import OUTCOME_OF_STATUS, Build, Dataset, Failure, Outcome, Status
from northstar_pipeline.model.errors import NotFoundError, PassingError, QuestionError, RefusedLoadError
from northstar_pipeline.model.publications import Publication
from northstar_pipeline.model.retries import retrying
from northstar_pipeline.model.secrets import redact
from northstar_pipeline.refresh import candidates, kinds, staleness
from northstar_pipeline.refresh.audit import audit
from northstar_pipeline.refresh.compare import compare
from northstar_pipeline.refresh.decide import BlockedError, decide, needs_no_build, pin_inputs
from northstar_pipeline.refresh.incremental.deltas import with_exact_delta
from northstar_pipeline.refresh.job import (
    AuditError,
    AwaitsReviewError,
    Candidate,
    Goal,
    HeldError,
    Job,
    Refreshed,
    Run,
)
from northstar_pipeline.refresh.publish import publish, restamp
from northstar_pipeline.refresh.rechecks import recheck
from northstar_pipeline.refresh.stage import restage, stage
from northstar_pipeline.refresh.status import mark_behind, mark_ok
from northstar_pipeline.workspace.faults import as_northstar_error


def refresh(run: Run, dataset_id: int) -> Refreshed | None:
    """Brings one dataset up to date, under its lock. A fault is recorded, and not raised. None if it was dropped."""
    catalog = run.workspace.catalog
    with catalog.lock_dataset(dataset_id):
        try:
            dataset = catalog.datasets.get(dataset_id)
        except NotFoundError:
            return None
        return _Refresh(Job(run, dataset)).run()


@contextmanager
def prepare(job: Job) -> Iterator[Candidate | None]:
    """Runs every step before `publish`, unless a saved candidate was made from the same. None means no new rows."""
    saved = candidates.find(job)
    if saved and saved.published.candidate:
        with restage(job, saved) as candidate:
            yield candidate
        return
    with stage(job) as staged:
        if staged is None or job.goal is Goal.DESCRIBE:
            yield staged
        else:
            # Candidates that were planned on this one know it by its stamp.
            staged = replace(staged, stamp_id=saved.published.stamp.id) if saved else staged
            candidate = audit(job, staged)
            # A replica that takes only the changed rows has its original's change.
            candidate = candidate if candidate.assessment.change else compare(job, with_exact_delta(job, candidate))
            with storage_errors():
                job.workspace.lake.derived.save(job.dataset.name, candidate.stamp_id, candidate.derived)
            yield candidate


def roll_back(run: Run, dataset: Dataset, publication: Publication) -> Dataset:
    """Publishes an earlier publication's rows again. The caller holds the dataset's lock."""
    job = replace(pin_inputs(run, dataset), restores=publication)
    with prepare(job) as candidate:
        assert candidate is not None
        return publish(job, candidate, time.monotonic())


class _Refresh:
    """One refresh. `job` is replaced as the steps learn more, so that a failure is recorded with the inputs it met."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self.workspace = job.workspace
        self.started = time.monotonic()

    def run(self) -> Refreshed:
        try:
            return retrying(self._attempt, retries=2, is_passing=lambda error: isinstance(error, PassingError))
        except Exception as error:  # noqa: BLE001 - it is recorded, and the other datasets go on
            return self._record_failure(error)

    def _attempt(self) -> Refreshed:
        self.job, outcome = pin_inputs(self.job.run, self._dataset()), Outcome.UNCHANGED
        if held := candidates.accepted(self.job):
            self._accept(held)
            outcome = Outcome.BUILT
        if (decided := decide(self.job)) is Outcome.FAILED:
            return Refreshed(Outcome.FAILED, self.job.dataset)
        if decided is Outcome.BUILT:
            self.job = kinds.of(self.job.dataset).with_definition(self.job)
            if needs_no_build(self.job):
                self.job = replace(self.job, dataset=restamp(self.job))
            else:
                with prepare(self.job) as candidate:
                    if candidate:
                        return Refreshed(Outcome.BUILT, publish(self.job, candidate, self.started))
        dataset = mark_ok(self.workspace, self.job.dataset)
        return Refreshed(outcome, dataset, recheck(self.workspace, dataset))

    def _accept(self, held: SavedCandidate) -> None:
        """Publishes the rows that a person saw. Whatever has arrived since is judged on its own."""
        job, options = self.job, self.job.run.options
        with restage(job, held) as candidate:
            dataset = publish(job, candidate, self.started, held.published.stamp)
        run = replace(job.run, options=replace(options, accept=options.accept - {dataset.id}))
        self.job = replace(job, run=run, dataset=dataset)

    def _record_failure(self, cause: Exception) -> Refreshed:
        workspace, dataset = self.workspace, self._dataset()
        if isinstance(cause, BlockedError):
            behind = mark_behind(workspace, dataset, cause.status, cause.failure)
            return Refreshed(OUTCOME_OF_STATUS[cause.status], behind)
        error = as_northstar_error(cause, workspace.home)
        failure = Failure(error.label, redact(kinds.of(dataset).explain(workspace, dataset, error)))
        checks: tuple[CheckResult, ...] = ()
        match error:
            case AwaitsReviewError():
                return Refreshed(Outcome.SKIPPED, mark_behind(workspace, dataset, Status.SKIPPED, failure))
            case AuditError():
                failure = replace(failure, examples=error.examples, questions=error.report.questions)
                checks = error.report.checks
            case HeldError():
                failure, checks = replace(failure, examples=error.examples, held=True), error.checks
            case RefusedLoadError():
                failure = replace(failure, ways_out=error.ways_out)
            case QuestionError():
                failure = replace(failure, questions=error.questions)
        failure = replace(failure, attempt=staleness.attempt_key(workspace, dataset, self.job.input_stamps))
        seconds = time.monotonic() - self.started
        build = Build(Outcome.FAILED, now(), seconds, self.job.run.id, dataset.head, {}, message=failure.message)
        workspace.catalog.builds.add(dataset, build)
        return Refreshed(Outcome.FAILED, mark_behind(workspace, dataset, Status.ERROR, failure), checks)

    def _dataset(self) -> Dataset:
        return self.workspace.catalog.datasets.get(self.job.dataset.id)
