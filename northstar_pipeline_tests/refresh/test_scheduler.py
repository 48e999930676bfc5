import random
import sqlite3
import threading
from contextlib import closing

import pytest

from northstar_pipeline.refresh import drafting, scheduler, sizes
from northstar_pipeline_tests.support.workspace import Scratch, sales


@pytest.fixture
def aside(monkeypatch):
    """The names of the datasets that were built outside the main thread."""
    names, refresh = set(), scheduler.refresh

    def noting(run, dataset_id):
        done = refresh(run, dataset_id)
        if done and threading.current_thread() is not threading.main_thread():
            names.add(str(done.dataset.name))
        return done

    monkeypatch.setattr(scheduler, "refresh", noting)
    return names


def built(ws):
    for number, name in enumerate("abcd"):
        ws.write(f"{name}.csv", sales(20 + number))
    ws.write("e.json", '[{"id": ')
    ws.write_sql("processed.d", "SELECT id, region, amount FROM raw.d")
    ws.write_sql("results.both", "SELECT sum(amount) AS total FROM (FROM processed.b UNION ALL FROM processed.c)")
    outcomes = ws.start("--apply", exits=1)
    queries = {name: ws.sql_file(f"processed.{name}").read_text() for name in "abcd"}
    return outcomes, queries, ws.rows("FROM results.both"), ws("relationships")


def test_small_tables_come_out_as_they_do_in_turn(tmp_path, aside, monkeypatch):
    together = built(Scratch(tmp_path / "together"))
    # Not the smallest of each kind, a person's query, a result, or what lies below a failure.
    assert aside == {"raw.a", "raw.b", "raw.c", "raw.d", "processed.b", "processed.c"}
    assert (together[0]["raw.e"], together[0]["processed.e"]) == ("failed", "skipped")

    aside.clear()
    monkeypatch.setattr(sizes, "_SMALL_SHARE", 2**40)
    assert built(Scratch(tmp_path / "in_turn")) == together
    assert not aside


def test_long_texts_and_a_large_table_behind_a_small_file_are_not_small(ws, aside, monkeypatch):
    # Small is up to 16 KiB.
    monkeypatch.setattr(sizes, "_SMALL_SHARE", 2**16)
    for name in "abc":
        ws.write(f"{name}.csv", sales())
    ws.write("shrunk.csv", sales(2000))
    with closing(sqlite3.connect(ws.root / "texts.db")) as database, database:
        database.execute("CREATE TABLE texts (id, body)")
        texts = [(n, random.Random(n).randbytes(2000).hex()) for n in range(50)]
        database.executemany("INSERT INTO texts VALUES (?, ?)", texts)
    ws.start()
    ws("source", "add", "texts", f"sqlite:///{ws.root}/texts.db")
    ws.run()
    ws.write("shrunk.csv", sales(30))
    aside.clear()
    ws("refresh", "raw.a", "raw.b", "raw.shrunk", "processed.texts", "processed.c", "--force", exits=1)
    assert aside and not aside & {"raw.shrunk", "processed.shrunk", "processed.texts"}


def test_no_projects_new_tables_are_drafted_in_a_side_thread(ws, monkeypatch):
    ws("init")
    ws("project", "add", "other")
    for project in ("default", "other"):
        (ws.data / project).mkdir()
        for name in "ab":
            ws.write(f"{project}/{name}.csv", sales())
        ws.configure(f'[sources.{project}]\nurl = "data/{project}"\nproject = "{project}"')
    threads, draft_together = [], drafting.draft_together
    monkeypatch.setattr(
        drafting, "draft_together", lambda *given: threads.append(threading.current_thread()) or draft_together(*given)
    )
    ws.run()
    assert threads == [threading.main_thread()] * 2


def test_a_dataset_that_is_dropped_before_its_turn_stops_no_other(ws, monkeypatch):
    ws.write("sales.csv", sales())
    for name in "abc":
        ws.write_sql(f"results.{name}", "SELECT count(*) AS n FROM processed.sales")
    ws.start("--apply")
    refresh = scheduler.refresh

    def dropping(run, dataset_id):
        datasets = run.workspace.catalog.datasets
        if (dataset := datasets.get(dataset_id)).name.name == "b":
            datasets.remove(dataset)
        return refresh(run, dataset_id)

    monkeypatch.setattr(scheduler, "refresh", dropping)
    ws.write("sales.csv", sales(21))
    outcomes = ws.run()
    assert [outcomes.get(f"results.{name}") for name in "abc"] == ["built", None, "built"]


def test_ctrl_c_starts_nothing_more_and_the_next_run_catches_up(ws, monkeypatch):
    for number in range(8):
        ws.write(f"t{'abcdefgh'[number]}.csv", sales())
    refresh = scheduler.refresh

    def interrupted(run, dataset_id):
        if threading.current_thread() is not threading.main_thread():
            raise KeyboardInterrupt
        return refresh(run, dataset_id)

    with monkeypatch.context() as patch:
        patch.setattr(scheduler, "refresh", interrupted)
        assert "Stopped" in ws("run", ws.data, exits=1)["error"]["message"]
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("side")]
    assert "error" not in ws.statuses().values()
    assert ws.run()["raw.th"] == "built"
    assert set(ws.statuses().values()) == {"ok"}
