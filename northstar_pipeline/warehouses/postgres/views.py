"""PostgreSQL ties a view to the columns that it reads, and lets a replacement only add columns at the end."""

from northstar_pipeline.model.errors import TargetError
from northstar_pipeline.model.names import Target
from northstar_pipeline.warehouses.postgres.tables import oid
from northstar_pipeline.warehouses.remote.marks import OwnerMark
from northstar_pipeline.warehouses.remote.session import View, WarehouseSession


def views_over(session: WarehouseSession, target: Target) -> list[View]:
    found = session.run(
        "SELECT nspname, relname, array_remove(array_agg(attname::text), NULL), "
        "  CASE WHEN pg_get_userbyid(relowner) = current_user THEN obj_description(v.oid, 'pg_class') END "
        "FROM pg_depend JOIN pg_rewrite rule ON classid = 'pg_rewrite'::regclass AND rule.oid = objid "
        "JOIN pg_class v ON v.oid = ev_class AND v.oid <> refobjid JOIN pg_namespace n ON n.oid = relnamespace "
        "LEFT JOIN pg_attribute ON attrelid = refobjid AND attnum = refobjsubid "
        f"WHERE refclassid = 'pg_class'::regclass AND refobjid = {oid(target)} "
        "GROUP BY v.oid, nspname, relname, relowner ORDER BY v.oid DESC"
    )
    return [
        View(Target(schema, name), frozenset(reads), OwnerMark.read(comment, Target(schema, name)))
        for schema, name, reads, comment in found
    ]


def detach(session: WarehouseSession, view: View, source: Target) -> None:
    """Keep the view's columns, grants and dependents, but have it read nothing, and raise an error when read."""
    _lock_outermost_first(session, view)
    (nulls,) = session.run(
        "SELECT string_agg(format('NULL::%s%s AS %I', format_type(atttypid, atttypmod), "
        "' COLLATE ' || nullif(attcollation, 0)::regcollation, attname), ', ' ORDER BY attnum) "
        f"FROM pg_attribute WHERE attrelid = {oid(view.target)} AND attnum > 0"
    )[0]
    # Plain SQL has no RAISE, but a failed cast quotes its input.
    error = session.text(f"This view is out of date, because {source} changed. Repair it in Northstar.")
    named = _with_options(session, view.target)
    session.run(f"CREATE OR REPLACE VIEW {named} AS SELECT {nulls} WHERE {error}::text::boolean")


def put_view(session: WarehouseSession, target: Target, sql: str, mark: OwnerMark) -> None:
    old = session.columns_of(target) if session.find(target) else ()
    if session.describe(sql)[: len(old)] == old:
        session.run(f"CREATE OR REPLACE VIEW {_with_options(session, target)} AS {sql}")
    else:
        _recreate(session, target, sql)
    session.run(f"COMMENT ON VIEW {session.path(target)} IS {session.text(mark.comment())}")


def _recreate(session: WarehouseSession, target: Target, sql: str) -> None:
    above = views_over(session, target)
    if foreign := sorted(str(view.target) for view in above if view.mark is None):
        raise TargetError(
            f"{target} is read by {', '.join(foreign)}, so PostgreSQL lets it only gain columns at the end. "
            "Keep its other columns as they are, or ask the view's owner to drop it, then run again."
        )
    for view in above:
        detach(session, view, target)
    grants = _grants(session, target, {column.name for column in session.describe(sql)})
    named = _with_options(session, target)
    session.run(f"DROP VIEW {session.path(target)}")
    session.run(f"CREATE VIEW {named} AS {sql}")
    for statement in grants:
        session.run(statement)
    for view in above:
        assert view.mark and view.mark.sql
        put_view(session, view.target, view.mark.sql, view.mark)


def _with_options(session: WarehouseSession, target: Target) -> str:
    """Name a view with the options that it has, such as `security_invoker`, which a replacement would reset."""
    path = session.path(target)
    found = session.run(f"SELECT unnest(reloptions) FROM pg_class WHERE oid = to_regclass({session.text(path)})")
    return f"{path} WITH ({', '.join(option for (option,) in found)})" if found else path


def _grants(session: WarehouseSession, target: Target, columns: set[str]) -> list[str]:
    found = session.run(
        "SELECT privilege_type, attname, CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END, "
        f"is_grantable FROM (SELECT NULL::text AS attname, relacl AS acl FROM pg_class WHERE oid = {oid(target)} "
        f"UNION ALL SELECT attname, attacl FROM pg_attribute WHERE attrelid = {oid(target)}) AS acls, aclexplode(acl)"
    )
    return [
        f"GRANT {privilege}{f' ({session.name(column)})' if column else ''} ON {session.path(target)} TO {grantee}"
        + (" WITH GRANT OPTION" if grantable else "")
        for privilege, column, grantee, grantable in found
        if column is None or column in columns
    ]


def _lock_outermost_first(session: WarehouseSession, view: View) -> None:
    """Readers lock from the outside in, so any other order can deadlock with one."""
    for above in views_over(session, view.target):
        if above.mark:
            _lock_outermost_first(session, above)
    # This changes nothing, and locks the view alone. LOCK TABLE would also lock all that it reads.
    session.run(f"ALTER VIEW {session.path(view.target)} OWNER TO CURRENT_USER")
