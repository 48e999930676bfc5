"""The workspace as one user may see and change it. Every use case asks here, and nowhere else."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime
from difflib import get_close_matches

from northstar_pipeline.access.teams import Teams
from northstar_pipeline.catalog.catalog import Catalog
from northstar_pipeline.model.datasets import Dataset, Failure, Kind, Version
from northstar_pipeline.model.errors import (
    NorthstarError,
    NotFoundError,
    PermissionDeniedError,
    PlatformError,
    SettingsError,
    SqlError,
)
from northstar_pipeline.model.names import DatasetName
from northstar_pipeline.model.people import Role, User
from northstar_pipeline.model.remedies import Remedy
from northstar_pipeline.model.rules import AlertRule, RuleKind

HIDDEN_CAUSE = "The cause lies in data that you cannot see. An admin can tell you more."


def require_editor(user: User) -> None:
    if user.role is Role.VIEWER:
        raise PermissionDeniedError(
            f"{user.name} is a viewer, and viewers only read. Ask an admin for the editor role."
        )


def require_admin(user: User, what: str) -> None:
    if not user.is_admin:
        raise PermissionDeniedError(f"Only admins {what}. Ask an admin.")


# By the id of each dataset that a user sees: the versions of the queries that may hide a part of its sources from them.
Rights = dict[int, list[int]]


class Visibility:
    """Read once, in a constant number of queries."""

    def __init__(self, catalog: Catalog, user: User, project: str) -> None:
        self.user = user
        self.project = project
        self.graph = catalog.graph()
        self._versions = catalog.versions
        self._histories: dict[int, list[Version]] = {}
        stored = catalog.grants.all()
        self.teams = Teams(self.graph, stored)
        if stored:
            # The rule holds for every reader, even if a change is committed between the two reads above.
            self.teams.narrow()
        self.grants = self.teams.all()

    def sees(self, dataset: Dataset) -> bool:
        return self.user.is_admin or not self.user.teams.isdisjoint(self.teams.of(dataset))

    def sees_id(self, dataset_id: int) -> bool:
        """What has been dropped is for admins alone."""
        dataset = self.graph.by_id.get(dataset_id)
        return self.sees(dataset) if dataset else self.user.is_admin

    def sees_inputs(self, dataset: Dataset) -> bool:
        """A query, its errors and its change report all tell of its inputs."""
        sources = self.graph.inputs(dataset)
        return all(map(self.sees, sources)) and (len(sources) == len(dataset.refs) or not self._by_exception(dataset))

    def sees_through(self, dataset: Dataset) -> bool:
        """Whether the user sees all that the dataset's errors may tell of: its inputs, and what its rules read."""
        return self._sees_sources(dataset) and all(self.sees_rule(dataset, rule) for rule in dataset.rules)

    def sees_rule(self, dataset: Dataset, rule: AlertRule) -> bool:
        """A rule's text and its verdict tell of the other tables that it reads."""
        others = (table for table in self.graph.rule_tables(dataset, [rule]) if table.id != dataset.id)
        return all(self.sees(table) and (not table.view or self._sees_sources(table)) for table in others)

    def with_rules_as_seen(self, dataset: Dataset) -> Dataset:
        """The dataset for showing. A hidden rule keeps its place, since rules are removed by number."""
        rules = (r if self.sees_rule(dataset, r) else AlertRule.hidden(blocking=r.blocking) for r in dataset.rules)
        return replace(dataset, rules=tuple(rules))

    def sees_check(self, dataset: Dataset, check: str) -> bool:
        """A rule's label names its tables, also in the report of a build from before it was removed."""
        return self.sees_rule(dataset, AlertRule(RuleKind.QUERY, query=check))

    def _sees_sources(self, dataset: Dataset) -> bool:
        """Whether the user sees its inputs, and those of the views among them, which its errors may tell of."""
        views = (source for source in self.graph.inputs(dataset) if source.view)
        return self.user.is_admin or (self.sees_inputs(dataset) and all(map(self._sees_sources, views)))

    def sees_version(self, dataset: Dataset, version: Version) -> bool:
        """Whether the user sees all that a version reads. Only its author counts as seeing an input that is gone."""
        refs = version.definition.refs
        if self.user.is_admin or set(refs) <= set(dataset.refs):
            return self.sees_inputs(dataset)
        sources = (self.graph.resolve(dataset, ref) for ref in refs)
        return all(self.sees(source) if source else version.author == self.user.name for source in sources)

    def sees_event(self, dataset: Dataset, at: datetime) -> bool:
        """Whether the user may see a build or an alert, which tells of what the version of its time read."""
        if self.user.is_admin or not self.sees_through(dataset):
            return self.user.is_admin
        if dataset.id not in self._histories:
            self._histories[dataset.id] = self._versions.of(dataset) if (dataset.head or 0) > 1 else []
        earlier = [version for version in self._histories[dataset.id] if version.created_at <= at]
        return not earlier or self.sees_version(dataset, earlier[-1])

    def rights(self) -> Rights:
        """Return what the user sees now, to keep beside rows that are stored for them."""
        return {dataset.id: self._masking_versions(dataset) for dataset in self.graph if self.sees(dataset)}

    def still_has(self, earlier: Rights) -> bool:
        """Return whether nothing has been revoked since, or edited in a way that may hide something from the user."""
        present = self.rights()
        return all(present.get(id_) in ([], versions) for id_, versions in earlier.items() if id_ in self.graph.by_id)

    def _masking_versions(self, dataset: Dataset) -> list[int]:
        if self.user.is_admin or self.sees_inputs(dataset):
            return []
        return [table.head or 0 for table in sorted((dataset, *self.graph.ancestors(dataset)), key=lambda t: t.id)]

    @contextmanager
    def guarding(self, sources: Iterable[Dataset]) -> Iterator[None]:
        """Around a query on `sources`. An engine's error may quote any row that a view is computed from."""
        try:
            yield
        except (PlatformError, SettingsError):
            raise
        except NorthstarError:
            if views := self.names([source for source in sources if source.view and not self.sees_through(source)]):
                raise SqlError(
                    f"The query failed. The error is withheld, because {views[0]} is a view of data that you cannot "
                    "see. Check the query against " + Remedy.SHOW(views[0]) + ", or ask an admin to run it."
                ) from None
            raise

    def datasets(self) -> list[Dataset]:
        """Those of the project that the user sees."""
        return [dataset for dataset in self.graph if dataset.name.project == self.project and self.sees(dataset)]

    def names(self, datasets: list[Dataset]) -> tuple[str, ...]:
        return tuple(self.name(dataset) for dataset in datasets if self.sees(dataset))

    def name(self, dataset: Dataset) -> str:
        return dataset.name.seen_from(self.project)

    def lookup(self, name: DatasetName) -> Dataset | None:
        dataset = self.graph.by_name.get(name)
        return dataset if dataset and self.sees(dataset) else None

    def find(self, text: str) -> Dataset:
        """A dataset that the user may not see gives the same error as one that does not exist."""
        name = DatasetName.parse(text, self.project)
        if dataset := self.lookup(name):
            return dataset
        raise NotFoundError(self.missing(str(name)))

    def find_to_change(self, text: str) -> Dataset:
        dataset = self.find(text)
        self.require_change(dataset)
        return dataset

    def may_change(self, dataset: Dataset) -> bool:
        return self.user.role is not Role.VIEWER and (dataset.kind is not Kind.CLEANING or self.sees_inputs(dataset))

    def require_change(self, dataset: Dataset) -> None:
        require_editor(self.user)
        if not self.may_change(dataset):
            raise PermissionDeniedError(f"Changing {dataset.name} needs the right to see its raw table. Ask an admin.")

    def missing(self, name: str) -> str:
        close = get_close_matches(name, [str(dataset.name) for dataset in self.datasets()], n=1, cutoff=0.85)
        return f"There is no dataset {name}. " + (
            f"Did you mean {close[0]}?" if close else "See " + Remedy.LIST_DATASETS() + "."
        )

    def failure(self, dataset: Dataset) -> Failure | None:
        """Why it is behind, without a word of what the user may not see."""
        failure = dataset.failure
        if failure is None or (self.sees_through(dataset) and (failure.cause is None or self.sees_id(failure.cause))):
            return failure
        return Failure(failure.label, HIDDEN_CAUSE, held=failure.held)

    def _by_exception(self, dataset: Dataset) -> bool:
        """Whether the user sees it only because an admin went past inputs that they do not see."""
        own = [grant for grant in self.teams.grants(dataset) if grant.team in self.user.teams]
        return bool(own) and not any(all(map(self.sees_id, grant.past)) for grant in own)
