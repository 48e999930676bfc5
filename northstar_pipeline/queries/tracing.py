"""Following columns through a query in one pass. sqlglot's own lineage silently misses much of DuckDB's syntax."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import zip_longest

from sqlglot import exp

from northstar_pipeline.model.names import Ref
from northstar_pipeline.model.tables import Column
from northstar_pipeline.queries.mentions import (
    QUERIES,
    gives_several_columns,
    is_count,
    item_names,
    name_in_receiver,
    name_parts,
    names_no_input,
    only_passes_on,
    ordinals,
    picks_columns,
    shows_decimals,
)
from northstar_pipeline.queries.references import find_cte, is_bracketed_join, ref_named
from northstar_pipeline.queries.scopes import NOTHING, Scope, ScopeColumn, Shape, Sources, merged

_TRACED_APART = {"expressions", "from_", "joins", "laterals", "with_", "windows"}


class Tracer:
    """Works out the shape of each relation, and gathers in `read` every input column that any clause uses.

    `named` are those that the query finds by their names, and `spelled` those whose decimals show in its answer.
    `placed` holds each place that it uses by position, what stands there, and what a set operation pairs with that.
    """

    def __init__(self, dialect: str, inputs: Mapping[Ref, Sequence[Column]]) -> None:
        self.read: set[tuple[str, str]] = set()
        self.named: set[tuple[str, str]] = set()
        self.spelled: set[tuple[str, str]] = set()
        self.placed: set[tuple[tuple[int, int], Sources, Sources]] = set()
        self._dialect = dialect
        self._inputs = {
            ref: Shape(
                tuple(ScopeColumn(column.name.lower(), frozenset({(str(ref), column.name)})) for column in columns)
            )
            for ref, columns in inputs.items()
        }
        self._everything = merged(shape.sources for shape in self._inputs.values())
        self._ctes: dict[int, Shape] = {}

    def query(self, node: exp.Expr, outer: Scope) -> Shape:
        self._with_clause(node, outer)
        if isinstance(node, exp.Select):
            return self._select(node, outer)
        if isinstance(node, exp.Pivot):
            scope = Scope(outer)
            self._add(node.this, scope)
            return self._pivot(node, scope)
        if isinstance(node, exp.SetOperation):
            shape = self._set_operation(node, outer)
        elif isinstance(node, exp.Subquery):
            shape = self.query(node.this, outer)
        elif isinstance(node, exp.Values):
            columns = zip_longest(*(row.expressions or [row] for row in node.expressions), fillvalue=exp.null())
            shape = Shape(
                tuple(ScopeColumn("", merged(self._value(cell, outer) for cell in cells)) for cells in columns)
            )
        else:
            scope = Scope(outer)
            self._add(node, scope)
            return scope.star
        for clause in ("order", "limit", "offset"):
            if node.args.get(clause):
                self._value(node.args[clause], Scope(outer, star=Shape(shape.fields, shape.rest or NOTHING)))
        self._place_ordinals(node, shape)
        return shape

    def _place(self, site: exp.Expr, shape: Shape, positions: Iterable[int]) -> None:
        known = range(len(shape.fields) if shape.rest is None else 0)
        self.placed |= {((id(site), at), shape.fields[at].sources, NOTHING) for at in positions if at in known}

    def _place_ordinals(self, query: exp.Expr, shape: Shape) -> None:
        self._place(query, shape, ordinals(query, len(shape.fields)))

    def _renamed(self, shape: Shape, item: exp.Expr) -> Shape:
        # They are renamed by position, so removing one would shift the others.
        self.read |= merged(column.sources for column in shape.fields[: len(item.alias_column_names)])
        self._place(item, shape, range(len(item.alias_column_names)))
        return shape.renamed(item.alias_column_names)

    def _with_clause(self, node: exp.Expr, outer: Scope) -> None:
        clause = node.args.get("with_")
        for cte in clause.expressions if clause else ():
            if cte.args.get("scalar"):
                continue
            if clause and clause.args.get("recursive") and isinstance(cte.this, exp.Union):
                self._ctes[id(cte)] = self._renamed(self.query(cte.this.this, outer), cte)
                self._recurse(cte, outer)
            else:
                self._ctes[id(cte)] = self._renamed(self.query(cte.this, outer), cte)

    def _recurse(self, cte: exp.CTE, outer: Scope) -> None:
        """Trace a recursive WITH clause until a round carries no source into another column."""
        for _ in range(len(self._ctes[id(cte)].fields) + 2):
            before = self._ctes[id(cte)]
            self._ctes[id(cte)] = self.query(cte.this, outer).renamed(cte.alias_column_names)
            if self._ctes[id(cte)] == before:
                return

    def _set_operation(self, node: exp.SetOperation, outer: Scope) -> Shape:
        # A loop, because hundreds of UNIONs nest deeper than Python's stack.
        chain = [node]
        while isinstance(first := chain[-1].this, exp.SetOperation) and not first.args.get("with_"):
            chain.append(first)
        shape = self.query(first, outer)
        for step in reversed(chain):
            other = self.query(step.expression, outer)
            if not step.args.get("by_name") and shape.lines_up_with(other):
                pairs = zip(shape.fields, other.fields, strict=True)
                self.placed |= {((id(step), -1), top.sources, bottom.sources) for top, bottom in pairs}
            if not isinstance(step, exp.Except):
                shape = shape.stacked_by_name(other) if step.args.get("by_name") else shape.stacked(other)
        return shape

    def _select(self, select: exp.Select, outer: Scope) -> Shape:
        scope = Scope(outer)
        if clause := select.args.get("from_"):
            self._add(clause.this, scope)
        for lateral in select.args.get("laterals") or ():
            self._add(lateral, scope)
        for join in select.args.get("joins") or ():
            self._join(join, scope)
        for cte in select.ctes:
            if cte.args.get("scalar"):
                scope.aliases[cte.alias.lower()] = self._value(cte.this, scope)
        for window in select.args.get("windows") or ():
            scope.windows[window.name.lower()] = self._value(window, scope)
        only_rows_count = isinstance(select.parent, exp.Exists) and select.is_star and len(select.expressions) == 1
        shape = Shape() if only_rows_count else self._projections(select.expressions, scope)
        for part in select.iter_expressions():
            if part.arg_key not in _TRACED_APART:
                self._value(part, scope)
        self._place_ordinals(select, shape)
        return shape

    def _projections(self, projections: list[exp.Expr], scope: Scope) -> Shape:
        fields: list[ScopeColumn] = []
        rests = []
        for projection in projections:
            if isinstance(projection, (exp.Star, exp.Column)) and projection.is_star:
                shape = self._star(projection, scope)
            elif gives_several_columns(projection):
                shape = Shape(rest=self._value(projection, scope))
            else:
                name = projection.output_name.lower() if isinstance(projection, (exp.Alias, exp.Column)) else ""
                shape = Shape((ScopeColumn(name, self._value(projection, scope)),))
            if projection.alias:
                scope.aliases[projection.alias.lower()] = shape.sources
            fields += shape.fields
            rests += [] if shape.rest is None else [shape.rest]
        return Shape(tuple(fields), merged(rests) if rests else None)

    def _star(self, node: exp.Expr, scope: Scope) -> Shape:
        star, qualifier = (node.this, name_parts(node)[:-1]) if isinstance(node, exp.Column) else (node, [])
        shape = scope.table(qualifier) if qualifier else scope.star
        if shape is None:
            return Shape(rest=self._find(qualifier, scope))
        if not only_passes_on(node):
            self.read |= shape.sources
        left_out = star.args.get("except_") or ()
        if star.args.get("ilike") or any(len(name_parts(column)) > 1 for column in left_out):
            return Shape(rest=shape.sources | merged(self._value(part, scope) for part in star.iter_expressions()))
        dropped = {column.name.lower() for column in left_out}
        replaced = {new.alias.lower(): self._value(new, scope) for new in star.args.get("replace") or ()}
        renamed = {new.this.name.lower(): new.alias.lower() for new in star.args.get("rename") or ()}
        kept = (column for column in shape.fields if column.name not in dropped)
        fields = tuple(
            ScopeColumn(renamed.get(old.name, old.name), replaced.get(old.name, old.sources)) for old in kept
        )
        return Shape(fields, None if shape.rest is None else shape.rest | merged(replaced.values()))

    def _join(self, join: exp.Join, scope: Scope) -> None:
        left = scope.star
        if join.kind == "ARRAY":
            for array in (join.this, *join.expressions):
                scope.aliases[array.alias_or_name.lower()] = self._value(array, scope)
            return
        right = self._add(join.this, scope)
        shared = [name.name.lower() for name in join.args.get("using") or ()]
        if join.method == "NATURAL":
            shared = [name for name in left.by_name if name and name in right.by_name]
            for name in shared:
                self._note_named([name], left.by_name[name] | right.by_name[name])
            if left.rest is not None or right.rest is not None:
                self.read |= scope.star.sources
        for name in shared:
            self.read |= left.by_name.get(name, left.rest or NOTHING) | right.by_name.get(name, right.rest or NOTHING)
        for condition in ("on", "match_condition"):
            if join.args.get(condition):
                self._value(join.args[condition], scope)
        if join.kind in ("SEMI", "ANTI") and self._dialect == "duckdb":
            scope.star = left
        elif shared:
            scope.star = left.joined(right, shared, shared_first=self._dialect not in ("duckdb", "clickhouse"))

    def _add(self, item: exp.Expr, scope: Scope) -> Shape:
        """Bring a FROM item, and the joins nested in it, into `scope`."""
        inner = Scope(scope)
        if isinstance(item, exp.Subquery) and is_bracketed_join(item):
            self._add(item.this, inner)
        else:
            inner.star = self._relation(item, scope)
        inner.star = self._renamed(inner.star, item)
        inner.tables.update(dict.fromkeys(item_names(item), inner.star))
        for pivot in item.args.get("pivots") or ():
            inner.star = self._pivot(pivot, inner).renamed(pivot.alias_column_names)
            inner.tables = dict.fromkeys([*inner.tables, pivot.alias.lower()], inner.star)
        for join in item.args.get("joins") or ():
            self._join(join, inner)
        for name, shape in inner.tables.items():
            scope.tables[name] = scope.tables[name].beside(shape) if name in scope.tables else shape
        scope.star = scope.star.beside(inner.star)
        return inner.star

    def _relation(self, item: exp.Expr, scope: Scope) -> Shape:
        if isinstance(item, exp.Table) and isinstance(item.this, exp.Identifier):
            if ref := ref_named(item.db, item.name):
                return self._inputs.get(ref, Shape(rest=NOTHING))
            cte = find_cte(item.this, self._dialect)
            return Shape() if cte is None else self._ctes.get(id(cte), Shape(rest=self._everything))
        if isinstance(item, QUERIES):
            return self.query(item, scope)
        if isinstance(item, (exp.Lateral, exp.Final)) and isinstance(item.this, (*QUERIES, exp.Table)):
            inner = Scope(scope)
            self._add(item.this, inner)
            scope.tables.update(inner.tables)
            return inner.star
        arguments = (part for part in item.iter_expressions() if part.arg_key not in ("alias", "joins", "pivots"))
        return Shape(rest=merged(self._value(argument, scope) for argument in arguments))

    def _pivot(self, pivot: exp.Expr, scope: Scope) -> Shape:
        """The data names a pivot's columns. Without GROUP BY, it keeps every column that it does not mention."""
        scope = Scope(scope.outer, scope.tables, Shape(scope.star.fields, scope.star.rest or NOTHING))
        group = pivot.args.get("group")
        parts = (part for part in pivot.iter_expressions() if part.arg_key not in ("this", "alias", "with_", "group"))
        used = merged(self._value(part, scope) for part in parts)
        if group:
            return Shape(self._projections(group.expressions, scope).fields, used)
        self.read |= scope.star.sources
        return Shape(scope.star.fields, used | (scope.star.rest or NOTHING))

    def _value(self, expression: exp.Expr, scope: Scope) -> Sources:
        found: set[tuple[str, str]] = set()
        pending = [expression]
        while pending:
            node = pending.pop()
            sources = self._leaf(node, scope)
            if sources is None:
                pending += node.iter_expressions()
            else:
                found |= sources
            if isinstance(node, exp.Window):
                found |= scope.windows.get(node.alias.lower(), NOTHING)
        self.read |= found
        return frozenset(found)

    def _leaf(self, node: exp.Expr, scope: Scope) -> Sources | None:
        """The sources of a node that is not simply made from its children."""
        if isinstance(node, (*QUERIES, exp.Pivot)):
            return self.query(node, scope).sources
        if isinstance(node, (exp.Star, exp.Column)) and node.is_star:
            counts_rows = isinstance(node, exp.Star) and node.parent and is_count(node.parent)
            return NOTHING if counts_rows else self._star(node, scope).sources
        if isinstance(node, exp.Column) and not isinstance(node.this, exp.Parameter):
            return NOTHING if names_no_input(node, scope, self._dialect) else self._column(node, scope)
        if shows_decimals(node) and not shows_decimals(node.parent):
            sources = merged(self._value(part, scope) for part in node.iter_expressions())
            self.spelled |= sources
            return sources
        if isinstance(node, exp.Func) and not node.args:
            # DuckDB reads `current_role` as the column of that name, if there is one.
            return scope.star.by_name.get(node.sql_name().lower(), NOTHING)
        if parts := name_in_receiver(node):
            # A shorter name that is no column is a lambda's parameter, or a function's schema.
            return self._find(parts, scope) if len(parts) > 2 else scope.find(parts) or NOTHING
        if isinstance(node, exp.Comprehension):
            names = [node.args[part].name.lower() for part in ("expression", "position") if node.args.get(part)]
            inner = Scope(scope, aliases=dict.fromkeys(names, self._value(node.args["iterator"], scope)))
            return merged(self._value(part, inner) for part in node.iter_expressions())
        if isinstance(node, exp.Lambda) and not node.args.get("colon"):
            # `f(doc -> 'key')` parses as a lambda, and the engine may read it as JSON extraction from a column.
            documents = (scope.star.by_name.get(name.name.lower(), NOTHING) for name in node.expressions)
            return merged(documents) | self._value(node.this, scope)
        if isinstance(node, exp.PositionalColumn) and node.this.is_int:
            self._place(node, scope.star, [int(node.this.name) - 1])
        if picks_columns(node) or isinstance(node, (exp.PositionalColumn, exp.Parameter, exp.MatchRecognize)):
            return scope.star.sources
        return None

    def _column(self, column: exp.Column, scope: Scope) -> Sources:
        # In ClickHouse an alias hides the column of its name.
        hiding = scope.aliases.get(column.name.lower()) if self._dialect == "clickhouse" and not column.table else None
        return self._find(name_parts(column), scope) | (hiding or NOTHING)

    def _find(self, parts: list[str], scope: Scope) -> Sources:
        if len(parts) > 2 and (ref := ref_named(parts[0], parts[1])) and scope.table([str(ref)]) is not None:
            parts = [ref.schema, *parts[1:]]
        found = scope.find(parts)
        if found is None:
            found = scope.star.sources
        self.read |= found
        self._note_named(parts, found)
        return found

    def _note_named(self, names: list[str], found: Sources) -> None:
        self.named |= {source for source in found if source[1].lower() in names}
