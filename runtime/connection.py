"""A connection to Temporal that is made on first use: to the cluster given, or else to the embedded stack."""

import asyncio
from typing import TYPE_CHECKING

from engross import runtime
from engross.settings import Settings

if TYPE_CHECKING:
    from temporalio.client import Client

    from engross.runtime.embedded import Membership


class Connection:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._client: Client | None = None
        self._membership: Membership | None = None
        self._connecting = asyncio.Lock()
        self.address = settings.temporal_address
        self.ui_url = settings.temporal_ui_url
        self.stopped_the_stack = False

    async def client(self, *, usual_ports: bool = False) -> Client:
        async with self._connecting:
            if self._client is None:
                self._client = await runtime.temporal.connect(
                    self._settings, self.address or await self._join(usual_ports)
                )
            return self._client

    async def close(self) -> None:
        if self._membership:
            self.stopped_the_stack = await asyncio.to_thread(self._membership.leave)

    async def _join(self, usual_ports: bool) -> str:
        from engross.runtime.embedded import Membership  # Needs POSIX, which a mere client does not.

        self._membership = self._membership or Membership(self._settings)
        stack = await asyncio.to_thread(self._membership.join, usual_ports=usual_ports)
        self.address, self.ui_url = stack.address, stack.ui_url
        return stack.address
