"""Sending an event as a Standard Webhook."""

import asyncio

from temporalio import activity

from engross.runtime import outbound
from engross.schemas.base import now
from engross.schemas.errors import EngrossError, NotAllowed, Unavailable
from engross.schemas.events import Event, EventReference
from engross.storage.events import Events, Webhook

_REPLY_SECONDS = 15


class Delivering:
    def __init__(self, events: Events, *, allow_private: bool) -> None:
        self._events = events
        self._allow_private = allow_private

    @activity.defn
    async def deliver(self, event: EventReference) -> Event:
        body = await asyncio.to_thread(self._events.body, event)
        try:
            await self._post(
                await asyncio.to_thread(self._events.webhook, event.school), event.event_id, body
            )
        except EngrossError as error:
            await asyncio.to_thread(self._events.mark, event, "sending", str(error))
            raise
        return await asyncio.to_thread(self._events.mark, event, "delivered")

    @activity.defn
    async def give_up(self, event: EventReference) -> Event:
        return await asyncio.to_thread(self._events.mark, event, "failed")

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
