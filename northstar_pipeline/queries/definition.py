"""What a query was accepted on, and whether its inputs still fit that."""

from collections.abc import Sequence
from dataclasses import replace

from northstar_pipeline.model.datasets import Definition
from northstar_pipeline.model.errors import UpstreamChangeError
from northstar_pipeline.model.inputs import Input
from northstar_pipeline.model.names import Ref
from northstar_pipeline.model.remedies import Remedy
from northstar_pipeline.model.tables import Column
from northstar_pipeline.queries.compatibility import is_widening
from northstar_pipeline.queries.guard import analyse
from northstar_pipeline.queries.lineage import trace
from northstar_pipeline.queries.meaning_changes import Schemas, meaning_changes


def traced(definition: Definition, dialect: str, inputs: Sequence[Input], columns: Sequence[Column]) -> Definition:
    """The definition, with what it reads of these inputs and where each of its columns comes from."""
    query = analyse(definition.sql, dialect)
    lineage = trace(query, dialect, _schemas(inputs), [column.name for column in columns])
    return replace(definition, reads=lineage.reads, lineage=lineage.columns, reads_clock=query.reads_clock)


def retraced(definition: Definition, dialect: str, inputs: Sequence[Input], columns: Sequence[Column]) -> Definition:
    """Adds the columns that a `*` has come to read. The types that were accepted stay as they were."""
    current = traced(definition, dialect, inputs, columns)
    return replace(current, reads={ref: read | definition.reads.get(ref, {}) for ref, read in current.reads.items()})


def accepted_inputs(definition: Definition) -> dict[Ref, Sequence[Column]]:
    """The columns that the query reads, with the types and in the order that it was accepted on."""
    return {Ref.parse(ref): [Column(*read) for read in reads.items()] for ref, reads in definition.reads.items()}


def upstream_changes(definition: Definition, dialect: str, inputs: Schemas) -> list[str]:
    accepted, changes = accepted_inputs(definition), []
    for ref, columns in inputs.items():
        types = {column.name: column.type for column in columns}
        for read in accepted[ref]:
            if read.name not in types:
                changes.append(f"{ref} no longer has the column {read.name}")
            elif not is_widening(read.type, types[read.name], dialect):
                changes.append(f"the column {read.name} of {ref} changed from {read.type} to {types[read.name]}")
    return changes or meaning_changes(analyse(definition.sql, dialect), dialect, accepted, inputs)


def require_unchanged_inputs(name: str, definition: Definition, dialect: str, inputs: Sequence[Input]) -> None:
    if changes := upstream_changes(definition, dialect, _schemas(inputs)):
        raise UpstreamChangeError(
            f"The query reads what has changed: {'; '.join(changes)}. Undo that upstream, or run "
            + Remedy.REPAIR_OR_EDIT(name)
            + "."
        )


def require_readable_view(definition: Definition, dialect: str, inputs: Sequence[Input]) -> None:
    """Refuse a view whose input has changed. The message names nothing, since the reader may not see the inputs."""
    if upstream_changes(definition, dialect, _schemas(inputs)):
        raise UpstreamChangeError(
            "This reads a view whose input has changed, so its answer could be wrong. "
            + Remedy.LIST_DATASETS()
            + " shows the view, and "
            + Remedy.REPAIR()
            + " mends it."
        )


def _schemas(inputs: Sequence[Input]) -> Schemas:
    return {source.ref: source.dataset.columns for source in inputs}
