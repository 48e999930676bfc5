import json
import random

import duckdb
import pytest

from northstar_pipeline.loads import limits, records
from northstar_pipeline.loads.files import json_files, json_stream
from northstar_pipeline.model.errors import RefusedLoadError, SourceError
from northstar_pipeline.model.source_settings import ReadSettings


@pytest.mark.parametrize(
    ("name", "content", "settings"),
    [
        ("t.json", '[{"id": 1}, {"id": 2}]', {}),
        ("t.json", '[{"id": 1}, {"id": 2}]'.encode("utf-16"), {}),
        ("t.json", '{"id": 1}\n{"id": 2}\n', {}),
        ("t.jsonl", '\ufeff{"id": 1}\r\n\r\n{"id": 2}', {}),
        ("t.json", '{"box": [1, 2], "links": [{"a": 1}], "reply": {"orders": [{"id": 1}, {"id": 2}]}}', {}),
        ("t.json", '{"a": [{"x": 1}], "b.c": {"d": [{"id": 1}, {"id": 2}]}}', {"record_path": "b.c.d"}),
    ],
)
def test_records_are_found(loader, name, content, settings):
    assert loader.read(name, content, **settings) == (["id"], [["1"], ["2"]])


@pytest.mark.parametrize(
    "content",
    [
        '{"n": [1, 2], "c": ["x", "y"]}',
        '{"n": {"0": 1, "1": 2}, "c": {"0": "x", "1": "y"}}',
        '{"columns": ["n", "c"], "index": [0, 1], "data": [[1, "x"], [2, "y"]]}',
        '[["n", "c"], ["1", "x"], ["2", "y"]]',
        '{"range": "A1:B3", "values": [["n", "c"], [1, "x"], [2, "y"]]}',
        '[{"page": 1}, [{"n": 1, "c": "x"}, {"n": 2, "c": "y"}]]',
        '[[{"n": 1, "c": "x"}], [{"n": 2, "c": "y"}]]',
    ],
)
def test_other_shapes_of_a_table(loader, content):
    assert loader.read("t.json", content) == (["n", "c"], [["1", "x"], ["2", "y"]])


@pytest.mark.parametrize(
    ("content", "table"),
    [
        ('{"a7": {"n": 1}, "b8": {"n": 2}}', (["key", "n"], [["a7", "1"], ["b8", "2"]])),
        ('{"a": {"key": 1}, "b": {"key": 2}}', (["record_key", "key"], [["a", "1"], ["b", "2"]])),
        (
            '{"db": {"port": 1}, "log": {"to": 2}}',
            (["db", "log", "db_port", "log_to"], [['{"port":1}', '{"to":2}', "1", "2"]]),
        ),
        ('[["Ann", "Rome"], ["Bob", "Oslo"]]', (["column_1", "column_2"], [["Ann", "Rome"], ["Bob", "Oslo"]])),
    ],
)
def test_keys_and_first_rows_are_kept(loader, content, table):
    assert loader.read("t.json", content) == table


def test_an_empty_list_is_the_table_only_beside_paging(loader):
    assert loader.read("t.json", '{"pairs": [["a", 1]], "unused": []}') == (["pairs", "unused"], [['[["a",1]]', "[]"]])
    loader.read("orders.json", '{"orders": [{"id": 1}], "paging": {"page": 1}, "sort": ["id"]}')
    with pytest.raises(RefusedLoadError, match="is empty"):
        loader.read("orders.json", '{"orders": [], "paging": {"page": 1}, "sort": ["id"]}')


def test_keys_on_the_way_to_the_records_are_reported(loader):
    loader.read("t.json", '{"ok": true, "result": {"count": 1, "rows": [{"a": 1}]}}')
    assert loader.state("t.json").set_aside == ("Beside the records at 'result.rows': the keys 'ok', 'count'.",)


def test_digits_nesting_and_late_keys_are_kept(loader, monkeypatch):
    monkeypatch.setattr(json_files, "_BATCH_RECORDS", 1)
    huge = "9" * 5000
    text = (
        f'{{"n": {huge}, "who": {{"p": [0.10000000000000000001, "é"]}}}}\n{{"n": 1e-7, "late": "\\ud83d", "who": true}}'
    )
    assert loader.read("t.jsonl", text) == (
        ["n", "who", "late"],
        [[huge, '{"p":[0.10000000000000000001,"é"]}', None], ["0.0000001", "true", "\\ud83d"]],
    )


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('[{"id": 1},\n{"id": ', "line 2: the text ends too early"),
        ('[{"id": 1}\n', "ends too early"),
        ('{"id": 1}\n{"id": 2}\n{id: 3}\n', "line 3"),
        ('// orders\n[{"id": 1}]', "line 1: a comment"),
        ('[{"id": 1, "id": 2}]', "two different values"),
        ('{"items": [{"a": 1}], "orders": [{"b": 2}]}', "several lists of records .*record_path"),
        ("[" * 300 + "]" * 300, "nested more than 200"),
        ("[" * 100_000, "nested more than 200"),
    ],
    ids=range(8),
)
def test_refusals(loader, content, cause):
    with pytest.raises(SourceError, match=f"bad.json cannot be loaded: .*{cause}"):
        loader.read("bad.json", content)


@pytest.mark.parametrize("seed", range(4))
def test_written_records_come_back_wherever_a_chunk_ends(loader, monkeypatch, seed):
    chance = random.Random(seed)
    monkeypatch.setattr(json_stream, "_CHUNK", chance.randint(1, 30))
    values = [None, True, "", 'é"\n😀\\', 10**30, -2.5, [1, {"k": None}], {}]
    written = [{key: chance.choice(values) for key in "abc"} for _ in range(100)]
    _, rows = loader.read("t.json", json.dumps(written, indent=chance.choice([None, 1])))
    for record, row in zip(written, rows, strict=True):
        for value, cell in zip(record.values(), row, strict=True):
            assert value == (cell if value is None or isinstance(value, str) else json.loads(cell))


def test_the_types_of_the_values_are_kept_as_metadata(loader):
    loader.read("t.json", '[{"a": 1, "b": "1", "c": true, "d": null}, {"a": 1.5, "b": 2, "c": null}]')
    declared = [column.declared_type for column in loader.state("t.json").columns]
    assert declared == ["number", "number or string", "boolean", "null"]


@pytest.mark.parametrize(
    ("document", "rows"),
    [
        ({"u1": {"n": 1, "items": []}, "u2": {"n": 2}}, [{"key": "u1", "n": 1, "items": []}, {"key": "u2", "n": 2}]),
        ({"ok": 1, "users": {"u1": {"n": 1}, "u2": {"n": 2}}}, [{"key": "u1", "n": 1}, {"key": "u2", "n": 2}]),
        ({"lat": 1, "hourly": {"t": [1, 2], "v": [3, 4]}}, [{"t": 1, "v": 3}, {"t": 2, "v": 4}]),
        ({"a": {"3": 1, "5": 2}, "b": {"3": 4, "5": 5}}, [{"key": "3", "a": 1, "b": 4}, {"key": "5", "a": 2, "b": 5}]),
        ({"a": {"2020": 1}, "b": {"2020": 2}}, [{"key": "a", "2020": 1}, {"key": "b", "2020": 2}]),
        ({"request": {"id": 1}, "response": {"id": 1, "items": [{"n": 1}]}}, [{"n": 1}]),
        ({"id": 1, "box": {"x": [1, 2], "y": [3, 4]}}, [{"id": 1, "box": {"x": [1, 2], "y": [3, 4]}}]),
        ({"values": [["Land", "2020"], ["Peru", 5]]}, [{"Land": "Peru", "2020": 5}]),
    ],
    ids=range(8),
)
def test_the_table_in_an_object(document, rows):
    assert list(json_files.table_records(*json_files.find_table(document, None), [])) == rows


@pytest.mark.parametrize(
    "document",
    [
        {"age": 5, "rights": {"read": [], "write": []}},
        {"name": "Ann", "box": {"x": [1, 2], "y": [3, 4]}},
        {"order_id": 7, "addresses": {"home": {"c": "x"}, "work": {"c": "y"}, "ship": {"c": "z"}}},
        {"readings": [1, 2, 3], "range": {"a": [1, 2], "b": [2, 3]}},
        {"users": {"u1": {"n": 1}, "u2": {"n": 2}}, "teams": {"a": {"n": 1}, "b": {"n": 2}}},
    ],
    ids=range(5),
)
def test_an_object_is_not_given_up_for_a_part_of_it(document):
    assert list(json_files.table_records(*json_files.find_table(document, None), [])) == [document]


def records_of(tmp_path, text, name="t.json"):
    (tmp_path / name).write_text(text)
    reading = json_files.read_json(tmp_path / name, ReadSettings(), tmp_path, lines=name.endswith("l"))
    return reading.headers, reading.declared_types, reading.set_aside, duckdb.sql(reading.sql).fetchall()


@pytest.mark.parametrize("seed", range(3))
def test_reading_in_parts_gives_what_reading_at_once_does(tmp_path, monkeypatch, seed):
    chance = random.Random(seed)
    values = [None, True, '}, {"a"', "x\n", 7, 2.5, 1e-9, [{"a": 1}, {"a": 2}], {"a": {}}]
    rows = [{key: chance.choice(values) for key in "abc"[: chance.randint(1, 3)]} for _ in range(200)]
    documents = [
        rows,
        {"meta": {"ids": list(range(300))}, "reply": {"data": rows, "count": 200}},
        {"ok": True, "users": {f"u{number}": row for number, row in enumerate(rows)}},
        {"data": [[number, "x"] for number in range(200)], "columns": ["n", "c"]},
        {"lat": 1, "hourly": {"n": [1] * 50, "c": ["x" * 50] * 50}},
        {"n": {str(number): 1 for number in range(40)}, "c": {str(number): "x" * 50 for number in range(40)}},
        {"id": 1, "readings": list(range(200))},
    ]
    texts = [(json.dumps(document, indent=chance.choice([None, 1])), "t.json") for document in documents]
    texts += [("\n".join(map(json.dumps, rows)), name) for name in ("t.jsonl", "t.json")]
    with monkeypatch.context() as patch:
        patch.setattr(json_stream.JsonStream, "_many", lambda *_: [])
        expected = [records_of(tmp_path, *text) for text in texts]
    monkeypatch.setattr(json_stream, "_CHUNK", chance.randint(100, 400))
    monkeypatch.setattr(json_stream, "_LONG", 300)
    monkeypatch.setattr(json_stream, "_SAMPLED", 30)
    assert [records_of(tmp_path, *text) for text in texts] == expected


def test_numbers_keep_their_digits_in_a_column_of_numbers(tmp_path):
    numbers = ["12.50", "-0.0", "12345678.123456789012345", "123456789012345678901234", "null"]
    rows = records_of(tmp_path, "".join(f'{{"n": {number}}}\n' for number in numbers), "t.jsonl")[-1]
    assert [cell or "null" for (cell,) in rows] == numbers


@pytest.mark.parametrize("seed", range(10))
def test_the_quick_decoder_gives_what_the_general_one_does_or_refuses(seed):
    chance = random.Random(seed)
    numbers = ["0", "-0", "-0.0", "1.50", "1E-9", "2e+400", "9" * 19, "7" * 60, f"0.{'3' * 50}", "NaN", "-Infinity"]
    others = ["true", "null", '""', '"é\\n\\u00e9\\ud83d\\ude00\\u0000"', '"1"']

    def text(depth):
        parts = [text(depth + 1) for _ in range(chance.randint(0, 3))] if depth < 3 else []
        members = ",".join(f'"{chance.choice("abcdefgh")}" : {part}' for part in parts)
        return chance.choice([chance.choice(numbers), chance.choice(others), f"[{','.join(parts)}]", f"{{{members}}}"])

    compared = 0
    for document in (text(0) for _ in range(100)):
        try:
            quick = records.decode_quickly(document)
        except ValueError as error:
            assert "duplicate key" in str(error)
        else:
            compared += 1
            assert records.json_text(quick) == records.json_text(records.DECODER.decode(document))
    assert compared > 50


def test_whole_numbers_of_any_size_share_a_column(loader):
    assert loader.read("t.json", f'[{{"n": -1}}, {{}}, {{"n": {2**63}}}]')[1] == [["-1"], [None], [str(2**63)]]


def test_records_that_share_no_keys_are_refused(tmp_path):
    with pytest.raises(SourceError, match="different keys and share few"):
        records_of(tmp_path, "".join(f'{{"k{number}": 1}}\n' for number in range(3000)), "t.jsonl")


def test_only_an_object_that_must_be_held_whole_has_a_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(json_stream, "_CHUNK", 100)
    monkeypatch.setattr(json_stream, "_LONG", 300)
    monkeypatch.setattr(limits, "MAX_JSON_OBJECT_SIZE", 1000)
    assert len(records_of(tmp_path, json.dumps({"data": [{"n": 1}] * 500}))[-1]) == 500
    with pytest.raises(SourceError, match="which is the limit"):
        records_of(tmp_path, json.dumps({"n": [1] * 500, "m": [2] * 500}))
