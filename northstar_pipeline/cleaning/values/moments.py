"""Every way in which a text can be read as a date or a timestamp.

Layouts are in lower case and in strptime's notation, where `%b` is any month name and a space is any white space.
Four directives are added: `%a` is a leading weekday with its punctuation, `%o` an ordinal ending, `%P` is "p. m.",
and `%F` a fraction of a second with more than six digits. A column's format may also have `%E`, a two-digit year from
1930 to 2029.
"""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, timezone

from northstar_pipeline.cleaning.values.calendar import FILLERS, MONTHS, ORDINALS, WEEKDAYS, ZONE_WORDS
from northstar_pipeline.cleaning.values.numerals import TO_HALF_WIDTH
from northstar_pipeline.model.cleaning import Convention

ORDERS = (Convention.DAY_FIRST, Convention.MONTH_FIRST, Convention.YEAR_FIRST)
COMPACT = "%Y%m%d"
NO_BREAK_SPACE = "\u00a0"
LAST_TWO_DIGIT_YEAR = 68
EARLY_YEAR = "%E"
FIRST_DOUBTFUL_YEAR = 2030
# Both patterns are SQL's too. A spreadsheet counts days from 1899-12-30, so these serials run from 1954 to 2064.
SERIAL = r"[2-5]\d{4}"
BUDDHIST_YEAR = r"2[45]\d\d"
BUDDHIST_OFFSET = 543

_AFTER_SECONDS = (
    r"(?:(?P<gap>\s?)(?P<half>[ap])(?P<dots>\.\s?)?m(?(dots)\.?))?"
    rf"(?P<zone>\s?(?:{'|'.join(ZONE_WORDS)}))?"
    r"(?:(?P<lead>\s?)(?P<sign>[+-])(?P<hours>[0-9]{2})(?::?(?P<minutes>[0-9]{2}))?)?(?![0-9])"
)
_FRACTION = r"(?:(?P<point>[.,])(?P<fraction>[0-9]+))?"
_CLOCK = re.compile(
    r"(?<![0-9])(?P<hour>[0-9]{1,2})(?P<colon>[:h])(?P<minute>[0-9]{2})"
    rf"(?::(?P<second>[0-9]{{2}}){_FRACTION})?{_AFTER_SECONDS}"
)
# As Oracle and Db2 write it. Only after a date, since it could be one itself.
_DOTTED_CLOCK = re.compile(
    r"(?<=[0-9][ -])(?P<hour>[0-9]{2})(?P<colon>\.)(?P<minute>[0-9]{2})"
    rf"\.(?P<second>[0-9]{{2}}){_FRACTION}{_AFTER_SECONDS}"
)
_WEEKDAY = re.compile(r"([a-zà-ÿ]+)(?:-feira)?\.?,?\s")
_TOKEN = re.compile(r"[0-9]+|[a-zà-ÿ]+|.", re.DOTALL)
_PUNCTUATION = frozenset(f" {NO_BREAK_SPACE}-/.,:'年月日")
_CLOCK_PLACE = "\0"


@dataclass(frozen=True)
class Moment:
    """A date's text, parsed. `layouts` has each order that fits its shape, and `readings` those that give a real date.

    `family` is the separator of a date whose order is open. `exact` is false when it is finer than microseconds.
    """

    layouts: dict[Convention, str]
    readings: dict[Convention, datetime]
    month_name: str | None = None
    family: str = ""
    exact: bool = True


def read_moment(text: str) -> Moment | None:
    text = re.sub(r"[\u00a0\u202f]", NO_BREAK_SPACE, re.sub(" +", " ", text.translate(TO_HALF_WIDTH).lower()))
    if _CLOCK_PLACE in text:
        return None
    if len(text) == len("yyyymmdd") and text.isascii() and text.isdigit():
        return _compact(text)
    weekday = _WEEKDAY.match(text)
    if weekday and weekday[1] in WEEKDAYS and (moment := _read(text[weekday.end() :], "%a")):
        return moment
    return _read(text, "")


def gregorian(text: str) -> str:
    return re.sub(BUDDHIST_YEAR, lambda year: str(int(year[0]) - BUDDHIST_OFFSET), text, count=1)


def _compact(text: str) -> Moment | None:
    value = _value({"%Y": text[:4], "%m": text[4:6], "%d": text[6:]}, None)
    if value is None or text[:2] not in ("18", "19", "20", "21", "99"):
        return None
    return Moment(dict.fromkeys(ORDERS, COMPACT), dict.fromkeys(ORDERS, value))


def _read(text: str, opening: str) -> Moment | None:
    clock = _CLOCK.search(text) or _DOTTED_CLOCK.search(text)
    if clock:
        text = text[: clock.start()] + _CLOCK_PLACE + text[clock.end() :]
    tokens = _TOKEN.findall(text)
    places = [i for i, token in enumerate(tokens) if token in MONTHS or (token.isascii() and token.isdigit())]
    if len(places) != 3 or (places[0] > 0 and tokens[0] != _CLOCK_PLACE):
        return None
    pieces = _literals(tokens, places, clock)
    if pieces is None:
        return None
    fields = [tokens[i] for i in places]
    month_name = next((field for field in fields if field in MONTHS), None)
    gaps = ["".join(tokens[places[0] + 1 : places[1]]), "".join(tokens[places[1] + 1 : places[2]])]
    orders = _named_orders(fields, gaps) if month_name else _numeric_orders(fields, gaps)
    layouts, readings = {}, {}
    for order, directives in orders.items():
        for place, directive in zip(places, directives, strict=True):
            pieces[place] = directive
        layouts[order] = opening + "".join(pieces)
        if value := _value(dict(zip(directives, fields, strict=True)), clock):
            readings[order] = value
    family = "" if month_name or len(fields[0]) == 4 else gaps[0].strip()
    exact = not (clock and (clock["fraction"] or "")[6:].strip("0"))
    return Moment(layouts, readings, month_name, family, exact) if layouts else None


def _literals(tokens: list[str], places: list[int], clock: re.Match[str] | None) -> list[str] | None:
    """The tokens as a layout writes them, or None when one has no place in a date."""
    pieces = list(tokens)
    for i, token in enumerate(tokens):
        if token == _CLOCK_PLACE and clock:
            pieces[i] = _clock_layout(clock)
        elif token in ORDINALS and i - 1 in places:
            pieces[i] = "%o"
        elif i not in places and token not in _PUNCTUATION and token not in FILLERS:
            return None
    return pieces


def _year(field: str) -> str | None:
    return {2: "%y", 4: "%Y"}.get(len(field)) if field.isdigit() else None


def _short(field: str) -> bool:
    return field.isdigit() and len(field) <= 2


def _named_orders(fields: list[str], gaps: list[str]) -> dict[Convention, tuple[str, ...]]:
    first, second, third = fields
    year = _year(third)
    # "May 10-12" is three days.
    span = year == "%y" and gaps[1].strip() in ("-", "/", "a") and gaps[0] != gaps[1]
    if year and first in MONTHS and _short(second) and not span:
        return dict.fromkeys(ORDERS, ("%b", "%d", year))
    if year and _short(first) and second in MONTHS:
        return dict.fromkeys(ORDERS, ("%d", "%b", year))
    if _year(first) == "%Y" and second in MONTHS and _short(third):
        return dict.fromkeys(ORDERS, ("%Y", "%b", "%d"))
    return {}


def _numeric_orders(fields: list[str], gaps: list[str]) -> dict[Convention, tuple[str, ...]]:
    first, second, third = fields
    is_cjk = gaps == ["年", "月"] and _year(first) == "%Y"
    if not (is_cjk or (gaps[0] == gaps[1] and gaps[0] in ("-", "/", ".", ". "))) or not _short(second):
        return {}
    if _year(first) == "%Y" and _short(third):
        return dict.fromkeys(ORDERS, ("%Y", "%m", "%d"))
    year = _year(third)
    pairs = all(len(field) == 2 for field in fields)
    # 1.2.10 is more often a version or a section than a date.
    if not year or not _short(first) or (year == "%y" and gaps[0] == "." and not pairs):
        return {}
    orders: dict[Convention, tuple[str, ...]] = {
        Convention.DAY_FIRST: ("%d", "%m", year),
        Convention.MONTH_FIRST: ("%m", "%d", year),
    }
    return orders | {Convention.YEAR_FIRST: ("%y", "%m", "%d")} if pairs else orders


def _clock_layout(clock: re.Match[str]) -> str:
    layout = f"{'%I' if clock['half'] else '%H'}{clock['colon']}%M"
    if clock["second"]:
        layout += clock["colon"].replace("h", ":") + "%S"
    if clock["fraction"]:
        layout += clock["point"] + ("%F" if len(clock["fraction"]) > 6 else "%f")
    if clock["half"]:
        layout += clock["gap"] + ("%P" if clock["dots"] else "%p")
    layout += clock["zone"] or ""
    return f"{layout}{clock['lead']}%z" if clock["sign"] else layout


def _value(fields: dict[str, str], clock: re.Match[str] | None) -> datetime | None:
    year = int(fields.get("%Y") or fields["%y"])
    if "%y" in fields:
        year += 2000 if year <= LAST_TWO_DIGIT_YEAR else 1900
    month = MONTHS[fields["%b"]] if "%b" in fields else int(fields["%m"])
    try:
        day = datetime(year, month, int(fields["%d"]))
        return _at(day, clock) if clock else day
    except (ValueError, OverflowError):
        return None


def _at(day: datetime, clock: re.Match[str]) -> datetime | None:
    hour, minute, second = int(clock["hour"]), int(clock["minute"]), int(clock["second"] or 0)
    if clock["half"]:
        if hour > (23 if clock["half"] == "p" else 12):
            return None
        hour = hour % 12 + (12 if clock["half"] == "p" else 0)
    zone = UTC if clock["zone"] else None
    if clock["sign"]:
        offset = timedelta(hours=int(clock["hours"]), minutes=int(clock["minutes"] or 0))
        zone = timezone(-offset if clock["sign"] == "-" else offset)
    if (hour, minute, second) == (24, 0, 0):
        day, hour = day + timedelta(days=1), 0
    microsecond = int((clock["fraction"] or "")[:6].ljust(6, "0"))
    return day.replace(hour=hour, minute=minute, second=second, microsecond=microsecond, tzinfo=zone)
