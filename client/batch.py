"""One batch as its caller has it: checked or fetched, run, and delivered to a folder."""

import asyncio
import tempfile
import time
import zipfile
from collections.abc import Awaitable, Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import IO, TYPE_CHECKING, Self

from engross.atomic import replacing
from engross.batches import output
from engross.batches.delivery import Delivery
from engross.batches.items import Item, Items
from engross.client.batch_runs import BatchRuns
from engross.client.context import Context
from engross.client.contracts import Contracts
from engross.schemas import data
from engross.schemas.batches import BatchOptions, BatchRecord, Outcome, RowFinding, Tally
from engross.schemas.errors import Cancelled, InvalidRequest, NotAllowed, NotFound, Unavailable
from engross.schemas.templates import Version

if TYPE_CHECKING:
    from engross.storage.batches.items import NewItem

OUTAGE_SECONDS = 120
"""How long a batch that has got going waits for a service that is down."""
_POLL_SECONDS = 0.15
_STALL_SECONDS = 5
_CLOCK_SLACK = 2
"""Seconds by which a file system may round a file's time."""


class Batch:
    """It can be read while it runs. Close it to free its temporary file."""

    def __init__(
        self,
        context: Context,
        version: Version,
        sheet: Path | None,
        options: BatchOptions | None,
        invite: bool,
    ) -> None:
        self.version = version
        """The version that new contracts get."""
        self.columns: dict[str, str] = {}
        """The field that each column fills."""
        self.record: BatchRecord | None = None
        """None until it is saved."""
        self.items = Items()
        self._context, self._runs = context, BatchRuns(context)
        self._sheet, self._options, self._invite = sheet, options, invite

    @property
    def progress(self) -> Tally:
        return self.items.progress

    def outcomes(self) -> Iterator[Outcome]:
        """In the order of the sheet."""
        return (item.outcome for item in self.items)

    def findings(self) -> Iterator[RowFinding]:
        return (finding for outcome in self.outcomes() for finding in outcome.findings)

    def values(self) -> Iterator[tuple[Outcome, data.Data]]:
        """Each new contract of a checked sheet, with its data as it was read. Keep it out of logs."""
        return ((item.outcome, data.parse(item.data)) for item in self.items if item.data)

    def result_sheets(self, folder: Path) -> tuple[Path, Path]:
        """The XLSX and the CSV file that `run` writes."""
        return output.result_sheets(folder, self.version.name, self._options.term if self._options else "")

    async def save(self, sheet_name: str | None = None) -> BatchRecord:
        """Record it as checked, for `batches.resume` to start within a day. Issues nothing.

        It takes the place of the caller's last check of a sheet with this name, template and term.
        """
        record = await self._record(sheet_name)
        await self._context.stored(lambda stores: stores.batch_deletion.discard_earlier_checks(record))
        return record

    async def run(
        self, folder: Path | None = None, *, on_start: Callable[[BatchRecord], object] = lambda _: None
    ) -> Tally:
        """Issue what is left. A folder gets the PDFs and, however the run ends, the result sheets.

        Cancelling the call stops the batch. If its caller dies, the batch goes on.
        """
        return await self._deliver(folder, partial(self._run, on_start))

    async def collect(self, folder: Path) -> Tally:
        """Write the PDFs that are signed by now, and the result sheets. Issues nothing."""
        return await self._deliver(folder, self._collect)

    def write_workbook(self, file: IO[bytes]) -> None:
        """The result sheet. Blocks."""
        output.write_workbook(file, self.outcomes())

    def write_csv(self, file: IO[bytes]) -> None:
        """The result sheet, for scripts. Blocks."""
        output.write_csv(file, self.outcomes())

    def write_archive(self, file: IO[bytes]) -> None:
        """A ZIP of the result sheets and the PDFs, without any that were erased or expired since. Blocks."""
        jobs, (workbook, text) = self._context.services.stores().jobs, self.result_sheets(Path())
        with zipfile.ZipFile(file, "w") as archive:
            for sheet, write in ((workbook, self.write_workbook), (text, self.write_csv)):
                with archive.open(sheet.name, "w") as member:
                    write(member)
            for outcome in self.outcomes():
                if outcome.file and outcome.job_id:
                    with suppress(NotAllowed, NotFound):
                        archive.writestr(outcome.file, jobs.signed_pdf(self._context.school, outcome.job_id))

    def close(self) -> None:
        self.items.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def _record(self, sheet_name: str | None = None) -> BatchRecord:
        self.record = self.record or await self._runs.create(
            self.version,
            map(_to_record, self.items),
            is_pinned=True,
            sheet=sheet_name or (self._sheet.name if self._sheet else None),
            options=self._options,
            columns=self.columns,
            invite=self._invite,
        )
        return self.record

    async def _deliver(self, folder: Path | None, work: Callable[[Path | None], Awaitable[None]]) -> Tally:
        if folder is None:
            await work(None)
            return self.progress
        if self._sheet and self._sheet.resolve() in [path.resolve() for path in self.result_sheets(folder)]:
            raise InvalidRequest("The result sheet would overwrite the input. Choose another output folder.")
        folder.mkdir(parents=True, exist_ok=True)
        started = time.time()
        with tempfile.TemporaryFile(
            dir=folder
        ):  # A folder that cannot be written is found before anything is signed.
            pass
        try:
            await work(folder)
        finally:
            await asyncio.to_thread(self._write_results, folder, started)
        return self.progress

    async def _run(self, on_start: Callable[[BatchRecord], object], folder: Path | None) -> None:
        if self.progress.pending and not self.record:
            await self._context.temporal()  # Find out that it is unreachable before anything is recorded.
        record = await self._record()
        stores = self._context.services.stores()
        delivery = Delivery(stores, record, self.items, folder)
        try:
            self.record = await self._runs.open(record.batch_id)
            on_start(self.record)
            await self._runs.set_going(self.record)
            await self._follow(delivery, record.batch_id)
        except asyncio.CancelledError:
            self.record = stores.batches.stop(record.school, record.batch_id)
            await stores.run(delivery.advance, settled_only=False)
            raise
        self.record = await stores.run(stores.batches.settle, record.school, record.batch_id)

    async def _collect(self, folder: Path | None) -> None:
        delivery = Delivery(self._context.services.stores(), await self._record(), self.items, folder)
        while await asyncio.to_thread(delivery.advance, settled_only=False):
            pass

    async def _follow(self, delivery: Delivery, batch_id: str) -> None:
        moved_at = reached_at = time.monotonic()
        while delivery.watched:
            try:
                if await asyncio.to_thread(delivery.advance):
                    moved_at = reached_at = time.monotonic()
                    continue
                await self._require_running(batch_id)
                if time.monotonic() - moved_at > _STALL_SECONDS:
                    await self._nudge(batch_id, delivery.watched)
                    moved_at = time.monotonic()
                reached_at = time.monotonic()
            except Unavailable:  # Every step is safe to repeat.
                if time.monotonic() - reached_at > OUTAGE_SECONDS:
                    raise
            await asyncio.sleep(_POLL_SECONDS)

    async def _require_running(self, batch_id: str) -> None:
        self.record = await self._context.stored(
            lambda stores: stores.batches.get(self._context.school, batch_id)
        )
        if self.record.state == "stopped":
            raise (
                self.record.error.exception()
                if self.record.error
                else Cancelled("Someone stopped the batch.")
            )

    async def _nudge(self, batch_id: str, positions: list[int]) -> None:
        """Nothing has ended for a while, so a run may have been lost. Do at once what the sweep would."""
        school = self._context.school
        await self._runs.ensure_run(batch_id)
        for _, corrections in await self._context.stored(
            lambda s: s.batch_items.at(school, batch_id, positions[:1])
        ):
            for job in corrections[-1:]:
                await Contracts(self._context).wait(job.job_id, _POLL_SECONDS)

    def _write_results(self, folder: Path, started: float) -> None:
        workbook, text = self.result_sheets(folder)
        for path, write in ((text, self.write_csv), (workbook, self.write_workbook)):
            with replacing(path) as file:
                write(file)
        output.remove_partial_files(folder, started - _CLOCK_SLACK)


def _to_record(item: Item) -> NewItem:
    from engross.storage.batches.items import NewItem

    outcome = item.outcome
    follows_its_job = item.first_job is not None and outcome.state != "erased"
    is_final = not follows_its_job and item.data is None
    job_id, key = item.first_job or (outcome.job_id, outcome.key)
    return NewItem(
        name="" if outcome.state == "erased" else outcome.name,
        rows=outcome.rows,
        key=key,
        data=item.data,
        occurrence=item.occurrence,
        job_id=job_id,
        was_signed=item.was_signed,
        verdict=outcome.state if is_final else None,
        error=outcome.error if is_final else None,
        findings=[dict(each) for each in outcome.findings] if is_final or item.was_signed else [],
        is_under_way=outcome.state == "pending",
    )
