"""What all requests and results share: strict fields, and errors that never echo a value."""

import secrets
from datetime import UTC, datetime
from typing import Annotated, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationError

from engross.schemas.data import field_path
from engross.schemas.errors import InvalidRequest


class Result(BaseModel):
    """Ignores unknown fields, so that workers and clients of different releases can mix."""

    model_config = ConfigDict(frozen=True, from_attributes=True, defer_build=True)


class Request(BaseModel):
    """Refuses unknown fields, so that a misspelt one is never dropped in silence."""

    model_config = ConfigDict(frozen=True, extra="forbid", hide_input_in_errors=True, defer_build=True)

    @classmethod
    def of(cls, value: object) -> Self:
        """Validate what a user gave."""
        try:
            return cls.model_validate(value)
        except ValidationError as error:
            raise InvalidRequest("The request cannot be used.", problems_of(error)) from None


def problems_of(error: ValidationError) -> list[tuple[str, str]]:
    return [
        (field_path(list(problem["loc"])), problem["msg"].removeprefix("Value error, "))
        for problem in error.errors(include_input=False)
    ]


def _printable(text: str) -> str:
    if not text.isprintable():
        raise ValueError("must be one line of printable text")
    return text


OneLine = Annotated[str, AfterValidator(_printable)]


def now() -> datetime:
    return datetime.now(UTC)


def new_id(kind: str) -> str:
    """Ids of one kind sort by when they were made, so an id also serves as a cursor."""
    return id_at(kind, now()) + secrets.token_hex(6)


def id_at(kind: str, time: datetime) -> str:
    """What every id that is made at or after `time` is greater than."""
    return f"{kind}_{max(round(time.timestamp() * 1e6), 0):013x}"
