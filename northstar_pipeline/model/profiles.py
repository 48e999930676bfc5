"""What profiling learns about tables. None of it changes data."""

from dataclasses import dataclass
from enum import StrEnum

from northstar_pipeline.model.remedies import MessageText


class FindingKind(StrEnum):
    OUTLIERS = "outliers"
    CASE_VARIANTS = "case_variants"
    DUPLICATES = "duplicates"
    CANDIDATE_KEY = "candidate_key"
    RELATIONSHIP = "relationship"
    AMBIGUOUS_FORMAT = "ambiguous_format"


@dataclass(frozen=True)
class Finding:
    """Something noticed in a table. `message` never holds a cell's value; `examples` do."""

    kind: FindingKind
    columns: tuple[str, ...]
    message: MessageText
    examples: tuple[str, ...] = ()


@dataclass(frozen=True)
class ColumnProfile:
    """One column's figures. `distinct` may be an estimate; `unique` is exact."""

    name: str
    type: str
    nulls: int
    distinct: int
    unique: bool = False
    minimum: str | None = None
    maximum: str | None = None


@dataclass(frozen=True)
class Profile:
    """A table's figures. `changed_since` counts the rows that came or went since its distinct counts and findings."""

    rows: int
    columns: tuple[ColumnProfile, ...]
    keys: tuple[tuple[str, ...], ...] = ()
    findings: tuple[Finding, ...] = ()
    changed_since: int = 0


@dataclass(frozen=True)
class Bar:
    """One bar of a column's distribution: a frequent value, or a range of numbers or dates."""

    label: str
    count: int


@dataclass(frozen=True)
class Link:
    """A join between two tables, which are given by dataset id."""

    table: int
    columns: tuple[str, ...]
    parent: int
    parent_columns: tuple[str, ...]


@dataclass(frozen=True)
class Relationship:
    """A link that the data bears out. `orphans` counts the rows whose key is filled and matches no parent.

    `stamps` are those of the table and the parent in which they were counted.
    """

    link: Link
    orphans: int
    orphan_percent: float
    declared: bool = False
    stamps: tuple[str, str] | None = None
