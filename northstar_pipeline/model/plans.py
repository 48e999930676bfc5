"""What a change would do, as plain data. Every interface shows the same plan."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from northstar_pipeline.model.candidates import Examples
from northstar_pipeline.model.changes import ChangeSummary, JoinCount
from northstar_pipeline.model.checks import Problem
from northstar_pipeline.model.cleaning import ColumnCleaning
from northstar_pipeline.model.datasets import Dataset, Definition, Outcome
from northstar_pipeline.model.remedies import MessageText
from northstar_pipeline.model.tables import Column


class Action(StrEnum):
    CREATE = "create"
    EDIT = "edit"
    # Only the schedule or the alert rules change, so there is no new version.
    CONFIGURE = "configure"
    DROP = "drop"
    ROLLBACK = "rollback"


class PreferredSide(StrEnum):
    """Which side wins where a file in sql/ and the catalog have both changed."""

    FILE = "file"
    CATALOG = "catalog"


@dataclass(frozen=True)
class RowChanges:
    """How the rows would differ from the published ones, compared on the columns that keep their name."""

    before: int
    after: int
    arriving: int
    leaving: int


@dataclass(frozen=True)
class Recommendation:
    view: bool
    reason: str


@dataclass(frozen=True)
class AccessLoss:
    dataset: str
    teams: tuple[str, ...]


@dataclass(frozen=True)
class Effect:
    """What a step does to one dependent. It is skipped where it was not tried, and `blocks` refuses the step."""

    name: str
    outcome: Outcome
    message: MessageText = ""
    change: ChangeSummary | None = None
    examples: Examples = field(default_factory=dict)
    blocks: bool = False


@dataclass(frozen=True)
class Step:
    """The change to one dataset. `dataset` is as it would become.

    `basis` identifies the state that it was planned against, and `file_digest` the file in sql/ that it came from.
    """

    action: Action
    dataset: Dataset
    basis: str = ""
    file_digest: str | None = None
    definition: Definition | None = None
    # The query that it replaces.
    previous_sql: str | None = None
    problems: tuple[Problem, ...] = ()
    warnings: tuple[MessageText, ...] = ()
    columns: tuple[Column, ...] = ()
    # The first rows, as JSON values.
    preview: tuple[tuple[Any, ...], ...] = ()
    added: tuple[str, ...] = ()
    removed: tuple[str, ...] = ()
    retyped: tuple[str, ...] = ()
    rebuilds: tuple[str, ...] = ()
    breaks: tuple[str, ...] = ()
    loses_access: tuple[AccessLoss, ...] = ()
    # How its rows would differ from the published ones.
    change: ChangeSummary | None = None
    examples: Examples = field(default_factory=dict)
    joins: tuple[JoinCount, ...] = ()
    dependents: tuple[Effect, ...] = ()
    changes: tuple[ColumnCleaning, ...] = ()
    recommendation: Recommendation | None = None
    # The publication that a rollback goes back to.
    restores: int | None = None

    @property
    def valid(self) -> bool:
        return not self.problems

    @property
    def row_changes(self) -> RowChanges | None:
        if (change := self.change) is None or self.dataset.published is None:
            return None
        moved = (change.added + change.changed, change.removed + change.changed)
        return RowChanges(change.rows_before, change.rows_after, *moved)


@dataclass(frozen=True)
class Plan:
    """Steps in dependency order."""

    steps: tuple[Step, ...]

    @property
    def valid(self) -> bool:
        return all(step.valid for step in self.steps)

    @property
    def breaks(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for step in self.steps for name in step.breaks))
