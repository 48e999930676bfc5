"""The form of a cleaning query: SELECTs over one another that compute each row from one raw row."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlglot import exp

from northstar_pipeline.queries.parsing import called_name

_CLAUSES = {
    "where": "filters rows (WHERE)",
    "qualify": "filters rows (QUALIFY)",
    "having": "filters rows (HAVING)",
    "group": "aggregates rows (GROUP BY)",
    "distinct": "removes duplicates (DISTINCT)",
    "limit": "limits the rows (LIMIT)",
    "offset": "skips rows (OFFSET)",
    "sample": "samples rows",
    "joins": "has a join",
    "laterals": "has a join",
    "pivots": "pivots rows",
}
_AGGREGATES = frozenset(
    {name for function in exp.ALL_FUNCTIONS if issubclass(function, exp.AggFunc) for name in function.sql_names()}
    | {"LIST", "STRING_AGG", "BOOL_AND", "BOOL_OR", "COUNT_STAR", "ARBITRARY", "PRODUCT"}
)
_EXPANDING = frozenset({"UNNEST", "UNLIST", "EXPLODE", "GENERATE_SUBSCRIPTS", "REGEXP_SPLIT_TO_TABLE"})


@dataclass(frozen=True)
class QueryForm:
    """A query's form. `problem` completes "The query …". `direct` says that it is one SELECT."""

    problem: str | None
    direct: bool = False


def read_form(syntax: exp.Expr) -> QueryForm:
    selects = 0
    for node in syntax.walk():
        if problem := _problem(node):
            return QueryForm(problem)
        selects += isinstance(node, exp.Select)
    chain = _chain(syntax)
    if len(chain) != selects or not chain:
        return QueryForm("has a subquery or a WITH clause that its rows do not pass through")
    alias = chain[0].args["from_"].this.args.get("alias")
    if alias and alias.columns:
        return QueryForm("renames the raw columns by position, so that cells cannot be traced")
    return QueryForm(None, direct=selects == 1)


def with_inputs(syntax: exp.Expr, names: Sequence[str]) -> tuple[str, list[str]]:
    """The query with these raw columns carried beside its own, and the names that they have there."""
    syntax = syntax.copy()
    carried = list(names)
    for level, select in enumerate(_chain(syntax)):
        aliases = [f"_ns_input_{level}_{place}" for place in range(len(names))]
        for name, alias in zip(carried, aliases, strict=True):
            select.append("expressions", exp.alias_(exp.column(name, quoted=True), alias))
        select.set("order", None)
        carried = aliases
    return syntax.sql("duckdb", copy=False, comments=False, normalize_functions=False), carried


def sole_readers(syntax: exp.Expr) -> list[tuple[str, str]]:
    """Each raw column that an expression reads alone, with that expression's name. Both are in lower case."""
    found = []
    for alias in _chain(syntax)[0].find_all(exp.Alias, bfs=False):
        names = {column.name.lower() for column in alias.find_all(exp.Column)}
        if len(names) == 1:
            found.append((names.pop(), alias.alias.lower()))
    return found


def reads(syntax: exp.Expr) -> set[str] | None:
    """The names of the columns that expressions read, in lower case. None where they are picked in another way."""
    if syntax.find(exp.Columns, exp.PositionalColumn):
        return None
    return {part.name.lower() for column in syntax.find_all(exp.Column) for part in column.parts}


def literals(syntax: exp.Expr) -> dict[str, frozenset[str]]:
    """For each name, the constants that the expressions which read it or make it hold, in lower case."""
    found: dict[str, frozenset[str]] = {}
    for alias in syntax.find_all(exp.Alias):
        texts = {literal.name.lower() for literal in alias.find_all(exp.Literal)}
        texts |= {f"-{minus.this.name}" for minus in alias.find_all(exp.Neg) if minus.this.is_number}
        for name in {alias.alias.lower(), *(reads(alias) or ())}:
            found[name] = found.get(name, frozenset()) | texts
    return found


def _problem(node: exp.Expr) -> str | None:
    if isinstance(node, exp.SetOperation):
        return "combines queries (UNION, INTERSECT or EXCEPT)"
    if isinstance(node, exp.Pivot):
        return _CLAUSES["pivots"]
    if isinstance(node, exp.Select | exp.Table | exp.Subquery):
        return next((problem for clause, problem in _CLAUSES.items() if node.args.get(clause)), None)
    if isinstance(node, exp.Window):
        return "reads other rows (OVER)"
    name = (called_name(node) or "").upper()
    if name in _EXPANDING or isinstance(node, exp.Unnest | exp.Explode):
        return "turns lists into rows"
    return f"aggregates rows ({name.lower()})" if name in _AGGREGATES or isinstance(node, exp.AggFunc) else None


def _chain(syntax: exp.Expr) -> list[exp.Select]:
    """The SELECTs that the rows pass through, from the table outwards. Empty if they do not come from a table."""
    named = {cte.alias.lower(): cte.this for cte in syntax.find_all(exp.CTE)}
    chain: list[exp.Select] = []
    node: exp.Expr | None = syntax
    while node is not None:
        if isinstance(node, exp.Select):
            chain.append(node)
            source = node.args.get("from_")
            node = source.this if source else None
        elif isinstance(node, exp.Table):
            if node.db:
                return chain[::-1]
            node = named.pop(node.name.lower(), None)
        else:
            node = node.this if isinstance(node, exp.Subquery) else None
    return []
