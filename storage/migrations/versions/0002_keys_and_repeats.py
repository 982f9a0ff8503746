"""Which key may sign a job, and finding a request's contract when it comes without a key."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

_DEVELOPMENT = "'%CN=engross development key%'"


def upgrade() -> None:
    op.add_column(
        "jobs", sa.Column("needs_real_key", sa.Boolean(), nullable=False, server_default=sa.false())
    )
    op.add_column("jobs", sa.Column("anonymous", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.add_column("jobs", sa.Column("occurrence", sa.Integer()))
    op.create_index("jobs_by_input", "jobs", ["school", "template", "input_digest"])
    op.execute("UPDATE jobs SET occurrence = 0 WHERE key LIKE 'auto-%'")
    # Under which key a job was asked for was not recorded. Where a real one has signed, assume that one.
    op.execute(
        f"UPDATE jobs SET needs_real_key = true WHERE coalesce(signing_identity, '') NOT LIKE {_DEVELOPMENT} "
        f"AND school IN (SELECT school FROM identities WHERE identity NOT LIKE {_DEVELOPMENT})"
    )
