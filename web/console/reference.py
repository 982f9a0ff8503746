"""The API's reference page, drawn from the OpenAPI document so that it needs no script from elsewhere."""

import json
from collections import defaultdict
from collections.abc import Iterator
from functools import partial

from fastapi import APIRouter, Request, Response
from markdown_it import MarkdownIt
from markupsafe import Markup

from engross.schemas.errors import BadInput, EngrossError, Failure, Transient
from engross.web.console.views import page

_markdown = MarkdownIt("js-default")

router = APIRouter()


@router.get("/docs")
async def reference(request: Request) -> Response:
    document, groups = request.app.openapi(), defaultdict(list)
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            groups[operation["tags"][0]].append((method.upper(), path, operation))
    return page(
        request,
        "reference",
        document=document,
        groups=groups,
        errors=sorted(_kinds_of(EngrossError), key=lambda kind: (kind.http_status, kind.__name__)),
        prose=lambda text: Markup(_markdown.render(text)),
        pretty=partial(json.dumps, indent=2, ensure_ascii=False),
    )


def _kinds_of(family: type[EngrossError]) -> Iterator[type[EngrossError]]:
    """Those that are raised, without the families above them."""
    for kind in family.__subclasses__():
        if kind not in (BadInput, Failure, Transient):
            yield kind
        yield from _kinds_of(kind)
