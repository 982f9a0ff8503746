"""Sending an event as a Standard Webhook."""

from engross import outbound
from engross.schemas.base import now
from engross.schemas.errors import EngrossError, NotAllowed, Unavailable
from engross.schemas.events import Event, EventReference
from engross.storage.events import Webhook
from engross.storage.stores import Stores

_REPLY_SECONDS = 15


class EventActivities:
    def __init__(self, stores: Stores, *, allow_private: bool) -> None:
        self._stores, self._events = stores, stores.events
        self._allow_private = allow_private

    async def deliver(self, event: EventReference) -> Event:
        body = await self._stores.run(self._events.body, event)
        try:
            await self._post(await self._stores.run(self._events.webhook, event.school), event.event_id, body)
        except EngrossError as error:
            await self._stores.run(self._events.mark, event, "sending", str(error))
            raise
        return await self._stores.run(self._events.mark, event, "delivered")

    async def give_up(self, event: EventReference) -> Event:
        return await self._stores.run(self._events.mark, event, "failed")

    async def _post(self, webhook: Webhook, event_id: str, body: bytes) -> None:
        """Errors leave the URL out, since receivers often keep a token in it."""
        import aiohttp
        import standardwebhooks

        sent_at = now()
        headers = {
            "content-type": "application/json",
            "webhook-id": event_id,
            "webhook-timestamp": str(int(sent_at.timestamp())),
            "webhook-signature": standardwebhooks.Webhook(webhook.secret).sign(
                event_id, sent_at, body.decode()
            ),
        }
        try:
            async with (
                outbound.session(_REPLY_SECONDS, allow_private=self._allow_private) as session,
                session.post(webhook.url, data=body, headers=headers, allow_redirects=False) as reply,
            ):
                status = reply.status
        except (aiohttp.ClientError, TimeoutError) as error:
            raise Unavailable(f"The receiver did not answer ({type(error).__name__}).") from None
        except NotAllowed as error:
            raise NotAllowed(f"{error} An operator can set ENGROSS_WEBHOOKS_ALLOW_PRIVATE=true.") from None
        if status == 410:
            raise NotAllowed(
                "The receiver answered 410: it wants no more events. Change or clear the webhook."
            )
        if not 200 <= status < 300:
            raise Unavailable(f"The receiver answered {status}.")
