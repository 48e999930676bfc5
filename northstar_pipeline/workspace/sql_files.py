"""The files in sql/: where each dataset's query lives, and the settings in its leading comment."""

import glob
import json
import re
import tomllib
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from pydantic import Field, ValidationError

from northstar_pipeline.model.datasets import Declarations, Schedule
from northstar_pipeline.model.errors import SqlError
from northstar_pipeline.model.names import DEFAULT_PROJECT, LAKE, LAYERS_BY_WORD, DatasetName
from northstar_pipeline.model.naming import normalize_name
from northstar_pipeline.model.rules import AlertRule
from northstar_pipeline.model.sections import Section

FOLDER = "sql"
MACROS = Path(FOLDER, "macros")
_MARK = "-- northstar:"
_SETTING = re.compile(r"\s*--\s*northstar\s*:(?=\s*[\w.]+\s*=)|-- northstar:", re.IGNORECASE)


@dataclass(frozen=True)
class SqlFile:
    sql: str
    view: bool = False
    target: str | None = None
    schedule: Schedule | None = None
    waivers: tuple[str, ...] = ()
    rules: tuple[AlertRule, ...] = ()
    declared: Declarations = field(default_factory=Declarations)


class _Header(Section):
    view: bool = False
    target: str | None = None
    schedule: str | None = None
    timezone: str = "UTC"
    allow_loss: tuple[str, ...] = ()
    rule: tuple[AlertRule, ...] = ()
    description: str = ""
    column: dict[str, str] = Field(default_factory=dict)
    contract: dict[str, str] = Field(default_factory=dict)


def path_of(name: DatasetName) -> Path:
    """Where a new file goes, relative to the workspace."""
    project = () if name.project == DEFAULT_PROJECT else ("projects", name.project)
    warehouse = () if name.warehouse == LAKE else ("warehouses", name.warehouse)
    return Path(FOLDER, *project, *warehouse, name.layer.value, f"{name.name}.sql")


def locate(root: Path, name: DatasetName) -> Path:
    """Where the dataset's file is, which may be in a subfolder of its layer's."""
    path = path_of(name)
    if (root / path).is_file():
        return path
    return next(iter(files_below(root, path.parent, f"*/**/{glob.escape(path.name)}")), path)


def name_at(path: Path) -> DatasetName:
    """The dataset that a file stands for. Subfolders of a layer's folder are no part of the name."""
    parts, where = list(path.parts[1:-1]), {"projects": DEFAULT_PROJECT, "warehouses": LAKE}
    for folder in where:
        if len(parts) > 2 and parts[0] == folder:
            where[folder], parts = parts[1], parts[2:]
    if not parts or parts[0] not in LAYERS_BY_WORD or not normalize_name(path.stem):
        raise SqlError(f"{path} is in no layer's folder. Move it to {FOLDER}/results/ or {FOLDER}/processed/.")
    name = DatasetName(where["projects"], where["warehouses"], LAYERS_BY_WORD[parts[0]], normalize_name(path.stem))
    if (proper := Path(path_of(name).parent, *parts[1:], path_of(name).name)) != path:
        raise SqlError(f"{path} is not named as its dataset would be. Rename it to {proper}.")
    return name


def paths_in(root: Path) -> list[Path]:
    """The files that stand for datasets."""
    return [path for path in files_below(root, Path(FOLDER)) if not path.is_relative_to(MACROS)]


def files_below(root: Path, folder: Path, pattern: str = "**/*.sql") -> list[Path]:
    found = (path.relative_to(root) for path in (root / folder).glob(pattern) if path.is_file())
    return sorted(path for path in found if not any(part.startswith(".") for part in path.parts))


def text_of(root: Path, path: Path) -> str:
    try:
        return (root / path).read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise SqlError(f"{path} is not UTF-8 text. Save it again as UTF-8.") from error


def read(root: Path, path: Path) -> SqlFile:
    text = text_of(root, path)
    try:
        return parse(text)
    except SqlError as error:
        raise SqlError(f"{path}: " + str(error)) from error


def parse(text: str) -> SqlFile:
    settings: dict[str, Any] = {"rule": []}
    lines = text.replace("\r\n", "\n").split("\n")
    leading = next((n for n, line in enumerate(lines) if line.strip()[:2] not in ("", "--")), len(lines))
    below = (n for n, line in enumerate(lines[leading:], leading + 1) if _is_setting(line))
    if late := next((n for n in below if not _ends_in_quotes("\n".join(lines[: n - 1]))), None):
        raise SqlError(f"Line {late} is a `{_MARK}` setting, which counts only above the query. Move it to the top.")
    try:
        for line in filter(_is_setting, lines[:leading]):
            for key, value in tomllib.loads(line.partition(":")[2]).items():
                if isinstance(value, dict) and isinstance(settings.get(key), dict):
                    value = settings[key] | value
                settings[key] = [*settings[key], value] if key == "rule" else value
        header = _Header.model_validate(settings)
    except (tomllib.TOMLDecodeError, ValidationError) as error:
        fault = error if isinstance(error, tomllib.TOMLDecodeError) else _first_fault(error)
        raise SqlError(
            f"A `{_MARK}` line is not understood ({fault}). Write one setting to a line, "
            f"such as `{_MARK} view = true`. The settings are {', '.join(_Header.model_fields)}."
        ) from error
    sql = "\n".join([*(line for line in lines[:leading] if not _is_setting(line)), *lines[leading:]]).strip()
    schedule = Schedule(header.schedule, header.timezone) if header.schedule else None
    declared = Declarations(header.description, header.column, header.contract)
    return SqlFile(sql, header.view, header.target, schedule, tuple(sorted(header.allow_loss)), header.rule, declared)


def render(file: SqlFile) -> str:
    header = "".join(f"{_MARK} {key} = {toml_value(value)}\n" for key, value in _settings(file))
    return f"{header}{file.sql.strip()}\n"


def _settings(file: SqlFile) -> Iterator[tuple[str, Any]]:
    if file.declared.description:
        yield "description", file.declared.description
    for table, entries in (("column", file.declared.columns), ("contract", file.declared.contract)):
        for name, text in entries.items():
            yield f"{table}.{toml_key(name)}", text
    if file.view:
        yield "view", True
    if file.target:
        yield "target", file.target
    if file.schedule:
        yield "schedule", file.schedule.cron
        yield "timezone", file.schedule.timezone
    if file.waivers:
        yield "allow_loss", sorted(file.waivers)
    for rule in file.rules:
        yield (
            "rule",
            {key: value for key, value in asdict(rule).items() if value not in (None, ()) and value is not False},
        )


def toml_key(name: str) -> str:
    return name if name.isascii() and name.isidentifier() else toml_value(name)


def toml_value(value: Any) -> str:
    """The value on one line. None, which TOML lacks, is an empty table."""
    if value is None:
        return "{}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(toml_value, value))}]"
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{toml_key(key)} = {toml_value(item)}" for key, item in value.items()) + " }"
    # JSON's values are TOML's too, but for one control character that JSON leaves bare.
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def _is_setting(line: str) -> bool:
    return bool(_SETTING.match(line))


def _ends_in_quotes(sql: str) -> bool:
    from sqlglot import TokenError, tokenize

    try:
        tokenize(sql, "duckdb")
    except TokenError:
        return True
    return False


def _first_fault(error: ValidationError) -> str:
    fault = error.errors()[0]
    return f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}"
