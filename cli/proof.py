"""Commands that prove what was signed, and the one that erases it."""

import asyncio
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import App, Parameter

from engross.cli import text
from engross.cli.shell import Shell, check_output, read_file
from engross.schemas.errors import InvalidRequest

if TYPE_CHECKING:
    from engross.schemas.proof import AuditReport, Moment, Verdict

commands = App()
audit = App(name="audit", help="Read and check the audit chain.")
commands.command(audit)

_MAX_SMALL_FILE = 4 << 20


@commands.command
async def verify(
    file: Annotated[Path, Parameter(allow_leading_hyphen=True)],
    /,
    *,
    trust: tuple[Path, ...] = (),
    shell: Shell,
) -> int:
    """Check a signed PDF or an evidence bundle. Exits 0 only if it is intact, trusted and not withdrawn.

    Parameters
    ----------
    file
        The PDF or the ZIP file, or - for standard input.
    trust
        A certificate to trust, besides this installation's own identities. May be repeated.
    """
    from engross.evidence.archive import MAX_BYTES

    trusted = [certificate for path in trust for certificate in _certificates(path)]
    found = await shell.engross.proof.verify(read_file(file, MAX_BYTES), trusted, all_schools=True)
    steps = [f"{step.number:2}. {step.name}: {step.outcome}. {step.detail}" for step in found.steps]
    shell.show(found, "\n".join([*steps, "", _verdict(found), *_on_record(found)]))
    return 0 if found.ok else 1


@commands.command
async def evidence(key: str, /, *, out: Path, shell: Shell) -> None:
    """Write one ZIP file that proves a contract to someone who has no access to this installation."""
    check_output(out)
    bundle = await shell.engross.proof.evidence(key)
    out.write_bytes(bundle)
    story = await shell.engross.audit.story(key)
    has_data = not story.has_lost("input")
    shell.show(
        {"job_id": story.job.job_id, "out": out, "bytes": len(bundle), "has_data": has_data}, f"Wrote {out}"
    )
    if not has_data:
        shell.note("The data was deleted when its retention period ended. The bundle holds only its digest.")


@commands.command
async def reproduce(key: str, /, *, shell: Shell) -> int:
    """Render a contract again from its recorded template version and data, and compare."""
    result = await shell.engross.proof.reproduce(key)
    shell.show(result, f"{text.fields(dict(result) | {'refusal': None})}\n\n{result.conclusion}")
    return 0 if result.ok else 1


@commands.command
async def erase(key: str, /, *, yes: bool = False, shell: Shell) -> None:
    """Remove a contract's PDFs, data and history for good. Its key then answers `erased`.

    Parameters
    ----------
    key
        A key or a job id. Jobs that it replaced under the same key are erased too.
    yes
        Do not ask first.
    """
    job = await shell.engross.contracts.status(key)
    if not yes:
        if not sys.stdin.isatty():
            raise InvalidRequest("Erasure cannot be undone, and there is no terminal to ask on. Add --yes.")
        shell.note(f"Erase the {job.status} job {job.key!r} of {job.school}? This cannot be undone. [y/N]")
        if (await _answer()).lower() not in ("y", "yes"):
            raise InvalidRequest("Nothing was erased. Answer y to erase.")
    job = await shell.engross.erasure.erase(job.job_id)
    shell.show(job, text.job_record(job))


@audit.command
async def show(key: str, /, *, shell: Shell) -> None:
    """Tell a contract's story: every audit entry and every attempt, oldest first."""
    story = await shell.engross.audit.story(key)
    rows = (
        [each.at, each.sequence, each.job_id, each.event, each.actor, _details(each)]
        for each in story.moments
    )
    shell.show(story, text.table(["TIME", "ENTRY", "JOB", "EVENT", "ACTOR", "DETAILS"], rows))


@audit.command(name="verify")
async def verify_audit(*, checkpoint: tuple[Path, ...] = (), all_schools: bool = False, shell: Shell) -> int:
    """Check the audit chain, and that jobs and stored files agree with it. Names the first bad entry.

    Parameters
    ----------
    checkpoint
        A file from `audit checkpoint`, which the chain must still contain. May be repeated.
    all_schools
        Check every school.
    """
    from engross.evidence.checkpoints import read_checkpoint

    kept = [read_checkpoint(read_file(path, _MAX_SMALL_FILE), str(path)) for path in checkpoint]
    schools = [shell.school]
    if all_schools:
        known = [school.slug for school in await shell.engross.schools.list()]
        schools = sorted({*known, *(each.school for each in kept)})
    elif other := next((each.school for each in kept if each.school != shell.school), None):
        raise InvalidRequest(
            f"A checkpoint is of the school {other}. Add --school {other}, or --all-schools."
        )
    reports = [
        await shell.engross.acting(school).audit.verify([each for each in kept if each.school == school])
        for school in schools
    ]
    shell.show(reports if all_schools else reports[0], "\n".join(map(_summary, reports)))
    return 0 if all(report.ok for report in reports) else 1


@audit.command(name="checkpoint")
async def export_checkpoint(*, out: Path, shell: Shell) -> None:
    """Write a signed checkpoint of the chain. Kept elsewhere, it exposes a chain that is cut or rewritten."""
    check_output(out)
    checkpoint = await shell.engross.audit.checkpoint()
    out.write_text(checkpoint.model_dump_json(indent=2), encoding="utf-8")
    shell.show(checkpoint, f"Wrote {out}, which covers {checkpoint.length} entries of {checkpoint.school}.")


def _certificates(path: Path) -> list[bytes]:
    from engross.documents.signing.certificates import read_certificates

    return read_certificates(read_file(path, _MAX_SMALL_FILE), str(path))


async def _answer() -> str:
    """A blocking read would hold a Ctrl-C back until the line had been typed."""
    loop, typed = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(sys.stdin, typed.set)
    try:
        await typed.wait()
    finally:
        loop.remove_reader(sys.stdin)
    return sys.stdin.readline().strip()


def _verdict(found: Verdict) -> str:
    if found.ok:
        return "Intact and trusted."
    if found.trusted:
        return f"Genuine, but NOT IN FORCE. {found.steps[-1].detail}"
    if found.intact:
        return "Intact, but NOT TRUSTED. Give the school's certificate, or its authority's, with --trust."
    return "NOT INTACT. Do not rely on this file."


def _on_record(found: Verdict) -> list[str]:
    if found.records == "unreachable":
        return [
            "The database did not answer, so its identities were not trusted, and whether the contract "
            "is void or superseded was not looked up."
        ]
    if (job := found.job) is None:
        unknown = found.records == "consulted" and found.intact
        return ["This installation did not release these very bytes, or has erased them."] if unknown else []
    return [f"Issued by this installation as job {job.job_id}, with the key {job.key!r} of {job.school}."]


def _details(moment: Moment) -> str:
    from engross.schemas.digests import short

    shown = {name: value for name, value in moment.details.items() if name != "finished_at"}
    values = (short(each) if str(each).startswith("sha256:") else each for each in shown.values())
    return " ".join(f"{name}={value}" for name, value in zip(shown, values, strict=True)).replace("\n", " ")


def _summary(report: AuditReport) -> str:
    if report.fault:
        return f"{report.school}: FAILED. {report.fault}"
    counts = ", ".join(f"{name} {count}" for name, count in report if isinstance(count, int))
    return f"{report.school}: sound. Checked: {counts}."
