"""A dataset's publications, and how any two of them differ."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from datetime import datetime
from typing import TYPE_CHECKING

from northstar_pipeline.access.visibility import Visibility
from northstar_pipeline.model.candidates import EXAMPLE_ROWS, Examples, SavedCandidate
from northstar_pipeline.model.changes import ChangeSummary, Verdict
from northstar_pipeline.model.datasets import Dataset, Published
from northstar_pipeline.model.errors import DependencyError, NotFoundError
from northstar_pipeline.model.inputs import Input
from northstar_pipeline.model.names import LAKE, Layer, Ref
from northstar_pipeline.model.publications import Publication
from northstar_pipeline.model.remedies import Remedy
from northstar_pipeline.refresh.keys import known_keys
from northstar_pipeline.service.caller import Caller
from northstar_pipeline.service.reading.causes import Cause, causes_between
from northstar_pipeline.service.reading.past import Past, as_published, past_rights, why_unreadable

if TYPE_CHECKING:
    from northstar_pipeline.changes.compare import Change


@dataclass(frozen=True)
class PublicationInfo:
    """A publication as the caller sees it. The counts are None for a view, or if they are unmeasured or hidden."""

    number: int
    at: datetime
    version: int | None
    rows: int | None
    added: int | None
    removed: int | None
    changed: int | None
    current: bool
    readable: bool
    restores: int | None
    accepted: bool
    tags: tuple[str, ...]
    # The sum of each column of numbers, where the caller may read the rows.
    totals: dict[str, str]


@dataclass(frozen=True)
class PublicationHistory:
    """A dataset's publications. The sizes are of a lake table's files: the head's, and those only its past holds."""

    name: str
    publications: list[PublicationInfo]
    head_bytes: int | None = None
    history_bytes: int | None = None


@dataclass(frozen=True)
class Difference:
    """Two states compared. `before` is None for a first publication, `after` for a held candidate with `verdicts`."""

    name: str
    before: int | None
    after: int | None
    change: ChangeSummary
    examples: Examples
    causes: tuple[Cause, ...]
    verdicts: tuple[Verdict, ...] = ()


def history(caller: Caller, name: str) -> PublicationHistory:
    view = caller.visibility()
    dataset = view.find(name)
    rights, tags = past_rights(caller, view), caller.catalog.tags.all()
    is_stored = dataset.published and dataset.published.snapshot_id
    # A table whose files were lost is built anew, without its earlier snapshots.
    snapshots = {None, *(caller.workspace.lake.snapshots(dataset) if is_stored else ())}
    publications = caller.catalog.publications.of(dataset)
    # Even a count tells how many rows a filter hides.
    closed = {found.number for found in publications if not rights.may_read_rows(dataset, found)}

    def info(found: Publication) -> PublicationInfo:
        may_read = found.number not in closed and not rights.excluded(dataset, found)
        sums = found.change.columns if found.change and may_read else ()
        change = found.change if closed.isdisjoint({found.number, found.number - 1}) else None
        is_current, is_kept = found.until is None, found.kept and found.published.snapshot_id in snapshots
        return PublicationInfo(
            found.number,
            found.at,
            found.version,
            None if found.number in closed else found.published.rows,
            added=change.added if change else None,
            removed=change.removed if change else None,
            changed=change.changed if change else None,
            current=is_current,
            readable=is_current or (may_read and is_kept and dataset.name.warehouse == LAKE),
            restores=found.restores,
            accepted=bool(found.accepted),
            tags=tuple(tag.label for tag in tags if tag.heads.get(dataset.id) == found.number),
            totals={column.column: column.sum_after for column in sums if column.sum_after is not None},
        )

    sizes = caller.workspace.lake.disk_use(dataset) if is_stored else (None, None)
    return PublicationHistory(view.name(dataset), [info(found) for found in publications], *sizes)


def diff(caller: Caller, name: str, before: str | None = None, after: str | None = None) -> Difference:
    """Compare two publications, each named by number, time, date or tag. By default they are the last two."""
    view = caller.visibility()
    dataset, old, new = _ends(caller, view, name, before, after)
    rights, ends = past_rights(caller, view), [end for end in (old, new) if end]
    causes = causes_between(caller, view, dataset, old, new)
    numbers = (old.number if old else None, new.number)
    is_one_step = new.number == (numbers[0] or 0) + 1
    is_gone = any(why_unreadable(rights, dataset, end) for end in ends)
    # The summary of each step outlives its rows.
    if is_gone and is_one_step and new.change and all(rights.may_read(dataset, end) for end in ends):
        return Difference(view.name(dataset), *numbers, new.change, {}, causes)
    with _compare_publications(caller, view, dataset, old, new) as change:
        return Difference(view.name(dataset), *numbers, change.summary, change.examples(EXAMPLE_ROWS), causes)


def diff_held(caller: Caller, name: str) -> Difference:
    """The candidate that the guard holds, against the head. A raw table stands for its cleaned one."""
    view = caller.visibility()
    dataset, head, held = _held(caller, view, name)
    inputs = caller.catalog.publications.numbers(held.published.stamp.inputs.values())
    would_be = replace(head, number=head.number + 1, inputs=inputs, version=held.published.stamp.version)
    summary, examples = held.assessment.change, held.assessment.examples
    if held.published.candidate:
        with _compare(caller, view, dataset, dataset.published, held.published) as change:
            summary, examples = change.summary, change.examples(EXAMPLE_ROWS)
    assert summary is not None
    causes = causes_between(caller, view, dataset, head, would_be)
    verdicts = held.assessment.verdicts if view.sees_through(dataset) else ()
    return Difference(view.name(dataset), head.number, None, summary, examples, causes, verdicts)


def open_change(caller: Caller, name: str, before: str | None, after: str | None) -> "AbstractContextManager[Change]":
    """Open the change that `diff` sums up, so that all of its rows can be read."""
    view = caller.visibility()
    return _compare_publications(caller, view, *_ends(caller, view, name, before, after))


def open_held(caller: Caller, name: str) -> "AbstractContextManager[Change]":
    """Open the change that `diff_held` sums up."""
    view = caller.visibility()
    dataset, _, held = _held(caller, view, name)
    if not held.published.candidate:
        raise DependencyError("Only the summary of the held change is kept. See " + Remedy.SEE_HELD(name) + ".")
    return _compare(caller, view, dataset, dataset.published, held.published)


def _ends(
    caller: Caller, view: Visibility, name: str, before: str | None, after: str | None
) -> tuple[Dataset, Publication | None, Publication]:
    dataset = view.find(name)
    _refuse_view(dataset)
    new = _publication(caller, view, dataset, after)
    if before is None:
        return dataset, caller.catalog.publications.find(dataset, new.number - 1), new
    return dataset, _publication(caller, view, dataset, before), new


def _held(caller: Caller, view: Visibility, name: str) -> tuple[Dataset, Publication, SavedCandidate]:
    named = view.find(name)
    cleaned = [d for d in view.graph.dependents(named) if d.source and d.name.layer is Layer.PROCESSED and view.sees(d)]
    for dataset in (named, *cleaned):
        head, held = caller.catalog.publications.head(dataset), caller.catalog.candidates.held(dataset)
        if head and held and held.assessment.change:
            return dataset, head, held
    _refuse_view(named)
    raise NotFoundError(
        f"No change to {named.name} is held. " + Remedy.LIST_DATASETS() + " shows the datasets that are behind."
    )


def _refuse_view(dataset: Dataset) -> None:
    if dataset.view:
        raise DependencyError(f"{dataset.name} is a view, and holds no rows. Compare the tables that it reads.")


def _publication(caller: Caller, view: Visibility, dataset: Dataset, which: str | None) -> Publication:
    publications = caller.catalog.publications
    if which is None:
        if head := publications.head(dataset):
            return head
        raise DependencyError(f"{dataset.name} has no publication yet. " + Remedy.SHOW(dataset.name) + " says why.")
    if which.isascii() and which.isdecimal() and len(which) < 8:
        return publications.get(dataset, int(which))
    return Past.at(caller, view, which).publication(dataset)


def _compare_publications(
    caller: Caller, view: Visibility, dataset: Dataset, old: Publication | None, new: Publication
) -> "AbstractContextManager[Change]":
    rights = past_rights(caller, view)
    if reason := next(filter(None, (why_unreadable(rights, dataset, end) for end in (old, new) if end)), None):
        raise DependencyError(reason)
    earlier = as_published(dataset, old).published if old else None
    return _compare(caller, view, dataset, earlier, as_published(dataset, new).published)


@contextmanager
def _compare(
    caller: Caller, view: Visibility, dataset: Dataset, before: Published | None, after: Published | None
) -> "Iterator[Change]":
    from northstar_pipeline.changes.compare import Side, compare

    states = {Ref(Layer.RESULTS.value, word): state for word, state in (("before", before), ("after", after))}
    inputs = [Input(ref, replace(dataset, published=state)) for ref, state in states.items() if state]
    old, new = (Side(ref.sql(), s.columns, s.rows or 0) if s else Side("", (), 0) for ref, s in states.items())
    with caller.workspace.lake.connect(inputs) as connection:
        yield compare(connection, old, new, known_keys(caller.catalog, dataset, view.graph.inputs(dataset)))
