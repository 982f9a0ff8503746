"""Where each contract of a batch stands. The job records are the truth: this lasts for one run only."""

from array import array
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from engross.batches.spool import Spool
from engross.schemas.batches import Outcome, RowFinding, State, Tally
from engross.schemas.data import Data
from engross.schemas.errors import KeyConflict
from engross.schemas.jobs import Job

_CHANGED = (
    "has changed since job {job.job_id} took its key, and that job is {job.status}. Put the row back, "
    "correct the contract with `engross issue --supersedes {job.job_id}`, or give --term for a new term"
)


class Item(NamedTuple):
    outcome: Outcome
    data: Data | None = None
    """What to admit, if the contract has no job yet."""
    was_signed: bool = False
    occurrence: int | None = None
    """Which of the contracts with this data it is, from 0. None to sign it whatever contracts exist."""
    withdrawn: tuple[Job, ...] = ()
    """The row's void and superseded contracts, whose files an earlier run may have written."""


class Items:
    """On disk, in the order of the sheet. It can be read while it is being changed."""

    def __init__(self) -> None:
        self._spool = Spool[Item]()
        self._positions = array("q")
        self._counts = Counter[str]()

    def add(self, item: Item) -> None:
        self._positions.append(self._spool.add(item))
        self._counts[item.outcome.state] += 1
        self._counts["signed_earlier"] += item.was_signed

    def update(self, index: int, outcome: Outcome) -> None:
        self._counts[self._spool[self._positions[index]].outcome.state] -= 1
        self._positions[index] = self._spool.add(Item(outcome))
        self._counts[outcome.state] += 1

    def __iter__(self) -> Iterator[Item]:
        return (self._spool[position] for position in self._positions)

    @property
    def progress(self) -> Tally:
        return Tally(total=len(self._positions), **self._counts)

    def drop_data(self) -> None:
        """Keep only the outcomes, for a batch that will not run again. Nobody may read meanwhile."""
        spool = Spool[Item]()
        positions = array("q", (spool.add(Item(item.outcome)) for item in self))
        self._spool.close()
        self._spool, self._positions = spool, positions

    def close(self) -> None:
        self._spool.close()


def as_recorded(outcome: Outcome, job: Job) -> Outcome:
    """The outcome as the job's record has it."""
    known = _with_job(outcome, job)
    match job.status:
        case "queued" | "running":
            return known
        case "failed" | "cancelled" if job.error:
            remedy = "Correct the row or the template and run the batch again, or use `engross replay`."
            message = f"{job.error.message} {remedy}" if job.status == "failed" else job.error.message
            return ended(known, job.status, job.error.code, message)
        case "signed" if job.voided_at:
            return ended(known, "void", None, f"Its contract {job.job_id} is void, so it is left out.")
    return known.model_copy(update={"state": job.status})


def conflicting(outcome: Outcome, job: Job, why: str = _CHANGED) -> Outcome:
    return ended(_with_job(outcome, job), "conflict", KeyConflict.__name__, why.format(job=job))


def ended(outcome: Outcome, state: State, code: str | None, message: str) -> Outcome:
    finding = RowFinding(row=outcome.rows[0], message=" ".join(message.split()))
    return outcome.model_copy(update={"state": state, "error": code, "findings": [finding]})


def _with_job(outcome: Outcome, job: Job) -> Outcome:
    return outcome.model_copy(
        update=job.model_dump(include={"job_id", "key", "template_version", "signing_identity"})
    )
