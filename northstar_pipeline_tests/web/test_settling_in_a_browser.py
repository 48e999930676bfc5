"""Understanding a change and settling it, clicked through in headless Chromium."""

import pytest

from northstar_pipeline_tests.support.web import give_password
from northstar_pipeline_tests.support.workspace import sales
from northstar_pipeline_tests.web.test_in_a_browser import press, see, sign_in, visit, write

pytestmark = pytest.mark.servers
__all__ = ["visit"]


def test_a_question_is_answered_and_a_figure_opens_its_rows(ws, visit):
    rows = (f"{n},{n % 12 + 1:02}/{n * 5 % 12 + 1:02}/2025,{'n/a' if n == 7 else f'{n}.50'}\n" for n in range(1, 25))
    ws.write("visits.csv", "id,day,cost\n" + "".join(rows))
    ws.start()
    page = visit(ws)
    see(page, "1 question")
    press(page, "processed.visits", "link")
    press(page, "Month first")
    assert "2025-02-06" in see(page, "The answer is remembered.")
    press(page, "Change report", "link")
    press(page, "Show the no-data cells", "link")
    assert "n/a NULL 7" in see(page, "a no-data mark that became NULL")


def test_history_is_drawn_compared_and_rolled_back(chain, visit):
    chain.write("sales.csv", sales(22))
    chain.run()
    page = visit(chain)
    page.goto("/datasets/processed.sales/history")
    page.get_by_role("img", name="The sum of amount").locator(".point").nth(1).wait_for()
    press(page, "Compare")
    assert "sales.csv changed" in see(page, "20 → 22 rows")
    page.go_back()
    press(page, "Roll back…")
    assert "results.total Changes" in see(page, "Ready to apply")
    press(page, "Apply")
    see(page, "Rolled back processed.sales.")
    assert chain.rows("SELECT total FROM results.total") == [["20200.00"]]


def test_an_answer_is_saved_and_an_edit_says_first_what_it_breaks(chain, visit):
    page = visit(chain)
    press(page, "Query", "link")
    write(page, "SELECT max(total) AS top FROM results.total")
    press(page, "Run")
    page.get_by_label("Name of the result").fill("top")
    press(page, "Save as a result…")
    press(page, "Apply")
    assert "20200.00" in see(page, "Applied results.top.")

    page.goto("/datasets/results.total/sql")
    write(page, "SELECT CAST(sum(revenue) AS DOUBLE) AS total FROM results.by_region")
    press(page, "Preview")
    said = see(page, "Breaks 1 dataset")
    assert ("Ready to apply" in said, "Breaks None" in said, "stops with" in said) == (False, False, False)
    write(page, "SELECT sum(revenue) AS renamed FROM results.by_region")
    press(page, "Preview")
    see(page, "removed total")
    press(page, "Apply, and break results.top")
    assert "Repair" not in see(page, "Not everything was built")
    press(page, "Edit the query", "link")
    assert "no longer has the column total" in see(page, "Upstream change")


def test_an_admin_is_asked_before_stepping_down_and_the_last_one_cannot(chain, visit):
    for name in ("boss", "deputy"):
        chain("user", "add", name, "--role", "admin")
        give_password(chain, name)
    page = visit(chain, "/admin/users")
    for name, outcome in (("boss", "Give up your admin role?"), ("deputy", "You are the last admin")):
        sign_in(page, name)
        row = page.get_by_role("row").filter(has=page.get_by_text(name, exact=True))
        row.get_by_role("combobox").select_option("editor")
        row.get_by_role("button", name="Save").click()
        see(page, outcome)
        if name == "boss":
            press(page, "Give it up")
            see(page, "Your role is now editor.")
            page.context.clear_cookies()
            page.goto("/admin/users")
    assert [user["role"] for user in chain("user", "ls")["users"]] == ["editor", "admin"]
