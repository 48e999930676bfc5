"""Which rights a PostgreSQL account lacks, read from the catalog."""

from northstar_pipeline.model.checks import Problem
from northstar_pipeline.model.names import Target
from northstar_pipeline.warehouses.postgres.tables import oid
from northstar_pipeline.warehouses.remote.session import WarehouseSession


def to_read(session: WarehouseSession, source: Target) -> list[Problem]:
    problems = _on_schema(session, source.schema, "USAGE", "use")
    if _is_false(session, f"has_any_column_privilege({oid(source)}, 'SELECT')"):
        statement = f"GRANT SELECT ON {session.path(source)} TO {_account(session)};"
        problems.append(session.lacks(f"read {source}", statement))
    return problems


def to_write(session: WarehouseSession, target: Target, view: bool) -> list[Problem]:
    if target.schema.startswith("pg_"):
        return [Problem("target", "PostgreSQL keeps the schemas that start with pg_ for itself. Choose another.")]
    if not session.has_schema(target.schema):
        if not _is_false(session, "has_database_privilege(current_database(), 'CREATE')"):
            return []
        statement = f"CREATE SCHEMA {session.name(target.schema)} AUTHORIZATION {_account(session)};"
        return [session.lacks(f"create the schema {target.schema}", statement)]
    problems = _on_schema(session, target.schema, "USAGE", "use")
    problems += _on_schema(session, target.schema, "CREATE", "create tables or views in")
    if _is_false(session, f"(SELECT pg_has_role(relowner, 'USAGE') FROM pg_class WHERE oid = {oid(target)})"):
        statement = f"ALTER {'VIEW' if view else 'TABLE'} {session.path(target)} OWNER TO {_account(session)};"
        problems.append(session.lacks(f"change {target}, which another account owns", statement))
    return problems


def _on_schema(session: WarehouseSession, schema: str, privilege: str, verb: str) -> list[Problem]:
    found = f"(SELECT oid FROM pg_namespace WHERE nspname = {session.text(schema)}::text)"
    if not _is_false(session, f"has_schema_privilege({found}, '{privilege}')"):
        return []
    statement = f"GRANT {privilege} ON SCHEMA {session.name(schema)} TO {_account(session)};"
    return [session.lacks(f"{verb} the schema {schema}", statement)]


def _is_false(session: WarehouseSession, condition: str) -> bool:
    """A condition on something that does not exist is NULL: no grant would help there."""
    return session.run(f"SELECT {condition}")[0][0] is False


def _account(session: WarehouseSession) -> str:
    return session.name(session.run("SELECT current_user")[0][0])
