"""How a query can change its meaning while every column that it read is still there."""

from collections.abc import Mapping, Sequence

from northstar_pipeline.model.names import Ref
from northstar_pipeline.model.tables import Column
from northstar_pipeline.queries.compatibility import gained_decimals
from northstar_pipeline.queries.guard import Query
from northstar_pipeline.queries.scopes import Scope
from northstar_pipeline.queries.tracing import Tracer

Schemas = Mapping[Ref, Sequence[Column]]


def meaning_changes(query: Query, dialect: str, accepted: Schemas, current: Schemas) -> list[str]:
    """Tell each change of meaning in a clause. `accepted` has the columns that the query read, in their old order."""
    old, new = ({(str(ref), c.name): c.type for ref in side for c in side[ref]} for side in (accepted, current))
    known = frozenset(old)
    after = _traced(query, dialect, current)
    found = [
        f"{ref} gained the column {name}, which the query would now take for its own {name}"
        for ref, name in sorted(after.named - known)
    ]
    found += [
        f"the column {name} of {ref} gained decimals, and the query writes it as text or divides it whole"
        for ref, name in sorted(after.spelled & known)
        if gained_decimals(old[ref, name], new[ref, name], dialect)
    ]
    moved = [
        str(ref)
        for ref, columns in current.items()
        if [c.name for c in columns if (str(ref), c.name) in after.read] != [c.name for c in accepted[ref]]
    ]
    if moved and not found:
        placed = {(site, first & known, second & known) for site, first, second in after.placed}
        if not _traced(query, dialect, accepted).placed <= placed:
            found.append(f"columns of {' and '.join(moved)} changed places, and the query takes them by position")
    return found


def _traced(query: Query, dialect: str, inputs: Schemas) -> Tracer:
    tracer = Tracer(dialect, inputs)
    tracer.query(query.syntax, Scope())
    return tracer
