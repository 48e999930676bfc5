"""test, and import dbt."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from northstar_pipeline.cli.arguments import Checkout
from northstar_pipeline.cli.render import text
from northstar_pipeline.cli.shell import DONE, FAILED, Reply, Shell, command
from northstar_pipeline.model.wording import counted

app = typer.Typer()
importing = typer.Typer(help="Bring a project over from another tool.", no_args_is_help=True)
app.add_typer(importing, name="import")


@command(app, "test")
def run_tests(
    shell: Shell,
    names: Annotated[list[str] | None, typer.Argument(metavar="[NAME]...", help="Only these datasets.")] = None,
    checkout: Checkout = None,
) -> Reply:
    """Run the unit tests in sql/tests/ on the queries in sql/."""
    from northstar_pipeline.service.changes.testing import run_unit_tests

    results = run_unit_tests(shell.caller, names or (), checkout)
    failed = [result for result in results if not result.passed]

    def show() -> None:
        for result in results:
            text.say(f"{'ok    ' if result.passed else 'FAILED'}  {result.dataset}: {result.name}")
            for fault in result.faults:
                text.say(f"          {fault}")
        summary = f"\n{len(results) - len(failed):,} passed, {len(failed):,} failed."
        text.say(summary if results else "There are no tests. Write those of results.NAME in sql/tests/NAME.toml.")

    tests = [{**asdict(result), "passed": result.passed} for result in results]
    return Reply({"passed": not failed, "tests": tests}, show, FAILED if failed else DONE)


@command(importing, "dbt")
def import_dbt(
    shell: Shell,
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A compiled dbt project, or its manifest.json.")],
) -> Reply:
    """Write a dbt project's models, seeds, sources and tests as pending changes."""
    from northstar_pipeline.service.importing import manifest, project

    read = manifest.read(folder)
    shell.make_workspace(shell.root or Path.cwd().resolve())
    report = project.import_project(shell.caller, read)

    def show() -> None:
        text.say(f"Carried over: {report.summary}.")
        for title, entries in (("Differences", report.notes), ("Not carried over", report.not_carried)):
            text.section(title, (f"{entry.kind} {entry.name}: {entry.message}" for entry in entries))
        text.section("Your files differ from the import, and are kept. Delete one to import it again", report.kept)
        text.say(f"\nWrote {counted(len(report.written), 'file')}. Next: northstar run --apply")

    return Reply(asdict(report), show)
