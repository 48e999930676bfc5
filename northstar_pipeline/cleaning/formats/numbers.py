"""The one format that reads all of a column's numbers."""

import re
from collections.abc import Sequence
from dataclasses import replace

from northstar_pipeline.cleaning.types import DOUBLE, common_type, number_type
from northstar_pipeline.cleaning.values.footnotes import kind_of
from northstar_pipeline.cleaning.values.numerals import Numeral, significant_digits
from northstar_pipeline.cleaning.values.units import CREDITS, DEBITS, MEASURES, MULTIPLES, PERCENT, WORDLIKE_CURRENCIES
from northstar_pipeline.model.cleaning import ColumnFormat, Convention, Footnote, NumberFormat, Trait
from northstar_pipeline.model.type_names import exact_digits

DOUBLE_DIGITS = 17


def possible_marks(numerals: Sequence[Numeral]) -> set[Convention]:
    """The decimal marks under which every numeral has a reading."""
    return {Convention.POINT, Convention.COMMA}.intersection(*(numeral.readings for numeral in numerals))


def number_format(numerals: Sequence[Numeral], mark: Convention) -> NumberFormat | None:
    """None when the numerals mix units, are more likely something else, or fit no type."""
    units = {numeral.unit for numeral in numerals} - {""}
    bare = {numeral.text for numeral in numerals if not numeral.unit}
    if len(units) > 1 or (PERCENT in units and bare - {"0"}) or (bare and not units.isdisjoint(MEASURES)):
        return None
    factors = _factors(numerals)
    if factors is None or _doubts_the_footnotes(numerals):
        return None
    readings = [numeral.readings[mark] for numeral in numerals]
    traits = {trait for reading in readings for trait in reading.traits}
    if (units and Trait.EXPONENT in traits) or _only_look_like_numbers(numerals, traits):
        return None
    if PERCENT in units and bare:
        traits.add(Trait.BARE_ZERO)
    type_ = number_type(max(reading.whole for reading in readings), max(reading.scale for reading in readings))
    if type_ is None and all(len(significant_digits(reading.value)) <= DOUBLE_DIGITS for reading in readings):
        type_ = DOUBLE
    separators = "".join(sorted({reading.separator for reading in readings}))
    return NumberFormat(type_, separators, "".join(units), tuple(sorted(traits)), factors) if type_ else None


def footnotes_of(numerals: Sequence[Numeral]) -> tuple[Footnote, ...]:
    return tuple(sorted({kind_of(numeral.footnote) for numeral in numerals if numeral.footnote}))


def _factors(numerals: Sequence[Numeral]) -> tuple[tuple[str, int], ...] | None:
    """What each ending multiplies by. None where the endings may mean something else."""
    ended = [numeral for numeral in numerals if numeral.ending]
    endings = {numeral.ending for numeral in ended}
    if endings <= MULTIPLES.keys():
        # 4K is a screen, 6M a term and 32B a size.
        shown = any(numeral.unit or len(numeral.ending) > 1 or re.search("[.,]", numeral.text) for numeral in ended)
        spaced = any(re.search(" [kKMB]$", numeral.text) and not numeral.unit for numeral in ended)
        if ended and len({MULTIPLES[ending] for ending in endings}) == 1 and (spaced or not shown):
            return None
        return tuple((ending, MULTIPLES[ending]) for ending in sorted(endings))
    credits, debits = endings.intersection(CREDITS), endings.intersection(DEBITS)
    plain = {found.value for numeral in numerals if not numeral.ending for found in numeral.readings.values()} - {0}
    # Cr alone is also ten million, in India.
    if endings - credits - debits or endings == {"Cr"} or (plain and (min(plain) < 0 or (credits and debits))):
        return None
    # A card statement marks only its credits, which lessen the plain charges.
    return tuple((ending, -1 if ending in debits or plain else 1) for ending in sorted(endings))


def _doubts_the_footnotes(numerals: Sequence[Numeral]) -> bool:
    """Whether the marks may be part of the values: 10³, 12 (3) goals, house 12 b, 50p, 720p or $1.2 b."""
    marked: dict[Footnote, list[Numeral]] = {kind: [] for kind in Footnote}
    for numeral in numerals:
        if numeral.footnote:
            marked[kind_of(numeral.footnote)].append(numeral)
    flagged, lettered = marked[Footnote.FLAG], marked[Footnote.LETTER]
    counts = {numeral.footnote.strip() for numeral in marked[Footnote.PARENTHESES] if "(" in numeral.footnote}
    none_plain = all(numeral.footnote for numeral in numerals)
    small = all(re.fullmatch("[0-9]{1,3}", numeral.text) for numeral in numerals)
    return bool(
        any(numeral.text == "10" for numeral in marked[Footnote.SUPERSCRIPT])
        or (any(mark[1].isdigit() for mark in counts) and (none_plain or small))
        or (flagged and small and all(numeral.footnote.strip() in "bcdfns" for numeral in flagged))
        or (lettered and (none_plain or not any(re.search("[.,]|[0-9]{4}", numeral.text) for numeral in lettered)))
        or ((flagged or lettered) and any(numeral.ending or numeral.unit not in ("", PERCENT) for numeral in numerals))
    )


def _only_look_like_numbers(numerals: Sequence[Numeral], traits: set[Trait]) -> bool:
    """Footnotes and years in brackets, open ranges such as "65-", and codes such as COP21 or 2E10."""
    texts = [numeral.text for numeral in numerals]
    if all(re.fullmatch(r"\([0-9]+\)|[0-9]+-|[A-Za-z]+[0-9]+", text) for text in texts):
        return True
    if all(re.fullmatch(f"({'|'.join(WORDLIKE_CURRENCIES)}) [0-9]+", text) for text in texts):
        return True
    # In Japan a triangle is a minus. Where no number is without a sign, it may as well point up.
    if Trait.TRIANGLE in traits and (any("-" in text for text in texts) or not any(t[0].isdigit() for t in texts)):
        return True
    bracketed = [text for text in texts if "(" in text]
    fractions = any(re.search(r"[.,][0-9]{1,2}$", text) for text in texts)
    if bracketed and fractions and all(re.fullmatch(r"\([0-9]\)", text) for text in bracketed):
        return True
    return Trait.EXPONENT in traits and all(re.fullmatch(r"[0-9]+(E[0-9]+)?", text) for text in texts)


def widen_numbers(old: ColumnFormat, numerals: Sequence[Numeral], *, hints_comma: bool) -> ColumnFormat | None:
    """`old` with room for these numerals, unless that would give a number another meaning than it had."""
    mark = old.convention or Convention.POINT
    marks = possible_marks(numerals)
    if old.number is None or not numerals or mark not in marks or any(numeral.leading_zero for numeral in numerals):
        return None
    # With nothing to prove the mark, 1.234 may as well be a thousand in a new format as a third decimal.
    doubtful = {numeral.readings[mark].separator for numeral in numerals if numeral.ambiguous}
    known = set(old.number.separators if old.convention else "") | (set() if hints_comma else {","})
    if len(marks) > 1 and not doubtful <= known:
        return None
    new = number_format(numerals, mark)
    if new is None or not _same_unit(old.number.unit, new.unit):
        return None
    factors = dict(old.number.factors)
    # Plain amounts that were there before any CR or DR have no known side.
    if any(factors.get(end, factor if end in MULTIPLES else None) != factor for end, factor in new.factors):
        return None
    number = replace(
        old.number,
        type=wider_type(old.number.type, new.type),
        separators="".join(sorted({*old.number.separators, *new.separators})),
        factors=tuple(sorted({*old.number.factors, *new.factors})),
        unit=old.number.unit or new.unit,
        traits=tuple(sorted({*old.number.traits, *new.traits})),
    )
    return replace(
        old,
        number=number,
        convention=mark if len(marks) == 1 or doubtful else old.convention,
        footnotes=tuple(sorted({*old.footnotes, *footnotes_of(numerals)})),
    )


def _same_unit(old: str, new: str) -> bool:
    """Whether two units agree. A currency may come or go, but bare numbers are no percentages or measures."""
    return old == new or (not (old and new) and old + new not in (PERCENT, *MEASURES))


def wider_type(old: str, new: str) -> str:
    """Keeps all the old type's digits where it can, so that what reads the column sees no retyping."""
    before, after = exact_digits(old), exact_digits(new)
    if before and after and new == "BIGINT":
        return old
    wider = common_type(old, new)
    if exact_digits(wider) or not (before and after):
        return wider
    return f"DECIMAL(38,{max(before[1], after[1])})"
