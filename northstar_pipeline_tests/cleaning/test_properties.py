"""Random values in random formats come back as they were."""

import random
from datetime import UTC, datetime, timedelta, timezone
from decimal import Decimal

import pytest

COLUMNS, ROWS = 30, 40
MARKERS = ["", "N/A", "-", "s/d", "k.A.", "NULL", "n.d.", "?"]
MONTHS = [
    "January February March April May June July August September October November December",
    "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec",
    "enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre",
    "jan fev mar abr mai jun jul ago set out nov dez",
    "janv. févr. mars avr. mai juin juil. août sept. oct. nov. déc.",
    "Januar Februar März April Mai Juni Juli August September Oktober November Dezember",
]
DAYS = ["%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%m-%d-%y", "%d @ %Y", "%d-@-%y", "@ %d, %Y"]
CLOCKS = ["", "", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p", " %H:%M:%S.%f", " %H:%M:%S%z", " %H:%M %z"]


def numbers(rng):
    mark, separator = rng.choice(
        [(".", ""), (".", ","), (",", ""), (",", "."), (",", "\u00a0"), (".", "'"), (".", " ")]
    )
    frame = rng.choice(["{}", "{}", "${}", "{} €", "R$ {}", "{}%", "{} %", "£{}", "{} EUR"])
    negative = rng.choice(["-{}", "-{}", "({})", "−{}", "{}-"])
    scale, inside = rng.choice([1, 2, 2, 4, 9]), rng.random() < 0.5
    for _ in range(ROWS):
        value = Decimal(rng.randrange(10 ** rng.randint(1, 20))).scaleb(-scale) * rng.choice([1, 1, -1])
        text = f"{abs(value):,f}".translate({ord(","): separator, ord("."): mark})
        signed = negative if value < 0 else "{}"
        yield frame.format(signed.format(text)) if inside else signed.format(frame.format(text)), value


def moments(rng):
    day, clock, months = rng.choice(DAYS), rng.choice(CLOCKS), rng.choice(MONTHS).split()
    case = rng.choice([str, str.upper, str.lower])
    for _ in range(ROWS):
        value = datetime(1969, 1, 2) + timedelta(microseconds=rng.randrange(60 * 365 * 86400 * 10**6))
        unwritten = {"%M": ("hour", "minute"), "%S": ("second",), "%f": ("microsecond",)}
        value = value.replace(**{part: 0 for code, parts in unwritten.items() if code not in clock for part in parts})
        if "%z" in clock:
            value = value.replace(tzinfo=timezone(timedelta(minutes=rng.randrange(-720, 721, 30))))
        text = case(value.strftime(day + clock).replace("@", months[value.month - 1]))
        yield text, value.astimezone(UTC) if value.tzinfo else value if clock else value.date()


def dirtied(rng, pairs):
    padding = rng.choice(["", "", " ", "\u00a0", "\t"])
    for text, value in pairs:
        text, value = (rng.choice(MARKERS), None) if rng.random() < 0.1 else (text, value)
        yield padding * rng.randint(0, 2) + text + padding * rng.randint(0, 2), value


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("values", [numbers, moments])
def test_values_come_back(cleaner, values, seed):
    rng = random.Random(seed)
    columns = {f"c{i}": list(dirtied(rng, values(rng))) for i in range(COLUMNS)}
    built = cleaner.load({name: [text for text, _ in pairs] for name, pairs in columns.items()}).build()
    for name, pairs in columns.items():
        assert built.values[name] == [value for _, value in pairs], pairs[:3]


@pytest.mark.parametrize("seed", range(3))
def test_a_changed_format_is_read_rightly_or_refused(cleaner, seed):
    rng = random.Random(seed)
    makers = {f"c{i}": rng.choice([numbers, moments]) for i in range(COLUMNS)}
    built = cleaner.load({name: [text for text, _ in make(rng)] for name, make in makers.items()}).build()
    later = {name: list(make(rng)) for name, make in makers.items()}
    cleaner.load({name: [text for text, _ in pairs] for name, pairs in later.items()})
    assert not cleaner.refresh(built).audit.passed
    repaired = cleaner.repair(built)
    for name, pairs in later.items():
        assert list(map(instant, repaired.values[name])) == [instant(value) for _, value in pairs], pairs[:3]


def instant(value):
    """A column that once held times or offsets keeps its type."""
    if isinstance(value, Decimal):
        return value
    moment = value if isinstance(value, datetime) else datetime(value.year, value.month, value.day)
    return moment.replace(tzinfo=UTC)


@pytest.mark.parametrize("seed", range(3))
def test_the_draft_passes_its_audit_whatever_the_cells_hold(cleaner, seed):
    rng = random.Random(seed)
    pieces = [*"0123456789" * 3, *".,-+/:()%$eE' \t", "mar", "am", "2024", "N/A", "€", "\u00a0", "٣", "\\"]
    usual = ["12", "1,234.50", "7,25", "(4.5)", ".5", "1e3", "5%", "25/12/2024", "2024-03-01 10:00:00", "5 Mar 24"]
    columns = {}
    for i in range(60):
        cell = rng.choice(usual)
        place = rng.randrange(len(cell))
        odd = cell[:place] + "".join(rng.choices(pieces, k=rng.randint(0, 2))) + cell[place + rng.randint(0, 2) :]
        columns[f"c{i}"] = [odd, *[cell] * rng.choice([0, 120])]
    assert cleaner.load(columns).build().audit.passed


OPENINGS = ["", "", "", "-", "$", "TND ", "△", "(", "Rs ", "−"]
BODIES = [
    "7",
    "12",
    "950",
    "1,250",
    "12.5",
    "0.25",
    "1.234,5",
    "45356",
    "１２",
    "2e3",
    "2567",
    "25/03/2567",
    "2024-03-05",
]
ENDINGS = [
    "",
    "",
    "",
    "%",
    " kg",
    " m",
    "K",
    "M",
    " CR",
    " DR",
    "*",
    " p",
    "E",
    "³",
    " [note 2]",
    " (a)",
    " 1)",
    ")",
    "-",
]
STRAYS = ["..", ": c", "x", "F", "[low]", "Inf", "Ohio²", "Wales [1]", "see note", " "]


def test_the_rules_query_passes_its_own_checks_whatever_notations_are_mixed(cleaner):
    chance = random.Random(7)

    def column():
        parts = [chance.sample(choices, chance.randint(1, 2)) for choices in (OPENINGS, BODIES, ENDINGS)]
        cells = ["".join(map(chance.choice, parts)) for _ in range(5)]
        return cells + chance.sample(STRAYS, chance.randint(0, 1))

    built = cleaner.load({f"c{place}": column() for place in range(250)}).build()
    assert sum(type_ != "VARCHAR" for type_ in built.types.values()) > 25
    assert cleaner.refresh(built).cleaning == built.cleaning
