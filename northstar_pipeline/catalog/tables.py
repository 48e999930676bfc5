"""The catalog's tables. A change here needs a migration, and a test holds the two together."""

from typing import Any

from sqlalchemy import BigInteger, Boolean, Column, Float, ForeignKey, Integer, MetaData, Table, Text, UniqueConstraint

from northstar_pipeline.catalog.column_types import Json, UtcDateTime, Word
from northstar_pipeline.model import datasets as types
from northstar_pipeline.model.browsers import Identity
from northstar_pipeline.model.candidates import Assessment
from northstar_pipeline.model.changes import ChangeSummary, Verdict
from northstar_pipeline.model.conversations import Draft, Proposal, Speaker
from northstar_pipeline.model.errors import Label
from northstar_pipeline.model.names import Layer, Ref, Target
from northstar_pipeline.model.people import Role
from northstar_pipeline.model.plans import Plan
from northstar_pipeline.model.profiles import Profile, Relationship
from northstar_pipeline.model.publications import Publication
from northstar_pipeline.model.remedies import MessageText
from northstar_pipeline.model.rules import AlertRule

metadata = MetaData()


def _required(name: str, type_: Any = Text, **options: Any) -> Column[Any]:
    return Column(name, type_, nullable=False, **options)


def _dataset(name: str = "dataset_id", *, key: bool = False) -> Column[int]:
    return Column(name, ForeignKey("datasets.id", ondelete="CASCADE"), nullable=False, primary_key=key, index=not key)


def _numbered(name: str, *columns: Any) -> Table:
    # Ids are never used twice: grants, alerts and Dagster's op names outlive the row that they point to.
    return Table(name, metadata, Column("id", Integer, primary_key=True), *columns, sqlite_autoincrement=True)


facts = Table("facts", metadata, Column("key", Text, primary_key=True), _required("value"))

projects = Table("projects", metadata, Column("name", Text, primary_key=True))

datasets = _numbered(
    "datasets",
    _required("project"),
    _required("warehouse"),
    _required("layer", Word(Layer)),
    _required("name"),
    _required("kind", Word(types.Kind)),
    _required("view", Boolean),
    Column("target", Json(Target)),
    Column("source", Text),
    Column("source_key", Text),
    Column("schedule", Json(types.Schedule)),
    _required("rules", Json(tuple[AlertRule, ...])),
    Column("owner", Text),
    Column("session_id", Integer),
    Column("version", Integer),
    Column("pending", Integer),
    _required("refs", Json(tuple[Ref, ...])),
    _required("reads_clock", Boolean),
    Column("published", Json(types.Published)),
    Column("published_at", UtcDateTime),
    _required("status", Word(types.Status)),
    Column("failure", Json(types.Failure)),
    Column("behind_since", UtcDateTime),
    _required("declared", Json(types.Declarations), server_default="{}"),
    UniqueConstraint("project", "warehouse", "layer", "name", name="datasets_name"),
)

# Source tables that a user dropped, so that discovery does not bring them back.
dropped_loads = Table(
    "dropped_loads", metadata, Column("source", Text, primary_key=True), Column("source_key", Text, primary_key=True)
)

versions = Table(
    "versions",
    metadata,
    _dataset(key=True),
    Column("number", Integer, primary_key=True),
    _required("definition", Json(types.Definition)),
    _required("author"),
    _required("created_at", UtcDateTime),
)

builds = _numbered(
    "builds",
    _dataset(),
    _required("outcome", Word(types.Outcome)),
    _required("at", UtcDateTime),
    _required("seconds", Float),
    Column("run_id", Text),
    Column("version", Integer),
    _required("inputs", Json(dict[str, str])),
    Column("stamp_id", Text),
    Column("snapshot_id", BigInteger),
    Column("rows", BigInteger),
    _required("message", Json(MessageText)),
)

schema_changes = _numbered(
    "schema_changes",
    _dataset(),
    _required("kind", Word(types.SchemaChangeKind)),
    Column("column", Text),
    Column("run", Text),
    _required("at", UtcDateTime),
    _required("detail"),
)

# Written before the data is published, so that a crash between the two loses no report.
reports = Table(
    "reports",
    metadata,
    _dataset(key=True),
    Column("stamp_id", Text, primary_key=True),
    _required("report", Json(types.Report)),
    Column("profile", Json(Profile)),
    _required("awaits_links", Boolean),
    # The publication that is under way. It moves to `publications` once the data is published.
    Column("publishing", Json(Publication)),
)

publications = Table(
    "publications",
    metadata,
    _dataset(key=True),
    Column("number", Integer, primary_key=True),
    _required("stamp_id", index=True),
    _required("at", UtcDateTime),
    Column("run_id", Text, index=True),
    _required("published", Json(types.Published)),
    Column("version", Integer),
    _required("inputs", Json(dict[int, int])),
    Column("change", Json(ChangeSummary)),
    _required("files", Json(tuple[str, ...])),
    _required("accepted", Json(tuple[Verdict, ...])),
    Column("restores", Integer),
    Column("until", UtcDateTime),
    _required("kept", Boolean),
    _required("permanent", Boolean),
)

tags = Table(
    "tags",
    metadata,
    Column("label", Text, primary_key=True),
    _required("at", UtcDateTime),
    _required("author"),
    _required("heads", Json(dict[int, int])),
)

# A plan also saves candidates of datasets that do not exist yet, so `dataset_id` is no foreign key.
candidates = Table(
    "candidates",
    metadata,
    Column("name", Text, primary_key=True),
    _required("dataset_id", Integer, index=True),
    _required("held", Boolean),
    _required("at", UtcDateTime),
    Column("requested", Json(types.Definition)),
    _required("published", Json(types.Published)),
    _required("assessment", Json(Assessment)),
)

relationships = _numbered(
    "relationships", _dataset(), _dataset("parent_id"), _required("relationship", Json(Relationship))
)

mirrors = Table(
    "mirrors",
    metadata,
    _dataset(key=True),
    _required("folder", primary_key=True),
    Column("digest", Text),
    Column("held", Json(types.Definition)),
)

alerts = _numbered(
    "alerts",
    _required("dataset_id", Integer, index=True),
    _required("dataset"),
    _required("topic"),
    _required("label", Word(Label)),
    _required("message", Json(MessageText)),
    _required("posted_at", UtcDateTime),
    Column("resolved_at", UtcDateTime),
    Column("webhook_due", Text),
)

messages = _numbered(
    "messages",
    _required("conversation", index=True),
    _required("speaker", Word(Speaker)),
    _required("text", Json(MessageText)),
    _required("at", UtcDateTime),
    Column("author", Text),
    Column("alert_id", Integer),
    _required("proposals", Json(tuple[Proposal, ...])),
)

sessions = _numbered(
    "sessions",
    _required("project"),
    _required("warehouse"),
    _required("title"),
    _required("owner"),
    _required("created_at", UtcDateTime),
    _required("drafts", Json(tuple[Draft, ...])),
    Column("focus", Integer),
    _required("seen", Json(frozenset[int])),
    _required("closed", Boolean),
)

plans = Table(
    "plans",
    metadata,
    Column("id", Text, primary_key=True),
    _required("author"),
    _required("created_at", UtcDateTime),
    _required("plan", Json(Plan)),
)

users = Table(
    "users",
    metadata,
    Column("name", Text, primary_key=True),
    _required("role", Word(Role)),
    _required("teams", Json(frozenset[str])),
    Column("password_hash", Text),
)

tokens = _numbered(
    "tokens",
    Column("user", ForeignKey("users.name", ondelete="CASCADE"), nullable=False),
    _required("label"),
    _required("digest", unique=True),
    _required("created_at", UtcDateTime),
    Column("revoked_at", UtcDateTime),
)

sign_ins = Table(
    "sign_ins",
    metadata,
    Column("digest", Text, primary_key=True),
    _required("identity", Json(Identity)),
    _required("since", UtcDateTime),
)

# The web app's background work. `result` is JSON, of the type that `kind` names.
web_jobs = Table(
    "web_jobs",
    metadata,
    Column("id", Text, primary_key=True),
    _required("author", index=True),
    _required("project"),
    _required("title"),
    _required("started", UtcDateTime),
    _required("kind"),
    _required("result"),
    _required("shown", Boolean),
)

grants = Table(
    "grants",
    metadata,
    _dataset(key=True),
    Column("team", Text, primary_key=True),
    Column("granted_by", Text),
    _required("past", Json(frozenset[int])),
)

shares = Table(
    "shares", metadata, Column("project", Text, primary_key=True), Column("name", Text, primary_key=True), _dataset()
)

audit_log = _numbered(
    "audit_log",
    _required("at", UtcDateTime),
    _required("actor"),
    _required("action"),
    _required("subject"),
    _required("detail"),
)
