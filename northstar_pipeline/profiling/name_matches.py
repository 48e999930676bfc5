"""The keys that a column's name points to, and how strongly."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum

from northstar_pipeline.profiling import vocabulary
from northstar_pipeline.profiling.entities import Ownership, TableName
from northstar_pipeline.profiling.key_index import KeyIndex, ParentKey
from northstar_pipeline.profiling.words import ColumnName, stem, stems

_MOST_MATCHES = 6
_FIRST, _LAST = 9, -1
_POINTERS = ("via", "to", "by")
_CLASSIFIERS = frozenset(map(stem, vocabulary.CLASSIFIERS))


class MatchReason(IntEnum):
    """Why a column may refer to a key, weakest first."""

    VALUES = 0  # origin -> airports.faa
    ROLE = 1  # manager_id -> employees
    SPELLING = 2  # cust_no -> customers
    QUALIFIED = 3  # billing_address_id -> addresses
    NAME = 4  # customer_id -> customers


@dataclass(frozen=True)
class Match:
    """Among matches with the same evidence, a greater `rank` is better."""

    key: ParentKey
    evidence: MatchReason
    rank: tuple[int, ...] = ()

    @property
    def strength(self) -> tuple[int, ...]:
        return (self.evidence, *self.rank)


@dataclass(frozen=True)
class _Lookup:
    """A stem to look up. `closeness` orders those with the same evidence."""

    alias: str
    evidence: MatchReason
    closeness: int = 0


def name_matches(index: KeyIndex, table: TableName, column: str) -> list[Match]:
    """Best first."""
    name = table.read(column)
    if not name.subject or name.is_measure:
        return []
    own = index.primary_of(table)
    is_own_key = own is not None and own.column == column
    if own and is_own_key and own.ownership is Ownership.FULL:
        return []
    matches = [
        Match(key, lookup.evidence, _rank(table, name, key, lookup, ownership))
        for lookup in _lookups(index, name)
        for key, ownership in index.named(lookup.alias, table)
        if _may_refer(table, name, key, lookup, ownership)
        and (not (own and is_own_key) or _extends(own, key, ownership))
    ]
    # Where many tables share one key's name, the table's own name says which of them it belongs to.
    sharing = (key for key in index.namesakes(table) if key.name == name and key.ownership is Ownership.NONE)
    matches += [Match(key, MatchReason.NAME, (_FIRST,)) for key in sharing]
    if own and not is_own_key:
        matches += _own_table_matches(name, own)
    return _best(matches)


def _extends(own: ParentKey, key: ParentKey, ownership: Ownership) -> bool:
    """A table's own key refers only to a table with a better claim to its name, and that is not its twin."""
    columns = set(own.table.columns) - {own.column}
    is_twin = 2 * len(columns.intersection(key.table.columns)) > len(columns)
    claim = min(ownership, key.ownership) if key.name == own.name and key.ownership else ownership
    return claim > own.ownership and not is_twin


def _best(matches: Iterable[Match]) -> list[Match]:
    by_key: dict[ParentKey, Match] = {}
    for match in sorted(matches, key=lambda match: match.strength, reverse=True):
        by_key.setdefault(match.key, match)
    return list(by_key.values())[:_MOST_MATCHES]


def _lookups(index: KeyIndex, name: ColumnName) -> Iterator[_Lookup]:
    forms = sorted(stems(name.subject))
    yield from (_Lookup(form, MatchReason.NAME) for form in forms)
    for part in _unqualified(name):
        yield from (_Lookup(form, MatchReason.QUALIFIED, len(form)) for form in sorted(stems(part)))
    points = len(name.subject) > 1 and name.subject[-1] == "via"
    if name.marker or points:
        for form in [stem("".join(name.subject[:-1]))] if points else dict.fromkeys([*forms, stem(name.subject[-1])]):
            yield from (_Lookup(other, MatchReason.SPELLING, len(form)) for other in index.other_spellings(form))
    for closeness, nouns in enumerate(reversed(_nouns_for_role(name))):
        yield from (_Lookup(form, MatchReason.ROLE, closeness) for form in sorted(set(map(stem, nouns))))


def _unqualified(name: ColumnName) -> Iterator[Sequence[str]]:
    """The subject without the words that give its role: `billing_address`, `ciudad_origen`, `team1`."""
    words = tuple(bare for word in name.subject if (bare := word.rstrip("0123456789")))
    if words != name.subject:
        yield words
    for cut in range(1, len(words)):
        if not (name.marker_leads and stem(words[0]) in _CLASSIFIERS):
            yield words[cut:]
        trailing_role = name.marker_leads or words[cut] in ("from", "to", "origin", "destination", "a", "b")
        if trailing_role and stem(words[cut]) not in _CLASSIFIERS:
            yield words[:cut]
    if name.marker and len(words) == 1:
        joined = words[0]
        cuts = [cut for cut in range(2, len(joined) - 3) if cut > 2 or joined.startswith("to")]
        if not (name.marker_leads and joined.startswith(tuple(vocabulary.CLASSIFIERS))):
            yield from ((joined[cut:],) for cut in cuts)
        if name.marker_leads:
            yield from ((joined[:cut],) for cut in range(4, len(joined) - 2) if stem(joined[cut:]) not in _CLASSIFIERS)


def _nouns_for_role(name: ColumnName) -> list[frozenset[str]]:
    """The tables that a role such as `manager` or `created_by` is played by, likeliest first."""
    if _plays(name, vocabulary.STAFF_ROLES):
        return [vocabulary.STAFF, vocabulary.USERS]
    joined = "".join(name.subject)
    if _plays(name, vocabulary.USER_ROLES) or joined.endswith("edby") or name.subject[-1] in ("by", "por", "par"):
        return [vocabulary.USERS, vocabulary.STAFF]
    return []


def _plays(name: ColumnName, roles: frozenset[str]) -> bool:
    joined = "".join(name.subject)
    head = name.subject[0 if name.marker_leads else -1]
    return head in roles or joined in roles or (name.marker is not None and joined.endswith(tuple(roles)))


def _own_table_matches(name: ColumnName, own: ParentKey) -> list[Match]:
    if _plays(name, vocabulary.OWN_ROLES):
        return [Match(own, MatchReason.ROLE, (_FIRST,))]
    if _plays(name, vocabulary.SUPERIORS):
        # A store's manager is no store, while only a person reports to someone.
        people = set(map(stem, vocabulary.STAFF | vocabulary.USERS))
        if people & own.table.entities.keys():
            return [Match(own, MatchReason.ROLE, (_FIRST,))]
        if "".join(name.subject).endswith(_POINTERS):
            return [Match(own, MatchReason.ROLE, (_LAST,))]
    return []


def _may_refer(table: TableName, name: ColumnName, key: ParentKey, lookup: _Lookup, ownership: Ownership) -> bool:
    if key.table is table:
        # `order_number` beside `order_id` is a second name for the row, while `parent_order_id` is another row.
        qualified = lookup.evidence in (MatchReason.QUALIFIED, MatchReason.ROLE)
        return qualified and key.primary and key.name != name and name.marker in (key.name.marker, "id", None)
    if lookup.evidence is MatchReason.NAME:
        if key.natural and name.marker and name == key.name:
            return True
        same_name = name.subject == key.name.subject
        return ownership >= Ownership.PARTIAL or (key.primary and (name.marker is not None or same_name))
    if lookup.evidence is MatchReason.QUALIFIED:
        return ownership >= Ownership.PARTIAL or (key.primary and name.is_identifier)
    # `user_id` is not short for user_roles, which has a `user_id` of its own beside its key.
    if lookup.evidence is MatchReason.SPELLING and name != key.name and name in map(key.table.read, key.table.columns):
        return False
    return ownership >= Ownership.LIKELY


def _rank(table: TableName, name: ColumnName, key: ParentKey, lookup: _Lookup, owns: Ownership) -> tuple[int, ...]:
    shared_words = set(table.words) & set(key.table.words)
    # Between `shop_orders` and `shop_customers`, the prefix says nothing against the match.
    rest = [word for word in key.table.telling_words if word not in shared_words]
    if owns is Ownership.LIKELY and lookup.alias in stems(rest):
        owns = Ownership.FULL
    same_source = table.words[:1] == key.table.words[:1] or table.words[-1:] == key.table.words[-1:]
    return (lookup.closeness, owns, same_source * len(shared_words), name.marker == key.name.marker, key.primary)
