"""Joins, including those that DuckDB makes of subqueries."""

from collections.abc import Sequence
from itertools import chain

from northstar_pipeline.warehouses.spark.refusals import UntranslatableError
from northstar_pipeline.warehouses.spark.translation.expressions import COMPARISONS, Expressions
from northstar_pipeline.warehouses.spark.translation.relations import TranslatedQuery, select
from northstar_pipeline.warehouses.spark.translation.types import Node

_BOTH_SIDES = {"INNER": "INNER", "LEFT": "LEFT", "RIGHT": "RIGHT", "FULL": "FULL", "OUTER": "FULL"}
_LEFT_SIDE = {"SEMI": "LEFT SEMI", "ANTI": "LEFT ANTI"}
_EQUAL, _SAME = "COMPARE_EQUAL", "COMPARE_NOT_DISTINCT_FROM"
_MANY_ROWS = "raise_error('More than one row was returned by a subquery that is used as a value.')"


def join(expressions: Expressions, node: Node, left: TranslatedQuery, right: TranslatedQuery) -> TranslatedQuery:
    joined = _join(expressions, node, left, right)
    sides = joined.columns[: len(left.columns)], joined.columns[len(left.columns) :]
    maps = node.get("left_projection_map"), node.get("right_projection_map")
    if not any(maps):
        return joined
    kept = ([side[place] for place in places] if places else side for side, places in zip(sides, maps, strict=True))
    return select(chain(*kept), joined.source)


def _join(expressions: Expressions, node: Node, left: TranslatedQuery, right: TranslatedQuery) -> TranslatedQuery:
    kind, both = node["join_type"], (*left.columns, *right.columns)
    conditions = node.get("conditions", ())
    if kind in ("MARK", "SINGLE"):
        return _subquery(expressions, kind, conditions, left, right)
    tests = [_test(expressions, condition, left, right) for condition in conditions] or ["true"]
    if whole := node.get("condition"):
        tests.append(expressions.term(whole, both).sql)
    if kind not in _BOTH_SIDES | _LEFT_SIDE:
        raise UntranslatableError(f"a {kind} join")
    joined = f"{left.source} {(_BOTH_SIDES | _LEFT_SIDE)[kind]} JOIN {right.source} ON {' AND '.join(tests)}"
    return select(left.columns if kind in _LEFT_SIDE else both, joined)


def _test(expressions: Expressions, condition: Node, left: TranslatedQuery, right: TranslatedQuery) -> str:
    if condition["comparison"] == "INVALID":
        return expressions.term(condition["left"], (*left.columns, *right.columns)).sql
    sides = expressions.scalar(condition["left"], left.columns), expressions.scalar(condition["right"], right.columns)
    return f"({COMPARISONS[condition['comparison']].format(*sides)})"


def _subquery(
    expressions: Expressions, kind: str, conditions: Sequence[Node], left: TranslatedQuery, right: TranslatedQuery
) -> TranslatedQuery:
    """Translate a subquery's join. It is reduced to one row for each key, so that a plain join adds no rows."""
    comparisons = [condition["comparison"] for condition in conditions]
    if set(comparisons) != {_SAME} and comparisons != [_EQUAL]:
        raise UntranslatableError("this subquery with IN, ANY or ALL, or one that is matched on more than equality,")
    keys = [expressions.scalar(condition["right"], right.columns) for condition in conditions]
    keyed = select([*keys, *right.columns], right.source)
    names, carried = keyed.columns[: len(keys)], keyed.columns[len(keys) :] if kind == "SINGLE" else ()
    values = [*names, "count(*)", *(f"first({name})" for name in carried)]
    found = select(values, f"{keyed.source} GROUP BY {', '.join(names)}")
    sought = [expressions.scalar(condition["left"], left.columns) for condition in conditions]
    tests = (COMPARISONS[how].format(*sides) for how, *sides in zip(comparisons, sought, found.columns, strict=False))
    joined, number = f"{left.source} LEFT JOIN {found.source} ON {' AND '.join(tests)}", found.columns[len(keys)]
    if kind == "SINGLE":
        single = (f"if({number} > 1, {_MANY_ROWS}, {name})" for name in found.columns[len(keys) + 1 :])
        return select([*left.columns, *single], joined)
    if comparisons != [_EQUAL]:
        return select([*left.columns, f"{number} IS NOT NULL"], joined)
    totals = select(["count(*)", f"count({names[0]})"], keyed.source)
    rows, filled = totals.columns
    mark = (
        f"CASE WHEN {number} IS NOT NULL THEN true WHEN {rows} = 0 THEN false "
        f"WHEN {sought[0]} IS NOT NULL AND {rows} = {filled} THEN false END"
    )
    return select([*left.columns, mark], f"{joined} CROSS JOIN {totals.source}")
