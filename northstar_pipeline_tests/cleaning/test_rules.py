from dataclasses import replace
from datetime import UTC, date, datetime
from decimal import Decimal as D

import duckdb
import pytest
from pydantic import TypeAdapter

from northstar_pipeline.cleaning import rules
from northstar_pipeline.cleaning.types import common_type
from northstar_pipeline.lake.connection import LakeConnection
from northstar_pipeline.model.cleaning import Cleaning
from northstar_pipeline.queries.parsing import called_name, parse
from northstar_pipeline_tests.docs.pages import DOCS
from northstar_pipeline_tests.support.cleaning import Cleaner

SAME = object()
MARCH = [date(2024, 3, 5), date(2024, 8, 21)]

# The key is the column's name, which some rules read.
CASES = {
    "whole": (["12", "-7", "0"], [12, -7, 0]),
    "thousands": (["6,718", "12"], [6718, 12]),
    "european": (["1.234,50", "7,25", "-12.000,00"], [D("1234.5"), D("7.25"), -12000]),
    "french": (["1\u202f234,5", "12\u00a0000 €", "−3,25 €"], [D("1234.5"), 12000, D("-3.25")]),
    "swiss": (["CHF 1'234.50", "CHF -7.05"], [D("1234.5"), D("-7.05")]),
    "indian": (["12,34,567.50", "1,000"], [D("1234567.5"), 1000]),
    "reais": (["R$ 1.234,56", "-R$ 0,10"], [D("1234.56"), D("-0.1")]),
    "accounting": (["$1,200.00", "($45.10)", " $3.00 ", "$(2.00)"], [1200, D("-45.1"), 3, -2]),
    "dashed": ([" $1,200.00 ", " $-   ", "$ -", "-"], [1200, 0, 0, None]),
    "dashed_euros": (["1.200,50 €", "-   €"], [D("1200.5"), 0]),
    "dashed_other": (["$5", "€ -"], SAME),
    "ledger": (["1.200,00-", "5,10"], [-1200, D("5.1")]),
    "share": (["42.1%", "-3 %", "0"], [D("42.1"), -3, 0]),
    "exponents": (["1e3", "2.5E-2", "7"], [1000, D("0.025"), 7]),
    "tiny": (["1.5e-80", "2e60"], [1.5e-80, 2e60]),
    "fractions": ([".5", "-.25", "+3", "-"], [D("0.5"), D("-0.25"), 3, None]),
    "long_decimal": (["12345678901234567.89", "0.10"], [D("12345678901234567.89"), D("0.1")]),
    "gdp": (["21433226000000000", "5"], [21433226000000000, 5]),
    "markers": (["12", "N/A", "-", "S/D", "", "k.A.", "NA", "n.d.", "Não informado"], [12, *[None] * 8]),
    "currencies": (["$5", "€6"], SAME),
    "units": (["5 kg", "6"], SAME),
    "some_percent": (["0.05", "0.09%"], SAME),
    "censored": (["<5", *["7"] * 150], SAME),
    "weight": (["6.9 kg", "13kg", "-1,200.5 kg"], [D("6.9"), 13, D("-1200.5")]),
    "two_units": (["6.9 kg", "500 g"], SAME),
    "dinars": (["TND 12,500.250", "7.125 TND"], [D("12500.25"), D("7.125")]),
    "fils": (["KWD 7.125", "KWD 980.000"], [D("7.125"), 980]),
    "chilean": (["CLP 12.990", "CLP 500"], [12990, 500]),
    "charts": (["TOP 10", "TOP 40"], SAME),
    "balance": (["1,250.00 CR", "310.75 DR", "0.00"], [1250, D("-310.75"), 0]),
    "card_charges": (["12.50", "3.25CR"], [D("12.5"), D("-3.25")]),
    "no_side": (["12.50", "3.25 CR", "1.00 DR"], SAME),
    "followers": (["1.2K", "3M", "950", "-2.25k"], [1200, 3000000, 950, -2250]),
    "raised": (["$1.5bn", "$20m", "$3.5 million"], [1500000000, 20000000, 3500000]),
    "screens": (["4K", "8K"], SAME),
    "wide": (["１２３", "１，２００．５", "7", "－"], [123, D("1200.5"), 7, None]),
    "triangles": (["△ 1.5", "2.5", "▲3"], [D("-1.5"), D("2.5"), -3]),
    "year": (["2000", "2001³", "2012⁴, ⁵", "2020 [note 3]", "2021 (p)"], [2000, 2001, 2012, 2020, 2021]),
    "eurostat": (["12.5 p", "7 bd", ": c", ":", "3.25 "], [D("12.5"), 7, None, None, D("3.25")]),
    "statcan": (["1,234.5E", "12.5r", "7", "F", "x", ".."], [D("1234.5"), D("12.5"), 7, None, None, None]),
    "marked_before": (["1,204.5", "* 9,900", "r 1299", "p 17.5"], [D("1204.5"), 9900, 1299, D("17.5")]),
    "pages": (["p 12", "p 7", "31"], SAME),
    "starred": (["0.45***", "12%"], SAME),
    "offices": (["1 200*", "[low]", "(NA)", "np", "\\N", "Inf", "5 1)"], [1200, *[None] * 5, 5]),
    "withheld": (["..", ".."], [None, None]),
    "chromosome": (["1", "22", "X"], SAME),
    "rooms": (["101", "102", "C"], SAME),
    "houses": (["12", "12 b", "14 c"], SAME),
    "pence": (["1.20", "50p"], SAME),
    "powers": (["10³", "10⁶", "5"], SAME),
    "caps": (["12 (3)", "7"], SAME),
    "states": (
        ["Wales [note 2]", "Wales", "Ohio²", "Utah", "Spain*", "Iowa"],
        ["Wales", "Wales", "Ohio", "Utah", "Spain", "Iowa"],
    ),
    "sections": (["Part (a)", "Part (b)", "Intro", "End"], SAME),
    "grades": (["A*", "A", "B", "km²"], SAME),
    "diagnoses": (["250,401", "414,428"], SAME),
    "thai": (["25/03/2567", "29/02/2567"], [date(2024, 3, 25), date(2024, 2, 29)]),
    "never": (["2499-12-31", "2024-03-05"], [date(2499, 12, 31), MARCH[0]]),
    "japanese": (["2024年3月5日", "２０２４／０８／２１"], MARCH),
    "some_serials": (["45356", "21/08/2024"], MARCH),
    "day": (["45356", "45525"], MARCH),
    "paid_date": (["45356", "45525"], MARCH),
    "days_to_date": (["45356", "45525"], [45356, 45525]),
    "swapped_date": (["45356"] * 5 + ["21/08/2024"], SAME),
    "not_numbers": (["0x1F", "1_000"], SAME),
    "footnotes": (["(1)", "(2)"], SAME),
    "noted": (["(1)", "2.5"], SAME),
    "summits": (["COP21", "COP22"], SAME),
    "accountnumber": (["123456789", "987654321"], SAME),
    "spans": (["May 10-12", "June 1-15"], SAME),
    "year_first": (["98/03/15", "99/12/01"], [date(1998, 3, 15), date(1999, 12, 1)]),
    "parts": (["2E10", "12"], SAME),
    "addresses": (["192.168.100.200", "10.0.0.1"], SAME),
    "zeros": (["02134", "90210"], SAME),
    "zip": (["90210", "10001"], SAME),
    "billingpostalcode": (["90210", "1000"], SAME),
    "telefono": (["612345678", "913456789"], SAME),
    "contact": (["+4915112345678", "+33612345678"], SAME),
    "iccid": (["89014103211118510720", "89014103211118510721"], SAME),
    "card": (["4111111111111111", "5500005555555559"], SAME),
    "area_code": (["212", "415"], SAME),
    "version": (["1.10", "1.1"], SAME),
    "icd_code": (["250.10", "250.1"], SAME),
    "lipid": (["1.10", "1.1"], [D("1.1"), D("1.1")]),
    "phone2": (["2125551234", "3125551234"], SAME),
    "zipcodes": (["90210", "10001"], SAME),
    "codmunicipio": (["3550308", "3304557"], SAME),
    "kreiskennziffer": (["11000", "12051"], SAME),
    "coders": (["12", "15"], [12, 15]),
    "total_assets": (["12345678901", "22345678901"], [12345678901, 22345678901]),
    "won": (["KRW 1,200,000", "suppressed", "****"], [1200000, None, None]),
    "tickets": (["PHP5000", "PHP5001"], SAME),
    "order_id": (["1001", "1002"], [1001, 1002]),
    "ticket_id": (["pending", *map(str, range(1, 151))], SAME),
    "department": (["2A", *["13"] * 150], SAME),
    "country": (["NA", "DE", "FR"], SAME),
    "market": (["NA", "EMEA", "APAC"], SAME),
    "city": (["NA", "Lima", "N/A", "NULL", "-"], [None, "Lima", None, None, "-"]),
    "surname": (["Null", "Nan", "None", "Smith"], SAME),
    "last_name": (["NULL", "SMITH"], SAME),
    "padded": ([" Ana ", "Luis\u00a0", "  "], ["Ana", "Luis", None]),
    "tabbed": (["\tAna\r\n", "two\nlines "], ["Ana", "two\nlines"]),
    "letter_case": (["lima", "LIMA"], SAME),
    "answer": (["Yes", "no", "Y", "n/a"], [True, False, True, None]),
    "resposta": (["Sim", "NÃO"], [True, False]),
    "region": (["N", "S"], SAME),
    "fl_ativo": (["N", "S"], [False, True]),
    "language": (["ja", "no"], SAME),
    "armed": (["Yes", "No", "Unknown"], SAME),
    "cod_municipio": (["5001", "11001"], SAME),
    "office_code": (["1", "12"], [1, 12]),
    "undecided": (["yes", "no", "maybe"], SAME),
    "day_first": (["05/03/2024", "21/08/2024"], MARCH),
    "month_first": (["3/5/24", "8/21/24"], MARCH),
    "century": (["31.12.29", "01.01.69"], [date(2029, 12, 31), date(1969, 1, 1)]),
    "born": (["7/31/62", "3/1/97", "2/29/00"], [date(1962, 7, 31), date(1997, 3, 1), date(2000, 2, 29)]),
    "birthday": (["3rd May 55", "30th May 85"], [date(1955, 5, 3), date(1985, 5, 30)]),
    "nacimiento": (["10:35 30-ago-45", "01:00 01-ene-72"], [datetime(1945, 8, 30, 10, 35), datetime(1972, 1, 1, 1)]),
    "repaid": (["7/31/24", "3/1/54"], [date(2024, 7, 31), date(2054, 3, 1)]),
    "dob": (["25/11/63", "22/2/64"], [date(1963, 11, 25), date(1964, 2, 22)]),
    "maturity": (["25/11/63", "22/2/64"], [date(2063, 11, 25), date(2064, 2, 22)]),
    "code_count": (["123", "456"], [123, 456]),
    "cases_per_zip": (["1234", "456"], [1234, 456]),
    "gaps": (["12", "No informado", "Não consta", "not collected", "#NOM?", "[x]", "NoData"], [12, *[None] * 6]),
    "several": (["5 Mar 2024", "August 21, 2024", "2024-03-05", "21-AUG-24"], MARCH * 2),
    "ordinals": (["Tuesday, March 5th, 2024", "Aug. 21st, 2024"], MARCH),
    "sept": (["Sept 5, 2024", "March 5, 2024"], [date(2024, 9, 5), MARCH[0]]),
    "spanish": (["martes, 5 de marzo de 2024", "21-ago-2024"], MARCH),
    "portuguese": (["terça-feira, 5 de março de 2024", "21/ago/24"], MARCH),
    "mois": (["1er juin 2024", "14 juil. 2024", "21 août 2024"], [date(2024, 6, 1), date(2024, 7, 14), MARCH[1]]),
    "german": (["5. März 2024", "Mi, 21. Aug. 2024"], MARCH),
    "ship_date": (["20240305", "20240821"], MARCH),
    "batch": (["20240305", "20240821"], [20240305, 20240821]),
    "months": (["2024-03", "2024-08"], SAME),
    "releases": (["1.2.10", "1.13.11"], SAME),
    "special": (["epoch", "2024-03-05"], SAME),
    "zero_date": (["0000-00-00", "2024-03-05"], [None, MARCH[0]]),
    "clock": (
        ["3/25/2024  12:05 AM", "3/25/2024 1:05:09\u202fPM", "3/25/2024 1:05 p. m."],
        [datetime(2024, 3, 25, 0, 5), datetime(2024, 3, 25, 13, 5, 9), datetime(2024, 3, 25, 13, 5)],
    ),
    "offsets": (
        ["2024-03-01T23:30:00-05:00", "2024-03-02 04:30:00", "2024-03-02T04:30Z", "Sat, 02 Mar 2024 05:30:00 +0100"],
        [datetime(2024, 3, 2, 4, 30, tzinfo=UTC)] * 4,
    ),
    "oracle": (["17-JUN-03 10.15.30.250000000 PM"], [datetime(2003, 6, 17, 22, 15, 30, 250000)]),
    "db2": (["2024-03-05-10.00.07"], [datetime(2024, 3, 5, 10, 0, 7)]),
    "sql_server": (["2008-04-30 01:00:00.0000000 +01:00"], [datetime(2008, 4, 30, tzinfo=UTC)]),
    "zones": (["2024-03-01 10:00 EST"], SAME),
    "ticks": (["2024-03-01 10:00:00.1234560"], [datetime(2024, 3, 1, 10, 0, 0, 123456)]),
    "nanoseconds": (["2024-03-01 10:00:00.123456789"], SAME),
    'it\'s "odd"': ([" a'b "], ["a'b"]),
}


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    cleaner = Cleaner(tmp_path_factory.mktemp("cases"))
    # The other columns prove a decimal comma, which would put "6,718" in doubt.
    cleaner.configure(formats={"t.thousands": {"decimal_mark": "."}})
    return cleaner, cleaner.load({name: cells for name, (cells, _) in CASES.items()}).build()


@pytest.mark.parametrize("name", CASES)
def test_values(cases, name):
    cells, expected = CASES[name]
    expected = cells if expected is SAME else expected
    found = cases[1].values[name][: len(cells)]
    assert found == expected
    assert [isinstance(value, bool) for value in found] == [isinstance(value, bool) for value in expected]


def test_the_query_runs_in_plain_duckdb_in_any_time_zone(cases):
    cleaner, built = cases
    with cleaner.connect() as connection, duckdb.connect() as plain:
        plain.register("given", connection.arrow("SELECT * FROM raw.t").read_all())
        plain.execute("SET TimeZone = 'Asia/Tokyo'; CREATE SCHEMA raw; CREATE TABLE raw.t AS FROM given")
        found = plain.sql(f"SELECT DISTINCT epoch(offsets) FROM ({built.cleaning.sql}) WHERE offsets NOTNULL")
        assert found.fetchall() == [(datetime(2024, 3, 2, 4, 30, tzinfo=UTC).timestamp(),)]


def test_a_stored_cleaning_refreshes_unchanged(cases):
    cleaner, built = cases
    adapter = TypeAdapter(Cleaning)
    assert adapter.validate_json(adapter.dump_json(built.cleaning)) == built.cleaning
    again = cleaner.refresh(built)
    assert (again.cleaning, again.audit.note, again.audit.dirtied) == (built.cleaning, None, ())


def test_a_users_copy_of_every_expression_passes_the_cell_by_cell_audit(cases):
    cleaner, built = cases
    outcome = cleaner.propose(f"WITH cleaned AS ({built.cleaning.sql}) SELECT * FROM cleaned")
    assert outcome.failed == {}
    assert {name: (c.changed, c.lost) for name, c in outcome.changes.items()} == {
        name: (c.changed, c.lost) for name, c in built.changes.items()
    }


def test_the_rules_and_the_checks_use_only_the_documented_functions(cases, monkeypatch):
    cleaner, built = cases
    statements = [built.cleaning.sql]
    for method in ("fetch", "stream"):
        run = getattr(LakeConnection, method)
        monkeypatch.setattr(LakeConnection, method, lambda c, sql, run=run: statements.append(sql) or run(c, sql))
    cleaner.propose(f"FROM ({built.cleaning.sql})")
    calls = {called_name(node) for sql in statements for node in parse(sql, "duckdb")[0].walk()}
    documented = (DOCS / "contributing" / "architecture.md").read_text().partition("## The SQL that")[2].lower()
    assert len(calls) > 15
    assert {name for name in calls if name and f"`{name.lower()}`" not in documented} == set()


@pytest.mark.parametrize("rows", [5000, 20000], ids=["columns share a scan", "a scan for each"])
def test_a_large_table_gets_the_same_decisions_from_its_last_rows(cleaner, rows):
    cleaner.configure(markers=["-999"])
    late = cleaner.load(
        f"""SELECT if(i < 59999, i::TEXT, '2.6') AS qty, if(i < 59999, (10000 + i)::TEXT, '02134') AS place,
            if(i < 59999, '1/2/2024', '1/13/2024') AS day, 'user' || chr((97 + i % 26)::INT) || md5(i::TEXT) AS who,
            if(i = 59500, '-999', (-i - 1000)::TEXT) AS depth, if(i = 59999, ' x', NULL) AS sparse
        FROM range({60000 - rows}, 60000) t(i)"""
    ).build()
    assert {name: cells[-1] for name, cells in late.values.items() if name != "who"} == {
        "qty": D("2.6"),
        "place": "02134",
        "day": date(2024, 1, 13),
        "depth": -60999,
        "sparse": "x",
    }
    assert late.values["depth"][-500] is None
    assert "who" not in late.changes


def test_the_query_is_written_to_be_read(cleaner):
    assert cleaner.load({"n": ["1"], "city": ["Lima"], "note": [" a"], "_ns_file": [" a"]}).build().cleaning.sql == (
        "SELECT\n"
        "    -- Whole numbers.\n"
        """    TRY_CAST(regexp_extract("n", '^-?(0|[1-9]\\d*)$') AS BIGINT) AS "n",\n"""
        '    "city",\n'
        "    -- Values are padded with white space.\n"
        '    trim("note") AS "note"\n'
        'FROM raw."t"\n'
    )


def test_junk_under_the_limit_is_reported_and_over_it_keeps_the_text(cleaner):
    days = ["31/02/2024", *["25/12/2024"] * 199]
    built = cleaner.load(
        {"few": ["see note 3", *["1.5"] * 199], "many": ["see note", *["1.5"] * 50], "d": days}
    ).build()
    assert built.types == {"few": "DECIMAL(18,1)", "many": "VARCHAR", "d": "DATE"}
    assert [(c.lost, c.lost_examples) for c in built.audit.changes] == [(1, ("see note 3",)), (1, ("31/02/2024",))]


AMBIGUOUS = {"due": ["03/04/2024", "11/02/2024"], "weight": ["1.234", "950"], "short": ["24/03/01", "24/03/15"]}


def test_what_the_data_cannot_settle_stays_text_and_names_its_setting(cleaner):
    built = cleaner.load(AMBIGUOUS, hints=True).build()
    assert built.values == AMBIGUOUS
    for outcome in (built, cleaner.refresh(built)):
        messages = {finding.columns[0]: finding.message for finding in outcome.audit.findings}
        assert "date_order" in messages["due"] and "decimal_mark" in messages["weight"]
        assert "year_first" in messages["short"]
        assert [question.id for question in outcome.audit.questions] == ["date_order", "decimal_mark"]


def test_settings_settle_only_what_the_data_leaves_open(cleaner):
    cleaner.configure(date_order="month_first", decimal_mark=",", formats={"t.short": {"date_order": "year_first"}})
    built = cleaner.load({**AMBIGUOUS, "proven": ["25/12/2024", "03/04/2024"]}, hints=True).build()
    assert [cells[0] for cells in built.values.values()] == [
        date(2024, 3, 4),
        1234,
        date(2024, 3, 1),
        date(2024, 12, 25),
    ]
    assert built.audit.findings == ()


@pytest.mark.parametrize(
    ("other", "hints", "expected"),
    [("1", False, 6718), ("1", True, "6,718"), ("7,25", False, "6,718"), ("7.25", True, 6718)],
)
def test_other_columns_hint_at_the_decimal_mark(cleaner, other, hints, expected):
    assert cleaner.load({"a": ["6,718"], "b": [other]}, hints=hints).build().values["a"] == [expected]


@pytest.mark.parametrize(("hints", "expected"), [(False, "2,4"), (True, D("2.4"))])
def test_a_rare_comma_is_decimal_only_with_a_hint(cleaner, hints, expected):
    assert cleaner.load({"a": ["2,4", *["2"] * 20]}, hints=hints).build().values["a"][0] == expected


@pytest.mark.parametrize(
    ("usual", "odd", "hints", "expected"),
    [
        ("1,234", ["12,34"], False, "1,234"),
        ("1.234", ["12.34"], True, "1.234"),
        ("1,234", ["12,34"], True, D("1.234")),
        ("1,234", ["0,125"], False, D("1.234")),
        ("1,234", ["12,34"] * 20, False, D("1.234")),
    ],
)
def test_one_typing_error_does_not_turn_thousands_into_decimals(cleaner, usual, odd, hints, expected):
    built = cleaner.load({"a": [usual] * 200 + odd}, hints=hints).build()
    assert (built.values["a"][0], bool(built.audit.findings)) == (expected, expected == usual)


def test_a_sources_own_numbers_have_a_decimal_point_whatever_the_settings(cleaner):
    cleaner.configure(decimal_mark=",")
    cleaner.load({"native": ["1.234"], "written": ["1.234"]}, hints=True)
    cleaner.raw = replace(cleaner.raw, native_numbers=frozenset({"native"}))
    assert cleaner.build().values == {"native": [D("1.234")], "written": [1234]}


def test_mixed_conventions_stay_text(cleaner):
    columns = {"a": ["1,5", "2.5"], "b": ["25/12/2024", "12/25/2024"], "c": ["12/25/2024", "03.04.2024"]}
    built = cleaner.load(columns).build()
    assert built.values == columns
    assert [finding.columns for finding in built.audit.findings] == [("a",), ("b",), ("c",)]


def test_own_markers(cleaner):
    cleaner.configure(markers=["-999", "Pending"])
    built = cleaner.load({"a": ["-999", "5", "pending"], "b": ["PENDING", "x", "y"]}).build()
    assert built.values == {"a": [None, 5, None], "b": [None, "x", "y"]}


def test_declared_keys_and_typed_columns_are_left_alone(cleaner):
    built = cleaner.load("SELECT ' 7' AS k, 1.5::DOUBLE AS x, [1] AS l, '7' AS n", keys=["k"]).build()
    assert built.values == {"k": [" 7"], "x": [1.5], "l": [[1]], "n": [7]}


def test_an_empty_table_is_copied(cleaner):
    assert cleaner.load("SELECT 'a' AS a WHERE false").build().values == {"a": []}


def test_the_summary_holds_no_value(cleaner):
    summary = cleaner.load({"amount": ["4,321.87", "n/a"], "who": ["Zelda ", None]}).survey().summary
    assert "DECIMAL(18,2)" in summary["amount"] and "1 padded" in summary["who"]
    assert "321" not in summary["amount"] and "Zelda" not in summary["who"]


def test_join_columns_take_a_given_type(cleaner):
    cleaner.load("SELECT ' 7' AS a, '7' AS b, 7 AS c, '7' AS d")
    built = cleaner.build({"a": "VARCHAR", "b": "DECIMAL(21,2)", "c": "VARCHAR", "d": "VARCHAR"})
    assert built.values == {"a": ["7"], "b": [D(7)], "c": ["7"], "d": ["7"]}
    assert built.cleaning.sql.count("It joins") == 4
    assert cleaner.refresh(built).audit.dirtied == ()


def test_retype_rewrites_only_its_columns(cleaner):
    mine = cleaner.load({"k": ["7"], "who": ["A"]}).propose("SELECT k::INT AS k, lower(who) who -- mine\nFROM raw.t")
    with cleaner.connect() as connection:
        retyped = rules.retype(connection, cleaner.raw, mine.cleaning, {"k": "VARCHAR"}, cleaner.settings)
    assert cleaner.propose(retyped).values == {"k": ["7"], "who": ["a"]}
    assert "lower(who) who -- mine\n" in retyped.sql


@pytest.mark.parametrize(
    ("a", "b", "common"),
    [
        ("BIGINT", "VARCHAR", "VARCHAR"),
        ("INTEGER", "BIGINT", "BIGINT"),
        ("BIGINT", "DECIMAL(18,2)", "DECIMAL(21,2)"),
        ("DECIMAL(38,0)", "DECIMAL(18,2)", "VARCHAR"),
        ("DATE", "TIMESTAMP", "TIMESTAMP"),
        ("DATE", "BIGINT", "VARCHAR"),
    ],
)
def test_common_type(a, b, common):
    assert common_type(a, b) == common_type(b, a) == common


def test_an_unchanged_copy_changes_nothing_and_is_not_called_dirtied(cleaner):
    copy = cleaner.load({"a": [" 1"]}).propose(rules.unchanged_copy(cleaner.raw))
    assert (copy.values, copy.changes, cleaner.refresh(copy).audit.dirtied) == ({"a": [" 1"]}, {}, ())


def test_years_that_may_be_a_century_earlier_stay_text_until_a_setting_settles_them(cleaner):
    built = cleaner.load({"opened": ["7/31/62", "3/1/97"], "due": ["7/31/24", "3/1/54"]}).build()
    assert built.values["opened"] == ["7/31/62", "3/1/97"]
    for audit in (built.audit, cleaner.refresh(built).audit):
        [finding] = audit.findings
        assert finding.columns == ("opened",) and "either century" in finding.message and "earlier" in finding.message
        assert audit.dirtied == ()
    cleaner.configure(formats={"t.opened": {"first_year": 1930}})
    built = cleaner.build()
    assert (built.values["opened"][0], built.audit.findings) == (date(1962, 7, 31), ())
    later = cleaner.load({"opened": ["7/31/41", "3/1/21 10:30"], "due": ["7/31/24"]}).refresh(built)
    assert later.audit.passed
    assert later.values["opened"] == [datetime(1941, 7, 31), datetime(2021, 3, 1, 10, 30)]


def test_an_early_birth_that_arrives_later_is_in_the_last_century(cleaner):
    built = cleaner.load({"born": ["7/31/85", "3/1/97"]}).build()
    later = cleaner.load({"born": ["7/31/85", "3/1/97", "7/31/62"]}).refresh(built)
    assert (later.audit.passed, later.values["born"][2]) == (True, date(1962, 7, 31))


@pytest.mark.parametrize(("choice", "year"), [("earlier", 1962), ("later", 2062)])
def test_a_year_of_either_century_that_arrives_later_stops_the_refresh(cleaner, choice, year):
    built = cleaner.load({"opened": ["7/31/23", "3/1/24"]}).build()
    stopped = cleaner.load({"opened": ["7/31/23", "3/1/24", "7/31/62"]}).refresh(built)
    assert list(stopped.failed) == ["stable_formats"]
    answered = cleaner.answer(built, stopped.audit.questions[0].id, choice)
    assert cleaner.refresh(answered).values["opened"][2] == date(year, 7, 31)
    assert cleaner.load({"opened": ["7/31/23", "3/1/31"]}).refresh(built).audit.passed


def test_a_query_may_choose_a_century_only_where_it_is_open(cleaner):
    query = "SELECT CAST(strptime({0}, '%d/%m/%y') - INTERVAL {1} YEAR AS DATE) AS {0} FROM raw.t"
    assert cleaner.load({"seen": ["25/11/63", "22/2/64"]}).propose(query.format("seen", 100)).audit.passed
    assert "no_value_loss" in cleaner.load({"dob": ["25/11/63", "22/2/84"]}).propose(query.format("dob", 0)).failed


def test_three_decimals_follow_a_file_that_has_semicolons_and_proves_commas(cleaner):
    built = cleaner.load({"litre": ["4,199", "5,049"], "paid": ["7,5"], "people": ["1.234"]}, hints=True).build()
    assert built.values["litre"] == [D("4.199"), D("5.049")]
    assert built.values["people"] == ["1.234", None]


def test_points_group_thousands_as_in_another_column_unless_they_may_be_coordinates(cleaner):
    columns = {"all": ["1.881.762", "386.464"], "men": ["932.143", "93.205"], "north": ["40.416", "38.994"]}
    built = cleaner.load(columns, hints=True).build()
    assert (built.values["men"], built.values["north"]) == ([932143, 93205], columns["north"])


def test_a_dash_for_zero_may_arrive_later(cleaner):
    built = cleaner.load({"fee": ["$5.25", "$6.00"]}).build()
    assert cleaner.load({"fee": ["$5.25", "$-"]}).refresh(built).values["fee"] == [D("5.25"), 0]


@pytest.mark.parametrize(
    ("hints", "expected"),
    [(False, ["12.500", 12500, D("12.5"), D("33.333")]), (True, [12500, "12,500", "12.500", "33.333"])],
)
def test_whole_numbers_beside_three_digits_throughout_speak_for_thousands(cleaner, hints, expected):
    columns = {
        "points": [*["12.500"] * 10, "950", "80", "7"],
        "commas": [*["12,500"] * 10, "950", "80", "7"],
        "decimals": [*["12.500"] * 10, "0", "-999"],
        "thirds": [*["33.333"] * 10, "0", "50", "100"],
    }
    built = cleaner.load(columns, hints=hints).build()
    assert [cells[0] for cells in built.values.values()] == expected
    assert len(built.audit.findings) == sum(isinstance(value, str) for value in expected)


@pytest.mark.parametrize(("hints", "reading"), [(False, D("12.345")), (True, "12.345")])
def test_decimals_beside_other_whole_numbers_are_not_made_thousands(cleaner, hints, reading):
    columns = {
        "stand_ins": [*["12.345"] * 10, "-999", "-99", "0"],
        "refusals": [*["12.345"] * 10, "888", "999", "0"],
        "ungrouped": [*["12.345"] * 10, "12000", "950", "7"],
        "growth": [*["12.345%"] * 10, "150%", "50%", "0%"],
        "counts": [*["12.345"] * 10, "100", "999", "0"],
    }
    firsts = [cells[0] for cells in cleaner.load(columns, hints=hints).build().values.values()]
    assert firsts == [reading, reading, "12.345", "12.345%", 12345 if hints else "12.345"]
