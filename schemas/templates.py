"""Template versions as users see them."""

from datetime import datetime

from engross.schemas.base import Result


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

    @property
    def reference(self) -> str:
        return f"{self.name}@{self.version}"
