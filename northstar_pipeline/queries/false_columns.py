"""What looks like a plain column, while an engine takes it for a function, a table or a sequence."""

from sqlglot import exp

from northstar_pipeline.queries.parsing import called_name
from northstar_pipeline.queries.references import exact_name, find_cte

SESSION = "a query cannot read the session or its settings. Write the value itself."
SEQUENCE = "a query cannot use a sequence. Number rows with row_number()."
_GENERATED_COLUMNS = {"key", "value", "ordinality"}


def false_column_reason(node: exp.Expr, dialect: str) -> str | None:
    """Why `node` is refused, if it is."""
    rule = {"postgres": _in_postgres, "clickhouse": _in_clickhouse, "snowflake": _in_snowflake}.get(dialect)
    return rule(node) if rule else None


def _in_postgres(node: exp.Expr) -> str | None:
    """Say why PostgreSQL may take this for a call: it reads `(x).f` as `f(x)`, and so too `g.f` on a generator."""
    if isinstance(node, exp.Column) and node.name.lower() in ("user", "system_user"):
        return None if node.table or node.this.args.get("quoted") else SESSION
    if isinstance(node, exp.Dot) and isinstance(node.expression, exp.Identifier):
        if node.name.lower() in _GENERATED_COLUMNS or isinstance(node.parent, (exp.Table, exp.DataType)):
            return None
        return f"(...).{node.name} may call a function. Read the field as to_jsonb(...) ->> '{node.name}'."
    if isinstance(node, (exp.Table, exp.Lateral, exp.Unnest)) and (column := _undeclared_column(node)):
        return f"{column.table}.{column.name} may call a function. Declare it: AS {column.table}({column.name})."
    return None


def _undeclared_column(item: exp.Expr) -> exp.Column | None:
    call = item if isinstance(item, exp.Unnest) else next(iter(item.args.get("rows_from") or ()), item).this
    call = call.expression if isinstance(call, exp.Dot) else call
    if not isinstance(call, exp.Func) or (select := item.find_ancestor(exp.Select)) is None:
        return None
    alias, function = item.args.get("alias"), (called_name(call) or call.key).lower()
    name = alias.this if alias and alias.this else exp.to_identifier(function)
    names = [*(column.find(exp.Identifier) for column in (alias.columns if alias else ())), item.args.get("offset")]
    if not (alias and alias.columns) and not function.startswith("json"):
        names.append(name)
    declared = {exact_name(name, "postgres") for name in names if isinstance(name, exp.Identifier)}
    # Without an alias, PostgreSQL calls trim() by the name of the function behind it.
    qualifiers = {name.name.lower(), *(() if alias or function != "trim" else ("btrim", "ltrim", "rtrim"))}
    for column in select.find_all(exp.Column):
        is_its_own = column.table.lower() in qualifiers and isinstance(column.this, exp.Identifier)
        if is_its_own and exact_name(column.this, "postgres") not in declared and column.name not in _GENERATED_COLUMNS:
            return column
    return None


def _in_clickhouse(node: exp.Expr) -> str | None:
    """Say why ClickHouse may take this for a table, as it does a lone name after IN."""
    if not isinstance(node, exp.In):
        return None
    lone = node.args.get("field") or (node.expressions[0] if len(node.expressions) == 1 else None)
    while isinstance(lone, (exp.Paren, exp.Alias)):
        lone = lone.this
    is_table_function = lone is not None and (called_name(lone) or "").lower() == "format"
    if (
        is_table_function
        or isinstance(lone, exp.Dot)
        or (isinstance(lone, exp.Column) and not _names_a_with_clause(lone))
    ):
        return "a name after IN may be a table. Write IN (SELECT ... FROM layer.name), or has(array, value)."
    return None


def _names_a_with_clause(column: exp.Column) -> bool:
    if column.table or not isinstance(column.this, exp.Identifier):
        return False
    select = column.find_ancestor(exp.Select)
    values = [cte for cte in (select.ctes if select else ()) if isinstance(cte.this, (exp.Array, exp.Tuple))]
    return find_cte(column.this, "clickhouse") is not None or any(cte.alias == column.name for cte in values)


def _in_snowflake(node: exp.Expr) -> str | None:
    is_field = isinstance(node, exp.Dot) or (isinstance(node, exp.Column) and bool(node.table))
    return SEQUENCE if is_field and node.name.lower() == "nextval" else None
