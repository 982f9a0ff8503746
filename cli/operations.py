"""Commands over many jobs."""

import re
from collections import Counter
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import App, Parameter

from engross.cli import text
from engross.cli.shell import Shell
from engross.schemas.errors import EngrossError, InvalidRequest

if TYPE_CHECKING:
    from engross.schemas.jobs import Cause, Job, JobFilter, Replayed

commands = App()


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Filters:
    failed: bool = False
    """Only failed jobs."""
    status: Literal["queued", "running", "signed", "failed", "cancelled", "erased"] | None = None
    completion: Literal["awaiting", "completed", "declined", "expired", "withdrawn"] | None = None
    """Only contracts whose other parties were invited, and stand so."""
    error: str | None = None
    """Only jobs with this error code."""
    template: str | None = None
    """A name, or name@version."""
    since: str | None = None
    """A time such as 2027-03-01T18:00 (local, unless it has a zone), or an age such as 90m, 12h or 3d."""
    all_schools: bool = False

    def only(self) -> JobFilter:
        from engross.schemas.jobs import JobFilter

        if self.failed and self.status not in (None, "failed"):
            raise InvalidRequest(f"Give either --failed or --status {self.status}.")
        if self.error and EngrossError.from_code(self.error, "").code != self.error:
            raise InvalidRequest(f"--error {self.error} is no error code. Spell it as `engross list` does.")
        fields = {"error": self.error, "template": self.template, "all_schools": self.all_schools}
        since = _instant(self.since) if self.since else None
        status = "failed" if self.failed else self.status
        return JobFilter.of({"status": status, "completion": self.completion, "since": since, **fields})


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
    only = filters.only()
    jobs = await shell.engross.contracts.list(only, limit=limit, before=before)
    header = ["JOB", "SCHOOL", "KEY", "STATUS", "TEMPLATE", "PAGES", "ADMITTED", "ERROR"]
    listing = text.table(header, map(_job_row, jobs))
    if only.status == "failed" and jobs:
        causes = map(_cause_row, await shell.engross.operations.causes(only))
        listing += "\n\n" + text.table(["FAILED", "CAUSE", "SCHOOL", "TEMPLATE", "EXAMPLE"], causes)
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
    from engross.schemas.jobs import UNFINISHED

    if bool(keys) == (filters != _NO_FILTERS):
        raise InvalidRequest("Give either keys, with their --school, or a filter such as --failed.")
    results = await shell.engross.operations.replay(
        keys or filters.only(), to_version=to_version, dry_run=dry_run
    )
    under_way = sum(result.status in UNFINISHED for result in results)
    if under_way and not (dry_run or no_wait):
        shell.note(f"Waiting for {under_way} replayed. Ctrl-C stops waiting, and loses nothing.")
        results = [await _outcome(r, shell) if r.status in UNFINISHED else r for r in results]
    shell.show(results, _report(results, dry_run) if results else "No job matches.")
    if under_way and no_wait:
        await shell.leave_jobs_running()
    # A job that is signed or under way already is refused, but leaves nothing to put right.
    left = [result for result in results if result.status not in ("signed", *UNFINISHED)]
    return int(any(result.refusal or not dry_run for result in left))


def _job_row(job: Job) -> list[object]:
    code = job.error and job.error.code
    return [job.job_id, job.school, job.key, job.status, job.template, job.page_count, job.admitted_at, code]


def _cause_row(cause: Cause) -> list[object]:
    from engross.schemas.digests import short

    template = f"{cause.template}@{short(cause.template_version)}"
    return [cause.count, cause.code, cause.school, template, cause.example]


async def _outcome(result: Replayed, shell: Shell) -> Replayed:
    """A job that someone else had replayed first is reported by its outcome too."""
    job = await shell.engross.acting(result.school).contracts.wait(result.job_id)
    return result.model_copy(update={"status": job.status, "error": job.error, "refusal": None})


def _report(results: list[Replayed], dry_run: bool) -> str:
    rows, verdicts = [], Counter[str]()
    for result in results:
        verdict = "refused" if result.refusal else "would replay" if dry_run else result.status
        verdicts[verdict] += 1
        reason = result.refusal or result.error
        on_one_line = reason and " ".join(f"{reason.code}: {reason.message}".split())
        rows.append([result.job_id, result.school, result.key, verdict, on_one_line])
    summary = ", ".join(f"{count} {verdict}" for verdict, count in verdicts.items())
    return f"{text.table(['JOB', 'SCHOOL', 'KEY', 'RESULT', 'REASON'], rows)}\n\n{summary}"


def _instant(given: str) -> datetime:
    if age := re.fullmatch(r"(\d{1,5})\s*([smhd])", given.lower()):
        seconds = int(age[1]) * {"s": 1, "m": 60, "h": 3600, "d": 86400}[age[2]]
        return datetime.now(UTC) - timedelta(seconds=seconds)
    try:
        return datetime.fromisoformat(given).astimezone(UTC)
    except ValueError, OverflowError:
        raise InvalidRequest(
            f"--since {given} must be a time such as 2027-03-01T18:00, or an age such as 12h."
        ) from None
