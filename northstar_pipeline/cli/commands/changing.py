"""The commands that show a plan, and apply it."""

from typing import Annotated

import typer

from northstar_pipeline.cli import arguments as a
from northstar_pipeline.cli.confirming import confirm_and_apply
from northstar_pipeline.cli.shell import DONE, FAILED, Reply, Shell, command
from northstar_pipeline.model.plans import PreferredSide

app = typer.Typer()

Keep = Annotated[
    PreferredSide | None, typer.Option(help="Which side wins where a file and the catalog have both changed.")
]


@command(app)
def create(
    shell: Shell,
    name: a.Name,
    sql: a.Sql = None,
    file: a.SqlPath = None,
    ask: a.Ask = None,
    view: a.View = False,
    schedule: a.Cron = None,
    timezone: a.Timezone = "UTC",
    target: a.Target = None,
    yes: a.Yes = False,
    dry_run: a.DryRun = False,
) -> Reply:
    """Create a dataset from SQL, or from words."""
    from northstar_pipeline.service.changes.plans import plan_create

    sql, when = a.query_from(sql, file, ask), a.schedule_from(schedule, timezone)
    plan = plan_create(shell.caller, name, sql=sql, ask=ask, view=view, schedule=when, target=target)
    return confirm_and_apply(shell, plan, yes=yes, dry_run=dry_run)


@command(app)
def edit(
    shell: Shell,
    name: a.Name,
    sql: a.Sql = None,
    file: a.SqlPath = None,
    ask: a.Ask = None,
    allow_loss: Annotated[list[str] | None, typer.Option(metavar="COLUMN", help="Round or mask it on purpose.")] = None,
    view: Annotated[bool | None, typer.Option("--view/--table", help="Only until the first build.")] = None,
    target: a.Target = None,
    yes: a.Yes = False,
    dry_run: a.DryRun = False,
) -> Reply:
    """Give a dataset a new version."""
    from northstar_pipeline.service.changes.plans import plan_edit

    sql = a.query_from(sql, file, ask)
    plan = plan_edit(shell.caller, name, sql=sql, ask=ask, allow_loss=allow_loss or (), view=view, target=target)
    return confirm_and_apply(shell, plan, yes=yes, dry_run=dry_run)


@command(app)
def clean(
    shell: Shell,
    name: a.Name,
    rules: Annotated[bool, typer.Option("--rules", help="Leave the model out.")] = False,
    yes: a.Yes = False,
    dry_run: a.DryRun = False,
) -> Reply:
    """Have a cleaning query written afresh."""
    from northstar_pipeline.service.changes.repairs import plan_clean

    return confirm_and_apply(shell, plan_clean(shell.caller, name, rules_only=rules), yes=yes, dry_run=dry_run)


@command(app)
def restore(
    shell: Shell,
    name: a.Name,
    number: Annotated[int, typer.Argument(metavar="N", min=0, max=2**31 - 1, help="The version.")],
    yes: a.Yes = False,
    dry_run: a.DryRun = False,
) -> Reply:
    """Apply an old version again, as a new one."""
    from northstar_pipeline.service.changes.plans import plan_restore

    return confirm_and_apply(shell, plan_restore(shell.caller, name, number), yes=yes, dry_run=dry_run)


@command(app)
def repair(shell: Shell, name: a.Name, yes: a.Yes = False, dry_run: a.DryRun = False) -> Reply:
    """Propose a fix for a failing dataset."""
    from northstar_pipeline.service.changes.repairs import plan_repair

    return confirm_and_apply(shell, plan_repair(shell.caller, name), yes=yes, dry_run=dry_run)


@command(app)
def drop(shell: Shell, name: a.Name, yes: a.Yes = False, dry_run: a.DryRun = False) -> Reply:
    """Delete a dataset. Its dependents keep their data, and are outdated."""
    from northstar_pipeline.service.changes.plans import plan_drop

    return confirm_and_apply(shell, plan_drop(shell.caller, name), yes=yes, dry_run=dry_run)


@command(app)
def replicate(
    shell: Shell,
    name: a.Name,
    to: Annotated[str, typer.Option(metavar="WAREHOUSE", help="Where to deliver it.")],
    target: a.Target = None,
    yes: a.Yes = False,
    dry_run: a.DryRun = False,
) -> Reply:
    """Deliver a lake table into a warehouse, after each refresh."""
    from northstar_pipeline.service.changes.plans import plan_replicate

    return confirm_and_apply(shell, plan_replicate(shell.caller, name, to, target), yes=yes, dry_run=dry_run)


@command(app)
def plan(
    shell: Shell,
    keep: Keep = None,
    checkout: a.Checkout = None,
    check: Annotated[bool, typer.Option("--check", help="Also exit with 1 if a dependent would break.")] = False,
    markdown: Annotated[bool, typer.Option("--markdown", help="Print it as Markdown, for a pull request.")] = False,
) -> Reply:
    """Show what the changes in sql/ would do."""
    from northstar_pipeline.cli.render import plans, text
    from northstar_pipeline.cli.render.markdown import plan_as_markdown
    from northstar_pipeline.service import documents
    from northstar_pipeline.service.changes.pending import plan_files

    found, project = plan_files(shell.caller, keep=keep, checkout=checkout), shell.caller.project
    return Reply(
        documents.plan(found, project),
        lambda: text.say(plan_as_markdown(found, project)) if markdown else plans.show(found, project),
        DONE if found.valid and not (check and found.breaks) else FAILED,
    )


@command(app)
def apply(shell: Shell, keep: Keep = None, yes: a.Yes = False, dry_run: a.DryRun = False) -> Reply:
    """Build the changes in sql/."""
    from northstar_pipeline.service.changes.pending import plan_files

    return confirm_and_apply(shell, plan_files(shell.caller, keep=keep), yes=yes, dry_run=dry_run, partly=True)
