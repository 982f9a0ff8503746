"""`engross school`: creating and configuring schools."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import App, Parameter

from engross.cli import text
from engross.cli.shell import Shell

if TYPE_CHECKING:
    from engross.schemas.schools import School

commands = App()
school = App(name="school", help="Create and configure schools.")
commands.command(school)

Switch = Annotated[bool | None, Parameter(negative=None)]


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Changes:
    """An empty value puts a setting back to its default."""

    require_approval: Switch = None
    """Sign only versions that someone other than their author has approved."""
    signing_key: str | None = None
    """The school's own key: a file on the workers, or a PKCS#11 URI."""
    signing_certificate: str | None = None
    """The key's certificate chain, if it is in a file of its own."""
    signing_password_env: str | None = None
    """The workers' environment variable that holds the key's password."""
    keep_input_days: str | None = None
    keep_unsigned_days: str | None = None
    keep_previews_days: str | None = None
    keep_signed_days: str | None = None
    """Without it, no signed contract is ever deleted."""
    legal_hold: Switch = None
    """Stop retention and erasure."""
    name: str | None = None
    """The school's name in mail and on the signing page."""
    contact: str | None = None
    """The e-mail address for parties' replies and questions."""
    sign_within_days: str | None = None
    """How long parties have to sign. Without it, 14."""
    remind_every_days: str | None = None
    """Without it, 3. With 0, nobody is reminded."""
    require_code: Switch = None
    """Parties must also give a one-time code, which is mailed."""
    webhook_url: str | None = None
    """Where to send events, such as contract.signed."""

    def given(self) -> dict[str, object]:
        changes = {name: value for name, value in asdict(self).items() if value is not None}
        for name in changes.keys() & {"signing_key", "signing_certificate"}:
            # A worker has a working folder of its own.
            if changes[name] and not changes[name].startswith("pkcs11:"):
                changes[name] = str(Path(changes[name]).absolute())
        return {name: None if value == "" else value for name, value in changes.items()}


_NO_CHANGES = Changes()


@school.command
async def create(slug: str | None = None, /, *, changes: Changes = _NO_CHANGES, shell: Shell) -> None:
    """Create a school, or bring one that exists to these settings. Safe to run again."""
    _show(await shell.engross.acting(slug or shell.school).schools.create(**changes.given()), shell)


@school.command(name="set")
async def set_(slug: str | None = None, /, *, changes: Changes = _NO_CHANGES, shell: Shell) -> None:
    """Change a school's settings. An empty value puts one back to its default."""
    _show(await shell.engross.acting(slug or shell.school).schools.set(**changes.given()), shell)


@school.command(name="list")
async def list_schools(*, shell: Shell) -> None:
    """List the schools, with the settings that differ from the defaults."""
    schools = await shell.engross.schools.list()
    rows = ([each.slug, each.created_at, _departures(each)] for each in schools)
    shell.show(schools, text.table(["SCHOOL", "CREATED", "SETTINGS"], rows))


def _departures(result: School) -> str:
    changed = result.settings.model_dump(exclude_defaults=True)
    return ", ".join(f"{name}={value}" for name, value in changed.items())


def _show(result: School, shell: Shell) -> None:
    shell.show(result, text.fields({"school": result.slug, **dict(result.settings)}))
