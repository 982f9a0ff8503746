"""Batches as records, and a job's latest candidate."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("jobs", sa.Column("candidate_digest", sa.String()))
    op.add_column("jobs", sa.Column("candidate_identity", sa.String()))
    op.create_table(
        "batches",
        sa.Column("batch_id", sa.String(), primary_key=True),
        sa.Column("school", sa.String(), nullable=False),
        sa.Column("actor", sa.String(), nullable=False),
        sa.Column("template", sa.String(), nullable=False),
        sa.Column("template_version", sa.String(), nullable=False),
        sa.Column("is_pinned", sa.Boolean(), nullable=False),
        sa.Column("needs_real_key", sa.Boolean(), nullable=False),
        sa.Column("invite", sa.Boolean(), nullable=False),
        sa.Column("sheet", sa.String()),
        sa.Column("options", sa.JSON()),
        sa.Column("columns", sa.JSON(), nullable=False),
        sa.Column("state", sa.String(), nullable=False),
        sa.Column("error_code", sa.String()),
        sa.Column("error_message", sa.String()),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(
            ["school", "template_version"], ["template_versions.school", "template_versions.version"]
        ),
    )
    op.create_index("batches_by_school", "batches", ["school", "batch_id"])
    op.create_index("ix_batches_state", "batches", ["state"])
    op.create_table(
        "batch_items",
        sa.Column("batch_id", sa.String(), sa.ForeignKey("batches.batch_id"), primary_key=True),
        sa.Column("position", sa.Integer(), primary_key=True),
        sa.Column("school", sa.String(), nullable=False),
        sa.Column("group_number", sa.Integer()),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("rows", sa.JSON(), nullable=False),
        sa.Column("key", sa.String()),
        sa.Column("data", sa.LargeBinary()),
        sa.Column("occurrence", sa.Integer()),
        sa.Column("job_id", sa.String()),
        sa.Column("was_signed", sa.Boolean(), nullable=False),
        sa.Column("verdict", sa.String()),
        sa.Column("error", sa.String()),
        sa.Column("findings", sa.JSON(), nullable=False),
    )
    op.create_index("items_by_group", "batch_items", ["batch_id", "group_number", "position"])
    op.create_index("items_by_key", "batch_items", ["school", "key"])
