"""What passes between the steps of a refresh."""

from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self
from uuid import uuid4

from northstar_pipeline.model.candidates import Assessment
from northstar_pipeline.model.checks import CheckResult
from northstar_pipeline.model.datasets import Dataset, Definition, Outcome, Report, Stamp
from northstar_pipeline.model.errors import Label, NorthstarError
from northstar_pipeline.model.incremental import Method
from northstar_pipeline.model.inputs import Input
from northstar_pipeline.model.names import Ref
from northstar_pipeline.model.publications import Publication
from northstar_pipeline.model.remedies import Remedy, joined
from northstar_pipeline.model.tables import Column
from northstar_pipeline.warehouses.protocol import Connection, Staged
from northstar_pipeline.workspace.workspace import Workspace

if TYPE_CHECKING:
    from northstar_pipeline.changes.sides import Side
    from northstar_pipeline.refresh.drafting import Drafter


@dataclass(frozen=True)
class RunOptions:
    """What a run was asked for. With `due`, what only a schedule would refresh is refreshed too."""

    force: frozenset[int] = frozenset()
    accept: frozenset[int] = frozenset()
    due: bool = True


@dataclass
class Run:
    """What the datasets of one run share. A kind may keep things in `shared`, and open them on `resources`."""

    workspace: Workspace
    id: str | None = None
    options: RunOptions = field(default_factory=RunOptions)
    resources: ExitStack = field(default_factory=ExitStack)
    shared: dict[Any, Any] = field(default_factory=dict)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.resources.close()

    @cached_property
    def drafter(self) -> "Drafter":
        from northstar_pipeline.refresh.drafting import Drafter

        return Drafter(self.workspace)


class Goal(Enum):
    """How far a job goes."""

    # Only the columns are worked out, and no row is read.
    DESCRIBE = auto()
    # Every step runs but the last.
    PLAN = auto()
    PUBLISH = auto()


@dataclass(frozen=True)
class Job:
    """The refresh of one dataset, from pinned inputs. With `restores`, its rows are those of that publication."""

    run: Run
    dataset: Dataset
    inputs: tuple[Input, ...] = ()
    definition: Definition | None = None
    # The definition is a version that has not been published yet.
    is_edit: bool = False
    goal: Goal = Goal.PUBLISH
    restores: Publication | None = None

    @property
    def workspace(self) -> Workspace:
        return self.run.workspace

    @property
    def input_stamps(self) -> dict[str, str]:
        return {str(source.ref): source.dataset.stamp_id for source in self.inputs}

    @property
    def is_forced(self) -> bool:
        return self.dataset.id in self.run.options.force

    @property
    def is_accepted(self) -> bool:
        return self.dataset.id in self.run.options.accept


@dataclass(frozen=True)
class Recipe:
    """How a table's rows follow from its inputs. `facts` are what else its build depends on, other than rows.

    `also_reads` are columns that the build reads and `sql` may not. With `keeps_order`, the inputs' order is its own.
    """

    sql: str
    facts: tuple[object, ...] = ()
    also_reads: frozenset[str] = frozenset()
    keeps_order: bool = False


@dataclass(frozen=True)
class Delta:
    """The rows that left a table and those that arrived. A row that changed is in both."""

    removed: "Side"
    added: "Side"

    @property
    def rows(self) -> int:
        return self.removed.rows + self.added.rows


@dataclass(frozen=True)
class Candidate:
    """New rows that no reader sees yet. `sql` selects them in their order, and `relation` names them in a FROM.

    Without `staged`, they are computed where they are read: a view, or a plan's table in a user's warehouse.
    A build from changes knows its `delta` from the head, and may know its `input_changes`. `derived` are files that
    spare a later build some work, by their roles.
    """

    connection: Connection
    relation: str
    sql: str
    columns: tuple[Column, ...]
    rows: int | None
    staged: Staged | None = None
    assessment: Assessment = field(default_factory=Assessment)
    stamp_id: str = field(default_factory=lambda: uuid4().hex)
    delta: Delta | None = None
    input_changes: dict[Ref, Delta] | None = None
    derived: dict[str, Path] = field(default_factory=dict)

    @classmethod
    def of(cls, connection: Connection, staged: Staged, **found: Any) -> "Candidate":
        sql = f"SELECT * FROM {staged.relation}"
        return cls(connection, staged.relation, sql, staged.columns, staged.rows, staged, Assessment(**found))

    @property
    def failed_checks(self) -> list[CheckResult]:
        return [check for check in self.assessment.report.checks if check.blocking and not check.passed]

    def assessed(self, *checks: CheckResult, **found: Any) -> "Candidate":
        """The candidate with more checks in its report, and more fields of its assessment."""
        report = self.assessment.report
        report = replace(report, checks=(*report.checks, *checks))
        return replace(self, assessment=replace(self.assessment, report=report, **found))

    def built(self, method: Method, sentence: str) -> "Candidate":
        report = replace(self.assessment.report, method=method, method_reason=sentence)
        return replace(self, assessment=replace(self.assessment, report=report))

    def built_whole(self, reason: str) -> "Candidate":
        return self.built(Method.WHOLE, f"It was built whole, because {reason}.")

    def stamp(self, job: Job) -> Stamp:
        found = self.assessment
        return Stamp(self.stamp_id, job.dataset.head, job.input_stamps, found.load, found.basis)


@dataclass(frozen=True)
class Refreshed:
    """`checks` are those of a failed audit or a hold, or the rules of an unchanged table. The report has the others."""

    outcome: Outcome
    dataset: Dataset
    checks: tuple[CheckResult, ...] = ()

    @property
    def has_data(self) -> bool:
        return self.outcome.is_ok and self.dataset.published is not None


class AuditError(NorthstarError):
    """A blocking check failed. `report` holds all that ran."""

    def __init__(self, label: Label, report: Report, next_step: str) -> None:
        failed = [check for check in report.checks if check.blocking and not check.passed]
        # A changed format fails the checks for loss too, and is their cause.
        told = [check for check in failed if check.check == "stable_formats"] or failed
        names = ", ".join(check.check for check in failed)
        super().__init__(joined([*(check.message for check in told), f"Failed: {names}.", next_step]))
        self.label = label
        self.report = report
        self.examples = tuple(dict.fromkeys(example for check in told for example in check.examples))


class HeldError(NorthstarError):
    """The guard held a change. `checks` holds all that ran."""

    label = Label.UPSTREAM_CHANGE

    def __init__(self, dataset: Dataset, assessment: Assessment) -> None:
        sentence = " ".join(verdict.sentence for verdict in assessment.holds)
        kept = "The last good data is kept. See " + Remedy.SEE_HELD(dataset.name) + "."
        meanwhile = "A view keeps no earlier rows, so it cannot be read." if dataset.view else kept
        way_out = "Correct the source, or if this is right, run " + Remedy.ACCEPT(dataset.name) + "."
        super().__init__(joined([f"Held: {sentence}", meanwhile, way_out]))
        self.checks = assessment.report.checks
        self.examples = tuple(example for verdict in assessment.holds for example in verdict.examples)


class AwaitsReviewError(NorthstarError):
    """A new cleaning query waits in sql/ for a person to apply it."""

    label = Label.DEPENDENCY
