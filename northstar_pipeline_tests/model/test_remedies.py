import ast
import copy
import pickle
import re
from pathlib import Path

import pytest
from pydantic import TypeAdapter

import northstar_pipeline
from northstar_pipeline.model import errors
from northstar_pipeline.model.checks import Problem
from northstar_pipeline.model.datasets import Failure
from northstar_pipeline.model.errors import Label, SourceError
from northstar_pipeline.model.remedies import Remedy, joined, offers_in
from northstar_pipeline.model.secrets import redact, remember
from northstar_pipeline_tests.support.assistant import in_process

PACKAGE = Path(northstar_pipeline.__file__).parent
# What these write is read in a terminal, in Dagster's UI or by an MCP client, and never on a page.
PLAIN_TEXT = re.compile(r"cli/|mcp/|serve/|orchestration/(?!sensor_state)")
HELD = "Held. See " + Remedy.SEE_HELD("raw.a") + ", or " + Remedy.QUESTIONS() + "."


@pytest.fixture(scope="module")
def modules():
    paths = [path.relative_to(PACKAGE) for path in PACKAGE.rglob("*.py") if path.name != "remedies.py"]
    return {path: ast.parse((PACKAGE / path).read_text()) for path in paths if not PLAIN_TEXT.match(str(path))}


def test_no_message_spells_a_command_by_hand(modules):
    spelled = []
    for path, tree in modules.items():
        nodes = list(ast.walk(tree))
        docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
        spelled += [
            f"{path}:{node.lineno}"
            for node in nodes
            if isinstance(node, ast.Constant) and node not in docstrings
            if re.search(r"(`|: )northstar [a-z-]|limits\.\w* in northstar|\[ai\]", str(node.value))
        ]
    assert spelled == [], "Write it as a Remedy."


def test_no_f_string_takes_the_remedies_out_of_a_message(modules):
    lost = [f"{path}:{node.lineno} {ast.unparse(node)}" for path, tree in modules.items() for node in formatted(tree)]
    assert lost == [], "Join it with + or joined()."


def formatted(tree):
    """The messages, errors of ours and remedies that a module puts into f-strings."""

    def within(node):
        return [inner.value for inner in ast.walk(node) if isinstance(inner, ast.FormattedValue)]

    def is_message(node):
        return re.search(r"\bRemedy\.|\.(message|detail)\b", ast.unparse(node))

    yield from filter(is_message, within(tree))
    for scope in ast.walk(tree):
        names = set()
        if isinstance(scope, ast.ExceptHandler) and scope.name:
            names = {scope.name} if set(re.findall(r"\w+", ast.unparse(scope.type))) & set(vars(errors)) else set()
        elif isinstance(scope, ast.FunctionDef | ast.Module):
            inside = scope.body if isinstance(scope, ast.Module) else ast.walk(scope)
            names = {ast.unparse(n.targets[0]) for n in inside if isinstance(n, ast.Assign) and is_message(n.value)}
        if names:
            yield from (node for node in within(scope) if isinstance(node, ast.Name) and node.id in names)


def test_a_message_reads_in_the_words_of_the_command_line():
    assert HELD == "Held. See `northstar diff raw.a --held`, or `northstar questions`."
    assert [(offer.remedy, offer.subject) for offer in offers_in(HELD)] == [
        (Remedy.SEE_HELD, "raw.a"),
        (Remedy.QUESTIONS, ""),
    ]


@pytest.mark.parametrize(
    "passed_on",
    [
        lambda text: str(SourceError("a.csv cannot be loaded: " + str(SourceError(text)))),
        lambda text: joined(["First.", text, "Last."]),
        lambda text: Problem("runs", "It fails.", examples=("1", text)).detail,
        lambda text: Failure(Label.SOURCE, text, ("1",)).detail,
        lambda text: redact("postgres://ann:hunter2@db refused. " + text),
        lambda text: pickle.loads(pickle.dumps(text)),
        copy.deepcopy,
    ],
)
def test_remedies_survive(passed_on):
    assert HELD in passed_on(HELD)
    assert offers_in(passed_on(HELD)) == offers_in(HELD)


def test_remedies_are_stored_and_a_text_that_spells_one_stays_text():
    stored = TypeAdapter(Failure)
    for spelled in (f"The file {HELD}", stored.dump_json(Failure(Label.SOURCE, HELD)).decode()):
        for message, offers in ((spelled, []), (spelled + HELD, offers_in(HELD))):
            found = stored.validate_json(stored.dump_json(Failure(Label.SOURCE, message))).message
            assert (found, offers_in(found)) == (message, offers)


def test_a_secret_is_masked_inside_a_remedy_and_across_one():
    remember({"A": "raw.hidden_a1", "B": "b2 `northstar alerts"})
    inside = redact(Remedy.SHOW("raw.hidden_a1") + Remedy.RUN())
    assert (inside, [offer.remedy for offer in offers_in(inside)]) == (
        "`northstar show ***``northstar run`",
        [Remedy.RUN],
    )
    assert redact("b2 " + Remedy.ALERTS()) == "***`"


def test_the_json_of_the_command_and_of_mcp_lists_the_remedies_of_a_build_and_of_a_refusal(chain):
    chain.write("sales.csv", (chain.data / "sales.csv").read_text().splitlines()[0] + "\n")
    accept = [{"kind": "accept", "subject": "raw.sales", "text": "`northstar run --accept raw.sales`"}]
    results = {result["name"]: result for result in chain("run", exits=1)["datasets"]}
    assert results["raw.sales"]["remedies"] == accept
    assert [(r["kind"], r["subject"]) for r in results["results.total"]["remedies"]] == [("show", "raw.sales")]
    shown = chain("show", "raw.sales")
    assert [part["remedies"] for part in (shown["error"], shown["alerts"][0], shown["builds"][0])] == [accept] * 3
    refusal = chain("show", "results.zzz", exits=1)["error"]
    assert [remedy["kind"] for remedy in refusal["remedies"]] == ["list_datasets"]
    with in_process(chain) as assistant:
        assert assistant("describe_dataset", name="raw.sales")["error"]["remedies"] == accept
        assert assistant.refusal("describe_dataset", name="results.zzz") == refusal
