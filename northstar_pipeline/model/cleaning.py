"""Cleaning queries, and what they did to the data."""

from dataclasses import dataclass, field
from enum import IntEnum, StrEnum

from northstar_pipeline.model.names import Ref
from northstar_pipeline.model.tables import Column

# By an aggregate's SQL, and then by a file's path and whether its form suggests decimal commas.
FileCounts = dict[str, dict[tuple[str, bool], int]]


@dataclass(frozen=True)
class RawTable:
    """The table that a cleaning query reads. `keys` are the columns of its declared primary and foreign keys.

    `native_numbers` are text columns whose source held numbers, so that their points are decimal points for certain.
    `wall_clocks` are timestamps that had no zone in the source, and `excluded` are the columns that the settings keep
    out. `unpacked` has the JSON column that each added column comes from. With a `condition`, only those rows are
    meant.
    """

    ref: Ref
    columns: tuple[Column, ...]
    rows: int
    keys: frozenset[str] = frozenset()
    hints_decimal_comma: bool = False
    native_numbers: frozenset[str] = frozenset()
    wall_clocks: frozenset[str] = frozenset()
    excluded: frozenset[str] = frozenset()
    unpacked: dict[str, str] = field(default_factory=dict)
    condition: str = ""
    # What has been counted in each file of a set so far, which `count_by_file` fills in.
    file_counts: FileCounts = field(default_factory=dict, compare=False)

    @property
    def relation(self) -> str:
        return f"(SELECT * FROM {self.ref.sql()} WHERE {self.condition})" if self.condition else self.ref.sql()


class FormatKind(StrEnum):
    """What the rules make of a column. They leave `CLEAN` ones as they are. An `EMPTY` one has no real value."""

    EMPTY = "empty"
    CLEAN = "clean"
    TEXT = "text"
    NUMBER = "number"
    DATE = "date"
    BOOLEAN = "boolean"
    WALL_CLOCK = "wall_clock"


class Padding(IntEnum):
    """What surrounds a column's values. Each level includes the one before it."""

    NONE = 0
    SPACES = 1
    TABS_AND_LINE_ENDS = 2


class Convention(StrEnum):
    """The choice that gives `1,234` or `03/04/05` one meaning."""

    POINT = "."
    COMMA = ","
    DAY_FIRST = "day_first"
    MONTH_FIRST = "month_first"
    YEAR_FIRST = "year_first"


class Trait(StrEnum):
    """Something that a column's numbers are written with, beyond digits, a leading minus and a decimal mark."""

    BARE_FRACTION = "bare_fraction"
    BARE_ZERO = "bare_zero"
    BRACKETS = "brackets"
    EXPONENT = "exponent"
    LAKHS = "lakhs"
    LONG_MINUS = "long_minus"
    PLUS = "plus"
    SPACED = "spaced"
    TRAILING_MINUS = "trailing_minus"
    TRIANGLE = "triangle"
    UNIT_AFTER = "unit_after"
    UNIT_BEFORE = "unit_before"


class Footnote(StrEnum):
    """A kind of mark after a value, as in `12*`, `12¹`, `12 [note 1]`, `12 (a)`, `12 p` and `12.5r`."""

    SYMBOL = "symbol"
    SUPERSCRIPT = "superscript"
    BRACKETS = "brackets"
    PARENTHESES = "parentheses"
    FLAG = "flag"
    LETTER = "letter"


@dataclass(frozen=True)
class NumberFormat:
    """How numbers are written. `separators` stand between thousands. `unit` is a currency, a measure or `%`.

    `factors` are the endings that multiply a number, such as K by 1000 and DR by -1.
    """

    type: str
    separators: str = ""
    unit: str = ""
    traits: tuple[Trait, ...] = ()
    factors: tuple[tuple[str, int], ...] = ()


@dataclass(frozen=True)
class DateFormat:
    """How dates are written, in strptime's `layouts`. `months` holds the stems of names that it does not know.

    With `serials`, five digits are a spreadsheet's count of days. With `buddhist`, 2567 is the year 2024.
    """

    layouts: tuple[str, ...]
    months: tuple[str, ...] = ()
    serials: bool = False
    buddhist: bool = False


@dataclass(frozen=True)
class ColumnFormat:
    """How a column's values were written when its expression was accepted. The rules' expression follows from it.

    `markers` are the spellings of "no data" that it held, and `words` are pairs of a yes and a no. `units` are those
    that a person's or a model's expression took numbers out of, and None until an audit has seen them. In a set of
    files, `by_files` has a condition and a format for each group of files that is read in a way of its own.
    """

    kind: FormatKind
    padding: Padding = Padding.NONE
    markers: tuple[str, ...] = ()
    convention: Convention | None = None
    number: NumberFormat | None = None
    date: DateFormat | None = None
    words: tuple[tuple[str, str], ...] = ()
    ambiguous: bool = False
    units: tuple[str, ...] | None = None
    footnotes: tuple[Footnote, ...] = ()
    full_width: bool = False
    by_files: "tuple[tuple[str, ColumnFormat], ...]" = ()

    @property
    def conventions(self) -> set[Convention]:
        return {part.convention for part in (self, *dict(self.by_files).values()) if part.convention}


@dataclass(frozen=True)
class Cleaning:
    """A cleaning query with all that its checks need again on each refresh. Dictionaries are keyed by raw column.

    `answers` has the choice that a person made for each question, by the question's id. `renames` has the
    names under which the query gives raw columns, where they differ.
    """

    sql: str
    reasons: dict[str, str] = field(default_factory=dict)
    waivers: tuple[str, ...] = ()
    input_types: dict[str, str] = field(default_factory=dict)
    formats: dict[str, ColumnFormat] = field(default_factory=dict)
    answers: dict[str, str] = field(default_factory=dict)
    renames: dict[str, str] = field(default_factory=dict)

    def output_name(self, column: str) -> str:
        return self.renames.get(column, column)

    def waives(self, column: str) -> bool:
        """Whether a column's checks are waived, under either name if it was renamed."""
        return column in self.waivers or self.output_name(column) in self.waivers


@dataclass(frozen=True)
class ColumnCleaning:
    """What cleaning did to one column, measured on all rows. Only the two kinds of examples hold cells' values.

    `usual_loss` is how many values it lost before an alert about them was opened. `no_data` counts the cells, such as
    "n/a", that became NULL and are no loss.
    """

    column: str
    what: str
    why: str
    changed: int
    lost: int
    examples: tuple[tuple[str | None, str | None], ...] = ()
    lost_examples: tuple[str, ...] = ()
    usual_loss: int = 0
    no_data: int = 0
