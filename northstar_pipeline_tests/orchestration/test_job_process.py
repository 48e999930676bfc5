"""The real command, whose Dagster job is executed by a second process."""

import signal
import subprocess
import sys
import threading
import time
from multiprocessing import Pipe
from uuid import uuid4

import dagster as dg
import psutil
import pytest

from northstar_pipeline.model.errors import PlatformError
from northstar_pipeline.orchestration import command_job, job_process
from northstar_pipeline.orchestration.instance import open_instance
from northstar_pipeline.orchestration.run_messages import Finished, RunRequest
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


def test_a_dataset_that_was_dropped_while_dagster_loaded_is_left_out(chain):
    with chain.caller() as caller:
        graph = caller.catalog.graph()
    chain("drop", "results.total", "--yes")
    command_job.execute(RunRequest(chain.root, str(uuid4()), graph, tuple(graph), {}), iter([Finished(())]))
    assert runs(chain)[0][-1] is dg.DagsterRunStatus.SUCCESS


def test_the_builds_go_on_if_the_second_process_has_died(monkeypatch):
    ours, theirs = Pipe()
    theirs.close()
    monkeypatch.setattr(job_process, "_started", lambda: ours)
    updates = iter(range(3))
    with ours, pytest.raises(PlatformError, match="ended early"):
        job_process.execute("request", updates)
    assert not list(updates)


def test_ctrl_c_cuts_no_long_message_short(monkeypatch):
    ours, theirs = Pipe()
    received, request, building = [], b"x" * 10_000_000, threading.Event()

    def builds():
        building.set()
        yield threading.Event().wait(60)

    def slow_to_start():
        building.wait()
        theirs.poll(None)
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        while theirs.poll(10) and (message := theirs.recv()):
            received.append(message)
        theirs.send(None)

    monkeypatch.setattr(job_process, "_started", lambda: ours)
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            threading.Thread(target=slow_to_start, daemon=True).start()
            job_process.execute(request, builds())
    finally:
        signal.signal(signal.SIGINT, before)
    assert received == [request]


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
