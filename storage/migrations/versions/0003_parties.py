"""A contract's other parties, their links, and the messages that wait for them."""

from datetime import datetime

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("jobs", sa.Column("completion", sa.String()))
    op.add_column("jobs", sa.Column("revision_digest", sa.String()))
    invited = sa.text("completion IS NOT NULL")
    op.create_index(
        "jobs_by_completion",
        "jobs",
        ["school", "completion", "job_id"],
        sqlite_where=invited,
        postgresql_where=invited,
    )
    op.create_table(
        "completions",
        _job_id(primary_key=True),
        sa.Column("school", sa.String(), nullable=False),
        *_texts("requested_by", "public_url", "problem"),
        *_texts("language", "timezone", "title", "school_name", "contact"),
        *_flags("mail", "in_order", "require_code"),
        sa.Column("remind_seconds", sa.Float()),
        sa.Column("failures", sa.Integer(), nullable=False),
        *_times("expires_at", "completed_at", "retry_at", "wake_at"),
    )
    op.create_index("ix_completions_wake_at", "completions", ["wake_at"])
    op.create_table(
        "parties",
        _job_id(primary_key=True),
        sa.Column("field", sa.String(), primary_key=True),
        *(sa.Column(name, sa.String(), nullable=False) for name in ("school", "state", "delivery")),
        *(sa.Column(name, sa.Integer(), nullable=False) for name in ("position", "invitation")),
        *(sa.Column(name, sa.Integer(), nullable=False) for name in ("codes", "code_tries")),
        *_texts("name", "email", "method", "reason", "problem"),
        *_texts("code_digest", "revision_digest"),
        *_flags("link_shown", "mailed", "address_changed"),
        sa.Column("revision_size", sa.Integer()),
        sa.Column("choices", sa.JSON(), nullable=False),
        sa.Column("answer", sa.JSON()),
        *_times("invited_at", "remind_at", "answered_at", "signed_at", "code_expires_at"),
    )
    op.create_table(
        "signing_links",
        sa.Column("token_digest", sa.String(), primary_key=True),
        _job_id(),
        *(sa.Column(name, sa.String(), nullable=False) for name in ("school", "field")),
        sa.Column("invitation", sa.Integer(), nullable=False),
    )
    op.create_table(
        "messages",
        sa.Column("message_id", sa.String(), primary_key=True),
        _job_id(),
        *(sa.Column(name, sa.String(), nullable=False) for name in ("school", "field", "kind")),
        sa.Column("attempts", sa.Integer(), nullable=False),
        *(sa.Column(name, sa.DateTime(timezone=True), nullable=False) for name in ("created_at", "due_at")),
    )
    op.create_index("ix_messages_job_id", "messages", ["job_id"])


def _job_id(*, primary_key: bool = False) -> sa.Column[str]:
    job = sa.ForeignKey("jobs.job_id")
    return sa.Column("job_id", sa.String(), job, nullable=False, primary_key=primary_key)


def _texts(*names: str) -> list[sa.Column[str]]:
    return [sa.Column(name, sa.String()) for name in names]


def _flags(*names: str) -> list[sa.Column[bool]]:
    return [sa.Column(name, sa.Boolean(), nullable=False) for name in names]


def _times(*names: str) -> list[sa.Column[datetime]]:
    return [sa.Column(name, sa.DateTime(timezone=True)) for name in names]
