"""Reading and editing northstar.toml."""

import os
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from northstar_pipeline.catalog import secret_store
from northstar_pipeline.model.errors import SettingsError
from northstar_pipeline.model.remedies import Remedy
from northstar_pipeline.model.secrets import references, remember
from northstar_pipeline.model.settings import Settings

FILE_NAME = "northstar.toml"
_NEW_FILE = "# Northstar's sources, warehouses and settings. Write secrets as ${ENV_VAR}, never as they are.\n"


def named_root(named: Path | None) -> Path | None:
    chosen = named or os.environ.get("NORTHSTAR_DIR")
    return Path(chosen).expanduser().resolve() if chosen else None


def find_root(named: Path | None = None) -> Path | None:
    """The folder that was named, else $NORTHSTAR_DIR, else the nearest one upwards that holds the file."""
    if root := named_root(named):
        return root
    here = Path.cwd().resolve()
    return next((folder for folder in (here, *here.parents) if (folder / FILE_NAME).is_file()), None)


def create(root: Path) -> bool:
    """Returns whether the file is new."""
    if (root / FILE_NAME).exists():
        return False
    root.mkdir(parents=True, exist_ok=True)
    replace_file(root / FILE_NAME, _NEW_FILE)
    return True


def read(root: Path) -> Settings:
    """Read the settings, and then the stored secrets that they may refer to."""
    try:
        settings = _parse((root / FILE_NAME).read_text(encoding="utf-8-sig"))
    except (FileNotFoundError, NotADirectoryError) as error:
        raise SettingsError(
            f"{root} is not a workspace: it has no {FILE_NAME}. "
            "Start one with " + Remedy.ADD_FILES(filler="FOLDER") + " or " + Remedy.INIT() + "."
        ) from error
    except UnicodeDecodeError as error:
        raise SettingsError(f"{FILE_NAME} is not UTF-8 text. Save it again as UTF-8.") from error
    remember(secret_store.read(root))
    return settings


@contextmanager
def editing(root: Path, secrets: Mapping[str, str] | None = None) -> Iterator[Any]:
    """Give the file as a document that keeps its comments. It is written back only if it is still valid.

    `secrets` are stored with it, and a stored secret that the edit leaves unused is deleted. Hold the lock `settings`.
    """
    import tomlkit

    before = (root / FILE_NAME).read_text(encoding="utf-8-sig")
    document = tomlkit.parse(before)
    yield document
    text = tomlkit.dumps(document)
    _parse(text)
    secret_store.change(root, add=secrets or {})
    replace_file(root / FILE_NAME, text)
    secret_store.change(root, add={}, remove=references(before) - references(text))


def add_entry(
    root: Path, section: str, name: str, values: dict[str, Any], secrets: Mapping[str, str] | None = None
) -> None:
    import tomlkit

    with editing(root, secrets) as document:
        entries = document.setdefault(section, tomlkit.table(is_super_table=True))
        if name in entries:
            raise SettingsError(f"The name {name} has just been taken. Choose another.")
        entries[name] = values


def table_at(table: Any, *keys: str) -> Any:
    """Return the table that these keys lead to from a table of the document. A missing one is made in its style."""
    import tomlkit

    for depth, key in enumerate(keys, 1):
        is_inline = isinstance(table, tomlkit.items.InlineTable)
        new = tomlkit.inline_table() if is_inline else tomlkit.table(is_super_table=depth < len(keys))
        table = table.setdefault(key, new)
    return table


def set_values(table: Any, values: Mapping[str, object]) -> None:
    """Set keys in a table of the document. An empty value takes its key out."""
    for key, value in values.items():
        if value:
            table[key] = value
        else:
            table.pop(key, None)


def replace_file(path: Path, text: str) -> None:
    """Readers see the old text or the new one, never a part."""
    temporary = path.with_name(f".{path.name}.{os.urandom(4).hex()}")
    try:
        temporary.write_text(text, encoding="utf-8", newline="")
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def _parse(text: str) -> Settings:
    try:
        return Settings.model_validate(tomllib.loads(text))
    except tomllib.TOMLDecodeError as error:
        raise SettingsError(f"{FILE_NAME} is not valid TOML: {error}. Correct it and run again.") from error
    except ValidationError as error:
        faults = "; ".join(
            f"{'.'.join(map(str, fault['loc']))}: "
            + ("there is no such setting" if fault["type"] == "extra_forbidden" else fault["msg"])
            for fault in error.errors()
        )
        raise SettingsError(f"{FILE_NAME} needs correcting. {faults}. See docs/reference/settings.md.") from error
