"""The top of a table: its titles, the rows of its header, and what stands between those and the first record."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise, takewhile
from statistics import median_high

from northstar_pipeline.loads.files.cells import (
    VALUES,
    YEAR,
    CellKind,
    cell_at,
    column_of,
    filled,
    has_values,
    is_prose,
    is_sentence,
    kind_of,
)
from northstar_pipeline.loads.files.comparison import Comparison
from northstar_pipeline.loads.files.fields import Row
from northstar_pipeline.loads.files.labels import (
    are_proper_names,
    count_measures,
    count_names,
    is_address,
    is_detail,
    is_import_ids,
    is_rule,
    is_tags,
    unit_columns,
)

SAMPLE_ROWS = 100
_MOST_TITLES = 60
_MOST_HEADER_ROWS = 6
_ANSWERS = frozenset({"yes", "no", "true", "false"})


@dataclass(frozen=True)
class Top:
    """The rows above the records. `header` may be empty. `is_doubtful` says that the first row reads either way."""

    titles: Sequence[Row]
    header: Sequence[Row]
    # Rules, units and descriptions of the columns, between the header and the records.
    subtitles: Sequence[Row] = ()
    is_doubtful: bool = False

    def __len__(self) -> int:
        return len(self.titles) + len(self.header) + len(self.subtitles)

    @property
    def names(self) -> list[str]:
        return _joined(self.header) if self.header else []


def find_top(rows: Sequence[Row]) -> Top:
    """Find the header. `rows` are the first of a file or of a further table, and none is blank."""
    index = find_start(rows)
    first = Comparison(rows[index], rows[index + 1 :])
    is_record, is_doubtful = _is_record(first)
    if is_record:
        return Top(rows[:index], (), is_doubtful=is_doubtful)
    return top_at(rows, index, is_doubtful=is_doubtful)


def top_at(rows: Sequence[Row], index: int, *, is_doubtful: bool = False, alone: bool = False) -> Top:
    """The top whose header has the row at `index`, `alone` or with those around it that name columns too."""
    start, end = index, index + 1
    described = _count_descriptions(rows[end:])
    if described and not alone and _names_dates(rows[index + described]):
        return top_at(rows, index + described, alone=True)
    while not (alone or described) and end - index < _MOST_HEADER_ROWS and _is_lower_row(rows[start:end], rows[end:]):
        end += 1
    while not alone and start and index - start < _MOST_HEADER_ROWS and _is_upper_row(rows[start - 1], rows[start:end]):
        start -= 1
    subtitles = rows[end : end + (described or _count_subtitles(rows[end:]))]
    return Top(rows[:start], rows[start:end], subtitles, is_doubtful)


def find_start(rows: Sequence[Row]) -> int:
    """The index of the table's first row. All before it are titles."""
    comments = sum(1 for _ in takewhile(is_comment, rows))
    widths = [len(filled(row)) for row in rows[: comments + _MOST_TITLES]]
    found = 0
    for index in range(max(comments - 5, 1), len(widths)):
        is_break = index == 1 or rows[index].follows_blank(rows[index - 1]) or is_comment(rows[index - 1])
        if is_break or widths[index] > max(widths[max(comments - 1, 0) : index], default=0) or widths[index - 1] == 1:
            if index == found + 1 and not rows[found].cells[0].strip() and _count_descriptions(rows[index:]) > 2:
                break
            if _holds_table(rows[max(found, min(comments, index)) : index], rows[index]):
                break
            if _follows_titles(rows[:index], Comparison(rows[index], rows[index + 1 :])):
                found = index
    return found


def is_comment(row: Row) -> bool:
    """Records can start with "#" too, but have no space after it, or none after each delimiter."""
    first = row.cells[0]
    is_tight = any(cell[:1].strip() for cell in row.cells[1:]) and not first.startswith("##")
    return first.startswith(("#", "//")) and not (is_tight and re.fullmatch(r"#\s?\S*", first))


def _holds_table(rows: Sequence[Row], following: Row) -> bool:
    """Whether the rows have records among them, and not only lines such as "Year, 2024"."""
    runs: list[list[Row]] = [[]]
    for index, row in enumerate(rows):
        if len(filled(row)) > 1 and not is_comment(row) and not is_sentence(row, following):
            if index and row.follows_blank(rows[index - 1]) and len(runs[-1]) > 1:
                runs.append([])
            runs[-1].append(row)
    return any(_is_table(run, run[-1] is rows[-1] and not following.follows_blank(run[-1])) for run in runs if run[1:])


def _is_table(run: Sequence[Row], is_joined: bool) -> bool:
    first, *others = run
    if sum(is_detail(row) or filled(row)[0].endswith((":", "：")) for row in run) * 2 > len(run):
        return False
    compared = Comparison(first, others)
    if max(len(filled(row)) for row in run) > 2:
        amounts = [cell for row in others for cell in filled(row) if not YEAR.fullmatch(cell)]
        has_amounts = CellKind.NUMBER in map(kind_of, amounts) and len(others) > (not compared.names)
        return has_amounts or len(run) > (_MOST_HEADER_ROWS if is_joined else 2)
    is_even = all(map(has_values, others)) and len({tuple(map(kind_of, row.cells)) for row in others}) == 1
    is_named = not any(character.isdigit() for character in filled(first)[1]) or kind_of(others[0].cells[0]) in VALUES
    return (is_even and is_named and len(others) > 1) or count_names(first) > 1 or len(run) > 15


def _follows_titles(above: Sequence[Row], header: Comparison) -> bool:
    """The more a row above resembles a header or a record, the more evidence it takes to set it aside."""
    row, body, width = header.row, header.body, len(filled(header.row))
    if body and median_high(len(other.cells) for other in body) * 2 <= len(row.cells):
        return False
    contrasts = len(header.names)
    if not contrasts and len(above[-1].cells) == 1 < len(row.cells) and is_sentence(row, above[-1]):
        # "Smith, John" under "Full name".
        return False
    is_double_spaced = len(body) > 1 and body[0].follows_blank(row) and body[1].follows_blank(body[0])
    spaced = row.follows_blank(above[-1]) and not is_double_spaced
    named = count_names(row) if not any(map(count_names, (*above, *body))) else 0
    if width == 1 < len(header.kinds) - header.kinds.count(CellKind.EMPTY) and not (
        contrasts and not row.cells[0].strip()
    ):
        return False

    def is_title(title: Row) -> bool:
        cells = filled(title)[: 1 if contrasts and is_sentence(title, row) else None]
        first = cells[0]
        if header.alike and not contrasts:
            return len(cells) == 1 and width > 2 and (spaced or is_prose(first) or len(above) > 1)
        if is_comment(title) and not is_comment(row) and (len(title.cells) != len(row.cells) or len(cells) == 1):
            return bool(contrasts or spaced or named or len(above) > 1 or len(cells) == 1)
        if len(cells) >= width:
            if width == 1:
                return bool(contrasts or named) and (
                    (spaced and is_prose(first)) or len(cells) == 1 < len(header.kinds)
                )
            is_caption = spaced or (contrasts and any(is_prose(cell) or kind_of(cell) in VALUES for cell in cells))
            # "Account, 12345" is a fact, but "Account, Amount" is a header.
            is_fact = first.endswith(":") or any(re.search(r"\d{4}", cell) for cell in cells[1:])
            return bool((named > 1 and is_caption) or (spaced and contrasts and (is_fact or len(above) > 2 == width)))
        if len(cells) == 1:
            return bool(contrasts or named or spaced or (width > 2 and body) or (is_prose(first) and title.cells[0]))
        shorter = len(title.cells) < len(row.cells)
        if len(cells) * 2 <= width:
            return bool(contrasts or named or spaced or (shorter and body))
        groups_columns = not title.cells[0].strip() and bool(contrasts or named)
        return first.endswith(":") or contrasts + spaced + (shorter or groups_columns) > 1

    return all(map(is_title, above))


def _is_record(first: Comparison) -> tuple[bool, bool]:
    """Whether the table's first row is data, so that it has no header, and whether that is in doubt."""
    row, body = first.row, first.body
    if not body or first.series or len(first.contrasts) * 2 > len(first.alike):
        return False, False
    texts = {column: cell.strip() for column, cell in enumerate(row.cells) if kind_of(cell) is CellKind.TEXT}
    if any(_is_like_those_below(cell, column_of(body, column)) for column, cell in texts.items()):
        return bool(first.alike) or not count_names(row), False
    others = [other for other in body if other.cells != row.cells]
    recurs = any(cell in column_of(others, column) for column, cell in texts.items())
    if count_names(row) * 2 > len(texts) and not any(map(count_names, body)) and first.alike[:1] != [0]:
        return False, False
    if not first.alike:
        if count_names(row):
            return False, False
        is_name = not first.contrasts and any(are_proper_names(c, column_of(body, i)) for i, c in texts.items())
        return recurs, recurs or is_name or _is_styled_alike(row, body)
    if recurs or first.alike[0] == 0 or len(first.alike) == 1:
        return True, False
    # Sizes, ages and codes name columns too, and come in order.
    numbers = [cell_at(row, column) for column in first.alike]
    rises = all(map(str.isdecimal, numbers)) and all(int(left) < int(right) for left, right in pairwise(numbers))
    is_corner = not cell_at(row, 0) and all(column_of(body, 0))
    return not (is_corner or first.contrasts), (rises and len(numbers) > 2) or bool(first.contrasts)


def _is_like_those_below(cell: str, below: list[str]) -> bool:
    """An address among addresses, a yes among noes, or a code of the shape of all others, as AB123 over CD456."""
    own, *others = map(_shape, (cell, *below))
    is_code = own.count("9") > 2 and len(others) > 2 and set(others) == {own}
    is_answer = cell.lower() in _ANSWERS and {text.lower() for text in below} <= _ANSWERS
    return is_code or is_answer or (is_address(cell) and any(map(is_address, below)))


def _shape(cell: str) -> str:
    return re.sub(r"[^\W\d]", "a", re.sub(r"\d", "9", cell))


def _is_styled_alike(row: Row, body: Sequence[Row]) -> bool:
    """A header's names share one use of capitals. Those of a record differ, each as its own column does."""
    cased = [i for i, cell in enumerate(row.cells) if cell.lower() != cell.upper()]
    styles = [{(c.isupper(), c[:1].isupper()) for c in column_of([row, *body], i)} for i in cased]
    if len(body) < 3 or any(len(own) > 1 for own in styles):
        return False
    # Over codes such as FR and DE, NY has their length and ISO does not.
    lengths = [(len(c.strip()), set(map(len, column_of(body, i)))) for i, c in enumerate(row.cells) if c.isupper()]
    fits = [own in below for own, below in lengths if len(below) == 1]
    used = set().union(*styles)
    return all(fits) and len(used) > 1 and (bool(fits) or (False, False) in used)


def _is_lower_row(header: Sequence[Row], below: Sequence[Row]) -> bool:
    """Whether the row under the header names columns too, as it does under merged cells."""
    if len(below) < 2:
        return False
    row, names = Comparison(below[0], below[1:]), _joined(header)
    cells = {column: cell.strip() for column, cell in enumerate(row.row.cells) if cell.strip()}
    if row.row.cells == header[-1].cells and len(cells) > 1:
        return True
    if sum(cell in ("Response", "Open-Ended Response") for cell in cells.values()) * 2 > len(cells) > 1:
        # As SurveyMonkey writes.
        return 0 not in cells and not any("Response" in other.cells for other in row.body)
    if not row.names or row.alike or _is_numbering(row.row, row.body):
        return False
    if cells.get(0) == cell_at(header[-1], 0):
        return True
    names += [""] * (len(row.kinds) - len(names))
    counts = Counter(name.strip() for name in names)
    is_unclear = [not name.strip() or counts[name.strip()] > 1 for name in names]
    if row.series and not YEAR.fullmatch(cells[row.series[0]]) and sum(is_unclear[column] for column in row.series) < 2:
        return False
    # A record may lack its first cell, have "pending" for an amount, and remarks in a column that nobody named.
    if any(is_unclear[column] for column in row.names):
        return len(row.names) > 1 or all(any(is_unclear[column : column + 2]) for column in cells)
    is_beside = (0 not in cells and all(column_of(row.body, 0))) or is_unclear[0]
    only_names = all(column in row.names or is_unclear[column] for column in cells if column < len(names))
    return is_beside and only_names and len(row.names) > 1 and not unit_columns(row.row) and not row.series


def _is_upper_row(row: Row, header: Sequence[Row]) -> bool:
    """Whether the row above the header names groups of columns that are still blank or alike."""
    cells, below = filled(row), header[0]
    if below.follows_blank(row) or any(cell.endswith(":") for cell in cells) or is_comment(row):
        return False
    if len(cells) < 2:
        is_shaped = not row.cells[0].strip() and len(header) > 1
    elif row.cells[0].strip() and not row.cells[1].strip():
        # Not a title with a page number far to its right.
        is_far = len(cells) == 2 and bool(row.cells[-1].strip())
        is_shaped = not is_far if below.cells[0].strip() else not cell_at(below, 1)
    else:
        is_shaped = not len(cells) == len(row.cells) == 2 and not (row.cells[0].strip() and is_sentence(row, below))
    return is_shaped and _count_names([row, *header]) > _count_names(header)


def _joined(rows: Sequence[Row]) -> list[str]:
    """Each column's names from the top down. A group's name holds up to the next one, or the end of its own group."""
    *upper, lowest = rows
    if not upper:
        return list(lowest.cells)
    names: list[str] = []
    groups = [""] * len(upper)
    width = max(len(row.cells) for row in rows)
    for column in range(width):
        above, own = column_of(upper, column), cell_at(lowest, column)
        if any(above) or not own:
            level = next((level for level, name in enumerate(above) if name), 0)
            groups[level:] = above[level:]
        names.append(" ".join(dict.fromkeys(filter(None, [*groups, own]))))
    return names


def _count_names(rows: Sequence[Row]) -> int:
    return len({name.strip() for name in _joined(rows)} - {""})


def _count_descriptions(rows: Sequence[Row]) -> int:
    """Rows such as "Unit" and "Series ID" above a time series: a word where the dates stand, and few numbers."""
    described = list(takewhile(lambda row: not _is_dated(row), rows[:20]))
    series = rows[len(described) : len(described) + 3]
    if len({cell_at(row, 0) for row in described} - {""}) < 2 or len(series) < 2 or not all(map(_is_dated, series)):
        return 0
    # A table of text could stand above the series, which then has a header of its own.
    breaks = [index for index in range(1, len(described)) if described[index].follows_blank(described[index - 1])]
    is_parted = breaks and sum(len(filled(row)) > 1 for row in described[breaks[-1] :]) < 3
    if is_parted or (len(described) > 2 and _names_dates(described[-1])):
        return 0
    numbers = [CellKind.NUMBER in map(kind_of, row.cells) for row in described]
    has_figures = any(CellKind.NUMBER in map(kind_of, row.cells[1:]) for row in series)
    return len(described) if has_figures and sum(numbers) * 2 < len(numbers) and not numbers[-1] else 0


def _is_dated(row: Row) -> bool:
    return kind_of(row.cells[0]) is CellKind.DATE or bool(YEAR.fullmatch(cell_at(row, 0)))


def _names_dates(row: Row) -> bool:
    return cell_at(row, 0).lower() in ("date", "day", "month", "year", "period", "time", "datum", "fecha")


def _is_numbering(row: Row, body: Sequence[Row]) -> bool:
    """The columns' own numbers, as in "A, 1, 2, 3" or "(1), (2), (3)", under a column of names."""
    cells, labels = filled(row), column_of(body, 0)
    is_lettered = cells[0] in ("A", "a", "А") and all(len(label) != 1 for label in labels)
    numbers = [cell.strip("()[]-") for cell in cells[is_lettered:]]
    counts_up = numbers == [str(number + 1) for number in range(len(numbers))]
    has_names = all(kind_of(label) is not CellKind.NUMBER or YEAR.fullmatch(label) for label in labels)
    has_figures = any(len(cell) > 2 for other in body for cell in other.cells[1:])
    return counts_up and has_names and has_figures and len(numbers) > (2 if numbers != cells else 3)


def _count_subtitles(rows: Sequence[Row]) -> int:
    if count := next((count for count, row in enumerate(rows[:2], 1) if is_import_ids(row)), 0):
        return count
    if len(rows) < 2:
        return sum(map(is_rule, rows))
    row = rows[0]
    if is_rule(row) or (is_tags(row) and not any(cell.startswith("#") for cell in rows[1].cells)):
        return 1
    compared = Comparison(row, rows[1:])
    units = unit_columns(row)
    # One unit for all the columns, such as "2015=100".
    is_shared = len(filled(row)) == 1 < len(compared.kinds) - 1 and compared.contrasts[:1] > [0]
    is_subtitle = (units and set(units) <= set(compared.contrasts)) or _is_numbering(row, compared.body)
    is_alone = is_shared and sum(not cell_at(other, 0) for other in rows) == 1
    return 1 + _count_subtitles(rows[1:]) if is_subtitle or is_alone or _names_again(compared) else 0


def _names_again(second: Comparison) -> bool:
    """A second header, in other words or another language. A record may have "absent, excused" for its amounts."""
    row, body = second.row, second.body
    names = [cell_at(row, column) for column in second.names]
    is_whole = second.names == [column for column, kind in enumerate(second.kinds) if kind in VALUES]
    recurs = any(cell.strip() and cell.strip() in column_of(body, column) for column, cell in enumerate(row.cells))
    if not names or not is_whole or recurs or len(set(names)) < len(names) or len(body) < 2:
        return False
    codes = set(map(_shape, column_of(body, 0)))
    lacks_code = len(codes) == 1 and min(codes).count("9") > 2 and not re.search(r"\d", row.cells[0])
    is_plain = (lacks_code and len(names) > 1) or (len(names) > 3 and not "".join(names).islower())
    return is_plain or count_names(row) + count_measures(row) + lacks_code + bool(unit_columns(body[0])) > 1
