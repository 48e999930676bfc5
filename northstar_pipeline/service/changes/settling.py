"""Settling what keeps a dataset behind: accepting its change, answering its question, or repairing it."""

from functools import cached_property

from northstar_pipeline.access.visibility import Visibility
from northstar_pipeline.model.datasets import Dataset, Failure, Kind, Status
from northstar_pipeline.model.errors import DependencyError, Label
from northstar_pipeline.model.hashing import hash_of
from northstar_pipeline.model.plans import Plan
from northstar_pipeline.model.questions import LOST_VALUES, Choice
from northstar_pipeline.refresh import kinds
from northstar_pipeline.service.caller import Caller
from northstar_pipeline.service.changes import applying, questions, repairs
from northstar_pipeline.service.reading.browsing import calls_for_repair
from northstar_pipeline.service.runs import runs
from northstar_pipeline.service.runs.runs import RunReport


def accept(caller: Caller, name: str, seen: str, *, reload: bool = False) -> RunReport:
    """Publish a held change or a refused load, if it is still the one that `NextSteps.awaiting` called `seen`."""
    dataset = caller.visibility().find_to_change(name)
    awaiting = NextSteps(caller).awaiting(str(dataset.name))
    if awaiting is None:
        raise DependencyError(f"No change to {dataset.name} waits any more, so nothing was accepted.")
    if awaiting != seen:
        raise DependencyError(f"Another change to {dataset.name} waits now, so nothing was accepted. Look at it first.")
    return runs.refresh(caller, [name], force=reload, accept=[name])


def answer(caller: Caller, name: str, question_id: str, choice: str) -> RunReport | Plan:
    """Remember the answer, and refresh the table by it. A plan that is refused, or breaks a dataset, is returned."""
    asked, chosen = questions.find_question(caller, name, question_id, choice)
    if plan := plan_of_answer(caller, asked, chosen):
        return RunReport(applying.apply(caller, plan).results) if plan.valid and not plan.breaks else plan
    name = asked.dataset.name.seen_from(caller.project)
    return runs.refresh(caller, [name]) if remember_answer(caller, asked, chosen) else RunReport([])


def plan_of_answer(caller: Caller, asked: questions.OpenQuestion, chosen: Choice) -> Plan | None:
    """Return the edit of a cleaning query that the answer calls for. Any other answer goes to `remember_answer`."""
    if kinds.of(asked.dataset).reads_source or asked.question.id == LOST_VALUES:
        return None
    return repairs.plan_answer(caller, asked.dataset.name.seen_from(caller.project), asked.question.id, chosen.name)


def remember_answer(caller: Caller, asked: questions.OpenQuestion, chosen: Choice) -> bool:
    """Store an answer that changes no query, and return whether the table must be loaded again."""
    if is_load := kinds.of(asked.dataset).reads_source:
        questions.answer_load(caller, asked, chosen)
    else:
        questions.accept_lost_values(caller, asked.dataset)
    return is_load


class NextSteps:
    """What the caller can do about each dataset's trouble. An interface asks here before it offers a step."""

    def __init__(self, caller: Caller) -> None:
        self._caller = caller

    def awaiting(self, name: str) -> str | None:
        """Identify the held change or the refused load that the caller may accept, if there is one."""
        dataset, failure = self._changeable(name), self._failure(name)
        if not (dataset and failure and (failure.held or failure.ways_out)):
            return None
        held = self._caller.catalog.candidates.held(dataset)
        change = held.assessment.change if held else None
        return hash_of((failure.message, change))

    def is_held(self, name: str) -> bool:
        return bool((failure := self._failure(name)) and failure.held)

    def has_held_rows(self, name: str) -> bool:
        return self.is_held(name) and not self._by_name[name].view

    def waits_for_an_answer(self, name: str) -> bool:
        return bool((failure := self._failure(name)) and failure.questions)

    def needs_another_query(self, name: str) -> bool:
        """Return whether the trouble lies in a query that the caller may change."""
        dataset = self._changeable(name)
        if dataset is None or dataset.head is None or not self._view.sees_inputs(dataset):
            return False
        if (failure := dataset.failure) is None:
            return any(map(calls_for_repair, self._caller.catalog.alerts.open(dataset.id)))
        is_own = dataset.status is not Status.SKIPPED and failure.cause is None and not failure.held
        return is_own and failure.label in (Label.UPSTREAM_CHANGE, Label.SQL_ERROR)

    def repair_can_help(self, name: str) -> bool:
        """Return whether a repair has something to propose.

        The rules mend a cleaning query. With no model, any other is only accepted again on its inputs' new types.
        """
        dataset = self._changeable(name)
        if dataset is None or not self.needs_another_query(name):
            return False
        if kinds.of(dataset).cleans_raw or self._caller.workspace.settings.ai.model_name:
            return True
        is_upstream = dataset.failure is not None and dataset.failure.label is Label.UPSTREAM_CHANGE
        return is_upstream and self._has_all_it_reads(dataset)

    def may_answer(self, name: str) -> bool:
        """Return whether the caller may answer its questions. A load's answers are settings, which admins change."""
        dataset = self._changeable(name)
        return dataset is not None and (self._caller.user.is_admin or not kinds.of(dataset).reads_source)

    def options_of(self, name: str) -> tuple[str, str] | None:
        """Return the source and the key whose options say how a raw table is read, if the caller may change them.

        A nested list is read with its parent. An API's one table has no key here, since its options are the source's.
        """
        dataset = self._changeable(name) if self._caller.user.is_admin else None
        if dataset is None or dataset.kind is not Kind.LOAD or dataset.name.project != self._caller.project:
            return None
        while dataset.refs and (parent := self._view.graph.resolve(dataset, dataset.refs[0])):
            dataset = parent
        if not dataset.source or not (source := self._caller.workspace.settings.sources.get(dataset.source)):
            return None
        return dataset.source, "" if source.url.lower().startswith(
            ("http://", "https://")
        ) else dataset.source_key or ""

    @cached_property
    def _view(self) -> Visibility:
        return self._caller.visibility()

    @cached_property
    def _by_name(self) -> dict[str, Dataset]:
        return {self._view.name(dataset): dataset for dataset in self._view.graph if self._view.sees(dataset)}

    def _failure(self, name: str) -> Failure | None:
        dataset = self._by_name.get(name)
        return self._view.failure(dataset) if dataset else None

    def _changeable(self, name: str) -> Dataset | None:
        dataset = self._by_name.get(name)
        return dataset if dataset and self._view.may_change(dataset) else None

    def _has_all_it_reads(self, dataset: Dataset) -> bool:
        head = self._caller.catalog.versions.head(dataset)
        for ref in dataset.refs:
            source = self._view.graph.resolve(dataset, ref)
            read = head.reads.get(str(ref), {}) if head else {}
            if source is None or not {column.name for column in source.columns}.issuperset(read):
                return False
        return True
