"""The main flows, clicked through in headless Chromium against a real server."""

import re
import socket
import time
from contextlib import ExitStack, contextmanager
from urllib.parse import urlencode

import pytest

from northstar_pipeline.serve.web_server import web_server
from northstar_pipeline_tests.support.company import leaked
from northstar_pipeline_tests.support.model_server import cleaning_reply, session_reply
from northstar_pipeline_tests.support.servers import find_program
from northstar_pipeline_tests.support.web import CODE, PASSWORD, give_password, web_app
from northstar_pipeline_tests.support.workspace import sales

pytestmark = pytest.mark.servers

_PATIENCE_MS = 120_000
_QUIET = (
    *("--disable-gpu", "--disable-quic", "--no-first-run"),
    *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
)
MARKUP = "<img src=x onerror=alert(1)><b>bold</b>"
AMOUNT = "CAST(replace(amount, ',', '') AS DECIMAL(18, 2))"


@contextmanager
def chromium():
    """Playwright keeps an event loop running in this thread, beside which Dagster cannot build. So it starts late."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=find_program("chromium"), args=list(_QUIET))


@pytest.fixture
def visit():
    """Serves a workspace and opens it. A script error, a dialog, or a request to another host fails the test."""
    troubles = []
    with ExitStack() as stack:

        def serve(ws, address=f"/sign-in/{CODE}"):
            listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
            port = listener.getsockname()[1]
            is_up = stack.enter_context(web_server(stack.enter_context(web_app(ws, port)), listener))
            while not is_up():
                time.sleep(0.01)
            origin = f"http://127.0.0.1:{port}"
            browser = stack.enter_context(chromium())
            page = stack.enter_context(browser.new_context(base_url=origin)).new_page()
            page.set_default_timeout(_PATIENCE_MS)
            page.on("pageerror", lambda error: troubles.append(error))
            page.on("dialog", lambda dialog: (troubles.append(dialog.message), dialog.dismiss()))
            page.on("console", lambda said: "Content Security" in said.text and troubles.append(said.text))
            page.on("request", lambda sent: sent.url.startswith(f"{origin}/") or troubles.append(sent.url))
            page.goto(address)
            return page

        yield serve
    assert troubles == []


def press(page, name, role="button"):
    page.get_by_role(role, name=name, exact=True).first.click()


def see(page, words):
    """Waits for them, and returns all of the page's text."""
    page.get_by_text(words).first.wait_for()
    page.wait_for_load_state()
    return " ".join(page.inner_text("body").split())


def write(page, query):
    """Replaces the editor's text."""
    page.get_by_role("textbox", name="Query").press("Control+a")
    page.keyboard.insert_text(query)


def written(page):
    return page.evaluate("document.querySelector('sql-editor .ace_editor').env.editor.getValue()")


def sign_in(page, name, password=PASSWORD):
    page.get_by_label("Name").fill(name)
    page.get_by_label("Password").fill(password)
    page.keyboard.press("Enter")


def test_sign_in_search_and_sign_out_by_keyboard(chain, visit):
    chain("user", "add", "boss", "--role", "admin")
    give_password(chain, "boss")
    page = visit(chain, "/")
    sign_in(page, "boss", "not the password")
    see(page, "The name or the password is wrong.")
    sign_in(page, "boss")
    see(page, "1–4 of 4")
    assert page.evaluate("document.cookie") == ""

    page.keyboard.type("/total\n")
    assert "results.total" in see(page, "1–1 of 1")
    page.get_by_text("boss", exact=False).first.press("Enter")
    for key in ("Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    page.wait_for_url("**/sign-in")
    page.goto("/sources")
    assert "/sign-in" in page.url


def test_create_from_words_preview_and_apply(model, chain, visit):
    drafts = {
        "results.largest": "SELECT region, max(amount) AS largest FROM processed.sales GROUP BY 1 ORDER BY 1",
        "results.unwanted": "SELECT count(*) AS n FROM processed.sales",
    }
    model.add(session_reply("Here are two drafts.", drafts))
    page = visit(chain)
    page.get_by_text("Create dataset").click()
    page.get_by_text("Create with AI").click()
    page.get_by_label("What do you need?").fill("The largest sale in each region")
    press(page, "Draft it")
    assert "N 1018.50 S 1019.50" in see(page, "Here are two drafts.")
    assert "The largest sale in each region" in model.prompts[0]

    press(page, "Datasets", "link")
    press(page, "The largest sale in each region", "link")
    assert "N 1018.50 S 1019.50" in see(page, "Ready to apply")
    press(page, "Select none")
    page.get_by_role("checkbox", name="results.largest").check()
    press(page, "Preview selected")
    see(page, "Not previewed")
    press(page, "Apply selected")
    assert "N 1018.50 S 1019.50" in see(page, "Applied results.largest.")
    assert chain.statuses().keys() & drafts.keys() == {"results.largest"}


def test_a_lossy_cleaning_query_is_rejected_and_a_correct_one_applied(chain, visit):
    page = visit(chain)
    press(page, "processed.sales", "link")
    press(page, "SQL", "link")
    editor = page.get_by_role("textbox", name="Query")
    lossy = f"SELECT id, region, CAST({AMOUNT} AS BIGINT) AS amount FROM raw.sales"
    write(page, lossy)
    press(page, "Preview")
    see(page, "Rejected by the check")
    assert re.search(r"no_value_loss.*1,0\d\d\.50", page.get_by_role("alert").inner_text(), re.DOTALL)
    assert written(page) == lossy
    assert page.get_by_role("button", name="Apply").count() == 0

    write(page, f"SELECT id, lower(region) AS region, {AMOUNT} AS amount FROM raw.sales")
    editor.press("Control+Enter")
    assert "Rebuilds results.by_region, results.total" in see(page, "Ready to apply")
    editor.press("Space")
    assert page.get_by_role("button", name="Apply").is_disabled()
    press(page, "Preview")
    press(page, "Apply")
    assert "Version 2" in see(page, "Applied processed.sales.")
    assert chain.rows("SELECT region FROM results.by_region ORDER BY 1") == [["n"], ["s"]]


def test_a_broken_source_shows_its_badge_and_is_repaired(model, chain, visit):
    mended = (
        "SELECT CAST(id AS BIGINT) AS id, region, CAST(replace(replace(amount, '.', ''), ',', '.') AS DECIMAL(18, 2))"
    )
    model.add(cleaning_reply(f"{mended} AS amount FROM raw.sales"))
    page = visit(chain)
    page.goto("/sources/data")
    content = sales(amount=lambda n: f'"2.{n:03},50"').encode()
    page.get_by_label("Files", exact=True).set_input_files(
        {"name": "sales.csv", "mimeType": "text/csv", "buffer": content}
    )
    page.get_by_label("Replace files of the same name").check()
    press(page, "Upload and load")
    see(page, "Not everything was built")
    press(page, "Datasets", "link")
    see(page, "3 behind")
    assert (
        page.get_by_role("row", name=re.compile(r"^processed\.sales")).locator(".badge").first.inner_text() == "Error"
    )
    assert chain.rows("SELECT total FROM results.total") == [["20200.00"]]

    page.goto("/sources/data")
    assert "Behind" in page.get_by_role("heading", level=1).inner_text()
    press(page, "Repair with AI")
    see(page, "Ready to apply")
    press(page, "Apply")
    see(page, "Applied processed.sales.")
    press(page, "Datasets", "link")
    see(page, "all current")
    assert (len(model.requests), chain.rows("SELECT total FROM results.total")) == (1, [["40200.00"]])


def test_an_editor_keeps_their_text_is_told_of_anothers_edit_and_accepts_a_held_change(chain, visit):
    chain("user", "add", "ed", "--role", "editor", "--team", "all")
    for name in ("raw.sales", "processed.sales", "results.by_region", "results.total"):
        chain("grant", name, "--team", "all")
    give_password(chain, "ed")
    chain.write("sales.csv", sales(amount=lambda n: f'"{100_050 + 100 * n:,}.00"'))
    page = visit(chain, "/datasets/results.total/sql")
    sign_in(page, "ed")
    mine = "SELECT max(revenue) AS total FROM results.by_region"
    write(page, mine)
    press(page, "Lineage", "link")
    other = page.context.new_page()
    other.goto("/datasets/results.total/sql")
    write(other, mine.replace("max", "min"))
    press(other, "Preview")
    press(other, "Apply")
    see(other, "Applied results.total.")
    press(other, "SQL", "link")
    assert "that you left here" not in see(other, "Written by hand")

    press(page, "SQL", "link")
    see(page, "This is the text that you left here.")
    assert written(page) == mine
    press(page, "Preview")
    assert "ed applied version 2" in see(page, "The query has changed since you opened it")

    press(page, "Datasets", "link")
    press(page, "Refresh all")
    press(page, "See the rows before and after", "link")
    assert "1000.50 → 100050.00" in see(page, "to the held rows")
    press(page, "Accept")
    see(page, "Accepted. Built 3 datasets.")


def test_a_viewer_filters_sorts_downloads_and_asks_with_completion(company, visit):
    give_password(company, "vi")
    page = visit(company, "/datasets/processed.orders")
    sign_in(page, "vi")
    page.get_by_label("Column", exact=True).select_option("id")
    page.get_by_label("Condition").select_option("gt")
    page.get_by_label("Value").fill("197")
    press(page, "Filter")
    see(page, "3 rows")
    press(page, "employee_id", "link")
    page.wait_for_url("**sort=employee_id")
    page.get_by_text("Download").click()
    with page.expect_download() as download:
        press(page, "CSV", "link")
    assert [line.split(",")[0] for line in download.value.path().read_text().split()] == ["id", "200", "198", "199"]

    page.goto("/query")
    editor = page.get_by_role("textbox", name="Query")
    editor.press_sequentially("FROM ")
    editor.press("Control+Space")
    offered = page.locator(".ace_autocomplete")
    offered.get_by_text("processed.orders").wait_for()
    assert leaked(offered.inner_text()) == []
    for typed, name in (("ord", "processed.orders"), (" o SELECT o.emp", "employee_id")):
        editor.press_sequentially(typed)
        offered.locator(".ace_line:first-child", has_text=name).wait_for()
        editor.press("Tab")
    assert written(page) == "FROM processed.orders o SELECT o.employee_id"
    editor.press_sequentially(", count(*) AS n GROUP BY 1")
    editor.press("Control+Enter")
    assert "Save as a result" not in see(page, "20 rows")
    page.locator(".plot .point").first.wait_for()
    assert page.locator(".plot .point").count() == 20
    assert page.locator("sql-editor .ace_keyword").first.inner_text() == "FROM"


def test_enter_takes_only_a_name_that_was_chosen_and_tab_leaves_the_editor(chain, visit):
    page = visit(chain)
    page.goto("/query")
    editor, offered = page.get_by_role("textbox", name="Query"), page.locator(".ace_autocomplete")
    for keys in (["Enter"], ["ArrowDown", "Enter"]):
        editor.press_sequentially("amo")
        offered.get_by_text("amount").wait_for()
        for key in keys:
            editor.press(key)
    editor.press("Tab")
    assert (written(page), page.locator(":focus").inner_text()) == ("amo\namount", "Run")


def test_intervals_are_not_sorted_as_text_and_a_query_too_long_for_an_address_stays_on_its_page(chain, visit):
    page = visit(chain)
    page.goto("/query?" + urlencode({"sql": "SELECT to_days(n) AS wait FROM (VALUES (9), (100), (10)) t(n)"}))
    see(page, "1–3 of 3")
    page.locator(".answer th").first.click()
    assert page.locator(".answer td:first-child").all_inner_texts() == ["9 days", "100 days", "10 days"]
    pasted = "SELECT 1 IN (" + "1,\n" * 7_000 + "2)"
    page.locator("sql-editor .ace_editor").evaluate("(element, text) => element.env.editor.setValue(text)", pasted)
    press(page, "Run")
    assert "1–3 of 3" in see(page, "too long for an address")


def test_a_whole_answer_is_sorted_by_value_and_searched_and_part_of_one_is_only_paged(chain, visit):
    page = visit(chain)

    def names():
        return "".join(page.locator(".answer td:first-child").all_inner_texts())

    numbers = "('a', 9007199254740993), ('b', NULL), ('c', 10), ('d', 9007199254740992), ('e', 9)"
    page.goto("/query?" + urlencode({"sql": f"SELECT * FROM (VALUES {numbers}) t(name, size)"}))
    see(page, "1–5 of 5")
    page.get_by_role("columnheader", name="size").click()
    page.locator("th[aria-sort=ascending]").wait_for()
    assert names() == "ecdab"
    page.get_by_placeholder("Find in these rows").fill("0993")
    see(page, "found among 5")
    assert names() == "a"

    asked = written(page)
    write(page, "SELECT range AS n FROM range(1500)")
    press(page, "Run")
    see(page, "1–100 of 1,000")
    assert page.locator(".dt-orderable-asc, .dt-search").count() == 0
    press(page, "Last", "link")
    assert "999" in see(page, "901–1,000 of 1,000")
    page.go_back()
    see(page, "1–5 of 5")
    assert written(page) == asked


def test_a_viewer_cannot_see_a_dataset_of_another_team(company, visit):
    give_password(company, "vi")
    page = visit(company, "/")
    sign_in(page, "vi")
    listed = see(page, "1–3 of 3")
    assert (leaked(listed), "Create dataset" in listed) == ([], False)
    press(page, "results.headcount", "link")
    press(page, "SQL", "link")
    assert leaked(see(page, "The query is hidden")) == []

    assert page.goto("/datasets/processed.employees").status == 404
    hidden = page.inner_text("main").replace("employees", "X")
    page.goto("/datasets/processed.imaginary")
    assert page.inner_text("main").replace("imaginary", "X") == hidden


def test_markup_in_cells_names_and_replies_is_shown_as_text(model, ws, visit):
    ws.write("notes.csv", "id,note\n" + "".join(f"{n}, {MARKUP} \n" for n in range(1, 6)))
    ws("init")
    with pytest.MonkeyPatch.context() as without_model:
        without_model.delenv("NORTHSTAR_MODEL")
        ws.start()
    model.add(session_reply(MARKUP, {"results.marked": f"SELECT note, '{MARKUP}' AS said FROM processed.notes"}))
    page = visit(ws)

    def is_text(where):
        page.locator(where).get_by_text(MARKUP).first.wait_for()
        return page.locator("main img, main b").count() == 0

    for tab, where in (("", ".grid"), ("/columns", ".frequent"), ("/cleaning", ".pairs")):
        page.goto(f"/datasets/processed.notes{tab}")
        assert is_text(where)
    page.goto("/query?" + urlencode({"sql": "SELECT note, id FROM processed.notes UNION ALL SELECT '<b>b</b>', 6"}))
    page.locator(".plot").get_by_text("<b>b</b>").wait_for()
    assert is_text(".dt-container")
    page.goto("/new/ai")
    page.get_by_label("What do you need?").fill(f"</textarea>{MARKUP}")
    press(page, "Draft it")
    assert all(map(is_text, ("h1", ".user", ".assistant", ".sql", ".grid")))
