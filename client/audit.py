"""A school's audit chain: reading a contract's timeline, checking the whole, and exporting checkpoints."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from engross import temporal
from engross.client.context import Context
from engross.schemas.audit import AuditReport, Timeline
from engross.schemas.evidence import Checkpoint

if TYPE_CHECKING:
    from engross.storage.stores import Stores


class Audit:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._school = context.school

    async def timeline(self, key: str) -> Timeline:
        return await self._context.stored(lambda stores: stores.timelines.of(self._school, key))

    async def verify(self, checkpoints: Sequence[Checkpoint] = ()) -> AuditReport:
        """Check the chain, the jobs and their blobs. `checkpoints` are ones that were kept elsewhere."""
        from engross.storage.audit.inspection import Inspection

        def inspect(stores: Stores) -> AuditReport:
            if not checkpoints:  # With one, a school that has vanished is a finding.
                stores.schools.get(self._school)
            parts = stores.database, stores.blobs, stores.chains, stores.versions
            return Inspection(*parts, self._school).report(checkpoints)

        return await self._context.stored(inspect)

    async def checkpoint(self) -> Checkpoint:
        """A checkpoint of the chain as it stands. If there is none yet, a worker signs one."""
        school = self._school
        await self._context.stored(lambda stores: stores.schools.get(school))
        length, _ = await self._context.stored(lambda stores: stores.chains.head(school))
        if found := await self._checkpoint(length):
            return found
        client, home = await self._context.temporal(), self._context.services.settings.home
        signed = await self._checkpoint(await temporal.evidence.sign_checkpoint(client, home, school))
        assert signed is not None
        return signed

    async def _checkpoint(self, covering: int) -> Checkpoint | None:
        return await self._context.stored(lambda stores: stores.chains.checkpoint(self._school, covering))
