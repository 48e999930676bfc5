"""What each tool does, and for whom."""

import re

import pytest

from northstar_pipeline_tests.docs.pages import REFERENCE
from northstar_pipeline_tests.support.assistant import in_process
from northstar_pipeline_tests.support.company import EMPLOYEES, ORDERS, VISIBLE, leaked

COUNT = "SELECT count(*) AS n FROM processed.orders"
DOUBLED = "SELECT 2 * sum(amount) AS revenue FROM processed.orders"
ABOUT_ONE = ("describe_dataset", "get_sql", "get_lineage", "list_versions", "list_relationships", "list_alerts")


def apply(assistant, tool, **arguments):
    return assistant("apply_plan", plan_id=assistant(tool, **arguments)["plan_id"])


def test_the_tools_and_their_arguments_are_those_documented(ed):
    page = (REFERENCE / "mcp.md").read_text()
    rows = re.findall(r"^\| `(\w+)` \|([^|]*)\| (reads|destructive|writes) \|", page, re.MULTILINE)
    documented = {name: (set(re.findall(r"`(\w+)`", arguments)), hint) for name, arguments, hint in rows}
    hints = {(True, False): "reads", (False, True): "destructive", (False, False): "writes"}
    assert documented == {
        name: (
            tool.input_schema["properties"].keys() - {"project"},
            hints[tool.annotations.read_only_hint, tool.annotations.destructive_hint],
        )
        for name, tool in ed.tools().items()
    }


def test_the_tools_that_read_change_nothing(company, hr):
    def state():
        files = {path: path.read_text() for path in (company.root / "sql").rglob("*.sql")}
        return company("ls"), company("audit"), files

    before = state()
    hr("test_query", sql=COUNT)
    hr("plan_create", name="results.n", sql=COUNT)
    hr("plan_edit", name="results.revenue", sql=DOUBLED)
    hr("plan_restore", name="results.revenue", version=1)
    hr("plan_cleaning", name="processed.employees", sql="FROM raw.employees")
    for sql in ("DROP TABLE processed.orders", "SELECT 1; SELECT 2", "FROM read_csv('data/orders.csv')", "SELEC 1"):
        assert hr.refusal("query", sql=sql)["label"] == "sql_error"
    assert state() == before


def test_a_dataset_is_described_with_its_findings_joins_and_lineage(hr):
    orders = hr("describe_dataset", name="processed.orders")
    assert {"candidate_key", "relationship"} <= {finding["kind"] for finding in orders["findings"]}
    assert {change["column"]: change["lost"] for change in orders["changes"]}["amount"] == 1
    [join] = hr("list_relationships", name="silver.employees")["relationships"]
    assert (join["table"], join["columns"], join["orphans"]) == ("processed.orders", ["employee_id"], 0)
    [column] = hr("get_lineage", name="results.revenue", column="revenue")["columns"]
    assert column["upstream"] == ["processed.orders.amount", "raw.orders.amount"]
    assert [d["name"] for d in hr("list_datasets", layer="raw", search="ORD")["datasets"]] == ["raw.orders"]


def test_an_edit_makes_a_version_and_a_restore_another(ed):
    apply(ed, "plan_edit", name="results.revenue", sql=DOUBLED)
    assert ed("query", sql="FROM results.revenue")["rows"] == [["40385.00"]]
    apply(ed, "plan_restore", name="results.revenue", version=1)
    assert ed("query", sql="FROM results.revenue")["rows"] == [["20192.50"]]
    assert [version["number"] for version in ed("list_versions", name="results.revenue")["versions"]] == [3, 2, 1]
    assert ed("get_sql", name="results.revenue", version=2)["sql"] == DOUBLED
    assert "no version 9" in ed.refusal("get_sql", name="results.revenue", version=9)["message"]


def test_a_cleaning_query_is_checked_and_corrected(hr):
    name = "processed.employees"
    refused = hr("plan_cleaning", fails=True, name=name, sql="FROM raw.employees WHERE unit = 'shop'")
    assert (refused["plan_id"], refused["problems"][0]["check"]) == (None, "no_row_loss")
    masked = "SELECT id::BIGINT AS id, nullif(name, 'N2') AS name, salary::BIGINT AS salary, unit FROM raw.employees"
    assert hr("plan_cleaning", fails=True, name=name, sql=masked)["problems"][0]["check"] == "no_value_loss"
    apply(hr, "plan_cleaning", name=name, sql=masked, allow_loss=["name"])
    assert hr("query", sql="SELECT count(name) FROM processed.employees")["rows"] == [[19]]
    assert "plan_edit" in hr.refusal("plan_cleaning", name="results.revenue", sql=COUNT)["message"]


def test_a_plan_is_applied_once_by_its_author_unless_it_is_stale(ed, hr):
    first, second = (ed("plan_edit", name="results.revenue", sql=sql)["plan_id"] for sql in (DOUBLED, COUNT))
    unknown = hr.refusal("apply_plan", plan_id="0" * 16)
    assert hr.refusal("apply_plan", plan_id=first) == unknown
    ed("apply_plan", plan_id=first)
    assert ed.refusal("apply_plan", plan_id=first) == unknown
    assert "stale" in ed.refusal("apply_plan", plan_id=second)["message"]
    assert ed("get_sql", name="results.revenue")["sql"] == DOUBLED


def test_a_refresh_tells_what_was_built_and_what_failed(company, hr):
    company.write("orders.csv", ORDERS + "201,1,100.00,31/01/2024,01/02/2024\n")
    company.write("employees.csv", EMPLOYEES.replace("salary", "pay"))
    outcomes = {dataset["name"]: dataset["outcome"] for dataset in hr("refresh", fails=True)["datasets"]}
    assert outcomes["results.revenue"] == "built" and "failed" in outcomes.values()
    assert hr("query", sql="FROM results.revenue")["rows"] == [["20292.50"]]
    assert hr("query", sql="FROM results.headcount")["behind"] == ["results.headcount"]
    assert {alert["label"] for alert in hr("list_alerts")["alerts"]} == {"upstream_change"}
    company.write("employees.csv", EMPLOYEES)
    hr("refresh", names=["raw.employees"])
    assert hr("list_alerts")["alerts"] == [] and hr("list_alerts", include_resolved=True)["alerts"]


def test_a_viewer_only_reads(company, ed):
    plan_id = ed("plan_create", name="results.n", sql=COUNT)["plan_id"]
    calls = {
        "test_query": {"sql": COUNT},
        "plan_create": {"name": "results.n", "sql": COUNT},
        "plan_edit": {"name": "results.revenue", "sql": COUNT},
        "plan_cleaning": {"name": "processed.orders", "sql": "FROM raw.orders"},
        "plan_restore": {"name": "results.revenue", "version": 1},
        "apply_plan": {"plan_id": plan_id},
        "refresh": {},
    }
    with in_process(company, "vi") as vi:
        assert vi("describe_workspace")["user"] == {"name": "vi", "role": "viewer", "teams": ["sales"]}
        assert vi("query", sql=COUNT)["rows"] == [[200]]
        assert {vi.refusal(tool, **arguments)["label"] for tool, arguments in calls.items()} == {"permission"}
    assert "raw table" in ed.refusal("plan_cleaning", **calls["plan_cleaning"])["message"]


def test_no_tool_tells_of_hidden_data(ed):
    said = [ed.raw(tool) for tool in ("describe_workspace", "list_datasets", "list_relationships", "refresh")]
    said += [ed.raw(tool, name=name) for tool in ABOUT_ONE for name in VISIBLE]
    assert leaked(said) == []
    for tool in ABOUT_ONE:
        hidden, absent = (ed.refusal(tool, name=name) for name in ("results.wages", "results.wagez"))
        assert str(hidden) == str(absent).replace("wagez", "wages")


def test_another_project_is_reached_by_an_argument_and_reads_what_is_shared(company, ed):
    assert "no project lab" in ed.refusal("list_datasets", project="lab")["message"]
    company("project", "add", "lab")
    for name in ("processed.orders", "processed.employees"):
        company("share", name, "--with", "lab")
    assert [dataset["name"] for dataset in ed("list_datasets", project="lab")["datasets"]] == ["shared.orders"]
    assert ed("describe_dataset", name="shared.orders", project="lab")["rows"] == 200
    for tool in ("describe_dataset", "get_sql", "list_versions", "list_alerts", "list_relationships"):
        assert "Nothing is shared" in ed.refusal(tool, name="shared.employees", project="lab")["message"]
    assert ed("list_versions", name="shared.orders", project="lab")["versions"][0]["sql"] is None
    assert ed("list_alerts", name="shared.orders", project="lab")["alerts"] == []
    apply(ed, "plan_create", name="results.n", sql="SELECT count(*) AS n FROM shared.orders", project="lab")
    assert ed("query", sql="FROM results.n", project="lab")["rows"] == [[200]]
    ed.refusal("query", sql="FROM results.n")


@pytest.mark.parametrize(
    ("tool", "arguments", "cause"),
    [
        ("query", {}, "sql"),
        ("plan_restore", {"name": "results.revenue", "version": 10**30}, "less than"),
        ("query", {"sql": "SELECT 1", "limit": 0}, "limit"),
        ("query", {"sql": "SELECT 1", "offset": 10**9}, "Paging ends"),
        ("query", {"sql": "SELECT 1", "warehouse": "pg"}, "pg"),
        ("query", {"sql": "SELECT 1", "warehose": "pg"}, "warehose"),
        ("plan_create", {"name": "revenue", "sql": "SELECT 1 AS n"}, "layer.name"),
        ("plan_create", {"name": "results.n", "sql": "SELECT 1 AS n", "schedule": "often"}, "often"),
        ("refresh", {"force": True}, "Name them"),
        ("refresh", {"name": "results.revenue"}, "names"),
    ],
)
def test_bad_arguments_get_their_cause(ed, tool, arguments, cause):
    reply = ed.raw(tool, **arguments)
    assert reply.is_error and cause in reply.content[0].text and "Traceback" not in reply.content[0].text
