"""Servers as their hosts set them up."""

import io
from contextlib import contextmanager
from decimal import Decimal

import pyarrow.parquet as pq

from northstar_pipeline.service.exporting.export import FileFormat, write_stream
from northstar_pipeline_tests.support.bench import engines
from northstar_pipeline_tests.warehouses.test_delivering import deliver


@engines("postgres")
def test_a_table_in_a_publication_is_rebuilt_and_staged_rows_are_not_published(remote):
    dataset, execute = remote.dataset("results.published"), remote.site.execute
    execute("CREATE PUBLICATION everything FOR ALL TABLES")
    try:
        remote.build(dataset, "SELECT 1 AS n")
        with remote.warehouse.connect([], dataset) as connection:
            connection.stage("SELECT 2 AS n")
            published = {name for (name,) in execute("SELECT tablename FROM pg_publication_tables")}
            assert dataset.target.table in published and published.isdisjoint(remote.leftovers())
        assert remote.rows(remote.build(dataset, "SELECT 3 AS n")) == [(3,)]
    finally:
        execute("DROP PUBLICATION everything")


@engines("mysql")
def test_a_server_that_requires_primary_keys_gets_one_that_nobody_sees(remote):
    dataset, twice = remote.dataset("results.keyed"), "SELECT 1 AS n UNION ALL SELECT 1"
    remote.build(dataset, "SELECT 0 AS n")
    remote.site.execute("SET GLOBAL sql_require_primary_key = ON")
    try:
        for built in (remote.build(dataset, twice), deliver(remote, twice)):
            assert remote.rows(built) == remote.seen_by_others(built.dataset.target) == [(1,), (1,)]
        remote.build(dataset, "SELECT 0 AS n")
        remote.site.execute(f"ALTER TABLE {dataset.target} DROP _ns_row_id, ADD PRIMARY KEY (n)")
        remote.build(dataset, "SELECT 1 AS n")
        assert "PRIMARY KEY (`n`)" in remote.site.execute(f"SHOW CREATE TABLE {dataset.target}")[0][1]
    finally:
        remote.site.execute("SET GLOBAL sql_require_primary_key = OFF")


@engines("clickhouse")
def test_clickhouse_cloud_keeps_equal_blocks_and_reads_the_latest_rows(remote, monkeypatch):
    from northstar_pipeline.warehouses.clickhouse import driver

    monkeypatch.setattr(driver, "is_cloud", lambda client: True)
    dataset = remote.dataset("results.clouded")
    settings = ("insert_deduplicate", "select_sequential_consistency", "alter_sync")
    with remote.warehouse.connect([], dataset) as connection:
        assert connection.session.run(f"SELECT {', '.join(f'getSetting({s!r})' for s in settings)}") == [(False, 1, 2)]
    for n in (1, 2):
        assert remote.rows(remote.build(dataset, f"SELECT {n} AS n")) == [(n,)]


def test_a_warehouses_rows_are_exported_to_parquet_exactly(remote):
    items = remote.source()

    @contextmanager
    def opened(sql):
        with remote.warehouse.connect([items]) as connection:
            yield connection, sql, ()

    for condition, expected in (("id < 3", [[1, Decimal("1.50"), "a"], [2, Decimal(3), "a"]]), ("id < 0", [])):
        stream, table = io.BytesIO(), items.ref.sql(remote.dialect)
        sql = f"SELECT id, sum(price) AS total, 'a' AS word FROM {table} WHERE {condition} GROUP BY id ORDER BY id"
        write_stream(opened(sql), stream, FileFormat.PARQUET)
        assert [list(row.values()) for row in pq.read_table(stream).to_pylist()] == expected
