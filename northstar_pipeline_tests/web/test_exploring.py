import csv
import io
import random
from urllib.parse import urlencode

import pyarrow.parquet
import pytest
from starlette.testclient import TestClient

from northstar_pipeline.model.errors import SqlError
from northstar_pipeline.profiling.fields import Field
from northstar_pipeline.service.admin import people
from northstar_pipeline.service.reading import rows as paging
from northstar_pipeline.service.reading.row_filters import Operator, RowFilter
from northstar_pipeline.service.reading.row_sets import open_rows
from northstar_pipeline.service.reading.rows import Arrangement, read_page
from northstar_pipeline_tests.support.company import leaked
from northstar_pipeline_tests.support.web import Visitor, give_password, web_app
from northstar_pipeline_tests.support.workspace import Scratch, sales

ORDERS = "/datasets/processed.orders"


def order(n):
    amount = {7: "ask me", 8: "n/a", 9: "9000000.00"}.get(n, f"{n % 40}.50")
    city = "PARIS" if n == 11 else ("Paris", "O'Fallon 100%", "")[n % 3]
    return f"{n},{999 if n == 5 else n % 20 + 1},{amount},{city},2024-03-{n % 28 + 1:02} 10:30:00\n"


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    ws = Scratch(tmp_path_factory.mktemp("shop"))
    ws.write("orders.csv", "order_id,customer_id,amount,city,placed\n" + "".join(map(order, range(1, 251))))
    ws.write("customers.csv", "customer_id,name\n" + "".join(f"{n},N{n}\n" for n in range(1, 21)))
    ws.write("visits.csv", "page,hits\nhome,1\nshop,2\nhome,1\nhome,2\n")
    ws.write_sql("results.live", "-- northstar: view = true\nSELECT order_id, city FROM processed.orders")
    ws.start("--apply")
    return ws


@pytest.fixture
def app(shop):
    with web_app(shop) as made:
        yield made


def first_column(visitor, page):
    """Of the page's download, which has the rows of all its pages."""
    [address] = [link for link in page.links if "rows.csv" in link]
    return [row[0] for row in csv.reader(io.StringIO(visitor.http.get(address).text))][1:]


def test_rows_are_filtered_sorted_paged_and_downloaded_by_their_address(admin):
    page = admin.open(ORDERS).press("Filter", column="order_id", value="240", **{"is": "le"})
    page = page.follow("order_id").follow("order_id").follow("Next")
    assert "Rows 101–200 of 240" in page.text
    assert page.text.index(" 140 1 20.50") < page.text.index(" 139 20 19.50")
    assert first_column(admin, page) == [str(n) for n in range(240, 0, -1)]
    assert "Rows 201–250 of 250" in admin.open(f"{ORDERS}?page=99").text
    assert "of 250" in page.follow("×").text


@pytest.mark.parametrize(
    ("column", "operator", "value", "count"),
    [
        ("order_id", "lt", "2.4", 2),
        ("order_id", "eq", "1.6", 0),
        ("city", "contains", "'fallon 100%", 84),
        ("city", "contains", "%_", 0),
        ("city", "starts", "par", 84),
        ("city", "ne", "Paris", 167),
        ("amount", "null", "", 2),
        ("placed", "eq", "2024-03-02", 9),
        ("placed", "starts", "2024-03-02T10", 9),
        ("placed", "contains", "2024-03-02T10:30:00+00:00", 9),
        ("placed", "eq", "2024-03-02T12:30+02:00", 9),
    ],
)
def test_a_filter_means_what_it_says(shop, column, operator, value, count):
    wanted = Arrangement((RowFilter(column, Operator(operator), value),))
    with shop.caller() as caller:
        assert read_page(open_rows(caller, "processed.orders"), wanted).total == count


def test_a_filter_that_cannot_be_read_says_why(admin):
    for column, value, cause in (
        ("amount", "1,000", "with a point and no separators"),
        ("placed", "03/04/2024", "Write one like 2025-03-31"),
        ("placed", "2024-02-30", "Write one like 2025-03-31"),
        ("nope", "1", "no column nope"),
    ):
        page = admin.open(f"{ORDERS}?{urlencode({'column': column, 'is': 'eq', 'value': value})}")
        assert (cause in page.text, page.offers("Filter")) == (True, True), value


@pytest.mark.parametrize(
    ("type_name", "cause"), [("BLOB", "bytes"), ("VARCHAR[]", "nested"), ("STRUCT(k INT)", "nested")]
)
def test_a_filter_that_could_never_match_what_is_shown_is_refused(type_name, cause):
    with pytest.raises(SqlError, match=cause):
        RowFilter("c", Operator.EQUALS, '["a"]').sql(Field("c", type_name, "duckdb"))


def test_the_pages_of_any_sort_hold_each_row_once(shop, monkeypatch):
    monkeypatch.setattr(paging, "PAGE_ROWS", 90)
    chance = random.Random(3)
    with shop.caller() as caller:
        for name, column in (("processed.orders", "amount"), ("raw.orders", "city"), ("results.live", "city")):
            wanted = Arrangement(sort=column, descending=chance.random() < 0.5)
            pages = [read_page(open_rows(caller, name), wanted, number) for number in (1, 2, 3)]
            assert sorted(int(row[0]) for page in pages for row in page.rows) == list(range(1, 251))


def test_a_view_is_paged_once_it_is_sorted(admin):
    page = admin.open("/datasets/results.live").follow("Sort, to page through them")
    assert "Rows 101–200 of 250" in page.follow("Next").text


def test_each_finding_and_figure_opens_its_rows(admin):
    tabs = [admin.open(address) for address in (ORDERS, f"{ORDERS}/cleaning", "/datasets/processed.visits")]
    found = {link.partition("?")[2]: link for tab in tabs for link in tab.links if "?rows=" in link}
    rows = {query: first_column(admin, admin.open(link)) for query, link in found.items()}
    assert rows["rows=outliers&of=amount"] == ["9"]
    assert rows["rows=relationship&of=customer_id"] == ["5"]
    assert rows["rows=lost&of=amount"] == ["ask me"]
    assert rows["rows=no_data&of=amount"] == ["n/a"]
    assert rows["rows=duplicates"] == ["home", "home"]
    assert (len(rows["rows=case_variants&of=city"]), len(rows["rows=cleaned&of=amount"])) == (84, 250)


def test_raw_values_stay_with_those_who_see_the_raw_table(company):
    give_password(company, "vi")
    with web_app(company) as app:
        viewer = Visitor(app)
        viewer.sign_in("vi")
        for query in (
            "rows=lost&of=amount",
            "rows=no_data&of=amount",
            "rows=cleaned&of=day",
            "rows=relationship&of=employee_id",
        ):
            page, file = viewer.open(f"{ORDERS}?{query}"), viewer.http.get(f"{ORDERS}/rows.csv?{query}")
            assert ("No rows to show" in page.text, file.is_client_error) == (True, True)
            assert leaked([page.html, file.text]) == []
        assert leaked(viewer.http.get("/query/names").text) == []
        assert viewer.http.get("/query/rows.csv?sql=FROM processed.employees").status_code == 404


def test_a_script_downloads_with_a_token_and_gets_plain_errors(company):
    with company.caller() as caller:
        token = people.add_token(caller, "vi")
    with web_app(company) as app:
        script = TestClient(app, "http://localhost", headers={"Authorization": f"Bearer {token.secret}"})
        file = script.get(f"{ORDERS}/rows.parquet?column=id&is=gt&value=198")
        assert pyarrow.parquet.read_table(io.BytesIO(file.content))["id"].to_pylist() == [199, 200]
        assert file.headers["northstar-rows"] == "2"
        assert script.get(f"{ORDERS}/rows.xlsx").content.startswith(b"PK")
        assert script.get("/query/rows.csv?sql=SELECT count(*) AS n FROM processed.orders").text == "n\r\n200\r\n"
        misspelt = script.get(f"{ORDERS}/rows.csv?colum=id")
        assert (misspelt.status_code, misspelt.text[:37]) == (400, "A download takes no parameter 'colum'")
        assert script.get("/datasets/processed.employees/rows.csv").status_code == 404
        assert script.get("/").status_code == 401
        assert Visitor(app).http.get(f"{ORDERS}/rows.csv").status_code == 401
        company("token", "revoke", token.id)
        assert script.get(f"{ORDERS}/rows.csv").status_code == 401


def test_a_question_in_sql_gets_a_grid_and_a_chart(admin):
    sql = "SELECT city, count(*) AS n FROM processed.orders GROUP BY 1 ORDER BY 2, 1"
    page = admin.open("/query").press("Run", sql=sql)
    assert ("4 rows" in page.text, len(page.charts[0]["points"])) == (True, 4)
    assert first_column(admin, page) == ["PARIS", "", "Paris", "O'Fallon 100%"]
    assert page.press("Draw", chart="line").charts[0]["kind"] == "line"
    refused = page.press("Run", sql="DROP TABLE processed.orders")
    assert ('role="alert"' in refused.html, refused.form("Run").fields["sql"]) == (
        True,
        ["DROP TABLE processed.orders"],
    )


def test_paging_starts_again_after_a_refresh(chain, monkeypatch):
    monkeypatch.setattr(paging, "PAGE_ROWS", 8)
    chain.create("results.live", "SELECT id FROM processed.sales", "--view")
    with web_app(chain) as app:
        admin = Visitor(app).as_operator()
        firsts = [admin.open(f"/datasets/{name}?sort=id&desc=1") for name in ("processed.sales", "results.live")]
        assert all("Rows 9–16 of 20" in first.follow("Next").text for first in firsts)
        chain.write("sales.csv", sales(22))
        chain.run()
        for first in firsts:
            again = first.follow("Next")
            assert ("refreshed while you paged" in again.text, "Rows 1–8 of 22" in again.text) == (True, True)
            assert "Rows 9–16 of 22" in again.follow("Next").text


@pytest.mark.parametrize(
    "query", ["before=1", "after=held", "rows=lost&of=amount&after=1", "rows=added&as_of=2030-01-01"]
)
def test_a_download_refuses_a_parameter_that_it_would_not_act_on(admin, query):
    assert admin.http.get(f"{ORDERS}/rows.csv?{query}").status_code == 400
