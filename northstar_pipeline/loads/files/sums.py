"""Finding the rows that are sums of other rows, by arithmetic alone.

Evidence is counted in bits: a match that chance would give once in a thousand times is worth ten.
"""

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field

from northstar_pipeline.loads.files.entries import Entry
from northstar_pipeline.loads.files.labels import TotalWord

PROOF = 10
_HINT = 5
# In a longer table, one plain row that equals its neighbours' sum is left alone, however well it matches.
_MOST_ROWS_FOR_ONE = 200
# How far back a plain row looks among amounts of both signs, whose sums do not grow with their number.
_REACH = 40
_EDGE = 4


@dataclass(eq=False)
class Sum:
    """A total and its parts. `matched` and `missed` are positions in `amounts`; rates and averages are in neither."""

    total: Entry
    parts: Sequence[Entry]
    bits: float = 0
    matched: list[int] = field(default_factory=list)
    missed: list[int] = field(default_factory=list)
    is_rounded: bool = False

    @property
    def score(self) -> float:
        return self.bits + self.total.look / (2 if len(self.parts) == self.parts[0].count == 1 else 1)


def compare(total: Entry, parts: Sequence[Entry], *, is_whole: bool = False) -> Sum:
    """How well `total` is the sum of `parts`. With `is_whole` they are all there is, and no run was picked to fit."""
    found, evidence = Sum(total, parts), {}
    count = sum(part.count for part in parts)
    slack = rounding(count)
    for column, stated in enumerate(total.amounts):
        values = [value for part in parts if (value := part.amounts[column])]
        if not stated or not values:
            continue
        difference = abs(stated - sum(values))
        means = [value / part.count for part in parts if (value := part.amounts[column]) is not None]
        if not difference or (difference <= slack and abs(stated) >= 25 * difference and len(values) > 1):
            found.matched.append(column)
            found.is_rounded |= difference > 0
            steps = abs(stated) / math.gcd(stated, *values) if count > 1 else len(str(abs(stated)).strip("0")) ** 4
            # Each of 1, 2, 4, 8 and so on is nearly the sum of those before it.
            if (len(values) > 1 or len(parts) == 1) and not (difference and stated == 2 * max(values)):
                # Columns that repeat each other prove no more than one of them.
                evidence[steps] = math.log2(steps / (2 * slack + 1 if difference else 1) / (1 if is_whole else count))
        elif not min(means) <= stated <= max(means) and not any(part.has_marker for part in parts):
            found.missed.append(column)
    best, *others = sorted((max(bits, 0) for bits in evidence.values()), reverse=True) or [-math.inf]
    # Columns often depend on one another, as net, tax and gross do.
    found.bits = best + sum(others) * 0.6
    is_weak = found.bits < _HINT and (found.is_rounded or len(found.matched) < sum(map(bool, total.amounts)))
    if len(found.missed) > len(found.matched) / (1 if total.look else 2) or (
        is_weak and count < 4 and not (total.word is TotalWord.CERTAIN or (total.word and total.has_gap))
    ):
        found.bits = -math.inf
    return found


def rounding(count: int) -> float:
    """How many steps a sum of rounded figures may be off."""
    return min(count / 2, 1 + math.sqrt(count))


def find_sums(entries: Sequence[Entry], *, hints: bool = False) -> list[Sum]:
    """The best account of the rows as totals of their neighbours, on any number of levels.

    Matches that are weak on their own count when together they cover the table. With `hints`, they always do.
    """
    best, most = list[Sum](), 0.0
    if len(entries) > 7 and all(_is_monotonic(column) for column in zip(*(e.amounts for e in entries), strict=True)):
        # In a series that only grows, as 1, 2, 3, 5, 8 does, no row in the middle is a total.
        for entry in entries[1:-1]:
            entry.is_plain = True
    for is_lenient in (True,) if hints else (False, True):
        for order in (list(entries), list(reversed(entries))):
            first, rest = _fold(order, len(entries), is_lenient)
            if is_lenient and not first:
                continue
            known = {found.total for found in first}
            sums = first + (_fold(rest[::-1], len(entries), is_lenient, known)[0] if first else [])
            if not hints and all(len(found.parts) == found.parts[0].count == 1 for found in sums):
                # Without any real sum beside it, a row that repeats another is a record unless it says otherwise.
                sums = [found for found in sums if found.total.word]
            # Of two rows alike, the total is the one on the side where the other totals stand.
            worth = _worth(sums) + len(first) / 100
            if sums and (hints or not is_lenient or _covers(sums, entries)) and worth > most:
                best, most = sums, worth
    return best


def _is_monotonic(amounts: Sequence[int | None]) -> bool:
    values = [amount or 0 for amount in amounts]
    return values in (sorted(values), sorted(values, reverse=True))


def _worth(sums: Sequence[Sum]) -> float:
    return sum(found.score - 4 for found in sums)


def _covers(sums: Sequence[Sum], entries: Sequence[Entry]) -> bool:
    groups = [found for found in sums if len(found.parts) > 1]
    covered = {entry for found in groups for entry in (found.total, *found.parts)}
    share = sum(entry.count for entry in covered) / sum(entry.count for entry in entries)
    return len(groups) > 1 and share >= 0.6 and _worth(groups) >= 14


def _fold(
    entries: Sequence[Entry], rows: int, is_lenient: bool, known: Collection[Entry] = ()
) -> tuple[list[Sum], list[Entry]]:
    """Finds totals that follow their parts. Each takes its parts' place, so that it can be part of a greater one."""
    sums: list[Sum] = []
    stack: list[Entry] = []
    totals = set(known)
    signed = {column for entry in entries for column, value in enumerate(entry.amounts) if value and value < 0}
    for index, entry in enumerate(entries):
        from_end = len(entries) - 1 - index
        is_open = not entry.is_plain and (is_lenient or from_end < _EDGE or rows <= _MOST_ROWS_FOR_ONE)
        if entry.count == 1 and entry not in known and (entry.look or is_open):
            enough = (
                found
                for found in _candidates(entry, stack, totals, signed, from_end)
                if (found.score >= _HINT if is_lenient else _is_proven(found, len(stack), from_end, rows))
            )
            best = max(enough, key=lambda found: found.score, default=None)
            if not best and sums and (weak := sums[-1]).score < PROOF and weak.total in stack[-_REACH:]:
                # The last match was chance, if this row is a better total of that one together with its parts.
                place = stack.index(weak.total, max(len(stack) - _REACH, 0))
                undone = [*stack[max(place - _REACH, 0) : place], *weak.parts, *stack[place:]]
                wider = (
                    found
                    for found in _candidates(entry, undone, totals, signed, from_end)
                    if found.score > weak.score - 1
                )
                if best := next((found for found in wider if {weak.total, *weak.parts} <= set(found.parts)), None):
                    stack[place:place] = weak.parts
                    totals.remove(sums.pop().total)
            if best:
                sums.append(best)
                totals.add(entry)
                parts, reach = set(best.parts), len(best.parts) + _EDGE
                stack[-reach:] = [other for other in stack[-reach:] if other not in parts]
        stack.append(entry)
    return sums, stack


def _is_proven(found: Sum, available: int, from_end: int, rows: int) -> bool:
    """Whether a sum is beyond chance. The more places it could have turned up in, the more it has to be worth."""
    count, look = sum(part.count for part in found.parts), found.total.look
    is_grand = from_end < _EDGE and (len(found.parts) * 2 > available or (not from_end and count > 3))
    if look and is_grand:
        return found.score >= PROOF and (found.bits >= 2 or not found.is_rounded)
    if look:
        return found.score >= PROOF + math.log2(rows) * 0.75
    needed = PROOF + 6 * (count == 2) + (2 * from_end if is_grand else 4 + math.log2(rows))
    return count > 1 and (is_grand or rows <= _MOST_ROWS_FOR_ONE) and found.score >= needed


def _is_copy(total: Entry, part: Entry, is_alone: bool) -> bool:
    """Whether two rows alike may be a total and its only part. Among other records, that takes many digits."""
    digits = sum(len(str(abs(amount)).strip("0")) for amount in set(total.amounts) if amount)
    is_distinct = total.row.cells != part.row.cells if is_alone else total.label != part.label and digits > 6
    return total.amounts == part.amounts and is_distinct


def _candidates(entry: Entry, stack: list[Entry], totals: set[Entry], signed: set[int], from_end: int) -> Iterator[Sum]:
    """The runs at the end of `stack` whose sum comes near `entry` in some column."""
    least = 1 if entry.look else 2**_HINT
    stated = {column: value for column, value in enumerate(entry.amounts) if value and abs(value) >= least}
    # At the table's edge, lines such as "of which" may stand between a total and its parts.
    for skipped in range(min(_EDGE if from_end < 2 else 1, len(stack))):
        left, end, count = dict(stated), len(stack) - skipped, 0
        for start in range(end - 1, -1, -1):
            part, is_near = stack[start], False
            count += part.count
            slack = rounding(count)
            for column, rest in list(left.items()):
                left[column] = rest = rest - (part.amounts[column] or 0)
                if -slack <= rest <= slack:
                    is_near = is_near or not rest or (count > 1 and abs(stated[column]) >= least * slack * 4)
                elif (rest < 0) if column not in signed else (count > _REACH and not entry.look and from_end):
                    del left[column]
            is_alone = not start or stack[start - 1] in totals
            if is_near and (count > 2 if skipped else count > 1 or entry.look or _is_copy(entry, part, is_alone)):
                found = compare(entry, stack[start:end], is_whole=start == 0)
                found.bits -= (12 + entry.look / 2) * bool(skipped)
                yield found
            if not left:
                break
    if len(stack) > 1 and stack[-1] in totals and stack[-2] in totals:
        # A profit is what one total leaves of another.
        less = Entry(stack[-1].row, [value and -value for value in stack[-1].amounts])
        found = compare(entry, [stack[-2], less], is_whole=True)
        found.parts, found.bits = stack[-2:], found.bits + PROOF + 4
        yield found
