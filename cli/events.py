"""`engross event`: the webhooks that tell a school's backend how its contracts ended."""

from typing import Literal

from cyclopts import App

from engross.cli import text
from engross.cli.shell import Shell

commands = App()
event = App(name="event", help="List webhook events, send them again, and show the signing secret.")
commands.command(event)


@event.command(name="list")
async def list_events(
    *,
    status: Literal["pending", "sending", "delivered", "failed"] | None = None,
    limit: int = 100,
    before: str | None = None,
    shell: Shell,
) -> None:
    """List events, newest first."""
    events = await shell.engross.events.list(status, limit=limit, before=before)
    rows = ([e.event_id, e.type, e.job_id, e.created_at, e.status, e.last_error] for e in events)
    shell.show(events, text.table(["EVENT", "TYPE", "JOB", "CREATED", "STATUS", "LAST ERROR"], rows))


@event.command
async def resend(*event_ids: str, shell: Shell) -> None:
    """Send events again now, with the same id and body."""
    events = [await shell.engross.events.resend(event_id) for event_id in event_ids]
    shell.show(events, f"Sending {len(events)} again.")


@event.command
async def secret(*, shell: Shell) -> None:
    """Show the secret that the school's receiver checks signatures with."""
    value = await shell.engross.events.secret()
    shell.show({"secret": value}, value)
