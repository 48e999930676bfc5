"""What the data cannot settle: a finding that says so, and a question where one answer would settle it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from northstar_pipeline.cleaning.decisions.context import Context, Decision
from northstar_pipeline.cleaning.decisions.text import as_text
from northstar_pipeline.cleaning.formats.cells import Cells
from northstar_pipeline.model.profiles import Finding, FindingKind
from northstar_pipeline.model.questions import Choice, Question
from northstar_pipeline.model.remedies import Remedy

EXAMPLES = 3
STAYS_TEXT = ", so it stays text."
KEEP_TEXT = Choice("text", "Leave the values as text.")


def ask(cells: Cells, context: Context, topic: str, doubt: str, choices: Sequence[Choice]) -> Decision:
    """Keep the column as text until a question is answered. `doubt` completes "The values can be read as …"."""
    note = f"Its values can be read as {doubt}{STAYS_TEXT}"
    text = as_text(cells, context, note)
    if context.answer(topic) == KEEP_TEXT.name:
        return text
    question = Question(context.question_id(topic), f"The values can be read as {doubt}.", (*choices, KEEP_TEXT))
    names = " or ".join(choice.name for choice in question.choices)
    advice = "Settle it with " + Remedy.ANSWER(f"processed.{context.table}", f"{question.id} CHOICE") + f": {names}."
    return replace(_doubtful(cells, text, advice), questions=(question,))


def mixed(cells: Cells, context: Context, formats: str) -> Decision:
    advice = (
        "No answer reads both: correct the source, or convert it with "
        + Remedy.EDIT(f"processed.{context.table}")
        + "."
    )
    return _doubtful(cells, as_text(cells, context, f"It mixes {formats}, so it stays text."), advice)


def _doubtful(cells: Cells, decision: Decision, advice: str) -> Decision:
    examples = tuple(dict.fromkeys(text for group in reversed(cells.figures) for text in group.texts))[:EXAMPLES]
    finding = Finding(FindingKind.AMBIGUOUS_FORMAT, (cells.name,), f"{cells.name}: {decision.note} " + advice, examples)
    return replace(decision, format=replace(decision.format, ambiguous=True), finding=finding)


def open_questions(decisions: Mapping[str, Decision]) -> tuple[Question, ...]:
    """One question for all the columns that share a doubt, since one file writes its columns in one way."""
    sharing: dict[str, dict[str, Question]] = {}
    for name, decision in decisions.items():
        for question in decision.questions:
            sharing.setdefault(question.id, {})[name] = question
    return tuple(map(_merged, sharing.values()))


def _merged(by_column: Mapping[str, Question]) -> Question:
    first, choices = next(iter(by_column.values())), dict[str, Choice]()
    for choice in (choice for question in by_column.values() for choice in question.choices):
        known = choices.get(choice.name, choice)
        choices[choice.name] = replace(
            known, examples=tuple(dict.fromkeys(known.examples + choice.examples))[:EXAMPLES]
        )
    return Question(first.id, f"{', '.join(by_column)}: {first.text}", tuple(choices.values()))
