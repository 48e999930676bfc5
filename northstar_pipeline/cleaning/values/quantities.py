"""A number inside other text, such as "-12.5 kg" or "$1.2M", and what the text around it says."""

import re
import unicodedata
from dataclasses import dataclass

from northstar_pipeline.cleaning.values.numerals import Numeral, read_numeral
from northstar_pipeline.cleaning.values.units import CURRENCY_NAMES, PERCENT, WORDLIKE_CURRENCIES

# Each entry holds the spellings of one unit.
_SPELLINGS = (
    "mg milligram, g gr gram gramo grama gramme gramm, kg kilo kilogram kilogramo kilogramm, t ton tonne tonelada",
    "oz ounce, lb pound, mm, cm, m meter metre metro, km kilometer kilometre, inch inches, ft foot feet, yd yard",
    "mi mile, ml, cl, l liter litre litro, gal gallon, m2 m² sqm, km2 km², sqft, ha hectare, acre, m3 m³",
    "ms, sec second segundo seconde sekunde, min minute minuto minuten, h hr hour hora heure stunde stunden",
    "day día dia jour tag tage, week semana semaine woche wochen, month mes meses mois monat monate",
    "yr year año ano jahr jahre, kb, mb, gb, tb, wh, kwh, mwh, gwh, kw, mw, °c, °f, mph, kph km/h",
    "$ dollar, € eur euro, £ gbp, cent, % percent pct, ‰, bp",
)
_UNITS = {name.lower(): name.lower() for name in CURRENCY_NAMES if name not in WORDLIKE_CURRENCIES} | {
    spelling: unit.split()[0] for line in _SPELLINGS for unit in line.split(",") for spelling in unit.split()
}
_MULTIPLE = re.compile(r" ?(k|K|M|B|MM|(?i:bn|mn|mio|mrd|tsd|thousand|mil|[mb]il[lh][iaoõ]\w+))\.?(?!\w)")
_BOUND = re.compile(r"[<>≤≥]")
_DIGIT_RUN = re.compile(
    r"(?:(?<![\w.,])[.,])?[0-9](?:[0-9.,]*[0-9])?(?:[ '’\u00a0\u202f][0-9]{3}(?![0-9])(?:[.,][0-9]+)?)*"
)
# The 2 of m2 is part of a unit.
_POWER = re.compile(r"(?<=[mt])[23]\b(?![.,][0-9])")
_WORD = re.compile(r"°?[^\W\d]+(?:/h|\$|[23]\b)?|\S")


@dataclass(frozen=True)
class Quantity:
    """A number within a text. `numeral` is the digits alone, and `unit` is empty unless it is a known one.

    `alone` says that nothing else is written beside the number, its sign, its multiple and its unit.
    """

    numeral: Numeral
    unit: str
    negative: bool
    multiplied: bool
    bounded: bool
    alone: bool


def read_quantity(text: str) -> Quantity | None:
    """None unless the text holds exactly one number."""
    runs = _runs(text)
    numeral = read_numeral(runs[0][0]) if len(runs) == 1 else None
    if numeral is None:
        return None
    before, after = text[: runs[0].start()], text[runs[0].end() :]
    multiple = _MULTIPLE.match(after)
    words = [word for word in _WORD.findall(f"{after[multiple.end() if multiple else 0 :]} {before}") if word != "."]
    units = [unit for word in words if (unit := _unit(word))]
    signs = [word for word in words if word in "+-−–()"]
    negative = re.search(r"(^|[\s:=$€£])[-−–][^\w]*$", before) or re.fullmatch(r"\(.*\)", text)
    return Quantity(
        numeral,
        units[0] if units else "",
        negative=bool(negative),
        multiplied=bool(multiple) or PERCENT in units,
        bounded=bool(_BOUND.search(before)) or after.startswith("+"),
        alone=len(words) == len(units) + len(signs),
    )


def numerals_in(text: str) -> list[Numeral]:
    return [numeral for run in _runs(text) if (numeral := read_numeral(run[0]))]


def _runs(text: str) -> list[re.Match[str]]:
    powers = {power.start() for power in _POWER.finditer(text)}
    return [run for place, run in enumerate(_DIGIT_RUN.finditer(text)) if not (place and run.start() in powers)]


def _unit(word: str) -> str:
    word = word.lower()
    known = _UNITS.get(word) or (len(word) > 2 and _UNITS.get(word.removesuffix("s")))
    return known or (word if unicodedata.category(word[-1]) == "Sc" else "")
