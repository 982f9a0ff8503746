"""What surrounds every request: the error boundary, protective headers and one line of log."""

import time
from collections.abc import Awaitable, Callable
from contextlib import ExitStack
from urllib.parse import unquote_to_bytes

import structlog
from fastapi import Request, Response
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from engross.schemas.errors import InvalidRequest

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; "
        "connect-src 'self'; form-action 'self'; frame-ancestors 'none'; base-uri 'none'"
    ),
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
}
_BY_LINK = ("/sign/", "/v1/signing/")
_LINK_HEADERS = _HEADERS | {"Referrer-Policy": "no-referrer", "X-Robots-Tag": "noindex"}
"""For an address that holds a token. The console needs `same-origin`, or its forms would send no `Origin`."""

log = structlog.get_logger()


class Envelope:
    def __init__(self, app: ASGIApp, answer: Callable[[Request, Exception], Awaitable[Response]]) -> None:
        self._app, self._answer = app, answer

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        request, began, status = Request(scope), time.monotonic(), None
        protection = _LINK_HEADERS if scope["path"].startswith(_BY_LINK) else _HEADERS

        async def send_protected(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status, headers = message["status"], MutableHeaders(scope=message)
                for name, value in protection.items():
                    headers.setdefault(name, value)
            await send(message)

        try:
            # PostgreSQL refuses even to compare text that holds a NUL.
            if "\0" in scope["path"] or b"\0" in unquote_to_bytes(scope["query_string"]):
                raise InvalidRequest("The address holds a NUL character. Remove it.")
            with ExitStack() as request.state.held:  # What the request holds until it is answered.
                await self._app(scope, receive, send_protected)
        except Exception as error:
            if status is not None:
                raise
            await (await self._answer(request, error))(scope, receive, send_protected)
        finally:
            _log(request, status, time.monotonic() - began)


def _log(request: Request, status: int | None, seconds: float) -> None:
    """The route's pattern stands for the address, whose path and query can hold what a user typed."""
    if request.scope["path"].startswith(("/healthz", "/static/")):
        return
    known, route = request.scope.get("state", {}), request.scope.get("route")
    log.info(
        "request",
        method=request.method,
        route=route and route.path,
        status=status,
        milliseconds=round(seconds * 1000),
        school=known["visitor"].school if "visitor" in known else None,
        key_id=known.get("key_id"),
        **known.get("failure", {}),
    )
