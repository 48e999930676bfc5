"""The change between two states of a table, against a model in Python."""

import random
from collections import Counter
from decimal import Decimal

import pytest

from northstar_pipeline.changes.compare import Side, compare

NOTHING = Side("", (), 0)


def side(connection, sql, unshared=None):
    [(rows,)] = connection.fetch(f"SELECT count(*) FROM ({sql})").rows
    return Side(f"({sql}) AS given", connection.describe(sql), rows, unshared and f"({unshared}) AS given")


def between(connection, before, after, keys=()):
    return compare(connection, side(connection, before), side(connection, after), keys)


def counts(change):
    return change.summary.added, change.summary.removed, change.summary.changed


def select(rows):
    def literal(value):
        return "NULL" if value is None else f"'{value}'"

    values = ", ".join(f"({', '.join(map(literal, row))})" for row in [*rows, (0, "end", 0)])
    return (
        "SELECT CAST(a AS INTEGER) AS id, CAST(b AS VARCHAR) AS note, CAST(c AS DECIMAL(30, 2)) AS amount "
        f"FROM (VALUES {values}) AS v (a, b, c) WHERE b IS DISTINCT FROM 'end'"
    )


def random_rows(chance, *, unique):
    ids = chance.sample(range(12), chance.randrange(9)) if unique else chance.choices(range(4), k=chance.randrange(9))
    amounts = [None, Decimal(0), Decimal("-0.01"), Decimal("2.50")]
    return [(id_, chance.choice([None, "", "a"]), chance.choice(amounts)) for id_ in ids]


@pytest.mark.parametrize("seed", range(40))
def test_a_change_is_what_the_model_says(connection, seed):
    chance = random.Random(seed)
    common = [(100 + id_, *rest) for id_, *rest in random_rows(chance, unique=True)]
    old, new = (random_rows(chance, unique=chance.random() < 0.7) for _ in range(2))
    before = side(connection, select(common + old), select(old) if seed % 2 else None)
    after = side(connection, select(new + common), select(new) if seed % 2 else None)
    earlier = compare(connection, NOTHING, before, []).summary if seed % 3 else None

    change = compare(connection, before, after, [["id"]], earlier)

    left, came = Counter(old) - Counter(new), Counter(new) - Counter(old)
    assert Counter(connection.fetch(f"SELECT * FROM {change.removed_rows}").rows) == left
    assert Counter(connection.fetch(f"SELECT * FROM {change.added_rows}").rows) == came
    was_unique, is_unique = (len({row[0] for row in rows}) == len(rows) for rows in (old, new))
    keyed = bool(was_unique and is_unique and before.rows)
    paired = len({row[0] for row in left} & {row[0] for row in came}) if keyed else 0
    assert change.summary.key == (("id",) if keyed else None)
    assert bool(change.repeated_key) == bool(was_unique and not is_unique and before.rows)
    assert counts(change) == (came.total() - paired, left.total() - paired, paired)
    assert tuple(map(len, change.examples(20).values())) == counts(change)
    [amount] = [column for column in change.summary.columns if column.column == "amount"]
    sums = [sum(row[2] or 0 for row in common + rows) for rows in (old, new)]
    assert [Decimal(amount.sum_before), Decimal(amount.sum_after)] == sums
    assert change.summary.fingerprint == compare(connection, NOTHING, after, []).summary.fingerprint


@pytest.mark.parametrize(
    ("old", "new", "changed"),
    [
        ("[]::INT[]", "NULL::INT[]", 1),
        ("[[1], [2]]", "[[1, 2]]", 1),
        ("['a, b']", "['a', 'b']", 1),
        ("{'a': NULL::INT}", "NULL::STRUCT(a INT)", 1),
        ("MAP {'a': [1]}", "MAP {'a': [1]}", 0),
        ("'nan'::DOUBLE", "'nan'::DOUBLE", 0),
        ("-1::DECIMAL(38, 0)", "0::DECIMAL(38, 0)", 1),
        ("-1::INT", "-1::BIGINT", 0),
        ("-1::INT", "0::BIGINT", 1),
        ("1.5::DECIMAL(4, 1)", "1.500::DECIMAL(18, 3)", 0),
        ("1.5::DECIMAL(4, 1)", "1.501::DECIMAL(18, 3)", 1),
        ("0.1::DECIMAL(4, 1)", "0.1::DOUBLE", 0),
        ("2::DECIMAL(38, 0)", "2::DECIMAL(38, 20)", 0),
        ("1e30::DECIMAL(38, 0)", "2::DECIMAL(38, 20)", 1),
        ("DATE '2024-01-02'", "TIMESTAMP '2024-01-02'", 0),
        ("'7'", "7", 0),
        ("'007'", "7", 1),
    ],
)
def test_values_are_compared_by_value(connection, old, new, changed):
    change = between(connection, f"SELECT 1 AS id, {old} AS v", f"SELECT 1 AS id, {new} AS v")
    assert counts(change) == (0, 0, changed)


def test_columns_that_come_and_go_are_named_and_bookkeeping_is_ignored(connection):
    summary = between(
        connection, "SELECT 1 AS id, 2 AS old, 'x' AS _ns_file", "SELECT 1::BIGINT AS id, 3 AS new, 'y' AS _ns_file"
    ).summary
    assert summary.same_rows
    assert (summary.columns_added, summary.columns_removed, summary.columns_retyped) == (("new",), ("old",), ("id",))
    assert [(c.column, c.sum_before, c.sum_after) for c in summary.columns] == [("new", None, "3"), ("old", "2", None)]


def test_with_no_column_in_common_every_row_is_new(connection):
    assert counts(between(connection, "SELECT 1 AS a", "SELECT 1 AS b")) == (1, 1, 0)


def test_examples_show_both_forms_of_a_changed_row(connection):
    rows = "SELECT i AS id, {} AS amount FROM range({}) AS r (i)"
    change = between(connection, rows.format("1.5", "0, 3"), rows.format("if(i = 1, 2.5, 1.5)", "1, 4"))
    assert change.examples(5) == {
        "added": [{"id": 3, "amount": "1.5"}],
        "removed": [{"id": 0, "amount": "1.5"}],
        "changed": [{"before": {"id": 1, "amount": "1.5"}, "after": {"id": 1, "amount": "2.5"}}],
    }


@pytest.mark.parametrize(
    ("columns", "key"),
    [
        ("i % 3 AS store_id, i AS sale_id", ("sale_id",)),
        ("CAST(DATE '2000-01-01' + i::INT AS VARCHAR) AS day, CAST(i AS VARCHAR) AS price", ("day",)),
        ("i // 5000 AS shop, DATE '2000-01-01' + (i % 5000)::INT AS day", ("shop", "day")),
        ("i // 100 AS year, i // 10 % 10 AS country, i % 10 AS sector", ("year", "country", "sector")),
        ("i % 3 AS region, CAST(i AS VARCHAR) AS amount", None),
    ],
)
def test_an_obvious_key_is_found(connection, columns, key):
    before, after = (f"SELECT {columns} FROM range({rows}) AS r (i)" for rows in (9_000, 9_001))
    assert between(connection, before, after).summary.key == key


def test_a_large_table_is_narrowed_to_the_same_rows(connection):
    rows = "SELECT i AS id, {} AS amount FROM range({}) AS r (i)"
    change = between(connection, rows.format("i", "0, 600000"), rows.format("i + (i % 1000 = 9)::INT", "5, 600002"))
    assert counts(change) == (2, 5, 600)
    assert connection.fetch(f"SELECT count(*), sum(amount - id) FROM {change.added_rows}").rows == [(602, 600)]


def test_sums_never_overflow(connection):
    rows = (
        "SELECT 9e37::DECIMAL(38, 0) AS huge, 1e308 AS vast, [0.1, 0.2, 'inf'::DOUBLE][i] AS f FROM range(1, 4) r (i)"
    )
    summary = compare(connection, NOTHING, side(connection, rows), []).summary
    assert [column.sum_after for column in summary.columns] == [None, None, "0.3"]


def test_every_total_of_a_single_row_is_reported(connection):
    change = between(connection, "SELECT 9.5 AS best, 67 AS legs", "SELECT 2.5 AS best, 66 AS legs").summary
    assert [(c.column, c.sum_before, c.sum_after) for c in change.columns] == [
        ("best", "9.5", "2.5"),
        ("legs", "67", "66"),
    ]
