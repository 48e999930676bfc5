"""Which rows are records, in the forms that exporters write."""

import csv
from pathlib import Path

import pytest

from northstar_pipeline.loads.files.dialect import find_dialect, split_rows
from northstar_pipeline.loads.files.stacked import further_tables
from northstar_pipeline.model.errors import QuestionError
from northstar_pipeline.model.source_settings import ReadSettings

CASES = dict(case.split("\n", 1) for case in (Path(__file__).parent / "layouts.txt").read_text().split("\n== ")[1:])
PLACES = "Rome,1,1.5,2,7\nOslo,2,2.5,4,8\nLima,5,3.5,7,9\n"


@pytest.mark.parametrize("name", CASES)
def test_layouts(reader, name):
    lines = CASES[name].rstrip("\n").split("\n")
    expected = dict(line.split(": ", 1) for line in lines if line[0].isalpha())
    marks = [(line[0], line[2 if line[0].isdigit() else 1 :] + "\n") for line in lines if not line[0].isalpha()]
    texts = [text for _, text in marks]
    rows = list(split_rows(texts, find_dialect(texts, ReadSettings())))
    answers = {}
    if "answer" in expected:
        with pytest.raises(QuestionError) as raised:
            reader.read("".join(texts))
        [question] = raised.value.questions
        assert expected["answer"] in [choice.name for choice in question.choices]
        answers = {question.id: expected["answer"]}
    reading, records = reader.read("".join(texts), answers=answers)
    further = sorted({int(mark) for mark, _ in marks if mark.isdigit()})
    assert list(reading.stacked) == list(further_tables(reader.path, None, ReadSettings(), None)) == further
    for mark, found in [("+", records), *((str(n), reader.read("".join(texts), position=n)[1]) for n in further)]:
        own = [row.cells for row in rows if marks[row.line - 1][0] == mark]
        assert len(found) == len(own), (found, reading.set_aside)
        assert all(
            cell in ("", loaded)
            for cells, row in zip(own, found, strict=True)
            for cell, loaded in zip(cells, row, strict=False)
        )
    doubts = ["question"] * len(reading.questions) + ["warning"] * len(reading.warnings)
    assert doubts == expected.get("doubt", "").split(), (reading.questions, reading.warnings)
    if "names" in expected:
        assert [list(reading.headers)] == list(csv.reader([expected["names"]]))


@pytest.mark.parametrize(
    ("top", "names"),
    [
        ("Place,Sales,,Costs,\n,Q1,Q2,Q1,Q2\n", "Place,Sales Q1,Sales Q2,Costs Q1,Costs Q2"),
        (",Sales,Sales,Costs,Costs\nPlace,Q1,Q2,Q1,Q2\n", "Place,Sales Q1,Sales Q2,Costs Q1,Costs Q2"),
        ("Report\n\nPlace,In,,Out,\n,2023,2024,2023,2024\n", "Place,In 2023,In 2024,Out 2023,Out 2024"),
        ("Place,Units,Price,Costs,\n,,,Q1,Q2\n", "Place,Units,Price,Costs Q1,Costs Q2"),
        ("Place,EU,,,\n,In,,Out,\n,a,b,a,b\n", "Place,EU In a,EU In b,EU Out a,EU Out b"),
        (",Sales,,Costs,\nPlace,a,b,c,d\n", "Place,a,b,c,d"),
        ("Report,,,Page 1,\n,a,b,c,d\n", ",a,b,c,d"),
        ("Year:,2024,,,\n,a,b,c,d\n", ",a,b,c,d"),
        ("Id,Q1,Q2,Q3,Q4\n,Response,Response,Response,Response\n", "Id," + ",".join(f"Q{n} Response" for n in "1234")),
        ("Id,a,b,c,d\nWho,Age,Pay,Pets,Cars\n" + ",".join(['"{""ImportId"":""x""}"'] * 5) + "\n", "Id,a,b,c,d"),
        ("# measured daily, at noon\n" * 500 + "Id,a,b,c,d\n", "Id,a,b,c,d"),
        ("Id,a,b,c,d\n--+-+-+-+--\n", "Id,a,b,c,d"),
        ("\xa0,,,,\nId,a,b,c,d\n", "Id,a,b,c,d"),
        ("Year:,2024,,,\n\n,1-Jan-24,2-Jan-24,3-Jan-24,4-Jan-24\n", ",1-Jan-24,2-Jan-24,3-Jan-24,4-Jan-24"),
        ("Acme Ltd,,,,March 2024\nPlace,a,b,c,\n", "Place,a,b,c,"),
    ],
    ids=range(15),
)
def test_the_names_and_the_first_record(reader, top, names):
    reading, records = reader.read(top + PLACES)
    assert (list(reading.headers), [row[0] for row in records]) == (names.split(","), ["Rome", "Oslo", "Lima"])


def test_rows_that_were_taken_for_headings_are_loaded_on_an_answer(reader):
    text = "Cases by area,,\nArea,Cases,Rate\nDale,,\nAsh,40,5.5\nCedar,7,1.0\nBirch,,\nFir,12,2.0\nElm,19,2.2\n"
    [question] = reader.read(text)[0].questions
    reading, records = reader.read(text, answers={question.id: "records"})
    assert (len(records), reading.headers, reading.questions) == (6, ("Area", "Cases", "Rate"), ())


@pytest.mark.parametrize(
    "text",
    [
        "Ann,NY\nBob,LA\nCyd,SF\nDee,DC\n",
        "Ann Lee,Leeds,blue\nBob,York,green\n\nCy,Hull,red\nDi,Bath,pink\n",
        "Ann,Rome\nBob,Oslo\nCy,Leeds\nDi,Lima\n",
    ],
)
@pytest.mark.parametrize(("answer", "rows"), [("record", 4), ("header", 3)])
def test_a_new_table_waits_where_its_header_may_be_a_record(loader, text, answer, rows):
    loader.write("t.csv", text)
    with pytest.raises(QuestionError, match=r"line 1 \('Ann.*the header or a record"):
        loader.load("t.csv")
    loader.answer("first_row", answer)
    loader.load("t.csv")
    assert (len(loader.rows("t.csv")), loader.state("t.csv").questions) == (rows, ())


@pytest.mark.parametrize(
    "text",
    [
        "ISO,Capital\nFR,Paris\nIT,Rome\nNO,Oslo\n",
        "Stop,Route,\nBank,Central,\nOval,Northern,\nAngel,Northern,\n",
        "駅,Route\n東京,Chuo\n上野,Ginza\n品川,Keikyu\n",
    ],
)
def test_a_header_of_plain_words_raises_no_question(reader, text):
    reading, rows = reader.read(text)
    assert (len(rows), reading.questions) == (3, ())
