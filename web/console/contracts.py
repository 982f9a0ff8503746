"""Contracts: finding one, reading its timeline, and putting it right."""

from urllib.parse import quote, urlencode

from fastapi import APIRouter, Request, Response

from engross.schemas.jobs import Job, JobFilter
from engross.schemas.runs import workflow_id
from engross.web.access import Heavy, Visitor
from engross.web.api import contracts as api
from engross.web.bodies import read_form
from engross.web.console.session import Issuer, Operator
from engross.web.console.views import go_to, page

_PAGE = 50
_FILTERS = ("search", "status", "completion", "template", "error")

router = APIRouter(prefix="/contracts")


@router.get("")
async def search(visitor: Issuer, request: Request, before: str | None = None) -> Response:
    engross, filters = visitor.engross, _filters(request)
    only = JobFilter.of(filters)
    jobs = await engross.contracts.list(only, limit=_PAGE + 1, before=before)
    names = {version.name for version in await engross.templates.list()}
    return page(
        request,
        "contracts",
        jobs=jobs[:_PAGE],
        only=only,
        query=urlencode(filters),
        older=len(jobs) > _PAGE and urlencode({**filters, "before": jobs[_PAGE - 1].job_id}),
        names=sorted(names | {only.template} if only.template else names),
        causes=await engross.operations.causes(only) if only.status == "failed" else [],
    )


@router.post("/replay")
async def replay_all(visitor: Operator, request: Request) -> Response:
    filters, to_version = _filters(request), (await read_form(request)).text("to_version")
    await visitor.engross.operations.replay(JobFilter.of(filters), to_version=to_version or None)
    return go_to(visitor, "contracts", **filters, done="replayed-all")


@router.get("/{job_id}")
async def contract(visitor: Issuer, request: Request, job_id: str) -> Response:
    timeline = await visitor.engross.audit.timeline(job_id)
    return page(
        request, "contract", job=timeline.job, timeline=timeline, temporal=_in_temporal(visitor, timeline.job)
    )


@router.get("/{job_id}/pages")
async def pages(visitor: Issuer, _: Heavy, request: Request, job_id: str) -> Response:
    pdf = await visitor.engross.contracts.download(job_id)
    return page(request, "pages", findings=None, pictures=await visitor.engross.templates.pictures(pdf))


@router.get("/{job_id}/pdf")
async def pdf(visitor: Issuer, job_id: str, issued: bool = False) -> Response:
    return await api.download_the_pdf(visitor, job_id, issued)


@router.get("/{job_id}/evidence")
async def evidence(visitor: Issuer, place: Heavy, job_id: str) -> Response:
    return await api.download_the_evidence(visitor, job_id, place)


@router.post("/{job_id}/replay")
async def replay(visitor: Operator, request: Request, job_id: str) -> Response:
    job = await api.replayed(visitor, job_id, (await read_form(request)).text("to_version") or None)
    return go_to(visitor, "contracts", job.job_id, done="replayed")


@router.post("/{job_id}/cancel")
async def cancel(visitor: Issuer, job_id: str) -> Response:
    job = await visitor.engross.contracts.cancel(job_id)
    return go_to(visitor, "contracts", job.job_id, done="cancelled")


@router.post("/{job_id}/void")
async def void(visitor: Issuer, request: Request, job_id: str) -> Response:
    job = await visitor.engross.contracts.void(job_id, (await read_form(request)).text("reason"))
    return go_to(visitor, "contracts", job.job_id, done="voided")


def _filters(request: Request) -> dict[str, str]:
    return {name: value for name in _FILTERS if (value := request.query_params.get(name, "").strip())}


def _in_temporal(visitor: Visitor, job: Job) -> str | None:
    ui_url = visitor.engross.connection.ui_url
    if not (ui_url and visitor.key.may("operate")):
        return None
    workflow = quote(job.workflow_id or workflow_id(job.school, job.key), safe="")
    namespace = visitor.engross.settings.temporal_namespace
    return f"{ui_url.rstrip('/')}/namespaces/{namespace}/workflows/{workflow}"
