"""Reading tables as they were at a time, on a date, or at a tag."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, date, datetime, time, timedelta
from functools import partial

from northstar_pipeline.access.past import PastRights
from northstar_pipeline.access.visibility import Visibility
from northstar_pipeline.model.datasets import Dataset
from northstar_pipeline.model.errors import DependencyError, NotFoundError
from northstar_pipeline.model.inputs import Input
from northstar_pipeline.model.names import LAKE, Ref
from northstar_pipeline.model.publications import Publication, Tag
from northstar_pipeline.model.remedies import Remedy
from northstar_pipeline.model.sqltext import quote_name
from northstar_pipeline.refresh.exclusions import excluded_at_source
from northstar_pipeline.service.caller import Caller
from northstar_pipeline.service.reading.states import Present

_PRINTED = {"%Y-%m-%d %H:%M UTC": timedelta(minutes=1), "%Y-%m-%d %H:%M:%S UTC": timedelta(seconds=1)}
_EXCLUDED = "holds data that `exclude_columns` now leaves out"


def parse_moment(text: str) -> datetime | None:
    """A date stands for its end, and a time with no zone is in UTC. None if the text is neither.

    A time as Northstar prints it, with ` UTC`, stands for the end of its minute or second, since it was cut short.
    """
    for layout, unit in _PRINTED.items():
        with suppress(ValueError, OverflowError):
            return datetime.strptime(text, layout).replace(tzinfo=UTC) + unit - timedelta.resolution
    text = text.removesuffix(" UTC")
    with suppress(ValueError):
        return datetime.combine(date.fromisoformat(text), time.max, UTC)
    with suppress(ValueError, OverflowError):
        moment = datetime.fromisoformat(text)
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    return None


def past_rights(caller: Caller, view: Visibility) -> PastRights:
    return PastRights(caller.catalog, view, partial(excluded_at_source, caller.workspace.settings, view.graph))


def why_unreadable(rights: PastRights, dataset: Dataset, publication: Publication) -> str | None:
    name, number = dataset.name, publication.number
    if name.warehouse != LAKE:
        return _in_a_warehouse(dataset)
    if not rights.may_read_rows(dataset, publication):
        return (
            f"Publication {number} of {name} was made before an edit that may hide something from you. "
            "Choose a later one, or ask an admin."
        )
    if rights.excluded(dataset, publication):
        return f"Publication {number} of {name} {_EXCLUDED}. Choose a later one."
    if not publication.kept or dataset.published is None:
        return f"The rows of publication {number} of {name} are no longer kept. See " + Remedy.HISTORY(name) + "."
    return None


def _in_a_warehouse(dataset: Dataset) -> str:
    return (
        f"{dataset.name} is in the warehouse {dataset.name.warehouse}, where each build replaces the table, so its "
        "past rows are not kept. " + Remedy.HISTORY(dataset.name) + " has the summaries."
    )


def as_published(dataset: Dataset, publication: Publication) -> Dataset:
    """The dataset pinned to an earlier snapshot, which the head's metadata file lists."""
    assert dataset.published is not None
    location = dataset.published.metadata_location
    return replace(dataset, published=replace(publication.published, metadata_location=location))


@dataclass(frozen=True)
class Past(Present):
    """All tables at one moment."""

    moment: datetime | Tag
    # The tables that the query names.
    _named: list[Dataset] = field(default_factory=list)

    @classmethod
    def at(cls, caller: Caller, view: Visibility, when: str) -> "Past":
        if moment := caller.catalog.tags.find(when) or parse_moment(when):
            return cls(caller, view, moment)
        raise NotFoundError(
            f"{when!r} is no time, date or tag. Write it like 2025-03-31 or 2025-03-31T17:00+02:00, "
            "or see " + Remedy.TAGS() + "."
        )

    def find(self, warehouse: str, ref: Ref) -> Dataset:
        self._named.append(super().find(warehouse, ref))
        return self._named[-1]

    def publication(self, dataset: Dataset) -> Publication:
        publications, moment = self.caller.catalog.publications, self.moment
        if isinstance(moment, Tag):
            found = publications.find(dataset, moment.heads.get(dataset.id, 0))
        else:
            found = publications.at(dataset, moment)
        if found is None:
            raise NotFoundError(f"{self._name(dataset)} had no data {self._when}. {self._nearest(dataset)}")
        return found

    def input(self, dataset: Dataset, ref: Ref) -> Input:
        """Return a dataset as it was. A view has its query of then, over its inputs when it last agreed with them."""
        catalog, rights = self.caller.catalog, past_rights(self.caller, self.view)
        if dataset.name.warehouse != LAKE:
            raise DependencyError(_in_a_warehouse(dataset))
        publication = self.publication(dataset)
        if not rights.may_read_rows(dataset, publication):
            raise DependencyError(
                f"{self._name(dataset)} was edited after that moment, in a way that may hide something from you. "
                "Choose a later moment, or ask an admin."
            )
        if dataset.view:
            definition = catalog.versions.get(dataset, publication.version).definition
            sources = {own: self.view.graph.resolve(dataset, own) for own in definition.refs}
            then = replace(self, moment=publication.at) if self.is_behind(dataset) else self
            inputs = tuple(then.input(source, own) for own, source in sources.items() if source)
            if len(inputs) < len(sources):
                raise DependencyError(f"{self._name(dataset)} is a view, and what it read {self._when} is gone.")
            return Input(ref, replace(dataset, published=publication.published), definition.sql, inputs)
        if not publication.kept or dataset.published is None:
            raise NotFoundError(
                f"The rows that {self._name(dataset)} had {self._when} are no longer kept. {self._nearest(dataset)}"
            )
        table = Input(ref, as_published(dataset, publication))
        if not (excluded := rights.excluded(dataset, publication)):
            return table
        if shown := [quote_name(column.name) for column in table.dataset.columns if column.name not in excluded]:
            return replace(table, sql=f"SELECT {', '.join(shown)} FROM {ref.sql()}", inputs=(table,))
        raise DependencyError(f"What {self._name(dataset)} had {self._when} {_EXCLUDED}. Choose a later moment.")

    def is_behind(self, dataset: Dataset) -> bool:
        """Whether it disagrees with its inputs of that moment, as after a failure, or where two runs overlapped."""
        publication, publications = self.publication(dataset), self.caller.catalog.publications
        made_from = publications.numbers(publication.published.stamp.inputs.values())
        sources = [source for source in self.view.graph.inputs(dataset) if source.id in made_from]
        return any(
            not publication.inputs.get(s.id, 0) <= self.publication(s).number <= made_from[s.id] or self.is_behind(s)
            for s in sources
        )

    @property
    def _when(self) -> str:
        moment = self.moment
        return f"at the tag {moment.label}" if isinstance(moment, Tag) else f"at {moment.isoformat('T', 'seconds')}"

    def _name(self, dataset: Dataset) -> str:
        return self.view.name(dataset) if self.view.sees(dataset) else "The input of a view"

    def _nearest(self, dataset: Dataset) -> str:
        """Names the nearest moment at which all of the query's tables are kept."""
        wanted = self.moment.at if isinstance(self.moment, Tag) else self.moment
        if not self.view.sees(dataset):
            return "Choose a later moment."
        publications, tables = self.caller.catalog.publications, self._with_inputs_of_views([dataset, *self._named])
        kept = [found for table in tables for found in publications.kept(table)]

        def distance(found: Publication) -> timedelta:
            return min(abs(end - wanted) for end in (found.at, found.until or found.at))

        for moment in (found.at for found in sorted(kept, key=distance)):
            if all((found := publications.at(table, moment)) and found.kept for table in tables):
                return f"The nearest moment that is kept is {moment.isoformat()}."
        return "Choose a later moment."

    def _with_inputs_of_views(self, datasets: list[Dataset]) -> list[Dataset]:
        below = [source for found in datasets if found.view for source in self.view.graph.inputs(found)]
        found = [*datasets, *(self._with_inputs_of_views(below) if below else ())]
        return list({dataset.id: dataset for dataset in found}.values())


def state_at(caller: Caller, view: Visibility, when: str | None) -> Present:
    return Present(caller, view) if when is None else Past.at(caller, view, when)
