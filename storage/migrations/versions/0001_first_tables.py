"""The first tables, and the triggers that keep history append-only."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

_APPEND_ONLY = [
    "audit_links",
    "approvals",
    "checkpoints",
    "identities",
    "publications",
    "template_files",
    "template_versions",
]


def upgrade() -> None:
    _create_tables()
    if op.get_bind().dialect.name == "postgresql":
        op.execute(
            "CREATE FUNCTION refuse_change() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN "
            "RAISE integrity_constraint_violation USING MESSAGE = TG_TABLE_NAME || ' is append-only'; END $$"
        )
    for table in _APPEND_ONLY:
        _refuse(table, "UPDATE")
        _refuse(table, "DELETE")
    _refuse("audit_entries", "UPDATE")
    _refuse("attempts", "UPDATE", when="OLD.outcome IS NOT NULL")
    _refuse("attempts", "DELETE")


def _refuse(table: str, change: str, when: str = "1 = 1") -> None:
    trigger = (
        f"CREATE TRIGGER {table}_no_{change.lower()} BEFORE {change} ON {table} FOR EACH ROW WHEN ({when})"
    )
    if op.get_bind().dialect.name == "sqlite":
        op.execute(f"{trigger} BEGIN SELECT RAISE(ABORT, '{table} is append-only'); END")
        return
    op.execute(f"{trigger} EXECUTE FUNCTION refuse_change()")
    if change == "DELETE":
        op.execute(
            f"CREATE TRIGGER {table}_no_truncate BEFORE TRUNCATE ON {table} EXECUTE FUNCTION refuse_change()"
        )


def _create_tables() -> None:
    op.create_table(
        "runs",
        sa.Column("school", sa.String(), nullable=False),
        sa.Column("key", sa.String(), nullable=False),
        sa.Column("first_run_id", sa.String(), nullable=False),
        sa.Column("workflow_id", sa.String(), nullable=False),
        sa.PrimaryKeyConstraint("school", "key", "first_run_id"),
    )
    op.create_table(
        "schools",
        sa.Column("slug", sa.String(), nullable=False),
        sa.Column("secret", sa.LargeBinary(), nullable=False),
        sa.Column("settings", sa.JSON(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("slug"),
    )
    op.create_table(
        "template_files",
        sa.Column("digest", sa.String(), nullable=False),
        sa.Column("content", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("digest"),
    )
    op.create_table(
        "access_keys",
        sa.Column("key_id", sa.String(), nullable=False),
        sa.Column("school", sa.String(), nullable=True),
        sa.Column("role", sa.String(), nullable=False),
        sa.Column("holder", sa.String(), nullable=False),
        sa.Column("secret_digest", sa.String(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("revoked_at", sa.DateTime(timezone=True), nullable=True),
        sa.ForeignKeyConstraint(["school"], ["schools.slug"]),
        sa.PrimaryKeyConstraint("key_id"),
        sa.UniqueConstraint("secret_digest"),
    )
    op.create_table(
        "audit_entries",
        sa.Column("school", sa.String(), nullable=False),
        sa.Column("sequence", sa.BigInteger(), nullable=False),
        sa.Column("job_id", sa.String(), nullable=True),
        sa.Column("salt", sa.LargeBinary(), nullable=False),
        sa.Column("body", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["school"], ["schools.slug"]),
        sa.PrimaryKeyConstraint("school", "sequence"),
    )
    op.create_index("ix_audit_entries_job_id", "audit_entries", ["job_id"])
    op.create_table(
        "audit_links",
        sa.Column("school", sa.String(), nullable=False),
        sa.Column("sequence", sa.BigInteger(), nullable=False),
        sa.Column("seal", sa.String(), nullable=False),
        sa.Column("link", sa.String(), nullable=False),
        sa.ForeignKeyConstraint(["school"], ["schools.slug"]),
        sa.PrimaryKeyConstraint("school", "sequence"),
    )
    op.create_table(
        "blobs",
        sa.Column("school", sa.String(), nullable=False),
        sa.Column("digest", sa.String(), nullable=False),
        sa.Column("loose_since", sa.DateTime(timezone=True), nullable=True),
        sa.Column("released_by", sa.String(), nullable=True),
        sa.Column("deleting_since", sa.DateTime(timezone=True), nullable=True),
        sa.ForeignKeyConstraint(["school"], ["schools.slug"]),
        sa.PrimaryKeyConstraint("school", "digest"),
    )
    op.create_index("ix_blobs_loose_since", "blobs", ["loose_since"])
    op.create_table(
        "checkpoints",
        sa.Column("school", sa.String(), nullable=False),
        sa.Column("length", sa.BigInteger(), nullable=False),
        sa.Column("content", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["school"], ["schools.slug"]),
        sa.PrimaryKeyConstraint("school", "length"),
    )
    op.create_table(
        "drafts",
        sa.Column("draft_id", sa.String(), nullable=False),
        sa.Column("school", sa.String(), nullable=False),
        sa.Column("author", sa.String(), nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("manifest", sa.JSON(), nullable=False),
        sa.Column("edits", sa.JSON(), nullable=False),
        sa.Column("remarks", sa.JSON(), nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.Column("saved_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(["school"], ["schools.slug"]),
        sa.PrimaryKeyConstraint("draft_id"),
    )
    op.create_index("ix_drafts_school", "drafts", ["school"])
    op.create_table(
        "identities",
        sa.Column("school", sa.String(), nullable=False),
        sa.Column("identity", sa.String(), nullable=False),
        sa.Column("certificates", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(["school"], ["schools.slug"]),
        sa.PrimaryKeyConstraint("school", "identity"),
    )
    op.create_table(
        "template_versions",
        sa.Column("school", sa.String(), nullable=False),
        sa.Column("version", sa.String(), nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("manifest", sa.JSON(), nullable=False),
        sa.Column("author", sa.String(), nullable=False),
        sa.Column("note", sa.String(), nullable=False),
        sa.Column("committed_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(["school"], ["schools.slug"]),
        sa.PrimaryKeyConstraint("school", "version"),
    )
    op.create_index("versions_by_name", "template_versions", ["school", "name", "committed_at"])
    op.create_table(
        "approvals",
        sa.Column("school", sa.String(), nullable=False),
        sa.Column("version", sa.String(), nullable=False),
        sa.Column("approver", sa.String(), nullable=False),
        sa.Column("approved_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(
            ["school", "version"], ["template_versions.school", "template_versions.version"]
        ),
        sa.PrimaryKeyConstraint("school", "version"),
    )
    op.create_table(
        "blob_uses",
        sa.Column("holder", sa.String(), nullable=False),
        sa.Column("school", sa.String(), nullable=False),
        sa.Column("role", sa.String(), nullable=False),
        sa.Column("digest", sa.String(), nullable=False),
        sa.Column("since", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(["school", "digest"], ["blobs.school", "blobs.digest"]),
        sa.PrimaryKeyConstraint("holder", "school", "role", "digest"),
    )
    op.create_index("uses_by_age", "blob_uses", ["school", "role", "since"])
    op.create_index("uses_by_blob", "blob_uses", ["school", "digest"])
    op.create_table(
        "jobs",
        sa.Column("job_id", sa.String(), nullable=False),
        sa.Column("school", sa.String(), nullable=False),
        sa.Column("key", sa.String(), nullable=False),
        sa.Column("request_digest", sa.String(), nullable=True),
        sa.Column("template", sa.String(), nullable=False),
        sa.Column("template_version", sa.String(), nullable=False),
        sa.Column("input_digest", sa.String(), nullable=True),
        sa.Column("supersedes", sa.String(), nullable=True),
        sa.Column("admitting_run_id", sa.String(), nullable=True),
        sa.Column("admitted_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("status", sa.String(), nullable=False),
        sa.Column("generation", sa.Integer(), nullable=False),
        sa.Column("owner_workflow_id", sa.String(), nullable=True),
        sa.Column("owner_run_id", sa.String(), nullable=True),
        sa.Column("renderer_build", sa.String(), nullable=True),
        sa.Column("render_started_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("render_finished_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("output_digest", sa.String(), nullable=True),
        sa.Column("page_count", sa.Integer(), nullable=True),
        sa.Column("signing_identity", sa.String(), nullable=True),
        sa.Column("signed_digest", sa.String(), nullable=True),
        sa.Column("error_code", sa.String(), nullable=True),
        sa.Column("error_message", sa.String(), nullable=True),
        sa.Column("finished_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("replaced_by", sa.String(), nullable=True),
        sa.Column("superseded_by", sa.String(), nullable=True),
        sa.Column("voided_at", sa.DateTime(timezone=True), nullable=True),
        sa.ForeignKeyConstraint(
            ["school", "template_version"], ["template_versions.school", "template_versions.version"]
        ),
        sa.PrimaryKeyConstraint("job_id"),
    )
    op.create_index("jobs_by_admitting_run", "jobs", ["admitting_run_id"])
    op.create_index(
        "jobs_by_error",
        "jobs",
        ["error_code", "school", "job_id"],
        sqlite_where=sa.text("error_code IS NOT NULL"),
        postgresql_where=sa.text("error_code IS NOT NULL"),
    )
    op.create_index("jobs_by_output", "jobs", ["output_digest"])
    op.create_index("jobs_by_school", "jobs", ["school", "job_id"])
    op.create_index("jobs_by_school_and_status", "jobs", ["school", "status", "job_id"])
    op.create_index("jobs_by_status", "jobs", ["status", "job_id"])
    op.create_index("jobs_by_template", "jobs", ["school", "template", "job_id"])
    op.create_index(
        "one_job_per_key",
        "jobs",
        ["school", "key"],
        unique=True,
        sqlite_where=sa.text("replaced_by IS NULL"),
        postgresql_where=sa.text("replaced_by IS NULL"),
    )
    op.create_index(
        "replaced_jobs",
        "jobs",
        ["school", "key"],
        sqlite_where=sa.text("replaced_by IS NOT NULL"),
        postgresql_where=sa.text("replaced_by IS NOT NULL"),
    )
    op.create_table(
        "previews",
        sa.Column("school", sa.String(), nullable=False),
        sa.Column("version", sa.String(), nullable=False),
        sa.Column("tile", sa.String(), nullable=True),
        sa.Column("pages", sa.JSON(), nullable=False),
        sa.Column("error_code", sa.String(), nullable=True),
        sa.Column("error_message", sa.String(), nullable=True),
        sa.Column("finished_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(
            ["school", "version"], ["template_versions.school", "template_versions.version"]
        ),
        sa.PrimaryKeyConstraint("school", "version"),
    )
    op.create_table(
        "publications",
        sa.Column("school", sa.String(), nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("version", sa.String(), nullable=False),
        sa.Column("rolls_back_to", sa.Integer(), nullable=True),
        sa.Column("published_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(
            ["school", "version"], ["template_versions.school", "template_versions.version"]
        ),
        sa.PrimaryKeyConstraint("school", "name", "number"),
    )
    op.create_table(
        "sign_ins",
        sa.Column("token_digest", sa.String(), nullable=False),
        sa.Column("key_id", sa.String(), nullable=False),
        sa.Column("expires_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(["key_id"], ["access_keys.key_id"]),
        sa.PrimaryKeyConstraint("token_digest"),
    )
    op.create_table(
        "attempts",
        sa.Column("job_id", sa.String(), nullable=False),
        sa.Column("step", sa.String(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("school", sa.String(), nullable=False),
        sa.Column("started_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("finished_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("outcome", sa.String(), nullable=True),
        sa.Column("peak_memory", sa.BigInteger(), nullable=True),
        sa.Column("output_bytes", sa.BigInteger(), nullable=True),
        sa.ForeignKeyConstraint(["job_id"], ["jobs.job_id"]),
        sa.PrimaryKeyConstraint("job_id", "step", "number"),
    )
    op.create_table(
        "erasures",
        sa.Column("job_id", sa.String(), nullable=False),
        sa.Column("school", sa.String(), nullable=False),
        sa.Column("due_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("settles_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(["job_id"], ["jobs.job_id"]),
        sa.PrimaryKeyConstraint("job_id"),
    )
    op.create_index("ix_erasures_due_at", "erasures", ["due_at"])
    op.create_table(
        "events",
        sa.Column("event_id", sa.String(), nullable=False),
        sa.Column("school", sa.String(), nullable=False),
        sa.Column("job_id", sa.String(), nullable=False),
        sa.Column("type", sa.String(), nullable=False),
        sa.Column("body", sa.LargeBinary(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("status", sa.String(), nullable=False),
        sa.Column("last_error", sa.String(), nullable=True),
        sa.ForeignKeyConstraint(["job_id"], ["jobs.job_id"]),
        sa.ForeignKeyConstraint(["school"], ["schools.slug"]),
        sa.PrimaryKeyConstraint("event_id"),
    )
    op.create_index("events_by_school", "events", ["school", "event_id"])
    op.create_index("ix_events_job_id", "events", ["job_id"])
    op.create_index("ix_events_status", "events", ["status"])
