"""Creating and configuring schools."""

from collections.abc import Mapping

from engross import outbound
from engross.client.context import Context
from engross.schemas.errors import NotAllowed
from engross.schemas.schools import School, SchoolSettings


class Schools:
    """Changes are the fields of `SchoolSettings`. None puts a field back to its default."""

    def __init__(self, context: Context) -> None:
        self._context = context

    async def create(self, **changes: object) -> School:
        """Create the client's school unless it exists, and apply the changes either way."""
        self._check(changes)
        return await self._context.stored(lambda stores: stores.schools.create(self._context.caller, changes))

    async def set(self, **changes: object) -> School:
        self._check(changes)
        return await self._context.stored(lambda stores: stores.schools.change(self._context.caller, changes))

    async def get(self) -> School:
        return await self._context.stored(lambda stores: stores.schools.get(self._context.school))

    async def list(self) -> list[School]:
        return await self._context.stored(lambda stores: stores.schools.all())

    def _check(self, changes: Mapping[str, object]) -> None:
        """Refuse a webhook that is plainly private. What a name leads to is checked at each sending."""
        url = SchoolSettings.of({"webhook_url": changes.get("webhook_url")}).webhook_url
        if (
            url
            and not self._context.services.settings.webhooks_allow_private
            and outbound.is_plainly_private(url)
        ):
            raise NotAllowed(
                "webhook_url is a private or link-local address. "
                "To allow those, set ENGROSS_WEBHOOKS_ALLOW_PRIVATE=true here and on the workers."
            )
