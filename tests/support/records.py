"""Reading and changing an installation's database behind its back."""

import subprocess
from pathlib import Path

from sqlalchemy import select, text, update
from sqlmodel import SQLModel


def execute(site, *statements, **values):
    with site.stores.database.write() as connection:
        for statement in statements:
            connection.execute(text(statement), values)


def backdate(site, period, *columns):
    """Move the times in these columns back, as if `period` had passed since they were written."""
    with site.stores.database.write() as connection:
        for column in columns:
            for moment in sorted(set(connection.scalars(select(column).where(column.is_not(None))))):
                connection.execute(
                    update(column.table).where(column == moment).values({column: moment - period})
                )


def drop_triggers(site):
    """What the database's own administrator can always do."""
    for table in ("audit_links", "audit_entries", "checkpoints", "template_files"):
        where = "" if site.stores.database.is_sqlite else f" ON {table}"
        execute(
            site, *(f"DROP TRIGGER IF EXISTS {table}_no_{change}{where}" for change in ("update", "delete"))
        )


def rows(site):
    """Every row of every table, by table."""
    with site.stores.database.read() as connection:
        execute = connection.execute
        return {table: execute(table.select()).mappings().all() for table in SQLModel.metadata.sorted_tables}


def files_holding(folder, *needles):
    """Each needle that is in some file under the folder, with that file's name.

    Another process reads them, since closing a file would drop this one's SQLite locks on it.
    """
    found = []
    for needle in needles:
        search = subprocess.run(["grep", "-rlF", needle, folder], capture_output=True, text=True)
        assert search.returncode in (0, 1), search.stderr
        found += [(needle, Path(name).name) for name in search.stdout.splitlines()]
    return found
