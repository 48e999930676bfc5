"""The first step: pin a dataset's inputs, and decide whether it needs building."""

from northstar_pipeline.model.datasets import Dataset, Failure, Outcome, Status
from northstar_pipeline.model.errors import DependencyError
from northstar_pipeline.refresh import kinds, staleness
from northstar_pipeline.refresh.incremental.untouched import is_untouched
from northstar_pipeline.refresh.job import Job, Run
from northstar_pipeline.refresh.record import catch_up
from northstar_pipeline.refresh.status import blocking_input


class BlockedError(DependencyError):
    """What the dataset is made from is gone or behind."""

    def __init__(self, status: Status, failure: Failure) -> None:
        super().__init__(failure.message)
        self.status = status
        self.failure = failure


def pin_inputs(run: Run, dataset: Dataset) -> Job:
    """Pins each input's snapshot. Statuses are read again, since Dagster skips only within one run."""
    workspace = run.workspace
    if staleness.is_sourceless(dataset) and dataset.failure:
        raise BlockedError(dataset.status, dataset.failure)
    stored = {ref: workspace.catalog.resolve(dataset, ref) for ref in dataset.refs}
    found = {ref: source and kinds.of(source).observe(workspace, source, run.id) for ref, source in stored.items()}
    trouble = blocking_input(dataset, lambda _, ref: found[ref])
    if trouble and not staleness.builds_on_last_good_data(dataset, [source for source in found.values() if source]):
        raise BlockedError(*trouble)
    inputs = workspace.inputs(dataset, dataset.refs)
    return Job(run, catch_up(workspace, dataset), inputs)


def decide(job: Job) -> Outcome:
    """BUILT if it is to be built, UNCHANGED if it is current, and FAILED if it would only fail as it did before."""
    dataset = job.dataset
    if job.is_forced or (job.is_accepted and dataset.failure) or _is_due(job):
        return Outcome.BUILT
    if staleness.would_fail_again(job.workspace, dataset, job.input_stamps):
        return Outcome.FAILED
    # A change in an external table leaves no stamp, so only a build shows whether its hold is over.
    if dataset.failure and dataset.failure.held:
        return Outcome.BUILT
    # Only reading a source tells whether it has changed.
    if kinds.of(dataset).reads_source or staleness.is_stale(dataset, job.input_stamps):
        return Outcome.BUILT
    return Outcome.UNCHANGED


def needs_no_build(job: Job) -> bool:
    """Whether its inputs' changes touch nothing that it reads. A failed table is built, which shows it mended."""
    # Such a rule may read more of an input than the query does.
    if any(rule.blocking and {*rule.tables} & {*job.dataset.refs} for rule in job.dataset.rules):
        return False
    recipe = kinds.of(job.dataset).recipe(job)
    return recipe is not None and job.dataset.status is not Status.ERROR and is_untouched(job, recipe)


def _is_due(job: Job) -> bool:
    """Whether time alone calls for a build. It does not undo a rollback."""
    dataset, catalog = job.dataset, job.workspace.catalog
    unmanaged = any(source.dataset.view or not kinds.of(source.dataset).is_built for source in job.inputs)
    if not (job.run.options.due and (dataset.reads_clock or unmanaged)):
        return False
    head = catalog.publications.head(dataset)
    return not (head and head.restores) and staleness.goes_by_time(catalog.graph(), dataset)
