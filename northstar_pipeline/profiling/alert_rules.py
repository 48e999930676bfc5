"""Checking a dataset's rows against its alert rules, where the rows live."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from math import isfinite

from northstar_pipeline.model.checks import CANNOT_CHECK, FAILS_TO_RUN, CheckResult
from northstar_pipeline.model.errors import SqlError
from northstar_pipeline.model.rules import AlertRule, RuleKind
from northstar_pipeline.model.tables import Column
from northstar_pipeline.model.type_names import TypeKind
from northstar_pipeline.model.wording import counted
from northstar_pipeline.profiling.conditions import columns_read, depends_on_row_alone, guarded_condition
from northstar_pipeline.profiling.fields import Field, shown
from northstar_pipeline.profiling.following import sharing_values
from northstar_pipeline.profiling.scans import Scan, aliased, count_if
from northstar_pipeline.warehouses.protocol import Connection

_EXAMPLES = 3
_SHOWN_COLUMNS = 4


@dataclass(frozen=True)
class _Breach:
    message: str
    examples: tuple[str, ...] = ()


Fields = Mapping[str, Field]


def validate_rule(rule: AlertRule, columns: Sequence[Column], dialect: str) -> None:
    """Raises SqlError unless the rule is complete, and can be checked on these columns."""
    _validate(rule, _by_name(columns, dialect), dialect)


def check_rules(
    connection: Connection, relation: str, columns: Sequence[Column], rules: Sequence[AlertRule]
) -> list[CheckResult]:
    """One result for each rule. A rule that cannot be checked fails, and says why."""
    if not rules:
        return []
    [(rows,)] = connection.fetch(f"SELECT count(*) FROM {relation}").rows
    scan, fields = Scan(connection, relation, int(rows)), _by_name(columns, connection.dialect)
    return [_check(scan, fields, rule) for rule in rules]


def holds_after(table: Scan, added: Scan, columns: Sequence[Column], rule: AlertRule) -> bool:
    """Whether the added rows show that a rule which held before them still does. False where they cannot tell."""
    fields = _by_name(columns, table.connection.dialect)
    if rule.kind is RuleKind.UNIQUE:
        return _check(sharing_values(table, added, _named(fields, rule)), fields, rule).passed
    is_by_row = rule.kind is RuleKind.NOT_NULL or (
        rule.kind is RuleKind.CONDITION and depends_on_row_alone(rule.condition or "", table.connection.dialect)
    )
    return is_by_row and _check(added, fields, rule).passed


def _by_name(columns: Sequence[Column], dialect: str) -> Fields:
    return {column.name: Field(column.name, column.type, dialect) for column in columns}


def _field(fields: Fields, name: str) -> Field | None:
    """Find a field in any letter case, since people write Snowflake's capitals in small letters."""
    return fields.get(name) or next((field for field in fields.values() if field.name.lower() == name.lower()), None)


def _named(fields: Fields, rule: AlertRule) -> list[Field]:
    return [field for name in rule.columns if (field := _field(fields, name))]


def _validate(rule: AlertRule, fields: Fields, dialect: str) -> None:
    if fault := _incomplete(rule):
        raise SqlError(fault)
    read = columns_read(rule.condition or "", dialect) if rule.kind is RuleKind.CONDITION else rule.columns
    if missing := [name for name in read if not _field(fields, name)]:
        raise SqlError(
            f"The dataset has no column {', '.join(missing)}. Name a column that it has, or remove the rule."
        )
    if rule.kind is RuleKind.FRESHNESS and not (field := _named(fields, rule)[0]).kind.is_moment:
        raise SqlError(f"{field.name} is {field.type}. A freshness rule needs a date or timestamp column.")


def _incomplete(rule: AlertRule) -> str | None:
    bounds = [bound for bound in (rule.at_least, rule.at_most) if bound is not None]
    hours = rule.max_age_hours or 0
    match rule.kind:
        case RuleKind.ROW_COUNT if not bounds or min(bounds) < 0:
            return "A row count rule needs a lower or an upper bound, of zero or more. Give one."
        case RuleKind.ROW_COUNT if bounds != sorted(bounds):
            return "The lower bound is above the upper one, so no row count would pass. Swap them."
        case RuleKind.NOT_NULL | RuleKind.UNIQUE if not rule.columns:
            return "The rule names no column. Name at least one."
        case RuleKind.FRESHNESS if len(rule.columns) != 1 or not isfinite(hours) or hours <= 0:
            return "A freshness rule needs one column, and a greatest age above zero hours. Give both."
        case RuleKind.CONDITION if not (rule.condition or "").strip():
            return "The condition is empty. Write an expression, such as amount >= 0."
    return None


def _check(scan: Scan, fields: Fields, rule: AlertRule) -> CheckResult:
    try:
        _validate(rule, fields, scan.connection.dialect)
    except SqlError as error:
        return CheckResult(rule.label, False, f"{CANNOT_CHECK} " + str(error), blocking=rule.blocking)
    try:
        breach = _CHECKS[rule.kind](scan, fields, rule)
    except SqlError as error:
        # The engine's words may quote a cell.
        breach = _Breach(f"{FAILS_TO_RUN} Correct it, or remove it.", (str(error),))
    if breach is None:
        return CheckResult(rule.label, True, blocking=rule.blocking)
    return CheckResult(rule.label, False, breach.message, breach.examples, rule.blocking)


def _row_count(scan: Scan, fields: Fields, rule: AlertRule) -> _Breach | None:
    if rule.at_least is not None and scan.rows < rule.at_least:
        return _Breach(f"The dataset has {counted(scan.rows, 'row')}, fewer than {rule.at_least:,}.")
    if rule.at_most is not None and scan.rows > rule.at_most:
        return _Breach(f"The dataset has {counted(scan.rows, 'row')}, more than {rule.at_most:,}.")
    return None


def _not_null(scan: Scan, fields: Fields, rule: AlertRule) -> _Breach | None:
    wanted = {field.name: count_if(f"{field.sql} IS NULL") for field in _named(fields, rule)}
    nulls = scan.aggregate(wanted.values())
    faults = [f"{name} is NULL in {counted(int(nulls[sql]), 'row')}" for name, sql in wanted.items() if nulls[sql]]
    return _Breach(f"{'; '.join(faults)}.") if faults else None


def _unique(scan: Scan, fields: Fields, rule: AlertRule) -> _Breach | None:
    """As in SQL's UNIQUE, a row with a NULL in one of the columns repeats nothing."""
    named = _named(fields, rule)
    filled = " AND ".join(f"{field.sql} IS NOT NULL" for field in named)
    repeats = scan.repeats([field.exact for field in named], filled)
    [(values, rows)] = scan.fetch(f"SELECT count(*), sum(_ns_rows) FROM {repeats}")
    if not values:
        return None
    texts = ", ".join(field.spelling.as_text.format(f"_ns_{position}") for position, field in enumerate(named))
    examples = scan.fetch(f"SELECT {texts} FROM {repeats} ORDER BY _ns_rows DESC, 1 LIMIT {_EXAMPLES}")
    message = f"{int(rows):,} rows share {counted(int(values), 'value')} of {', '.join(rule.columns)}."
    return _Breach(message, tuple(" / ".join(map(shown, row)) for row in examples))


def _freshness(scan: Scan, fields: Fields, rule: AlertRule) -> _Breach | None:
    [field] = _named(fields, rule)
    filled, newest = scan.aggregate([f"count({field.sql})", f"max({field.ordered})"]).values()
    if not filled or newest is None:
        return _Breach(f"{field.name} holds no date.")
    if not isinstance(newest, date):
        return _Breach(f"The newest {field.name} is outside the years 1 to 9999.", (shown(newest),))
    # A date lasts until its day ends, and a timestamp without a zone is in UTC.
    moment = newest if isinstance(newest, datetime) else datetime.combine(newest, time.max)
    age = datetime.now(UTC) - moment.replace(tzinfo=moment.tzinfo or UTC)
    if age.total_seconds() <= 3600 * (rule.max_age_hours or 0):
        return None
    return _Breach(f"The newest {field.name} is over the limit of {rule.max_age_hours:g} h.", (shown(newest),))


def _condition(scan: Scan, fields: Fields, rule: AlertRule) -> _Breach | None:
    condition = guarded_condition(rule.condition or "", scan.connection.dialect)
    true, false = map(int, scan.aggregate([count_if(condition), count_if(f"NOT {condition}")]).values())
    if true == scan.rows:
        return None
    outcomes = (("false", false), ("NULL", scan.rows - true - false))
    faults = " and ".join(f"{outcome} in {counted(rows, 'row')}" for outcome, rows in outcomes if rows)
    return _Breach(f"The condition is {faults}.", _offending_rows(scan, fields, rule, condition))


def _offending_rows(scan: Scan, fields: Fields, rule: AlertRule, condition: str) -> tuple[str, ...]:
    """The first column, which tends to identify the row, and those that the condition reads."""
    read = columns_read(rule.condition or "", scan.connection.dialect)
    found = (_field(fields, name) for name in [next(iter(fields)), *read])
    named = [field for field in dict.fromkeys(found) if field and field.kind is not TypeKind.OTHER][:_SHOWN_COLUMNS]
    if not named:
        return ()
    rows = scan.fetch(
        f"SELECT {aliased(field.text for field in named)} FROM {scan.relation} "
        f"WHERE CASE WHEN {condition} THEN 0 ELSE 1 END = 1 LIMIT {_EXAMPLES}"
    )
    return tuple(" ".join(f"{f.name}={shown(value)}" for f, value in zip(named, row, strict=True)) for row in rows)


_CHECKS: dict[RuleKind, Callable[[Scan, Fields, AlertRule], _Breach | None]] = {
    RuleKind.ROW_COUNT: _row_count,
    RuleKind.NOT_NULL: _not_null,
    RuleKind.UNIQUE: _unique,
    RuleKind.FRESHNESS: _freshness,
    RuleKind.CONDITION: _condition,
}
