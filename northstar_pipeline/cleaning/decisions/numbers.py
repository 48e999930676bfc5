"""The rules for a column of numbers, and for its decimal mark."""

import re
from dataclasses import replace

from northstar_pipeline.cleaning.decisions.context import Context, Decision, converted, may_lose
from northstar_pipeline.cleaning.decisions.doubts import EXAMPLES, ask, mixed
from northstar_pipeline.cleaning.decisions.text import as_text
from northstar_pipeline.cleaning.formats import identifiers
from northstar_pipeline.cleaning.formats.cells import Cells, cell_count
from northstar_pipeline.cleaning.formats.numbers import footnotes_of, number_format, possible_marks
from northstar_pipeline.cleaning.values.numerals import read_numeral
from northstar_pipeline.cleaning.values.units import PERCENT, THREE_DECIMAL_CURRENCIES, WHOLE_CURRENCIES
from northstar_pipeline.model.cleaning import Convention, FormatKind
from northstar_pipeline.model.cleaning_settings import CleaningSettings
from northstar_pipeline.model.questions import Choice

_SLIP = re.compile(r"\D*[1-9][0-9]{0,2}[.,]([0-9]{1,2}|[0-9]{4})\D*")
_USUAL_SHARE = 0.1
# Of decimals written without trailing zeros, about a tenth are shorter than the rest. Far fewer are typing errors.
_SLIP_SHARE = 0.02
# One or two whole numbers among decimals may be a zero, a total or a stand-in.
_TELLING_WHOLE_NUMBERS = 3
_TELLING_CELLS = 10
_MOST_DEGREES = 180
# Up to here, whole numbers may be scores or shares beside thirds, such as 33.333.
_WHOLE_SCALE = 100
# Codes for "no data", which are written without decimals in any column.
_STAND_INS = frozenset({666, 777, 888, *range(990, 1000)})

_MARK = "decimal_mark"
_MARKS = {"point": Convention.POINT, "comma": Convention.COMMA}
_MEANINGS = {
    "point": "A point starts the decimals, and commas separate thousands.",
    "comma": "A comma starts the decimals, and points separate thousands.",
}
_CODE_LIST = re.compile("[0-9]{3}(,[0-9]{3})*")


def holds_quantities(cells: Cells, settings: CleaningSettings) -> bool:
    if not cells.numerals or not may_lose(cells, cell_count(cells.junk), settings):
        return False
    whole = all(numeral.text.isdigit() for numeral in cells.numerals)
    if whole and any(re.fullmatch("[A-Z]{1,2}", group.least) for group in cells.junk):
        return False
    return not identifiers.holds_labels(cells.name, cells.numerals)


def proven_mark(cells: Cells) -> Convention | None:
    """A few "2,4" among whole numbers prove nothing: they are as often lists."""
    marks = possible_marks(cells.numerals)
    commas = cell_count([group for group in cells.figures if not group.least.lstrip("-").isdigit()])
    rare = marks == {Convention.COMMA} and commas < _USUAL_SHARE * cell_count(cells.figures)
    lists = rare and all(re.fullmatch(r"-?[0-9]+(,[0-9]+)?", numeral.text) for numeral in cells.numerals)
    return marks.pop() if len(marks) == 1 and not lists and not _rests_on_slips(cells) else None


def _rests_on_slips(cells: Cells) -> bool:
    """One "12,34" among hundreds of "1,234" may have lost a digit, and would make them all a thousand times smaller."""
    doubtful = slips = 0
    for group in cells.figures:
        numerals = [numeral for text in group.texts if (numeral := read_numeral(text))]
        if any(len(numeral.readings) == 1 and not _SLIP.fullmatch(numeral.text) for numeral in numerals):
            return False
        doubtful += group.count * any(numeral.ambiguous for numeral in numerals)
        slips += group.count * any(len(numeral.readings) == 1 for numeral in numerals)
    return 0 < slips < _SLIP_SHARE * doubtful


def as_numbers(cells: Cells, context: Context) -> Decision | None:
    if not holds_quantities(cells, context.settings):
        return None
    marks = possible_marks(cells.numerals)
    if not marks:
        return mixed(cells, context, "decimal points and decimal commas")
    if number_format(cells.numerals, min(marks)) is None:
        return as_text(cells, context, "Its numbers have mixed units, or fit no type.")
    mark = next(iter(marks)) if len(marks) == 1 else None
    chosen = _chosen_mark(cells, context)
    own_topic = f"numbers_in_{cells.name}"
    if mark and not (proven_mark(cells) or chosen == mark or (mark is Convention.COMMA) == context.hints_decimal_comma):
        doubt = "decimals, or as thousands with a few typing errors" if _rests_on_slips(cells) else "decimals or lists"
        if context.answer(own_topic) != "numbers":
            return ask(cells, context, own_topic, doubt, [_reading(cells, "numbers", "They are decimals.", mark)])
    if _may_be_code_lists(cells) and not chosen and context.answer(own_topic) != "numbers":
        choice = _reading(cells, "numbers", "The commas separate thousands.", Convention.POINT)
        return ask(cells, context, own_topic, "numbers or lists of codes", [choice])
    if mark is None and any(numeral.ambiguous for numeral in cells.numerals):
        mark = chosen or (None if context.answer(_MARK) or context.group.doubts_mark else _likely_mark(cells, context))
        if mark is None:
            choices = [_reading(cells, name, _MEANINGS[name], mark) for name, mark in _MARKS.items()]
            return ask(cells, context, _MARK, "thousands or decimals", choices)
    number = number_format(cells.numerals, mark or Convention.POINT)
    format_ = converted(cells, FormatKind.NUMBER)
    return Decision(replace(format_, number=number, convention=mark, footnotes=footnotes_of(cells.numerals)))


def _chosen_mark(cells: Cells, context: Context) -> Convention | None:
    if cells.name in context.native_numbers:
        return Convention.POINT
    setting = context.settings.conventions(context.table, cells.name).decimal_mark
    return _MARKS.get(context.answer(_MARK) or "") or (Convention(setting) if setting else None)


def _reading(cells: Cells, name: str, meaning: str, mark: Convention) -> Choice:
    marked = {numeral.text: numeral for numeral in cells.numerals if re.search("[.,]", numeral.text)}
    examples = [f"{text} → {numeral.readings[mark].value.normalize():f}" for text, numeral in marked.items()]
    return Choice(name, meaning, tuple(examples[:EXAMPLES]))


def _may_be_code_lists(cells: Cells) -> bool:
    """Numbers of several sizes seldom all start with three digits, as 250,401 and 414,428,585 do."""
    texts = {numeral.text for numeral in cells.numerals}
    if len(texts) < _TELLING_WHOLE_NUMBERS or identifiers.names_measure(cells.name):
        return False
    return all(map(_CODE_LIST.fullmatch, texts)) and len(set(map(len, texts))) > 1


def _likely_mark(cells: Cells, context: Context) -> Convention | None:
    """For numbers that can all be read under either mark."""
    points, commas = (any(mark in numeral.text for numeral in cells.numerals) for mark in ".,")
    units = {numeral.unit for numeral in cells.numerals if numeral.ambiguous}
    if points != commas and units <= WHOLE_CURRENCIES:
        return Convention.COMMA if points else Convention.POINT
    if units <= THREE_DECIMAL_CURRENCIES:
        return None if commas else Convention.POINT
    if not commas and context.writes_decimal_comma and context.groups_with_points and _exceeds_degrees(cells):
        return None if _doubts_the_grouping(cells) else Convention.COMMA
    if points != commas and _looks_grouped(cells):
        if points:
            return Convention.COMMA if context.hints_decimal_comma and not _doubts_the_grouping(cells) else None
    elif context.writes_decimal_comma and not points:
        return Convention.COMMA
    return None if _doubts_the_point(cells, context) else Convention.POINT


def _exceeds_degrees(cells: Cells) -> bool:
    """Whether an ambiguous number, such as 193.205, is too large for a coordinate, which would keep its point."""
    doubtful = (numeral for numeral in cells.numerals if numeral.ambiguous)
    return any(numeral.readings[Convention.POINT].value > _MOST_DEGREES for numeral in doubtful)


def _looks_grouped(cells: Cells) -> bool:
    """Whether 950 stands beside 12.500, often enough to tell.

    Decimals would be padded to 950.000, or else some would be shorter, as 12.5 is.
    """
    whole, marked, hundreds = set[int](), 0, False
    for group in cells.figures:
        if re.search("[.,]", group.least):
            marked += group.count
        else:
            ends = {int("0" + re.sub("[^0-9]", "", text)) for text in group.texts}
            whole |= ends
            hundreds |= _WHOLE_SCALE < max(ends) < 1000 and min(ends) not in _STAND_INS
    return hundreds and len(whole) >= _TELLING_WHOLE_NUMBERS and marked >= _TELLING_CELLS


def _doubts_the_grouping(cells: Cells) -> bool:
    """Whether thousands are unlikely to be grouped: a number is written like 12000, or is a percentage."""
    return any(numeral.unit == PERCENT or re.search("[0-9]{4}", numeral.text) for numeral in cells.numerals)


def _doubts_the_point(cells: Cells, context: Context) -> bool:
    """$12.990 may be pesos or a price of fuel, and a plain 12.990 is in doubt where decimals would be odd."""
    doubtful = [numeral for numeral in cells.numerals if numeral.ambiguous]
    if context.hints_decimal_comma or any(numeral.unit == PERCENT and "," in numeral.text for numeral in doubtful):
        return True
    pointed = [numeral for numeral in doubtful if "." in numeral.text]
    if not pointed or context.writes_decimal_point:
        return False
    is_round = len(pointed) > 1 and all(re.search(r"\.[0-9]{2}0", numeral.text) for numeral in pointed)
    has_unit = any(numeral.unit not in ("", PERCENT) for numeral in pointed)
    return (
        has_unit or identifiers.names_whole_amount(cells.name) or (is_round and identifiers.names_measure(cells.name))
    )
