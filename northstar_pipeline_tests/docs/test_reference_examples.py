"""The examples of the reference pages give what the pages say."""

import pytest

from northstar_pipeline_tests.docs.pages import REFERENCE, blocks

pytestmark = pytest.mark.slow


def test_the_examples_of_files(ws):
    [sales], [orders] = (blocks(REFERENCE / "files.md", language) for language in ("text", "json"))
    ws.write("sales.csv", sales)
    ws.write("orders.json", orders)
    ws.start()

    assert ws.rows("SELECT region FROM processed.sales") == [["North"], ["North"], ["South"], ["South"]]
    page = (REFERENCE / "files.md").read_text()
    for name in ("processed.orders", "processed.orders_lines"):
        columns = ", ".join(f"`{column['name']}`" for column in ws("show", name)["columns"])
        assert f"| `{name}` | {columns} |" in page


def test_the_examples_of_a_macro_and_a_unit_test(ws):
    _, macro, query = blocks(REFERENCE / "sql-folder.md", "sql")
    variables, unit_test = blocks(REFERENCE / "sql-folder.md", "toml")
    ws.write("orders.csv", "country,region,amount,status\nNO,North,10.40,paid\nES,South,4.00,paid\n")
    ws.start()
    ws.configure(variables)
    revenue = "SELECT region, sum(amount) AS revenue FROM processed.orders WHERE status = 'paid' GROUP BY region"
    for path, text in {
        "macros/gross.sql": macro,
        "tests/revenue.toml": unit_test,
        "results/revenue.sql": revenue,
    }.items():
        file = ws.root / "sql" / path
        file.parent.mkdir(exist_ok=True)
        file.write_text(text)

    assert [test["passed"] for test in ws("test")["tests"]] == [True]
    ws.run("--apply")
    assert float(ws.rows(query)[0][0]) == 13
