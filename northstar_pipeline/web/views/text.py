"""Values as people read them. What comes from users is escaped before any markup is put around it."""

import json
from datetime import UTC, datetime
from decimal import Decimal, localcontext
from typing import Any

from markupsafe import Markup
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers.sql import SqlLexer

from northstar_pipeline.model.changes import ColumnChange
from northstar_pipeline.model.clock import now
from northstar_pipeline.model.type_names import TypeKind, kind_of
from northstar_pipeline.model.wording import shortened
from northstar_pipeline.profiling.words import read_name
from northstar_pipeline.service.reading.querying import Answer

_LONGEST_CELL = 300
_UNITS = ((86_400, "d"), (3_600, "h"), (60, "min"))


def number(value: int | None) -> str:
    return "–" if value is None else f"{value:,}"


def figure(total: int | str | None) -> str:
    """Write an exact number with all its digits."""
    return "–" if total is None else f"{Decimal(total):,f}"


def difference(column: ColumnChange) -> str:
    """Write how much a column's sum moved. It is empty where it did not, or where one side has no sum."""
    if column.sum_before is None or column.sum_after is None:
        return ""
    with localcontext(prec=80):
        moved = Decimal(column.sum_after) - Decimal(column.sum_before)
    return f"{moved:+,f}" if moved else ""


def percent(part: int, whole: int) -> str:
    """Never rounds to all or to none what is not."""
    if not whole:
        return "–"
    if part in (0, whole):
        return "100%" if part else "0%"
    share = 100 * part / whole
    return "<0.1%" if share < 0.1 else ">99.9%" if share > 99.9 else f"{share:.1f}%"


def elapsed(since: datetime) -> str:
    seconds = (now() - since).total_seconds()
    return next((f"{int(seconds // size)} {unit}" for size, unit in _UNITS if seconds >= size), "")


def moment(at: datetime) -> str:
    return at.astimezone(UTC).strftime("%Y-%m-%d %H:%M:%S UTC")


def caption(word: str) -> str:
    return word.replace("_", " ").capitalize()


def cell(value: Any) -> str:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return shortened(text, _LONGEST_CELL)


def is_number(type_name: str) -> bool:
    return kind_of(type_name).is_number


def can_rank(type_name: str) -> bool:
    """Return whether `ranks` orders the type rightly. The text of an interval or a list does not sort as it does."""
    return kind_of(type_name) is not TypeKind.OTHER


def ranks(answer: Answer) -> list[list[int]]:
    """Give each value its rank in its column, with NULL last. A browser sorts by these, as it would round numbers."""

    def key(value: Any, is_numeric: bool) -> tuple[int, Decimal | str]:
        if value is None:
            return 2, ""
        return (1, "") if is_numeric and value == "nan" else (0, Decimal(value) if is_numeric else str(value))

    found = []
    for place, column in enumerate(answer.columns):
        keys = [key(row[place], is_number(column.type)) for row in answer.rows]
        rank_of = {distinct: rank for rank, distinct in enumerate(sorted(set(keys)))}
        found.append([rank_of[own] for own in keys])
    return found


def adds_up(column: str) -> bool:
    """Return whether a column's sum means anything, as that of an id does not."""
    return not read_name(column).is_identifier


def is_ordered(type_name: str) -> bool:
    """Whether a column's bars are ranges in order, and not its most frequent values."""
    return is_number(type_name) or kind_of(type_name).is_moment


def sql(text: str) -> Markup:
    # Pygments escapes the text that it colours.
    return Markup(highlight(text, SqlLexer(), HtmlFormatter(nowrap=True)).rstrip("\n"))
