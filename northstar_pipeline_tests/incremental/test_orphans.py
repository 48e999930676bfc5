"""A count of orphans that follows a table's changes equals the count over all of its rows."""

import random

import pytest

from northstar_pipeline.refresh.finish import finish_run
from northstar_pipeline.refresh.incremental import orphans

ORDERS = "SELECT i AS order_id, nullif(i * 7 % 41 * {step}, 0) AS customer_id FROM range({}, {}) AS t(i)"
CUSTOMERS = "SELECT i * {step} AS customer_id FROM range({}, {}) AS t(i)"
TRUE_COUNT = """SELECT count(*) FILTER (customer_id NOT IN (SELECT customer_id FROM processed.customers)) AS orphans,
    100 * orphans / count(customer_id) FROM processed.orders"""


@pytest.mark.parametrize("step", [1, 3], ids=["key without gaps", "key with gaps"])
def test_orphans_follow_random_changes(site, monkeypatch, step):
    chance, followed, follow = random.Random(step), [], orphans.follow_orphans

    def noting(*arguments):
        followed.append(counts := follow(*arguments))
        return counts

    monkeypatch.setattr(orphans, "follow_orphans", noting)
    site.replace("raw.orders", ORDERS.format(0, 400, step=step))
    site.replace("raw.customers", CUSTOMERS.format(1, 38, step=step))
    for name in ("orders", "customers"):
        site.define(f"processed.{name}", f"SELECT * FROM raw.{name}")
    for number in range(7):
        finish_run(site.workspace)
        [found] = site.catalog.reports.relationships()
        assert [(found.orphans, pytest.approx(found.orphan_percent))] == site.rows(TRUE_COUNT)

        first = 400 + 40 * number
        gone = f"order_id >= 400 AND order_id % 9 = {chance.randrange(9)}" if number % 2 else None
        site.merge("raw.orders", ORDERS.format(first, first + chance.randint(20, 40), step=step), gone)
        site.refresh("processed.orders")
        if number == 4:
            site.merge("raw.customers", CUSTOMERS.format(38, 39, step=step))
            site.refresh("processed.customers")
    assert [bool(counts) for counts in followed] == [False, True, True, True, True, False, True]
