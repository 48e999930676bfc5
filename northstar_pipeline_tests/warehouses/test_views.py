"""Northstar's views, and other people's, over tables that change."""

import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from decimal import Decimal

import pytest

from northstar_pipeline.model.errors import NorthstarError, SqlError, TargetError
from northstar_pipeline_tests.support.bench import engines, names

FIRST = "SELECT CAST('1.50' AS DECIMAL(10,2)) AS price, 1 AS n"
WIDER = "SELECT CAST('1.505' AS DECIMAL(12,3)) AS price, 1 AS n"


@pytest.fixture
def base(bench):
    return bench.build(bench.dataset("processed.base"), FIRST)


def view_of(bench, name, sql, *inputs):
    return bench.build(bench.dataset(name, view=True), sql, *inputs)


def test_a_view_stores_no_rows_and_can_be_replaced(bench, base):
    view = view_of(bench, "results.shown", "SELECT price, n FROM processed.base", base)
    assert (view.dataset.rows, bench.rows(view)) == (None, [(Decimal("1.50"), 1)])
    view = bench.build(view.dataset, "SELECT 'it''s' AS word, n + 1 AS n FROM processed.base -- again", base)
    assert (names(view.dataset.columns), bench.rows(view)) == (["word", "n"], [("it's", 2)])


def test_a_view_is_recovered_and_dropped(remote, base):
    view = view_of(remote, "results.shown", "SELECT price FROM processed.base", base).dataset
    assert remote.warehouse.recover(replace(view, published=None)) == view.published
    assert remote.warehouse.stamp_at(view) == view.published.stamp.id
    assert remote.warehouse.stamp_at(replace(view, name=base.dataset.name)) == ""
    with pytest.raises(TargetError, match="built as a view"):
        remote.build(replace(view, view=False), FIRST)
    remote.warehouse.drop(view)
    assert remote.warehouse.inspect(view.target) is None
    assert remote.warehouse.stamp_at(view) is None


def test_other_peoples_views_follow_a_rebuild(remote, base):
    board = remote.foreign_view("board", "price", base.dataset.target)
    for price in ("2.50", "3.50"):
        remote.build(base.dataset, f"SELECT 'new' AS word, CAST('{price}' AS DECIMAL(10,2)) AS price")
        assert remote.seen_by_others(board) == [(Decimal(price),)]


@pytest.mark.parametrize("columns", ["price", "*"])
def test_a_view_that_would_break_blocks_the_change_and_is_named(remote, base, columns):
    board = remote.foreign_view("board", columns, base.dataset.target)
    with pytest.raises(TargetError, match=str(board)):
        remote.build(base.dataset, "SELECT 1 AS n")
    with pytest.raises(TargetError, match=str(board)):
        remote.warehouse.drop(base.dataset)
    assert remote.seen_by_others(board)[0][0] == Decimal("1.50")
    assert (remote.warehouse.recover(base.dataset), remote.leftovers()) == (base.dataset.published, [])


@engines("postgres", "clickhouse", "snowflake")
def test_a_view_that_would_keep_the_old_type_blocks_a_retyping(remote, base):
    board = remote.foreign_view("board", "price", base.dataset.target)
    with pytest.raises(TargetError, match=str(board)):
        remote.build(base.dataset, WIDER)


def test_northstars_views_take_on_a_new_type(remote, base):
    inner = view_of(remote, "results.near", "SELECT price, n FROM processed.base", base)
    both = "SELECT a.price AS price FROM results.near a JOIN processed.base b ON a.price = b.price"
    outer = view_of(remote, "results.far", both, inner, base)
    remote.build(base.dataset, WIDER)
    assert remote.rows(outer) == [(Decimal("1.505"),)]
    assert remote.warehouse.recover(outer.dataset).stamp == outer.dataset.published.stamp


def test_northstars_view_of_all_columns_survives_the_loss_of_one(remote, base):
    view = view_of(remote, "results.shown", "SELECT * FROM processed.base", base)
    remote.build(base.dataset, "SELECT 2 AS n")
    assert remote.rows(view) == [(2,)]


def test_northstars_view_fails_aloud_when_its_column_goes_and_can_be_mended(remote, base):
    view = view_of(remote, "results.shown", "SELECT price FROM processed.base", base)
    base = remote.build(base.dataset, "SELECT 2 AS n")
    with pytest.raises(NorthstarError):
        remote.rows(view)
    assert remote.warehouse.recover(view.dataset) == view.dataset.published
    assert remote.rows(remote.build(view.dataset, "SELECT n FROM processed.base", base)) == [(2,)]


def test_northstars_view_does_not_keep_a_table_from_being_dropped(remote, base):
    view = view_of(remote, "results.shown", "SELECT price FROM processed.base", base)
    remote.warehouse.drop(base.dataset)
    assert remote.warehouse.inspect(base.dataset.target) is None
    with pytest.raises(NorthstarError):
        remote.rows(view)
    remote.warehouse.drop(view.dataset)
    assert remote.warehouse.inspect(view.dataset.target) is None


def test_other_peoples_views_are_protected_through_northstars(remote, base):
    view = view_of(remote, "results.shown", "SELECT price FROM processed.base", base)
    board = remote.foreign_view("board", "price", view.dataset.target)
    with pytest.raises(TargetError, match=str(board)):
        remote.build(base.dataset, "SELECT 2 AS n")
    with pytest.raises(TargetError, match=str(board)):
        remote.build(view.dataset, "SELECT n FROM processed.base", base)
    assert remote.seen_by_others(board) == [(Decimal("1.50"),)]


@engines("postgres", "mysql")
def test_a_reader_of_nested_views_meets_no_error_while_their_table_is_retyped(remote, base):
    def poll():
        seen = set()
        with remote.warehouse.connect([outer]) as connection:
            while not done.wait(0.002):
                seen.update(connection.fetch("SELECT price FROM results.far").rows)
        return seen

    inner = view_of(remote, "results.near", "SELECT price FROM processed.base", base)
    outer, done = view_of(remote, "results.far", "SELECT price FROM results.near", inner), threading.Event()
    with ThreadPoolExecutor(1) as pool:
        reader = pool.submit(poll)
        try:
            for sql in (WIDER, FIRST) * 5:
                remote.build(base.dataset, sql)
        finally:
            done.set()
    assert reader.result() == {(Decimal("1.50"),), (Decimal("1.505"),)}


def test_a_held_view_fails_with_the_reason_until_it_is_published_again(remote):
    source, sql = remote.source(), "SELECT id FROM processed.items"
    built = remote.build(remote.dataset("results.held", view=True), sql, source)
    rows = sorted(remote.rows(built))
    for _ in range(2):
        remote.warehouse.hold_view(built.dataset)
        with pytest.raises(SqlError, match="begun to repeat rows"):
            remote.rows(built)
    assert remote.warehouse.recover(built.dataset) == built.dataset.published
    assert sorted(remote.rows(remote.build(built.dataset, sql, source))) == rows
