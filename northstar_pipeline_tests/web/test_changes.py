from threading import Event

import pytest

from northstar_pipeline_tests.support.model_server import Reply, query_reply, session_reply
from northstar_pipeline_tests.support.web import Visitor, give_password, web_app
from northstar_pipeline_tests.support.workspace import sales

TOTAL = "/datasets/results.total"
DOUBLED = "SELECT 2 * sum(revenue) AS total FROM results.by_region"
COUNT, TOP = "SELECT count(*) AS n FROM processed.sales", "SELECT max(amount) AS top FROM processed.sales"


def test_a_query_is_previewed_and_then_applied(chain, admin):
    page = admin.open("/new/sql").press("Preview", name="n", sql=COUNT, form="view")
    assert ("Ready to apply" in page.text, "Kept as A view" in page.text) == (True, True)
    assert "results.n" not in chain.statuses()
    applied = page.press("Apply")
    assert (applied.path, "n BIGINT 20" in applied.text) == ("/datasets/results.n", True)
    assert "each is applied once" in page.press("Apply").text


def test_a_refused_form_comes_back_as_it_was_typed(admin):
    page = admin.open("/new/sql").press("Preview", name="", sql=COUNT, layer="processed")
    assert "Give the dataset a name" in page.text
    assert [page.form("Preview").fields[name] for name in ("sql", "layer")] == [[COUNT], ["processed"]]


def test_a_rejection_shows_the_check_and_the_values_and_keeps_the_text(admin):
    lossy = "SELECT id, region, CASE WHEN id <> '3' THEN amount END AS amount FROM raw.sales"
    page = admin.open("/datasets/processed.sales/sql").press("Preview", sql=lossy)
    rejection = page.text.partition("Rejected by the check no_value_loss")[2].partition("Changes to the query")[0]
    assert "1,002.50" in rejection
    assert (page.form("Preview").fields["sql"], page.offers("Apply")) == ([lossy], False)
    assert page.press("Preview", allow_loss="amount").offers("Apply, and break results.by_region")


def test_what_breaks_comes_first_and_apply_says_so(admin):
    page = admin.open("/datasets/results.by_region/sql").press("Preview", sql=COUNT)
    assert ("Ready to apply" in page.text, page.offers("Apply, and break results.total")) == (False, True)
    assert page.text.index("Breaks results.total") < page.text.index("added n removed region removed revenue")


def test_a_retyped_column_gets_one_account(admin):
    retyped = "SELECT region, CAST(sum(amount) AS VARCHAR) AS revenue FROM processed.sales GROUP BY 1"
    page = admin.open("/datasets/results.by_region/sql").press("Preview", sql=retyped)
    assert ("Breaks results.total" in page.text, "Breaks None" in page.text) == (True, False)
    assert "2 → 2 rows: none differ" in page.text
    assert "compared across their change of type in revenue" in page.text


def test_a_preview_shows_the_change_in_each_dependent(admin):
    north = "SELECT region, sum(amount) AS revenue FROM processed.sales WHERE region = 'N' GROUP BY 1"
    page = admin.open("/datasets/results.by_region/sql").press("Preview", sql=north)
    below = page.text.partition("datasets built on it")[2]
    assert below.startswith(" results.total Changes")
    assert "20,200.00 10,095.00 -10,105.00" in below


def test_an_edit_that_would_undo_another_says_whose(chain, app, admin):
    chain("user", "add", "other", "--role", "admin")
    give_password(chain, "other")
    other, first = Visitor(app), admin.open(f"{TOTAL}/sql")
    other.sign_in("other")
    other.open(f"{TOTAL}/sql").press("Preview", sql=DOUBLED).press("Apply")
    mine = "SELECT max(revenue) AS total FROM results.by_region"
    page = first.press("Preview", sql=mine)
    assert "The query has changed since you opened it other applied version 2" in page.text
    assert (DOUBLED in page.text, page.offers("Apply"), page.form("Preview").fields["sql"]) == (True, False, [mine])
    assert page.press("Preview").offers("Apply")


def test_a_draft_or_a_schedule_does_not_undo_a_later_save(admin):
    session = admin.open(TOTAL).press("Build on this").press("Save and preview", name="copy")
    session.press("Save and preview", sql=COUNT)
    refused = session.press("Save and preview", sql=TOP)
    assert "changed after you opened this page" in refused.text
    assert (COUNT in refused.text, refused.form("Save and preview").fields["sql"]) == (True, [TOP])
    settings = admin.open(f"{TOTAL}/settings")
    settings.press("Save schedule", cron="0 6 * * *")
    assert "on the schedule 0 6 * * *" in settings.press("Save schedule", cron="0 7 * * *").text


def test_an_untouched_session_serves_again(admin):
    dataset = admin.open(TOTAL)
    assert {dataset.press("Build on this").path for _ in range(3)} == {"/sessions/1"}
    dataset.press("Build on this").press("Save and preview", name="copy")
    assert dataset.press("Build on this").path == "/sessions/2"


def test_a_preview_outlasts_a_restart(chain, admin):
    preview = admin.open(f"{TOTAL}/sql").press("Preview", sql=DOUBLED)
    with web_app(chain) as restarted:
        again = Visitor(restarted)
        again.http.cookies.update(dict(admin.http.cookies))
        page = again.open(preview.path)
        assert page.text == preview.text
        assert "40400.00" in page.press("Apply").text


def test_a_version_is_compared_and_restored_and_a_stale_plan_is_refused(chain, admin):
    stale = admin.open(f"{TOTAL}/sql").press("Preview", sql="SELECT 0 AS total FROM results.by_region")
    assert "40400.00" in admin.open(f"{TOTAL}/sql").press("Preview", sql=DOUBLED).press("Apply").text
    assert "The plan is stale" in stale.press("Apply").text
    assert (
        f"− SELECT sum(revenue) AS total FROM results.by_region 1 + {DOUBLED}" in admin.open(f"{TOTAL}/versions").text
    )
    admin.open(f"{TOTAL}/versions?version=1").press("Restore").press("Apply")
    assert chain.rows("SELECT total FROM results.total") == [["20200.00"]]


def test_a_drop_shows_what_it_breaks_and_leaves_that_outdated(admin):
    page = admin.open("/datasets/results.by_region/settings").press("Drop…")
    assert "Breaks results.total" in page.text
    page.press("Apply, and break results.total")
    assert "Outdated Behind" in admin.open("/?status=outdated").text


def test_edits_in_the_sql_folder_are_reviewed(chain, admin):
    assert "Nothing to apply" in admin.open("/").press("Review edits in sql/").text
    chain.write_sql("results.total", DOUBLED)
    page = admin.open("/").press("Review edits in sql/")
    assert ("40400.00" in page.text, page.offers("Apply")) == (True, True)


@pytest.mark.parametrize(("side", "total"), [("file", "40400.00"), ("catalog", "10150.00")])
def test_a_conflict_in_the_sql_folder_is_settled_for_either_side(chain, admin, side, total):
    chain.write_sql("results.total", DOUBLED)
    chain.edit("results.total", "SELECT 10150.00 AS total FROM results.by_region LIMIT 1")
    page = admin.open("/").press("Review edits in sql/")
    assert (page.offers("Apply"), "northstar" in page.text) == (False, False)
    page.press(f"Keep the {side}…").press("Apply")
    assert chain.rows("SELECT total FROM results.total") == [[total]]
    assert "Nothing to apply" in admin.open("/").press("Review edits in sql/").text


def test_the_schedule_and_the_rules_are_set(admin):
    page = admin.open(f"{TOTAL}/settings").press("Save schedule", cron="often")
    assert page.form("Save schedule").fields["cron"] == ["often"]
    page = page.press("Save schedule", cron="0 6 * * *", timezone="Europe/Paris")
    assert "on the schedule 0 6 * * * (Europe/Paris)" in page.text
    page = page.press("Add rule", at_least="5")
    assert "the published data breaks it" in page.text
    assert "row count is at least 5" in admin.open("/alerts").text
    assert "No rules yet" in page.press("Remove").text


def test_only_the_selected_drafts_are_applied(model, chain, admin):
    model.add(session_reply("Two <b>drafts</b>.", {"results.n": COUNT, "results.top": TOP}))
    page = admin.open("/new/ai").press("Draft it", text="Count the sales")
    assert "Two <b>drafts</b>." in page.text
    assert "In preparation Session Drafts Opened Owner Count the sales results.n results.top" in admin.open("/").text
    page = page.press("Apply selected", draft="results.top")
    assert "results.top" not in chain.statuses()
    assert page.press("Apply selected").path == "/datasets/results.top"
    assert "results.n" not in chain.statuses()
    session = admin.open("/sessions/1")
    assert "results.top was applied" in session.text
    assert [link for link in session.links if link.startswith("/datasets/")] == ["/datasets/results.top"]


def test_an_alert_reaches_the_session_and_is_repaired_from_there(model, chain, admin):
    model.add(session_reply("Done.", {"results.most": "SELECT total AS most FROM results.total"}))
    admin.open("/new/ai").press("Draft it", text="The total").press("Apply selected")
    chain.edit("results.total", "SELECT CAST(sum(revenue) AS VARCHAR) AS total FROM results.by_region", exits=1)
    session = admin.open("/sessions/1")
    assert "Upstream change in results.most" in session.text
    session.press("Repair with AI").press("Apply")
    assert "Resolved" in admin.open("/sessions/1").text


def test_drafts_are_written_by_hand_without_a_model(admin):
    page = admin.open(TOTAL).press("Build on this").press("Save and preview", name="copy")
    assert "20200.00" in page.text
    assert "A name has no dot" in page.press("Save and preview", name="gold.copy").text
    page = page.press("Save and preview", name="a/b")
    page = page.press("Save and preview", name="results.renamed", sql="SELECT nope FROM results.total")
    assert ("Rejected by the check" in page.text, page.offers("Apply selected")) == (True, False)
    assert page.form("Preview selected").fields["draft"] == ["results.renamed"]
    assert "In preparation" not in page.press("Remove").press("Close session").text


def test_a_draft_on_a_raw_table_starts_in_a_layer_that_may_read_it(admin):
    page = admin.open("/datasets/raw.sales").press("Build on this").press("Save and preview", name="copy")
    assert (page.form("Preview selected").fields["draft"], page.offers("Apply selected")) == (["processed.copy"], True)


def test_a_version_that_is_applied_but_not_built_is_told_from_the_data(chain, admin):
    narrow = "SELECT CAST(sum(revenue) AS DECIMAL(7, 2)) AS total FROM results.by_region"
    preview = admin.open(f"{TOTAL}/sql").press("Preview", sql=narrow)
    chain.write("sales.csv", sales(200))
    chain.run()
    assert "Not everything was built" in preview.press("Apply").text
    assert "Version 2 is not built" in admin.open(TOTAL).text
    assert (
        "version 2, which is applied but not built. The data is still from version 1" in admin.open(f"{TOTAL}/sql").text
    )
    admin.open(f"{TOTAL}/versions?version=1").press("Restore").press("Apply")
    assert "not built" not in admin.open(f"{TOTAL}/sql").text


def test_a_model_that_fails_costs_the_user_no_words(model, admin):
    model.add(Reply("No such key.", status=401))
    page = admin.open("/new/ai").press("Draft it", text="Count the sales")
    assert (page.path, "callout bad" in page.html) == ("/sessions/1", True)
    assert "just now Count the sales" in page.text


def test_long_work_shows_its_progress_to_its_author_alone(model, chain, app, admin):
    asked, answer = Event(), Event()

    def slowly(_):
        asked.set()
        answer.wait()
        return query_reply(DOUBLED)

    model.add(slowly)
    chain("user", "add", "other", "--role", "admin")
    give_password(chain, "other")
    other = Visitor(app)
    other.sign_in("other")
    fields = admin.open(f"{TOTAL}/sql").form("Ask AI").fields | {"text": "Double it"}
    job = admin.http.post(f"{TOTAL}/ask", data=fields, follow_redirects=False).headers["location"]
    try:
        assert asked.wait(120)
        progress = admin.http.get(f"{job}/progress").json()
        assert (progress["finished"], progress["doing"]) == (False, "Asking the model")
        assert job in admin.open("/").links
        assert other.open(job).status == 404
        with web_app(chain) as restarted:
            again = Visitor(restarted)
            again.http.cookies.update(dict(admin.http.cookies))
            cut_off = again.open(job)
        assert "The server stopped before this work was done" in cut_off.text
        assert cut_off.form("Ask AI").fields["text"] == ["Double it"]
    finally:
        answer.set()
    proposal = admin.open(job)
    assert proposal.form("Preview").fields["sql"] == [DOUBLED]
    assert "Query Not applied yet · Written by AI" in proposal.text
    assert job not in admin.open("/").links


def test_a_refused_load_gets_a_badge_and_can_be_accepted(chain, admin):
    chain.write("sales.csv", sales(0))
    chain.write("other.csv", sales(3))
    assert "Not everything was built" in admin.open("/sources/data").press("Load now").text
    again = admin.open("/").press("Refresh all").text
    assert ("raw.other" in again, "2 other datasets needed no building" in again) == (False, True)
    assert "data Behind" in admin.open("/sources").text
    assert "Skipped Behind" in admin.open("/?status=skipped").text
    admin.open("/datasets/raw.sales").press("Accept this load")
    assert chain.rows("SELECT count(*) FROM raw.sales") == [[0]]
    assert "Accept raw.sales" in admin.open("/admin/audit").text


def test_a_table_with_a_cursor_is_reloaded_in_full_after_a_warning(ws):
    ws.write("t.csv", "n,x\n1,a\n")
    ws("init")
    ws("source", "add", "data", ws.data, "--cursor", "n")
    ws.run()
    ws.write("t.csv", "n,y\n2,b\n")
    ws.run(exits=1)
    with web_app(ws) as app:
        page = Visitor(app).as_operator().open("/datasets/raw.t")
        assert "northstar r" not in page.text
        assert "lost" in page.form("Reload in full").attributes["data-confirm"]
        page.press("Reload in full")
    assert ws.rows("SELECT n FROM raw.t") == [["2"]]


def test_a_sources_proposals_become_drafts(admin):
    page = admin.open("/sources/data").press("Review as drafts")
    assert page.offers("Apply selected")
    assert "Written by the rules" in page.text


def test_rules_on_values_and_across_tables_are_added(chain, admin):
    page, total = admin.open("/datasets/processed.sales/settings"), {"other": "results.total", "other_columns": "total"}
    for kind, typed, said in (
        ("accepted_values", {"columns": "region", "values": "N\r\nS, or 'W'\r\n"}, "breaks it"),
        ("foreign_key", {"columns": "region", "other": "results.by_region"}, "meets it"),
        ("reconcile", {"columns": "amount", "tolerance": "0,5", **total}, "Write one like 0.01"),
        ("reconcile", {"columns": "amount", "tolerance": "0.5", **total}, "meets it"),
        ("query", {"query": "SELECT id FROM processed.sales WHERE id < 0"}, "meets it"),
    ):
        assert said in page.press("Add rule", kind=kind, **typed).text, kind
    assert [rule["label"] for rule in chain("rule", "ls", "processed.sales")["rules"]] == [
        "region is one of N, S, or 'W'",
        "region is found in results.by_region (region)",
        "total of amount equals that of results.total (total), within 0.5",
        "no rows from SELECT id FROM processed.sales WHERE id < 0",
    ]


def test_a_kept_preview_is_withheld_once_its_rows_are_masked_or_revoked(company):
    give_password(company, "ed")
    with web_app(company) as app:
        editor = Visitor(app)
        editor.sign_in("ed")

        def preview(table):
            page = editor.open("/new/sql").press("Preview", name="mine", sql=f"SELECT * FROM {table}")
            assert "First rows" in editor.open(page.path).text
            return page.path

        people = preview("results.headcount")
        company.edit("results.headcount", "SELECT 'all' AS unit, count(*) AS people FROM processed.employees")
        assert "What you may see has changed" in editor.open(people).text
        orders = preview("processed.orders")
        company.create("results.more", "SELECT max(id) AS last FROM processed.orders")
        assert "First rows" in editor.open(orders).text
        company("revoke", "processed.orders", "--team", "sales")
        assert "What you may see has changed" in editor.open(orders).text
