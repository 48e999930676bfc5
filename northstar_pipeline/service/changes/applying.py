"""Applying a plan: its versions are stored, and then built in dependency order."""

from contextlib import ExitStack
from dataclasses import dataclass, replace
from uuid import uuid4

from northstar_pipeline.access.teams import Teams, enforce_rule, note_lost_input
from northstar_pipeline.access.visibility import Visibility, require_admin, require_editor
from northstar_pipeline.model.clock import now
from northstar_pipeline.model.conversations import Message, Speaker
from northstar_pipeline.model.datasets import Dataset
from northstar_pipeline.model.errors import DependencyError, NotFoundError, SqlError
from northstar_pipeline.model.people import Grant
from northstar_pipeline.model.plans import Action, Plan, Step
from northstar_pipeline.refresh import alert_rules, alerts, kinds
from northstar_pipeline.refresh.finish import RELATIONSHIPS_LOCK
from northstar_pipeline.refresh.job import RunOptions
from northstar_pipeline.service.caller import Caller
from northstar_pipeline.service.changes import impact
from northstar_pipeline.service.changes.rollbacks import apply_rollback
from northstar_pipeline.service.runs.building import Result, build, results
from northstar_pipeline.workspace import mirror, sql_files


class StalePlanError(DependencyError):
    def __init__(self, name: object) -> None:
        super().__init__(
            f"The plan is stale: {name} or an input changed after it was made. Nothing was applied. Plan again."
        )


@dataclass(frozen=True)
class Applied:
    """A plan that was applied. `results` cover the datasets that were changed, and all that depend on them."""

    plan: Plan
    results: list[Result]

    @property
    def ok(self) -> bool:
        return self.plan.valid and all(result.ok for result in self.results)


def save_plan(caller: Caller, plan: Plan) -> str:
    """Keeps a valid plan for `apply_saved`, and returns its id."""
    _require_valid(plan)
    return caller.catalog.plans.save(plan, caller.user.name)


def apply_saved(caller: Caller, plan_id: str) -> Applied:
    require_editor(caller.user)
    if (plan := caller.catalog.plans.take(plan_id, caller.user.name)) is None:
        raise NotFoundError("There is no such plan: each is applied once, by its author, within a day. Plan again.")
    return apply(caller, plan)


def apply(caller: Caller, plan: Plan) -> Applied:
    _require_valid(plan)
    return apply_valid_steps(caller, plan)


def apply_valid_steps(caller: Caller, plan: Plan) -> Applied:
    """Apply the valid steps, so that one bad file holds back no other. A step that needs an invalid one is invalid."""
    require_editor(caller.user)
    steps = [step for step in plan.steps if step.valid]
    # A rollback and the builds that follow it are one run, so that no moment of the past lies between them.
    run_id = str(uuid4())
    with ExitStack() as locks:
        for dataset_id in sorted(step.dataset.id for step in steps if step.dataset.id > 0):
            locks.enter_context(caller.catalog.lock_dataset(dataset_id))
        before = caller.visibility()
        changed = _store(caller, steps)
        changed += [_roll_back(caller, step, run_id) for step in steps if step.restores]
        dropped = [step.dataset for step in steps if step.action is Action.DROP]
        for dataset in dropped:
            # A run that is ending may be counting its orphans.
            with caller.catalog.lock(RELATIONSHIPS_LOCK):
                _drop(caller, dataset)
    for dataset in changed:
        _follow_up(caller, dataset)
    build(caller, RunOptions(due=False), [dataset.id for dataset in changed], run_id=run_id)
    after = caller.visibility()
    affected = [*changed, *after.graph.descendants(changed), *before.graph.descendants(dropped)]
    return Applied(plan, results(after, before.graph, {dataset.id for dataset in affected}))


def _require_valid(plan: Plan) -> None:
    for step in plan.steps:
        if step.problems:
            raise SqlError(f"The plan for {step.dataset.name} cannot be applied. " + step.problems[0].message)


def _store(caller: Caller, steps: list[Step]) -> list[Dataset]:
    """All or nothing. Rights are narrowed in the same transaction, before any data is published."""
    kept = [step for step in steps if step.action not in (Action.DROP, Action.ROLLBACK)]
    with caller.catalog.transaction():
        view = caller.visibility()
        for step in steps:
            _recheck(view, step)
            if _draft_changed(caller, step) or _file_is_back(caller, step):
                raise StalePlanError(step.dataset.name)
        # An exception that has lapsed since the last change must not cover this one.
        enforce_rule(caller.catalog, caller.user.name)
        changed = [_store_step(caller, step) for step in kept]
        if kept and caller.catalog.graph().has_cycle():
            raise StalePlanError(kept[0].dataset.name)
        enforce_rule(caller.catalog, caller.user.name)
        # A file without its version is a pending change. A version without its file would be missing from sql/ unseen.
        for step, dataset in zip(kept, changed, strict=True):
            if step.file_digest:
                mirror.adopt(caller.workspace, dataset, step.file_digest)
            mirror.write(caller.workspace, dataset)
    return changed


def _recheck(view: Visibility, step: Step) -> None:
    """Check a step's rights and versions again, since they may have moved after it was planned."""
    dataset = step.dataset
    hidden = (dataset.id > 0 and not view.sees(dataset)) or (step.definition and not view.sees_inputs(dataset))
    if hidden or impact.basis(view.graph, dataset, step.action) != step.basis:
        raise StalePlanError(dataset.name)
    view.require_change(dataset)
    if not kinds.of(dataset).has_query and step.action is not Action.CONFIGURE:
        require_admin(view.user, "change loads, replicas and external tables")


def _file_is_back(caller: Caller, step: Step) -> bool:
    """Whether a drop was proposed for a deleted file that is there again."""
    return step.action is Action.DROP and bool(step.file_digest and mirror.on_disk(caller.workspace, step.dataset))


def _draft_changed(caller: Caller, step: Step) -> bool:
    """Whether the draft was changed since its preview. Applying takes it off its session, which would lose that."""
    dataset, definition = step.dataset, step.definition
    if not (dataset.session_id and definition and step.action is Action.CREATE):
        return False
    session = caller.catalog.sessions.find(dataset.session_id)
    drafts = [draft for draft in session.drafts if draft.name == str(dataset.name)] if session else []
    planned = (definition.written.strip(), dataset.view, dataset.schedule)
    return [(sql_files.parse(draft.sql).sql, draft.view, draft.schedule) for draft in drafts] != [planned]


def _store_step(caller: Caller, step: Step) -> Dataset:
    catalog, planned = caller.catalog, step.dataset
    if step.action is Action.CREATE:
        dataset = catalog.datasets.add(replace(planned, owner=caller.user.name))
        if (grants := catalog.grants.all()) or caller.user.teams:
            for team in Teams(catalog.graph(), grants).inherited(dataset, caller.user.teams):
                catalog.grants.save(Grant(dataset.id, team))
        _take_off_session(caller, dataset)
    else:
        settings = {name: getattr(planned, name) for name in ("view", "target", "schedule", "rules", "declared")}
        dataset = catalog.datasets.update(catalog.datasets.get(planned.id), **settings)
    if step.definition:
        dataset = catalog.versions.propose(dataset, step.definition, caller.user.name)
        dataset = catalog.datasets.update(dataset, owner=caller.user.name)
    caller.record("apply", dataset.name.in_full(), f"version {dataset.head}" if step.definition else step.action.value)
    return dataset


def _take_off_session(caller: Caller, dataset: Dataset) -> None:
    """A session closes with its last draft. Its conversation goes on as that of its datasets."""
    catalog = caller.catalog
    if dataset.session_id and (session := catalog.sessions.find(dataset.session_id)):
        drafts = tuple(draft for draft in session.drafts if draft.name != str(dataset.name))
        catalog.sessions.update(session, drafts=drafts, closed=not drafts)
        catalog.messages.post(session.conversation, Message(Speaker.NORTHSTAR, f"{dataset.name} was applied.", now()))


def _drop(caller: Caller, planned: Dataset) -> None:
    """Drop the data, then the dataset. A crash in between leaves a dataset to drop again, and no ownerless table."""
    workspace, catalog = caller.workspace, caller.catalog
    dataset = catalog.datasets.get(planned.id)
    kinds.of(dataset).drop(workspace, dataset)
    mirror.remove(workspace, dataset)
    alerts.resolve(workspace, dataset, *alerts.Topic)
    with catalog.transaction():
        note_lost_input(catalog, dataset)
        kinds.of(dataset).forget(workspace, dataset)
        caller.record("drop", dataset.name.in_full())


def _roll_back(caller: Caller, step: Step, run_id: str) -> Dataset:
    if dataset := apply_rollback(caller, step, run_id):
        return dataset
    raise StalePlanError(step.dataset.name)


def _follow_up(caller: Caller, dataset: Dataset) -> None:
    """Alert rules that change without a new version are checked on the published data."""
    if not dataset.pending:
        alert_rules.check_published(caller.workspace, dataset)
