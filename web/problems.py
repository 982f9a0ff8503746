"""Errors as RFC 9457 problem details."""

from http import HTTPStatus

from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel, ConfigDict, Field
from starlette.exceptions import HTTPException

from engross.schemas.data import field_path
from engross.schemas.errors import EngrossError, InvalidRequest, NotFound, shareable

MEDIA_TYPE = "application/problem+json"


class Fault(BaseModel):
    field: str = Field(description="A field's path, a header or parameter, or a template's file and line.")
    detail: str


class Problem(BaseModel):
    """RFC 9457. It never quotes contract data."""

    model_config = ConfigDict(
        json_schema_extra={
            "examples": [
                {
                    "type": "/docs#InvalidRequest",
                    "title": "Unprocessable Content",
                    "status": 422,
                    "code": "InvalidRequest",
                    "detail": "The data does not fit the template's schema.",
                    "errors": [{"field": "courses[2].fee", "detail": "must be a number"}],
                }
            ]
        }
    )

    type: str
    title: str
    status: int
    code: str = Field(description="The same error code as in job records and on the command line.")
    detail: str
    errors: list[Fault]

    @classmethod
    def of(cls, raised: Exception) -> Problem:
        error = _explain(raised)
        status = raised.status_code if isinstance(raised, HTTPException) else error.http_status
        return cls(
            type=f"/docs#{error.code}",
            title=HTTPStatus(status).phrase,
            status=status,
            code=error.code,
            detail=error.summary,
            errors=[Fault(field=place, detail=fault) for place, fault in error.problems],
        )

    def headers(self) -> dict[str, str]:
        retry = {"Retry-After": "1"}
        return {401: {"WWW-Authenticate": "Bearer"}, 429: retry, 503: retry}.get(self.status, {})

    def response(self) -> JSONResponse:
        return JSONResponse(self.model_dump(), self.status, self.headers(), MEDIA_TYPE)


def _explain(raised: Exception) -> EngrossError:
    if isinstance(raised, RequestValidationError):
        faults = [(field_path(list(each["loc"][1:])), each["msg"]) for each in raised.errors()]
        return InvalidRequest("The request cannot be used.", faults)
    if isinstance(raised, HTTPException):
        if raised.status_code == HTTPStatus.NOT_FOUND:
            return NotFound("There is nothing at this address. /docs lists the API.")
        return InvalidRequest(f"The request cannot be used: {raised.detail}")
    return shareable(raised)
