import threading

import pytest

from northstar_pipeline.refresh import scheduler
from northstar_pipeline_tests.support.workspace import Scratch, sales


@pytest.fixture
def aside(monkeypatch):
    """The names of the datasets that were built outside the main thread."""
    names, refresh = set(), scheduler.refresh

    def noting(run, dataset_id):
        done = refresh(run, dataset_id)
        if threading.current_thread() is not threading.main_thread():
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
    monkeypatch.setattr(scheduler, "_SMALL_SHARE", 2**40)
    assert built(Scratch(tmp_path / "in_turn")) == together
    assert not aside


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
