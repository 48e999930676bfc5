"""Sending Arrow batches to ClickHouse, and making sure that their dates arrived."""

from collections.abc import Iterable, Iterator

import pyarrow as pa
import pyarrow.compute as pc
from clickhouse_connect.driver import Client

from northstar_pipeline.model.errors import TargetError
from northstar_pipeline.model.names import Target
from northstar_pipeline.warehouses.remote.session import WarehouseSession

# Each insert becomes a part on disk, and the server refuses a table with too many.
_INSERT_BYTES = 32 * 2**20


def load(session: WarehouseSession, client: Client, table: Target, batches: Iterable[pa.RecordBatch]) -> None:
    extremes: dict[str, list[pa.Scalar]] = {}
    for rows in _gathered(batches):
        sink = pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, rows.schema) as writer:
            writer.write_table(rows)
        client.raw_insert(session.path(table), insert_block=sink.getvalue().to_pybytes(), fmt="ArrowStream")
        for name, column in zip(rows.column_names, rows.columns, strict=True):
            if (pa.types.is_date(column.type) or pa.types.is_timestamp(column.type)) and column.null_count < len(rows):
                extremes.setdefault(name, []).extend((pc.min(column), pc.max(column)))
    for name, found in extremes.items():
        _check_range(session, table, name, pa.array(found, found[0].type))


def _gathered(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
    waiting, size = [], 0
    for batch in batches:
        waiting.append(batch)
        size += batch.nbytes
        if size >= _INSERT_BYTES:
            yield pa.Table.from_batches(waiting)
            waiting, size = [], 0
    if waiting:
        yield pa.Table.from_batches(waiting)


def _check_range(session: WarehouseSession, table: Target, name: str, extremes: pa.Array) -> None:
    """The years that ClickHouse holds depend on its version, and it reads any other as the nearest that it can."""
    sent = [value.cast(pa.string()).as_py()[:10] for value in (pc.min(extremes), pc.max(extremes))]
    column = session.name(name)
    stored = session.run(f"SELECT toString(min({column})), toString(max({column})) FROM {session.path(table)}")[0]
    if [text[:10] for text in stored] != sent:
        raise TargetError(
            f"Column {name} holds dates outside the years that this ClickHouse can. "
            "Turn them to NULL or to text in the lake, then replicate that table."
        )
