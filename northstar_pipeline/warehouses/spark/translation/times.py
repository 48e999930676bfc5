"""The allowed functions of dates and times. Both engines work in UTC."""

import re
from collections.abc import Container
from functools import partial

from northstar_pipeline.warehouses.spark.refusals import UntranslatableError
from northstar_pipeline.warehouses.spark.translation.casts import or_error
from northstar_pipeline.warehouses.spark.translation.forms import Signature
from northstar_pipeline.warehouses.spark.translation.parsing import read_layout
from northstar_pipeline.warehouses.spark.translation.terms import Term, let, refuse, text
from northstar_pipeline.warehouses.spark.translation.types import ZONED

_PARTS = {
    **{name: f"{name}({{0}})" for name in ("year", "quarter", "month", "day", "hour", "minute", "second")},
    "dayofmonth": "day({0})",
    **dict.fromkeys(("dayofyear", "doy"), "dayofyear({0})"),
    **dict.fromkeys(("dayofweek", "dow", "weekday"), "dayofweek({0}) - 1"),
    "isodow": "weekday({0}) + 1",
    **dict.fromkeys(("week", "weekofyear"), "weekofyear({0})"),
    "isoyear": "extract(YEAROFWEEK FROM {0})",
}
_MICROS = "unix_micros(CAST({0} AS TIMESTAMP))"
_UNIT_MICROS = {"hour": 3_600_000_000, "minute": 60_000_000, "second": 1_000_000}
# DuckDB counts the boundaries between two times, where Spark counts whole units.
_COUNTERS = {
    "year": "year({0})",
    "quarter": "year({0}) * 4 + quarter({0})",
    "month": "year({0}) * 12 + month({0})",
    "day": "unix_date(CAST({0} AS DATE))",
    **{unit: f"({_MICROS} - pmod({_MICROS}, {size}L)) div {size}L" for unit, size in _UNIT_MICROS.items()},
}
_PRINTED = {
    **{"%m": "MM", "%-m": "M", "%d": "dd", "%-d": "d", "%j": "DDD", "%b": "MMM"},
    **{"%B": "MMMM", "%a": "EEE", "%A": "EEEE", "%H": "HH", "%I": "hh", "%M": "mm", "%S": "ss", "%p": "a"},
    "%f": "SSSSSS",
}


def _unit(term: Term, function: str, known: Container[str]) -> str:
    unit: str = term.constant(f"a unit in {function}").lower().removesuffix("s")
    if unit not in known:
        raise UntranslatableError(f"{function} with the unit '{term.value}'")
    return unit


def _truncate(unit: Term, moment: Term) -> str:
    return f"date_trunc('{_unit(unit, 'date_trunc', {*_COUNTERS, 'week'})}', CAST({moment} AS TIMESTAMP))"


def _difference(unit: Term, start: Term, end: Term) -> str:
    name = _unit(unit, "date_diff", _COUNTERS)
    # Without a time zone, DuckDB rounds the quarters before the year 0 up.
    truncates = name == "quarter" and start.type != ZONED
    counter = "(year({0}) * 12 + month({0}) - 1) div 3" if truncates else _COUNTERS[name]
    return f"{let(end, counter.format)} - {let(start, counter.format)}"


def _shift(sign: str, moment: Term, interval: Term) -> str:
    parts = interval.constant("an interval")
    if moment.type == ZONED and parts["months"] and (parts["days"] or parts["micros"]):
        # DuckDB applies the parts in another order here, which shows at a month's end.
        raise UntranslatableError("moving a TIMESTAMPTZ by months and smaller units in one interval")
    return f"CAST({moment} AS TIMESTAMP) {sign} {interval}"


def _in_utc(zone: Term, moment: Term) -> str:
    if zone.constant("a time zone").upper() != "UTC":
        raise UntranslatableError(f"the time zone '{zone.value}', whose rules depend on each machine's tables,")
    return moment.sql


def _print(moment: Term, layout: Term) -> str:
    def piece(value: str, part: str) -> str:
        if not part.startswith("%") or part == "%%":
            return text(part.replace("%%", "%"))
        if part in ("%Y", "%y"):
            return f"right(concat('000', year({value})), {4 if part == '%Y' else 2})"
        if part not in _PRINTED:
            raise UntranslatableError(f"{part} in strftime")
        return f"date_format({value}, '{_PRINTED[part]}')"

    def printed(value: str) -> str:
        parts = ", ".join(piece(value, part) for part in re.findall(r"%-?.|[^%]+", layout.constant("a layout")))
        return (
            f"CASE WHEN year({value}) BETWEEN 1 AND 9999 THEN concat({parts}) "
            f"WHEN {value} IS NOT NULL THEN {refuse('strftime of ', value)} END"
        )

    return let(moment, printed)


def _parse(value: Term, layout: Term, *, tolerant: bool) -> str:
    given = layout.constant("a layout")
    layouts = [given] if isinstance(given, str) else given
    type_ = ZONED if any("%z" in each for each in layouts) else "TIMESTAMP"

    def parsed(name: str) -> str:
        readings = ", ".join(read_layout(name, each, type_) for each in layouts)
        return or_error(f"coalesce({readings})", name, f"as {' or '.join(layouts)}", tolerant=tolerant)

    return let(value, parsed)


FORMS = (
    *(Signature(name, "moment", part) for name, part in _PARTS.items()),
    Signature("date_part datepart", "text moment", lambda unit, x: _PARTS[_unit(unit, "date_part", _PARTS)].format(x)),
    Signature("date_trunc datetrunc", "text moment", _truncate),
    Signature("date_diff datediff", "text moment moment", _difference),
    Signature("+", "date int", "date_add({0}, {1})"),
    Signature("+", "int date", "date_add({1}, {0})"),
    Signature("-", "date int", "date_sub({0}, {1})"),
    Signature("-", "date date", "datediff({0}, {1})"),
    Signature("+", "moment interval", partial(_shift, "+")),
    Signature("-", "moment interval", partial(_shift, "-")),
    Signature("last_day", "moment", "last_day({0})"),
    Signature("make_date", "int int int", "make_date({all})"),
    Signature("monthname", "moment", "date_format({0}, 'MMMM')"),
    Signature("dayname", "moment", "date_format({0}, 'EEEE')"),
    Signature("epoch_us", "moment", _MICROS),
    Signature("epoch", "moment", f"CAST({_MICROS} AS DOUBLE) / 1e6"),
    Signature("timezone", "text moment", _in_utc),
    Signature("strftime", "moment text", _print),
    *(Signature("strptime", f"text {layouts}", partial(_parse, tolerant=False)) for layouts in ("text", "list")),
    *(Signature("try_strptime", f"text {layouts}", partial(_parse, tolerant=True)) for layouts in ("text", "list")),
    Signature("current_date today", "", "current_date()"),
    Signature("now get_current_timestamp", "", "current_timestamp()"),
)
