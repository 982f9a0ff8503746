"""Commands for one contract."""

from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import App, Parameter

from engross.cli import text
from engross.cli.parties import see_invited
from engross.cli.shell import Shell, check_output, read_file, template_argument
from engross.cli.templates import template_to_sign

if TYPE_CHECKING:
    from engross.schemas.data import Data
    from engross.schemas.jobs import Job

commands = App()
DataFile = Annotated[Path, Parameter(allow_leading_hyphen=True)]
_SLOW_SECONDS = 20


@commands.command
async def issue(
    template: str,
    data: DataFile,
    /,
    *,
    key: str | None = None,
    out: Path | None = None,
    no_wait: bool = False,
    supersedes: str | None = None,
    invite: bool = False,
    shell: Shell,
) -> int:
    """Issue one signed contract. The same key and request always give the same contract.

    Parameters
    ----------
    template
        A name, name@version, or a folder.
    data
        A JSON file, or - for standard input.
    key
        The idempotency key. Without it, a live contract with this template's name and data is the answer.
    out
        Where to write the signed PDF.
    no_wait
        Return as soon as the job is recorded and started.
    supersedes
        The key of a signed contract that this one corrects.
    invite
        Once it is signed, invite its other parties to sign, unless they ever were.
    """
    check_output(out, data, is_contract=True)
    values = _read_data(data)
    source = await template_to_sign(template, shell)
    asked_at = datetime.now(UTC)
    job = await shell.engross.contracts.submit(source, values, key=key, supersedes=supersedes, invite=invite)
    if key is None and job.admitted_at < asked_at:
        shell.note(f"This data was sent before, as job {job.job_id}. To sign it anew, give --key.")
    if job.finished or not no_wait:
        return await _deliver(job, out, shell, invite=invite)
    shell.show(job, text.job_record(job))
    if out:
        shell.note(f"{out} is not written with --no-wait. Use `engross download {_naming(job)} --out FILE`.")
    await shell.leave_jobs_running()
    return 0


@commands.command
async def status(key: str, /, *, wait: bool = False, shell: Shell) -> None:
    """Show a job's record.

    Parameters
    ----------
    key
        A key or a job id.
    wait
        Wait until the job is finished.
    """
    contracts = shell.engross.contracts
    job = await (contracts.wait(key) if wait else contracts.status(key))
    shell.show(job, text.job_record(job))


@commands.command
async def download(key: str, /, *, out: Path, issued: bool = False, shell: Shell) -> int:
    """Write a contract's newest revision to a file, waiting for the job if it is under way.

    Parameters
    ----------
    issued
        The file as it was issued, with the school's signature alone.
    """
    check_output(out, is_contract=True)
    return await _deliver(await shell.engross.contracts.status(key), out, shell, issued=issued)


@commands.command
async def preview(template: str, data: DataFile, /, *, out: Path, shell: Shell) -> None:
    """Write an unsigned, watermarked PDF. Nothing is stored."""
    check_output(out, data)
    pdf = await shell.engross.templates.preview(template_argument(template), _read_data(data))
    out.write_bytes(pdf)
    shell.show({"out": out, "bytes": len(pdf)}, f"Wrote {out}")


@commands.command
async def cancel(key: str, /, *, shell: Shell) -> None:
    """Cancel a job. This works until its contract is released."""
    job = await shell.engross.contracts.cancel(key)
    shell.show(job, text.job_record(job))


@commands.command
async def void(key: str, /, *, reason: str, shell: Shell) -> None:
    """Withdraw a signed contract. The PDF stays, and the reason goes into the audit chain."""
    job = await shell.engross.contracts.void(key, reason)
    shell.show(job, text.job_record(job))


def _naming(job: Job) -> str:
    """The arguments that find the job again."""
    return job.job_id if job.school == "default" else f"{job.job_id} --school {job.school}"


def _read_data(path: Path) -> Data:
    from engross.schemas import data

    return data.parse(read_file(path, data.MAX_BYTES), str(path))


async def _deliver(
    job: Job, out: Path | None, shell: Shell, *, issued: bool = False, invite: bool = False
) -> int:
    contracts = shell.engross.contracts
    if not job.finished:
        job = await contracts.wait(job.job_id, _SLOW_SECONDS)
    if not job.finished:
        worker = "a worker with the real key" if job.needs_real_key else "a worker"
        hint = f"Is {worker} running?" if job.status == "queued" else "`engross status` shows its attempts."
        shell.note(f"Job {job.job_id} is still {job.status}. {hint} Ctrl-C stops waiting, and loses nothing.")
        job = await contracts.wait(job.job_id)
    is_sound = job.status == "signed"
    if is_sound and invite:
        is_sound = await see_invited([job.job_id], shell)
        job = await contracts.status(job.job_id)
    if job.status == "signed" and out:
        _save(await contracts.download(job.job_id, issued=issued), out, shell)
    shell.show(job, text.job_record(job))
    if job.error:
        shell.note(f"{job.error.code}: {job.error.message}")
        shell.note(
            f"Issue a corrected request under the same key, or run `engross replay {_naming(job)}`. "
            "To use a corrected template, add `--to-version VERSION`."
        )
    elif job.status == "signed":
        _remark_on(job, shell)
    return 0 if is_sound else 1


def _save(pdf: bytes, out: Path, shell: Shell) -> None:
    from engross.downloads import save_contract

    if out.exists() and not out.is_file():  # A pipe or a device, such as /dev/stdout.
        out.write_bytes(pdf)
    elif save_contract(out.resolve(), pdf):
        shell.note(f"Wrote {out}")
    else:
        shell.note(f"Kept {out}: it is this contract, and someone has added to it since.")


def _remark_on(job: Job, shell: Shell) -> None:
    if job.voided_at or job.superseded_by:
        shell.note(
            "This contract was voided." if job.voided_at else f"{job.superseded_by} supersedes this contract."
        )
    shell.remark_on_signers([job.signing_identity])
