"""`CollectSignatures`: from the school's signature to everyone's.

The database says what is due, and each step reads its work from there. So a signal only wakes the run, a
new run carries on where a lost one stopped, and whoever can merely start one can make nothing happen.
"""

from contextlib import suppress

from temporalio import workflow
from temporalio.exceptions import ActivityError, is_cancelled_exception

from engross.schemas.contracts import JobReference
from engross.schemas.events import EVENTS_QUEUE
from engross.schemas.parties import Agenda, Task
from engross.workflows.steps import FOR_EVER, step

_LONGEST_HISTORY = 200
"""Events. A run that has waited has left the worker's memory, and is replayed when it wakes."""


@workflow.defn(name="CollectSignatures", failure_exception_types=[TypeError, ValueError])
class CollectSignatures:
    def __init__(self) -> None:
        self._is_woken = False

    @workflow.signal
    def wake(self) -> None:
        self._is_woken = True

    @workflow.run
    async def run(self, contract: JobReference) -> None:
        while workflow.info().get_current_history_length() < _LONGEST_HISTORY:
            self._is_woken = False
            agenda = await review(contract)
            if agenda.task == "wait":
                with suppress(TimeoutError):
                    await workflow.wait_condition(lambda: self._is_woken, timeout=agenda.seconds)
            elif agenda.task != "stop":
                await _attempt(agenda.task, contract)
            elif not self._is_woken:
                return
        workflow.continue_as_new(contract)


async def _attempt(task: Task, contract: JobReference) -> None:
    """A step that fails has recorded when to try it again, so it holds up neither answers nor deadline."""
    try:
        if task == "invite":
            await invite(contract)
        elif task == "seal":
            await seal(contract)
            await audit(contract)
        else:
            await send_mail(contract)
    except ActivityError as failure:
        if is_cancelled_exception(failure):
            raise


@step("review_parties", timeout=30, attempts=FOR_EVER)
async def review(contract: JobReference) -> Agenda:
    """Apply the deadline and reminders, and find what is due"""


@step("invite_parties", timeout=300, attempts=FOR_EVER)
async def invite(contract: JobReference) -> None:
    """Invite the parties whom the template names"""


@step("seal_answer", timeout=120, attempts=FOR_EVER)
async def seal(contract: JobReference) -> None:
    """Append a party's ticks and signature to the newest revision"""


@step("audit_answer", timeout=30, attempts=FOR_EVER)
async def audit(contract: JobReference) -> None:
    """Append the audit entry and release the revision"""


# On the webhooks' queue, so that a mail server which hangs holds up no other contract's seal.
@step("send_mail", timeout=120, attempts=FOR_EVER, queue=EVENTS_QUEUE)
async def send_mail(contract: JobReference) -> None:
    """Send the first message that is due"""
