"""The typed client: what the command line, the HTTP API and ops scripts all call.

It uses the stores directly and sends Temporal only ids. It loads no PDF library.
"""

from typing import Self

from engross.client.access import Keys
from engross.client.audit import Audit
from engross.client.batches import Batches
from engross.client.context import Context
from engross.client.contracts import Contracts
from engross.client.drafts import Drafts
from engross.client.erasure import Erasure
from engross.client.events import Events
from engross.client.operations import Operations
from engross.client.proof import Proof
from engross.client.schools import Schools
from engross.client.statistics import Statistics
from engross.client.templates import Templates
from engross.settings import Settings


class Engross:
    """Acts for one school. Use it as `async with Engross(school="northfield") as engross`.

    Stores and Temporal are opened when first needed. Without a Temporal address, that starts the
    embedded stack, which stops again when its last user has closed.
    """

    def __init__(
        self, settings: Settings | None = None, *, school: str = "default", actor: str | None = None
    ):
        self.context = Context.open(settings or Settings.load(), school, actor)

    def acting(self, school: str, actor: str | None = None) -> Self:
        """A client for another school or actor, on the same connections. Close only the first."""
        other = object.__new__(type(self))
        other.context = self.context.acting(school, actor)
        return other

    @property
    def contracts(self) -> Contracts:
        return Contracts(self.context)

    @property
    def templates(self) -> Templates:
        return Templates(self.context)

    @property
    def schools(self) -> Schools:
        return Schools(self.context)

    @property
    def operations(self) -> Operations:
        return Operations(self.context)

    @property
    def events(self) -> Events:
        return Events(self.context)

    @property
    def proof(self) -> Proof:
        return Proof(self.context)

    @property
    def keys(self) -> Keys:
        return Keys(self.context)

    @property
    def drafts(self) -> Drafts:
        return Drafts(self.context)

    @property
    def statistics(self) -> Statistics:
        return Statistics(self.context)

    @property
    def batches(self) -> Batches:
        return Batches(self.context)

    @property
    def audit(self) -> Audit:
        return Audit(self.context)

    @property
    def erasure(self) -> Erasure:
        return Erasure(self.context)

    async def close(self) -> None:
        await self.context.services.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
