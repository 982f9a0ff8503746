"""A school and what it can configure."""

from datetime import datetime
from typing import Annotated

from pydantic import AfterValidator, Field, HttpUrl, PositiveInt

from engross.schemas.addresses import Address
from engross.schemas.base import OneLine, Request, Result
from engross.schemas.parties import Name


def _web_address(text: str) -> str:
    try:
        return str(HttpUrl(text))
    except ValueError:
        raise ValueError("must be a URL such as https://example.org/hooks") from None


def _without_pin(key: str) -> str:
    if "pin-value" in key.lower():
        raise ValueError("must not hold the PIN; name its variable in signing_password_env")
    return key


class SchoolSettings(Request):
    require_approval: bool = False
    """A version signs nothing until someone other than its author has approved it."""

    signing_key: Annotated[OneLine, AfterValidator(_without_pin)] | None = None
    """A file on the workers, or a PKCS#11 URI. Without it the platform's key signs."""
    signing_certificate: OneLine | None = None
    signing_password_env: OneLine | None = None
    """The name of the workers' environment variable that holds the password or PIN."""

    keep_input_days: PositiveInt | None = None
    keep_unsigned_days: PositiveInt | None = None
    keep_previews_days: PositiveInt | None = None
    keep_signed_days: PositiveInt | None = None
    legal_hold: bool = False
    """Stops retention and erasure."""

    name: Name | None = None
    """As parties read it. Without it, `school.name` in the contract's data, or else the slug."""
    contact: Address | None = None
    """Where parties' replies and questions go. Without it, `school.email` in the contract's data."""
    sign_within_days: Annotated[int, Field(ge=1, le=366)] = 14
    remind_every_days: Annotated[int, Field(ge=0, le=366)] = 3
    """0 sends no reminders."""
    require_code: bool = False
    """A party must also give a one-time code, which is mailed."""

    webhook_url: Annotated[OneLine, AfterValidator(_web_address)] | None = None


class School(Result):
    slug: str
    created_at: datetime
    settings: SchoolSettings
