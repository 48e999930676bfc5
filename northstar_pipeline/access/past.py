"""Who may read a dataset's earlier publications. The past is as private as the present."""

from collections.abc import Callable, Iterator
from functools import partial

from northstar_pipeline.access.visibility import Visibility
from northstar_pipeline.catalog.catalog import Catalog
from northstar_pipeline.model.datasets import Dataset, Origin, Version
from northstar_pipeline.model.publications import Publication
from northstar_pipeline.model.traversal import reachable

_Sees = Callable[[Dataset], bool]
_ExcludedAtSource = Callable[[Dataset, Publication], set[str]]


class PastRights:
    """A user's rights to the past. An edit may have masked a column or filtered rows, here or anywhere upstream.

    So rows that an earlier query made are only for those who see that query's inputs, and could make them again.
    A column that the settings now exclude is for nobody.
    """

    def __init__(self, catalog: Catalog, view: Visibility, excluded_at_source: _ExcludedAtSource) -> None:
        self._catalog = catalog
        self._view = view
        self._excluded_at_source = excluded_at_source
        self._versions: dict[int, list[Version]] = {}
        self._excluded: dict[tuple[int, int], set[str]] = {}

    def may_read(self, dataset: Dataset, publication: Publication) -> bool:
        """Whether a user who sees the dataset itself, or a view of it, may read all of the publication."""
        return self.may_read_rows(dataset, publication) and not self.excluded(dataset, publication)

    def may_read_rows(self, dataset: Dataset, publication: Publication) -> bool:
        """The same, apart from its `excluded` columns."""
        return self._view.user.is_admin or self._is_open(dataset, publication, self._view.sees)

    def excluded(self, dataset: Dataset, publication: Publication) -> set[str]:
        """The publication's columns that `exclude_columns` names or has erased, or were made from one."""
        key = dataset.id, publication.number
        if key not in self._excluded:
            found = set() if publication.until is None else self._find_excluded(dataset, publication)
            self._excluded[key] = found | publication.published.erased
        return self._excluded[key]

    def _find_excluded(self, dataset: Dataset, publication: Publication) -> set[str]:
        if dataset.source_key:
            return self._excluded_at_source(dataset, publication)
        upstream = {source.id: self.excluded(source, made) for source, made in self._inputs(publication)}
        if not any(upstream.values()) or publication.version is None:
            return set().union(*upstream.values())
        definition = self._version(dataset, publication).definition
        read = {
            (str(ref), column)
            for ref in definition.refs
            for source in [self._view.graph.resolve(dataset, ref)]
            for column in definition.reads[str(ref)]
            if source is None or column in upstream.get(source.id, ())
        }
        if definition.cleaning:
            return {column for column, sources in definition.lineage.items() if read.intersection(sources)}
        # Any other query may have chosen or grouped its rows by that column.
        return {column.name for column in publication.published.columns} if read else set()

    def may_republish(self, dataset: Dataset, publication: Publication) -> bool:
        """Whether every team that sees the dataset may read it, and no mask would be undone."""
        teams = self._view.teams
        is_masked = any(self._masks_more(*made) for made in self._lineage(dataset, publication))
        return not is_masked and all(
            self._is_open(dataset, publication, partial(self._team_sees, team)) for team in teams.of(dataset)
        )

    def closed_rollback(self, dataset: Dataset, team: str) -> Dataset | None:
        """A table, this one or one upstream, that is rolled back to rows which the team may not read."""
        publications = self._catalog.publications
        for table in (dataset, *self._view.graph.ancestors(dataset)):
            head = publications.head(table)
            restored = publications.get(table, head.restores) if head and head.restores else None
            if restored and not self._is_open(table, restored, partial(self._team_sees, team)):
                return table
        return None

    def origins(self, dataset: Dataset, publication: Publication) -> frozenset[int]:
        """The ids of the datasets whose earlier publications it was made from."""
        return frozenset(id_ for _, made in self._lineage(dataset, publication) for id_ in made.inputs)

    def _team_sees(self, team: str, dataset: Dataset) -> bool:
        return team in self._view.teams.of(dataset)

    def _is_open(self, dataset: Dataset, publication: Publication, sees: _Sees) -> bool:
        by_id = self._view.graph.by_id
        return all(
            self._sees_inputs(table, made, sees)
            for table, made in self._lineage(dataset, publication)
            if self._was_edited_since(table, made) or not made.inputs.keys() <= by_id.keys()
        )

    def _lineage(self, dataset: Dataset, publication: Publication) -> list[tuple[Dataset, Publication]]:
        """The publication and all that it was made from. Today's heads are the present, and are left out."""
        found = reachable(
            [(dataset, publication)],
            lambda pair: self._inputs(pair[1]) if pair[1].until else [],
            lambda pair: (pair[0].id, pair[1].number),
        )
        return [(table, made) for table, made in found if made.until]

    def _inputs(self, publication: Publication) -> Iterator[tuple[Dataset, Publication]]:
        for source_id, number in publication.inputs.items():
            source = self._view.graph.by_id.get(source_id)
            if source and (earlier := self._catalog.publications.find(source, number)):
                yield source, earlier

    def _sees_inputs(self, dataset: Dataset, publication: Publication, sees: _Sees) -> bool:
        """Whether the user sees all that a publication was made from. Nobody sees an input that was dropped."""
        graph = self._view.graph
        refs = self._version(dataset, publication).definition.refs if publication.version else dataset.refs
        sources = [*(graph.resolve(dataset, ref) for ref in refs), *map(graph.by_id.get, publication.inputs)]
        return all(source and sees(source) for source in sources)

    def _was_edited_since(self, dataset: Dataset, publication: Publication) -> bool:
        """A version that the rules wrote hides nothing but the `excluded` columns."""
        later = [version for version in self._history(dataset) if version.number > (publication.version or 0)]
        return any(v.definition.origin is not Origin.RULES for v in later) or self._masks_more(dataset, publication)

    def _masks_more(self, dataset: Dataset, publication: Publication) -> bool:
        if publication.version is None:
            return False
        waived = set(self._history(dataset)[-1].definition.waivers)
        return not waived <= set(self._version(dataset, publication).definition.waivers)

    def _version(self, dataset: Dataset, publication: Publication) -> Version:
        return next(version for version in self._history(dataset) if version.number == publication.version)

    def _history(self, dataset: Dataset) -> list[Version]:
        if dataset.id not in self._versions:
            self._versions[dataset.id] = self._catalog.versions.of(dataset)
        return self._versions[dataset.id]
