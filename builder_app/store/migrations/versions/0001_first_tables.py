"""Workflows, runs and their events, and what runs need beside them."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

SEARCH_TABLES = {
    "sqlite": (
        "CREATE VIRTUAL TABLE run_words USING fts5(given, result, comment, tokenize = ascii)",
        """CREATE TRIGGER run_words_go AFTER DELETE ON runs
        BEGIN DELETE FROM run_words WHERE rowid = old.number; END""",
    ),
    "postgresql": (
        """CREATE TABLE run_words (
            rowid integer PRIMARY KEY REFERENCES runs (number) ON DELETE CASCADE,
            given text NOT NULL,
            result text NOT NULL,
            comment text NOT NULL,
            words tsvector GENERATED ALWAYS AS (array_to_tsvector(array_remove(
                string_to_array(given || ' ' || result || ' ' || comment, ' '), ''))) STORED
        )""",
        "CREATE INDEX run_words_words ON run_words USING gin (words)",
        "CREATE EXTENSION IF NOT EXISTS vector",
        # The target keeps each vector in its row, where a scan finds it without a second lookup.
        """CREATE TABLE chunk_index (
            document varchar REFERENCES documents (id) ON DELETE CASCADE,
            position integer,
            base varchar NOT NULL,
            embedding vector NOT NULL,
            words tsvector NOT NULL,
            PRIMARY KEY (document, position)
        ) WITH (toast_tuple_target = 8160)""",
        "CREATE INDEX chunk_index_base ON chunk_index (base)",
        "CREATE INDEX chunk_index_words ON chunk_index USING gin (words)",
    ),
}


def _run() -> sa.Column[str]:
    owner = sa.ForeignKey("runs.id", ondelete="CASCADE")
    return sa.Column("run", sa.String, owner, primary_key=True)


def _create_knowledge() -> None:
    op.create_table(
        "knowledge_bases",
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("name", sa.String, nullable=False),
        sa.Column("key", sa.String, nullable=False, unique=True),
        sa.Column("embedding_model", sa.String, nullable=False),
        sa.Column("dimensions", sa.Integer),
        sa.Column("chunk_size", sa.Integer, nullable=False),
        sa.Column("revision", sa.Integer, nullable=False),
    )
    base = sa.ForeignKey("knowledge_bases.id", ondelete="CASCADE")
    op.create_table(
        "documents",
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("base", sa.String, base, nullable=False),
        sa.Column("name", sa.String, nullable=False),
        sa.Column("digest", sa.String, nullable=False),
        sa.Column("chunks", sa.Integer, nullable=False),
        sa.Column("note", sa.String, nullable=False),
        sa.Column("added", sa.DateTime(timezone=True), nullable=False),
    )
    op.create_index("ix_documents_base", "documents", ["base", "name"], unique=True)
    document = sa.ForeignKey("documents.id", ondelete="CASCADE")
    op.create_table(
        "chunks",
        sa.Column("document", sa.String, document, primary_key=True),
        sa.Column("position", sa.Integer, primary_key=True),
        sa.Column("page", sa.Integer),
        sa.Column("section", sa.String, nullable=False),
        sa.Column("text", sa.Text, nullable=False),
        sa.Column("vector", sa.LargeBinary, nullable=False),
        sa.Column("terms", sa.LargeBinary, nullable=False),
    )


def _create_team() -> None:
    def expires() -> sa.Column[Any]:
        return sa.Column("expires", sa.DateTime(timezone=True), nullable=False)

    op.create_table(
        "people",
        sa.Column("email", sa.String, primary_key=True),
        sa.Column("role", sa.String, nullable=False),
        sa.Column("password", sa.String, nullable=False),
    )
    person = sa.ForeignKey("people.email", ondelete="CASCADE")
    op.create_table(
        "sessions",
        sa.Column("hash", sa.String, primary_key=True),
        sa.Column("email", sa.String, person, nullable=False),
        expires(),
    )
    op.create_table(
        "invitations",
        sa.Column("hash", sa.String, primary_key=True),
        sa.Column("email", sa.String, nullable=False),
        sa.Column("role", sa.String, nullable=False),
        expires(),
    )
    op.create_table(
        "attempts",
        sa.Column("subject", sa.String, primary_key=True),
        sa.Column("made", sa.Integer, nullable=False),
        expires(),
    )


def _create_publishing() -> None:
    def workflow(**options: Any) -> sa.Column[str]:
        owner = sa.ForeignKey("workflows.id", ondelete="CASCADE")
        return sa.Column("workflow", sa.String, owner, **options)

    op.create_table(
        "publications",
        workflow(primary_key=True),
        sa.Column("name", sa.String, nullable=False, unique=True),
        sa.Column("release", sa.Integer),
        sa.Column("limits", sa.String, nullable=False),
        sa.Column("page", sa.String, unique=True),
        sa.Column("is_chat", sa.Boolean, nullable=False),
        sa.Column("webhook", sa.String),
        sa.Column("schedule", sa.Text),
        sa.Column("due", sa.DateTime(timezone=True)),
        sa.Column("missed", sa.Text, nullable=False),
        sa.Column("meter", sa.String, nullable=False),
    )
    op.create_table(
        "releases",
        workflow(primary_key=True),
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("version", sa.Integer, nullable=False),
        sa.Column("digest", sa.String, nullable=False),
        sa.Column("document", sa.Text, nullable=False),
        sa.Column("workflows", sa.Text, nullable=False),
        sa.Column("created", sa.DateTime(timezone=True), nullable=False),
    )
    op.create_table(
        "tickets",
        sa.Column("run", sa.String, primary_key=True),
        workflow(nullable=False),
        sa.Column("token", sa.String),
        sa.Column("digest", sa.String, nullable=False),
        sa.Column("issued", sa.DateTime(timezone=True), nullable=False),
        sa.Column("settled", sa.DateTime(timezone=True)),
    )
    op.create_index("ix_tickets_token", "tickets", ["workflow", "token"], unique=True)
    op.create_index("ix_tickets_settled", "tickets", ["settled", "workflow"])
    op.create_table(
        "api_keys",
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("name", sa.String, nullable=False),
        sa.Column("hash", sa.String, nullable=False, unique=True),
        sa.Column("ending", sa.String, nullable=False),
        workflow(),
        sa.Column("scopes", sa.String, nullable=False),
        sa.Column("created", sa.DateTime(timezone=True), nullable=False),
        sa.Column("used", sa.DateTime(timezone=True)),
    )


def _create_memory() -> None:
    op.create_table(
        "conversations",
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("workflow", sa.String, sa.ForeignKey("workflows.id", ondelete="CASCADE")),
        *(sa.Column(name, sa.String, nullable=False) for name in ("user", "origin", "title")),
        sa.Column("updated", sa.DateTime(timezone=True), nullable=False),
        sa.Index("ix_conversations_workflow", "workflow", "updated"),
    )
    conversation = sa.ForeignKey("conversations.id", ondelete="CASCADE")
    op.create_table(
        "turns",
        sa.Column("conversation", sa.String, conversation, primary_key=True),
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("run", sa.String, nullable=False),
        sa.Column("status", sa.String, nullable=False),
        sa.Column("said", sa.Text, nullable=False),
    )
    op.create_table(
        "memories",
        sa.Column("id", sa.String, primary_key=True),
        *(sa.Column(name, sa.String, nullable=False) for name in ("space", "key", "run", "step")),
        sa.Column("text", sa.Text, nullable=False),
        sa.Column("importance", sa.Float, nullable=False),
        sa.Column("created", sa.Float, nullable=False),
        sa.Column("recalled", sa.Float, nullable=False),
        sa.Column("scratch", sa.String, sa.ForeignKey("runs.id", ondelete="CASCADE"), index=True),
        sa.Column("embedding_model", sa.String, nullable=False),
        sa.Column("vector", sa.LargeBinary, nullable=False),
        sa.Index("ix_memories_key", "space", "key"),
    )


def _create_lab() -> None:
    def within(name: str) -> sa.Column[str]:
        owner = sa.ForeignKey(f"{name}s.id", ondelete="CASCADE")
        return sa.Column(name, sa.String, owner, primary_key=True)

    op.create_table(
        "datasets",
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("name", sa.String, nullable=False),
        sa.Column("columns", sa.Text, nullable=False),
        sa.Column("delimiter", sa.String, nullable=False),
        sa.Column("updated", sa.DateTime(timezone=True), nullable=False),
    )
    op.create_table(
        "dataset_lines",
        within("dataset"),
        sa.Column("position", sa.Integer, primary_key=True),
        sa.Column("data", sa.Text, nullable=False),
    )
    op.create_table(
        "experiments",
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("workflow", sa.String),
        sa.Column("name", sa.String, nullable=False),
        sa.Column("design", sa.Text, nullable=False),
        sa.Column("is_listed", sa.Boolean, nullable=False),
        sa.Column("state", sa.String, nullable=False),
        sa.Column("reason", sa.Text, nullable=False),
        sa.Column("created", sa.DateTime(timezone=True), nullable=False),
        sa.Column("seen", sa.DateTime(timezone=True), nullable=False),
    )
    op.create_table(
        "experiment_parts",
        within("experiment"),
        sa.Column("kind", sa.String, primary_key=True),
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("data", sa.Text, nullable=False),
    )
    op.create_table(
        "cells",
        within("experiment"),
        sa.Column("variant", sa.Integer, primary_key=True),
        sa.Column("condition", sa.Integer, primary_key=True),
        sa.Column("case_number", sa.Integer, primary_key=True),
        sa.Column("repeat", sa.Integer, primary_key=True),
        sa.Column("run", sa.String, nullable=False),
        sa.Column("data", sa.Text, nullable=False),
    )
    op.create_table(
        "charges",
        within("experiment"),
        sa.Column("purpose", sa.String, primary_key=True),
        sa.Column("run", sa.String, nullable=False),
        sa.Column("calls", sa.Integer, nullable=False),
        sa.Column("tokens", sa.BigInteger, nullable=False),
        sa.Column("usd", sa.Float),
        sa.Column("is_settled", sa.Boolean, nullable=False),
    )


def upgrade() -> None:
    _create_lab()
    _create_knowledge()
    op.create_table(
        "workflows",
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("name", sa.String, nullable=False),
        sa.Column("description", sa.String, nullable=False),
        sa.Column("former_names", sa.Text, nullable=False),
        sa.Column("nodes", sa.Integer, nullable=False),
        sa.Column("document", sa.Text, nullable=False),
        sa.Column("revision", sa.Integer, nullable=False),
        sa.Column("updated", sa.DateTime(timezone=True), nullable=False),
        sa.Column("deleted", sa.DateTime(timezone=True)),
        sa.Column("written", sa.Text, nullable=False),
        sa.Column("unreadable", sa.Text),
        sa.Column("folder", sa.String),
        sa.Column("file", sa.String),
        sa.Column("file_digest", sa.String),
        sa.Column("file_revision", sa.Integer),
        sa.Column("is_from_file", sa.Boolean, nullable=False),
    )
    workflow = sa.ForeignKey("workflows.id", ondelete="CASCADE")
    op.create_table(
        "versions",
        sa.Column("workflow", sa.String, workflow, primary_key=True),
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("digest", sa.String, nullable=False),
        sa.Column("name", sa.String, nullable=False),
        sa.Column("document", sa.Text, nullable=False),
        sa.Column("written", sa.Text, nullable=False),
        sa.Column("created", sa.DateTime(timezone=True), nullable=False),
    )
    op.create_index("ix_versions_digest", "versions", ["workflow", "digest"], unique=True)
    op.create_table(
        "runs",
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("id", sa.String, nullable=False, unique=True),
        sa.Column("name", sa.String, nullable=False),
        sa.Column("inputs", sa.String, nullable=False),
        sa.Column("workflow", sa.String),
        sa.Column("version", sa.Integer),
        sa.Column("origin", sa.String, nullable=False),
        sa.Column("forked_from", sa.String, index=True),
        sa.Column("started", sa.DateTime(timezone=True), nullable=False),
        sa.Column("status", sa.String, nullable=False),
        sa.Column("error", sa.String, nullable=False),
        sa.Column("seconds", sa.Float, nullable=False),
        sa.Column("calls", sa.Integer, nullable=False),
        sa.Column("input_tokens", sa.BigInteger, nullable=False),
        sa.Column("output_tokens", sa.BigInteger, nullable=False),
        sa.Column("usd", sa.Float),
        sa.Column("sequence", sa.Integer, nullable=False),
        sa.Column("owner", sa.String),
        sa.Column("updated", sa.DateTime(timezone=True), nullable=False),
        sa.Column("is_served", sa.Boolean, nullable=False),
        sa.Column("is_interrupted", sa.Boolean, nullable=False),
        sa.Column("recoveries", sa.Integer, nullable=False),
        sa.Column("rating", sa.String),
        sa.Column("comment", sa.Text, nullable=False),
    )
    op.create_index("ix_runs_workflow", "runs", ["workflow", "number"])
    op.create_index("ix_runs_status", "runs", ["status", "number"])
    op.create_index("ix_runs_interrupted", "runs", ["is_interrupted", "is_served"])
    for statement in SEARCH_TABLES[op.get_bind().dialect.name]:
        op.execute(statement)
    op.create_table(
        "events",
        _run(),
        sa.Column("sequence", sa.Integer, primary_key=True),
        sa.Column("version", sa.Integer, nullable=False),
        sa.Column("data", sa.Text, nullable=False),
        sa.Column("large", sa.Text),
    )
    op.create_table(
        "large_values",
        sa.Column("hash", sa.String, primary_key=True),
        sa.Column("data", sa.Text, nullable=False),
    )
    op.create_table(
        "large_value_uses", _run(), sa.Column("hash", sa.String, primary_key=True, index=True)
    )
    op.create_table("stop_requests", _run())
    _create_publishing()
    _create_team()
    op.create_table(
        "questions",
        _run(),
        sa.Column("step", sa.String, primary_key=True),
        sa.Column("key", sa.String, primary_key=True),
        sa.Column("ask", sa.Text, nullable=False),
        sa.Column("asked", sa.DateTime(timezone=True), nullable=False),
        sa.Column("due", sa.DateTime(timezone=True)),
        sa.Column("answer", sa.Text),
    )
    op.create_table(
        "cache",
        sa.Column("fingerprint", sa.String, primary_key=True),
        sa.Column("port", sa.String, nullable=False),
        sa.Column("output", sa.Text, nullable=False),
        sa.Column("run", sa.String, nullable=False),
        sa.Column("step", sa.String, nullable=False),
        sa.Column("stored", sa.DateTime(timezone=True), nullable=False),
        sa.Column("expires", sa.DateTime(timezone=True), nullable=False, index=True),
    )
    op.create_table(
        "pins",
        sa.Column(
            "workflow",
            sa.String,
            sa.ForeignKey("workflows.id", ondelete="CASCADE"),
            primary_key=True,
        ),
        sa.Column("node", sa.String, primary_key=True),
        sa.Column("output", sa.Text, nullable=False),
        sa.Column("port", sa.String, nullable=False),
        sa.Column("basis", sa.String, nullable=False),
    )
    _create_memory()
    op.create_table(
        "settings",
        sa.Column("name", sa.String, primary_key=True),
        sa.Column("data", sa.Text, nullable=False),
    )
