"""Working out how dbt reads a seed or a source's file, so that its processed table gets the same values and types."""

import glob
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import duckdb
import sqlglot
from sqlglot import exp

from northstar_pipeline.model.naming import column_names
from northstar_pipeline.model.sqltext import quote_name, quote_text
from northstar_pipeline.model.type_names import TypeKind, is_nested, kind_of
from northstar_pipeline.service.importing.manifest import Manifest, Node, NotCarriedError
from northstar_pipeline.service.importing.queries import plain_name
from northstar_pipeline.service.importing.translation import duckdb_type

_SEED_NULLS = ("null", "NULL", "Null")
_NUMBER_MARKS = "[$€£¥%,]"
# dbt gives a seed's column the first of these types that all of its values have.
_SEED_TYPES = (
    ("INTEGER", "{number} = round({number}) AND abs({number}) < 2147483648"),
    ("BIGINT", "{number} = round({number}) AND abs({number}) < 9e18"),
    ("DOUBLE", "{number} IS NOT NULL"),
    ("DATE", "{text} LIKE '____-%' AND try_strptime({text}, '%Y-%m-%d') IS NOT NULL"),
    ("TIMESTAMP", "{text} LIKE '____-%' AND try_strptime({text}, '%Y-%m-%d %H:%M:%S') IS NOT NULL"),
    ("TIMESTAMP", "regexp_matches({text}, '^[0-9-]+T') AND TRY_CAST({text} AS TIMESTAMP) IS NOT NULL"),
    ("BOOLEAN", "lower({text}) IN ('true', 'false')"),
)
_READERS = {
    "read_csv": "csv",
    "read_parquet": "parquet",
    "parquet_scan": "parquet",
    "read_json": "json",
    "read_ndjson": "json",
}
_FORMATS = {".csv": "csv", ".tsv": "csv", ".parquet": "parquet", ".json": "json", ".jsonl": "json", ".ndjson": "json"}
_DIALECT_OPTIONS = ("header", "delim", "sep", "quote", "escape", "skip", "dateformat", "timestampformat")
_TYPE_OPTIONS = ("auto_detect", "all_varchar", "types", "dtypes", "column_types", "sample_size", "union_by_name")
_OPTIONS = (*_DIALECT_OPTIONS, *_TYPE_OPTIONS, "columns", "names", "nullstr", "format")
_CONSTANTS = (exp.Literal, exp.Boolean, exp.Array, exp.Struct, exp.PropertyEQ, exp.Identifier, exp.Neg)


@dataclass(frozen=True)
class Conversion:
    """A column as dbt has it. `sql` makes it from the raw table, and `is_lossy` where that changes a value."""

    name: str
    type: str
    raw: str
    sql: str
    is_lossy: bool = False


@dataclass(frozen=True)
class DbtFileTable:
    """How dbt reads a file. `path` may be a glob. `settings` tell the load how to read it."""

    path: Path
    conversions: Sequence[Conversion]
    settings: dict[str, Any] = field(default_factory=dict)
    notes: Sequence[str] = ()
    # Raw has more columns than dbt reads.
    has_more: bool = False


def of_seed(manifest: Manifest, seed: Node) -> DbtFileTable:
    path, delimiter = manifest.file_of(seed), seed.config.get("delimiter") or ","
    if not path.is_file():
        raise NotCarriedError(f"There is no file {path}.")
    declared = seed.config.get("column_types") or {}
    options = (
        f"header = true, skip = 0, all_varchar = true, delim = {quote_text(delimiter)}, quote = '\"', escape = '\"'"
    )
    with _engine() as engine:
        engine.execute(f"CREATE TABLE cells AS FROM read_csv({quote_text(glob.escape(str(path)))}, {options})")
        conversions, names = [], list(_types(engine, "cells"))
        for name, raw in zip(names, column_names(names), strict=True):
            column = _TextColumn(engine, name, raw, _SEED_NULLS)
            type_name = duckdb_type(declared[name], manifest.adapter) if name in declared else column.seed_type()
            conversions.append(column.converted(type_name))
        return _of_text(engine, path, conversions, {"delimiter": delimiter, "header_row": 1})


def of_location(manifest: Manifest, relation: str) -> DbtFileTable:
    """Work out a source's `external_location`, which dbt-duckdb makes a path in quotes or a call of a reader."""
    location, reader, options = _parsed(relation)
    if "://" in location:
        raise NotCarriedError("Its files are not on this machine.")
    path = manifest.folder / Path(location).expanduser()
    files = sorted(glob.glob(str(path), recursive=True))  # noqa: PTH207
    reader = reader or _FORMATS.get(Path(location.lower().removesuffix(".gz")).suffix)
    if not files or reader is None:
        raise NotCarriedError(f"There is no CSV, Parquet or JSON file at {path}.")
    if any("=" in part for part in Path(files[0]).parent.parts):
        raise NotCarriedError("Its folders' names hold columns, which Northstar does not read.")
    with _engine() as engine:
        types = _types(engine, _call(f"read_{reader}", str(path), options))
        if reader != "csv":
            pairs = zip(types.items(), column_names(list(types)), strict=True)
            conversions = [cast_of(name, raw, type_name) for (name, type_name), raw in pairs]
            objects = [name for name in types if reader == "json" and types[name].startswith(("STRUCT", "MAP", "JSON"))]
            notes = [f"Northstar adds a column for each key of {', '.join(objects)}."] if objects else []
            return DbtFileTable(path, conversions, notes=notes, has_more=bool(objects))
        dialect = {key: value for key, value in options.items() if key in _DIALECT_OPTIONS}
        found = "Delimiter, HasHeader, SkipRows, DateFormat, TimestampFormat"
        [sniffed] = engine.execute(f"SELECT {found} FROM {_call('sniff_csv', files[0], dialect)}").fetchall()
        delimiter, has_header, skipped, date_format, timestamp_format = sniffed
        as_text = dialect | {"all_varchar": "true", "header": str(has_header), "union_by_name": "true"}
        engine.execute(f"CREATE VIEW cells AS FROM {_call('read_csv', str(path), as_text)}")
        headers = list(_types(engine, "cells"))
        if len(headers) != len(types):
            raise NotCarriedError("Its files do not all have the same columns.")
        [(nulls,)] = engine.execute(f"SELECT {options.get('nullstr', 'NULL')}").fetchall()
        nulls = [nulls] if isinstance(nulls, str) else nulls or []
        raws = column_names(headers if has_header else [""] * len(headers))
        formats = {"DATE": date_format, "TIMESTAMP": timestamp_format}
        conversions = [
            _TextColumn(engine, header, raw, nulls).converted(type_name, formats.get(type_name), name)
            for (name, type_name), header, raw in zip(types.items(), headers, raws, strict=True)
        ]
        settings = {"delimiter": delimiter, "header_row": skipped + 1 if has_header else 0}
        return _of_text(engine, path, conversions, settings)


def of_duckdb_table(path: Path, schema: str, table: str) -> list[Conversion]:
    with _engine() as engine:
        engine.execute(f"ATTACH {quote_text(str(path))} AS source (READ_ONLY); SET enable_external_access = false")
        types = _types(engine, f"source.{quote_name(schema)}.{quote_name(table)}")
    return [cast_of(name, raw, types[name]) for name, raw in zip(types, column_names(list(types)), strict=True)]


def cast_of(name: str, raw: str, type_name: str) -> Conversion:
    """A typed column. Raw holds a nested value as JSON, and the lake has no intervals."""
    value = f"CAST({plain_name(raw)} AS JSON)" if is_nested(type_name) else plain_name(raw)
    type_name = "VARCHAR" if type_name.startswith(("INTERVAL", "ENUM", "JSON")) else type_name
    return Conversion(name, type_name, raw, f"CAST({value} AS {type_name})")


@dataclass(frozen=True)
class _TextColumn:
    """A column of the table `cells`, which holds a file as text. `raw` is its name in the raw table."""

    engine: duckdb.DuckDBPyConnection
    header: str
    raw: str
    nulls: Sequence[str]

    def seed_type(self) -> str:
        text = f"trim({quote_name(self.header)})"
        number = f"TRY_CAST(regexp_replace({text}, '{_NUMBER_MARKS}', '', 'g') AS DOUBLE)"
        filled = f"lower({text}) NOT IN ('', 'null')"
        for type_name, test in _SEED_TYPES:
            if not self._any(f"{filled} AND ({test.format(text=text, number=number)}) IS NOT TRUE"):
                return type_name
        return "VARCHAR"

    def converted(self, type_name: str, date_format: str | None = None, name: str | None = None) -> Conversion:
        kind, cell, value = kind_of(type_name), quote_name(self.header), "{0}"
        for null in self.nulls:
            if self._any(f"{cell} = {quote_text(null)}"):
                value = f"nullif({value}, {quote_text(null).replace('{', '{{').replace('}', '}}')})"
        if kind.is_number and self._any(f"regexp_matches({cell}, '{_NUMBER_MARKS}')"):
            value = f"regexp_replace({value}, '{_NUMBER_MARKS}', '', 'g')"
        if date_format and not date_format.startswith("%Y-%m-%d"):
            value = f"strptime({value}, {quote_text(date_format)})"
        cast, text = f"CAST({value} AS {type_name})", value.format(cell)
        if kind.is_number:
            rounded = f"CAST({cast.format(cell)} AS DOUBLE) <> CAST({text} AS DOUBLE)"
            changed = f"regexp_matches({cell}, '^\\s*[+-]?0\\d|[$€£¥%]') OR {rounded}"
        elif kind is TypeKind.DATE:
            changed = f"regexp_matches({cell}, '\\d:\\d')"
        else:
            changed = f"regexp_matches({cell}, ':\\d\\d[\\d.]* ?(Z|[+-]\\d)')" if type_name == "TIMESTAMP" else "false"
        return Conversion(
            name or self.header, type_name, self.raw, cast.format(plain_name(self.raw)), self._any(changed)
        )

    def _any(self, condition: str) -> bool:
        return bool(self.engine.execute(f"SELECT 1 FROM cells WHERE {condition} LIMIT 1").fetchall())


def _of_text(
    engine: duckdb.DuckDBPyConnection, path: Path, conversions: Sequence[Conversion], settings: dict[str, Any]
) -> DbtFileTable:
    [(blank,)] = engine.execute("SELECT count(*) FROM cells WHERE trim(COLUMNS(*)) = '' IS NOT FALSE").fetchall()
    notes = [f"dbt keeps its empty rows ({blank:,} now), and Northstar leaves them out."] if blank else []
    return DbtFileTable(path, conversions, settings | {"footer_rows": 0}, notes)


def _parsed(relation: str) -> tuple[str, str | None, dict[str, str]]:
    """The location, its reader and that reader's options. Only constants are taken, since the call is then run."""
    unknown = NotCarriedError("Its external_location is neither one path nor a plain call of a reader on one.")
    try:
        tokens = sqlglot.tokenize(relation, "duckdb")
        call = sqlglot.parse_one(relation if len(tokens) == 1 else f"f{relation[tokens[1].start :]}", "duckdb")
    except sqlglot.errors.SqlglotError:
        raise unknown from None
    if call.is_string:
        return call.name, None, {}
    reader = _READERS.get(tokens[0].text.lower().removesuffix("_auto"))
    if (
        reader is None
        or not isinstance(call, exp.Anonymous)
        or not call.expressions
        or not call.expressions[0].is_string
    ):
        raise unknown
    options = {}
    for option in call.expressions[1:]:
        if not isinstance(option, exp.EQ | exp.PropertyEQ) or option.this.name.lower() not in _OPTIONS:
            raise NotCarriedError(f"Northstar cannot read its files with the option {option.sql('duckdb')}.")
        if not all(isinstance(part, _CONSTANTS) for part in option.expression.walk()):
            raise unknown
        options[option.this.name.lower()] = option.expression.sql("duckdb")
    return call.expressions[0].name, reader, options


def _call(function: str, path: str, options: dict[str, str]) -> str:
    return f"{function}({', '.join([quote_text(path), *(f'{key} = {value}' for key, value in options.items())])})"


def _types(engine: duckdb.DuckDBPyConnection, relation: str) -> dict[str, str]:
    return {row[0]: row[1] for row in engine.execute(f"DESCRIBE FROM {relation}").fetchall()}


@contextmanager
def _engine() -> Iterator[duckdb.DuckDBPyConnection]:
    with closing(duckdb.connect(config={"autoinstall_known_extensions": False})) as engine:
        try:
            yield engine
        except duckdb.Error as error:
            raise NotCarriedError(f"It cannot be read: {str(error).splitlines()[0]}") from error
