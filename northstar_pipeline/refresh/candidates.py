"""Saving a candidate under the name of what it was made from, so that nothing is computed twice."""

from dataclasses import replace

from northstar_pipeline.lake.staging import LakeStaged
from northstar_pipeline.model.candidates import SavedCandidate
from northstar_pipeline.model.clock import now
from northstar_pipeline.model.datasets import Published
from northstar_pipeline.model.hashing import hash_of
from northstar_pipeline.model.traversal import reachable
from northstar_pipeline.refresh import kinds
from northstar_pipeline.refresh.job import Candidate, Goal, Job


def name_of(job: Job) -> str:
    dataset, definition, settings = job.dataset, job.definition, job.workspace.settings
    query = definition and (definition.sql.strip(), definition.waivers)
    made_from = (dataset.name, dataset.view, dataset.stamp_id, query, job.is_edit, sorted(job.input_stamps.items()))
    judged_by = (
        dataset.rules,
        dataset.declared.contract,
        settings.cleaning,
        settings.sources.get(dataset.source or ""),
    )
    return hash_of((made_from, judged_by, job.restores and job.restores.number))


def save(job: Job, candidate: Candidate, *, held: bool = False) -> Published:
    """Returns the candidate as a dependent's plan reads it."""
    stamp = candidate.stamp(job)
    published = Published(stamp, candidate.columns, candidate.rows)
    if isinstance(candidate.staged, LakeStaged):
        is_saved = job.workspace.lake.candidate(stamp.id)
        published = replace(is_saved or candidate.staged.save(stamp.id), stamp=stamp)
    saved = SavedCandidate(name_of(job), job.dataset.id, held, now(), job.definition, published, candidate.assessment)
    job.workspace.catalog.candidates.save(saved)
    return published


def find(job: Job) -> SavedCandidate | None:
    """The saved candidate that this job would only compute again."""
    if job.goal is Goal.DESCRIBE or job.is_forced or not (job.definition or job.restores):
        return None
    saved = job.workspace.catalog.candidates.find(name_of(job))
    if saved is None or job.definition not in (saved.requested, saved.assessment.definition):
        return None
    # A new plan shows what the clock says now.
    if job.goal is Goal.PLAN and _follows_the_clock(job):
        return None
    return saved if _has_its_rows(job, saved) or saved.published.candidate is None else None


def accepted(job: Job) -> SavedCandidate | None:
    """The held candidate that the run was told to publish."""
    if not job.is_accepted or _input_was_accepted(job):
        return None
    held = job.workspace.catalog.candidates.held(job.dataset)
    return held if held and held.published.stamp.version == job.dataset.head and _has_its_rows(job, held) else None


def may_pass(job: Job, candidate: Candidate) -> bool:
    """Whether a person accepted this change. Where the held rows were not saved, it must be the same change."""
    if not job.is_accepted:
        return False
    held = job.workspace.catalog.candidates.held(job.dataset)
    return held is None or _input_was_accepted(job) or held.assessment.change == candidate.assessment.change


def _input_was_accepted(job: Job) -> bool:
    """Accepting a refused load also accepts what it does to the cleaned table."""
    accepted_ids = job.run.options.accept
    return any(source.dataset.id in accepted_ids and kinds.of(source.dataset).reads_source for source in job.inputs)


def _has_its_rows(job: Job, saved: SavedCandidate) -> bool:
    return bool(saved.published.candidate and job.workspace.lake.candidate(saved.published.candidate))


def _follows_the_clock(job: Job) -> bool:
    views = reachable(
        (source for source in job.inputs if source.sql), lambda view: (s for s in view.inputs if s.sql), id
    )
    return job.dataset.reads_clock or any(view.dataset.reads_clock for view in views)
