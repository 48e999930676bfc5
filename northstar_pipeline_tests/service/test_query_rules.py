"""Rules that are queries: accepted values, foreign keys, totals that reconcile, and any query."""

import json
import shutil

import pytest

from northstar_pipeline.model.rules import tables_named
from northstar_pipeline_tests.support.workspace import Scratch

FOREIGN_KEY = (
    '{{ kind = "foreign_key", columns = ["customer_id"], other = "{}", other_columns = ["id"], blocking = true }}'
)
ORDERS = "SELECT id, customer_id, amount FROM processed.orders"
CUSTOMERS = """SELECT c.id, sum(o.amount) AS spent
FROM processed.customers AS c LEFT JOIN results.orders AS o ON o.customer_id = c.id GROUP BY 1"""


def write(ws, customers=None, ordered_by=None):
    if customers:
        ws.write("customers.csv", "id,name\n" + "".join(f"{n},name{n}\n" for n in customers))
    if ordered_by:
        rows = (f"{n},{customer},{n}.50,paid\n" for n, customer in enumerate(ordered_by, 1))
        ws.write("orders.csv", "id,customer_id,amount,status\n" + "".join(rows))


def open_alerts(ws):
    return [alert["message"] for alert in ws("alerts")["alerts"] if not alert["resolved"]]


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """The rule of results.orders reads results.customers, which is built from it."""
    ws = Scratch(tmp_path_factory.mktemp("rules"))
    write(ws, [1, 2, 3], [1, 2, 2])
    ws.write_sql("results.orders", f"-- northstar: rule = {FOREIGN_KEY.format('results.customers')}\n{ORDERS}")
    ws.write_sql("results.customers", CUSTOMERS)
    ws.start("--apply")
    return ws.root


@pytest.fixture
def shop(built, tmp_path):
    return Scratch(shutil.copytree(built, tmp_path / "shop"))


def test_a_parent_below_its_child_blocks_only_true_orphans(shop):
    write(shop, [1, 2, 3, 4], [1, 2, 2, 4])
    assert shop.run()["results.orders"] == "built"
    write(shop, ordered_by=[1, 2, 2, 4, 5])
    assert shop.run(exits=1)["results.orders"] == "failed"
    assert "customer_id=5" in json.dumps(shop("show", "results.orders"))
    assert shop.rows("SELECT count(*) FROM results.orders") == [[4]]
    write(shop, customers=[1, 2, 3, 4, 5])
    assert shop.run()["results.customers"] == "built"
    assert (shop.rows("SELECT count(*) FROM results.orders"), open_alerts(shop)) == ([[5]], [])


def test_tables_whose_rules_read_each_other_take_new_rows_together(shop):
    shop("rule", "add", "processed.orders", "--foreign-key", "customer_id", "--to", "processed.customers.id", "--block")
    query = "FROM processed.customers WHERE id > 3 AND id NOT IN (SELECT customer_id FROM processed.orders)"
    shop("rule", "add", "processed.customers", "--query", query, "--block")
    write(shop, [1, 2, 3, 4], [1, 2, 2, 4])
    shop.run()
    assert shop("alerts")["alerts"] == []
    write(shop, [1, 2, 3, 4, 5], [1, 2, 2, 4, 6])
    shop.run(exits=1)
    write(shop, ordered_by=[1, 2, 2, 4, 5])
    assert shop.run()["processed.customers"] == "built"


def test_a_rule_is_checked_again_when_only_the_other_table_changes_or_goes(shop):
    shop.create("results.ids", "SELECT id FROM processed.customers")
    assert shop("rule", "add", "processed.orders", "--foreign-key", "customer_id", "--to", "results.ids.id")["passed"]
    plan = shop.edit("results.ids", "SELECT id FROM processed.customers WHERE id <> 2")
    assert "has no match in 2 rows" in plan["warnings"][0]
    assert "has no match in 2 rows" in open_alerts(shop)[0]
    assert "will fail until it is removed" in shop("drop", "results.ids", "--yes")["warnings"][-1]
    assert "It reads results.ids, which was dropped" in open_alerts(shop)[0]


def test_a_plan_runs_the_rules_on_its_candidates(shop):
    shop.write_sql("results.customers", f"{CUSTOMERS} HAVING c.id <> 2")
    assert shop("plan", "--check", exits=1)["breaks"] == ["results.orders"]
    orders = shop.sql_file("results.orders").read_text()
    shop.write_sql("results.orders", f"{orders} WHERE customer_id <> 2")
    shop("plan", "--check")
    shop("apply", "--yes")
    shop.write_sql("results.orders", orders)
    assert "customer_id=2" in shop.text("plan", exits=1)
    shop.write_sql("results.orders", orders.replace('["id"]', '["key"]'))
    assert "results.customers has no column key" in shop.text("plan", exits=1)


def test_each_kind_says_what_breaks_it_and_a_wrong_rule_is_refused(shop):
    def add(*options, exits=0):
        answer = shop("rule", "add", "processed.orders", *options, exits=exits)
        return answer["error"]["message"] if exits else answer["message"]

    assert "meets it" in add("--accepted", "status", "--value", "paid", "--value", "it's")
    assert "another value in 2 rows. For example: customer_id=2." in add("--accepted", "customer_id", "--value", "1")
    assert "meets it" in add("--reconcile", "amount", "--to", "results.customers.spent")
    assert "total=7.50 other_total=6" in add("--reconcile", "amount", "--to", "results.customers.id")
    assert "meets it" in add("--reconcile", "amount", "--to", "results.customers.id", "--tolerance", "1.5")
    assert "returns 1 row" in add("--query", "FROM results.customers WHERE spent IS NULL -- idle")
    assert "read_csv" in add("--query", "FROM read_csv('data/orders.csv')", exits=1)
    assert "There is no dataset results.none" in add("--query", "FROM results.none", exits=1)
    assert "no total" in add("--reconcile", "status", "--to", "results.customers.id", exits=1)
    assert "one other table" in add("--foreign-key", "id", exits=1)
    assert len(shop("rule", "ls", "processed.orders")["rules"]) == 6 and shop("plan")["steps"] == []


def test_a_rule_tells_nothing_of_a_table_that_the_user_does_not_see(shop):
    shop("user", "add", "ann", "--role", "editor", "--team", "sales")
    shop("grant", "processed.orders", "--team", "sales")
    shop("grant", "results.orders", "--team", "sales")
    shop("rule", "add", "results.orders", "--query", "FROM processed.customers")
    shop("refresh", "results.orders", "--force")
    for command in (["show", "results.orders"], ["alerts"], ["drop", "results.orders", "--dry-run"]):
        assert "customers" not in json.dumps(shop("--as", "ann", *command))
    edit = json.dumps(shop("--as", "ann", "edit", "results.orders", "--sql", f"{ORDERS} LIMIT 1", "--dry-run", exits=1))
    assert "cannot see" in edit and "customers" not in edit
    hidden, missing = (
        shop.text("--as", "ann", "rule", "add", "processed.orders", "--query", f"FROM results.{name}", exits=1)
        for name in ("customers", "nobody")
    )
    assert hidden.split() == missing.replace("nobody", "customers").split()
    shop("rule", "remove", "results.orders", len(shop("show", "results.orders")["rules"]))
    assert "customers" in json.dumps(shop("alerts"))
    assert "customers" not in json.dumps(shop("--as", "ann", "alerts"))


def test_tables_are_found_outside_quotes_and_comments():
    sql = """FROM Gold."a" JOIN processed.b ON x.raw.c = 'raw.d' -- raw.e\n/* raw.f */"""
    assert list(map(str, tables_named(sql))) == ["results.a", "processed.b"]


def test_a_rollback_is_refused_where_it_would_break_a_rule(shop):
    write(shop, [1, 2, 3, 4], [1, 2, 2, 4])
    shop.run()
    assert shop("rollback", "processed.customers", 1, "--dry-run", exits=1)["breaks"] == ["results.orders"]
