"""What the steps of a contract need. A team can give `worker.serve` its own renderer or signer."""

from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, NamedTuple, Protocol

from engross.schemas.jobs import Job, Step
from engross.schemas.steps import Candidate, Ending, Ticket

if TYPE_CHECKING:
    from engross.storage.attempts import OpenAttempt


class Source(NamedTuple):
    """A template version. `files` blocks, and need not be called for a version that is loaded already."""

    version: str
    files: Callable[[], Mapping[str, bytes]]


class Rendered(NamedTuple):
    pdf: bytes
    renderer_build: str
    peak_memory: int | None = None


class Measured(NamedTuple):
    page_count: int
    peak_memory: int | None = None


class Renderer(Protocol):
    async def render(self, source: Source, data: bytes) -> Rendered:
        """`data` is JSON. The PDF must have an empty signature field named `school`."""

    async def measure(self, pdf: bytes) -> Measured:
        """Raise `LayoutFault` for a PDF that must not be signed."""


class Signer(Protocol):
    @property
    def identity(self) -> str: ...

    @property
    def certificates(self) -> Sequence[bytes]:
        """DER, the signer's own first."""

    @property
    def expires(self) -> datetime: ...

    def sign(self, pdf: bytes) -> bytes:
        """Append a signature to the bytes. Called from several threads."""

    def sign_bytes(self, message: bytes, /) -> bytes:
        """Sign a checkpoint or a bundle's manifest."""


class AuditStore(Protocol):
    """Records what each step did. Raises `Cancelled` once the ticket has lapsed."""

    def begin(self, ticket: Ticket, step: Step) -> OpenAttempt: ...

    def record_failure(self, attempt: OpenAttempt, code: str) -> None: ...

    def give_back(self, attempt: OpenAttempt) -> None: ...

    def record_render(self, attempt: OpenAttempt, pdf: bytes, renderer_build: str) -> str: ...

    def record_measure(self, attempt: OpenAttempt, page_count: int) -> None: ...

    def record_candidate(
        self, attempt: OpenAttempt, signed: bytes, identity: str, certificates: Sequence[bytes]
    ) -> Candidate: ...

    def release(self, candidate: Candidate) -> Job: ...

    def end(self, ending: Ending) -> Job: ...
