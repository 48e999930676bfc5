"""Results worth building from a source, drafted from the dates, measures, categories and relationships found."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, groupby, islice, zip_longest

from sqlglot.dialects.duckdb import DuckDB

from northstar_pipeline.model.naming import normalize_name
from northstar_pipeline.model.profiles import FindingKind, Relationship
from northstar_pipeline.model.sqltext import quote_name
from northstar_pipeline.profiling import column_roles, vocabulary
from northstar_pipeline.profiling.facts import TableFacts
from northstar_pipeline.profiling.words import stem

_MOST_PROPOSALS = 8
_MOST_PER_TABLE = 6
_LINES = tuple(map(stem, vocabulary.LINES))
_RESERVED = frozenset(word.lower() for word in DuckDB.Generator.RESERVED_KEYWORDS | DuckDB.Tokenizer.KEYWORDS.keys())


@dataclass(frozen=True)
class ProposedQuery:
    name: str
    title: str
    sql: str


@dataclass(frozen=True)
class _Join:
    """A parent whose key is unique, so that joining it never repeats a row."""

    relationship: Relationship
    parent: TableFacts

    @property
    def sql(self) -> str:
        link = self.relationship.link
        pairs = zip(link.columns, link.parent_columns, strict=True)
        equal = " AND ".join(f"p.{_name(key)} = t.{_name(column)}" for column, key in pairs)
        return f"-- A left join keeps the rows that have no match.\nLEFT JOIN {_table(self.parent)} AS p ON {equal}"


@dataclass(frozen=True)
class _Grouping:
    """`columns` holds (expression, name) pairs."""

    subject: str
    columns: tuple[tuple[str, str], ...]
    join: _Join | None = None
    dated_by: str | None = None


def propose(
    tables: Sequence[TableFacts], relationships: Sequence[Relationship], focus: Collection[int]
) -> list[ProposedQuery]:
    """At most eight summaries of the `focus` tables. Each counts every row of its table exactly once."""
    by_id = {table.id: table for table in tables}
    links: defaultdict[int, list[Relationship]] = defaultdict(list)
    for relationship in relationships:
        if relationship.link.parent in by_id:
            links[relationship.link.table].append(relationship)
    chosen = [by_id[table] for table in focus if table in by_id and by_id[table].profile.rows > 1]
    chosen.sort(key=lambda table: (-_rank(table, links[table.id]), -table.profile.rows, table.name))
    unique: dict[str, ProposedQuery] = {}
    for _, equals in groupby(chosen[:_MOST_PROPOSALS], key=lambda table: _rank(table, links[table.id])):
        turns = zip_longest(*(islice(_drafts(table, links[table.id], by_id), _MOST_PER_TABLE) for table in equals))
        for proposal in filter(None, chain.from_iterable(turns)):
            unique.setdefault(proposal.name, proposal)
    return list(unique.values())[:_MOST_PROPOSALS]


def _rank(table: TableFacts, links: Sequence[Relationship]) -> int:
    """Tables of dated, measured events come first."""
    dated = bool(column_roles.dates(table)) or _holds_lines(table)
    return 2 * bool(_sums(table, _references(links))) + dated


def _sums(table: TableFacts, references: Collection[str]) -> list[tuple[str, str]]:
    """(expression, name) pairs, best first."""
    amounts = column_roles.amounts(table, references)[:3]
    sums = [(f"sum(t.{_name(column)})", column if "total" in column else f"total_{column}") for column in amounts]
    if priced := column_roles.priced_quantity(table):
        sums.insert(0, (f"sum(t.{_name(priced[0])} * t.{_name(priced[1])})", "gross_amount"))
    return sums


def _references(links: Sequence[Relationship]) -> set[str]:
    return {column for relationship in links for column in relationship.link.columns}


def _drafts(table: TableFacts, links: Sequence[Relationship], by_id: dict[int, TableFacts]) -> Iterator[ProposedQuery]:
    references = _references(links)
    joins = [_Join(r, by_id[r.link.parent]) for r in links if _is_safe(table, r, by_id[r.link.parent])]
    months = [_by_month("t", column) for column in column_roles.dates(table)[:1]] or [
        _by_month("p", column, join)
        for join in joins
        if _is_header(table, join)
        for column in column_roles.dates(join.parent)[:1]
    ]
    parents = [grouping for join in joins if not _is_header(table, join) and (grouping := _by_parent(table, join))]
    own = [_by_column("t", column) for column in column_roles.categories(table, references)[:2]]
    theirs = [
        _by_column("p", column, join)
        for join in joins
        for column in column_roles.categories(join.parent, set(join.relationship.link.parent_columns))[:1]
    ]
    sums = _sums(table, references)
    for turn in zip_longest(months[:1], parents, own, theirs):
        yield from (_proposal(table, sums, grouping) for grouping in turn if grouping)


def _is_safe(table: TableFacts, relationship: Relationship, parent: TableFacts) -> bool:
    link = relationship.link
    if not (set(link.columns) <= table.columns.keys() and set(link.parent_columns) <= parent.columns.keys()):
        return False
    alike = all(table.kind(a) is parent.kind(b) for a, b in zip(link.columns, link.parent_columns, strict=True))
    return alike and parent is not table and parent.is_unique(link.parent_columns)


def _holds_lines(table: TableFacts) -> bool:
    return stem(table.named.telling_words[-1]).endswith(_LINES) if table.named.telling_words else False


def _is_header(table: TableFacts, join: _Join) -> bool:
    """Whether the table holds the lines of its parent, as `order_items` does, and so shares its date."""
    return _holds_lines(table) and any(entity in "".join(table.named.words) for entity in join.parent.named.entities)


def _by_month(alias: str, column: str, join: _Join | None = None) -> _Grouping:
    month = f"CAST(date_trunc('month', {alias}.{_name(column)}) AS DATE)"
    return _Grouping("month", ((month, "month"),), join, dated_by=column)


def _by_column(alias: str, column: str, join: _Join | None = None) -> _Grouping:
    subject = f"{join.parent.name}_{column}" if join else column
    return _Grouping(subject, ((f"{alias}.{_name(column)}", column),), join)


def _by_parent(table: TableFacts, join: _Join) -> _Grouping | None:
    """By the table's own reference, so that namesakes stay apart and each orphan keeps its line."""
    columns, labels = join.relationship.link.columns, column_roles.labels(join.parent)
    if len(columns) > 1 or table.columns[columns[0]].unique or not labels:
        return None
    subject = "_".join(table.named.read(columns[0]).subject) or join.parent.name
    shown = [(f"p.{_name(label)}", label) for label in labels if label not in join.relationship.link.parent_columns]
    return _Grouping(subject, ((f"t.{_name(columns[0])}", columns[0]), *shown), join)


def _proposal(table: TableFacts, sums: Sequence[tuple[str, str]], grouping: _Grouping) -> ProposedQuery:
    units = [(f"t.{_name(column)}", column) for column in column_roles.currencies(table) if sums]
    groups = list(dict.fromkeys([*grouping.columns, *units]))
    tables = {"t": table, **({"p": grouping.join.parent} if grouping.join else {})}
    mixed = {f"{alias}.{_name(column)}" for alias, facts in tables.items() for column in _in_mixed_case(facts)}
    # A reference may tell two things apart by its letter case alone.
    mixed -= {f"t.{_name(column)}" for column in grouping.join.relationship.link.columns} if grouping.join else set()
    shown = [(f"max({sql})" if sql in mixed else sql, name) for sql, name in groups]
    outputs = _with_distinct_names([*shown, ("count(*)", "row_count"), *sums])
    keys = [f"lower({sql})" if sql in mixed else str(position) for position, (sql, _) in enumerate(groups, 1)]
    selected = [sql if sql[2:] == _name(name) else f"{sql} AS {_name(name)}" for sql, name in outputs]
    positions = ", ".join(str(position) for position in range(1, len(groups) + 1))
    largest_first = f"{_name(outputs[len(groups) + bool(sums)][1])} DESC, "
    lines = [
        "SELECT\n    " + ",\n    ".join(selected),
        f"FROM {_table(table)} AS t",
        *([grouping.join.sql] if grouping.join else []),
        *(["-- Values that differ only in letter case are one group."] if shown != groups else []),
        f"GROUP BY {', '.join(keys)}",
        f"ORDER BY {'' if grouping.dated_by else largest_first}{positions}",
    ]
    return ProposedQuery(
        normalize_name(f"{table.name}_by_{grouping.subject}"), _title(table, sums, grouping), "\n".join(lines)
    )


def _in_mixed_case(table: TableFacts) -> list[str]:
    return [finding.columns[0] for finding in table.profile.findings if finding.kind is FindingKind.CASE_VARIANTS]


def _title(table: TableFacts, sums: Sequence[tuple[str, str]], grouping: _Grouping) -> str:
    subject = f"month of {grouping.dated_by}" if grouping.dated_by else grouping.subject
    title = f"{sums[0][1] if sums else 'number'} of {table.name} by {subject}"
    return " ".join(title.replace("_", " ").split()).capitalize()


def _with_distinct_names(outputs: Sequence[tuple[str, str]]) -> list[tuple[str, str]]:
    taken: dict[str, str] = {}
    for sql, name in outputs:
        while name in taken:
            name += "_2"
        taken[name] = sql
    return [(sql, name) for name, sql in taken.items()]


def _name(name: str) -> str:
    plain = name.isascii() and name.isidentifier() and name.islower() and name not in _RESERVED
    return name if plain else quote_name(name)


def _table(table: TableFacts) -> str:
    return f"processed.{_name(table.name)}"
