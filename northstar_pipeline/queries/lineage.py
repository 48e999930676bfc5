"""Column lineage: which input columns a query reads, and which of them make each output column."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from northstar_pipeline.model.names import Ref
from northstar_pipeline.model.tables import Column
from northstar_pipeline.queries.guard import Query
from northstar_pipeline.queries.scopes import NOTHING, Scope, Shape, Sources
from northstar_pipeline.queries.tracing import Tracer


@dataclass(frozen=True)
class Lineage:
    """Shaped like `Definition.reads` and `Definition.lineage`."""

    reads: dict[str, dict[str, str]]
    columns: dict[str, tuple[tuple[str, str], ...]]


def trace(query: Query, dialect: str, inputs: Mapping[Ref, Sequence[Column]], outputs: Sequence[str]) -> Lineage:
    """Trace `outputs`, the engine's names for the query's columns. What is unknown counts as every column."""
    tracer = Tracer(dialect, inputs)
    shape = tracer.query(query.syntax, Scope())
    reads = {
        str(ref): {column.name: column.type for column in columns if (str(ref), column.name) in tracer.read}
        for ref, columns in inputs.items()
    }
    sources = _by_output(shape, outputs)
    ordered = {found: tuple(sorted(found)) for found in set(sources)}
    return Lineage(reads, {name: ordered[found] for name, found in zip(outputs, sources, strict=True)})


def _by_output(shape: Shape, outputs: Sequence[str]) -> list[Sources]:
    if shape.rest is None and len(shape.fields) == len(outputs):
        return [column.sources for column in shape.fields]
    unnamed = shape.sources if shape.rest is None else shape.rest | shape.by_name.get("", NOTHING)
    return [shape.by_name.get(name.lower(), unnamed) for name in outputs]
