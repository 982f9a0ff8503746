"""The typed client: what the command line, the HTTP API and ops scripts all call.

It uses the stores directly and sends Temporal only ids. It loads no PDF library.
"""

from typing import Self

from engross.client.access import Keys
from engross.client.audit import Audit
from engross.client.batches import Batches
from engross.client.clauses import Clauses
from engross.client.context import Context
from engross.client.contracts import Contracts
from engross.client.drafts import Drafts
from engross.client.erasure import Erasure
from engross.client.events import Events
from engross.client.evidence import Evidence
from engross.client.operations import Operations
from engross.client.parties import Parties
from engross.client.schools import Schools
from engross.client.statistics import Statistics
from engross.client.templates import Templates
from engross.settings import Settings
from engross.temporal.connection import Connection

__all__ = ["Engross"]


class Engross:
    """Acts for one school. Use it as `async with Engross(school="northfield") as engross`.

    Stores and Temporal are opened when first needed. Without a Temporal address, that starts the
    embedded stack, which stops again when its last user has closed.
    """

    def __init__(
        self, settings: Settings | None = None, *, school: str = "default", actor: str | None = None
    ):
        self._context = Context.open(settings or Settings.load(), school, actor)

    def acting(self, school: str, actor: str | None = None) -> Self:
        """A client for another school or actor, on the same connections. Close only the first."""
        other = object.__new__(type(self))
        other._context = self._context.acting(school, actor)
        return other

    @property
    def school(self) -> str:
        return self._context.school

    @property
    def settings(self) -> Settings:
        return self._context.services.settings

    @property
    def connection(self) -> Connection:
        """Where Temporal is, and whether the embedded stack works."""
        return self._context.services.connection

    @property
    def has_records(self) -> bool:
        return self._context.services.has_records

    @property
    def contracts(self) -> Contracts:
        return Contracts(self._context)

    @property
    def parties(self) -> Parties:
        return Parties(self._context)

    @property
    def templates(self) -> Templates:
        return Templates(self._context)

    @property
    def clauses(self) -> Clauses:
        return Clauses(self._context)

    @property
    def schools(self) -> Schools:
        return Schools(self._context)

    @property
    def operations(self) -> Operations:
        return Operations(self._context)

    @property
    def events(self) -> Events:
        return Events(self._context)

    @property
    def evidence(self) -> Evidence:
        return Evidence(self._context)

    @property
    def keys(self) -> Keys:
        return Keys(self._context)

    @property
    def drafts(self) -> Drafts:
        return Drafts(self._context)

    @property
    def statistics(self) -> Statistics:
        return Statistics(self._context)

    @property
    def batches(self) -> Batches:
        return Batches(self._context)

    @property
    def audit(self) -> Audit:
        return Audit(self._context)

    @property
    def erasure(self) -> Erasure:
        return Erasure(self._context)

    async def open(self) -> None:
        """Open the stores and start the embedded stack now, for a server. A cluster may be down for now."""
        await self._context.stored(lambda _: None)
        if self.settings.temporal_address is None:
            await self.connection.client()

    async def close(self) -> None:
        await self._context.services.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
