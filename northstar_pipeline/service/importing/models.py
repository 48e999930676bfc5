"""Turning a dbt model into a file in sql/."""

import re
from collections.abc import Mapping

from northstar_pipeline.lake.types import stored_columns
from northstar_pipeline.model.datasets import Declarations
from northstar_pipeline.model.names import Ref
from northstar_pipeline.model.remedies import Remedy
from northstar_pipeline.model.rules import AlertRule, RuleKind
from northstar_pipeline.model.tables import Column
from northstar_pipeline.service.importing.incremental import plain_query
from northstar_pipeline.service.importing.manifest import Manifest, Node, NotCarriedError
from northstar_pipeline.service.importing.queries import relation_of, rewritten, without_ephemerals
from northstar_pipeline.service.importing.schemas import Schemas, why_unstorable
from northstar_pipeline.service.importing.translation import duckdb_type
from northstar_pipeline.workspace.sql_files import SqlFile

_FIXED_AT_COMPILE = re.compile(
    r"\b(run_query|run_started_at|invocation_id|env_var|modules\.datetime|statement(?=\s*\())\b"
)
_NOTES = {
    "table": None,
    "view": None,
    "ephemeral": None,
    "incremental": "It is its plain query now, so it holds no rows that its inputs have lost, and merges none by key.",
    "external": "It is a table now. " + Remedy.QUERY(filler="--output") + " writes a file.",
}


def model_file(
    manifest: Manifest, node: Node, refs: Mapping[str, Ref], schemas: Schemas
) -> tuple[SqlFile, list[Column], list[str]]:
    """The file, its columns if known, and how it differs from the model. An ephemeral model becomes a view."""
    if node.language != "sql":
        raise NotCarriedError("It is written in Python.")
    kind, sql = node.config.get("materialized"), without_ephemerals(node)
    if kind == "incremental":
        sql = plain_query(manifest, node, sql)
    if re.search(rf"\b(from|join)\s+{re.escape(relation_of(node))}(?!\w)", sql, re.IGNORECASE):
        raise NotCarriedError("It reads its own earlier rows.")
    sql, is_view = rewritten(manifest, node, sql, refs), kind in ("view", "ephemeral")
    notes = [note] if (note := _NOTES.get(kind or "", f"It was a {kind}, and is a table now.")) else []
    columns = schemas.columns_of(sql)
    if not is_view and (unstorable := why_unstorable(columns)):
        is_view = True
        notes.append(f"It is a view now. {unstorable}")
    if manifest.adapter != "duckdb":
        notes.append(f"Translated from {manifest.adapter}'s SQL. Quotients and averages are floats here.")
    if unused := [key for key in ("pre-hook", "post-hook", "sql_header", "grants") if node.config.get(key)]:
        notes.append(f"Its {' and '.join(unused)} setting is left out.")
    if fixed := _FIXED_AT_COMPILE.search("\n".join([node.raw_code, *manifest.macros_of(node).values()])):
        notes.append(f"What {fixed[1]} gave when dbt compiled it is now fixed in its SQL.")
    if re.search(r"[\w)]\s*//\s*[\w(]", sql) and schemas.may_read_wide_integers(sql):
        notes.append("A table stores a sum of integers as a DECIMAL, which `//` does not round. Check its divisions.")
    is_enforced = (node.config.get("contract") or {}).get("enforced")
    contract = _contract(manifest, node, is_view=is_view) if is_enforced else {}
    if is_enforced and not contract:
        notes.append(f"Its contract is left out, since DuckDB computes other types than {manifest.adapter}.")
    rules = _constraints(node, notes, blocking=not is_view) if is_enforced else ()
    declared = descriptions(node) | Declarations(contract=contract)
    return SqlFile(sql, view=is_view, rules=rules, declared=declared), columns, notes


def descriptions(node: Node) -> Declarations:
    columns = {column.name: text for column in node.columns.values() if (text := column.description.strip())}
    return Declarations(node.description.strip(), columns)


def _contract(manifest: Manifest, node: Node, *, is_view: bool) -> dict[str, str]:
    """A table's contract names the types that the lake stores, such as INTEGER for SMALLINT."""
    if manifest.adapter != "duckdb":
        return {}
    columns = [Column(c.name, duckdb_type(c.data_type or "", "duckdb")) for c in node.columns.values()]
    return {column.name: column.type for column in (columns if is_view else stored_columns(columns))}


def _constraints(node: Node, notes: list[str], *, blocking: bool) -> tuple[AlertRule, ...]:
    own = [found | {"columns": [column.name]} for column in node.columns.values() for found in column.constraints]
    rules = []
    for constraint in (*own, *node.constraints):
        kind, columns = constraint["type"], tuple(constraint.get("columns") or ())
        if kind in ("not_null", "primary_key"):
            rules.append(AlertRule(RuleKind.NOT_NULL, columns, blocking=blocking))
        if kind in ("unique", "primary_key"):
            rules.append(AlertRule(RuleKind.UNIQUE, columns, blocking=blocking))
        if kind == "check":
            condition = f"({constraint['expression']}) IS NOT FALSE"
            rules.append(AlertRule(RuleKind.CONDITION, condition=condition, blocking=blocking))
        if kind in ("foreign_key", "custom"):
            notes.append(f"Its {kind} constraint is left out. " + Remedy.ADD_RULE() + " can take its place.")
    return tuple(rules)
