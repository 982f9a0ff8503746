"""Commands over many jobs."""

import re
from collections import Counter
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import App, Parameter

from engross.cli import text
from engross.cli.shell import Shell
from engross.schemas.errors import InvalidRequest

if TYPE_CHECKING:
    from engross.schemas.jobs import JobFilter, Replayed

commands = App()


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Filters:
    failed: bool = False
    """Only failed jobs."""
    status: Literal["queued", "running", "signed", "failed", "cancelled", "erased"] | None = None
    error: str | None = None
    """Only jobs with this error code."""
    template: str | None = None
    """A name, or name@version."""
    since: str | None = None
    """A time such as 2027-03-01T18:00 (local, unless it has a zone), or an age such as 90m, 12h or 3d."""
    all_schools: bool = False

    def only(self) -> "JobFilter":
        from engross.schemas.jobs import JobFilter

        fields = {"error": self.error, "template": self.template, "all_schools": self.all_schools}
        since = _instant(self.since) if self.since else None
        return JobFilter.of({"status": "failed" if self.failed else self.status, "since": since, **fields})


_NO_FILTERS = Filters()


@commands.command(name="list")
async def list_jobs(
    *, filters: Filters = _NO_FILTERS, limit: int = 100, before: str | None = None, shell: Shell
) -> None:
    """List jobs, newest first. With --failed, also sum the failures up by cause.

    Parameters
    ----------
    before
        Continue after the job with this id.
    """
    from engross.schemas.digests import short

    only = filters.only()
    jobs = await shell.engross.contracts.list(only, limit=limit, before=before)
    listing = text.table(
        ["JOB", "SCHOOL", "KEY", "STATUS", "TEMPLATE", "PAGES", "ADMITTED", "ERROR"],
        (
            [
                j.job_id,
                j.school,
                j.key,
                j.status,
                j.template,
                j.page_count,
                j.admitted_at,
                j.error and j.error.code,
            ]
            for j in jobs
        ),
    )
    if only.status == "failed" and jobs:
        listing += "\n\n" + text.table(
            ["FAILED", "CAUSE", "SCHOOL", "TEMPLATE", "EXAMPLE"],
            (
                [c.count, c.code, c.school, f"{c.template}@{short(c.template_version)}", c.example]
                for c in await shell.engross.operations.causes(only)
            ),
        )
    shell.show(jobs, listing if jobs else "No jobs.")
    if len(jobs) == limit:
        shell.note(f"There may be more. Add --before {jobs[-1].job_id}")


@commands.command
async def replay(
    keys: Annotated[tuple[str, ...], Parameter(name="KEY")] = (),
    /,
    *,
    filters: Filters = _NO_FILTERS,
    to_version: str | None = None,
    dry_run: bool = False,
    no_wait: bool = False,
    shell: Shell,
) -> int:
    """Run failed jobs again from their stored input, by key or by filter. Never signs twice.

    Parameters
    ----------
    to_version
        Move the jobs to this version of their template. `published` means the current one.
    dry_run
        Only say what would be replayed.
    no_wait
        Return as soon as the jobs are started.
    """
    if bool(keys) == (filters != _NO_FILTERS):
        raise InvalidRequest("Give either keys or a filter, such as --failed.")
    results = await shell.engross.operations.replay(
        keys or filters.only(), to_version=to_version, dry_run=dry_run
    )
    if not (dry_run or no_wait):
        shell.note(f"Waiting for {sum(not result.refusal for result in results)} replayed jobs…")
        results = [await _outcome(result, shell) for result in results]
    verdicts = ["refused" if r.refusal else "would replay" if dry_run else r.status for r in results]
    listing = text.table(
        ["JOB", "SCHOOL", "KEY", "RESULT", "REASON"],
        (
            [r.job_id, r.school, r.key, verdict, reason and f"{reason.code}: {reason.message}"]
            for r, verdict in zip(results, verdicts, strict=True)
            for reason in [r.refusal or r.error]
        ),
    )
    summary = ", ".join(f"{count} {verdict}" for verdict, count in Counter(verdicts).items())
    shell.show(results, f"{listing}\n\n{summary}" if results else "No job matches.")
    # Replaying a job that is signed already is refused, but leaves nothing to put right.
    return int(
        any(
            r.status != "signed" and v not in ("would replay", "queued")
            for r, v in zip(results, verdicts, strict=True)
        )
    )


async def _outcome(result: "Replayed", shell: Shell) -> "Replayed":
    if result.refusal:
        return result
    job = await shell.engross.acting(result.school).contracts.wait(result.job_id)
    return result.model_copy(update={"status": job.status, "error": job.error})


def _instant(given: str) -> datetime:
    if age := re.fullmatch(r"(\d{1,5})\s*([smhd])", given.lower()):
        seconds = int(age[1]) * {"s": 1, "m": 60, "h": 3600, "d": 86400}[age[2]]
        return datetime.now(UTC) - timedelta(seconds=seconds)
    try:
        return datetime.fromisoformat(given).astimezone(UTC)
    except ValueError:
        raise InvalidRequest(
            f"--since {given} must be a time such as 2027-03-01T18:00, or an age such as 12h."
        ) from None
