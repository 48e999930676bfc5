"""Sorts the files of a set into groups that write dates and numbers alike, so that each group is judged by itself.

What a file proves holds for the files of its series, whose names differ from its own only in numbers and months,
unless their values set them apart.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from northstar_pipeline.cleaning.decisions.file_counts import count_by_file
from northstar_pipeline.cleaning.types import TEXT
from northstar_pipeline.model.cleaning import ColumnFormat, Convention, RawTable
from northstar_pipeline.model.loads import DECIMAL_COMMA_COLUMN, FILE_COLUMN
from northstar_pipeline.model.naming import MONTH_IN_NAME, MONTHS_IN_NAMES, normalize_name
from northstar_pipeline.model.sqltext import quote_name, quote_text
from northstar_pipeline.warehouses.protocol import Connection

_ORDERS = (Convention.DAY_FIRST, Convention.MONTH_FIRST)
_MARKS = (Convention.POINT, Convention.COMMA)
_OPEN_ORDER, _OPEN_MARK = "open_order", "open_mark"
_MONTH, _DAY = "(0?[1-9]|1[0-2])", "(1[3-9]|2[0-9]|3[01])"
_DATE = r"\s*{}[-/.]{}[-/.](\d\d|\d{{4}})(\D.*)?"
_DECIMALS = r"\D*([\d{other}' ]*{mark}(\d\d?|\d{{4,}})|(0|\d{{4,}}|[\d{other}]*{other}\d{{3}}){mark}\d{{3}})\D*"
_DATE_SIGNS = {
    Convention.DAY_FIRST: _DATE.format(_DAY, _MONTH),
    Convention.MONTH_FIRST: _DATE.format(_MONTH, _DAY),
    _OPEN_ORDER: _DATE.format(_MONTH, _MONTH),
}
_NUMBER_SIGNS = {
    Convention.POINT: _DECIMALS.format(mark=r"\.", other=","),
    Convention.COMMA: _DECIMALS.format(mark=",", other=r"\."),
    _OPEN_MARK: r"\D*[1-9]\d{0,2}[.,]\d{3}\D*",
}
_ANY_MONTH = f"(?i:{'|'.join(MONTHS_IN_NAMES)})[A-Za-z]*"
_IN_DOUBT = "?"
_BY_CHANCE = 0.05
# Past this many, the series that are in doubt share their questions.
_MOST_SERIES = 8


@dataclass(frozen=True)
class FileGroup:
    """Files that write values alike. `raw` has their condition, `name` ends their question ids, `files` are unsure."""

    raw: RawTable
    name: str
    files: tuple[str, ...] = ()
    doubts_mark: bool = False


@dataclass
class _File:
    """`signs` are what its cells prove or leave open. `counts` are those of cells, points and commas, by column."""

    path: str
    has_semicolons: bool
    rows: int
    signs: set[str] = field(default_factory=set)
    counts: Counter[tuple[str, str]] = field(default_factory=Counter)
    mark: str | None = None
    order: str | None = None

    @property
    def series(self) -> str:
        """A regular expression for its name, with any numbers and months."""
        parts = re.split(rf"(\d+|(?i:{MONTH_IN_NAME}))", self.path)
        return "".join(
            re.escape(part) if place % 2 == 0 else r"\d+" if part.isdigit() else _ANY_MONTH
            for place, part in enumerate(parts)
        )

    def proven(self, among: Iterable[Convention]) -> str | None:
        found = self.signs.intersection(among)
        return found.pop() if len(found) == 1 else None


def file_groups(connection: Connection, raw: RawTable, formats: Mapping[str, ColumnFormat]) -> list[FileGroup]:
    """The groups, with the one that new files belong to first. Empty where all files can be judged together."""
    files = _read_files(connection, raw, formats)
    for has_semicolons in (False, True):
        alike = [file for file in files if file.has_semicolons == has_semicolons]
        _find_marks(alike)
        _find_orders(alike)
    doubtful = {file.series for file in files if _IN_DOUBT in (file.mark, file.order)}
    grouped: dict[object, list[_File]] = defaultdict(list)
    for file in files:
        is_apart = _IN_DOUBT in (file.mark, file.order) and len(doubtful) <= _MOST_SERIES
        grouped[file.has_semicolons, file.mark, file.order, is_apart and file.series].append(file)
    members = sorted(
        grouped.values(),
        key=lambda own: (own[0].has_semicolons, _IN_DOUBT in (own[0].mark, own[0].order), -sum(f.rows for f in own)),
    )
    return [_group(raw, own, files) for own in members] if len(members) > 1 else []


def _read_files(connection: Connection, raw: RawTable, formats: Mapping[str, ColumnFormat]) -> list[_File]:
    types = {column.name: column.type for column in raw.columns}
    if FILE_COLUMN not in types:
        return []
    texts = {name: format_ for name, format_ in formats.items() if types.get(name) == TEXT}
    dates = [name for name, f in texts.items() if f.ambiguous or f.conventions.intersection(_ORDERS)]
    numbers = [name for name, f in texts.items() if f.ambiguous or f.conventions.intersection(_MARKS)]
    commas = [f"count_if(contains({quote_name(name)}, ','))" for name in numbers]
    # Without any comma, all files read their points alike.
    if not any(map(count_by_file(connection, raw, commas).__getitem__, commas)):
        numbers = []
    figures: list[tuple[str, str, str]] = [
        (name, sign, f"count_if(regexp_full_match({quote_name(name)}, {quote_text(pattern)}))")
        for names, signs in ((dates, _DATE_SIGNS), (numbers, _NUMBER_SIGNS))
        for name in names
        for sign, pattern in signs.items()
    ]
    figures += [
        (name, label, f"count_if(regexp_matches({quote_name(name)}, '{pattern}'))")
        for name in numbers
        for label, pattern in (("cells", r"\d"), ("points", r"\.\d"), ("commas", r",\d"))
    ]
    if not figures and DECIMAL_COMMA_COLUMN not in types:
        return []
    counts = count_by_file(connection, raw, ["count(*)", *(sql for _, _, sql in figures)])
    files = {key: _File(*key, rows) for key, rows in counts["count(*)"].items()}
    for key, file in files.items():
        for name, sign, sql in figures:
            file.counts[name, sign] = counts[sql].get(key, 0)
            file.signs.update([sign] if key in counts[sql] else [])
    return sorted(files.values(), key=lambda file: file.path)


def _find_marks(files: Sequence[_File]) -> None:
    proven = Counter(mark for file in files if (mark := file.proven(_MARKS)))
    totals: Counter[tuple[str, str]] = Counter()
    for file in files:
        totals.update(file.counts)
    orders = {file.proven(_ORDERS) for file in files} - {None}
    usual = max(sorted(proven), key=proven.__getitem__, default=None)
    for series in _by_series(files):
        shown = {(file.proven(_MARKS), file.proven(_ORDERS)) for file in series}
        marks = {mark for mark, _ in shown if mark}
        is_uniform = len(marks) <= 1 and len({order for _, order in shown if order}) <= 1
        for file in series:
            inherited = min(marks) if marks and is_uniform else None
            file.mark = file.proven(_MARKS) or inherited or usual
            if _OPEN_MARK not in file.signs or not file.signs.isdisjoint(_MARKS):
                continue
            has_commas = any(count for (_, sign), count in file.counts.items() if sign == "commas")
            is_foreign = len(orders) > 1 and Convention.MONTH_FIRST not in file.signs and has_commas
            lacks_mark = _lacks(file, "commas" if file.mark == Convention.COMMA else "points", totals)
            if lacks_mark or (not inherited and (is_foreign or Convention.COMMA in proven)):
                file.mark = _IN_DOUBT


def _lacks(file: _File, marks: str, totals: Counter[tuple[str, str]]) -> bool:
    """Whether a column whose numbers are open has none of the `marks` that the other files nearly always write."""
    for name in {name for (name, sign), count in file.counts.items() if sign == _OPEN_MARK and count}:
        cells = file.counts[name, "cells"]
        others = totals[name, "cells"] - cells
        if others and not file.counts[name, marks] and (1 - totals[name, marks] / others) ** cells < _BY_CHANCE:
            return True
    return False


def _find_orders(files: Sequence[_File]) -> None:
    proven = Counter(order for file in files if (order := file.proven(_ORDERS)))
    usual = max(sorted(proven), key=proven.__getitem__, default=None)
    for series in _by_series(files):
        shown = {(file.mark, order) for file in series if (order := file.proven(_ORDERS))}
        for file in series:
            orders = {order for mark, order in shown if mark == file.mark}
            is_open = _OPEN_ORDER in file.signs and file.signs.isdisjoint(_ORDERS)
            otherwise = _IN_DOUBT if usual and is_open else usual
            file.order = file.proven(_ORDERS) or (orders.pop() if len(orders) == 1 else otherwise)


def _by_series(files: Iterable[_File]) -> list[list[_File]]:
    series = defaultdict(list)
    for file in files:
        series[file.series].append(file)
    return list(series.values())


def _group(raw: RawTable, own: Sequence[_File], files: Sequence[_File]) -> FileGroup:
    """Make a group of files. A whole series is named by its pattern, so that its next file needs no new query."""
    first, paths = own[0], {file.path for file in own}
    others = {file.series for file in files if file.has_semicolons == first.has_semicolons and file.path not in paths}
    tests = []
    if patterns := sorted({file.series for file in own} - others):
        tests.append(f"regexp_full_match({FILE_COLUMN}, {quote_text('|'.join(patterns))})")
    if named := [quote_text(file.path) for file in own if file.series in others]:
        tests.append(f"{FILE_COLUMN} IN ({', '.join(named)})")
    conditions = [tests[0] if len(tests) == 1 else f"({' OR '.join(tests)})"] if others else []
    if any(file.has_semicolons for file in files):
        conditions.append(DECIMAL_COMMA_COLUMN if first.has_semicolons else f"{DECIMAL_COMMA_COLUMN} IS NOT TRUE")
        raw = replace(raw, hints_decimal_comma=first.has_semicolons)
    raw = replace(raw, condition=" AND ".join(conditions))
    if _IN_DOUBT not in (first.mark, first.order):
        return FileGroup(raw, "semicolons" if first.has_semicolons else "")
    return FileGroup(raw, normalize_name(first.path), tuple(sorted(paths)), doubts_mark=first.mark == _IN_DOUBT)
