"""Northstar's assets inside a team's own definitions, on the team's own instance."""

from pathlib import Path

import dagster as dg
import pytest
from dagster_duckdb import DuckDBResource

from northstar_pipeline.definitions import build_definitions
from northstar_pipeline.orchestration import active_runs, file_settling, run_retention
from northstar_pipeline_tests.support.dagster_site import QUIET, names
from northstar_pipeline_tests.support.workspace import Scratch, sales

TEAM = """
import dagster as dg
from northstar_pipeline_tests.orchestration.test_merging import team_definitions

def job():
    return team_definitions({root!r}).resolve_job_def("everything")
"""


def team_definitions(root):
    @dg.asset
    def export():
        Path(root, "data", "sales.csv").write_text(sales(30))

    @dg.asset(deps=[["results", "total"]])
    def report(duckdb: DuckDBResource):
        [[total]] = Scratch(Path(root)).rows("FROM results.total")
        with duckdb.get_connection() as connection:
            connection.execute("CREATE TABLE report AS SELECT ? AS total", [total])

    own = dg.Definitions(
        assets=[export, report],
        jobs=[dg.define_asset_job("everything")],
        resources={"duckdb": DuckDBResource(database=f"{root}/team.duckdb")},
        executor=dg.multiprocess_executor.configured({"max_concurrent": 1}),
    )
    return dg.Definitions.merge(own, build_definitions(root, upstream={"raw.sales": [export]}))


def reported(ws):
    with DuckDBResource(database=f"{ws.root}/team.duckdb").get_connection() as connection:
        return connection.execute("FROM report").fetchall()


@pytest.fixture
def instance():
    with dg.instance_for_test() as instance:
        yield instance


def test_a_team_s_assets_run_before_and_after_ours_and_its_runs_are_left_alone(chain, instance, monkeypatch):
    monkeypatch.setattr(run_retention, "KEPT_RUNS", 0)
    monkeypatch.setattr(run_retention, "MOST_RUNS", 0)
    monkeypatch.setattr(active_runs, "_CLAIM_SECONDS", 0)
    definitions = team_definitions(str(chain.root))
    dg.Definitions.validate_loadable(definitions)
    job = definitions.resolve_job_def("everything")
    theirs = {dg.AssetKey("report")}
    finished = instance.create_run_for_job(job, status=dg.DagsterRunStatus.SUCCESS)
    running = instance.create_run_for_job(job.get_subset(asset_selection=theirs), asset_selection=theirs)

    assert job.execute_in_process(QUIET, instance).success
    assert reported(chain) == [(chain.rows("FROM results.total")[0][0],)]
    assert chain.rows("SELECT count(*) FROM processed.sales") == [[30]]

    chain.write("sales.csv", sales(31))
    monkeypatch.setattr(file_settling, "REQUEST_SECONDS", 0)
    repository = definitions.get_repository_def()
    context = dg.build_sensor_context(instance=instance, repository_def=repository)
    [request] = repository.get_sensor_def("keep_current").evaluate_tick(context).run_requests
    assert names(request) == {"raw.sales", "processed.sales", "results.by_region", "results.total"}
    assert instance.has_run(finished.run_id)
    assert not instance.get_run_by_id(running.run_id).is_finished


def test_dagster_s_own_way_to_add_a_dependency_works_and_automation_can_be_left_out(chain):
    raw = dg.AssetKey(["raw", "sales"])
    definitions = build_definitions(chain.root, automation=False).map_asset_specs(
        func=lambda spec: spec.merge_attributes(deps=["export"]) if spec.key == raw else spec
    )
    assert definitions.resolve_asset_graph().get(raw).parent_keys == {dg.AssetKey("export")}
    assert not definitions.sensors and not definitions.schedules


@pytest.mark.slow
def test_each_asset_can_run_in_a_process_of_its_own(chain, instance, tmp_path, monkeypatch):
    (tmp_path / "team_job.py").write_text(TEAM.format(root=str(chain.root)))
    monkeypatch.syspath_prepend(tmp_path)
    job = dg.build_reconstructable_job("team_job", "job", reconstructor_working_directory=str(tmp_path))
    with dg.execute_job(job, instance, run_config=QUIET) as result:
        assert result.success
        assert len({event.pid for event in result.get_asset_materialization_events()}) == 6
    assert reported(chain) == [(chain.rows("FROM results.total")[0][0],)]
    assert chain.rows("SELECT count(*) FROM processed.sales") == [[30]]


def test_the_guide_s_example_runs(ws, instance, tmp_path, monkeypatch):
    ws.write("orders.csv", sales())
    ws.start()
    ws.create(
        "results.revenue", '-- northstar: description = "All [sales]"\nSELECT count(*) AS n FROM processed.orders'
    )
    guide = (Path(__file__).parents[2] / "docs" / "guides" / "use-your-own-dagster.md").read_text()
    example = {}
    exec(guide.split("```python")[1].split("```")[0].replace("/srv/northstar", str(ws.root)), example)
    monkeypatch.chdir(tmp_path)
    assert example["defs"].resolve_implicit_global_asset_job_def().execute_in_process(QUIET, instance).success
    assert (tmp_path / "revenue.csv").read_text() == "n\n20\n"
    revenue = example["defs"].resolve_asset_graph().get(dg.AssetKey(["results", "revenue"]))
    assert revenue.description == r"All \[sales\]"
