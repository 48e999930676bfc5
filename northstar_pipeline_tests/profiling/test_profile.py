import pytest

from northstar_pipeline.model.profiles import ColumnProfile
from northstar_pipeline.model.type_names import TypeKind, kind_of

# Large tables are sampled first, and must come to the same findings.
SIZES = pytest.mark.parametrize("rows", [200, 60_000])


def found(profile, kind):
    return {finding.columns: finding for finding in profile.findings if finding.kind == kind}


def test_columns_are_counted_and_bookkeeping_is_ignored(lake):
    profile = lake.add("t", "FROM (VALUES (1, 'b', 1), (2, NULL, 2), (3, 'b', 3)) AS t(id, tag, _ns_row)")
    assert profile.columns == (
        ColumnProfile("id", "INTEGER", 0, 3, True, "1", "3"),
        ColumnProfile("tag", "VARCHAR", 1, 1, False, "b", "b"),
    )
    assert profile.keys == (("id",),)
    assert len(lake.queries) == 1


@SIZES
def test_the_last_row_counts(lake, rows):
    last = f"i = {rows - 1}"
    profile = lake.add(
        "t",
        f"SELECT i AS order_id, if({last}, 0, i) AS ticket_id, if({last}, 'u0', 'u' || i) AS email, "
        f"if({last}, 'LIMA', 'lima') AS city, if({last}, 9000000, 100 + i % 50) AS total, "
        f"if({last}, DATE '1900-01-01', DATE '2024-01-01' + CAST(i % 99 AS INT)) AS due FROM range({rows}) t(i)",
    )
    assert [column.name for column in profile.columns if column.unique] == ["order_id"]
    assert profile.keys == (("order_id",),)
    assert found(profile, "case_variants")[("city",)].examples == ("LIMA / lima",)
    outliers = {columns: finding.examples for columns, finding in found(profile, "outliers").items()}
    assert outliers == {("total",): ("9000000",), ("due",): ("1900-01-01",)}
    assert not any(value in finding.message for finding in profile.findings for value in ("LIMA", "9000000", "1900"))


def test_close_set_integers_are_proven_unique_or_not(lake):
    profile = lake.add("t", "SELECT i - 999 AS a_id, if(i = 400000, 6, 2 * i) AS b_id FROM range(500000) t(i)")
    assert [(column.unique, column.distinct) for column in profile.columns] == [(True, 500_000), (False, 499_999)]


@SIZES
def test_ids_trends_long_tails_and_rare_flags_are_no_outliers(lake, rows):
    profile = lake.add(
        "t",
        "SELECT if(i = 7, 99999999, i) AS customer_id, if(i = 7, 99999, 1000 + i % 9) AS zip, i AS running, "
        f"pow((i + 1) / {rows}, -0.3) AS claim, if(i = 7, 5, 0) AS refund FROM range({rows}) t(i)",
    )
    assert not found(profile, "outliers")


@pytest.mark.parametrize(("last", "messages"), [("i % 2", []), ("0", ["The table has 3 duplicate rows"])])
def test_rows_of_a_wide_table_are_duplicates_only_if_their_least_varied_column_agrees_too(lake, last, messages):
    varied = ", ".join(f"i % 97 + {number} AS c{number}" for number in range(40))
    profile = lake.add("t", f"SELECT {varied}, {last} AS last FROM range(100) t(i)")
    assert [finding.message.split(",")[0] for finding in found(profile, "duplicates").values()] == messages


@SIZES
def test_duplicate_rows_are_counted(lake, rows):
    sql = f"SELECT i % {rows - 3} AS a, NULL AS b, [i % {rows - 3}] AS c, i AS _ns_row FROM range({rows}) t(i)"
    profile = lake.add("t", sql)
    assert "3 duplicate rows" in found(profile, "duplicates")[()].message
    assert not profile.keys


@SIZES
def test_a_key_of_two_columns(lake, rows):
    sql = f"SELECT i // 4 AS order_id, i // 2 AS product_id, 1 + i % 4 AS line, i / 7 AS amount FROM range({rows}) t(i)"
    profile = lake.add("t", sql)
    assert profile.keys == (("order_id", "line"),)
    assert [finding.kind for finding in profile.findings] == ["candidate_key"]


@pytest.mark.parametrize(
    "sql",
    [
        "FROM (VALUES ('Ana', 'Lima', 3), ('Bo', 'Oslo', 9)) t(name, city, floor)",
        "SELECT i * 3 AS amount, i / 3 AS x, 'text ' || i AS description FROM range(500) t(i)",
        "SELECT 1 AS id",
    ],
)
def test_no_key_by_chance(lake, sql):
    assert lake.add("t", sql).keys == ()


@SIZES
def test_odd_values_and_names(lake, rows):
    profile = lake.add(
        "t",
        """SELECT ['nan', 'inf', '-inf', '1.5', '2.5'][i % 5 + 1]::DOUBLE AS "a""b", 'nan'::DOUBLE AS "select",
        {'x': i % 2} AS "名", MAP {'k': i % 2} AS "{0} %s", '\\xFF'::BLOB AS b, TIME '10:00' AS t, true AS f, NULL AS n,
        repeat('x', 150) || i % 2 AS long, if(i = 3, 1.7e308, -1.7e308) AS huge """
        f"FROM range({rows}) t(i)",
    )
    first, second = profile.columns[:2]
    assert (first.minimum, first.maximum, second.minimum, second.nulls) == ("1.5", "2.5", None, 0)
    assert [column.distinct for column in profile.columns] == [5, 1, 2, 2, 1, 1, 1, 0, 2, 2]
    assert f"{rows - 11:,} duplicate rows" in found(profile, "duplicates")[()].message


def test_an_empty_table(lake):
    profile = lake.add("t", "SELECT 1 AS id WHERE false")
    assert (profile.rows, profile.columns, profile.findings) == (0, (ColumnProfile("id", "INTEGER", 0, 0),), ())


def test_a_wide_table_takes_few_queries(lake):
    columns = ", ".join(f"i * {n} AS n{n}, if(i = 0, 'A', 'a') AS t{n}" for n in range(150))
    profile = lake.add("t", f"SELECT {columns} FROM range(30) t(i)")
    assert len(found(profile, "case_variants")) == 150
    assert len(lake.queries) < 10


@pytest.mark.parametrize(
    ("kind", "types"),
    [
        (TypeKind.INTEGER, ["int unsigned", "Nullable(UInt8)", "NUMBER(38,0)", "DECIMAL(38, 0)", "int8"]),
        (TypeKind.DECIMAL, ["numeric", "Nullable(Decimal(18, 2))", "NUMBER(10,2)"]),
        (TypeKind.TEXT, ["character varying(9)", "LowCardinality(Nullable(String))", "Enum8('a' = 1)"]),
        (TypeKind.TIMESTAMP, ["TIMESTAMP_NTZ(9)", "DateTime64(6, 'UTC')", "timestamp with time zone"]),
        (TypeKind.OTHER, ["INTEGER[]", "Array(Int32)", "STRUCT(a DATE)", "interval", "int4range", "jsonb", '"Mood"']),
    ],
)
def test_each_engines_types(kind, types):
    assert {kind_of(name) for name in types} == {kind}
