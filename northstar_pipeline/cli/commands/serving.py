"""serve, ui and mcp: the commands that keep running."""

import json
import os
import sys
from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn, TextIO

import typer

from northstar_pipeline.cli.render import text
from northstar_pipeline.cli.shell import FAILED, Shell, command
from northstar_pipeline.model.errors import NorthstarError
from northstar_pipeline.model.secrets import redact

if TYPE_CHECKING:
    from northstar_pipeline.serve.server import Addresses, Callbacks

app = typer.Typer()

_DAGSTER_PORT = 3000


@command(app)
def serve(
    shell: Shell,
    port: Annotated[int, typer.Option(metavar="P", min=1, max=65535, help="The web app's port.")] = 8000,
    dagster_port: Annotated[
        int, typer.Option(metavar="Q", min=1, max=65535, help="The port of Dagster's UI.")
    ] = _DAGSTER_PORT,
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="Where the web app and Dagster's UI listen.")
    ] = "127.0.0.1",
    allow_host: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="A name that a proxy serves it under. Repeat for several.")
    ] = None,
    dagster_url: Annotated[
        str | None, typer.Option(metavar="URL", help="The address that a proxy serves Dagster's UI under, for links.")
    ] = None,
) -> NoReturn:
    """Keep everything current, and serve the web app, MCP over HTTP and Dagster's UI."""
    from northstar_pipeline.serve import server

    options = server.ServeOptions(host, port, dagster_port, allow_host or (), dagster_url)
    _until_stopped(shell, lambda callbacks: server.serve(shell.caller, options, callbacks))


@command(app)
def ui(
    shell: Shell,
    port: Annotated[int, typer.Option(metavar="P", min=1, max=65535, help="Its port, on loopback.")] = _DAGSTER_PORT,
    workspace_file: Annotated[
        Path | None, typer.Option(metavar="F", help="A Dagster workspace.yaml to load the code through.")
    ] = None,
) -> NoReturn:
    """Run Dagster's UI and daemon, without the web app."""
    from northstar_pipeline.serve.server import serve_dagster

    _until_stopped(shell, lambda callbacks: serve_dagster(shell.caller, port, workspace_file, callbacks))


@command(app)
def mcp(shell: Shell) -> NoReturn:
    """Serve MCP over standard input and output."""
    from northstar_pipeline.mcp.stdio import serve_stdio

    serve_stdio(shell.caller.workspace, shell.options.user, shell.caller.project)
    raise typer.Exit


def _until_stopped(shell: Shell, run: Callable[["Callbacks"], None]) -> NoReturn:
    """Runs a server. Its addresses are the command's one answer, so whatever follows goes to standard error."""
    from northstar_pipeline.serve.server import Callbacks

    answered = False

    def ready(addresses: "Addresses") -> None:
        nonlocal answered
        answered = True
        shell.progress.stop()
        addresses = replace(addresses, sign_in=None) if writes_to_journal(sys.stdout) else addresses
        if shell.as_json:
            sys.stdout.write(json.dumps(asdict(addresses)) + "\n")
        else:
            _show(addresses)
        sys.stdout.flush()

    shell.progress.update("Starting Dagster", 0, 1)
    try:
        run(Callbacks(ready, text.complain))
    except NorthstarError as error:
        if not answered:
            raise
        text.complain(redact(str(error)))
        raise typer.Exit(FAILED) from error
    raise typer.Exit


def writes_to_journal(output: TextIO) -> bool:
    """Return whether output goes to systemd's journal. Other accounts read that, so it gets no link that signs in."""
    if not (stream := os.environ.get("JOURNAL_STREAM")):
        return False
    try:
        status = os.fstat(output.fileno())
    except OSError:
        return False
    return stream == f"{status.st_dev}:{status.st_ino}"


def _show(addresses: "Addresses") -> None:
    lines = {
        "Web app": addresses.web,
        "Sign in": addresses.sign_in and f"{addresses.sign_in} (works once)",
        "MCP": addresses.mcp,
        "Dagster": addresses.dagster,
        "Logs": addresses.logs,
    }
    for title, address in lines.items():
        if address:
            text.say(f"{title:<9}{address}")
    text.say("Watching the sources. Ctrl-C stops everything.", "dim")
