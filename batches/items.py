"""How each contract of a batch stands, as its caller sees it. The records are the truth."""

from array import array
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from engross.batches.output import pdf_name
from engross.batches.spool import Spool
from engross.schemas.batches import Outcome, RowFinding, State, Tally
from engross.schemas.errors import KeyConflict

if TYPE_CHECKING:
    from engross.storage.tables import BatchItemRow, JobRow

_CHANGED = (
    "has changed since job {job.job_id} took its key, and that job is {job.status}. Put the row back, "
    "correct the contract with `engross issue --supersedes {job.job_id}`, or give --term for a new term"
)


class Item(NamedTuple):
    outcome: Outcome
    data: bytes | None = None
    """What to admit, in normal form, if the contract has no job yet."""
    occurrence: int | None = None
    """Which of the contracts with this data it is, from 0. None to sign it whatever contracts exist."""
    was_signed: bool = False
    first_job: tuple[str, str] | None = None
    """The id and key of the job whose state is the item's, unless a correction has superseded it."""


class Items:
    """On disk, in the order of the sheet. It can be read while it is being changed."""

    def __init__(self) -> None:
        self._spool = Spool[Item]()
        self._positions = array("q")
        self._states: list[State] = []
        self._counts = Counter[str]()

    def add(self, item: Item) -> None:
        self._positions.append(self._spool.add(item))
        self._states.append(item.outcome.state)
        self._counts[item.outcome.state] += 1
        self._counts["signed_earlier"] += item.was_signed

    def update(self, index: int, outcome: Outcome) -> None:
        self.replace(index, Item(outcome))

    def replace(self, index: int, item: Item) -> None:
        self._counts[self._states[index]] -= 1
        self._positions[index], self._states[index] = self._spool.add(item), item.outcome.state
        self._counts[item.outcome.state] += 1

    def __iter__(self) -> Iterator[Item]:
        return (self._spool[position] for position in self._positions)

    def indices(self, *states: State) -> Iterator[int]:
        return (index for index, state in enumerate(self._states) if state in states)

    @property
    def progress(self) -> Tally:
        return Tally(total=len(self._positions), **self._counts)

    def close(self) -> None:
        self._spool.close()


def outcome_of(item: BatchItemRow, corrections: Sequence[JobRow]) -> Outcome:
    """Of a recorded item, given its job and the contracts that corrected that."""
    told = {"rows": item.rows, "name": item.name, "key": item.key, "findings": item.findings}
    outcome = Outcome.model_validate(told | {"state": item.verdict or "pending", "error": item.error})
    if not corrections:
        return outcome
    return _with_job(outcome, corrections[-1]) if item.verdict else as_recorded(outcome, corrections[-1])


def as_recorded(outcome: Outcome, job: JobRow) -> Outcome:
    """The outcome as the job's record has it."""
    match job.status:
        case "queued" | "running":
            return _with_job(outcome, job)
        case "failed" | "cancelled":
            remedy = " Correct the row or the template and run the batch again, or use `engross replay`."
            message = f"{job.error_message}{remedy * (job.status == 'failed')}"
            return ended(_with_job(outcome, job), job.status, job.error_code, message)
        case "signed" if job.voided_at:
            message = f"Its contract {job.job_id} is void, so it is left out."
            return ended(_with_job(outcome, job), "void", None, message)
        case "signed":
            return _with_job(outcome, job, state="signed", file=pdf_name(outcome.name, job))
    return _with_job(outcome, job, state=job.status)


def conflicting(outcome: Outcome, job: JobRow, why: str = _CHANGED) -> Outcome:
    return ended(_with_job(outcome, job), "conflict", KeyConflict.__name__, why.format(job=job))


def ended(outcome: Outcome, state: State, code: str | None, message: str) -> Outcome:
    finding = RowFinding(row=outcome.rows[0], message=" ".join(message.split()))
    return outcome.model_copy(update={"state": state, "error": code, "findings": [finding]})


def _with_job(outcome: Outcome, job: JobRow, **more: object) -> Outcome:
    known = {name: getattr(job, name) for name in ("job_id", "key", "template_version", "signing_identity")}
    return outcome.model_copy(update=known | more)
