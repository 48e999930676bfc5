"""Every way in which a text can be read as a number."""

import re
from dataclasses import dataclass, replace
from decimal import Decimal

from northstar_pipeline.cleaning.values.footnotes import split_number
from northstar_pipeline.cleaning.values.units import (
    CREDITS,
    CURRENCY_NAMES,
    CURRENCY_SIGNS,
    DEBITS,
    MEASURES,
    MULTIPLES,
    PERCENT,
)
from northstar_pipeline.model.cleaning import Convention, Trait

FULL_WIDTH = "０１２３４５６７８９，．－／：％￥"
HALF_WIDTH = "0123456789,.-/:%¥"
TO_HALF_WIDTH = str.maketrans(FULL_WIDTH, HALF_WIDTH)
DIGIT = f"[0-9{FULL_WIDTH[0]}-{FULL_WIDTH[9]}]"

_FACTORS = MULTIPLES | dict.fromkeys(CREDITS, 1) | dict.fromkeys(DEBITS, -1)
_ENDING = re.compile(f"(.*[0-9])( ?)({'|'.join(map(re.escape, (*_FACTORS, *MEASURES)))})")
_UNITS = sorted((*CURRENCY_NAMES, *CURRENCY_SIGNS, PERCENT), key=len, reverse=True)
_UNIT = re.compile("|".join(map(re.escape, _UNITS)))
_SPACE = re.compile(r"[ \u00a0\u2000-\u200a\u202f]")
# How a spreadsheet's accounting format shows zero. The pattern is SQL's too.
DASHED_ZERO = f"(R?[{CURRENCY_SIGNS}]) *-|- *([{CURRENCY_SIGNS}])"
_PARTS = re.compile(r"([^0-9.,]*)([.,]?[0-9](?:[0-9.,'’ ]*[0-9])?)([eE][-+]?[0-2]?[0-9]{1,2})?([^0-9]*)")

# A number's surroundings, without its unit and spaces: whether they make it negative, and the trait they show.
_FRAMES: dict[tuple[str, str], tuple[bool, Trait | None]] = {
    ("", ""): (False, None),
    ("+", ""): (False, Trait.PLUS),
    ("-", ""): (True, None),
    ("−", ""): (True, Trait.LONG_MINUS),
    ("–", ""): (True, Trait.LONG_MINUS),
    ("△", ""): (True, Trait.TRIANGLE),
    ("▲", ""): (True, Trait.TRIANGLE),
    ("(", ")"): (True, Trait.BRACKETS),
    ("", "-"): (True, Trait.TRAILING_MINUS),
}
_DIGITS = {
    mark: re.compile(
        rf"(?P<whole>\d*|[1-9]\d{{0,2}}(?P<separator>[{other}'’ ])\d{{3}}(?:(?P=separator)\d{{3}})*{lakhs})"
        rf"(?:[{mark}](?P<fraction>\d+))?"
    )
    for mark, other, lakhs in (
        (Convention.POINT, ",", r"|(?P<lakhs>[1-9]\d?(?:,\d\d)+,\d{3})"),
        (Convention.COMMA, ".", ""),
    )
}


@dataclass(frozen=True)
class ParsedNumber:
    """A number under one decimal mark. `whole` and `scale` count the digits that it needs on either side."""

    value: Decimal
    whole: int
    scale: int
    separator: str
    traits: frozenset[Trait]


@dataclass(frozen=True)
class Numeral:
    """A number's text, parsed, without its `footnote`. `ending` is a multiple, CR or DR, and is in the readings."""

    text: str
    readings: dict[Convention, ParsedNumber]
    unit: str
    leading_zero: bool
    ending: str = ""
    footnote: str = ""

    @property
    def ambiguous(self) -> bool:
        return len({reading.value for reading in self.readings.values()}) > 1


def read_numeral(text: str) -> Numeral | None:
    text, footnote = split_number(text.translate(TO_HALF_WIDTH))
    ending = _ENDING.fullmatch(text)
    numeral = _with_ending(text, *ending.groups()) if ending else _read(text)
    return replace(numeral, footnote=footnote) if numeral and footnote else numeral


def _with_ending(text: str, start: str, space: str, ending: str) -> Numeral | None:
    numeral = _read(start)
    if numeral is None or "e" in start.lower().removeprefix(numeral.unit.lower()):
        return None
    if ending in MEASURES and not numeral.unit:
        # Without a space, one letter may be anything: 5g, 100m.
        if not space and len(ending) == 1:
            return None
        traits = {Trait.UNIT_AFTER, Trait.SPACED} if space else {Trait.UNIT_AFTER}
        readings = {mark: replace(found, traits=found.traits | traits) for mark, found in numeral.readings.items()}
        return replace(numeral, text=text, readings=readings, unit=ending)
    if ending not in _FACTORS or (ending not in MULTIPLES and "-" in start):
        return None
    factor = _FACTORS[ending]
    readings = {
        mark: replace(found, value=found.value * factor, whole=found.whole + str(factor).count("0"))
        for mark, found in numeral.readings.items()
    }
    return replace(numeral, text=text, readings=readings, ending=ending)


def _read(text: str) -> Numeral | None:
    parts = _PARTS.fullmatch(_SPACE.sub(" ", text))
    if parts is None:
        return _dashed_zero(text)
    before, digits, exponent, after = parts.groups("")
    units = _UNIT.findall(f"{before} {after}")
    frame = _FRAMES.get((_without_unit(before), _without_unit(after)))
    if frame is None or len(units) > 1 or (units and exponent) or PERCENT in before:
        return None
    negative, sign_trait = frame
    shown = {
        sign_trait: True,
        Trait.EXPONENT: bool(exponent),
        Trait.SPACED: " " in before + after,
        Trait.UNIT_BEFORE: bool(_UNIT.search(before)),
        Trait.UNIT_AFTER: bool(_UNIT.search(after)),
    }
    traits = frozenset(trait for trait, present in shown.items() if trait and present)
    readings = {
        mark: _reading(match, negative, exponent, traits)
        for mark, pattern in _DIGITS.items()
        if (match := pattern.fullmatch(digits))
    }
    leading_zero = digits[0] == "0" and digits[1:2].isdigit()
    return Numeral(text, readings, "".join(units), leading_zero) if readings else None


def _dashed_zero(text: str) -> Numeral | None:
    match = re.fullmatch(DASHED_ZERO, text)
    if match is None:
        return None
    side = Trait.UNIT_BEFORE if match[1] else Trait.UNIT_AFTER
    zero = ParsedNumber(Decimal(0), 1, 0, "", frozenset({Trait.BARE_ZERO, side}))
    return Numeral(text, dict.fromkeys(_DIGITS, zero), match[1] or match[2], leading_zero=False)


def significant_digits(value: Decimal) -> str:
    return "".join(map(str, value.as_tuple().digits)).strip("0")


def _without_unit(affix: str) -> str:
    return _UNIT.sub("", affix).replace(" ", "")


def _reading(match: re.Match[str], negative: bool, exponent: str, traits: frozenset[Trait]) -> ParsedNumber:
    whole = "".join(filter(str.isdigit, match["whole"]))
    fraction = match["fraction"] or ""
    separator = match["separator"] or ""
    if match.groupdict().get("lakhs"):
        separator, traits = ",", traits | {Trait.LAKHS}
    if not whole:
        traits |= {Trait.BARE_FRACTION}
    shift = int(exponent[1:] or 0)
    value = Decimal(f"{'-' * negative}{whole or 0}.{fraction}{exponent}")
    return ParsedNumber(value, max(len(whole) + shift, 1), max(len(fraction) - shift, 0), separator, traits)
