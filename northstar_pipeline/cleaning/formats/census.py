"""Sorts every value of a table's text columns into groups of one shape, so that Python sees only a few of them.

Numbers and dates are grouped by what is left when each digit becomes a 9. Markers and yes/no words stand alone.
Other text falls into a few classes. A sample only chooses the cheapest route to these groups: it never changes them.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from northstar_pipeline.cleaning.scans import batches, shares_scans, stacked, stripped
from northstar_pipeline.cleaning.values import footnotes
from northstar_pipeline.cleaning.values.calendar import FILLERS, MONTHS, ORDINALS, WEEKDAYS, ZONE_WORDS
from northstar_pipeline.cleaning.values.markers import SUPPRESSION_LETTERS, TRUTH, WHITESPACE, WITH_REASON, Markers
from northstar_pipeline.cleaning.values.numerals import DASHED_ZERO, DIGIT, FULL_WIDTH
from northstar_pipeline.cleaning.values.units import (
    CREDITS,
    CURRENCY_NAMES,
    CURRENCY_SIGNS,
    DEBITS,
    MEASURES,
    MULTIPLES,
)
from northstar_pipeline.model.cleaning import Footnote, Padding, RawTable
from northstar_pipeline.model.sqltext import quote_name, quote_text
from northstar_pipeline.warehouses.protocol import Connection

# A remark opens with two words, as in "see note 3". Any other text with a digit may be a quantity or a code.
REMARK = r"[A-Za-zÀ-ÿ]{2,}[:.,]? [A-Za-zÀ-ÿ]{2,}"

_SAMPLE_ROWS = 4000
_SAMPLE_CELLS = 100_000
_MOST_SHAPE_LISTS = 4
_WORDS = sorted(
    {*MONTHS, *WEEKDAYS, *ORDINALS, *FILLERS, *ZONE_WORDS, "feira", "am", "pm", "p", "m", "e", *"年月日"}
    | {word for name in CURRENCY_NAMES for word in re.findall(r"[^\W\d]+", name.lower())}
)
_SIGN = rf"[-+−–△▲\d\s\pZ.,:/'’%(){CURRENCY_SIGNS}{FULL_WIDTH}]"
_WORD = f"({'|'.join(_WORDS)})"
_ENDINGS = "|".join(sorted({ending.lower() for ending in (*MEASURES, *MULTIPLES, *CREDITS, *DEBITS)}))
# It must match all that the readers of numbers and dates take, or such a cell could hide in a class of other text.
_NUMBER_OR_DATE = f"{footnotes.LEADING}?{_WORD}?({_SIGN}+{_WORD})*{_SIGN}*({_ENDINGS})?{footnotes.marks(Footnote)}?"
_NOTED_NAME = quote_text(footnotes.on_name(footnotes.ON_NAMES))


@dataclass(frozen=True)
class Group:
    """Cells of one shape, with the least and the greatest of their values, without padding."""

    least: str
    greatest: str
    count: int
    padding: Padding

    @property
    def texts(self) -> tuple[str, ...]:
        return (self.least,) if self.least == self.greatest else (self.least, self.greatest)


def take_census(
    connection: Connection, raw: RawTable, names: Sequence[str], markers: Markers
) -> dict[str, list[Group]]:
    groups: dict[str, list[Group]] = {name: [] for name in names}
    for batch, parts in _first_pass(connection, raw, names, markers):
        for place, least, greatest, count, padding in connection.fetch(_by_shape(parts, markers)).rows:
            groups[batch[int(place)]].append(Group(least, greatest, int(count), Padding(padding)))
    return {name: sorted(found, key=lambda group: (group.least, group.padding)) for name, found in groups.items()}


def _first_pass(
    connection: Connection, raw: RawTable, names: Sequence[str], markers: Markers
) -> Iterator[tuple[Sequence[str], str]]:
    """Queries for parts of groups, as (place, lo, hi, n), each with the columns that its places stand for."""
    table = raw.relation
    for batch in batches(names):
        columns = [quote_name(name) for name in batch]
        sample = []
        if raw.rows > _SAMPLE_ROWS:
            rows = min(_SAMPLE_ROWS, _SAMPLE_CELLS // len(columns))
            sample = connection.fetch(f"SELECT {', '.join(columns)} FROM {table} LIMIT {rows}").rows
        samples = [[row[place] for row in sample if row[place] is not None] for place in range(len(columns))]
        if shares_scans(raw):
            fields = [[c, _text(_shape_id(c, values, markers))] for c, values in zip(columns, samples, strict=True)]
            yield batch, _by_shape_id(stacked(table, ["v", "shape_id"], fields))
        else:
            parts = (_parts(table, place, columns[place], values, markers) for place, values in enumerate(samples))
            yield batch, " UNION ALL ".join(parts)


def _parts(table: str, place: int, column: str, sample: list[str], markers: Markers) -> str:
    cells = f"FROM {table} WHERE {column} IS NOT NULL"
    selected = f"SELECT {place} AS place, {column} AS lo, {column} AS hi"
    if _repeats(sample):
        return f"{selected}, count(*) AS n {cells} GROUP BY {column}"
    if shape_id := _shape_id(column, sample, markers):
        return _by_shape_id(f"(SELECT {place} AS place, {column} AS v, {shape_id} AS shape_id {cells})")
    return f"{selected}, 1 AS n {cells}"


def _by_shape_id(cells: str) -> str:
    grouping = "GROUP BY place, shape_id, CASE WHEN shape_id IS NULL THEN v END"
    return f"SELECT place, min(v) AS lo, max(v) AS hi, count(*) AS n FROM {cells} {grouping}"


def _text(shape_id: str | None) -> str:
    return f"CAST({shape_id or 'NULL'} AS VARCHAR)"


def _repeats(sample: list[str]) -> bool:
    return len(set(sample)) <= 0.6 * len(sample)


def _shape_id(column: str, sample: list[str], markers: Markers) -> str | None:
    """A number that cells share only when they have one shape. It is NULL for the shapes that the sample lacks."""
    tests = [
        f"WHEN {_fits(column, shapes, markers)} THEN length({column}) * {_MOST_SHAPE_LISTS} + {number}"
        for number, shapes in enumerate([] if _repeats(sample) else _shape_lists(sample))
    ]
    return f"CASE {' '.join(tests)} END" if tests else None


def _shape_lists(values: list[str]) -> list[list[str]]:
    """The usual shapes, in lists that hold one of each length: one match and a length then give a cell's shape."""
    shapes = Counter(re.sub("[0-9]", "9", value) for value in values if not re.search(r"[0-9][eE]|\0", value))
    common = [(shape, count) for shape, count in shapes.most_common(40) if "9" in shape and len(shape) < 80]
    if sum(count for _, count in common) < 0.8 * len(values):
        return []
    lists: list[dict[int, str]] = [{} for _ in range(_MOST_SHAPE_LISTS)]
    # Sorted files begin with their shortest numbers.
    integers = ["9" * length for length in range(1, 20)] if common[0][0].isdigit() else []
    for shape in dict.fromkeys([*integers, *(shape for shape, _ in common)]):
        free = next((by_length for by_length in lists if len(shape) not in by_length), {})
        free[len(shape)] = shape
    return [list(by_length.values()) for by_length in lists if by_length]


def _fits(column: str, shapes: list[str], markers: Markers) -> str:
    pattern = "|".join(map(_pattern, shapes))
    test = f"regexp_full_match({column}, {quote_text(pattern)})"
    bare = {shape.strip(WHITESPACE).lower() for shape in shapes}
    alike = sorted(marker for marker in markers.among_values if re.sub("[0-9]", "9", marker) in bare)
    return f"{test} AND lower(trim({column})) NOT IN ({', '.join(map(quote_text, alike))})" if alike else test


def _pattern(shape: str) -> str:
    return "".join(r"\d" if c == "9" else c if c.isalpha() else rf"\x{{{ord(c):x}}}" for c in shape)


def _bare(text: str) -> str:
    """Write SQL that strips padding. Testing each end first is several times cheaper than replacing nothing."""
    padded = rf"regexp_matches({text}, '^[\s\pZ]') OR regexp_matches({text}, '[\s\pZ]$')"
    return f"CASE WHEN {padded} THEN {stripped(text)} ELSE {text} END"


def _by_shape(parts: str, markers: Markers) -> str:
    alone = ", ".join(map(quote_text, sorted({*markers.among_values, *TRUTH, *map(str.lower, SUPPRESSION_LETTERS)})))
    noted = f"WHEN regexp_matches(lo, {_NOTED_NAME}) THEN 'noted ' || regexp_extract(lo, {_NOTED_NAME}, 2)"
    zero, nine = FULL_WIDTH[0], FULL_WIDTH[9]
    nines = rf"regexp_replace(regexp_replace(lo, '\d', '9', 'g'), '[{zero}-{nine}]', '{nine}', 'g')"
    shape = rf"""CASE
        WHEN lower(lo) IN ({alone}) THEN '=' || lo
        WHEN NOT regexp_matches(lo, '{DIGIT}') THEN CASE
            WHEN regexp_full_match(lo, '[A-Z]{{1,5}}') THEN 'capitals ' || length(lo)
            WHEN regexp_full_match(lo, '{DASHED_ZERO}|{WITH_REASON}') THEN '=' || lo
            {noted}
            ELSE 'words' END
        WHEN length(lo) <= 80 AND regexp_full_match(lower(lo), {quote_text(_NUMBER_OR_DATE)})
            THEN {nines} || regexp_extract(lo, '[eE][-+]?\d{{1,3}}$')
        {noted}
        WHEN regexp_matches(lo, '^{REMARK}') THEN 'remark'
        ELSE 'other' END"""
    bare = f"SELECT place, n, lo AS padded, {_bare('lo')} AS lo, {_bare('hi')} AS hi FROM ({parts})"
    padding = "CASE WHEN padded = lo THEN 0 WHEN trim(padded) = lo THEN 1 ELSE 2 END"
    shaped = f"SELECT place, n, lo, hi, {shape} AS shape, {padding} AS padding FROM ({bare})"
    return f"SELECT place, min(lo), max(hi), sum(n), padding FROM ({shaped}) GROUP BY place, shape, padding"
