"""The datasets as they would be after a plan: its steps' candidates, and those of everything below them."""

from dataclasses import replace

from northstar_pipeline.access.visibility import Visibility
from northstar_pipeline.model.checks import Problem
from northstar_pipeline.model.datasets import Dataset, Outcome, Published, Status
from northstar_pipeline.model.errors import NorthstarError, PassingError, UpstreamChangeError
from northstar_pipeline.model.inputs import Input
from northstar_pipeline.model.names import LAKE, Ref
from northstar_pipeline.model.plans import Action, Effect, Step
from northstar_pipeline.model.remedies import joined
from northstar_pipeline.model.secrets import redact
from northstar_pipeline.refresh import kinds
from northstar_pipeline.refresh.job import Goal, Job, Run
from northstar_pipeline.service.changes.steps import planned
from northstar_pipeline.workspace.workspace import Workspace


class Forecast:
    """The datasets after a plan. A dependent is built once, when a step or `with_dependents` first asks for it."""

    def __init__(self, workspace: Workspace, view: Visibility) -> None:
        self._workspace = workspace
        self._view = view
        self.graph = view.graph
        self._candidates: dict[int, Input] = {}
        self._effects: dict[int, Effect | None] = {}

    def add(self, candidate: Input) -> None:
        self.graph = self.graph.with_datasets([replace(candidate.dataset, published=self._head(candidate.dataset))])
        self._candidates[candidate.dataset.id] = candidate

    def configure(self, dataset: Dataset) -> None:
        """Have the dataset judged by its new rules and contract."""
        self.graph = self.graph.with_datasets([dataset])

    def candidate(self, dataset: Dataset, ref: Ref) -> Input | None:
        """None where the plan leaves the dataset as it is, or could not build it."""
        self.effect(dataset)
        found = self._candidates.get(dataset.id)
        return found and replace(found, ref=ref)

    def effect(self, dataset: Dataset) -> Effect | None:
        """What the plan does to a dataset that is below its steps. None for any other."""
        if dataset.id not in self._effects and dataset.id not in self._candidates:
            inputs = self.graph.inputs(dataset)
            moved = [source for source in inputs if self.effect(source) or source.id in self._candidates]
            self._effects[dataset.id] = self._build(dataset, inputs) if moved else None
        return self._effects.get(dataset.id)

    def with_dependents(self, step: Step) -> Step:
        """The step with its effect on each dependent. It is refused if one would fail on the new data."""
        if step.dataset.id not in self._candidates:
            return step
        below = [dataset for dataset in self.graph.descendants([step.dataset]) if self._view.sees(dataset)]
        effects = tuple(effect for dataset in below if (effect := self.effect(dataset)))
        broken = [effect.name for effect in effects if effect.outcome is Outcome.FAILED]
        problems = [
            Problem("dependent", f"{effect.name} would fail, so nothing is published. " + effect.message)
            for effect in effects
            if effect.blocks
        ]
        return replace(
            step,
            dependents=effects,
            breaks=tuple(dict.fromkeys([*step.breaks, *broken])),
            problems=(*step.problems, *problems),
            warnings=(*step.warnings, *self._outside_the_lake([step.dataset, *below] if below else [])),
        )

    def _head(self, dataset: Dataset) -> Published | None:
        known = self._view.graph.by_id.get(dataset.id)
        return known.published if known else None

    def _build(self, dataset: Dataset, sources: list[Dataset]) -> Effect:
        name, definition = self._view.name(dataset), self._workspace.catalog.versions.head(dataset)
        if reason := self._why_untried(dataset, sources):
            return Effect(name, Outcome.SKIPPED, reason)
        step, accepts_columns = Step(Action.EDIT, dataset), True
        try:
            pairs = zip(sources, dataset.refs, strict=True)
            inputs = tuple(self.candidate(source, ref) or self._workspace.input(source, ref) for source, ref in pairs)
            job = Job(Run(self._workspace), dataset, inputs, definition, bool(dataset.pending), Goal.PLAN)
            step, candidate = planned(job, step)
        except PassingError:
            raise
        except NorthstarError as error:
            step, candidate = replace(step, problems=(Problem("runs", redact(str(error))),)), None
            accepts_columns = not isinstance(error, UpstreamChangeError)
        if candidate:
            self._candidates[dataset.id] = candidate
            return Effect(name, Outcome.BUILT, joined(step.warnings), step.change, step.examples)
        message = joined(problem.detail for problem in step.problems)
        if dataset.status is Status.ERROR:
            return Effect(name, Outcome.SKIPPED, "It is failing now, and would still fail. " + message)
        # A column may be removed on purpose, and its readers mended afterwards. They keep their last good data.
        return Effect(name, Outcome.FAILED, message, step.change, step.examples, blocks=accepts_columns)

    def _why_untried(self, dataset: Dataset, sources: list[Dataset]) -> str | None:
        """Whether a query fails tells of its inputs, so it is run only for a user who sees them."""
        if not (self._view.sees(dataset) and self._view.sees_through(dataset)):
            return "It reads data that you cannot see, so it is not tried."
        if not kinds.of(dataset).has_query or dataset.head is None:
            return "It is not tried here, and follows once its input is published."
        for source in sources:
            if source.id not in self._candidates and self.effect(source):
                return f"It is not tried, since {self._view.name(source)} is not built here."
            if source.id not in self._candidates and (source.status is not Status.OK or not source.published):
                return f"It is not rebuilt while {self._view.name(source)} is behind."
        return None if len(sources) == len(dataset.refs) else "It is not rebuilt while an input is gone."

    def _outside_the_lake(self, datasets: list[Dataset]) -> list[str]:
        return [
            f"The tables in {warehouse} are built again and swapped in one at a time, so all or none does not hold "
            "there. One that fails then keeps its last good data."
            for warehouse in sorted({dataset.name.warehouse for dataset in datasets} - {LAKE})
        ]
