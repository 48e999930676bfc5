from decimal import Decimal

import pytest

from northstar_pipeline.model.datasets import Stamp
from northstar_pipeline.model.errors import DependencyError, SqlError
from northstar_pipeline_tests.support.lake import dataset, merge, metadata_of, put, read, read_with_polars


def paths(lake, table):
    return [file.path for file in lake.contents(table.dataset).files]


def test_a_change_rewrites_only_the_file_that_holds_it_and_rows_keep_their_order(lake):
    table = put(lake, "raw.t", "SELECT range AS id FROM range(1100000)")
    first, second, third = paths(lake, table)
    with lake.connect([], table.dataset) as connection:
        staged = connection.merge("SELECT -1 AS id", "SELECT 600000 AS id", ["id"])
        old, new = staged.rewritten
        assert connection.fetch(f"SELECT min(id), count(*) FROM {old}").rows == [(491520, 491520)]
        assert connection.fetch(f"FROM {old} EXCEPT ALL FROM {new}").rows == [(600000,)]
        assert connection.fetch(f"FROM {new} EXCEPT ALL FROM {old}").rows == [(-1,)]
        moved = f"FROM {staged.relation} POSITIONAL JOIN range(1100000) WHERE id <> range + (range >= 600000)::INT"
        assert connection.fetch(moved).rows == [(-1, 1099999)]
        after = [file.path for file in staged.contents.files]
    assert after[0] == first and after[1] != second and after[2] == third


def test_a_key_takes_out_every_match_and_null_matches_null(lake):
    table = put(
        lake, "raw.t", "FROM (VALUES (1, 'a', 1), (1, NULL, 2), (1, NULL, 3), (2, NULL, 4)) t(file, position, n)"
    )
    table = merge(lake, table, None, "SELECT 1 AS file, NULL AS position, 99 AS n", ["file", "position"])
    assert read(lake, table) == read_with_polars(table) == [(1, "a", 1), (2, None, 4)]


def test_with_no_key_each_removed_row_takes_out_one_equal_row(lake):
    put(lake, "raw.t", "FROM (VALUES ([1], 'nan'::DOUBLE), ([NULL], 1), ([1], 'nan')) t(tags, x)")
    table = put(lake, "raw.t", "FROM (VALUES ([1], 'nan'::DOUBLE), ([NULL], 1)) t(tags, x)", append=True)
    removed = "FROM (VALUES ([1], 'nan'::DOUBLE), ([1], 'nan'), ([NULL], 1), ([7], 7)) t(tags, x)"
    table = merge(lake, table, None, removed, None)
    assert read(lake, table, "SELECT tags, x::VARCHAR FROM raw.t") == [([1], "nan"), ([None], "1.0")]


def test_a_removed_value_is_not_rounded_to_match(lake):
    table = put(lake, "raw.t", "SELECT 2 AS id, 1.50 AS price")
    table = merge(lake, table, None, "SELECT 1.6 AS id", ["id"])
    table = merge(lake, table, None, "SELECT 1.501 AS price", None)
    assert read(lake, table) == [(2, Decimal("1.50"))]


@pytest.mark.parametrize(
    ("removed", "key"), [("SELECT '01' AS id", ["id"]), ("SELECT 1 AS x", None), ("SELECT 1", ["id"])]
)
def test_rows_that_cannot_be_compared_are_refused(lake, removed, key):
    with pytest.raises(SqlError, match=r'"id"|"x"'):
        merge(lake, put(lake, "raw.t", "SELECT 1 AS id"), None, removed, key)


def test_a_merge_adds_and_widens_columns(lake):
    table = put(lake, "raw.t", "SELECT range::INTEGER AS id FROM range(2)")
    table = merge(lake, table, "SELECT 5000000000 AS id, 'x' AS note", "SELECT 0::HUGEINT AS id", ["id"])
    assert read(lake, table) == read_with_polars(table) == [(1, None), (5000000000, "x")]


def test_a_table_of_any_kind_can_read_its_head(lake):
    with lake.connect([], dataset("results.t")) as connection:
        assert connection.head() is None
        with pytest.raises(DependencyError, match="no data yet"):
            connection.merge(None, "SELECT 1 AS a", None)
        staged = connection.merge("SELECT 1 AS a", "SELECT 1 AS a", ["a"])
        assert [connection.fetch(f"FROM {relation}").rows for relation in staged.rewritten] == [[], [(1,)]]
        staged.publish(Stamp("s"))
        assert connection.fetch(f"FROM {connection.head()}").rows == [(1,)]
        old, new = connection.stage("SELECT 'x' AS b").rewritten
        assert connection.fetch(f"SELECT a, b FROM {old}, {new}").rows == [(1, "x")]


@pytest.mark.parametrize("partition_by", [None, "day"])
def test_small_files_are_joined_and_a_large_one_is_left_alone(lake, partition_by):
    rows = "SELECT range AS n, DATE '2024-01-01' + 31 * (range % 2)::INT AS day FROM range({}, {})"
    table = put(lake, "raw.t", rows.format(0, 260000), partition_by=partition_by)
    large, counts = set(paths(lake, table)), []
    for n in range(260000, 260040, 2):
        table = put(lake, "raw.t", rows.format(n, n + 2), append=True, partition_by=partition_by)
        counts.append(len(paths(lake, table)) / len(large))
    assert max(counts) <= 10
    assert large <= set(paths(lake, table))
    expected = sorted(range(260000, 260040), key=lambda n: n % 2 if partition_by else 0)
    assert read(lake, table, "SELECT n FROM raw.t WHERE n >= 260000") == [(n,) for n in expected]


def test_the_summary_tells_what_a_commit_did(lake):
    def summary(table):
        found = metadata_of(table)["snapshots"][-1]["summary"]
        return [found[key] for key in ("operation", "added-records", "deleted-records", "total-records")]

    put(lake, "raw.t", "SELECT range AS id FROM range(3)")
    table = put(lake, "raw.t", "SELECT 3 AS id", append=True)
    assert summary(table) == ["append", "1", "0", "4"]
    assert summary(merge(lake, table, None, "SELECT 3 AS id", None)) == ["delete", "0", "1", "3"]
    assert summary(merge(lake, table, None, "SELECT 1 AS id", None)) == ["overwrite", "2", "3", "2"]


@pytest.mark.filterwarnings("ignore:Iceberg scan planning")
def test_nested_columns_have_their_nulls_counted_and_can_be_filtered_by_polars(lake):
    import polars

    table = put(lake, "raw.t", "FROM (VALUES (1, {'a': 1}, [1]), (2, NULL, NULL), (3, {'a': NULL}, [])) t(id, s, l)")
    scan = polars.scan_iceberg(table.dataset.published.metadata_location)
    assert scan.filter(polars.col("s").is_null()).collect()["id"].to_list() == [2]
    assert scan.filter(polars.col("s").struct.field("a") == 1).collect()["id"].to_list() == [1]
    assert scan.filter(polars.col("l").is_not_null()).collect()["id"].to_list() == [1, 3]
    with lake.connect([], table.dataset) as connection:
        assert connection.merge("SELECT 4 AS id", None, None).nulls == {"id": 0, "s": 2, "l": 2}


def test_a_temporary_table_is_computed_once_and_can_be_streamed(lake):
    with lake.connect([]) as connection:
        kept = connection.temporary_table("SELECT uuid() AS id")
        assert [batch.rows for batch in connection.stream(f"FROM {kept}")] == [connection.fetch(f"FROM {kept}").rows]
