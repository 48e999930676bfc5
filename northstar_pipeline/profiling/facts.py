"""A profiled table, and which of its columns other tables could refer to."""

from dataclasses import dataclass
from functools import cached_property

from northstar_pipeline.model.profiles import ColumnProfile, Profile
from northstar_pipeline.model.sqltext import quote_name
from northstar_pipeline.model.type_names import TypeKind, kind_of
from northstar_pipeline.profiling import vocabulary
from northstar_pipeline.profiling.entities import Ownership, TableName
from northstar_pipeline.profiling.key_index import ParentKey
from northstar_pipeline.profiling.words import read_name

# An export with a few repeated rows still has a key. The margin also covers estimated distinct counts.
_NEARLY_UNIQUE = 0.8


@dataclass(frozen=True)
class TableFacts:
    id: int
    name: str
    profile: Profile

    @cached_property
    def columns(self) -> dict[str, ColumnProfile]:
        return {column.name: column for column in self.profile.columns}

    @cached_property
    def named(self) -> TableName:
        return TableName(self.id, self.name, list(self.columns))

    @property
    def sql(self) -> str:
        return f"processed.{quote_name(self.name)}"

    def filled(self, column: str) -> int:
        return self.profile.rows - self.columns[column].nulls

    def kind(self, column: str) -> TypeKind:
        return kind_of(self.columns[column].type)

    def bounds(self, column: str) -> tuple[int, int] | None:
        """The smallest and largest value of an integer column."""
        found = self.columns[column]
        if self.kind(column) is not TypeKind.INTEGER or found.minimum is None or found.maximum is None:
            return None
        return int(found.minimum), int(found.maximum)

    def is_unique(self, columns: tuple[str, ...]) -> bool:
        """Whether a join on these columns finds at most one row."""
        keys = self.profile.keys
        return any(self.columns[name].unique for name in columns) or any(set(key) <= set(columns) for key in keys)

    @cached_property
    def parent_keys(self) -> list[ParentKey]:
        names = [name for name in self.columns if self._may_be_key(name)]
        eligible = [name for name in names if self._may_be_primary(name)]
        primary = max(eligible, key=self._claim, default=None)
        numbered = primary is not None and not read_name(primary).subject
        natural = {name for name in eligible if numbered and name != primary}
        return [ParentKey(self.named, name, name == primary, name in natural) for name in names]

    def _may_be_key(self, column: str) -> bool:
        found, kind, name = self.columns[column], self.kind(column), self.named.read(column)
        if kind in (TypeKind.BOOLEAN, TypeKind.OTHER, TypeKind.TIME) or name.is_measure or not self.filled(column):
            return False
        if (kind.is_fraction and not name.is_identifier) or found.nulls > max(1, self.profile.rows // 2):
            return False
        nearly = found.distinct >= _NEARLY_UNIQUE * self.filled(column) and name.is_identifier
        return found.unique or (nearly and self.named.ownership(column) >= Ownership.LIKELY)

    def _may_be_primary(self, column: str) -> bool:
        name = self.named.read(column)
        comes_first = column == self.profile.columns[0].name and not name.mentions(vocabulary.PROSE)
        owned = self.named.ownership(column) >= Ownership.LIKELY
        return comes_first or owned or (name.is_identifier and (column,) in self.profile.keys)

    def _claim(self, column: str) -> tuple[bool, ...]:
        name = self.named.read(column)
        comes_first = column == self.profile.columns[0].name
        owned = self.named.ownership(column) >= Ownership.LIKELY
        # A number that identifies by nature outranks a first column that is only a name.
        registered = name.is_identifier and self.kind(column).is_number
        return (name.is_identifier and owned, comes_first and name.is_identifier, owned, registered)
