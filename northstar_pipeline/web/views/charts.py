"""Choosing the series of numbers that a chart shows. Plotly draws it, in `static/chart.js`."""

from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from math import isfinite
from typing import Any, Literal

from northstar_pipeline.model.type_names import kind_of
from northstar_pipeline.service.reading.history import PublicationInfo
from northstar_pipeline.service.reading.querying import Answer
from northstar_pipeline.web.views.text import adds_up, cell, figure, is_number, moment

_MOST_BARS = 60
_LONGEST_LABEL = 18


@dataclass(frozen=True)
class Point:
    """`place` is a number or a moment, or else the point's turn. `title` has the value with every digit."""

    place: float | str
    value: float | None
    label: str
    title: str


@dataclass(frozen=True)
class Series:
    """On an axis of labels, each point has a place of its own, so that two with one label do not cover each other."""

    kind: str
    axis: Literal["linear", "date", "labels"]
    points: list[Point]

    @property
    def as_json(self) -> dict[str, Any]:
        return vars(self) | {"points": [vars(point) for point in self.points]}


@dataclass(frozen=True)
class AnswerChart:
    x: str
    y: str
    series: Series


@dataclass(frozen=True)
class HistoryCharts:
    """`total` is the one of the columns in `totals` whose sums are drawn."""

    rows: Series | None
    totals: list[str]
    total: str
    sums: Series | None


def chart_answer(answer: Answer, x: str, y: str, kind: str) -> AnswerChart | None:
    """By default, the last column of numbers over the first column. None where there is nothing to draw."""
    names = [column.name for column in answer.columns]
    across = names.index(x) if x in names else 0
    numbers = [place for place, column in enumerate(answer.columns) if is_number(column.type) and place != across]
    if not numbers or len(answer.rows) < 2:
        return None
    up = next((place for place in numbers if names[place] == y), numbers[-1])
    across_type = answer.columns[across].type
    is_moment = kind_of(across_type).is_moment
    kind = kind if kind in ("bars", "line") else "line" if is_moment else "bars"
    rows = answer.rows[:_MOST_BARS] if kind == "bars" else answer.rows
    place_of = _moment if is_moment else _finite
    is_to_scale = kind == "line" and (is_moment or is_number(across_type))
    places = [place_of(row[across]) for row in rows] if is_to_scale else []
    is_to_scale = is_to_scale and None not in places
    points = []
    for turn, row in enumerate(rows):
        label = "NULL" if row[across] is None else cell(row[across]).removesuffix("T00:00:00+00:00")
        points.append(_point(places[turn] if is_to_scale else turn, row[up], label, f"{label}: {row[up]}"))
    points.sort(key=lambda point: point.place)
    series = Series(kind, ("date" if is_moment else "linear") if is_to_scale else "labels", points)
    return AnswerChart(names[across], names[up], series)


def chart_history(publications: Sequence[PublicationInfo], total: str) -> HistoryCharts:
    totals = list(
        dict.fromkeys(column for found in reversed(publications) for column in found.totals if adds_up(column))
    )
    total = total if total in totals else next(iter(totals), "")

    def series(values: Sequence[int | str | None]) -> Series | None:
        points = [
            _point(turn, v, f"{p.number} · {p.at:%b %d}", f"Publication {p.number}, {moment(p.at)}: {figure(v)}")
            for turn, (p, v) in enumerate(zip(publications, values, strict=True))
        ]
        return Series("line", "labels", points) if any(point.value is not None for point in points) else None

    rows, sums = [found.rows for found in publications], [found.totals.get(total) for found in publications]
    return HistoryCharts(series(rows), totals, total, series(sums))


def _point(place: Any, value: Any, label: str, title: str) -> Point:
    """Plotly reads some markup in labels, so they are escaped."""
    label = label if len(label) <= _LONGEST_LABEL else f"{label[: _LONGEST_LABEL - 1]}…"
    return Point(place, _finite(value), escape(label, quote=False), escape(title, quote=False))


def _finite(value: Any) -> float | None:
    return number if value is not None and isfinite(number := float(value)) else None


def _moment(value: Any) -> str | None:
    """None for NULL, and for a date that no axis holds, such as infinity."""
    is_plain = value is not None and value[:4].isdecimal() and value[4] == "-" and "BC" not in value
    return value.removesuffix("+00:00") if is_plain else None
