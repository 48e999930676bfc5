"""The summary of a run."""

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

from northstar_pipeline.cli.render import text
from northstar_pipeline.model.datasets import Outcome
from northstar_pipeline.model.plans import Action
from northstar_pipeline.model.wording import counted, first_few
from northstar_pipeline.service.runs.building import Result
from northstar_pipeline.service.runs.highlights import Highlights
from northstar_pipeline.service.runs.runs import RunReport

if TYPE_CHECKING:
    from northstar_pipeline.service.changes.applying import Applied

_MOST_NAMED = 8


def show(report: RunReport, highlights: Highlights) -> None:
    moved = [result for result in report.results if result.outcome is not Outcome.UNCHANGED]
    if moved:
        _table(moved)
    text.section(
        "Cleaned", (f"{name}: {first_few(changes, _MOST_NAMED, '; ')}" for name, changes in highlights.cleaned.items())
    )
    troubles = [f"{source}: {failure.label.caption}. {failure.detail}" for source, failure in report.problems]
    notes = [f"{name}: {note}" for name, notes in highlights.attention.items() for note in notes]
    text.section("Needs attention", [*troubles, *_failures(moved), *notes])
    if moved or not report.results:
        text.section(
            "Passed over",
            (f"{source}: {first_few(files, _MOST_NAMED)}" for source, files in report.passed_over.items()),
        )
    text.say(("\n" if moved or troubles or notes else "") + _tally(report.results))
    if highlights.questions:
        asked = counted(highlights.questions, "question")
        text.say(f"{asked} that the data cannot settle. See `northstar questions`.", "yellow")
    if highlights.standing:
        text.say(f"Open warnings on {first_few(highlights.standing, _MOST_NAMED)}. See `northstar alerts`.", "yellow")
    if report.pending_files:
        text.say(f"{counted(report.pending_files, 'change')} in sql/ not applied. See `northstar plan`.", "yellow")


def show_applied(applied: "Applied") -> None:
    text.say()
    for step in applied.plan.steps:
        if step.action is Action.DROP and step.valid:
            text.say(f"Dropped {step.dataset.name}.")
    if applied.results:
        _table(applied.results)
    text.section("Needs attention", _failures(applied.results))


def _table(results: Sequence[Result]) -> None:
    text.table(
        ("Dataset", "Outcome", "Rows"),
        [(r.name, text.state(r.outcome), "view" if r.dataset and r.dataset.view else r.rows) for r in results],
    )


def _failures(results: Sequence[Result]) -> list[str]:
    """What is behind only because of another is told with its cause."""
    own = [r for r in results if not r.ok and not (r.dataset and r.dataset.failure and r.dataset.failure.cause)]
    return [f"{r.name}: {f'{r.label.caption}. ' if r.label else ''}{r.message}" for r in own or results if not r.ok]


def _tally(results: Sequence[Result]) -> str:
    if not results:
        return "There are no tables yet. Add some with `northstar run FOLDER`, or `northstar source add`."
    counts = Counter(result.outcome for result in results)
    if set(counts) == {Outcome.UNCHANGED}:
        return f"Nothing changed: {counted(len(results), 'dataset')} current."
    return ", ".join(f"{counts[outcome]} {outcome}" for outcome in Outcome if counts[outcome]) + "."
