"""SQL that reads the dates of one format, and gives NULL for any other text.

A cast or strptime alone would read 24 as the year 24 and "epoch" as a date. So only text that matches reaches them.
"""

import re

from northstar_pipeline.cleaning.types import ZONED
from northstar_pipeline.cleaning.values.calendar import ORDINALS, ZONE_WORDS
from northstar_pipeline.cleaning.values.moments import (
    BUDDHIST_OFFSET,
    BUDDHIST_YEAR,
    COMPACT,
    EARLY_YEAR,
    NO_BREAK_SPACE,
    SERIAL,
)
from northstar_pipeline.model.cleaning import DateFormat
from northstar_pipeline.model.sqltext import quote_text

_LONG_GATE = 72
_LETTERS = "[a-zà-ÿ]"
_ORDINAL = f"({'|'.join(ORDINALS)})"
_PATTERNS = {
    **dict.fromkeys(("%d", "%m", "%H", "%I"), r"\d\d?"),
    **dict.fromkeys(("%y", EARLY_YEAR, "%M", "%S"), r"\d\d"),
    "%Y": r"\d{4}",
    "%f": r"\d{1,6}",
    "%F": r"\d{6}0+",
    "%b": f"{_LETTERS}+",
    "%p": "[ap]m",
    "%P": r"[ap]\.\pZ?m\.?",
    "%o": f"{_ORDINAL}?",
    "%z": r"[+-]\d\d(:?\d\d)?",
    " ": " +",
    ".": r"\.",
}
_ISO = re.compile(r"%Y-%m-%d(?:[ t]%H:%M(?::%S(?:\.%[fF])?)?|[ t]%H:%M:%S(?:\.%[fF])?(?:z|%z))?")
_ISO_DAY = r"\d{4}-\d\d?-\d\d?"
_ISO_SECONDS = r":\d\d(\.\d{1,6}0*)?"


def is_iso(layout: str) -> bool:
    return _ISO.fullmatch(layout) is not None


def date_type(date: DateFormat) -> str:
    if any(map(is_zoned, date.layouts)):
        return ZONED
    return "TIMESTAMP" if any("%M" in layout for layout in date.layouts) else "DATE"


def date_readers(text: str, date: DateFormat) -> list[str]:
    """Expressions of which at most one gives a value. In a column with offsets, times without one are in UTC."""
    type_ = date_type(date)
    serial = f"DATE '1899-12-30' + TRY_CAST({_matching(text, SERIAL)} AS INTEGER)"
    if date.buddhist:
        year = f"regexp_extract({text}, '{BUDDHIST_YEAR}')"
        earlier = f"CAST(TRY_CAST({year} AS INTEGER) - {BUDDHIST_OFFSET} AS VARCHAR)"
        text = f"coalesce(replace({text}, {year},\n    {earlier}), {text})"
    iso = [layout for layout in date.layouts if is_iso(layout)]
    readers = []
    if any(map(is_zoned, iso)):
        pattern = rf"{_ISO_DAY}[T ]\d\d?:\d\d{_ISO_SECONDS}(Z|{_PATTERNS['%z']})"
        readers.append(f"TRY_CAST({_matching(text, pattern)} AS TIMESTAMPTZ)")
    if type_ == "DATE" and iso:
        readers.append(f"TRY_CAST({_matching(text, _ISO_DAY)} AS DATE)")
    elif not all(map(is_zoned, iso)):
        pattern = rf"{_ISO_DAY}(( +|T)\d\d?:\d\d({_ISO_SECONDS})?)?"
        readers.append(_as(f"TRY_CAST({_matching(text, pattern)} AS TIMESTAMP)", type_))
    for layout in date.layouts:
        if layout not in iso:
            parsed = _parse(text, layout, date.months)
            readers.append(parsed if "%z" in layout else _as(parsed, type_))
    if date.serials:
        readers.append(serial if type_ == "DATE" else _as(f"CAST({serial} AS TIMESTAMP)", type_))
    return readers


def is_zoned(layout: str) -> bool:
    """Whether a layout has a time zone. The zone word "z" also finds the directive %z."""
    return any(word in layout for word in ZONE_WORDS)


def _as(timestamp: str, type_: str) -> str:
    if type_ == "DATE":
        return f"CAST({timestamp} AS DATE)"
    return f"{timestamp} AT TIME ZONE 'UTC'" if type_ == ZONED else timestamp


def _matching(text: str, pattern: str) -> str:
    return f"regexp_extract({text}, {quote_text(f'^{pattern}$')})"


def _with_century(matched: str, layout: str) -> str:
    """Writes the years 30 to 99 as 1930 to 1999, and the others as 2000 to 2029."""
    pieces = re.findall("%?.", layout.partition(EARLY_YEAR)[0])
    before = re.sub(r"\((?!\?)", "(?:", "".join(_PATTERNS.get(piece, piece) for piece in pieces))
    # The bracket keeps the century apart from the group's number, and marks the years that are done.
    early = f"regexp_replace({matched},\n    '^({before})([3-9])', '\\1<19\\2')"
    return f"replace(regexp_replace({early},\n    '^({before})([0-2])', '\\1<20\\2'), '<', '')"


def _parse(text: str, layout: str, months: tuple[str, ...]) -> str:
    if NO_BREAK_SPACE in layout:
        text, layout = rf"regexp_replace({text}, '\pZ', ' ', 'g')", layout.replace(NO_BREAK_SPACE, " ")
    if re.search(r"%[abpPo]|(?<!%)[^\W\d]", layout):
        text = f"lower({text})"
    if layout.startswith("%a"):
        text, layout = rf"regexp_extract({text}, '^[a-zà-ÿ-]+\.?,? +(.*)$', 1)", layout.removeprefix("%a")
    pattern = "".join(_PATTERNS.get(piece, piece) for piece in re.findall("%?.", layout))
    matched = _matching(text, r"\d{8}" if layout == COMPACT else pattern)
    if EARLY_YEAR in layout:
        matched, layout = _with_century(matched, layout), layout.replace(EARLY_YEAR, "%Y")
    if "%o" in layout:
        matched, layout = rf"regexp_replace({matched}, '(\d){_ORDINAL}', '\1')", layout.replace("%o", "")
    if "%F" in layout:
        matched, layout = rf"regexp_replace({matched}, '(\d{{6}})0+', '\1')", layout.replace("%F", "%f")
    if "%P" in layout:
        matched, layout = rf"regexp_replace({matched}, '\.\pZ?m\.?( |$)', 'm\1')", layout.replace("%P", "%p")
    gap = "\n    " if len(matched) > _LONG_GATE else " "
    if "%b" not in layout:
        return f"try_strptime({matched},{gap}{quote_text(layout)})"
    if not months:
        return f"try_strptime({matched},{gap}[{quote_text(layout)}, {quote_text(layout.replace('%b', '%B'))}])"
    stems = "|".join(months)
    listed = ", ".join(map(quote_text, months))
    number = f"list_position([{listed}],\n        regexp_extract({text}, '{stems}'))"
    return (
        f"try_strptime(regexp_replace({matched},\n"
        f"    '({stems}){_LETTERS}*',\n"
        f"    '<' || {number} || '>'\n"
        f"), {quote_text(layout.replace('%b', '<%m>'))})"
    )
