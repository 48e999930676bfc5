from dataclasses import replace

from northstar_pipeline.model.profiles import Link
from northstar_pipeline.profiling.candidates import CandidateFinder
from northstar_pipeline.profiling.facts import TableFacts

ORDERS = "orders.customer_id -> customers.customer_id"


def shop(lake, key="i + 1", reference="1 + i % 50"):
    lake.add("customers", f"SELECT {key} AS customer_id FROM range(50) t(i)")
    lake.add("orders", f"SELECT i + 1 AS order_id, {reference} AS customer_id FROM range(120) t(i)")


def test_orphans_are_counted_by_row_among_filled_keys(lake):
    shop(lake, "2 * i", "CASE WHEN i < 5 THEN 7 WHEN i < 100 THEN 2 * (i % 50) END")
    found = lake.links()[ORDERS]
    assert (found.orphans, found.orphan_percent, found.declared) == (5, 5, False)


def test_a_key_without_gaps_is_checked_by_its_range(lake):
    shop(lake, reference="i % 52")
    assert lake.links()[ORDERS].orphans == 5


def test_a_register_number_is_the_key_though_a_name_comes_first(lake):
    lake.add("staff", "SELECT 'name ' || i AS surname, 500000000 + 7919 * i AS ssn FROM range(8) t(i)")
    lake.add("sites", "SELECT i AS site_id, 500000000 + 7919 * (i % 2) AS mgr_ssn FROM range(3) t(i)")
    assert set(lake.links()) == {"sites.mgr_ssn -> staff.ssn"}


def test_a_date_that_is_named_as_an_id_refers_to_its_table(lake):
    lake.add("periods", "SELECT DATE '2020-01-01' + i::INT AS period_id FROM range(50) t(i)")
    lake.add("costs", "SELECT i AS cost_id, DATE '2020-01-01' + (i % 40)::INT AS period_id FROM range(90) t(i)")
    assert set(lake.links()) == {"costs.period_id -> periods.period_id"}


def test_a_name_is_not_enough(lake):
    shop(lake, reference="40 + i % 60")
    assert not lake.links()


def test_a_repeated_parent_row_neither_hides_the_link_nor_changes_the_count(lake):
    shop(lake, "1 + i % 49")
    assert lake.links()[ORDERS].orphans == 2


def test_a_number_finds_its_padded_text(lake):
    shop(lake, "if(i = 0, 'A7', lpad((i + 1)::TEXT, 3, '0'))")
    assert lake.links()[ORDERS].orphans == 3


def test_a_stand_in_for_none_is_an_orphan_that_hides_nothing(lake):
    lake.add("categories", "SELECT i + 1 AS id, if(i < 20, 0, i % 5 + 1) AS parent_id FROM range(30) t(i)")
    assert lake.links()["categories.parent_id -> categories.id"].orphans == 20


def test_two_column_references(lake):
    lake.add("stock", "SELECT i // 4 AS part_id, i % 4 AS depot_id FROM range(40) t(i)")
    lake.add(
        "picks", "SELECT i AS id, if(i = 0, 9, i % 4) AS depot_id, nullif(i % 10, 5) AS part_id FROM range(100) t(i)"
    )
    found = lake.links()["picks.part_id+depot_id -> stock.part_id+depot_id"]
    assert (found.orphans, found.orphan_percent) == (1, 100 / 90)


def test_a_natural_key_beside_a_row_number_is_referred_to(lake):
    lake.add("people", "SELECT i + 1 AS id, 'p' || md5(i::TEXT)[:3 + i % 9] || i AS player_id FROM range(40) t(i)")
    lake.add("games", "SELECT 'p' || md5((i % 9)::TEXT)[:3 + i % 9] || i % 9 AS player_id FROM range(90) t(i)")
    assert set(lake.links()) == {"games.player_id -> people.player_id"}


def test_a_table_with_two_pairs_as_keys_is_referred_to_by_its_own(lake):
    lake.add("teams", "SELECT i // 8 AS year_id, 'o' || i % 8 AS owner_id, 't' || i % 8 AS team_id FROM range(80) t(i)")
    lake.add("wages", "SELECT i AS id, i % 10 AS year_id, 't' || i % 7 AS team_id FROM range(300) t(i)")
    assert "wages.year_id+team_id -> teams.year_id+team_id" in lake.links()


def test_only_pairs_with_a_changed_side_are_returned(lake):
    shop(lake)
    lake.add("old_customers", "SELECT i + 1 AS customer_id, 'x' AS note FROM range(60) t(i)")
    lake.add("notes", "SELECT 'x' AS note")
    assert set(lake.links(["orders"])) == {ORDERS}
    assert ORDERS in lake.links(["customers"])
    assert not any(link.startswith("orders") for link in lake.links(["old_customers"]))
    assert not lake.links(["notes"])


def test_a_declared_link_wins_whatever_its_orphans(lake):
    shop(lake)
    lake.add("people", "SELECT i + 1 AS n FROM range(5) t(i)")
    link = Link(lake.facts["orders"].id, ("customer_id",), lake.facts["people"].id, ("n",))
    [found] = lake.relationships(declared=[link, replace(link, columns=("gone",)), replace(link, parent=-1)])
    assert (found.link, found.orphans, found.declared) == (link, 105, True)


def test_tables_of_one_shape_are_not_each_others_parents(lake):
    for name in ("orders", "orders_2023", "eu_orders", "a", "b"):
        lake.add(name, "SELECT i + 1 AS order_id, i + 1 AS id, i % 9 AS quantity, 'n' || i AS name FROM range(40) t(i)")
    assert not lake.links()


def test_a_thousand_tables_each_get_their_own_parent(lake):
    shop(lake)
    tables = [
        TableFacts(2 * shop + side, f"shop{shop}_{name}", lake.facts[name].profile)
        for shop in range(500)
        for side, name in enumerate(("customers", "orders"))
    ]
    finder = CandidateFinder(tables)
    choices = [choice for table in tables for choice in finder.choices(table)]
    assert [[(c.link.table, c.link.parent) for c in choice] for choice in choices] == [
        [(2 * shop + 1, 2 * shop)] for shop in range(500)
    ]


def test_a_copied_name_is_no_second_reference(lake):
    lake.add("products", "SELECT i AS product_id, 'p' || i AS product_name FROM range(9) t(i)")
    lake.add("sales", "SELECT i % 9 AS product_id, 'p' || i % 9 AS product_name FROM range(30) t(i)")
    assert set(lake.links()) == {"sales.product_id -> products.product_id"}


def test_values_alone_prefer_a_key_of_the_same_name(lake):
    code = "upper(md5(({})::TEXT)[:6])"
    lake.add("students", f"SELECT {code.format('i')} AS id, i % 4 AS credits FROM range(40) t(i)")
    lake.add("advisors", f"SELECT {code.format('i')} AS s_id FROM range(30) t(i)")
    lake.add("takes", f"SELECT {code.format('i % 20')} AS id, i % 7 AS grade FROM range(90) t(i)")
    assert set(lake.links()) == {"takes.id -> students.id"}
