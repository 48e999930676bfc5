"""Cutting a range of numbers or dates at round values."""

from dataclasses import dataclass
from datetime import date, datetime
from decimal import Context, Decimal
from fractions import Fraction
from itertools import count

_MOST_BINS = 12
_EXACT = Context(prec=200)


@dataclass(frozen=True)
class Bin:
    """One range of values. `start` is a SQL literal. A bin holds its start, and not the next one's."""

    start: str
    label: str


def number_bins(minimum: Decimal | float, maximum: Decimal | float, whole: bool) -> list[Bin]:
    low, high = Decimal(str(minimum)), Decimal(str(maximum))
    if low == high:
        return [Bin(_written(low), _written(low))]
    smallest_power = _EXACT.subtract(high, low).adjusted() - 1
    step, places = _round_steps(Fraction(low), Fraction(high), max(smallest_power, 0) if whole else smallest_power)
    bins = []
    for place in places:
        start = _EXACT.multiply(step, place)
        end = _EXACT.subtract(_EXACT.add(start, step), int(whole))
        bins.append(Bin(_written(start), _written(start) if start == end else f"{_written(start)} to {_written(end)}"))
    return bins


def moment_bins(first: date, last: date) -> list[Bin]:
    """By hour, day, month or year: the finest that gives a readable number of bars."""
    first_day, last_day = first.toordinal(), last.toordinal()
    if isinstance(first, datetime) and isinstance(last, datetime) and first_day == last_day:
        hours = (f"{first.date()} {hour:02}:00" for hour in range(first.hour, last.hour + 1))
        return [Bin(f"'{hour}:00'", hour) for hour in hours]
    if last_day - first_day <= 31:
        return [Bin(f"'{day}'", str(day)) for day in map(date.fromordinal, range(first_day, last_day + 1))]
    months = range(first.year * 12 + first.month - 1, last.year * 12 + last.month)
    if len(months) <= 3 * _MOST_BINS:
        labels = (f"{month // 12:04}-{month % 12 + 1:02}" for month in months)
        return [Bin(f"'{label}-01'", label) for label in labels]
    return [Bin(f"'{int(years.start):04}-01-01'", years.label) for years in number_bins(first.year, last.year, True)]


def _round_steps(low: Fraction, high: Fraction, smallest_power: int) -> tuple[Decimal, range]:
    """The smallest step of 1, 2 or 5 times a power of ten that is large enough, and its multiples in the range."""
    steps = (Decimal(digit).scaleb(power) for power in count(smallest_power) for digit in (1, 2, 5))
    cuts = ((step, range(low // Fraction(step), high // Fraction(step) + 1)) for step in steps)
    return next((step, places) for step, places in cuts if len(places) <= _MOST_BINS)


def _written(number: Decimal) -> str:
    number = number.normalize(_EXACT)
    return f"{number:f}" if -20 < number.adjusted() < 38 else f"{number:e}"
