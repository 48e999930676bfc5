"""Which rights a ClickHouse account lacks, by CHECK GRANT."""

from northstar_pipeline.model.checks import Problem
from northstar_pipeline.model.names import Target
from northstar_pipeline.warehouses.remote.session import WarehouseSession

_FOR_TABLES = ("SELECT", "INSERT", "CREATE TABLE", "DROP TABLE", "ALTER MODIFY COMMENT")
_FOR_VIEWS = ("SELECT", "CREATE VIEW", "DROP VIEW")


def to_read(session: WarehouseSession, source: Target) -> list[Problem]:
    return _missing(session, f"read {source}", ("SELECT",), session.path(source))


def to_write(session: WarehouseSession, target: Target, view: bool, is_cloud: bool) -> list[Problem]:
    """Return the missing rights to build. They are on the database, since a table is staged under another name."""
    everything = f"{session.name(target.schema)}.*"
    problems = []
    if not session.has_schema(target.schema):
        problems += _missing(session, f"create the database {target.schema}", ("CREATE DATABASE",), everything)
    rights = _FOR_VIEWS if view else _FOR_TABLES
    problems += _missing(session, f"build in the database {target.schema}", rights, everything)
    # Cloud puts an engine of its own in the place of MergeTree, so this grant would not say what it allows.
    if not view and not is_cloud:
        problems += _missing(session, "use the MergeTree engine", ("TABLE ENGINE",), "MergeTree")
    return problems


def _missing(session: WarehouseSession, what: str, rights: tuple[str, ...], scope: str) -> list[Problem]:
    missing = [right for right in rights if session.run(f"CHECK GRANT {right} ON {scope}") != [(1,)]]
    if not missing:
        return []
    account = session.name(session.run("SELECT currentUser()")[0][0])
    return [session.lacks(what, f"GRANT {', '.join(missing)} ON {scope} TO {account};")]
