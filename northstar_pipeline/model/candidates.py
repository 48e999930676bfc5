"""What is known of staged rows, and the record that keeps them for a plan or a held refresh."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from northstar_pipeline.model.changes import ChangeSummary, JoinCount, Verdict
from northstar_pipeline.model.datasets import Definition, Published, Report
from northstar_pipeline.model.incremental import Basis
from northstar_pipeline.model.loads import LoadState
from northstar_pipeline.model.profiles import Profile
from northstar_pipeline.model.remedies import MessageText

# Rows that were "added", "removed" and "changed", as JSON values.
Examples = dict[str, list[dict[str, Any]]]
EXAMPLE_ROWS = 5


@dataclass(frozen=True)
class Assessment:
    """What staging, auditing and comparing found. `warnings` are by alert topic, and then by subject.

    `definition` is what the build learned about its version. With `is_new_version`, it is a version of its own.
    """

    definition: Definition | None = None
    is_new_version: bool = False
    load: LoadState | None = None
    report: Report = field(default_factory=Report)
    warnings: dict[str, dict[str, MessageText]] = field(default_factory=dict)
    profile: Profile | None = None
    change: ChangeSummary | None = None
    # Only where a person is going to look: in a plan, and in a held change.
    examples: Examples = field(default_factory=dict)
    verdicts: tuple[Verdict, ...] = ()
    basis: Basis | None = None
    view_joins: tuple[JoinCount, ...] | None = None
    # The counts that its joins were judged by. A hold keeps them, as the rows that they came from may expire.
    earlier_joins: tuple[JoinCount, ...] = ()

    @property
    def holds(self) -> tuple[Verdict, ...]:
        return tuple(verdict for verdict in self.verdicts if verdict.holds)


@dataclass(frozen=True)
class SavedCandidate:
    """A saved candidate. `name` sums up what it was made from, and `requested` is the query that was asked for.

    Only the lake saves rows, so `published.candidate` is None for a view and for a table in a warehouse.
    """

    name: str
    dataset_id: int
    held: bool
    at: datetime
    requested: Definition | None
    published: Published
    assessment: Assessment
