"""move."""

from typing import Annotated

import typer

from northstar_pipeline.cli.shell import Reply, Shell, command
from northstar_pipeline.model.wording import counted

app = typer.Typer()


@command(app)
def move(
    shell: Shell,
    catalog: Annotated[str | None, typer.Option(metavar="URL", help="An empty PostgreSQL database.")] = None,
    lake: Annotated[str | None, typer.Option(metavar="LOCATION", help="A folder on S3: s3://bucket/folder.")] = None,
) -> Reply:
    """Copy the catalog to PostgreSQL or the lake to S3, verify the copy, and switch to it."""
    from northstar_pipeline.serve.listening import server_lock
    from northstar_pipeline.service.admin import moving

    if not (catalog or lake):
        raise typer.BadParameter("Say what to move: give --catalog, --lake or both.")
    said, tables, rows = [], None, None
    with server_lock(shell.caller.workspace):
        if lake:
            tables = moving.move_lake(shell.caller, lake)
            said.append(f"The lake is now at {lake}, with {counted(tables, 'table')}. Its old files are left.")
        if catalog:
            rows = moving.move_catalog(shell.caller, catalog)
            said.append(f"The catalog is now in PostgreSQL. The old one is left as .northstar/{moving.OLD_CATALOG}.")
    return Reply.saying("\n".join(said), tables=tables, catalog_rows=rows)
