"""`engross key`: access keys for the HTTP API and the console."""

from typing import Literal

from cyclopts import App

from engross.cli import text
from engross.cli.shell import Shell

commands = App()
key = App(name="key", help="Create and revoke keys for the HTTP API and the console.")
commands.command(key)


@key.command
async def create(
    *,
    role: Literal["issuer", "author", "approver", "operator"],
    holder: str | None = None,
    platform: bool = False,
    shell: Shell,
) -> None:
    """Create a key and print it. It cannot be shown again.

    Parameters
    ----------
    role
        An issuer handles contracts, an author writes templates, an approver approves and publishes them,
        and an operator does all of that, replays jobs and sends events again.
    holder
        Who the audit trail names. Give one person's keys the same holder, so that they cannot approve
        their own work. Without it the key's id stands in.
    platform
        Let the key act for every school.
    """
    made = await shell.engross.keys.create(role, holder=holder, platform=platform)
    shell.show(made, made.key)
    owner = f"school {made.school}" if made.school else "every school"
    shell.note(f"Created {made.key_id}: {made.role} for {owner}. Keep the key; it cannot be shown again.")


@key.command
async def revoke(key: str, /, *, shell: Shell) -> None:
    """Revoke a key, named by its id or by the key itself. Browsers that use it are signed out."""
    revoked = await shell.engross.keys.revoke(key)
    shell.show(revoked, f"Revoked {revoked.key_id}")


@key.command(name="list")
async def list_keys(*, shell: Shell) -> None:
    """List the keys that reach the school, without their secrets."""
    keys = await shell.engross.keys.list()
    rows = ([k.key_id, k.school or "(platform)", k.role, k.holder, k.created_at, k.revoked_at] for k in keys)
    listing = text.table(["ID", "SCHOOL", "ROLE", "HOLDER", "CREATED", "REVOKED"], rows)
    shell.show(keys, listing if keys else "No keys.")
