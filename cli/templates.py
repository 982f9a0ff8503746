"""`engross template`: a school's template versions. `authoring` adds the commands for writing one."""

from pathlib import Path
from typing import TYPE_CHECKING

from cyclopts import App

from engross.cli import authoring, clauses, previews, sheets, text
from engross.cli.progress import progress
from engross.cli.shell import Shell, template_argument
from engross.schemas.errors import BadInput, InvalidRequest

if TYPE_CHECKING:
    from engross.schemas.templates import Version

commands = App()
template = App(name="template", help="Write, commit, approve and publish templates.")
commands.command(template)
for command in (authoring.new, authoring.check, authoring.diff, authoring.export, previews.preview):
    template.command(command)
template.command(clauses.clauses)
template.command(sheets.sheet)


@template.command
async def commit(*folders: Path, note: str = "", author: str | None = None, shell: Shell) -> int:
    """Store each folder as an immutable version. The same content again is the same version.

    Parameters
    ----------
    folders
        With several, a mistake in one does not stop the others, and --json gives a list.
    note
        Why the wording changed.
    author
        By default ENGROSS_ACTOR, or else your login.
    """
    if not folders:
        raise InvalidRequest("Name the folder to commit: `engross template commit FOLDER`.")
    templates = shell.engross.acting(shell.school, author).templates
    if len(folders) == 1:
        version = await templates.commit(folders[0], note)
        shell.show(version, version.reference)
        return 0
    results, references = list[dict[str, object]](), []
    for folder in progress(folders, "Committing"):
        try:
            version = await templates.commit(folder, note, bulk=True)
        except BadInput as error:
            shell.note(f"{folder}: {error.code}: {error}")
            results.append({"folder": folder, "error": {"code": error.code, "message": str(error)}})
        else:
            results.append({"folder": folder, **version.model_dump()})
            references.append(version.reference)
    shell.show(results, "\n".join(references))
    return 0 if len(references) == len(folders) else BadInput.exit_code


@template.command(name="list")
async def list_versions(name: str | None = None, /, *, shell: Shell) -> None:
    """List the versions of one template or of all, newest first."""
    templates = shell.engross.templates
    versions, pictures = await templates.list(name), await templates.previews.all(name)
    rows = (
        [
            *(each.short_reference, "yes" if each.published else "", each.committed_at, each.author),
            *(each.approved_by, pictures[each.version].state, " ".join(each.note.split())),
        ]
        for each in versions
    )
    shell.show(
        [{**each.model_dump(), "preview": pictures[each.version]} for each in versions],
        text.table(["VERSION", "PUBLISHED", "COMMITTED", "AUTHOR", "APPROVED BY", "PREVIEW", "NOTE"], rows),
    )
    if name is None:
        shell.note(f"Built in: {', '.join(templates.builtin_names())}")


@template.command
async def approve(reference: str, /, *, by: str | None = None, shell: Shell) -> None:
    """Approve a version that someone else wrote.

    Parameters
    ----------
    reference
        NAME@VERSION, with 8 digits or more. NAME is enough where it can mean only one.
    by
        By default ENGROSS_ACTOR, or else your login.
    """
    version = await shell.engross.acting(shell.school, by).templates.approve(reference)
    _show(version, f"is approved by {version.approved_by}", shell)


@template.command
async def publish(reference: str, /, *, by: str | None = None, shell: Shell) -> None:
    """Make a version the one that its name means, if all its samples render without a fault.

    Parameters
    ----------
    reference
        NAME@VERSION, with 8 digits or more. NAME is enough where it can mean only one.
    by
        By default ENGROSS_ACTOR, or else your login.
    """
    _show(await shell.engross.acting(shell.school, by).templates.publish(reference), "is published", shell)


@template.command
async def rollback(name: str, /, *, by: str | None = None, shell: Shell) -> None:
    """Return to the version that was published before. Again goes further back."""
    _show(await shell.engross.acting(shell.school, by).templates.rollback(name), "is published again", shell)


async def template_to_sign(argument: str, shell: Shell) -> str | Path:
    """A folder that lies about under a published name must not be signed in the published version's place."""
    source = template_argument(argument)
    if isinstance(source, Path) and source.name == argument and shell.engross.has_records:
        templates = shell.engross.templates
        for each in await templates.list(argument):
            if each.published and each.version != await templates.version_of(source):
                raise InvalidRequest(
                    f"'{argument}' is both a folder here and a published template, and they differ. "
                    f"Write ./{argument} for the folder, or {each.short_reference} for what is published."
                )
    return source


def _show(version: Version, outcome: str, shell: Shell) -> None:
    shell.show(version, f"{version.short_reference} {outcome}.")
