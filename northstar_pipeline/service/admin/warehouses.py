"""Adding and removing warehouses, and registering the tables that are already in them."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from difflib import get_close_matches

from northstar_pipeline.access.teams import enforce_rule
from northstar_pipeline.access.visibility import require_admin
from northstar_pipeline.catalog import settings_file
from northstar_pipeline.model.datasets import Dataset, Kind
from northstar_pipeline.model.errors import (
    DependencyError,
    NorthstarError,
    NotFoundError,
    PermissionDeniedError,
    PlatformError,
    SettingsError,
)
from northstar_pipeline.model.names import LAKE, LAYERS_BY_WORD, SHARED, DatasetName, Target
from northstar_pipeline.model.naming import normalize_name
from northstar_pipeline.model.remedies import joined
from northstar_pipeline.model.secrets import redact_url
from northstar_pipeline.model.wording import first_few
from northstar_pipeline.refresh import kinds
from northstar_pipeline.refresh.kinds.external import look_at
from northstar_pipeline.service.admin.sources import require_no_secret, require_plain_name
from northstar_pipeline.service.caller import Caller
from northstar_pipeline.service.changes.targets import parse_target
from northstar_pipeline.warehouses.protocol import RemoteWarehouse
from northstar_pipeline.warehouses.registry import check_url


@dataclass(frozen=True)
class Registered:
    """The tables that were registered. `passed_over` holds a sentence for each table of a schema that was left out."""

    names: list[str]
    passed_over: list[str]


def add_warehouse(caller: Caller, name: str, url: str, secrets: Mapping[str, str] | None = None) -> None:
    require_admin(caller.user, "manage warehouses")
    require_plain_name("warehouse", name)
    require_no_secret(url)
    if name in (LAKE, SHARED, *LAYERS_BY_WORD, *caller.workspace.settings.warehouses):
        raise SettingsError(f"The name {name} is taken. Choose another.")
    check_url(name, url)
    with caller.catalog.lock("settings"):
        settings_file.add_entry(caller.workspace.root, "warehouses", name, {"url": url}, secrets)
    caller.workspace.reload_settings()
    caller.record("add warehouse", name, redact_url(url))


def warehouse_url(caller: Caller, name: str) -> str:
    """Return its URL as it is written, to an admin."""
    require_admin(caller.user, "manage warehouses")
    if name not in caller.workspace.settings.warehouses:
        raise NotFoundError(f"There is no warehouse {name}. Check the name.")
    return caller.workspace.settings.warehouses[name].url


def remove_warehouse(caller: Caller, name: str) -> None:
    """Remove a warehouse that no project has a dataset in. Nothing inside it is touched."""
    warehouse_url(caller, name)
    if held := [d.name.seen_from(caller.project) for d in caller.catalog.datasets.all() if d.name.warehouse == name]:
        raise DependencyError(f"{name} still holds {first_few(held, 1)}. Drop its datasets first.")
    with caller.catalog.lock("settings"), settings_file.editing(caller.workspace.root) as document:
        del document["warehouses"][name]
    caller.workspace.reload_settings()
    caller.record("remove warehouse", name)


def list_warehouses(caller: Caller) -> dict[str, str | None]:
    """Each with its URL, which only admins get."""
    remotes = caller.workspace.settings.warehouses
    return {LAKE: None} | {
        name: redact_url(remote.url) if caller.user.is_admin else None for name, remote in remotes.items()
    }


def list_schemas(caller: Caller, name: str) -> list[str]:
    warehouse_url(caller, name)
    return caller.workspace.remote(name).list_schemas()


def schema_tables(caller: Caller, name: str, schema: str) -> dict[str, str | None]:
    """Return the tables of a schema, each with the name of the project's dataset that it already is."""
    warehouse_url(caller, name)
    known = _datasets_by_target(caller, name)
    return {target.table: known.get(target) for target in caller.workspace.remote(name).list_tables(schema)}


def register(caller: Caller, name: str, target: str | None) -> Registered:
    require_admin(caller.user, "register tables")
    dataset_name = _external_name(caller, name)
    _add(caller, dataset_name, parse_target(caller.workspace.remote(dataset_name.warehouse), dataset_name, target))
    return Registered([str(dataset_name)], [])


def register_schema(caller: Caller, layer: str, schema: str) -> Registered:
    """Register a schema's tables in `layer`, written `warehouse.layer`. It can be repeated, to pick up new ones."""
    require_admin(caller.user, "register tables")
    place = _external_name(caller, f"{layer}.table")
    remote = caller.workspace.remote(place.warehouse)
    targets = remote.list_tables(parse_target(remote, place, f"{schema}.table").schema)
    if not targets:
        raise NotFoundError(
            f"The account sees no table in the schema {schema} of {place.warehouse}. Check its name and rights."
        )
    return _add_all(caller, place, targets)


def register_tables(caller: Caller, layer: str, schema: str, tables: Collection[str]) -> Registered:
    """Register some of a schema's tables. `layer` is written `warehouse.layer`, and the rest as it is stored."""
    require_admin(caller.user, "register tables")
    if not tables:
        raise SettingsError("Tick the tables to register.")
    return _add_all(caller, _external_name(caller, f"{layer}.table"), [Target(schema, table) for table in tables])


def _datasets_by_target(caller: Caller, warehouse: str, project: str | None = None) -> dict[Target | None, str]:
    place = (project or caller.project, warehouse)
    return {d.target: str(d.name) for d in caller.catalog.datasets.all() if (d.name.project, d.name.warehouse) == place}


def _add_all(caller: Caller, place: DatasetName, targets: Collection[Target]) -> Registered:
    remote, known = (
        caller.workspace.remote(place.warehouse),
        _datasets_by_target(caller, place.warehouse, place.project),
    )
    done = Registered([], [])
    names = {target: replace(place, name=normalize_name(target.table)) for target in targets if target not in known}
    # Of "Order Lines" and order_lines, the name goes to the table that already has it.
    for target in sorted(names, key=lambda t: t.table != remote.default_target(t.schema, names[t].name).table):
        name = names[target]
        try:
            _add(caller, name, target)
            done.names.append(str(name))
        except PlatformError:
            raise
        except NorthstarError as error:
            done.passed_over.append(f"{target}: " + str(error))
    return done


def _external_name(caller: Caller, text: str) -> DatasetName:
    name = DatasetName.parse(text, caller.project)
    if name.warehouse == LAKE:
        raise DependencyError(
            "An external table lives in a warehouse. Name it WAREHOUSE.LAYER.NAME, such as pg.raw.orders."
        )
    return name


def _add(caller: Caller, name: DatasetName, target: Target) -> None:
    catalog, remote = caller.catalog, caller.workspace.remote(name.warehouse)
    require_plain_name("dataset", name.name)
    external = Dataset(0, name, Kind.EXTERNAL, target=target, owner=caller.user.name)
    for other in catalog.datasets.all():
        if other.name == name:
            raise DependencyError(f"{name} exists. Choose another name, or drop it first.")
        if (other.name.warehouse, other.target) == (name.warehouse, target) and kinds.of(other).is_built:
            raise DependencyError(
                f"Northstar builds {target} as {other.name.seen_from(caller.project)}. Read or share that."
            )
    if problems := remote.check_rights(external, []):
        reasons = joined(problem.message for problem in problems)
        statements = " ".join(problem.statement for problem in problems if problem.statement)
        raise PermissionDeniedError(reasons + f" An administrator can run: {statements}" if statements else reasons)
    if (published := look_at(remote, target)) is None:
        raise NotFoundError(
            f"There is no table {target} in {name.warehouse}, or the account cannot see it. {_hint(remote, target)}"
        )
    with catalog.transaction():
        catalog.datasets.add(replace(external, published=published))
        enforce_rule(catalog, caller.user.name)
        caller.record("register", name.in_full(), str(target))


def _hint(remote: RemoteWarehouse, missing: Target) -> str:
    tables = {target.table.lower(): target for target in remote.list_tables(missing.schema)}
    similar = get_close_matches(missing.table.lower(), tables, n=1)
    # A target is quoted as in standard SQL, whatever the warehouse.
    return f"Did you mean --target '{tables[similar[0]].sql('postgres')}'?" if similar else "Check --target."
