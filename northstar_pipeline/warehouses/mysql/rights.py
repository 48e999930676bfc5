"""Which rights a MySQL account lacks. The server checks a right before it looks for the table, so each is tried."""

import secrets

from northstar_pipeline.model.checks import Problem
from northstar_pipeline.model.errors import PermissionDeniedError, UpstreamChangeError
from northstar_pipeline.model.names import Target
from northstar_pipeline.model.tables import BOOKKEEPING_PREFIX
from northstar_pipeline.warehouses.remote.session import WarehouseSession


def to_read(session: WarehouseSession, source: Target) -> list[Problem]:
    if _allowed(session, f"SELECT 1 FROM {session.path(source)} LIMIT 0"):
        return []
    return [session.lacks(f"read {source}", f"GRANT SELECT ON {session.path(source)} TO {_account(session)};")]


def to_write(session: WarehouseSession, target: Target, view: bool) -> list[Problem]:
    """Return the missing rights to build. They are on the whole schema, since a table is staged under another name."""
    absent, other = (
        session.path(Target(target.schema, f"{BOOKKEEPING_PREFIX}absent_{secrets.token_hex(8)}")) for _ in range(2)
    )
    trials = {
        "SELECT": f"SELECT 1 FROM {absent}",
        "DROP": f"DROP TABLE IF EXISTS {absent}",
        "CREATE": f"PREPARE trial FROM {session.text(f'CREATE TABLE {absent} (a int)')}",
    }
    if view:
        trials["CREATE VIEW"] = f"CREATE VIEW {absent} AS SELECT 1 FROM {other}"
        if session.has_schema(target.schema):
            del trials["CREATE"]
    else:
        trials |= {"INSERT": f"INSERT INTO {absent} VALUES ()", "ALTER": f"ALTER TABLE {absent} COMMENT = ''"}
    missing = [right for right, trial in trials.items() if not _allowed(session, trial)]
    if not missing:
        return []
    # One statement gives them all: of several grants whose patterns match a schema, MySQL uses only one.
    statement = f"GRANT {', '.join(trials)} ON {_pattern(session, target.schema)}.* TO {_account(session)};"
    return [session.lacks(f"build in the schema {target.schema}: it lacks {', '.join(missing)}", statement)]


def _allowed(session: WarehouseSession, trial: str) -> bool:
    try:
        session.run(trial)
    except PermissionDeniedError:
        return False
    except UpstreamChangeError:
        return True
    return True


def _pattern(session: WarehouseSession, schema: str) -> str:
    """In a grant, _ and % match other schemas too. A grant that is already written that way is added to."""
    written = f"SELECT 1 FROM information_schema.schema_privileges WHERE table_schema = {session.text(schema)}"
    if not session.run(f"SELECT @@partial_revokes OR EXISTS ({written})")[0][0]:
        schema = schema.replace("\\", "\\\\").replace("_", "\\_").replace("%", "\\%")
    return session.name(schema)


def _account(session: WarehouseSession) -> str:
    user, _, host = session.run("SELECT current_user()")[0][0].rpartition("@")
    return f"{session.name(user)}@{session.name(host)}"
