"""A column, with the SQL that reads it safely on its engine."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, time
from decimal import Decimal

from northstar_pipeline.model.sqltext import quote_name
from northstar_pipeline.model.tables import Column
from northstar_pipeline.model.type_names import TypeKind, kind_of, split_type
from northstar_pipeline.model.wording import shortened
from northstar_pipeline.profiling.spellings import SPELLINGS, Spelling

_LONGEST_SHOWN = 80


@dataclass(frozen=True)
class Field:
    name: str
    type: str
    dialect: str

    @property
    def kind(self) -> TypeKind:
        return kind_of(self.type)

    @property
    def spelling(self) -> Spelling:
        return SPELLINGS[self.dialect]

    @property
    def sql(self) -> str:
        return quote_name(self.name, self.dialect)

    @property
    def exact(self) -> str:
        """For grouping and counting: two values are equal only when they are the same."""
        if self.kind is TypeKind.TEXT:
            return self.spelling.exact_text.format(self.sql)
        return self.spelling.comparable_other.format(self.sql) if self.kind is TypeKind.OTHER else self.sql

    @property
    def lowered(self) -> str:
        return self.spelling.exact_text.format(self.spelling.lower.format(self.sql))

    @property
    def text(self) -> str:
        """For showing a value that Python's own types may be unable to hold."""
        return self.spelling.as_text.format(self.exact)

    @property
    def ordered(self) -> str | None:
        """For `min` and `max`: NaN, infinities and zero dates are NULL. None when the values have no useful order."""
        if self.kind in (TypeKind.OTHER, TypeKind.BOOLEAN):
            return None
        if self.kind in (TypeKind.UUID, TypeKind.TIME):
            return self.text
        finite = self._finite()
        return f"CASE WHEN {finite.format(self.sql)} THEN {self.sql} END" if finite else self.exact

    def _finite(self) -> str | None:
        if self.kind is TypeKind.FLOAT:
            return self.spelling.finite_float
        if self.kind.is_moment:
            return self.spelling.finite_moment
        return self.spelling.finite_decimal if split_type(self.type)[0] == "numeric" else None


def fields_of(columns: Sequence[Column], dialect: str) -> list[Field]:
    return [Field(column.name, column.type, dialect) for column in columns if not column.is_bookkeeping]


def shown(value: object) -> str:
    """A value as people read it, cut to a length that suits a label."""
    if value is None:
        return "NULL"
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, bytes):
        value = value.decode(errors="backslashreplace")
    text = f"{value:f}" if isinstance(value, Decimal) else str(value)
    return shortened(text, _LONGEST_SHOWN)
