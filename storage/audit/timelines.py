"""A contract's timeline: its audit entries and its attempts, in the order in which they happened."""

import json
from collections.abc import Sequence

from sqlalchemy import Connection
from sqlmodel import col, select

from engross.evidence.chain import Entry, check_seal
from engross.schemas.audit import Timeline, TimelineEntry
from engross.schemas.jobs import Attempt
from engross.storage.audit.chains import Chains
from engross.storage.contracts import jobs
from engross.storage.contracts.jobs import Jobs
from engross.storage.database import Database
from engross.storage.queries import fetch
from engross.storage.tables import JobRow


class Timelines:
    def __init__(self, database: Database, records: Jobs, chains: Chains) -> None:
        self._database = database
        self._jobs = records
        self._chains = chains

    def of(self, school: str, key: str) -> Timeline:
        with self._database.read() as connection:
            named = jobs.find(connection, school, key)
            family = [self._jobs.record(connection, job) for job in (*predecessors(connection, named), named)]
        moments = [
            *(_of_attempt(job.job_id, attempt) for job in family for attempt in job.attempts),
            *(_of_entry(entry) for job in family for entry in self._chains.entries_of(school, job.job_id)),
        ]
        return Timeline(job=family[-1], moments=sorted(moments, key=lambda moment: moment.at))


def predecessors(connection: Connection, job: JobRow) -> Sequence[JobRow]:
    """The jobs that held the key before its present holder, oldest first. A replaced job stands alone."""
    if job.replaced_by:
        return []
    replaced = select(JobRow).filter_by(school=job.school, key=job.key)
    return fetch(connection, replaced.where(col(JobRow.replaced_by).is_not(None)).order_by(JobRow.job_id))


def _of_attempt(job_id: str, attempt: Attempt) -> TimelineEntry:
    details = attempt.model_dump(exclude={"step", "started_at"}, exclude_none=True)
    return TimelineEntry(
        at=attempt.started_at, event=f"attempt.{attempt.step}", job_id=job_id, details=details
    )


def _of_entry(entry: Entry) -> TimelineEntry:
    check_seal(entry)
    body = json.loads(entry.body or b"")
    told = {name: body.pop(name) for name in ("at", "event", "job_id", "actor")}
    details = {
        name: value for name, value in body.items() if name not in ("school", "key") and value is not None
    }
    return TimelineEntry(**told, sequence=entry.sequence, details=details)
