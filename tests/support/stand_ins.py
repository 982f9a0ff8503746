"""The real renderer and signer, wrapped so that a test can act between steps."""

from engross.signers import Signers


class HookedRenderer:
    """Awaits `before_render()` and `before_measure()`, which may block or raise."""

    def __init__(self, site, before_render=None, before_measure=None):
        self._real = site.renderer
        self._before_render, self._before_measure = before_render, before_measure

    async def render(self, source, data):
        if self._before_render:
            await self._before_render()
        return await self._real.render(source, data)

    async def measure(self, pdf):
        if self._before_measure:
            await self._before_measure()
        return await self._real.measure(pdf)


class HookedSigner:
    """Calls `before_sign(number)` in the signing thread, counting from 1."""

    def __init__(self, site, before_sign):
        self._real = Signers(site.settings).platform()
        self._before_sign = before_sign
        self.calls = 0
        self.signed = []

    def __getattr__(self, name):
        return getattr(self._real, name)

    def sign(self, pdf):
        self.calls += 1
        self._before_sign(self.calls)
        self.signed.append(self._real.sign(pdf))
        return self.signed[-1]
