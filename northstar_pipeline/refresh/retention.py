"""Which publications keep their rows: about a month of them, thinning with age, and all that a tag names."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from pydantic import TypeAdapter

from northstar_pipeline.catalog.conversations import PLAN_LIFETIME
from northstar_pipeline.model.clock import now
from northstar_pipeline.model.datasets import Dataset
from northstar_pipeline.model.lake_settings import LakeSettings
from northstar_pipeline.model.loads import LoadState
from northstar_pipeline.model.publications import Publication
from northstar_pipeline.refresh.erasure import erasing
from northstar_pipeline.workspace.workspace import Workspace

_DAILY_FOR = timedelta(days=14)
_SWEEP_EVERY = timedelta(hours=6)
# When history was last swept, and the datasets whose files may have outlived that sweep for a reader's sake.
_LAST_SWEEP = "history_sweep"
_SWEEP = TypeAdapter(tuple[datetime, set[int]])


def by_age(publications: Sequence[Publication], settings: LakeSettings, moment: datetime) -> list[Publication]:
    """The head, the latest ones, and each that ended a day or, further back, a week. Oldest first, in and out."""
    kept = []
    for place, publication in enumerate(reversed(publications)):
        until = publication.until
        if until is None:
            kept.append(publication)
        elif (moment - until) / timedelta(hours=1) <= settings.retention_hours:
            # The weeks and days are the calendar's, so that all tables keep the same moments.
            span = 3 if moment - until <= _DAILY_FOR else 2
            ends_a_span = publication.at.isocalendar()[:span] != until.isocalendar()[:span]
            if place <= settings.kept_snapshots or ends_a_span:
                kept.append(publication)
    return kept[::-1]


def expire_before_commit(workspace: Workspace, dataset: Dataset, load: LoadState | None) -> set[int]:
    """Expires what is no longer kept, just before a commit. Returns the snapshots that the commit must leave."""
    publications = workspace.catalog.publications
    if load and load.replaces_rows and (head := publications.head(dataset)):
        publications.keep_for_good(head)
    return _snapshots(_expire(workspace, dataset)[0])


def expire_history(workspace: Workspace, *, at_once: bool = False) -> None:
    """Erases excluded columns, and a few times a day expires old plans and the history of tables that do not change."""
    catalog, moment = workspace.catalog, now()
    stored = catalog.facts.get(_LAST_SWEEP)
    last, unswept = _SWEEP.validate_json(stored) if stored else (moment, set())
    is_late = abs(moment - last) >= _SWEEP_EVERY
    with erasing(workspace, retry=at_once or is_late) as erased:
        if is_due := at_once or is_late or bool(erased):
            again = unswept | erased
            with_past = catalog.publications.with_kept_past()
            tables = [dataset for dataset in catalog.datasets.all() if dataset.id in with_past | again]
            unswept = {dataset.id for dataset in tables if _sweep(workspace, dataset, again=dataset.id in again)}
            # An early sweep leaves the files that a reader may still be at work on.
            unswept |= erased if is_late else again
    if is_due:
        catalog.candidates.remove_unheld(moment - PLAN_LIFETIME)
        workspace.lake.discard_candidates(catalog.candidates.stamp_ids(), workspace.settings.limits.build_seconds)
        stamps = {*catalog.candidates.stamp_ids(), *(dataset.stamp_id for dataset in catalog.datasets.all())}
        workspace.lake.derived.sweep(stamps, workspace.settings.limits.build_seconds)
    if is_due or not stored:
        catalog.facts.set(_LAST_SWEEP, _SWEEP.dump_json((moment, unswept)).decode())


def _sweep(workspace: Workspace, dataset: Dataset, *, again: bool) -> bool:
    """Returns whether anything expired."""
    catalog = workspace.catalog
    with catalog.lock_dataset(dataset.id):
        current = catalog.datasets.find(dataset.name)
        if current is None or current.published is None or current.id in catalog.reports.being_published():
            return False
        kept, expired = _expire(workspace, current)
        if expired and len(kept) == 1:
            # They may hold the rows that its last change removed.
            workspace.lake.derived.discard(current.name)
        if current.published.snapshot_id and (expired or again):
            location = workspace.lake.expire(current, _snapshots(kept)).metadata_location
            with catalog.transaction():
                published = catalog.datasets.get(current.id).published or current.published
                catalog.datasets.update(current, published=replace(published, metadata_location=location))
    return bool(expired)


def _expire(workspace: Workspace, dataset: Dataset) -> tuple[list[Publication], list[Publication]]:
    """Marks what expires in the catalog, which comes before any file goes. Returns those kept, and those expired."""
    catalog = workspace.catalog
    readable = catalog.publications.kept(dataset)
    if len(readable) < 2:
        return readable, []
    wanted = _within_size(workspace, dataset, by_age(readable, workspace.settings.lake, now()))
    with catalog.transaction():
        numbers = {p.number for p in wanted} | {tag.heads.get(dataset.id) for tag in catalog.tags.all()}
        expired = [p for p in readable if p.number not in numbers and not p.permanent]
        for publication in expired:
            catalog.publications.expire(publication)
    return [p for p in readable if p not in expired], expired


def _within_size(workspace: Workspace, dataset: Dataset, publications: list[Publication]) -> list[Publication]:
    """The newest that fit in `history_size` beside the head."""
    head, limit = dataset.published, workspace.settings.lake.history_bytes
    if head is None or not head.snapshot_id or not head.rows:
        return publications
    lake = workspace.lake
    files = lake.snapshot_files(dataset, head.snapshot_id)
    own = sum(files.values())
    # Listing every snapshot's files is worth it only where whole copies of the table would come near the limit.
    if 2 * own / head.rows * sum(p.published.rows or 0 for p in publications) <= limit:
        return publications
    listed, fitting = lake.snapshots(dataset), []
    for publication in reversed(publications):
        if publication.published.snapshot_id in listed:
            files = files | lake.snapshot_files(dataset, publication.published.snapshot_id)
        if sum(files.values()) - own > limit:
            break
        fitting.append(publication)
    return fitting[::-1]


def _snapshots(publications: Collection[Publication]) -> set[int]:
    return {p.published.snapshot_id for p in publications if p.published.snapshot_id}
