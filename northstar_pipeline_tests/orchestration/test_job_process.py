"""The real command, whose Dagster job is executed by a second process."""

import signal
import subprocess
import sys
import time

import dagster as dg
import psutil
import pytest

from northstar_pipeline.orchestration.instance import open_instance
from northstar_pipeline_tests.support.workspace import sales

ENDLESS = "SELECT count(*) AS n FROM processed.sales, range((id - 1) * 100000000000) AS r(i) WHERE hash(i) % 7 = 3"
MAIN = """
import sys
from northstar_pipeline.cli.entry import main
try:
    main()
finally:
    assert "dagster" not in sys.modules
"""


def command(ws, *arguments):
    words = [sys.executable, "-c", MAIN, "-C", str(ws.root), *map(str, arguments)]
    return subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, preexec_fn=default_ctrl_c)


def default_ctrl_c():
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def runs(ws):
    with ws.caller() as caller, open_instance(caller.workspace) as instance:
        built = {
            key.to_user_string() for key in instance.get_asset_keys() if instance.get_latest_materialization_event(key)
        }
        return [run.status for run in reversed(instance.get_runs())], built


def in_a_long_build(ws):
    """The command and its second process, once the run is under way."""
    ws.write("sales.csv", sales(1))
    ws.start()
    ws.create("results.slow", ENDLESS)
    ws.write("sales.csv", sales())
    process = command(ws, "run")
    while runs(ws)[0][-1] is not dg.DagsterRunStatus.STARTED or ws.rows("SELECT count(*) FROM processed.sales") != [
        [20]
    ]:
        assert process.poll() is None, process.communicate()
        time.sleep(0.1)
    [second] = psutil.Process(process.pid).children()
    return process, second


def test_both_runs_of_a_command_are_recorded_with_their_failures(ws):
    ws.write("sales.csv", sales())
    ws.write("torn.json", '[{"id": ')
    ws.write_sql("results.total", "SELECT sum(amount) AS total FROM processed.sales")
    process = command(ws, "run", ws.data, "--apply")
    _, errors = process.communicate()

    assert process.returncode == 1 and "Traceback" not in errors
    assert runs(ws) == (
        [dg.DagsterRunStatus.FAILURE, dg.DagsterRunStatus.SUCCESS],
        {"raw/sales", "processed/sales", "results/total"},
    )


@pytest.mark.slow
def test_ctrl_c_ends_the_run_in_dagster_too(ws):
    process, second = in_a_long_build(ws)
    process.send_signal(signal.SIGINT)
    _, errors = process.communicate()

    assert "Stopped" in errors and "Traceback" not in errors
    assert not second.is_running()
    assert runs(ws)[0][-1] is dg.DagsterRunStatus.FAILURE


@pytest.mark.slow
def test_the_second_process_ends_with_a_killed_command(ws):
    process, _ = in_a_long_build(ws)
    process.kill()
    # Both processes hold the pipes, so they close only when both have ended.
    process.communicate(timeout=60)

    assert "Dropped" in ws.text("drop", "results.slow", "--yes")
    ws("refresh", "processed.sales", "--force")
    assert runs(ws)[0][-2:] == [dg.DagsterRunStatus.FAILURE, dg.DagsterRunStatus.SUCCESS]
