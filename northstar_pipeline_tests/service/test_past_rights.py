"""The past is as private as the present."""

import json
import shutil
import sqlite3
from contextlib import closing

import pyarrow.parquet as pq
import pytest
from pyiceberg.table import StaticTable

from northstar_pipeline_tests.service.test_history import hours_pass
from northstar_pipeline_tests.support.company import company_at, leaked
from northstar_pipeline_tests.support.workspace import Scratch

MASKED = "SELECT id::BIGINT AS id, md5(name) AS name FROM raw.people"


@pytest.fixture(scope="module")
def masked(tmp_path_factory):
    """`ed` sees processed.people and results.names, whose names were clear at the tag `clear`, but not raw.people."""
    ws = Scratch(tmp_path_factory.mktemp("masked"))
    ws.write("people.csv", "id,name\n1,Zebulon\n2,Bo\n")
    ws.write_sql("results.names", "SELECT name FROM processed.people")
    ws.start("--apply")
    ws("tag", "add", "clear")
    ws.edit("processed.people", MASKED, "--allow-loss", "name")
    ws("tag", "add", "masked")
    ws.write("people.csv", "id,name\n1,Zebulon\n2,Bo\n3,Cy\n")
    ws.run()
    ws("user", "add", "ed", "--role", "editor", "--team", "sales")
    for name in ("processed.people", "results.names"):
        ws("grant", name, "--team", "sales")
    return ws


@pytest.mark.parametrize("name", ["processed.people", "results.names", "raw.people"])
def test_nothing_from_before_a_mask_is_shown(masked, name):
    for command in (
        ("query", f"FROM {name}", "--as-of", "clear"),
        ("diff", name, 1, 2),
        ("diff", name, "clear"),
        ("diff", name, 1, 1),
        ("rollback", name, 1, "--dry-run"),
    ):
        assert "Zebulon" not in str(masked("--as", "ed", *command, exits=1))


def test_what_came_after_the_mask_stays_readable(masked):
    assert len(masked("--as", "ed", "query", "FROM results.names", "--as-of", "masked")["rows"]) == 2
    found = masked("--as", "ed", "diff", "results.names")
    assert found["added"] == 1 and "raw.people" not in str(found) and "people.csv" not in str(found)
    history = masked("--as", "ed", "history", "results.names")["publications"]
    assert [publication["readable"] for publication in history] == [False, True, True]


@pytest.mark.parametrize("name", ["processed.people", "results.names"])
def test_not_even_an_admin_undoes_a_mask_by_a_rollback(masked, name):
    assert "masked" in masked("rollback", name, 1, "--yes", exits=1)["problems"][0]["message"]
    assert "Zebulon" not in str(masked.rows(f"FROM {name}"))


@pytest.fixture(scope="module")
def excluded(tmp_path_factory):
    """The columns `mail` were loaded at the tag `clear`, and have been excluded since."""
    ws = Scratch(tmp_path_factory.mktemp("excluded"))
    ws.write("people.csv", "id,E-Mail,age\n1,zebulon@example.com,30\n2,bo@example.com,40\n")
    order = {"id": 1, "buyer": {"e_mail": "zebulon", "city": "Rome"}, "lines": [{"sku": "a", "e_mail": "zebulon"}]}
    order["shop"] = {"city": "Oslo"}
    ws.write("orders.json", json.dumps([order]))
    ws.write_sql("results.ages", "SELECT sum(age) AS years FROM processed.people")
    ws.write_sql("results.everyone", "FROM processed.people")
    ws.configure('[sources.data]\nurl = "data"')
    ws.run("--apply")
    ws("tag", "add", "clear")
    ws.configure('exclude_columns = ["e?mail"]')
    ws.run(exits=1)
    ws.edit("results.everyone", "SELECT id FROM processed.people")
    return ws


@pytest.mark.parametrize("table", ["people", "orders", "orders_lines"])
@pytest.mark.parametrize("layer", ["raw", "processed"])
def test_an_excluded_column_leaves_the_past_for_everyone(excluded, layer, table):
    name = f"{layer}.{table}"
    past = excluded("query", f"FROM {name}", "--as-of", "clear")
    assert past["rows"] and "zebulon" not in str(past)
    [problem] = excluded("rollback", name, 1, "--yes", exits=1)["problems"]
    assert "exclude_columns" in problem["message"]


def test_only_results_that_read_an_excluded_column_are_closed(excluded):
    assert excluded("query", "FROM results.ages", "--as-of", "clear")["rows"] == [["70"]]
    refusal = excluded("query", "FROM results.everyone", "--as-of", "clear", exits=1)
    assert "exclude_columns" in refusal["error"]["message"]


def files_with(ws, text):
    files = [path for path in (ws.root / ".northstar").rglob("*") if path.suffix in (".parquet", ".json")]
    return [p for p in files if text in str(pq.read_table(p).to_pylist() if p.suffix == ".parquet" else p.read_text())]


def test_an_excluded_column_is_erased_from_the_files_of_tagged_publications(excluded, tmp_path, monkeypatch):
    ws = Scratch(shutil.copytree(excluded.root, tmp_path / "ws"))
    for name in ("raw.people", "raw.orders", "processed.orders", "processed.orders_lines", "results.everyone"):
        table = StaticTable.from_metadata(ws("show", name)["metadata_location"])
        past = [table.scan(snapshot_id=snapshot.snapshot_id).to_arrow().to_pylist() for snapshot in table.snapshots()]
        assert len(past) == 2 and all(past) and "zebulon" not in str(past)
    hours_pass(monkeypatch)
    ws.run()
    assert files_with(ws, "zebulon") == []
    with closing(sqlite3.connect(ws.root / ".northstar" / "catalog.db")) as catalog:
        assert [line[:60] for line in catalog.iterdump() if "zebulon" in line] == []

    settings = ws.root / "northstar.toml"
    settings.write_text(settings.read_text().replace('exclude_columns = ["e?mail"]', ""))
    [order] = ws("query", "FROM raw.orders", "--as-of", "clear")["rows"]
    assert '{"city":"Oslo"}' in order and None not in order
    assert ws("query", "FROM processed.people ORDER BY 1", "--as-of", "clear")["rows"] == [[1, 30], [2, 40]]


def test_rows_that_only_history_has_lose_an_excluded_column_and_nothing_else(ws, monkeypatch):
    ws.configure('[sources.data]\nurl = "data"\ncursor = "id"\nprimary_key = ["id"]')
    for number, age in enumerate((30, 31, 32)):
        ws.write("people.csv", f"id,mail,age\n1,zebulon,{age}\n2,bo,40\n")
        ws.run()
        ws("tag", "add", f"t{number}")
    settings = ws.root / "northstar.toml"
    before = settings.read_text()
    ws.configure('exclude_columns = ["*"]')
    ws.run(exits=1)
    settings.write_text(before)
    assert "zebulon" in str(ws("query", "FROM raw.people", "--as-of", "t0"))

    ws.configure('exclude_columns = ["mail"]')
    ws.run()
    ws("tag", "remove", "t1")
    hours_pass(monkeypatch)
    ws.write("people.csv", "id,mail,age\n1,zebulon,32\n2,bo,40\n3,cy,50\n")
    ws.run()
    assert files_with(ws, "zebulon") == []
    for tag, age in (("t0", 30), ("t2", 32)):
        assert ws("query", "SELECT age FROM processed.people WHERE id = 1", "--as-of", tag)["rows"] == [[age]]
        assert ws("query", "SELECT age FROM raw.people WHERE id = '1'", "--as-of", tag)["rows"] == [[str(age)]]


@pytest.mark.parametrize("pattern", ["lines_note", "lines.note", "lines", "buyer"])
def test_a_nested_table_loses_what_is_excluded_under_its_parents_name(ws, pattern):
    note, buyer = ("plain", "zebulon") if pattern == "buyer" else ("zebulon", "plain")
    ws.write("p.json", json.dumps([{"buyer": buyer, "n": 1, "lines": [{"sku": "a", "note": note}]}]))
    ws.configure('[sources.data]\nurl = "data"')
    ws.run()
    ws("tag", "add", "clear")
    ws.configure(f'exclude_columns = ["{pattern}"]')
    ws.run(exits=int(pattern == "lines"))
    if pattern == "lines":
        for layer in ("processed", "raw"):
            ws("drop", f"{layer}.p_lines", "--yes")
    for name in ws.statuses():
        table = StaticTable.from_metadata(ws("show", name)["metadata_location"])
        assert "zebulon" not in str([table.scan(snapshot_id=s.snapshot_id).to_arrow() for s in table.snapshots()])
        assert "zebulon" not in str(ws("query", f"FROM {name}", "--as-of", "clear"))


@pytest.fixture
def company(tmp_path, tmp_path_factory):
    return company_at(tmp_path / "company", tmp_path_factory)


def test_a_revocation_finds_rows_that_a_rollback_brought_back(company):
    company.edit("results.wages", "SELECT amount FROM processed.orders")
    company("rollback", "results.wages", 1, "--yes")
    company("revoke", "processed.employees", "--team", "staff")
    assert "results.wages" not in company.statuses("--as", "hr")


def test_a_row_filter_closes_the_past_through_a_view_and_a_share(company):
    company.create("results.people", "SELECT name, unit FROM processed.employees")
    company.create("results.names", "SELECT name FROM results.people", "--view")
    company("project", "add", "lab")
    company("share", "results.people", "--with", "lab")
    company("--project", "lab", "create", "results.copy", "--sql", "FROM shared.people", "--yes")
    company("tag", "add", "whole")
    company.edit("results.people", "SELECT name, unit FROM processed.employees WHERE unit = 'shop'")
    for project, name in (("default", "results.people"), ("default", "results.names"), ("lab", "results.copy")):
        company("--project", project, "grant", name, "--team", "sales")
    for project, name in (("default", "results.names"), ("lab", "results.copy"), ("lab", "shared.people")):
        query = ("--project", project, "query", f"FROM {name}")
        assert len(company("--as", "vi", *query)["rows"]) == 19
        assert not leaked(company("--as", "vi", *query, "--as-of", "whole", exits=1))
        assert len(company("--as", "hr", *query, "--as-of", "whole")["rows"]) == 20


def test_what_was_made_from_a_dropped_table_is_for_admins(company):
    company.edit("results.wages", "SELECT amount FROM processed.orders")
    company("grant", "results.wages", "--team", "sales")
    company("drop", "processed.employees", "--yes", exits=1)
    for user in ("ed", "hr"):
        assert "may hide" in company("--as", user, "diff", "results.wages", exits=1)["error"]["message"]
        assert company("--as", user, "history", "results.wages")["publications"][0]["totals"] == {}
    assert company("diff", "results.wages")["before"] == 1


def test_a_team_is_not_granted_rows_that_a_rollback_took_a_filter_off(company):
    company.create("results.people", "SELECT name, unit FROM processed.employees")
    company.edit("results.people", "SELECT name, unit FROM processed.employees WHERE unit = 'shop'")
    company.create("results.names", "SELECT name FROM results.people")
    company("rollback", "results.people", 1, "--yes")
    for name in ("results.people", "results.names"):
        assert "rolled back" in company("grant", name, "--team", "sales", exits=1)["error"]["message"]
    company("refresh", "results.people", "--force")
    company("grant", "results.names", "--team", "sales")
    assert not leaked(company("--as", "vi", "query", "FROM results.names"))
