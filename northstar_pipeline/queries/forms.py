"""The syntax that a query may use. Whatever is not listed here is refused."""

from sqlglot import exp

from northstar_pipeline.model.errors import SqlError
from northstar_pipeline.queries.false_columns import SEQUENCE, SESSION, false_column_reason
from northstar_pipeline.queries.parsing import called_name, line_of

_STATEMENTS = (exp.Select, exp.SetOperation, exp.Subquery, exp.Values, exp.Pivot)
_CLAUSES = (
    *(exp.With, exp.CTE, exp.RecursiveWithSearch, exp.From, exp.Join, exp.Table, exp.TableAlias, exp.TableFromRows),
    *(exp.Lateral, exp.TableSample, exp.Final, exp.Where, exp.PreWhere, exp.Group, exp.Cube, exp.Rollup),
    *(exp.GroupingSets, exp.Having, exp.Qualify, exp.Order, exp.Ordered, exp.WithFill, exp.Limit, exp.LimitOptions),
    *(exp.Offset, exp.Fetch, exp.Distinct, exp.Connect, exp.Prior, exp.ConnectByRoot, exp.MatchRecognize),
    *(exp.MatchRecognizeMeasure, exp.UnpivotColumns, exp.PivotAny, exp.IndexTableHint),
)
_EXPRESSIONS = (
    *(exp.Condition, exp.Func, exp.Identifier, exp.Alias, exp.Aliases, exp.Star, exp.Var, exp.Tuple, exp.Lambda),
    *(exp.DataType, exp.DataTypeParam, exp.ColumnDef, exp.Interval, exp.IntervalSpan, exp.AtTimeZone, exp.Slice),
    *(exp.WindowSpec, exp.Filter, exp.WithinGroup, exp.IgnoreNulls, exp.RespectNulls, exp.PositionalColumn),
    *(exp.National, exp.Introducer, exp.CharacterSet, exp.Comprehension, exp.JSONPath, exp.JSONPathPart, exp.JSON),
    *(exp.JSONKeyValue, exp.JSONColumnDef, exp.JSONSchema, exp.JSONValue, exp.OnCondition, exp.FormatJson),
    *(exp.Variadic, exp.Kwarg, exp.Pseudocolumn),
)
_VARIABLE = "a query takes no variables or parameters. Write the value itself."
_SETTINGS = "a query cannot change settings or the output format. Remove that clause."
_REASONS: dict[type[exp.Expr], str] = {
    exp.Into: "a query cannot write with INTO. Remove it; Northstar stores the result.",
    exp.Lock: "a query cannot lock rows. Remove the FOR UPDATE or FOR SHARE clause.",
    exp.NextValueFor: SEQUENCE,
    exp.Operator: "OPERATOR() may call a user's function. Write the operator by itself.",
    exp.ObjectIdentifier: "a query cannot look into the warehouse's catalog. Remove that cast.",
    exp.DynamicIdentifier: "IDENTIFIER() hides what a query reads. Write the name itself.",
    **dict.fromkeys((exp.Parameter, exp.Placeholder, exp.SessionParameter), _VARIABLE),
    **dict.fromkeys((exp.CurrentUser, exp.SessionUser, exp.CurrentRole, exp.CurrentSchema), SESSION),
    **dict.fromkeys((exp.CurrentCatalog, exp.CurrentDatabase, exp.CurrentVersion), SESSION),
    **dict.fromkeys(
        (exp.HistoricalData, exp.Version, exp.Changes),
        "a query reads its inputs as they are now. Remove the time travel clause.",
    ),
}
_TABLE_PARTS = {"this", "db", "catalog", "alias", "joins", "laterals", "pivots", "sample", "only", "ordinality"}
_TABLE_PARTS |= {"rows_from", "hints", "when", "version", "changes"}


def check_statement(tree: exp.Expr) -> None:
    if not isinstance(tree, _STATEMENTS):
        raise SqlError(f"Line {line_of(tree)}: a query is one read-only SELECT. Write it as a SELECT.")


def check_form(node: exp.Expr, dialect: str) -> None:
    reason = _refused_anywhere(node) or false_column_reason(node, dialect)
    if reason and not _is_column(node, dialect):
        raise SqlError(f"Line {line_of(node)}: {reason}")


def _refused_anywhere(node: exp.Expr) -> str | None:
    if reason := _REASONS.get(type(node)):
        return reason
    if not isinstance(node, (*_EXPRESSIONS, *_STATEMENTS, *_CLAUSES)):
        return f"{node.key.upper()} is not allowed in a query, which is one read-only SELECT. Remove it."
    if isinstance(node, exp.Query) and any(node.args.get(clause) for clause in ("settings", "format", "options")):
        return _SETTINGS
    if isinstance(node, exp.CTE) and not node.args.get("scalar") and not isinstance(node.this, _STATEMENTS):
        return f"the WITH clause {node.alias} is not a SELECT. Write it as one."
    if isinstance(node, exp.Select) and not node.expressions:
        return "this SELECT has no columns. Name at least one."
    if isinstance(node, (exp.Table, exp.TableFromRows)) and not _is_plain_table(node):
        return "a query reads only datasets, and no stage, file or computed name. Write layer.name."
    return None


def _is_plain_table(table: exp.Expr) -> bool:
    if isinstance(table, exp.TableFromRows):
        return called_name(table.this) is not None
    if any(value for part, value in table.args.items() if part not in _TABLE_PARTS):
        return False
    return isinstance(table.this, (exp.Identifier, exp.Dot, exp.Func)) or bool(table.args.get("rows_from"))


def _is_column(node: exp.Expr, dialect: str) -> bool:
    """Snowflake's `$1`, and a name such as `current_role`, which in DuckDB is a column or else a constant."""
    if dialect == "duckdb":
        return _REASONS.get(type(node)) == SESSION
    return dialect == "snowflake" and isinstance(node, exp.Parameter) and node.this.is_int
