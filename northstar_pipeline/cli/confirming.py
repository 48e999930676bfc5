"""Showing a plan, asking, and applying it."""

import sys
from typing import TYPE_CHECKING

import typer

from northstar_pipeline.cli.render import text
from northstar_pipeline.cli.shell import DONE, FAILED, WRONG_USAGE, Reply, Shell

if TYPE_CHECKING:
    from northstar_pipeline.model.plans import Plan


def confirm_and_apply(shell: Shell, plan: "Plan", *, yes: bool, dry_run: bool, partly: bool = False) -> Reply:
    """Show a plan, ask, and apply it. With `partly`, the valid steps of an invalid plan can still be applied."""
    from northstar_pipeline.cli.render import plans, runs
    from northstar_pipeline.service import documents
    from northstar_pipeline.service.changes.applying import apply_valid_steps

    project = shell.caller.project
    shell.progress.stop()
    unapplied = documents.plan(plan, project)
    applicable = any(step.valid for step in plan.steps) and (plan.valid or partly)
    if dry_run or not applicable:
        return Reply(unapplied, lambda: plans.show(plan, project), DONE if plan.valid else FAILED)
    if not shell.as_json:
        plans.show(plan, project)
    if not yes and (shell.as_json or not sys.stdin.isatty()):
        text.complain("Nothing was changed. Add --yes to apply this plan, or --dry-run to only see it.")
        return Reply(unapplied, lambda: None, WRONG_USAGE)
    if not yes and not typer.confirm("Apply?" if plan.valid else "Apply the valid changes?"):
        return Reply(unapplied, lambda: text.say("Nothing was changed."), FAILED)
    applied = apply_valid_steps(shell.caller, plan)
    return Reply(
        documents.plan(plan, project, applied), lambda: runs.show_applied(applied), DONE if applied.ok else FAILED
    )
