"""`engross audit`: reading and checking the audit chain."""

from pathlib import Path
from typing import TYPE_CHECKING

from cyclopts import App

from engross.cli import text
from engross.cli.shell import Shell, check_output, read_file
from engross.schemas.errors import InvalidRequest

if TYPE_CHECKING:
    from engross.schemas.audit import AuditReport, TimelineEntry

commands = App()
audit = App(name="audit", help="Read and check the audit chain.")
commands.command(audit)


@audit.command
async def show(key: str, /, *, shell: Shell) -> None:
    """Tell a contract's timeline: every audit entry and every attempt, oldest first."""
    timeline = await shell.engross.audit.timeline(key)
    rows = (
        [each.at, each.sequence, each.job_id, each.event, each.actor, _details(each)]
        for each in timeline.moments
    )
    shell.show(timeline, text.table(["TIME", "ENTRY", "JOB", "EVENT", "ACTOR", "DETAILS"], rows))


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

    kept = [read_checkpoint(read_file(path), str(path)) for path in checkpoint]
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


def _details(moment: TimelineEntry) -> str:
    from engross.schemas.digests import short

    shown = {name: value for name, value in moment.details.items() if name != "finished_at"}
    values = (short(each) if str(each).startswith("sha256:") else each for each in shown.values())
    return " ".join(f"{name}={value}" for name, value in zip(shown, values, strict=True)).replace("\n", " ")


def _summary(report: AuditReport) -> str:
    if report.fault:
        return f"{report.school}: FAILED. {report.fault}"
    counts = ", ".join(f"{name} {count}" for name, count in report if isinstance(count, int))
    return f"{report.school}: sound. Checked: {counts}."
