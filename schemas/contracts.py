"""What a caller sends to get a contract."""

import re
from typing import Annotated, Any, Self

from pydantic import AfterValidator, StrictBool, model_validator

from engross.schemas.base import OneLine, Request
from engross.schemas.digests import Digest

MAX_KEY_BYTES = 200


def _slug(text: str) -> str:
    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,62}", text):
        raise ValueError("must be 1 to 63 small letters, digits, - or _, such as north-field")
    return text


def _key(text: str) -> str:
    if not 0 < len(text.encode()) <= MAX_KEY_BYTES or text != text.strip():
        raise ValueError(f"must be 1 to {MAX_KEY_BYTES} bytes, with no space at either end")
    return text


def _unlike_an_id(key: str) -> str:
    if re.fullmatch(r"job_[0-9a-f]{25}", key):
        raise ValueError("must not be a job id, since commands take either; add a prefix")
    return key


Slug = Annotated[str, AfterValidator(_slug)]
Key = Annotated[OneLine, AfterValidator(_key)]


class Caller(Request):
    """Who acts, and for which school. The actor goes into the audit entries."""

    school: Slug
    actor: Key


class ContractRequest(Request):
    school: Slug = "default"
    key: Annotated[Key, AfterValidator(_unlike_an_id)] | None = None
    """Derived from the rest of the request when absent."""
    template: Key
    """A name, or `name@version`."""
    version: Key | None = None
    data: dict[str, Any] | None = None
    data_ref: Digest | None = None
    """In place of `data`: the digest of a JSON blob in the school's part of the blob store."""
    supersedes: Key | None = None
    invite: StrictBool = False
    """Invite the other parties once it is signed. It is no part of what makes two requests the same."""

    @model_validator(mode="after")
    def _says_each_thing_once(self) -> Self:
        if (self.data is None) == (self.data_ref is None):
            raise ValueError("give either data or data_ref")
        if self.version and "@" in self.template:
            raise ValueError("give the version either after @ or as version")
        return self

    @property
    def reference(self) -> str:
        """The template as `name` or `name@version`."""
        return f"{self.template}@{self.version}" if self.version else self.template


class NewKey(Request):
    key: Annotated[Key, AfterValidator(_unlike_an_id)]


class RequestFile(Request):
    """The workflow's input for a request that waits in the home, where only its owner can have put it."""

    request_file: Key


class JobReference(Request):
    """The workflow's input for a job that is admitted already."""

    school: Slug
    job_id: Key
