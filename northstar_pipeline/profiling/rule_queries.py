"""Alert rules that are a query which must return no rows: writing that query, and running it."""

from collections.abc import Mapping, Sequence
from math import isfinite

from northstar_pipeline.model.checks import CheckResult
from northstar_pipeline.model.errors import SqlError
from northstar_pipeline.model.names import Ref
from northstar_pipeline.model.rules import AlertRule, RuleKind, tables_named
from northstar_pipeline.model.sqltext import quote_text
from northstar_pipeline.model.tables import Column
from northstar_pipeline.model.type_names import TypeKind
from northstar_pipeline.model.wording import counted
from northstar_pipeline.profiling.fields import Field, shown
from northstar_pipeline.queries.guard import analyse
from northstar_pipeline.warehouses import reading
from northstar_pipeline.warehouses.protocol import Connection

_EXAMPLES = 3
_SHOWN_COLUMNS = 4

Schemas = Mapping[Ref, Sequence[Column]]


def require_complete(rule: AlertRule, dialect: str) -> None:
    """Raise SqlError unless the rule has all that its kind needs, and its query passes the guard."""
    if rule.kind is RuleKind.QUERY:
        query = analyse(rule.query or "", dialect)
        if query.volatile:
            raise SqlError("The rule's query can give another answer each time. Remove its random function.")
        if not query.refs:
            raise SqlError("The rule's query reads no table. Select the rows that break the rule, from layer.name.")
        if unlisted := set(query.refs) - set(rule.tables):
            raise SqlError(f"Write {min(unlisted)} just so in the rule's query, with nothing between its two parts.")
    elif rule.kind is RuleKind.ACCEPTED_VALUES:
        if len(rule.columns) != 1 or not rule.values:
            raise SqlError("An accepted values rule needs one column and at least one value. Give both.")
    elif len(tables_named(rule.other or "")) != 1 or (rule.other or "").count(".") != 1:
        raise SqlError("The rule needs one other table, such as processed.customers. Name it.")
    elif not rule.columns or len(rule.columns) != len(rule.other_columns or rule.columns):
        raise SqlError("The rule needs as many columns of the other table as of its own, and at least one. Name them.")
    elif rule.kind is RuleKind.RECONCILE and len(rule.columns) != 1:
        raise SqlError("A rule reconciles the total of one column. Add a rule for each.")
    elif not isfinite(rule.tolerance or 0) or (rule.tolerance or 0) < 0:
        raise SqlError("A tolerance is a number of zero or more. Correct it.")


def breaches_sql(rule: AlertRule, own: Ref, schemas: Schemas, dialect: str) -> str:
    """The query for the rows that break the rule. `schemas` has the columns of `own` and of the rule's tables."""
    require_complete(rule, dialect)
    if rule.kind is RuleKind.QUERY:
        return analyse(rule.query or "", dialect).text
    fields, table = _fields(own, rule.columns, schemas, dialect), own.sql(dialect)
    if rule.kind is RuleKind.ACCEPTED_VALUES:
        [field] = fields
        values = ", ".join(_literal(value, field) for value in rule.values)
        return f"SELECT {field.sql} FROM {table} WHERE {field.exact} NOT IN ({values})"
    [other] = rule.tables
    others = _fields(other, rule.other_columns or rule.columns, schemas, dialect)
    if rule.kind is RuleKind.RECONCILE:
        return _totals_sql(rule, (table, fields[0]), (other.sql(dialect), others[0]))
    key = "({})" if len(fields) > 1 else "{}"
    filled, other_filled = (" AND ".join(f"{field.sql} IS NOT NULL" for field in side) for side in (fields, others))
    listed, other_listed = (", ".join(field.sql for field in side) for side in (fields, others))
    parents = f"SELECT {other_listed} FROM {other.sql(dialect)} WHERE {other_filled}"
    if dialect in ("clickhouse", "mysql"):
        return f"SELECT {listed} FROM {table} WHERE {filled} AND {key.format(listed)} NOT IN ({parents})"
    matched = " AND ".join(f"p.{theirs.sql} = c.{ours.sql}" for ours, theirs in zip(fields, others, strict=True))
    unmatched = f"NOT EXISTS (SELECT 1 FROM {other.sql(dialect)} AS p WHERE {matched})"
    return f"SELECT {listed} FROM {table} AS c WHERE {filled} AND {unmatched}"


def run_rule(connection: Connection, rule: AlertRule, sql: str) -> CheckResult:
    [(rows,)] = connection.fetch(f"SELECT count(*) FROM {reading.as_relation(sql)}").rows
    if not rows:
        return CheckResult(rule.label, True, blocking=rule.blocking)
    found = reading.fetch(connection, sql, _EXAMPLES)
    columns = found.columns[:_SHOWN_COLUMNS]
    examples = (" ".join(f"{c.name}={shown(v)}" for c, v in zip(columns, row, strict=False)) for row in found.rows)
    names, count = ", ".join(rule.columns), counted(int(rows), "row")
    message = {
        RuleKind.ACCEPTED_VALUES: f"{names} has another value in {count}.",
        RuleKind.FOREIGN_KEY: f"{names} has no match in {count}.",
        RuleKind.RECONCILE: f"The totals of {names} differ.",
        RuleKind.QUERY: f"{rule.name or 'The query'} returns {count}.",
    }[rule.kind]
    return CheckResult(rule.label, False, message, tuple(dict.fromkeys(examples)), rule.blocking)


def _fields(table: Ref, names: Sequence[str], schemas: Schemas, dialect: str) -> list[Field]:
    known = {column.name.lower(): Field(column.name, column.type, dialect) for column in schemas[table]}
    if missing := [name for name in names if name.lower() not in known]:
        raise SqlError(f"{table} has no column {', '.join(missing)}. Name a column that it has, or remove the rule.")
    return [known[name.lower()] for name in names]


def _literal(value: str | float, field: Field) -> str:
    text = str(value).lower() if isinstance(value, bool) else str(value)
    is_bare = not isinstance(value, str) and isfinite(value) and field.kind is not TypeKind.TEXT
    return text if is_bare else quote_text(text, field.dialect)


def _totals_sql(rule: AlertRule, *sides: tuple[str, Field]) -> str:
    if wrong := [field for _, field in sides if not field.kind.is_number]:
        raise SqlError(f"{wrong[0].name} is {wrong[0].type}, so it has no total. Name a column of numbers.")
    ours, theirs = (f"(SELECT coalesce(sum({field.sql}), 0) FROM {table})" for table, field in sides)
    # The last digits of a sum of floats depend on the order of the rows.
    rounding = " + 1e-12 * abs(total)" if any(field.kind is TypeKind.FLOAT for _, field in sides) else ""
    return (
        f"SELECT total, other_total FROM (SELECT {ours} AS total, {theirs} AS other_total) AS totals "
        f"WHERE abs(total - other_total) > {rule.tolerance or 0}{rounding}"
    )
