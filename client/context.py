"""What every part of the client works with: who is calling, and the services behind it."""

import asyncio
import getpass
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

from engross.processes.renderer import ChildRenderer
from engross.schemas.contracts import Caller
from engross.settings import Settings
from engross.temporal.connection import Connection

if TYPE_CHECKING:
    from temporalio.client import Client

    from engross.storage.stores import Stores


class Services:
    """Each is opened on first use, so a command that needs none leaves no trace."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.connection = Connection(settings)
        self.renderer = ChildRenderer(settings, settings.preview_processes)
        self._stores: Stores | None = None
        self._opening = threading.Lock()

    def stores(self) -> Stores:
        """Blocks."""
        from engross.storage.stores import Stores

        with self._opening:
            self._stores = self._stores or Stores(self.settings)
            return self._stores

    @property
    def has_records(self) -> bool:
        """False on a machine where engross has stored nothing, such as an auditor's."""
        return self.settings.database_url is not None or self.settings.records_file.exists()

    async def close(self) -> None:
        await asyncio.gather(self.renderer.close(), self.connection.close())
        if self._stores:
            self._stores.close()


@dataclass(frozen=True)
class Context:
    services: Services
    caller: Caller

    @classmethod
    def open(cls, settings: Settings, school: str, actor: str | None) -> Self:
        return cls(
            Services(settings), Caller.of({"school": school, "actor": actor or settings.actor or _login()})
        )

    def acting(self, school: str, actor: str | None = None) -> Self:
        return type(self)(self.services, Caller.of({"school": school, "actor": actor or self.caller.actor}))

    @property
    def school(self) -> str:
        return self.caller.school

    async def stored[T](self, work: Callable[[Stores], T]) -> T:
        """Work with the stores, off the event loop."""
        return await asyncio.to_thread(lambda: work(self.services.stores()))

    async def require_school(self) -> None:
        await self.stored(lambda stores: stores.schools.require(self.school))

    async def temporal(self) -> Client:
        return await self.services.connection.client()


def _login() -> str:
    try:
        return getpass.getuser()
    except KeyError, OSError:  # A container's user often has no name.
        return "unknown"
