"""Giving a staged table the indexes, projections, constraints and TTL that someone added to the one it replaces."""

import re

from northstar_pipeline.model.errors import SqlError
from northstar_pipeline.model.names import Target
from northstar_pipeline.warehouses.remote.session import WarehouseSession, cannot_keep

# In a formatted definition, these follow the columns. The table's clauses follow its engine.
_ADDITIONS = re.compile(r"\n    (?:INDEX|PROJECTION|CONSTRAINT) .*", re.DOTALL)
_OWN_CLAUSE = re.compile(r"ORDER BY (tuple)?\(\)|SETTINGS .*")


def copy_additions(session: WarehouseSession, old: Target, new: Target) -> None:
    """Copy the staged rows to a table that is created with them, since altering one would need further rights."""
    [(definition,)] = session.run(
        "SELECT formatQuery(create_table_query) FROM system.tables "
        f"WHERE database = {session.text(old.schema)} AND name = {session.text(old.table)}"
    )
    body, _, engine = definition.rpartition("\n)\nENGINE")
    additions = _ADDITIONS.findall(body)
    clauses = [line for line in engine.split("\n")[1:] if not line.startswith("COMMENT ")]
    if not (added := [*additions, *(clause for clause in clauses if not _OWN_CLAUSE.fullmatch(clause))]):
        return
    elements, copy = [session.definitions(session.columns_of(new)), *additions], Target(new.schema, f"{new.table}_copy")
    try:
        session.run(f"CREATE TABLE {session.path(copy)} ({', '.join(elements)}) ENGINE = MergeTree {' '.join(clauses)}")
        session.run(f"INSERT INTO {session.path(copy)} SELECT * FROM {session.path(new)}")
        session.run(f"EXCHANGE TABLES {session.path(copy)} AND {session.path(new)}")
    except SqlError as error:
        raise cannot_keep(old, " ".join(", ".join(added).split()), str(error)) from None
    finally:
        session.drop(copy)
