"""Totals are found wherever they stand, in short tables and long ones, and never where there are none."""

import random

import pytest

from northstar_pipeline.loads.files import delimited, review
from northstar_pipeline.loads.files.layout import WantedTable
from northstar_pipeline.loads.files.table import FileTable
from northstar_pipeline.model.errors import QuestionError

SUPPLIERS = "firm,sales\nQuay,10\nMill,20\nTotal,45\n"


def text_of(rows):
    return "name,units,amount\n" + "".join(f"{name},{units},{cents / 100:.2f}\n" for name, units, cents in rows)


def tree(chance, depth, name, *, is_above, label):
    """The rows of a group with its totals, and its records alone."""
    if not depth:
        record = (name, chance.randint(100, 9000), chance.randint(1000, 900_000))
        return [record], [record]
    groups = [
        tree(chance, depth - 1, f"{name}{c}", is_above=is_above, label=label) for c in "abcde"[: chance.randint(2, 5)]
    ]
    rows, records = ([row for group in groups for row in group[side]] for side in (0, 1))
    total = (label.format(name), sum(row[1] for row in records), sum(row[2] for row in records))
    return [total, *rows] if is_above else [*rows, total], records


@pytest.mark.parametrize("seed", range(12))
def test_totals_of_any_depth_leave_only_the_records(reader, seed):
    chance = random.Random(seed)
    label = chance.choice(["{}", "{} total", "Jami {}"])
    rows, records = tree(chance, 1 + seed % 3, "n", is_above=seed % 2, label=label)
    reading, loaded = reader.read(text_of(rows))
    assert [row[0] for row in loaded] == [row[0] for row in records]
    assert reading.notes[0].startswith(f"{len(records)} rows add up") and not reading.warnings


@pytest.mark.parametrize("seed", range(24))
def test_random_records_are_never_totals(reader, seed):
    chance = random.Random(seed)
    top = chance.choice([5, 50, 1000, 100_000])
    names = ["Total", "Shell", "Esso", "Total Access", "Eni"] if seed % 3 == 0 else [f"firm {n}" for n in range(999)]
    draw = chance.choice([lambda: chance.randint(0, top), lambda: int(chance.paretovariate(1) * top / 5)])
    rows = [(chance.choice(names), draw(), draw()) for _ in range(chance.choice([4, 12, 60, 300]))]
    assert len(reader.read(text_of(rows))[1]) == len(rows)


def long_table(count=1500):
    chance = random.Random(1)
    return [(f"item {n}", chance.randint(1, 9), chance.randint(100, 90_000)) for n in range(count)]


def total(label, rows, extra=0):
    return (label, sum(row[1] for row in rows), sum(row[2] for row in rows) + extra)


ITEMS = long_table()
LONG = {
    "last": text_of([*ITEMS, total("Total", ITEMS)]),
    "first, in any language": text_of([total("Jami", ITEMS), *ITEMS]),
    "last, in any language": text_of([*ITEMS, total("Jami", ITEMS)]),
    "subtotals": text_of([*ITEMS[:700], total("A total", ITEMS[:700]), *ITEMS[700:], total("B total", ITEMS[700:])]),
    "regions": text_of([*ITEMS[:700], total("North", ITEMS[:700]), *ITEMS[700:], total("South", ITEMS[700:])]),
    "apart, with a note": text_of(ITEMS) + "\n" + text_of([total("", ITEMS)]).split("\n")[1] + "\n\nSource: the shop\n",
}


@pytest.mark.parametrize("shape", LONG)
def test_a_long_regular_file_is_searched_by_duckdb(loader, monkeypatch, shape):
    monkeypatch.delattr(delimited, "read_grid")
    monkeypatch.setattr(review, "_WHOLE_ON_DOUBT", 0)
    assert [row[0] for row in loader.read("t.csv", LONG[shape])[1]] == [row[0] for row in ITEMS]
    assert loader.state("t.csv").notes[0].startswith("1,500 rows add up to the file's own")


def test_a_long_file_that_misses_its_total_warns(loader, monkeypatch):
    monkeypatch.setattr(review, "_WHOLE_ON_DOUBT", 0)
    assert len(loader.read("t.csv", text_of([*ITEMS[1:], total("Total", ITEMS)]))[1]) == 1499
    [warning] = loader.state("t.csv").warnings
    assert "Line 1501 gives" in warning


def test_a_total_that_is_added_to_a_loaded_file_is_no_record(loader):
    loader.read("t.csv", text_of(ITEMS))
    assert len(loader.read("t.csv", LONG["last, in any language"])[1]) == 1500


def test_an_added_total_without_a_label_is_no_record_though_records_follow_it(loader):
    loader.read("t.csv", text_of(ITEMS))
    assert len(loader.read("t.csv", text_of([*ITEMS, total("", ITEMS), *ITEMS[:5]]))[1]) == 1505


@pytest.mark.parametrize(("answer", "rows"), [("totals", 2), ("records", 3)])
def test_an_answer_settles_a_doubtful_total(reader, answer, rows):
    with pytest.raises(QuestionError, match="may count some twice") as raised:
        reader.read(SUPPLIERS)
    [question] = raised.value.questions
    reading, loaded = reader.read(SUPPLIERS, answers={question.id: answer})
    assert (len(loaded), reading.questions) == (rows, ())


def test_groups_in_more_rows_than_can_be_followed_stop_the_load(reader, monkeypatch):
    monkeypatch.setattr(review, "_MOST_WHOLE", 1200)
    groups = (ITEMS[start : start + 10] for start in range(0, 1500, 10))
    text = text_of(row for n, group in enumerate(groups) for row in (*group, total(f"Area {n}", group)))
    with pytest.raises(QuestionError, match="only up to 1,200 rows"):
        reader.read(text)
    assert len(reader.read(text, answers={"long_groups": "records"})[1]) == 1650


def test_with_no_footer_rows_every_row_is_loaded(reader):
    assert len(reader.read(SUPPLIERS.replace("45", "30"), footer_rows=0)[1]) == 3


def test_labels_are_filled_down_within_their_groups(reader):
    text = "land,region,year,n\nA,North,2023,1\n,,2024,5\n,South,2023,3\n,,2024,9\nB,East,2023,2\n,,2024,7\n"
    assert [row[:2] for row in reader.read(text)[1]] == [["A", "North"]] * 2 + [["A", "South"]] * 2 + [
        ["B", "East"]
    ] * 2


def test_a_table_keeps_its_name_and_columns_from_its_last_load(reader):
    reader.read("item,n\npen,1\nink,4\n\nname,city,age,\nAnn,Rome,30,\n")
    earlier = WantedTable(headers=("name", "city", "age", ""))
    reading = delimited.read_delimited(reader.path, delimited.ReadSettings(), reader.connection, earlier)
    assert (reading.headers, reading.stacked) == (earlier.headers, (1,))


@pytest.mark.parametrize("seed", range(20))
def test_duckdb_and_the_careful_reader_agree(reader, monkeypatch, seed):
    chance = random.Random(seed)
    rows = ITEMS[: chance.choice([400, 450, 1100])]
    sum_line = text_of([total("Total", rows)]).split("\n")[1]
    top = chance.choice(["", "", "Report\n\n", "sep=,\n"])
    ends = [[], [""], [sum_line], ["", sum_line, "", "Source: us"], ["last,5"], ["", "last,5,1.00"], ['"a\nb",1,2.00']]
    lines = text_of(rows).splitlines()[seed % 5 == 0 :] + ends[seed % len(ends)]
    if seed % 3 == 0:
        lines = [line and f"{line}," for line in lines]
    text = (top + "\n".join(lines) + chance.choice(["", "\n"])).replace("\n", chance.choice(["\n", "\r\n"]))
    fast, fast_rows = reader.read(text)
    monkeypatch.setattr(delimited, "read_regular_copy", lambda *_: None)
    careful, careful_rows = reader.read(text)
    assert (fast.headers, fast_rows, fast.set_aside) == (careful.headers, careful_rows, careful.set_aside)
    assert sorted(fast.notes) == sorted(careful.notes)


@pytest.mark.parametrize("seed", range(12))
def test_a_report_that_is_staged_at_once_equals_one_that_is_reviewed_first(loader, monkeypatch, seed):
    chance = random.Random(seed)
    middle = [[], [], ["North,,"], [""], ["name,units,amount"], text_of([total("Sum", ITEMS[:700])]).split()[1:]]
    lines = text_of(ITEMS).splitlines()
    lines[701:701] = middle[seed % len(middle)]
    top, end = chance.choice([("Café sales\n\n", ""), ("", "\nSource: the café\n"), ("sep=,\n", "\n* Net of tax")])
    text = (top + "\n".join(lines) + "\n" + end).replace("\n", chance.choice(["\n", "\r\n"]))
    content = text.encode(chance.choice(["utf-8", "cp1252", "utf-16"]))
    with monkeypatch.context() as patched:
        if not middle[seed % len(middle)]:
            patched.delattr(delimited, "read_regular_copy")
        quick = loader.read("quick.csv", content)
    monkeypatch.setattr(FileTable, "read_copy_in_place", lambda *_: None)
    assert loader.read("reviewed.csv", content) == quick
    states = map(loader.state, ("quick.csv", "reviewed.csv"))
    assert len({(s.set_aside, s.aside_rows, s.notes, s.warnings, s.questions) for s in states}) == 1


@pytest.mark.parametrize("step", [lambda a, b: a + b, lambda _, b: 2 * b], ids=["sum of the last two", "doubling"])
def test_a_growing_series_has_no_totals(reader, step):
    values = [1, 2]
    while len(values) < 24:
        values.append(step(*values[-2:]))
    assert len(reader.read("name,n\n" + "".join(f"step {i},{n}\n" for i, n in enumerate(values)))[1]) == 24
