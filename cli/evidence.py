"""Commands that prove what was signed: verify, evidence and reproduce."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import App, Parameter

from engross.cli import text
from engross.cli.shell import Shell, check_output, read_file

if TYPE_CHECKING:
    from engross.schemas.evidence import Verdict

commands = App()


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

    trusted = [certificate for path in trust for certificate in certificates_in(path)]
    found = await shell.engross.evidence.verify(read_file(file, MAX_BYTES), trusted, all_schools=True)
    steps = [f"{step.number:2}. {step.name}: {step.outcome}. {step.detail}" for step in found.steps]
    shell.show(found, "\n".join([*steps, "", _verdict(found), *_on_record(found)]))
    return 0 if found.ok else 1


@commands.command
async def evidence(key: str, /, *, out: Path, shell: Shell) -> None:
    """Write one ZIP file that proves a contract to someone who has no access to this installation."""
    check_output(out)
    bundle = await shell.engross.evidence.bundle(key)
    out.write_bytes(bundle)
    timeline = await shell.engross.audit.timeline(key)
    has_data = not timeline.has_lost("input")
    shell.show(
        {"job_id": timeline.job.job_id, "out": out, "bytes": len(bundle), "has_data": has_data},
        f"Wrote {out}",
    )
    if not has_data:
        shell.note("The data was deleted when its retention period ended. The bundle holds only its digest.")


@commands.command
async def reproduce(key: str, /, *, shell: Shell) -> int:
    """Render a contract again from its recorded template version and data, and compare."""
    result = await shell.engross.evidence.reproduce(key)
    shell.show(result, f"{text.fields(dict(result) | {'refusal': None})}\n\n{result.conclusion}")
    return 0 if result.ok else 1


def certificates_in(path: Path) -> list[bytes]:
    from engross.documents.signing.certificates import read_certificates

    return read_certificates(read_file(path), str(path))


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
