from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from decimal import Decimal

import pytest

from northstar_pipeline.model.datasets import Stamp
from northstar_pipeline.model.errors import PassingError, SourceError
from northstar_pipeline.model.lake_settings import Limits
from northstar_pipeline.model.loads import ForeignKey, LoadState, SourceColumn
from northstar_pipeline_tests.support.lake import (
    dataset,
    make_lake,
    metadata_of,
    put,
    read,
    read_with_polars,
    stored_files,
)


def field_ids(table):
    metadata = metadata_of(table)
    [schema] = [schema for schema in metadata["schemas"] if schema["schema-id"] == metadata["current-schema-id"]]
    return {field["name"]: field["id"] for field in schema["fields"]}


def test_the_stamp_is_published_with_the_data(lake, tmp_path):
    load = LoadState("digest", (SourceColumn("a", "Ä", "int"),), ("a",), (ForeignKey(("a",), "p", ("b",)),))
    table = put(lake, "raw.t", "SELECT 1 AS a", stamp=Stamp("id", 3, {"raw.x": "y"}, load))
    assert make_lake(tmp_path).recover(dataset("raw.t")) == table.dataset.published


def test_staged_rows_are_seen_by_no_one_and_leave_nothing(lake, tmp_path):
    table = put(lake, "raw.t", "SELECT 1 AS a")
    before = stored_files(tmp_path)
    with lake.connect([], replace(table.dataset, id=0)) as connection:
        first, second = connection.stage("SELECT 2 AS b"), connection.stage("SELECT 3 AS c")
        assert lake.recover(table.dataset) == table.dataset.published
        assert connection.fetch(f"FROM {first.relation}, {second.relation}").rows == [(2, 3)]
    assert stored_files(tmp_path) == before
    assert list(tmp_path.rglob("*.parquet")) == stored_files(tmp_path, "*.parquet")


def test_nulls_are_counted_by_row_in_nested_columns_too(lake):
    rows = "VALUES ([]::INT[], {'a': NULL::INT}, ''), ([NULL, NULL], NULL, NULL), (NULL, {'a': 1}, 'x')"
    with lake.connect([], dataset("raw.t")) as connection:
        assert connection.stage(rows).nulls == {"col0": 1, "col1": 1, "col2": 1}


def test_long_rows_are_written_within_the_memory_limit(tmp_path):
    lake = make_lake(tmp_path, limits=Limits(memory="256MiB"))
    table = put(lake, "raw.t", "SELECT repeat(md5(range::VARCHAR), 100) AS text FROM range(100000)")
    assert table.dataset.rows == 100000


def test_a_wide_table_is_written_within_the_memory_limit(tmp_path):
    lake = make_lake(tmp_path, limits=Limits(memory="256MiB"))
    columns = ", ".join(f"(range + {number})::VARCHAR AS c{number}" for number in range(1000))
    table = put(lake, "raw.t", f"SELECT {columns} FROM range(3)")
    assert read(lake, table) == [tuple(str(row + number) for number in range(1000)) for row in range(3)]


def test_a_reader_keeps_the_snapshot_that_it_pinned(lake):
    old = put(lake, "raw.t", "SELECT 1 AS a")
    with lake.connect([], old.dataset) as connection:
        staged = connection.stage("SELECT 'new' AS b")
        staged.publish(Stamp("new"))
        assert connection.fetch(f"FROM {staged.relation}").rows == [("new",)]
    assert read(lake, old) == [(1,)]


@pytest.mark.parametrize("partition_by", [None, "day"])
def test_an_empty_table_has_a_snapshot_and_its_columns(lake, partition_by):
    table = put(lake, "raw.t", "SELECT 1 AS a, current_date AS day WHERE false", partition_by=partition_by)
    assert table.dataset.published.snapshot_id == metadata_of(table)["current-snapshot-id"]
    assert read(lake, table, "SELECT count(a), max(day) FROM raw.t") == [(0, None)]
    assert read_with_polars(table) == []


def test_rows_keep_their_order_from_raw_to_processed(lake):
    raw = put(lake, "raw.t", "SELECT (range * 7919) % 400009 AS a FROM range(400000)")
    with lake.connect([raw], dataset("processed.t")) as connection:
        staged = connection.stage("SELECT a::VARCHAR AS a FROM raw.t")
        moved = f"FROM {staged.relation} POSITIONAL JOIN range(400000) WHERE a::INT <> range * 7919 % 400009"
        assert connection.fetch(moved, 1).rows == []


def test_columns_keep_their_ids_by_name_until_they_are_dropped_or_retyped(lake):
    first = put(lake, "raw.t", "SELECT 1 AS a, 2 AS b, 3 AS c, 4 AS d")
    second = put(lake, "raw.t", "SELECT 5 AS e, 'x' AS c, 6::BIGINT AS b, 7 AS a")
    third = put(lake, "raw.t", "SELECT 8 AS d")
    assert field_ids(first) == {"a": 1, "b": 2, "c": 3, "d": 4}
    assert field_ids(second) == {"e": 5, "c": 6, "b": 2, "a": 1}
    assert field_ids(third) == {"d": 7}
    assert read(lake, second) == read_with_polars(second) == [(5, "x", 6, 7)]


def test_an_append_changes_columns_in_place(lake, tmp_path):
    put(lake, "raw.t", "SELECT 1 AS id, 1.5::DECIMAL(4,2) AS price, 'old' AS gone, [{'a': 1}] AS tags")
    [untouched] = stored_files(tmp_path, "*.parquet")
    with lake.connect([], dataset("raw.t")) as connection:
        staged = connection.merge(
            "SELECT 'x' AS added, 12345678901234567890.25 AS price, 5000000000 AS id, NULL AS tags", None, None
        )
        assert (staged.rows, staged.nulls) == (2, {"id": 0, "price": 0, "gone": 1, "tags": 1, "added": 1})
        assert connection.fetch(f"SELECT id FROM {staged.relation}").rows == [(1,), (5000000000,)]
        staged.publish(Stamp("b"))
    table = put(lake, "raw.t", "SELECT 3::TINYINT AS id, 0.5 AS price", append=True)
    rows = [
        (1, Decimal("1.5"), "old", [{"a": 1}], None),
        (5000000000, Decimal("12345678901234567890.25"), None, None, "x"),
        (3, Decimal("0.5"), None, None, None),
    ]
    assert read(lake, table) == read_with_polars(table) == rows
    assert table.dataset.rows == 3
    assert str(untouched) == lake.contents(table.dataset).files[0].path


@pytest.mark.parametrize("value", ["'text'", "1.234", "1.5::DOUBLE"])
def test_an_append_of_another_type_is_refused(lake, value):
    table = put(lake, "raw.t", "SELECT 1.5::DECIMAL(9,2) AS price")
    with pytest.raises(SourceError, match=r'"price" was DECIMAL\(9,2\).*in full'):
        put(lake, "raw.t", f"SELECT {value} AS price", append=True)
    assert lake.recover(table.dataset) == table.dataset.published


@pytest.mark.parametrize("exists", [True, False])
def test_the_slower_of_two_writers_loses_and_harms_nothing(lake, exists):
    if exists:
        put(lake, "raw.t", "SELECT 0 AS a")
    with lake.connect([], dataset("raw.t")) as connection:
        slow = connection.stage("SELECT 1 AS slow")
        winner = put(lake, "raw.t", "SELECT 2 AS a")
        with pytest.raises(PassingError, match="Another writer"):
            slow.publish(Stamp("slow"))
    assert lake.recover(winner.dataset) == winner.dataset.published
    assert read(lake, winner) == [(2,)]


def test_threads_share_a_lake_and_any_name_is_its_own_table(lake):
    names = ["заказы", "товары", "a/b", "a_b", "a__b", "x" * 300]
    with ThreadPoolExecutor(3) as pool:
        tables = list(pool.map(lambda name: put(lake, f"raw.{name}", f"SELECT '{name}' AS name"), names))
    assert [read(lake, table)[0][0] for table in tables] == names


def test_a_dropped_table_is_gone_and_can_be_made_again(lake, tmp_path):
    table = put(lake, "raw.t", "SELECT 1 AS a")
    for _ in range(2):
        lake.drop(table.dataset)
    assert lake.recover(table.dataset) is None
    assert stored_files(tmp_path) == []
    assert read(lake, put(lake, "raw.t", "SELECT 2 AS b", append=True)) == [(2,)]


def test_the_workspace_may_have_any_name(tmp_path):
    lake = make_lake(tmp_path / "it's [1] a=b #2 ?* 100%25 é")
    put(lake, "raw.t", "SELECT 1 AS a")
    raw = put(lake, "raw.t", "SELECT 2 AS a", append=True)
    with lake.connect([raw], dataset("processed.t")) as connection:
        staged = connection.stage("SELECT a, DATE '2024-01-01' + a * 40 AS day FROM raw.t", partition_by="day")
        assert connection.fetch(f"SELECT a FROM {staged.relation}").rows == [(1,), (2,)]
    assert [path.name for path in tmp_path.iterdir()] == ["it's [1] a=b #2 ?* 100%25 é"]
