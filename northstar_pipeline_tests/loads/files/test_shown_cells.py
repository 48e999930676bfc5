"""Every workbook format gives a raised digit and a code's zeros as its cell shows them."""

import struct
import zipfile

import openpyxl
import pytest
import xlwt
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont


def write_zip(path, members):
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)


def write_ods(path):
    def row(*cells, repeats=1):
        content = "<table:table-cell/>" + "".join(cells)
        return f'<table:table-row table:number-rows-repeated="{repeats}">{content}</table:table-row>'

    def text(content):
        return f'<table:table-cell office:value-type="string"><text:p>{content}</text:p></table:table-cell>'

    def number(value, shown):
        typed = f'office:value-type="float" office:value="{value}"'
        return f"<table:table-cell {typed}><text:p>{shown}</text:p></table:table-cell>"

    def span(style, content):
        return f'<text:span text:style-name="{style}">{content}</text:span>'

    spaces = " ".join(
        f'xmlns:{part}="urn:oasis:names:tc:opendocument:xmlns:{part}:1.0"'
        for part in ("office", "style", "table", "text")
    )
    styles = "".join(
        f'<style:style style:name="{name}"><style:text-properties style:text-position="{position}"/></style:style>'
        for name, position in (("Up", "33% 58%"), ("Level", "0% 100%"))
    )
    rows = (
        row(repeats=2)
        + row(text("Year" + span("Up", 1)), text("zip"))
        + row(text("2001" + span("Up", 3)), number(2134, "02134"), repeats=2)
        + row(text("20" + span("Level", "02")), number(10001, "10001"))
    )
    content = (
        f"<office:document-content {spaces}><office:automatic-styles>{styles}</office:automatic-styles><office:body>"
        f'<office:spreadsheet><table:table table:name="Empty">{row()}</table:table>'
        f'<table:table table:name="A">{rows}</table:table></office:spreadsheet></office:body></office:document-content>'
    )
    mimetype = "application/vnd.oasis.opendocument.spreadsheet"
    write_zip(path, {"mimetype": mimetype, "META-INF/manifest.xml": "<manifest/>", "content.xml": content})


def write_xlsb(path):
    def record(kind, *parts):
        data = b"".join(struct.pack("<I", part) if isinstance(part, int) else part for part in parts)
        return bytes([kind] if kind < 128 else [kind & 127 | 128, kind >> 7]) + bytes([len(data)]) + data

    def wide(text):
        return struct.pack("<I", len(text)) + text.encode("utf-16-le")

    def style(format_):
        return record(47, struct.pack("<HH12x", 0, format_))

    strings = [
        *(record(19, b"\1", wide(text), 1, struct.pack("<HH", 4, 1)) for text in ("Year1", "20013")),
        *(record(19, b"\0", wide(text)) for text in ("zip", "2002")),
    ]
    rows = [
        record(7, 1, 0, 0) + record(7, 2, 0, 2),
        record(7, 1, 0, 1) + record(2, 2, 1, 2134 << 2 | 2),
        record(7, 1, 0, 1) + record(2, 2, 1, struct.pack("<d", 2134)[4:]),
        record(7, 1, 0, 3) + record(5, 2, 1, struct.pack("<d", 10001)),
    ]
    cells = b"".join(record(0, line, bytes(13)) + row for line, row in enumerate(rows, 2))
    fonts = b"".join(record(43, struct.pack("<4H", 220, 0, 400, script)) for script in (0, 1))
    members = {
        "xl/workbook.bin": record(156, 0, 1, wide("r1"), wide("A")) + record(144) + record(132),
        "xl/_rels/workbook.bin.rels": (
            '<Relationships><Relationship Id="r1" Target="worksheets/sheet1.bin"/></Relationships>'
        ),
        "xl/styles.bin": record(615, 1)
        + record(44, struct.pack("<H", 164), wide("00000"))
        + fonts
        + style(0)
        + record(617, 2)
        + style(0)
        + style(164),
        "xl/sharedStrings.bin": record(159, 4, 4) + b"".join(strings),
        "xl/worksheets/sheet1.bin": record(148, 2, 5, 1, 2) + record(145) + cells + record(146),
    }
    write_zip(path, members)


def write_xls(path):
    book, raised = xlwt.Workbook(), xlwt.easyfont("escapement superscript")
    sheet, code = book.add_sheet("A"), xlwt.easyxf(num_format_str="00000")
    sheet.write_rich_text(2, 1, ["Year", ("1", raised)])
    sheet.write(2, 2, "zip")
    for line in (3, 4):
        sheet.write_rich_text(line, 1, ["2001", ("3", raised)])
        sheet.write(line, 2, 2134, code)
    sheet.write(5, 1, "2002")
    sheet.write(5, 2, 10001, code)
    book.save(path)


def test_a_date_before_1900_in_an_old_workbook_is_that_date(loader):
    book = xlwt.Workbook()
    sheet, day = book.add_sheet("A"), xlwt.easyxf(num_format_str="dd/mm/yyyy")
    for line, row in enumerate([("name", "born"), ("Ada", -30701), ("Bo", 45356)]):
        sheet.write(line, 0, row[0])
        sheet.write(line, 1, row[1], day)
    book.save(loader.data / "t.xls")
    loader.load("t.xls")
    assert loader.rows("t.xls") == [("Ada", "1815-12-10"), ("Bo", "2024-03-05")]


def write_xlsx(path):
    """openpyxl writes rich text into the sheet, and not among the shared strings."""
    book, raised = openpyxl.Workbook(), InlineFont(vertAlign="superscript")
    year = CellRichText("2001", TextBlock(raised, "3"))
    for row in ([CellRichText("Year", TextBlock(raised, "1")), "zip"], [year, 2134], [year, 2134], ["2002", 10001]):
        book.active.append(row)
    for cell in book.active["B"]:
        cell.number_format = "00000"
    book.save(path)


@pytest.mark.parametrize("write", [write_ods, write_xlsb, write_xls, write_xlsx])
def test_a_raised_digit_stays_apart_and_a_code_keeps_its_zeros(loader, write):
    name = write.__name__.replace("write_", "t.")
    write(loader.data / name)
    loader.load(name)
    assert loader.table(name) == (["year1", "zip"], [["2001³", "02134"], ["2001³", "02134"], ["2002", "10001"]])
    assert not loader.state(name).notes
