"""SQL that reads the numbers of one format, and gives NULL for any other text.

A cast alone would round 1.005, read 007 as 7 and accept 0x1F. So only text that matches the format reaches it.
"""

import re
from collections.abc import Iterator

from northstar_pipeline.cleaning.values.units import MEASURES, PERCENT
from northstar_pipeline.model.cleaning import Convention, NumberFormat, Trait
from northstar_pipeline.model.sqltext import quote_text
from northstar_pipeline.model.type_names import exact_digits

_EXPONENT = r"[eE][-+]?[0-2]?\d\d?"
_LONG_GATE = 64


def number_readers(text: str, number: NumberFormat, mark: Convention) -> list[str]:
    """Expressions of which at most one gives a value."""
    if not number.factors:
        return _readers(text, number, mark)
    endings = f"({'|'.join(ending for ending, _ in number.factors)})$"
    cases = " ".join(f"WHEN '{ending}' THEN {factor}" for ending, factor in number.factors)
    factor = f"CASE regexp_extract({text}, '{endings}') {cases} ELSE 1 END"
    readers = _readers(f"regexp_replace({text}, ' ?{endings}', '')", number, mark)
    return [f"TRY_CAST({reader}\n    * {factor} AS {number.type.replace(',', ', ')})" for reader in readers]


def _readers(text: str, number: NumberFormat, mark: Convention) -> list[str]:
    signs = "-" + "+" * (Trait.PLUS in number.traits) + "−–" * (Trait.LONG_MINUS in number.traits)
    sign = "-?" if signs == "-" else f"[{signs}]?"
    readers = [_cast(text, _signed(number, mark, sign), number, mark, signed=True)]
    if Trait.BRACKETS in number.traits:
        readers.append("-" + _cast(text, _framed(number, mark, r"\(", r"\)"), number, mark, signed=False))
    if Trait.TRAILING_MINUS in number.traits:
        readers.append("-" + _cast(text, _framed(number, mark, "", "-"), number, mark, signed=False))
    if Trait.TRIANGLE in number.traits:
        readers.append("-" + _cast(text, _framed(number, mark, "[△▲]", ""), number, mark, signed=False))
    if Trait.BARE_ZERO in number.traits and number.unit != PERCENT:
        unit = re.escape(number.unit)
        readers.append(f"CASE WHEN regexp_full_match({text}, '{unit} *-|- *{unit}') THEN CAST(0 AS {number.type}) END")
    return readers


def unproven_numbers(text: str, number: NumberFormat) -> str | None:
    """A test for the cells that match the format and may still be rounded, which a pattern cannot rule out."""
    if exact_digits(number.type) is None:
        return rf"regexp_matches({text}, '[1-9]([^\deE]?\d){{17}}')"
    return f"regexp_matches({text}, '[eE]')" if Trait.EXPONENT in number.traits else None


def _digits(number: NumberFormat, mark: Convention) -> str:
    whole = r"0|[1-9]\d*"
    if number.separators:
        separators = number.separators.replace(" ", r"\pZ")
        separator = separators if separators in (",", "'", r"\pZ") else f"[{separators}]"
        whole += rf"|[1-9]\d?\d?({separator}\d{{3}})+"
    if Trait.LAKHS in number.traits:
        whole += r"|[1-9]\d?(,\d\d)+,\d{3}"
    digits = f"({whole})" + "?" * (Trait.BARE_FRACTION in number.traits)
    point = re.escape(mark.value)
    exact = exact_digits(number.type)
    any_fraction = rf"({point}\d+)?"
    if exact is None:
        return digits + any_fraction + f"({_EXPONENT})?" * (Trait.EXPONENT in number.traits)
    fraction = {0: "", 1: rf"({point}\d)?"}.get(exact[1], rf"({point}\d{{1,{exact[1]}}})?")
    if Trait.EXPONENT in number.traits:
        return (
            f"{digits}({fraction}|{any_fraction}{_EXPONENT})" if fraction else f"{digits}({any_fraction}{_EXPONENT})?"
        )
    return digits + fraction


def _affixes(number: NumberFormat) -> tuple[str, str, str]:
    """Patterns for the unit before the digits, the unit after them, and the space beside either."""
    space = r"\pZ*" if Trait.SPACED in number.traits else ""
    unit = re.escape(number.unit)
    if number.unit not in (PERCENT, *MEASURES):
        unit = f"{unit}?" if len(number.unit) == 1 else f"({unit})?"
    before = unit + space if Trait.UNIT_BEFORE in number.traits else ""
    after = space + unit if Trait.UNIT_AFTER in number.traits else ""
    return before, after, space


def _signed(number: NumberFormat, mark: Convention, sign: str) -> str:
    before, after, space = _affixes(number)
    opening = f"{sign}{space}{before}{sign}{space}" if before else sign + space
    pattern = opening + _digits(number, mark) + after
    return f"({pattern}|0)" if Trait.BARE_ZERO in number.traits and number.unit == PERCENT else pattern


def _framed(number: NumberFormat, mark: Convention, left: str, right: str) -> str:
    """Write the pattern of a number between `left` and `right`, with its unit inside them or outside."""
    before, after, space = _affixes(number)
    opening = f"{before}{left}{space}{before}" if left else before
    closing = f"({after}{space}{right}|{space}{right}{after})" if after else space + right
    return opening + _digits(number, mark) + closing


def _cast(text: str, pattern: str, number: NumberFormat, mark: Convention, *, signed: bool) -> str:
    digits = f"regexp_extract({text}, {quote_text(f'^{pattern}$')})"
    gap = "\n    " if len(digits) > _LONG_GATE else " "
    for function, arguments in _steps(number, mark, signed=signed):
        digits, gap = f"{function}({digits},{gap}{arguments})", " "
    return f"TRY_CAST({digits} AS {number.type.replace(',', ', ')})"


def _steps(number: NumberFormat, mark: Convention, *, signed: bool) -> Iterator[tuple[str, str]]:
    """The replacements that turn a match into what a cast reads."""
    if signed and Trait.LONG_MINUS in number.traits:
        yield "regexp_replace", "'[−–]', '-', 'g'"
    extras = number.separators + number.unit + " " * (Trait.SPACED in number.traits)
    if not signed or len(extras) > 1 or extras == " ":
        yield "regexp_replace", f"'{_noise(number, mark, signed=signed)}', '', 'g'"
    elif extras:
        yield "replace", f"{quote_text(extras)}, ''"
    exact = exact_digits(number.type)
    if mark is Convention.COMMA and (exact is None or exact[1] or Trait.EXPONENT in number.traits):
        yield "replace", "',', '.'"


def _noise(number: NumberFormat, mark: Convention, *, signed: bool) -> str:
    """A pattern for all that the cast must not see."""
    if Trait.EXPONENT in number.traits:
        return rf"[^\d{mark}eE-]" if signed else rf"[^\d{mark}eE-]|-$"
    return rf"[^\d{mark}-]" if signed else rf"[^\d{mark}]"
