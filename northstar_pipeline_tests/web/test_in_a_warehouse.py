import html
import re
import shutil
from urllib.parse import urlencode

import pytest
from sqlalchemy.engine import make_url

from northstar_pipeline_tests.support.model_server import session_reply
from northstar_pipeline_tests.support.warehouses import SITES, postgres_warehouse
from northstar_pipeline_tests.support.web import Visitor, web_app
from northstar_pipeline_tests.support.workspace import Scratch, sales

pytestmark = pytest.mark.servers


def connect(ws, site, monkeypatch):
    """Registers shop.items as w.processed.items."""
    password = make_url(site.url).password or "no password"
    monkeypatch.setenv("W_PASSWORD", password)
    ws("init")
    ws("warehouse", "add", "w", site.url.replace(password, "${W_PASSWORD}"))
    ws("register", "w.processed.items", "--target", f"{site.shop}.items")


def test_a_missing_right_shows_the_statement_that_gives_it(ws, monkeypatch):
    with postgres_warehouse() as site:
        site.execute("CREATE TABLE shop.items AS SELECT 1 AS id, 4.50::numeric(10, 2) AS price")
        connect(ws, site, monkeypatch)
        with web_app(ws) as app:
            admin = Visitor(app).as_operator()
            session = admin.open("/datasets/w.processed.items").press("Build on this")
            page = session.press("Save and preview", name="prices", target="locked.prices")
            assert not page.offers("Apply selected")
            statements = re.findall(r"<pre>([^<]+)</pre><button[^>]*>Copy", page.html)
            assert "GRANT" in statements[0]
            for statement in statements:
                site.execute(html.unescape(statement))

            page = page.press("Preview selected").press("Apply selected")
            assert "Table at locked.prices" in page.text
            assert "1 4.50" in page.text
            for tab in ("columns", "charts", "sql", "lineage", "versions", "activity", "settings", "history"):
                assert admin.open(f"/datasets/w.results.prices/{tab}").status == 200
            assert "processed.items" in admin.open("/new/sql?warehouse=w").text


def test_a_session_drafts_previews_and_builds_in_postgres(model, ws, monkeypatch):
    drafts = {
        "results.by_kind": "SELECT kind, sum(price) AS total FROM processed.items GROUP BY 1",
        "results.top": "SELECT max(total) AS top FROM results.by_kind",
        "results.unwanted": "SELECT count(*) AS n FROM processed.items",
    }
    model.add(session_reply("Three drafts.", drafts, views=["results.top"]))
    built = "SELECT table_name, table_type FROM information_schema.tables WHERE table_schema = 'results' ORDER BY 1"
    with postgres_warehouse() as site:
        site.execute("CREATE TABLE shop.items AS SELECT n % 2 AS kind, n * 1.5 AS price FROM generate_series(1, 4) n")
        connect(ws, site, monkeypatch)
        with web_app(ws) as app:
            admin = Visitor(app).as_operator()
            page = admin.open("/new/ai").press("Draft it", text="Totals by kind", warehouse="w")
            assert (page.text.count("Ready to apply"), site.execute(built)) == (3, [])
            assert "data-unasked" not in admin.open("/sessions/1").html
            assert not page.press("Preview selected", draft="w.results.top").offers("Apply selected")

            page = page.press("Preview selected", draft=["w.results.by_kind", "w.results.top"]).press("Apply selected")
            assert "Applied w.results.by_kind, w.results.top. Built 2 datasets." in page.text
            assert site.execute(built) == [("by_kind", "BASE TABLE"), ("top", "VIEW")]
            assert site.execute("SELECT top::text FROM results.top") == [("9.0",)]

            site.execute("INSERT INTO shop.items VALUES (2, 20.0)")
            admin.open("/datasets/w.results.by_kind").press("Refresh now")
            assert "20.0" in admin.open("/query").press("Run", sql="SELECT * FROM results.top", warehouse="w").text
            change = admin.open("/datasets/w.results.by_kind/history").follow("What changed, and why")
            assert ("2 → 3 rows: 1 added." in change.text, "Show all of them" in change.text) == (True, False)


def test_a_table_is_delivered_and_a_copy_of_the_workspace_takes_it_over(chain, monkeypatch, tmp_path_factory):
    with postgres_warehouse() as site:
        site.execute("CREATE TABLE shop.items AS SELECT 1 AS id")
        connect(chain, site, monkeypatch)
        with web_app(chain) as app:
            admin = Visitor(app).as_operator()
            settings = admin.open("/datasets/processed.sales/settings")
            assert "is not a target" in settings.press("Deliver…", target="sales").text
            preview = settings.press("Deliver…", target="mart.sales")
            assert ("Target mart.sales in w" in preview.text, "No rows" in preview.text) == (True, False)
            assert "at mart.sales" in preview.press("Apply").text
            assert "Delivered as w.processed.sales" in admin.open("/datasets/processed.sales/settings").text
            assert (
                "mart.sales is deleted from w."
                in admin.open("/datasets/w.processed.sales/settings").press("Drop…").text
            )

        other = Scratch(shutil.copytree(chain.root, tmp_path_factory.mktemp("other") / "copy"))
        other.write("sales.csv", sales(21))
        with web_app(other) as app:
            admin = Visitor(app).as_operator()
            asked = admin.open("/").press("Refresh all").follow("take over w.processed.sales").press("Take over…")
            assert site.execute("SELECT count(*) FROM mart.sales") == [(20,)]
            assert "Took over w:mart.sales." in asked.press("Take over").text
            admin.open("/").press("Refresh all")
            assert site.execute("SELECT count(*) FROM mart.sales") == [(21,)]


@pytest.mark.parametrize("kind", SITES)
def test_rows_are_filtered_and_sorted_alike_in_every_warehouse(ws, monkeypatch, kind):
    rows = [
        (1, "'Paris'", "2024-01-01 10:00:00"),
        (2, "'paris'", "2024-01-02 00:00:00"),
        (3, "NULL", "2024-01-02 23:00:00"),
    ]
    moment = {"mysql": "DATETIME", "clickhouse": "DateTime('UTC')"}.get(kind, "TIMESTAMP")
    selects = " UNION ALL ".join(
        f"SELECT {n} AS id, {city} AS city, CAST('{at}' AS {moment}) AS seen" for n, city, at in rows
    )
    engine = "ENGINE = MergeTree ORDER BY tuple()" if kind == "clickhouse" else ""
    with SITES[kind]() as site:
        site.execute(f"CREATE TABLE {site.shop}.items {engine} AS {selects}")
        connect(ws, site, monkeypatch)
        with web_app(ws) as app:
            admin, spelled = Visitor(app).as_operator(), str.upper if kind == "snowflake" else str

            def ids(sort, *filter_, desc=""):
                query = {"sort": spelled(sort), "desc": desc}
                query |= {"column": spelled(filter_[0]), "is": filter_[1], "value": filter_[2]} if filter_ else {}
                file = admin.http.get(f"/datasets/w.processed.items/rows.csv?{urlencode(query)}")
                assert file.is_success, file.text
                return "".join(line[0] for line in file.text.splitlines()[1:])

            assert (ids("city"), ids("city", desc="1")) == ("123", "213")
            assert (ids("id", "city", "eq", "paris"), ids("id", "city", "ne", "paris")) == ("2", "13")
            assert (ids("id", "city", "contains", "ARI"), ids("id", "city", "contains", "\\'")) == ("12", "")
            assert (ids("id", "seen", "eq", "2024-01-02"), ids("id", "seen", "gt", "2024-01-02 01:00")) == ("23", "3")
            assert ids("id", "id", "lt", "2.4") == "12"
            assert "3 rows" in admin.open(f"/datasets/w.processed.items?sort={spelled('city')}").text
