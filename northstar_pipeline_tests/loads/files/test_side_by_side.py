"""Tables that stand side by side each load, and a spacer column parts no table."""

import openpyxl
import pytest

OFFICES = "Region,Sales,,Office,People\nNorth,120,,Leeds,12\nSouth,340,,York,7\n"
REGIONS, TOWNS = [["North", "120"], ["South", "340"]], [["Leeds", "12"], ["York", "7"]]


def tables(loader):
    keys = list(loader.tables())
    for key in keys:
        loader.load(key)
    return [loader.table(key)[1] for key in keys]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (OFFICES + "Total,460,,Bath,4\n,,,Total,23\n", [REGIONS, [*TOWNS, ["Bath", "4"]]]),
        (OFFICES + "East,95\n", [[*REGIONS, ["East", "95"]], TOWNS]),
        (f"Sales,,,Staff,\n\n{OFFICES}Total,460,,Total,19\n\nSource: us\n", [REGIONS, TOWNS]),
        ("Region,Sales,,,\nNorth,120,,Office,People\nSouth,340,,Leeds,12\n,,,York,7\n", [REGIONS, TOWNS]),
        (
            "Town,N,,,Town,N,,Town,N\nNorth,120,,,Leeds,12,,Ash,1\nSouth,340,,,York,7,,Elm,5\n",
            [REGIONS, TOWNS, [["Ash", "1"], ["Elm", "5"]]],
        ),
        (
            OFFICES + "Total,460,,Total,19\n\nitem,a,b,c,d\npen,1,7,3,9\nink,5,2,8,4\n",
            [REGIONS, TOWNS, [["pen", *"1739"], ["ink", *"5284"]]],
        ),
    ],
    ids=["totals", "shorter", "titled", "lower", "three", "above a wide one"],
)
def test_each_table_loads(loader, text, expected):
    loader.write("t.csv", text)
    assert tables(loader) == expected


@pytest.mark.parametrize(
    "text",
    [
        "Region,Yes,,No,Blank\nNorth,120,,31,2\nSouth,340,,77,5\nEast,95,,,\n",
        "Region,2023,,Region,2024\nNorth,120,,North,2\nSouth,340,,South,5\nEast,95,,East,9\n",
        "Order,Amount,,Paid on,Paid\nA1,120,,2024-01-05,120\nA2,340,,2024-01-09,340\nA3,95,,,\n",
        "Order,Amount,,State,Fee\nA1,120,,open,2\nA2,340,,open,5\nA3,95,,,\n",
    ],
)
def test_a_spacer_parts_no_table(loader, text):
    loader.write("t.csv", text)
    assert list(map(len, tables(loader))) == [3]


def test_tables_of_one_height_are_asked_about(loader):
    loader.write("t.csv", OFFICES)
    assert len(tables(loader)) == 1
    [question] = loader.state("t.csv").questions
    loader.answer(question.id, "separate")
    assert tables(loader) == [REGIONS, TOWNS]


def test_tables_stay_apart_when_they_reach_one_height(loader):
    loader.write("t.csv", OFFICES + "East,95\n")
    tables(loader)
    loader.write("t.csv", OFFICES)
    assert tables(loader) == [REGIONS, TOWNS]


def test_each_table_of_a_sheet_has_its_own_types_and_merged_labels(loader):
    book = openpyxl.Workbook()
    for row in (["Day", "Sales", None, "Office", "Team", "People"], ["Mon", 5, None, "Leeds", "a", 12]):
        book.active.append(row)
    for row in (["Tue", 9, None, "York", "b", 7], [None] * 3 + ["Hull", None, 31]):
        book.active.append(row)
    book.active.merge_cells("E3:E4")
    book.save(loader.data / "t.xlsx")
    left, right = tables(loader)
    assert (left, right[-1]) == ([["Mon", "5"], ["Tue", "9"]], ["Hull", "b", "31"])
    assert [column.declared_type for column in loader.state("t.xlsx::#2").columns] == ["text", "text", "number"]
