"""Dagster's UI has no login, and runs from before the first user hold cells' values."""

import dagster as dg

from northstar_pipeline.orchestration.instance import open_instance
from northstar_pipeline.orchestration.keys import asset_key
from northstar_pipeline.orchestration.metadata import published_metadata
from northstar_pipeline.refresh import kinds
from northstar_pipeline.workspace.workspace import Workspace


def clear_history(workspace: Workspace) -> int:
    """Delete the finished runs, since Dagster cannot edit an event, and report each table anew. Return how many went.

    Northstar's own record of builds, versions and alerts stays.
    """
    catalog = workspace.catalog
    with open_instance(workspace) as instance:
        runs = [run.run_id for run in instance.get_runs() if run.is_finished]
        instance.wipe_assets(instance.all_asset_keys())
        for run_id in runs:
            instance.delete_run(run_id)
        for dataset in catalog.graph().ordered:
            if dataset.published and kinds.of(dataset).is_built:
                metadata = published_metadata(catalog, dataset, catalog.reports.report(dataset), redacted=True)
                instance.report_runless_asset_event(dg.AssetMaterialization(asset_key(dataset), metadata=metadata))
    return len(runs)
