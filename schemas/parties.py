"""Inviting a contract's other parties, and their answers."""

from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from typing import Annotated, Literal, NamedTuple, Self, TypedDict

from pydantic import AfterValidator, Field, StrictBool, StringConstraints, model_validator

from engross.schemas.addresses import Address
from engross.schemas.base import Request, Result
from engross.schemas.digests import Digest
from engross.schemas.jobs import Completion, JobError, PartyRecord
from engross.schemas.signatures import MAX_STROKES, Direction, Mark, Method, Stroke

PARTIES_QUEUE = "parties"

MAX_REASON = 2000
MAX_SCAN_BYTES = 20 << 20
MAX_RETURNED_BYTES = 64 << 20
MAX_REMINDERS = 100
MAX_CODES = 5
"""For one invitation."""
MAX_CODE_TRIES = 5
"""For one code."""
CODE_LIFE = timedelta(minutes=15)
DOWNLOAD_PERIOD = timedelta(days=30)
"""How long a used link serves the file after the contract is completed, or else after its deadline."""

LinkState = Literal["open", "waiting", "used", "replaced", "expired", "withdrawn"]
Delivery = Literal["none", "pending", "mailed", "saved", "failed"]
"""Of a party's latest message. `saved` is an .eml file in the home."""
MessageKind = Literal["invitation", "reminder", "code", "finished"]
Task = Literal["invite", "seal", "mail", "wait", "stop"]


def _free_of_controls(text: str) -> str:
    if any(ord(each) < 32 and each not in "\r\n\t" for each in text):
        raise ValueError("must not hold control characters")
    return text


def _on_one_line(text: str) -> str:
    return " ".join(_free_of_controls(text).split())


Name = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200), AfterValidator(_on_one_line)
]
Reason = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_REASON),
    AfterValidator(_free_of_controls),
]
Code = Annotated[str, StringConstraints(strip_whitespace=True, max_length=20)]
Period = Annotated[timedelta, Field(ge=timedelta(seconds=1), le=timedelta(days=366))]
Choices = Annotated[
    dict[Annotated[str, StringConstraints(max_length=200)], StrictBool], Field(max_length=500)
]


def workflow_id(school: str, job_id: str) -> str:
    return f"signatures/{school}/{job_id}"


class Contact(Request):
    """A party's name or address, in place of what the contract's data gives."""

    field: Name | None = None
    """The party's signature field. It can be left out where only one party has yet to sign."""
    name: Name | None = None
    email: Address | None = None


class InvitationRequest(Request):
    """What is left out follows the school's settings."""

    contacts: Annotated[list[Contact], Field(max_length=100)] = Field(default_factory=list)
    show_link: bool = False
    """Return each link. The evidence then says that it was open to others than the party."""
    mail: bool = True
    """False for a platform that sends its own messages."""
    in_order: bool | None = None
    """Each party waits for those before them. Without it, as the template says."""
    require_code: bool | None = None
    expires_in: Period | None = None
    remind_every: Period | None = None

    @model_validator(mode="after")
    def _reaches_someone(self) -> Self:
        if not (self.mail or self.show_link):
            raise ValueError("without mail, ask for the link with show_link")
        return self


class InvitationOptions(TypedDict, total=False):
    """The fields of `InvitationRequest`, as keyword arguments."""

    contacts: Sequence[Contact | Mapping[str, str | None]]
    show_link: bool
    mail: bool
    in_order: bool | None
    require_code: bool | None
    expires_in: timedelta | None
    remind_every: timedelta | None


class Invitation(Result):
    field: str
    expires_at: datetime
    url: Annotated[str | None, Field(exclude_if=lambda url: url is None, repr=False)] = None


class Invited(Result):
    job_id: str | None
    key: str
    invitations: list[Invitation]
    error: JobError | None = None
    """Of many contracts, why this one was not invited."""


class Party(PartyRecord):
    """A party as the school sees them. It holds personal data, which the job's record does not."""

    name: str | None
    email: str | None
    method: Method | None
    reason: str | None
    """Why they declined."""
    delivery: Delivery
    problem: str | None
    """Why mail does not reach them, and what to do."""


class Progress(Result):
    """How far a contract is from completion."""

    job_id: str
    key: str
    completion: Completion | None
    expires_at: datetime | None = None
    parties: list[Party] = Field(default_factory=list)
    problem: str | None = None
    """Why nobody was invited, or why an answer is not sealed yet."""
    is_busy: bool = False
    """A worker has an invitation, a seal or a message to make a first attempt at."""


class Choice(Result):
    name: str
    wording: str


class Link(Result):
    """What the holder of a link may know. What follows `answer` is given while it serves the document."""

    state: LinkState
    language: str
    """The template's."""
    direction: Direction
    timezone: str | None
    school_name: str
    contact: str | None
    """The school's e-mail address, for questions."""
    answer: Literal["received", "signed", "declined"] | None = None
    """Of a used link. An answer that is `received` is stored, and not in the file yet."""
    field: str | None = None
    name: str | None = None
    title: str | None = None
    document_digest: str | None = None
    choices: list[Choice] = Field(default_factory=list)
    consent: str | None = None
    """The wording to which `agree` agrees."""
    requires_code: bool = False
    expires_at: datetime | None = None
    download_until: datetime | None = None
    completion: Completion | None = None


class Answer(Request):
    document_digest: Digest
    """Of the file that the party was shown."""
    agree: StrictBool
    typed_name: str | None = None
    strokes: Annotated[list[Stroke], Field(max_length=MAX_STROKES)] | None = None
    choices: Choices = Field(default_factory=dict)
    """A choice that is left out stays unticked."""
    code: Code | None = None

    @model_validator(mode="after")
    def _is_a_signature(self) -> Self:
        if not self.agree:
            raise ValueError("agree must be true to sign")
        return self

    @property
    def mark(self) -> Mark:
        return Mark.of({"typed_name": self.typed_name, "strokes": self.strokes})


class Refusal(Request):
    reason: Reason
    code: Code | None = None


class PaperSignature(Contact):
    choices: Choices = Field(default_factory=dict)
    """As they are ticked on the paper."""


class Signatory(NamedTuple):
    field: str
    name: str | None
    email: str | None
    choices: list[Choice]


class Roster(NamedTuple):
    """Who signs a contract after the school, as its template, data and PDF say."""

    signatories: list[Signatory]
    in_order: bool
    language: str
    timezone: str | None
    title: str
    school_name: str | None
    contact: str | None


class Agenda(Result):
    """What `CollectSignatures` does next."""

    task: Task
    seconds: float = 0
    """How long to wait, unless it is woken."""
