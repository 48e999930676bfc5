"""Counting the rows that each join of a query repeats, and those that find no match.

Each side is first reduced to the distinct values that the join looks at, so a join that multiplies rows is never run.
"""

import logging
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import cast

from sqlglot import exp

from northstar_pipeline.changes.sides import Side
from northstar_pipeline.lake.connection import LakeConnection
from northstar_pipeline.model.changes import JoinCount
from northstar_pipeline.model.errors import SqlError
from northstar_pipeline.model.names import Ref
from northstar_pipeline.profiling.scans import aliased
from northstar_pipeline.queries.parsing import parse
from northstar_pipeline.queries.references import ref_named
from northstar_pipeline.warehouses.protocol import Connection

# These never repeat a row, or are meant to.
_UNCOUNTED = {"SEMI", "ANTI", "ASOF", "POSITIONAL", "ANY", "ARRAY", "PASTE"}
_LEFT, _RIGHT = "_ns_left", "_ns_right"

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class LastCounts:
    """The same query's last counts, and the rows that each lake table has lost and gained since, if any."""

    counts: Sequence[JoinCount]
    changes: Mapping[Ref, tuple[Side, Side]]


@dataclass(frozen=True)
class _Matching:
    """A join's conditions over its two reduced sides. Only matches that WHERE has `kept` repeat a row."""

    # `JoinCount`'s `table`, `other` and `on`.
    names: tuple[str, str, str]
    condition: Sequence[str]
    kept: Sequence[str]
    # The filters on the left side alone.
    own: Sequence[str]
    # Each side's columns that must equal a value of the other side, by their names when reduced.
    keys: Mapping[str, Mapping[str, str]]


def measure_joins(
    connection: Connection, sql: str, since: LastCounts | None = None, uncounted: list[str] | None = None
) -> tuple[JoinCount, ...]:
    """One count for each join on a condition, in any part of the query. The connection must read the query's inputs.

    The table of each join that cannot be counted is added to `uncounted`.
    """
    tree, _ = parse(sql, connection.dialect)
    counts: list[JoinCount] = []
    for select in tree.find_all(exp.Select):
        for place in range(len(_joins(select))):
            try:
                counts += filter(None, [_Join(connection, select, place).count(since)])
            except SqlError as error:
                # A join that reads the rows of an outer query, or its own recursive clause, cannot run alone.
                _log.debug("A join is not counted: %s", error)
                if uncounted is not None:
                    uncounted.append(_label(_joins(select)[place].this))
    return tuple(counts)


def repeat_conditions(
    connection: Connection,
    sql: str,
    counts: Sequence[JoinCount],
    is_unique: Callable[[Ref, Collection[str]], bool],
) -> Iterator[str]:
    """Yield SQL for each of the counted joins, which is true once it repeats the rows that count once in it now.

    A join needs none where it matches columns that the database keeps unique.
    """
    tree, _ = parse(sql, connection.dialect)
    for select in tree.find_all(exp.Select) if counts else ():
        for place in range(len(_joins(select))):
            # A join that was not counted may not run alone.
            with suppress(SqlError):
                yield from _Join(connection, select, place).repeat_condition(counts, is_unique)


class _Join:
    """One join of a SELECT. Its left side is all that comes before it."""

    def __init__(self, connection: Connection, select: exp.Select, place: int) -> None:
        self._connection = connection
        self._select = select
        *self._earlier, self._join = _joins(select)[: place + 1]
        first = select.args["from_"].this.copy()
        first.set("joins", None)
        self._items: list[exp.Expr] = [first, *(join.this for join in [*self._earlier, self._join])]
        self._columns: dict[int, list[str]] = {}
        self._read: dict[str, dict[str, str]] = {_LEFT: {}, _RIGHT: {}}

    def count(self, since: LastCounts | None) -> JoinCount | None:
        if (matching := self._matching()) is None:
            return None
        last = [count for count in since.counts if _names(count) == matching.names] if since else []
        if (
            since
            and len(last) == 1
            and (followed := self._followed(last[0], since, self._counting(matching, few=True)))
        ):
            return followed
        rows, repeated, unmatched, other_repeated = self._figures(self._counting(matching))
        drops = self._join.side not in ("LEFT", "FULL")
        return JoinCount(*matching.names, rows, repeated, unmatched, drops, other_repeated)

    def repeat_condition(
        self, counts: Sequence[JoinCount], is_unique: Callable[[Ref, Collection[str]], bool]
    ) -> Iterator[str]:
        """While no two rows of the side that is looked up share a key, the other side is not read."""
        matching = self._matching()
        alike = [count for count in counts if matching and _names(count) == matching.names]
        if matching is None or len({bool(count.repeated) for count in alike}) != 1:
            return
        side, other = (_RIGHT, _LEFT) if alike[0].repeated else (_LEFT, _RIGHT)
        tables, keys = self._items[-1:] if other == _RIGHT else self._items[:-1], matching.keys[other]
        match tables:
            case [exp.Table() as table] if (ref := ref_named(table.db, table.name)) and is_unique(ref, keys.values()):
                return
        repeats = f"SELECT count(*) FROM {self._matches(matching, side, other)} WHERE _ns_kept > 1"
        if keys:
            filled = " AND ".join(f"{key} IS NOT NULL" for key in keys)
            shared = f"SELECT 1 AS one FROM {other} WHERE {filled} GROUP BY {', '.join(keys)} HAVING sum(_ns_rows) > 1"
            repeats = f"SELECT CASE WHEN (SELECT count(*) FROM ({shared}) AS s) = 0 THEN 0 ELSE ({repeats}) END"
        yield f"({self._with(self._sides(matching))} {repeats}) > 0"

    def _matching(self) -> _Matching | None:
        join, last = self._join, len(self._items) - 1
        if {join.kind, join.method} & _UNCOUNTED or not isinstance(join.this, exp.Table | exp.Subquery):
            return None
        filters = [(part, self._places(part)) for part in _conjuncts(self._select.args.get("where"))]
        known = [(part, places) for part, places in filters if None not in places and not part.find(exp.Select)]
        on = [join.args["on"]] if join.args.get("on") else []
        using = self._using()
        if not (on or using):
            on = [part for part, places in known if last in places and len(places) > 1 and isinstance(part, exp.EQ)]
        partners = sorted(place for part in on for place in self._places(part) if place not in (None, last))
        if using:
            partners = [place for place in range(last) if last == 1 or using[0].name.lower() in self._names(place)]
        if not partners:
            return None
        condition = [self._reduced(part) for part in on] + [
            f"{self._carried(_LEFT, name)} = {self._carried(_RIGHT, name)}" for name in map(self._sql, using)
        ]
        kept = [self._reduced(part) for part, places in known if last in places]
        own = [f"({self._sql(part)})" for part, places in known if last not in places]
        written = ", ".join(name.name for name in using) or " AND ".join(map(self._sql, on))
        keys = {
            side: {self._carried(side, self._sql(key)).partition(".")[2]: key.name for key in (*using, *found)}
            for side, found in self._equated(on).items()
        }
        return _Matching((_label(self._items[partners[0]]), _label(join.this), written), condition, kept, own, keys)

    def _equated(self, on: Sequence[exp.Expr]) -> dict[str, list[exp.Expr]]:
        last, found = len(self._items) - 1, {_LEFT: list[exp.Expr](), _RIGHT: []}
        for part in (part for condition in on for part in _conjuncts(condition)):
            if isinstance(part, exp.EQ) and not part.find(exp.Select) and None not in self._places(part):
                for key, value in ((part.left, part.right), (part.right, part.left)):
                    is_right = last in self._places(key)
                    if isinstance(key, exp.Column) and all(
                        (place == last) != is_right for place in self._places(value)
                    ):
                        found[_RIGHT if is_right else _LEFT].append(key)
        return found

    def _followed(self, last: JoinCount, since: LastCounts, counting: str) -> JoinCount | None:
        """Update the last count from the first table's changed rows, if nothing else moved. `other_repeated` stays."""
        first, joins = self._items[0], [*self._earlier, self._join]
        parts = [first, *joins, *self._ctes, *filter(None, [self._select.args.get("where")])]
        named = (ref_named(table.db, table.name) for part in parts for table in part.find_all(exp.Table))
        changed = [ref for ref in named if ref and ref in since.changes]
        if not changed:
            return last
        if not isinstance(first, exp.Table) or changed != [ref_named(first.db, first.name)]:
            return None
        if any(join.side in ("RIGHT", "FULL") or join.method == "POSITIONAL" for join in joins):
            return None
        totals = [last.rows, last.repeated, last.unmatched]
        for sign, side in zip((-1, 1), since.changes[changed[0]], strict=True):
            if side.rows:
                with cast(LakeConnection, self._connection).rebound(changed[0], side.relation):
                    totals = [total + sign * part for total, part in zip(totals, self._figures(counting), strict=False)]
        rows, repeated, unmatched = totals
        # Where rows repeat, the guard goes by whether `other_repeated` is 0.
        if (repeated or last.repeated) and (not last.other_repeated or since.changes[changed[0]][0].rows):
            return None
        return replace(last, rows=rows, repeated=repeated, unmatched=unmatched)

    def _figures(self, counting: str) -> list[int]:
        return [int(figure or 0) for figure in self._connection.fetch(counting).rows[0]]

    def _counting(self, matching: _Matching, *, few: bool = False) -> str:
        """Write the counting query. Where the left side has `few` rows, the right one is narrowed to their matches."""
        sides = self._sides(matching, f" SEMI JOIN {_LEFT} ON {' AND '.join(matching.condition)}" if few else "")
        repeated = "sum(CASE WHEN _ns_kept > 1 THEN _ns_own END)"
        figures = aliased(["sum(_ns_own)", repeated, "sum(CASE WHEN _ns_found = 0 THEN _ns_own END)"])
        return (
            f"{self._with(sides)} SELECT x._ns_0, x._ns_1, x._ns_2, y._ns_3 "
            f"FROM (SELECT {figures} FROM {self._matches(matching, _LEFT, _RIGHT)}) AS x "
            f"CROSS JOIN (SELECT {repeated} AS _ns_3 FROM {self._matches(matching, _RIGHT, _LEFT)}) AS y"
        )

    def _sides(self, matching: _Matching, narrowing: str = "") -> list[str]:
        left = " ".join(map(self._sql, [self._items[0], *self._earlier]))
        left += f" WHERE {' AND '.join(matching.own)}" if matching.own else ""
        return [self._distinct(_LEFT, left), self._distinct(_RIGHT, self._sql(self._join.this), narrowing)]

    def _matches(self, matching: _Matching, side: str, other: str) -> str:
        values = ", ".join(f"{side}.{name}" for name in self._read[side].values() or ["_ns_value_0"])
        return (
            f"(SELECT max({side}._ns_rows) AS _ns_own, count({other}._ns_rows) AS _ns_found, "
            f"sum(CASE WHEN {' AND '.join(matching.kept) or '1 = 1'} THEN {other}._ns_rows END) AS _ns_kept "
            f"FROM {side} LEFT JOIN {other} ON {' AND '.join(matching.condition)} GROUP BY {values}) AS m"
        )

    def _distinct(self, side: str, source: str, narrowing: str = "") -> str:
        self._read[side] = self._read[side] or {"1": "_ns_value_0"}
        values = ", ".join(f"{column} AS {name}" for column, name in self._read[side].items())
        names = ", ".join(f"{side}.{name}" if narrowing else name for name in self._read[side].values())
        rows = f"(SELECT {values} FROM {source}) AS {side if narrowing else 'v'}{narrowing}"
        return f"{side} AS (SELECT {names}, count(*) AS _ns_rows FROM {rows} GROUP BY {names})"

    def _reduced(self, condition: exp.Expr) -> str:
        """The condition over the two reduced sides."""
        copy = exp.paren(condition)
        for column in list(copy.find_all(exp.Column)):
            is_outer = column.find_ancestor(exp.Select) is None or bool(column.table)
            if is_outer and (place := self._place(column)) is not None:
                side = _RIGHT if place == len(self._items) - 1 else _LEFT
                column.replace(exp.to_column(self._carried(side, self._sql(column))))
        return self._sql(copy)

    def _carried(self, side: str, column: str) -> str:
        return f"{side}.{self._read[side].setdefault(column, f'_ns_value_{len(self._read[side])}')}"

    def _using(self) -> list[exp.Expr]:
        if self._join.method != "NATURAL":
            return list(self._join.args.get("using") or ())
        *earlier, last = range(len(self._items))
        shared = {name for place in earlier for name in self._names(place)}
        described = self._connection.describe(f"{self._with()} SELECT * FROM {self._sql(self._items[last])}")
        return [exp.to_identifier(column.name, quoted=True) for column in described if column.name.lower() in shared]

    def _places(self, condition: exp.Expr) -> set[int | None]:
        return {self._place(column) for column in condition.find_all(exp.Column)}

    def _place(self, column: exp.Column) -> int | None:
        """Which of the joined tables has the column."""
        first, *rest = [part.name.lower() for part in column.parts]
        qualifier = rest[0] if len(rest) > 1 and ref_named(first, rest[0]) else first
        places = range(len(self._items))
        named = (place for place in places if rest and qualifier in _aliases(self._items[place]))
        found = next(named, None)
        return next((place for place in places if first in self._names(place)), None) if found is None else found

    def _names(self, place: int) -> list[str]:
        if place not in self._columns:
            item = self._items[place]
            if isinstance(item, exp.Table | exp.Subquery):
                columns = self._connection.describe(f"{self._with()} SELECT * FROM {self._sql(item)}")
                self._columns[place] = [column.name.lower() for column in columns]
            else:
                self._columns[place] = [name.lower() for name in item.alias_column_names]
        return self._columns[place]

    def _with(self, more: Sequence[str] = ()) -> str:
        clauses = [*map(self._sql, self._ctes), *more]
        is_recursive = any(cte.parent and cte.parent.args.get("recursive") for cte in self._ctes)
        return f"WITH {'RECURSIVE ' * is_recursive}{', '.join(clauses)}" if clauses else ""

    @cached_property
    def _ctes(self) -> list[exp.Expr]:
        """The WITH clauses that the SELECT can name, outermost first."""
        found: list[exp.Expr] = []
        child, node = None, self._select.assert_is(exp.Expr)
        while True:
            if isinstance(node, exp.With) and child:
                found[:0] = node.expressions[: child.index]
            elif (clause := node.args.get("with_")) and clause is not child:
                found[:0] = clause.expressions
            if node.parent is None:
                return found
            child, node = node, node.parent

    def _sql(self, node: exp.Expr) -> str:
        return node.sql(self._connection.dialect, comments=False, normalize_functions=False)


def _names(count: JoinCount) -> tuple[str, str, str]:
    return count.table, count.other, count.on


def _joins(select: exp.Select) -> list[exp.Join]:
    """In a query that starts with FROM, sqlglot hangs the joins on the first table."""
    source = select.args.get("from_")
    return [*(source.this.args.get("joins") or ()), *(select.args.get("joins") or ())] if source else []


def _conjuncts(condition: exp.Expr | None) -> Iterator[exp.Expr]:
    if isinstance(condition, exp.Where | exp.Paren):
        yield from _conjuncts(condition.this)
    elif isinstance(condition, exp.And):
        yield from (part for side in condition.flatten() for part in _conjuncts(side))
    elif condition is not None:
        yield condition


def _aliases(item: exp.Expr) -> set[str]:
    """Tables that are joined in brackets keep their own names."""
    return {named.alias_or_name.lower() for named in ([item] if item.alias else item.find_all(exp.Table))}


def _label(item: exp.Expr) -> str:
    if isinstance(item, exp.Table) and item.name:
        return str(ref_named(item.db, item.name) or item.name)
    return item.alias or "a subquery"
