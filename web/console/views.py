"""Drawing pages. Jinja escapes every value."""

from base64 import b64encode
from datetime import datetime
from pathlib import Path
from urllib.parse import quote, urlencode

from fastapi import Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from markupsafe import Markup

from engross.schemas.digests import short
from engross.web import limits
from engross.web.access import Visitor
from engross.web.pages import pages_in
from engross.web.problems import Problem

_DONE = {
    "saved": "Saved as a new version. Contracts use it once it is published.",
    "unchanged": "Nothing had changed from this version, so no new one was made.",
    "approved": "Approved.",
    "published": "Published. New contracts use this version.",
    "rolled-back": "Rolled back. New contracts use this version.",
    "discarded": "The draft is discarded.",
    "added": "The picture is added. The list of pictures shows how to use it.",
    "replayed": "The job was queued again.",
    "replayed-all": "Those that can run again were queued. Any that are left need a corrected request.",
    "cancelled": "The job is cancelled.",
    "voided": "The contract is void. Its PDF and its history stay.",
    "invited": "The invitation is recorded. The list shows how far its mail has come.",
    "withdrawn": "The invitations are withdrawn. Their links no longer work.",
    "countersigned": "The PDF is verified and kept. The list shows when it is the newest revision.",
    "on-paper": "The signature on paper is recorded, with its scan.",
}
"""What a page can say has just happened. The address names one, so a link cannot put words on a page."""


def _time(instant: datetime | None) -> str:
    """In UTC, until the script puts it in the reader's own zone."""
    tag = Markup('<time datetime="{}">{:%d %b %Y, %H:%M:%S} UTC</time>')
    return tag.format(instant.isoformat(), instant) if instant else ""


def _duration(seconds: float) -> str:
    for unit, length in (("h", 3600), ("min", 60), ("s", 1)):
        if seconds >= length:
            return f"{seconds / length:.1f} {unit}"
    return f"{seconds * 1000:.0f} ms"


# Resolved through a file, because a strict editable install links files and not folders.
FOLDER = Path(__file__).resolve().parent
_pages = pages_in(FOLDER / "pages")
_pages.filters |= {
    "short": short,
    "time": _time,
    "duration": _duration,
    "size": limits.size,
    "segment": lambda text: quote(text, safe="@:"),
    "png": lambda content: "data:image/png;base64," + b64encode(content).decode(),
    "counted": lambda count, noun: f"{count:,} {noun}{'' if count == 1 else 's'}",
}


def home_of(school: str) -> str:
    return f"/console/{school}"


def page(request: Request, file: str, status: int = 200, /, **values: object) -> HTMLResponse:
    visitor: Visitor | None = getattr(request.state, "visitor", None)
    text = _pages.get_template(f"{file}.html").render(
        visitor=visitor,
        home=visitor and home_of(visitor.school),
        done=_DONE.get(request.query_params.get("done", "")),
        **values,
    )
    return HTMLResponse(text, status)


def go_to(visitor: Visitor, *segments: str, **query: str) -> RedirectResponse:
    path = "/".join([home_of(visitor.school), *(quote(each, safe="") for each in segments)])
    return RedirectResponse(f"{path}?{urlencode(query)}" if query else path, 303)


def problem_page(request: Request, problem: Problem) -> Response:
    if problem.status == 401 and request.method == "GET":
        wanted = request.url.path + (f"?{request.url.query}" if request.url.query else "")
        return RedirectResponse(f"/login?{urlencode({'next': wanted})}", 303)
    response = page(request, "problem", problem.status, problem=problem)
    response.headers.update(problem.headers())
    return response
