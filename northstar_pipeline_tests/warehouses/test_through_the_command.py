"""What works for a dataset in the lake works in each warehouse, through the command."""

import secrets
import shutil
from copy import copy
from decimal import Decimal

import pytest
from sqlalchemy.engine import make_url

from northstar_pipeline.model.names import Target
from northstar_pipeline.service.admin.warehouses import register_schema
from northstar_pipeline_tests.support.bench import engines
from northstar_pipeline_tests.support.model_server import ModelServer, session_reply
from northstar_pipeline_tests.support.servers import free_port
from northstar_pipeline_tests.support.warehouses import SITES
from northstar_pipeline_tests.support.workspace import sales

ENGINES = list(SITES)


class Place:
    """A workspace with the warehouse `w`, and table names that no other test uses."""

    def __init__(self, ws, site, monkeypatch):
        self.ws, self.site, self.tag = ws, site, secrets.token_hex(4)
        url = site.url
        if "://" in url and (password := make_url(url).password):
            monkeypatch.setenv("W_PASSWORD", password)
            url = url.replace(f":{password}@", ":${W_PASSWORD}@")
        ws("warehouse", "add", "w", url)

    def mart(self, name):
        return f"{self.site.mart}.{name}_{self.tag}"

    def create(self, name, sql, *options, exits=0):
        return self.ws.create(f"w.{name}", sql, "--target", self.mart(name.split(".")[1]), *options, exits=exits)

    def value(self, name):
        return Decimal(str(self.ws("query", f"SELECT * FROM {name}", "--warehouse", "w")["rows"][0][0]))

    def register_items(self):
        table, engine = f"{self.site.shop}.items_{self.tag}", " ENGINE = MergeTree ORDER BY id"
        columns = "(id INTEGER, price DECIMAL(10, 2), note VARCHAR(10))"
        self.site.execute(f"CREATE TABLE {table} {columns}{engine if self.site.dialect == 'clickhouse' else ''}")
        self.site.execute(f"INSERT INTO {table} VALUES (1, 1.50, 'a'), (2, 3.00, 'b')")
        self.ws("register", "w.processed.items", "--target", table)
        return table


@pytest.fixture
def place(chain, remote, monkeypatch):
    return Place(chain, remote.site, monkeypatch)


def test_an_ingestion_cascades_through_a_replica_a_view_and_a_table(place):
    ws = place.ws
    [problem] = place.create("results.total", "SELECT sum(amount) AS total FROM processed.sales", exits=1)["problems"]
    assert "northstar replicate processed.sales --to w" in problem["message"]
    ws("replicate", "processed.sales", "--to", "w", "--target", place.mart("sales"), "--yes")
    place.create("results.north", "SELECT id, amount FROM processed.sales WHERE region = 'N'", "--view")
    place.create("results.total", "SELECT sum(amount) AS total FROM results.north")
    assert ws("rule", "add", "w.results.total", "--not-null", "total", "--block")["passed"]
    assert ws("rule", "add", "w.results.north", "--unique", "id")["passed"]
    ws.write("sales.csv", sales(21))
    assert set(ws.run().values()) == {"built"}
    assert place.site.execute(f"SELECT total FROM {place.mart('total')}")[0][0] == Decimal("11115.50")
    assert set(ws.run().values()) == {"unchanged"} and ws("plan")["steps"] == []
    plan = ws.edit("w.results.total", "SELECT sum(amount) * 2 AS total FROM results.north")
    assert plan["row_changes"]["after"] == 1 and place.value("results.total") == 22231
    ws("restore", "w.results.total", 1, "--yes")
    shown = ws("show", "w.results.total")
    assert (shown["version"], Decimal(shown["profile"][0]["maximum"])) == (3, Decimal("11115.50"))
    assert "raw.sales.amount" in ws("lineage", "w.results.total")["columns"][0]["upstream"]
    ws("drop", "w.results.total", "--yes")


def test_a_table_on_an_external_one_follows_it_until_a_column_that_it_reads_goes(place):
    ws, table = place.ws, place.register_items()
    place.create("results.worth", "SELECT sum(price) AS worth FROM processed.items")
    assert ws("show", "w.results.worth")["schedule"]["cron"] == "0 0 * * *"
    place.site.execute(f"INSERT INTO {table} VALUES (3, 4.25, 'c')")
    place.site.execute(f"ALTER TABLE {table} DROP COLUMN note")
    assert ws.run()["w.results.worth"] == "built" and place.value("results.worth") == Decimal("8.75")
    place.site.execute(f"ALTER TABLE {table} DROP COLUMN price")
    assert ws.run(exits=1)["w.results.worth"] == "failed"
    assert ws("show", "w.results.worth")["error"]["label"] == "upstream_change"
    place.site.execute(f"DROP TABLE {table}")
    assert ws.run(exits=1)["w.results.worth"] == "outdated" and place.value("results.worth") == Decimal("8.75")


def test_a_session_previews_the_agent_s_chain_in_the_warehouse_s_dialect(place, monkeypatch):
    ws, dear, count = place.ws, f"processed.dear_{place.tag}", f"results.count_{place.tag}"
    place.register_items()
    session = ws("session", "open", "--from", "w.processed.items")["id"]
    drafts = {dear: "SELECT id FROM processed.items WHERE price > 2", count: f"SELECT count(*) AS n FROM {dear}"}
    with ModelServer(session_reply("Two drafts.", drafts)) as model:
        model.install(monkeypatch)
        ws("session", "ask", session, "count the dear items")
    assert place.site.dialect in str(model.requests).lower() and "processed.sales" not in model.prompts[0]
    assert ws("session", "apply", session, "--yes")["steps"][1]["preview"] == [[1]]
    assert place.value(count) == 1


def test_a_whole_schema_is_registered_and_nothing_else_is_reached(place):
    table = place.register_items()
    place.ws("drop", "w.processed.items", "--yes")
    # Other tests leave tables in this schema, so the command's exit code would depend on their order.
    with place.ws.caller() as caller:
        assert f"w.raw.items_{place.tag}" in register_schema(caller, "w.raw", place.site.shop).names
        assert register_schema(caller, "w.raw", place.site.shop).names == []
    assert place.ws("query", f"SELECT * FROM {table}", "--warehouse", "w", exits=1)["error"]["label"] == "sql_error"


@engines("postgres", "mysql")
def test_a_table_that_cannot_be_registered_does_not_stop_its_schema(place):
    site, tag = place.site, place.tag
    spaced = Target(site.shop, f"Order Lines {tag}").sql(site.dialect)
    site.execute(f"CREATE TABLE {spaced} (theirs INTEGER)")
    site.execute(f"CREATE TABLE {site.shop}.order_lines_{tag} (id INTEGER)")
    site.execute(f"CREATE TABLE {site.shop}.bad_{tag} ({'x INTEGER' if site.dialect == 'mysql' else ''})")
    if site.dialect == "mysql":
        site.execute(f"CREATE VIEW {site.shop}.bad_view_{tag} AS SELECT x FROM {site.shop}.bad_{tag}")
        site.execute(f"DROP TABLE {site.shop}.bad_{tag}")
    done = place.ws("register", "w.raw", "--schema", site.shop, exits=1)
    assert len([sentence for sentence in done["passed_over"] if tag in sentence]) == 2
    assert [column["name"] for column in place.ws("show", f"w.raw.order_lines_{tag}")["columns"]] == ["id"]
    refused = place.ws("register", "w.raw.lines", "--target", f"{site.shop}.order lines {tag}", exits=1)
    place.ws("register", "w.raw.lines", "--target", refused["error"]["message"].split("'")[1])
    assert [column["name"] for column in place.ws("show", "w.raw.lines")["columns"]] == ["theirs"]


@engines("postgres")
def test_a_table_that_cannot_be_delivered_is_refused_in_the_plan(place):
    place.ws.create("results.wide", f"SELECT id AS {'x' * 64} FROM processed.sales")
    plan = place.ws("replicate", "results.wide", "--to", "w", "--yes", exits=1)
    assert not plan["applied"] and "63 bytes" in plan["problems"][0]["message"]


@engines("postgres")
def test_a_view_follows_an_external_table_that_is_swapped_by_renaming(place):
    table = place.register_items()
    place.create("results.prices", "SELECT price FROM processed.items", "--view")
    place.create("results.worth", "SELECT sum(price) AS worth FROM results.prices")
    place.site.execute(
        f"ALTER TABLE {table} RENAME TO old_{place.tag}; CREATE TABLE {table} (LIKE shop.old_{place.tag}); "
        f"INSERT INTO {table} VALUES (1, 70.00, 'a')"
    )
    place.ws.run()
    assert place.value("results.prices") == place.value("results.worth") == 70


@engines("postgres", "mysql")
def test_what_was_dropped_by_hand_is_built_again(place):
    ws = place.ws
    ws("replicate", "processed.sales", "--to", "w", "--target", place.mart("sales"), "--yes")
    place.create("results.count", "SELECT count(*) AS n FROM processed.sales")
    place.site.execute(f"DROP TABLE {place.mart('sales')}")
    assert ws.run()["w.processed.sales"] == "built"
    place.site.execute(f"DROP TABLE {place.mart('count')}")
    ws.edit("w.results.count", "SELECT count(*) + 1 AS n FROM processed.sales")
    assert place.value("results.count") == 21


@engines("postgres", "mysql", "clickhouse")
def test_an_edit_counts_the_rows_that_change_whatever_the_types(place):
    place.register_items()
    document, number = {
        "postgres": ("CAST('[1]' AS json)", "float8"),
        "mysql": ("CAST('[1]' AS JSON)", "DOUBLE"),
        "clickhouse": ("[1]", "Float64"),
    }[place.site.dialect]
    place.create("results.notes", f"SELECT note, price, {document} AS j FROM processed.items")
    edited = (
        f"SELECT CASE WHEN id = 1 THEN upper(note) ELSE note END AS note, CAST(price AS {number}) AS price, "
        f"{document} AS j FROM processed.items"
    )
    changes = place.ws("edit", "w.results.notes", "--sql", edited, "--dry-run")["row_changes"]
    assert changes == {"before": 2, "after": 2, "arriving": 1, "leaving": 1}


@engines("postgres")
def test_a_file_that_lacks_a_right_is_refused_with_the_statement(place):
    place.ws.write_sql("warehouses.w.results.one", '-- northstar: target = "locked.one"\nSELECT 1 AS n')
    [refused] = [d for d in place.ws("run", "--apply", exits=1)["datasets"] if d["name"] == "w.results.one"]
    assert refused["label"] == "permission" and 'GRANT CREATE ON SCHEMA "locked"' in refused["message"]


@engines("postgres")
def test_a_copy_replaces_the_originals_table_only_once_it_has_taken_it_over(place, tmp_path_factory):
    ws, other = place.ws, copy(place.ws)
    place.create("results.one", "SELECT 1 AS n")
    place.create("results.shown", "SELECT n FROM results.one", "--view")
    other.root = shutil.copytree(ws.root, tmp_path_factory.mktemp("other") / "copy")
    [problem] = other.edit("w.results.one", "SELECT 2 AS n", exits=1)["problems"]
    assert "northstar take-over" in problem["message"]
    other("refresh", "w.results.one", "--force", exits=1)
    assert len(other("take-over")["tables"]) == 2
    other.edit("w.results.one", "SELECT 2 AS n")
    for name in ("one", "shown"):
        refused = ws("query", f"SELECT * FROM results.{name}", "--warehouse", "w", exits=1)["error"]
        assert refused["label"] == "target" and "Another workspace" in refused["message"]
    assert ws.run(exits=1)["w.results.one"] == "failed"
    assert place.site.execute(f"SELECT n FROM {place.mart('shown')}") == [(2,)]
    ws("take-over")
    assert ws.run()["w.results.one"] == "built" and place.value("results.shown") == 1
    other("drop", "w.results.one", "--yes", exits=1)
    assert place.value("results.shown") == 1
    place.site.execute(f"COMMENT ON TABLE {place.mart('one')} IS NULL")
    refused = ws("query", "SELECT * FROM results.one", "--warehouse", "w", exits=1)["error"]
    assert "its owner has to drop it" in refused["message"]


@engines("postgres")
def test_a_moved_workspace_goes_on_and_a_clone_takes_over_in_one_step(place, tmp_path_factory):
    ws, clone, elsewhere = place.ws, copy(place.ws), tmp_path_factory.mktemp("other")
    place.create("results.one", "SELECT 1 AS n")
    ws.root = ws.root.rename(elsewhere / "moved")
    ws.edit("w.results.one", "SELECT 2 AS n")
    clone.root = shutil.copytree(ws.root, elsewhere / "clone", ignore=shutil.ignore_patterns(".northstar"))
    clone.write_sql("warehouses.w.results.one", f'-- northstar: target = "{place.mart("one")}"\nSELECT 3 AS n')
    assert "northstar take-over" in str(clone("run", "--apply", exits=1))
    assert place.value("results.one") == 2
    assert clone("take-over")["tables"] == [f"w:{place.mart('one')}"]
    clone.run("--apply")
    assert place.site.execute(f"SELECT n FROM {place.mart('one')}") == [(3,)]


@engines("postgres", "mysql")
def test_a_warehouse_that_is_down_fails_its_own_datasets_alone(place):
    ws, settings = place.ws, place.ws.root / "northstar.toml"
    place.register_items()
    place.create("results.worth", "SELECT sum(price) AS worth FROM processed.items")
    working = settings.read_text()
    settings.write_text(working.replace(f":{make_url(place.site.url).port}", f":{free_port()}"))
    ws.write("sales.csv", sales(21))
    outcomes = ws.run(exits=1)
    assert (outcomes["results.total"], outcomes["w.results.worth"]) == ("built", "failed")
    assert ws("show", "w.results.worth")["error"]["label"] == "platform_error"
    settings.write_text(working)
    assert ws.run()["w.results.worth"] == "built"


JOINS = {
    "looked up": "SELECT o.item, i.price FROM processed.orders AS o JOIN processed.items AS i ON i.id = o.item;",
    "first": "WITH i AS (SELECT id AS item, price FROM processed.items) "
    "SELECT item, price FROM i LEFT JOIN processed.orders USING (item) ORDER BY 1 -- all",
}


@pytest.mark.parametrize("shape", JOINS)
def test_a_view_fails_from_the_moment_that_its_join_repeats_rows(place, shape):
    site, items, view = place.site, place.register_items(), place.mart("priced")
    orders = f"{site.shop}.orders_{place.tag}"
    engine = " ENGINE = MergeTree ORDER BY item" if site.dialect == "clickhouse" else ""
    site.execute(f"CREATE TABLE {orders} (item INTEGER){engine}")
    site.execute(f"INSERT INTO {orders} VALUES (1), (1), (2)")
    place.ws("register", "w.processed.orders", "--target", orders)
    place.create("results.priced", JOINS[shape], "--view")

    def rows():
        return int(site.execute(f"SELECT count(*) FROM {view}")[0][0])

    site.execute(f"INSERT INTO {orders} VALUES (2)")
    site.execute(f"INSERT INTO {items} VALUES (7, 1, 'unsold'), (7, 2, 'unsold')")
    before = rows()
    assert before == (4 if shape == "looked up" else 6)
    site.execute(f"INSERT INTO {items} VALUES (2, 9, 'again')")
    with pytest.raises(Exception, match="begun to repeat rows"):
        rows()
    place.ws.run(exits=1)
    assert place.ws.statuses()["w.results.priced"] == "error"
    place.ws.run("--accept", "w.results.priced")
    assert rows() == before + 2


@engines("postgres", "mysql")
def test_a_join_on_a_unique_index_costs_a_views_readers_no_check(place):
    items = place.register_items()
    place.site.execute(f"ALTER TABLE {items} ADD PRIMARY KEY (id)")
    for name, column in (("keyed", "id"), ("unkeyed", "note")):
        place.create(
            f"results.{name}", f"SELECT a.id FROM processed.items a JOIN processed.items b USING ({column})", "--view"
        )
        listed = f"FROM information_schema.views WHERE table_name = '{name}_{place.tag}'"
        assert ("repeat rows" in place.site.execute(f"SELECT view_definition {listed}")[0][0]) == (name == "unkeyed")
