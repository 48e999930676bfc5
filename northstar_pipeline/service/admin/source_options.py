"""The options by which a source, or one of its tables, is read, as an admin's form shows and sets them.

None is a secret, a path or an address. `exclude_columns` is left to the operator, and so is each option that could
bring an excluded column back under another name.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError

from northstar_pipeline.catalog import settings_file
from northstar_pipeline.loads.discovery import entry_title, table_settings
from northstar_pipeline.model.api_settings import ApiSettings, Paging
from northstar_pipeline.model.errors import NotFoundError, SettingsError
from northstar_pipeline.model.source_settings import ReadSettings
from northstar_pipeline.service.admin.sources import source_settings
from northstar_pipeline.service.caller import Caller

_OF_FILES = {
    "encoding": "Such as `cp1250` or `shift_jis`.",
    "delimiter": 'One character, `tab`, or `""` for a single column.',
    "quote": 'One character. `""` makes quotes ordinary characters.',
    "header_row": "The header's line or sheet row, from 1. `0` means that there is none.",
    "footer_rows": "How many of the last filled rows to set aside. `0` loads every row as it stands.",
    "sheet": "The only sheet of a workbook to load.",
}
_OF_JSON = {"record_path": "Where the records are in JSON, such as `result.orders`."}
_OF_PAGING = {
    "paging": "How the next page is asked for.",
    "paging_param": "The parameter for the cursor, offset or page number, if it is not named as `paging` is.",
    "next_path": "Where the next link or cursor is in a reply, such as `meta.next`.",
    "next_field": "The field of a page's last record that is the cursor.",
    "first_page": "The number of the first page.",
    "check_total": "Whether to compare the records read with the total that the API announces.",
    "read_twice": "Whether to read offsets and numbered pages again, to notice a record that moved between them.",
    "since_param": "With a `cursor`, the parameter that carries the last value loaded.",
    "timeout": "The seconds of silence to allow.",
    "max_pages": "More pages than this fail the load.",
}
_OF_ANY = {
    "cursor": 'The column that tells old rows from new, so that purged rows are kept. `""` means none.',
    "primary_key": "The columns that tell rows apart, with commas between them.",
    "keep_versions": "With a cursor, `true` keeps deleted rows, and every version of a row, as rows.",
    "partition_by": 'The column by whose month to partition. `""` means never.',
    "max_drop": "The share of its rows that a table may lose in one load, from 0 to 1.",
}
_CHOICES = {"paging": tuple(Paging)} | dict.fromkeys(("check_total", "read_twice", "keep_versions"), ("true", "false"))


@dataclass(frozen=True)
class Option:
    """An option that is not set has an empty `value`, and `otherwise` then holds, if there is such a value."""

    name: str
    value: str
    otherwise: str
    meaning: str
    choices: tuple[str, ...]


def loaded_tables(caller: Caller, name: str) -> dict[str, str]:
    """Return the names of the tables that are read straight from the source, by their keys."""
    source_settings(caller, name)
    loads = (d for d in caller.catalog.datasets.all() if d.source == name and not d.refs)
    return {load.source_key: str(load.name) for load in loads if load.source_key}


def excludes_columns(caller: Caller, name: str) -> bool:
    source = source_settings(caller, name)
    return any(entry.exclude_columns for entry in (source, *source.table.values()))


def list_options(caller: Caller, name: str, key: str = "") -> list[Option]:
    """Return the options of the table with this key, or else of the whole source."""
    source = source_settings(caller, name)
    if key and key not in loaded_tables(caller, name):
        raise NotFoundError(f"The source {name} has no table {key}.")
    own: ReadSettings = source
    inherited = ReadSettings()
    if key:
        title = entry_title(source, key)
        others = {other: entry for other, entry in source.table.items() if other != title}
        own = source.table.get(title, ReadSettings())
        inherited = table_settings(source.model_copy(update={"table": others}), key)
    of_kind = _OF_FILES | _OF_JSON if source.is_files else _OF_JSON if source.is_api else {}
    if excludes_columns(caller, name):
        of_kind = {}
    of_paging = _OF_PAGING if source.is_api and not key else {}
    options = []
    for option, meaning in (of_kind | of_paging | _OF_ANY).items():
        given, below = (source.api, ApiSettings()) if option in of_paging else (own, inherited)
        value = _as_text(getattr(given, option)) if option in given.model_fields_set else ""
        options.append(Option(option, value, _as_text(getattr(below, option)), meaning, _CHOICES.get(option, ())))
    return options


def change_options(caller: Caller, name: str, key: str, typed: Mapping[str, str]) -> list[str]:
    """Save all the values that differ, or none, and return their names. An empty value takes its option out."""
    source, options = source_settings(caller, name), list_options(caller, name, key)
    changed = {o.name: typed[o.name] for o in options if typed.get(o.name, o.value) != o.value}
    if not changed:
        return []
    values = _parsed(ReadSettings(), {option: changed[option] for option in changed if option not in _OF_PAGING})
    paging = _parsed(source.api, {option: changed[option] for option in changed if option in _OF_PAGING})
    with caller.catalog.lock("settings"), settings_file.editing(caller.workspace.root) as document:
        entry = document["sources"][name]
        _write(settings_file.table_at(entry, "table", entry_title(source, key)) if key else entry, values)
        if paging:
            _write(settings_file.table_at(entry, "api"), paging)
    caller.workspace.reload_settings()
    said = "; ".join(f"{option}: {text or 'the default'}" for option, text in changed.items())
    caller.record("change source", name, f"{key}: {said}" if key else said)
    return list(changed)


def _as_text(value: object) -> str:
    match value:
        case None:
            return ""
        case bool():
            return str(value).lower()
        case float():
            return str(value).removesuffix(".0")
        case tuple():
            return ", ".join(value) or '""'
        case "\t":
            return "tab"
        case str() if not value or value != value.strip():
            return f'"{value}"'
    return str(value)


def _from_text(option: str, text: str) -> str | list[str]:
    """Take off the quotes that show an empty text, or one with spaces at its ends."""
    text = text[1:-1] if len(text) > 1 and text[0] == text[-1] == '"' else text
    return [column.strip() for column in text.split(",") if column.strip()] if option == "primary_key" else text


def _parsed(section: ReadSettings | ApiSettings, typed: Mapping[str, str]) -> dict[str, Any]:
    """Check texts beside the section's other values, and give each its type. An empty text becomes None."""
    kept = section.model_dump(exclude_unset=True, exclude=set(typed))
    try:
        parsed = section.model_validate(kept | {name: _from_text(name, text) for name, text in typed.items() if text})
    except ValidationError as error:
        faults = (": ".join([*map(str, f["loc"]), f["msg"].removeprefix("Value error, ")]) for f in error.errors())
        raise SettingsError(f"Nothing was saved. {'; '.join(faults)}.") from error
    values = parsed.model_dump(mode="json", exclude_unset=True)
    return {name: values.get(name) for name in typed}


def _write(table: Any, values: Mapping[str, Any]) -> None:
    for option, value in values.items():
        if value is None:
            table.pop(option, None)
        else:
            table[option] = value
