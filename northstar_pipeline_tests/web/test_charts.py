import pytest

from northstar_pipeline.service.reading.querying import run_query
from northstar_pipeline.web.views.charts import chart_answer
from northstar_pipeline.web.views.text import ranks


@pytest.fixture
def ask(chain):
    with chain.caller() as caller:
        yield lambda rows: run_query(caller, f"SELECT * FROM (VALUES {rows}) t(x, y)")


@pytest.mark.parametrize(
    ("rows", "kind", "axis", "points"),
    [
        ("(DATE '2025-03-01', 1), (DATE '2025-01-01', NULL)", "", "date", [("2025-01-01", None), ("2025-03-01", 1)]),
        ("(DATE '2025-03-01', 1), (DATE 'infinity', 2)", "", "labels", [(0, 1), (1, 2)]),
        ("(10, 1.5), (9, 'inf'::DOUBLE)", "line", "linear", [(9, None), (10, 1.5)]),
        ("(10, 1), (NULL, 2)", "line", "labels", [(0, 1), (1, 2)]),
        ("('a', 1), ('a', 2)", "", "labels", [(0, 1), (1, 2)]),
    ],
)
def test_every_row_has_its_place_on_the_chart(ask, rows, kind, axis, points):
    series = chart_answer(ask(rows), "", "", kind).series
    assert (series.axis, [(point.place, point.value) for point in series.points]) == (axis, points)


def test_a_points_title_has_every_digit(ask):
    assert chart_answer(ask("('a', 9007199254740993), ('b', 1)"), "", "", "").series.points[0].title.endswith("0993")


def test_values_rank_as_the_engine_sorts_them(ask):
    answer = ask("('b', 'nan'::DOUBLE), (NULL, 10), ('a', '-inf'::DOUBLE), ('b', NULL), ('B', 9)")
    assert ranks(answer) == [[2, 3, 1, 2, 0], [3, 2, 0, 4, 1]]


def test_each_library_that_a_page_names_is_served(admin):
    page = admin.open("/query?sql=SELECT id, amount FROM processed.sales")
    named = [part.partition('"')[0] for part in page.html.split('"/static/')[1:]]
    assert {"ace/ace.js", "plotly/plotly.min.js"} < set(named)
    for name in (*named, "datatables/dt_bundle.js"):
        assert admin.http.head(f"/static/{name}").status_code == 200, name
