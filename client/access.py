"""Access keys for the HTTP API and the console."""

from datetime import timedelta

from engross.client.context import Context
from engross.schemas.access import AccessKey, KeyRequest, NewKey, Role
from engross.schemas.errors import Unauthenticated

SIGN_IN_LIFETIME = timedelta(hours=12)


class Keys:
    def __init__(self, context: Context) -> None:
        self._context = context

    async def create(self, role: Role, *, holder: str | None = None, platform: bool = False) -> NewKey:
        """A key of the client's school, or with `platform` one that can act for every school."""
        request = KeyRequest.of({"role": role, "holder": holder, "platform": platform})
        if not platform:
            await self._context.require_school()
        return await self._context.stored(lambda stores: stores.access.create(self._context.caller, request))

    async def revoke(self, key: str) -> AccessKey:
        """`key` is an id or a secret, of any school. Its next request and its browsers are refused."""
        return await self._context.stored(
            lambda stores: stores.access.revoke(key, self._context.caller.actor)
        )

    async def list(self) -> list[AccessKey]:
        return await self._context.stored(lambda stores: stores.access.all(self._context.school))

    async def authenticate(self, secret: str) -> AccessKey:
        if key := await self._context.stored(lambda stores: stores.access.by_secret(secret)):
            return key
        raise Unauthenticated("The access key is unknown or was revoked. Check it, or ask for a new one.")

    async def sign_in(self, secret: str) -> str:
        """A token that stands for the key in one browser, so that the key itself stays out of cookies."""
        key = await self.authenticate(secret)
        return await self._context.stored(lambda stores: stores.access.sign_in(key.key_id, SIGN_IN_LIFETIME))

    async def signed_in(self, token: str) -> AccessKey:
        if key := await self._context.stored(lambda stores: stores.access.by_token(token)):
            return key
        raise Unauthenticated("Sign in to continue.")

    async def sign_out(self, token: str) -> None:
        await self._context.stored(lambda stores: stores.access.sign_out(token))
