"""Keys by the names that other tables would call them, so that finding a parent never compares all pairs."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Generic, TypeVar

from northstar_pipeline.profiling import vocabulary
from northstar_pipeline.profiling.entities import Ownership, TableName
from northstar_pipeline.profiling.words import ColumnName, initials, resembles, stem, stems

# When more tables than this answer to one name, the name singles none of them out.
_CROWD = 6
_MOST_SPELLINGS = 40

Item = TypeVar("Item")


class LabelIndex(Generic[Item]):
    """Items by label. A label with many items yields only those whose table shares a rare word with the asking one."""

    def __init__(self) -> None:
        self._items: defaultdict[tuple[Hashable, str | None], list[Item]] = defaultdict(list)

    def add(self, label: Hashable, table: TableName, item: Item) -> None:
        for word in (None, *dict.fromkeys(table.words)):
            self._items[label, word].append(item)

    def near(self, label: Hashable, table: TableName) -> list[Item]:
        items = self._items.get((label, None), [])
        if len(items) <= _CROWD:
            return items
        related = (self._items.get((label, word), []) for word in dict.fromkeys(table.words))
        return [item for group in related if len(group) <= _CROWD for item in group]


@dataclass(frozen=True, eq=False)
class ParentKey:
    """A column that others may refer to. The primary one is what the table's bare name stands for.

    A `natural` one identifies the rows too, beside a primary key that only numbers them.
    """

    table: TableName
    column: str
    primary: bool
    natural: bool = False

    @cached_property
    def name(self) -> ColumnName:
        return self.table.read(self.column)

    @cached_property
    def ownership(self) -> Ownership:
        return self.table.ownership(self.column)

    def aliases(self) -> dict[str, Ownership]:
        found = dict.fromkeys(stems(self.name.subject), self.ownership)
        for entity, ownership in self.table.entities.items():
            if self.primary or self.ownership >= Ownership.LIKELY:
                found[entity] = max(ownership, found.get(entity, Ownership.NONE))
            # `country_iso3` for countries.iso3.
            if self.name.subject and self.ownership is Ownership.NONE:
                found.setdefault(stem(entity + "".join(self.name.subject)), ownership)
        if self.primary:
            return dict.fromkeys(self.table.clipped_names, Ownership.LIKELY) | found
        return found


class KeyIndex:
    def __init__(self, keys: Iterable[ParentKey]) -> None:
        self._by_label: LabelIndex[ParentKey] = LabelIndex()
        self._aliases: set[str] = set()
        self._spellings: defaultdict[str, dict[str, None]] = defaultdict(dict)
        self._primaries: dict[int, ParentKey] = {}
        self._namesakes: dict[int, list[ParentKey]] = {}
        for key in keys:
            self._add(key)

    def named(self, alias: str, asking: TableName) -> Iterator[tuple[ParentKey, Ownership]]:
        if alias in self._aliases:
            for ownership in Ownership:
                yield from ((key, ownership) for key in self._by_label.near((alias, ownership), asking))

    def other_spellings(self, alias: str) -> list[str]:
        known = self._spellings.get(initials(alias), {})
        similar = [other for other in known if other != alias and resembles(alias, other)]
        synonyms = [stem(word) for group in vocabulary.SYNONYMS if alias in map(stem, group) for word in sorted(group)]
        return [*similar, *(word for word in synonyms if word != alias)]

    def namesakes(self, table: TableName) -> list[ParentKey]:
        """The keys of the tables that this one is named after, as `employeepayhistory` is after `employee`."""
        if table.id not in self._namesakes:
            name = "".join(table.telling_words)
            parts = {stem(part) for cut in range(4, len(name) - 2) for part in (name[:cut], name[-cut:])}
            keys = (key for part in sorted(parts) for key in self._by_label.near((part, Ownership.FULL), table))
            self._namesakes[table.id] = [key for key in keys if key.primary and key.table is not table]
        return self._namesakes[table.id]

    def primary_of(self, table: TableName) -> ParentKey | None:
        return self._primaries.get(table.id)

    def _add(self, key: ParentKey) -> None:
        if key.primary:
            self._primaries[key.table.id] = key
        for alias, ownership in key.aliases().items():
            self._aliases.add(alias)
            self._by_label.add((alias, ownership), key.table, key)
            spellings = self._spellings[initials(alias)]
            if ownership >= Ownership.LIKELY and alias.isalpha() and len(spellings) < _MOST_SPELLINGS:
                spellings[alias] = None
