"""Judges one cell that SQL could not prove right: what it held, against what the query made of it."""

import re
import unicodedata
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum

from northstar_pipeline.cleaning.checks import clocks
from northstar_pipeline.cleaning.formats.cells import is_junk
from northstar_pipeline.cleaning.formats.centuries import is_from_1930, usual_layouts
from northstar_pipeline.cleaning.formats.dates import says_less
from northstar_pipeline.cleaning.formats.numbers import DOUBLE_DIGITS
from northstar_pipeline.cleaning.types import DOUBLE, TEXT, TIME, Family, family
from northstar_pipeline.cleaning.values.calendar import MONTHS, WEEKDAYS
from northstar_pipeline.cleaning.values.markers import TRUTH, UNDECIDED, WHITESPACE, Markers
from northstar_pipeline.cleaning.values.moments import FIRST_DOUBTFUL_YEAR, ORDERS, Moment, gregorian, read_moment
from northstar_pipeline.cleaning.values.numerals import Numeral, read_numeral, significant_digits
from northstar_pipeline.cleaning.values.quantities import numerals_in, read_quantity
from northstar_pipeline.cleaning.values.units import CREDITS, DEBITS, MEASURES, PERCENT
from northstar_pipeline.model.cleaning import ColumnFormat, Convention

_MARKS = (Convention.POINT, Convention.COMMA)
# A quantity with a unit or a currency that is not known, or the start of a date.
_FIGURE = re.compile(
    r"[-+]?[0-9][0-9.,]*( [^\W\d]{1,4}\.?|[kKmM]|kg|km|cm|mm|ml|lbs?|oz)$|[0-9]{4}-[0-9]{2}(-[0-9]{2}[ T]|$)"
    r"|[0-9]{1,2}[-/][0-9]{1,2}[-/][0-9]{2,4}( |$)"
    r"|[0-9]{1,2}\.[0-9]{1,2}\.[0-9]{2}$|[0-9]{4}[年년]|([A-Z]{3}|[A-Z][A-Za-z]{1,2}\.) ?-?[0-9]+[.,][0-9][0-9.,]*$"
)
# A number with a footnote or a flag, or in a spelling that the rules do not read: 12*, 12 (p), 12,- or ="12".
_MARKED_NUMBER = re.compile(r"[^\w<>≤≥]*\d+(?:[.,'’\s]\d{3})*(?:[.,]\d+)?(?:\W*|\s?[(\[]\w[)\]])")
# One number with marks that the rules do not read: 1_234, 12 34 567, 12·5, 12€50 or 1m75.
_RARE_POINT = r"[.,·٫]|[€$£m](?=[0-9]{2}$)"
_RARE_SPELLING = re.compile(
    rf"(?:[0-9]+|[0-9]{{1,3}}(?:[_´`ʼ٬\s][0-9]{{2}})*(?:[_´`ʼ٬\s][0-9]{{3}})+)(?:(?:{_RARE_POINT})[0-9]+)?"
)
# A year beside something else, as in March 2024 or 20240305T101500Z.
_WITH_YEAR = re.compile(r"(?<![0-9])(?:19|20)[0-9]{2}(?:[0-9]{4})?(?![0-9])")
_OFFSET = re.compile(r":[0-9.]+ ?[-+](?!00:?(00)?$|00$)[0-9:]{2,5}$")
# Seconds that are taken for milliseconds fall in January 1970, and the reverse after the year 9999.
_MISCOUNTED = re.compile(r"1970-01|[0-9]{5}")
_BITS = {"0": "false", "1": "true"}
_FIRST_YEAR_OF_CENTURY = 2000
# 1900 had none.
_LONE_LEAP_DAY = date(2000, 2, 29)
_SHORTEST_EPOCH = 10
_SHORTEST_STEM = 3


class CellVerdict(Enum):
    KEPT = "kept"
    SCALED = "scaled"
    MISSING = "missing"
    FILLED = "filled"
    JUNK = "junk"
    REPLACED = "replaced"
    DROPPED = "dropped"
    ALTERED = "altered"
    FOREIGN = "foreign"


@dataclass(frozen=True)
class Judge:
    """Its verdicts: `SCALED` is a percentage that became a fraction, `MISSING` was no real value, `FILLED` was none and
    became one, `JUNK` was nothing that the type can hold, `REPLACED` was junk and became a value, `DROPPED` was well
    formed and became NULL, `ALTERED` became another value, and `FOREIGN` is well formed in another format.

    `literals` are the texts that the query names, in lower case. `shown` gathers the conventions that the query itself
    follows, for a column whose values leave that open, and `units` a cell for each unit that it takes off.
    """

    format: ColumnFormat
    raw_type: str
    type: str
    markers: Markers
    literals: frozenset[str]
    shown: set[Convention] = field(default_factory=set)
    units: dict[str, tuple[str, str]] = field(default_factory=dict)

    def __call__(self, cell: str, result: str | None) -> CellVerdict:
        text = cell.strip(WHITESPACE)
        kind = family(self.type)
        if self._is_missing(text, kind):
            return (
                CellVerdict.MISSING
                if result is None
                else CellVerdict.KEPT
                if kind is Family.TEXT
                else CellVerdict.FILLED
            )
        if kind is Family.TEXT:
            return self._text(text, result)
        if result is not None and self._is_fallback(text, kind):
            return CellVerdict.REPLACED
        if kind is Family.NUMBER and family(self.raw_type) in (Family.TEXT, kind):
            return self._number(text, result)
        if kind is Family.DATE and family(self.raw_type) in (Family.TEXT, kind):
            return self._date(text, result)
        if kind is Family.BOOLEAN:
            return self._boolean(text, result)
        if self.type == TIME:
            return _time_of_day(text, result)
        return CellVerdict.JUNK if result is None else CellVerdict.KEPT

    def _text(self, text: str, result: str | None) -> CellVerdict:
        """Judge a text result. It may be rewritten but not emptied, and a number or a date must keep its value."""
        if result is None or not result.strip(WHITESPACE):
            return CellVerdict.JUNK
        if text.isdigit() and result.isdigit():
            return CellVerdict.ALTERED if len(result) < len(text) else CellVerdict.KEPT
        if (self.format.date or _OFFSET.search(text)) and (moment := read_moment(result)):
            return _any_kept([self._date(text, str(value)) for value in moment.readings.values()])
        is_number = self.format.number or family(self.raw_type) is Family.NUMBER
        if is_number and read_numeral(text) and (numeral := read_numeral(result)):
            return _any_kept([self._number(text, str(reading.value)) for reading in numeral.readings.values()])
        return CellVerdict.KEPT

    def _is_fallback(self, text: str, kind: Family) -> bool:
        """Whether a word got its value from a default, as in coalesce(…, 0), and not from a rule about that word."""
        word = text.lower()
        if self.raw_type != TEXT or kind is Family.OTHER or re.search("[0-9]", word) or self._names(word):
            return False
        if kind is Family.BOOLEAN:
            # `status = 'open'` says something true of every other status, while `gift = 'yes'` makes "maybe" a no.
            return word not in TRUTH and not self.literals.isdisjoint(TRUTH)
        return not (word in MONTHS or word in WEEKDAYS or re.fullmatch("[-+]?inf(inity)?", word))

    def _names(self, word: str) -> bool:
        return any(
            word in (literal, *re.findall(r"\w+", literal))
            or (len(stem := literal.strip("%^$")) >= _SHORTEST_STEM and stem in word)
            for literal in self.literals
        )

    def _is_missing(self, text: str, kind: Family) -> bool:
        if kind is Family.TEXT:
            return text in self.format.markers or self.markers.may_be_dropped_from_text(text)
        is_answer = kind is Family.BOOLEAN and text.lower() in UNDECIDED and text.lower() not in self.markers.in_text
        return (text in self.markers or text in self.format.markers) and not is_answer

    def _boolean(self, text: str, result: str | None) -> CellVerdict:
        if text.lower() not in TRUTH:
            return self._digit_as_boolean(text, result)
        if result == str(TRUTH[text.lower()]).lower():
            return CellVerdict.KEPT
        if self.format.words and not any(text.lower() in pair for pair in self.format.words):
            return CellVerdict.FOREIGN
        return CellVerdict.DROPPED if result is None else CellVerdict.ALTERED

    def _digit_as_boolean(self, text: str, result: str | None) -> CellVerdict:
        if self.format.words and text in _BITS and result != _BITS[text]:
            return CellVerdict.FOREIGN
        if result is None:
            return CellVerdict.JUNK
        code = re.sub(r"\.0+$", "", text) if self.raw_type != TEXT else text
        return (
            CellVerdict.ALTERED
            if code not in _BITS and not self._names(code) and read_numeral(text)
            else CellVerdict.KEPT
        )

    def _number(self, text: str, result: str | None) -> CellVerdict:
        numeral = read_numeral(text)
        if numeral is None:
            return _unread(text, Family.NUMBER) if result is None else self._extracted(text, result)
        if result is not None and self.format.number is None and self._is_new_unit(text, result):
            return CellVerdict.FOREIGN
        mark = self._convention(_MARKS) if self.raw_type == TEXT else Convention.POINT
        if (mark and mark not in numeral.readings) or self._other_unit(numeral):
            return CellVerdict.FOREIGN
        if result is not None and not numeral.leading_zero:
            agreeing = [
                candidate
                for candidate, reading in numeral.readings.items()
                if mark in (None, candidate) and self._same_number(reading.value, Decimal(result), numeral)
            ]
            if agreeing:
                scaled = numeral.unit == PERCENT and float(result) != float(numeral.readings[agreeing[0]].value)
                return self._kept(agreeing, CellVerdict.SCALED if scaled else CellVerdict.KEPT)
        if self._new_spelling(numeral, mark or Convention.POINT):
            return CellVerdict.FOREIGN
        return CellVerdict.DROPPED if result is None else CellVerdict.ALTERED

    def _other_unit(self, numeral: Numeral) -> bool:
        if self.format.number is None or numeral.unit == self.format.number.unit or numeral.text == "0":
            return False
        units = (numeral.unit, self.format.number.unit)
        return all(units) or "".join(units) in (PERCENT, *MEASURES)

    def _new_spelling(self, numeral: Numeral, mark: Convention) -> bool:
        known, reading = self.format.number, numeral.readings.get(mark)
        if known is None:
            return False
        if numeral.ending and numeral.ending not in dict(known.factors):
            return True
        return reading is None or reading.separator not in known.separators or not reading.traits <= set(known.traits)

    def _same_number(self, value: Decimal, result: Decimal, numeral: Numeral) -> bool:
        if numeral.ending in (*CREDITS, *DEBITS):
            # Either side may be the negative one.
            value, result = value.copy_abs(), result.copy_abs()
        if result == value or (numeral.unit == PERCENT and result == value.scaleb(-2)):
            return True
        # Seventeen digits are how a DOUBLE is written in full, but a whole number that long is exact.
        approximate = len(significant_digits(value)) <= DOUBLE_DIGITS and value != value.to_integral_value()
        return self.type == DOUBLE and approximate and float(value) == float(result)

    def _is_new_unit(self, text: str, result: str) -> bool:
        quantity = read_quantity(text)
        if quantity is None or not quantity.unit:
            return False
        self.units[quantity.unit] = min(self.units.get(quantity.unit, (text, result)), (text, result))
        return self.format.units is not None and quantity.unit not in self.format.units

    def _extracted(self, text: str, written: str) -> CellVerdict:
        """A number that the query took out of other text, such as "-12.5 kg", must keep its sign and its digits."""
        quantity, result = read_quantity(text), Decimal(written)
        if quantity is None:
            return CellVerdict.ALTERED if _real_date(read_moment(text)) or _is_part(result, text) else CellVerdict.KEPT
        if self._is_new_unit(text, written):
            return CellVerdict.FOREIGN
        mark = self._convention(_MARKS)
        readings = quantity.numeral.readings
        values = {candidate: reading.value for candidate, reading in readings.items() if mark in (None, candidate)}
        if not values:
            return CellVerdict.FOREIGN
        if (
            quantity.bounded
            or quantity.numeral.leading_zero
            or (quantity.negative and not result.is_nan() and result > 0)
        ):
            return CellVerdict.ALTERED
        if agreeing := [candidate for candidate, value in values.items() if value == result.copy_abs()]:
            return (
                CellVerdict.ALTERED
                if result and quantity.multiplied and quantity.unit != PERCENT
                else self._kept(agreeing)
            )
        same_digits = significant_digits(result) in map(significant_digits, values.values())
        return CellVerdict.KEPT if quantity.multiplied and same_digits else CellVerdict.ALTERED

    def _date(self, text: str, result: str | None) -> CellVerdict:
        moment = read_moment(gregorian(text) if self.format.date and self.format.date.buddhist else text)
        if moment is None:
            return _unread(text, Family.DATE) if result is None else _unknown_date(text, result)
        if self.format.date and _real_date(moment) and says_less(moment, self.format.date):
            return CellVerdict.FOREIGN
        order = self._convention(ORDERS)
        readings = {candidate: value for candidate, value in moment.readings.items() if order in (None, candidate)}
        if result is None and order not in readings and not _real_date(moment):
            return CellVerdict.JUNK
        if not readings and order:
            return CellVerdict.FOREIGN
        if result is not None and moment.exact:
            agreeing = [
                candidate
                for candidate, value in readings.items()
                if any(_same_time(meant, result) for meant in self._centuries(value, moment.layouts[candidate]))
            ]
            if agreeing:
                return self._kept(agreeing)
        if self.format.date and set(moment.layouts.values()).isdisjoint(usual_layouts(self.format.date)):
            return CellVerdict.FOREIGN
        return CellVerdict.DROPPED if result is None else CellVerdict.ALTERED

    def _centuries(self, value: datetime, layout: str) -> list[datetime]:
        """Return a two-digit year's readings: also a century earlier, or only so if the column's years show it."""
        if "%y" not in layout or value.year < _FIRST_YEAR_OF_CENTURY or value.date() == _LONE_LEAP_DAY:
            return [value]
        earlier = value.replace(year=value.year - 100)
        shown = self.format.date and is_from_1930(self.format.date) and value.year >= FIRST_DOUBTFUL_YEAR
        return [earlier] if shown else [value, earlier]

    def _convention(self, among: tuple[Convention, ...]) -> Convention | None:
        return self.format.convention if self.format.convention in among and not self.format.by_files else None

    def _kept(self, agreeing: list[Convention], verdict: CellVerdict = CellVerdict.KEPT) -> CellVerdict:
        if len(agreeing) == 1:
            self.shown.add(agreeing[0])
        return verdict


def _real_date(moment: Moment | None) -> bool:
    """Whether it is a real date, day or month first. Year first does not count, since nearly any 31/02/24 passes so."""
    return moment is not None and any(order in moment.readings for order in ORDERS[:2])


def _any_kept(verdicts: list[CellVerdict]) -> CellVerdict:
    return CellVerdict.KEPT if CellVerdict.KEPT in verdicts or not verdicts else verdicts[0]


def _is_part(result: Decimal, text: str) -> bool:
    """Whether it is one of several numbers, or all run together, as 10 and 1020 are of "10-20", and not computed."""
    values = [{reading.value for reading in numeral.readings.values()} - {0} for numeral in numerals_in(text)]
    if sum(map(bool, values)) < 2 or result.copy_abs() == _one_number(text):
        return False
    joined = re.sub("[^0-9]", "", text).strip("0")
    return significant_digits(result) == joined or any(result.copy_abs() in found for found in values)


def _one_number(text: str) -> Decimal | None:
    """Read a number in one of the rare spellings, without its sign."""
    digits = text.lstrip("-+−")
    if not _RARE_SPELLING.fullmatch(digits):
        return None
    return Decimal(re.sub("[^0-9.]", "", re.sub(_RARE_POINT, ".", digits)))


def _unknown_date(text: str, result: str) -> CellVerdict:
    """For a date that only the query can read."""
    if text.isdigit() and len(text) >= _SHORTEST_EPOCH and _MISCOUNTED.match(result):
        return CellVerdict.FOREIGN
    losses = (clocks.loses_its_zone, clocks.loses_its_half, clocks.loses_its_century)
    return CellVerdict.ALTERED if any(loses(text, result) for loses in losses) else CellVerdict.KEPT


def _time_of_day(text: str, result: str | None) -> CellVerdict:
    clock = clocks.read_clock(text)
    if result is None:
        return CellVerdict.JUNK if clock is None else CellVerdict.DROPPED
    if _OFFSET.search(text) or (clock is None and _real_date(read_moment(text))):
        return CellVerdict.ALTERED
    # Only the query knows whether 12:34 is minutes and seconds.
    meant = (clock, clocks.read_clock(f"00:{text}"))
    return CellVerdict.KEPT if clock is None or clocks.read_clock(result) in meant else CellVerdict.ALTERED


def _unread(text: str, kind: Family) -> CellVerdict:
    """For a cell that became NULL, and is not of its column's kind."""
    if is_junk(text):
        return CellVerdict.JUNK
    text = "".join(character for character in text if unicodedata.category(character) != "Cf")
    quantity = read_quantity(text)
    well_formed = (quantity and quantity.alone) or read_numeral(text) or _real_date(read_moment(text))
    if well_formed or _FIGURE.match(text) or clocks.NAMED_ZONE.search(text):
        return CellVerdict.FOREIGN
    legible = _MARKED_NUMBER.fullmatch(text) if kind is Family.NUMBER else _WITH_YEAR.search(text)
    return CellVerdict.DROPPED if legible else CellVerdict.JUNK


def _same_time(value: datetime, result: str) -> bool:
    try:
        found = datetime.fromisoformat(result)
    except ValueError:
        # Infinite, or before the year 1: neither is what a real date was written as.
        return False
    if value.tzinfo:
        whole_day = len(result) == len("yyyy-mm-dd") and value.time() == time() and not value.utcoffset()
        return (whole_day or " " in result) and value == (found if found.tzinfo else found.replace(tzinfo=UTC))
    if found.tzinfo is None:
        return value == found
    # The query may know the zone of a time that is written without one.
    shift = abs(value.replace(tzinfo=UTC) - found)
    return shift <= timedelta(hours=14) and not shift % timedelta(minutes=15)
