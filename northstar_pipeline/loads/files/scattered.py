"""Finds the totals that stand far from their parts, as "Both sexes" does in a table by sex and year."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from northstar_pipeline.loads.files.cells import (
    CellKind,
    cell_at,
)
from northstar_pipeline.loads.files.columns import Columns
from northstar_pipeline.loads.files.entries import WORD_BITS, Entry
from northstar_pipeline.loads.files.labels import (
    TotalWord,
    total_word,
)
from northstar_pipeline.loads.files.sums import Sum, find_sums


def find_scattered(entries: Sequence[Entry], columns: Columns) -> dict[Entry, Sum | None]:
    """In a table with a row for each combination of its keys, such as year and sex, a label that is the total.

    Its rows need not stand next to their parts. Each has its sum, if that could be shown.
    """
    cells = {column: [cell_at(entry.row, column) for entry in entries] for column in columns.keys}
    sizes = {column: len(set(values)) for column, values in cells.items()}
    keys = [
        c for c, values in cells.items() if 1 < sizes[c] <= len(entries) / 2 and values.count("") * 10 < len(values)
    ]
    found: dict[Entry, Sum | None] = {}
    for column in (key for key in keys[:12] if sizes[key] > 2 and columns.kinds[key] is CellKind.TEXT):
        # A code says the same as the name beside it.
        others = [
            cells[key]
            for key in keys
            if not sizes[key] == sizes[column] == len(set(zip(cells[key], cells[column], strict=True)))
        ]
        groups: dict[tuple[str, ...], dict[str, Entry]] = defaultdict(dict)
        for entry, label, *key in zip(entries, cells[column], *others, strict=True):
            groups[tuple(key)][label] = entry
        if len(groups) > 1 and sum(map(len, groups.values())) == len(entries):
            proven = _sums_by_label(list(groups.values()))
            for entry, label in zip(entries, cells[column], strict=True):
                if label in proven and not found.get(entry):
                    found[entry] = proven[label].get(entry)
    return found


def _sums_by_label(groups: Sequence[Mapping[str, Entry]]) -> dict[str, dict[Entry, Sum]]:
    by_label: dict[str, dict[Entry, Sum]] = defaultdict(dict)
    tried: Counter[str] = Counter()
    for group in groups:
        if len(group) > 2:
            tried.update(group.keys())
            twins = {
                Entry(e.row, e.amounts, 1, label, WORD_BITS[total_word(label)], has_marker=e.has_marker): e
                for label, e in group.items()
            }
            for found in find_sums(list(twins), hints=True):
                own = Sum(
                    twins[found.total],
                    [twins[part] for part in found.parts],
                    found.score,
                    found.matched,
                    found.missed,
                )
                by_label[found.total.label][own.total] = own
        if tried.total() > 300 and not by_label:
            break
    return {
        label: sums
        for label, sums in by_label.items()
        if len(sums) >= max(2, tried[label] * (0.3 if total_word(label) >= TotalWord.ALONE else 0.7))
        and sum(found.bits - 3 for found in sums.values() if len(found.parts) > 1) >= 12
    }
