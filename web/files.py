"""Answers that are files."""

import re
from collections.abc import Iterator
from functools import partial
from typing import IO, Any

from fastapi import Response
from fastapi.responses import StreamingResponse

PDF, PNG, ZIP = "application/pdf", "image/png", "application/zip"


def attachment(content: bytes, media_type: str, name: str) -> Response:
    return Response(content, media_type=media_type, headers=_saved_as(name))


def streamed(file: IO[bytes], name: str) -> Response:
    """An attachment too large for memory. The file is closed afterwards."""

    def chunks() -> Iterator[bytes]:
        with file:
            file.seek(0)
            yield from iter(partial(file.read, 1 << 20), b"")

    return StreamingResponse(chunks(), media_type="application/octet-stream", headers=_saved_as(name))


def _saved_as(name: str) -> dict[str, str]:
    """`name` can hold anything that a user typed."""
    plain = re.sub(r"[^A-Za-z0-9_.]+", "-", name).lstrip(".-")
    return {"Content-Disposition": f'attachment; filename="{plain}"'}


def binary(media_type: str) -> dict[str, Any]:
    """The OpenAPI content of such a file."""
    return {"content": {media_type: {"schema": {"type": "string", "contentMediaType": media_type}}}}


def answers(media_type: str) -> dict[str, Any]:
    """The options of a route that answers with such a file."""
    return {"response_class": Response, "responses": {200: {"description": "The file", **binary(media_type)}}}
