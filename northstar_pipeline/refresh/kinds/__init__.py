"""All that differs by a dataset's kind. A run with nothing to do loads these, so they import engines late."""

from northstar_pipeline.model.datasets import Dataset, Kind
from northstar_pipeline.refresh.kinds.base import DatasetKind
from northstar_pipeline.refresh.kinds.cleaning import CleaningKind
from northstar_pipeline.refresh.kinds.external import ExternalKind
from northstar_pipeline.refresh.kinds.load import LoadKind
from northstar_pipeline.refresh.kinds.nested import NestedKind
from northstar_pipeline.refresh.kinds.query import QueryKind
from northstar_pipeline.refresh.kinds.replica import ReplicaKind

KINDS: dict[Kind, DatasetKind] = {
    Kind.LOAD: LoadKind(),
    Kind.CLEANING: CleaningKind(),
    Kind.QUERY: QueryKind(),
    Kind.REPLICA: ReplicaKind(),
    Kind.EXTERNAL: ExternalKind(),
}
_NESTED = NestedKind()


def of(dataset: Dataset) -> DatasetKind:
    return _NESTED if dataset.kind is Kind.LOAD and dataset.refs else KINDS[dataset.kind]


def is_guarded(dataset: Dataset) -> bool:
    """Whether it has the guard's check. A load keeps its source as it is, and a view has no rows to compare."""
    return of(dataset).has_query and not dataset.view
