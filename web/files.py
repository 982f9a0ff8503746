"""Answers that are files."""

import re
from typing import Any

from fastapi import Response

PDF, PNG, ZIP = "application/pdf", "image/png", "application/zip"


def attachment(content: bytes, media_type: str, name: str) -> Response:
    """`name` can hold anything that a user typed."""
    plain = re.sub(r"[^A-Za-z0-9_.]+", "-", name).lstrip(".-")
    headers = {"Content-Disposition": f'attachment; filename="{plain}"'}
    return Response(content, media_type=media_type, headers=headers)


def binary(media_type: str) -> dict[str, Any]:
    """The OpenAPI content of such a file."""
    return {"content": {media_type: {"schema": {"type": "string", "contentMediaType": media_type}}}}


def answers(media_type: str) -> dict[str, Any]:
    """The options of a route that answers with such a file."""
    return {"response_class": Response, "responses": {200: {"description": "The file", **binary(media_type)}}}
