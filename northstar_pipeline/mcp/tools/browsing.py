"""Finding out what there is."""

from dataclasses import replace
from typing import Annotated, Literal

from pydantic import Field

from northstar_pipeline.mcp.arguments import Limit, Name, Offset
from northstar_pipeline.mcp.caps import PAGE_BYTES, page
from northstar_pipeline.model.errors import NotFoundError, PermissionDeniedError
from northstar_pipeline.model.names import LAKE, SHARED
from northstar_pipeline.service import documents
from northstar_pipeline.service.admin import sharing
from northstar_pipeline.service.caller import Caller
from northstar_pipeline.service.documents import Document, plain
from northstar_pipeline.service.reading import conversations, datasets, lineage
from northstar_pipeline.warehouses.registry import dialect_of

_LISTED = ("name", "description", "warehouse", "kind", "view", "status", "error", "rows", "version", "refreshed_at")
_NOT_DESCRIBED = ("columns", "profile", "builds", "checks", "metadata_location")
# A character takes up to six bytes in JSON.
_SQL_CHARACTERS = PAGE_BYTES // 6

_Only = Annotated[str | None, Field(description="Only those of this dataset.")]


def describe_workspace(caller: Caller) -> Document:
    """Say whose rights you have, and list the projects, and the warehouses with their SQL dialects.

    A viewer only reads. An editor also creates and changes datasets.
    """
    remotes = [{"name": name, "dialect": dialect_of(w.url)} for name, w in caller.workspace.settings.warehouses.items()]
    return {
        "user": {"name": caller.user.name, "role": caller.user.role, "teams": sorted(caller.user.teams)},
        "project": caller.project,
        "projects": sharing.list_projects(caller),
        "warehouses": [{"name": LAKE, "dialect": "duckdb"}, *remotes],
    }


def list_datasets(
    caller: Caller,
    search: Annotated[str, Field(description="Only names that contain this text.")] = "",
    layer: Literal["raw", "processed", "results", "shared"] | None = None,
    warehouse: Annotated[str | None, Field(description="Only those in this warehouse. By default, all.")] = None,
    offset: Offset = 0,
    limit: Limit = 100,
) -> Document:
    """List the tables and views that you can read, with their status and row count. Start here.

    A `status` other than `ok` means that the dataset keeps its last good data, and `error` says why.
    """
    found = [
        {key: value for key, value in documents.summary(dataset).items() if key in _LISTED}
        for dataset in (*datasets.list_datasets(caller), *sharing.shared_datasets(caller))
        if search.lower() in dataset.name
        and layer in (None, dataset.name.split(".")[-2])
        and warehouse in (None, dataset.warehouse)
    ]
    return page("datasets", found, offset, limit)


def describe_dataset(caller: Caller, name: Name, offset: Offset = 0, limit: Limit = 200) -> Document:
    """Describe one dataset: columns with types and statistics, SQL, inputs, dependents, open alerts and teams.

    `findings` give its keys, probable joins, duplicates and outliers: read them before you sum or join.
    `changes` say what cleaning did to each column, and how many values it `lost`. The paging is of `columns`.
    """
    caller, name = in_own_project(caller, name)
    whole = documents.details(datasets.describe(caller, name))
    statistics = {column["name"]: column for column in whole["profile"] or ()}
    columns = page("columns", [statistics.get(c["name"], {}) | c for c in whole["columns"]], offset, limit)
    shown = {column["name"] for column in columns["columns"]}
    others = {column["name"] for column in whole["columns"]} - shown
    rest = {key: value for key, value in whole.items() if key not in _NOT_DESCRIBED}
    changes = [change for change in whole["changes"] if change["column"] not in others]
    return columns | rest | {"changes": changes, "project": caller.project}


def get_sql(
    caller: Caller,
    name: Name,
    version: Annotated[int | None, Field(description="From `list_versions`. By default, the newest.")] = None,
    offset: Offset = 0,
) -> Document:
    """Return the query of one version of a dataset. A long one comes in parts: `offset` counts characters."""
    versions = [
        found for found in datasets.list_versions(*in_own_project(caller, name)) if version in (None, found.number)
    ]
    if not versions:
        raise NotFoundError(f"{name} has no {'query' if version is None else f'version {version}'}. See list_versions.")
    if (sql := versions[-1].sql) is None:
        raise PermissionDeniedError(f"That query of {name} reads data that you cannot see. Ask an admin.")
    end = offset + _SQL_CHARACTERS
    part = {"version": versions[-1].number, "sql": sql[offset:end], "next_offset": None, "truncated": False}
    note = f"`sql` stops at character {end} of {len(sql)}. For the next part, call again with offset={end}."
    return part | {"next_offset": end, "truncated": True, "cut": [note]} if end < len(sql) else part


def get_lineage(
    caller: Caller,
    name: Name,
    column: Annotated[str | None, Field(description="Only this column.")] = None,
    offset: Offset = 0,
    limit: Limit = 100,
) -> Document:
    """Show what a dataset is made from and what is made from it, by table and by column. The paging is of `columns`."""
    whole: Document = plain(lineage.lineage(*in_own_project(caller, name), column))
    return page("columns", whole.pop("columns"), offset, limit) | whole


def list_relationships(caller: Caller, name: _Only = None, offset: Offset = 0, limit: Limit = 100) -> Document:
    """List how the processed tables join: `table`.`columns` refer to `parent`.`parent_columns`, which are unique.

    An inner join drops the `orphans`, the rows that match no parent. Use a LEFT JOIN to keep them in totals.
    """
    caller, only = _narrowed(caller, name)
    joins = [
        plain(join) for join in lineage.list_relationships(caller) if not only or only in (join.table, join.parent)
    ]
    return page("relationships", joins, offset, limit)


def list_versions(caller: Caller, name: Name, offset: Offset = 0, limit: Limit = 10) -> Document:
    """List a dataset's versions, newest first, with author, origin and SQL. `plan_restore` brings one back."""
    versions = [plain(version) for version in reversed(datasets.list_versions(*in_own_project(caller, name)))]
    return page("versions", versions, offset, limit)


def list_alerts(
    caller: Caller, name: _Only = None, include_resolved: bool = False, offset: Offset = 0, limit: Limit = 50
) -> Document:
    """List the open alerts, newest first: failed refreshes, changes in a source, and broken alert rules."""
    caller, only = _narrowed(caller, name)
    alerts = [
        documents.alert(alert)
        for alert in reversed(conversations.list_alerts(caller))
        if (include_resolved or alert.resolved_at is None) and (not only or only == alert.dataset)
    ]
    return page("alerts", alerts, offset, limit)


def _narrowed(caller: Caller, name: str | None) -> tuple[Caller, str | None]:
    """The caller in the named dataset's project, and its name as it is spelled there."""
    if not name:
        return caller, None
    caller, name = in_own_project(caller, name)
    return caller, str(caller.visibility().find(name).name)


def in_own_project(caller: Caller, name: str) -> tuple[Caller, str]:
    """A shared table is described in its own project."""
    if name.startswith(f"{SHARED}."):
        for share in sharing.list_shares(caller):
            if (share.with_project, share.read_as) == (caller.project, name):
                return replace(caller, project=share.from_project), share.dataset
        raise NotFoundError(f"Nothing is shared with this project as {name}. See list_datasets.")
    return caller, name
