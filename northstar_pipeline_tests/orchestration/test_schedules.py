import sqlite3
from contextlib import closing

import pytest

from northstar_pipeline.orchestration.file_settling import QUIET_SECONDS
from northstar_pipeline_tests.support.dagster_site import built, names
from northstar_pipeline_tests.support.workspace import sales

SHOP = '[sources.shop]\nurl = "sqlite:///shop.db"\nschedule = "30 6 * * *"\ntimezone = "Europe/Paris"'


def in_shop(ws, script):
    with closing(sqlite3.connect(ws.root / "shop.db")) as database:
        database.executescript(script)


@pytest.fixture
def shop(chain, open_site):
    """The chain, and a database source of which nothing has been read."""
    in_shop(chain, "CREATE TABLE orders (id INTEGER); INSERT INTO orders VALUES (1), (2);")
    chain.configure(SHOP)
    return open_site(chain)


def test_a_database_is_read_on_its_schedule_and_its_new_tables_are_found(shop):
    assert shop.settle() == "Nothing to build."
    request = shop.fire("source_shop_schedule")
    assert "raw.orders" not in shop.ws.statuses()
    assert shop.execute(request).success
    shop.reload()
    assert shop.execute(shop.tick()).success
    shop.ws.create("results.orders", "SELECT count(*) AS n FROM processed.orders")
    shop.reload()

    in_shop(shop.ws, "INSERT INTO orders VALUES (3); CREATE TABLE items (id INTEGER);")
    assert shop.tick(after=QUIET_SECONDS) == "Nothing to build."
    request = shop.fire("source_shop_schedule")
    assert "raw.items" not in shop.ws.statuses()
    assert built(shop.execute(request)) == {"raw.orders", "processed.orders", "results.orders"}
    assert shop.ws.rows("FROM results.orders") == [[3]]
    shop.reload()
    assert names(shop.tick()) == {"raw.items", "processed.items", "raw.orders", "processed.orders", "results.orders"}


def test_a_source_that_cannot_be_listed_is_carried_downstream(shop):
    shop.ws.run()
    shop.reload()
    (shop.ws.root / "shop.db").unlink()
    request = shop.fire("source_shop_schedule")
    assert set(shop.ws.statuses().values()) == {"ok"}
    [failure] = shop.execute(request).get_step_failure_events()
    assert "shop.db" in failure.event_specific_data.error.message
    statuses = shop.ws.statuses()
    assert (statuses["raw.orders"], statuses["processed.orders"], statuses["raw.sales"]) == ("error", "skipped", "ok")
    assert shop.settle() == "Nothing to build."


def test_a_query_that_reads_the_clock_is_refreshed_with_its_dependents_and_only_when_due(chain, open_site):
    chain.create("results.today", "SELECT now() AS at, total FROM results.total")
    chain.create("results.below", 'SELECT "at" FROM results.today')
    site = open_site(chain)
    assert site.settle() == "Nothing to build."
    [schedule] = site.repository.schedule_defs
    before = chain.rows("FROM results.below")
    request = site.fire(schedule.name)
    assert built(site.execute(request)) == {"results.today", "results.below"}
    assert chain.rows("FROM results.below") != before

    site.instance.create_run_for_job(site.repository.get_job(schedule.job_name), tags=request.tags)
    assert site.fire(schedule.name) == "Its last run has not finished."


def test_a_folder_with_a_schedule_is_not_watched(chain, open_site):
    chain.configure('schedule = "0 * * * *"')
    site = open_site(chain)
    site.deliver("sales.csv", sales(30))
    assert site.settle() == "Nothing to build."
    request = site.fire("source_data_schedule")
    assert "results.total" in built(site.execute(request))


@pytest.mark.servers
def test_external_tables_are_observed(ws, open_site):
    from northstar_pipeline_tests.support.warehouses import postgres_warehouse

    with postgres_warehouse() as pg:
        table = f"{pg.shop}.prices"
        create = f"CREATE TABLE {table} AS SELECT 1 AS n; GRANT SELECT ON {table} TO {pg.account}"
        pg.execute(create)
        ws("init")
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("PG_URL", pg.url)
            ws("warehouse", "add", "pg", "${PG_URL}")
            ws("register", "pg.raw.prices", "--target", table)
            ws.create("pg.processed.prices", "SELECT n FROM raw.prices", "--target", f"{pg.mart}.prices")
            site = open_site(ws)
            daily, schedule = sorted(s.name for s in site.repository.schedule_defs)
            assert daily == "observe_external_tables_schedule"

            pg.execute(f"DROP TABLE {table}")
            job = site.repository.get_job("observe_external_tables")
            assert job.execute_in_process(instance=site.instance).success
            assert set(ws.statuses().values()) == {"outdated"}

            pg.execute(create.replace("SELECT 1", "SELECT 2"))
            assert site.execute(site.fire(schedule)).success
            assert set(ws.statuses().values()) == {"ok"}
            assert ws("query", "SELECT n FROM processed.prices", "--warehouse", "pg")["rows"] == [[2]]
