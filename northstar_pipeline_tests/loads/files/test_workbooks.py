import io
import struct
import zipfile
from datetime import date, datetime, time, timedelta

import openpyxl
import pytest
import xlsxwriter
import xlwt

from northstar_pipeline.loads import limits
from northstar_pipeline.loads.files import workbook
from northstar_pipeline.model.errors import QuestionError, SourceError

ROWS = [["id"], [1], [2]]


def xlsx(**sheets):
    """Each sheet is a list of rows, or values by cell."""
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, content in sheets.items():
        sheet = book.create_sheet(name)
        if isinstance(content, dict):
            for cell, value in content.items():
                sheet[cell] = value
        else:
            for row in content:
                sheet.append(row)
    book.save(saved := io.BytesIO())
    return saved.getvalue()


def test_cells_keep_their_values(loader):
    rows = [
        ["Report"],
        [],
        ["n", "at", "day", "other", 2024],
        [0.123456789012345, datetime(2024, 3, 1, 9, 30), date(2024, 3, 1), time(8, 5), "007"],
        [1e-9, datetime(2024, 3, 2), date(1950, 1, 2), timedelta(hours=26), True],
        [1234567890123456, None, None, "#DIV/0!", 1e20],
    ]
    assert loader.read("t.xlsx", xlsx(A=rows)) == (
        ["n", "at", "day", "other", "_2024"],
        [
            ["0.123456789012345", "2024-03-01 09:30:00", "2024-03-01", "08:05:00", "007"],
            ["0.000000001", "2024-03-02 00:00:00", "1950-01-02", "26:00:00", "true"],
            ["1234567890123456", None, None, "#DIV/0!", "100000000000000000000"],
        ],
    )


def test_a_table_away_from_the_corner_keeps_the_sheets_row_numbers(loader):
    cells = {"C3": "x", "D3": "y", "C4": "a", "D4": "b", "C5": 1, "D5": "#N/A", "C6": 2, "D6": "=C6*2"}
    assert loader.read("t.xlsx", xlsx(A=cells), header_row=4) == (["a", "b"], [["1", "#N/A"], ["2", None]])
    assert "(D6) have no saved result" in loader.state("t.xlsx").notes[0]


def test_a_formula_with_no_result_among_numbers_stops_the_load(loader):
    loader.write("t.xlsx", xlsx(A=[["item", "price"], ["pen", 4], ["ink", "=B2*2"], ["pad", 7]]))
    with pytest.raises(QuestionError, match=r"no saved result \(B3\), so a sum would be short"):
        loader.load("t.xlsx")
    loader.answer("formulas", "empty")
    loader.load("t.xlsx")
    assert loader.table("t.xlsx")[1] == [["pen", "4"], ["ink", None], ["pad", "7"]]


@pytest.mark.parametrize("label", ["Total", "Sum", None])
def test_a_total_or_a_whole_column_of_formulas_with_no_result_stops_nothing(loader, label):
    rows = [[f"item {n}", n * n, f"=B{n}*2"] for n in range(2, 6)]
    _, loaded = loader.read("t.xlsx", xlsx(A=[["item", "price", "double"], *rows, [label, "=SUM(B2:B5)"]]))
    assert sum(int(price or 0) for _, price, _ in loaded) == 54


def test_xls(loader):
    book = xlwt.Workbook()
    sheet = book.add_sheet("A")
    sheet.write(0, 0, "n")
    sheet.write(1, 0, 1 / 3)
    book.save(saved := io.BytesIO())
    assert loader.read("t.xls", saved.getvalue()) == (["n"], [["0.3333333333333333"]])


def test_each_filled_sheet_is_a_table_unless_one_is_chosen(loader):
    loader.write("Book.xlsx", xlsx(North=ROWS, Empty=[], South=[["b"], ["x"]]))
    assert loader.tables() == {"Book.xlsx::North": "book_north", "Book.xlsx::South": "book_south"}
    loader.configure(sheet="south")
    assert loader.tables() == {"Book.xlsx": "book"}
    loader.load("Book.xlsx")
    assert loader.table("Book.xlsx") == (["b"], [["x"]])


def test_a_chosen_sheet_may_be_empty(loader):
    loader.read("t.xlsx", xlsx(Full=[["id"], [1]], Empty=[]), sheet="Empty")
    assert loader.datasets["t.xlsx"].rows == 0


def test_a_lone_sheet_keeps_its_key(loader):
    loader.read("b.xlsx", xlsx(May=ROWS))
    loader.write("b.xlsx", xlsx(June=ROWS))
    assert list(loader.tables()) == ["b.xlsx"] and loader.load("b.xlsx")
    loader.write("b.xlsx", xlsx(Notes=[["x"], ["y"]], June=[*ROWS, [3]]))
    assert list(loader.tables()) == ["b.xlsx", "b.xlsx::Notes"] and loader.load("b.xlsx")
    assert loader.table("b.xlsx") == (["id"], [["1"], ["2"], ["3"]])


def test_an_unchanged_workbook_is_listed_without_being_opened(loader, monkeypatch):
    loader.write("b.xlsx", xlsx(A=ROWS, B=ROWS))
    loader.load("b.xlsx::A")
    monkeypatch.delattr(workbook, "filled_sheets")
    assert list(loader.tables()) == ["b.xlsx::A", "b.xlsx::B"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"<html><table>", "not a readable workbook"),
        (xlsx(A=ROWS)[:900], "not a readable workbook"),
        (xlsx(A={"A1": "a", "CP1048576": 1}), "CP1048576.*stray cell"),
    ],
    ids=["html", "cut short", "far cell"],
)
def test_an_unreadable_workbook_is_listed_and_fails_with_the_cause(loader, content, cause):
    loader.write("b.xlsx", content)
    assert list(loader.tables()) == ["b.xlsx"]
    with pytest.raises(SourceError, match=f"b.xlsx cannot be loaded: .*{cause}"):
        loader.load("b.xlsx")


@pytest.mark.parametrize("content", ["id\tcity\n1\tRome\n".encode("utf-16"), "id;city\n1;Rome\n"], ids=["tabs", "csv"])
def test_delimited_text_under_a_workbook_extension_loads(loader, content):
    assert loader.read("t.xls", content) == (["id", "city"], [["1", "Rome"]])


def test_a_merged_label_holds_for_each_row_and_a_merged_number_counts_once(loader):
    book = openpyxl.load_workbook(io.BytesIO(xlsx(A=[["id", "region", "n"], [1, "North", 7], [2, None, None]])))
    book.active.merge_cells("B2:B3")
    book.active.merge_cells("C2:C3")
    book.save(loader.data / "t.xlsx")
    loader.load("t.xlsx")
    assert loader.table("t.xlsx")[1] == [["1", "North", "7"], ["2", "North", None]]
    assert "merged across rows (2 to 3)" in loader.state("t.xlsx").notes[0]


def test_a_superscript_stays_apart_from_its_number(loader):
    old = xlwt.Workbook()
    sheet = old.add_sheet("A")
    sheet.write_rich_text(0, 0, ["Year", ("1", xlwt.easyfont("escapement superscript"))])
    sheet.write_rich_text(1, 0, ["2001", ("3", xlwt.easyfont("escapement superscript"))])
    old.save(loader.data / "t.xls")
    with xlsxwriter.Workbook(loader.data / "t.xlsx") as new:
        sheet, raised = new.add_worksheet(), new.add_format({"font_script": 1})
        sheet.write_rich_string(0, 0, "Year", raised, "1")
        sheet.write_rich_string(1, 0, "2001", raised, "3")
    for name in ("t.xls", "t.xlsx"):
        loader.load(name)
        assert loader.table(name) == (["year1"], [["2001³"]])


def test_tables_stacked_in_a_sheet_each_load(loader):
    rows = [["item", "n"], ["pen", 1], ["ink", 4], [], ["Staff"], ["name", "city", "age"], ["Ann", "Rome", 30]]
    loader.write("b.xlsx", xlsx(A=rows, B=ROWS))
    assert list(loader.tables().values()) == ["b_a", "b_a_table_2", "b_b"]
    loader.load("b.xlsx::A")
    loader.load("b.xlsx::A::#2")
    assert loader.table("b.xlsx::A") == (["item", "n"], [["pen", "1"], ["ink", "4"]])
    assert loader.table("b.xlsx::A::#2") == (["name", "city", "age"], [["Ann", "Rome", "30"]])


def test_a_far_cell_that_only_has_a_format_is_no_stray_cell(loader):
    with xlsxwriter.Workbook(loader.data / "t.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column("A1", ["id", 1, 2])
        sheet.write_blank("CP1048576", None, book.add_format({"bold": True}))
    loader.load("t.xlsx")
    assert loader.table("t.xlsx") == (["id"], [["1"], ["2"]])


def test_a_long_sheet_is_listed_unopened_unless_it_may_be_blank(loader, monkeypatch):
    monkeypatch.setattr(limits, "MIB", 4096)
    monkeypatch.setattr(workbook, "LONG_SHEET_ROWS", 10)
    loader.write("t.xlsx", xlsx(A=[[number] for number in range(500)], B=[[" "]] * 500, C=[["same"]] * 500))
    assert workbook.sheet_heights(loader.data / "t.xlsx") == {"A": 11, "C": 500}


def test_a_stray_cell_in_an_open_document_is_refused_unread(loader):
    cell = '<table:table-cell office:value-type="string"><text:p>x</text:p></table:table-cell>'
    rows = (
        f'<table:table table:name="A"><table:table-row>{cell}</table:table-row>'
        '<table:table-row table:number-rows-repeated="1000000"><table:table-cell/></table:table-row>'
        f'<table:table-row><table:table-cell table:number-columns-repeated="90"/>{cell}</table:table-row></table:table>'
    )
    with zipfile.ZipFile(loader.data / "t.ods", "w") as archive:
        archive.writestr("content.xml", rows)
    with pytest.raises(SourceError, match=r"1,000,002 rows and 91 columns.*stray cell"):
        loader.load("t.ods")


def test_a_stray_cell_in_a_binary_workbook_is_refused_unread(loader):
    span = b"\x94\x01\x10" + struct.pack("<4I", 0, 1_048_575, 0, 93)
    cells = (struct.pack("<BBIBB3I", 0, 4, row, 2, 12, column, 0, 6) for row, column in ((0, 0), (1_048_575, 93)))
    with zipfile.ZipFile(loader.data / "t.xlsb", "w") as archive:
        archive.writestr("xl/worksheets/sheet1.bin", span + b"".join(cells))
    with pytest.raises(SourceError, match=r"1,048,576 rows and 94 columns with 2 filled.*stray cell"):
        loader.load("t.xlsb")


def test_codes_keep_the_zeros_of_their_format_and_columns_their_types(loader):
    rows = [["zip", "rate", "typed"], [2134, 1.125, 2.5], [10001, 2.125, "1,234"], ["007", 3, 4]]
    book = openpyxl.load_workbook(io.BytesIO(xlsx(A=rows)))
    for cell in book.active["A"]:
        cell.number_format = "00000"
    book.save(loader.data / "t.xlsx")
    loader.load("t.xlsx")
    assert [row[0] for row in loader.table("t.xlsx")[1]] == ["02134", "10001", "007"]
    assert [column.declared_type for column in loader.state("t.xlsx").columns[1:]] == ["number", "number or text"]


def test_a_merged_header_early_dates_long_codes_and_hidden_rows(loader):
    rows = [["zip", "Stay", None], [None, "from", "to"], [21341234, date(1850, 3, 4), datetime(1899, 1, 1, 6, 30)]]
    book = openpyxl.load_workbook(io.BytesIO(xlsx(A=[*rows, [100011234, date(2020, 1, 1), date(2020, 1, 2)]])))
    book.active.merge_cells("A1:A2")
    book.active["A3"].number_format = "00000\\-0000"
    book.active.row_dimensions[4].hidden = True
    book.save(saved := io.BytesIO())
    assert loader.read("t.xlsx", saved.getvalue()) == (
        ["zip", "stay_from", "stay_to"],
        [["021341234", "1850-03-04", "1899-01-01 06:30:00"], ["100011234", "2020-01-01", "2020-01-02 00:00:00"]],
    )
    assert loader.state("t.xlsx").notes == ("1 of its rows (4) are hidden or filtered out, and were read too.",)


def test_sheets_made_one_table_keep_their_types_and_a_copy_is_noted(loader):
    content = xlsx(A=[["rate", "kind"], [1.125, "x"]])
    loader.write("a.xlsx", content)
    loader.write("a (1).xlsx", content)
    loader.configure(table={"all": {"files": "*.xlsx"}})
    loader.load("::all")
    assert [column.declared_type for column in loader.state("::all").columns] == ["number", "text"]
    assert "same content" in loader.state("::all").notes[0]
