"""The guard in a refresh: what it holds, whose changes it leaves alone, and its alerts."""

import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from northstar_pipeline.model.clock import now
from northstar_pipeline.model.errors import PlatformError
from northstar_pipeline.model.names import DatasetName
from northstar_pipeline.refresh import judging
from northstar_pipeline_tests.support.warehouses import postgres_warehouse
from northstar_pipeline_tests.support.workspace import Scratch, sales

BY_MANAGER = "SELECT manager, sum(amount) AS revenue FROM {} GROUP BY 1"
JOINED = "processed.sales JOIN processed.managers USING (region)"
MANAGERS = "region,manager\nN,Ada\nS,Bo\n"


def in_dollars(rows=60):
    return sales(rows, lambda n: f"{100 + n}.50")


def in_cents(rows=60):
    return sales(rows, lambda n: f"{100 + n}50")


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    scratch = Scratch(tmp_path_factory.mktemp("guarded"))
    scratch.write("sales.csv", in_dollars())
    scratch.write("managers.csv", MANAGERS)
    scratch.write_sql("results.by_manager", BY_MANAGER.format(JOINED))
    scratch.start("--apply")
    return scratch.root


@pytest.fixture
def shop(built, tmp_path):
    return Scratch(shutil.copytree(built, tmp_path / "shop"))


def named(name):
    return DatasetName.parse(name, "default")


def alerts(shop):
    return [(alert["dataset"], alert["label"], alert["resolved"]) for alert in shop("alerts")["alerts"]]


def revenue(shop, table="by_manager"):
    return shop.rows(f"SELECT sum(revenue) FROM results.{table}")[0][0]


def test_an_accident_is_held_with_one_alert_until_the_file_is_corrected(shop):
    shop.write("sales.csv", in_cents())
    assert "amount is 100 times its earlier value in 60 of 60 rows." in " ".join(shop.text("run", exits=1).split())
    assert shop.run(exits=1)["results.by_manager"] == "skipped"
    assert revenue(shop) == "7800.00"
    assert shop("diff", "processed.sales", "--held")["examples"]
    shop.write("sales.csv", in_dollars(61))
    shop.run()
    assert alerts(shop) == [("processed.sales", "upstream_change", True)]


def test_an_accepted_change_is_not_held_again_nor_is_its_rollback(shop):
    shop.write("sales.csv", in_cents())
    shop.run(exits=1)
    shop.run("--accept", "processed.sales")
    assert revenue(shop) == "780000.00"
    shop("rollback", "raw.sales", 1, "--yes")
    assert revenue(shop) == "7800.00"
    shop("refresh", "raw.sales", "--force")
    assert revenue(shop) == "780000.00"


def test_a_change_that_cannot_be_computed_is_published_only_by_force(shop, monkeypatch):
    def out_of_memory(change, history):
        raise PlatformError("The query ran out of memory.")

    monkeypatch.setattr(judging, "judge", out_of_memory)
    shop.write("sales.csv", in_cents())
    said = " ".join(shop.text("run", exits=1).split())
    assert "ran out of memory" in said and "refresh processed.sales --force" in said
    assert revenue(shop) == "7800.00"
    shop("refresh", "processed.sales", "--force")
    assert revenue(shop) == "780000.00"


def test_a_table_whose_files_are_damaged_is_replaced_with_a_warning(shop):
    location = shop("show", "processed.sales")["metadata_location"].removeprefix("file://")
    for path in Path(location).parent.parent.rglob("*.parquet"):
        path.write_bytes(b"damaged")
    shop.write("sales.csv", in_dollars(61))
    shop.run()
    assert revenue(shop) == "7960.50"
    assert ("processed.sales", "platform_error", False) in alerts(shop)


def test_a_users_own_edit_is_not_judged(shop):
    sql = "SELECT id, region, CAST(amount AS DECIMAL(9, 2)) * 100 AS amount FROM raw.sales"
    shop.edit("processed.sales", sql, "--allow-loss", "amount")
    assert revenue(shop) == "780000.00"
    assert alerts(shop) == []


@pytest.mark.parametrize(
    "amount", ["CAST(amount AS DECIMAL(9, 2)) AS amount", "CAST(amount AS DECIMAL(9, 2)) AS price"]
)
def test_an_edit_does_not_let_a_held_change_through(shop, amount):
    shop("drop", "results.by_manager", "--yes")
    shop.write("sales.csv", in_cents())
    shop.run(exits=1)
    sql = f"SELECT id, region, {amount}, 1 AS one FROM raw.sales"
    assert "stays held" in " ".join(shop.text("edit", "processed.sales", "--sql", sql, "--yes", exits=1).split())
    assert shop.rows("SELECT sum(amount) FROM processed.sales") == [["7800.00"]]
    shop.run("--accept", "processed.sales")
    assert shop.rows("SELECT sum(one) FROM processed.sales") == [[60]]


def test_an_edit_that_corrects_a_held_change_clears_it(shop):
    shop.write("sales.csv", in_cents())
    shop.run(exits=1)
    sql = "SELECT id, region, CAST(CAST(amount AS BIGINT) / 100 AS DECIMAL(18, 2)) AS amount FROM raw.sales"
    shop.edit("processed.sales", sql, "--allow-loss", "amount")
    assert revenue(shop) == "7800.00"
    assert alerts(shop) == [("processed.sales", "upstream_change", True)]


def test_accepting_one_input_does_not_let_another_repeat_a_join(shop):
    shop.write("sales.csv", in_cents())
    shop.write("managers.csv", MANAGERS + "S,Cy\n")
    shop.run(exits=1)
    assert shop.run("--accept", "processed.sales", exits=1)["results.by_manager"] == "failed"
    assert revenue(shop) == "7800.00"


def test_an_edit_of_an_input_does_not_hide_its_earlier_accident_from_a_join(shop):
    shop.write("sales.csv", in_cents())
    shop.write("managers.csv", MANAGERS + "S,Cy\n")
    shop.run(exits=1)
    shop.edit("processed.managers", "SELECT region, manager, 1 AS one FROM raw.managers", exits=1)
    assert shop.run("--accept", "processed.sales", exits=1)["results.by_manager"] == "failed"
    assert revenue(shop) == "7800.00"


def test_an_edit_that_makes_a_join_repeat_further_down_is_warned_of(shop):
    sql = "SELECT 'S' AS region, manager FROM raw.managers"
    said = shop.text("edit", "processed.managers", "--sql", sql, "--yes", "--allow-loss", "region")
    assert "now match several rows" in " ".join(said.split())
    assert ("results.by_manager", "unusual_change", False) in alerts(shop)


@pytest.fixture(scope="module")
def built_with_view(built, tmp_path_factory):
    shop = Scratch(shutil.copytree(built, tmp_path_factory.mktemp("view") / "shop"))
    shop("drop", "results.by_manager", "--yes")
    shop.create("results.joined", f"SELECT manager, amount AS revenue FROM {JOINED}", "--view")
    shop.create("results.on_top", "SELECT revenue FROM results.joined", "--view")
    shop.create("results.total", "SELECT sum(revenue) AS revenue FROM results.joined")
    return shop.root


@pytest.fixture
def with_view(built_with_view, tmp_path):
    return Scratch(shutil.copytree(built_with_view, tmp_path / "shop"))


def test_a_view_cannot_be_read_while_its_join_newly_repeats_rows(with_view):
    for managers in ("S,Cy\n", "S,Cy\nE,Di\n"):
        with_view.write("managers.csv", MANAGERS + managers)
        assert with_view.run(exits=1)["results.joined"] == "failed"
        for view in ("joined", "on_top"):
            said = with_view.text("query", f"SELECT sum(revenue) FROM results.{view}", exits=1)
            assert "repeat rows" in " ".join(said.split())
        assert revenue(with_view, "total") == "7800.00"
    held_at = now().isoformat()
    with_view.create("results.more", "SELECT sum(revenue) AS revenue FROM results.joined", exits=1)
    with_view.write("managers.csv", MANAGERS)
    with_view.run()
    assert revenue(with_view, "on_top") == "7800.00"
    assert with_view("query", "SELECT sum(revenue) FROM results.on_top", "--as-of", held_at)["rows"] == [["7800.00"]]
    assert alerts(with_view) == [("results.joined", "upstream_change", True)]


@pytest.mark.parametrize("is_upgraded", [False, True])
def test_the_hold_of_a_view_outlasts_the_rows_of_its_earlier_inputs(shop, is_upgraded):
    shop("drop", "results.by_manager", "--yes")
    shop.write("offices.csv", "region,city\nN,Oslo\nS,Rome\n")
    shop.run()
    shop.create("results.joined", "FROM processed.offices JOIN processed.managers USING (region)", "--view")
    if is_upgraded:
        with shop.caller() as caller:
            head = caller.catalog.publications.head(caller.catalog.datasets.find(named("results.joined")))
            uncounted = replace(head, published=replace(head.published, joins=None))
            caller.catalog.publications.restamp(uncounted, head.published.stamp)
    for managers in ("S,Cy\n", "S,Cy\nE,Di\n"):
        shop.write("managers.csv", MANAGERS + managers)
        assert shop.run(exits=1)["results.joined"] == "failed"
        with shop.caller() as caller:
            publications = caller.catalog.publications
            publications.expire(publications.get(caller.catalog.datasets.find(named("processed.managers")), 1))


def test_an_edit_releases_a_held_view_only_if_it_ends_the_repeats(with_view):
    with_view.write("managers.csv", MANAGERS + "S,Cy\n")
    with_view.run(exits=1)
    sql = f"SELECT manager, amount AS revenue, region FROM {JOINED}"
    with_view.edit("results.joined", sql, exits=1)
    assert "is held" in " ".join(with_view.text("query", "FROM results.joined", exits=1).split())
    with_view.edit("results.joined", f"{sql} WHERE manager <> 'Cy'")
    assert revenue(with_view, "on_top") == "7800.00"


def test_the_repeats_of_a_view_can_be_accepted(with_view):
    with_view.write("managers.csv", MANAGERS + "S,Cy\n")
    with_view.run(exits=1)
    with_view.run("--accept", "results.joined")
    assert float(revenue(with_view, "on_top")) == float(revenue(with_view, "total")) > 7800


def test_a_view_has_an_alert_where_an_edit_makes_its_join_repeat_rows(with_view):
    twice = "SELECT region, manager FROM processed.managers"
    with_view.create("results.staff", twice)
    with_view.create("results.shares", "SELECT amount FROM processed.sales JOIN results.staff USING (region)", "--view")
    with_view("edit", "results.staff", "--sql", f"{twice} UNION ALL {twice}", "--yes")
    assert with_view.rows("SELECT count(*) FROM results.shares") == [[120]]
    assert alerts(with_view) == [("results.shares", "upstream_change", False)]


def test_a_plan_names_a_join_that_cannot_be_counted(shop):
    inner = "SELECT count(*) FROM processed.sales s JOIN processed.managers m ON s.region IN (m.region, o.region)"
    said = shop.text("create", "results.n", "--sql", f"SELECT ({inner}) AS n FROM processed.managers o", "--yes")
    assert "The join with processed.managers cannot be counted" in " ".join(said.split())


@pytest.mark.servers
def test_a_table_that_is_made_from_a_registered_one_is_judged_in_its_warehouse(ws, monkeypatch):
    with postgres_warehouse() as site:
        site.execute("CREATE TABLE shop.sales AS SELECT i AS id, i + 0.5 AS amount FROM generate_series(1, 60) AS i")
        ws("init")
        monkeypatch.setenv("WAREHOUSE_URL", site.url)
        ws("warehouse", "add", "w", "${WAREHOUSE_URL}")
        ws("register", "w.processed.sales", "--target", "shop.sales")
        ws.create("w.results.sales", "SELECT id, amount FROM processed.sales")
        site.execute("UPDATE shop.sales SET amount = amount * 100")
        ws("refresh", "w.results.sales", exits=1)
        assert ws("diff", "w.results.sales", "--held")["changed"] == 60
        assert site.execute("SELECT sum(amount) FROM results.sales") == [(1860,)]
        ws.run("--accept", "w.results.sales")
        assert site.execute("SELECT sum(amount) FROM results.sales") == [(186_000,)]


@pytest.mark.servers
def test_a_view_in_a_warehouse_cannot_be_read_there_while_its_join_newly_repeats_rows(ws, monkeypatch):
    import psycopg

    with postgres_warehouse() as site:
        site.execute("CREATE TABLE shop.sales AS SELECT i % 2 AS region, 10 AS amount FROM generate_series(1, 6) AS i")
        site.execute("CREATE TABLE shop.managers AS SELECT i AS region, i AS id FROM generate_series(0, 1) AS i")
        ws("init")
        monkeypatch.setenv("WAREHOUSE_URL", site.url)
        ws("warehouse", "add", "w", "${WAREHOUSE_URL}")
        ws("register", "w.processed", "--schema", "shop")
        ws.create("w.results.joined", f"SELECT amount FROM {JOINED}", "--view")
        for settle, total in (("DELETE FROM shop.managers WHERE id = 2", 60), (None, 90)):
            site.execute("INSERT INTO shop.managers VALUES (1, 2)")
            for _ in range(2):
                assert ws.run(exits=1)["w.results.joined"] == "failed"
                with pytest.raises(psycopg.Error, match="begun to repeat rows"):
                    site.execute("SELECT sum(amount) FROM results.joined")
            if settle:
                site.execute(settle)
            ws.run(*(() if settle else ("--accept", "w.results.joined")))
            assert site.execute("SELECT sum(amount) FROM results.joined") == [(total,)]
