"""Turning requests into the steps of a plan. Nothing here changes the workspace."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path

from northstar_pipeline.access.visibility import require_admin
from northstar_pipeline.catalog.graph import Graph
from northstar_pipeline.model.checks import Problem
from northstar_pipeline.model.datasets import Dataset, Definition, Kind
from northstar_pipeline.model.errors import (
    NorthstarError,
    PassingError,
    PermissionDeniedError,
    SettingsError,
    SqlError,
    UpstreamChangeError,
)
from northstar_pipeline.model.expansions import has_marks
from northstar_pipeline.model.inputs import Input
from northstar_pipeline.model.names import LAKE, SHARED, DatasetName, Layer, Ref
from northstar_pipeline.model.naming import normalize_name
from northstar_pipeline.model.plans import Action, Step
from northstar_pipeline.model.remedies import Remedy
from northstar_pipeline.model.rules import VIEWS_CANNOT_BLOCK
from northstar_pipeline.model.secrets import redact
from northstar_pipeline.orchestration.cron import validate_schedule
from northstar_pipeline.queries.guard import analyse
from northstar_pipeline.queries.layers import layer_fault
from northstar_pipeline.queries.macros import expand
from northstar_pipeline.refresh import kinds
from northstar_pipeline.refresh.contracts import check_contract
from northstar_pipeline.refresh.discovery import cleaning_of
from northstar_pipeline.refresh.job import Goal, Job, Run
from northstar_pipeline.service.caller import Caller, require_project
from northstar_pipeline.service.changes import impact
from northstar_pipeline.service.changes.checkouts import macros_of_checkout
from northstar_pipeline.service.changes.configuring import hidden_rule, require_runnable, require_valid_queries
from northstar_pipeline.service.changes.forecast import Forecast
from northstar_pipeline.service.changes.ordering import inputs_first
from northstar_pipeline.service.changes.planned_rules import PlannedRules, with_rules_left_behind
from northstar_pipeline.service.changes.recommendation import recommend
from northstar_pipeline.service.changes.requests import Request
from northstar_pipeline.service.changes.steps import planned
from northstar_pipeline.service.changes.targets import parse_target
from northstar_pipeline.service.changes.unit_tests import as_problems, run_tests
from northstar_pipeline.workspace import mirror, sql_files

# Some file systems allow 255 bytes in a name, and a dataset's becomes part of several.
_LONGEST_NAME = 200


class _RefusedError(Exception):
    def __init__(self, *problems: Problem) -> None:
        self.problems = problems


class Planner:
    """Each step sees the earlier ones as if they had been applied.

    Without `trial`, no new dataset's query is run to its end.
    `left_out` names a session's drafts that were not selected. A `checkout` supplies the macros and the unit tests.
    """

    def __init__(
        self,
        caller: Caller,
        *,
        trial: bool = True,
        left_out: Collection[DatasetName] = (),
        checkout: Path | None = None,
    ) -> None:
        self.caller = caller
        self.view = caller.visibility()
        self.macros = macros_of_checkout(caller, checkout) if checkout else caller.workspace.macros()
        self._root = checkout or caller.workspace.root
        self._trial = trial
        self._left_out = left_out
        self._requested: Collection[DatasetName] = ()
        self._cycles: dict[DatasetName, str] = {}
        # The steps that a dependent's failure refuses, as they were planned.
        self._held_back: dict[DatasetName, Step] = {}
        self._begin()

    def plan(self, request: Request) -> Step:
        return self._with_rules([self.forecast.with_dependents(self._plan(request))])[0]

    def plan_all(self, requests: Sequence[Request]) -> list[Step]:
        """Steps that share a dependent go live together or not at all. The others stand alone."""
        self._requested = by_name = {request.name: request for request in requests}
        reads = {name: self._names_read(request) for name, request in by_name.items()}
        names, self._cycles = inputs_first(self.view.graph, reads)
        ordered = [by_name[name] for name in names]
        while True:
            steps = []
            for done, request in enumerate(ordered):
                self.caller.progress(f"Checking {request.name}", done, len(requests))
                steps.append(self._plan(request))
            whole = [self._with_edits_below(self.forecast.with_dependents(step), steps) for step in steps]
            whole = self._with_rules(impact.without_mended_breaks(self.view, whole))
            refused = {
                step.dataset.name: step for step, alone in zip(whole, steps, strict=True) if alone.valid != step.valid
            }
            if not refused:
                return whole
            # The others were planned on these. Their own candidates are saved, so this costs little.
            self._held_back |= refused
            self._begin()

    def _begin(self) -> None:
        self.forecast = Forecast(self.caller.workspace, self.view)
        self._teams = impact.TeamForecast(self.view)
        self._refused: set[DatasetName] = set()
        self._new = count(-1, -1)

    @property
    def _graph(self) -> Graph:
        return self.forecast.graph

    def _with_rules(self, steps: Sequence[Step]) -> list[Step]:
        return PlannedRules(self.caller.workspace, self.view, self.forecast, trial=self._trial).judge(steps)

    def _with_edits_below(self, step: Step, steps: Sequence[Step]) -> Step:
        """A dependent that the step breaks was to be mended by its own edit, so the two wait for each other."""
        unmended = [
            name for other in steps if not other.valid and (name := self.view.name(other.dataset)) in step.breaks
        ]
        if not (step.valid and unmended):
            return step
        message = f"It would break {unmended[0]}, whose own change is refused. Correct that one first."
        return replace(step, problems=(Problem("active", message),))

    def _plan(self, request: Request) -> Step:
        step = self._held_back.get(request.name) or self._try(request)
        if not step.valid:
            self._refused.add(request.name)
        return step

    def _try(self, request: Request) -> Step:
        existing = self.view.lookup(request.name)
        dataset = existing if existing and not request.must_be_new else self._new_dataset(request)
        action = Action.EDIT if dataset is existing else Action.CREATE
        step = Step(
            action,
            dataset,
            file_digest=request.file_digest,
            definition=None if has_marks(request.sql) else Definition(request.sql, request.origin),
        )
        try:
            settled = self._settle(dataset, request)
            request = replace(request, sql=self._expanded(request))
            require_valid_queries(self.caller.workspace, self.view, settled, settled.rules, self._requested)
            lost = impact.lost_settings(self.view.with_rules_as_seen(dataset), settled)
            step = replace(step, dataset=settled, warnings=tuple(lost))
            step = self._validate(step, request)
        except _RefusedError as refusal:
            step = replace(step, problems=refusal.problems)
        except PassingError:
            raise
        except NorthstarError as error:
            check = "runs" if isinstance(error, SqlError) else error.label.value
            step = replace(step, problems=(Problem(check, redact(str(error))),))
        shown = step.dataset if step.valid else self.view.with_rules_as_seen(step.dataset)
        return replace(step, dataset=shown, basis=impact.basis(self.view.graph, step.dataset))

    def configure(self, dataset: Dataset) -> Step:
        seen = self.view.with_rules_as_seen(dataset)
        problems = () if seen == dataset else (Problem("permission", hidden_rule(dataset)),)
        return Step(Action.CONFIGURE, seen, impact.basis(self.view.graph, dataset), problems=problems)

    def drop(self, dataset: Dataset) -> Step:
        self.view.require_change(dataset)
        if not kinds.of(dataset).has_query:
            require_admin(self.caller.user, "drop loads, replicas and external tables")
        step = impact.of_drop(self.view, self._graph, self.view.with_rules_as_seen(dataset))
        step = with_rules_left_behind(self.view, step)
        if mirror.holds_an_edit(self.caller.workspace, dataset):
            path = self.caller.workspace.sql_path(dataset)
            kept = f"{path} holds an edit, so it is kept, and `apply` would build it again."
            step = replace(step, warnings=(*step.warnings, kept))
        return replace(step, basis=impact.basis(self.view.graph, dataset, Action.DROP))

    def _expanded(self, request: Request) -> str:
        dialect = self.caller.workspace.warehouse(request.name.warehouse).dialect
        return expand(sql_files.parse(request.sql).sql, dialect, self.macros)

    def _new_dataset(self, request: Request) -> Dataset:
        """Make a new dataset, with a negative id that lets it stand in the graph beside those that exist."""
        name, provisional = request.name, next(self._new)
        raw = self.view.lookup(replace(name, layer=Layer.RAW))
        if name.layer is Layer.PROCESSED and raw and raw.source:
            return replace(cleaning_of(raw), id=provisional, session_id=request.session_id)
        return Dataset(provisional, name, Kind.QUERY, session_id=request.session_id)

    def _settle(self, dataset: Dataset, request: Request) -> Dataset:
        """The dataset with the requested settings, where it may have them."""
        name = dataset.name
        if dataset.id < 0:
            self._check_new_name(name)
        elif not kinds.of(dataset).has_query:
            raise _refusal("kind", f"{name} is a {dataset.kind} and has no query. Create a dataset that reads it.")
        self.view.require_change(dataset)
        if request.schedule and request.schedule != dataset.schedule:
            try:
                validate_schedule(request.schedule)
            except SettingsError as error:
                raise _refusal("schedule", str(error)) from error
        if request.target and name.warehouse == LAKE:
            raise _refusal(
                "target", f"Only a warehouse has targets. Name the dataset WAREHOUSE.{name}, or leave it out."
            )
        if request.view and (request.schedule or not kinds.of(dataset).may_be_view):
            why = (
                "A view is always current, so it has no schedule"
                if request.schedule
                else "A cleaned table cannot be a view"
            )
            raise _refusal("view", f"{why}. Make it a table.")
        if request.view and any(rule.blocking for rule in request.rules):
            raise _refusal("view", VIEWS_CANNOT_BLOCK)
        if request.waivers and not kinds.of(dataset).checks:
            raise _refusal(
                "waiver", f"Only a cleaning query is checked for lost values. Leave allow-loss out for {name}."
            )
        target = None
        if name.warehouse != LAKE:
            target = parse_target(self.caller.workspace.remote(name.warehouse), name, request.target)
        if dataset.version and (request.view, target) != (dataset.view, dataset.target):
            what = f"a {'view' if dataset.view else 'table'}" + (f" at {dataset.target}" if dataset.target else "")
            raise _refusal("fixed", f"{name} was built as {what}, and that is fixed. Create a new dataset instead.")
        return replace(
            dataset,
            view=request.view,
            target=target,
            schedule=request.schedule,
            rules=request.rules,
            declared=request.declared,
        )

    def _check_new_name(self, name: DatasetName) -> None:
        require_project(self.caller.workspace, name.project)
        if name.layer is Layer.RAW:
            raise _refusal("layer", "Raw tables come from sources. Create the dataset in processed or results.")
        if name.name != normalize_name(name.name) or len(name.name.encode()) > _LONGEST_NAME:
            usable = normalize_name(name.name)[:40] or "my_table"
            raise _refusal(
                "name", f"A name is short, with lower-case letters, digits and `_`. Try {name.layer}.{usable}."
            )
        if self.view.lookup(name):
            raise _refusal("name", f"{name} exists. Change it with " + Remedy.EDIT(name) + ", or choose another name.")
        if name in self._graph.by_name:
            raise _refusal("name", f"The name {name} is not available. Choose another.")

    def _validate(self, step: Step, request: Request) -> Step:
        workspace, dataset = self.caller.workspace, step.dataset
        if cycle := self._cycles.get(dataset.name):
            raise _refusal("cycle", f"These would make a cycle: {cycle}. Have one of them read something else.")
        head = workspace.catalog.versions.head(dataset) if dataset.id > 0 else None
        if request.file_digest and head and (head.sql.strip(), head.waivers) == (request.sql, request.waivers):
            require_runnable(workspace, dataset, dataset.rules)
            self.forecast.configure(dataset)
            return replace(step, action=Action.CONFIGURE, definition=None, problems=self._contract_problems(dataset))
        if head and self.view.sees_inputs(dataset):
            step = replace(step, previous_sql=head.written)
        if head and (changed := self.macros.changed_in(head.sql)):
            request = replace(request, note=request.note or f"It follows the change of {', '.join(changed)}.")
        given = Definition(
            request.sql, request.origin, cleaning=request.cleaning, usage=request.usage, note=request.note
        )
        dataset, definition = kinds.of(dataset).define(workspace, dataset, given, request.waivers)
        inputs = self._inputs(dataset)
        goal = Goal.PLAN if self._trial or dataset.published else Goal.DESCRIBE
        job = Job(Run(workspace), dataset, inputs, definition, is_edit=True, goal=goal)
        with self.view.guarding(_computed_from(inputs)):
            step, draft = self._refresh(job, replace(step, dataset=dataset))
        behind = [
            f"Its input {source.ref} is behind, so this is built from its last good data."
            for source in inputs
            if source.dataset.failure and not self.forecast.candidate(source.dataset, source.ref)
        ]
        # The joins of the views that it reads are counted too, and tell of those views' inputs.
        is_open = all(self.view.sees_through(d) for d in _computed_from(inputs) if d.view and d.id > 0)
        step = replace(step, warnings=(*step.warnings, *behind), joins=step.joins if is_open else ())
        if step.columns:
            step = impact.of_change(workspace, self.view, self._graph.with_datasets([dataset]), step)
            tests = run_tests(self._root, workspace.warehouse(dataset.name.warehouse), dataset, definition.sql, inputs)
            step = replace(step, problems=(*step.problems, *as_problems(tests)))
        if draft is None or not step.valid:
            return step
        self.forecast.add(draft)
        return self._teams.add(self._graph, step)

    def _contract_problems(self, dataset: Dataset) -> tuple[Problem, ...]:
        if not (dataset.declared.contract and dataset.published):
            return ()
        dialect = self.caller.workspace.warehouse(dataset.name.warehouse).dialect
        result = check_contract(dataset.declared.contract, dataset.columns, dialect)
        return () if result.passed else (Problem.of(result),)

    def _refresh(self, job: Job, step: Step) -> tuple[Step, Input | None]:
        dataset, warehouse = job.dataset, job.workspace.compute(job.dataset)
        step = replace(step, problems=tuple(warehouse.check_rights(dataset, job.inputs)))
        if job.definition and not dataset.version and kinds.of(dataset).may_be_view:
            step = replace(step, recommendation=recommend(analyse(job.definition.sql, warehouse.dialect), job.inputs))
        try:
            return planned(job, step)
        except (PermissionDeniedError, UpstreamChangeError):
            # Snowflake says that a table does not exist when the role may not read it.
            if not step.problems:
                raise
            return step, None

    def _inputs(self, dataset: Dataset) -> tuple[Input, ...]:
        unwired = self._graph.with_datasets([replace(dataset, refs=())])
        downstream = {dataset.id, *(found.id for found in unwired.descendants([dataset]))}
        found = [self._input(dataset, ref, downstream) for ref in dataset.refs]
        if problems := [item for item in found if isinstance(item, Problem)]:
            raise _RefusedError(*problems)
        return tuple(item for item in found if isinstance(item, Input))

    def _input(self, reader: Dataset, ref: Ref, downstream: set[int]) -> Input | Problem:
        if fault := layer_fault(reader, ref):
            return Problem("inputs", fault)
        source = self._graph.resolve(reader, ref)
        if ref == reader.name.ref:
            return Problem("cycle", f"{reader.name} would read itself. Read its inputs instead.")
        if source is None or (source.id > 0 and not self.view.sees(source)):
            return self._missing(reader, ref)
        if source.id in downstream:
            return Problem(
                "cycle", f"{ref} is built from {reader.name}, so reading it would make a cycle. Leave it out."
            )
        if source.name.warehouse != reader.name.warehouse:
            return Problem("inputs", _elsewhere(source, reader))
        if draft := self.forecast.candidate(source, ref):
            return draft
        if source.name in self._held_back:
            return Problem("active", f"Its input {ref} has problems of its own. Correct those first.")
        if not source.active:
            state = "is outdated" if source.published else "has not been built"
            return Problem("active", f"Its input {ref} {state}. " + Remedy.SHOW(source.name) + " says why.")
        return self.caller.workspace.input(source, ref)

    def _missing(self, reader: Dataset, ref: Ref) -> Problem:
        if ref.schema == SHARED:
            return Problem(
                "inputs", f"Nothing is shared with this project as {ref}. An admin can run " + Remedy.SHARE() + "."
            )
        name = DatasetName(reader.name.project, reader.name.warehouse, Layer(ref.schema), ref.name)
        if name in self._left_out:
            return Problem("active", f"It reads the draft {ref}, which is not selected. Select that one too.")
        if name in self._refused:
            return Problem("active", f"Its input {ref} has problems of its own. Correct those first.")
        if name.layer is Layer.RAW and self.caller.user.is_admin and self.caller.workspace.settings.sources:
            return Problem(
                "inputs", self.view.missing(str(name)) + " " + Remedy.RUN_AND_APPLY() + " loads new tables first."
            )
        for other in self.view.datasets():
            if other.name.ref == ref:
                return Problem("inputs", _elsewhere(other, reader))
        return Problem("inputs", self.view.missing(str(name)))

    def _names_read(self, request: Request) -> list[DatasetName]:
        try:
            refs = analyse(
                self._expanded(request), self.caller.workspace.warehouse(request.name.warehouse).dialect
            ).refs
        except NorthstarError:
            # `plan` meets the same fault, and reports it.
            return []
        return [replace(request.name, layer=Layer(ref.schema), name=ref.name) for ref in refs if ref.schema != SHARED]


def _computed_from(inputs: Sequence[Input]) -> list[Dataset]:
    """The inputs, and those of the views and drafts among them."""
    return [found for entry in inputs for found in (entry.dataset, *_computed_from(entry.inputs))]


def _refusal(check: str, message: str) -> _RefusedError:
    return _RefusedError(Problem(check, message))


def _elsewhere(source: Dataset, reader: Dataset) -> str:
    here, there = reader.name.warehouse, source.name.warehouse
    way = (
        "Deliver it with " + Remedy.REPLICATE(source.name, f"--to {here}") + "."
        if there == LAKE
        else f"Create the dataset in {there}, and bring lake tables there with " + Remedy.REPLICATE() + "."
    )
    return f"{source.name.ref} is in {there}, and a query reads only its own warehouse, {here}. " + way
