"""Checking what was signed."""

import asyncio
from base64 import b64decode
from collections.abc import Sequence

from sqlmodel import select

from engross.client.context import Context
from engross.schemas.evidence import Verification
from engross.storage.stores import Stores
from engross.storage.tables import IdentityRow


class Proof:
    def __init__(self, context: Context) -> None:
        self._context = context

    async def verify(self, content: bytes, trusted: Sequence[bytes] = ()) -> Verification:
        """`trusted` are DER certificates. This installation's own identities are trusted as well."""
        from engross.evidence.pdf import verify_pdf

        own = await self._context.stored(_identities) if self._context.services.has_records else []
        return await asyncio.to_thread(verify_pdf, content, [*trusted, *own])


def _identities(stores: Stores) -> list[bytes]:
    with stores.database.read() as session:
        return [b64decode(row.certificates[0]) for row in session.exec(select(IdentityRow))]
