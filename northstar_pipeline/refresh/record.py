"""Recording a publication in the catalog, also one that a killed run left unrecorded."""

from dataclasses import replace

from northstar_pipeline.model.clock import now
from northstar_pipeline.model.datasets import Build, Dataset, Failure, Outcome, Published, Status
from northstar_pipeline.model.errors import Label
from northstar_pipeline.model.publications import Publication
from northstar_pipeline.refresh import alerts
from northstar_pipeline.refresh.findings import takes_part_in_relationships
from northstar_pipeline.refresh.schema_changes import schema_changes
from northstar_pipeline.refresh.status import mark_behind
from northstar_pipeline.workspace.workspace import Workspace


def record(
    workspace: Workspace,
    dataset: Dataset,
    publishing: Publication,
    published: Published,
    seconds: float,
    message: str = "",
) -> Dataset:
    """Makes the publication the head, and its version current, in one transaction."""
    catalog, stamp, run_id = workspace.catalog, published.stamp, publishing.run_id
    facts = (stamp.version, stamp.inputs, stamp.id, published.snapshot_id, published.rows)
    published = replace(published, joins=publishing.published.joins)
    with catalog.transaction():
        at = now()
        catalog.publications.add(replace(publishing, published=published, at=at))
        catalog.builds.add(dataset, Build(Outcome.BUILT, at, seconds, run_id, *facts, message))
        catalog.builds.add_schema_changes(dataset, schema_changes(dataset, published, run_id))
        pending = None if dataset.pending == stamp.version else dataset.pending
        dataset = catalog.datasets.update(
            dataset, published=published, published_at=at, version=stamp.version, pending=pending
        )
        catalog.reports.keep_published(dataset, awaits_links=takes_part_in_relationships(dataset))
    return dataset


def catch_up(workspace: Workspace, dataset: Dataset) -> Dataset:
    """Records what a killed run published. The warehouse is the truth. The caller holds the dataset's lock."""
    reports = workspace.catalog.reports
    found = workspace.warehouse(dataset.name.warehouse).recover(dataset)
    if found and found.stamp.id != dataset.stamp_id and reports.was_staged(dataset, found.stamp.id):
        # Format 1 stored only the report beforehand.
        inputs = workspace.catalog.publications.numbers(found.stamp.inputs.values())
        bare = Publication(dataset.id, 0, now(), None, found, found.stamp.version, inputs)
        publishing = reports.publishing(dataset, found.stamp.id) or bare
        alerts.resolve(workspace, dataset, alerts.Topic.FAILURE)
        return record(workspace, dataset, publishing, found, 0, "Recorded after an interrupted run.")
    reports.abandon(dataset)
    if dataset.published is None or (found and found.stamp.id == dataset.stamp_id):
        return dataset
    if found and dataset.target:
        message = f"Another workspace replaced {dataset.target}. Give each workspace its own targets."
        dataset = mark_behind(workspace, dataset, Status.ERROR, Failure(Label.TARGET, message))
    # Gone, or made by another catalog, whose version numbers mean nothing here. Either way it is built again.
    return workspace.catalog.datasets.update(dataset, published=None)
