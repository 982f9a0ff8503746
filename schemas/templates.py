"""Template versions, their previews, and what the authoring tools report."""

import re
from collections.abc import Mapping
from datetime import datetime
from typing import Annotated, Literal

from pydantic import AfterValidator, ConfigDict, Field, computed_field

from engross.schemas.base import Request, Result
from engross.schemas.contracts import Caller, Key, Slug
from engross.schemas.digests import Digest, short

MAX_NOTE = 2000
MAX_WORD_BYTES = 32 * 1024 * 1024

Files = Mapping[str, bytes]
"""A template's files, by POSIX path inside its folder."""
Side = Literal["old", "new"]
Depth = Literal["wording", "logic", "pages"]
"""How far a template is checked: as written, then by running it on its samples, then by drawing them."""


def _web_address(url: str) -> str:
    if not re.fullmatch(r"https?://\S+", url, re.IGNORECASE):
        raise ValueError("must start with https:// or http://")
    return url


def _as_digest(written: str) -> str:
    if not (match := re.fullmatch("(?:sha256:)?([0-9a-f]{64})", written.strip().lower())):
        raise ValueError("must be the 64 digits that `sha256sum FILE` prints")
    return f"sha256:{match[1]}"


class Version(Result):
    school: str
    name: str
    version: str
    author: str
    note: str
    committed_at: datetime
    approved_by: str | None
    published: bool
    """Whether this is the version that the bare name means now."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def reference(self) -> str:
        return f"{self.name}@{self.version}"

    @property
    def short_reference(self) -> str:
        return f"{self.name}@{short(self.version)}"


class Outdated(Result):
    """A version whose wording of some clauses is not the library's."""

    version: Version
    clauses: list[str]
    proposed: Version | None
    """The same with the library's wording, once that is committed."""


class Commit(Request):
    """The input of `CommitTemplate`. The files are staged already."""

    caller: Caller
    name: Key
    manifest: dict[str, Digest]
    note: Annotated[str, Field(max_length=MAX_NOTE, pattern=r"^[^\x00]*$")] = ""


class VersionId(Request):
    """The input of `PreviewVersion`."""

    school: Slug
    version: Digest

    @property
    def preview_workflow_id(self) -> str:
        return f"preview/{self.school}/{self.version}"


class RemoteAsset(Request):
    """An entry under [remote] in template.toml."""

    url: Annotated[str, AfterValidator(_web_address)]
    sha256: Annotated[str, AfterValidator(_as_digest)]


class Preview(Result):
    version: str
    state: Literal["pending", "ready", "failed", "expired"]
    reason: str | None = None
    """Why the tile is blank."""
    pages: int = 0
    """How many pictures there are, of all samples together."""


class Finding(Result):
    file: str
    line: int | None = None
    message: str
    severity: Literal["error", "warning"] = "error"

    @property
    def place(self) -> str:
        return f"{self.file}:{self.line}" if self.line else self.file


class Report(Result):
    findings: list[Finding]
    page_counts: dict[str, int] = Field(default_factory=dict)
    """Of each sample that rendered."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def ok(self) -> bool:
        return all(finding.severity != "error" for finding in self.findings)


class FileChange(Result):
    path: str
    change: Literal["added", "removed", "changed"]


class Piece(Result):
    change: Literal["same", "removed", "added"]
    text: str


class Wording(Result):
    """A passage that changed, word by word."""

    file: str
    old_line: int
    new_line: int
    pieces: list[Piece]

    @property
    def old(self) -> str:
        return "".join(piece.text for piece in self.pieces if piece.change != "added")

    @property
    def new(self) -> str:
        return "".join(piece.text for piece in self.pieces if piece.change != "removed")


class Refusal(Result):
    """A change of the schema that refuses data which was accepted before."""

    field: str
    reason: str


class SampleChange(Result):
    """A side has no page count if it lacks the sample, or fails on it."""

    name: str
    old_pages: int | None
    new_pages: int | None
    error: str | None = None


class MarkedPage(Result):
    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    sample: str
    side: Side
    number: int
    png: bytes


class Diff(Result):
    old: str
    new: str
    files: list[FileChange]
    wording: list[Wording]
    refusals: list[Refusal]
    samples: list[SampleChange]
    pictures: list[MarkedPage]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def same(self) -> bool:
        return not self.files


class WordImport(Result):
    """A template made from a Word file."""

    files: dict[str, bytes]
    left_out: list[str]
    """What could not be carried over, and what the author should look at."""
