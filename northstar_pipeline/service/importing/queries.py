"""Rewriting dbt's compiled SQL to read Northstar's datasets. The rest of the text stays as it was written."""

import re
from collections.abc import Mapping
from functools import cache
from pathlib import PurePath

import sqlglot
from sqlglot import exp

from northstar_pipeline.model.errors import SqlError
from northstar_pipeline.model.names import Ref
from northstar_pipeline.model.sqltext import quote_name
from northstar_pipeline.queries.guard import analyse
from northstar_pipeline.queries.references import dataset_tables
from northstar_pipeline.service.importing.manifest import Manifest, Node, NotCarriedError
from northstar_pipeline.service.importing.translation import dialect_of, translated


def without_ephemerals(node: Node) -> str:
    """The compiled SQL, less the WITH clauses that dbt added for ephemeral models."""
    sql = node.compiled_code or ""
    if not node.extra_ctes:
        return sql
    clauses = r"\s*,\s*".join(re.escape(cte["sql"].strip()) for cte in node.extra_ctes)
    found = re.search(rf"(with(?:\s+recursive)?)\s*{clauses}\s*(,?)\s*", sql, re.IGNORECASE)
    if found is None:
        raise NotCarriedError("The ephemeral models that dbt wrote into it could not be taken out.")
    return f"{sql[: found.start()]}{f'{found[1]} ' if found[2] else ''}{sql[found.end() :]}"


def relation_of(node: Node) -> str:
    """How compiled SQL names the node."""
    return node.relation_name or f"__dbt__cte__{node.identifier or node.name}"


def rewritten(manifest: Manifest, node: Node, sql: str, refs: Mapping[str, Ref]) -> str:
    """`sql` in DuckDB's dialect, on datasets. `refs` has the dataset of each node that was carried over."""
    if missing := [manifest.nodes[id_].title for id_ in node.parents if id_ not in refs and id_ in manifest.nodes]:
        raise NotCarriedError(f"It reads {missing[0]}, which is not carried over.")
    parents = {refs[id_]: manifest.nodes[id_] for id_ in node.parents if id_ in refs}
    names = {relation_of(parent): f"{ref.schema}.{plain_name(ref.name)}" for ref, parent in parents.items()}
    dialect = dialect_of(manifest.adapter)
    try:
        sql = translated(_replaced(sql, names, dialect), dialect)
        sql = _with_old_names(sql, {ref: _implied_alias(parent) for ref, parent in parents.items()})
    except (SqlError, sqlglot.errors.SqlglotError) as error:
        raise NotCarriedError(f"Northstar cannot run its SQL. {str(error).splitlines()[0]}") from error
    return _tidied(sql)


def on_one_line(sql: str) -> str:
    """The query without its comments and line breaks."""
    parts, position = [], 0
    for token in sqlglot.tokenize(sql, "duckdb"):
        parts += [" " * (0 < position < token.start), sql[token.start : token.end + 1]]
        position = token.end + 1
    return "".join(parts).removesuffix(";")


def plain_name(name: str) -> str:
    """In quotes only where it has to be."""
    return (
        name if re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name) and name.lower() not in _keywords() else quote_name(name)
    )


@cache
def _keywords() -> set[str]:
    import duckdb

    with duckdb.connect() as engine:
        found = engine.execute("SELECT keyword_name FROM duckdb_keywords() WHERE keyword_category <> 'unreserved'")
        return {word for (word,) in found.fetchall()}


def _replaced(sql: str, names: Mapping[str, str], dialect: str) -> str:
    """Replace relations by names. Only whole tokens count, so a text or a comment that quotes one stays as it is."""
    tokens = sqlglot.tokenize(sql, dialect)
    ends, parts, position = {token.end + 1 for token in tokens}, [], 0
    for start in (token.start for token in tokens):
        for relation, name in names.items():
            if start >= position and sql.startswith(relation, start) and start + len(relation) in ends:
                parts += [sql[position:start], name]
                position = start + len(relation)
    return "".join([*parts, sql[position:]])


def _implied_alias(node: Node) -> str:
    relation = relation_of(node)
    return PurePath(relation.strip("'")).name.partition(".")[0] if relation.startswith("'") else node.identifier


def _with_old_names(sql: str, aliases: Mapping[Ref, str]) -> str:
    """Alias each table by its name in dbt, where that was another and the query's columns use it."""
    query = analyse(sql)
    sql, qualifiers = query.text, {column.table.lower() for column in query.syntax.find_all(exp.Column)}
    for table, ref in reversed(dataset_tables(query.syntax, "duckdb")):
        if ref not in aliases:
            raise NotCarriedError(f"It reads {table.sql('duckdb')} without ref() or source().")
        if not table.alias and aliases[ref].lower() in qualifiers - {ref.name, ""}:
            end = table.this.meta["end"] + 1
            sql = f"{sql[:end]} AS {plain_name(aliases[ref])}{sql[end:]}"
    return sql


def _tidied(sql: str) -> str:
    """Shorten the runs of blank lines that Jinja leaves behind, except inside a text."""
    parts, position = [], 0
    for token in sqlglot.tokenize(sql, "duckdb"):
        parts += [
            re.sub(r"[ \t]*\n(?:[ \t]*\n)+", "\n\n", sql[position : token.start]),
            sql[token.start : token.end + 1],
        ]
        position = token.end + 1
    return "".join([*parts, sql[position:]]).strip()
