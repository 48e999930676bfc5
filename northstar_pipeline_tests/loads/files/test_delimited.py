"""Delimited text loads whole, or is refused with the line and the cause."""

import csv
import gzip
import io
import random

import pytest

from northstar_pipeline.loads import limits
from northstar_pipeline.loads.files import delimited
from northstar_pipeline.model.errors import QuestionError, SourceError

TEXT = "Id,Ciudad\n1,Córdoba\n2,São Paulo\n"
CITIES = (["id", "ciudad"], [["1", "Córdoba"], ["2", "São Paulo"]])
SALES = "id,region,amount\n1,North,10.50\n2,South,20\n3,West,30\n"
MANY = [[str(i), f"é {i}", f"{i}.5"] for i in range(1, 601)]
LONG = "id,name,amount\n" + "".join(",".join(row) + "\n" for row in MANY)

SAVED = {
    "cp1252": TEXT.encode("cp1252"),
    "utf-16 with tabs": TEXT.replace(",", "\t").encode("utf-16"),
    "utf-16 with no mark": TEXT.encode("utf-16-be"),
    "mark and crlf": TEXT.replace("\n", "\r\n").encode("utf-8-sig"),
    "cr": TEXT.replace("\n", "\r"),
    "mixed line ends": TEXT.replace("\n", "\r\n", 1),
    "double spaced": TEXT.replace("\n", "\r\r\n"),
    "pipes": TEXT.replace(",", "|"),
    "sep line": "sep=;\n" + TEXT.replace(",", ";"),
    "padded title": "Cities report,\n,\n" + TEXT,
    "title with a comma": "Cities, spring 2024\n" + TEXT.replace(",", ";"),
    "labelled lines": "Author:,Sales\nYear:,2024\n\n" + TEXT,
    "comment": "# exported by hand, twice\n" + TEXT,
    "blank rows": TEXT.replace("\n2", "\n \n2") + ",\n\n\x1a",
    "footers": TEXT + "\nSource: the census, table 4, 2024\n(2 rows)\n",
    "trailing delimiters": TEXT.replace("a\n", "a,\n"),
    "title of one word": "Cities\n" + TEXT,
    "title as wide as the table": "Cities,Spring term\n" + TEXT,
    "rule under the header": TEXT.replace("\n", "\n--,------\n", 1),
    "joined end to end": TEXT.replace("\n2", "\n\ufeffId,Ciudad\n2"),
    "signed off": TEXT + "\nConfidential\nPrepared by Finance\n",
    "a space after each comma": TEXT.replace(",", ", "),
    "gzip": gzip.compress(TEXT.encode()),
}


@pytest.mark.parametrize("way", SAVED)
def test_every_way_of_saving_gives_one_table(loader, way):
    assert loader.read("cities.csv", SAVED[way]) == CITIES


@pytest.mark.parametrize(
    ("text", "columns", "rows"),
    [
        ("a,b,c\n4,5\n", "a b c", [["4", "5", None]]),
        ("tag,n\nred,1\n#2 pencil,2\n", "tag n", [["red", "1"], ["#2 pencil", "2"]]),
        (
            'n,item\n1,TV 27"\n2,"Big" Joe\n3,"a "b" c, d"\n',
            "n item",
            [["1", 'TV 27"'], ["2", '"Big" Joe'], ["3", 'a "b" c, d']],
        ),
        ('n,item\n1,"TV 27\\""\n2,"a, \\\\"\n', "n item", [["1", 'TV 27"'], ["2", "a, \\"]]),
        ('n,path\n1,"C:\\"\n2,"D:\\"\n', "n path", [["1", "C:\\"], ["2", "D:\\"]]),
        ('n,m,item\n1,"2,"a, b"\n', "n m item", [["1", '"2', "a, b"]]),
        ('n, name\n1, "Kim, Jr."\n', "n name", [["1", "Kim, Jr."]]),
        ('"two\nlines",b\r\n1,"x\r\n""y"""\r\n', "two_lines b", [["1", 'x\r\n"y"']]),
        ("Full name\nSmith, John\nDoe, Jane\n", "full_name", [["Smith, John"], ["Doe, Jane"]]),
        ("amount\n1,5\n2,25\n", "amount", [["1,5"], ["2,25"]]),
        ("id,tags\n1,a|b|c\n2,d|e|f\n", "id tags", [["1", "a|b|c"], ["2", "d|e|f"]]),
        ("name;price, net\nx;1,5\n", "name price_net", [["x", "1,5"]]),
        (",name\nx,Ann\ny,Bob\n", "column_1 name", [["x", "Ann"], ["y", "Bob"]]),
        ("land,2023,2024\nPeru,5,6\n", "land _2023 _2024", [["Peru", "5", "6"]]),
        ("Sales,,\nMade by,Ann,\nid,n,x\n1,2,a\n", "id n x", [["1", "2", "a"]]),
        ("id,n\n1,2\n2,4\nTotal,6\nAverage,3\n", "id n", [["1", "2"], ["2", "4"]]),
        ("Konto;1234\nBLZ;34\nSaldo;1,5\nZahl;2\n\nTag;Text;Betrag\n1;x;5\n", "tag text betrag", [["1", "x", "5"]]),
        ("Customers,\nname,city\nAnn,Rome\n", "name city", [["Ann", "Rome"]]),
        ("store,101,205\nA,1,2\n", "store _101 _205", [["A", "1", "2"]]),
        ("id,len,mass\n,m,[kg]\n1,2,3\n", "id len mass", [["1", "2", "3"]]),
        ("id,size\n,M\n1,XS\n", "id size", [[None, "M"], ["1", "XS"]]),
        (",0\nfoo,1\n", "column_1 _0", [["foo", "1"]]),
        ("metric,result\nstatus,value\nrows,5\n", "metric result", [["status", "value"], ["rows", "5"]]),
        ("item,n\nPens,1\nTotal,\n", "item n", [["Pens", "1"]]),
        ("k,v\n\nA,x\n\nB,y\n\nThe Very Old Firm,\n", "k v", [["A", "x"], ["B", "y"], ["The Very Old Firm", None]]),
        ("A,B\nB,A\nA,B\n", "a b", [["B", "A"], ["A", "B"]]),
        ("n,firm\n1,BP\n2,Eni\n3,Total Wine\n", "n firm", [["1", "BP"], ["2", "Eni"], ["3", "Total Wine"]]),
        (
            "who,cur,n\nAnn,EUR,(10)\nBob,EUR,30\nTotal,EUR,20\n",
            "who cur n",
            [["Ann", "EUR", "(10)"], ["Bob", "EUR", "30"]],
        ),
        ('n\ttext\n1\t"Hi\n2\tb\n3\tc"\n', "n text", [["1", '"Hi'], ["2", "b"], ["3", 'c"']]),
        ('who,home\nAnn,"1 Via Po\nRome, Italy"\n', "who home", [["Ann", "1 Via Po\nRome, Italy"]]),
        ("1,Rome\n2,Oslo\n", "column_1 column_2", [["1", "Rome"], ["2", "Oslo"]]),
        ("name,mail\nAnn Lee,a@x\n\nBob Ray\n", "name mail", [["Ann Lee", "a@x"], ["Bob Ray", None]]),
        ("firm,sales\nShell,10\nBP,20\nTotal,45\n", "firm sales", [["Shell", "10"], ["BP", "20"], ["Total", "45"]]),
        ("firm,sales\nShell,10\nBP,20\nTotal,30\n", "firm sales", [["Shell", "10"], ["BP", "20"]]),
    ],
)
def test_records_are_told_from_what_surrounds_them(loader, text, columns, rows):
    assert loader.read("t.csv", text) == (columns.split(), rows)


@pytest.mark.parametrize(
    "footer", ["Total,,61", ",,60.50", ",Total sales,60.5", "4,Total,60.5", "All figures are provisional,,"]
)
def test_what_is_set_aside_is_reported(loader, footer):
    _, rows = loader.read("t.csv", f"Sales report\n\n{SALES}{footer}\n")
    above, below, blank = loader.state("t.csv").set_aside
    assert len(rows) == 3
    assert (above, blank) == ("Above the header: line 1 ('Sales report').", "Blank: line 2.")
    assert ": line 7" in below
    title, last = loader.state("t.csv").aside_rows
    assert (title.role, title.cells, last.line, ",".join(last.cells)) == (
        "title",
        ("Sales report",),
        7,
        footer.rstrip(","),
    )


def test_doubts_are_noted(loader):
    loader.read("t.csv", "café;n;m\nA;1,5;1\nB;2\n".encode("cp1252"))
    state = loader.state("t.csv")
    assert state.hints_decimal_comma and state.columns[0].source_name == "café"
    assert "Windows-1252" in state.notes[0] and "line 3" in state.notes[1]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("id,city\n1,Rome\n2,Lima,PE\n3,Kyiv\n", "line 3 has 3 fields"),
        ("id,price\n1,2,50\n2,4,75\n", "line 2 has 3 fields"),
        ("id,name,city\n1,Lee, Ann,Rome\n2,Ray, Bob,Oslo\n", "line 2 has 4 fields"),
        (LONG + "601,a,b,c\n" + LONG[15:], "other columns: line 602"),
        ('id,city\n1,"Oslo\n2,"Lima"\n', "quote that opens a field on line 2"),
        ('id,item\n1,"Lamp\n2,TV 27"\n', "further records"),
        (LONG + '601,"Lamp,1\n602,TV 27",2\n', "quote on line 602"),
        ('who,size\nA,"5\nB,6\nC,7"\n', "further records"),
        ("<!DOCTYPE html>\n<p>Bad gateway</p>\n", "web page"),
        (TEXT.encode() + "3,Málaga\n".encode("cp1252"), "line 4 .* mixes encodings"),
        (gzip.compress(LONG.encode())[:-20], "cut short"),
        (b"PK\x03\x04 not text", "workbook"),
        ("a," * 10_001 + "\n", "more than 10,000 columns"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 40 else "",
)
def test_refusals_name_the_file_and_the_cause(loader, content, cause):
    with pytest.raises(SourceError, match=f"bad.csv cannot be loaded: .*{cause}"):
        loader.read("bad.csv", content)


@pytest.mark.parametrize(
    ("content", "settings", "table"),
    [
        ("id,город\n1,Москва\n".encode("cp1251"), {"encoding": "cp1251"}, (["id", "город"], [["1", "Москва"]])),
        ("a:b\n1,5:2\n", {"delimiter": ":"}, (["a", "b"], [["1,5", "2"]])),
        ('a,b\n1,"x\n', {"quote": ""}, (["a", "b"], [["1", '"x']])),
        ("x,y\na,b\n1,2\n3,4\n", {"header_row": 2, "footer_rows": 1}, (["a", "b"], [["1", "2"]])),
        ("a,b\n", {"table": {"t": {"header_row": 0}}}, (["column_1", "column_2"], [["a", "b"]])),
    ],
)
def test_settings_overrule_detection(loader, content, settings, table):
    assert loader.read("t.csv", content, **settings) == table


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp932", "品名,産地\nさくらんぼ,山形県"),
        ("gbk", "城市,说明\n北京,矿泉水和面包"),
        ("cp949", "이름,도시\n김철수,서울"),
        ("cp1250", "miasto,osoba\nŁódź,Błażej Wójcik"),
        ("cp1251", "id,город\n1,Москва"),
        ("cp1252", "item,price\nTea,£5"),
        ("cp850", "name,ort\nJürgen Schäfer,Düsseldorf"),
        ("mac-roman", "nom,plat\nHélène,Crème brûlée"),
        ("cp1252", "nom,ville\nHélène,Sète"),
    ],
)
@pytest.mark.parametrize("plain_lines", [0, 20_000])
def test_encodings_are_found_however_late_they_show(reader, encoding, text, plain_lines):
    header, record = text.split("\n")
    content = f"{'a,b' if plain_lines else header}\n" + "plain text,more plain text\n" * plain_lines + f"{record}\n"
    assert reader.read(content.encode(encoding))[1][-1] == record.split(",")


@pytest.mark.parametrize(
    ("answer", "row"), [("join", ["2", "Lima,PE,x"]), ("columns", ["2", "Lima", "PE", "x"])], ids=["join", "columns"]
)
def test_extra_fields_are_asked_about_and_none_is_lost(reader, answer, row):
    text = "id,city\n1,Rome\n2,Lima,PE,x\n3,Kyiv\n"
    with pytest.raises(QuestionError) as raised:
        reader.read(text)
    [question] = raised.value.questions
    assert reader.read(text, answers={question.id: answer})[1][1] == row


@pytest.mark.parametrize("plain", [3, 2000])
@pytest.mark.parametrize(
    ("line", "cells"),
    [
        ("7,Lee, Ann,Rome,5,", ["7", "Lee, Ann", "Rome", "5", None]),
        ("7,Ann,Rome,1,200,", ["7", "Ann", "Rome", "1,200", None]),
        ("7,Ann,Rome, Italy,5,new", ["7", "Ann", "Rome, Italy", "5", "new"]),
    ],
)
def test_a_field_that_is_cut_at_its_delimiter_stops_the_load_and_can_be_mended(loader, plain, line, cells):
    others = "8,Bo,Oslo,4,\n" * plain
    loader.write("t.csv", f"id,name,city,price,note\n{others}{line}\n{others}")
    with pytest.raises(QuestionError, match=f"line {plain + 2} ") as raised:
        loader.load("t.csv")
    [question] = raised.value.questions
    loader.answer(question.id, question.choices[0].name)
    loader.load("t.csv")
    assert loader.rows("t.csv")[0] == tuple(cells)


def test_a_load_that_stops_keeps_its_question(loader):
    with pytest.raises(QuestionError, match="cannot be loaded") as raised:
        loader.read("t.csv", "id,city\n1,Rome\n2,Lima,PE\n3,Kyiv\n", exclude_columns=["city"])
    assert "Lima" not in repr((raised.value, raised.value.questions))


def test_row_names_as_r_writes_them_are_asked_about(reader):
    text = '"len","kind"\n"1",5.1,"a"\n"2",4.9,"b"\n'
    with pytest.raises(QuestionError):
        reader.read(text)
    assert reader.read(text, answers={"extra_fields": "first"})[0].headers == ("", "len", "kind")


def test_sizes_past_the_limits_are_refused(loader, monkeypatch):
    monkeypatch.setattr(limits, "MAX_RECORD_SIZE", 1000)
    monkeypatch.setattr(limits, "ALWAYS_UNPACKED", 1000)
    with pytest.raises(SourceError, match="record on line 2 is longer"):
        loader.read("t.csv", 'a,b\n1,"' + "x\n" * 1000)
    with pytest.raises(SourceError, match="unpacks to more than"):
        loader.read("t.csv.gz", gzip.compress(b"a,b\n" * 1_000_000))


@pytest.mark.parametrize(
    "content",
    [LONG, LONG + "\n\n", f"Report\n\n{LONG}".encode("cp1252"), LONG.replace("name", '"na\r\nme"', 1)],
    ids=["plain", "blank end", "titled cp1252", "header of two lines"],
)
def test_a_regular_file_is_not_read_row_by_row(loader, monkeypatch, content):
    monkeypatch.delattr(delimited, "read_grid")
    loader.write("g1.csv", "other\n")
    assert loader.read("g[1].csv", content)[1] == MANY


@pytest.mark.parametrize(
    ("line", "report"),
    [
        ("", "Blank: line 502."),
        ("id,name,amount", "The header again: line 502 ('id, name, amount')."),
        (",,", "Blank: line 502."),
        ("501,é 501,501.5\r", None),
    ],
)
def test_a_late_irregular_line_is_accounted_for(loader, line, report):
    text = LONG.replace("501,é 501,501.5", line + ("\n501,é 501,501.5" if report else ""))
    assert loader.read("t.csv", text)[1] == MANY
    assert loader.state("t.csv").set_aside == ((report,) if report else ())


@pytest.mark.parametrize(("field", "value"), [('"x" "y"', 'x" "y'), ('  "x"', "x")])
@pytest.mark.parametrize("title", ["", "Report\n\n"])
def test_loose_quotes_are_read_alike_in_a_long_file(loader, title, field, value):
    assert loader.read("t.csv", title + LONG.replace("é 501", field))[1][500] == ["501", value, "501.5"]


def test_paired_quotes_that_may_hide_records_are_noted(loader):
    loader.read("t.csv", "a,b\n" + "x,y\n" * 500 + 'A,"u\nB,v"\nx,y\n')
    [found] = loader.state("t.csv").notes
    assert "may be records" in found


def test_a_closing_balance_is_no_record(loader):
    statement = "day,text,amount\n" + "2024-01-02,Rent,5\n" * 3 + "\nClosing balance,,111.5\n"
    assert loader.read("t.csv", statement)[1] == [["2024-01-02", "Rent", "5"]] * 3


def test_a_total_under_a_long_file_is_set_aside(loader):
    assert loader.read("t.csv", LONG + "Total,,180600\n")[1] == MANY


@pytest.mark.parametrize("seed", range(16))
def test_what_a_csv_writer_wrote_comes_back(loader, seed):
    chance = random.Random(seed)
    pieces = ["a", "é", "€", " ", '"', ",", ";", "|", "\t", "\n", "\r\n", "#", "\\", "'", "007", "NULL", "1.5"]
    width = chance.randint(2, 6)
    rows = [
        [f"r{index}", *("".join(chance.choices(pieces, k=chance.randint(0, 4))) for _ in range(width - 1))]
        for index in range(chance.choice([1, 20, 500]))
    ]
    text = io.StringIO()
    quoting, ending = chance.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]), chance.choice(["\n", "\r\n"])
    writer = csv.writer(text, delimiter=chance.choice(",;|\t"), quoting=quoting, lineterminator=ending)
    writer.writerows([[f"h{index}" for index in range(width)], *rows])
    content = text.getvalue().encode(chance.choice(["utf-8", "utf-8-sig", "utf-16"]))
    assert loader.read("t.csv", content)[1] == [[cell or None for cell in row] for row in rows]


WIDE = "place,kind,people\nLima,city,10\nQuito,city,3\nCusco,town,1\n"


@pytest.mark.parametrize(
    "notes",
    [
        "Note: people who moved are counted twice so,,\n the total is too high.,,\n",
        '\nFootnotes:\n1,"Estimates are based on the census."\n\n"How to cite: the office"\nhttps://example.org/t\n',
        "---\nDataset: Places by size\nGroup By: Place\n---\n",
    ],
)
def test_a_block_of_notes_is_set_aside_whole(loader, notes):
    assert [row[0] for row in loader.read("t.csv", WIDE + notes)[1]] == ["Lima", "Quito", "Cusco"]


def test_where_records_may_be_one_cell_a_note_does_not_take_those_after_it(loader):
    assert loader.read("t.csv", WIDE + "La Paz,,\nNote: new places,,\nEl Alto,,\n")[1][-1][0] == "El Alto"


def test_tags_under_the_header_are_set_aside(loader):
    assert len(loader.read("t.csv", WIDE.replace("\n", "\n#loc+name,,#population +f\n", 1))[1]) == 3
    assert len(loader.read("colours.csv", "fill,line\n#ffaa00,#aabbcc\n#eeeeee,#abcdef\n")[1]) == 2


def test_a_first_line_with_a_code_like_those_below_is_a_record(loader):
    assert len(loader.read("t.csv", "".join(f"AB{i}001,{i}5,{i}.5\n" for i in range(5)))[1]) == 5


def test_a_long_file_under_two_rows_of_names_is_not_read_row_by_row(loader, monkeypatch):
    monkeypatch.delattr(delimited, "read_grid")
    text = LONG.replace("id,name,amount", "id,sale,\n,name,amount")
    assert loader.read("t.csv", text) == (["id", "sale_name", "sale_amount"], MANY)
