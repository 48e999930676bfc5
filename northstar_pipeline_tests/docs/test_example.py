"""The example workspace at the root, as a fresh clone has it."""

import csv
import shlex
from decimal import Decimal

import pytest

from northstar_pipeline_tests.docs.pages import REFERENCE, ROOT, blocks, copy_example, replay
from northstar_pipeline_tests.support.workspace import Scratch

pytestmark = pytest.mark.slow


def files_in(folder):
    paths = [folder / "northstar.toml", *(folder / "data").rglob("*"), *(folder / "sql").rglob("*")]
    return {path.relative_to(folder): path.read_bytes() for path in paths if path.is_file()}


@pytest.fixture
def clone(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Scratch(copy_example(tmp_path))


def test_the_example_builds_and_holds_the_accident_of_the_readme(clone):
    clone.run("--apply")

    assert set(clone.statuses().values()) == {"ok"}
    assert clone("plan")["steps"] == []
    assert files_in(clone.root) == files_in(ROOT)
    *_, footer = csv.reader((ROOT / "data" / "orders.csv").read_text().splitlines())
    [[total]] = clone.rows("SELECT sum(revenue) FROM results.monthly_growth")
    assert footer[:6] == ["Total", "", "", "", "", f"${Decimal(total):,}"]
    replay(ROOT / "README.md", clone.root)


def test_the_commands_of_the_results_page_work_on_it(clone):
    clone.run("--apply")
    for script in blocks(REFERENCE / "results.md", "sh"):
        for _, *words in map(shlex.split, script.splitlines()):
            if "ask" not in words:
                clone.text(*words, *(["--yes"] if "apply" in words else []))

    assert clone.statuses()["results.refunded"] == "ok"
