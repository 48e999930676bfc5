"""Finding datasets among many, and what a person needs at hand to write a query."""

from collections import Counter
from dataclasses import dataclass
from math import ceil

from northstar_pipeline.model.conversations import Alert, Session
from northstar_pipeline.model.datasets import Status
from northstar_pipeline.model.errors import Label, NotFoundError
from northstar_pipeline.model.names import DatasetName, Layer
from northstar_pipeline.model.tables import Column
from northstar_pipeline.refresh.alerts import Topic
from northstar_pipeline.service.caller import Caller
from northstar_pipeline.service.changes import sessions
from northstar_pipeline.service.changes.asking import readable
from northstar_pipeline.service.reading.datasets import Summary, list_datasets, summarize

PAGE_SIZE = 50
# As a status to filter by: any but ok.
BEHIND = "behind"


@dataclass(frozen=True)
class Filter:
    """A filter on datasets. An empty field passes all. Each word of `search` must be in the name, source or owner."""

    search: str = ""
    layer: str = ""
    source: str = ""
    status: str = ""
    warehouse: str = ""

    def passes(self, dataset: Summary) -> bool:
        text = f"{dataset.name} {dataset.source or ''} {dataset.owner or ''}".casefold()
        return (
            all(word in text for word in self.search.casefold().split())
            and self.layer in ("", dataset.layer)
            and self.source in ("", dataset.source)
            and self.warehouse in ("", dataset.warehouse)
            and (self.status in ("", dataset.status) or (self.status == BEHIND and dataset.status is not Status.OK))
        )


@dataclass(frozen=True)
class DatasetPage:
    """`first` is the position of the first of `datasets` among the `matching`. The last three ignore the filter."""

    datasets: list[Summary]
    number: int
    pages: int
    first: int
    matching: int
    statuses: Counter[Status]
    sources: list[str]
    warehouses: list[str]


@dataclass(frozen=True)
class Start:
    """What a session's new draft begins as: a query on the dataset that it builds on, in a layer that may read it."""

    layer: Layer
    sql: str


def dataset_page(caller: Caller, wanted: Filter, number: int = 1) -> DatasetPage:
    """In a constant number of catalog queries. A number past either end gives the page at that end."""
    everything = list_datasets(caller)
    matching = [dataset for dataset in everything if wanted.passes(dataset)]
    pages = max(1, ceil(len(matching) / PAGE_SIZE))
    number = min(max(number, 1), pages)
    start = (number - 1) * PAGE_SIZE
    return DatasetPage(
        matching[start : start + PAGE_SIZE],
        number,
        pages,
        start + 1,
        len(matching),
        Counter(dataset.status for dataset in everything),
        sorted({dataset.source for dataset in everything if dataset.source}),
        sorted({dataset.warehouse for dataset in everything}),
    )


def readable_tables(caller: Caller, warehouse: str) -> dict[str, tuple[Column, ...]]:
    """What a query in the warehouse can read, by the name that it would use. Raw comes last."""
    tables = readable(caller.visibility(), warehouse)
    return {str(ref): tables[ref].columns for ref in sorted(tables, key=lambda ref: (ref.schema == Layer.RAW, ref))}


def starting_draft(caller: Caller, session: Session) -> Start:
    view = caller.visibility()
    focus = view.graph.by_id.get(session.focus or 0)
    if focus is None or not view.sees(focus):
        return Start(Layer.RESULTS, "")
    return Start(
        Layer.PROCESSED if focus.name.layer is Layer.RAW else Layer.RESULTS, f"SELECT *\nFROM {focus.name.ref}"
    )


def applied_from(caller: Caller, session: Session) -> list[Summary]:
    view = caller.visibility()
    return summarize(view, [dataset for dataset in view.datasets() if dataset.session_id == session.id])


def session_of(caller: Caller, name: str) -> Session | None:
    """The session that the dataset was prepared in, if the caller may open it."""
    session_id = caller.visibility().find(name).session_id
    try:
        return sessions.find(caller, session_id) if session_id else None
    except NotFoundError:
        return None


def is_repairable(name: str, label: Label) -> bool:
    """Whether another query could put this kind of trouble right, so that a repair is worth offering."""
    return label in (Label.UPSTREAM_CHANGE, Label.SQL_ERROR) and DatasetName.parse(name).layer is not Layer.RAW


def calls_for_repair(alert: Alert) -> bool:
    """Whether the alert is about the query. For a held change, a repair would propose the query as it stands."""
    if alert.topic.partition(":")[0] in (Topic.JOIN, Topic.COPY):
        return True
    return is_repairable(alert.dataset.rpartition(":")[2], alert.label) and not alert.message.startswith("Held: ")
