"""The last step: publish a candidate that passed, and record the publication."""

import time
from dataclasses import replace

from northstar_pipeline.model.candidates import Assessment
from northstar_pipeline.model.clock import now
from northstar_pipeline.model.datasets import Dataset, Published, Stamp
from northstar_pipeline.model.errors import Label
from northstar_pipeline.model.loads import LoadState
from northstar_pipeline.model.names import LAKE
from northstar_pipeline.model.publications import Publication
from northstar_pipeline.model.remedies import Remedy
from northstar_pipeline.refresh import alert_rules, alerts, candidates, query_rules, retention
from northstar_pipeline.refresh.contracts import CONTRACT
from northstar_pipeline.refresh.job import AuditError, Candidate, HeldError, Job
from northstar_pipeline.refresh.judging import self_checking_sql
from northstar_pipeline.refresh.record import record
from northstar_pipeline.refresh.stage import find_basis
from northstar_pipeline.refresh.status import mark_ok
from northstar_pipeline.workspace import mirror

_MOST_FILES_NAMED = 10


def publish(job: Job, candidate: Candidate, started: float, stamp: Stamp | None = None) -> Dataset:
    """Publish a candidate that passed. `stamp` is that of a held one, whose inputs may have moved on since."""
    candidate = query_rules.audited(job, candidate)
    workspace, found = job.workspace, candidate.assessment
    _require_passed(job, candidate)
    name, dataset = candidates.name_of(job), _store_definition(job, found)
    stamp = replace(stamp or candidate.stamp(job), version=dataset.head)
    publishing = _publication(job, found, Published(stamp, candidate.columns, candidate.rows, joins=found.view_joins))
    workspace.catalog.reports.stage(publishing, found.report, found.profile)
    if candidate.staged:
        published = candidate.staged.publish(stamp, retention.expire_before_commit(workspace, dataset, found.load))
    else:
        published = workspace.compute(dataset).publish_view(
            dataset, self_checking_sql(job, candidate), job.inputs, stamp
        )
    dataset = mark_ok(workspace, record(workspace, dataset, publishing, published, time.monotonic() - started))
    workspace.catalog.candidates.remove(dataset, name)
    workspace.lake.derived.discard(dataset.name, keep=stamp.id)
    labels = {rule.label for rule in dataset.rules}
    alert_rules.post_warnings(workspace, dataset, [check for check in found.report.checks if check.check in labels])
    for topic, warnings in found.warnings.items():
        alerts.set_warnings(workspace, dataset, alerts.Topic(topic), warnings)
    return dataset


def restamp(job: Job) -> Dataset:
    """Records that the published rows also follow from the inputs as they are now. Nothing is published."""
    catalog, published = job.workspace.catalog, job.dataset.published
    assert published is not None
    stamp = replace(published.stamp, inputs=job.input_stamps, basis=find_basis(job))
    with catalog.transaction():
        if head := catalog.publications.head(job.dataset):
            catalog.publications.restamp(head, stamp)
        return catalog.datasets.update(job.dataset, published=replace(published, stamp=stamp))


def _require_passed(job: Job, candidate: Candidate) -> None:
    found, name = candidate.assessment, job.dataset.name
    if any(check.check == CONTRACT for check in candidate.failed_checks):
        raise AuditError(Label.UPSTREAM_CHANGE, found.report, "Nothing was published.")
    if candidate.failed_checks:
        next_step = "Nothing was published. Correct the data, or see " + Remedy.RULES(name) + "."
        raise AuditError(Label.ALERT_RULE, found.report, next_step)
    if found.holds and not candidates.may_pass(job, candidate):
        candidates.save(job, candidate, held=True)
        if job.dataset.view and name.warehouse != LAKE:
            job.workspace.remote(name.warehouse).hold_view(job.dataset)
        raise HeldError(job.dataset, found)


def _store_definition(job: Job, found: Assessment) -> Dataset:
    dataset, versions = job.dataset, job.workspace.catalog.versions
    if found.definition and found.is_new_version:
        dataset = versions.propose(dataset, found.definition, found.definition.implied_author)
        mirror.write(job.workspace, dataset)
    elif found.definition:
        versions.annotate(dataset, found.definition)
    return dataset


def _publication(job: Job, found: Assessment, published: Published) -> Publication:
    """A rollback's rows were made by the version and the inputs of the publication that it restores."""
    stamp, restored = published.stamp, job.restores
    return Publication(
        job.dataset.id,
        0,
        now(),
        job.run.id,
        published,
        version=restored.version if restored else stamp.version,
        inputs=restored.inputs if restored else job.workspace.catalog.publications.numbers(stamp.inputs.values()),
        change=found.change,
        files=_changed_files(job.dataset.load, found.load),
        accepted=found.holds,
        restores=restored.number if restored else None,
    )


def _changed_files(before: LoadState | None, after: LoadState | None) -> tuple[str, ...]:
    old, new = ({mark.path: mark.digest for mark in state.files} if state else {} for state in (before, after))
    events = [
        f"{path} {'is new' if path not in old else 'changed' if path in new else 'is gone'}"
        for path in sorted(old.keys() | new.keys())
        if old.get(path) != new.get(path)
    ]
    more = len(events) - _MOST_FILES_NAMED
    return (*events[:_MOST_FILES_NAMED], *([f"{more:,} more files changed"] if more > 0 else []))
