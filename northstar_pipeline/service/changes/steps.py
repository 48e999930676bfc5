"""Filling in a plan's step from a refresh that stops before it publishes."""

from dataclasses import replace

from northstar_pipeline.model.checks import CheckResult, Problem
from northstar_pipeline.model.datasets import Published, Stamp
from northstar_pipeline.model.inputs import Input
from northstar_pipeline.model.plans import Step
from northstar_pipeline.model.values import json_value
from northstar_pipeline.queries.guard import analyse
from northstar_pipeline.refresh import candidates
from northstar_pipeline.refresh.job import AuditError, Candidate, Goal, Job
from northstar_pipeline.refresh.join_counts import count_joins
from northstar_pipeline.refresh.pipeline import prepare
from northstar_pipeline.warehouses import reading

PREVIEW_ROWS = 20


def planned(job: Job, step: Step) -> tuple[Step, Input | None]:
    """The step with all that the refresh found. If it is valid, also its candidate, for later steps to read."""
    try:
        with prepare(job) as candidate:
            assert candidate is not None
            step = _filled(job, step, candidate)
            return step, _as_input(job, candidate) if step.valid else None
    except AuditError as error:
        problems = tuple(Problem.of(check) for check in error.report.checks if not check.passed)
        return replace(step, problems=(*step.problems, *problems), changes=error.report.changes), None


def _filled(job: Job, step: Step, candidate: Candidate) -> Step:
    found = candidate.assessment
    step = replace(step, columns=candidate.columns, definition=found.definition)
    if job.goal is Goal.DESCRIBE:
        return step
    rows = reading.fetch(candidate.connection, candidate.sql, PREVIEW_ROWS).rows
    failed = [check for check in found.report.checks if not check.passed]
    return replace(
        step,
        preview=tuple(tuple(map(json_value, row)) for row in rows),
        changes=found.report.changes,
        change=found.change,
        examples=found.examples,
        joins=count_joins(job, candidate) if job.dataset.view else found.change.joins if found.change else (),
        problems=(*step.problems, *(_problem(job, check) for check in failed if check.blocking)),
        warnings=(*step.warnings, *(_problem(job, check).detail for check in failed if not check.blocking)),
    )


def _problem(job: Job, check: CheckResult) -> Problem:
    if all(rule.label != check.check for rule in job.dataset.rules):
        return Problem.of(check)
    return Problem("alert_rule", f"Alert rule “{check.check}”: " + check.message, examples=check.examples)


def _as_input(job: Job, candidate: Candidate) -> Input:
    """Rows that the lake saved are read like a table. Any others are computed in place."""
    if job.goal is Goal.DESCRIBE:
        published = Published(Stamp(candidate.stamp_id), candidate.columns, None)
    else:
        published = candidates.save(job, candidate)
    dataset = replace(job.dataset, published=published)
    if published.candidate or job.definition is None:
        return Input(dataset.name.ref, dataset)
    return Input(dataset.name.ref, dataset, analyse(job.definition.sql, candidate.connection.dialect).text, job.inputs)
