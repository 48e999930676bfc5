"""Removes the keys that `exclude_columns` names from inside JSON values."""

from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any

import pyarrow as pa

from northstar_pipeline.lake.connection import LakeConnection
from northstar_pipeline.loads.exclusions import is_excluded
from northstar_pipeline.loads.limits import MAX_NESTING
from northstar_pipeline.loads.reading import spool
from northstar_pipeline.loads.records import container_in, json_text, too_deep
from northstar_pipeline.model.loads import LoadState, SourceColumn
from northstar_pipeline.model.nesting import KeyPath
from northstar_pipeline.model.source_settings import ReadSettings
from northstar_pipeline.model.sqltext import quote_name


def key_remover(settings: ReadSettings) -> Callable[[list[Any]], list[Any]]:
    """Return a function of records. A key is matched alone, and after its parents' as in `buyer_email`."""

    @lru_cache(maxsize=10_000)
    def is_kept(path: KeyPath) -> bool:
        # The records' own keys are columns, which the load excludes as it does in any other source.
        return len(path) == 1 or not is_excluded(settings, *(".".join(path[start:]) for start in range(len(path))))

    def pruned(value: Any, path: KeyPath, depth: int) -> Any:
        if depth > MAX_NESTING:
            raise too_deep()
        if isinstance(value, list):
            return [pruned(item, path, depth + 1) for item in value]
        if not isinstance(value, dict):
            return value
        return {key: pruned(member, (*path, key), depth + 1) for key, member in value.items() if is_kept((*path, key))}

    return lambda records: pruned(records, (), -1) if settings.exclude_columns else records


def without_keys(rows: str, state: LoadState, settings: ReadSettings, connection: LakeConnection) -> str | None:
    """Selects stored rows without those keys, which rows that were loaded earlier may have. None if none has any."""
    nested = {".".join(path): path for path in state.nesting.columns} if state.nesting else {}
    values: list[str] = []
    joins: list[str] = []
    for column in state.columns:
        name, path = quote_name(column.name), nested.get(column.source_name, ())
        parts = (".".join(path[start:end]) for end in range(2, len(path) + 1) for start in range(end))
        if is_excluded(settings, *parts):
            values.append(f"CAST(NULL AS VARCHAR) AS {name}")
        elif not path and {"object", "array"}.intersection((column.declared_type or "").split(" or ")):
            texts = _pruned_texts(rows, column, settings, connection)
            pruned = spool(("before", "after"), (pa.string(), pa.string()), texts, connection.scratch)
            if pruned.rows:
                alias = f"pruned_{len(joins)}"
                joins.append(f"LEFT JOIN ({pruned.sql}) AS {alias} ON {alias}.c0 = own.{name}")
                values.append(f"coalesce({alias}.c1, own.{name}) AS {name}")
    return f"SELECT own.* REPLACE ({', '.join(values)}) FROM ({rows}) AS own {' '.join(joins)}" if values else None


def holds_excluded_key(rows: str, column: SourceColumn, settings: ReadSettings, connection: LakeConnection) -> bool:
    return sum(len(before) for before, _ in _pruned_texts(rows, column, settings, connection)) > 0


def _pruned_texts(
    rows: str, column: SourceColumn, settings: ReadSettings, connection: LakeConnection
) -> Iterator[list[pa.Array]]:
    """Each JSON text that has an excluded key, beside the text without it."""
    remove, header = key_remover(settings), column.source_name
    for batch in connection.arrow(f"SELECT DISTINCT {quote_name(column.name)} FROM ({rows})"):
        changed = {}
        for text in filter(None, batch[0].to_pylist()):
            record = {header: container_in(text)}
            if (kept := remove([record])[0]) != record:
                changed[text] = json_text(kept[header])
        yield [pa.array(texts, pa.string()) for texts in (list(changed), list(changed.values()))]
