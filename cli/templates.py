"""`engross template`: a school's templates and their versions."""

from pathlib import Path

from cyclopts import App

from engross.cli.shell import Shell

commands = App()
template = App(name="template", help="Write, commit, approve and publish templates.")
commands.command(template)


@template.command
async def commit(folder: Path, /, *, note: str = "", shell: Shell) -> None:
    """Store a folder as an immutable version."""
    version = await shell.engross.templates.store(folder, note)
    shell.show(version, version.reference)


@template.command
async def publish(reference: str, /, *, shell: Shell) -> None:
    """Make NAME@VERSION the version that NAME means."""
    version = await shell.engross.templates.publish(reference)
    shell.show(version, f"Published {version.reference}")
