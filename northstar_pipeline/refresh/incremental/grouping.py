"""Splitting a SELECT that groups rows into the rows that it groups, its aggregates, and what it makes of each group."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from sqlglot import exp

from northstar_pipeline.model.errors import SqlError
from northstar_pipeline.model.tables import Column
from northstar_pipeline.queries.mentions import is_method_call
from northstar_pipeline.refresh.incremental.expansion import CannotFollowError, placeholder, standalone, text
from northstar_pipeline.refresh.incremental.functions import (
    EXACT,
    ORDER_DEPENDENT,
    function_name,
    gives_several_rows,
    is_aggregate,
)
from northstar_pipeline.refresh.incremental.terms import require_row_wise

Describe = Callable[[exp.Expr], Sequence[Column]]

_UNCLEAR = "its query groups rows in a way that cannot follow a change"
_ROW_CLAUSES = ("from_", "joins", "where")
_GROUP_CLAUSES = ("expressions", "having", "qualify", "windows", "order", "distinct", "limit", "offset")


@dataclass(frozen=True)
class Aggregate:
    """One aggregate call. `value` is what it takes from each row, or NULL to skip it. `rest` are constant arguments."""

    function: str
    value: exp.Expr
    distinct: bool = False
    rest: tuple[str, ...] = ()


@dataclass(frozen=True)
class Grouping:
    """A grouping SELECT, in parts. `rows` gives each row's `_ns_key_N`, and the `_ns_value_N` of each aggregate.

    `finish` gives the SELECT's own rows, from a table of the groups with their keys and each aggregate's `_ns_part_N`.
    """

    rows: exp.Select
    keys: int
    aggregates: tuple[Aggregate, ...]
    finish: exp.Select


def is_grouped(select: exp.Select) -> bool:
    clauses = any(select.args.get(clause) for clause in ("group", "having", "distinct"))
    return bool(select.args.get("from_")) and (clauses or any(_calls(select)))


def split(select: exp.Select, name: str, describe: Describe) -> Grouping:
    """Split a SELECT around its groups' table, whose placeholder is `name`. Any doubt raises CannotFollowError."""
    whole = standalone(select)
    if any(value and clause not in (*_ROW_CLAUSES, *_GROUP_CLAUSES, "group") for clause, value in whole.args.items()):
        raise CannotFollowError(_UNCLEAR)
    rows = exp.Select(**{clause: _copied(whole.args.get(clause)) for clause in _ROW_CLAUSES})
    require_row_wise(rows)
    names = [column.name for column in describe(whole)]
    if len({name.lower() for name in names}) != len(select.expressions) or any(e.is_star for e in select.expressions):
        raise CannotFollowError(_UNCLEAR)
    keys = _keys(select, lambda column: _binds(rows.select(column.copy()), describe))
    if any(map(_hides_column, _own_nodes(select))) or any(gives_several_rows(n) for key in keys for n in key.walk()):
        raise CannotFollowError(_UNCLEAR)
    finisher = _Finisher(select, keys, names)
    finish = finisher.finish(name)
    for inner in _subqueries(select):
        if not _binds(standalone(inner), describe):
            raise CannotFollowError(_UNCLEAR)
    listed = [
        *(exp.alias_(key, f"_ns_key_{number}") for number, key in enumerate(keys)),
        *(exp.alias_(found.value, f"_ns_value_{number}") for number, found in enumerate(finisher.aggregates)),
    ]
    if not listed or any(item.find(exp.Query, exp.Columns, exp.Star, exp.Collate, exp.Tuple) for item in listed):
        raise CannotFollowError(_UNCLEAR)
    rows.set("expressions", listed)
    require_row_wise(rows)
    return Grouping(rows, len(keys), tuple(finisher.aggregates), finish)


def _keys(select: exp.Select, is_column: Callable[[exp.Expr], bool]) -> list[exp.Expr]:
    group = select.args.get("group")
    items: list[exp.Expr] = [item.unalias() for item in select.expressions]
    if group is None:
        if any(_calls(select)) or select.args.get("having"):
            return []
        if select.args["distinct"].args.get("on") or select.find(exp.Window):
            raise CannotFollowError("its query picks one row of several")
        return items
    if any(value and clause not in ("expressions", "all") for clause, value in group.args.items()):
        raise CannotFollowError(_UNCLEAR)
    if group.find(exp.Rollup, exp.Cube, exp.GroupingSets):
        raise CannotFollowError("its query has several sets of groups")
    if not group.expressions:
        keys = [item for item in items if item.find(exp.Column) and not any(map(is_aggregate, item.walk()))]
        if not keys:
            raise CannotFollowError(_UNCLEAR)
        return keys
    aliases = {item.alias.lower(): item.unalias() for item in select.expressions if item.alias}

    def meant(key: exp.Expr) -> exp.Expr:
        if key.is_int:
            return items[int(key.name) - 1]
        return aliases[_bare_name(key)] if _bare_name(key) in aliases and not is_column(key) else key

    return [meant(key.unnest()) for key in group.expressions]


class _Finisher:
    """Rewrites a SELECT's clauses to read the groups' table, and gathers the aggregates that they need."""

    def __init__(self, select: exp.Select, keys: Sequence[exp.Expr], names: Sequence[str]) -> None:
        self._select = select
        self._keys = keys
        self._names = names
        self._items = {name.lower(): item.unalias() for name, item in zip(names, select.expressions, strict=True)}
        self._key_columns = {column.name.lower() for key in keys for column in key.find_all(exp.Column)}
        self._by_text = {_canonical(key): number for number, key in enumerate(keys) if key.find(exp.Column)}
        self.aggregates: list[Aggregate] = []

    def finish(self, name: str) -> exp.Select:
        finish = exp.Select(**{clause: _copied(self._select.args.get(clause)) for clause in (*_GROUP_CLAUSES, "with_")})
        for clause in _GROUP_CLAUSES:
            for part in _listed(finish.args.get(clause)):
                self._rewrite(part, in_list=clause == "expressions")
        items = zip(finish.expressions, self._names, strict=True)
        finish.set("expressions", [exp.Alias(this=item.unalias(), alias=_quoted(own)) for item, own in items])
        if having := finish.args.get("having"):
            finish.set("where", exp.Where(this=having.pop().this))
        ref = placeholder(name)
        return finish.from_(exp.table_(ref.name, db=ref.schema, alias="_ns_groups"), copy=False)

    def _rewrite(self, node: exp.Expr, *, in_list: bool) -> None:
        if isinstance(node, exp.Query) or (_bare_name(node) in self._items and _is_sort_key(node)):
            return
        if isinstance(node, exp.Lambda | exp.Comprehension | exp.Columns | exp.PositionalColumn | exp.Star):
            raise CannotFollowError(_UNCLEAR)
        if is_aggregate(node.this if isinstance(node, exp.Filter) else node):
            if (found := _aggregate(node)) not in self.aggregates:
                self.aggregates.append(found)
            node.replace(exp.column(f"_ns_part_{self.aggregates.index(found)}"))
        elif (number := self._key_number(node)) is not None:
            # Outside the select list, a name that is both a column and an alias may mean either.
            if not in_list and any(map(self._is_shadowed, node.find_all(exp.Column))):
                raise CannotFollowError(_UNCLEAR)
            node.replace(exp.column(f"_ns_key_{number}"))
        elif isinstance(node, exp.Column):
            name = _bare_name(node)
            if (name not in self._items and not (name == "all" and _is_sort_key(node))) or name in self._key_columns:
                raise CannotFollowError(_UNCLEAR)
        else:
            for child in list(node.iter_expressions()):
                self._rewrite(child, in_list=in_list)

    def _key_number(self, node: exp.Expr) -> int | None:
        if not isinstance(node, exp.Condition) or not node.find(exp.Column):
            return None
        if (number := self._by_text.get(_canonical(node))) is not None or not isinstance(node, exp.Column):
            return number
        alike = [
            number
            for number, key in enumerate(self._keys)
            if isinstance(key, exp.Column) and key.name.lower() == node.name.lower() and not (key.table and node.table)
        ]
        return alike[0] if len(alike) == 1 else None

    def _is_shadowed(self, column: exp.Column) -> bool:
        item = self._items.get(_bare_name(column))
        return item is not None and not (
            isinstance(item, exp.Column) and self._key_number(item) == self._key_number(column)
        )


def _aggregate(node: exp.Expr) -> Aggregate:
    call = node.this if isinstance(node, exp.Filter) else node
    function = function_name(call)
    if function in ORDER_DEPENDENT:
        raise CannotFollowError(f"{function}() depends on the order of the rows")
    if function not in EXACT:
        raise CannotFollowError(f"{function or 'an aggregate'}() cannot be kept exactly from one build to the next")
    if isinstance(call.parent, exp.IgnoreNulls | exp.RespectNulls) or call.find(exp.Order):
        raise CannotFollowError(_UNCLEAR)
    arguments: list[exp.Expr] = call.expressions or [exp.Star()]
    distinct = isinstance(arguments[0], exp.Distinct)
    value, *rest = [*arguments[0].expressions, *arguments[1:]] if distinct else arguments
    if any(argument.find(exp.Column) for argument in rest):
        raise CannotFollowError(_UNCLEAR)
    value = exp.Literal.number(1) if text(value) == "*" else value.copy()
    if isinstance(node, exp.Filter):
        value = exp.case().when(node.expression.this, value)
    return Aggregate(function, value, distinct, tuple(map(text, rest)))


def _hides_column(node: exp.Expr) -> bool:
    """The parser sees no column in `name.upper()`, nor in one that is named like `current_user`."""
    return is_method_call(node) or (isinstance(node, exp.Func) and not node.args)


def _calls(select: exp.Select) -> Iterator[exp.Expr]:
    return filter(is_aggregate, _own_nodes(select))


def _subqueries(select: exp.Select) -> Iterator[exp.Expr]:
    return (node for node in _own_nodes(select) if isinstance(node, exp.Query))


def _own_nodes(select: exp.Select) -> Iterator[exp.Expr]:
    """The nodes of the clauses that see groups, down to any subquery."""
    for clause in _GROUP_CLAUSES:
        for part in _listed(select.args.get(clause)):
            yield from part.walk(prune=lambda node: isinstance(node, exp.Query))


def _binds(query: exp.Expr, describe: Describe) -> bool:
    try:
        describe(query)
    except SqlError:
        return False
    return True


def _is_sort_key(node: exp.Expr) -> bool:
    """Whether it stands alone in the SELECT's own ORDER BY, where an output's name comes before a column's."""
    order = node.parent and node.parent.parent
    return isinstance(order, exp.Order) and isinstance(order.parent, exp.Select)


def _bare_name(node: exp.Expr) -> str:
    return node.name.lower() if isinstance(node, exp.Column) and not node.table else ""


def _canonical(node: exp.Expr) -> str:
    copy = node.unnest().copy()
    for name in copy.find_all(exp.Identifier):
        if isinstance(name.parent, exp.Column):
            name.set("this", name.name.lower())
    return copy.sql("duckdb", comments=False, identify=True, normalize_functions="lower")


def _quoted(name: str) -> exp.Identifier:
    return exp.Identifier(this=name, quoted=True)


def _listed(value: exp.Expr | list[exp.Expr] | None) -> list[exp.Expr]:
    return list(value) if isinstance(value, list) else [value] if value else []


def _copied(value: exp.Expr | list[exp.Expr] | None) -> exp.Expr | list[exp.Expr] | None:
    return [part.copy() for part in value] if isinstance(value, list) else value and value.copy()
