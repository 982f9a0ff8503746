"""Batches: checking a sheet, and finding, watching, stopping and resuming the batches on record."""

import asyncio
import builtins
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import batched, count
from pathlib import Path
from typing import TYPE_CHECKING

from engross.batches.items import Item, outcome_of
from engross.batches.rehearsal import Rehearsal
from engross.client import sources
from engross.client.batch import Batch
from engross.client.batch_runs import BatchRuns, Dispatch
from engross.client.context import Context
from engross.client.contracts import MAX_PAGE, check_page_size
from engross.client.templates import Templates
from engross.documents.content import SCHEMA
from engross.processes.renderer import ChildRenderer
from engross.schemas.batches import BatchOptions, BatchRecord, Outcome

if TYPE_CHECKING:
    from engross.storage.stores import Stores

_POLL_SECONDS = 0.2
_POLLS_PER_START = 50


class Batches:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._school = context.school
        self._runs = BatchRuns(context)

    async def check(
        self, template: str | Path, sheet: Path, options: BatchOptions, *, invite: bool = False
    ) -> Batch:
        """Read every row of a CSV, XLSX, ODS, XLS or JSON Lines file, and record nothing yet.

        A bad row becomes a finding. Only a sheet that cannot be used as a whole raises.
        With `invite`, each contract's other parties are invited once it is signed, unless they ever were.
        """
        from engross.batches.checking import Checker  # Only a batch pays for loading openpyxl.

        version = await Templates(self._context).pin(template)
        batch = Batch(self._context, version, sheet, options, invite)
        with _closed_on_failure(batch):
            batch.columns = await self._context.stored(
                lambda stores: Checker(stores, version, options).check(sheet, batch.items)
            )
        return batch

    async def rehearse(
        self, batch: Batch, *, processes: int | None = None, seconds: float | None = None
    ) -> None:
        """Draw and measure each new contract of a checked sheet, and refuse those that would fail.

        It needs no Temporal and keeps no PDF. After `seconds`, the rest are left as they were.
        """
        settings = self._context.services.settings
        source = await sources.source_of(self._context, batch.version.reference)
        renderer = ChildRenderer(settings, width := processes or settings.render_processes)
        try:
            await Rehearsal(renderer, source, batch.items, batch.columns).run(width, seconds)
        finally:
            await renderer.close()

    async def blank_sheet(self, template: str | Path) -> bytes:
        """An XLSX file to fill in, with a column for each of the template's fields."""
        from engross.batches.sheets.blank import blank_sheet
        from engross.documents.data_schema import DataSchema

        schema = (await Templates(self._context).files(template))[SCHEMA]
        return await asyncio.to_thread(lambda: blank_sheet(DataSchema(schema)))

    async def open(self, batch_id: str) -> Batch:
        """A batch on record as it stands now, to run to its end or to collect its PDFs and result sheet."""
        record = await self._context.stored(lambda stores: stores.batches.get(self._school, batch_id))
        version = await Templates(self._context).resolve(f"{record.template}@{record.template_version}")
        batch = Batch(self._context, version, None, record.options, record.invite)
        batch.record, batch.columns = record, record.columns

        def load(stores: Stores) -> None:
            for positions in batched(count(), MAX_PAGE, strict=False):
                found = stores.batch_items.at(self._school, batch_id, positions)
                for item, corrections in found:
                    outcome = outcome_of(item, corrections)
                    batch.items.add(Item(outcome, was_signed=item.was_signed and outcome.state == "signed"))
                if len(found) < MAX_PAGE:
                    return

        with _closed_on_failure(batch):
            await self._context.stored(load)
        return batch

    async def list(self, *, limit: int = 50, before: str | None = None) -> builtins.list[BatchRecord]:
        """Newest first, without their progress. For the next page, give the last batch's id as `before`."""
        check_page_size(limit)
        return await self._context.stored(lambda stores: stores.batches.page(self._school, limit, before))

    async def status(self, batch_id: str) -> BatchRecord:
        return await self._runs.status(batch_id)

    async def wait(self, batch_id: str, seconds: float | None = None) -> BatchRecord:
        """The batch once it is no longer running, or as it stands after `seconds`."""
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                for polls in count():
                    batch = await self._context.stored(
                        lambda stores: stores.batches.settle(self._school, batch_id)
                    )
                    if batch.state != "running":
                        break
                    if polls % _POLLS_PER_START == 0:  # Its run may never have started, or have been lost.
                        await self._runs.ensure_run(batch_id)
                    await asyncio.sleep(_POLL_SECONDS)
        return await self.status(batch_id)

    async def outcomes(
        self, batch_id: str, *, start: int = 0, limit: int = MAX_PAGE
    ) -> builtins.list[Outcome]:
        """How its contracts stand, in the order of the sheet. `start` counts from 0."""
        check_page_size(limit)

        def read(stores: Stores) -> builtins.list[Outcome]:
            stores.batches.get(self._school, batch_id)
            found = stores.batch_items.at(self._school, batch_id, range(start, start + limit))
            return [outcome_of(*each) for each in found]

        return await self._context.stored(read)

    async def troubles(self, batch_id: str, *, limit: int = 100) -> builtins.list[Outcome]:
        """The first of its contracts that are neither signed nor on their way."""
        check_page_size(limit)

        def read(stores: Stores) -> builtins.list[Outcome]:
            stores.batches.get(self._school, batch_id)
            found = stores.batch_items.at(
                self._school, batch_id, stores.batch_items.troubled(batch_id, limit)
            )
            return [outcome_of(*each) for each in found]

        return await self._context.stored(read)

    async def stop(self, batch_id: str) -> BatchRecord:
        """Begin no more of its contracts. Those under way are finished."""
        await self._context.stored(lambda stores: stores.batches.stop(self._school, batch_id))
        return await self.status(batch_id)

    async def resume(self, batch_id: str, *, dispatch: Dispatch | None = None) -> BatchRecord:
        """Start a batch that is checked or stopped. If Temporal is down this raises, and the sweep does."""
        await self._runs.set_going(await self._runs.open(batch_id), dispatch)
        return await self.status(batch_id)

    async def start(self, batch_id: str) -> None:
        """What a `dispatch` is left to do: give the batch its workflow, if it is still running."""
        batch = await self._context.stored(lambda stores: stores.batches.get(self._school, batch_id))
        await self._runs.set_going(batch)

    async def invite(self, batch_id: str) -> BatchRecord:
        """Invite each contract's other parties, now or once it is signed, unless they ever were."""
        actor = self._context.caller.actor
        await self._context.stored(lambda stores: stores.batches.invite(self._school, batch_id, actor))
        return await self.status(batch_id)

    async def delete(self, batch_id: str) -> None:
        """Delete the record and its rows.

        Signed contracts stay, and jobs that were never begun are cancelled.
        """
        actor = self._context.caller.actor
        await self._context.stored(lambda stores: stores.batch_deletion.delete(self._school, batch_id, actor))


@contextmanager
def _closed_on_failure(batch: Batch) -> Iterator[None]:
    try:
        yield
    except BaseException:
        batch.close()
        raise
