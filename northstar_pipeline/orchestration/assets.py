"""One software-defined asset for each dataset in the catalog."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Protocol

import dagster as dg

from northstar_pipeline.catalog.catalog import Catalog
from northstar_pipeline.catalog.graph import Graph
from northstar_pipeline.model.datasets import Dataset, Outcome
from northstar_pipeline.model.errors import NotFoundError
from northstar_pipeline.model.hashing import hash_text
from northstar_pipeline.model.names import LAKE
from northstar_pipeline.orchestration.checks import check_results, check_specs, published_checks
from northstar_pipeline.orchestration.keys import DATA_OUTPUT, RESOURCE_KEY, asset_key, op_name
from northstar_pipeline.orchestration.metadata import as_plain_text, column_schema, published_metadata
from northstar_pipeline.refresh import kinds
from northstar_pipeline.refresh.job import Refreshed
from northstar_pipeline.refresh.rechecks import recheck
from northstar_pipeline.workspace.workspace import Workspace

_CODE_VERSION_TAG = "dagster/code_version"

Event = dg.MaterializeResult[None] | dg.AssetCheckResult
Upstream = dg.AssetKey | str | Sequence[str] | dg.AssetSpec | dg.AssetsDefinition


class Refresher(Protocol):
    """What the assets need of their resource."""

    @property
    def workspace(self) -> Workspace: ...

    def refresh(self, dataset: Dataset, log: dg.DagsterLogManager) -> Refreshed | None:
        """None if the dataset was left out."""


def asset_for(
    catalog: Catalog, graph: Graph, dataset: Dataset, upstream: Iterable[Upstream] = ()
) -> dg.AssetsDefinition | dg.AssetSpec:
    """The dataset's asset. An external table has a spec alone, since Northstar does not build it."""
    spec = _spec(catalog, graph, dataset).merge_attributes(deps=list(upstream))
    kind = kinds.of(dataset)
    if not kind.is_built:
        return spec
    # `multi_asset` would name the inputs and outputs after the tables, and Dagster allows only ASCII there.
    names = {asset_key(source): op_name(source) for source in graph.inputs(dataset)}
    inputs = {names.get(dep.asset_key, f"upstream_{n}"): dep.asset_key for n, dep in enumerate(spec.deps)}
    checks = check_specs(dataset)

    @dg.op(
        name=op_name(dataset),
        ins={name: dg.In(dg.Nothing) for name in inputs},
        out={DATA_OUTPUT: dg.Out(dg.Nothing, is_required=False)} | {name: dg.Out(is_required=False) for name in checks},
        required_resource_keys={RESOURCE_KEY},
        tags={"dagster/priority": kind.priority(graph, dataset)},
    )
    def build(context: dg.AssetExecutionContext) -> Iterator[Event]:
        yield from _events(context, getattr(context.resources, RESOURCE_KEY), dataset)

    return dg.AssetsDefinition(
        node_def=build,
        specs=[spec],
        keys_by_input_name=inputs,
        keys_by_output_name={DATA_OUTPUT: spec.key},
        check_specs_by_output_name=checks,
        can_subset=True,
    )


def _spec(catalog: Catalog, graph: Graph, dataset: Dataset) -> dg.AssetSpec:
    kind = kinds.of(dataset)
    stored_in = {"iceberg", "duckdb"} if dataset.name.warehouse == LAKE else {"sql"}
    return dg.AssetSpec(
        asset_key(dataset),
        deps=list(dict.fromkeys(map(asset_key, graph.inputs(dataset)))),
        group_name=dataset.name.layer.value,
        kinds={"view"} if dataset.view else stored_in,
        description=as_plain_text(dataset.declared.description) or kind.description(dataset),
        metadata=None if kind.is_built else {"dagster/column_schema": column_schema(dataset)},
        code_version=_code_version(catalog, dataset, dataset.head),
        skippable=True,
    )


def _code_version(catalog: Catalog, dataset: Dataset, version: int | None) -> str:
    """A digest of the query. A dataset that has none, such as a load, goes by its kind."""
    if version is None:
        return dataset.kind.value
    return hash_text(catalog.versions.get(dataset, version).definition.sql)[:12]


def _events(context: dg.AssetExecutionContext, northstar: Refresher, dataset: Dataset) -> Iterator[Event]:
    """Refreshes the dataset. An unchanged one is reported too, since Dagster skips everything below a silent asset."""
    workspace, catalog = northstar.workspace, northstar.workspace.catalog
    redacted = catalog.users.exist()
    try:
        dataset = catalog.datasets.get(dataset.id)
    except NotFoundError:
        context.log.info(f"{dataset.name} has been dropped since these definitions were loaded.")
        return
    if not context.selected_asset_keys:
        yield from _checks_alone(context, workspace, dataset, redacted)
        return
    if (done := northstar.refresh(dataset, context.log)) is None:
        return
    dataset = done.dataset
    if not done.outcome.is_ok:
        yield from check_results(
            context, dataset, done.checks, redacted, held=bool(dataset.failure and dataset.failure.held)
        )
        raise _failure(done, redacted)
    if dataset.published is None:
        return
    report, is_new = catalog.reports.report(dataset), done.outcome is Outcome.BUILT
    metadata = published_metadata(catalog, dataset, report, redacted=redacted, is_new=is_new)
    yield dg.MaterializeResult(
        asset_key=asset_key(dataset),
        data_version=dg.DataVersion(dataset.published.stamp.id),
        metadata={"outcome": done.outcome.value, **metadata},
        # The version that ran may be newer than the definitions, as a first cleaning query always is.
        tags={_CODE_VERSION_TAG: _code_version(catalog, dataset, dataset.version)},
    )
    yield from check_results(context, dataset, published_checks(dataset, report, done.checks), redacted)


def _checks_alone(
    context: dg.AssetExecutionContext, workspace: Workspace, dataset: Dataset, redacted: bool
) -> Iterator[Event]:
    if dataset.published is None:
        raise dg.Failure(f"{dataset.name} has no data to check yet. Materialize it first.", allow_retries=False)
    checks = published_checks(dataset, workspace.catalog.reports.report(dataset), recheck(workspace, dataset))
    yield from check_results(context, dataset, checks, redacted)


def _failure(done: Refreshed, redacted: bool) -> dg.Failure:
    failure = done.dataset.failure
    assert failure is not None
    # An engine's or a reader's message may quote a cell.
    why = f"See `northstar show {done.dataset.name}`." if redacted else failure.detail
    return dg.Failure(f"{failure.label.caption}: {why}", {"outcome": done.outcome.value}, allow_retries=False)
