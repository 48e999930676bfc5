import random
from decimal import Decimal

import pytest

from northstar_pipeline.loads.databases import source
from northstar_pipeline.loads.databases import sqlite as reader
from northstar_pipeline.model.errors import PassingError, SourceError
from northstar_pipeline.model.loads import ForeignKey
from northstar_pipeline.model.source_settings import SourceSettings


@pytest.mark.parametrize(
    ("declared", "stored", "loaded"),
    [
        ("INTEGER", "(1), ('n/a'), (NULL)", ["1", "n/a", None]),
        ("INTEGER", "(1), (2.5)", [1.0, 2.5]),
        ("", "(9007199254740993), (0.1)", ["9007199254740993", "0.1"]),
        ("", "(-9223372036854775808), (1)", [-(2**63), 1]),
        ("BLOB", "(x'00ff'), (x'')", [b"\0\xff", b""]),
        ("TEXT", "(x'00ff'), ('a')", ["\\x00ff", "a"]),
        ("NUMERIC(10,2)", "(1), (0.99)", [Decimal("1.00"), Decimal("0.99")]),
        ("NUMERIC(10,8)", "(0.00000001)", [Decimal("0.00000001")]),
        ("NUMERIC(18,2)", "(1200000000000), (1234567890123.45)", [Decimal(12 * 10**11), Decimal("1234567890123.45")]),
        ("NUMERIC(10,2)", "(1), (1.005)", [1.0, 1.005]),
        ("NUMERIC(3,2)", "(1.5), (1000)", [1.5, 1000.0]),
        ("NUMERIC(20,0)", "(9223372036854775807)", [2**63 - 1]),
        ("NUMERIC(10,2)", "(1.5), ('')", ["1.5", ""]),
        ("REAL", "(9e999), (0.1)", [float("inf"), 0.1]),
        ("BOOLEAN", "(1), (2)", [1, 2]),
        ("DATE", "('2024-02-30'), (20240101)", ["2024-02-30", "20240101"]),
    ],
)
def test_no_value_is_lost_or_coerced(sqlite, declared, stored, loaded):
    sqlite.run(f"CREATE TABLE t (v {declared}); INSERT INTO t VALUES {stored}")
    found = sqlite.read("t")["v"].to_pylist()
    assert [(type(value), value) for value in found] == [(type(value), value) for value in loaded]


@pytest.mark.parametrize("width", [0, 300])
def test_values_that_look_alike_have_different_checksums(sqlite, width):
    texts = [
        "''",
        "'1'",
        "'NULL'",
        "'a' || char(0) || 'b'",
        "'a' || char(0) || 'c'",
        "'[\"1\"]'",
        "quote(x'61')",
        "'a'",
    ]
    checksums = set()
    sqlite.run(f"CREATE TABLE t ({''.join(f'c{number} DEFAULT 1, ' for number in range(width))}v)")
    values = [*texts, "NULL", "2", "0.3", "0.1 + 0.2", "x'61'"]
    for value in values:
        sqlite.run(f"DELETE FROM t; INSERT INTO t (v) VALUES ('other'), ({value})")
        with source.snapshot(SourceSettings(url=sqlite.url)) as open_table, open_table("t") as table:
            checksums.add(table.checksums([], None).ranges[""])
    assert len(checksums) == len(values)


def test_decimals_come_back_as_written(sqlite):
    chance = random.Random(1)
    amounts = [Decimal(chance.randrange(-(10**digits), 10**digits)) / 100 for digits in range(1, 16) for _ in range(99)]
    sqlite.run(f"CREATE TABLE t (v DECIMAL(15,2)); INSERT INTO t VALUES {', '.join(f'({a})' for a in amounts)}")
    assert sqlite.read("t")["v"].to_pylist() == amounts


def test_generated_columns_load_and_inner_tables_do_not(sqlite):
    sqlite.run(
        "CREATE TABLE t (a INTEGER PRIMARY KEY AUTOINCREMENT, b AS (a * 2)); INSERT INTO t VALUES (4); "
        "CREATE VIRTUAL TABLE words USING fts5(body); INSERT INTO words VALUES ('hi'); CREATE TABLE sqlites (a)"
    )
    assert sqlite.names() == ["sqlites", "t", "words"]
    assert sqlite.read("t").to_pylist() == [{"a": 4, "b": 8}]
    assert sqlite.read("words").to_pylist() == [{"body": "hi"}]


def test_a_key_finds_its_parent_however_it_is_spelled(sqlite):
    sqlite.run("CREATE TABLE Shelf (Id PRIMARY KEY); CREATE TABLE t (a REFERENCES SHELF, b REFERENCES shelf (ID))")
    with sqlite.extract("t") as found:
        assert found.foreign_keys == (ForeignKey(("a",), "Shelf", ("Id",)), ForeignKey(("b",), "Shelf", ("Id",)))


def test_rows_written_during_the_read_are_not_seen(sqlite):
    sqlite.run("PRAGMA journal_mode = WAL; CREATE TABLE t (v INTEGER); INSERT INTO t VALUES (1)")
    with sqlite.extract("t") as found:
        sqlite.run("INSERT INTO t VALUES (2.5)")
        assert found.batches.read_all()["v"].to_pylist() == [1]


def test_a_missing_file_is_not_created(tmp_path):
    with pytest.raises(SourceError, match="no SQLite file"):
        source.table_keys(SourceSettings(url=f"sqlite:///{tmp_path}/gone.db"))
    assert not list(tmp_path.iterdir())


def test_another_kind_of_file_is_refused(tmp_path):
    (tmp_path / "a.db").write_text("id,name\n" * 50)
    with pytest.raises(SourceError, match="not a database"):
        source.table_keys(SourceSettings(url=f"sqlite:///{tmp_path}/a.db"))


def test_a_fault_midway_fails_the_stream(sqlite):
    sqlite.run(f"CREATE TABLE t (v TEXT); INSERT INTO t VALUES {'(1), ' * 400} (CAST(x'e9' AS TEXT))")
    with pytest.raises(SourceError, match="column 'v'"):
        sqlite.read("t")


def test_a_locked_file_is_a_passing_fault(sqlite, monkeypatch):
    monkeypatch.setattr(reader, "_LOCK_SECONDS", 0)
    sqlite.run("CREATE TABLE t (v); BEGIN EXCLUSIVE")
    with pytest.raises(PassingError, match="locked"):
        sqlite.read("t")


def test_a_relative_path_starts_at_the_workspace(sqlite, tmp_path):
    sqlite.run("CREATE TABLE t (v)")
    workspace = tmp_path / "50%41 #1? é"
    workspace.mkdir()
    (workspace / "a.db").write_bytes((tmp_path / "shop.db").read_bytes())
    assert sqlite.names(source.anchored(SourceSettings(url="sqlite:///a.db"), workspace).url) == ["t"]
    assert sqlite.names(source.anchored(SourceSettings(url=f"sqlite:///{workspace}/a.db"), tmp_path).url) == ["t"]
