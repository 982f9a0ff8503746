"""Where the work on a document is done. Groups have a lane of their own, which gives way to the other."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from engross.documents.signing.soundness import check_new_signature
from engross.processes import signing
from engross.processes.pool import ProcessPool
from engross.processes.renderer import Measured, Rendered, Renderer, Source
from engross.schemas.errors import TimedOut
from engross.signers import SigningKey
from engross.storage.stores import Stores

_DRAG_SECONDS = 5
"""A job that takes longer over one step leaves its group. Alone, it has the step's whole time limit."""
_SIGNATURES_IN_FLIGHT = 16


class Lane:
    """For a single contract, which is signed in the worker's own process."""

    def __init__(self, stores: Stores, renderer: Renderer) -> None:
        self._stores = stores
        self._renderer = renderer

    async def render(self, source: Source, data: bytes) -> Rendered:
        return await self._renderer.render(source, data)

    async def measure(self, pdf: bytes) -> Measured:
        return await self._renderer.measure(pdf)

    async def sign(self, key: SigningKey, pdf: bytes) -> bytes:
        def sign_and_check() -> bytes:
            signed = key.signer.sign(pdf)
            check_new_signature(pdf, signed, key.signer.certificates[0])
            return signed

        return await self._stores.run(sign_and_check)


class GroupLane(Lane):
    """It renders `width` documents at once, and signs with a key file in processes that run no template."""

    def __init__(self, stores: Stores, renderer: Renderer, signing_pool: ProcessPool, width: int) -> None:
        super().__init__(stores, renderer)
        self._signing_pool = signing_pool
        self._rendering, self._signing = asyncio.Semaphore(width), asyncio.Semaphore(_SIGNATURES_IN_FLIGHT)

    async def render(self, source: Source, data: bytes) -> Rendered:
        async with self._turn():
            return await super().render(source, data)

    async def measure(self, pdf: bytes) -> Measured:
        async with self._turn():
            return await super().measure(pdf)

    async def sign(self, key: SigningKey, pdf: bytes) -> bytes:
        if key.file:
            return (
                await self._signing_pool.run(signing.sign, key.file, pdf, key.signer.certificates[0])
            ).value
        async with self._signing:  # These wait for a token or a service, which threads do as well.
            return await super().sign(key, pdf)

    @asynccontextmanager
    async def _turn(self) -> AsyncIterator[None]:
        try:
            async with self._rendering, asyncio.timeout(_DRAG_SECONDS):
                yield
        except TimeoutError:
            raise TimedOut("The job took too long for its group, and goes on alone.") from None
