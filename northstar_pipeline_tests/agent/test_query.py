from northstar_pipeline.agent.briefs import TableBrief
from northstar_pipeline.agent.query import write_query
from northstar_pipeline.agent.relevance import relevant
from northstar_pipeline.model.ai_settings import AiSettings
from northstar_pipeline.model.checks import CheckResult
from northstar_pipeline.model.names import Ref
from northstar_pipeline.model.tables import Column, Rows
from northstar_pipeline_tests.support.model_server import query_reply

RIGHT, WRONG = "SELECT count(*) AS n FROM raw.sales", "SELECT total FROM raw.sales"


def engine(suggestion):
    return [] if suggestion.sql == RIGHT else [CheckResult("runs", False, 'Column "total" not found')]


def test_a_query_is_corrected_from_the_engines_error(model, sales):
    model.add(query_reply(WRONG), query_reply(RIGHT, "Counts sales."))
    answer = write_query(AiSettings(), "How many sales?", "postgres", [sales], ["sales.buyer = people.name"], engine)
    assert (answer.suggestion.sql, answer.suggestion.explanation, answer.usage.attempts) == (RIGHT, "Counts sales.", 2)
    assert all(text in model.prompts[0] for text in ("How many sales?", "PostgreSQL", "Quispe", "people.name"))
    assert "not found" in model.prompts[1]


def test_attempts_are_bounded(model, sales):
    model.add(*[query_reply(WRONG)] * 4)
    answer = write_query(AiSettings(), "Total", "duckdb", [sales], [], engine)
    assert (answer.suggestion, answer.problems[0].check, len(model.requests)) == (None, "runs", 3)


def test_a_repair_shows_the_query_and_its_error_but_no_private_value(model, sales):
    model.add(query_reply(RIGHT))
    error = "Could not convert string 'Okafor' to INT"
    write_query(AiSettings(sample_rows=0), "Repair it.", "duckdb", [sales], [], engine, WRONG, problem=error)
    assert WRONG in model.prompts[0] and "Could not convert string" in model.prompts[0]
    assert "Okafor" not in model.prompts[0]


def test_the_model_may_say_that_the_tables_cannot_answer(model, sales):
    model.add(query_reply("", "No table holds costs."))
    answer = write_query(AiSettings(), "Profit", "duckdb", [sales], [], engine)
    assert answer.suggestion is None and "No table holds costs." in answer.problems[0].message


def test_wide_tables_keep_the_columns_that_were_asked_for(model):
    columns = (*(Column(f"filler_{number}", "VARCHAR") for number in range(1000)), Column("net_margin", "DOUBLE"))
    table = TableBrief(Ref("processed", "wide"), columns, 9, {}, Rows(columns, [("text",) * 1001] * 9))
    model.add(query_reply(RIGHT))
    write_query(AiSettings(prompt_characters=2000), "Average margins", "duckdb", [table], [], engine)
    task = model.requests[0]["messages"][1]["content"]
    assert "net_margin" in task and len(task) < 2100


def catalog(**tables):
    tables |= {f"audit_{number}": "id name" for number in range(200)}
    return {Ref("processed", name): [Column(c, "INT") for c in names.split()] for name, names in tables.items()}


def test_relevant_tables_include_the_one_that_joins_them():
    tables = catalog(categories="id name", invoices="id total", link="a b", staff="id name")
    categories, invoices, link, *_ = tables
    found = relevant("Invoice totals by category name", tables, [(link, invoices), (link, categories)], limit=3)
    assert set(found) == {categories, invoices, link}


def test_a_table_that_is_named_in_full_comes_first():
    tables = catalog(invoices="id total")
    assert relevant("invoice totals like processed.audit_77", tables, [])[0].name == "audit_77"


def test_accents_and_scripts_without_spaces_match():
    tables = catalog(regiones="poblacion", 売上="金額")
    assert relevant("Población", tables, [])[0].name == "regiones"
    assert relevant("月ごとの売上", tables, [])[0].name == "売上"
