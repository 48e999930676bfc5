"""The reference of northstar.toml, made from the settings' types, defaults and docstrings."""

import ast
import inspect
import json
from collections import defaultdict
from enum import Enum
from itertools import pairwise
from typing import Literal, get_args, get_origin

from northstar_pipeline.model.sections import Section
from northstar_pipeline.model.settings import Settings
from northstar_pipeline_tests.docs.pages import REFERENCE, with_generated

PAGE = REFERENCE / "settings.md"
# What stands for a name that the user chooses, where it is not NAME.
_PLACEHOLDERS = {"table": "TABLE", "formats": "KEY"}


def current_page():
    """Keys that several TOML tables inherit are listed once, under all of their names."""
    tables = defaultdict(list)
    for path, section in _tables_in(Settings):
        for owner in section.__mro__[: section.__mro__.index(Section)]:
            tables[owner].append(f"`[{path}]`")
    return with_generated(PAGE, "".join(_describe(owner, names) for owner, names in tables.items()))


def _tables_in(section, prefix=""):
    for key, field in section.model_fields.items():
        if inner := _section_of(field):
            path = prefix + key + (f".{_PLACEHOLDERS.get(key, 'NAME')}" if get_origin(field.annotation) is dict else "")
            yield path, inner
            yield from _tables_in(inner, f"{path}.")


def _section_of(field):
    return next((kind for kind in _types_of(field) if isinstance(kind, type) and issubclass(kind, Section)), None)


def _types_of(field):
    return (field.annotation, *get_args(field.annotation))


def _describe(section, names):
    meanings = _docstrings_of_keys(section)
    fields = {key: section.model_fields[key] for key in inspect.get_annotations(section)}
    rows = [
        f"| `{key}` | {_default(field)} | {meanings[key]}{_choices(field)} |\n"
        for key, field in fields.items()
        if not _section_of(field)
    ]
    heading = f"\n## {' or '.join(names)}\n\n{inspect.getdoc(section)}\n\n"
    return heading + "| Key | Default | Meaning |\n|---|---|---|\n" + "".join(rows)


def _docstrings_of_keys(section):
    """Read here, since pydantic's own option would parse the source at every start of the command."""
    [definition] = ast.parse(inspect.getsource(section)).body
    return {
        key.target.id: " ".join(below.value.value.split())
        for key, below in pairwise(definition.body)
        if isinstance(key, ast.AnnAssign) and isinstance(below, ast.Expr)
    }


def _default(field):
    if field.is_required():
        return "Required"
    return "" if field.default_factory or field.default in (None, "", ()) else _as_toml(field.default)


def _choices(field):
    for kind in _types_of(field):
        if get_origin(kind) is Literal or (isinstance(kind, type) and issubclass(kind, Enum)):
            *others, last = map(_as_toml, get_args(kind) or kind)
            return f" It is {', '.join(others)} or {last}."
    return ""


def _as_toml(value):
    return f"`{json.dumps(value)}`"
