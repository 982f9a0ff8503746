"""What is due for a contract. The workflow holds no state of its own, so any run can take over from here."""

from datetime import datetime, timedelta
from typing import NamedTuple

from sqlalchemy import func, update
from sqlmodel import col, select

from engross.schemas.base import now
from engross.schemas.errors import EngrossError
from engross.schemas.parties import Agenda, Task
from engross.storage.database import Database
from engross.storage.parties.completions import UNANSWERED, Case, forget_contacts
from engross.storage.tables import CompletionRow, MessageRow

GRACE = timedelta(seconds=30)
"""How late a workflow may be with what is due before it is woken, or started again."""
_LONGEST_PAUSE_SECONDS = 300


class Overdue(NamedTuple):
    school: str
    job_id: str
    wake_at: datetime


class Agendas:
    def __init__(self, database: Database) -> None:
        self._database = database

    def review(self, school: str, job_id: str) -> Agenda:
        """Apply the deadline and the reminders that are due, and say what comes next."""
        with self._database.write() as connection:
            case = Case.locked(connection, school, job_id)
            if case is None or not case.job.finished_at or case.job.status in ("failed", "cancelled"):
                return Agenda(task="stop")
            if case.job.completion == "awaiting":
                _keep_time(case)
            plan = _plan(case)
            if not plan:
                forget_contacts(connection, case.job)
                case.change_terms(wake_at=None)
                return Agenda(task="stop")
            moment = now()
            # Of what is due, the first in the plan. Otherwise whatever falls due first.
            due_at, task = min(plan, key=lambda each: max(each[0], moment))
            case.change_terms(wake_at=max(due_at, moment) + GRACE)
            if due_at > moment:
                return Agenda(task="wait", seconds=(due_at - moment).total_seconds())
            return Agenda(task=task)

    def note_failure(self, school: str, job_id: str, error: EngrossError) -> None:
        """An answer is tried for ever. A request to invite that can never succeed is dropped."""
        with self._database.write() as connection:
            if (case := Case.locked(connection, school, job_id)) and case.job.status == "signed":
                failures = case.terms.failures + 1
                case.change_terms(problem=str(error), failures=failures, retry_at=retry_time(failures))
                if case.terms.requested_by and not error.retryable:
                    case.change_terms(requested_by=None, failures=0, retry_at=None)
                    case.tell("undeliverable", field=None)

    def overdue(self, limit: int) -> list[Overdue]:
        """Across schools. An index finds them, so contracts that only wait cost nothing."""
        query = select(CompletionRow.school, CompletionRow.job_id, CompletionRow.wake_at)
        query = query.where(col(CompletionRow.wake_at) <= now()).order_by(col(CompletionRow.wake_at))
        with self._database.read() as connection:
            return [Overdue(*row) for row in connection.execute(query.limit(limit))]

    def note_woken(self, woken: Overdue) -> None:
        """A time that has changed meanwhile stays."""
        unchanged = update(CompletionRow).filter_by(job_id=woken.job_id, wake_at=woken.wake_at)
        with self._database.write() as connection:
            connection.execute(unchanged.values(wake_at=now() + GRACE))


def retry_time(failures: int) -> datetime:
    return now() + timedelta(seconds=min(2 ** min(failures, 10) / 2, _LONGEST_PAUSE_SECONDS))


def _keep_time(case: Case) -> None:
    if case.is_overdue:
        # An answer that came in time goes into the chain first, unless its seal keeps failing.
        is_sealing = case.in_state("answered") and not case.terms.failures
        if case.in_state(*UNANSWERED) and not is_sealing:
            case.end("expired")
        return
    for party in case.in_state("invited"):
        if party.remind_at and party.remind_at <= now():
            case.change(party, remind_at=case.next_reminder())
            case.tell("reminder_due", field=party.field)
            if case.terms.mail and party.delivery in ("mailed", "saved"):
                case.post(party, "reminder")


def _plan(case: Case) -> list[tuple[datetime, Task]]:
    """Each thing that is left to do and when, the most urgent kind first."""
    terms, plan = case.terms, list[tuple[datetime | None, Task]]()
    if terms.requested_by:
        plan.append((terms.retry_at or now(), "invite"))
    if case.in_state("answered"):
        plan.append((terms.retry_at or now(), "seal"))
    first_message = select(func.min(MessageRow.due_at)).filter_by(job_id=terms.job_id)
    plan.append((case.connection.scalar(first_message), "mail"))
    if case.in_state(*UNANSWERED):
        plan.append((terms.expires_at, "wait"))
        plan += [(party.remind_at, "wait") for party in case.in_state("invited")]
    return [(due_at, task) for due_at, task in plan if due_at]
