"""The commands `questions` and `answer`."""

import pytest

from northstar_pipeline_tests.support.workspace import Scratch, sales


@pytest.fixture
def ws(tmp_path):
    return Scratch(tmp_path)


def ids(ws, *before):
    return [(question["dataset"], question["id"]) for question in ws(*before, "questions")["questions"]]


def test_an_answer_is_a_new_version_that_later_queries_remember(ws):
    ws.write("t.csv", "id,day\n1,03/04/2024\n")
    ws.start()
    shown = ws.text("questions", "processed.t")
    assert "northstar answer processed.t date_order day_first" in shown and "03/04/2024 → 3 April 2024" in shown
    assert "day_first, month_first" in ws("answer", "processed.t", "date_order", "up", exits=1)["error"]["message"]
    assert "It has: date_order" in ws("answer", "processed.t", "order", "text", exits=1)["error"]["message"]
    ws("user", "add", "vi", "--role", "viewer")
    ws("--as", "vi", "answer", "processed.t", "date_order", "text", exits=1)
    assert ids(ws, "--as", "vi") == []
    assert not ws("answer", "processed.t", "date_order", "day_first", "--dry-run")["applied"]
    assert ids(ws) == [("processed.t", "date_order")]

    ws("answer", "processed.t", "date_order", "day_first")
    ws.edit("processed.t", ws.sql_file("processed.t").read_text().replace("Whole numbers", "The id"))
    ws("clean", "processed.t", "--yes")
    assert (ws.rows("SELECT day FROM processed.t"), ids(ws)) == ([["2024-04-03"]], [])


@pytest.mark.parametrize(("choice", "day"), [("earlier", "1962-07-31"), ("later", "2062-07-31")])
def test_one_answer_ends_a_stop_at_a_year_of_either_century(ws, choice, day):
    ws.write("t.csv", "id,day\n1,7/31/24\n")
    ws.start()
    ws.write("t.csv", "id,day\n1,7/31/24\n2,7/31/62\n")
    assert "1 question that" in ws.text("run", exits=1)
    assert ids(ws) == [("processed.t", "century_of_day")]
    ws("answer", "processed.t", "century_of_day", choice)
    assert (ws.rows("SELECT day FROM processed.t WHERE id = 2"), ids(ws)) == ([[day]], [])


def test_an_alert_about_lost_values_stays_open_until_they_are_back_or_accepted(ws):
    def open_after(rows, lost):
        ws.write("sales.csv", sales(rows, lambda n: "see note" if n < lost else f"{n}.50"))
        ws.start()
        return [alert["message"] for alert in ws("alerts")["alerts"] if not alert["resolved"]]

    assert open_after(400, 1) == []
    [message] = open_after(401, 2)
    assert "amount" in message and "see note" not in message
    assert open_after(402, 2) == [message]
    assert open_after(403, 1) == []
    assert open_after(404, 2) and ids(ws) == [("processed.sales", "lost_values")]
    ws("answer", "processed.sales", "lost_values", "accept")
    assert open_after(405, 2) == []


def test_a_loads_answer_is_written_to_the_settings_and_loads_the_table(ws):
    ws("init")
    ws.configure('[sources.drop]\nurl = "data"\n[sources.drop.table.orders]\nfiles = "orders_*.csv"')
    ws.write("orders_1.csv", "id,amount\n1,40\n2,60\n")
    ws.run()
    ws.write("orders_2.csv", "id,total\n3,200\n")
    ws.run(exits=1)
    [question] = ws("questions", "processed.orders")["questions"]
    answer = ("answer", question["dataset"], question["id"], question["choices"][0]["name"])
    ws(*answer)
    assert "answers" in (ws.root / "northstar.toml").read_text()
    assert (ws.rows("SELECT sum(amount) FROM processed.orders"), ids(ws)) == ([[300]], [])
