"""Rows whose names show that they cover other rows: a country beside its states, or a year beside its quarters."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

from northstar_pipeline.loads.files.cells import CellKind, cell_at, column_of, kind_of
from northstar_pipeline.loads.files.columns import Columns
from northstar_pipeline.loads.files.entries import Entry, read_entries
from northstar_pipeline.loads.files.fields import Row
from northstar_pipeline.loads.files.sums import compare

_NATION = r"|national|nationwide|(?:whole|entire) country"
_CONTINENT = r"africa|asia|europe|oceania|(?:north|south) america"
# Enough of a list's members to tell it, and the names of what covers them.
_PLACES = {
    "afghanistan|albania|austria|belgium|brazil|china|france|germany|india": (
        rf"world|monde|welt|mundo|(?:{_CONTINENT})(?: \(.*)?|arab world|south asia|(?:high|low|.*middle)[ -]income\b.*"
        r"|(?:european union|euro area|oecd|eu-?\d\d|ida|ibrd|sub-saharan africa|(?:east asia|latin america|middle east"
        r"|(?:central )?europe) (?:&|and)|least developed|heavily indebted|fragile and|africa \w+ern)(?: .*|, .*)?"
        r"|.*(?:small states|demographic dividend)"
    ),
    "alabama|alaska|arizona|california|florida|new york|ohio|texas": rf"united states|u\.?s\.?(?:a\.?)?{_NATION}",
    "al|ak|az|fl|ny|oh|tx": "usa?",
    "bayern|bavaria|hessen|hesse|saarland|sachsen|saxony": "deutschland|germany|bund(?:esgebiet)?",
    "alberta|manitoba|ontario|quebec": f"canada{_NATION}",
    "new south wales|queensland|tasmania": f"australia{_NATION}",
    "england|scotland|wales": "united kingdom|uk|great britain|england and wales",
    "andalucía|aragón|cataluña|galicia": "españa|nacional",
    "bretagne|normandie|occitanie": "france(?: métropolitaine| entière)?",
    "bahia|minas gerais|paraná": "bra[sz]il",
}
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(?:r?uary|ch|il|e|y|ust|t?ember|ober)?"
# Each matches a period without its year, which may stand beside it or in a column of its own.
_PERIODS = {
    "years": re.compile(r"|year|annual|(?:full|whole) year|annual average|M13", re.IGNORECASE),
    "quarters": re.compile(r"Q[1-4]"),
    "months": re.compile(rf"M?(?:0\d|1[0-2])|{_MONTH}", re.IGNORECASE),
}
_YEAR = re.compile(r"^((?:1[89]|20)\d\d)(?:[ -]|(?!\d))|[ -]?((?:1[89]|20)\d\d)$")


def find_covering_places(rows: Sequence[Row], columns: Columns) -> list[Row]:
    """The rows with figures for a place that covers others in its column. An average or an overlap adds up to none."""
    found = set[int]()
    for column in (key for key in columns.keys[:4] if columns.kinds[key] is CellKind.TEXT):
        cells = column_of(rows, column)
        names = {cell: cell.lower().lstrip(".") for cell in set(cells)}
        for members, pattern in _PLACES.items():
            if len(set(names.values()).intersection(members.split("|"))) > 2:
                covering = {cell for cell, name in names.items() if re.fullmatch(pattern, name)}
                if covering and _tells_rows_apart(rows, columns, column):
                    found.update(row.line for row, cell in zip(rows, cells, strict=True) if cell in covering)
    return [row for row in rows if row.line in found and _has_figures(row, columns)]


def find_mixed_periods(rows: Sequence[Row], columns: Columns) -> tuple[dict[str, list[Row]], bool]:
    """The rows of each length of period, if a series has one year in several lengths, and whether its years add up."""
    for column in columns.keys[:4]:
        periods = {cell: period for cell in set(column_of(rows, column)) if (period := _period(cell))}
        if len({length for length, _ in periods.values()}) < 2 or not _tells_rows_apart(rows, columns, column):
            continue
        by_length: dict[str, list[Row]] = defaultdict(list)
        series: dict[tuple[str, ...], dict[str, list[Entry]]] = defaultdict(lambda: defaultdict(list))
        for entry in read_entries(rows, columns, ())[0]:
            if (cell := cell_at(row := entry.row, column)) in periods and _has_figures(row, columns):
                length, year = periods[cell]
                by_length[length].append(row)
                series[year, *(cell_at(row, key) for key in columns.keys if key < column)][length].append(entry)
        if any(len(own) > 1 and sum(map(len, own.values())) > 2 for own in series.values()):
            adds_up = len(by_length) == 2 and "years" in by_length and all(map(_adds_up, series.values()))
            return {length: by_length[length] for length in _PERIODS if length in by_length}, adds_up
    return {}, False


def _period(cell: str) -> tuple[str, str] | None:
    """Its length, and its year if it names one."""
    year = _YEAR.search(cell) if len(cell) < 20 else None
    rest = cell.replace(year[0], "", 1) if year else cell
    length = next((length for length, pattern in _PERIODS.items() if cell and pattern.fullmatch(rest)), None)
    return (length, year[1] or year[2] if year else "") if length else None


def _adds_up(year: Mapping[str, Sequence[Entry]]) -> bool:
    parts = [entry for length, entries in year.items() if length != "years" for entry in entries]
    sums = [compare(total, parts, is_whole=True) for total in year.get("years", ())]
    return all(found.matched and not found.missed for found in sums)


def _tells_rows_apart(rows: Sequence[Row], columns: Columns, column: int) -> bool:
    """Whether the rows are figures by this column, and not orders or people that have it as a mere attribute."""
    cells = column_of(rows, column)
    if len(set(cells)) == len(cells):
        return True
    keys = [column_of(rows, key) for key in columns.keys]
    return all(len(set(key)) < len(rows) for key in keys) and len(set(zip(*keys, strict=True))) == len(rows)


def _has_figures(row: Row, columns: Columns) -> bool:
    return any(kind_of(cell_at(row, amount.index)) is CellKind.NUMBER for amount in columns.amounts)
