import io
import json
import random
import sqlite3
import zipfile
from contextlib import closing, contextmanager
from datetime import date, datetime
from decimal import Decimal

import pyarrow.parquet as pq
import pytest
from python_calamine import CalamineWorkbook

from northstar_pipeline.model.errors import SqlError, TargetError
from northstar_pipeline.model.sqltext import quote_text
from northstar_pipeline.service.exporting import lines, workbook
from northstar_pipeline.service.exporting.export import FileFormat, write_file, write_stream
from northstar_pipeline.service.reading.querying import write_rows


class Pipe(io.RawIOBase):
    """A stream that cannot seek, like a response's body."""

    def __init__(self):
        self.sent = bytearray()

    def writable(self):
        return True

    def write(self, data):
        self.sent += data
        return len(data)


@pytest.fixture
def caller(ws):
    ws("init")
    with ws.caller() as caller:
        yield caller


@contextmanager
def opened(caller, sql):
    with caller.workspace.lake.connect([]) as connection:
        yield connection, sql, ()


def exported(caller, sql, extension, limit=None):
    pipe = Pipe()
    write_stream(opened(caller, sql), pipe, FileFormat(extension), limit)
    return bytes(pipe.sent)


def cells(content):
    return CalamineWorkbook.from_filelike(io.BytesIO(content)).get_sheet_by_index(0).to_python()


def test_duckdb_and_python_write_the_same_lines(caller, monkeypatch):
    chance = random.Random(7)
    values = {
        "VARCHAR": ["".join(chance.choices("=-+@ \t\n\r\xa0\"',.1aé😀＝\\\x01", k=n % 5)) for n in range(400)],
        "DOUBLE": ["nan", "-nan", "inf", "-inf", "-0.0", "1e16", "1e15", "1e-5", "0.0001", "0.1", "1.5e300", "-3"],
        "FLOAT": ["0.1", "-2.5"],
        "DECIMAL(4,4)": ["0.5", "-0.0001"],
        "DECIMAL(38,10)": ["0", "-12345678901234567890.5"],
        "DECIMAL(9,0)": ["7"],
        "HUGEINT": ["-1", str(2**100)],
        "BOOLEAN": ["true", "false"],
        "DATE": ["2024-02-29", "infinity", "-infinity"],
        "TIMESTAMP": ["2024-02-29 01:02:03.45", "2024-02-29"],
        "TIMESTAMPTZ": ["2024-02-29 01:02:03+02"],
        "TIMESTAMP_NS": ["2024-02-29 01:02:03.123456789"],
        "UUID": ["00000000-0000-4000-8000-000000000001"],
        "ENUM('=a', 'b,c')": ["=a", "b,c"],
    }
    columns = [
        f'CAST(unnest([NULL, {", ".join(map(quote_text, texts))}]) AS {kind}) AS "={place}\'"'
        for place, (kind, texts) in enumerate(values.items())
    ]
    queries = [f"SELECT {', '.join(columns)}", f"SELECT {columns[0]}", "SELECT 1 AS n WHERE false"]

    def json_list(sql):
        write_rows(opened(caller, sql), file := io.StringIO())
        assert file.getvalue().isascii()
        return json.loads(file.getvalue())

    def outputs():
        objects = [[json.loads(line) for line in exported(caller, sql, "jsonl").splitlines()] for sql in queries]
        lists = [json_list(sql) for sql in [*queries, "FROM range(70000)"]]
        return [exported(caller, sql, "csv").split(b"\r\n") for sql in queries], repr(objects), repr(lists)

    by_duckdb = outputs()
    monkeypatch.setattr(lines, "_texts", lambda selection: None)
    assert by_duckdb == outputs()


def test_json_lines_keep_decimals_and_nested_values(caller):
    content = exported(caller, "SELECT 1.50 AS price, [1, NULL] AS sizes FROM range(5)", "jsonl", limit=2)
    assert content == b'{"price":"1.50","sizes":[1,null]}\n' * 2


def test_parquet_keeps_each_value(caller):
    sql = (
        "SELECT sum(9007199254740993) AS n, 1.50 AS price, DATE '2024-02-29' AS day, INTERVAL 1 MONTH AS span, [1] AS l"
    )
    assert pq.read_table(io.BytesIO(exported(caller, sql, "parquet"))).to_pylist() == [
        {"n": 9007199254740993, "price": Decimal("1.50"), "day": date(2024, 2, 29), "span": "1 month", "l": [1]}
    ]


@pytest.mark.parametrize("extension", ["parquet", "jsonl"])
def test_a_repeated_name_is_refused_where_a_column_would_be_lost(caller, extension):
    with pytest.raises(SqlError, match="two columns named a"):
        exported(caller, "SELECT 1 AS a, 2 AS a", extension)


def test_a_workbook_has_real_numbers_and_dates_and_keeps_the_rest_as_text(caller):
    expected = {
        "'=1+1'": "=1+1",
        "'007'": "007",
        "'<r>a & b</r>'": "<r>a & b</r>",
        "12.50": 12.5,
        "1234567890123456789": "1234567890123456789",
        "1234567890123456.78": "1234567890123456.78",
        "true": True,
        "DATE '2024-02-29'": date(2024, 2, 29),
        "DATE '1850-01-01'": "1850-01-01",
        "TIMESTAMPTZ '2024-02-29 12:00:00+02'": datetime(2024, 2, 29, 10),
        "TIMESTAMP '2024-02-29 12:00:00.000001'": "2024-02-29T12:00:00.000001+00:00",
    }
    content = exported(caller, "SELECT " + ", ".join(f'{value} AS "=c"' for value in expected), "xlsx")
    assert cells(content) == [["=c"] * len(expected), list(expected.values())]
    assert b"<f>" not in zipfile.ZipFile(io.BytesIO(content)).read("xl/worksheets/sheet1.xml")


def test_what_a_sheet_cannot_hold_is_refused_and_the_old_file_stays(caller, tmp_path, monkeypatch):
    monkeypatch.setattr(workbook, "MOST_ROWS", 3)
    (folder := tmp_path / "out").mkdir()
    assert write_file(caller, opened(caller, "FROM range(3)"), folder / "a.XLSX").rows == 3
    for sql, complaint in (("FROM range(4)", "holds 3 rows"), ("SELECT repeat('x', 40000) AS t", "a value of t")):
        with pytest.raises(TargetError, match=complaint):
            write_file(caller, opened(caller, sql), folder / "a.XLSX")
    assert [len(cells(file.read_bytes())) for file in folder.iterdir()] == [4]


def test_an_export_never_lands_on_a_source_or_the_workspace(ws, tmp_path_factory, monkeypatch):
    ws("init")
    outside = tmp_path_factory.mktemp("outside")
    for folder in (ws.root / "globbed" / "2024", ws.root / "sql", outside / "linked", ws.data / ".private"):
        folder.mkdir(parents=True, exist_ok=True)
    for file in (ws.data / "orders.csv", outside / "linked" / "a.csv", outside / "lone.csv"):
        file.write_text("id\n1\n")
    (ws.data / "linked").symlink_to(outside / "linked")
    (ws.data / "lone.csv").symlink_to(outside / "lone.csv")
    (outside / "shortcut").symlink_to(ws.data)
    with closing(sqlite3.connect(ws.root / "shop.db")) as database:
        database.execute("CREATE TABLE t (a)")
    for name, url in {"a": "data", "b": "globbed/**/sales_*.csv", "c": "sqlite:///shop.db", "d": "${UNSET}"}.items():
        ws.configure(f'[sources.{name}]\nurl = "{url}"')
    ws.configure('[sources.e]\nurl = "duckdb:///shop.duckdb"')
    monkeypatch.chdir(ws.root)
    refused = [
        *("data/orders.csv", "data/new.parquet", "globbed/../data/new.xlsx", "globbed/2024/sales_1.csv", "shop.db"),
        *(outside / "shortcut" / "new.csv", outside / "linked" / "b.csv", outside / "lone.csv"),
        *("northstar.toml", "sql/a.sql", ".northstar/catalog.db", "shop.duckdb"),
    ]
    with ws.caller() as caller:
        for path in refused:
            with pytest.raises(TargetError, match=r"(?i)nothing was written"):
                write_file(caller, opened(caller, "SELECT 2 AS id"), ws.root / path)
        for path in ("out.csv", "globbed/2024/report.csv", "data/.private/out.csv", outside / "out.csv"):
            write_file(caller, opened(caller, "SELECT 2 AS id"), ws.root / path)
            assert (ws.root / path).read_bytes() == b"id\r\n2\r\n"
    assert (ws.data / "orders.csv").read_text() == "id\n1\n"
