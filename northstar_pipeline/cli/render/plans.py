"""A plan, step by step."""

from northstar_pipeline.cli.render import answers, history, text
from northstar_pipeline.cli.render.datasets import show_changes
from northstar_pipeline.model.changes import ChangeSummary, JoinCount
from northstar_pipeline.model.datasets import Kind, Outcome
from northstar_pipeline.model.plans import Action, Effect, Plan, Step
from northstar_pipeline.model.wording import counted

_ROWS_SHOWN = 5
_FATES = {Outcome.BUILT: "rebuilt", Outcome.FAILED: "breaks", Outcome.SKIPPED: "not tried"}


def show(plan: Plan, project: str) -> None:
    """A summary of every dataset that it touches comes first."""
    rows = [
        (name, what, history.rows_moved(change) if change else "") for name, what, change in overview(plan, project)
    ]
    if len(rows) != 1:
        text.say(summary(plan), "bold" if plan.valid and not plan.breaks else "bold red")
    if len(rows) > 1:
        text.table(("Dataset", "Change", "Rows"), rows)
    for step in plan.steps:
        _show_step(step, project)
    for effect in _effects(plan):
        if effect.change and not (effect.change.same_rows and effect.change.same_columns):
            text.heading(f"{effect.name}, as a dependent")
            history.show_change(effect.change, effect.examples)
    text.section("Dependents", (f"{e.name}: {e.message}" for e in _effects(plan) if e.message and not e.blocks))
    for step in plan.steps:
        _show_problems(step, project if len(rows) > 1 else None)


def summary(plan: Plan) -> str:
    if not plan.steps:
        return "There is nothing to apply."
    counts = {"refused": sum(not step.valid for step in plan.steps), "broken": len(plan.breaks)}
    troubles = ", ".join(f"{count} {word}" for word, count in counts.items() if count) or "nothing is refused or broken"
    return f"{counted(len(plan.steps), 'change')} and {counted(len(_effects(plan)), 'dependent')}: {troubles}."


def overview(plan: Plan, project: str) -> list[tuple[str, str, ChangeSummary | None]]:
    """Each dataset's name, what happens to it, and how its rows change."""
    steps = [(s.dataset.name.seen_from(project), s.action if s.valid else "refused", s.change) for s in plan.steps]
    return [*steps, *((effect.name, _FATES[effect.outcome], effect.change) for effect in _effects(plan))]


def _effects(plan: Plan) -> list[Effect]:
    return list({effect.name: effect for step in plan.steps for effect in step.dependents}.values())


def _show_step(step: Step, project: str) -> None:
    dataset = step.dataset
    form = "view" if dataset.view else "replica" if dataset.kind is Kind.REPLICA else "table"
    where = f" at {dataset.target}" if dataset.target else ""
    name = dataset.name.seen_from(project)
    title = (
        f"Roll {name} back to publication {step.restores}" if step.restores else f"{step.action.capitalize()} {name}"
    )
    text.heading(f"{title} ({form}{where})")
    if step.definition and step.previous_sql:
        text.sql_difference(step.previous_sql, step.definition.written)
    elif step.definition and step.definition.written:
        text.sql(step.definition.written)
    if step.definition and step.definition.note:
        text.say(f"  {step.definition.note}", "dim")
    if step.change and dataset.published:
        text.say()
        history.show_change(step.change, step.examples)
    elif step.preview:
        text.say()
        answers.show_rows(step.columns, step.preview[:_ROWS_SHOWN])
    show_changes(step.changes)
    if facts := _facts(step):
        text.say("\n" + "\n".join(facts))
    for warning in step.warnings:
        text.say(f"Note: {warning}", "yellow")


def _show_problems(step: Step, project: str | None) -> None:
    """Print why a step was refused. With `project`, each line names its dataset."""
    name = f" {step.dataset.name.seen_from(project)}" if project else ""
    for problem in step.problems:
        text.say(f"Refused{name} ({problem.check}): {problem.detail}", "red")
        if problem.statement:
            text.say("An administrator can run:")
            text.sql(problem.statement)


def join_in_words(join: JoinCount) -> str:
    fate = "are dropped" if join.drops else "find no match"
    moved = [f"{count:,} {what}" for count, what in ((join.repeated, "are repeated"), (join.unmatched, fate)) if count]
    outcome = f"of its {join.rows:,} rows, {' and '.join(moved)}" if moved else "each row matches one"
    return f"Join of {join.table} to {join.other} on {join.on}: {outcome}"


def _facts(step: Step) -> list[str]:
    dataset, advice = step.dataset, step.recommendation
    lists = {"Breaks": step.breaks}
    if step.action is not Action.DROP:
        columns = (
            {"Added": step.added, "Removed": step.removed, "Retyped": step.retyped}
            if dataset.view and dataset.published
            else {}
        )
        lists = {**columns, "Rebuilds": step.rebuilds, **lists}
    facts = [f"{title}: {', '.join(names)}" for title, names in lists.items() if names]
    facts += [join_in_words(join) for join in step.joins]
    if dataset.schedule:
        facts.append(f"Schedule: {dataset.schedule.cron} ({dataset.schedule.timezone})")
    if step.action is Action.CONFIGURE:
        facts.append(f"Alert rules: {'; '.join(rule.label for rule in dataset.rules) or 'none'}")
    facts += [f"Loses access to {loss.dataset}: {', '.join(loss.teams)}" for loss in step.loses_access]
    if advice and step.valid:
        choice = "as planned" if advice.view == dataset.view else "with --view" if advice.view else "without --view"
        facts.append(f"Recommended: a {'view' if advice.view else 'table'}, {choice}. {advice.reason}")
    return facts
