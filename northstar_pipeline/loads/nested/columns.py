"""Adds a column for each key of the objects in a table's JSON values, and finds their lists of objects."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import pyarrow as pa

from northstar_pipeline.lake.connection import LakeConnection
from northstar_pipeline.loads.limits import MIB, check_width
from northstar_pipeline.loads.reading import Reading, slot
from northstar_pipeline.loads.record_spool import RecordSpool
from northstar_pipeline.loads.records import container_in
from northstar_pipeline.model.loads import LoadState
from northstar_pipeline.model.nesting import KeyPath, Nesting
from northstar_pipeline.model.remedies import Remedy

# Past these, an object's keys are data, such as dates or ids, and not the names of fields.
MAX_KEYS = 200
MAX_LISTS = 20
_PARSED_AT_ONCE = 2 * MIB


def with_nested_columns(
    reading: Reading, earlier: LoadState | None, connection: LakeConnection, *, afresh: bool = False
) -> Reading:
    """Return the reading with the added columns after its own. `afresh` says that all rows are loaded again."""
    known = _known(earlier, afresh)
    if not (reading.sparse and reading.rows):
        return replace(reading, nesting=known if known != Nesting() or reading.sparse else None)
    holders = {
        slot(place): header
        for place, (header, declared) in enumerate(zip(reading.headers, reading.declared_types, strict=False))
        if _is_container(declared)
    }
    walk = _Walk(known, holders)
    spool = walk.through(reading, connection)
    while walk.close_crowded():
        spool = walk.through(reading, connection)
    paths = list(dict.fromkeys([*(path for path in known.columns if path[0] in reading.headers), *spool.keys]))
    nesting = replace(
        known,
        columns=tuple(dict.fromkeys([*known.columns, *paths])),
        lists=tuple(walk.lists),
        closed=tuple(sorted(walk.closed)),
    )
    reading = replace(reading, nesting=nesting, notes=reading.notes + _notes(nesting, reading.headers))
    return _extended(reading, paths, spool) if paths else reading


def small_batches(batches: pa.RecordBatchReader) -> Iterator[pa.RecordBatch]:
    """Split batches, since parsed JSON takes many times the room of its text."""
    for batch in batches:
        step = max(1, batch.num_rows * _PARSED_AT_ONCE // max(batch.nbytes, 1))
        yield from (batch.slice(start, step) for start in range(0, batch.num_rows, step))


def _known(earlier: LoadState | None, afresh: bool) -> Nesting:
    """JSON that was loaded as plain text stays so: its older rows lack the keys, and its query may mask it."""
    if earlier is None:
        return Nesting()
    text = tuple((column.source_name,) for column in earlier.columns if _is_container(column.declared_type or ""))
    known = earlier.nesting or Nesting(closed=text)
    return replace(known, closed=()) if afresh else known


def _is_container(declared: str) -> bool:
    return not {"object", "array"}.isdisjoint(declared.split(" or "))


class _Walk:
    """Collects the single values below the columns in `holders`, which has each one's header by its slot."""

    def __init__(self, known: Nesting, holders: dict[str, str]) -> None:
        self._known, self._holders = known, holders
        self.closed = set(known.closed)
        self.lists: dict[KeyPath, None] = {}
        self._columns: dict[KeyPath, None] = {}
        # All that is still read below a closed path.
        self._kept = {path[:end] for path in (*known.columns, *known.lists) for end in range(1, len(path) + 1)}

    def through(self, reading: Reading, connection: LakeConnection) -> RecordSpool:
        """Write all rows with their new columns. The writing stops once an object turns out to be crowded."""
        self.lists, self._columns = dict.fromkeys(self._known.lists), dict.fromkeys(self._known.columns)
        spool = RecordSpool(connection.scratch, len(reading.headers))
        holders = {
            name: (header,)
            for name, header in self._holders.items()
            if (header,) not in self.closed or (header,) in self._kept
        }
        for batch in small_batches(connection.arrow(reading.sql)) if holders else ():
            records: list[dict[KeyPath, Any]] = [{} for _ in range(batch.num_rows)]
            for name, path in holders.items():
                for record, text in zip(records, batch[name].to_pylist(), strict=True):
                    # A list matters only until it is known to hold objects.
                    if text and "{" in text and not (text[0] == "[" and path in self.lists):
                        self._visit(container_in(text), path, record, is_open=True)
            self._columns |= dict.fromkeys(chain.from_iterable(records))
            if self._crowded():
                break
            spool.add(records, batch)
        return spool

    def close_crowded(self) -> bool:
        crowded = self._crowded()
        self.closed |= crowded
        return bool(crowded)

    def _visit(self, value: object, path: KeyPath, record: dict[KeyPath, Any], *, is_open: bool) -> None:
        if isinstance(value, dict):
            is_open = is_open and path not in self.closed
            for key, member in value.items():
                if is_open or (*path, key) in self._kept:
                    self._visit(member, (*path, key), record, is_open=is_open)
        elif not isinstance(value, list):
            # A null may stand for an object or a list, whose column would be empty in every row.
            if value is not None and len(path) > 1:
                record[path] = value
        elif is_open and path not in self.closed and any(isinstance(item, dict) for item in value):
            self.lists[path] = None

    def _crowded(self) -> set[KeyPath]:
        """The objects with too many different keys, or with too many lists under their keys."""
        known = {*self._known.columns, *self._known.lists}
        paths = [*self._columns, *self.lists]
        below = {path[:end] for path in paths for end in range(2, len(path) + 1)}
        keys = Counter(path[:-1] for path in below)
        lists = Counter(path[:end] for path in self.lists for end in range(1, len(path)))
        crowded = {path for path, count in keys.items() if count > MAX_KEYS}
        crowded |= {path for path, count in lists.items() if count > MAX_LISTS}
        totals = Counter(path[:1] for path in self._columns if path not in known)
        too_wide = {path for path, count in totals.items() if count > 4 * MAX_KEYS}
        innermost = crowded - self.closed
        innermost -= {path[:end] for path in innermost for end in range(len(path))}
        return innermost or too_wide - self.closed


def _extended(reading: Reading, paths: Sequence[KeyPath], spool: RecordSpool) -> Reading:
    own = len(reading.headers)
    check_width(own + len(paths))
    slots = {path: slot(place) for place, path in enumerate(spool.keys, own)}
    declared = dict(zip(spool.keys, spool.declared_types, strict=True))
    added = [f"{slots.get(path, 'CAST(NULL AS VARCHAR)')} AS {slot(place)}" for place, path in enumerate(paths, own)]
    rows = spool.relation() if spool.rows else f"({reading.sql})"
    columns = ", ".join([*map(slot, range(own)), *added, *reading.bookkeeping])
    return replace(
        reading,
        sql=f"SELECT {columns} FROM {rows}",
        headers=(*reading.headers, *(".".join(path) for path in paths)),
        declared_types=(*reading.declared_types, *(declared.get(path, "null") for path in paths)),
    )


def _notes(nesting: Nesting, headers: Sequence[str]) -> tuple[str, ...]:
    names = ", ".join(".".join(path) for path in nesting.closed if path[0] in headers)
    note = (
        f"New keys and lists in {names} stay JSON text, since they are too many or were first loaded as text. "
        + Remedy.REBUILD(filler="NAME")
        + " looks again."
    )
    return (note,) if names else ()
