"""The unit tests in sql/tests/: a TOML file for each dataset, with a table for each test."""

import tomllib
from collections import defaultdict
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Any

from pydantic import Field, TypeAdapter, ValidationError

from northstar_pipeline.model.errors import SqlError
from northstar_pipeline.model.names import DEFAULT_PROJECT, DatasetName, Layer
from northstar_pipeline.model.sections import Section
from northstar_pipeline.workspace import sql_files

# Rows by column name, or a SELECT that gives them. TOML has no NULL, so `{}` stands for it.
TestRows = list[dict[str, Any]] | str


@dataclass(frozen=True)
class UnitTest:
    """Given rows, and expected ones. `given` is by table, such as `processed.orders`."""

    name: str
    given: dict[str, TestRows]
    expect: TestRows


class _Test(Section):
    given: dict[str, dict[str, TestRows] | TestRows] = Field(default_factory=dict)
    expect: TestRows


def folder_of(project: str) -> Path:
    return Path(sql_files.FOLDER, *(() if project == DEFAULT_PROJECT else ("projects", project)), "tests")


def paths_by_dataset(root: Path, project: str) -> dict[str, list[Path]]:
    """Return the test files by dataset. `revenue.toml` tests results.revenue; any other's file has its whole name."""
    found = defaultdict(list)
    for path in sql_files.files_below(root, folder_of(project), "**/*.toml"):
        found[path.stem.lower() if "." in path.stem else f"{Layer.RESULTS}.{path.stem.lower()}"].append(path)
    return found


def paths_of(root: Path, name: DatasetName) -> list[Path]:
    return paths_by_dataset(root, name.project).get(str(name), [])


def read(root: Path, path: Path) -> list[UnitTest]:
    try:
        document = tomllib.loads(sql_files.text_of(root, path), parse_float=Decimal)
        tests = TypeAdapter(dict[str, _Test]).validate_python(document)
    except tomllib.TOMLDecodeError as error:
        raise SqlError(f"{path} is not valid TOML: {error}. Correct it.") from error
    except ValidationError as error:
        where = ".".join(map(str, error.errors()[0]["loc"][:2]))
        raise SqlError(
            f"{path} is not understood at {where}. Write each test as [NAME], followed by "
            "given.processed.orders = [{ id = 1 }] for each input, and expect = [{ total = 1 }]."
        ) from error
    return [UnitTest(name, _by_table(test.given), test.expect) for name, test in tests.items()]


def render(tests: list[UnitTest]) -> str:
    import tomlkit

    def rows(value: TestRows) -> str:
        if isinstance(value, str):
            return tomlkit.string(value, multiline="\n" in value).as_string()
        return "".join(["[\n", *(f"    {sql_files.toml_value(row)},\n" for row in value), "]"]) if value else "[]"

    blocks = []
    for test in tests:
        given = (
            f"given.{'.'.join(map(sql_files.toml_key, t.split('.')))} = {rows(r)}\n" for t, r in test.given.items()
        )
        blocks.append(f"[{sql_files.toml_key(test.name)}]\n{''.join(given)}expect = {rows(test.expect)}\n")
    return "\n".join(blocks)


def _by_table(given: dict[str, dict[str, TestRows] | TestRows]) -> dict[str, TestRows]:
    """Flatten the given rows by table, whose name is a dotted key, or one key in quotes."""
    tables: dict[str, TestRows] = {}
    for key, value in given.items():
        tables |= {f"{key}.{name}": rows for name, rows in value.items()} if isinstance(value, dict) else {key: value}
    return tables
