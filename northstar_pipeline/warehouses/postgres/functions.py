"""Keeping a query from a user's own function, which PostgreSQL also finds for `t.name`, and for a built-in's name.

An empty search_path would do it too, but it would compare citext as plain text, and break functions under views.
"""

import re
from collections.abc import Sequence

from sqlglot import TokenError, tokenize

from northstar_pipeline.model.errors import SqlError
from northstar_pipeline.warehouses.remote.session import WarehouseSession

SHOW_PARSE_TREES = "SET LOCAL debug_print_parse = on; SET LOCAL client_min_messages = log"
_CALL = re.compile(r":(?:funcid|aggfnoid|winfnoid)\s+(\d+)")


def suspects(session: WarehouseSession, sql: str) -> dict[str, str]:
    """By id, the functions of users that a word of the query could name. An extension's count as built in."""
    try:
        words = {token.text for token in tokenize(sql, read=session.dialect)}
    except TokenError as error:
        raise SqlError(f"The query cannot be read: {error}") from error
    names = ", ".join(map(session.text, words | {session.fold(word) for word in words}))
    # U&"…" can spell any name.
    named = "true" if 'u&"' in sql.lower() else f"proname = ANY (ARRAY[{names}]::name[])"
    found = session.run(
        f"SELECT oid::text, pronamespace::regnamespace || '.' || proname FROM pg_proc WHERE {named} "
        "AND pronamespace <> 'pg_catalog'::regnamespace AND pg_function_is_visible(oid) AND NOT EXISTS ("
        "SELECT FROM pg_depend WHERE classid = 'pg_proc'::regclass AND objid = pg_proc.oid AND deptype IN ('e', 'i'))"
    )
    return dict(found)


def refuse_calls(suspected: dict[str, str], trees: Sequence[str]) -> None:
    """Refuse a query whose parse trees call a suspected function. They leave out the calls inside views."""
    called = suspected.keys() & _CALL.findall(" ".join(trees)) if trees else suspected.keys()
    if called:
        raise SqlError(
            f"The query would call {suspected[min(called)]}(), which is not built in, and could read or change "
            "anything. Use built-in functions, or register a view that calls it."
        )
