"""The allowed steps of a plan."""

from collections.abc import Callable, Mapping
from functools import reduce

from northstar_pipeline.lake.snapshots import Contents
from northstar_pipeline.warehouses.spark.refusals import UntranslatableError
from northstar_pipeline.warehouses.spark.translation.aggregates import aggregate, window
from northstar_pipeline.warehouses.spark.translation.expressions import Expressions, function_name
from northstar_pipeline.warehouses.spark.translation.joins import join
from northstar_pipeline.warehouses.spark.translation.relations import TranslatedQuery, new_names, select
from northstar_pipeline.warehouses.spark.translation.terms import refuse, text
from northstar_pipeline.warehouses.spark.translation.types import Node, scanned_type, spark_type, type_of

_NO_COLUMN = 2**64 - 1


class PlanTranslator:
    """Translates a plan. `tables` has the files that it may read, and `fields_read` gathers the field ids it does."""

    def __init__(self, expressions: Expressions, tables: Mapping[str, Contents]) -> None:
        self.fields_read: dict[str, set[int]] = {}
        self._expressions = expressions
        self._tables = tables
        self._ctes: dict[int, Node] = {}
        self._steps: dict[str, Callable[..., TranslatedQuery]] = {
            "GET": self._scan,
            "DUMMY_SCAN": lambda _: select((), "range(0, 1, 1, 1)", ordered=True),
            "EMPTY_RESULT": _no_rows,
            "EXPRESSION_GET": self._values,
            "PROJECTION": self._project,
            "FILTER": self._filter,
            "AGGREGATE_AND_GROUP_BY": self._group,
            "WINDOW": self._window,
            "UNNEST": self._unnest,
            "ORDER_BY": self._order,
            "LIMIT": self._limit,
            "DISTINCT": self._distinct,
            "CTE_REF": lambda node: self.relation(self._ctes[node["cte_index"]]),
            "CROSS_PRODUCT": _cross,
            **dict.fromkeys(("COMPARISON_JOIN", "ANY_JOIN"), lambda *given: join(expressions, *given)),
            **dict.fromkeys(("UNION", "EXCEPT", "INTERSECT"), _combine),
        }

    def relation(self, node: Node) -> TranslatedQuery:
        kind, children = node["type"].removeprefix("LOGICAL_"), node.get("children", ())
        if kind == "MATERIALIZED_CTE":
            self._ctes[node["table_index"]] = children[0]
            return self.relation(children[1])
        if kind not in self._steps:
            raise UntranslatableError(f"a query with the step {kind.replace('_', ' ')}")
        if _is_scalar_subquery(node):
            rows = self.relation(children[0]["children"][0])
            return self._project(node, select([f"first({rows.columns[0]})", "count(*)"], rows.source, ordered=True))
        return self._steps[kind](node, *map(self.relation, children))

    def _scan(self, node: Node, *_: TranslatedQuery) -> TranslatedQuery:
        name = (node.get("function_data") or {}).get("table", "")
        if function_name(node) != "seq_scan" or name not in self._tables:
            raise UntranslatableError(f"the table function {function_name(node)}")
        contents, values = self._tables[name], []
        ids = self.fields_read.setdefault(name, set()) if contents.files else set()
        for place in (column["index"] for column in node["column_indexes"]):
            if place == _NO_COLUMN:
                values.append("CAST(NULL AS BIGINT)")
                continue
            column, field = contents.layout.columns[place], contents.layout.schema.fields[place]
            try:
                nothing = f"CAST(NULL AS {scanned_type(column.type)})"
            except UntranslatableError:
                # A plan lists every column. Spark drops the ones that nothing reads, and this error with them.
                values.append(f"CAST({refuse('the column ', text(column.name), f', a {column.type},')} AS STRING)")
                continue
            values.append(f"f{field.field_id}" if contents.files else nothing)
            ids.add(field.field_id)
        return select(values, name if contents.files else "range(0)")

    def _values(self, node: Node, child: TranslatedQuery) -> TranslatedQuery:
        rows = [", ".join(self._expressions.scalar(v, child.columns).sql for v in row) for row in node["expressions"]]
        names = new_names(len(node["expr_types"]))
        listed = ", ".join(f"struct({row})" for row in rows)
        return select(names, f"{child.source} LATERAL VIEW inline(array({listed})) AS {', '.join(names)}", ordered=True)

    def _project(self, node: Node, child: TranslatedQuery) -> TranslatedQuery:
        values = [self._projected(value, child) for value in node["expressions"]]
        constant = all(value["expression_class"] == "BOUND_CONSTANT" for value in node["expressions"])
        return select(values, child.source, ordered=child.ordered or constant)

    def _projected(self, value: Node, child: TranslatedQuery) -> str:
        if value["expression_class"] == "BOUND_REF":
            return child.columns[int(value["index"])]
        term = self._expressions.term(value, child.columns)
        scanned_type(term.type)
        return term.sql

    def _filter(self, node: Node, child: TranslatedQuery) -> TranslatedQuery:
        tests = " AND ".join(self._expressions.term(test, child.columns).sql for test in node["expressions"])
        return select(child.columns, f"{child.source} WHERE {tests or 'true'}", ordered=child.ordered)

    def _group(self, node: Node, child: TranslatedQuery) -> TranslatedQuery:
        if node.get("grouping_functions"):
            raise UntranslatableError("the function grouping")
        terms = [self._expressions.scalar(key, child.columns) for key in node.get("groups", ())]
        keyed = select([*child.columns, *terms], child.source)
        columns, keys = keyed.columns[: len(child.columns)], keyed.columns[len(child.columns) :]
        figures = [aggregate(self._expressions, figure, columns) for figure in node.get("expressions", ())]
        parts = []
        for places in node.get("grouping_sets") or [range(len(keys))]:
            shown = [key if n in places else f"CAST(NULL AS {spark_type(terms[n].type)})" for n, key in enumerate(keys)]
            grouping = ", ".join(keys[place] for place in places)
            # The count makes one row of a query that has neither a key nor an aggregate.
            part = select([*shown, *figures, "count(*)"], keyed.source + f" GROUP BY {grouping}" * bool(places))
            parts.append(select(part.columns[:-1], part.source, ordered=not keys))
        return reduce(lambda first, second: _combine({"type": "UNION", "setop_all": True}, first, second), parts)

    def _window(self, node: Node, child: TranslatedQuery) -> TranslatedQuery:
        values = [window(self._expressions, value, child.columns) for value in node["expressions"]]
        return select([*child.columns, *values], child.source)

    def _unnest(self, node: Node, child: TranslatedQuery) -> TranslatedQuery:
        lists = [self._expressions.term(value["child"], child.columns) for value in node["expressions"]]
        names, zipped = new_names(len(lists)), ", ".join(f"coalesce({values}, array())" for values in lists)
        rows = f"{child.source} LATERAL VIEW inline(arrays_zip({zipped})) AS {', '.join(names)}"
        return select([*child.columns, *names], rows)

    def _order(self, node: Node, child: TranslatedQuery) -> TranslatedQuery:
        order = self._expressions.ordering(node["orders"], child.columns)
        return TranslatedQuery(f"SELECT * FROM {child.source} ORDER BY {order}", child.columns)

    def _limit(self, node: Node, child: TranslatedQuery) -> TranslatedQuery:
        clauses = ""
        for word in ("limit", "offset"):
            given = node[f"{word}_val"]
            if given["type"] not in ("UNSET", "CONSTANT_VALUE"):
                raise UntranslatableError(f"a {word.upper()} that is not a plain number")
            clauses += f" {word.upper()} {given['constant_integer']}" * (given["type"] != "UNSET")
        if not (child.ordered or self._expressions.measuring or clauses == " LIMIT 0"):
            # In any other form, Spark gathers the sorted partitions in the order in which they arrive.
            if node["children"][0]["type"] != "LOGICAL_ORDER_BY":
                raise UntranslatableError("LIMIT or OFFSET without ORDER BY in the same SELECT")
            if "LIMIT" not in clauses:
                raise UntranslatableError("OFFSET without LIMIT")
        return TranslatedQuery(f"SELECT * FROM {child.source}{clauses}", child.columns, ordered=True)

    def _distinct(self, node: Node, child: TranslatedQuery) -> TranslatedQuery:
        keys = {self._expressions.scalar(key, child.columns).sql for key in node["distinct_targets"]}
        if keys != set(child.columns):
            raise UntranslatableError("DISTINCT ON, or DISTINCT with an ORDER BY on other values,")
        return TranslatedQuery(f"SELECT DISTINCT * FROM {child.source}", child.columns)


def _is_scalar_subquery(node: Node) -> bool:
    """Whether this is the step by which DuckDB raises an error if a scalar subquery has several rows."""
    match node:
        case {
            "type": "LOGICAL_PROJECTION",
            "expressions": [{"case_checks": [{"then_expr": {"children": [{"value": {"value": str(message)}}]}}]}],
            "children": [{"type": "LOGICAL_AGGREGATE_AND_GROUP_BY", "groups": [], "expressions": [first, number]}],
        }:
            names = function_name(first), function_name(number)
            return names == ("first", "count_star") and message.startswith("More than one row returned by a subquery")
    return False


def _no_rows(node: Node) -> TranslatedQuery:
    return select((f"CAST(NULL AS {spark_type(type_of(type_))})" for type_ in node["return_types"]), "range(0)")


def _cross(_: Node, left: TranslatedQuery, right: TranslatedQuery) -> TranslatedQuery:
    return select([*left.columns, *right.columns], f"{left.source} CROSS JOIN {right.source}")


def _combine(node: Node, *parts: TranslatedQuery) -> TranslatedQuery:
    operator = f" {node['type'].removeprefix('LOGICAL_')} {'ALL' if node['setop_all'] else 'DISTINCT'} "
    return TranslatedQuery(operator.join(part.source for part in parts), parts[0].columns)
