"""Issuing contracts and reading them back. Wherever a key is taken, a job id works too."""

import asyncio
import builtins
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from engross import temporal
from engross.client.batch_runs import BatchRuns, Dispatch
from engross.client.context import Context
from engross.client.signing_keys import names_real_key
from engross.client.templates import Templates
from engross.schemas import data as contract_data
from engross.schemas.batches import BatchRecord
from engross.schemas.contracts import ContractRequest, NewKey
from engross.schemas.errors import (
    BadInput,
    EngrossError,
    InvalidRequest,
    InvalidSettings,
    NotAllowed,
    NotFound,
)
from engross.schemas.jobs import Job, JobFilter
from engross.schemas.runs import workflow_id

if TYPE_CHECKING:
    from engross.storage.contracts.admission import CheckedRequest
    from engross.storage.stores import Stores

Data = Mapping[str, object] | bytes
"""Python values, or the bytes of a JSON object."""

MAX_PAGE = 1000
MAX_REASON = 2000
MAX_BATCH = 200_000
_RECHECK_SECONDS = 10
_LONGEST_PAUSE_SECONDS = 2


class Contracts:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._school = context.school
        self._settings = context.services.settings

    async def submit(
        self,
        template: str | Path,
        data: Data,
        *,
        key: str | None = None,
        version: str | None = None,
        supersedes: str | None = None,
        invite: bool = False,
    ) -> Job:
        """Record the job, start its workflow and return at once. The same request gives the same job.

        `template` is a name, `name@version`, or the `Path` of a folder to commit and use. Without a `key`, a
        live contract with the same template name, data and `supersedes` is the answer. If Temporal is
        down this raises `Unavailable`, but the job stays recorded and the sweep starts it.
        With `invite`, its other parties are invited once it is signed, unless they ever were.
        """
        request = await self._request(template, data, key=key, version=version, supersedes=supersedes)
        checked = await self._context.stored(lambda stores: self._check(stores, request))
        if checked.needs_a_worker and self._settings.temporal_address is None:
            await self._context.temporal()  # The embedded stack may refuse the key. Bind nothing then.
        job = await self._context.stored(lambda stores: stores.admission.bind(checked))
        if invite:
            await self._invite(job)
        await self.start(job)
        return job

    async def admit(
        self,
        template: str | Path,
        data: Data,
        *,
        key: str | None = None,
        version: str | None = None,
        supersedes: str | None = None,
        invite: bool = False,
    ) -> Job:
        """The first half of `submit`, which needs no Temporal."""
        request = await self._request(template, data, key=key, version=version, supersedes=supersedes)
        job = await self._context.stored(lambda stores: stores.admission.bind(self._check(stores, request)))
        if invite:
            await self._invite(job)
        return job

    async def submit_many(
        self,
        template: str | Path,
        contracts: Mapping[str, Data],
        *,
        version: str | None = None,
        invite: bool = False,
        dispatch: Dispatch | None = None,
    ) -> BatchRecord:
        """`submit` for each key and its data, as one batch, which costs a fraction of as many single ones.

        It returns once every key has its job or its refusal. One that is refused holds up no other:
        `progress` counts them, and `batches.outcomes` gives the reasons. If Temporal is down this raises
        `Unavailable`, but the batch stays recorded and the sweep starts it.
        """
        if self._settings.temporal_address is None:
            await self._context.temporal()  # The embedded stack may refuse the key. Record nothing then.
        runs = BatchRuns(self._context)
        batch = await self._record_many(template, contracts, version, invite)
        try:
            await runs.set_going(batch, dispatch)
        finally:
            await runs.admit_the_rest(batch.batch_id)
        return await runs.status(batch.batch_id)

    async def start(self, job: Job, *, bulk: bool = False) -> None:
        """The second half of `submit`. A `bulk` job gives way to single ones."""
        if not job.finished:
            await self._carrier(job, bulk)

    async def status(self, key: str) -> Job:
        return await self._context.stored(lambda stores: stores.jobs.get(self._school, key))

    async def find(self, keys: Sequence[str]) -> builtins.list[Job]:
        """The jobs that hold any of these keys."""
        return await self._context.stored(lambda stores: stores.jobs.holders(self._school, keys))

    async def wait(self, key: str, seconds: float | None = None) -> Job:
        """The job once it is finished, in whatever way, or as it stands after `seconds`."""
        job = await self.status(key)
        if job.needs_real_key and not job.finished:
            await self._require_real_key(job)
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                if not job.finished:  # Nearly always its run is under way, under the usual id.
                    job, _ = await self._watch(job, workflow_id(job.school, job.key))
                job = await self._await_its_group(job)
                while not job.finished:
                    job, error = await self._watch(job, (await self._carrier(job)).workflow_id)
                    if error and not job.attempts and not job.finished:  # No run could take the job up.
                        raise error
        return job if job.finished else await self.status(job.job_id)

    async def download(self, key: str, *, issued: bool = False) -> bytes:
        """The newest revision, checked against its digest. As `issued`, the school alone has signed it."""
        return await self._context.stored(
            lambda stores: stores.jobs.signed_pdf(self._school, key, issued=issued)
        )

    async def list(
        self, only: JobFilter | None = None, *, limit: int = 50, before: str | None = None
    ) -> list[Job]:
        """Newest first. For the next page, give the last job's id as `before`."""
        check_page_size(limit)
        wanted = only or JobFilter()
        return await self._context.stored(
            lambda stores: stores.jobs.page(self._school, wanted, limit, before)
        )

    async def upload(self, data: Data) -> str:
        """Store data for a bare Temporal client to name as `data_ref`. It is kept for a day."""
        content = await asyncio.to_thread(lambda: contract_data.serialize(contract_data.read(data)))
        await self._context.require_school()
        return await self._context.stored(lambda stores: stores.blobs.put(self._school, content))

    async def cancel(self, key: str) -> Job:
        """Works until the contract is released. The job's run ends at its next step."""
        return await self._context.stored(lambda stores: stores.amendments.cancel(self._context.caller, key))

    async def void(self, key: str, reason: str) -> Job:
        """Withdraw a signed contract. Its PDF and its history stay."""
        if not 0 < len(reason.strip()) <= MAX_REASON:
            raise InvalidRequest(f"Give a reason of 1 to {MAX_REASON} characters.")
        return await self._context.stored(
            lambda stores: stores.amendments.void(self._context.caller, key, reason)
        )

    async def _record_many(
        self, template: str | Path, contracts: Mapping[str, Data], version: str | None, invite: bool
    ) -> BatchRecord:
        from engross.storage.batches.items import NewItem

        if not 0 < len(contracts) <= MAX_BATCH:
            raise InvalidRequest(f"Send 1 to {MAX_BATCH:,} contracts in a batch.")
        request = await self._request(template, {}, version=version)

        def item_of(number: int, key: str, data: Data) -> NewItem:
            item = NewItem("", [number], None)
            try:
                item = NewItem(key, [number], NewKey.of({"key": key}).key)
                return item._replace(data=contract_data.serialize(contract_data.read(data)))
            except BadInput as error:
                findings = [{"row": number, "message": " ".join(str(error).split())}]
                return item._replace(verdict="refused", error=error.code, findings=findings)

        try:
            pinned = await Templates(self._context).resolve(request.reference)
        except NotFound as error:
            raise InvalidRequest(str(error)) from None
        items = (item_of(number, *pair) for number, pair in enumerate(contracts.items(), 1))
        runs = BatchRuns(self._context)
        batch = await runs.create(pinned, items, is_pinned="@" in request.reference, invite=invite)
        try:
            return await runs.open(batch.batch_id)
        except NotAllowed:  # Its version is not approved. The caller gets no id, so keep none of the data.
            with suppress(NotAllowed):
                await self._context.stored(
                    lambda stores: stores.batch_deletion.delete(self._school, batch.batch_id)
                )
            raise

    async def _request(self, template: str | Path, data: Data, **fields: str | None) -> ContractRequest:
        values = await asyncio.to_thread(contract_data.read, data)
        if isinstance(template, Path):
            template = (await Templates(self._context).store(template)).reference
        return ContractRequest.of({"school": self._school, "template": template, "data": values, **fields})

    def _check(self, stores: Stores, request: ContractRequest) -> CheckedRequest:
        from engross.storage.contracts.admission import Origin

        has_real_key = names_real_key(self._settings, stores, self._school)
        origin = Origin(self._context.caller.actor, has_real_key)
        return stores.admission.check(request, origin)

    async def _invite(self, job: Job) -> None:
        actor = self._context.caller.actor
        await self._context.stored(lambda stores: stores.invitations.request(job.school, job.job_id, actor))

    async def _require_real_key(self, job: Job) -> None:
        """A stack without the key could never finish the job, and would keep out one that has it."""
        if self._settings.temporal_address is None and not await self._context.stored(
            lambda stores: names_real_key(self._settings, stores, job.school)
        ):
            raise InvalidSettings(
                f"Job {job.job_id} waits for the real key that it was asked for under, and the development "
                "key will not sign it. Set ENGROSS_SIGNING_KEY, and try again."
            )

    async def _await_its_group(self, job: Job) -> Job:
        """A job that a running batch has admitted has no run until its group's turn comes."""
        pause = 0.1
        while not job.finished and (batch := await self._holder(job)) and batch.state == "running":
            if pause < _LONGEST_PAUSE_SECONDS <= 2 * pause:
                await BatchRuns(self._context).ensure_run(batch.batch_id)
            await asyncio.sleep(pause := min(2 * pause, _LONGEST_PAUSE_SECONDS))
            job = await self.status(job.job_id)
        return job

    async def _holder(self, job: Job) -> BatchRecord | None:
        return (await self._context.stored(lambda stores: stores.groups.holding([job]))).get(job.job_id)

    async def _carrier(self, job: Job, bulk: bool = False) -> temporal.contracts.Carrier:
        owner = None
        if job.attempts:
            owner = await self._context.stored(lambda stores: stores.jobs.owner(job.school, job.job_id))
        return await temporal.contracts.ensure_run(await self._context.temporal(), job, owner, bulk=bulk)

    async def _watch(self, job: Job, name: str) -> tuple[Job, EngrossError | None]:
        """The job after a while with the workflow, which may be another job's, and the workflow's error."""
        outcome = await temporal.contracts.watch(await self._context.temporal(), name, _RECHECK_SECONDS)
        if isinstance(outcome, Job) and outcome.job_id == job.job_id:
            return outcome, None
        return await self.status(job.job_id), outcome if isinstance(outcome, EngrossError) else None


def check_page_size(limit: int) -> None:
    if not 0 < limit <= MAX_PAGE:
        raise InvalidRequest(f"limit must be from 1 to {MAX_PAGE}. Ask for the rest page by page.")
