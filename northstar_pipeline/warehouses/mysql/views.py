"""A MySQL view has no comment, so its mark is a text in a condition that is always true."""

import base64
import binascii

from northstar_pipeline.model.names import Target
from northstar_pipeline.warehouses.remote.definitions import view_over
from northstar_pipeline.warehouses.remote.marks import OwnerMark
from northstar_pipeline.warehouses.remote.session import View, WarehouseSession

_OPENING = "'northstar:"


def marked(sql: str, mark: OwnerMark) -> str:
    encoded = base64.b64encode(mark.comment().encode()).decode()
    return f"SELECT * FROM ({sql}\n) AS built WHERE {_OPENING}{encoded}' <> ''"


def comment_in(definition: str) -> str | None:
    _, found, rest = definition.rpartition(_OPENING)
    try:
        return base64.b64decode(rest.partition("'")[0]).decode() if found else None
    except (binascii.Error, ValueError):
        return None


def views_over(session: WarehouseSession, target: Target) -> list[View]:
    found = session.run(
        "SELECT table_schema, table_name, view_definition, definer = current_user() FROM information_schema.views "
        f"WHERE instr(view_definition, {session.text(session.path(target))})"
    )
    views = []
    for schema, name, definition, ours in found:
        mark = OwnerMark.read(comment_in(definition), Target(schema, name)) if ours else None
        views.append(view_over(target, Target(schema, name), definition, mark, session.dialect))
    return [view for view in views if view]
