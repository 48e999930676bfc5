"""The reference pages keep up with the code."""

import re
import tomllib

import pytest

from northstar_pipeline.model.errors import Label
from northstar_pipeline.model.settings import Settings
from northstar_pipeline.workspace import sql_files
from northstar_pipeline_tests.docs import command_reference, settings_reference
from northstar_pipeline_tests.docs.pages import DOCS, REFERENCE, ROOT, blocks, prose

PAGES = [ROOT / "README.md", *sorted(DOCS.rglob("*.md"))]


def code_in(text):
    return set(re.findall(r"`([^`]+)`", text))


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("reference", [command_reference, settings_reference], ids=["commands", "settings"])
def test_a_generated_reference_is_current(reference):
    assert reference.PAGE.read_text() == reference.current_page(), "Run `make docs`."


def test_every_command_has_its_json_described():
    section = prose(REFERENCE / "scripting.md").split("\n## JSON\n")[1].split("\n## ")[0]
    assert command_reference.commands().keys() - code_in(section) == set()


def test_every_label_is_explained():
    assert set(Label) - code_in(prose(REFERENCE / "scripting.md")) == set()


def test_the_settings_example_is_valid():
    [example] = blocks(REFERENCE / "settings.md", "toml")
    assert Settings.model_validate(tomllib.loads(example)).sources


def test_the_example_of_a_file_in_sql_is_understood():
    [example] = [text for text in blocks(REFERENCE / "sql-folder.md", "sql") if "-- northstar:" in text]
    file = sql_files.parse(example)
    assert (file.schedule.timezone, [rule.blocking for rule in file.rules]) == ("Europe/Berlin", [True, False])


def test_the_index_lists_every_page():
    listed = set(re.findall(r"\]\((\w[^)#]+\.md)", prose(DOCS / "README.md")))
    assert listed | {"README.md"} == {page.relative_to(DOCS).as_posix() for page in DOCS.rglob("*.md")}


def test_every_command_and_option_that_a_page_names_exists():
    commands, wrong = command_reference.commands(), []
    starts = {name.split()[0] for name in commands}
    for page in PAGES:
        for line in re.findall(r"(?:`|^|^\$ )northstar ([a-z][^`\n]*)", page.read_text(), re.MULTILINE):
            name = next((name for name in commands if f"{line} ".startswith(f"{name} ")), None)
            options = {option for p in commands[name].params for option in p.opts + p.secondary_opts} if name else set()
            if line not in starts and (name is None or set(re.findall(r" (--[a-z-]+)", line)) - options):
                wrong.append((page.name, line))
    assert wrong == []


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!\w+:)(.+?)\)", re.sub(r"`[^`]*`", "", prose(page))):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        assert not anchor or anchor in anchors_of(target), link
