"""The questions that the data could not settle, and answering them."""

from dataclasses import dataclass

from northstar_pipeline.access.visibility import Visibility, require_admin
from northstar_pipeline.catalog import settings_file
from northstar_pipeline.catalog.catalog import Catalog
from northstar_pipeline.loads.discovery import entry_title
from northstar_pipeline.model.datasets import Dataset
from northstar_pipeline.model.errors import NotFoundError
from northstar_pipeline.model.questions import LOST_VALUES, Choice, Question
from northstar_pipeline.model.remedies import Remedy
from northstar_pipeline.refresh import alerts, kinds
from northstar_pipeline.service.caller import Caller


@dataclass(frozen=True)
class OpenQuestion:
    dataset: Dataset
    question: Question


def open_questions(catalog: Catalog, view: Visibility, dataset: Dataset) -> tuple[Question, ...]:
    """Their examples quote raw cells, so only those who see the raw table get any."""
    if not view.sees_through(dataset):
        return ()
    failure = view.failure(dataset)
    if kinds.of(dataset).reads_source:
        asked = dataset.load.questions if dataset.load else ()
    else:
        asked = catalog.reports.report(dataset).questions + _lost_values(catalog, dataset)
    return tuple({question.id: question for question in (*asked, *(failure.questions if failure else ()))}.values())


def list_questions(caller: Caller, name: str | None = None) -> list[OpenQuestion]:
    """Of one dataset and its raw table, or of the whole project."""
    view = caller.visibility()
    datasets = view.datasets()
    if name is not None:
        named = view.find(name)
        datasets = [*(d for d in view.graph.inputs(named) if kinds.of(d).reads_source and view.sees(d)), named]
    return [OpenQuestion(d, question) for d in datasets for question in open_questions(caller.catalog, view, d)]


def find_question(caller: Caller, name: str, question_id: str, choice: str) -> tuple[OpenQuestion, Choice]:
    """An open question, with the one of its choices that is named."""
    asked = list_questions(caller, name)
    caller.visibility().find_to_change(name)
    found = next((entry for entry in reversed(asked) if entry.question.id.lower() == question_id.lower()), None)
    if found is None:
        others = ", ".join(entry.question.id for entry in asked)
        next_step = f"It has: {others}." if others else "See " + Remedy.QUESTIONS() + "."
        raise NotFoundError(f"{name} has no open question {question_id}. " + next_step)
    choices = {option.name.lower(): option for option in found.question.choices}
    if choice.lower() not in choices:
        raise NotFoundError(f"{choice} is no answer to {found.question.id}. Choose one of: {', '.join(choices)}.")
    return found, choices[choice.lower()]


def answer_load(caller: Caller, asked: OpenQuestion, choice: Choice) -> None:
    """Writes the answer into the table's entry in northstar.toml. The next refresh loads the table by it."""
    import tomlkit

    require_admin(caller.user, "answer a load's questions, since that changes a source's settings")
    dataset, workspace = asked.dataset, caller.workspace
    source = workspace.settings.sources.get(dataset.source or "")
    if source is None:
        raise NotFoundError(f"The source of {dataset.name} is no longer in northstar.toml. Add it again first.")
    with caller.catalog.lock("settings"), settings_file.editing(workspace.root) as document:
        title = entry_title(source, dataset.source_key or "")
        table = settings_file.table_at(document["sources"][dataset.source], "table", title)
        table.setdefault("answers", tomlkit.inline_table())[asked.question.id] = choice.name
    workspace.reload_settings()
    caller.record("answer", dataset.name.in_full(), f"{asked.question.id}: {choice.name}")


def accept_lost_values(caller: Caller, dataset: Dataset) -> None:
    """Resolves the alerts. Only a greater loss is reported again."""
    caller.visibility().require_change(dataset)
    with caller.catalog.lock_dataset(dataset.id):
        alerts.resolve(caller.workspace, dataset, alerts.Topic.JUNK)
    caller.record("accept lost values", dataset.name.in_full())


def _lost_values(catalog: Catalog, dataset: Dataset) -> tuple[Question, ...]:
    topics = (alert.topic.partition(":") for alert in catalog.alerts.open(dataset.id))
    columns = [column for topic, _, column in topics if topic == alerts.Topic.JUNK]
    if not columns:
        return ()
    changes = [change for change in catalog.reports.report(dataset).changes if change.column in columns]
    examples = tuple(f"{cell} → NULL" for change in changes for cell in change.lost_examples)
    text = f"{', '.join(columns)}: Some values could not be read. Correct them in the source, or accept the loss."
    return (Question(LOST_VALUES, text, (Choice("accept", "They stay NULL, and the alert is resolved.", examples),)),)
