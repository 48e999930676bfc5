"""A table in a user's warehouse that someone else refreshes."""

from northstar_pipeline.model.datasets import Dataset, Failure, Published, Stamp, Status
from northstar_pipeline.model.errors import Label
from northstar_pipeline.model.hashing import hash_of
from northstar_pipeline.model.names import Target
from northstar_pipeline.model.remedies import Remedy
from northstar_pipeline.refresh.kinds.base import DatasetKind
from northstar_pipeline.refresh.schema_changes import schema_changes
from northstar_pipeline.refresh.status import mark_behind, mark_ok
from northstar_pipeline.warehouses.protocol import RemoteWarehouse
from northstar_pipeline.workspace.workspace import Workspace


class ExternalKind(DatasetKind):
    caption = "External table"
    is_built = False
    brings_change = True

    def description(self, dataset: Dataset) -> str:
        return f"A table in {dataset.name.warehouse} that someone else refreshes."

    def observe(self, workspace: Workspace, dataset: Dataset, run_id: str | None = None) -> Dataset:
        return observe(workspace, dataset, run_id)

    def drop_warning(self, dataset: Dataset) -> str:
        return f"{dataset.target} itself is left as it is."

    def drop(self, workspace: Workspace, dataset: Dataset) -> None:
        """The table is not Northstar's to delete."""


def look_at(warehouse: RemoteWarehouse, target: Target) -> Published | None:
    """The stamp changes with the columns, or when another table takes the name, so that its views are made again."""
    columns = warehouse.inspect(target)
    if columns is None:
        return None
    facts = (str(target), warehouse.identity(target), [(column.name, column.type) for column in columns])
    return Published(Stamp(hash_of(facts)[:32]), columns, None)


def observe(workspace: Workspace, external: Dataset, run_id: str | None = None) -> Dataset:
    assert external.target is not None
    published = look_at(workspace.remote(external.name.warehouse), external.target)
    if published is None:
        message = (
            f"{external.target} is no longer in {external.name.warehouse}, or the account cannot see it. "
            "Bring it back, or run " + Remedy.DROP(external.name) + "."
        )
        return mark_behind(workspace, external, Status.OUTDATED, Failure(Label.DEPENDENCY, message))
    if published != external.published:
        with workspace.catalog.transaction():
            workspace.catalog.builds.add_schema_changes(external, schema_changes(external, published, run_id))
            external = workspace.catalog.datasets.update(external, published=published)
    return mark_ok(workspace, external)
