"""Turning dbt's data tests into alert rules, and its unit tests into Northstar's."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from northstar_pipeline.model.names import Ref
from northstar_pipeline.model.rules import AlertRule, RuleKind
from northstar_pipeline.service.importing.manifest import Manifest, Node, NotCarriedError
from northstar_pipeline.service.importing.queries import on_one_line, rewritten, without_ephemerals
from northstar_pipeline.service.importing.translation import dialect_of, translated
from northstar_pipeline.workspace.unit_test_files import TestRows, UnitTest

_ANY_ROW = ("count(*)", "!=0")
_HOURS = {"minute": 1 / 60, "hour": 1, "day": 24, "week": 168}


def tested_node(manifest: Manifest, test: Node) -> str:
    """The node that a test is declared on. A singular test goes on the last table that it reads."""
    if not test.parents:
        raise NotCarriedError("It reads no model.")
    declared = _node_named(manifest, test, test.test_metadata.get("kwargs", {}).get("model", ""))
    read = [node for id_, node in manifest.nodes.items() if id_ in test.parents]
    tables = [node for node in read if node.config.get("materialized") not in ("view", "ephemeral")]
    return test.attached_node or declared or (tables or read)[-1].unique_id


def rules_of(manifest: Manifest, test: Node, refs: Mapping[str, Ref]) -> list[AlertRule]:
    """A test of the severity `error` blocks. With thresholds, it is one rule that blocks and one that warns."""
    config = test.config
    count = config.get("fail_calc") or "count(*)"
    levels = {True: config.get("error_if")} if str(config.get("severity", "error")).lower() == "error" else {}
    if config.get("warn_if") not in levels.values():
        levels[False] = config.get("warn_if")
    rules: list[AlertRule] = []
    for blocking, threshold in ((blocking, threshold or "!= 0") for blocking, threshold in levels.items()):
        is_plain = (count.replace(" ", ""), threshold.replace(" ", "")) == _ANY_ROW
        rule = _usual_rule(manifest, test, refs) if is_plain and not config.get("where") else None
        if rule is None:
            sql = without_ephemerals(test)
            if not is_plain:
                sql = (
                    f"SELECT * FROM (SELECT {count} AS failures FROM ({sql}\n) AS test) AS t WHERE failures {threshold}"
                )
            name = test.name if is_plain or len(levels) == 1 else f"{test.name} ({threshold})"
            rule = AlertRule(RuleKind.QUERY, name=name, query=on_one_line(rewritten(manifest, test, sql, refs)))
        rules.append(replace(rule, blocking=blocking))
    return rules


def freshness_rule(source: Node) -> AlertRule | None:
    """It only warns, since dbt builds on stale sources too."""
    limits = [limit for limit in (source.freshness or {}).values() if isinstance(limit, dict) and limit.get("count")]
    if not (limits and _is_column(source.loaded_at_field)):
        return None
    hours = min(limit["count"] * _HOURS[limit["period"]] for limit in limits)
    return AlertRule(RuleKind.FRESHNESS, (source.loaded_at_field or "",), max_age_hours=hours)


def unit_test_of(manifest: Manifest, test: Node, refs: Mapping[str, Ref], reads: set[Ref]) -> UnitTest:
    """Convert a dbt unit test. `reads` are the datasets that the tested query reads."""
    overrides = {key: value for section in (test.overrides or {}).values() for key, value in (section or {}).items()}
    if changed := [key for key, value in overrides.items() if key != "is_incremental" or value]:
        raise NotCarriedError(f"It overrides {changed[0]}, which dbt has already written into the SQL.")
    model, given = manifest.nodes[test.parents[0]], {}
    for entry in test.given:
        if (ref := refs.get(_node_named(manifest, model, entry["input"]) or "")) in reads:
            given[str(ref)] = _rows(manifest, entry)
        elif entry["input"].strip() != "this":
            raise NotCarriedError(f"The model's query does not read {entry['input']}.")
    return UnitTest(test.name, given, _rows(manifest, test.expect))


def _rows(manifest: Manifest, fixture: Mapping[str, Any]) -> TestRows:
    rows = fixture.get("rows") or []
    return translated(rows, dialect_of(manifest.adapter)).strip() if isinstance(rows, str) else list(rows)


def _usual_rule(manifest: Manifest, test: Node, refs: Mapping[str, Ref]) -> AlertRule | None:
    """The rule of Northstar's own that is the same test, if there is one."""
    arguments, name = test.test_metadata.get("kwargs", {}), test.test_metadata.get("name")
    column = arguments.get("column_name")
    is_dbts = f"macro.dbt.test_{name}" in test.depends_on.get("macros", [])
    if not (is_dbts and _is_column(column)):
        return None
    if name in ("unique", "not_null"):
        return AlertRule(RuleKind(name), (column,))
    values = arguments.get("values")
    if name == "accepted_values" and isinstance(values, list) and arguments.get("quote", True):
        is_literal = all(isinstance(value, str | int | float) and not re.search("{{|'", str(value)) for value in values)
        return AlertRule(RuleKind.ACCEPTED_VALUES, (column,), values=tuple(values)) if is_literal else None
    other = refs.get(_node_named(manifest, test, arguments.get("to", "")) or "")
    if name == "relationships" and other and _is_column(arguments.get("field")):
        return AlertRule(RuleKind.FOREIGN_KEY, (column,), other=str(other), other_columns=(arguments["field"],))
    return None


def _is_column(text: object) -> bool:
    return isinstance(text, str) and text.isidentifier()


def _node_named(manifest: Manifest, reader: Node, call: str) -> str | None:
    """The parent of `reader` that a `ref(...)` or a `source(...)` names."""
    names = re.findall(r"""[(,]\s*['"]([^'"]+)['"]""", call)
    parents = (manifest.nodes[id_] for id_ in reader.parents if id_ in manifest.nodes)
    if "source(" in call:
        return next((node.unique_id for node in parents if [node.source_name, node.name] == names), None)
    return next((node.unique_id for node in parents if [node.name] == names[-1:] and not node.source_name), None)
