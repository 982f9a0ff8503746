"""Reading a request's body: after the caller is known, within a limit, and with exact numbers.

FastAPI's own body parameters would be read before the key is checked, and would turn 0.1 into a float.
"""

import asyncio
from contextlib import ExitStack
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from fastapi import Request
from starlette.datastructures import UploadFile
from starlette.types import Message

from engross.schemas import base, data
from engross.schemas.errors import InvalidRequest, LimitExceeded
from engross.web import limits
from engross.web.access import state_of

_PARTIES = "/sign"
"""The holders of all signing links have the room of one school. No school can have this name."""


@dataclass(frozen=True)
class Form:
    fields: dict[str, str]
    files: dict[str, tuple[str, bytes]]
    """Each file's name and content."""

    def text(self, name: str) -> str:
        return self.fields.get(name, "").strip()

    def ticks(self) -> dict[str, bool]:
        """The boxes named `choice:NAME`. A browser sends only those that are ticked."""
        return {name.removeprefix("choice:"): True for name in self.fields if name.startswith("choice:")}

    def file(self, name: str) -> tuple[str, bytes]:
        if name not in self.files:
            raise InvalidRequest("Choose a file first.")
        return self.files[name]


async def read_bytes(request: Request, limit: int) -> bytes:
    return await _limited(request, limit).body()


async def read_json[Body: base.Request](
    request: Request, model: type[Body], limit: int = limits.SMALL_BYTES
) -> Body:
    raw = await read_bytes(request, limit)
    return await asyncio.to_thread(lambda: model.of(data.parse(raw or b"{}", "The body")))


async def read_form(request: Request, limit: int = limits.SMALL_BYTES) -> Form:
    form = Form({}, {})
    async with _limited(request, limit).form(max_part_size=limit) as parts:
        for name, part in parts.multi_items():
            if not isinstance(part, UploadFile):
                # Browsers send line ends as CRLF, and PostgreSQL cannot hold a NUL.
                form.fields[name] = part.replace("\r\n", "\n").replace("\0", "\N{REPLACEMENT CHARACTER}")
            elif part.filename:
                form.files[name] = part.filename, await part.read()
    return form


def documented(model: type[base.Request], example: dict[str, Any]) -> dict[str, Any]:
    """The OpenAPI description of a body that `read_json` reads. `describe` moves its `$defs` into place."""
    schema = model.model_json_schema(ref_template="#/components/schemas/{model}")
    content = {"schema": schema, "example": example}
    required = any(field.is_required() for field in model.model_fields.values())
    return {"requestBody": {"required": required, "content": {"application/json": content}}}


class _Room:
    """A body's place at the gates, which it keeps until the request is answered.

    It is taken before reading. A body that declares no length takes more as it arrives.
    """

    def __init__(self, request: Request) -> None:
        self._request, self._bytes = request, limits.SMALL_BYTES
        self._place: ExitStack = request.state.held.enter_context(ExitStack())

    def grow_to(self, size: int) -> None:
        if size <= self._bytes or self._bytes > limits.LARGE_BYTES:
            return
        state, visitor = state_of(self._request), getattr(self._request.state, "visitor", None)
        school = visitor.school if visitor else _PARTIES
        self._bytes = size
        self._place.close()
        self._place.enter_context(
            state.large.passing(school)
            if size > limits.LARGE_BYTES
            else state.medium.passing(school, Fraction(size, limits.MIB))
        )


def _limited(request: Request, limit: int) -> Request:
    too_large = LimitExceeded(f"The request is larger than {limits.size(limit)}, which is the limit here.")
    if (declared := int(request.headers.get("content-length", 0))) > limit:
        raise too_large
    room = _Room(request)
    room.grow_to(declared)
    seconds = state_of(request).rates.body_seconds
    deadline, received = asyncio.get_running_loop().time() + seconds, 0

    async def receive() -> Message:
        nonlocal received
        try:
            async with asyncio.timeout_at(deadline):
                message = await request.receive()
        except TimeoutError:
            raise LimitExceeded(f"The request took more than {seconds:g} s to arrive.") from None
        if message["type"] == "http.disconnect":
            raise InvalidRequest("The request was cut short. Send it again.")
        received += len(message.get("body", b""))
        if received > limit:
            raise too_large
        room.grow_to(received)
        return message

    return Request(request.scope, receive)
