"""The HTTP API, version 1."""

from fastapi import APIRouter

from engross.web.api import contracts, documents, events, templates

router = APIRouter()
for module in (contracts, documents, templates, events):
    router.include_router(module.router)
