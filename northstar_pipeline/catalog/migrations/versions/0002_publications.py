"""Format 2: publications, tags, saved candidates, sign-ins and jobs. What is published becomes publication 1."""

import json

import sqlalchemy as sa
from alembic import op

revision = "2"
down_revision = "1"


def upgrade() -> None:
    _create_tables()
    _record_heads()
    _quote_messages()


def _create_tables() -> None:
    op.add_column("reports", sa.Column("publishing", sa.Text()))
    op.add_column("alerts", sa.Column("webhook_due", sa.Text()))
    op.add_column("datasets", sa.Column("declared", sa.Text(), nullable=False, server_default="{}"))
    op.create_table(
        "publications",
        sa.Column("dataset_id", sa.Integer(), sa.ForeignKey("datasets.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("number", sa.Integer(), primary_key=True),
        sa.Column("stamp_id", sa.Text(), nullable=False, index=True),
        sa.Column("at", sa.DateTime(), nullable=False),
        sa.Column("run_id", sa.Text(), index=True),
        sa.Column("published", sa.Text(), nullable=False),
        sa.Column("version", sa.Integer()),
        sa.Column("inputs", sa.Text(), nullable=False),
        sa.Column("change", sa.Text()),
        sa.Column("files", sa.Text(), nullable=False),
        sa.Column("accepted", sa.Text(), nullable=False),
        sa.Column("restores", sa.Integer()),
        sa.Column("until", sa.DateTime()),
        sa.Column("kept", sa.Boolean(), nullable=False),
        sa.Column("permanent", sa.Boolean(), nullable=False),
    )
    op.create_table(
        "tags",
        sa.Column("label", sa.Text(), primary_key=True),
        sa.Column("at", sa.DateTime(), nullable=False),
        sa.Column("author", sa.Text(), nullable=False),
        sa.Column("heads", sa.Text(), nullable=False),
    )
    op.create_table(
        "candidates",
        sa.Column("name", sa.Text(), primary_key=True),
        sa.Column("dataset_id", sa.Integer(), nullable=False, index=True),
        sa.Column("held", sa.Boolean(), nullable=False),
        sa.Column("at", sa.DateTime(), nullable=False),
        sa.Column("requested", sa.Text()),
        sa.Column("published", sa.Text(), nullable=False),
        sa.Column("assessment", sa.Text(), nullable=False),
    )
    op.create_table(
        "sign_ins",
        sa.Column("digest", sa.Text(), primary_key=True),
        sa.Column("identity", sa.Text(), nullable=False),
        sa.Column("since", sa.DateTime(), nullable=False),
    )
    op.create_table(
        "web_jobs",
        sa.Column("id", sa.Text(), primary_key=True),
        sa.Column("author", sa.Text(), nullable=False, index=True),
        sa.Column("project", sa.Text(), nullable=False),
        sa.Column("title", sa.Text(), nullable=False),
        sa.Column("started", sa.DateTime(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("result", sa.Text(), nullable=False),
        sa.Column("shown", sa.Boolean(), nullable=False),
    )


def _quote_messages() -> None:
    """Turn each message into a JSON string, since a message with remedies is stored as a JSON list."""
    quote = "json_quote" if op.get_bind().dialect.name == "sqlite" else "to_json"
    for table, column in (("builds", "message"), ("alerts", "message"), ("messages", "text")):
        op.execute(f'UPDATE {table} SET "{column}" = CAST({quote}("{column}") AS TEXT)')


def _record_heads() -> None:
    connection = op.get_bind()
    heads = connection.execute(
        sa.text("SELECT id, published FROM datasets WHERE published IS NOT NULL AND kind <> 'external'")
    )
    stamps = {dataset_id: json.loads(published)["stamp"] for dataset_id, published in heads}
    owners = {stamp["id"]: dataset_id for dataset_id, stamp in stamps.items()}
    insert = sa.text(
        "INSERT INTO publications "
        "(dataset_id, number, stamp_id, at, published, version, inputs, files, accepted, kept, permanent) "
        "SELECT id, 1, :stamp, coalesce(published_at, CURRENT_TIMESTAMP), published, version, :inputs, '[]', '[]', "
        "true, false FROM datasets WHERE id = :id"
    )
    for dataset_id, stamp in stamps.items():
        inputs = {owners[found]: 1 for found in stamp["inputs"].values() if found in owners}
        connection.execute(insert, {"id": dataset_id, "stamp": stamp["id"], "inputs": json.dumps(inputs)})
