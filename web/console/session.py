"""Signing in and out, and who a page is for."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.responses import RedirectResponse

from engross.client.access import SIGN_IN_LIFETIME
from engross.schemas.access import AccessKey, Permission
from engross.schemas.errors import Forbidden, Unauthenticated
from engross.web.access import Visitor, state_of
from engross.web.bodies import read_form
from engross.web.console.views import home_of, page

COOKIE = "engross_session"

router = APIRouter()


async def require_own_origin(request: Request) -> None:
    """SameSite alone would let in another port or subdomain. Older browsers send only `Origin`."""
    if request.method in ("GET", "HEAD"):
        return
    if site := request.headers.get("sec-fetch-site"):
        is_own = site == "same-origin"
    else:
        is_own = request.headers.get("origin", "").partition("://")[2] == request.url.netloc
    if not is_own:
        raise Forbidden("This change did not come from the console's own pages, so nothing was changed.")


async def _key(request: Request) -> AccessKey:
    return await state_of(request).keys.signed_in(request.cookies.get(COOKIE, ""))


@dataclass(frozen=True)
class Needs:
    """A dependency that gives the signed-in visitor, if their key has the permission."""

    permission: Permission

    async def __call__(self, request: Request, school: str) -> Visitor:
        visitor = state_of(request).let_in(request, await _key(request), school)
        visitor.key.require(self.permission)
        if visitor.key.school is None:
            await visitor.engross.schools.get()  # A mistyped address must not create a school.
        return visitor


Viewer = Annotated[Visitor, Depends(Needs("view"))]
Issuer = Annotated[Visitor, Depends(Needs("issue"))]
Author = Annotated[Visitor, Depends(Needs("write"))]
Approver = Annotated[Visitor, Depends(Needs("release"))]
Operator = Annotated[Visitor, Depends(Needs("operate"))]
Next = Annotated[str, Query(alias="next")]


@router.get("/")
async def front(request: Request) -> Response:
    """A school's own first page, or for a platform key the choice of schools."""
    key = await _key(request)
    if key.school:
        return RedirectResponse(f"{home_of(key.school)}/templates", 303)
    return page(request, "schools", schools=await state_of(request).schools.list())


@router.get("/login")
async def sign_in_form(request: Request, wanted: Next = "/") -> Response:
    return page(request, "login", wanted=wanted, refusal=None)


@router.post("/login")
async def sign_in(request: Request, wanted: Next = "/") -> Response:
    try:
        token = await state_of(request).keys.sign_in((await read_form(request)).text("key"))
    except Unauthenticated as refusal:
        return page(request, "login", 401, wanted=wanted, refusal=refusal.summary)
    response = RedirectResponse(wanted if wanted.startswith("/console/") else "/", 303)
    response.set_cookie(
        COOKIE,
        token,
        max_age=int(SIGN_IN_LIFETIME.total_seconds()),
        httponly=True,
        samesite="lax",
        # Behind a proxy only the browser knows whether it speaks TLS.
        secure=request.headers.get("origin", "").startswith("https:"),
    )
    return response


@router.post("/logout")
async def sign_out(request: Request) -> Response:
    await state_of(request).keys.sign_out(request.cookies.get(COOKIE, ""))
    response = RedirectResponse("/login", 303)
    response.delete_cookie(COOKIE)
    return response
