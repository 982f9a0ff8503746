"""The console: pages drawn on the server. One script adds to them, and they need no build step."""

from fastapi import APIRouter, Depends

from engross.web.console import (
    batches,
    contracts,
    editor,
    evidence,
    parties,
    reference,
    session,
    statistics,
    templates,
)
from engross.web.console.views import problem_page

__all__ = ["problem_page", "router"]

router = APIRouter(dependencies=[Depends(session.require_own_origin)])
router.include_router(session.router)
router.include_router(reference.router)
for module in (templates, editor, contracts, parties, batches, evidence, statistics):
    router.include_router(module.router, prefix="/console/{school}")
