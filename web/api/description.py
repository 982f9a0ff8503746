"""The OpenAPI document: FastAPI's, with the roles, the limits and our own errors."""

from importlib.metadata import version
from typing import Any

from fastapi.openapi.utils import get_openapi
from fastapi.routing import iter_route_contexts

from engross.schemas.access import roles_with
from engross.schemas.parties import MAX_SCAN_BYTES
from engross.web import limits, problems
from engross.web.access import Needs
from engross.web.api import router
from engross.web.links import holder_of

_PROBLEM = {
    "description": "An RFC 9457 problem",
    "content": {problems.MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}},
}


def describe(rates: limits.Rates) -> dict[str, Any]:
    document = get_openapi(
        title="engross", version=version("engross"), description=_introduction(rates), routes=router.routes
    )
    schemas = document["components"]["schemas"]
    for route in iter_route_contexts(router.routes):
        [needs] = (each.call for each in route.dependant.dependencies if _is_a_guard(each.call))
        [operation] = (document["paths"][route.path_format][name.lower()] for name in route.methods or ())
        operation["responses"].pop("422", None)
        operation["responses"] |= {"4XX": _PROBLEM, "5XX": _PROBLEM}
        operation |= {
            "operationId": route.name,
            "summary": operation["summary"].capitalize().replace("pdf", "PDF"),
            "x-roles": roles_with(needs.permission) if isinstance(needs, Needs) else [],
        }
        for body in operation.get("requestBody", {}).get("content", {}).values():
            schemas |= body["schema"].pop("$defs", {})
    del schemas["HTTPValidationError"], schemas["ValidationError"]
    problem = problems.Problem.model_json_schema(ref_template="#/components/schemas/{model}")
    schemas |= {**problem.pop("$defs"), "Problem": problem}
    return document


def _is_a_guard(dependency: object) -> bool:
    return isinstance(dependency, Needs) or dependency is holder_of


def _introduction(rates: limits.Rates) -> str:
    return f"""\
A versioned template and JSON data in, exactly one signed PDF out.

Send `Authorization: Bearer KEY` with every request. A key belongs to one school, or to the platform,
and has one role. Under `/v1/signing`, a party's token takes the key's place.
Errors are RFC 9457 problem details, with field paths in `errors`.

| What | Limit | Past it |
|---|---|---|
| Body of a contract | {limits.size(limits.CONTRACT_BYTES)} | 413 |
| Body of a batch | {limits.size(limits.BATCH_BYTES)} | 413 |
| Body of a preview | {limits.size(limits.PREVIEW_BYTES)} | 413 |
| An uploaded template or file | {limits.size(limits.UPLOAD_BYTES)} | 413 |
| A scan of a signature on paper | {limits.size(MAX_SCAN_BYTES)} | 413 |
| A party's answer | {limits.size(limits.ANSWER_BYTES)} | 413 |
| Any other body | {limits.size(limits.SMALL_BYTES)} | 413 |
| Time for a body to arrive | {rates.body_seconds:g} s | 413 |
| Requests of one key | {rates.per_second:g} a second, in bursts of {rates.burst} | 429 |
| Previews, uploads and checks in hand, of one school | {rates.heavy_per_school} | 429 |
| The same, of all schools | {rates.heavy_in_all} | 503 |
| Bodies over {limits.size(limits.LARGE_BYTES)} in hand, of one school | {rates.large_per_school} | 429 |
| The same, of all schools | {rates.large_in_all} | 503 |
| Smaller bodies over {limits.size(limits.SMALL_BYTES)} in hand, of one school | \
{rates.medium_mib_per_school} MiB | 429 |
| The same, of all schools | {rates.medium_mib_in_all} MiB | 503 |
| Requests with one signing link | {rates.link_per_minute} a minute | 429 |
| Pages and files in hand, of one signing link | {rates.reading_per_link} | 429 |
| The same, of all links | {rates.reading_in_all} | 503 |
| Unknown signing links from one address | {rates.guesses_per_minute} a minute | 429 |

Each server process counts for itself. 429 and 503 come with `Retry-After`.
"""
