"""Creating and configuring schools."""

from engross.client.context import Context
from engross.schemas.schools import School


class Schools:
    """Changes are the fields of `SchoolSettings`. None puts a field back to its default."""

    def __init__(self, context: Context) -> None:
        self._context = context

    async def create(self, **changes: object) -> School:
        """Create the client's school unless it exists, and apply the changes either way."""
        return await self._context.stored(lambda stores: stores.schools.create(self._context.caller, changes))

    async def set(self, **changes: object) -> School:
        return await self._context.stored(lambda stores: stores.schools.change(self._context.caller, changes))

    async def get(self) -> School:
        return await self._context.stored(lambda stores: stores.schools.get(self._context.school))

    async def list(self) -> list[School]:
        return await self._context.stored(lambda stores: stores.schools.all())
