"""The `[sources.NAME]` tables of northstar.toml."""

import codecs
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field

from northstar_pipeline.model.api_settings import ApiSettings
from northstar_pipeline.model.names import DEFAULT_PROJECT
from northstar_pipeline.model.naming import normalize_name
from northstar_pipeline.model.secrets import expand
from northstar_pipeline.model.sections import Section


def _known_encoding(name: str) -> str:
    try:
        "a".encode(name)
    except LookupError:
        raise ValueError(f"{name!r} is not an encoding. Examples are utf-8, cp1252 and shift_jis") from None
    return codecs.lookup(name).name


def _one_character(text: str) -> str:
    character = "\t" if text.lower() in ("tab", "\\t") else text
    if len(character) > 1 or character in ("\r", "\n"):
        raise ValueError('write one character, "tab", or "" for none')
    return character


_Character = Annotated[str, AfterValidator(_one_character)]


class ReadSettings(Section):
    """How a table is read. A table's own value wins, and what is left out is found from the data."""

    encoding: Annotated[str, AfterValidator(_known_encoding)] | None = None
    """Such as `"cp1250"` or `"shift_jis"`. A byte-order mark overrules it."""
    delimiter: _Character | None = None
    """One character, `"tab"`, or `""` for a single column."""
    quote: _Character | None = None
    """One character. `""` makes quotes ordinary characters."""
    header_row: int | None = Field(default=None, ge=0)
    """The header's line or sheet row, from 1. `0` means that there is none."""
    footer_rows: int | None = Field(default=None, ge=0)
    """How many of the last filled rows to set aside. `0` loads every row as it stands."""
    decimal_comma: bool | None = None
    """Tells cleaning that `6,718` is less than seven."""
    sheet: str | None = None
    """The only sheet to load."""
    record_path: str | None = None
    """The dotted path to the JSON records, such as `"result.orders"`."""
    cursor: str | None = None
    """The column that tells old rows from new, so that purged rows are kept. `""` turns off the source's cursor."""
    partition_by: str | None = None
    """The column by whose month to partition. `""` means never."""
    primary_key: tuple[str, ...] | None = None
    """The columns that tell rows apart, if not the database's own key."""
    keep_versions: bool | None = None
    """With a cursor, `true` keeps deleted rows, and every version of a row, as rows."""
    exclude_columns: tuple[str, ...] | None = None
    """Globs of the columns that are never stored. A table's list adds to its source's."""
    max_drop: float = Field(default=0.5, ge=0, le=1)
    """The share of its rows that a table may lose in one load."""
    guard: Literal["hold", "warn"] = "hold"
    """What the guard does about a suspicious change."""
    answers: dict[str, str] = Field(default_factory=dict)
    """What `northstar answer` remembered, by question."""


class TableSettings(ReadSettings):
    """One table of a source. `TABLE` is its name, or its file's path in quotes."""

    name: str | None = None
    """Its name in raw. No prefix is added."""
    files: str | None = None
    """A glob of the files that together make this table."""


class SourceSettings(ReadSettings):
    """A file, a folder, a database or an API to load."""

    url: str
    """A file, folder or glob, relative to the workspace; or the URL of a database or an API."""
    project: str = DEFAULT_PROJECT
    """The project that gets its tables."""
    prefix: str = ""
    """Goes before each table's name."""
    tables: tuple[str, ...] = ()
    """Globs of the names or paths to load, if not all."""
    teams: tuple[str, ...] = ()
    """The teams that see its tables, and what is built from them."""
    schedule: str | None = None
    """A cron string, for `serve`. Without one, files are watched and other sources are read daily."""
    timezone: str = "UTC"
    """The schedule's time zone."""
    confined: bool = False
    """Keeps its files to the folders under `[web]`. The web app sets this on the sources that it adds."""
    table: dict[str, TableSettings] = Field(default_factory=dict)
    api: ApiSettings = Field(default_factory=ApiSettings)

    @property
    def is_api(self) -> bool:
        return not self.is_files and expand(self.url).lower().startswith(("http://", "https://"))

    @property
    def is_files(self) -> bool:
        return "://" not in self.url and not self.url.startswith("${")

    def prefixed(self, name: str) -> str:
        return normalize_name(f"{self.prefix} {name}")

    def entries(self, *aliases: str) -> list[TableSettings]:
        """The `table` entries titled with one of these aliases, or with the name it gives. In the aliases' order."""
        titles = (title for alias in aliases for title in (normalize_name(alias), self.prefixed(alias), alias))
        return [self.table[title] for title in titles if title in self.table] if self.table else []

    def for_table(self, *aliases: str) -> Self:
        """These settings, with a table's own laid over them."""
        entries = self.entries(*aliases)
        own = {
            field: getattr(entry, field)
            for entry in entries
            for field in entry.model_fields_set & ReadSettings.model_fields.keys()
        }
        layers: list[ReadSettings] = [self, *entries]
        own["answers"] = {question: choice for layer in layers for question, choice in layer.answers.items()}
        # A table can exclude more columns than its source, but never fewer.
        own["exclude_columns"] = tuple(glob for layer in layers for glob in layer.exclude_columns or ()) or None
        return self.model_copy(update=own)
