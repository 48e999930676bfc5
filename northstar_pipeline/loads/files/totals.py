"""Telling totals from records, and checking the records against them."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise, takewhile
from statistics import median_high, median_low

from northstar_pipeline.loads.files.cells import (
    VALUES,
    CellKind,
    cell_at,
    column_of,
    is_prose,
    number_of,
)
from northstar_pipeline.loads.files.columns import Columns, RecordRun, counts_up
from northstar_pipeline.loads.files.entries import WORD_BITS, Entry, read_entries
from northstar_pipeline.loads.files.fields import Row
from northstar_pipeline.loads.files.labels import (
    AVERAGE,
    BALANCE,
    CHANGE,
    OF_WHICH,
    SAMPLE,
    SUMMARY,
    TotalWord,
    total_word,
)
from northstar_pipeline.loads.files.scattered import find_scattered
from northstar_pipeline.loads.files.sums import PROOF, Sum, compare, find_sums

_EDGE = 6
# Beside these, Total is a firm too.
_OIL_FIRMS = frozenset({"shell", "bp", "esso", "eni", "aral", "chevron", "exxon", "exxonmobil", "texaco", "repsol"})
_PAYMENT = re.compile(r"pay(?:ment|out)|receipt|settlement|transfer|zahlung|paiement|pago", re.IGNORECASE)


@dataclass(frozen=True)
class Mismatch:
    row: Row
    column: int
    added: float


@dataclass
class FoundTotals:
    """`sums` are proven by arithmetic, and `stated` by their label and place. `possible` are in doubt."""

    sums: list[Sum] = field(default_factory=list)
    stated: list[Row] = field(default_factory=list)
    possible: list[Row] = field(default_factory=list)
    mismatches: list[Mismatch] = field(default_factory=list)
    # Runs of records that each add up to the same total.
    breakdowns: list[list[Row]] = field(default_factory=list)
    # Rows that count records again, as the file's own total proves: regions above states, or an "of which".
    repeats: list[Row] = field(default_factory=list)
    # Rows that are part of another by their label alone.
    included: list[Row] = field(default_factory=list)
    # Some totals stand far from their parts.
    is_scattered: bool = False


def find_totals(
    rows: Sequence[Row],
    columns: Columns,
    runs: Sequence[RecordRun] = (),
    *,
    is_report: bool = False,
    breaks: Collection[int] = (),
) -> FoundTotals:
    """Find the totals among the rows. `breaks` are the lines of the rows that follow a heading."""
    return _Search(rows, columns, runs, is_report, breaks).totals if rows and columns.amounts else FoundTotals()


def may_end_in_total(rows: Sequence[Row]) -> bool:
    """Whether one of the last few of a long table's last rows looks like a total, or outweighs those before it."""
    columns, others = Columns.of(rows), rows[:-3]
    for row in rows[-3:]:
        keys = {column: cell_at(row, column) for column in columns.keys}
        if any(map(total_word, keys.values())) or any(BALANCE.fullmatch(key) for key in keys.values()):
            return True
        if any(not keys[column] and all(column_of(others, column)) for column in columns.keys[:2]):
            return True
    for amount in columns.amounts:
        sizes = [abs((number_of(cell, amount.decimal_mark) or (0,))[0]) for cell in column_of(rows, amount.index)]
        if sizes[-1] > 5 * sum(sizes[:-1]) > 0:
            return True
    return False


class _Search:
    def __init__(
        self, rows: Sequence[Row], columns: Columns, runs: Sequence[RecordRun], is_report: bool, breaks: Collection[int]
    ) -> None:
        self._columns, self._is_report, self._breaks = columns, is_report, breaks
        # Rows of a kind that mostly adds up.
        self._trusted: set[Entry] = set()
        entries, self._steps = read_entries(rows, columns, runs)
        self.totals = FoundTotals()
        balances = self._balances(entries)
        across = find_scattered(entries, columns) if not runs else {}
        entries = [entry for entry in entries if entry not in across and entry not in balances]
        sums = find_sums(entries)
        if self._drop_false_signs(entries, sums):
            sums = find_sums(entries)
        parts = {part for found in sums for part in found.parts}
        if included := {entry for entry in entries[1:] if OF_WHICH.match(entry.label) and entry not in parts}:
            entries = [entry for entry in entries if entry not in included]
            sums = find_sums(entries)
            (self.totals.repeats if sums else self.totals.included).extend(sorted(entry.row for entry in included))
        if self._are_transactions(entries, sums):
            self.totals.possible += [f.total.row for f in sums if not any(map(_PAYMENT.search, f.total.row.cells))]
            sums = []
        sums += [found for found in across.values() if found]
        self.totals.sums, self.totals.is_scattered = sums, bool(across)
        self.totals.stated += [entry.row for entry in (*balances, *(e for e, found in across.items() if not found))]
        for found in sums:
            self._check(found)
        self._judge_the_rest(entries)
        self._find_breakdowns(entries)
        self._find_averages(entries)
        if any(entry.label.lower() in _OIL_FIRMS for entry in entries):
            is_sum = self._is_near(compare(entries[-1], entries[:-1]))
            firms = {e.row.line for e in entries[: -1 if is_sum else None] if e.word and not e.has_gap}
            self.totals.possible = [row for row in self.totals.possible if row.line not in firms]

    def _balances(self, entries: Sequence[Entry]) -> list[Entry]:
        """A statement's opening and closing balance, and lines such as "Average" where a date or a number should be."""
        kinds, keys = self._columns.kinds, self._columns.keys
        edges = dict.fromkeys([*entries[:2], *entries[-_EDGE:]])
        texts = {entry: [cell_at(entry.row, column) for column in keys] for entry in edges}
        found = [entry for entry in edges if CellKind.DATE in kinds and any(map(BALANCE.fullmatch, texts[entry]))]
        if (
            len(found) > 3
            or any(BALANCE.fullmatch(entry.label) for entry in entries[2:-_EDGE])
            or (found == list(entries[:1]) and not found[0].has_gap and None not in found[0].amounts)
        ):
            found = []

        def is_summary(entry: Entry) -> bool:
            is_change = kinds[0] in VALUES and CHANGE.search(entry.row.cells[0])
            is_sample = SAMPLE.match(entry.label) and sum(bool(SAMPLE.match(e.label)) for e in entries) < 3
            return bool(is_sample or (entry.has_gap and (is_change or any(map(SUMMARY.fullmatch, texts[entry])))))

        return found + [entry for entry in edges if entry not in found and is_summary(entry)]

    def _are_transactions(self, entries: Sequence[Entry], sums: Sequence[Sum]) -> bool:
        """Rows of one type that are numbered with all the others, as payments are among the invoices they settle."""
        if len(sums) < 2 or any(found.total.look for found in sums):
            return False
        rows, totals, keys = [entry.row for entry in entries], [found.total.row for found in sums], self._columns.keys
        is_numbered = any(counts_up([re.sub(r"^\D+", "", cell) for cell in column_of(rows, key)]) for key in keys)
        return is_numbered and any(len(set(column_of(totals, k))) == 1 < len(set(column_of(rows, k))) for k in keys)

    def _check(self, found: Sum) -> None:
        """Notes a mismatch where the total is near enough to the sum to have been meant as it."""
        if not found.matched and _distance(found) == math.inf:
            return
        for position in found.missed:
            stated = found.total.amounts[position] or 0
            added = sum(part.amounts[position] or 0 for part in found.parts)
            if not found.matched or abs(stated - added) < abs(stated) / 2:
                column = self._columns.amounts[position].index
                self.totals.mismatches.append(Mismatch(found.total.row, column, added * self._steps[position]))
                return

    def _drop_false_signs(self, entries: Sequence[Entry], sums: Sequence[Sum]) -> bool:
        """A look that many rows share means nothing if few of them add up, as with a supplier called Total."""
        proven = {found.total for found in sums}
        labels = Counter(entry.label for entry in entries)
        kinds: dict[tuple[TotalWord, str, bool], list[int]] = defaultdict(list)
        for index, entry in enumerate(entries):
            if entry.look:
                word = entry.word
                kinds[word, entry.label if word and labels[entry.label] > 1 else "", entry.has_gap].append(index)
        dropped = False
        for (word, label, has_gap), indexes in kinds.items():
            if len(indexes) < 2:
                continue
            tried = indexes[:40]
            exact = sum(entries[index] in proven for index in tried)
            unproven = (index for index in tried if word and entries[index] not in proven)
            near = sum(self._is_near(self._nearest_sum(entries, index, proven)) for index in unproven)
            if exact + near >= max(2, 0.6 * len(tried)) and (exact or near > 3):
                self._trusted.update(entries[index] for index in indexes)
            elif word < TotalWord.CERTAIN and not (word and has_gap):
                # As in a table of rates, with a total for each year.
                is_regular = len(indexes) > 2 and len({b - a for a, b in pairwise(indexes)}) == 1
                if is_regular if word is TotalWord.ALONE else self._is_report and label.lower().endswith(" total"):
                    self.totals.possible += [entries[index].row for index in indexes]
                ends = {0, *takewhile(set(indexes).__contains__, range(len(entries) - 1, -1, -1)[:_EDGE])}
                for index in set(indexes) - (set() if label else ends):
                    dropped = dropped or entries[index] in proven
                    entries[index].look = 0
        return dropped

    def _judge_the_rest(self, entries: Sequence[Entry]) -> None:
        """Rows that look like totals, though their neighbours do not add up to them."""
        totals = self.totals
        proven = {found.total for found in totals.sums}
        parts = {part for found in totals.sums for part in found.parts}
        tail = set(takewhile(lambda entry: entry.look or entry in proven, reversed(entries[-_EDGE:])))
        last_total = min((entry.row.line for entry in tail & proven), default=math.inf)
        for index, entry in enumerate(entries):
            word, is_edge = entry.word, index == 0 or entry in tail
            if not entry.look or entry in proven or entry in parts or not (word or is_edge or entry in self._trusted):
                continue
            nearest = self._nearest_sum(entries, index, proven, is_edge=is_edge)
            follows_total = entry.row.line > last_total
            verdict = totals.stated if follows_total else self._verdict(entries, index, nearest, is_edge=is_edge)
            if verdict is not None:
                verdict.append(entry.row)
            if verdict is totals.stated and entry in tail:
                last_total = min(last_total, entry.row.line)
            if verdict is not None and nearest and (word or self._is_near(nearest)):
                proven.update([entry] if verdict is totals.stated else [])
                self._check(nearest)
        self._judge_the_ends([entry for entry in entries if entry not in parts])

    def _judge_the_ends(self, entries: Sequence[Entry]) -> None:
        """A first or last row with an ordinary name, such as a country's, that is nearly the sum of all the others."""
        for total, others in ((entries[-1], entries[:-1]), (entries[0], entries[1:])) if len(entries) > 3 else ():
            if (
                total.word
                or total.is_plain
                or total.count > 1
                or any(total is found.total for found in self.totals.sums)
            ):
                continue
            found = compare(total, others, is_whole=True)
            is_large = self._is_near(found) and sum(entry.count for entry in others) > 4
            # By chance, the largest of skewed amounts is often near the sum of the rest, but not in several columns.
            is_repeated = len(found.matched + found.missed) > 1
            most = (0.1 if self._is_report else 0.02) if is_repeated else (0.02 if self._is_report else 0.001)
            is_close = is_large and _distance(found) < most and _distance(found, median_high) < 2 * most
            is_numbered = re.sub(r"\d+", "0", total.label) in (re.sub(r"\d+", "0", e.label) for e in others[:3])
            if (found.bits >= 7 or is_close) and not (is_numbered and re.search(r"\D\d", total.label)):
                self.totals.possible.append(total.row)
                self._check(found)

    def _verdict(self, entries: Sequence[Entry], index: int, nearest: Sum | None, *, is_edge: bool) -> list[Row] | None:
        """The list in `totals` that the entry belongs to. None for a record."""
        entry, totals = entries[index], self.totals
        word, has_gap, is_near = entry.word, entry.has_gap, self._is_near(nearest)
        exceeds = nearest is not None and _distance(nearest) < math.inf
        if entry in self._trusted and (word or is_near):
            return totals.stated
        if word is TotalWord.CERTAIN or (word and has_gap):
            is_clear = word > TotalWord.INSIDE or entry.label.lower().startswith("total")
            return totals.stated if is_near or (is_clear and (is_edge or exceeds)) else totals.possible
        if word is TotalWord.ALONE and is_edge and (is_near or not entry.is_plain):
            if is_near and len(entries) > 3:
                return totals.stated
            if not (exceeds or _may_be_mean(entry, entries)):
                return None
            is_clear = self._is_report and len(entries) > 3 and not _is_sorted(entries)
            return totals.stated if is_clear else totals.possible
        if word and is_edge and is_near and nearest and len(nearest.parts) > 3 and _distance(nearest) < 0.025:
            return totals.stated
        if word:
            return totals.possible if is_near and (is_edge or word is TotalWord.ALONE) else None
        is_apart = index > 0 and entry.row.follows_blank(entries[index - 1].row)
        if (
            is_apart
            and is_prose(label := entry.row.cells[0])
            and not re.search(r"\d", label)
            and self._columns.kinds[0] in VALUES
        ):
            return totals.stated
        if not is_near:
            return None
        is_bare = not any(cell_at(entry.row, column) for column in self._columns.keys)
        return totals.stated if is_bare and len(entries) > 5 else totals.possible

    @staticmethod
    def _is_near(found: Sum | None) -> bool:
        """Withheld figures leave the parts further short of their total."""
        if found is None or max(abs(amount or 0) for amount in found.total.amounts) < 30:
            return False
        return _distance(found) < (0.5 if any(part.has_marker for part in found.parts) else 0.2)

    def _nearest_sum(
        self, entries: Sequence[Entry], index: int, totals: Collection[Entry], *, is_edge: bool = False
    ) -> Sum | None:
        """The entry against the records above it or below it, up to the next total, whichever comes nearer."""
        own = entries[index]

        def is_part(entry: Entry) -> bool:
            return entry not in totals and not (entry.look and entry.look >= min(own.look, WORD_BITS[TotalWord.ALONE]))

        sides = (range(index - 1, -1, -1), range(index + 1, len(entries)))
        runs = [list(takewhile(is_part, (entries[i] for i in side))) for side in sides]
        if is_edge:
            runs.append(
                [
                    entry
                    for entry in entries
                    if entry is not own and entry not in totals and entry.word < TotalWord.ALONE
                ]
            )
        return min((compare(own, run, is_whole=True) for run in runs if run), key=_distance, default=None)

    def _find_averages(self, entries: Sequence[Entry]) -> None:
        """A first or last row that is called an average. Only a plain mean can be proven, and a weighted one cannot."""
        named = [entry for entry in entries if AVERAGE.search(entry.label)]
        if len(named) != 1 or named[0] not in (entries[0], *entries[-2:]) or named[0].is_plain or len(entries) < 4:
            return
        others = [entry for entry in entries if entry is not named[0] and not entry.word]
        bits: list[float] = []
        for column, stated in enumerate(named[0].amounts):
            values = [(value, entry.count) for entry in others if (value := entry.amounts[column]) is not None]
            if stated and values:
                means = [value / count for value, count in values]
                if not min(means) < stated < max(means):
                    return
                mean = sum(value for value, _ in values) / sum(count for _, count in values)
                bits.append(math.log2(max(means) - min(means)) if abs(stated - mean) < 1 else -math.inf)
        if bits:
            (self.totals.stated if sum(bits) >= PROOF else self.totals.possible).append(named[0].row)

    def _find_breakdowns(self, entries: Sequence[Entry]) -> None:
        """A total at the top with several runs under it that each add up to it, as regions and then their states do."""
        proven = {found.total for found in self.totals.sums}
        for found in (found for found in self.totals.sums if found.total in entries[:2] and len(found.parts) > 1):
            runs = [found.parts]
            while True:
                last = max(part.row.line for part in runs[-1])
                rest = [entry for entry in entries if entry.row.line > last and entry not in proven]
                further = (s.parts for s in find_sums([found.total, *rest]) if s.total is found.total)
                if len(run := next(further, ())) < 2:
                    break
                runs.append(run)
            rows = [sorted(part.row for part in run) for run in runs]
            is_finer = len(runs) == 2 and len(runs[1]) >= 3 * len(runs[0]) > 6 and rows[1][0].line not in self._breaks
            if is_finer and not proven.intersection(found.parts):
                self.totals.repeats += rows[0]
                found.parts = runs[1]
            elif len(runs) > 1:
                leaves = {found.total: found.parts for found in self.totals.sums}
                self.totals.breakdowns = [sorted(_records_of(run, leaves)) for run in runs]


def _records_of(parts: Sequence[Entry], totals: Mapping[Entry, Sequence[Entry]]) -> list[Row]:
    return [row for part in parts for row in (_records_of(totals[part], totals) if part in totals else [part.row])]


def _may_be_mean(entry: Entry, entries: Sequence[Entry]) -> bool:
    """Whether a row called Total that is no sum lies among the others, as an overall rate does, and is no firm."""
    others = [other for other in entries if other is not entry]
    if (len(others) > 2 and _is_sorted(entries)) or any(other.label.lower() in _OIL_FIRMS for other in others):
        return False
    columns = ([v / o.count for o in others if (v := o.amounts[c]) is not None] for c in range(len(entry.amounts)))
    return any(own and own >= min(values, default=own) for own, values in zip(entry.amounts, columns, strict=True))


def _distance(found: Sum, typical: Callable[[list[float]], float] = median_low) -> float:
    """By what share the parts typically miss the total, in the columns where it is greater than each of them."""
    shares = []
    for column, stated in enumerate(found.total.amounts):
        values = [(part.amounts[column] or 0, part.count) for part in found.parts]
        if (
            stated
            and sum(count for _, count in values) > 1
            and all(abs(stated) > abs(v / count) for v, count in values)
        ):
            shares.append(abs(1 - sum(value for value, _ in values) / stated))
    return typical(shares) if shares else math.inf


def _is_sorted(entries: Sequence[Entry]) -> bool:
    """Whether the labels are in alphabetical order, so that "Total" stands where a name would."""
    return all(above.label.casefold() < below.label.casefold() for above, below in pairwise(entries))
