"""Recording a batch and setting it going, for a sheet and for a program alike."""

import asyncio
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING

from engross import temporal
from engross.client.context import Context
from engross.client.signing_keys import names_real_key
from engross.schemas.batches import BatchOptions, BatchRecord, BatchReference, Group
from engross.schemas.errors import InvalidSettings
from engross.schemas.templates import Version

if TYPE_CHECKING:
    from engross.storage.batches.items import NewItem
    from engross.storage.stores import Stores

type Dispatch = Callable[[BatchRecord], None]
"""For a server whose callers must not wait for Temporal. It sees to it that `batches.start` is called."""


class BatchRuns:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._school = context.school
        self._is_embedded = context.services.settings.temporal_address is None

    async def create(
        self,
        version: Version,
        items: Iterable[NewItem],
        *,
        is_pinned: bool,
        sheet: str | None = None,
        options: BatchOptions | None = None,
        columns: Mapping[str, str] | None = None,
        invite: bool = False,
    ) -> BatchRecord:
        def create(stores: Stores) -> BatchRecord:
            batch_id = stores.batches.create(
                self._school,
                items,
                actor=self._context.caller.actor,
                template=version.name,
                template_version=version.version,
                is_pinned=is_pinned,
                needs_real_key=self._has_real_key(stores),
                invite=invite,
                sheet=sheet,
                options=options and options.model_dump(mode="json"),
                columns=columns or {},
            )
            return stores.batches.get(self._school, batch_id)

        return await self._context.stored(create)

    async def status(self, batch_id: str) -> BatchRecord:
        def read(stores: Stores) -> BatchRecord:
            batch = stores.batches.settle(self._school, batch_id)
            return batch.model_copy(update={"progress": stores.batch_items.tally(batch_id)})

        return await self._context.stored(read)

    async def open(self, batch_id: str) -> BatchRecord:
        """Mark it as running. From here on the batch gets done, even if Temporal is down now."""
        if self._is_embedded and await self._context.stored(
            lambda s: s.batches.has_work(self._school, batch_id)
        ):
            await self._require_real_key(batch_id)
            await self._context.temporal()  # The stack may refuse the caller's key. Change nothing then.
        starting = asyncio.create_task(
            self._context.stored(
                lambda stores: stores.batches.start(
                    self._school, batch_id, has_real_key=self._has_real_key(stores)
                )
            )
        )
        try:
            return await asyncio.shield(starting)
        finally:  # A caller that is cancelled stops the batch, which must come after this.
            await asyncio.wait([starting])

    async def set_going(self, batch: BatchRecord, dispatch: Dispatch | None = None) -> None:
        if batch.state != "running":
            return
        if dispatch:
            dispatch(batch)
        else:
            await self.ensure_run(batch.batch_id)

    async def ensure_run(self, batch_id: str) -> None:
        if self._is_embedded:
            await self._require_real_key(batch_id)
        batch = BatchReference(school=self._school, batch_id=batch_id)
        await temporal.batches.ensure_run(await self._context.temporal(), batch)

    async def admit_the_rest(self, batch_id: str) -> None:
        """Bind every key now. The workers begin with the first group, so this begins with the last."""

        def admit_one(stores: Stores, before: int | None) -> int | None:
            number = stores.groups.last_unadmitted(batch_id, before)
            if number is not None:
                stores.groups.admit(Group(school=self._school, batch_id=batch_id, number=number))
            return number

        stores = self._context.services.stores()
        number = await stores.run(admit_one, stores, None)
        while number:
            number = await stores.run(admit_one, stores, number)

    async def _require_real_key(self, batch_id: str) -> None:
        """An embedded stack without the key could never finish the batch, and would keep out one with it."""
        if await self._context.stored(
            lambda stores: (
                stores.batches.needs_real_key(self._school, batch_id) and not self._has_real_key(stores)
            )
        ):
            raise InvalidSettings(
                f"Batch {batch_id} waits for the real key that it was asked for under, and the development "
                "key will not sign it. Set ENGROSS_SIGNING_KEY, and try again."
            )

    def _has_real_key(self, stores: Stores) -> bool:
        return names_real_key(self._context.services.settings, stores, self._school)
