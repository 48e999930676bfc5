"""The allowed aggregates and window functions."""

from collections.abc import Sequence
from dataclasses import replace

from northstar_pipeline.warehouses.spark.refusals import UntranslatableError
from northstar_pipeline.warehouses.spark.translation import estimates
from northstar_pipeline.warehouses.spark.translation.expressions import Expressions, function_name, named_call
from northstar_pipeline.warehouses.spark.translation.forms import Signature, by_name
from northstar_pipeline.warehouses.spark.translation.terms import Term, let, text
from northstar_pipeline.warehouses.spark.translation.types import Node, digits, family, spark_type, type_of

# All of these skip a row whose first argument is NULL, which is how FILTER is written.
_AGGREGATES = by_name(
    (
        Signature("count", "any", "count({0})"),
        Signature("min", "any", "min({0})"),
        Signature("max", "any", "max({0})"),
        Signature("bool_and", "boolean", "bool_and({0})"),
        Signature("bool_or", "boolean", "bool_or({0})"),
        Signature("min_by arg_min argmin", "any any", "min_by({0}, if({0} IS NULL, NULL, {1}))"),
        Signature("max_by arg_max argmax", "any any", "max_by({0}, if({0} IS NULL, NULL, {1}))"),
        Signature("stddev stddev_samp", "double", "stddev_samp({0})"),
        Signature("stddev_pop", "double", "stddev_pop({0})"),
        Signature("variance var_samp", "double", "var_samp({0})"),
        Signature("var_pop", "double", "var_pop({0})"),
    )
)
_RANKS = ("row_number", "rank", "dense_rank", "percent_rank", "cume_dist", "ntile")
_BOUNDS = {
    "UNBOUNDED_PRECEDING": "UNBOUNDED PRECEDING",
    "UNBOUNDED_FOLLOWING": "UNBOUNDED FOLLOWING",
    "CURRENT_ROW_RANGE": "CURRENT ROW",
    "CURRENT_ROW_ROWS": "CURRENT ROW",
    "EXPR_PRECEDING_ROWS": "PRECEDING",
    "EXPR_FOLLOWING_ROWS": "FOLLOWING",
}


def aggregate(expressions: Expressions, node: Node, columns: Sequence[str], over: str = "") -> str:
    name = function_name(node)
    terms = [expressions.scalar(child, columns) for child in node.get("children", ())]
    if name == "count_star" or (name == "count" and not terms):
        name, terms = "count", [Term("1", "INTEGER")]
    if terms and (test := node.get("filter") or node.get("filters")):
        terms[0] = replace(terms[0], sql=f"if({expressions.term(test, columns)}, {terms[0]}, NULL)")
    distinct = "DISTINCT " if node.get("aggregate_type") == "DISTINCT" or node.get("distinct") else ""
    orders = (node.get("order_bys") or {}).get("orders")
    if node.get("state_export", "NONE") != "NONE" or (distinct and over):
        raise UntranslatableError(f"{name} with DISTINCT over a window, or with EXPORT_STATE,")
    if name in ("string_agg", "listagg", "group_concat"):
        if over or not orders:
            raise UntranslatableError(f"{name} without an ORDER BY of its own, or over a window,")
        keys = [expressions.scalar(order["expression"], columns) for order in orders]
        return _joined(terms, keys, orders, "collect_set" if distinct else "collect_list")
    if orders:
        raise UntranslatableError(f"ORDER BY inside {name}")
    if expressions.measuring and name in estimates.AGGREGATES and not (distinct or over):
        value = estimates.AGGREGATES[name].format(*terms)
    else:
        value = _aggregated(name, terms, distinct, over)
    type_ = type_of(node["return_type"])
    return value if family(type_) == "list" else f"CAST({value} AS {spark_type(type_)})"


def _aggregated(name: str, terms: Sequence[Term], distinct: str, over: str) -> str:
    kind = family(terms[0].type) if len(terms) == 1 else None
    if name in ("sum", "count_if", "countif") and kind in ("int", "decimal", "double", "boolean"):
        return f"sum({distinct}{_widened(terms[0])}){over}"
    if name in ("avg", "mean") and kind in ("int", "decimal", "double"):
        # Spark's own average of decimals is rounded to four more places. DuckDB divides whole units, once.
        unit = 10 ** digits(terms[0].type)[1] if kind == "decimal" else 1
        total, number = f"sum({distinct}{_widened(terms[0])}){over}", f"count({distinct}{terms[0]}){over}"
        return f"CAST({total} * {unit} AS DOUBLE) / (nullif({number}, 0) * {unit}D)"
    if name == "median" and kind in ("int", "double") and not distinct:
        # Spark's own median halves the distance between the middle values, which rounds the last bit in another way.
        low, high = (f"percentile_disc(0.5) WITHIN GROUP (ORDER BY {terms[0]} {way}){over}" for way in ("ASC", "DESC"))
        return f"{low} * 0.5D + {high} * 0.5D"
    form = next((form for form in _AGGREGATES.get(name, ()) if form.accepts(terms)), None)
    if form is None or (distinct and name not in ("count", "min", "max")):
        raise UntranslatableError(f"the aggregate {named_call(name, terms).replace('(', f'({distinct}', 1)}")
    return form.write([replace(terms[0], sql=f"{distinct}{terms[0]}"), *terms[1:]]) + over


def _joined(terms: Sequence[Term], keys: Sequence[Term], orders: Sequence[Node], collect: str) -> str:
    """Spark's own listagg breaks down beside a count(DISTINCT)."""
    fields = ", ".join(f"'k{place}', {key}" for place, key in enumerate(keys))
    items = f"{collect}(if({terms[0]} IS NULL, NULL, named_struct('v', {terms[0]}, {fields})))"
    comparison = "0"
    for place, order in reversed(list(enumerate(orders))):
        a, b = f"a.k{place}", f"b.k{place}"
        null, less = -1 if order["null_order"] == "NULLS FIRST" else 1, -1 if order["type"] == "ASCENDING" else 1
        comparison = (
            f"CASE WHEN {a} <=> {b} THEN {comparison} WHEN {a} IS NULL THEN {null} WHEN {b} IS NULL THEN {-null} "
            f"WHEN {a} < {b} THEN {less} ELSE {-less} END"
        )
    separator = terms[1].constant("a separator") if len(terms) > 1 else ","
    ordered = f"array_sort({items}, (a, b) -> {comparison}).v"
    return let(ordered, lambda texts: f"if(size({texts}) = 0, NULL, array_join({texts}, {text(separator)}))")


def _widened(term: Term) -> str:
    if term.type == "DOUBLE":
        return term.sql
    return f"CAST({term} AS DECIMAL(38,{digits(term.type)[1] if family(term.type) == 'decimal' else 0}))"


def window(expressions: Expressions, node: Node, columns: Sequence[str]) -> str:
    name = function_name(node) if node["type"] == "WINDOW_AGGREGATE" else node["type"].removeprefix("WINDOW_").lower()
    name = "dense_rank" if name == "rank_dense" else name
    if node.get("arg_orders") or node["exclude_clause"] != "NO_OTHER":
        raise UntranslatableError(f"{name} with EXCLUDE or an ORDER BY of its own")
    keys = ", ".join(expressions.scalar(key, columns).sql for key in node.get("partitions", ()))
    order = expressions.ordering(node.get("orders", ()), columns)
    if not order and (node["type"] != "WINDOW_AGGREGATE" or "_ROWS" in node["start"] + node["end"]):
        raise UntranslatableError(f"{name} over a window without ORDER BY")
    if order and name == "median":
        raise UntranslatableError("median over a window with ORDER BY")
    clauses = f"PARTITION BY {keys} " * bool(keys) + f"ORDER BY {order} " * bool(order)
    bounds = _frame(expressions, node, columns)
    frame = bounds if order else ""
    if node["type"] == "WINDOW_AGGREGATE":
        return aggregate(expressions, node, columns, f" OVER ({clauses}{frame})")
    terms = [expressions.scalar(child, columns) for child in node.get("children", ())]
    nulls = " IGNORE NULLS" * node["ignore_nulls"]
    if name in ("first_value", "last_value"):
        return f"{name}({terms[0]}){nulls} OVER ({clauses}{frame})"
    if name in ("lag", "lead") and not nulls:
        steps = terms[1].constant(f"a distance in {name}") if len(terms) > 1 else 1
        return f"{name}({', '.join(map(str, [terms[0], steps, *terms[2:]]))}) OVER ({clauses})"
    if name in _RANKS:
        buckets = terms[0].constant("a number of tiles") if terms else ""
        return f"CAST({name}({buckets}) OVER ({clauses}) AS {spark_type(type_of(node['return_type']))})"
    raise UntranslatableError(f"the window function {name}{nulls}")


def _frame(expressions: Expressions, node: Node, columns: Sequence[str]) -> str:
    bounds = []
    for end in ("start", "end"):
        if node[end] not in _BOUNDS:
            raise UntranslatableError("a GROUPS frame, or a RANGE frame with a distance,")
        distance = node.get(f"{end}_expr")
        rows = f"{expressions.term(distance, columns).constant('a frame')} " if distance else ""
        bounds.append(rows + _BOUNDS[node[end]])
    return f"{'ROWS' if '_ROWS' in node['start'] + node['end'] else 'RANGE'} BETWEEN {bounds[0]} AND {bounds[1]}"
