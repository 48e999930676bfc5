from contextlib import closing
from datetime import UTC, datetime
from decimal import Decimal

import duckdb
import pytest

from northstar_pipeline.loads import remote_loads
from northstar_pipeline.loads.databases.snapshots import Snapshots
from northstar_pipeline.loads.discovery import probe
from northstar_pipeline.loads.files import fingerprints
from northstar_pipeline.model.errors import PassingError, PlatformError, SourceError
from northstar_pipeline_tests.support.loading import Loader


@pytest.fixture
def loader(tmp_path):
    return Loader(tmp_path)


@pytest.fixture
def reads(monkeypatch):
    """The number of rows that each read took from the database."""
    counts, read_extract = [], remote_loads.read_extract

    def counted(*arguments):
        reading = read_extract(*arguments)
        counts.append(reading.rows)
        return reading

    monkeypatch.setattr(remote_loads, "read_extract", counted)
    return counts


def ids(loader, key):
    return [number for (number,) in loader.query(key, "SELECT id FROM {} ORDER BY id")]


def test_a_table_is_loaded_again_only_when_its_rows_change(database, loader):
    database.run("CREATE TABLE item (id BIGINT PRIMARY KEY, price DECIMAL(10,2)); INSERT INTO item VALUES (1, 0.1)")
    loader.configure(url=database.url)
    [(key, name)] = loader.tables().items()
    assert [loader.load(key), loader.load(key)] == [True, False]
    database.run("UPDATE item SET price = 0.11")
    assert loader.load(key)
    assert (name, loader.state(key).primary_key) == ("item", ("id",))
    assert loader.table(key) == (["id", "price"], [[1, Decimal("0.11")]])


@pytest.mark.parametrize(
    ("declared", "early", "tied", "late"),
    [
        ("BIGINT", "9", "10", "11"),
        ("VARCHAR(9)", "'9'", "'10'", "'11'"),
        ("DECIMAL(9,2)", "-0.2", "-0.1", "0.1"),
        ("TIMESTAMP(6)", "'2024-01-01 09:00:00'", "'2024-01-01 10:00:00.5'", "'2024-01-01 10:00:00.500001'"),
    ],
)
def test_appends_neither_lose_nor_repeat_tied_rows(database, loader, declared, early, tied, late):
    database.run(f"CREATE TABLE event (id INTEGER, at {declared}); INSERT INTO event VALUES (1, {early}), (2, {tied})")
    loader.configure(url=database.url, cursor="at")
    key = database.key("event")
    assert [loader.load(key), loader.load(key)] == [True, False]
    database.run(f"INSERT INTO event VALUES (2, {tied}), (3, {tied}), (4, {late})")
    assert [loader.load(key), loader.load(key)] == [True, False]
    database.run("INSERT INTO event VALUES (5, NULL)")
    with pytest.raises(SourceError, match="no value in the cursor"):
        loader.load(key)
    assert ids(loader, key) == [1, 2, 2, 3, 4]


@pytest.mark.servers
def test_a_column_that_became_text_stays_the_same_text_in_later_appends(mysql, loader):
    mysql.run("CREATE TABLE t (id INT, paid DATETIME); INSERT INTO t VALUES (1, 0), (2, '2024-01-01 10:00:00')")
    loader.configure(url=mysql.url, cursor="id")
    loader.load("t")
    mysql.run("INSERT INTO t VALUES (3, '2024-01-02 10:00:00')")
    loader.load("t")
    assert loader.query("t", "SELECT id, paid FROM {} ORDER BY id") == [
        (1, "0000-00-00 00:00:00"),
        (2, "2024-01-01 10:00:00"),
        (3, "2024-01-02 10:00:00"),
    ]


@pytest.mark.servers
def test_postgres_values_reach_the_lake(postgres, loader):
    postgres.run(
        "CREATE TABLE t (id int, n numeric, at timestamp, b bytea, tags text[], f real); "
        r"INSERT INTO t VALUES (1, 1.5, '2024-01-01 10:00', '\x00ff', '{a}', 'NaN')"
    )
    loader.configure(url=postgres.url, cursor="id")
    loader.load("public.t")
    postgres.run("INSERT INTO t (id, n) VALUES (2, 0.125)")
    loader.load("public.t")
    assert [column.name for column in loader.state("public.t").columns if column.is_wall_clock] == ["at"]
    assert loader.query("public.t", 'SELECT n, "at", b, tags, isnan(f) FROM {} ORDER BY id') == [
        (Decimal("1.5"), datetime(2024, 1, 1, 10, tzinfo=UTC), b"\0\xff", '["a"]', True),
        (Decimal("0.125"), None, None, None, None),
    ]


ORDERS = "CREATE TABLE t (id INTEGER PRIMARY KEY, amount INTEGER, at INTEGER); INSERT INTO t VALUES " + ", ".join(
    f"({n}, {n}, {n})" for n in range(1, 301)
)


@pytest.mark.parametrize("settings", [{}, {"cursor": "at"}])
def test_only_the_ranges_that_changed_are_read(database, loader, settings, reads):
    database.run(ORDERS)
    loader.configure(url=database.url, **settings)
    key = database.key("t")
    loader.load(key)
    database.run("UPDATE t SET amount = 0 WHERE id = 70; DELETE FROM t WHERE id = 100")
    assert [loader.load(key), loader.load(key)] == [True, False]
    assert reads == [300, 63]
    assert loader.query(key, "SELECT count(*), sum(amount) FROM {}") == [(299, 45150 - 170)]


@pytest.mark.servers
@pytest.mark.parametrize("kind", ["postgres", "mysql"])
def test_a_table_with_a_key_of_text_is_compared_by_ranges_of_its_cursor(request, kind, loader, reads):
    database = request.getfixturevalue(kind)
    rows = ", ".join(f"('k{day}', 1, '2024-01-{day:02} 10:00:00.5')" for day in range(1, 31))
    database.run(f"CREATE TABLE t (id VARCHAR(9) PRIMARY KEY, n INTEGER, at TIMESTAMP(3)); INSERT INTO t VALUES {rows}")
    loader.configure(url=database.url, cursor="at")
    loader.load(key := database.key("t"))
    database.run("UPDATE t SET n = 5, at = '2024-02-01' WHERE id = 'k1'; DELETE FROM t WHERE id = 'k9'")
    loader.load(key)
    assert reads == [30, 1]
    assert loader.query(key, "SELECT count(*), sum(n) FROM {}") == [(29, 33)]


def test_purged_rows_stay_until_one_answer_drops_them(sqlite, loader):
    sqlite.run(ORDERS)
    loader.configure(url=sqlite.url, cursor="at")
    loader.load("t")
    sqlite.run("DELETE FROM t WHERE id <= 200")
    loader.load("t")
    state = loader.state("t")
    assert len(ids(loader, "t")) == 300 and state.warnings[0].startswith("200 of its rows") and not state.replaces_rows
    loader.answer(state.questions[0].id, "drop")
    loader.load("t")
    assert ids(loader, "t") == list(range(201, 301)) and not loader.state("t").questions


def test_most_rows_leaving_the_middle_must_be_accepted(sqlite, loader):
    sqlite.run(ORDERS)
    loader.configure(url=sqlite.url, cursor="at")
    loader.load("t")
    sqlite.run("DELETE FROM t WHERE id > 10")
    with pytest.raises(SourceError, match="a drop of 97%"):
        loader.load("t")


def test_a_type_that_a_table_with_a_cursor_cannot_take_is_refused(sqlite, loader):
    sqlite.run(ORDERS)
    loader.configure(url=sqlite.url, cursor="at")
    loader.load("t")
    sqlite.run("INSERT INTO t VALUES (301, 'many', 301)")
    with pytest.raises(SourceError, match="now has amount as VARCHAR, not BIGINT"):
        loader.load("t")


def test_the_tables_of_a_run_are_read_at_one_moment(database, loader):
    database.run("CREATE TABLE orders (id INTEGER); CREATE TABLE line (id INTEGER); INSERT INTO line VALUES (1)")
    loader.configure(url=database.url)
    with closing(Snapshots()) as snapshots:
        loader.load(database.key("orders"), snapshots=snapshots)
        database.run("INSERT INTO line VALUES (2); ALTER TABLE orders ADD note TEXT")
        with pytest.raises(SourceError, match="gone"):
            loader.load(database.key("gone"), snapshots=snapshots)
        loader.load(database.key("line"), snapshots=snapshots)
    assert ids(loader, database.key("line")) == [1]


@pytest.mark.servers
@pytest.mark.parametrize("kind", ["postgres", "mysql"])
@pytest.mark.parametrize("changed", ["a", "b"])
def test_after_a_lost_connection_the_run_goes_on_only_if_what_it_read_is_the_same(request, kind, changed, loader):
    database = request.getfixturevalue(kind)
    database.run("CREATE TABLE a (id INTEGER PRIMARY KEY, ssn TEXT); CREATE TABLE b (id INTEGER, ssn TEXT)")
    database.run("INSERT INTO a VALUES (1, 'x')")
    loader.configure(url=database.url, exclude_columns=["ssn"])
    with closing(Snapshots()) as snapshots:
        loader.load(database.key("a"), snapshots=snapshots)
        database.run(f"INSERT INTO {changed} VALUES (2, 'y'); UPDATE a SET ssn = 'z'")
        if kind == "postgres":
            others = "pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()"
            database.run(f"SELECT pg_terminate_backend(pid, 5000) FROM {others}")
        else:
            others = "information_schema.processlist WHERE db = DATABASE() AND id <> CONNECTION_ID()"
            database.run(f"KILL {database.run(f'SELECT id FROM {others}').fetchone()[0]}")
        with pytest.raises(PassingError):
            loader.load(database.key("b"), snapshots=snapshots)
        if changed == "b":
            loader.load(database.key("b"), snapshots=snapshots)
            assert ids(loader, database.key("b")) == [2]
        for _ in range(2) if changed == "a" else ():
            with pytest.raises(PlatformError, match="a has changed since it was loaded"):
                loader.load(database.key("b"), snapshots=snapshots)


def test_an_excluded_column_is_not_even_watched(database, loader):
    database.run("CREATE TABLE t (id INTEGER PRIMARY KEY, ssn TEXT); INSERT INTO t VALUES (1, 'a'), (2, 'b')")
    key = database.key("t")
    loader.configure(url=database.url, cursor="id")
    loader.load(key)
    database.run("DELETE FROM t WHERE id = 1")
    loader.configure(url=database.url, cursor="id", exclude_columns=["SSN"])
    loader.load(key)
    database.run("UPDATE t SET ssn = 'c'")
    assert not loader.load(key)
    assert loader.table(key) == (["id"], [[1], [2]])


def test_a_sqlite_file_that_did_not_change_is_not_read(sqlite, loader, monkeypatch):
    monkeypatch.setattr(fingerprints, "_SETTLED_NS", -1)
    sqlite.run("CREATE TABLE t (id INTEGER); CREATE VIEW v AS SELECT * FROM t")
    loader.configure(url="sqlite:///shop.db")

    def is_known(key):
        return probe(loader.source, loader.root, key, loader.state(key)) is not None

    assert loader.load("t") and loader.load("v")
    assert is_known("t") and not is_known("v")
    sqlite.run("INSERT INTO t VALUES (zeroblob(9000))")
    assert not is_known("t")


def test_a_duckdb_file_that_did_not_change_is_not_read(loader, monkeypatch):
    monkeypatch.setattr(fingerprints, "_SETTLED_NS", -1)
    with duckdb.connect(loader.root / "shop.duckdb") as shop:
        shop.execute("CREATE TABLE t (id INTEGER); CREATE VIEW v AS SELECT * FROM t")
    loader.configure(url="duckdb:///shop.duckdb")

    def is_known(key):
        return probe(loader.source, loader.root, key, loader.state(key)) is not None

    assert loader.load("main.t") and loader.load("main.v")
    assert is_known("main.t") and not is_known("main.v")
    with duckdb.connect(loader.root / "shop.duckdb") as shop:
        shop.execute("INSERT INTO t VALUES (1)")
        # So far the row is only in the write-ahead log.
        assert not is_known("main.t")
    assert not is_known("main.t")


def test_a_fault_midway_keeps_the_old_rows(sqlite, loader):
    sqlite.run("CREATE TABLE t (id INTEGER, v TEXT); INSERT INTO t VALUES (1, 'a')")
    loader.configure(url="sqlite:///shop.db")
    loader.load("t")
    sqlite.run(f"INSERT INTO t VALUES {'(2, 2), ' * 400} (3, CAST(x'e9' AS TEXT))")
    with pytest.raises(SourceError, match="column 'v'"):
        loader.load("t")
    assert ids(loader, "t") == [1]
