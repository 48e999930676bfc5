"""Datasets: the list, one in full, its versions and its lineage."""

from collections.abc import Sequence

from northstar_pipeline.cli.render import text
from northstar_pipeline.model.checks import with_examples
from northstar_pipeline.model.cleaning import ColumnCleaning
from northstar_pipeline.model.datasets import SchemaChangeKind
from northstar_pipeline.model.loads import LoadState
from northstar_pipeline.model.wording import counted
from northstar_pipeline.service.reading.datasets import Details, Summary, VersionInfo
from northstar_pipeline.service.reading.lineage import LineageGraph

_LATEST_SCHEMA_CHANGES = 10


def show_list(datasets: Sequence[Summary]) -> None:
    rows = [(d.name, text.state(_status(d)), "view" if d.view else d.rows, d.version, d.refreshed_at) for d in datasets]
    empty = "There are no datasets yet. Start with `northstar run FOLDER`."
    text.table(("Dataset", "Status", "Rows", "Version", "Refreshed"), rows, empty=empty)
    text.section("Behind", (f"{d.name}: {_trouble(d)}" for d in datasets if d.error))


def show_details(dataset: Details) -> None:
    summary = dataset.summary
    size = "a view" if summary.view else "" if summary.rows is None else counted(summary.rows, "row")
    text.say(f"{summary.name}: {', '.join(filter(None, (_status(summary), size)))}", "bold")
    if summary.description:
        text.say(summary.description)
    if summary.error:
        text.say(_trouble(summary), "red")
    facts = {
        "Refreshed": dataset.refresh
        + (f"; last at {text.moment(summary.refreshed_at)}" if summary.refreshed_at else ""),
        "Last build": dataset.method_reason,
        "Source": summary.source,
        "Target": dataset.target,
        "Reads": ", ".join(dataset.inputs),
        "Read by": ", ".join(dataset.dependents),
        "Uses": ", ".join(dataset.query.macros) if dataset.query else None,
        "Contract": "its columns and types are fixed" if dataset.contract else None,
        "Owner": summary.owner,
        "Teams": ", ".join(dataset.teams),
    }
    text.say("\n".join(f"{title}: {value}" for title, value in facts.items() if value))
    _show_columns(dataset)
    text.section("What the columns mean", (f"{name}: {about}" for name, about in dataset.column_descriptions.items()))
    for version in filter(None, (dataset.query, dataset.pending)):
        _show_version(version)
    show_changes(dataset.changes)
    if dataset.questions:
        text.section("Questions", [*(q.text for q in dataset.questions), f"See `northstar questions {summary.name}`."])
    text.section("Findings", (with_examples(finding.message, finding.examples) for finding in dataset.findings))
    text.section("The last load", _load_facts(dataset.load) if dataset.load else ())
    text.section("Alert rules", (f"{rule.label} ({'blocks' if rule.blocking else 'warns'})" for rule in dataset.rules))
    text.section("Warnings", (check.detail for check in dataset.checks if not check.passed))
    text.section(
        "Open alerts", (a.message for a in dataset.alerts if not summary.error or a.message != summary.error.message)
    )
    changes = [change for change in dataset.schema_changes if change.kind is not SchemaChangeKind.TABLE_ADDED]
    text.section(
        "Schema changes",
        (
            f"{text.moment(c.at)}  {c.kind.replace('_', ' ')} {c.column or ''} {c.detail}"
            for c in changes[-_LATEST_SCHEMA_CHANGES:]
        ),
    )


def show_changes(changes: Sequence[ColumnCleaning]) -> None:
    if changes:
        text.heading("What cleaning changed")
        rows = [(c.column, "\n".join(filter(None, (c.what, c.why))), c.changed, c.lost, _examples(c)) for c in changes]
        text.table(("Column", "What and why", "Cells", "Lost", "Examples"), rows)


def show_versions(versions: Sequence[VersionInfo]) -> None:
    if not versions:
        text.say("It has no query, and so no versions.")
    for version in versions:
        _show_version(version)


def show_lineage(lineage: LineageGraph) -> None:
    text.say(lineage.name, "bold")
    text.section("Upstream", (name + (" (direct)" if name in lineage.inputs else "") for name in lineage.upstream))
    text.section(
        "Downstream", (name + (" (direct)" if name in lineage.dependents else "") for name in lineage.downstream)
    )
    text.say()
    text.table(
        ("Column", "Comes from", "Goes to"),
        [(c.column, "\n".join(c.upstream), "\n".join(c.downstream)) for c in lineage.columns],
    )


def _status(dataset: Summary) -> str:
    return "held" if dataset.error and dataset.error.held else dataset.status


def _trouble(dataset: Summary) -> str:
    assert dataset.error is not None
    since = f" Behind since {text.moment(dataset.behind_since)}." if dataset.behind_since else ""
    return f"{dataset.error.label.caption}. {dataset.error.detail}{since}"


def _show_columns(dataset: Details) -> None:
    if not dataset.columns:
        return
    extra: dict[str, tuple[object, ...]] = {}
    titles: tuple[str, ...] = ()
    if dataset.load:
        titles, extra = (
            ("In the source", "Declared as"),
            {c.name: (c.source_name, c.declared_type) for c in dataset.load.columns},
        )
    elif dataset.profile:
        titles = ("NULLs", "Distinct (about)", "Least", "Greatest")
        extra = {c.name: (c.nulls, c.distinct, c.minimum, c.maximum) for c in dataset.profile.columns}
    text.say()
    text.table(("Column", "Type", *titles), [(c.name, c.type, *extra.get(c.name, ())) for c in dataset.columns])


def _show_version(version: VersionInfo) -> None:
    by = version.author if version.author == version.origin else f"{version.author} ({version.origin})"
    text.heading(f"Version {version.number}, {version.state}: by {by}, {text.moment(version.created_at)}")
    if usage := version.usage:
        tokens = usage.prompt_tokens + usage.completion_tokens
        text.say(f"  {usage.model}: {counted(usage.attempts, 'attempt')}, {counted(tokens, 'token')}", "dim")
    for remark in (version.note, version.waivers and f"May lose values in: {', '.join(version.waivers)}"):
        if remark:
            text.say(f"  {remark}", "yellow")
    text.sql(version.sql or "-- It reads data that you cannot see.")


def _examples(change: ColumnCleaning) -> str:
    pairs = [f"{before!r} → {'NULL' if after is None else after}" for before, after in change.examples[:2]]
    return "\n".join([*pairs, *(f"lost: {value}" for value in change.lost_examples[:3])])


def _load_facts(state: LoadState) -> list[str]:
    return [
        *([f"Primary key: {', '.join(state.primary_key)}"] if state.primary_key else []),
        *(
            f"Foreign key: {', '.join(k.columns)} to {k.parent} ({', '.join(k.parent_columns)})"
            for k in state.foreign_keys
        ),
        *([f"Cursor {state.cursor.column}, up to {state.cursor.value}"] if state.cursor else []),
        *([f"Partitioned by the month of {state.partition_column}"] if state.partition_column else []),
        *(f"Set aside. {lines}" for lines in state.set_aside),
        *state.notes,
    ]
