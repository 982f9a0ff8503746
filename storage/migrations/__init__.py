"""Alembic migrations. A file in `versions/` is named `<revision>_<what it does>.py`."""

from pathlib import Path

from sqlalchemy import Connection, inspect, text

from engross.schemas.errors import InvalidSettings

FOLDER = Path(__file__).parent


def are_applied(connection: Connection) -> bool:
    """Answers without loading Alembic, since every command asks."""
    if not inspect(connection).has_table("alembic_version"):
        return False
    known = sorted(file.name.partition("_")[0] for file in FOLDER.glob("versions/*.py"))
    applied = connection.scalar(text("SELECT version_num FROM alembic_version"))
    if applied not in known:
        raise InvalidSettings("The database was written by a newer release of engross. Upgrade this one.")
    return bool(applied == known[-1])


def apply(connection: Connection) -> None:
    from alembic import command, config

    settings = config.Config(attributes={"connection": connection})
    settings.set_main_option("script_location", str(FOLDER).replace("%", "%%"))
    command.upgrade(settings, "head")
