"""Scalar expressions."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from northstar_pipeline.model.sqltext import quote_text
from northstar_pipeline.warehouses.spark.refusals import UntranslatableError
from northstar_pipeline.warehouses.spark.translation import estimates, numbers, strings, times
from northstar_pipeline.warehouses.spark.translation.casts import cast
from northstar_pipeline.warehouses.spark.translation.forms import Signature, by_name
from northstar_pipeline.warehouses.spark.translation.terms import Term, text
from northstar_pipeline.warehouses.spark.translation.types import (
    INTERVAL,
    TEXT,
    Node,
    digits,
    family,
    spark_type,
    type_of,
)

COMPARISONS = {
    "COMPARE_EQUAL": "{0} = {1}",
    "COMPARE_NOTEQUAL": "{0} <> {1}",
    "COMPARE_LESSTHAN": "{0} < {1}",
    "COMPARE_LESSTHANOREQUALTO": "{0} <= {1}",
    "COMPARE_GREATERTHAN": "{0} > {1}",
    "COMPARE_GREATERTHANOREQUALTO": "{0} >= {1}",
    "COMPARE_NOT_DISTINCT_FROM": "{0} <=> {1}",
    "COMPARE_DISTINCT_FROM": "NOT ({0} <=> {1})",
}
_GENERAL = (
    *(Signature(name, "any any", template) for name, template in COMPARISONS.items()),
    Signature("COMPARE_BETWEEN", "any any any", "{0} BETWEEN {1} AND {2}"),
    Signature("COMPARE_IN", "any any*", lambda value, *among: f"{value} IN ({', '.join(map(str, among))})"),
    Signature("COMPARE_NOT_IN", "any any*", lambda value, *among: f"{value} NOT IN ({', '.join(map(str, among))})"),
    Signature("CONJUNCTION_AND", "boolean*", lambda *tests: " AND ".join(map(str, tests))),
    Signature("CONJUNCTION_OR", "boolean*", lambda *tests: " OR ".join(map(str, tests))),
    Signature("OPERATOR_NOT", "boolean", "NOT {0}"),
    Signature("OPERATOR_IS_NULL", "any", "{0} IS NULL"),
    Signature("OPERATOR_IS_NOT_NULL", "any", "{0} IS NOT NULL"),
    Signature("OPERATOR_COALESCE", "any*", "coalesce({all})"),
    Signature("greatest", "any any*", "greatest({all})"),
    Signature("least", "any any*", "least({all})"),
    Signature("error", "text", "raise_error({0})"),
    Signature("list_value unpivot_list", "any*", "array({all})"),
)
_INFINITE_DAY = 2**31 - 1
_INFINITE_MICROS = 2**63 - 1
_INCLUSIVE = ("lower_inclusive", "upper_inclusive")
FORMS = by_name((*_GENERAL, *numbers.FORMS, *strings.FORMS, *times.FORMS))


def function_name(node: Node) -> str:
    return str(node["qname"]["path"][-1])


def named_call(name: str, terms: Sequence[Term]) -> str:
    types = ", ".join(term.type for term in terms)
    return f"{name}({types})" if name.isidentifier() else f"the operator {name} on {types}"


@dataclass(frozen=True)
class Expressions:
    """Translates expressions. `evaluate` has DuckDB compute a constant. `measuring` also allows the `estimates`."""

    evaluate: Callable[[str], Any]
    measuring: bool = False

    def term(self, node: Node, columns: Sequence[str]) -> Term:
        """Translate an expression. `columns` are the names of the input's columns, which it refers to by position."""
        kind = node["expression_class"]
        if kind == "BOUND_CONSTANT":
            return _constant(node["value"])
        if kind == "BOUND_REF":
            return Term(columns[node["index"]], type_of(node["return_type"]))
        if kind == "BOUND_CASE":
            return self._case(node, columns)
        if kind not in ("BOUND_FUNCTION", "BOUND_OPERATOR", "BOUND_CONJUNCTION"):
            raise UntranslatableError(f"a {kind.removeprefix('BOUND_').lower()} expression")
        if node["type"] == "OPERATOR_CAST":
            return self._cast(node, self.term(node["children"][0], columns))
        return self._call(node, columns)

    def scalar(self, node: Node, columns: Sequence[str]) -> Term:
        """A term that can be compared, sorted and grouped."""
        term = self.term(node, columns)
        spark_type(term.type)
        return term

    def ordering(self, orders: Sequence[Node], columns: Sequence[str]) -> str:
        keys = []
        for order in orders:
            key = self.scalar(order["expression"], columns)
            direction = {"ASCENDING": "ASC", "DESCENDING": "DESC"}[order["type"]]
            keys.append(f"{key} {direction} {order['null_order'].replace('_', ' ')}")
        return ", ".join(keys)

    def _call(self, node: Node, columns: Sequence[str]) -> Term:
        name = function_name(node) if node["type"] == "BOUND_FUNCTION" else node["type"]
        forms = FORMS.get(name) or (self.measuring and estimates.FUNCTIONS.get(name))
        if not forms:
            word = name.removeprefix("OPERATOR_")
            raise UntranslatableError(f"the function {word}" if name.isidentifier() else f"the operator {name}")
        terms = [self.term(child, columns) for child in node.get("children", ())]
        form = next((form for form in forms if form.accepts(terms)), None)
        if form is None or not all((node.get("function_data") or {}).get(end, True) for end in _INCLUSIVE):
            raise UntranslatableError(named_call(name, terms))
        type_ = type_of(node["return_type"]) if "return_type" in node else "BOOLEAN"
        if family(type_) == "list":
            values = [term.value for term in terms]
            return Term(form.write(terms), type_, values if name == "list_value" and None not in values else None)
        if type_ in ("BOOLEAN", TEXT) and name != "error":
            return Term(f"({form.write(terms)})", type_)
        return Term(f"CAST({form.write(terms)} AS {spark_type(type_)})", type_)

    def _case(self, node: Node, columns: Sequence[str]) -> Term:
        checks = " ".join(
            f"WHEN {self.term(check['when_expr'], columns)} THEN {self.scalar(check['then_expr'], columns)}"
            for check in node["case_checks"]
        )
        return Term(f"(CASE {checks} ELSE {self.scalar(node['else_expr'], columns)} END)", type_of(node["return_type"]))

    def _cast(self, node: Node, term: Term) -> Term:
        type_, tolerant = type_of(node["return_type"]), node["function_data"]["try_cast"]
        if term.type == type_:
            return term
        if term.type == TEXT and term.value is not None and family(type_) in ("date", "time", "zoned") and not tolerant:
            # A plain constant lets Spark skip files, and DuckDB knows every spelling of it.
            micros = self.evaluate(f"epoch_us(CAST({quote_text(term.value)} AS {type_}))")
            if micros is None:
                raise UntranslatableError(f"the date '{term.value}'")
            return Term(f"CAST(timestamp_micros({micros}L) AS {spark_type(type_)})", type_)
        if family(term.type) == "decimal" and term.value is not None and type_ == "FLOAT":
            return Term(f"CAST({self.evaluate(f'{term.value:f}::{term.type}::FLOAT'):.17e} AS FLOAT)", type_)
        keeps_value = family(term.type) == "int" and family(type_) in ("int", "double") and not tolerant
        return Term(cast(term, type_, tolerant=tolerant), type_, term.value if keeps_value else None)


def _constant(node: Node) -> Term:
    type_, value = type_of(node["type"]), node.get("value")
    if node["is_null"]:
        return Term(f"CAST(NULL AS {spark_type(type_)})", type_)
    if type_ == TEXT:
        return Term(text(value or ""), type_, value or "")
    if type_ == INTERVAL:
        assert value is not None
        seconds = Decimal(value["micros"]).scaleb(-6)
        return Term(f"make_interval(0, {value['months']}, 0, {value['days']}, 0, 0, {seconds:f}BD)", type_, value)
    if type_ == "DATE" and isinstance(value, int) and abs(value) < _INFINITE_DAY:
        return Term(f"date_from_unix_date({value})", type_)
    if family(type_) in ("time", "zoned") and isinstance(value, int) and abs(value) < _INFINITE_MICROS:
        return Term(f"CAST(timestamp_micros({value}L) AS {spark_type(type_)})", type_)
    if isinstance(value, dict):
        value = (value["upper"] << 64) + value["lower"]
    if family(type_) == "decimal":
        value = Decimal(f"{value}e-{digits(type_)[1]}")
    if family(type_) not in ("boolean", "int", "decimal", "double"):
        raise UntranslatableError(f"this constant of the type {type_}")
    return Term(f"CAST('{value}' AS {spark_type(type_)})", type_, value)
