"""The links that are worth checking on the data, chosen from names and profiles alone."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

from northstar_pipeline.model.profiles import Link
from northstar_pipeline.model.type_names import TypeKind
from northstar_pipeline.profiling import vocabulary
from northstar_pipeline.profiling.entities import Ownership
from northstar_pipeline.profiling.facts import TableFacts
from northstar_pipeline.profiling.key_index import KeyIndex, LabelIndex, ParentKey
from northstar_pipeline.profiling.name_matches import Match, MatchReason, name_matches
from northstar_pipeline.profiling.words import stem

# The weaker the names' evidence, the more of the rows must find a parent.
_SURE, _PROBABLE, _DOUBTFUL = 0.5, 0.85, 0.95
_FEWEST_TELLING_VALUES = 3
_SMALLEST_TELLING_INTEGER = 100


@dataclass(frozen=True)
class LinkCandidate:
    link: Link
    strength: tuple[int, ...]
    share_needed: float

    @property
    def values_to_excuse_one(self) -> int:
        """How many distinct values a column needs for a single stray one to count for nothing."""
        return 10 if self.share_needed >= _DOUBTFUL else 3


class CandidateFinder:
    def __init__(self, tables: Sequence[TableFacts]) -> None:
        self._tables = {table.id: table for table in tables}
        self._index = KeyIndex(key for table in tables for key in table.parent_keys)
        self._shapes: LabelIndex[ParentKey] = LabelIndex()
        self._pairs: LabelIndex[tuple[TableFacts, tuple[str, ...]]] = LabelIndex()
        self._paired: set[tuple[str, bool]] = set()
        for table in tables:
            self._add(table)

    def choices(self, table: TableFacts) -> Iterator[list[LinkCandidate]]:
        """For each column or pair of columns that may be a reference, its possible parents, best first."""
        singles = [found for column in table.columns if (found := self._for_column(table, column))]
        referred = {choice[0].link.parent for choice in singles if self._is_to_primary(choice[0].link)}
        for choice in singles:
            link = choice[0].link
            # Beside `product_id`, a `product_name` is a copy of the parent's column, not a second reference.
            if link.parent not in referred or self._is_to_primary(link) or table.named.read(link.columns[0]).marker:
                yield choice
        yield from self._for_pairs(table)

    def _is_to_primary(self, link: Link) -> bool:
        primary = self._index.primary_of(self._tables[link.parent].named)
        return primary is not None and link.parent_columns == (primary.column,)

    def _add(self, table: TableFacts) -> None:
        primary = self._index.primary_of(table.named)
        if primary and (shape := _shape(table, primary.column)):
            self._shapes.add(shape, table.named, primary)
        for key in table.profile.keys:
            if len(key) == 2:
                labels = frozenset(_label(table, column) for column in key)
                self._paired |= labels
                self._pairs.add(labels, table.named, (table, key))

    def _for_column(self, table: TableFacts, column: str) -> list[LinkCandidate]:
        if not table.filled(column) or table.kind(column) in (TypeKind.BOOLEAN, TypeKind.OTHER, TypeKind.TIME):
            return []
        matches = [
            match for match in name_matches(self._index, table.named, column) if self._fits(table, column, match)
        ]
        return [
            LinkCandidate(
                Link(table.id, (column,), match.key.table.id, (match.key.column,)),
                match.strength,
                _share_needed(table, column, match),
            )
            for match in matches or self._value_matches(table, column)
        ]

    def _fits(self, table: TableFacts, column: str, match: Match) -> bool:
        """Whether the two columns' types and ranges allow the match."""
        parent, key, name = self._tables[match.key.table.id], match.key.column, table.named.read(column)
        # Tables with the same columns are parts or copies of one, and their keys do not refer to each other.
        if parent is not table and table.columns.keys() == parent.columns.keys() and table.columns[column].unique:
            return False
        # Two tables that each hold another system's id once are equals.
        shared_id = match.key.natural and match.key.ownership is Ownership.NONE and name == match.key.name
        if shared_id and table.columns[column].unique and table.filled(column) >= parent.filled(key):
            return False
        kinds = (table.kind(column), parent.kind(key))
        if any(kind.is_moment for kind in kinds):
            return kinds[0] is kinds[1] and (_is_calendar(parent) or (name.is_identifier and name == match.key.name))
        if kinds[0].is_number != kinds[1].is_number or kinds[0].is_fraction:
            return name.is_identifier or match.evidence is MatchReason.ROLE
        if not name.is_identifier and not _is_bare_reference(table, column, parent, match):
            return False
        own, theirs = table.bounds(column), parent.bounds(key)
        return not (own and theirs) or (own[0] <= theirs[1] and theirs[0] <= own[1])

    def _value_matches(self, table: TableFacts, column: str) -> list[Match]:
        """Keys whose values are so distinctive that holding them is evidence enough. One of the same name is best."""
        own, name = self._index.primary_of(table.named), table.named.read(column)
        shape = _shape(table, column)
        if not shape or (own and own.column == column) or name.is_measure or name.mentions(vocabulary.PERIODS):
            return []
        matches = [
            Match(key, MatchReason.VALUES, (key.column == column,))
            for key in self._shapes.near(shape, table.named)
            if _holds_telling_values(table, column, self._tables[key.table.id], key.column)
        ]
        return sorted(matches, key=lambda match: match.strength, reverse=True)

    def _for_pairs(self, table: TableFacts) -> Iterator[list[LinkCandidate]]:
        by_label = {_label(table, column): column for column in table.columns if table.filled(column)}
        found: dict[frozenset[str], list[LinkCandidate]] = {}
        for labels in combinations([label for label in by_label if label in self._paired], 2):
            for parent, key in self._pairs.near(frozenset(labels), table.named):
                columns = tuple(by_label[_label(parent, column)] for column in key)
                if parent is not table and _may_refer_to_pair(table, columns, parent, key):
                    owned = max(map(parent.named.ownership, key))
                    candidate = LinkCandidate(Link(table.id, columns, parent.id, key), (owned,), _PROBABLE)
                    found.setdefault(frozenset(columns), []).append(candidate)
        for choice in found.values():
            yield sorted(choice, key=lambda candidate: candidate.strength, reverse=True)


def _share_needed(table: TableFacts, column: str, match: Match) -> float:
    if match.evidence is MatchReason.VALUES:
        return _DOUBTFUL
    name = table.named.read(column)
    clear = name.is_identifier or name.subject == match.key.name.subject
    return _SURE if match.evidence is MatchReason.NAME and clear else _PROBABLE


def _label(table: TableFacts, column: str) -> tuple[str, bool]:
    name = table.named.read(column)
    return stem("".join(name.subject)), name.marker is not None


def _is_calendar(table: TableFacts) -> bool:
    return any(stem(word) in table.named.entities for word in vocabulary.CALENDARS)


def _is_bare_reference(table: TableFacts, column: str, parent: TableFacts, match: Match) -> bool:
    """For a name with no `id` in it: `customer` may be a reference, while `orders` is a count and `name` a word."""
    name = table.named.read(column)
    if match.evidence in (MatchReason.ROLE, MatchReason.SPELLING):
        return True
    if len(name.words) == 1 and name.mentions(vocabulary.NAMES | vocabulary.PROSE):
        return False
    if not table.kind(column).is_number:
        return True
    if name.words[-1].endswith("s") and not name.words[-1].endswith(("ss", "us", "is")):
        return False
    covers = table.columns[column].distinct >= 0.3 * parent.columns[match.key.column].distinct
    return match.evidence is MatchReason.NAME or covers


def _shape(table: TableFacts, column: str) -> tuple[object, ...] | None:
    """What the values of a reference have in common with its key's, if they are distinctive at all."""
    found, bounds = table.columns[column], table.bounds(column)
    if found.distinct < _FEWEST_TELLING_VALUES or not found.maximum:
        return None
    if bounds:
        return ("digits", len(found.maximum)) if bounds[0] >= _SMALLEST_TELLING_INTEGER else None
    if not table.kind(column).is_textual or len(found.maximum) < 2 or " " in found.maximum or found.maximum.isdigit():
        return None
    return ("text", len(found.maximum))


def _holds_telling_values(table: TableFacts, column: str, parent: TableFacts, key: str) -> bool:
    own, theirs = table.columns[column], parent.columns[key]
    if own.distinct > 1.3 * theirs.distinct or (own.unique and not table.named.read(column).is_identifier):
        return False
    # A second spelling of the row's own key is no reference to another row.
    if parent is table and own.distinct > 0.8 * table.filled(column):
        return False
    inner, outer = table.bounds(column), parent.bounds(key)
    if not inner or not outer:
        return str(own.minimum) <= str(theirs.maximum) and str(theirs.minimum) <= str(own.maximum)
    if inner[0] < outer[0] or outer[1] < inner[1]:
        return False
    # Any integers in its range are found in a key without gaps, so there they must also fill most of it.
    sparse = outer[1] - outer[0] >= 5 * theirs.distinct
    return sparse or (table.named.read(column).is_identifier and not own.unique and 2 * own.distinct > theirs.distinct)


def _may_refer_to_pair(table: TableFacts, columns: tuple[str, ...], parent: TableFacts, key: tuple[str, ...]) -> bool:
    kinds = [(table.kind(own), parent.kind(theirs)) for own, theirs in zip(columns, key, strict=True)]
    if any(own is not theirs for own, theirs in kinds):
        return False
    # A second key of a table is referred to only where it is named after that table.
    if key != parent.profile.keys[0] and max(map(parent.named.ownership, key)) < Ownership.LIKELY:
        return False
    # Two tables with the same key are equals, unless one is named as a part of the other.
    if any(set(own) == set(columns) for own in table.profile.keys):
        stems, parent_stems = (set(map(stem, facts.named.telling_words)) for facts in (table, parent))
        return parent_stems < stems
    return True
