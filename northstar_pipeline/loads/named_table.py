"""A reading under its raw column names."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest

from northstar_pipeline.loads.reading import Reading, slot
from northstar_pipeline.model.errors import SourceError
from northstar_pipeline.model.loads import ForeignKey, LoadState, SourceColumn
from northstar_pipeline.model.naming import column_names, normalize_name
from northstar_pipeline.model.sqltext import quote_name


@dataclass(frozen=True)
class NamedTable:
    """A reading with its raw names. `title` is what messages call the source table, and `sql` selects its rows."""

    title: str
    reading: Reading
    columns: tuple[SourceColumn, ...]
    sql: str

    @classmethod
    def of(cls, title: str, reading: Reading, earlier: LoadState | None) -> "NamedTable":
        pairs = [(column.source_name, column.name) for column in earlier.columns] if earlier else []
        facts = zip_longest(column_names(reading.headers, pairs), reading.headers, reading.declared_types)
        columns = tuple(SourceColumn(*fact) for fact in facts)
        renamed = [f"reading.{slot(index)} AS {quote_name(column.name)}" for index, column in enumerate(columns)]
        sql = f"SELECT {', '.join([*renamed, *reading.bookkeeping]) or 'NULL'} FROM ({reading.sql}) AS reading"
        return cls(title, replace(reading, notes=reading.notes + _changed_signs(pairs, columns)), columns, sql)

    @property
    def selected(self) -> list[str]:
        """The quoted names of the columns that `sql` selects."""
        return [*(quote_name(column.name) for column in self.columns), *self.reading.bookkeeping]

    @property
    def primary_key(self) -> tuple[str, ...]:
        return self._raw_names(self.reading.primary_key)

    def column(self, setting: str, wanted: str) -> SourceColumn:
        """The column that a setting names, by its name in the source or in raw."""
        matches = [column for column in self.columns if column.source_name == wanted]
        matches += [column for column in self.columns if column.name == normalize_name(wanted)]
        if not matches:
            raise self.no_column(setting, wanted)
        return matches[0]

    def no_column(self, setting: str, wanted: str) -> SourceError:
        return SourceError(
            f"{self.title} has no column {wanted!r}, which `{setting}` names, or it is excluded. Correct the setting, "
            "or give this table its own."
        )

    def described(self, state: LoadState) -> LoadState:
        """`state` with what the reading found."""
        reading = self.reading
        return replace(
            state,
            columns=self.columns,
            primary_key=self.primary_key,
            foreign_keys=tuple(
                ForeignKey(self._raw_names(key.columns), key.parent, tuple(map(normalize_name, key.parent_columns)))
                for key in reading.foreign_keys
            ),
            set_aside=reading.set_aside,
            aside_rows=reading.aside_rows,
            stacked=reading.stacked,
            nesting=reading.nesting,
            notes=reading.notes,
            warnings=reading.warnings,
            questions=reading.questions,
            hints_decimal_comma=reading.hints_decimal_comma,
            sheet=reading.sheet,
            sheets=reading.sheets,
        )

    def _raw_names(self, names: tuple[str, ...]) -> tuple[str, ...]:
        raw = {column.source_name: column.name for column in self.columns}
        return tuple(raw.get(name) or normalize_name(name) for name in names)


def _changed_signs(earlier: Sequence[tuple[str, str]], columns: Sequence[SourceColumn]) -> tuple[str, ...]:
    """Warn of a header whose unit changed. `Price $` and `Price €` give one name, so nothing else would show it."""
    headers = {name: header for header, name in earlier}
    return tuple(
        f"The column {column.name} is now headed {column.source_name!r}, not {before!r}. Check its unit."
        for column in columns
        if (before := headers.get(column.name)) and unit_signs(before) != unit_signs(column.source_name)
    )


def unit_signs(header: str) -> set[str]:
    return {character for character in header if character in "%‰" or unicodedata.category(character) == "Sc"}
