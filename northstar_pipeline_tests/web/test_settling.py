from northstar_pipeline_tests.support.web import Visitor, give_password, web_app
from northstar_pipeline_tests.support.workspace import sales

SALES, TOTAL = "/datasets/processed.sales", "SELECT total FROM results.total"


def times(factor):
    return sales(amount=lambda n: f'"{(1000 + n + 0.5) * factor:,.2f}"')


def test_history_is_drawn_compared_explained_queried_and_rolled_back(chain, admin):
    admin.open(f"{SALES}/history").press("Tag all tables now", label="before")
    chain.write("sales.csv", sales(22, lambda n: '"1,000.00"' if n == 2 else f'"1,{n:03}.50"'))
    chain.run()
    history = admin.open(f"{SALES}/history")
    assert [[point["value"] for point in chart["points"]] for chart in history.charts] == [[20, 22], [20200, 22239.5]]
    change = history.press("Compare")
    assert "20 → 22 rows: 2 added, 1 changed." in change.text
    assert ("1002.50 → 1000.00" in change.text, "sales.csv changed" in change.text) == (True, True)
    changed = change.follow("Show all of them").text
    assert "amount (before)" in changed and "3 N 1002.50 1000.00 1 row" in changed
    assert "21 N 1020.50 22 S 1021.50 2 rows" in change.follow("2").text
    assert "20 rows as of" in history.follow("20").text
    assert "20200.00" in admin.open("/tags").follow("Query as of this tag").press("Run", sql=TOTAL).text

    preview = history.press("Roll back…")
    assert "results.total Changes" in preview.text
    assert "Rolled back processed.sales" in preview.press("Apply").text
    assert chain.rows(TOTAL) == [["20200.00"]]
    assert "No tags yet" in admin.open("/tags").press("Remove").text


def test_a_held_change_is_shown_and_only_that_one_is_accepted(chain, app, admin):
    chain("user", "add", "vi", "--role", "viewer", "--team", "all")
    chain("grant", "processed.sales", "--team", "all")
    give_password(chain, "vi")
    chain.write("sales.csv", times(100))
    held = admin.open("/").press("Refresh all").follow("See the rows before and after")
    assert ("100 times" in held.text, "1000.50 → 100050.00" in held.text) == (True, True)
    assert ("northstar " in held.text, held.offers("Repair")) == (False, False)
    assert "in the held change" in held.follow("20").text
    assert "Held Behind 1 alert" in admin.open("/").text
    viewer = Visitor(app)
    viewer.sign_in("vi")
    shown = viewer.open(SALES).follow("See the rows before and after")
    assert ("A change is held" in shown.text, "100 times" in shown.text, shown.offers("Accept")) == (True, False, False)

    chain.write("sales.csv", times(1000))
    chain.run(exits=1)
    again = held.press("Accept")
    assert ("Another change to processed.sales waits now" in again.text, chain.rows(TOTAL)) == (True, [["20200.00"]])
    assert "Accepted. Built 3 datasets" in again.press("Accept").text
    assert chain.rows(TOTAL) == [["20200000.00"]]


def test_a_held_view_says_why_it_cannot_be_read_and_one_click_accepts_it(ws):
    ws.write("orders.csv", "id,region\n1,N\n2,S\n3,S\n")
    ws.write("managers.csv", "region,manager\nN,Ada\nS,Bo\n")
    ws.start()
    ws.create("results.joined", "SELECT id FROM processed.orders JOIN processed.managers USING (region)", "--view")
    ws.write("managers.csv", "region,manager\nN,Ada\nS,Bo\nS,Cy\n")
    ws.run(exits=1)
    with web_app(ws) as app:
        page = Visitor(app).as_operator().open("/datasets/results.joined")
        assert ("now match several rows" in page.text, page.offers("See the rows before and after")) == (True, False)
        assert "Accepted" in page.press("Accept").text
    assert ws.rows("SELECT count(*) FROM results.joined") == [[5]]


def test_a_question_shows_both_readings_and_one_click_settles_it(ws):
    ws.write("days.csv", "id,day\n1,03/04/2024\n2,05/06/2024\n3,07/01/2024\n")
    ws.start()
    with web_app(ws) as app:
        admin = Visitor(app).as_operator()
        assert "1 question" in admin.open("/").text
        assert admin.open("/alerts").offers("Month first")
        page = admin.open("/datasets/processed.days")
        assert ("3 April 2024" in page.text, "4 March 2024" in page.text) == (True, True)
        assert "northstar " not in page.text
        assert "1 2024-04-03 2 2024-06-05" in page.press("Day first").text
        assert "question" not in admin.open("/").text


def test_an_answer_that_breaks_a_dataset_is_previewed_first(ws):
    ws.write("days.csv", "id,day\n1,03/04/2024\n2,05/06/2024\n")
    ws.write_sql("results.starts", "SELECT left(day, 2) AS start FROM processed.days")
    ws.start("--apply")
    with web_app(ws) as app:
        page = Visitor(app).as_operator().open("/datasets/processed.days").press("Day first")
    assert page.offers("Apply, and break results.starts")
    assert ws.rows("SELECT min(day) FROM processed.days") == [["03/04/2024"]]


def test_a_loads_question_is_answered_by_an_admin_only(ws):
    ws.write("s1.csv", "id,amount\n1,40\n")
    ws("init")
    ws("user", "add", "ed", "--role", "editor", "--team", "all")
    give_password(ws, "ed")
    ws("source", "add", "data", ws.data, "--team", "all")
    ws.configure('[sources.data.table.sales]\nfiles = "s*.csv"')
    ws.run()
    ws.write("s2.csv", "id,total\n2,60\n")
    with web_app(ws) as app:
        editor = Visitor(app)
        page = editor.sign_in("ed").press("Refresh all").follow("See the question")
        assert ("An admin can answer it" in page.text, page.offers("Amount")) == (True, False)
        assert "Built 2 datasets" in Visitor(app).as_operator().open("/datasets/raw.sales").press("Amount").text
    assert ws.rows("SELECT sum(amount) FROM processed.sales") == [[100]]


def test_without_a_model_repair_is_offered_only_where_it_can_help(chain, admin):
    wider = "SELECT region, CAST(sum(amount) AS DOUBLE) AS revenue FROM processed.sales GROUP BY 1"
    chain.edit("results.by_region", "SELECT region FROM processed.sales GROUP BY 1", exits=1)
    page = admin.open("/datasets/results.total")
    assert "no longer has the column revenue" in page.text
    assert (page.offers("Repair"), admin.open("/alerts").offers("Repair")) == (False, False)
    assert page.follow("Edit the query").offers("Preview")
    chain.edit("results.by_region", wider, exits=1)
    admin.open("/datasets/results.total").press("Repair").press("Apply")
    assert chain.rows(TOTAL) == [[20200.0]]


def test_an_answer_in_sql_is_saved_as_a_result(chain, admin):
    answer = admin.open("/query").press("Run", sql="SELECT count(*) AS n FROM processed.sales")
    answer.press("Save as a result…", name="n").press("Apply")
    assert chain.rows("SELECT n FROM results.n") == [[20]]
