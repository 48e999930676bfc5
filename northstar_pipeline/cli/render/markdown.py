"""A plan as Markdown, for a pull request. It gives counts and totals, and leaves example rows out."""

import re
from collections.abc import Iterator
from difflib import unified_diff

from northstar_pipeline.cli.render.history import difference_of, rows_moved
from northstar_pipeline.cli.render.plans import join_in_words, overview, summary
from northstar_pipeline.model.changes import ChangeSummary
from northstar_pipeline.model.plans import Plan, Step


def plan_as_markdown(plan: Plan, project: str) -> str:
    lines = [f"## Northstar plan: {_text(summary(plan))}"]
    if plan.steps:
        lines += ["", "| Dataset | Change | Rows | Totals |", "|---|---|---|---|"]
    for name, what, change in overview(plan, project):
        lines.append(f"| {_text(name)} | {what} | {rows_moved(change) if change else ''} | {_totals(change)} |")
    for step in plan.steps:
        lines += _details(step, project)
    return "\n".join(lines) + "\n"


def _details(step: Step, project: str) -> Iterator[str]:
    yield from ("", f"### {_text(step.dataset.name.seen_from(project))}", "")
    yield from (f"- **Refused:** {_text(problem.message)}" for problem in step.problems)
    lists = {"Breaks": step.breaks, "Removes the columns": step.removed, "Retypes the columns": step.retyped}
    yield from (f"- **{title}:** {_text(', '.join(names))}" for title, names in lists.items() if names)
    yield from (f"- {_text(note)}" for note in (*map(join_in_words, step.joins), *step.warnings))
    if step.definition:
        old, new = ((sql or "").strip().splitlines() for sql in (step.previous_sql, step.definition.written))
        body = "\n".join(list(unified_diff(old, new, lineterm=""))[2:])
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", body))])
        yield from ("", f"{fence}diff", body, fence)


def _totals(change: ChangeSummary | None) -> str:
    moved = [(c.column, by) for c in change.columns if (by := difference_of(change, c))] if change else []
    return "<br>".join(f"{_text(name)} {by}" for name, by in moved)


def _text(words: str) -> str:
    """Names and messages are users' text, which must not become markup, a link or a mention."""
    plain = re.sub(r"[\\`*_~\[\]<>|#!&]", r"\\\g<0>", " ".join(words.split()))
    return plain.replace("@", "@\u200b").replace("://", ":\u200b//")
