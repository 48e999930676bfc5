"""The reference pages keep up with the code."""

import json
import re
import tomllib
from typing import get_args, get_origin

import pytest
from pydantic import BaseModel

from northstar_pipeline.model.errors import Label
from northstar_pipeline.model.settings import Settings
from northstar_pipeline.workspace import sql_files
from northstar_pipeline_tests.docs import command_reference
from northstar_pipeline_tests.docs.pages import DOCS, REFERENCE, ROOT, blocks, prose

PAGES = [ROOT / "README.md", *sorted(DOCS.rglob("*.md"))]


def code_in(text):
    return set(re.findall(r"`([^`]+)`", text))


def tables_of(section, path=""):
    """Each TOML table with the defaults of its plain keys. A name that the user chooses is written `*`."""
    defaults = {}
    for key, field in section.model_fields.items():
        inner = [t for t in (field.annotation, *get_args(field.annotation)) if is_section(t)]
        if inner:
            chosen = ".*" if get_origin(field.annotation) is dict else ""
            yield from tables_of(inner[0], f"{path}.{key}{chosen}".lstrip("."))
        else:
            defaults[key] = shown_default(field)
    # The top level has only [variables], whose keys the user chooses.
    if defaults and path:
        yield path, defaults


def shown_default(field):
    is_unset = field.is_required() or field.default_factory or field.default in (None, "", ())
    return "" if is_unset else f"`{json.dumps(field.default)}`"


def is_section(annotation):
    return isinstance(annotation, type) and issubclass(annotation, BaseModel)


def documented_tables():
    """A heading names tables as `[sources.NAME]`, and each row below it gives keys and their default."""
    found = {}
    for section in prose(REFERENCE / "settings.md").split("\n## ")[1:]:
        rows = re.findall(r"^\| (`.*?) \|(.*?)\|", section, re.MULTILINE)
        defaults = {key: default.strip() for keys, default in rows for key in code_in(keys)}
        for table in re.findall(r"`\[(.+?)\]`", section.partition("\n")[0]):
            found.setdefault(re.sub("[A-Z]+", "*", table), {}).update(defaults)
    return found


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_the_command_reference_is_current():
    assert command_reference.PAGE.read_text() == command_reference.current_page(), "Run `make docs`."


def test_every_command_has_its_json_described():
    section = prose(command_reference.PAGE).split("\n## JSON\n")[1].split("\n## ")[0]
    assert command_reference.commands().keys() - code_in(section) == set()


def test_every_label_is_explained():
    assert set(Label) - code_in(prose(command_reference.PAGE)) == set()


def test_the_settings_page_lists_exactly_the_settings_and_their_defaults():
    assert documented_tables() == dict(tables_of(Settings))


def test_the_settings_example_is_valid():
    [example] = blocks(REFERENCE / "settings.md", "toml")
    assert Settings.model_validate(tomllib.loads(example)).sources


def test_the_example_of_a_file_in_sql_is_understood():
    [example] = [text for text in blocks(REFERENCE / "results.md", "sql") if "-- northstar:" in text]
    file = sql_files.parse(example)
    assert (file.schedule.timezone, [rule.blocking for rule in file.rules]) == ("Europe/Berlin", [True, False])


def test_the_readme_lists_every_page():
    listed = set(re.findall(r"\]\(docs/([^)#]+\.md)", prose(ROOT / "README.md")))
    assert listed == {page.relative_to(DOCS).as_posix() for page in DOCS.rglob("*.md")}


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


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!\w+:)(.+?)\)", re.sub(r"`[^`]*`", "", prose(page))):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        assert not anchor or anchor in anchors_of(target), link
