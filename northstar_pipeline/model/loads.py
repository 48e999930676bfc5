"""What is known of a source's tables, and of the last load of each."""

import re
from dataclasses import dataclass

from northstar_pipeline.model.nesting import Nesting
from northstar_pipeline.model.questions import Question
from northstar_pipeline.model.remedies import MessageText

# In a set of files: the path of each row's file.
FILE_COLUMN = "_ns_file"
# Only in a set whose files differ in it: whether the form of the row's file suggests decimal commas.
DECIMAL_COMMA_COLUMN = "_ns_decimal_comma"

# As PostgreSQL, MySQL and Arrow name a timestamp that has no zone.
_WALL_CLOCK = re.compile(r"timestamp(\(\d\))? without time zone|datetime(\(\d\))?|timestamp\[\w+\]")


@dataclass(frozen=True)
class SourceTable:
    """A table that a source offers. `key` finds it again in the source, and `name` is its name in raw."""

    key: str
    name: str


@dataclass(frozen=True)
class Listing:
    tables: tuple[SourceTable, ...]
    passed_over: tuple[str, ...] = ()


@dataclass(frozen=True)
class SourceColumn:
    """A raw column, with the name and the declared type that it has in the source."""

    name: str
    source_name: str
    declared_type: str | None = None

    @property
    def is_wall_clock(self) -> bool:
        """Whether the source's timestamps have no zone. Raw then holds them as if they were in UTC."""
        return all(_WALL_CLOCK.fullmatch(kind) for kind in (self.declared_type or "").split(" or "))


@dataclass(frozen=True)
class AsideRow:
    """A row of a file that is no record, kept whole. `role` is title, header, total or note."""

    line: int
    role: str
    evidence: str
    cells: tuple[str, ...]


@dataclass(frozen=True)
class ForeignKey:
    """A declared key. Columns have their raw names; `parent` is the `SourceTable.key` of a table of the same source."""

    columns: tuple[str, ...]
    parent: str
    parent_columns: tuple[str, ...]


@dataclass(frozen=True)
class FileMark:
    """A file as it was when it was read. While its size and times stay the same, its bytes are not read again."""

    path: str
    size: int
    modified_ns: int
    changed_ns: int
    digest: str


@dataclass(frozen=True)
class FilePart:
    """A file whose rows the table holds, and what reading it found."""

    path: str
    size: int
    digest: str
    modified_ns: int = 0
    # It is delimited text whose last line has a line end.
    ends_line: bool = False
    # Every line after the first is a record, so bytes that are added to it can be read alone.
    is_regular: bool = False
    has_rows: bool = True
    hints_decimal_comma: bool = False
    set_aside: tuple[str, ...] = ()
    aside_rows: tuple[AsideRow, ...] = ()
    notes: tuple[MessageText, ...] = ()
    warnings: tuple[MessageText, ...] = ()
    questions: tuple[Question, ...] = ()


@dataclass(frozen=True)
class Checksums:
    """A database table's row count and checksum for each range of `column`, as the database computed them.

    A range is `width` values or seconds wide, and is named by its first. Rows with no value are under "".
    """

    column: str | None
    width: int
    ranges: dict[str, tuple[int, str]]


@dataclass(frozen=True)
class Cursor:
    """The source's cursor column, and its highest value in the table as text."""

    column: str
    value: str | None
    # False while a table that was once only appended to holds rows that following its source would remove.
    follows: bool = False
    # The highest cursor value, and the highest key, of the rows that stay although the source purged them.
    purged_value: str | None = None
    purged_key: int | None = None
    # If the file ended without a line end, its last row may have been cut off. This is a digest of that row.
    open_row: str | None = None
    # The raw columns by which that row is known again.
    identity: tuple[str, ...] = ()


@dataclass(frozen=True)
class LoadState:
    """Published with the data, in the snapshot's summary, so that it survives a crash. Holds no secret."""

    digest: str
    columns: tuple[SourceColumn, ...] = ()
    primary_key: tuple[str, ...] = ()
    foreign_keys: tuple[ForeignKey, ...] = ()
    # One sentence for each group of lines that was not loaded: titles, blanks and footers.
    set_aside: tuple[str, ...] = ()
    aside_rows: tuple[AsideRow, ...] = ()
    # The positions, from 1, of the further tables in the same file or sheet.
    stacked: tuple[int, ...] = ()
    nesting: Nesting | None = None
    # The file's form, such as semicolons between fields, suggests that it writes decimals with commas.
    hints_decimal_comma: bool = False
    # Doubts about what was loaded, such as an assumed encoding or rows that were short of fields.
    notes: tuple[MessageText, ...] = ()
    # The raw column whose month partitions the table.
    partition_column: str | None = None
    cursor: Cursor | None = None
    files: tuple[FileMark, ...] = ()
    # The sheet that was loaded, and all filled sheets of its workbook.
    sheet: str | None = None
    sheets: tuple[str, ...] = ()
    # Each is posted as an alert for as long as it holds, such as rows that miss the file's own total.
    warnings: tuple[MessageText, ...] = ()
    questions: tuple[Question, ...] = ()
    # The load overwrote or deleted rows of a table with a cursor, so only the publication before it has them.
    replaces_rows: bool = False
    # What the rows were read from, and with which settings. After a rollback, `digest` and `files` are newer.
    parts: tuple[FilePart, ...] = ()
    checksums: Checksums | None = None
    settings_digest: str = ""
    # Raw columns that the table had until `exclude_columns` named them.
    excluded: tuple[str, ...] = ()
