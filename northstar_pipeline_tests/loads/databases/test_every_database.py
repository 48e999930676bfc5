from decimal import Decimal

import pyarrow as pa
import pytest

from northstar_pipeline.loads.databases import source
from northstar_pipeline.loads.databases.table import ReadRequest
from northstar_pipeline.model.errors import SourceError
from northstar_pipeline.model.loads import ForeignKey
from northstar_pipeline.model.source_settings import SourceSettings
from northstar_pipeline.model.sqltext import quote_name, quote_text


def test_tables_and_views_load_with_exact_decimals(database):
    database.run(
        "CREATE TABLE item (id BIGINT, price DECIMAL(10,2)); INSERT INTO item VALUES (1, 0.1), (2, 99999999.99), "
        "(9223372036854775807, NULL); CREATE VIEW cheap AS SELECT * FROM item WHERE price < 1"
    )
    assert database.names() == ["cheap", "item"]
    assert database.read("item").to_pydict() == {
        "id": [1, 2, 2**63 - 1],
        "price": [Decimal("0.10"), Decimal("99999999.99"), None],
    }
    assert database.read("cheap").to_pylist() == [{"id": 1, "price": Decimal("0.10")}]


def test_text_arrives_unchanged(database):
    texts = ["\ufeffmark", None, "", " ", '"', 'a,"b"', "a\r\nb\n", "\r", "\\.", "\\N", "NULL", "007", "é東😀", None]
    values = ", ".join("(NULL)" if text is None else f"({quote_text(text, database.kind)})" for text in texts)
    database.run(f"CREATE TABLE note (body TEXT); INSERT INTO note VALUES {values}")
    assert database.read("note")["body"].to_pylist() == texts


def test_odd_names_stay_names(database):
    odd = "a \"b\" `c` 'd' %s {e}"
    name = quote_name(odd, database.kind)
    database.run(f"CREATE TABLE {name} ({name} INTEGER); INSERT INTO {name} VALUES (1), (2)")
    settings = SourceSettings(url=database.url)
    [table] = source.table_keys(settings)
    with source.snapshot(settings) as open_table, open_table(table.key) as opened:
        assert opened.checksums([odd], None).ranges["0"][0] == 2
        with opened.extract(ReadRequest(database.scratch)) as found:
            assert (table.name, found.batches.read_all().to_pylist()) == (odd, [{odd: 1}, {odd: 2}])


def test_an_empty_table_keeps_its_types(database):
    database.run("CREATE TABLE item (id BIGINT, price DECIMAL(10,2), name TEXT)")
    assert database.read("item").schema.types == [pa.int64(), pa.decimal128(10, 2), pa.string()]


def test_declared_types_and_keys_are_kept(database):
    database.run(
        "CREATE TABLE shelf (place INTEGER, room INTEGER, PRIMARY KEY (room, place)); "
        "CREATE TABLE item (id BIGINT PRIMARY KEY, p INTEGER, r INTEGER, "
        "FOREIGN KEY (r, p) REFERENCES shelf (room, place))"
    )
    with database.extract("shelf") as shelf, database.extract("item") as item:
        assert (shelf.primary_key, shelf.foreign_keys, item.primary_key) == (("room", "place"), (), ("id",))
        assert item.foreign_keys == (ForeignKey(("r", "p"), database.key("shelf"), ("room", "place")),)
        assert item.declared_types[0].lower() == "bigint"


@pytest.mark.parametrize(
    "change",
    [
        "UPDATE t SET a = b, b = a",
        "UPDATE t SET a = NULL WHERE a = ''",
        "UPDATE t SET f = 0.1000000000000001",
        "UPDATE t SET id = 3 - id",
        "UPDATE t SET a = 'x,', b = 'y' WHERE id = 1",
    ],
)
def test_any_change_alters_the_checksum_of_its_range(database, change):
    database.run(
        "CREATE TABLE t (id INTEGER, a TEXT, b TEXT, f DOUBLE PRECISION); "
        "INSERT INTO t VALUES (1, 'x', ',y', 0.1), (2, '', 'z', 0.1); "
        "CREATE VIEW v AS SELECT * FROM t UNION ALL SELECT -1, 'a', 'b', 1"
    )

    def ranges():
        with source.snapshot(SourceSettings(url=database.url)) as open_table, open_table(database.key("v")) as table:
            return table.checksums(["id"], None).ranges

    before = ranges()
    database.run(change)
    after = ranges()
    assert after["0"] != before["0"] and after["-64"] == before["-64"]


def test_a_missing_table_is_named(database):
    database.run("CREATE TABLE item (id INTEGER)")
    with pytest.raises(SourceError, match="gone"):
        database.read("gone")


def test_a_large_table_comes_in_small_batches_and_leaves_no_scratch_file(database):
    digits = ", ".join(f"({digit})" for digit in range(10))
    database.run(
        f"CREATE TABLE d (n INTEGER); INSERT INTO d VALUES {digits}; CREATE VIEW wide AS "
        f"SELECT a.n * 100 + b.n * 10 + c.n AS id, '{'x' * 20_000}' AS body FROM d a, d b, d c"
    )
    with database.extract("wide") as found:
        batches = [(batch.nbytes, batch["id"].to_pylist()) for batch in found.batches]
    assert max(size for size, _ in batches) < 5_000_000
    assert sorted(number for _, numbers in batches for number in numbers) == list(range(1000))
    assert not list(database.scratch.glob("*"))


@pytest.mark.parametrize(
    "url",
    [
        "oracle://ann:hunter2@127.0.0.1/shop",
        pytest.param("postgresql://ann:hun@ter2/x@127.0.0.1/shop", marks=pytest.mark.servers),
        pytest.param("mysql://ann:hunter2@127.0.0.1:port/shop", marks=pytest.mark.servers),
        pytest.param("mysql://ann:hunter2@127.0.0.1/", marks=pytest.mark.servers),
        pytest.param("mysql://ann:hunter2@127.0.0.1/shop?colour=red", marks=pytest.mark.servers),
        "sqlite://shop.db",
    ],
)
def test_a_bad_url_is_refused_without_its_password(url):
    with pytest.raises(SourceError, match="URL") as refusal:
        source.table_keys(SourceSettings(url=url))
    assert "ter2" not in str(refusal.value)


def test_a_table_of_a_thousand_columns_loads(database):
    numbers = range(1000)
    database.run(
        f"CREATE TABLE wide ({', '.join(f'c{n} DECIMAL(5,1)' for n in numbers)}); "
        f"INSERT INTO wide VALUES ({', '.join(map(str, numbers))})"
    )
    assert database.read("wide").to_pylist() == [{f"c{n}": n for n in numbers}]
    with source.snapshot(SourceSettings(url=database.url)) as open_table, open_table(database.key("wide")) as table:
        assert table.checksums([], None).ranges[""][0] == 1
