"""Stages a list of objects as a table of its own, from the rows of its parent's raw table."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pyarrow as pa

from northstar_pipeline.lake.connection import LakeConnection
from northstar_pipeline.loads.named_table import NamedTable
from northstar_pipeline.loads.nested.columns import small_batches, with_nested_columns
from northstar_pipeline.loads.reading import Reading, blamed_on, slot
from northstar_pipeline.loads.record_spool import RecordSpool, storable_text
from northstar_pipeline.loads.records import container_in
from northstar_pipeline.model.datasets import Dataset
from northstar_pipeline.model.errors import SourceError
from northstar_pipeline.model.loads import ForeignKey, LoadState, SourceColumn
from northstar_pipeline.model.nesting import KeyPath, Nesting, child_key
from northstar_pipeline.model.remedies import Remedy
from northstar_pipeline.model.sqltext import quote_name
from northstar_pipeline.warehouses.protocol import Staged

_OWN_ID = re.compile(r"id|uuid|guid|key")
_ANY_ID = re.compile(r"(?i:.*[_ -](?:id|uuid|key|no|nr|number|code))|.*[a-z](?:I[dD]|No|Number)")


def stage_child(
    connection: LakeConnection, dataset: Dataset, parent: Dataset, *, afresh: bool = False
) -> tuple[Staged, LoadState]:
    """Stage a list's items. The connection must be able to read the parent."""
    path, holder = _list_of(dataset, parent)
    earlier = dataset.load
    carried, is_unique = _carried(connection, parent, earlier.nesting.carried if earlier and earlier.nesting else ())
    headers = [column.name if "_" in column.name else f"{parent.name.name}_{column.name}" for column in carried]
    headers.append(f"{dataset.name.name.removeprefix(f'{parent.name.name}_')}_position")
    with blamed_on(f"The list {'.'.join(path)} of {parent.name}"):
        spool = _items(connection, parent, [column.name for column in carried], holder, path)
        reading = _reading(spool, headers, [column.declared_type or "string" for column in carried], earlier)
        reading = with_nested_columns(reading, earlier, connection, afresh=afresh)
    names = tuple(column.name for column in carried)
    if is_unique:
        link = ForeignKey(tuple(headers[:-1]), parent.source_key or "", names)
        reading = replace(reading, primary_key=tuple(headers), foreign_keys=(link,))
    else:
        warning = (
            f"Some rows of {parent.name} have the same {', '.join(names)}, or none, so a join of {dataset.name} to it "
            "may repeat or miss rows. Set `primary_key` for that table."
        )
        reading = replace(reading, warnings=(warning,))
    reading = replace(reading, nesting=replace(reading.nesting or Nesting(), carried=names))
    table = NamedTable.of(str(dataset.name), reading, earlier)
    # It was read from the same content as its parent, which the guard and `diff` go by.
    source = parent.load or LoadState(digest="")
    state = LoadState(source.digest, files=source.files, settings_digest=source.settings_digest)
    return connection.stage(table.sql), table.described(state)


def _list_of(dataset: Dataset, parent: Dataset) -> tuple[KeyPath, str]:
    """The list's path, and the raw column that it starts in."""
    state = parent.load or LoadState(digest="")
    for path in state.nesting.lists if state.nesting else ():
        if child_key(parent.source_key or "", path) == dataset.source_key:
            for column in state.columns:
                if column.source_name == path[0]:
                    return path, column.name
    raise SourceError(
        f"{parent.name} no longer has the list that {dataset.name} is made from. The last data is kept. "
        "Bring it back, or run " + Remedy.DROP(dataset.name) + "."
    )


def _carried(connection: LakeConnection, parent: Dataset, earlier: Sequence[str]) -> tuple[list[SourceColumn], bool]:
    """The parent's key, or without one all its single values; and whether they tell its rows apart.

    A column that was carried stays, since queries may join on it.
    """
    state = parent.load or LoadState(digest="")
    added = {".".join(path) for path in state.nesting.columns} if state.nesting else set()
    by_name = {column.name: column for column in state.columns}
    single = [c for c in state.columns if not re.search("object|array|null", c.declared_type or "")]
    own = [column for column in single if column.source_name not in added] or single
    ids = [column for column in own if _OWN_ID.fullmatch(column.name)]
    ids += [column for column in single if _ANY_ID.fullmatch(column.source_name) and column in own[:1]]
    kept = [name for name in earlier if name in by_name]
    choices = [[], list(state.primary_key), *([column.name] for column in ids), [column.name for column in own]]
    for choice in choices:
        names = list(dict.fromkeys([*kept, *choice]))
        if names and _is_unique(connection, parent, names):
            return [by_name[name] for name in names], True
    return [by_name[name] for name in kept or state.primary_key] or ids[:1] or own, False


def _is_unique(connection: LakeConnection, parent: Dataset, names: Sequence[str]) -> bool:
    columns = list(map(quote_name, names))
    filled = " AND ".join(f"{column} IS NOT NULL" for column in columns)
    distinct = f"SELECT DISTINCT {', '.join(columns)} FROM {parent.name.ref.sql()} WHERE {filled}"
    return bool(connection.fetch(f"SELECT count(*) FROM ({distinct})").rows[0][0] == parent.rows)


def _items(
    connection: LakeConnection, parent: Dataset, carried: Sequence[str], holder: str, path: KeyPath
) -> RecordSpool:
    """Write each item after its parent's carried columns and its position in the list."""
    last = slot(len(carried))
    columns = ", ".join(f"{quote_name(name)} AS {slot(place)}" for place, name in enumerate([*carried, holder]))
    spool = RecordSpool(connection.scratch, len(carried) + 1)
    for batch in small_batches(connection.arrow(f"SELECT {columns} FROM {parent.name.ref.sql()}")):
        lists = [_list_at(container_in(text or ""), path[1:]) for text in batch[last].to_pylist()]
        owners = pa.array([row for row, items in enumerate(lists) for _ in items], pa.int64())
        positions = pa.array([place for items in lists for place in range(1, len(items) + 1)], pa.int64())
        beside = batch.set_column(len(carried), last, pa.nulls(batch.num_rows)).take(owners)
        spool.add([item for items in lists for item in items], beside.set_column(len(carried), last, positions))
    return spool


def _list_at(value: object, keys: KeyPath) -> list[Any]:
    """JSON that was converted from XML gives a list of one item as that item alone."""
    holder = None
    for key in keys:
        holder, value = value, value.get(key) if isinstance(value, dict) else None
    if isinstance(holder, dict) and holder.get("has_more") is True:
        raise SourceError(
            "the source gives only its first items for some rows, and says `has_more`. Add the list's own address "
            "as a source, and remove this table with " + Remedy.DROP() + "."
        )
    return value if isinstance(value, list) else [value] if value and isinstance(value, dict) else []


def _reading(spool: RecordSpool, leading: Sequence[str], types: Sequence[str], earlier: LoadState | None) -> Reading:
    """A key that no item has this time stays as an empty column."""
    headers = [*leading, *map(storable_text, spool.keys)]
    values = list(map(slot, range(len(headers))))
    if not spool.rows:
        values = [*["CAST(NULL AS VARCHAR)"] * len(types), "CAST(NULL AS BIGINT)"]
    added = {".".join(path) for path in earlier.nesting.columns} if earlier and earlier.nesting and spool.rows else ()
    absent = [c.source_name for c in earlier.columns if c.source_name not in {*headers, *added}] if earlier else []
    values += ["CAST(NULL AS VARCHAR)"] * len(absent)
    columns = ", ".join(f"{value} AS {slot(place)}" for place, value in enumerate(values))
    sql = f"SELECT {columns} FROM {spool.relation()}" if spool.rows else f"SELECT {columns} WHERE false"
    declared = (*types, "number", *spool.declared_types, *["null"] * len(absent))
    return Reading(sql, (*headers, *absent), spool.rows, declared, sparse=True)
