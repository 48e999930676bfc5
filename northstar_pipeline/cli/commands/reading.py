"""ls, show, query, versions, lineage, relationships and alerts."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from northstar_pipeline.cli.arguments import Checkout, Name, Warehouse
from northstar_pipeline.cli.render import text
from northstar_pipeline.cli.shell import Reply, Shell, command
from northstar_pipeline.model.names import LAKE
from northstar_pipeline.model.wording import counted

app = typer.Typer()

_ROWS_IN_A_TERMINAL = 100


class OutputFormat(StrEnum):
    TABLE = "table"
    CSV = "csv"


@command(app, "ls")
def list_datasets(shell: Shell) -> Reply:
    """List the datasets."""
    from northstar_pipeline.cli.render import datasets as render
    from northstar_pipeline.service import documents
    from northstar_pipeline.service.reading import datasets

    found = datasets.list_datasets(shell.caller)
    return Reply({"datasets": [documents.summary(dataset) for dataset in found]}, lambda: render.show_list(found))


@command(app)
def show(shell: Shell, name: Name) -> Reply:
    """Describe one dataset: its columns, query, changes and findings."""
    from northstar_pipeline.cli.render import datasets as render
    from northstar_pipeline.service import documents
    from northstar_pipeline.service.reading import datasets

    found = datasets.describe(shell.caller, name)
    return Reply(documents.details(found), lambda: render.show_details(found))


@command(app)
def query(
    shell: Shell,
    sql: Annotated[str, typer.Argument(metavar="SQL", help="One SELECT over datasets, written layer.name.")],
    warehouse: Warehouse = LAKE,
    format_: Annotated[OutputFormat, typer.Option("--format", help="How to print the rows.")] = OutputFormat.TABLE,
    output: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the rows to a .csv, .parquet, .xlsx or .jsonl file.")
    ] = None,
    limit: Annotated[
        int | None, typer.Option(min=0, max=2**31, help="At most this many rows. A table shows 100.")
    ] = None,
    as_of: Annotated[
        str | None, typer.Option(metavar="WHEN", help="Read the tables as they were at an ISO time, a date or a tag.")
    ] = None,
    planned: Annotated[bool, typer.Option("--planned", help="Read the tables as `apply` would leave them.")] = False,
    checkout: Checkout = None,
) -> Reply:
    """Read data."""
    from northstar_pipeline.cli.render import answers
    from northstar_pipeline.service import documents
    from northstar_pipeline.service.reading import querying

    state = None
    if planned or checkout:
        from northstar_pipeline.service.reading.planned import Planned

        if as_of:
            raise typer.BadParameter("A plan is made on the present tables. Give --as-of or --planned, and not both.")
        state = Planned.of(shell.caller, checkout)
    opened = querying.open_query(shell.caller, sql, warehouse, as_of, state)
    if output:
        from northstar_pipeline.service.exporting.export import write_file

        export = write_file(shell.caller, opened, output, limit)
        answers.warn_behind(export.behind)
        return Reply.saying(
            f"Wrote {counted(export.rows, 'row')} to {output}.", output=str(output), **documents.plain(export)
        )
    if format_ is OutputFormat.CSV and not shell.as_json:
        from northstar_pipeline.service.exporting.export import FileFormat, write_stream

        sys.stdout.flush()
        export = write_stream(opened, sys.stdout.buffer, FileFormat.CSV, limit)
        return Reply({}, lambda: answers.warn_behind(export.behind))
    written = {}
    if shell.as_json and limit is None:
        # A query that fails half way must print its error alone, so the rows wait in a file.
        written["rows"] = shell.json_file()
        answer = querying.write_rows(opened, written["rows"])
    else:
        limit = _ROWS_IN_A_TERMINAL if limit is None else limit
        answer = querying.run_query(shell.caller, sql, warehouse=warehouse, limit=limit, as_of=as_of, state=state)
    columns = [documents.plain(column) for column in answer.columns]
    return Reply(vars(answer) | {"columns": columns} | written, lambda: answers.show(answer))


@command(app)
def versions(shell: Shell, name: Name) -> Reply:
    """List the versions of a dataset's query, oldest first."""
    from northstar_pipeline.cli.render import datasets as render
    from northstar_pipeline.service import documents
    from northstar_pipeline.service.reading import datasets

    found = datasets.list_versions(shell.caller, name)
    return Reply({"versions": [documents.plain(version) for version in found]}, lambda: render.show_versions(found))


@command(app)
def lineage(
    shell: Shell, name: Name, column: Annotated[str | None, typer.Option(metavar="C", help="Only this column.")] = None
) -> Reply:
    """Show inputs and dependents, by table and by column."""
    from northstar_pipeline.cli.render import datasets as render
    from northstar_pipeline.service import documents
    from northstar_pipeline.service.reading import lineage

    found = lineage.lineage(shell.caller, name, column)
    return Reply(documents.plain(found), lambda: render.show_lineage(found))


@command(app)
def relationships(shell: Shell) -> Reply:
    """List the probable joins between processed tables."""
    from northstar_pipeline.service import documents
    from northstar_pipeline.service.reading import lineage

    found = lineage.list_relationships(shell.caller)
    rows = [
        (j.table, ", ".join(j.columns), j.parent, ", ".join(j.parent_columns), j.orphans, f"{j.orphan_percent:.3g}%")
        for j in found
    ]
    header = ("Table", "Columns", "Parent", "Its columns", "Orphans", "Share")
    return Reply(
        {"relationships": [documents.plain(join) for join in found]},
        lambda: text.table(header, rows, empty="No relationships were found."),
    )


@command(app)
def alerts(shell: Shell) -> Reply:
    """List every alert posted, oldest first."""
    from northstar_pipeline.service import documents
    from northstar_pipeline.service.reading import conversations

    found = conversations.list_alerts(shell.caller)
    rows = [
        (a.posted_at, a.dataset, a.label.caption, "resolved" if a.resolved_at else "open", a.message) for a in found
    ]
    return Reply(
        {"alerts": [documents.alert(alert) for alert in found]},
        lambda: text.table(
            ("Posted", "Dataset", "Label", "State", "Message"), rows, empty="No alerts have been posted."
        ),
    )
