"""The HTTP API, version 1."""

from fastapi import APIRouter

from engross.web.api import batches, contracts, events, evidence, parties, previews, signing, templates

router = APIRouter()
for module in (contracts, batches, parties, signing, previews, evidence, templates, events):
    router.include_router(module.router)
