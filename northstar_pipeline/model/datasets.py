"""Datasets, their versions and their builds."""

from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum

from northstar_pipeline.model.changes import JoinCount
from northstar_pipeline.model.checks import CheckResult, with_examples
from northstar_pipeline.model.cleaning import Cleaning, ColumnCleaning
from northstar_pipeline.model.errors import Label, WayOut
from northstar_pipeline.model.expansions import as_written
from northstar_pipeline.model.incremental import Basis, Method
from northstar_pipeline.model.loads import LoadState
from northstar_pipeline.model.names import DatasetName, Ref, Target
from northstar_pipeline.model.profiles import Finding
from northstar_pipeline.model.questions import Question
from northstar_pipeline.model.remedies import MessageText
from northstar_pipeline.model.rules import AlertRule
from northstar_pipeline.model.tables import Column


class Kind(StrEnum):
    LOAD = "load"
    CLEANING = "cleaning"
    QUERY = "query"
    REPLICA = "replica"
    EXTERNAL = "external"


class Status(StrEnum):
    OK = "ok"
    ERROR = "error"
    SKIPPED = "skipped"
    OUTDATED = "outdated"


class Outcome(StrEnum):
    BUILT = "built"
    UNCHANGED = "unchanged"
    FAILED = "failed"
    SKIPPED = "skipped"
    OUTDATED = "outdated"

    @property
    def is_ok(self) -> bool:
        return self in (Outcome.BUILT, Outcome.UNCHANGED)


OUTCOME_OF_STATUS = {
    Status.OK: Outcome.UNCHANGED,
    Status.ERROR: Outcome.FAILED,
    Status.SKIPPED: Outcome.SKIPPED,
    Status.OUTDATED: Outcome.OUTDATED,
}


class Origin(StrEnum):
    RULES = "rules"
    AI = "ai"
    USER = "user"
    COPY = "copy"


@dataclass(frozen=True)
class Stamp:
    """Says what a table's data was made from. It is published with the data, so it survives a crash.

    `id` is new with each publication, and `inputs` holds the stamp id of each input, by the input's ref.
    """

    id: str
    version: int | None = None
    inputs: dict[str, str] = field(default_factory=dict)
    load: LoadState | None = None
    basis: Basis | None = None


@dataclass(frozen=True)
class Published:
    """The data that readers see. A view has no `rows`; only a lake table has a location and a snapshot.

    `cut_off` holds the datasets that it came from through an input that has since been dropped or unshared.
    """

    stamp: Stamp
    columns: tuple[Column, ...]
    rows: int | None
    metadata_location: str | None = None
    snapshot_id: int | None = None
    cut_off: frozenset[int] = frozenset()
    # The sources of those, which may have no table left.
    cut_off_sources: frozenset[str] = frozenset()
    # Set in place of a snapshot, for rows that are staged and saved but not published.
    candidate: str | None = None
    # A view's counted joins. A table's are in its change, and a view from before they were counted has None.
    joins: tuple[JoinCount, ...] | None = None
    # The columns of an earlier publication that were emptied, since they held what `exclude_columns` names.
    erased: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Failure:
    """Why a dataset is behind.

    `attempt` identifies the inputs and the query that failed, and `cause` is the upstream dataset at fault.
    """

    label: Label
    message: MessageText
    examples: tuple[MessageText, ...] = ()
    attempt: str | None = None
    cause: int | None = None
    ways_out: tuple[WayOut, ...] = ()
    questions: tuple[Question, ...] = ()
    # The guard held a change, and `run --accept` publishes it.
    held: bool = False

    @property
    def detail(self) -> str:
        return with_examples(self.message, self.examples, "What was found")


@dataclass(frozen=True)
class Schedule:
    cron: str = "0 0 * * *"
    timezone: str = "UTC"


@dataclass(frozen=True)
class Declarations:
    """What the top of a query's file says about its table. `columns` has descriptions, and `contract` types."""

    description: str = ""
    columns: dict[str, str] = field(default_factory=dict)
    contract: dict[str, str] = field(default_factory=dict)

    def __or__(self, newer: "Declarations") -> "Declarations":
        description = newer.description or self.description
        return Declarations(description, self.columns | newer.columns, newer.contract or self.contract)


@dataclass(frozen=True)
class Dataset:
    """A table or view. `id` is 0 until the catalog holds it. `pending` is a version that waits to be published."""

    id: int
    name: DatasetName
    kind: Kind
    view: bool = False
    target: Target | None = None
    source: str | None = None
    source_key: str | None = None
    schedule: Schedule | None = None
    rules: tuple[AlertRule, ...] = ()
    owner: str | None = None
    session_id: int | None = None
    version: int | None = None
    pending: int | None = None
    # What the newest version reads, kept here so that the graph can be drawn without opening any version.
    refs: tuple[Ref, ...] = ()
    reads_clock: bool = False
    published: Published | None = None
    published_at: datetime | None = None
    status: Status = Status.OK
    failure: Failure | None = None
    behind_since: datetime | None = None
    declared: Declarations = field(default_factory=Declarations, hash=False)

    @property
    def head(self) -> int | None:
        """The version that the next build runs."""
        return self.pending or self.version

    @property
    def conversation(self) -> str:
        return f"session:{self.session_id}" if self.session_id else f"dataset:{self.id}"

    @property
    def active(self) -> bool:
        return self.published is not None and self.status is not Status.OUTDATED

    @property
    def columns(self) -> tuple[Column, ...]:
        return self.published.columns if self.published else ()

    @property
    def stamp_id(self) -> str:
        return self.published.stamp.id if self.published else ""

    @property
    def load(self) -> LoadState | None:
        return self.published.stamp.load if self.published else None

    @property
    def rows(self) -> int | None:
        return self.published.rows if self.published else None


@dataclass(frozen=True)
class ModelUsage:
    model: str
    attempts: int
    prompt_tokens: int = 0
    completion_tokens: int = 0


@dataclass(frozen=True)
class Definition:
    """A validated query, and what it was accepted on. Inputs are keyed by ref, such as `processed.orders`."""

    sql: str
    origin: Origin
    # For each input, the type of every column that the query reads, in any clause.
    reads: dict[str, dict[str, str]] = field(default_factory=dict)
    # For each output column, the (input, column) pairs that it is computed from.
    lineage: dict[str, tuple[tuple[str, str], ...]] = field(default_factory=dict)
    reads_clock: bool = False
    cleaning: Cleaning | None = None
    usage: ModelUsage | None = None
    note: MessageText | None = None

    @property
    def written(self) -> str:
        """The query as people read and edit it. `sql` has its macros and variables expanded."""
        return as_written(self.sql)

    @property
    def refs(self) -> tuple[Ref, ...]:
        return tuple(Ref.parse(ref) for ref in sorted(self.reads))

    @property
    def implied_author(self) -> str:
        """The author of a version that no person applied."""
        if self.origin is Origin.USER:
            return "file"
        return self.usage.model if self.usage else "rules"

    @property
    def waivers(self) -> tuple[str, ...]:
        return self.cleaning.waivers if self.cleaning else ()


@dataclass(frozen=True)
class Version:
    number: int
    definition: Definition
    author: str
    created_at: datetime


@dataclass(frozen=True)
class Report:
    """What the audit of a build found."""

    checks: tuple[CheckResult, ...] = ()
    changes: tuple[ColumnCleaning, ...] = ()
    findings: tuple[Finding, ...] = ()
    questions: tuple[Question, ...] = ()
    # Which way the rows were built, and a sentence that says why. It names no input and holds no value.
    method: Method | None = None
    method_reason: str = ""
    # For each cleaned column, the counts that its checks go by, which the next change is added to.
    cell_counts: dict[str, dict[str, int]] = field(default_factory=dict)


@dataclass(frozen=True)
class Build:
    outcome: Outcome
    at: datetime
    seconds: float
    run_id: str | None
    version: int | None
    inputs: dict[str, str]
    stamp_id: str | None = None
    snapshot_id: int | None = None
    rows: int | None = None
    message: str = ""


class SchemaChangeKind(StrEnum):
    TABLE_ADDED = "table_added"
    TABLE_REMOVED = "table_removed"
    COLUMN_ADDED = "column_added"
    COLUMN_REMOVED = "column_removed"
    TYPE_CHANGED = "type_changed"


@dataclass(frozen=True)
class SchemaChange:
    kind: SchemaChangeKind
    column: str | None
    run: str | None
    at: datetime
    detail: str = ""
