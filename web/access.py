"""Who is asking. Every route reaches the client through a `Visitor`, which is bound to one school."""

from collections import Counter
from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Header, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from token_bucket import Limiter, MemoryStorage

from engross.client import Engross
from engross.schemas.access import AccessKey, Permission
from engross.schemas.errors import InvalidRequest, TooManyRequests, Unauthenticated
from engross.web.dispatch import Dispatcher
from engross.web.limits import LARGE_BYTES, SMALL_BYTES, Gate, Rates, size


@dataclass(frozen=True)
class Visitor:
    key: AccessKey
    engross: Engross
    """Acts for one school, as the key's holder."""

    @property
    def school(self) -> str:
        return self.engross.school

    async def template_names(self) -> list[str]:
        """Those that the school has published, and the built-in ones."""
        templates = self.engross.templates
        published = {version.name for version in await templates.list() if version.published}
        return sorted(published) + [name for name in templates.builtin_names() if name not in published]


class AppState:
    """What the requests of one server process share."""

    def __init__(self, engross: Engross, rates: Rates) -> None:
        self.keys, self.schools = engross.keys, engross.schools
        self.rates = rates
        self.dispatcher = Dispatcher(engross)
        self.heavy = Gate("previews, uploads or checks", rates.heavy_per_school, rates.heavy_in_all)
        large = f"bodies over {size(LARGE_BYTES)}"
        self.large = Gate(large, rates.large_per_school, rates.large_in_all)
        medium = f"MiB of bodies over {size(SMALL_BYTES)}"
        self.medium = Gate(medium, rates.medium_mib_per_school, rates.medium_mib_in_all)
        self.reading = Gate("pages or files", rates.reading_per_link, rates.reading_in_all, "This link")
        self.connection = engross.connection
        self._engross = engross
        self._limiter = Limiter(rates.per_second, rates.burst, MemoryStorage())

    def let_in(self, request: Request, key: AccessKey, school: str) -> Visitor:
        request.state.key_id = key.key_id
        if not self._limiter.consume(key.key_id):
            raise TooManyRequests(f"A key may make {self.rates.per_second:g} requests a second. Slow down.")
        key.require_school(school)
        request.state.visitor = visitor = Visitor(key, self._engross.acting(school, key.holder))
        return visitor


def state_of(request: Request) -> AppState:
    state: AppState = request.app.state.shared
    return state


async def heavy(request: Request) -> AsyncIterator[None]:
    """Hold a place for work on a document. Name it after the visitor, and before the body is read."""
    with state_of(request).heavy.passing(request.state.visitor.school):
        yield


Heavy = Annotated[None, Depends(heavy)]

_bearer = HTTPBearer(scheme_name="key", description="From `engross key create`.", auto_error=False)


async def _bearer_visitor(
    request: Request,
    credentials: Annotated[HTTPAuthorizationCredentials | None, Depends(_bearer)],
    school: Annotated[
        str | None, Header(alias="Engross-School", description="With a platform key: the school to act for.")
    ] = None,
) -> Visitor:
    if credentials is None:
        raise Unauthenticated("Send `Authorization: Bearer KEY`. `engross key create` makes a key.")
    state = state_of(request)
    key = await state.keys.authenticate(credentials.credentials)
    if not (school := school or key.school):
        raise InvalidRequest("Name the school.", [("Engross-School", "a platform key needs this header")])
    return state.let_in(request, key, school)


def require_known_parameters(request: Request) -> None:
    """FastAPI would ignore a filter that does not exist, and all but the last value of one that does."""
    known = [parameter.alias for parameter in request.scope["route"].dependant.query_params]
    unknown = f"is not one of {', '.join(known)}" if known else "is not known: this route takes no parameters"
    faults = [
        (name, "is given more than once" if name in known else unknown)
        for name, times in Counter(name for name, _ in request.query_params.multi_items()).items()
        if name not in known or times > 1
    ]
    if faults:
        raise InvalidRequest("Correct the address's query parameters.", faults)


@dataclass(frozen=True)
class Needs:
    """A dependency that gives the visitor whose bearer key has the permission."""

    permission: Permission

    async def __call__(
        self, request: Request, visitor: Annotated[Visitor, Depends(_bearer_visitor)]
    ) -> Visitor:
        visitor.key.require(self.permission)
        require_known_parameters(request)
        return visitor


Viewer = Annotated[Visitor, Depends(Needs("view"))]
Issuer = Annotated[Visitor, Depends(Needs("issue"))]
Author = Annotated[Visitor, Depends(Needs("write"))]
Approver = Annotated[Visitor, Depends(Needs("release"))]
Operator = Annotated[Visitor, Depends(Needs("operate"))]
