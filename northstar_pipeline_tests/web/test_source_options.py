"""Changing how a source or a table is read."""

import sqlite3
import tomllib
from contextlib import closing

import pytest

from northstar_pipeline_tests.support.api_server import api_server
from northstar_pipeline_tests.support.web import Visitor, give_password

LINK, SAVE = "Change how it is read", "Save and load"


def saved(ws, source="data"):
    return tomllib.loads((ws.root / "northstar.toml").read_text())["sources"][source]


def test_a_failed_load_leads_an_admin_to_the_options_of_that_file_alone(chain, app, admin):
    chain.write("pairs.csv", "a,b\n1,2\n3,4\n5,6,7\n8,9\n")
    form = admin.open("/").press("Refresh all").follow(LINK)
    assert "Saved delimiter, header_row." in form.press(SAVE, delimiter='""', header_row="0").text
    assert chain.rows("SELECT count(*) FROM raw.pairs") == [[5]]
    assert saved(chain)["table"] == {"pairs.csv": {"delimiter": "", "header_row": 0}}
    assert "changed after you opened" in form.press(SAVE, quote="'").text

    form = admin.open("/datasets/raw.pairs/settings").follow(LINK)
    assert (form.form(SAVE).fields["delimiter"], form.form(SAVE).fields["header_row"]) == (['""'], ["0"])
    form.press(SAVE, delimiter="")
    assert saved(chain)["table"] == {"pairs.csv": {"header_row": 0}}

    chain("user", "add", "ed", "--role", "editor", "--team", "all")
    chain("grant", "raw.pairs", "--team", "all")
    give_password(chain, "ed")
    (editor := Visitor(app)).sign_in("ed")
    page = editor.open("/datasets/raw.pairs")
    assert (page.status, LINK in page.text) == (200, False)


def test_options_are_saved_together_or_not_at_all_and_a_table_shows_its_sources(chain, admin):
    page, before = admin.open("/sources/data/options"), saved(chain)
    for wrong in ({"header_row": "-1"}, {"encoding": "runes"}, {"delimiter": "ab"}, {"max_drop": "nan"}):
        [(option, text)] = wrong.items()
        refused = page.press(SAVE, sheet="May", **wrong)
        assert f"Nothing was saved. {option}: " in refused.text
        assert (refused.form(SAVE).fields[option], saved(chain)) == ([text], before)
    page.press(SAVE, quote='"', primary_key="id, region", max_drop="1", exclude_columns="amount")
    assert saved(chain) == before | {"quote": '"', "primary_key": ["id", "region"], "max_drop": 1.0}
    assert 'value="" placeholder="id, region"' in admin.open("/sources/data/options?key=sales.csv").html
    assert "No option was changed" in admin.open("/sources/data/options").press(SAVE).text
    assert admin.open("/sources/data/options?key=other.csv").status == 404


def test_no_option_brings_an_excluded_column_back_under_another_name(chain, admin):
    chain.configure("[sources.data.table.sales]\nexclude_columns = ['region']")
    page = admin.open("/sources/data/options?key=sales.csv")
    assert "only the operator changes" in page.text
    assert "No option was changed" in page.press(SAVE, header_row="0", delimiter='""').text


def test_a_cursor_keeps_purged_rows_and_taking_it_out_loses_none(chain, admin):
    def change(sql):
        with closing(sqlite3.connect(chain.root / "log.db")) as database:
            database.executescript(sql)

    change("CREATE TABLE visits (id INTEGER); INSERT INTO visits VALUES (1), (2), (3)")
    chain("source", "add", "log", f"sqlite:///{chain.root / 'log.db'}")
    admin.open("/sources/log").press("Load now")
    admin.open("/datasets/raw.visits/settings").follow(LINK).press(SAVE, cursor="id", primary_key="id")
    change("DELETE FROM visits WHERE id = 1; INSERT INTO visits VALUES (4)")
    admin.open("/sources/log").press("Load now")
    assert "would drop 1 row" in admin.open("/datasets/raw.visits/settings").follow(LINK).press(SAVE, cursor="").text
    assert chain.rows("SELECT count(*) FROM raw.visits") == [[4]]


@pytest.mark.parametrize(
    "style",
    [
        "[sources.desk]\nurl = '{}'\napi.token = '${{KEY}}'",
        "[sources]\ndesk = {{ url = '{}', api = {{ token = '${{KEY}}' }} }}",
    ],
    ids=["dotted", "inline"],
)
def test_an_apis_paging_is_checked_as_a_whole_and_keeps_its_token(chain, admin, monkeypatch, style):
    monkeypatch.setenv("KEY", "a-key-for-the-desk")
    with api_server("a-key-for-the-desk") as api:
        with (chain.root / "northstar.toml").open("a") as settings:
            settings.write("\n" + style.format(api.url) + "\n")
        admin.open("/sources/desk").press("Load now")
        page = admin.open("/datasets/raw.desk/settings").follow(LINK)
        assert "Nothing was saved. paging_param needs paging" in page.press(SAVE, paging_param="p").text
        assert "Saved" in page.press(SAVE, paging="none", check_total="false", record_path="items").text
    assert saved(chain, "desk")["api"] == {"token": "${KEY}", "paging": "none", "check_total": False}
    assert saved(chain, "desk")["record_path"] == "items"
