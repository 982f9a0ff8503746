"""Who signs a contract after the school, what they are asked, and what they answer."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, AwareDatetime, Field, model_validator

from engross.schemas.base import Request, Result

MAX_PARTIES = 12
"""Each may add five revisions to the school's four, and `verify` reads a file of at most 64."""
MAX_NAME = 200
MAX_STROKES = 200
MAX_POINTS = 10_000
"""Of all strokes together: over a minute of drawing on a 120 Hz screen."""
MAX_COORDINATE = 100_000

Direction = Literal["ltr", "rtl"]
Order = Literal["at once", "in order"]
WitnessedMethod = Literal["typed", "drawn", "paper"]
Method = Literal["typed", "drawn", "paper", "certificate"]


class Party(Result):
    """Someone for whom the template has a signature field, other than the school."""

    field: str
    name: str | None = Field(default=None, repr=False)
    email: str | None = Field(default=None, repr=False)
    """As the data gives it. Only the template's schema has checked its form."""
    caption: str = Field(default="", repr=False)


class Signing(Result):
    """What a template and its data say about collecting signatures."""

    parties: list[Party]
    order: Order
    school_name: str | None
    """The `name=` of the field `school`."""
    title: str
    language: str
    direction: Direction
    timezone: str | None


class Choice(Result):
    """A box that one party may tick as they sign."""

    name: str
    by: str
    wording: str = Field(repr=False)
    ticked: bool


class SignatureField(Result):
    name: str
    caption: str = Field(repr=False)
    signed: bool
    choices: list[Choice]


class Form(Result):
    """What a PDF asks of its parties."""

    title: str
    language: str
    direction: Direction
    fields: list[SignatureField]
    """In the document's order, with the school's and without timestamps."""

    def field(self, name: str) -> SignatureField | None:
        return next((each for each in self.fields if each.name == name), None)


def _name(text: str) -> str:
    name = " ".join(text.split())
    # Joiners and direction marks are no printable characters to Python, and keyboards type them.
    letters = name.translate(dict.fromkeys([0x061C, *range(0x200B, 0x2010)]))
    if not letters.isprintable() or not any(map(str.isalnum, letters)):
        raise ValueError("must be a name, without control characters")
    return name


_Coordinate = Annotated[float, Field(ge=-MAX_COORDINATE, le=MAX_COORDINATE, allow_inf_nan=False)]
Stroke = Annotated[list[tuple[_Coordinate, _Coordinate]], Field(min_length=1, max_length=MAX_POINTS)]
"""The points of one line, as x and y in any unit. y grows downwards, as on a screen."""


class Mark(Request):
    """How a party signed: exactly one of these."""

    typed_name: Annotated[str, Field(max_length=MAX_NAME), AfterValidator(_name)] | None = Field(
        default=None, repr=False
    )
    strokes: Annotated[list[Stroke], Field(min_length=1, max_length=MAX_STROKES)] | None = Field(
        default=None, repr=False
    )
    on_paper: bool = False

    @property
    def method(self) -> WitnessedMethod:
        return "typed" if self.typed_name else "drawn" if self.strokes else "paper"

    @model_validator(mode="after")
    def _is_one_signature(self) -> Self:
        if sum(map(bool, (self.typed_name, self.strokes, self.on_paper))) != 1:
            raise ValueError("give either a typed name or the strokes of a drawn signature")
        points = [point for stroke in self.strokes or () for point in stroke]
        if len(points) > MAX_POINTS:
            raise ValueError(f"a drawn signature has at most {MAX_POINTS:,} points; draw it again")
        if len(set(points)) == 1:
            raise ValueError("a single dot is no signature; draw it again")
        return self


class Witness(Result):
    """What the school attests when it seals a party's signature."""

    name: str | None = Field(default=None, repr=False)
    """Whom it invited to sign."""
    answered_at: AwareDatetime
    """The very time that the audit entry gives as `answered_at`."""
