import os
import socket
import subprocess
import sys
import time
from types import SimpleNamespace

import dagster as dg

from northstar_pipeline.model.datasets import Kind
from northstar_pipeline.model.errors import PlatformError
from northstar_pipeline.orchestration import file_settling, tags
from northstar_pipeline.orchestration.file_settling import OPEN_SECONDS, QUIET_SECONDS, REQUEST_SECONDS
from northstar_pipeline.orchestration.retries import PAUSE_SECONDS
from northstar_pipeline.refresh import kinds
from northstar_pipeline_tests.support.dagster_site import built, names
from northstar_pipeline_tests.support.workspace import sales

CHAIN = {"raw.sales", "processed.sales", "results.by_region", "results.total"}
DAY = 86_400
STARTED = dg.DagsterRunStatus.STARTED


def ended_process():
    with subprocess.Popen([sys.executable, "-S", "-c", ""]) as process:
        return {tags.PROCESS: f"{socket.gethostname()}:{process.pid}"}


def test_a_changed_file_flows_through_once_it_stops_growing(site):
    for rows in (25, 30, 40):
        site.deliver("sales.csv", sales(rows))
        assert site.tick(after=QUIET_SECONDS) == "Waiting for sales.csv to stop changing."
    request = site.tick(after=QUIET_SECONDS)
    assert names(request) == CHAIN
    assert site.execute(request).success
    assert site.ws.rows("FROM results.total") == [["40800.00"]]
    assert site.tick(after=DAY) == "Nothing to build."


def test_a_file_that_never_stops_growing_holds_back_no_other(site):
    site.deliver("sales.csv", sales(30))
    site.deliver("log.csv", "a\n1\n")
    site.tick()
    site.deliver("log.csv", "a\n1\n2\n")
    site.tick(after=QUIET_SECONDS - 1)
    site.deliver("log.csv", "a\n1\n2\n3\n")
    assert names(site.tick(after=1)) == CHAIN
    site.reload()
    assert "raw.log" not in str(site.tick())


def test_a_run_starts_while_its_file_settles_and_leaves_one_that_goes_on_growing(site, monkeypatch):
    def write(rows):
        site.ws.write("sales.csv", sales(rows))
        os.utime(site.ws.data / "sales.csv", (site.clock.now, site.clock.now))

    def run_while(request, meanwhile):
        def sleep(seconds):
            waits.append(round(seconds))
            meanwhile()

        monkeypatch.setattr(file_settling, "time", SimpleNamespace(time=site.clock.time, sleep=sleep))
        return built(site.execute(request))

    waits = []
    write(25)
    assert site.tick() == "Waiting for sales.csv to stop changing."
    assert not run_while(site.tick(after=REQUEST_SECONDS), lambda: write(30))
    assert site.ws.rows("FROM results.total") == [["20200.00"]]
    # It changed again too soon, so no further run starts before it has stood still.
    site.tick()
    assert site.tick(after=QUIET_SECONDS - 1) == "Waiting for sales.csv to stop changing."
    assert run_while(site.tick(after=1), lambda: None) == CHAIN
    write(35)
    site.tick()
    assert run_while(site.tick(after=REQUEST_SECONDS), lambda: None) == CHAIN
    assert waits == [QUIET_SECONDS - REQUEST_SECONDS] * 2


def test_a_copy_that_keeps_an_old_time_waits_from_when_it_arrived(site, monkeypatch):
    (site.ws.data / "sales.csv").unlink()
    site.tick()
    site.deliver("sales.csv", sales(25))
    site.clock.now, waits = (site.ws.data / "sales.csv").stat().st_ctime + 2, []
    monkeypatch.setattr(file_settling, "time", SimpleNamespace(time=site.clock.time, sleep=waits.append))
    assert built(site.execute(site.tick())) == CHAIN
    assert [round(seconds) for seconds in waits] == [QUIET_SECONDS - 2]


def test_a_file_that_is_still_open_for_writing_waits_longer(site):
    path, paused = site.ws.data / "sales.csv", time.time() - 2 * QUIET_SECONDS
    with path.open("w") as writer:
        writer.write(sales(25))
        writer.flush()
        os.utime(path, (paused, paused))
        assert site.settle() == "Waiting for sales.csv to stop changing."
        assert not built(site.execute(site.tick(after=OPEN_SECONDS)))
    assert built(site.execute(site.tick(after=PAUSE_SECONDS[0] + 1))) == CHAIN


def test_new_files_are_requested_only_once_loaded_and_need_one_run(site):
    site.deliver("codes.csv", "code,name\n007,a\n012,b\n100,c\n")
    site.deliver("売上.csv", "n\n 7 \n")
    assert site.settle() == "Waiting for the code location to load the latest datasets."
    site.reload()
    request = site.tick()
    assert names(request) == {"raw.codes", "processed.codes", "raw.売上", "processed.売上"}
    result = site.execute(request)
    layers = [event.asset_key.path[0] for event in result.get_asset_materialization_events()]
    assert layers == ["raw", "raw", "processed", "processed"]
    assert site.ws.rows('FROM processed."売上"') == [[7]]


def test_a_vanished_file_is_carried_downstream_with_no_run(site):
    (site.ws.data / "sales.csv").unlink()
    site.tick()
    assert set(site.ws.statuses().values()) == {"ok"}
    assert site.tick(after=QUIET_SECONDS) == "Nothing to build."
    assert set(site.ws.statuses().values()) == {"outdated"}
    site.deliver("sales.csv", sales())
    assert site.execute(site.settle()).success
    assert set(site.ws.statuses().values()) == {"ok"}


def test_a_refused_load_is_tried_again_only_after_a_change(site):
    site.deliver("sales.csv", sales(2))
    assert not site.execute(site.settle()).success
    assert site.ws.statuses()["results.total"] == "skipped"
    assert site.tick(after=DAY) == "Nothing to build."
    site.deliver("sales.csv", sales(21))
    assert names(site.settle()) == CHAIN


def test_a_load_that_the_command_refused_is_not_tried_again(chain, open_site):
    site = open_site(chain)
    site.deliver("sales.csv", sales(2))
    assert chain.run(exits=1)["raw.sales"] == "failed"
    assert site.settle() == "Nothing to build."


def test_a_broken_query_is_not_tried_again(site):
    site.deliver("sales.csv", sales().replace("region", "area"))
    site.execute(site.settle())
    assert "error" in site.ws.statuses().values()
    assert site.tick(after=DAY) == "Nothing to build."


def test_a_table_held_for_review_is_not_tried_again(site):
    site.ws.configure("[cleaning]\nreview = true")
    site.deliver("new.csv", "n\n 7 \n")
    site.settle()
    site.reload()
    site.execute(site.tick())
    assert site.ws.statuses()["processed.new"] == "skipped"
    assert site.tick(after=DAY) == "Nothing to build."


def test_files_that_would_give_one_table_are_both_left_alone(site):
    site.deliver("a b.csv", "n\n1\n")
    site.deliver("a-b.csv", "n\n2\n")
    site.settle()
    site.reload()
    assert site.tick(after=DAY) == "Nothing to build."
    assert site.ws.statuses()["raw.a_b"] == "error"


def test_a_platform_error_is_retried_a_bounded_number_of_times(site, monkeypatch):
    def full_disk(job):
        raise PlatformError("The disk is full.")

    monkeypatch.setattr(kinds.KINDS[Kind.LOAD], "stage", full_disk)
    site.deliver("sales.csv", sales(30))
    site.execute(site.settle())
    for pause in PAUSE_SECONDS:
        assert site.tick(after=pause - 1) == "Nothing to build."
        assert not site.execute(site.tick(after=2)).success
    assert site.tick(after=DAY) == "Nothing to build."
    assert len(site.ws("alerts")["alerts"]) == 1


def test_what_is_queued_or_running_is_not_requested(site):
    site.deliver("sales.csv", sales(30))
    request = site.settle()
    waiting = site.enqueue(request, dg.DagsterRunStatus.NOT_STARTED)
    assert site.tick(after=DAY) == "A run is under way."
    site.instance.report_run_canceled(waiting)
    site.enqueue(request, STARTED, **{tags.PROCESS: tags.this_process()})
    assert site.tick(after=DAY) == "A run is under way."


def test_a_run_by_the_command_counts_as_under_way(site, monkeypatch):
    load, answers = kinds.KINDS[Kind.LOAD].stage, []

    def ticking(job):
        answers.append(site.settle())
        return load(job)

    monkeypatch.setattr(kinds.KINDS[Kind.LOAD], "stage", ticking)
    site.deliver("sales.csv", sales(30))
    site.ws.run()
    assert answers == ["A run is under way."]


def test_a_killed_run_is_closed_and_caught_up(site):
    site.deliver("sales.csv", sales(30))
    killed = site.enqueue(site.settle(), STARTED, **ended_process())
    assert site.execute(site.tick(after=PAUSE_SECONDS[0] + 1)).success
    assert site.instance.get_run_by_id(killed.run_id).status is dg.DagsterRunStatus.FAILURE
    assert site.ws.rows("SELECT count(*) FROM processed.sales") == [[30]]


def test_a_dataset_whose_runs_keep_being_killed_does_not_pass_for_current(site):
    site.deliver("sales.csv", sales(30))
    request = site.settle()
    for _ in range(len(PAUSE_SECONDS) + 1):
        site.enqueue(request, STARTED, **ended_process())
        request = site.tick(after=DAY)
    assert request == "Nothing to build."
    site.tick()
    assert site.ws.statuses() == dict.fromkeys(CHAIN, "skipped") | {"raw.sales": "error"}
