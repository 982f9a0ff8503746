"""A school and what it can configure."""

from datetime import datetime
from typing import Annotated

from pydantic import AfterValidator, HttpUrl, PositiveInt

from engross.schemas.base import OneLine, Request, Result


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

    webhook_url: Annotated[OneLine, AfterValidator(_web_address)] | None = None


class School(Result):
    slug: str
    created_at: datetime
    settings: SchoolSettings
