"""The application: the API under /v1, the console, and parties' page under /sign."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache, partial

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from engross.client import Engross
from engross.web import api, console, signing
from engross.web.access import AppState, state_of
from engross.web.api.description import describe
from engross.web.console.views import FOLDER
from engross.web.envelope import Envelope
from engross.web.limits import Rates
from engross.web.links import Links
from engross.web.problems import Problem


def create_app(engross: Engross, rates: Rates | None = None) -> FastAPI:
    """`engross` lends its connections. Each request acts for its own key's school and holder."""
    state = AppState(engross, rates or Rates())

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        dispatching = asyncio.create_task(state.dispatcher.run())
        yield
        dispatching.cancel()

    app = FastAPI(
        lifespan=lifespan,
        docs_url=None,  # Both load scripts from other hosts.
        redoc_url=None,
        redirect_slashes=False,
        telemetry={"tracing": False, "logs": False},  # They would export addresses and exceptions' text.
        exception_handlers={HTTPException: _answer, RequestValidationError: _answer},
    )
    app.state.shared, app.state.links = state, Links(engross.parties, state.rates)
    app.openapi = cache(partial(describe, state.rates))  # type: ignore[method-assign]
    app.add_middleware(Envelope, answer=_answer)
    app.include_router(api.router)
    app.include_router(console.router)
    app.include_router(signing.router)
    app.add_api_route("/healthz", _health)
    app.mount("/static/signing", StaticFiles(directory=signing.FOLDER / "static"))
    app.mount("/static", StaticFiles(directory=FOLDER / "static"))
    return app


async def _health(request: Request) -> Response:
    healthy = state_of(request).connection.is_healthy
    return JSONResponse({"healthy": healthy}, 200 if healthy else 503)


async def _answer(request: Request, raised: Exception) -> Response:
    """The one place where errors become answers."""
    problem = Problem.of(raised)
    request.state.failure = {"code": problem.code}
    if problem.status >= 500:
        request.state.failure["error"] = problem.detail
        if not hasattr(request.state, "visitor"):  # The reason may name a server.
            problem.detail = "The service cannot answer now. Try again in a moment."
    path = request.scope["path"]
    wants_page = not path.startswith("/v1") and "text/html" in request.headers.get("accept", "")
    page = signing.problem_page if path.startswith("/sign/") else console.problem_page
    response = page(request, problem) if wants_page else problem.response()
    if isinstance(raised, HTTPException):
        response.headers.update(raised.headers or {})
    return response
