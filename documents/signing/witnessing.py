"""What the school signs as a party's witness: their ticks, their mark, and its own word for both."""

from engross.documents.signing import preload  # noqa: F401  # isort: skip

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from io import BytesIO
from itertools import product
from typing import Any

from pyhanko.pdf_utils import generic
from pyhanko.pdf_utils.misc import PdfError
from pyhanko.sign.signers.pdf_byterange import SignatureObject

from engross.documents.signing.adapters import SignatureUpdate
from engross.documents.signing.hanko import SCHOOL_FIELD, WITNESS_ENTRY
from engross.documents.signing.stamp import HEIGHT, INSET, WIDTH, composer, draw, stated, zone_of
from engross.documents.text.bidi import isolated
from engross.documents.text.fonts import NoGlyphError
from engross.documents.text.lines import Line
from engross.documents.tree import Span, Style
from engross.schemas.errors import InvalidRequest, LimitExceeded, NotAllowed
from engross.schemas.signatures import Mark, Stroke, Witness

REASON = "Electronic signature of a party, witnessed by the holder of this certificate"

# In points, for the usual field. Three lines of notes lie below the mark.
_ROOM = WIDTH - 2 * INSET
_NOTE_BASELINES = (16.5, 9.7, 2.9)
_NOTE_SIZES = (5.6, 4.8, 4.0)
_MARK_BOTTOM, _MARK_TOP = 23.0, HEIGHT - 1.0
_NAME_SIZES = ((17.0, 1), (13.0, 1), (10.0, 2), (7.5, 3), (5.5, 4), (4.0, 6))
"""Each size, and how many lines of it there is room for."""
_LEADING = 1.25
_PEN = 0.9


def check_mark(mark: Mark) -> None:
    """Raise `InvalidRequest` for a mark that could not be sealed."""
    _lines_of(mark)


def filled_in(
    pdf: bytes, field: str, mark: Mark, choices: Mapping[str, bool], witness: Witness, school: Sequence[str]
) -> SignatureUpdate:
    """An update that lacks only its signature. `school` are the names of the key's holder, best first."""
    try:
        update = _WitnessedUpdate(pdf, mark, witness)
        listed = (each.get_object() for each in update.root["/AcroForm"]["/Fields"])
        fields = {str(each["/T"]): each for each in listed}
    except PdfError, ValueError, LookupError:
        raise InvalidRequest("The file to seal is not a sound PDF. Seal what `sign` returned.") from None
    widget = _empty_field(fields, field)
    own = [name for name, box in fields.items() if box.get("/EngrossParty") == field]
    if not choices.keys() <= set(own):
        raise InvalidRequest(f'The choices of "{field}" are {", ".join(own) or "none"}. Answer only those.')
    for box in (fields[name] for name in own if choices.get(name)):
        box["/V"] = box["/AS"] = generic.NameObject("/Yes")
        update.update_container(box)

    moment = stated(witness.answered_at.astimezone(zone_of(widget)))
    signed, vouched = ("on paper", "Recorded") if mark.on_paper else ("electronically", "Witnessed")
    party = filter(None, (witness.name, mark.typed_name))
    notes = [
        _note([*(f"Signed {signed} by {isolated(name, False)}" for name in party), f"Signed {signed}"]),
        _note([f"{vouched} by {isolated(name, False)}" for name in school]),
        _note([f"{vouched} on {moment}" if mark.on_paper else moment]),
    ]
    lines = [*_lines_of(mark), *zip(_NOTE_BASELINES, notes, strict=True)]
    draw(update, widget, lines, "".join(_paths(mark.strokes)) if mark.strokes else "")
    return update


class _WitnessedUpdate(SignatureUpdate):
    def __init__(self, pdf: bytes, mark: Mark, witness: Witness) -> None:
        super().__init__(BytesIO(pdf))
        said = {"/Method": mark.method, "/Name": witness.name, "/Answered": witness.answered_at.isoformat()}
        self._attestation = generic.DictionaryObject(
            {generic.NameObject(key): generic.TextStringObject(text) for key, text in said.items() if text}
        )

    def add_object(self, obj: Any, *args: Any, **kwargs: Any) -> generic.IndirectObject:
        """pyHanko makes the signature's dictionary itself, and takes no further entries for it."""
        if isinstance(obj, SignatureObject):
            obj[WITNESS_ENTRY] = self._attestation
        return super().add_object(obj, *args, **kwargs)


def _empty_field(fields: Mapping[str, Any], name: str) -> Any:
    if "/V" not in fields.get(SCHOOL_FIELD, ()):
        raise NotAllowed("The school has not signed the PDF. It signs first.")
    if name not in fields or fields[name]["/FT"] != "/Sig":
        raise InvalidRequest(f'The contract has no signature field "{name}". Name one that it has.')
    if "/V" in fields[name]:
        raise NotAllowed(f'The field "{name}" is already signed. A party signs once.')
    return fields[name]


def _lines_of(mark: Mark) -> list[tuple[float, Line]]:
    if mark.strokes:
        return []
    text = [Span(mark.typed_name or "Signed on paper", Style(italic=True))]
    for size, room in _NAME_SIZES:
        try:
            passage = composer().passage(text, size)
        except NoGlyphError as error:
            raise InvalidRequest(
                f"No font has the character U+{ord(error.character):04X} of the typed name. "
                "Type the name in another script, or draw the signature."
            ) from None
        except LimitExceeded as error:
            raise InvalidRequest(str(error)) from None
        if len(lines := passage.lines(_ROOM)) <= room:
            first = (_MARK_BOTTOM + _MARK_TOP) / 2 - size / 3 + (len(lines) - 1) * size * _LEADING / 2
            return [(first - index * size * _LEADING, line) for index, line in enumerate(lines)]
    raise InvalidRequest("The typed name is too long for its box. Shorten it, or draw the signature.")


def _note(wordings: Sequence[str]) -> Line:
    """The first that the fonts can draw on one line. The last must be such a one."""
    for wording, size in product(wordings, _NOTE_SIZES):
        with suppress(NoGlyphError, LimitExceeded):
            passage = composer().passage([Span(" ".join(wording.split()))], size)
            if passage.width <= _ROOM:
                break
    return passage.unbroken[0]


def _paths(strokes: Sequence[Stroke]) -> Iterator[str]:
    """As large as there is room for, in their own proportions."""
    xs, ys = zip(*(point for stroke in strokes for point in stroke), strict=True)
    left, top, width, height = min(xs), min(ys), max(xs) - min(xs), max(ys) - min(ys)
    room = _MARK_TOP - _MARK_BOTTOM - _PEN
    extent = max(width / (_ROOM - _PEN), height / room) or 1.0
    upper = (_MARK_BOTTOM + _MARK_TOP + height / extent) / 2
    yield f"\n0.1 G {_PEN} w 1 J 1 j\n"
    for stroke in strokes:
        points = [f"{INSET + (x - left) / extent:.2f} {upper - (y - top) / extent:.2f}" for x, y in stroke]
        # A line from the first point to itself makes a lone point a dot.
        yield f"{points[0]} m {' l '.join(points)} l S\n"
