"""A connection to Temporal that is made on first use: to the cluster given, or else to the embedded stack."""

import asyncio
import time
from typing import TYPE_CHECKING

from engross import temporal
from engross.home import fault_of
from engross.settings import Settings

if TYPE_CHECKING:
    from temporalio.client import Client

    from engross.embedded.membership import Membership

_RESTART_SECONDS = 60


class Connection:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._client: Client | None = None
        self._membership: Membership | None = None
        self._has_joined = False
        self._connecting = asyncio.Lock()
        self.address = settings.temporal_address
        self.ui_url = settings.temporal_ui_url
        self.stopped_the_stack = False

    async def client(self, *, usual_ports: bool = False) -> Client:
        """Waits while a part of the embedded stack starts again."""
        async with self._connecting:
            address = self.address or await self._join(usual_ports)
        deadline = time.monotonic() + _RESTART_SECONDS
        while self._membership and not self.is_healthy:
            if time.monotonic() > deadline or fault_of(self._settings.home):
                raise self._membership.failure()
            await asyncio.sleep(0.1)
        async with self._connecting:
            self._client = self._client or await temporal.client.connect(self._settings, address)
            return self._client

    @property
    def is_healthy(self) -> bool:
        """False while a part of the embedded stack is down. A cluster's health is not this process's."""
        return not (self._membership and self._has_joined) or self._membership.is_ready()

    async def close(self) -> None:
        self._has_joined = False
        if self._membership:
            self.stopped_the_stack = await asyncio.to_thread(self._membership.leave)

    async def _join(self, usual_ports: bool) -> str:
        from engross.embedded.membership import Membership  # Needs POSIX, which a mere client does not.

        self._membership = self._membership or Membership(self._settings)
        stack = await asyncio.to_thread(self._membership.join, usual_ports=usual_ports)
        self.address, self.ui_url, self._has_joined = stack.address, stack.ui_url, True
        return stack.address
