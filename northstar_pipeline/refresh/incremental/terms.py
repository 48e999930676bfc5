"""The change to a query of filters, projections, UNION ALL and joins, as queries over its tables' changed rows.

Its tables are taken from their old state to their new one in turn, and each step adds some rows and removes some.
"""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

from sqlglot import exp

from northstar_pipeline.refresh.incremental.deltas import TableStates
from northstar_pipeline.refresh.incremental.expansion import (
    CannotFollowError,
    is_placeholder,
    placeholders,
    text,
    with_tables,
)
from northstar_pipeline.refresh.incremental.functions import is_aggregate

Tables = Mapping[str, TableStates]

_CLAUSES = {
    "order": "sorts its rows",
    "limit": "has a LIMIT",
    "offset": "has an OFFSET",
    "distinct": "removes duplicates",
    "qualify": "has a window",
    "windows": "has a window",
    "pivots": "pivots rows",
    "sample": "samples rows",
    "group": "groups rows in a way that cannot follow a change",
}
_ALLOWED: dict[type[exp.Expr], Collection[str]] = {
    exp.Select: ("expressions", "from_", "joins", "where"),
    exp.Union: ("this", "expression", "by_name"),
    exp.Subquery: ("this", "alias"),
    exp.Table: ("this", "db", "alias"),
}


@dataclass(frozen=True)
class DeltaTerm:
    """A query for rows that arrive or leave. A row that is in terms of both kinds does neither."""

    adds: bool
    query: exp.Expr


def require_row_wise(query: exp.Expr) -> None:
    """Requires that each of a standalone query's rows follows from the input rows that make it, and from no others."""
    for node in query.walk():
        if isinstance(node, exp.Intersect | exp.Except):
            raise CannotFollowError("its query has INTERSECT or EXCEPT")
        if isinstance(node, exp.Window):
            raise CannotFollowError("its query has a window")
        if is_aggregate(node):
            raise CannotFollowError(f"its query {_CLAUSES['group']}")
        if isinstance(node, exp.Join) and (node.side in ("RIGHT", "FULL") or node.method not in ("", "NATURAL")):
            raise CannotFollowError(f"its query has a {node.method or node.side} JOIN")
        allowed = _ALLOWED.get(type(node))
        for clause in (clause for clause, value in node.args.items() if allowed and value and clause not in allowed):
            raise CannotFollowError(f"its query {_CLAUSES.get(clause, 'has a clause that cannot follow a change')}")


def changed_rows(query: exp.Expr, tables: Tables) -> tuple[str, str]:
    """The SQL for the rows that leave a row-wise query, and for those that arrive. Some may be in both."""
    terms = list(_terms(query, tables))
    nothing = f"SELECT * FROM ({text(_now(query, tables))}) WHERE false"
    removed, added = (
        " UNION ALL ".join(f"SELECT * FROM ({text(term.query)})" for term in terms if term.adds == adds) or nothing
        for adds in (False, True)
    )
    return removed, added


def has_changed(query: exp.Expr, tables: Tables) -> bool:
    return any(tables[name].delta for name in placeholders(query))


def current_sql(query: exp.Expr, tables: Tables) -> str:
    return text(_now(query, tables))


def _terms(node: exp.Expr, tables: Tables) -> Iterator[DeltaTerm]:
    if not has_changed(node, tables):
        return
    if is_placeholder(node):
        delta = tables[node.name].delta
        assert delta is not None
        for adds, side in ((False, delta.removed), (True, delta.added)):
            if side.rows:
                yield DeltaTerm(adds, with_tables(node, {node.name: side.relation}))
    elif isinstance(node, exp.Subquery):
        for term in _terms(node.this, tables):
            yield DeltaTerm(term.adds, exp.Subquery(this=term.query, alias=_copy(node.args.get("alias"))))
    elif isinstance(node, exp.Union):
        yield from _union_terms(node, tables)
    elif isinstance(node, exp.Select):
        yield from _select_terms(node, tables)
    else:
        raise CannotFollowError("its query has a lateral join to a table that changed")


def _union_terms(union: exp.Union, tables: Tables) -> Iterator[DeltaTerm]:
    """Yield each branch's terms. The other branch stays, without rows, since it shapes the columns' names and types."""
    for own, other in (("this", "expression"), ("expression", "this")):
        for term in _terms(union.args[own], tables):
            empty = _all_of(_now(union.args[other], tables)).where(exp.false(), copy=False)
            branches = {own: _all_of(term.query), other: empty}
            yield DeltaTerm(term.adds, exp.Union(**branches, distinct=False, by_name=union.args.get("by_name")))


def _select_terms(select: exp.Select, tables: Tables) -> Iterator[DeltaTerm]:
    items = _items(select)
    conditions = [join.args.get("on") for join in select.args.get("joins") or ()]
    if any(part and has_changed(part, tables) for part in (*select.expressions, select.args.get("where"), *conditions)):
        raise CannotFollowError("a subquery in an expression reads a table that changed")

    def stepped(place: int, item: exp.Expr) -> exp.Select:
        copy = select.copy()
        for number, found in enumerate(_items(copy)):
            if number >= place:
                found.replace(item if number == place else _then(found, tables))
        return _now(copy, tables).assert_is(exp.Select)

    for place, item in enumerate(items):
        terms, join = list(_terms(item, tables)), item.parent
        if not (terms and isinstance(join, exp.Join) and (join.side or join.kind in ("SEMI", "ANTI"))):
            yield from (DeltaTerm(term.adds, stepped(place, term.query)) for term in terms)
            continue
        # Whether a row has any match does not add up, so each row that a changed one matches is computed both ways.
        for adds, state in ((False, _then(item, tables)), (True, _now(item, tables))):
            yield DeltaTerm(adds, stepped(place, state).where(_now(_matches_any(join, terms), tables), copy=False))


def _matches_any(join: exp.Join, terms: list[DeltaTerm]) -> exp.Expr:
    """The condition that a row on the join's left side matches a row of these terms of its right side."""
    rows: exp.Query = exp.select("*").from_(terms[0].query, copy=False)
    for term in terms[1:]:
        rows = exp.Union(this=rows, expression=exp.select("*").from_(term.query, copy=False), distinct=False)
    source = exp.Subquery(this=rows, alias=_copy(join.this.args.get("alias")))
    if condition := _copy(join.args.get("on")):
        return exp.Exists(this=exp.select("1").from_(source, copy=False).where(condition, copy=False))
    keys = {
        f"_ns_joined_{number}": exp.column(key.name, quoted=True)
        for number, key in enumerate(join.args.get("using") or ())
    }
    if not keys:
        raise CannotFollowError("its query has a NATURAL outer join")
    renamed = exp.select(*(key.as_(name) for name, key in keys.items())).from_(source, copy=False)
    same = (key.eq(exp.column(name)) for name, key in keys.items())
    return exp.Exists(this=exp.select("1").from_(renamed.subquery(), copy=False).where(*same, copy=False))


def _items(select: exp.Select) -> list[exp.Expr]:
    source = select.args.get("from_")
    return [source.this, *(join.this for join in select.args.get("joins") or ())] if source else []


def _all_of(query: exp.Expr) -> exp.Select:
    return exp.select("*").from_(exp.Subquery(this=query), copy=False)


def _now(node: exp.Expr, tables: Tables) -> exp.Expr:
    return with_tables(node, {name: table.now for name, table in tables.items()})


def _then(node: exp.Expr, tables: Tables) -> exp.Expr:
    return with_tables(node, {name: table.then for name, table in tables.items()})


def _copy(node: exp.Expr | None) -> exp.Expr | None:
    return node.copy() if node else None
