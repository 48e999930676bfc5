"""Which rights a Snowflake role lacks, from SHOW GRANTS. To a role, what it may not use does not exist."""

from northstar_pipeline.model.checks import Problem
from northstar_pipeline.model.errors import PermissionDeniedError
from northstar_pipeline.model.names import Target
from northstar_pipeline.warehouses.remote.session import WarehouseSession

# Positions in the rows of SHOW GRANTS ON.
_PRIVILEGE, _GRANTED_TO, _GRANTEE = 1, 4, 5


def to_enter(session: WarehouseSession) -> list[Problem]:
    """A login succeeds without the database or the virtual warehouse that it asks for."""
    address = session.address
    wanted = {"DATABASE": (address.database or "").partition("/")[0], "WAREHOUSE": address.options.get("warehouse")}
    [current] = session.run("SELECT current_database(), current_warehouse()")
    return [
        session.lacks(
            f"use Snowflake's {kind.lower()} {name}, if it exists",
            f"GRANT USAGE ON {kind} {name if _is_quoted(name) else session.name(session.fold(name))} "
            f"TO ROLE {_role(session)};",
        )
        for (kind, name), in_use in zip(wanted.items(), current, strict=True)
        if name and not in_use
    ]


def to_read(session: WarehouseSession, source: Target) -> list[Problem]:
    found = session.find(source)
    if found and _may_select(session, source):
        return []
    schema, role = _schema(session, source), _role(session)
    problems = []
    if not session.has_schema(source.schema):
        statement = f"GRANT USAGE ON SCHEMA {schema} TO ROLE {role};"
        problems.append(session.lacks(f"use the schema {source.schema}, if it exists", statement))
    kind = "VIEW" if found and found.is_view else "TABLE"
    statement = f"GRANT SELECT ON {kind} {schema}.{session.name(source.table)} TO ROLE {role};"
    return [*problems, session.lacks(f"read {source}" if found else f"read {source}, if it exists", statement)]


def to_write(session: WarehouseSession, target: Target, view: bool) -> list[Problem]:
    schema, role, kind = _schema(session, target), _role(session), "VIEW" if view else "TABLE"
    grant = f"GRANT USAGE, CREATE {kind} ON SCHEMA {schema} TO ROLE {role};"
    to_build = session.lacks(f"create a {kind.lower()} in the schema {target.schema}", grant)
    if not session.has_schema(target.schema):
        if _holds(session, f"DATABASE {_database(session)}", {"CREATE SCHEMA"}):
            return []
        return [session.lacks(f"create the schema {target.schema}", f"CREATE SCHEMA IF NOT EXISTS {schema};"), to_build]
    problems = [] if _holds(session, f"SCHEMA {schema}", {"USAGE", f"CREATE {kind}"}) else [to_build]
    relation = f"{kind} {schema}.{session.name(target.table)}"
    if session.find(target) and not _holds(session, relation, {"OWNERSHIP"}):
        statement = f"GRANT OWNERSHIP ON {relation} TO ROLE {role} COPY CURRENT GRANTS;"
        problems.append(session.lacks(f"replace {target}, which another role owns", statement))
    return problems


def _may_select(session: WarehouseSession, source: Target) -> bool:
    """Try to read the table. Any right makes it visible, and a share's rights are not among the role's grants."""
    try:
        session.columns_of(source)
    except PermissionDeniedError:
        return False
    return True


def _holds(session: WarehouseSession, securable: str, wanted: set[str]) -> bool:
    grants = [row for row in session.run(f"SHOW GRANTS ON {securable}") if row[_PRIVILEGE] in {*wanted, "OWNERSHIP"}]
    if not grants:
        return False
    tests = ", ".join(_in_session(session, row[_GRANTED_TO], row[_GRANTEE]) for row in grants)
    held = {row[_PRIVILEGE] for row, ours in zip(grants, session.run(f"SELECT {tests}")[0], strict=True) if ours}
    return "OWNERSHIP" in held or wanted <= held


def _in_session(session: WarehouseSession, granted_to: str, grantee: str) -> str:
    """True also for the roles that the session's role inherits."""
    if granted_to == "DATABASE_ROLE":
        return f"is_database_role_in_session({session.text(grantee.rpartition('.')[2])})"
    return f"is_role_in_session({session.text(grantee)})" if granted_to == "ROLE" else "FALSE"


def _is_quoted(name: str) -> bool:
    return name.startswith('"') and name.endswith('"')


def _schema(session: WarehouseSession, target: Target) -> str:
    """With its database, since the administrator's session may have another."""
    return f"{_database(session)}.{session.name(target.schema)}"


def _database(session: WarehouseSession) -> str:
    return session.name(session.run("SELECT current_database()")[0][0])


def _role(session: WarehouseSession) -> str:
    return session.name(session.run("SELECT current_role()")[0][0])
