"""A translated expression, and the pieces that translations are built from."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import count
from typing import Any

from northstar_pipeline.model.sqltext import quote_text
from northstar_pipeline.warehouses.spark.refusals import UntranslatableError

REFUSAL = "Northstar refuses: "

_variables = count()


@dataclass(frozen=True)
class Term:
    """An expression in Spark's `sql`, which needs no brackets. `type` is DuckDB's. `value` is a constant's, or None."""

    sql: str
    type: str
    value: Any = None

    def __str__(self) -> str:
        return self.sql

    def constant(self, role: str) -> Any:
        if self.value is None:
            raise UntranslatableError(f"{role} that is not a constant")
        return self.value


def text(value: str) -> str:
    return quote_text(value, "spark")


def let(value: Term | str, body: Callable[[str], str]) -> str:
    """Names a value, so that it is written and computed once however often `body` uses it."""
    sql = str(value)
    if sql.isidentifier():
        return f"({body(sql)})"
    name = f"v{next(_variables)}"
    return f"transform(array({sql}), {name} -> {body(name)})[0]"


def refuse(before: str, value: str, after: str = "") -> str:
    """Stops the query at a value for which the engines are not known to agree."""
    return f"raise_error(concat({text(REFUSAL + before)}, CAST({value} AS STRING), {text(after)}))"


def matches(value: str, pattern: str) -> str:
    """Write a match. `pattern` is Java's, and must match the whole value."""
    whole = rf"\A(?:{pattern})\z"
    return f"rlike({value}, {text(whole)})"


def groups(value: str, pattern: str, number: int) -> str:
    """An array of the groups in a value that `matches`. None of them may hold a bar."""
    whole, parts = rf"\A(?:{pattern})\z", "|".join(f"${group}" for group in range(1, number + 1))
    return f"split(regexp_replace({value}, {text(whole)}, '{parts}'), '[|]')"
