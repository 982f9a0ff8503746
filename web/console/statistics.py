"""Plots of how recent jobs went."""

from datetime import timedelta
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from engross.web.console.session import Viewer
from engross.web.console.views import page

_MOST_VERSIONS = 12

router = APIRouter(prefix="/figures")


@router.get("")
async def figures(
    visitor: Viewer, request: Request, days: Annotated[int, Query(ge=1, le=366)] = 7
) -> Response:
    found = await visitor.engross.statistics.figures(timedelta(days=days))
    return page(request, "figures", days=days, figures=found, plotted=found.versions[:_MOST_VERSIONS])
