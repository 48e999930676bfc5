"""Probable joins between processed tables, from names, uniqueness and containment together."""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from itertools import groupby

from northstar_pipeline.model.profiles import Link, Relationship
from northstar_pipeline.profiling.candidates import CandidateFinder, LinkCandidate
from northstar_pipeline.profiling.containment import Containment, count_containment, known_containment
from northstar_pipeline.profiling.facts import TableFacts
from northstar_pipeline.profiling.shared_connections import Connect, with_connections
from northstar_pipeline.warehouses.protocol import Connection

Choice = list[LinkCandidate]
Tables = Mapping[int, TableFacts]
Counts = Mapping[Link, Containment]

_DECLARED = (99,)
_NO_COUNTS: Counts = {}


def find_relationships(
    tables: Sequence[TableFacts],
    changed: Collection[int],
    declared: Sequence[Link],
    connect: Connect,
    counted: Counts = _NO_COUNTS,
) -> list[Relationship]:
    """The relationships that have a `changed` table on either side, with one parent for each referring column.

    A connection from `connect(ids)` names each of those tables `processed.<name>`. The links in `counted` are counted
    again only if they no longer hold, since one stray value may then excuse them.
    """
    by_id, touched = {table.id: table for table in tables}, set(changed)
    choices = [choice for choice in _choices(by_id, declared) if _tables_of(choice) & touched]
    # When the best candidate is alone in its strength and the profiles prove it, no table needs to be opened.
    known = [_proven(by_id, choice, counted) for choice in choices]
    open_choices = [choice for choice, found in zip(choices, known, strict=True) if not found]
    chosen = [
        _choose(by_id, choice, partial(_measure, connection, by_id, counted))
        for connection, choice in with_connections(connect, open_choices, _tables_of)
    ]
    found = [r for r in (*known, *chosen) if r and {r.link.table, r.link.parent} & touched]
    return sorted(found, key=lambda r: (by_id[r.link.table].name, r.link.columns, by_id[r.link.parent].name))


def _choices(tables: Tables, declared: Sequence[Link]) -> list[Choice]:
    links = [link for link in dict.fromkeys(declared) if _exists(tables, link)]
    settled = {(link.table, frozenset(link.columns)) for link in links}
    # A declared one-to-one link is not discovered again from its other end.
    reverse = {Link(link.parent, link.parent_columns, link.table, link.columns) for link in links}
    finder = CandidateFinder(sorted(tables.values(), key=lambda table: table.name))
    discovered = (
        [candidate for candidate in choice if candidate.link not in reverse]
        for table in tables.values()
        for choice in finder.choices(table)
        if (table.id, frozenset(choice[0].link.columns)) not in settled
    )
    return [*([LinkCandidate(link, _DECLARED, 0)] for link in links), *filter(None, discovered)]


def _exists(tables: Tables, link: Link) -> bool:
    sides = ((link.table, link.columns), (link.parent, link.parent_columns))
    return all(side in tables and set(columns) <= tables[side].columns.keys() for side, columns in sides)


def _tables_of(choice: Choice) -> set[int]:
    return {choice[0].link.table, *(candidate.link.parent for candidate in choice)}


def _proven(tables: Tables, choice: Choice, counted: Counts) -> Relationship | None:
    best = choice[0]
    known = _known(tables, counted, best)
    alone = len(choice) == 1 or choice[1].strength < best.strength
    return _relationship(best, known) if known and alone else None


def _known(tables: Tables, counted: Counts, candidate: LinkCandidate) -> Containment | None:
    link = candidate.link
    if link in counted and _holds(tables, candidate, counted[link]):
        return counted[link]
    return known_containment(link, tables[link.table], tables[link.parent])


def _measure(connection: Connection, tables: Tables, counted: Counts, candidate: LinkCandidate) -> Containment:
    link = candidate.link
    known = _known(tables, counted, candidate)
    return known or count_containment(connection, link, tables[link.table], tables[link.parent])


def _choose(tables: Tables, choice: Choice, measure: Callable[[LinkCandidate], Containment]) -> Relationship | None:
    """Among the strongest candidates that hold: the fewest orphans, then the smallest parent."""
    for _, equals in groupby(choice, key=lambda candidate: candidate.strength):
        measured = [(candidate, measure(candidate)) for candidate in equals]
        holding = [_relationship(*pair) for pair in measured if _holds(tables, *pair)]
        if holding:
            return min(holding, key=lambda r: (r.orphans, tables[r.link.parent].profile.rows))
    return None


def _holds(tables: Tables, candidate: LinkCandidate, found: Containment) -> bool:
    if candidate.strength == _DECLARED:
        return True
    if found.orphans == found.filled:
        return False
    # One stray value among several is a stand-in for "none", however many rows hold it.
    distinct = tables[candidate.link.table].columns[candidate.link.columns[0]].distinct
    if found.one_stray_value and distinct >= candidate.values_to_excuse_one:
        return True
    return found.filled - found.orphans >= candidate.share_needed * found.filled


def _relationship(candidate: LinkCandidate, found: Containment) -> Relationship:
    return Relationship(candidate.link, found.orphans, found.orphan_percent, candidate.strength == _DECLARED)
