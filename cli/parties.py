"""`engross invite` and `engross party`: collecting the other parties' signatures."""

import time
from collections.abc import Sequence
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import App, Parameter, validators

from engross.cli import text
from engross.cli.shell import Shell, read_file
from engross.schemas.errors import InvalidRequest

if TYPE_CHECKING:
    from engross.schemas.parties import InvitationOptions, Invited, Progress

commands = App()
party = App(name="party", help="See who has yet to sign, and record signatures that came another way.")
commands.command(party)

Days = Annotated[float | None, Parameter(validator=validators.Number(gt=0, lte=366))]
_PATIENCE_SECONDS = 30


@commands.command
async def invite(
    *keys: str,
    show_link: bool = False,
    withdraw: bool = False,
    field: str | None = None,
    name: str | None = None,
    email: str | None = None,
    no_mail: bool = False,
    in_order: bool = False,
    require_code: bool = False,
    days: Days = None,
    remind_days: Days = None,
    shell: Shell,
) -> int:
    """Invite the other parties of signed contracts to sign. Inviting again ends the earlier links.

    Parameters
    ----------
    keys
        Keys or job ids.
    show_link
        Print each link. The evidence then says that it was open to staff.
    withdraw
        End the invitations instead.
    field
        The party whom --name and --email mean, where there are several.
    name
        In place of the name in the contract's data.
    email
        In place of the address in the contract's data.
    no_mail
        Send no mail, since you pass the link on yourself.
    in_order
        Each party waits for those before them, whatever the template says.
    require_code
        Parties must also give a one-time code, which is mailed.
    days
        How long they have. Without it, as the school has set, or 14.
    remind_days
        Days between reminders. Without it, as the school has set, or 3.
    """
    if not keys:
        raise InvalidRequest("Name a contract to invite, by its key or job id.")
    if withdraw:
        return await _withdraw(keys, shell)
    if field and not (name or email):
        raise InvalidRequest(
            "--field goes with --name or --email. For one party, use `engross party correct`."
        )
    options: InvitationOptions = {
        "contacts": [{"field": field, "name": name, "email": email}] if name or email else [],
        "show_link": show_link,
        "mail": not no_mail,
        "in_order": in_order or None,
        "require_code": require_code,
        "expires_in": timedelta(days) if days else None,
        "remind_every": timedelta(remind_days) if remind_days else None,
    }
    parties = shell.engross.parties
    if len(keys) == 1:
        return await _show_invited([await parties.invite(keys[0], **options)], shell)
    return await _show_invited(await parties.invite_many(keys, **options), shell)


@party.command(name="list")
async def list_parties(
    key: str | None = None, /, *, limit: int = 50, before: str | None = None, shell: Shell
) -> None:
    """Show one contract's parties, or else everyone who is outstanding.

    Parameters
    ----------
    before
        For the next page, the id of the last job shown.
    """
    parties = shell.engross.parties
    if key:
        found = await parties.status(key)
        shell.show(found, _table([found]))
    else:
        page = await parties.outstanding(limit=limit, before=before)
        shell.show(page, _table(page, "waiting", "invited"))


@party.command
async def correct(
    key: str,
    /,
    *,
    field: str | None = None,
    name: str | None = None,
    email: str | None = None,
    show_link: bool = False,
    shell: Shell,
) -> int:
    """Invite one party again, with this name or address. Others' links and the deadline stay."""
    invited = await shell.engross.parties.correct(
        key, field=field, name=name, email=email, show_link=show_link
    )
    return await _show_invited([invited], shell)


@party.command
async def paper(
    key: str,
    scan: Path,
    /,
    *,
    field: str | None = None,
    name: str | None = None,
    tick: Sequence[str] = (),
    shell: Shell,
) -> int:
    """Record that a party signed on paper.

    Parameters
    ----------
    scan
        A PDF, PNG or JPEG of what they signed.
    tick
        The name of a choice that they ticked. Repeat it for each.
    """
    from engross.schemas.parties import MAX_SCAN_BYTES

    content, choices = read_file(scan, MAX_SCAN_BYTES), dict.fromkeys(tick, True)
    await shell.engross.parties.record_paper(key, content, field=field, name=name, choices=choices)
    return await _show_signed(key, shell)


@party.command
async def returned(
    key: str, pdf: Path, /, *, field: str | None = None, trust: Sequence[Path] = (), shell: Shell
) -> int:
    """Take back a PDF that a party has signed with a certificate of their own.

    Parameters
    ----------
    trust
        A file of certificates, one of which must vouch for the party's.
    """
    from engross.cli.evidence import certificates_in
    from engross.schemas.parties import MAX_RETURNED_BYTES

    content = read_file(pdf, MAX_RETURNED_BYTES)
    trusted = [certificate for path in trust for certificate in certificates_in(path)]
    await shell.engross.parties.record_returned(key, content, field=field, trusted=trusted)
    return await _show_signed(key, shell)


async def see_through(job_ids: Sequence[str], shell: Shell) -> bool:
    """Wait for the workers, and say what went amiss or where mail was saved. False if anything failed."""
    engross, is_sound, saved = shell.engross, True, []
    deadline = time.monotonic() + _PATIENCE_SECONDS + len(job_ids)
    for job_id in job_ids:
        progress = await engross.parties.wait(job_id, deadline - time.monotonic())
        problems = [progress.problem, *(each.problem for each in progress.parties)]
        for problem in dict.fromkeys(filter(None, problems)):
            shell.note(f"{progress.key}: {problem}")
        for each in progress.parties:
            if each.delivery == "failed" and each.state in ("waiting", "invited"):
                options = f"--field {each.field} and --name, --email or --show-link"
                shell.note(f"{progress.key}: Use `engross party correct` with {options}.")
        if progress.is_busy:
            shell.note(f"{progress.key} is recorded, and waits for a worker. Is one running?")
        deliveries = {each.delivery for each in progress.parties}
        is_sound &= not progress.problem and "failed" not in deliveries
        saved += [job_id] if "saved" in deliveries else []
    if saved:
        folder = engross.settings.mail_folder / (saved[0] if len(saved) == 1 else "")
        shell.note(
            f"No mail was sent, as ENGROSS_SMTP_URL is not set. The messages are .eml files in {folder}"
        )
    return is_sound


async def see_invited(job_ids: Sequence[str], shell: Shell) -> bool:
    is_sound = await see_through(job_ids, shell)
    if job_ids and shell.engross.settings.temporal_address is None:
        shell.note("Links are served, and reminders sent, while `engross dev` runs.")
    return is_sound


async def _show_invited(results: Sequence[Invited], shell: Shell) -> int:
    invitations = [(result.key, each) for result in results for each in result.invitations]
    rows = ([key, each.field, each.expires_at, each.url] for key, each in invitations)
    link = "LINK" if any(each.url for _, each in invitations) else ""
    value = {
        "invitations": [{**each.model_dump(), "key": key} for key, each in invitations],
        "errors": [{"key": each.key, **each.error.model_dump()} for each in results if each.error],
    }
    shell.show(value, text.table(["KEY", "FIELD", "EXPIRES", link], rows))
    for result in results:
        if result.error:
            shell.note(f"{result.key}: {result.error.code}: {result.error.message}")
    is_sound = await see_invited([result.job_id for result in results if result.job_id], shell)
    return 0 if is_sound and not value["errors"] else 1


async def _show_signed(key: str, shell: Shell) -> int:
    is_sound = await see_through([key], shell)
    progress = await shell.engross.parties.status(key)
    shell.show(progress, _table([progress]))
    return 0 if is_sound else 1


async def _withdraw(keys: Sequence[str], shell: Shell) -> int:
    from engross.schemas.errors import BadInput

    ended = []
    for key in keys:
        try:
            ended.append(await shell.engross.parties.withdraw(key))
        except BadInput as error:
            if len(keys) == 1:
                raise
            shell.note(f"{key}: {error.code}: {error}")
    shell.show(ended[0] if len(keys) == 1 else ended, _table(ended))
    return 0 if len(ended) == len(keys) else 1


def _table(contracts: Sequence[Progress], *states: str) -> str:
    rows = (
        [
            each.key,
            one.field,
            one.name,
            one.email,
            one.state,
            one.delivery,
            each.expires_at,
            one.reason or one.problem,
        ]
        for each in contracts
        for one in each.parties
        if not states or one.state in states
    )
    return text.table(["KEY", "FIELD", "NAME", "EMAIL", "STATE", "MAIL", "EXPIRES", "NOTE"], rows)
